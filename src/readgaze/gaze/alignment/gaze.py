"""Fixations beside the geometry of their texts, and checks that the two belong together."""

import polars as pl

from readgaze.core.arrays import in_trial_order
from readgaze.core.errors import InputError, warn
from readgaze.core.exclusions import freed, with_excluded
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.signatures import chosen
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.gaze.alignment.layout import Layouts, layouts_of
from readgaze.gaze.alignment.scale import extents, remedy, scales
from readgaze.gaze.options import Aligning

OUTSIDE_THE_TEXT = "most gaze is outside the text"
OTHER_SCALE = "gaze and boxes differ in scale"
DOUBTFUL_SCALE = "doubtful scale"
TOO_MANY = "too many fixations"

MOST_FIXATIONS = 20_000
"""In one trial: over an hour on one screen."""
MANY_READERS = 5
"""So many are not all badly calibrated."""


def rescaled(fixations: pl.DataFrame, options: Aligning) -> pl.DataFrame:
    """The fixations with x and y on the scale of the boxes."""
    axes = zip("xy", options.gaze_scale, options.gaze_offset, strict=True)
    return fixations.with_columns(
        pl.col(axis) * scale + offset for axis, scale, offset in axes if axis in fixations.columns
    )


def placed_gaze(fixations: pl.DataFrame, layouts: Layouts) -> pl.DataFrame:
    """The fixations that can be aligned, in trial order, with the columns of `layouts.texts`.

    `along` is x, negated for right-to-left texts. `level` marks trials whose y never changes
    though the gaze cannot have stayed on one line, as after a horizontal calibration.
    """
    ordered = in_trial_order(with_excluded(fixations), "x", "y", "duration", "excluded")
    usable = ordered.filter(pl.col("excluded").is_null()).drop_nulls(["x", "y"]).drop("excluded")
    gaze = usable.join(layouts.texts, on="text", maintain_order="left")
    y, half = pl.col("y"), pl.col("spacing") / 2
    sweeps = (pl.col("x").diff().abs() > (pl.col("end") - pl.col("start")) / 2).any()
    on_a_line = y.is_between(pl.col("first_y") - half, pl.col("last_y") + half) & ~sweeps
    level = (y.min() == y.max()) & (pl.len() >= 8) & ~on_a_line
    return gaze.with_columns(along=pl.col("x") * pl.col("direction"), level=level.over("trial_id"))


def mismatches(gaze: pl.DataFrame, layouts: Layouts) -> pl.DataFrame:
    """Each trial with its `scales`, and a `flag`: null, or why it cannot be aligned at all."""
    along, y = pl.col("along"), pl.col("y")
    start, end, first_y, last_y, spacing, width = (
        pl.col(name).first()
        for name in ("start", "end", "first_y", "last_y", "spacing", "character_width")
    )
    near = along.is_between(start - 15 * width, end + 15 * width) & (
        y.is_between(first_y - 3 * spacing, last_y + 3 * spacing) | pl.col("level")
    )
    trials = gaze.group_by("trial_id", maintain_order=True).agg(
        pl.col(TRIAL_KEYS).first(), count=pl.len(), near=near.mean()
    )
    trials = trials.join(scales(extents(gaze, layouts)), on="trial_id", maintain_order="left")
    flag = (
        pl.when(pl.col("count") > MOST_FIXATIONS)
        .then(pl.lit(TOO_MANY))
        .when("gross")
        .then(pl.lit(OTHER_SCALE))
        .when(pl.col("near") < 0.4)
        .then(pl.lit(OUTSIDE_THE_TEXT))
    )
    return trials.with_columns(flag=flag)


def refuse_mismatched_study(study: Study) -> None:
    """Where most trials are mismatched, the fault is in the tables, if those trials got no lines or
    are those of many readers. Otherwise it warns."""
    trials = study.table("alignment")
    mismatched = trials.filter(
        pl.col("flag").is_in([OUTSIDE_THE_TEXT, OTHER_SCALE, DOUBTFUL_SCALE])
    )
    if mismatched.is_empty():
        return
    most, many = 0.6 * trials.height, mismatched["reader"].n_unique() >= MANY_READERS
    if (mismatched.height if many else mismatched["quality"].null_count()) >= most:
        raise InputError(
            f"The gaze and the word boxes are not on the same scale in {mismatched.height} of "
            f"{counted(trials.height, 'trial')}. {_advice(study, mismatched)}"
        )
    named = mismatched if mismatched.height >= most else mismatched.filter(flag=OTHER_SCALE)
    if readers := named.partition_by("reader"):
        worst, lost = max(readers, key=len), (named["flag"] != DOUBTFUL_SCALE).sum()
        others = f", like that of {len(readers) - 1} more" if len(readers) > 1 else ""
        result = (
            f"{counted(lost, 'trial has', 'trials have')} no measures"
            if lost
            else "the measures are in doubt"
        )
        apart = " These options apply to all readers, so analyze that one apart."
        warn(
            f"The gaze of reader {worst['reader'][0]} is not on the scale of the word boxes"
            f"{others}, so {result}. {_advice(study, worst)}"
            + apart
            * (len(readers) < trials["reader"].n_unique())
        )


def _advice(study: Study, trials: pl.DataFrame) -> str:
    """The likely cause, and the options that mend it, from a sample of the trials."""
    options, layouts = chosen(Aligning, study.remembered), layouts_of(study.table("words"))
    sample = study.of_trials(trials.select(TRIAL_KEYS).gather_every(len(trials) // 500 + 1))
    fixations = freed(sample.table("fixations"), pl.lit(True))
    gaze = placed_gaze(rescaled(fixations, options), layouts)
    scale, offset = remedy(extents(gaze, layouts), trials["x_scale"].drop_nulls().to_numpy())
    offset = [a * b + c for a, b, c in zip(options.gaze_offset, scale, offset, strict=True)]
    scale = [a * b for a, b in zip(options.gaze_scale, scale, strict=True)]
    if scale[1] < 0:
        cause = "Its y seems to point up"
    elif scale[0] > 20:
        cause = "It seems to be in degrees or in shares of the screen, not in pixels"
    elif any(offset):
        cause = "It seems to count from another point than the top left, or to be badly calibrated"
    else:
        cause = "It seems to have been recorded at another screen resolution"
    x, y = (f"{float(f'{value:.3g}'):g}" for value in scale)
    moved = f" --gaze-offset {offset[0]:.0f} {offset[1]:.0f}" if any(offset) else ""
    return (
        f"{cause}. Try --gaze-scale {x} {y}{moved}. That is an estimate: the sizes of the screen "
        "and the stimulus give the exact values."
    )
