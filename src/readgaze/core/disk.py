"""Tables that wait on disk, so that memory does not grow with the number of readers."""

import io
import tempfile
import threading
import uuid
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from readgaze.core.arrays import group_offsets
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
            stored = pl.read_parquet(self.pieces[runs["piece"][0]].read())
            rows = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(sum(lengths))
            stored = stored[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else stored[rows]
            frame = runs.drop(_PLACE)[np.repeat(np.arange(len(runs)), lengths)].hstack(stored)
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
    rows = table.runs if isinstance(table, DiskTable) else table
    # A stretch of equal keys is looked up once.
    offsets = group_offsets(rows, keys.columns)
    heads = rows.select(keys.columns)[offsets[:-1]]
    found = np.zeros(heads.height, bool)
    found[heads.with_row_index().join(keys, on=keys.columns, how="semi")["index"]] = True
    kept = rows.filter(np.repeat(found, np.diff(offsets)))
    return table.with_runs(kept) if isinstance(table, DiskTable) else kept


def stacked(tables: Sequence[Table]) -> Table:
    """One table after another, with the columns of all. It is on disk if any of them is."""
    frames = [table for table in tables if isinstance(table, pl.DataFrame)]
    if len(frames) == len(tables):
        return pl.concat([_empty(tables), *frames], how="diagonal_relaxed", rechunk=False)
    return DiskTable.joined([t if isinstance(t, DiskTable) else DiskTable.of(t) for t in tables])


def _empty(tables: Sequence[Table]) -> pl.DataFrame:
    widest_first = sorted((table.schema for table in tables), key=len, reverse=True)
    return pl.concat([pl.DataFrame(schema=one) for one in widest_first], how="diagonal_relaxed")


def whole_groups(labels: pl.Series, sizes: pl.Series, size: float) -> Iterator[slice]:
    """Slices of about `size` in all, which keep rows with equal labels together."""
    rows = labels.to_frame("label").with_row_index()
    last = rows.select(pl.max("index").over("label").cum_max())
    first, totals = 0, np.append(0, sizes.to_numpy().cumsum())
    for stop in np.flatnonzero(last.to_series().to_numpy() == np.arange(len(labels))) + 1:
        if totals[stop] - totals[first] >= size or stop == len(labels):
            yield slice(first, int(stop))
            first = int(stop)


def in_chunks(table: Table) -> Iterator[pl.DataFrame]:
    """The table's rows in order, some whole trials at a time. There is always one chunk."""
    if len(table) <= PIECE_ROWS / 2 and isinstance(table, pl.DataFrame):
        yield table
        return
    runs = runs_of(table)
    trial = runs.select(pl.struct(TRIAL_KEYS)).to_series()
    offsets = np.append(0, runs["rows"].to_numpy().cumsum())
    for some in list(whole_groups(trial, runs["rows"], PIECE_ROWS / 2)) or [slice(0, 0)]:
        if isinstance(table, DiskTable):
            yield table.with_runs(table.runs[some]).read()
        else:
            yield table[offsets[some.start] : offsets[some.stop]]
