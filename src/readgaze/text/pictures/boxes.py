"""The boxes of a known text in one picture, or the place at which the two differ."""

import re
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from readgaze.core.arrays import Floats
from readgaze.core.boxes import RIGHT_TO_LEFT_SHARE
from readgaze.core.errors import InputError
from readgaze.text.pictures.extras import line_pitch, possible_texts
from readgaze.text.pictures.faults import PictureFit, ShownWord, first_fault
from readgaze.text.pictures.ink import InkLine, find_ink, find_lines
from readgaze.text.pictures.matching import NO_WORD, WordParts, first_guess, match_words
from readgaze.text.pictures.widths import MONOSPACE, PROPORTIONAL, Widths, expected_widths

MOST_WORDS = 1500
_LEAVING_OUT = 3
_UNSPACED = re.compile("[\\u0e00-\\u0eff\\u3040-\\u30ff\\u4e00-\\u9fff]")
_MAY_BREAK = re.compile(r"(?<=\w[-‐–—/])(?=\w)|(?<=\w--)(?=\w)")


class _Attempt(NamedTuple):
    cost: float
    fit: PictureFit
    fault: str | None


def picture_boxes(
    picture: Image.Image, words: list[str], path: Path, line_height: float | None
) -> tuple[pl.DataFrame, list[tuple[float, ...]]]:
    """Each word with its line and box, and the boxes of any ink that is not the text's."""
    if len(words) > MOST_WORDS:
        raise InputError(f"The text of {path} has over {MOST_WORDS:,} words, unlike a screen.")
    mirrored = pl.DataFrame({"word": words}).select(RIGHT_TO_LEFT_SHARE).item() > 0.5
    ink = find_ink(picture)
    lines = find_lines(ink[:, ::-1] if mirrored else ink, path)
    shown, parts = _candidates(words, mirrored)
    fonts = [
        expected_widths([each.word for each in shown], name, mirrored)
        for name in (MONOSPACE, *PROPORTIONAL)
    ]
    attempts: list[_Attempt] = []
    for text in possible_texts(lines):
        tried = [_attempt(text, shown, parts, font) for font in fonts]
        best = min(tried, key=attrgetter("cost"))
        fonts = [font for font, one in zip(fonts, tried, strict=True) if one.cost < best.cost + 15]
        attempts.append(best._replace(cost=best.cost + _LEAVING_OUT * bool(attempts)))
    best = min(attempts, key=lambda attempt: (attempt.fault is not None, attempt.cost))
    if best.fault:
        advice = "Make the .txt file say just what the picture shows."
        if _UNSPACED.search("".join(words)):
            advice = "Words are found by their spaces. If it has none, give the font in its place."
        raise InputError(f"{path} does not match its text: {best.fault}. {advice}")
    boxes, extras = _boxes(best.fit, line_height), _left_out(lines, best.fit.lines)
    if mirrored:
        width = picture.width
        boxes = boxes.with_columns(left=width - pl.col("right"), right=width - pl.col("left"))
        extras = [(width - right, top, width - left, low) for left, top, right, low in extras]
    return boxes, extras


def _candidates(words: list[str], mirrored: bool) -> tuple[list[ShownWord], WordParts]:
    """In the order of the ink, in which a phrase in the other direction runs backwards."""
    share = RIGHT_TO_LEFT_SHARE.over(pl.int_range(pl.len()))
    against = (share.cast(bool) != mirrored) & pl.col("word").str.contains(r"\p{L}")
    backwards = pl.DataFrame({"word": words}).select(against).to_series().to_list()
    shown, ends, done = [], [], 0
    for reverse, run in groupby(range(len(words)), backwards.__getitem__):
        for number in list(run)[:: -1 if reverse else 1]:
            parts = _MAY_BREAK.split(words[number], maxsplit=6)
            count = len(parts)
            runs = [(0, n) for n in range(1, count + 1)] + [(n, count) for n in range(1, count)]
            for first, stop in runs:
                shown.append(
                    ShownWord(done + first, done + stop - 1, "".join(parts[first:stop]), number)
                )
                ends.append((first == 0, stop == count))
            done += count
    return shown, WordParts(
        *np.array([each[:2] for each in shown]).T.copy(), *np.array(ends).T.copy()
    )


