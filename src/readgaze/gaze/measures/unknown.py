"""Empty the measures that the recording cannot tell."""

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Floats, Mask, floats, run_starts
from readgaze.core.schema import TRIAL_KEYS
from readgaze.gaze.measures.passes import Passes
from readgaze.gaze.measures.reading import Reading

_NOT_TIMES = ("fixated", "skipped", "regression_out", "regressions_in", "blink")


def empty_unknown(measures: dict[str, Floats], passes: Passes) -> None:
    """An area that may have been fixated unseen is not skipped, and its times are not whole.

    That is one without a box, one that lay under the gaze when the text appeared, or may have where
    the fixations begin only then, and one that the eyes passed during a fixation with no known
    place.
    """
    path, reading, places = passes.path, passes.path.reading, passes.path.reading.places
    trial, area, gaze = passes.grid.trial, passes.grid.part, reading.gaze
    first, last = places.index[passes.first][area], places.index[passes.last][area]
    unboxed = (np.bincount(passes.area, places.unboxed) > 0)[area]

    opening, under_gaze = np.full((2, len(reading.trials)), np.nan)
    starts, early = run_starts(path.trial), gaze.excluded_as(exclusions.AT_ONSET)
    opening[path.trial[starts]] = places.index[path.word[starts]]
    np.fmax.at(under_gaze, gaze.trial[early], gaze.floats("former_word_index")[early])
    # Where the eyes went back from it, the word under the gaze was no start of reading.
    at_onset = np.where(under_gaze <= opening, under_gaze, np.nan)
    before_start = np.fmax(at_onset, np.where(_begins_late(reading), opening - 1, np.nan))
    doubtful = unboxed | (first <= before_start[trial])
    doubtful |= (first <= under_gaze[trial]) & (under_gaze[trial] <= last)
    # An area's `blind` is that of its first pass.
    read = np.flatnonzero(measures["skipped"] == 0)
    for place in np.flatnonzero(measures["blind"][read] == 1):
        start = max(read[place - 1] if place else 0, np.searchsorted(trial, trial[read[place]]))
        doubtful[start : read[place]] = True

    off_boxes = reading.in_trial(gaze.excluded_as([exclusions.OFF_TEXT, exclusions.BETWEEN_WORDS]))
    partial = np.where(first == last, first == at_onset[trial], unboxed & off_boxes[trial])
    unseen = np.flatnonzero(doubtful & (measures["skipped"] == 1))
    never, in_part = unseen[measures["fixated"][unseen] == 0], np.flatnonzero(partial)
    for name, values in measures.items():
        values[never if name == "fixated" else unseen] = np.nan
        if name not in _NOT_TIMES:
            values[in_part] = np.nan


def _begins_late(reading: Reading) -> Mask:
    """By trial, whether no fixation began before the text appeared."""
    trials, gaze = reading.study.trials, reading.gaze
    if trials is None or not trials.schema.get("text_onset", pl.Null()).is_numeric():
        return np.zeros(len(reading.trials), bool)
    shown = floats(reading.of_trials(trials[[*TRIAL_KEYS, "text_onset"]]), "text_onset")
    began = np.full(len(shown), np.nan)
    np.fmin.at(began, gaze.trial_of_row, floats(gaze.fixations, "onset"))
    return began >= shown
