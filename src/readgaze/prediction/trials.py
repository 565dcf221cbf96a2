"""Each trial's time in each reading mode, from a model that is quick to fit inside a fold."""

import polars as pl

from readgaze.prediction.model import ReadingModel
from readgaze.prediction.network import Schedule
from readgaze.prediction.readers import appraise_readings, next_words, trial_modes, word_modes
from readgaze.prediction.readings import Readings, all_readings
from readgaze.prediction.training import Corpus, train_model
from readgaze.skips.labels import skip_labels
from readgaze.study.study import Study

_QUICK = Schedule(members=1, batch=256, epochs=4, least_steps=300)


def fit_modes(study: Study, target: str | None = None, language: str | None = None) -> ReadingModel:
    """A model of the study's measures that serves `modes_of_trials`, and predicts nothing else."""
    corpus = Corpus.of(_readings(study, target, language))
    return train_model([corpus], _QUICK, measures=()).without_readers()


def modes_of_trials(model: ReadingModel, study: Study, language: str | None = None) -> pl.DataFrame:
    """`trial_modes` for any readers and texts, against the group that the model was fitted to."""
    readings = _readings(study, model.target, language)
    inferred = next_words(model, readings, appraise_readings(model, readings))
    return trial_modes(word_modes(readings, *inferred))


def _readings(study: Study, target: str | None, language: str | None) -> Readings:
    return all_readings(skip_labels(study, target, language=language), study.table("measures"))
