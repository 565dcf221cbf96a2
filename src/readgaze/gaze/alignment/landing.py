"""Where in a word the eyes land, given the saccades before and after.

A short step forward mostly leaves a word's start for its end, and a long one aims at a word's
middle. So the two saccades triple what a fixation's place says about where the words lie.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from readgaze.core.arrays import Floats, Ints
from readgaze.gaze.alignment.layout import Layouts

SACCADES = np.array([-20, -5, 0, 4, 6, 8, 11, 15])
"""In characters: the bounds between kinds of saccade. None at all counts as a return sweep."""
KINDS = len(SACCADES) + 1
LONGEST = 12
PLACES = (LONGEST + 1) * (LONGEST + 2) // 2
"""Place 0 is off the line. Then come the space and the letters of a word of each length."""
_MOST_CHARACTERS = 1000


@cache
def log_odds() -> np.ndarray:
    """By `contexts` and place, with a mean of 0 in running text. `training/landing.py` fits it."""
    stored = files("readgaze.gaze.alignment").joinpath("landing.json").read_text(encoding="utf-8")
    return combined(np.array(json.loads(stored), np.float32))


def combined(terms: np.ndarray) -> np.ndarray:
    """From rows for all fixations, for each kind of saccade in, and for each kind out."""
    return (terms[0] + terms[1 : KINDS + 1, None] + terms[KINDS + 1 :]).reshape(-1, PLACES)


def saccades(x: Floats, trial: Ints) -> Floats:
    """The one that leads to each fixation, and one more: minus infinity between trials."""
    return np.r_[-np.inf, np.where(np.diff(trial) == 0, np.diff(x), -np.inf), -np.inf]


def contexts(steps: Floats) -> Ints:
    """From `saccades`, each fixation's kinds of saccade in and out, as one number."""
    kinds = (steps >= SACCADES[:, None]).sum(0)
    return kinds[:-1] * KINDS + kinds[1:]


def places_around(
    along: Floats, width: Floats, line_rows: Ints, layouts: Layouts, reach: int
) -> np.ndarray:
    """Each fixation's place, were it too far along by each of -reach to reach characters."""
    width_of_line = np.full(layouts.lines.height, np.inf)
    width_of_line[line_rows] = width
    start, end = (layouts.lines[name].to_numpy() for name in ("start", "end"))
    cells = np.ceil((end - start) / width_of_line).clip(0, _MOST_CHARACTERS).astype(int)
    first = cells.cumsum() - cells
    line = np.repeat(np.arange(len(cells)), cells)
    cell = np.arange(len(line))
    middle = start[line] + (cell - first[line] + 0.5) * width_of_line[line]
    word = layouts.nearest_words(middle, line)[0]
    length = layouts.words["length"].to_numpy()[word]
    capped = np.minimum(length, LONGEST)
    letter = (layouts.letters_at(middle, word) * capped / length).round()
    # Between lines lies a whole window of cells that are off the line.
    window = 2 * reach + 1
    places = np.zeros(len(line) + window * (len(cells) + 1), np.uint8)
    places[cell + window * (line + 1)] = capped * (capped + 1) / 2 + letter
    at = np.floor((along - start[line_rows]) / width).clip(-reach - 1, cells[line_rows] + reach)
    at = at.astype(int) + first[line_rows] + window * (line_rows + 1)
    return sliding_window_view(places, window)[at - reach][:, ::-1]
