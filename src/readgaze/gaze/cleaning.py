"""Merge or exclude short, long and blink-side fixations, on request."""

import math
from dataclasses import asdict

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import in_trial_order
from readgaze.core.boxes import SPACE
from readgaze.core.errors import InputError
from readgaze.core.history import Step
from readgaze.core.schema import BOX_COLUMNS, WORD_KEYS
from readgaze.core.study import Study
from readgaze.gaze.options import Cleaning


def cleaned(study: Study, cleaning: Cleaning) -> Study:
    """The step that cleans: the aligned study with the cleaned fixations marked in `excluded`.

    Blinks go first, then merging, then the limits on duration. No row is dropped and `duration`
    stays as recorded: a fixation that took in others has their sum in `merged_duration`.
    """
    study = study.undone("clean")
    fixations = study.table("fixations", needed_for="cleaning")
    if cleaning.exclude_blinks:
        fixations = exclusions.take_off_words(
            fixations, _next_to_blink(fixations), exclusions.BY_BLINK
        )
    if cleaning.merge_below:
        words = study.table("words", needed_for="merging fixations")
        fixations = _merged(fixations, words, cleaning.merge_below, cleaning.merge_within)
    time = exclusions.counted_duration(fixations)
    if cleaning.min_duration:
        fixations = exclusions.take_off_words(
            fixations, time < cleaning.min_duration, exclusions.TOO_SHORT
        )
    if cleaning.max_duration:
        fixations = exclusions.take_off_words(
            fixations, time > cleaning.max_duration, exclusions.TOO_LONG
        )
    return study.with_made(fixations=fixations).did(Step("clean", asdict(cleaning)))


def _next_to_blink(fixations: pl.DataFrame) -> pl.Expr:
    if "blink" not in fixations.columns:
        raise InputError(
            "The fixations do not say where the blinks are, so none can be excluded. Add a column "
            "blink that holds before, after or both, or read files that record blinks."
        )
    unknown = fixations.filter(exclusions.NEXT_TO_BLINK.is_null())["blink"]
    if not unknown.is_empty():
        raise InputError(
            f"The fixations table's column blink holds {unknown[0]!r}. To exclude blinks it must "
            "hold before, after or both next to a blink, and nothing elsewhere."
        )
    return exclusions.NEXT_TO_BLINK


def _merged(
    fixations: pl.DataFrame, words: pl.DataFrame, below: float, within: float
) -> pl.DataFrame:
    path = _path(fixations, words)
    survivor = _merge_targets(path, below, within)
    # A target can itself be merged. Durations rise along such a chain, so it ends.
    while not np.array_equal(further := survivor[survivor], survivor):
        survivor = further
    absorbed = survivor != np.arange(path.height)
    sums = np.bincount(survivor, path["time"].fill_null(0).to_numpy(), path.height)
    grown, rows = np.unique(survivor[absorbed]), path["row"].to_numpy()

    if "merged_duration" not in fixations.columns:
        fixations = fixations.with_columns(merged_duration=pl.lit(None, pl.Float64))
    merged_duration = fixations["merged_duration"].clone().scatter(rows[grown], sums[grown])
    is_absorbed = pl.repeat(False, fixations.height, eager=True).scatter(rows[absorbed], True)
    return exclusions.take_off_words(
        fixations.with_columns(merged_duration), is_absorbed, exclusions.MERGED
    )


def _path(fixations: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The fixations in order, with `time`, `line` and `place`: x in characters, where known."""
    columns = ["word_index", "excluded", "time", "x"]
    prepared = exclusions.with_excluded(fixations).with_columns(
        time=exclusions.counted_duration(fixations),
        x=pl.coalesce("^x_corrected$", "^x$", pl.lit(None, pl.Float64)),
    )
    geometry = words.select(*WORD_KEYS, line=None, character_width=None)
    if {"line", *BOX_COLUMNS} <= set(words.columns):
        width = (pl.col("right") - pl.col("left")) / (pl.col("word").str.len_chars() + SPACE)
        geometry = words.select(*WORD_KEYS, "line", character_width=width.median().over("text"))
    return (
        in_trial_order(prepared, *columns)
        .filter(
            ~pl.col("excluded").is_in([exclusions.OTHER_EYE, exclusions.MERGED]).fill_null(False)
        )
        .join(geometry, on=WORD_KEYS, how="left", maintain_order="left")
        .with_columns(
            place=pl.col("x").cast(pl.Float64) / pl.col("character_width").cast(pl.Float64)
        )
    )


def _merge_targets(path: pl.DataFrame, below: float, within: float) -> np.ndarray:
    """For each fixation, the position of the neighbour that takes it in, or else its own."""
    time, on_word = (
        pl.col("time"),
        pl.col("excluded").is_null() & pl.col("word_index").is_not_null(),
    )

    def distance(shift: int) -> pl.Expr:
        def same(column: str) -> pl.Expr:
            return pl.col(column).shift(shift) == pl.col(column)

        # Of two equally long fixations the earlier takes in the later.
        longer = time.shift(shift) >= time if shift > 0 else time.shift(shift) > time
        apart = (pl.col("place").shift(shift) - pl.col("place")).abs()
        # Without positions, only a fixation on the same word is known to be near.
        apart = pl.coalesce(pl.when(same("line")).then(apart), pl.when(same("word_index")).then(0))
        possible = same("trial_id") & on_word & on_word.shift(shift) & (time < below) & longer
        return pl.when(possible & (apart <= within + 1e-9)).then(apart).otherwise(math.inf)

    earlier, later = distance(1), distance(-1)
    step = pl.when(later < earlier).then(1).when(earlier < math.inf).then(-1).otherwise(0)
    return path.select(pl.int_range(pl.len()) + step).to_series().to_numpy()
