"""`readgaze hmm reader`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from readgaze.core.errors import InputError, check_whole
from readgaze.core.results import Result
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.study import Source, Study
from readgaze.core.wording import counted
from readgaze.gaze.measures.summaries import check_trial_texts
from readgaze.io.output import check_output_folder
from readgaze.io.read import as_study
from readgaze.models.hmm.family import Family, standardised
from readgaze.models.hmm.inputs import fit_notes, observed
from readgaze.models.hmm.observations import Observations
from readgaze.models.hmm.options import Fitting
from readgaze.models.hmm.paths import noise_table
from readgaze.models.hmm.profiles import LABELS, mean_table, profile_table
from readgaze.models.hmm.reader import fit_readers

if TYPE_CHECKING:
    from readgaze.report.page import Section

_PRINTED = ("dwell_time", "fixation_duration", "refixation_rate", "skip_rate", "backward_move_rate")
_READERS_IN_A_HEATMAP, _MEANS_PRINTED = 60, 12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReaderResult(Result):
    """A profile of each reader."""

    converged: bool


def reader_result(
    source: Source, fitting: Fitting, block: int | None, by: str | None, out: str | Path | None
) -> Result:
    study = as_study(source)
    if block is not None:
        check_whole("block", block)
    if by is not None and by not in TRIAL_KEYS:
        _table_with(study, by)
        check_trial_texts(study)
    check_output_folder(out, command="hmm reader", inputs=study.sources)
    gaze = observed(study, fitting.level, fitting.language, looks=not fitting.paper)
    columns = standardised(gaze.words, fitting.properties)
    family = Family("paper" if fitting.paper else "full", gaze.step, columns)
    labels = _labels(gaze, study, block, by)
    fit = fit_readers(gaze, labels, family, stopping=fitting)

    model, spread = fit.model, np.sqrt(fit.model.covariance.diagonal())
    group = pl.DataFrame({"parameter": model.names, "mean": model.mean, "spread": spread})
    tables = {"profiles": profile_table(fit), "group": group.filter(fit.design.in_use)}
    if labels.width > 1:
        tables["means"] = mean_table(tables["profiles"], labels.columns[1:])
    if gaze.word is None:
        tables["noise"] = noise_table(fit.inference)
    notes = fit_notes(fit.inference, fit.converged, fitting)
    notes.insert(1, f"The fit {'converged' if fit.converged else 'has not converged'}.")
    return ReaderResult(
        command="hmm reader",
        inputs=study.sources,
        settings=asdict(fitting) | {"level": gaze.level, "block": block, "by": by},
        tables=tables,
        text=_summary(notes, tables, labels.columns),
        page=partial(_page, notes, tables, labels.columns),
        model=model,
        converged=fit.converged,
    )


def _table_with(study: Study, by: str) -> str:
    """The table that has the column; the trials, if both do."""
    tables = {
        name: study.table(name).columns for name in ("trials", "readers") if name in study.held
    }
    for name, columns in tables.items():
        if by in columns:
            return name
    known = sorted({column for columns in tables.values() for column in columns} | {*TRIAL_KEYS})
    raise InputError(
        f"--by needs a column of the trials or readers, and neither has {by}. "
        f"The study has {', '.join(known)}."
    )


def _labels(gaze: Observations, study: Study, block: int | None, by: str | None) -> pl.DataFrame:
    """Each trial's unit."""
    trials, labels = gaze.trials, [pl.col("reader")]
    if by in ("block", "trials", "readers", "observations", *LABELS):
        raise InputError(f"The profiles have a column {by} of their own. Rename yours for --by.")
    if by not in (None, "reader"):
        if by not in TRIAL_KEYS:
            trials = study.with_columns_of(trials, _table_with(study, by))
        labels.append(pl.col(by))
    if block is not None:
        place = pl.col("trial").rank("dense").over(labels).cast(pl.Int64) - 1
        labels = [*labels, (place // block + 1).alias("block")]
    return trials.select(labels)


def _summary(notes: list[str], tables: dict[str, pl.DataFrame], keys: list[str]) -> str:
    profiles = tables["profiles"]
    lines = [*notes, f"{counted(len(profiles), 'profile')}. Median (lowest to highest):"]
    for name in _PRINTED:
        if name in profiles and profiles[name].count():
            form = ".1%" if name.endswith("rate") else ".0f"
            low, middle, high = np.quantile(profiles[name].drop_nulls(), [0, 0.5, 1])
            lines.append(f"  {name:<18} {middle:{form}} ({low:{form}} to {high:{form}})")
    if len(keys) == 2 and len(tables["means"]) <= _MEANS_PRINTED:
        lines.append(f"Mean dwell time by {keys[1]}:")
        for value, readers, dwell in (
            tables["means"].select(keys[1], "readers", "dwell_time").rows()
        ):
            lines.append(
                f"  {'(empty)' if value is None else value}: {dwell:.0f} ms, "
                f"{counted(readers, 'reader')}"
            )
    return "\n".join(lines)


def _page(notes: list[str], tables: dict[str, pl.DataFrame], keys: list[str]) -> str:
    from readgaze.report.page import Section, results_page

    profiles, sections = tables["profiles"], [Section("The fit", "\n\n".join(notes))]
    if "means" in tables:
        from readgaze.models.hmm.plots import plot_profiles

        about = "Each reader is grey, and their mean orange. A column in _se is a standard error."
        figure, means = plot_profiles(profiles, keys), tables["means"]
        title = f"By {' and '.join(keys[1:])}"
        sections.append(Section(title, about, figure, table=means, row_names=len(keys) - 1))
    elif len(profiles) > 1:
        sections.append(_among_the_others(profiles))
    sections += [
        Section(
            "Profiles",
            "Each is worked out over the same words for all. Times are in milliseconds. "
            "profiles.csv also has the model's parameters, θ, with their standard errors.",
            table=profiles.select(pl.exclude("^theta_.*$")),
            row_names=len(keys),
        ),
        Section(
            "The parameters in the group",
            "The mean of each, and its standard deviation between profiles. Moves are in log odds "
            "against going to the next word.",
            table=tables["group"],
        ),
    ]
    return results_page("Reader model", sections)


def _among_the_others(profiles: pl.DataFrame) -> "Section":
    from readgaze.report.page import Heatmap, Section

    names = [name for name in LABELS if name in profiles]
    percentiles = profiles.sort("dwell_time").select(
        "reader", (pl.col(names).rank() - 0.5) / pl.len() * 100
    )
    parts = []
    for first in range(0, len(profiles), _READERS_IN_A_HEATMAP):
        some = percentiles.slice(first, _READERS_IN_A_HEATMAP)
        heatmap = Heatmap(
            some.drop("reader").to_numpy().T,
            [LABELS[name] for name in names],
            some["reader"].to_list(),
            "Percentile among the readers",
            (0, 100),
            "Quantity",
            "Reader",
        )
        parts.append(Section(f"Readers {first + 1} to {first + len(some)}", heatmap=heatmap))
    title, about = "Each reader among the others", "From the shortest dwell time to the longest."
    if len(parts) == 1:
        return Section(title, about, heatmap=heatmap)
    return Section(title, about, choices=parts)
