"""Intervals for the measures, from alignments drawn from the posterior."""

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.progress import track
from readgaze.core.schema import FORMER_TYPES, MEASURE_TYPES, TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.gaze.alignment.drift import DriftFit
from readgaze.gaze.measures.words import word_measures
from readgaze.gaze.options import Definitions

DRAWS = 200
FIXATIONS_AT_ONCE = 2000


def measure_intervals(
    study: Study, fit: DriftFit, definitions: Definitions = "readgaze"
) -> pl.DataFrame:
    """Per trial and word, `<measure>_low` and `<measure>_high`: the middle 95% of the draws.

    A duration's interval is over the draws in which it exists. Whether a fixation is a stray
    is drawn too; other exclusions stand.
    """
    gaze = fit.gaze.select("row", "trial_id", *TRIAL_KEYS).with_row_index("place")
    gaze = gaze.with_columns(part=pl.col("place").min().over("trial_id") // FIXATIONS_AT_ONCE)
    parts = track(gaze.partition_by("part"), "Measuring drawn paths")
    return pl.concat(_intervals_of_part(study, fit, part, definitions) for part in parts)


def _intervals_of_part(
    study: Study, fit: DriftFit, gaze: pl.DataFrame, definitions: Definitions
) -> pl.DataFrame:
    fixations, draws = study.table("fixations"), len(fit.paths)
    carried = [
        name
        for name in ("text", "duration", "merged_duration", "excluded", *FORMER_TYPES)
        if name in fixations.columns
    ]
    fixations = fixations.with_columns(pl.col("excluded").replace(exclusions.STRAY, None))
    # Each draw is measured as a reader of its own, with trial_id for its trials.
    drawn = fixations.select(carried)[np.tile(gaze["row"], draws)].with_columns(
        *fit.drawn_words(gaze["place"].to_numpy().astype(np.int64)),
        reader=np.repeat(np.arange(draws), gaze.height),
        trial=np.tile(gaze["trial_id"], draws),
    )
    bounds = (
        word_measures(
            Study().with_made(words=study.words).with_tables(fixations=drawn), definitions
        )
        .group_by("word_index", trial_id="trial")
        .agg(
            pl.col(name).quantile(level, "nearest").alias(f"{name}_{side}")
            for name in MEASURE_TYPES
            for side, level in (("low", 0.025), ("high", 0.975))
        )
    )
    trials = gaze.select("trial_id", *TRIAL_KEYS).unique()
    return trials.join(bounds, on="trial_id").drop("trial_id")
