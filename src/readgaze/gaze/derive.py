"""Derive what a command needs and its study lacks, trial by trial."""

from dataclasses import replace
from functools import partial
from typing import Literal

import polars as pl

from readgaze.core.disk import runs_of
from readgaze.core.schema import MEASURE_TYPES, TRIAL_KEYS
from readgaze.core.signatures import chosen
from readgaze.core.study import Study
from readgaze.gaze.measures.reading_start import exclude_before_reading
from readgaze.gaze.options import Measuring


def derive(
    study: Study, need: Literal["fixations", "words", "measures"], min_quality: float | None = None
) -> Study:
    """The study with fixations, their words or measures, in every trial that can have them.

    What the history or the input has stands. The rest is done with the study's settings.
    Practice, filler and question screens get no words or measures, and are left out.
    """
    if need != "fixations":
        study = study.experimental()
    if need == "measures":
        return _with_measures(study)
    if "samples" not in study.held:
        study.require("fixations", needed_for="this command")
    if study.step("detect" if need == "fixations" else "measure"):
        return study
    # The steps import Numba, which a study that lacks nothing can do without.
    from readgaze.gaze.pipeline import lacking_steps, run

    if need == "fixations":
        return run(study, detect=True)
    aligning, cleaning = lacking_steps(study)
    if aligning and min_quality is not None:
        aligning = replace(aligning, min_quality=min_quality)
    derived = run(study, aligning=aligning, cleaning=cleaning)
    if not chosen(Measuring, study.settings).keeps_before_reading:
        derived = derived.with_tables(fixations=exclude_before_reading(derived.table("fixations")))
    return derived.with_tables(measures=study.held.get("measures"))


def _with_measures(study: Study) -> Study:
    measuring = replace(chosen(Measuring, study.settings), intervals=False)
    if step := study.step("measure"):
        if "measures" in study.held:
            return study
        measuring = Measuring(
            keep_before_reading=chosen(Measuring, step.settings).keeps_before_reading
        )
    if study.measures is None or not MEASURE_TYPES.keys() & set(study.measures.columns):
        return _measured(study, measuring)
    known = pl.any_horizontal(
        pl.col(MEASURE_TYPES.keys() & set(study.measures.columns)).is_not_null()
    )
    recorded = [
        runs_of(study.held[name]) for name in ("fixations", "samples") if name in study.held
    ]
    lacking = pl.concat([study.all_trials().clear(), *(runs.drop("rows") for runs in recorded)])
    lacking = lacking.join(runs_of(study.measures.filter(known)), on=TRIAL_KEYS, how="anti")
    if (
        study.words is None
        or (lacking := lacking.join(study.words, on="text", how="semi")).is_empty()
    ):
        return study
    added = _measured(study.of_trials(lacking), measuring).table("measures")
    kept = study.measures.join(lacking, on=TRIAL_KEYS, how="anti", maintain_order="left")
    # Only the measures that the others have too, lest a model take those for missing.
    added = added.select(name for name in kept.columns if name in added.columns)
    return study.with_tables(measures=pl.concat([kept, added], how="diagonal_relaxed"))


def _measured(study: Study, measuring: Measuring) -> Study:
    from readgaze.gaze.measures.step import measured
    from readgaze.gaze.pipeline import run

    return run(study, measure=partial(measured, options=measuring))
