"""Infer lines with the drift model, and turn its posterior into decisions."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.core.schema import TRIAL_KEYS
from readgaze.gaze.alignment.adapt import (
    adapted,
    horizontal_offsets,
    landing_scores,
    landing_shifts,
)
from readgaze.gaze.alignment.effort import first_pass, refine
from readgaze.gaze.alignment.hypotheses import second_reading, weighed
from readgaze.gaze.alignment.layout import Layouts
from readgaze.gaze.alignment.model import DriftModel
from readgaze.gaze.alignment.pins import (
    PIN_BEAM,
    confirmed_strays,
    follows_the_pins,
    hold,
    with_pins,
)
from readgaze.gaze.alignment.problem import DriftInference, Problem, ranges, set_up
from readgaze.kernels import drift_records as records
from readgaze.kernels.words import spread_time

TEMPERING = 0.7
"""The power that calibrates the posterior: real errors hang together more than the model's do."""
SLIPS, STRAY_SLIPS = 0.0005, 0.05
"""How often correctors differ from a posterior that is sure, at all and on a stray."""

BEYOND_LINE = 8
"""In characters: a fixation this far past its line's end is off the text."""
BETWEEN_WORDS = 1.5
"""In characters: how far from both its neighbours a fixation must be to belong to neither."""
BESIDE_LINES = 0.6
"""In line spacings: a stray this far from every line is off the text."""
BESIDE_ONE_LINE = 1.0
"""The same for a text of one line, on top of the recording's noise."""
BRIEF_LOOK = 130
"""In ms: a seeming look back of this length is as likely the trace of a blink."""