def _attempt(
    lines: list[InkLine], shown: list[ShownWord], parts: WordParts, widths: Widths
) -> _Attempt:
    sizes, space = first_guess(lines, widths.ink[parts.opens_word & parts.closes_word])
    match = match_words(lines, parts, widths, sizes, space)
    number_of = {each[:2]: number for number, each in enumerate(shown)}
    spans = [span for span in match.spans if span.first != NO_WORD and span.end > span.start]
    chosen = np.array([number_of[span[:2]] for span in spans], int)
    fit = PictureFit(lines, match.ems, spans, [shown[n] for n in chosen], widths.of(chosen))

    # The lines of the text's own size share one scale, and each other line has its own.
    group = np.array([number if len(ems) > 1 else -1 for number, ems in enumerate(sizes)])
    ratios = np.array([span.end - span.start for span in spans]) / fit.widths.ink
    for member in np.unique(group[fit.line]):
        inside = group[fit.line] == member
        weights, tried = fit.widths.ink[inside], sizes[member]
        em = np.quantile(ratios[inside], 0.5, weights=weights, method="inverted_cdf")
        fit.ems[group == member] = em if member < 0 else np.clip(em, min(tried), 1.1 * max(tried))
    return _Attempt(match.cost, fit, first_fault(fit, match.spans, shown))


def _boxes(fit: PictureFit, line_height: float | None) -> pl.DataFrame:
    line, em, widths = fit.line, fit.ems[fit.line], fit.widths
    start = np.array([span.start for span in fit.spans]) - widths.before * em
    right = np.array([span.end for span in fit.spans]) + widths.after * em
    opens = np.r_[True, line[1:] != line[:-1]]
    space = widths.character
    if not widths.monospace:
        # Justifying stretches the spaces, so the tightest line is nearest to the font's own.
        blanks = (start - np.roll(right, 1)) / em
        usual = [np.median(blanks[~opens & (line == n)]) for n in np.unique(line[~opens])]
        space = float(np.clip(min(usual, default=0.3), 0.2, 0.6))
    tops, bottoms = _rows(fit, line_height)
    boxes = pl.DataFrame(
        {
            "word": [each.word for each in fit.shown],
            "line": line + 1,
            "left": np.where(opens, start - space * em, np.roll(right, 1)),
            "top": tops[line],
            "right": right,
            "bottom": bottoms[line],
        }
    )
    reading_order = np.argsort([each.word_number for each in fit.shown], kind="stable")
    return boxes[reading_order].with_columns(pl.col(pl.Float64).round(1))


def _rows(fit: PictureFit, line_height: float | None) -> tuple[Floats, Floats]:
    """Neighbouring lines meet half way. A blank line belongs to neither."""
    longest = max(fit.lines, key=lambda line: len(line.y))
    model = np.bincount(longest.y - longest.y.min()).astype(float)
    middles = np.array([line.middle for line in fit.lines])
    # The middle of the ink depends on the letters, so slide one line's profile over the others.
    for number, line in enumerate(fit.lines):
        if fit.ems[number] == np.median(fit.ems):
            overlap = np.correlate(np.bincount(line.y).astype(float), model, "full")
            middles[number] = overlap.argmax() - len(model) + 1 + longest.middle - longest.y.min()
    if len(middles) == 1:
        half = (line_height or 3 * fit.ems[0]) / 2
        return middles - half, middles + half
    steps = np.diff(middles)
    pitch = np.median(steps[steps < 1.25 * line_pitch(fit.lines)])
    half = np.maximum(pitch / 2, 0.6 * fit.ems)
    tops, bottoms = middles - half, middles + half
    meet = steps < 1.3 * (half[1:] + half[:-1])
    border = middles[:-1] + steps * half[:-1] / (half[1:] + half[:-1])
    tops[1:][meet] = bottoms[:-1][meet] = border[meet]
    return tops, bottoms


def _left_out(lines: list[InkLine], text: list[InkLine]) -> list[tuple[float, ...]]:
    used = np.concatenate([line.mark for line in text])
    extras = []
    for line in lines:
        rest, middle = ~np.isin(line.mark, used), (line.x.min() + line.x.max()) / 2
        for part in [rest] if rest.all() else [rest & (line.x < middle), rest & (line.x >= middle)]:
            if part.any():
                x, y = line.x[part], line.y[part]
                extras.append(tuple(map(float, (x.min(), y.min(), x.max() + 1, y.max() + 1))))
    return extras
