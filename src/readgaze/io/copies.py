"""Refuse fixations that a file has twice under other labels, or with nothing to date them."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Ints, group_offsets
from readgaze.core.chance import FALSE_ALARMS, agreement, equal_pairs
from readgaze.core.errors import InputError
from readgaze.core.schema import TRIAL_KEYS

_PLACE = ("x", "y", "word_index", "area_id")
_RUNS = (2, 3, 4, 5)
_MIXER = np.uint64(0x5851F42D4C957F2D)
# Made-up gaze has few durations, and repeats them by design.
_FEWEST_DURATIONS = 5


def check_copies(fixations: pl.DataFrame, readers_are_files: bool) -> list[str]:
    """Returns a warning if so much is copied that it must be meant, as in a simulation."""
    if "excluded" in fixations.columns:
        fixations = fixations.filter(fixations["excluded"].is_null())
    if fixations.is_empty():
        return []
    keys = [*TRIAL_KEYS, *["eye"] * ("eye" in fixations.columns)]
    offsets = group_offsets(fixations, keys)
    runs = fixations[keys][offsets[:-1]]
    places = fixations[[name for name in _PLACE if name in fixations.columns]]
    rows = places.with_columns(fixations["duration"]).hash_rows().to_numpy()
    placed = places.hash_rows().to_numpy()
    if "onset" not in fixations.columns or not fixations["onset"].count():
        _check_pasted(fixations, offsets, placed, rows)
    runs = runs.with_columns(
        mark=np.add.reduceat(rows, offsets[:-1]),
        path=np.add.reduceat(placed, offsets[:-1]),
        start=offsets[:-1],
        rows=np.diff(offsets),
    )
    return _check_trials(runs, fixations, readers_are_files)


def _check_trials(
    runs: pl.DataFrame, fixations: pl.DataFrame, readers_are_files: bool
) -> list[str]:
    runs = runs.filter(runs["rows"] >= _FEWEST_DURATIONS)
    if runs["mark"].n_unique() == runs.height:
        return []
    twins = runs.with_columns(
        pl.col(TRIAL_KEYS).first().over("mark").name.prefix("first_"),
        of_text=pl.first("trial").over("mark", "reader", "text"),
    )
    in_reader = pl.col("trial") != pl.col("of_text")
    copies = twins.filter(in_reader | (pl.col("reader") != pl.col("first_reader")))
    durations = fixations["duration"]
    stretches = copies.unique("mark").select("mark", "start", "rows").rows()
    varied = [m for m, at, n in stretches if durations.slice(at, n).n_unique() >= _FEWEST_DURATIONS]
    copies = copies.filter(pl.col("mark").is_in(pl.Series(varied, dtype=pl.UInt64).implode()))
    # Short trials often go over the same words, and then only their durations tell.
    chance = agreement(fixations)[copies["start"]] ** copies["rows"].to_numpy()
    if not (equal_pairs(runs["path"].to_numpy()) * chance < FALSE_ALARMS).any():
        return []
    copies = copies[np.argsort(chance, kind="stable")]
    fault = (
        "Trial {trial} of reader {reader} has the same fixations as trial {first_trial} of reader "
        "{first_reader}. In all, {count:,} of the trials are copies"
    ).format(**copies.row(0, named=True), count=copies.n_unique(["reader", "trial"]))
    one_file = readers_are_files and copies["reader"].n_unique() == 1
    one_paste = one_file or not copies.filter(in_reader).is_empty()
    if 2 * copies.height < runs.height + one_paste:
        raise InputError(f"{fault}, and would count twice. Remove the copied rows or file.")
    return [f"{fault}: so many that they are taken to be meant."]


def _check_pasted(fixations: pl.DataFrame, offsets: Ints, places: Ints, rows: Ints) -> None:
    """Rereading goes over the same words, but their durations agree only by chance.

    A run of rows that comes again is refused if not even one is to be expected among all the runs
    of the table whose places come again. Far fewer come again at once, so those are counted apart.
    """
    stream = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    chance = None
    for length in _RUNS:
        starts = np.flatnonzero(stream[length - 1 :] == stream[: 1 - length])
        whole = _runs(rows, stream, starts, length)
        if not len(repeated := (ordered := np.sort(whole))[1:][ordered[1:] == ordered[:-1]]):
            return
        again = pl.Series(whole).is_in(pl.Series(repeated).implode()).to_numpy()
        if chance is None:
            chance = agreement(fixations, starts[again, None] + np.arange(length))
        placed = _runs(places, stream, starts, length)
        at_once = [marks[:-length] == marks[length:] for marks in (whole, placed)]
        for found, chances in (
            (starts[:-length][at_once[0]], at_once[1].sum()),
            (starts[again], equal_pairs(placed)),
        ):
            for row in found[chances * chance[found] ** length < FALSE_ALARMS][:1].tolist():
                durations = ", ".join(f"{ms:g}" for ms in fixations["duration"].slice(row, length))
                raise InputError(
                    f"Trial {fixations['trial'][row]} of reader {fixations['reader'][row]} has "
                    f"fixations that are copies of earlier ones, in place and duration "
                    f"({durations} ms). Remove the rows that are there twice. If they are "
                    "rereading, add a column onset."
                )


def _runs(marks: Ints, stream: Ints, starts: Ints, length: int) -> Ints:
    """A hash of each run's rows in their order, and of its trial."""
    hashes = stream[starts].astype(np.uint64)
    for step in range(length):
        hashes = hashes * _MIXER + marks[starts + step]
    return hashes.view(np.int64)
