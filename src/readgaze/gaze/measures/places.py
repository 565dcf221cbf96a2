"""Where each word stands in its text, as arrays in the order of the words table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, Mask, floats, group_offsets, rows_in
from readgaze.core.boxes import CHARACTER_WIDTH, spaces
from readgaze.core.schema import BOX_COLUMNS


class Places:
    """Texts have numbers, in the order of the table. -1 is a text that it lacks, without words."""

    def __init__(self, words: pl.DataFrame) -> None:
        self.words, self.offsets = words, group_offsets(words, ["text"])
        self.texts = words[["text"]][self.offsets[:-1]]
        self.text = np.repeat(np.arange(len(self.texts)), np.diff(self.offsets))
        self.index: Ints = words["word_index"].to_numpy()
        self._first = self.offsets[self.text]
        self._follows = self._first < np.arange(words.height)
        self._after_gap = self._follows & (np.diff(self.index, prepend=0) > 1)

    def texts_of(self, table: pl.DataFrame) -> Ints:
        return rows_in(table, self.texts, ["text"])

    def rows_from(self, text: Ints, index: Ints | Floats) -> Ints:
        """The row of the first word with this number or a higher one, or else the text's end."""
        beyond = self.index.max(initial=0) + 1
        wanted = text * beyond + np.fmin(np.fmax(index, 0), beyond).astype(np.int64)
        return np.searchsorted(self.text * beyond + self.index, wanted)

    def rows(self, text: Ints, index: Ints | Floats) -> Ints:
        """The row of each word, or -1."""
        rows = self.rows_from(text, index)
        found = (np.append(self.index, 0)[rows] == index) & (np.append(self.text, -2)[rows] == text)
        return np.where(found, rows, -1)

    @cached_property
    def ruler(self) -> Floats:
        """A line's number, or NaN. The next line has the next, unless words between are left out
        of the table and no boxes show how much room they took."""
        line = floats(self.words, "line")
        known = ~np.isnan(line)
        last_known = np.maximum.accumulate(np.where(known, np.arange(len(line)), self._first))
        new_line = self._follows & (np.abs(np.diff(line[last_known], prepend=0)) > 0)
        jumps = self._after_gap & (new_line | (not self._has_boxes))
        return np.where(known, self._running(new_line + 2.0 * jumps), np.nan)

    @cached_property
    def column(self) -> Floats:
        """The place just before each word's letters in the running text, in characters."""
        length = pl.col("word").str.len_chars() + spaces(self.words)
        characters = self.words.select(length).to_series().to_numpy()
        missing = np.zeros(len(characters))
        if self._has_boxes and self._after_gap.any():
            left, right = pl.col("left"), pl.col("right")
            gap = pl.max_horizontal(left - right.shift(), left.shift() - right, 0)
            room = self.words.select((gap / CHARACTER_WIDTH).round().over("text")).to_series()
            missing = np.where(self._after_gap, room.fill_null(0).to_numpy(), 0)
        unknown = ~np.isfinite(missing)
        column = self._running(characters + np.where(unknown, 0, missing)) - characters
        return np.where(self._running(unknown) > 0, np.nan, column)

    @cached_property
    def unboxed(self) -> Mask:
        """The words without a box, in texts that have boxes."""
        boxed = floats(self.words, "right") > floats(self.words, "left")
        return ~boxed & (np.bincount(self.text, boxed) > 0)[self.text]

    def launch_sites(self, word: Ints, before: Ints, landing_before: Floats) -> Floats:
        """Characters from a fixation before, on this line or the one above, to the word's space."""
        lines = self.ruler[word] - self.ruler[before]
        near = (before >= 0) & (lines >= 0) & (lines <= 1)
        return np.where(near, self.column[word] - (self.column[before] + landing_before), np.nan)

    @property
    def _has_boxes(self) -> bool:
        return set(BOX_COLUMNS) <= set(self.words.columns)

    def _running(self, values: np.ndarray) -> np.ndarray:
        """The sum so far in each text."""
        sums = values.cumsum()
        return sums - (sums - values)[self._first]


@dataclass(frozen=True)
class Grid:
    """A row for each trial and each part of its text, such as a word or a sentence."""

    trial: Ints
    part: Ints
    shift: Ints
    """By trial, what to add to a part's number for its row."""

    @classmethod
    def of(cls, trial_text: Ints, part_text: Ints) -> "Grid":
        """From the numbers of the trials' texts, and of the parts', which rise."""
        first = np.searchsorted(part_text, trial_text)
        counts = np.searchsorted(part_text, trial_text, "right") - first
        trial, shift = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts - first
        return cls(trial, np.arange(len(trial)) - shift[trial], shift)
