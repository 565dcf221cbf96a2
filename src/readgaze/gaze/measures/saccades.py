"""The saccades between a trial's fixations on words, and what they make of each fixation."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, floats, run_starts, series
from readgaze.core.boxes import has_boxes
from readgaze.core.schema import WHOLE
from readgaze.gaze.alignment.layout import layouts_of
from readgaze.gaze.measures.places import Places
from readgaze.gaze.measures.reading import Reading

FIXATION_COLUMNS = ("fixation_number", "fixation_kind")
_SACCADE_KINDS = pl.Series("kind", ["regression", "refixation", "forward", "return sweep"])
_FIXATION_KINDS = pl.Series(
    "fixation_kind", [None, "undersweep", "line-initial", "line-final", "within the line"]
)


def saccades_of(reading: Reading) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table `saccades`, and the fixations with each one's number and kind.

    A return sweep goes to a later line, against the direction of reading. The fixation that it ends
    in is an undersweep if the next saccade goes on that way along the line.
    """
    gaze, places, fixations = reading.gaze, reading.places, reading.gaze.fixations
    place = np.arange(len(gaze.rows))
    numbers = place + 1 - np.maximum.accumulate(np.where(run_starts(gaze.trial), place, 0))
    path = np.flatnonzero(reading.word >= 0)
    rows, trial, word = gaze.rows[path], gaze.trial[path], reading.word[path]
    line, onset, duration = (
        floats(fixations, name)[rows] for name in ("line", "onset", "duration")
    )
    number, landing, in_line = numbers[path], reading.landing[path], _in_line(places)[word]
    along = floats(fixations, "x_corrected")[rows] / _character_steps(places)[places.text[word]]
    along = np.where(np.isnan(along), in_line + landing, along)

    # Each saccade goes from one place on the path to the next.
    end = np.flatnonzero(~run_starts(trial))
    start = end - 1
    length = along[end] - along[start]
    backward = np.where(np.isnan(length), in_line[end] - in_line[start], length) < 0
    sweep = (line[end] > line[start]) & backward
    pause = onset[end] - (onset[start] + duration[start])
    blink = np.full(len(end), np.nan)
    if "blink" in fixations.columns:
        side = fixations["blink"].cast(pl.String).str.to_lowercase()
        before, after = (side.is_in([s, "both"]).fill_null(False) for s in ("before", "after"))
        blink = before.to_numpy()[rows[end]] | after.to_numpy()[rows[start]]
    saccades = reading.trials[trial[end]].hstack(
        [
            pl.Series("from_fixation", number[start]),
            pl.Series("to_fixation", number[end]),
            _SACCADE_KINDS[np.where(sweep, 3, np.sign(word[end] - word[start]) + 1)],
            series("length", length).round(2),
            series("duration", np.where(number[end] == number[start] + 1, pause, np.nan)).round(3),
            series("blink", blink, WHOLE),
            series("from_line", line[start], WHOLE),
            series("to_line", line[end], WHOLE),
            pl.Series("from_word", places.index[word[start]]),
            pl.Series("to_word", places.index[word[end]]),
            series("launch", places.launch_sites(word[end], word[start], landing[start])),
            series("landing", landing[end]),
        ]
    )

    swept_to, swept_from, goes_back = np.zeros((3, len(path)), bool)
    swept_to[end], swept_from[start] = sweep, sweep
    goes_back[start] = backward & (line[end] == line[start])
    kinds, numbered = np.zeros(fixations.height, np.int64), np.full(fixations.height, np.nan)
    kinds[rows] = np.select(
        [swept_to & goes_back, swept_to, swept_from, ~np.isnan(line)], range(1, 5)
    )
    numbered[gaze.rows] = numbers
    return saccades, fixations.with_columns(
        series("fixation_number", numbered, WHOLE), _FIXATION_KINDS[kinds]
    )


def _in_line(places: Places) -> Floats:
    """By word, the characters from its line's start."""
    lined = np.flatnonzero(~np.isnan(places.ruler))
    starts = run_starts(places.ruler[lined]) | run_starts(places.text[lined])
    column, in_line = places.column[lined], np.full(len(places.ruler), np.nan)
    in_line[lined] = column - column[starts][starts.cumsum() - 1]
    return in_line


def _character_steps(places: Places) -> Floats:
    """By text, how far x moves with each character that is read. NaN without boxes."""
    steps = np.full(len(places.texts), np.nan)
    if has_boxes(places.words):
        letters = pl.col("length")
        width = (pl.col("letter_width") * letters).sum() / letters.sum()
        texts = layouts_of(places.words).words.group_by("text").agg(pl.first("direction") * width)
        steps[places.texts_of(texts)] = floats(texts, "direction")
    return steps
