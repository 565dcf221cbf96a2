"""Fixations beside the geometry of their texts, and checks that the two belong together."""

import polars as pl

from readgaze.align.layout import Layouts
from readgaze.errors import InputError
from readgaze.study.arrays import in_trial_order
from readgaze.study.exclusions import with_excluded
from readgaze.study.schema import TRIAL_KEYS

OUTSIDE_THE_TEXT = "most gaze is outside the text"
OTHER_SCALE = "gaze and boxes differ in scale"
TOO_LONG = "too many fixations"

MOST_FIXATIONS = 20_000
"""In one trial: over an hour on one screen."""


def placed_gaze(fixations: pl.DataFrame, layouts: Layouts) -> pl.DataFrame:
    """The fixations that can be aligned, in trial order, with the columns of `layouts.texts`.

    `along` is x, negated for right-to-left texts.
    """
    ordered = in_trial_order(with_excluded(fixations), "x", "y", "duration", "excluded")
    usable = ordered.filter(pl.col("excluded").is_null()).drop_nulls(["x", "y"]).drop("excluded")
    gaze = usable.join(layouts.texts, on="text", maintain_order="left")
    return gaze.with_columns(along=pl.col("x") * pl.col("direction"))


def mismatches(gaze: pl.DataFrame) -> pl.DataFrame:
    """Each trial_id with a `flag`: null, or why its gaze cannot belong to its text."""
    along, y = pl.col("along"), pl.col("y")
    start, end, first_y, last_y, spacing, width = (
        pl.col(name).first()
        for name in ("start", "end", "first_y", "last_y", "spacing", "character_width")
    )
    near = along.is_between(start - 15 * width, end + 15 * width) & y.is_between(
        first_y - 3 * spacing, last_y + 3 * spacing
    )
    # Another scale moves the gaze's middle and changes its span alike. Reading spans about 0.85 of
    # a text's width; skimming, stopping early or drift would not change all of these at once.
    ratios = [
        along.median() / ((start + end) / 2),
        (along.quantile(0.95) - along.quantile(0.05)) / (0.85 * (end - start)),
        y.median() / ((first_y + last_y) / 2),
        pl.when(last_y > first_y).then((y.quantile(0.98) - y.quantile(0.02)) / (last_y - first_y)),
    ]
    trials = gaze.group_by("trial_id", maintain_order=True).agg(
        pl.col(TRIAL_KEYS).first(),
        count=pl.len(),
        near=near.mean(),
        larger=pl.min_horizontal(ratios) > 1.15,
        smaller=pl.max_horizontal(ratios) < 0.85,
    )
    # One skimmed trial can look smaller, but a scale belongs to a reader's whole recording.
    smaller = pl.col("smaller") & (pl.col("smaller").mean().over("reader") >= 0.5)
    flag = (
        pl.when(pl.col("count") > MOST_FIXATIONS)
        .then(pl.lit(TOO_LONG))
        .when((pl.col("larger") | smaller) & (pl.col("count") >= 8))
        .then(pl.lit(OTHER_SCALE))
        .when(pl.col("near") < 0.4)
        .then(pl.lit(OUTSIDE_THE_TEXT))
    )
    return trials.select("trial_id", *TRIAL_KEYS, flag=flag)


def refuse_mismatched_study(gaze: pl.DataFrame, trials: pl.DataFrame, words: pl.DataFrame) -> None:
    """Where nearly every trial is mismatched, the fault is in the tables, not in the trials."""
    mismatched = trials["flag"].is_in([OUTSIDE_THE_TEXT, OTHER_SCALE]).sum()
    if trials.is_empty() or mismatched < 0.8 * trials.height:
        return

    def span(name: str) -> str:
        return f"{name} {gaze[name].quantile(0.02):g} to {gaze[name].quantile(0.98):g}"

    left, top = words.select(pl.col("left", "top").min()).row(0)
    right, bottom = words.select(pl.col("right", "bottom").max()).row(0)
    raise InputError(
        f"The gaze and the word boxes are not on the same scale in {mismatched} of {trials.height} "
        f"trials: gaze spans {span('x')} and {span('y')}, but the boxes span "
        f"x {left:g} to {right:g} and y {top:g} to {bottom:g}. "
        "Give both in pixels from the top left of the same screen."
    )
