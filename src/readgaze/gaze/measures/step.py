"""The step that measures: a row for each word of each trial, beside its conditions."""

from dataclasses import asdict

import polars as pl

from readgaze.core.arrays import beside, taken
from readgaze.core.errors import InputError
from readgaze.core.history import Step
from readgaze.core.schema import COMPUTED, MEASURE_KEYS, WORD_KEYS
from readgaze.core.signatures import chosen
from readgaze.core.study import Study
from readgaze.gaze.alignment.align import alignment
from readgaze.gaze.measures.intervals import DRAWS, measure_intervals
from readgaze.gaze.measures.path import ReadingPath, reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.reading_start import exclude_before_reading
from readgaze.gaze.measures.words import word_rows
from readgaze.gaze.options import Aligning, Measuring
from readgaze.text.predictors import Predictors


def measured(study: Study, options: Measuring) -> Study:
    """The aligned study with its measures alone, for models."""
    return measured_with_path(study, options, in_context=False)[0]


def measured_with_path(
    study: Study, options: Measuring, in_context: bool = True, predictors: Predictors | None = None
) -> tuple[Study, ReadingPath | None]:
    """The aligned study with its measures, and the path that they follow.

    Without fixations, the measures that it has gain context.
    """
    study, path = study.undone("measure"), None
    given, recorded = study.measures, []
    if study.fixations is None and given is not None:
        recorded = [name for name in given.columns if name in COMPUTED]
        rows = given.select(MEASURE_KEYS).join(
            study.table("words")[[*WORD_KEYS, "word"]],
            on=WORD_KEYS,
            how="left",
            maintain_order="left",
        )
        rows = rows.with_columns(given.select(recorded))
    else:
        if not options.keeps_before_reading:
            study = study.with_made(fixations=exclude_before_reading(study.table("fixations")))
        path = reading_path(Reading(study), options.definitions)
        rows = _filled(path, options)

    if predictors is not None:
        rows = predictors.beside(rows)
    if in_context and path:
        grid, of_words = path.reading.grid, study.columns_of("words", study.table("words"))
        rows = beside(rows, taken(of_words, grid.part), "_words")
        rows = path.reading.with_conditions(rows, grid.trial)
    elif in_context:
        rows = study.with_columns_of(rows, "words", "trials", "readers")
    written = [name for name in rows.columns if name not in (*MEASURE_KEYS, *recorded)]
    if given is not None:
        # Last, and only if they differ, as they may hold copies of conditions that are stale.
        theirs = rows.select(MEASURE_KEYS).join(
            given, on=MEASURE_KEYS, how="left", maintain_order="left"
        )
        for column in theirs.drop(*MEASURE_KEYS, *COMPUTED, strict=False):
            if column.name not in rows.columns:
                rows = rows.with_columns(column)
            elif not column.equals(rows[column.name]):
                rows = rows.with_columns(column.alias(f"{column.name}_measures"))
    study = study.with_made(measures=rows) if path else study.with_tables(measures=rows)
    return study.did(Step("measure", asdict(options), columns={"measures": written})), path


def _filled(path: ReadingPath, options: Measuring) -> pl.DataFrame:
    """A trial that could not be measured has nulls."""
    reading, study, rows = path.reading, path.reading.study, word_rows(path)
    if "expected_times" in study.held:
        rows = beside(rows, reading.of_words(study.table("expected_times")))
    if options.intervals:
        step = study.step("align")
        aligning = chosen(Aligning, step.settings if step else {})
        if aligning.align in ("keep", "nearest") or "x" not in study.table("fixations").columns:
            raise InputError("Intervals need --align drift, with x, y and word boxes.")
        if fit := alignment(study.undone("align"), aligning, DRAWS, options.seed)[1]:
            intervals = measure_intervals(study, fit, options.definitions)
            rows = beside(rows, reading.of_words(intervals))
    return beside(rows, taken(reading.quality, reading.grid.trial))
