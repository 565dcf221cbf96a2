"""The sentence measures of Hyönä, Lorch & Rinck (2003), from those of words and regions."""

import numpy as np
import polars as pl

from readgaze.core.arrays import floats, group_offsets, series
from readgaze.core.schema import WHOLE, WORD_KEYS
from readgaze.gaze.measures.passes import Passes
from readgaze.gaze.measures.path import ReadingPath
from readgaze.gaze.measures.words import area_measures
from readgaze.text.sentences import with_sentences

SENTENCE_MEASURES = (
    "first_pass",
    "first_pass_forward",
    "first_pass_rereading",
    "look_back",
    "look_from",
)


def sentence_numbers(words: pl.DataFrame) -> pl.DataFrame:
    """Each word's keys and `sentence`: the table's own, or else counted by punctuation."""
    # Telling the language costs more than all the measures, and only abbreviations would gain.
    stated = pl.col("^language$").cast(pl.String)
    words = words.with_columns(language=pl.coalesce(stated, pl.lit("en")))
    return with_sentences(words).select(*WORD_KEYS, "sentence")


def sentence_measures(
    path: ReadingPath, numbers: pl.DataFrame, by_word: pl.DataFrame
) -> pl.DataFrame:
    """One row per trial and sentence, from a path by our definitions, its `word_rows`, and its
    words' `sentence_numbers`.

    A sentence's first pass lasts until a later sentence is fixated. It is forward where it is the
    first pass of a word too, and rereading elsewhere. Time on the sentence after that is a look
    back, and time on earlier ones until then is a look from it.
    """
    reading, leads = path.reading, np.zeros(numbers.height, bool)
    leads[group_offsets(numbers, ["text", "sentence"])[:-1]] = True
    passes = Passes(path, leads)
    found, grid = area_measures(passes), passes.grid
    first_pass, total = found["selective_go_past"], found["total_time"]

    read = np.flatnonzero(floats(by_word, "skipped") == 0)
    slots = passes.area[reading.grid.part[read]] + grid.shift[reading.grid.trial[read]]
    forward = np.bincount(slots, floats(by_word, "gaze_duration")[read], passes.size)
    first, last = passes.first[grid.part], passes.last[grid.part]
    return reading.trials[grid.trial].hstack(
        [
            numbers["sentence"][first],
            pl.Series("first_word", reading.places.index[first]),
            pl.Series("last_word", reading.places.index[last]),
            series("skipped", found["skipped"], WHOLE),
            series("first_pass", first_pass),
            series("first_pass_forward", np.where(np.isnan(first_pass), np.nan, forward)),
            series("first_pass_rereading", first_pass - forward).round(6),
            series("look_back", total - np.where(found["skipped"] == 1, 0, first_pass)).round(6),
            series("look_from", found["go_past"] - first_pass).round(6),
            series("total_time", total),
        ]
    )
