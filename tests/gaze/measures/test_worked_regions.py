"""Measures of regions, worked out on paper."""

import polars as pl

from readgaze import Study
from readgaze.gaze.measures.path import reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.regions import region_measures

_ = None
WORDS = pl.DataFrame(
    {"text": "t", "word_index": range(1, 7), "word": ["The", "old", "cat", "sat", "down", "here"]}
    | {"line": [1, 1, 1, 1, 2, 2]}
)


def measured(regions, *fixations):
    """From regions as {name: (first, last)} and fixations as (word_index, duration, landing)."""
    frame = pl.DataFrame(fixations, schema=["word_index", "duration", "landing"], orient="row")
    frame = frame.with_columns(reader=pl.lit("r"), trial=1, text=pl.lit("t"))
    spans = pl.DataFrame(
        {"text": "t", "region": name, "first_word": first, "last_word": last}
        for name, (first, last) in regions.items()
    )
    path = reading_path(Reading(Study(words=WORDS, fixations=frame)))
    return region_measures(path, spans).to_dict(as_series=False)


def test_every_measure_of_overlapping_regions():
    measures = measured(
        {"subject": (2, 3), "clause": (1, 4), "verb": (4, 4), "end": (5, 6)},
        *[(1, 100, 2), (3, 210, 1), (2, 120, 3), (1, 130, 2), (2, 140, 1)],
        *[(5, 250, 1), (4, 160, 3), (3, 170, 2)],
    )
    expected = {
        "words": ["old cat", "The old cat sat", "sat", "down here"],
        "fixated": [1, 1, 1, 1],
        "skipped": [0, 0, 1, 0],
        "first_fixation": [210, 100, _, 250],
        # A regression within a region does not end its first pass.
        "gaze_duration": [330, 700, _, 250],
        "single_fixation": [_, _, _, 250],
        "go_past": [600, 700, _, 580],
        "selective_go_past": [470, 700, _, 250],
        "total_time": [640, 1030, 160, 250],
        "fixation_count": [4, 7, 1, 1],
        "regressions_in": [1, 1, 1, 0],
        "regression_out": [1, 0, _, 1],
        "rereading_time": [310, 330, 160, 0],
        # The c of "cat" is the fifth character of "old cat".
        "landing": [5, 2, _, 1],
        "launch": [2, _, _, 11],
    }
    assert {name: measures[name] for name in expected} == expected


def test_a_word_outside_all_regions_still_counts_as_later():
    measures = measured({"subject": (2, 3)}, (1, 100, 1), (4, 200, 1), (3, 300, 1))
    assert (measures["skipped"], measures["total_time"]) == ([1], [300])


def test_a_region_entered_on_its_second_line_has_no_launch():
    measures = measured({"verb": (4, 5)}, (3, 100, 1), (5, 200, 2), (4, 50, 1), (6, 300, 1))
    assert measures["gaze_duration"] == [250]
    assert measures["launch"] == [_]
