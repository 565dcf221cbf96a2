"""How often fixations agree by chance. A slow tracker has only a dozen usual durations."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints

FALSE_ALARMS = 0.001
"""How often a sound table of any size may be refused, for each pattern that is tried."""


def agreement(fixations: pl.DataFrame, doubtful: Ints | None = None) -> Floats:
    """For each row, the chance that two of its reader's durations are equal, the doubtful aside."""
    counted = np.ones(fixations.height)
    if doubtful is not None:
        counted[doubtful] = 0
    rows = fixations.select("reader", "duration", count=counted)
    count, total = pl.col("count"), pl.sum("count")
    chances = (
        rows.group_by("reader", "duration")
        .agg(total)
        .group_by("reader")
        .agg(chance=((count * (count - 1)).sum() + 2) / (total * (total - 1) + 2))
    )
    return rows.join(chances, on="reader", how="left", maintain_order="left")["chance"].to_numpy()


def equal_pairs(marks: Ints) -> float:
    counts = np.unique(marks, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1) / 2)