@dataclass(frozen=True)
class DriftFit:
    """The drift model's view of each row of `gaze`."""

    gaze: pl.DataFrame
    layouts: Layouts
    problem: Problem
    """With each reader's priors."""
    inference: DriftInference
    along: Floats
    """With the horizontal offset removed, unless x is kept."""
    offsets: Floats
    """How far right of its target the gaze likely lies, in pixels; 0 unless that is clear."""
    seed: int

    @property
    def posteriors(self) -> np.ndarray:
        return self.inference.posteriors

    @property
    def paths(self) -> np.ndarray:
        """Lines (draws, rows) drawn from the posterior."""
        return self.inference.paths

    @cached_property
    def blur(self) -> Floats:
        """Horizontal noise, in pixels."""
        blur = self.problem.blur[self.problem.trial_of_fixation]
        return blur * self.gaze["character_width"].to_numpy()

    @cached_property
    def chances(self) -> Floats:
        """The calibrated chances (ranks, rows) of the likeliest lines."""
        raw = self.posteriors["chances"].T.copy()
        tempered = raw**TEMPERING
        return tempered * (raw.sum(0) / tempered.sum(0))

    def line_rows(self, lines: Ints, rows: Ints | slice = slice(None)) -> Ints:
        return self.gaze["first_line"].to_numpy()[rows] + lines

    def of_trials(self, numbers: Ints) -> "DriftFit":
        """The fit of these trials alone, counted from 0 in the order of `gaze`."""
        problem, rows = self.problem.of_trials(numbers)
        inference = self.inference.part(numbers, rows)
        along, offsets = self.along[rows], self.offsets[rows]
        return DriftFit(
            self.gaze[rows], self.layouts, problem, inference, along, offsets, self.seed
        )

    def corrected(self, pins: Ints) -> "DriftFit":
        """This fit, which has no pins, with one for each row: a line, DISCARD or NONE."""
        if (pins == records.NONE).all():
            return self
        shown = np.where(self._placed[2], records.DISCARD, self.posteriors["lines"][:, 0])
        stray = self.posteriors["p_stray"] > 0.5
        binding = np.where(confirmed_strays(self.problem, pins, shown, stray), records.NONE, pins)
        inference = deepcopy(self.inference)
        # Pins that only confirm are no news.
        trials = np.flatnonzero(self.problem.per_trial((pins != records.NONE) & (pins != shown)))
        if len(trials):
            problem, rows = self.problem.of_trials(trials)
            pinned = with_pins(problem, binding[rows], shown[rows])
            found = weighed(pinned, PIN_BEAM, len(self.paths), self.seed)
            stays = found.states == self.inference.states[rows]
            found.posteriors["p_slip"] = self.posteriors["p_slip"][rows] * stays
            _spare_strays(problem, found, self.gaze["duration"].to_numpy()[rows])
            taken = follows_the_pins(problem, pins[rows], inference.part(trials, rows), found)
            inference.posteriors[rows[taken]] = found.posteriors[taken]
            inference.paths[:, rows[taken]] = found.paths[:, taken]
        hold(inference, binding)
        return replace(self, gaze=self.gaze.with_columns(pin=pins), inference=inference)

    def second_reading(self) -> pl.DataFrame:
        """For a fit of one trial: `row` and `line` where the next likeliest reading differs."""
        lines = second_reading(self.problem, self.posteriors["lines"][:, 0], PIN_BEAM)
        rows = np.flatnonzero(lines != records.NONE)
        numbers = self.layouts.lines["line"].gather(self.line_rows(lines[rows], rows))
        return self.gaze[rows].select("row", line=numbers)

    @cached_property
    def _placed(self) -> tuple[Ints, Mask, Mask]:
        """Each fixation's nearest word, and whether it is between words, or off the text."""
        line_rows = self.line_rows(self.posteriors["lines"][:, 0])
        word_rows, distance = self.layouts.nearest_words(self.along, line_rows)
        start, end = self.layouts.lines.select("start", "end").to_numpy()[line_rows].T
        inside = (start <= self.along) & (self.along <= end)
        characters = distance / np.hypot(self.gaze["character_width"].to_numpy(), self.blur / 2)
        outside = (self.posteriors["p_stray"] > 0.5) & (self.posteriors["stray_gap"] > BESIDE_LINES)
        off_text = outside | ~inside & (characters > BEYOND_LINE)
        return word_rows, inside & (characters > BETWEEN_WORDS), off_text

    def decisions(self, strays: float) -> pl.DataFrame:
        """Per fixation: row, word_row, along, confidence, p_stray and excluded.

        A fixation whose `p_stray` exceeds `strays` gets no word: one stray on a later line would
        make skips of all the words before it. It keeps the line that it lies on, if any.
        """
        word_rows, between_words, off_text = self._placed
        p_stray, pin = self.posteriors["p_stray"].clip(0, 1), self.gaze["pin"].to_numpy()
        sound = (1 - SLIPS - STRAY_SLIPS * p_stray) * (1 - self.posteriors["p_slip"])
        confidence = self.chances[0] * sound
        reason = (
            pl.when(pl.Series(pin == records.DISCARD))
            .then(pl.lit(exclusions.DISCARDED))
            .when(pl.Series(off_text & (pin == records.NONE)))
            .then(pl.lit(exclusions.OFF_TEXT))
            .when(pl.Series(p_stray > strays))
            .then(pl.lit(exclusions.STRAY))
            .when(pl.Series(between_words))
            .then(pl.lit(exclusions.BETWEEN_WORDS))
        )
        return self.gaze.select(
            "row",
            word_row=word_rows,
            along=self.along,
            confidence=np.where(pin >= 0, 1, confidence).round(5),
            p_stray=p_stray.round(4),
            excluded=reason,
        )

    def expected_times(self) -> pl.DataFrame:
        """Per trial and word, the total time expected under the posterior."""
        trials = self.gaze[self.problem.trials["first_fixation"]]
        offsets, first_line = self.layouts.word_offsets, trials["first_line"].to_numpy()
        first_word = offsets[first_line]
        counts = offsets[first_line + trials["line_count"].to_numpy()] - first_word
        word_rows, first_slot = ranges(first_word, counts)

        time = self.gaze["duration"].to_numpy() * (1 - self.posteriors["p_stray"].clip(0, 1))
        shares = self.chances / self.chances.sum(0)
        ranks, rows = np.nonzero(shares > 1e-4)
        line_rows = self.line_rows(self.posteriors["lines"][rows, ranks], rows)
        expected = np.zeros(len(word_rows))
        spread_time(
            self.along[rows],
            self.blur[rows],
            time[rows] * shares[ranks, rows],
            offsets[line_rows],
            offsets[line_rows + 1],
            self.layouts.boxes,
            (first_slot - first_word)[self.problem.trial_of_fixation[rows]],
            expected,
        )
        slots = trials[TRIAL_KEYS][np.repeat(np.arange(len(counts)), counts)]
        words = self.layouts.words["word_index"][word_rows]
        return slots.hstack([words, pl.Series("expected_time", expected.round(1))])

    def drawn_words(self, rows: Ints) -> pl.DataFrame:
        """word_index and landing of these rows of `gaze` in each drawn path, path after path."""
        lines = self.paths[:, rows]
        along = np.tile(self.along[rows], len(lines))
        line_rows = self.line_rows(lines.clip(0), rows).ravel()
        word_rows = self.layouts.nearest_words(along, line_rows)[0]
        drawn = self.layouts.words.select("word_index")[word_rows]
        drawn = drawn.with_columns(landing=self.layouts.letters_at(along, word_rows))
        return drawn.select(pl.when(pl.Series(lines.ravel() != records.NONE)).then(pl.all()))


