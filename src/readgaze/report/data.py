"""A study in the compact form that the script of the report and the review draws from."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import group_offsets
from readgaze.core.boxes import with_lines
from readgaze.core.disk import in_chunks
from readgaze.core.schema import BOX_COLUMNS, TRIAL_KEYS, WORD_KEYS
from readgaze.core.study import Study
from readgaze.io.corrections import numbered_fixations, rejections

DOUBTFUL_BELOW = 0.9

_RECORDED = ("x", "y", "duration")
_ALIGNED = ("x_corrected", "y_corrected", "line", "word_index", "confidence", "p_stray", "pinned")
_MOST_LEVELS = 50
_OF_TRIALS = ("quality", "flag", "data_loss", "calibration_error", "eye_used")
# Each shading takes the first of its measures that the study has.
_SHADINGS = (
    {"skipped": "Skip rate", "never_fixated": "Never fixated"},
    {"total_time": "Total time when fixated", "gaze_duration": "Gaze duration"},
    {"expected_time": "Expected time, with the trials that were too unsure to align"},
)


def report_data(
    study: Study, word_means: pl.DataFrame, trial_summary: pl.DataFrame
) -> dict[str, Any]:
    """The JSON that assets/data.js unpacks.

    Trials and texts are lists of columns; each names its rows of `fixations` or `words` by a
    `start` and a `size`.
    """
    fixations = shown_fixations(study)
    if not fixations["excluded"].eq(exclusions.NOT_ALIGNED).any():
        word_means = word_means.drop("expected_time", strict=False)
    words, shadings = _shaded_words(study, word_means)
    trials = _runs(fixations, TRIAL_KEYS, trial_summary)
    rejected = trials.with_row_index().join(rejections(study), on=TRIAL_KEYS)
    return (
        outline(study, trials, trial_summary, words)
        | packed_fixations(fixations)
        | {"shadings": shadings, "rejected": rejected.select("index", "reason").rows()}
    )


def outline(
    study: Study, trials: pl.DataFrame, summary: pl.DataFrame, words: pl.DataFrame
) -> dict[str, Any]:
    """The texts, and the list of `trials`, which has their keys and each one's `size`."""
    # JSON has no NaN.
    details = summary.select(*TRIAL_KEYS, *_or_null(summary, _OF_TRIALS)).fill_nan(None)
    trials = trials.join(details, on=TRIAL_KEYS, how="left", maintain_order="left")
    texts = _runs(words, ["text"], trials)
    readers = trials["reader"].unique(maintain_order=True)
    return {
        "words": _packed(words.drop("text", "word")),
        "spellings": words["word"].to_list(),
        "trials": trials.with_columns(
            _position("reader", readers), _position("text", texts["text"])
        ).to_dict(as_series=False),
        "texts": texts.rename({"text": "label"}).to_dict(as_series=False),
        "readers": readers.to_list(),
        "conditions": _conditions(study, trials.select(TRIAL_KEYS)),
        "doubtfulBelow": DOUBTFUL_BELOW,
    }


def packed_fixations(fixations: pl.DataFrame) -> dict[str, Any]:
    """Those of `shown_fixations`."""
    reasons = fixations["excluded"].drop_nulls().unique(maintain_order=True)
    columns = fixations.select(*_RECORDED, *_ALIGNED, reason=_position("excluded", reasons))
    columns = columns.with_columns(pl.col("confidence", "p_stray").cast(pl.Float64).round(3))
    return {"fixations": _packed(columns), "reasons": reasons.to_list()}


def _conditions(study: Study, trials: pl.DataFrame) -> list[dict[str, Any]]:
    """The variables that trials can be listed by: the item, and those with few values."""
    variables = study.with_columns_of(trials, "trials", "readers")
    conditions = []
    for column in variables.drop(*TRIAL_KEYS, *_OF_TRIALS, strict=False):
        if column.dtype.is_float() or column.dtype.is_nested():
            continue
        labels = column.cast(pl.String)
        levels = labels.drop_nulls().unique(maintain_order=True)
        if len(levels) > 1 and (len(levels) <= _MOST_LEVELS or column.name == "item"):
            places = labels.cast(pl.Enum(levels)).to_physical().to_list()
            conditions.append({"name": column.name, "levels": levels.to_list(), "of": places})
    return conditions


def _or_null(frame: pl.DataFrame, names: Sequence[str]) -> list[pl.Expr]:
    return [
        pl.col(name) if name in frame.columns else pl.lit(None, pl.Float64).alias(name)
        for name in names
    ]


def _position(column: str, labels: pl.Series) -> pl.Expr:
    return pl.col(column).cast(pl.Enum(labels)).to_physical()


def shown_words(study: Study) -> pl.DataFrame:
    words = with_lines(study.table("words", needed_for="the report"))
    return words.select(*WORD_KEYS, "word", *_or_null(words, ["line", *BOX_COLUMNS]))


def _shaded_words(study: Study, means: pl.DataFrame) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    if "fixated" in means.columns:
        means = means.with_columns(never_fixated=1 - pl.col("fixated"))
    available = {column.name for column in means if column.null_count() < means.height}
    shadings: list[dict[str, Any]] = []
    for choices in _SHADINGS:
        if column := next((name for name in choices if name in available), None):
            is_share = choices is _SHADINGS[0]
            shadings.append({"column": column, "label": choices[column], "isShare": is_share})
    means = means.select(*WORD_KEYS, "readers", *(shading["column"] for shading in shadings))
    return shown_words(study).join(means, on=WORD_KEYS, how="left", maintain_order="left"), shadings


def shown_fixations(study: Study) -> pl.DataFrame:
    """Only what the page shows, in the precision that it gets, since this is all in memory."""
    numbers, chunks = [*_RECORDED, *_ALIGNED], []
    for rows in in_chunks(study.held.get("fixations", study.all_trials().clear())):
        rows = numbered_fixations(rows.with_columns(_or_null(rows, numbers)), *numbers)
        chunks.append(
            rows.select(*TRIAL_KEYS, "excluded", pl.col(numbers).cast(pl.Float32, strict=False))
        )
    return pl.concat(chunks)


def _runs(frame: pl.DataFrame, keys: list[str], every: pl.DataFrame) -> pl.DataFrame:
    """Where the rows of each key start in `frame`. Keys that only `every` has come last."""
    offsets = group_offsets(frame, keys)
    sizes = frame[keys][offsets[:-1]].with_columns(
        size=pl.Series(np.diff(offsets), dtype=pl.UInt32)
    )
    empty = every.select(keys).unique(maintain_order=True)
    empty = empty.join(sizes, on=keys, how="anti", maintain_order="left")
    size = pl.col("size").fill_null(0)
    return pl.concat([sizes, empty], how="diagonal_relaxed").with_columns(
        size, start=size.cum_sum() - size
    )


def _as_bytes(column: pl.Series) -> bytes:
    return column.cast(pl.Float32, strict=False).to_numpy().astype("<f4", copy=False).tobytes()


def _packed(frame: pl.DataFrame) -> dict[str, str]:
    """Each column as 32-bit floats with NaN for null, deflated, in base 64."""
    return {
        column.name: base64.b64encode(zlib.compress(_as_bytes(column), level=1)).decode("ascii")
        for column in frame
    }
