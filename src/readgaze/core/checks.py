"""Bring a user's frame to its table's schema, or say what is wrong with it."""

import math
from typing import Any

import numpy as np
import polars as pl

from readgaze.core.arrays import first_rows
from readgaze.core.disk import Table
from readgaze.core.errors import InputError
from readgaze.core.exclusions import as_reasons
from readgaze.core.schema import BOX_COLUMNS, LABEL, SCHEMAS, WHOLE

_LOST_IN_BOTH = [0.0, -1.0, -99.0, -999.0, -9999.0, 9999.0]
# The ends of a 16-bit number, and EDF's 1e8.
_FAR = 32767


def as_polars(frame: Any, name: str) -> pl.DataFrame:
    """A polars frame from a polars or pandas one."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if type(frame).__module__.partition(".")[0] == "pandas" and frame.ndim == 2:
        # A named index holds data, as after set_index or groupby.
        if levels := [level for level in frame.index.names if level and level not in frame.columns]:
            frame = frame.reset_index(levels)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"{name} has two columns named {repeated!r}. Rename or remove one.")
        # polars.from_pandas needs pyarrow for text, and refuses columns of mixed types.
        return pl.DataFrame([_from_pandas(str(label), column) for label, column in frame.items()])
    raise InputError(f"{name} must be a polars or pandas DataFrame, not {type(frame).__name__}.")


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    values = column.astype(object).where(column.notna(), None).tolist()
    series = pl.Series(name, values, strict=False)
    if series.dtype == pl.Object:
        # Such as the intervals of pandas.cut, which no file could hold.
        return pl.Series(name, [None if value is None else str(value) for value in values])
    return series


def checked(frame: Any, table: str) -> pl.DataFrame:
    """The frame with the types of `table`'s schema. Unknown columns stay as they are."""
    frame = as_polars(frame, table)
    schema = SCHEMAS[table]
    require_columns(frame, table, [*schema.keys, *schema.required])
    frame = frame.with_columns(
        cast_column(frame[name], dtype, table)
        for name, dtype in schema.types.items()
        if name in frame.columns
    )
    for name in schema.keys:
        if frame[name].has_nulls():
            _refuse(frame[name], frame[name].is_null(), table, "every row needs a value here")
    if table == "words":
        frame = frame.with_columns(one_spelling(frame, "text", ["word_index"]))
    if schema.one_row_per_key:
        _refuse_repeats(frame.select(*schema.keys), table)
    if table == "words":
        return _checked_words(frame)
    if table in ("fixations", "samples"):
        frame = without_lost_gaze(frame)
    if table == "fixations" and "word_index" not in frame.columns:
        require_columns(frame, table, ["x", "y"], " (or a word_index column)")
    if table == "fixations" and "excluded" in frame.columns:
        return frame.with_columns(as_reasons(frame["excluded"]))
    return frame


def without_lost_gaze(gaze: pl.DataFrame) -> pl.DataFrame:
    """With no position where a tracker wrote one of the usual codes for none."""
    if "x" not in gaze.columns or "y" not in gaze.columns:
        return gaze
    x, y = gaze["x"], gaze["y"]
    lost = x == y
    if lost.any():
        lost &= x.is_in(_LOST_IN_BOTH)
    for side in (x, y):
        if any(isinstance(end, float) and abs(end) >= _FAR for end in (side.min(), side.max())):
            lost |= side.abs() >= _FAR
    if not lost.any():
        return gaze
    return gaze.with_columns(pl.when(~lost.fill_null(False)).then(pl.col("x", "y")))


def one_spelling(frame: pl.DataFrame, label: str, place: list[str]) -> pl.Series:
    """The labels, those that differ only in case spelt as most rows do, unless they are two things.

    They are if each has a row for the same `place`, as two texts each have a first word.
    """
    labels = frame[label]
    distinct = labels.unique()
    if distinct.str.to_lowercase().n_unique() == len(distinct):
        return labels
    lower = pl.col(label).str.to_lowercase()
    rows = frame.select(label, *place, lower=lower).with_row_index("row")
    spellings = pl.col(label).n_unique().over("lower", *place)
    # Within one stretch of rows with that place, another spelling is a slip.
    stretch = pl.struct("lower", *place).rle_id()
    rows = rows.with_columns(spellings=spellings, stretch=stretch, count=pl.len().over(label))
    two = (pl.col("spellings") > 1) & (pl.col("stretch").n_unique().over("lower", *place) > 1)
    usual = pl.col(label).sort_by("count", descending=True, maintain_order=True).first()
    spelt = pl.when(pl.col("two").any().over("lower")).then(label).otherwise(usual.over("lower"))
    return rows.with_columns(two=two).select(spelt).to_series()


