"""The reading measures of each word, or area of words, in each trial."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Mask, run_starts, series
from readgaze.core.schema import MEASURE_TYPES, WHOLE
from readgaze.core.study import Study
from readgaze.gaze.measures import dataviewer
from readgaze.gaze.measures.passes import Passes
from readgaze.gaze.measures.path import ReadingPath, reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.unknown import empty_unknown
from readgaze.gaze.options import Definitions

_TYPES = MEASURE_TYPES | {"blink": WHOLE}


def word_measures(study: Study, definitions: Definitions = "readgaze") -> pl.DataFrame:
    """As `word_rows`, without the trials that have no fixation on any word."""
    reading = Reading(study)
    rows = word_rows(reading_path(reading, definitions))
    return rows.filter(reading.measurable[reading.grid.trial])


def word_rows(path: ReadingPath) -> pl.DataFrame:
    """One row per reader, trial and word: the keys, `word`, every measure, and `blink`."""
    reading, words = path.reading, path.reading.places.words
    measures = area_measures(Passes(path, np.ones(words.height, bool)))
    named = words[["word_index", "word"]][reading.grid.part]
    return reading.trials[reading.grid.trial].hstack([*named, *typed(measures)])


def typed(measures: dict[str, Floats]) -> list[pl.Series]:
    return [series(name, measures[name], kind) for name, kind in _TYPES.items()]


def area_measures(passes: Passes) -> dict[str, Floats]:
    """Every measure by slot, with NaN where it has no value or is not known."""
    path, duration = passes.path, passes.path.duration
    count = np.bincount(passes.slot, minlength=passes.size)
    total, read = passes.total(duration), passes.total(passes.first_pass) > 0
    measures = {
        "fixated": 1.0 * (count > 0),
        "skipped": 1.0 - read,
        "total_time": np.where(count, total, np.nan),
        "fixation_count": np.where(np.isnan(total), np.nan, count),
        "regressions_in": passes.total(passes.from_later),
        "rereading_time": np.where(count, passes.total(duration, ~passes.first_pass), np.nan),
    }
    if path.definitions == "dataviewer":
        measures |= _of_first_runs(passes, dataviewer.first_runs(passes))
        measures |= dataviewer.regression_paths(passes) | {"total_time": total}
    else:
        on_path = ~passes.glance
        go_past = np.bincount(passes.frontier[on_path], duration[on_path], passes.size)
        selective = passes.total(duration, on_path & (passes.slot == passes.frontier))
        measures |= _of_first_runs(passes, passes.first_pass)
        measures["go_past"] = np.where(read, go_past, np.nan)
        measures["selective_go_past"] = np.where(read, selective, np.nan)
        empty_unknown(measures, passes)
    unmeasured = np.flatnonzero(~path.reading.measurable[passes.grid.trial])
    for values in measures.values():
        values[unmeasured] = np.nan
    return measures


def _of_first_runs(passes: Passes, chosen: Mask) -> dict[str, Floats]:
    """The measures of one run of fixations in each area."""
    path, places = passes.path, passes.path.reading.places
    inside = np.flatnonzero(chosen)
    starts = np.flatnonzero(run_starts(passes.slot[inside]))
    first, last = inside[starts], inside[np.append(starts, len(inside))[1:] - 1]
    duration, word, before = path.duration[first], path.word[first], path.before[first]

    # Characters from the area's start, on its first line only.
    lead = passes.first[passes.area[word]]
    line, first_line = places.ruler[word], places.ruler[lead]
    on_first_line = (line == first_line) | (np.isnan(line) & np.isnan(first_line))
    into = np.where(word == lead, 0, places.column[word] - places.column[lead])
    into[~on_first_line | np.isnan(duration)] = np.nan
    came_from = np.where(before >= 0, path.word[before], -1)
    of_run = {
        "first_fixation": duration,
        "gaze_duration": np.add.reduceat(path.duration[inside], starts),
        "single_fixation": np.where(first == last, duration, np.nan),
        "regression_out": passes.to_earlier[last],
        "landing": path.landing[first] + into,
        "launch": places.launch_sites(word, came_from, path.landing[before]) - into,
        "blind": path.blind[first],
    }
    blink = np.full(passes.size, np.nan)
    if "blink" in path.reading.gaze.fixations.columns:
        blink = np.where(passes.total(path.blink == 1, chosen), 1, passes.total(path.blink, chosen))
    return {name: passes.placed(first, values) for name, values in of_run.items()} | {
        "blink": blink
    }
