"""The reasons that readgaze writes into a fixation's `excluded` column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, floats
from readgaze.core.schema import FORMER_TYPES

# Set when files are read.
BEFORE_ONSET = "before text onset"
AFTER_END = "after text end"
ABORTED = "trial aborted"
OTHER_EYE = "other eye"
DISCARDED_IN_EYEKIT = "discarded in eyekit"
IN_THE_INPUT = "excluded in the input"

# Set by alignment.
NOT_SHOWN = "text not shown"
NO_COORDINATES = "no coordinates"
NO_DURATION = "no duration"
NO_WORDS = "text has no words"
NO_BOXES = "text has no boxes"
UNKNOWN_WORD = "unknown word"
OFF_TEXT = "off text"
STRAY = "stray"
BETWEEN_WORDS = "between words"
DISCARDED = "discarded in review"
NOT_ALIGNED = "trial not aligned"
REJECTED = "trial rejected"
BEFORE_READING = "before reading"

# Set by cleaning, on request.
MERGED = "merged"
TOO_SHORT = "too short"
TOO_LONG = "too long"
BY_BLINK = "next to blink"

BY_CLEANING = (MERGED, TOO_SHORT, TOO_LONG, BY_BLINK)
BY_ANALYSIS = (
    *(NOT_SHOWN, NO_COORDINATES, NO_DURATION, NO_WORDS, NO_BOXES, UNKNOWN_WORD),
    *(OFF_TEXT, STRAY, BETWEEN_WORDS, DISCARDED, NOT_ALIGNED, REJECTED),
    *(BEFORE_READING, *BY_CLEANING),
)
"""Reasons that a new alignment decides afresh. Any other reason is the input's, and stays."""

PASSED_OVER = (OTHER_EYE, REJECTED, *BY_CLEANING)
"""No step of the reading that a model should explain."""
OUT_OF_READING = (STRAY, OFF_TEXT, DISCARDED)
"""These were read on no line, though a stray keeps the one that it lies on."""
NO_FIXATION = (OTHER_EYE, MERGED, TOO_SHORT)
"""Every definition of the measures treats these as if they had not happened."""
NO_READING = (STRAY, BETWEEN_WORDS, DISCARDED, DISCARDED_IN_EYEKIT)
"""Our definitions pass over these too. In Data Viewer's they end a run."""
UNTIMED = (TOO_LONG, BY_BLINK)
"""These stay on their words, and the measures that they belong to are empty."""
AT_ONSET = (BEFORE_ONSET, NOT_SHOWN)
"""The text may have appeared during one of these."""
UNPLACED = (NO_COORDINATES, NO_DURATION, UNKNOWN_WORD, IN_THE_INPUT)
"""These may have been on any word."""

_AT_A_BLINK = ("before", "after", "both", "true", "1", "1.0")
_NO_BLINK = ("", "none", "false", "0", "0.0")
_BLINK = pl.col("blink").cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
NEXT_TO_BLINK = pl.when(_BLINK.is_in(_AT_A_BLINK + _NO_BLINK)).then(_BLINK.is_in(_AT_A_BLINK))
"""What a fixation's `blink` says, or null if it cannot be understood."""


def as_reasons(excluded: pl.Series) -> pl.Series:
    """A column of true and false, or 1 and 0, as null or a reason. Other values are reasons."""
    flags: dict[str, str | None] = dict.fromkeys(("", "false", "no", "0"))
    flags |= dict.fromkeys(("true", "yes", "1"), IN_THE_INPUT)
    found = {
        value: flags[flag]
        for value in excluded.drop_nulls().unique()
        if (flag := value.strip().lower().removesuffix(".0")) in flags
    }
    return excluded.replace(found) if found else excluded


def with_excluded(fixations: pl.DataFrame) -> pl.DataFrame:
    """The fixations, sure to have an `excluded` column."""
    if "excluded" in fixations.columns:
        return fixations
    return fixations.with_columns(excluded=pl.lit(None, pl.String))


def coded(fixations: pl.DataFrame) -> tuple[list[str | None], Ints]:
    """The reasons that occur, sorted after None, and each fixation's place among them."""
    given = with_excluded(fixations)["excluded"]
    reasons, codes = given.drop_nulls(), np.zeros(len(given), np.int64)
    distinct = reasons.unique().sort()
    places = reasons.cast(pl.Enum(distinct)).to_physical().to_numpy()
    codes[given.is_not_null().to_numpy()] = places.astype(np.int64) + 1
    return [None, *distinct], codes


def exclude(fixations: pl.DataFrame, where: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
    """Take fixations off their words, with a reason. An earlier reason stands."""
    marked = with_excluded(fixations).with_columns(
        pl.coalesce("excluded", pl.when(where).then(pl.lit(reason)))
    )
    return marked.with_columns(
        pl.when(pl.col("excluded").is_null()).then(name).alias(name)
        for name in ("word_index", "landing")
        if name in fixations.columns
    )


def take_off_words(
    fixations: pl.DataFrame, where: pl.Expr | pl.Series, reason: str
) -> pl.DataFrame:
    """As `exclude`, for a step after alignment: `put_back` can undo it."""
    fixations = with_excluded(fixations)
    taken = pl.when(pl.col("excluded").is_null() & where)
    fixations = fixations.with_columns(
        pl.coalesce(taken.then(now), f"^{former}$").cast(kind).alias(former)
        for former, kind in FORMER_TYPES.items()
        if (now := former.removeprefix("former_")) in fixations.columns
    )
    return exclude(fixations, where, reason)


def put_back(fixations: pl.DataFrame, reasons: Sequence[str]) -> pl.DataFrame:
    """Undo `take_off_words` for these reasons."""
    if "former_word_index" not in fixations.columns:
        return fixations
    names = [name for name in ("word_index", "landing") if f"former_{name}" in fixations.columns]
    back = pl.col("excluded").is_in(reasons) & pl.col("former_word_index").is_not_null()
    stays = pl.when(~back.fill_null(False))
    return fixations.with_columns(
        *(stays.then(name).otherwise(f"former_{name}") for name in names),
        *(stays.then(f"former_{name}") for name in names),
        stays.then("excluded"),
    )


def freed(fixations: pl.DataFrame, where: pl.Expr | pl.Series) -> pl.DataFrame:
    """Without the reasons that a new alignment decides afresh."""
    afresh = pl.col("excluded").is_in(BY_ANALYSIS) & where
    return with_excluded(fixations).with_columns(pl.when(~afresh).then("excluded"))


def counted_duration(fixations: pl.DataFrame) -> pl.Expr:
    """Each fixation's duration, with those of any that cleaning merged into it."""
    names = [name for name in ("merged_duration", "duration") if name in fixations.columns]
    return pl.coalesce(names).alias("duration")


def counted_durations(fixations: pl.DataFrame) -> Floats:
    return floats(fixations.select(counted_duration(fixations)), "duration")


def tally(reasons: pl.Series) -> pl.DataFrame:
    """Each `reason` with its `count`, the most frequent first. Null is no reason."""
    counts = reasons.cast(pl.String).alias("reason").drop_nulls().value_counts()
    return counts.sort("count", "reason", descending=[True, False])
