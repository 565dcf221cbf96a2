"""A study as a result: its summaries, its lines for the terminal, and its page."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from readgaze.core.errors import warn
from readgaze.core.exclusions import tally
from readgaze.core.results import Analysis
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.signatures import chosen
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.experiments.exclusions import is_asked_for
from readgaze.experiments.means import condition_means, exclusion_counts
from readgaze.experiments.methods import methods_paragraph
from readgaze.experiments.options import Experiment
from readgaze.experiments.script import r_script
from readgaze.gaze.measures.summaries import summaries
from readgaze.io.corrections import APPLIED, MOVED
from readgaze.report.analysis import analysis_report, exclusion_reasons
from readgaze.report.page import Section


def analysis_of(study: Study) -> Analysis:
    """The study as a result. Once it is measured, that has summaries and a report."""
    steps = [step for step in study.history if step.name != "read"]
    settings = {name: value for step in steps for name, value in step.settings.items()}
    command = "analyze" if study.step("align") or study.step("measure") else "convert"
    result = Analysis(
        study=study, command=command, inputs=study.sources, settings=settings, text=""
    )
    if not (study.step("measure") and "measures" in study.held):
        return replace(result, text=repr(study))
    measured = study.experimental()
    tables = summaries(measured)
    experiment = chosen(Experiment, settings)
    if is_asked_for(study, experiment):
        tables["exclusions"] = exclusion_counts(study, experiment.factors)
        tables["trial_summary"] = tables["trial_summary"].join(
            study.table("excluded_trials"),
            on=TRIAL_KEYS,
            how="left",
            maintain_order="left",
            suffix="_by_us",
        )
    if experiment.factors:
        tables["condition_means"] = condition_means(study, experiment.factors)
    trials = tables["trial_summary"]
    reasons = (
        exclusion_reasons(measured) if "fixations" in study.held else pl.Series(dtype=pl.String)
    )
    lines = [
        f"Readers: {tables['reader_summary'].height:,}. Texts: {trials['text'].n_unique():,}. "
        f"Trials: {trials.height:,}. Rows of word measures: {study.sizes['measures']:,}."
    ]
    if "alignment" in study.held:
        flags = trials["flag"]
        lines.append(
            f"{counted(len(reasons), 'fixation')}, {reasons.count():,} excluded{_listed(reasons)}."
        )
        if trials["quality"].count():
            quality = trials.select(pl.mean("quality")).item()
            lines.append(f"Expected share of fixations on the right line: {quality:.1%}.")
        if (step := study.step("align")) and (applied := step.counts.get(APPLIED)):
            moved = step.counts.get(MOVED, 0)
            lines.append(f"Corrections: {applied:,}. Other fixations that they moved: {moved:,}.")
        lines.append(f"Flagged trials: {flags.count():,}{_listed(flags)}.")
        if flags.count():
            warn(
                f"{flags.count():,} of {len(flags):,} trials are flagged{_listed(flags)}. "
                "The trial summary names them."
            )
    lines += [note for step in study.history if step.name == "label" for note in step.notes]
    if "exclusions" in tables:
        left_out = study.table("excluded_trials")["excluded"]
        lines.append(f"Excluded trials: {left_out.count():,}{_listed(left_out)}.")

    documents = {"methods.md": partial(methods_paragraph, study, reasons, tables.get("exclusions"))}
    if experiment.factors:
        documents["models.R"] = partial(r_script, study, experiment.factors)
    page = partial(_page, measured, tables, settings)
    return replace(result, tables=tables, text="\n".join(lines), page=page, documents=documents)


def _page(study: Study, tables: dict[str, pl.DataFrame], settings: dict[str, Any]) -> str:
    findings = []
    if "condition_means" in tables:
        from readgaze.report.means import mean_sections

        findings += mean_sections(tables["condition_means"])
    if "exclusions" in tables:
        left_out = tables["exclusions"]
        findings.append(
            Section("Exclusions", "No trial, region or word was left out.")
            if left_out.is_empty()
            else Section("Exclusions", "Each row counts n left out, of so many.", table=left_out)
        )
    means, trials = tables["word_means"], tables["trial_summary"]
    return analysis_report(
        study, word_means=means, trial_summary=trials, settings=settings, findings=findings
    )


def _listed(reasons: pl.Series) -> str:
    counts = ", ".join(f"{reason}: {count:,}" for reason, count in tally(reasons).rows())
    return f" ({counts})" if counts else ""
