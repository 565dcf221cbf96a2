"""The fixations made before the text appeared."""

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import first_rows, in_trial_order, looked_up
from readgaze.core.schema import TRIAL_KEYS
from readgaze.gaze.alignment.layout import Layouts

ON_A_WORD = 1.5
"""In characters: how far beside its box a word still counts as under the gaze."""


def trial_times(fixations: pl.DataFrame, trials: pl.DataFrame | None, name: str) -> pl.Series:
    """For each fixation, its trial's time of this name, or null."""
    if trials is None or name not in trials.columns or not trials[name].dtype.is_numeric():
        return pl.repeat(None, fixations.height, dtype=pl.Float64, eager=True)
    return looked_up(fixations, trials[[*TRIAL_KEYS, name]], TRIAL_KEYS)[name]


def exclude_unshown(fixations: pl.DataFrame, trials: pl.DataFrame | None) -> pl.DataFrame:
    """Exclude what began before `text_onset` or after `text_end`, where no file's reader has."""
    if "onset" not in fixations.columns:
        return fixations
    onset = fixations["onset"]
    early = (onset < trial_times(fixations, trials, "text_onset")).fill_null(False)
    late = (onset >= trial_times(fixations, trials, "text_end")).fill_null(False)
    outside, trial = (early | late).to_numpy(), first_rows(fixations, TRIAL_KEYS)
    # If that is the whole trial, the two tables are on different clocks.
    unshown = pl.Series(outside & (np.bincount(trial, ~outside) > 0)[trial])
    return exclusions.exclude(fixations, unshown, exclusions.NOT_SHOWN)


def with_word_at_onset(
    fixations: pl.DataFrame, trials: pl.DataFrame | None, layouts: Layouts | None
) -> pl.DataFrame:
    """Give the fixation during which the text appeared the word under it, in `former_word_index`.

    Where its place is unknown, that is the word before the first one fixated.
    """
    reason, onset = pl.col("excluded"), pl.col("onset")
    early = reason.is_in(exclusions.AT_ONSET)
    if (
        "onset" not in fixations.columns
        or not fixations["excluded"].is_in(exclusions.AT_ONSET).any()
    ):
        return fixations
    timed = fixations.with_columns(
        *(pl.lit(None, pl.Float64).alias(name) for name in "xy" if name not in fixations.columns),
        shown=trial_times(fixations, trials, "text_onset"),
    )
    path = in_trial_order(
        timed, "x", "y", "y_corrected", "duration", "word_index", "excluded", "shown"
    )
    openings = path.drop_nulls("word_index").unique("trial_id", keep="first")
    openings = openings.select(
        "trial_id", opening="word_index", began=onset, drift=pl.col("y") - pl.col("y_corrected")
    )
    # Negative onsets count from the text's. With no time at all, the last early one may reach it.
    shown = pl.coalesce("shown", pl.when(onset < 0).then(0), onset)
    found = (
        path.filter(early, onset + pl.col("duration") > shown)
        .join(openings, on="trial_id", maintain_order="left")
        .filter(onset < pl.col("began"))
        .unique("trial_id", keep="last")
        .with_columns(pl.col("y") - pl.col("drift").fill_null(0), word=pl.col("opening") - 1)
    )
    former = fixations["former_word_index"].clone().scatter(found["row"], found["word"])
    if layouts is not None:
        placed = found.drop_nulls(["x", "y"]).join(layouts.texts, on="text")
        former = former.scatter(placed["row"], _words_under(placed, layouts))
    return fixations.with_columns(former)


def _words_under(gaze: pl.DataFrame, layouts: Layouts) -> pl.Series:
    gaze = gaze.with_columns(along=pl.col("x") * pl.col("direction"))
    word_rows = layouts.nearest_anywhere(gaze)[0]
    start, end, top, bottom = layouts.boxes[word_rows].T
    along, y, width, spacing = gaze["along", "y", "character_width", "spacing"].to_numpy().T
    near = (np.maximum(start - along, along - end) <= ON_A_WORD * width) & (
        np.abs(y - (top + bottom) / 2) <= spacing
    )
    return layouts.words["word_index"].gather(word_rows).set(pl.Series(~near), None)
