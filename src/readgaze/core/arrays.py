"""From tables to the flat arrays that kernels take."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from readgaze.core.schema import NUMBER, TRIAL_KEYS

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_ROW = "row number"


def group_offsets(frame: pl.DataFrame, keys: Sequence[str]) -> Ints:
    """Where each run of rows with equal keys starts, and where the last one ends."""
    edges = np.zeros(frame.height + 1, np.bool_)
    edges[[0, -1]] = True
    for column in map(frame.get_column, keys if frame.height else ()):
        later, earlier = column.slice(1), column.slice(0, frame.height - 1)
        # ne_missing runs a query, whose fixed cost a short text would notice.
        changes = later.ne_missing(earlier) if column.has_nulls() else later != earlier
        edges[1:-1] |= changes.to_numpy()
    return np.flatnonzero(edges)


def first_rows(frame: pl.DataFrame, keys: Sequence[str]) -> Ints:
    """For each row, the first that has its keys. A run of equal keys is looked at once."""
    offsets = group_offsets(frame, keys)
    heads = frame[list(keys)][offsets[:-1]].hstack([pl.Series(_ROW, offsets[:-1])])
    first = heads.select(pl.first(_ROW).over(keys)).to_series()
    return np.repeat(first.to_numpy(), np.diff(offsets))


def rows_in(frame: pl.DataFrame, table: pl.DataFrame, keys: Sequence[str]) -> Ints:
    """For each row of `frame`, the one row of `table` that has its keys, or -1."""
    frame, table, rows = frame[list(keys)], table[list(keys)], np.arange(table.height)
    if table.is_empty():
        return np.full(frame.height, -1)
    if frame.equals(table):
        return rows
    offsets = group_offsets(frame, keys)
    if not (heads := frame[offsets[:-1]]).equals(table):
        numbered = table.hstack([pl.Series(_ROW, rows)])
        found = heads.join(numbered, on=keys, how="left", maintain_order="left")
        rows = np.fmax(found[_ROW].to_numpy(), -1).astype(np.int64)
    return np.repeat(rows, np.diff(offsets))


def taken(table: pl.DataFrame, rows: Ints, without: Sequence[str] = ()) -> pl.DataFrame:
    """These rows of the table, with nulls for -1."""
    if not (names := [name for name in table.columns if name not in without]):
        return pl.DataFrame()
    return table[names][pl.Series(rows).cast(pl.UInt32, strict=False)]


def looked_up(frame: pl.DataFrame, table: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The other columns of a table that has one row per key, for each row of `frame`."""
    return taken(table, rows_in(frame, table, keys), without=keys)


def beside(frame: pl.DataFrame, more: pl.DataFrame, suffix: str = "") -> pl.DataFrame:
    """The frame with more columns. A name that it has already gets the suffix."""
    clashes = set(frame.columns).intersection(more.columns)
    return frame.hstack([c.alias(c.name + suffix) if c.name in clashes else c for c in more])


def by_first_appearance(frame: pl.DataFrame, key: str, *then: str) -> pl.DataFrame:
    """The rows of each value of `key` together, in the order in which the values first come."""
    first = pl.Series(first_rows(frame, [key]))
    return frame.sort(first, *then, maintain_order=True) if then or not first.is_sorted() else frame


def time_order(fixations: pl.DataFrame, trial: Ints) -> Ints:
    """The rows by their number in `trial`, and then in time order.

    Onsets, where a trial has them all, overrule the order of the rows: spreadsheets get sorted.
    """
    onset = floats(fixations, "onset")
    if (lacking := np.isnan(onset)).any():
        onset = np.where(np.bincount(trial, lacking)[trial], 0, onset)
    steps = np.diff(trial)
    if ((steps < 0) | ((steps == 0) & (np.diff(onset) < 0))).any():
        return np.lexsort((onset, trial))
    return np.arange(len(trial))


def in_trial_order(fixations: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The trial keys and `columns`, each trial's fixations together and in `time_order`.

    Adds `row`, the position in `fixations`, and `trial_id`, which counts trials from 0.
    """
    first = first_rows(fixations, TRIAL_KEYS)
    rows = time_order(fixations, first)
    kept = dict.fromkeys([*TRIAL_KEYS, *columns, *["onset"] * ("onset" in fixations.columns)])
    frame = fixations[list(kept)]
    if (np.diff(rows) < 0).any():
        frame = frame[rows]
    trial_id = pl.Series("trial_id", run_numbers(first[rows]))
    return pl.DataFrame([pl.Series("row", rows), *frame, trial_id])


def run_starts(values: np.ndarray) -> Mask:
    """Whether each value is the first, or differs from the one before it."""
    starts = np.ones(len(values), np.bool_)
    starts[1:] = values[1:] != values[:-1]
    return starts


def run_numbers(values: np.ndarray) -> Ints:
    """Which run of equal values each belongs to, from 0."""
    return run_starts(values).cumsum() - 1


def floats(frame: pl.DataFrame, name: str) -> Floats:
    """A column with NaN for null. One that the frame lacks is all NaN."""
    if name not in frame.columns:
        return np.full(frame.height, np.nan)
    return frame[name].cast(pl.Float64).to_numpy()


def series(name: str, values: np.ndarray, dtype: pl.DataType = NUMBER) -> pl.Series:
    """The way back from `floats`."""
    return pl.Series(name, values, nan_to_null=True).cast(dtype)


def sum_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """The sum of the rows of `values` in each group, of at least `groups`."""
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    sums = [np.bincount(group, column, groups) for column in columns]
    return np.stack(sums, axis=1, dtype=float).reshape(len(sums[0]), *values.shape[1:])
