"""Which of a trial's fixations the measures follow, and what is known of each."""

from dataclasses import dataclass

import numpy as np

from readgaze.core import exclusions
from readgaze.core.arrays import Floats, Ints, Mask, run_numbers, run_starts
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.reading_start import opening_search
from readgaze.gaze.options import Definitions

BLIP = 300
"""In ms: a stay off the text that is shorter than this is passed over."""
GLANCE_DISTANCE = 5
"""In words beyond the furthest so far. Nearer, a jump is ordinary skipping."""
GLANCE_FIXATIONS = 8
"""A longer stay ahead is reading."""


@dataclass(frozen=True)
class ReadingPath:
    """The fixations on words that are not passed over, trial after trial and in time order."""

    reading: Reading
    definitions: Definitions
    trial: Ints
    word: Ints
    """The row in the words table."""
    duration: Floats
    """NaN if cleaning has excluded the fixation, though it stays on its word."""
    landing: Floats
    blink: Floats
    """1 if a blink lies between it and a neighbour; NaN if blinks were not recorded."""
    blind: Mask
    """It follows a fixation that may have been on any word."""
    glance: Mask
    """It is part of a look ahead, after which the reader went on from where they were."""
    before: Ints
    """The place here of the fixation before it, glances aside. -1 for a glance, at a trial's start,
    and after a fixation on no word."""


def reading_path(reading: Reading, definitions: Definitions = "readgaze") -> ReadingPath:
    gaze = reading.gaze
    duration = exclusions.counted_durations(gaze.fixations)[gaze.rows]
    passed = gaze.excluded_as(exclusions.NO_FIXATION)
    if definitions == "readgaze":
        off_text = np.isnan(reading.index) & gaze.excluded_as([None, exclusions.OFF_TEXT])
        passed |= gaze.excluded_as(exclusions.NO_READING)
        passed |= off_text & (_of_stay(reading, off_text, duration) < BLIP)
        if gaze.untimed.any():
            # These keep the reason that cleaning gave them, even before reading.
            passed |= gaze.untimed & opening_search(gaze)
    steps = np.flatnonzero(~passed)
    trial, on_word = gaze.trial[steps], reading.word[steps] >= 0
    blind = ~run_starts(trial) & np.roll(gaze.excluded_as(exclusions.UNPLACED)[steps], 1)

    glance = np.zeros(len(steps), bool)
    if definitions == "readgaze":
        glance[on_word] = _glances(reading.index[steps[on_word]], trial[on_word])
    others = np.flatnonzero(~glance)
    place, before = np.where(on_word, on_word.cumsum() - 1, -1), np.full(len(steps), -1)
    before[others] = np.where(run_starts(trial[others]), -1, np.roll(place[others], 1))
    kept = steps[on_word]
    return ReadingPath(
        reading,
        definitions,
        trial=gaze.trial[kept],
        word=reading.word[kept],
        duration=np.where(gaze.untimed, np.nan, duration)[kept],
        landing=reading.landing[kept],
        blink=_blinks(reading, passed)[kept],
        blind=blind[on_word],
        glance=glance[on_word],
        before=before[on_word],
    )


def _of_stay(reading: Reading, chosen: Mask, values: Floats) -> Floats:
    """For each chosen fixation, the sum over its trial's unbroken run of them. 0 for the others."""
    places, sums = np.flatnonzero(chosen), np.zeros(len(chosen))
    stay = run_numbers(places - np.arange(len(places)) + reading.gaze.trial[places])
    sums[places] = np.bincount(stay, np.nan_to_num(values[places]))[stay]
    return sums


def _blinks(reading: Reading, passed: Mask) -> Floats:
    """A blink beside a fixation that is passed over lies between that one's neighbours."""
    gaze = reading.gaze
    if "blink" not in gaze.fixations.columns:
        return np.full(len(passed), np.nan)
    marks = gaze.fixations.select(exclusions.NEXT_TO_BLINK.cast(float)).to_series()
    blink = marks.to_numpy()[gaze.rows]
    hidden, joined = _of_stay(reading, passed, blink) > 0, np.diff(gaze.trial) == 0
    blink[1:][hidden[:-1] & joined] = blink[:-1][hidden[1:] & joined] = 1
    return blink


def _glances(words: Floats, trial: Ints) -> Mask:
    """A glance is a short stay far ahead, after which the reader comes back and fixates more of
    the words between than the stay had fixations."""
    glance = np.zeros(len(words), bool)
    jumps = np.flatnonzero((np.diff(words) > GLANCE_DISTANCE) & (np.diff(trial) == 0)) + 1
    starts, ends = (np.searchsorted(trial, trial[jumps], side) for side in ("left", "right"))
    # So far, each trial has been followed up to `reached`.
    reached, furthest = 0, 0.0
    for jump, start, end in zip(jumps.tolist(), starts.tolist(), ends.tolist(), strict=True):
        if reached <= start:
            reached, furthest = start, 0.0
        if jump < reached:
            continue
        reached, furthest = jump, max([furthest, *words[reached:jump].tolist()])
        ahead = words[jump : min(jump + GLANCE_FIXATIONS + 1, end)].tolist()
        if stay := next((n for n, w in enumerate(ahead) if w <= furthest + GLANCE_DISTANCE), 0):
            later = words[jump + stay : end]
            if len(set(later[(later > furthest) & (later < max(ahead[:stay]))].tolist())) > stay:
                glance[jump : jump + stay], reached = True, jump + stay
    return glance
