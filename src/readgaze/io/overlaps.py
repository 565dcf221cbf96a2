"""Files that hold the same recording, or give different ones the same labels."""

from functools import cache
from pathlib import Path

import polars as pl

from readgaze.core.arrays import group_offsets
from readgaze.core.disk import in_memory
from readgaze.core.errors import InputError
from readgaze.core.schema import SCHEMAS
from readgaze.io.files import shared_start
from readgaze.io.parts import OF_TRIALS, TRIAL, Part

# Two exports of a recording can differ at its ends.
_SAME_SHARE = 0.9
_COMPARED_IN_PAIRS = 20


def told_apart(parts: list[Part], warnings: list[str]) -> list[Part]:
    """No trial may be counted twice, and no two trials may share a reader and a number."""
    if sum(part.has_gaze for part in parts) < 2:
        return parts
    kept: list[Part] = []
    marks = cache(_marks)
    by_reader: dict[str, list[Part]] = {}
    # Of two exports of one recording, the one with samples is the fuller.
    for part in sorted(parts, key=lambda part: "samples" not in part.tables):
        earlier = dict.fromkeys(other for r in part.readers for other in by_reader.get(r, []))
        if len(earlier) > _COMPARED_IN_PAIRS:
            earlier = dict.fromkeys(x for x in earlier if not marks(x).isdisjoint(marks(part)))
        share, twin = max(
            ((_shared(part, other), other.path) for other in earlier), default=(0, None)
        )
        if share > _SAME_SHARE:
            extent = "" if share == 1 else f"{share:.0%} of "
            said = next(iter(earlier)).notes if share == 1 else warnings
            said.append(f"{extent}{part.path} repeats the recording in {twin}, so it is not used.")
            continue
        kept.append(part)
        for reader in part.readers:
            by_reader.setdefault(reader, []).append(part)
    kept = [part for part in parts if part in kept]
    _rename_namesakes([part for part in kept if part.named_after_file])

    last_trial: dict[tuple[str, str], int] = {}
    owners: dict[tuple[str, str, int], Path] = {}
    for part in kept:
        names = [name for name in OF_TRIALS if name in part.tables]
        if part.numbered_here:
            ends = {r: max(last_trial.get((n, r), 0) for n in names) for r in part.readers}
            if any(ends.values()):
                _relabel(part, pl.col("trial") + pl.col("reader").replace_strict(ends, default=0))
        for name in names:
            listed = part.tables.get("trials", part.tables[name]) if part.numbered_here else None
            table = part.tables[name] if listed is None else listed
            starts = pl.Series(group_offsets(table, TRIAL)[:-1])
            for reader, trial in zip(
                *(table[key].gather(starts).to_list() for key in TRIAL), strict=True
            ):
                last_trial[name, reader] = max(trial, last_trial.get((name, reader), 0))
                other = owners.setdefault((name, reader, trial), part.path)
                if other is not part.path:
                    raise InputError(
                        f"{other} and {part.path} both have {name} of reader {reader}, trial "
                        f"{trial}. Give only one of them, or give the readers different labels."
                    )
    return kept


def _marks(part: Part) -> set[int]:
    """The lowest hashes of its positions, of which a copy has some too."""
    tables = (in_memory(part.held(name)) for name in part.tables.keys() & {"fixations", "samples"})
    places = (table.select("x", "y") for table in tables if "x" in table and "y" in table)
    return {mark for rows in places for mark in rows.hash_rows().unique().bottom_k(8)}


def _shared(part: Part, other: Part) -> float:
    """The share of the part's fixations, or else samples, that the other has too."""
    for name, time in (("fixations", "duration"), ("samples", "time")):
        if name in part.tables and name in other.tables:
            ours, theirs = in_memory(part.held(name)), in_memory(other.held(name))
            # Durations alone repeat by chance.
            keys = [key for key in ("reader", time, "x", "y") if key in ours and key in theirs]
            if len(keys) < 4 or ours.is_empty():
                return 0
            keys += ["trial"] * (not part.numbered_here)
            return ours.join(theirs, on=keys, how="semi", nulls_equal=True).height / ours.height
    return 0


def _rename_namesakes(parts: list[Part]) -> None:
    """p1/data.asc and p2/data.asc are the readers p1 and p2."""
    groups: dict[str, list[Part]] = {}
    for part in parts:
        for reader in part.readers:
            groups.setdefault(reader, []).append(part)
    for reader, group in groups.items():
        names = named_by_folder(reader, [part.path for part in group])
        for part, name in zip(group, names, strict=True):
            if name != reader:
                _relabel(part, pl.lit(name).alias("reader"))


def named_by_folder(reader: str, paths: list[Path]) -> list[str]:
    if len(paths) == 1:
        return [reader]
    folders = [path.absolute().parts[:-1] for path in paths]
    common = shared_start(*folders)
    return ["-".join([*folder[common:], reader]) for folder in folders]


def _relabel(part: Part, column: pl.Expr) -> None:
    for name, table in part.tables.items():
        if "trial" in SCHEMAS[name].keys:
            part.tables[name] = table.with_columns(column)
    part.shown = None if part.shown is None else part.shown.with_columns(column)
    part.areas = None if part.areas is None else part.areas.with_columns(column)
