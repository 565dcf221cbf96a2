"""What one file adds to a study."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from readgaze.errors import InputError

TRIAL = ["reader", "trial"]


@dataclass
class Part:
    """A reader returns this, and never warns itself: it may be running in another thread."""

    path: Path
    format: str
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """As in a study, but a recording's tables have no `text` yet. Its `trials` has the variables,
    and may name each trial's item in `text`."""
    shown: pl.DataFrame | None = None
    """The words on the screen in each trial: a words table keyed by reader and trial."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    other_sources: list[Path] = field(default_factory=list)
    named_after_file: bool = False
    """The file does not say who the reader was."""
    numbered_here: bool = False
    """The file does not number its trials, so they can follow those of an earlier session."""
    counts_from_zero: bool = False
    """The file's word numbers started at 0, and were raised by 1."""


def whole_trials(part: Part, rows: pl.DataFrame) -> Part:
    """Leave out the trial of the last of `rows`, in which the file broke off."""
    if rows.select(TRIAL).n_unique() < 2:
        raise InputError(f"{part.path} is cut short before the end of its first trial.")
    reader, trial = rows.select(TRIAL).row(-1)
    keep = (pl.col("reader") != reader) | (pl.col("trial") != trial)
    part.tables = {
        name: frame.filter(keep) if "trial" in frame.columns else frame
        for name, frame in part.tables.items()
    }
    part.shown = None if part.shown is None else part.shown.filter(keep)
    part.warnings.append(
        f"{part.path} is cut short. Its last trial (reader {reader}, trial {trial}) is left out."
    )
    return part
