"""A study's fixations as arrays, made once for all of its measures."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import (
    Floats,
    Ints,
    Mask,
    beside,
    floats,
    looked_up,
    rows_in,
    taken,
    time_order,
)
from readgaze.core.schema import MEASURE_KEYS, TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.gaze.measures.places import Grid, Places


class OrderedFixations:
    """The fixations of the eye that is used, trial after trial and in time order.

    `rows` are theirs in `fixations`, and `trial` their trials' numbers. An `untimed` one, which
    cleaning has excluded, is back on its word here.
    """

    def __init__(self, fixations: pl.DataFrame, trial: Ints) -> None:
        self.fixations, rows = fixations, time_order(fixations, trial)
        self._reasons, codes = exclusions.coded(fixations)
        self.rows = rows[~self._among([exclusions.OTHER_EYE])[codes[rows]]]
        self.trial, self._codes = trial[self.rows], codes[self.rows]
        self.trial_of_row, self.untimed = trial, self.excluded_as(exclusions.UNTIMED)

    def floats(self, name: str) -> Floats:
        return floats(self.fixations, name)[self.rows]

    def excluded_as(self, reasons: Sequence[str | None]) -> Mask:
        return self._among(reasons)[self._codes]

    def as_read(self, name: str, reasons: Sequence[str] = exclusions.UNTIMED) -> Floats:
        """`word_index` or `landing`, before these reasons took fixations off their words."""
        values = np.where(self.excluded_as([None]), self.floats(name), np.nan)
        back = np.flatnonzero(self.excluded_as(reasons))
        values[back] = floats(self.fixations, f"former_{name}")[self.rows[back]]
        return values

    def _among(self, reasons: Sequence[str | None]) -> Mask:
        return np.array([reason in reasons for reason in self._reasons])


class Reading:
    """The gaze of a study beside its words. A trial's number is its row in `trials`."""

    def __init__(self, study: Study) -> None:
        self.study, self.trials = study, study.all_trials()
        self.places = Places(study.table("words", needed_for="word measures"))
        self.text = self.places.texts_of(self.trials)
        """By trial."""
        fixations = study.table("fixations", "word_index", needed_for="word measures")
        self.gaze = OrderedFixations(fixations, rows_in(fixations, self.trials, TRIAL_KEYS))
        self.index, self.landing = self.gaze.as_read("word_index"), self.gaze.as_read("landing")
        self.word = self.places.rows(self.text[self.gaze.trial], self.index)
        """By fixation, its row in the words table, or -1."""

    @cached_property
    def grid(self) -> Grid:
        """The rows of the word measures."""
        return Grid.of(self.text, self.places.text)

    @cached_property
    def measurable(self) -> Mask:
        """By trial: a fixation is on a word. The words of any other are missing, not skipped."""
        return self.in_trial(self.word >= 0)

    def in_trial(self, chosen: Mask) -> Mask:
        """By trial, whether any of its fixations is chosen."""
        return np.bincount(self.gaze.trial[chosen], minlength=len(self.trials)) > 0

    def of_trials(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table with a row per trial, in the order of `trials` and without the keys."""
        return looked_up(self.trials, table, TRIAL_KEYS)

    @cached_property
    def quality(self) -> pl.DataFrame:
        """By trial, `alignment_quality`. There is no such column unless the drift model ran."""
        if "expected_times" not in self.study.held:
            return pl.DataFrame()
        trials = self.of_trials(self.study.table("alignment")[[*TRIAL_KEYS, "quality"]])
        return trials["quality"].alias("alignment_quality").to_frame()

    def with_conditions(self, frame: pl.DataFrame, trial: Ints) -> pl.DataFrame:
        """As `Study.with_columns_of` trials and readers, for rows whose trials are known."""
        for name, columns in self._conditions.items():
            frame = beside(frame, taken(columns, trial), f"_{name}")
        return frame

    @cached_property
    def _conditions(self) -> dict[str, pl.DataFrame]:
        names = filter(self.study.held.__contains__, ("trials", "readers"))
        return {name: self.study.columns_of(name, self.trials) for name in names}

    def of_words(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table with a row per trial and word, in the order of `grid` and without the keys."""
        trial = rows_in(table, self.trials, TRIAL_KEYS)
        word = self.places.rows(self.text[trial], table["word_index"].to_numpy())
        known = np.flatnonzero((trial >= 0) & (word >= 0))
        rows = np.full(len(self.grid.part), -1)
        rows[word[known] + self.grid.shift[trial[known]]] = known
        return taken(table, rows, without=MEASURE_KEYS)
