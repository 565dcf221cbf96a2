"""What the words and their boxes show of a text: its lines, its scale and its direction."""

import polars as pl

from readgaze.core.schema import BOX_COLUMNS

_LENGTH, _WIDTH = pl.col("word").str.len_chars().clip(1), pl.col("right") - pl.col("left")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_SCRIPT = pl.col("word").str.contains(_UNSPACED).mean() > 0.5


def _unevenness(pitch: pl.Expr) -> pl.Expr:
    return (pitch / pitch.median() - 1).abs().mean()


_gap = (pl.col("left") - pl.col("right").shift()).median()
_BOXES_SHOW_SPACES = (_gap > 0.2 * (_WIDTH / _LENGTH).median()) | (
    2 * _unevenness(_WIDTH / (_LENGTH + 1)) < _unevenness(_WIDTH / _LENGTH) - 0.01
)
SPACE = (~_UNSPACED_SCRIPT | _BOXES_SHOW_SPACES.fill_null(False)).fill_null(True).cast(pl.Int64)
"""The characters between some boxed words: 1, or 0 in a script that is set without spaces."""

CHARACTER_WIDTH = _WIDTH.sum() / (_LENGTH + SPACE).filter(_WIDTH.is_not_null()).sum()
"""The mean over some words, each box holding its word's space."""

RIGHT_TO_LEFT_SHARE = (
    pl.col("word").str.contains(r"^\P{L}*[\p{Hebrew}\p{Arabic}\p{Syriac}\p{Thaana}\p{Nko}]").mean()
)
"""The share of some words that are in a script that runs from right to left."""


def has_boxes(words: pl.DataFrame) -> bool:
    if not set(BOX_COLUMNS) <= set(words.columns):
        return False
    gaps = sum(words[side].null_count() for side in BOX_COLUMNS)
    return gaps < words.height or not words.drop_nulls(BOX_COLUMNS).is_empty()


def spaces(words: pl.DataFrame) -> pl.Expr:
    """For each word, its text's `SPACE`. The words need no boxes."""
    if not words["word"].str.contains(_UNSPACED).any():
        return pl.repeat(1, pl.len(), dtype=pl.Int64)
    if set(BOX_COLUMNS) <= set(words.columns):
        return SPACE.over("text")
    return (~_UNSPACED_SCRIPT).fill_null(True).cast(pl.Int64).over("text")


def with_lines(words: pl.DataFrame) -> pl.DataFrame:
    """The words with `line`, worked out from the boxes for each text that lacks it."""
    if not has_boxes(words) or ("line" in words.columns and not words["line"].has_nulls()):
        return words
    middle = ((pl.col("top") + pl.col("bottom")) / 2).forward_fill()
    height = (pl.col("bottom") - pl.col("top")).median()
    breaks = (middle.diff().abs() > height / 2).fill_null(False)
    line: pl.Expr = pl.when(pl.col("top").is_not_null()).then(breaks.cum_sum().cast(pl.Int64) + 1)
    if "line" in words.columns:
        unnumbered = (pl.col("line").is_null() & pl.col("top").is_not_null()).any()
        line = pl.when(unnumbered).then(line).otherwise("line")
    return words.with_columns(line=line.over("text"))
