"""The report of `analyze`: what was read and excluded, each trial's scanpath, each text."""

from collections.abc import Mapping, Sequence

import polars as pl

from readgaze.core.disk import in_chunks, only
from readgaze.core.exclusions import tally, with_excluded
from readgaze.core.study import Study
from readgaze.report.data import report_data
from readgaze.report.page import Section, render


def exclusion_reasons(study: Study) -> pl.Series:
    chunks = in_chunks(only(study.held["fixations"], "excluded"))
    return pl.concat([with_excluded(rows)["excluded"] for rows in chunks])


def analysis_report(
    study: Study,
    *,
    word_means: pl.DataFrame,
    trial_summary: pl.DataFrame,
    settings: Mapping[str, object],
    findings: Sequence[Section] = (),
) -> str:
    """Return the HTML of an analysed study's report.

    Args:
        study: The aligned study. Its fixations, their coordinates or its boxes may be absent.
        word_means: Per word: text, word_index, readers and the mean of each measure.
        trial_summary: Per trial: reader, trial, text and, where known, fixations,
            excluded_fixations, quality, flag, data_loss and calibration_error.
        settings: The options of the run, by name.
        findings: An experiment's results, which come first.
    """
    words = study.table("words", needed_for="the report")
    counts = {
        "readers": trial_summary["reader"].n_unique(),
        "texts": words["text"].n_unique(),
        "words": words.height,
        "trials": trial_summary.height,
    }
    if "fixations" in study.held:
        counts["fixations"] = study.sizes["fixations"]
    sections = [Section("Readers", table=_readers(trial_summary))]
    if settings:
        sections.append(Section("Settings", table=_settings(settings)))
    return render(
        "analysis.html",
        title="readgaze report",
        counts=counts,
        notes=study.notes,
        has_fixations=bool(counts.get("fixations")),
        exclusions=_with_shares(exclusion_reasons(study), "fixations")
        if "fixations" in counts
        else None,
        flags=_flags(trial_summary),
        findings=findings,
        sections=sections,
        data=report_data(study, word_means, trial_summary),
    )


def _with_shares(reasons: pl.Series, unit: str) -> pl.DataFrame:
    counts = tally(reasons).rename({"count": unit})
    shares = [f"{count / reasons.len():.1%}" for count in counts[unit]]
    return counts.with_columns(share=pl.Series(shares, dtype=pl.String))


def _flags(trials: pl.DataFrame) -> pl.DataFrame:
    return _with_shares(trials.get_column("flag", default=pl.Series([], dtype=pl.String)), "trials")


def _readers(trials: pl.DataFrame) -> pl.DataFrame:
    summaries = {
        "trials": pl.len(),
        "flagged": pl.col("flag").count(),
        "fixations": pl.col("fixations").sum(),
        "excluded": pl.col("excluded_fixations").sum(),
        "mean quality": pl.col("quality").mean(),
        "lowest quality": pl.col("quality").min(),
        "mean data loss": pl.col("data_loss").mean(),
        "mean calibration error": pl.col("calibration_error").mean(),
    }
    known = {column.name for column in trials if column.null_count() < trials.height}
    return trials.group_by("reader", maintain_order=True).agg(
        summary.alias(name)
        for name, summary in summaries.items()
        if known.issuperset(summary.meta.root_names())
    )


def _settings(settings: Mapping[str, object]) -> pl.DataFrame:
    values = ["none" if value is None else str(value) for value in settings.values()]
    return pl.DataFrame({"option": list(settings), "value": values})
