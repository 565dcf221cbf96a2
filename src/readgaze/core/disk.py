"""Tables that wait on disk, so that memory does not grow with the number of readers."""

import io
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from readgaze.core.arrays import Ints, first_rows, group_offsets
from readgaze.core.schema import TRIAL_KEYS

PIECE_ROWS = 500_000
_FILE_BYTES = 500_000_000
_PLACE = ["piece", "start", "rows"]


class _Scratch:
    """A temporary file without a name, so that not even a killed process leaves data behind."""

    lock = threading.Lock()
    newest: "weakref.ref[_Scratch] | None" = None

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self.file.close)


class _Piece:
    """Some bytes in a scratch file. Pickled, it takes them along, as a worker has its own disk."""

    def __init__(self, content: bytes) -> None:
        with _Scratch.lock:
            scratch = _Scratch.newest() if _Scratch.newest else None
            if scratch is None or scratch.size > _FILE_BYTES:
                scratch = _Scratch()
                _Scratch.newest = weakref.ref(scratch)
            self._scratch, self._start = scratch, scratch.file.seek(scratch.size)
            self._size = scratch.file.write(content)
            scratch.size += self._size

    def read(self) -> bytes:
        with _Scratch.lock:
            self._scratch.file.seek(self._start)
            return self._scratch.file.read(self._size)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Piece, (self.read(),)


@dataclass(frozen=True, eq=False)
class DiskTable:
    """A table of trials' rows. Only `runs` is in memory, and to relabel or filter it is enough."""

    runs: pl.DataFrame
    """For each stretch of one trial's rows: its keys, and its `piece`, `start` and `rows`."""
    pieces: Mapping[str, _Piece]
    schema: pl.Schema

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "DiskTable":
        keys, runs, pieces = [key for key in TRIAL_KEYS if key in frame.columns], [], {}
        for first in range(0, max(frame.height, 1), PIECE_ROWS):
            rows, name, content = frame[first : first + PIECE_ROWS], uuid.uuid4().hex, io.BytesIO()
            rows.drop(keys).write_parquet(content, compression="lz4", statistics=False)
            pieces[name], offsets = _Piece(content.getvalue()), group_offsets(rows, keys)
            heads = rows.select(keys)[offsets[:-1]]
            runs.append(
                heads.with_columns(piece=pl.lit(name), start=offsets[:-1], rows=np.diff(offsets))
            )
        return cls(pl.concat(runs), pieces, frame.schema)

    @classmethod
    def joined(cls, tables: Sequence["DiskTable"]) -> "DiskTable":
        pieces = {name: piece for table in tables for name, piece in table.pieces.items()}
        return cls(
            pl.concat([table.runs for table in tables], how="diagonal"),
            pieces,
            _empty(tables).schema,
        )

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def __len__(self) -> int:
        return int(self.runs["rows"].sum())

    def with_runs(self, runs: pl.DataFrame) -> "DiskTable":
        """With some of the runs, or with other keys."""
        pieces = {name: self.pieces[name] for name in runs["piece"].unique()}
        keys = runs.drop(_PLACE).schema
        schema = self.schema if keys.keys() <= self.schema.keys() else {**keys, **self.schema}
        return DiskTable(runs, pieces, pl.Schema(schema))

    def read(self) -> pl.DataFrame:
        frames, offsets = [], group_offsets(self.runs, ["piece"])
        for first, stop in pairwise(offsets):
            runs = self.runs[first:stop]
            starts, lengths = runs["start"].to_numpy(), runs["rows"].to_numpy()
            piece = pl.scan_parquet(self.pieces[runs["piece"][0]].read())
            wanted = piece.select(pl.selectors.by_name(self.columns, require_all=False))
            rows, stored = _spanned(starts, lengths), wanted.collect()
            if stored.width:
                in_a_row = (np.diff(rows) == 1).all()
                stored = stored[rows[0] : rows[-1] + 1] if in_a_row else stored[rows]
            frame = runs.drop(_PLACE)[np.repeat(np.arange(len(runs)), lengths)].hstack(list(stored))
            frames.append(frame.select(name for name in self.schema if name in frame.columns))
        return pl.concat([pl.DataFrame(schema=self.schema), *frames], how="diagonal_relaxed")

    @cached_property
    def whole(self) -> pl.DataFrame:
        return self.read()


