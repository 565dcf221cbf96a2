"""Studies with nothing to measure in some part, and with very much."""

import numpy as np
import polars as pl
import pytest

import readgaze

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")

WORDS = pl.DataFrame({"text": "t", "word_index": [1, 2, 3], "word": ["Cats", "nap.", "Often"]})
REGIONS = pl.DataFrame({"text": "t", "region": "all", "first_word": 1, "last_word": 3})


def fixations(reader, text, *words):
    frame = pl.DataFrame({"word_index": pl.Series(words, dtype=pl.Int64)})
    return frame.with_columns(reader=pl.lit(reader), trial=1, text=pl.lit(text), duration=200)


@pytest.mark.parametrize("definitions", ["readgaze", "dataviewer"])
def test_each_reader_alone_gives_the_same_though_some_have_nothing(monkeypatch, definitions):
    study = readgaze.Study(
        words=WORDS,
        fixations=pl.concat(
            [
                fixations("reads", "t", 1, 2, 1, 3),
                fixations("once", "t", 2),
                fixations("off the text", "t", None, None),
                fixations("another text", "u", 1, 2),
            ]
        ),
        trials=pl.DataFrame({"reader": "absent", "trial": 1, "text": "t"}),
    )
    together = readgaze.analyze(study, regions=REGIONS, definitions=definitions)
    monkeypatch.setitem(readgaze.core.readers.ROWS_PER_JOB, "fixations", 1)
    apart = readgaze.analyze(study, regions=REGIONS, definitions=definitions)

    assert together.region_measures["total_time"].to_list() == [800, 200, None, None]
    assert together.trial_summary["flag"].to_list()[2:] == [
        "no fixation on a word: off text",
        "no fixation on a word: text has no words",
        "no fixations",
    ]
    for name in (*together.tables, "measures", "region_measures", "sentence_measures", "saccades"):
        assert getattr(apart, name).equals(getattr(together, name)), name


def test_the_speed_of_a_reader_of_very_many_words():
    count = 80_000
    words = pl.DataFrame({"text": "t", "word_index": np.arange(count) + 1, "word": "a"})
    measures = words.drop("word").with_columns(reader=1, trial=1, total_time=250)
    result = readgaze.analyze(readgaze.Study(words=words, measures=measures))
    assert result.trial_summary["words_per_minute"].item() == 240
    assert result.reader_summary["words_per_minute"].item() == 240


def test_a_region_after_words_of_unknown_width_has_a_landing_position():
    boxes = {"left": [0, None, None], "top": [0, None, None]}
    boxes |= {"right": [50, None, None], "bottom": [20, None, None]}
    words = pl.DataFrame({"text": ["s", "t", "t"], "word_index": [1, 1, 5], "word": "cat"} | boxes)
    study = readgaze.Study(words=words, fixations=fixations("r", "t", 1, 5).with_columns(landing=2))
    regions = REGIONS.with_columns(first_word=5, last_word=5)
    assert readgaze.measure(study, regions=regions).region_measures["landing"].to_list() == [2]
