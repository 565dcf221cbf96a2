"""The corpora, folds, priors and scores that the tables of predict_accuracy.py share."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from common import DATA

import readgaze
from readgaze.core.splits import folds
from readgaze.models.crf import metrics
from readgaze.models.crf.options import LabelOptions
from readgaze.models.network.model import bundled_model
from readgaze.models.network.position import has_layout
from readgaze.models.network.readings import Readings, readings_of
from readgaze.models.network.training import Corpus

sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))
import bundled

LANGUAGES = {"provo": "en", "geco": "en", "oz": "en", "carr2022": "it", "hindi": "hi"}


@cache
def load(name):
    options = LabelOptions(language=LANGUAGES[name])
    labels, readings = readings_of(readgaze.read(DATA / name), options)
    return labels, Corpus.of(readings)


@cache
def bundled_corpora():
    return {name: bundled.load_corpus(DATA, name) for name in bundled.CORPORA}


@cache
def fair_prior(name):
    """The bundled model, trained again without this corpus if it has seen it."""
    others = [corpus for other, corpus in bundled_corpora().items() if other != name]
    return bundled.train_bundled(others) if name in bundled.CORPORA else bundled_model()


def as_predicted(model, words, like=None, position=None):
    """The columns that `predict` gives for a words table."""
    features = model.features(words, has_layout(words) if position is None else position)
    return model.columns(model.appraise(features, words["language"], like))


def test_masks(words, scored):
    fold = folds(words["document"], 5)
    return [fold == index for index in scored]


def word_means(readings: Readings, measure):
    rows = readings.rows.drop_nulls(measure)
    word, size = rows["row"].to_numpy(), readings.words.height
    with np.errstate(invalid="ignore"):
        return np.bincount(word, rows[measure].to_numpy(), size) / np.bincount(word, None, size)


def correlation(observed, predicted):
    known = ~np.isnan(observed + predicted)
    return np.corrcoef(observed[known], predicted[known])[0, 1] if known.any() else np.nan


def similarity(observed, predicted):
    known = ~np.isnan(observed + predicted)
    return np.exp(-metrics.divergences(observed[known], 1, predicted[known]).mean())


def log_loss(skipped, chances):
    return metrics.log_losses(skipped.astype(float), 1, chances).mean()


def cells(values, decimals=3):
    return ["" if x is None or np.isnan(x) else f"{x:.{decimals}f}" for x in values]


def with_interval(words, observed, predicted):
    known = ~np.isnan(observed + predicted)
    resample = metrics.Resampler(words["document"].rank("dense").to_numpy()[known])
    value, low, high = resample.correlation(observed[known], predicted[known])
    return f"{value:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")
