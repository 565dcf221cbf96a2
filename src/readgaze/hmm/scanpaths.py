"""The reader model with a memory of its place, for drawing scanpaths as people make them.

A chain over words alone forgets how far it had read, so after a regression it reads on as if the
words were new, and its scanpaths wander more than people's. Here the state is the word and its
lag behind the furthest word so far. There are no far moves, since most real ones are strays.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from readgaze.hmm.family import Chain, Design, Family, ending_of, geometric_start, property_values
from readgaze.hmm.observations import Observations
from readgaze.hmm.reader import ReaderModel, count_words, population
from readgaze.hmm.simulate import Course
from readgaze.hmm.storage import load_reader_model
from readgaze.hmm.theta import first_group, fit_theta, pooled_theta, posterior_covariance
from readgaze.study.arrays import Floats, Ints

KIND = "scanpaths"
BUNDLED = Path(__file__).with_name("scanpaths.safetensors")
LAGS = 8
"""Lags run from 0 to one less than this. From further back, the reader starts afresh."""


class LaggedDesign(Design):
    """A row for each word at each lag: word × LAGS + lag."""

    def __init__(self, words: pl.DataFrame, family: Family, values: Floats) -> None:
        super().__init__(words, family, values)
        for name in ("place", "after", "far_words", "possible", "word_terms", "move_terms"):
            setattr(self, name, np.repeat(getattr(self, name), LAGS, axis=0))
        self.possible[:, -1] = False
        lag = np.tile(np.arange(LAGS), len(words))[:, None]
        reach, behind = np.append(self.reach, 0), lag > 0
        beyond = reach - lag
        terms = {
            "behind_back": behind & (reach < 0),
            "behind_back_lag": (reach < 0) * np.log(np.maximum(lag, 1)),
            "behind_skip": behind & (reach > 1),
            "behind_distance": behind * np.log(np.maximum(reach, 2) / 2),
            "to_furthest": behind & (beyond == 0),
            "to_first_new": behind & (beyond == 1),
            "to_later_new": behind & (beyond > 1),
            "to_later_distance": behind * np.log(np.maximum(beyond, 2) / 2),
        }
        # The far move's term is the last.
        self.move_terms = np.dstack([self.move_terms[..., :-1], *terms.values()])
        self.word_terms = np.hstack([self.word_terms, behind])
        self.name_parts([*self.names[self.moves][:-1], *terms], [*family.properties, "behind"])
        self.offsets = self.offsets * LAGS


def lag_after(lag: Ints | int, distance: Ints | int) -> Ints:
    new = np.maximum(lag - distance, 0)
    return np.where(new < LAGS, new, 0)


def fit_scanpath_model(seen: Observations, plain: ReaderModel) -> ReaderModel:
    """From assigned fixations. `plain`, fitted to the same, says how reading starts and ends."""
    assert seen.word is not None
    design = LaggedDesign(seen.words, plain.family, property_values(seen.words, plain.family))
    lags, places = np.zeros(len(seen.word), int), seen.word.tolist()
    starts = set(seen.offsets.tolist())
    for step, place in enumerate(places):
        distance = place - places[step - 1]
        linked = step not in starts and min(place, places[step - 1]) >= 0
        if linked and design.reach[0] <= distance <= design.reach[-1]:
            lags[step] = lag_after(lags[step - 1], distance)
    counts = count_words(seen, design, seen.reader, seen.word * LAGS + lags)
    counts.moves[:, -1] = 0
    group = first_group(pooled_theta(design, counts))
    theta = np.tile(group.mean, (seen.reader.max() + 1, 1))
    theta, at, group = fit_theta(design, counts, theta, group, learn_group=True)
    covariance = population(theta, posterior_covariance(at.information, group), group)
    return replace(plain, names=tuple(design.names), mean=group.mean, covariance=covariance)


def lagged_courses(
    model: ReaderModel, words: pl.DataFrame, values: Floats
) -> Callable[[Floats], Course]:
    design = LaggedDesign(words, model.family, values)
    states = np.arange(len(design.place))
    place, lag = np.divmod(states[:, None], LAGS)
    targets = np.clip(place + design.reach, 0, len(words) - 1) * LAGS + lag_after(lag, design.reach)
    successors = np.column_stack([states, targets])
    start = np.kron(geometric_start(len(words), model.start_rate), np.arange(LAGS) == 0)
    ending = np.repeat(ending_of(len(words), model.ending), LAGS)

    def course(theta: Floats) -> Course:
        alpha, moves = design.probabilities(theta, slice(None))
        transitions = np.column_stack([alpha, moves[:, :-1] * (1 - alpha)[:, None]])
        log_duration = design.word_terms @ theta[design.duration]
        chain = Chain(start, transitions, log_duration, np.exp(theta[-1]))
        return Course(chain, ending, successors=successors)

    return course


@cache
def bundled_scanpath_model() -> ReaderModel:
    return load_reader_model(BUNDLED, KIND)
