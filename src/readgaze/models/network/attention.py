"""Texts shaded by how each word is expected to be read."""

from collections.abc import Sequence

import polars as pl

from readgaze.core.errors import InputError, without_warnings
from readgaze.report.page import Section, ShadedText, results_page
from readgaze.text.sources import open_texts

# The darkest shade. The most demanding word in fifty would otherwise wash out the rest.
_DARKEST_QUANTILE = 0.98
_CONTEXT = 3
_SKIPPING, _TIME, _IF_FIXATED = "Chance of a skip", "Expected time", "Time if fixated"
_ABOUT_RANKS = "Each word as it is written, by the mean over its occurrences."
_ABOUT_TIME = (
    "A word's expected time is its chance of being fixated, times its total time if it is. A "
    "text's reading time is the sum of those, and so leaves out saccades. Nine readers in ten are "
    "expected to lie between low and high."
)


def with_written_lines(words: pl.DataFrame, source: object, encoding: str | None) -> pl.DataFrame:
    """With the `line` of plain text that each word stands on, unless it has changed since."""
    try:
        with without_warnings():
            parts = [part["text", "word"] for part in open_texts(source, "line", encoding).parts]
    except InputError:
        return words
    found = pl.concat(parts) if parts else words.clear()
    same = found["word"].equals(words["word"])
    return words.with_columns(line=found["text"].rle_id()) if same else words


def attention_page(words: pl.DataFrame, texts: pl.DataFrame, notes: Sequence[str]) -> str:
    """The HTML for the words and texts of `Predictions`."""
    timed = words["expected_time"].count() > 0
    words = words.with_columns(skip=100 * pl.col("p_skipped"))
    scales = {"skip": (_SKIPPING, (0.0, 100.0), "%")}
    for name, label in {"expected_time": _TIME, "total_time": _IF_FIXATED}.items() if timed else ():
        darkest = round(words[name].quantile(_DARKEST_QUANTILE) or 0, -1)
        scales[name] = (label, (0.0, darkest), " ms")
    choices = [
        Section(text["text"][0], shaded=_shadings(text, scales))
        for text in words.partition_by("text")
    ]
    about = (
        f"These are a model's predictions, not measurements. {' '.join(notes)} "
        "Point at a word, tap it or use the arrow keys to see its values."
    )
    sections = [Section("Texts" if len(choices) > 1 else "Text", about, choices=choices)]
    if timed:
        slowest = _ranked(words, "expected_time", "expected time (ms)")
        sections.append(Section("Slowest words", _ABOUT_RANKS, table=slowest))
    skipped = _ranked(words, "skip", "chance of a skip (%)")
    sections.append(Section("Most skipped words", _ABOUT_RANKS, table=skipped))
    if timed:
        names = {"seconds": "reading_time", "low": "reading_time_low", "high": "reading_time_high"}
        seconds = {name: (pl.col(column) + 50) // 100 / 10 for name, column in names.items()}
        times = texts.select("text", "words", **seconds)
        sections.append(Section("Reading time", _ABOUT_TIME, table=times))
    return results_page("Predicted reading", sections)


def _shadings(
    text: pl.DataFrame, scales: dict[str, tuple[str, tuple[float, float], str]]
) -> list[ShadedText]:
    words = text["word"].to_list()
    paragraphs, lines = (
        text[name].to_list() if name in text.columns else None for name in ("paragraph", "line")
    )
    return [
        ShadedText(words, text[name].to_list(), label, limits, paragraphs, lines, unit)
        for name, (label, limits, unit) in scales.items()
    ]


def _ranked(words: pl.DataFrame, column: str, title: str) -> pl.DataFrame:
    """Each spelling once, by its mean, with the place where it is highest."""
    value, text = pl.col(column), pl.col("text")
    around = (
        pl.when(text.shift(-step) == text).then(pl.col("word").shift(-step))
        for step in range(-_CONTEXT, _CONTEXT + 1)
    )
    return (
        words.with_columns(context=pl.concat_str(around, separator=" ", ignore_nulls=True))
        .group_by("word", maintain_order=True)
        .agg(
            value.mean().round(1).alias(title),
            pl.len().alias("occurrences"),
            pl.col("context").get(value.arg_max()).alias("highest in"),
            text.get(value.arg_max()),
        )
        .sort(title, descending=True, nulls_last=True, maintain_order=True)
    )