Table = pl.DataFrame | DiskTable


def in_memory(table: Table) -> pl.DataFrame:
    return table.whole if isinstance(table, DiskTable) else table


def runs_of(table: Table) -> pl.DataFrame:
    """The trial keys of each stretch of one trial's rows, and the number of its `rows`."""
    if isinstance(table, DiskTable):
        return table.runs[[*TRIAL_KEYS, "rows"]]
    offsets = group_offsets(table, TRIAL_KEYS)
    return table[TRIAL_KEYS][offsets[:-1]].hstack([pl.Series("rows", np.diff(offsets))])


def rows_among(table: Table, keys: pl.DataFrame) -> Table:
    """The rows that have one of `keys`, in their order."""
    return row_finder(table, keys.columns)(keys)


def row_finder(table: Table, names: list[str]) -> Callable[[pl.DataFrame], Table]:
    """`rows_among` for keys of these names. The table is gone through once, however many follow."""
    rows = table.runs if isinstance(table, DiskTable) else table
    # A stretch of equal keys is looked up once.
    offsets = group_offsets(rows, names)
    heads = rows[names][offsets[:-1]].with_row_index()

    def among(keys: pl.DataFrame) -> Table:
        found = np.sort(heads.join(keys, on=names, how="semi")["index"].to_numpy())
        if len(found) == heads.height:
            return table
        if len(found) and np.ptp(found) < len(found):
            kept = rows[offsets[found[0]] : offsets[found[-1] + 1]]
        else:
            kept = rows[_spanned(offsets[found], np.diff(offsets)[found])]
        return table.with_runs(kept) if isinstance(table, DiskTable) else kept

    return among


def _spanned(starts: Ints, lengths: Ints) -> Ints:
    """The rows of one stretch after another."""
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def only(table: Table, *columns: str) -> Table:
    """The trial keys and those of the columns that the table has. No others are then read."""
    names = [name for name in table.columns if name in (*TRIAL_KEYS, *columns)]
    if isinstance(table, pl.DataFrame):
        return table[names]
    return replace(table, schema=pl.Schema({name: table.schema[name] for name in names}))


def stacked(tables: Sequence[Table]) -> Table:
    """One table after another, with the columns of all. It is on disk if any of them is."""
    frames = [table for table in tables if isinstance(table, pl.DataFrame)]
    if len(frames) == len(tables):
        return pl.concat([_empty(tables), *frames], how="diagonal_relaxed", rechunk=False)
    return DiskTable.joined([t if isinstance(t, DiskTable) else DiskTable.of(t) for t in tables])


def _empty(tables: Sequence[Table]) -> pl.DataFrame:
    schemas = dict.fromkeys(tuple(table.schema.items()) for table in tables)
    widest_first = sorted(schemas, key=len, reverse=True)
    return pl.concat([pl.DataFrame(schema=one) for one in widest_first], how="diagonal_relaxed")


def whole_groups(labels: pl.DataFrame, sizes: pl.Series, size: float) -> Iterator[slice]:
    """Slices of about `size` in all, which keep rows with equal labels together."""
    earliest = np.minimum.accumulate(first_rows(labels, labels.columns)[::-1])[::-1]
    cuts = np.append(np.flatnonzero(earliest == np.arange(len(labels))), len(labels))
    totals, first = np.append(0, sizes.to_numpy().cumsum())[cuts], 0
    while first < len(cuts) - 1:
        stop = min(max(int(totals.searchsorted(totals[first] + size)), first + 1), len(cuts) - 1)
        yield slice(int(cuts[first]), int(cuts[stop]))
        first = stop


def in_chunks(table: Table) -> Iterator[pl.DataFrame]:
    """The table's rows in order, some whole trials at a time. There is always one chunk."""
    if len(table) <= PIECE_ROWS / 2 and isinstance(table, pl.DataFrame):
        yield table
        return
    runs = runs_of(table)
    offsets = np.append(0, runs["rows"].to_numpy().cumsum())
    for some in list(whole_groups(runs[TRIAL_KEYS], runs["rows"], PIECE_ROWS / 2)) or [slice(0, 0)]:
        if isinstance(table, DiskTable):
            yield table.with_runs(table.runs[some]).read()
        else:
            yield table[offsets[some.start] : offsets[some.stop]]