def spelt_alike(frame: pl.DataFrame, label: str, *keys: str) -> pl.DataFrame:
    """A label that changes only its letter case from one row to the next has not changed."""
    distinct = frame[label].unique()
    if distinct.str.to_lowercase().n_unique() == len(distinct):
        return frame
    stretch = pl.struct(pl.col(label).str.to_lowercase(), *keys).rle_id()
    return frame.with_columns(pl.col(label).mode().min().over(stretch))


def require_columns(frame: Table, table: str, names: list[str], why: str = "") -> None:
    missing = [name for name in names if name not in frame.columns]
    if missing:
        raise InputError(
            f"The {table} table has no column {', '.join(missing)}{why}. Its columns are "
            f"{', '.join(frame.columns) or 'none'}. Add what is missing, or rename a column."
        )


def cast_column(column: pl.Series, dtype: pl.DataType, table: str) -> pl.Series:
    """The column as labels, whole numbers or numbers, with null for NaN and infinity."""
    if (
        column.dtype.is_nested()
        or column.dtype.is_temporal()
        or column.dtype in (pl.Object, pl.Binary)
    ):
        raise InputError(
            f"The {table} table's column {column.name} holds {column.dtype} values; "
            f"it must hold {'text' if dtype == LABEL else 'plain numbers'}."
        )
    if dtype == LABEL:
        return as_labels(column)
    if column.dtype.is_integer() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(dtype)
    if not column.dtype.is_numeric():
        column = column.cast(LABEL).str.strip_chars().replace("", None)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        _refuse(column, numbers.is_null() & column.is_not_null(), table, "expected a number")
    numbers = finite_or_null(numbers)
    if dtype == WHOLE:
        inexact = (numbers % 1 != 0) | (numbers.abs() > 2.0**53)
        _refuse(column, inexact, table, "expected a whole number")
    return numbers.cast(dtype)


def as_labels(column: pl.Series) -> pl.Series:
    # A gap makes pandas store the label 7 as 7.0.
    if column.dtype.is_float() and (column.fill_nan(None) % 1 == 0).all():
        column = column.fill_nan(None).cast(WHOLE, strict=False)
    return column.cast(LABEL)


def finite_or_null(numbers: pl.Series) -> pl.Series:
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _refuse(column: pl.Series, wrong: pl.Series, table: str, advice: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        found = "nothing" if column[row] is None else repr(column[row])
        raise InputError(
            f"The {table} table, column {column.name}, data row {row + 1}: found {found}; {advice}."
        )


def _refuse_repeats(keys: pl.DataFrame, table: str) -> None:
    # Hashes are much quicker to count than rows, and only a collision needs the exact test.
    if keys.hash_rows().n_unique() < keys.height and (repeated := keys.is_duplicated()).any():
        row = repeated.arg_true()[0]
        found = ", ".join(f"{name} {value}" for name, value in keys.row(row, named=True).items())
        raise InputError(
            f"The {table} table has more than one row for {found} (first in data row {row + 1}). "
            "Remove the repeats, or give them labels of their own."
        )


def _checked_words(words: pl.DataFrame) -> pl.DataFrame:
    """Words in reading order, with each text's rows together."""
    for name in ("word_index", "line"):
        if name in words.columns:
            _refuse(words[name], words[name] < 1, "words", f"{name} counts from 1")
    if any(name in words.columns for name in BOX_COLUMNS):
        require_columns(words, "words", BOX_COLUMNS, ", which a word's box needs")
        for low, high in (("left", "right"), ("top", "bottom")):
            advice = f"{high} must not be less than {low}, in pixels from the top left"
            _refuse(words[high], words[high] < words[low], "words", advice)
    order = np.lexsort((words["word_index"].to_numpy(), first_rows(words, ["text"])))
    return words[order].with_columns(pl.col("word").fill_null(""))
