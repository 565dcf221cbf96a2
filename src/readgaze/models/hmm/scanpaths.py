"""Whole scanpaths for a new text, from the θ of real readers under the lagged family."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.boxes import with_lines
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.io.models import Arrays, SavedModel
from readgaze.models.hmm.expectation import joined
from readgaze.models.hmm.family import Chain, Family, property_values
from readgaze.models.hmm.lagged import LAST_WORDS, OPENING, STATES, LaggedDesign, state_after
from readgaze.models.hmm.observations import Observations
from readgaze.models.hmm.options import Tracker
from readgaze.models.hmm.reader import count_words
from readgaze.models.hmm.simulate import Course, check_size, simulate_study
from readgaze.models.hmm.theta import MoveCounts, first_group, fit_theta, pooled_theta

BUNDLED = Path(__file__).with_name("scanpaths.safetensors")
_NOVELTY = 0.2


@dataclass(frozen=True)
class ScanpathModel(SavedModel):
    """Some real readers, under the lagged family."""

    KIND = "scanpaths"

    names: tuple[str, ...]
    theta: Floats
    """[real reader, parameter]"""

    def __repr__(self) -> str:
        return (
            f"ScanpathModel of {counted(len(self.theta), 'reader')}, {len(self.names)} parameters "
            f"each"
        )

    def _stored(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        return {"theta": self.theta}, {"names": self.names}

    @classmethod
    def _restored(cls, arrays: Arrays, metadata: dict[str, Any], path: Path) -> Self:
        return cls(tuple(metadata["names"]), arrays["theta"])

    def draw_theta(self, readers: int, seed: int) -> Floats:
        """Real readers in random order, each moved a little while keeping mean and covariance.

        A normal distribution would also give readers more extreme than any real one.
        """
        mean, real = self.theta.mean(axis=0), len(self.theta)
        deviations, drawn = self.theta - mean, []
        for round_ in range(-(-readers // real)):
            random = np.random.default_rng([seed, 0, round_])
            novel = random.standard_normal((real, real)) @ deviations / np.sqrt(real)
            drawn.append(
                np.sqrt(1 - _NOVELTY**2) * random.permutation(deviations) + _NOVELTY * novel
            )
        return mean + np.concatenate(drawn)[:readers]


@cache
def bundled_scanpath_model() -> ScanpathModel:
    return ScanpathModel.load(BUNDLED)


def fit_scanpath_model(gaze: Observations) -> ScanpathModel:
    """From assigned fixations."""
    design = LaggedDesign(gaze.words, Family())
    counts = _counts(gaze, design)
    group = first_group(design, pooled_theta(design, counts))
    theta = np.tile(group.mean, (gaze.reader.max() + 1, 1))
    return ScanpathModel(
        tuple(design.names), fit_theta(design, counts, theta, group, learn_group=True)[0]
    )


def _counts(gaze: Observations, design: LaggedDesign) -> MoveCounts:
    """What follows a trial's last visit to the last words is left out."""
    assert gaze.word is not None
    places, states, extra = gaze.word.copy(), gaze.word * STATES, []
    for trial, (begin, end) in enumerate(pairwise(gaze.offsets)):
        place, state = places[begin:end], states[begin:end]
        first_row, unit = design.offsets[gaze.text[trial]], gaze.reader[trial]
        on_text = np.flatnonzero(place >= 0)
        state[on_text[0]] += state_after(OPENING, place[on_text[0]] + 1)
        for step, distance in enumerate(np.diff(place), 1):
            if (
                place[step - 1 : step + 1].min() >= 0
                and design.reach[0] <= distance <= design.reach[-1]
            ):
                state[step] += state_after(state[step - 1] % STATES, distance)
        extra.append((unit, first_row + OPENING, int(design.move_of(place[on_text[0]] + 1))))
        final = on_text[design.after[first_row + state[on_text]] < LAST_WORDS]
        if len(final):
            extra.append((unit, first_row + state[final[-1]], -1))
            place[final[-1] + 1 :] = -1
    counts = count_words(replace(gaze, word=places), design, gaze.reader, states)
    counts.moves[:, -1] = 0
    unit, row, move = np.array(extra).T
    made = np.eye(len(design.reach) + 1)[move] * design.possible[row]
    counts = joined(
        [counts, MoveCounts(unit, row, np.zeros(len(row)), made, np.zeros((len(row), 3)))]
    )
    return MoveCounts(*(column[np.argsort(counts.unit)] for column in vars(counts).values()))


def draw_scanpaths(words: pl.DataFrame, model: ScanpathModel, readers: int, seed: int = 0) -> Study:
    """Fixations with their words and lines, as a perfect tracker would give them."""
    words, tracker = with_lines(words), Tracker(noise=0)
    check_size(words, readers, tracker)
    theta, values = model.draw_theta(readers, seed), property_values(words, Family(version=1))
    study = simulate_study(
        words,
        lambda rows: _courses(LaggedDesign(words[rows], Family(), values[rows])),
        theta,
        tracker,
        seed,
    )
    known = {"true_line": "line", "true_word_index": "word_index"}
    return study.with_tables(fixations=study.table("fixations").rename(known))


def _courses(design: LaggedDesign) -> Callable[[Floats], Course]:
    states = np.arange(len(design.place))
    place, state = np.divmod(states[:, None], STATES)
    targets = np.clip(place + design.reach, 0, len(design.words) - 1) * STATES
    successors = np.column_stack(
        [place * STATES + state_after(state, 0), targets + state_after(state, design.reach)]
    )
    openings = np.flatnonzero(design.possible[OPENING])
    first_states = (design.reach[openings] - 1) * STATES + state_after(
        OPENING, design.reach[openings]
    )

    def course(theta: Floats) -> Course:
        alpha, moves = design.probabilities(theta, slice(None))
        start = np.zeros(len(states))
        start[first_states] = moves[OPENING, openings]
        transitions = np.column_stack([alpha, moves[:, :-1] * (1 - alpha)[:, None]])
        transitions /= transitions.sum(axis=1, keepdims=True)
        log_duration = design.word_terms @ theta[design.duration]
        chain = Chain(start, transitions, log_duration, np.exp(theta[-1]))
        return Course(chain, moves[:, -1].copy(), successors=successors)

    return course
