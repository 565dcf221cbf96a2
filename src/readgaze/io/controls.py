"""Tell the buttons and fixation targets that are listed before or after a text from its words."""

import re

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.schema import BOX_COLUMNS, WORD_KEYS

_KINDS = "fix|fixation|fixcross|cross|dot|trigger|button|btn|boundary"
_CAPTIONS = (
    "next|continue|proceed|back|previous|done|ok|submit|weiter|zurück|fertig|suivant|continuer|"
    "siguiente|continuar|avanti|continua|volgende|verder|næste|videre|nästa|neste|dalej|далее"
)
_CAPTION = re.compile(
    rf"[\s_\[<←]*(?:{_CAPTIONS})(?:[ _]?page)?[\s\]>»→]*|[<>←→]+|««+|»»+", re.IGNORECASE
)
_CAPITAL_WITHIN = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STOP = re.compile(r"[.!?。！？][\"'”’»«“)]*$")
_MOST_AT_AN_END = 3


def is_name(label: str) -> bool:
    return label.isupper() or "_" in label


def controls(labels: list[str], boxes: Floats, usual: str | None = None) -> set[int]:
    """The places of those at a text's ends that are no words.

    `boxes` may be NaN. `usual` is a label with which most texts end, and counts only then.
    """
    first, stop = 0, len(labels)
    for count in range(min(_MOST_AT_AN_END, stop - 2), 0, -1):
        text = slice(0, len(labels) - count)
        if all(_is_control(labels, boxes, at, text, usual) for at in range(text.stop, len(labels))):
            stop = text.stop
            break
    if stop > 2 and _is_control(labels, boxes, 0, slice(1, stop), usual):
        first = 1
    return {*range(first), *range(stop, len(labels))}


def _is_control(labels: list[str], boxes: Floats, at: int, text: slice, usual: str | None) -> bool:
    label, follows = _CAPITAL_WITHIN.sub("_", labels[at]), at >= text.stop
    if _STOP.search(label):
        return False
    left, top, right, bottom = boxes[at]
    tops, bottoms = boxes[text, 1], boxes[text, 3]
    heights = bottoms - tops
    unlike = bool(abs(bottom - top - heights[0]) > 2 and heights.max() - heights.min() <= 2)
    near = text.stop - 1 if follows else text.start
    stopped = bool(_STOP.search(labels[near])) if follows else not labels[near][:1].islower()
    caption = follows and _CAPTION.fullmatch(label)
    is_kind = any(re.fullmatch(_KINDS, part) for part in label.lower().split("_"))
    if not (is_kind or caption or (follows and unlike and stopped)):
        return False
    # A single line does not show the spacing, which may be triple.
    pitch = np.diff(tops).max() if np.ptp(tops) > heights.max() / 2 else 2.5 * heights.max()
    apart = bool(top - tops.max() > 1.6 * pitch or bottom < tops.min())
    # A page may break off after the first word of a sentence, which then flows with the rest.
    indent = min(abs(left - boxes[text, 0].min()), abs(right - boxes[text, 2].max()))
    adrift = min(indent / 3, abs(left - boxes[near, 2]), abs(right - boxes[near, 0])) > bottom - top
    if is_kind:
        # In capitals it may still be a word of its sentence, as in "the RED CROSS".
        named = "_" in label or (label.isupper() and (stopped or apart or adrift))
        return not all(map(is_name, labels)) and bool(named or unlike)
    is_usual = labels[at] == usual and np.isnan(top)
    is_set_off = adrift or is_usual or not label.isalpha() or (label.isupper() and label != "OK")
    return apart or bool(caption and (unlike or (stopped and is_set_off)))


def listed_controls(words: pl.DataFrame) -> pl.DataFrame:
    """The keys of such rows in a table of words."""
    edges = BOX_COLUMNS if set(BOX_COLUMNS) <= set(words.columns) else []
    rows = words.select(*WORD_KEYS, pl.col("word").fill_null(""), *edges).drop_nulls(WORD_KEYS)
    number, named = pl.col("word_index"), rf"(?i){_KINDS}|{_CAPTIONS}|^[<>«»←→]+$"
    at_an_end = (number == number.min().over("text")) | (number == number.max().over("text"))
    odd = pl.col("word").str.contains(named)
    if edges:
        odd |= (pl.col("bottom") - pl.col("top")).diff().abs() > 2
    doubtful = rows.join(rows.filter(at_an_end & odd), on="text", how="semi")
    lasts = rows.filter(number == number.max().over("text"))["word"]
    commonest = str(lasts.mode().min())
    usual = commonest if (lasts == commonest).sum() > max(1, len(lasts) / 2) else None
    found = [rows[WORD_KEYS].clear()]
    for _, text in doubtful.sort("word_index", maintain_order=True).group_by("text"):
        boxes = text[edges].to_numpy() if edges else np.full((text.height, 4), np.nan)
        found.append(text[WORD_KEYS][sorted(controls(text["word"].to_list(), boxes, usual))])
    return pl.concat(found).sort(WORD_KEYS)
