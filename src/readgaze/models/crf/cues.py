"""What the paper's features are made from: one column per cue, one row per word."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from readgaze.core.schema import BOX_COLUMNS
from readgaze.text import trigrams
from readgaze.text.properties import LENGTH, SHOWN, VERSION, user_properties
from readgaze.text.tags import HANTA, tagger_languages, word_tags

LENGTH_TYPES = ("L-POIS", "L-PROB", "L-RECI")
TRIGRAM_TYPES = ("3G-F", "3G-B")
SCREEN_TYPES = ("LF", "SC")
PAPER_TYPES = ("WORD", "POS", *TRIGRAM_TYPES, *LENGTH_TYPES, *SCREEN_TYPES)
BANDS = 5


@dataclass(frozen=True)
class Tools:
    tagger: str = HANTA
    trigrams: Path | None = None
    """An ARPA file or a plain-text corpus. By default, an English model."""
    version: int = VERSION
    """Of the word properties, which says what that model is."""


def unavailable(words: pl.DataFrame, types: Collection[str], tools: Tools) -> dict[str, str]:
    """Those of the types that cannot be made for every one of these words, each with the reason."""
    languages = set(words["language"].unique())
    reasons = {}
    if "POS" in types and (others := languages - tagger_languages(tools.tagger)):
        reasons["POS"] = f"the tagger {tools.tagger} does not cover {_listed(others)}"
    if tools.trigrams is None and (others := languages - {trigrams.BUNDLED_LANGUAGE}):
        reason = f"the default trigram model does not cover {_listed(others)}"
        reasons |= dict.fromkeys(TRIGRAM_TYPES, reason)
    for name, columns, what in (("LF", ["line"], "line"), ("SC", BOX_COLUMNS, "box")):
        if not set(columns) <= set(words.columns):
            reasons[name] = f"the words have no {what}"
        elif lacking := words.height - words.drop_nulls(columns).height:
            reasons[name] = f"{lacking:,} of the words have no {what}"
    for name in set(types) - set(PAPER_TYPES) - set(words.columns):
        reasons[name] = f"the words table has no column {name}"
    return {name: reasons[name] for name in types if name in reasons}


def _listed(languages: set[str]) -> str:
    return "the language " + ", ".join(map(repr, sorted(languages)))


def word_cues(words: pl.DataFrame, types: Sequence[str], tools: Tools) -> pl.DataFrame:
    """A column for each type: text for a categorical one, numbers for a real one.

    The length types all hold the word's length. A type that is not the paper's names a column.
    """
    return words.select(_cue(words, name, tools).alias(name) for name in types)


def _cue(words: pl.DataFrame, name: str, tools: Tools) -> pl.Series | pl.Expr:
    if name == "WORD":
        return SHOWN.str.replace_many(["‘", "’", "“", "”"], ["'", "'", '"', '"'])
    if name == "POS":
        return word_tags(words, tools.tagger)
    if name in LENGTH_TYPES:
        return LENGTH.clip(lower_bound=1).cast(pl.Float64)
    if name in TRIGRAM_TYPES:
        surprisal = trigrams.forward_surprisal if name == "3G-F" else trigrams.backward_surprisal
        if tools.trigrams is None:
            return pl.Series(surprisal(words, trigrams.english_trigrams(tools.version)))
        model = trigrams.trigram_model(tools.trigrams, words["language"][0])
        return pl.Series(surprisal(words, model))
    if name in SCREEN_TYPES:
        return _line_feed() if name == "LF" else _screen_cell()
    return user_properties(words, [name])[name]


def _line_feed() -> pl.Expr:
    text, line = pl.col("text"), pl.col("line")
    return (
        pl.when(text.ne_missing(text.shift()))
        .then(pl.lit("Sstart"))
        .when(text.ne_missing(text.shift(-1)))
        .then(pl.lit("Send"))
        .when(line != line.shift())
        .then(pl.lit("Lstart"))
        .when(line != line.shift(-1))
        .then(pl.lit("Lend"))
        .otherwise(pl.lit("Lmid"))
    )


def _screen_cell() -> pl.Expr:
    """(column, row) of the word's left edge, in the area that its text's boxes cover."""

    def band(place: pl.Expr, low: str, high: str) -> pl.Expr:
        start, end = pl.col(low).min().over("text"), pl.col(high).max().over("text")
        share = ((place - start) / (end - start)).fill_nan(0)
        return (share * BANDS).floor().clip(0, BANDS - 1).cast(pl.Int64) + 1

    middle = (pl.col("top") + pl.col("bottom")) / 2
    return pl.format(
        "({},{})", band(pl.col("left"), "left", "right"), band(middle, "top", "bottom")
    )
