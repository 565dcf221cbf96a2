import polars as pl
import pytest

from readgaze.core.arrays import first_rows, group_offsets, in_trial_order, looked_up, rows_in


@pytest.mark.parametrize(
    ("keys", "offsets"),
    [(["a", "a", "b", "a"], [0, 2, 3, 4]), ([None, None, "a"], [0, 2, 3]), ([], [0])],
)
def test_group_offsets(keys, offsets):
    frame = pl.DataFrame({"key": keys}, schema={"key": pl.String})
    assert group_offsets(frame, ["key"]).tolist() == offsets


def test_onsets_order_a_trial_only_if_it_has_them_all():
    fixations = pl.DataFrame(
        {"reader": ["b", "a", "b", "a", "a"], "trial": 1, "text": "t", "onset": [9, 9, 1, None, 1]}
    )
    ordered = in_trial_order(fixations)
    assert ordered["row"].to_list() == [2, 0, 1, 3, 4]
    assert ordered["trial_id"].to_list() == [0, 0, 1, 1, 1]


def test_rows_are_found_by_their_keys():
    frame = pl.DataFrame({"a": ["x", "x", "y", "x", "x"], "b": [1, 1, 1, 2, 1]})
    table = pl.DataFrame({"a": ["y", "x"], "b": [1, 1], "value": [7, 8]})
    assert first_rows(frame, ["a", "b"]).tolist() == [0, 0, 2, 3, 0]
    assert rows_in(frame, table, ["a", "b"]).tolist() == [1, 1, 0, -1, 1]
    assert looked_up(frame, table, ["a", "b"])["value"].to_list() == [8, 8, 7, None, 8]
    assert looked_up(frame, table.clear(), ["a", "b"])["value"].to_list() == [None] * 5
