import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from readgaze import InputError, Study

WORDS = pl.DataFrame(
    {"text": ["b", "a", "b"], "word_index": [5, 1, 2], "word": ["NA", ".", "null"]}
    | {"left": 0, "top": 0, "right": 10, "bottom": 10}
)
FIXATIONS = pl.DataFrame(
    {"reader": "007", "trial": [2, 1], "text": ["b", "a"], "duration": [200, 150]}
    | {"x": [1.5, None], "y": 2, "word_index": [2, None], "mine": ["01", None]}
)
TRIAL = {"reader": "r", "trial": [1, 2], "text": "t"}


def test_words_are_put_in_reading_order_and_other_rows_keep_theirs():
    study = Study(words=WORDS, fixations=FIXATIONS)
    assert study.words["word"].to_list() == ["null", "NA", "."]
    assert study.fixations.rows() == FIXATIONS.rows()
    assert study.fixations.schema["duration"] == pl.Float64
    assert repr(study).startswith("Study: 1 reader, 2 texts, 2 trials")


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda frame: frame, id="NaN for gaps"),
        pytest.param(lambda frame: frame.convert_dtypes(), id="nullable types"),
        pytest.param(lambda frame: frame.astype(object), id="objects"),
        pytest.param(lambda frame: frame.astype("category"), id="categories"),
        pytest.param(lambda frame: frame.set_index(["reader", "trial"]), id="keys as the index"),
        pytest.param(lambda frame: frame.set_index("reader", drop=False), id="index and column"),
    ],
)
def test_a_pandas_frame_gives_the_same_study(convert):
    study = Study(fixations=convert(FIXATIONS.to_pandas()))
    assert_frame_equal(study.fixations, Study(fixations=FIXATIONS).fixations)


def test_unknown_pandas_columns_pass_through():
    columns = {
        "id": pd.array([2**60 + 1, None], dtype="Int64"),
        "day": np.array(["2020-01-02", "NaT"], dtype="datetime64[s]"),
        "band": pd.cut([1, 5], [0, 2]),
        "mixed": [7, "x"],
    }
    first, second = Study(trials=pd.DataFrame(TRIAL | columns)).trials.select(*columns).rows()
    assert first == (2**60 + 1, pd.Timestamp("2020-01-02"), "(0, 2]", "7")
    assert second == (None, None, None, "x")


def test_labels_and_numbers_are_cast_and_what_is_not_finite_is_missing():
    fixations = FIXATIONS.with_columns(
        reader=7.0, x=pl.Series([float("nan"), float("inf")]), y=pl.Series([" 2.5", ""])
    )
    checked = Study(fixations=fixations).fixations
    assert checked.select("reader", "x", "y").rows() == [("7", None, 2.5), ("7", None, None)]


@pytest.mark.parametrize(
    ("table", "frame", "message"),
    [
        ("fixations", FIXATIONS.drop("duration"), "no column duration. Its columns are reader"),
        ("fixations", FIXATIONS.drop("y", "word_index"), "no column y .or a word_index"),
        ("fixations", FIXATIONS.with_columns(x=pl.Series(["1", "a"])), "x, data row 2: found 'a'"),
        ("fixations", FIXATIONS.with_columns(trial=1.5), "found 1.5; expected a whole number"),
        ("fixations", FIXATIONS.with_columns(reader=None), "reader, data row 1: found nothing"),
        ("fixations", FIXATIONS.with_columns(duration=pl.duration(seconds=1)), "plain numbers"),
        ("fixations", FIXATIONS.with_columns(reader=b"\xff"), "must hold text"),
        ("fixations", FIXATIONS.to_dict(), "polars or pandas DataFrame, not dict"),
        ("fixations", pd.Series([1]), "not Series"),
        ("trials", pd.concat([pd.DataFrame(TRIAL)] * 2, axis=1), "two columns named 'reader'"),
        ("words", pl.concat([WORDS, WORDS]), "more than one row for text b, word_index 5"),
        ("words", WORDS.with_columns(pl.col("word_index") - 1), "counts from 1"),
        ("words", WORDS.drop("top"), "no column top"),
        ("words", WORDS.with_columns(top=20), "bottom must not be less than top"),
    ],
)
def test_bad_tables_are_named(table, frame, message):
    with pytest.raises(InputError, match=message):
        Study(**{table: frame})


def test_a_study_never_changes():
    study = Study(words=WORDS, notes=("One.",))
    changed = study.replace(words=None, fixations=FIXATIONS).with_notes("One.", "Two.")
    assert (list(study.tables), study.notes) == (["words"], ("One.",))
    assert (list(changed.tables), changed.notes) == (["fixations"], ("One.", "Two."))
    with pytest.raises(dataclasses.FrozenInstanceError):
        study.words = None
    with pytest.raises(InputError, match="no column word"):
        study.replace(words=WORDS.drop("word"))


def test_a_step_says_what_it_lacks():
    study = Study(fixations=FIXATIONS)
    with pytest.raises(InputError, match=r"no words table, which is needed for plots.*--words"):
        study.table("words", needed_for="plots")
    with pytest.raises(InputError, match="no column onset, which is needed for plots"):
        study.table("fixations", "onset", needed_for="plots")


@pytest.mark.parametrize("flags", [[False, True], [0, 1], ["FALSE", "TRUE"], ["", "1.0"]])
def test_a_fixation_marked_as_not_excluded_is_not(flags):
    study = Study(fixations=FIXATIONS.with_columns(excluded=pl.Series(flags)))
    assert study.fixations["excluded"].to_list() == [None, "excluded in the input"]


def test_the_quality_of_a_trial_is_a_number():
    with pytest.raises(InputError, match="data_loss, data row 1: found '12%'"):
        Study(trials=pl.DataFrame(TRIAL | {"data_loss": "12%"}))


def test_a_table_that_was_edited_in_place_is_checked_when_it_is_put_back():
    study = Study(words=WORDS)
    words = study.words
    words[0, "word_index"] = 0
    with pytest.raises(InputError, match="counts from 1"):
        study.replace(words=words)
