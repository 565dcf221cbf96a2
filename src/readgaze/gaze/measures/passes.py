"""Annotate each fixation once, so that every measure of an area is a sum or a pick."""

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask, run_starts
from readgaze.gaze.measures.path import ReadingPath
from readgaze.gaze.measures.places import Grid


class Passes:
    """A path through areas: words that follow one another, and are measured as one.

    `leads` marks each area's first word in the words table. By area, `first` and `last` are the
    rows of its words. By fixation:

    slot        its row of `grid`; a later area, or trial, has a higher slot
    frontier    the furthest slot fixated so far, glances aside
    run         the place where its run of fixations in one area began; -1 for a glance
    first_pass  whether that run moved the frontier
    glance      as in the path, unless it stays within the area whose run it interrupts
    from_later, to_earlier   whether it is the end, or the start, of a regression between areas
    """

    def __init__(self, path: ReadingPath, leads: Mask) -> None:
        self.path, reading = path, path.reading
        self.first = np.flatnonzero(leads)
        self.last = np.append(self.first, len(leads))[1:] - 1
        self.area = leads.cumsum() - 1
        """By word."""
        self.grid = Grid.of(reading.text, reading.places.text[self.first])
        self.size = len(self.grid.part)
        self.slot = slot = self.area[path.word] + self.grid.shift[path.trial]

        came_from = np.where(path.before >= 0, slot[path.before], -1)
        self.from_later, self.to_earlier = came_from > slot, np.zeros(len(slot), bool)
        self.to_earlier[path.before[self.from_later]] = True
        # Slots rise from each trial to the next, so running maxima need no grouping.
        self.frontier = np.maximum.accumulate(np.where(path.glance, 0, slot))
        run = _latest(~path.glance & (came_from != slot))
        self.glance = path.glance & (slot != slot[run])
        self.run = np.where(self.glance, -1, run)
        self.first_pass = ~self.glance & run_starts(self.frontier)[run]

    def total(self, values: np.ndarray, chosen: Mask | slice = slice(None)) -> Floats:
        """By slot, the sum over its chosen fixations. NaN if one of them is, and 0 with none."""
        return np.bincount(self.slot[chosen], values[chosen], self.size).astype(float, copy=False)

    def placed(self, places: Ints, values: np.ndarray | float) -> Floats:
        """By slot, the value of its one fixation among `places`, or NaN."""
        found = np.full(self.size, np.nan)
        found[self.slot[places]] = values
        return found


def _latest(chosen: Mask) -> Ints:
    """For each place, the last chosen one up to it."""
    return np.maximum.accumulate(np.where(chosen, np.arange(len(chosen)), 0))
