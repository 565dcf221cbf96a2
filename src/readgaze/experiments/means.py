"""Condition means with within-reader intervals, and the count of what was left out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from readgaze.core.disk import in_chunks
from readgaze.core.schema import MEASURE_TYPES, TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.experiments.labels import their_name

ALL_WORDS = "all words"
_RATES = ("fixated", "skipped", "regression_out")
_COUNTS = ("fixation_count", "regressions_in")


def condition_means(study: Study, factors: Sequence[str]) -> pl.DataFrame:
    """Per region, measure and condition: the `mean` of its `n` values, and a 95% interval.

    The interval's width comes from the readers' means, each less that reader's own level, with
    Morey's (2008) correction. Where readers have one condition each, it is the ordinary interval.
    That of a rate or a count ends where its values do, which costs it no coverage.
    """
    from scipy.special import stdtrit

    table = study.held.get("region_measures", study.held["measures"])
    names = [name for name in MEASURE_TYPES if name in table.columns]
    # Factors get names of our own here, as one may be called n or mean.
    levels = {f"factor {number}": factor for number, factor in enumerate(factors)}
    region = pl.col("region") if "region_measures" in study.held else pl.lit(ALL_WORDS)
    cell, of_reader = ["region", "measure", *levels], ["region", "measure", "reader"]
    sums = pl.concat(
        chunk.select("reader", pl.col(names).cast(pl.Float64), region=region, **levels)
        .unpivot(names, index=["reader", "region", *levels], variable_name="measure")
        .drop_nulls()
        .group_by("reader", *cell, maintain_order=True)
        .agg(total=pl.sum("value"), n=pl.len())
        for chunk in in_chunks(table)
    )
    readers = sums.group_by("reader", *cell, maintain_order=True).agg(pl.sum("total", "n"))
    readers = readers.with_columns(
        mean=pl.col("total") / pl.col("n"), cells=pl.len().over(of_reader)
    )
    readers = readers.with_columns(most=pl.max("cells").over(cell))
    # A reader's level is their distance from the conditions' means: an empty cell leaves it fair.
    readers = readers.with_columns(apart=pl.col("mean") - pl.mean("mean").over(cell))
    cells = pl.col("cells")
    within = (pl.col("apart") - pl.mean("apart").over(of_reader)) * (cells / (cells - 1)).sqrt()
    readers = readers.with_columns(
        apart=pl.when(pl.col("most") == 1).then("apart").when(cells > 1).then(within)
    )
    means = readers.group_by(cell, maintain_order=True).agg(
        mean=pl.sum("total") / pl.sum("n"),
        n=pl.sum("n"),
        error=pl.std("apart") / pl.count("apart").sqrt(),
        freedom=pl.count("apart").cast(pl.Float64) - 1,
    )
    half = (means["error"] * stdtrit(means["freedom"].to_numpy(), 0.975)).fill_nan(None)
    order = [
        pl.col("region").cast(pl.Enum(_in_reading_order(study))),
        pl.col("measure").cast(pl.Enum(names)),
        *(
            pl.col(ours)
            .cast(pl.String)
            .cast(pl.Enum(in_level_order(study, means[ours].alias(name)).cast(pl.String)))
            for ours, name in levels.items()
        ),
    ]
    least = pl.when(pl.col("measure").is_in(_RATES + _COUNTS)).then(0).otherwise(-np.inf)
    most = pl.when(pl.col("measure").is_in(_RATES)).then(1).otherwise(np.inf)
    means = means.with_columns(low=pl.col("mean") - half, high=pl.col("mean") + half)
    means = means.with_columns(pl.col("low", "high").clip(least, most)).sort(order)
    taken = ("region", "measure", "mean", "low", "high", "n")
    return means.select(
        "region",
        "measure",
        *(
            pl.col(ours).alias(f"{name}_factor" if name in taken else name)
            for ours, name in levels.items()
        ),
        pl.col("mean", "low", "high").round(4),
        "n",
    )


def _in_reading_order(study: Study) -> list[str]:
    if "region_measures" not in study.held:
        return [ALL_WORDS]
    chunks = in_chunks(study.held["region_measures"])
    starts = pl.concat(chunk.select("region", "first_word").unique() for chunk in chunks).unique()
    return starts.group_by("region").mean().sort("first_word", "region")["region"].to_list()


def in_level_order(study: Study, values: pl.Series) -> pl.Series:
    """A factor's distinct values: as the items table lists them, or else sorted."""
    levels = values.drop_nulls().unique().sort()
    if "items" not in study.held or values.name not in study.held["items"].columns:
        return levels
    listed = study.table("items")[values.name].cast(pl.String).to_list()
    place = [listed.index(one) if one in listed else len(listed) for one in levels.cast(pl.String)]
    return levels.gather(np.argsort(place, kind="stable"))


def exclusion_counts(study: Study, factors: Sequence[str]) -> pl.DataFrame:
    """Per reason and condition: `n` trials, regions or words were left out, `of` so many.

    Each counts once, under its first reason. Regions and words count in the trials that are left.
    """
    trials = study.with_columns_of(study.table("excluded_trials"), "trials", "readers")
    taken = ("reason", "unit", "region", "n", "of")
    by = [
        name
        for name in dict.fromkeys([their_name(trials, "condition"), *factors])
        if name in trials.columns and name not in taken
    ]
    left = trials.filter(pl.col("excluded").is_null()).select(*TRIAL_KEYS, *by)
    no_region = pl.lit(None, pl.String).alias("region")
    rows = [trials.group_by("excluded", no_region, *by).agg(unit=pl.lit("trial"), n=pl.len())]
    for name, unit in (("region_measures", "region"), ("measures", "word")):
        for chunk in in_chunks(study.held[name]) if name in study.held else ():
            chunk = chunk.select(
                *TRIAL_KEYS, "excluded", "region" if unit == "region" else no_region
            )
            grouped = chunk.join(left, on=TRIAL_KEYS).group_by("excluded", "region", *by)
            rows.append(grouped.agg(unit=pl.lit(unit), n=pl.len()))
    whole = ["unit", "region", *by]
    counts = pl.concat(rows).group_by(*whole, reason="excluded").agg(pl.sum("n"))
    counts = counts.with_columns(of=pl.sum("n").over(whole)).drop_nulls("reason")
    largest_first = pl.col("unit").cast(pl.Enum(["trial", "region", "word"]))
    return counts.sort(largest_first, "reason", "region", *by).select("reason", *whole, "n", "of")
