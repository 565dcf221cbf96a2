"""Find the fixations that a reader made before finding the start of the text."""

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Mask, first_rows, run_starts
from readgaze.core.schema import TRIAL_KEYS
from readgaze.gaze.measures.reading import OrderedFixations

SEARCH_FIXATIONS = 5
SEARCH_DISTANCE = 5


def exclude_before_reading(fixations: pl.DataFrame) -> pl.DataFrame:
    """Exclude an opening search, which would otherwise turn all earlier words into skips."""
    gaze = OrderedFixations(fixations, first_rows(fixations, TRIAL_KEYS))
    found = np.flatnonzero(opening_search(gaze))
    # Where the input has marked a search, it is over.
    marked = gaze.trial[gaze.excluded_as([exclusions.BEFORE_READING])]
    searching = np.zeros(fixations.height, bool)
    searching[gaze.rows[found]] = ~np.isin(gaze.trial[found], marked)
    return exclusions.take_off_words(fixations, pl.Series(searching), exclusions.BEFORE_READING)


def opening_search(gaze: OrderedFixations) -> Mask:
    """Among a trial's first five fixations on words, take the first with the lowest `word_index`.
    If one before it lies more than five words further on, all before it are a search.
    """
    index = gaze.as_read("word_index", [exclusions.BEFORE_READING, *exclusions.UNTIMED])
    on_words = np.flatnonzero(~np.isnan(index))
    edges = np.append(np.flatnonzero(run_starts(gaze.trial[on_words])), len(on_words))
    steps = np.arange(SEARCH_FIXATIONS)
    # A row for each trial. A short one repeats its last fixation.
    opening = on_words[np.minimum(edges[:-1, None] + steps, edges[1:, None] - 1)]
    words = index[opening]
    earlier = steps < words.argmin(axis=1, keepdims=True)
    far = earlier & (words > words.min(axis=1, keepdims=True) + SEARCH_DISTANCE)
    search = np.zeros(len(index), bool)
    search[opening[earlier & far.any(axis=1, keepdims=True)]] = True
    return search
