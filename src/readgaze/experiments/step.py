"""The step that measures an experiment: words, regions, sentences and saccades, less exclusions."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl

from readgaze.core.arrays import beside, group_offsets, rows_in, taken
from readgaze.core.boxes import with_lines
from readgaze.core.errors import InputError
from readgaze.core.schema import BOX_COLUMNS, SCHEMAS, TRIAL_KEYS
from readgaze.core.signatures import check_known, chosen
from readgaze.core.study import Study
from readgaze.experiments import exclusions
from readgaze.experiments.labels import labelled
from readgaze.experiments.messages import display_changes
from readgaze.experiments.options import Describing, Experiment, Labelling
from readgaze.experiments.regions import ENDS, trial_spans, with_regions
from readgaze.gaze.measures.path import ReadingPath, reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.regions import region_measures
from readgaze.gaze.measures.saccades import FIXATION_COLUMNS, saccades_of
from readgaze.gaze.measures.sentences import SENTENCE_MEASURES, sentence_measures, sentence_numbers
from readgaze.gaze.measures.step import measured_with_path
from readgaze.gaze.measures.words import word_rows
from readgaze.gaze.options import Aligning, Cleaning, Measuring
from readgaze.gaze.pipeline import run
from readgaze.text.predictors import Predictors

_TABLES = ("regions", "region_measures", "sentence_measures", "saccades", "excluded_trials")


def run_to_measures(
    study: Study,
    options: dict[str, Any],
    aligning: Aligning | None = None,
    cleaning: Cleaning | None = None,
) -> Study:
    """Measure with the options of `measure`, after the steps that are given or that it lacks."""
    measuring, experiment = chosen(Measuring, options), chosen(Experiment, options)
    study = labelled(study, chosen(Labelling, options), options["items"])
    study, regions = with_regions(study, options["regions"])
    _check_trials(study, experiment)
    if not study.held.keys() & {"fixations", "samples"} and (
        regions is not None or measuring != Measuring()
    ):
        raise InputError("The study has measures but no fixations, so it can only be summed up.")

    words = with_lines(study.table("words"))
    describing, predictors = chosen(Describing, options), None
    if describing.word_properties or describing.language_model:
        trials = study.with_columns_of(study.experimental_trials(), "trials", "readers")
        predictors = Predictors.of(words, trials, describing.language, describing.language_model)
    step = partial(
        _measured,
        describing=describing,
        predictors=predictors,
        measuring=measuring,
        experiment=experiment,
        spans=None if regions is None else trial_spans(study, regions),
        sentences=sentence_numbers(words),
        of_texts=_of_texts(words),
    )
    study = run(study, aligning=aligning, cleaning=cleaning, measure=step)
    exclusions.refuse_unknowable(study, experiment)
    return study.with_tables(regions=None if options["regions"] is None else regions)


def _check_trials(study: Study, experiment: Experiment) -> None:
    if study.has_roles and study.experimental_trials().is_empty():
        raise InputError(
            "Every trial is a practice, filler or question screen. To measure them, give "
            "--experimental all."
        )
    no_trials = pl.DataFrame(schema=SCHEMAS["trials"].keys)
    for factor in experiment.factors:
        known = study.with_columns_of(no_trials, "trials", "readers").columns
        check_known(factor, known, "For factors, no table of items, trials or readers has")


def _measured(
    study: Study,
    describing: Describing,
    predictors: Predictors | None,
    measuring: Measuring,
    experiment: Experiment,
    spans: pl.DataFrame | None,
    sentences: pl.DataFrame,
    of_texts: pl.DataFrame,
) -> Study:
    study, columns = study.undone("measure"), dict[str, list[str]]()
    if study.fixations is not None and study.trials is not None and "messages" in study.held:
        changes = display_changes(study, experiment)
        if len(changes):
            columns["trials"] = [
                name for name in changes.columns if name not in study.trials.columns
            ]
            changes = changes.select(*TRIAL_KEYS, *columns["trials"])
            trials = study.trials.join(changes, on=TRIAL_KEYS, how="left", maintain_order="left")
            study = study.with_tables(trials=trials)
    study, path = measured_with_path(study, measuring, predictors=predictors)
    *history, step = study.history

    tables = {"measures": study.table("measures")}
    if path is not None:
        saccades, fixations = saccades_of(path.reading)
        study, columns["fixations"] = study.with_made(fixations=fixations), list(FIXATION_COLUMNS)
        ours = path if path.definitions == "readgaze" else reading_path(path.reading)
        by_word = tables["measures"] if ours is path else word_rows(ours)
        if sentences.height > study.sizes["words"]:
            # This part of the study has only some of the texts.
            shown = path.reading.places.texts_of
            sentences, of_texts = (t.filter(shown(t) >= 0) for t in (sentences, of_texts))
        found = {"sentence_measures": sentence_measures(ours, sentences, by_word)}
        if spans is not None:
            found["region_measures"] = _of_regions(path, spans)
        tables |= {
            name: _in_context(table, path.reading, of_texts) for name, table in found.items()
        }
        tables["saccades"] = saccades

    trials = exclusions.excluded_trials(study, experiment)
    columns["measures"] = list(step.columns["measures"])
    if study.has_roles and trials.height < study.all_trials().height:
        tables = {
            name: table.join(trials, on=TRIAL_KEYS, how="semi", maintain_order="left")
            for name, table in tables.items()
        }
    if exclusions.is_asked_for(study, experiment):
        columns["measures"] += ["excluded", "excluded_original"]
        for name in tables.keys() - {"saccades"}:
            also = SENTENCE_MEASURES if name == "sentence_measures" else ()
            tables[name] = exclusions.with_exclusions(tables[name], trials, experiment, also)
    settings = {**step.settings, **asdict(describing), **asdict(experiment)}
    step = replace(step, settings=settings, tables=_TABLES, columns=columns)
    return study.with_made(**tables, excluded_trials=trials).having(history=(*history, step))


def _of_regions(path: ReadingPath, spans: pl.DataFrame) -> pl.DataFrame:
    """Conditions may show one text with different regions, so each stretch of words is measured."""
    spans = path.reading.trials.join(spans, on=TRIAL_KEYS, maintain_order="left_right")
    if spans.is_empty():
        return spans
    stretches = spans.select("text", *ENDS).unique().with_row_index("region")
    found = region_measures(path, stretches).drop("region")
    return spans.join(found, on=[*TRIAL_KEYS, *ENDS], how="left", maintain_order="left")


def _in_context(table: pl.DataFrame, reading: Reading, of_texts: pl.DataFrame) -> pl.DataFrame:
    """With every column that the words' measures have for the trial."""
    trial = rows_in(table, reading.trials, TRIAL_KEYS)
    table = beside(table, taken(reading.quality, trial))
    table = beside(table, taken(of_texts, reading.text[trial], without=table.columns))
    return reading.with_conditions(table, trial)


def _of_texts(words: pl.DataFrame) -> pl.DataFrame:
    """Each text, with the columns that never change within one."""
    described = words.drop("word_index", "word", *BOX_COLUMNS, strict=False)
    constant = described.group_by("text").agg(pl.all().n_unique() == 1)
    names = [column.name for column in constant if column.name == "text" or column.all()]
    return described[names][group_offsets(words, ["text"])[:-1]]