def fit_drift(
    gaze: pl.DataFrame, layouts: Layouts, model: DriftModel, draws: int, seed: int, keep_x: bool
) -> DriftFit:
    """The fit of `placed_gaze`. Pins come after it, so correcting one trial changes no other."""
    problem = set_up(gaze, layouts, model)
    inference = first_pass(problem, draws, seed)
    trial, scores = problem.trial_of_fixation, landing_scores(problem, inference)
    problem = adapted(problem, inference)
    problem.fixations["x"] -= landing_shifts(scores, problem.trials["reader"])[trial]
    refine(problem, inference, seed)
    _spare_strays(problem, inference, gaze["duration"].to_numpy())

    width = gaze["character_width"].to_numpy()
    offset = horizontal_offsets(scores, problem.screen_kinds)[trial] * width
    along = gaze["along"].to_numpy() - (0 if keep_x else offset)
    offsets = offset * gaze["direction"].to_numpy()
    free = gaze.with_columns(pin=pl.lit(records.NONE, pl.Int64))
    return DriftFit(free, layouts, problem, inference, along, offsets, seed)


def _spare_strays(problem: Problem, inference: DriftInference, duration: Floats) -> None:
    """Take for reading the strays that lie on the text, where little speaks against it.

    One on an earlier line can make no skips, so it is reading unless it is brief. A text of one
    line leaves no line to mistake, and an unusual saccade is no reason to drop a fixation.
    """
    posteriors, states, trial = inference.posteriors, inference.states, problem.trial_of_fixation
    last_on_text = np.maximum.accumulate(np.arange(len(states)) * (states != records.NONE))
    lines, gap = posteriors["lines"][:, 0], posteriors["stray_gap"]
    back = (lines < states[last_on_text]) & (trial == trial[last_on_text]) & (gap <= BESIDE_LINES)
    reach = BESIDE_ONE_LINE + 3 * np.sqrt(problem.trials["wobble"])
    alone = (problem.trials["line_count"] == 1)[trial] & (gap <= reach[trial])
    rows = np.flatnonzero(back | alone)
    line = problem.lines[problem.trials["first_line"][trial[rows]] + lines[rows]]
    x = problem.fixations["x"][rows]
    rows = rows[np.maximum(line["start"] - x, x - line["end"]) <= BEYOND_LINE]
    suspicion = back[rows] / (1 + (duration[rows] / BRIEF_LOOK) ** 6)
    posteriors["p_stray"][rows] *= suspicion
    drawn = inference.paths[:, rows]
    spared = (np.arange(len(drawn))[:, None] + 0.5 > suspicion * len(drawn)) & (drawn < 0)
    inference.paths[:, rows] = np.where(spared, lines[rows], drawn)
