"""Compare the extent of a reader's gaze with that of the texts: gross errors, and the scale of y.

The scale of x needs the lines, and is in `stretch`.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, Mask, group_offsets
from readgaze.gaze.alignment.groups import means, numbered, quantiles
from readgaze.gaze.alignment.layout import Layouts
from readgaze.gaze.alignment.stretch import DOUBTFUL

TOLERANCE = 0.062
"""The logarithm of a scale of y that is half way to an error of 12%."""
GROSS = 1.6
"""A scale that shows in a single trial."""
_AGREEING, _BEYOND_ESTIMATE = 0.02, 1.25
"""Advice is within this share of the estimate of x's scale, or off by at least this factor."""
_NOISY = 1.0
"""In characters: the lower quartile of the steps in y between fixations, from which on noise hides
the scale. A lab's is about 0.2, and a webcam's 2."""


class Box(NamedTuple):
    """Where most of each trial's gaze lies, or most of each text's words."""

    left: Floats
    right: Floats
    top: Floats
    bottom: Floats
    middle: Floats


class Extents(NamedTuple):
    """Per trial, but for the steps."""

    first: pl.DataFrame
    """The row of its first fixation."""
    gaze: Box
    text: Box
    one_line: Mask
    fixations: Ints
    noise: Floats
    steps: Floats
    """The heights of the return sweeps, in line spacings. Stopping early leaves them alone."""
    trial_of_step: Ints


def extents(gaze: pl.DataFrame, layouts: Layouts) -> Extents:
    offsets = group_offsets(gaze, ["trial_id"])
    names = "trial_id", "reader", "first_line", "direction", "character_width", "spacing"
    first, counts = gaze[names][offsets[:-1]], np.diff(offsets)
    trial = np.repeat(np.arange(len(first)), counts)
    text = np.searchsorted(layouts.texts["first_line"].to_numpy(), first["first_line"].to_numpy())
    texts = Box(*(edge[text] for edge in _text_boxes(layouts)))
    one_line, spacing = texts.top == texts.bottom, first["spacing"].to_numpy()
    x, y, along = (gaze[name].to_numpy() for name in ("x", "y", "along"))
    box = _box(trial, x, y, spacing, one_line)
    within = np.diff(trial) == 0
    rise = quantiles(trial[1:][within], np.abs(np.diff(y))[within], len(first), 0.25)[0]
    noise = rise / first["character_width"].to_numpy()

    sweeps = np.diff(along, prepend=0) < -0.4 * (box.right - box.left)[trial]
    sweeps[offsets[:-1]] = True
    of_run, run, paged = trial[sweeps], sweeps.cumsum() - 1, ~one_line[trial]
    heights = quantiles(run[paged], y[paged], len(of_run), 0.5)[0] / spacing[of_run]
    read = np.bincount(run[paged], minlength=len(of_run)) >= 3
    steps, of_run = np.diff(heights[read]), of_run[read]
    kept = (np.diff(of_run) == 0) & (np.abs(steps) > 0.3)
    return Extents(first, box, texts, one_line, counts, noise, steps[kept], of_run[1:][kept])


def _text_boxes(layouts: Layouts) -> Box:
    """From quantiles of the words' middles, which a page number does not move."""
    texts, words = layouts.texts, layouts.words
    line = words["line_row"].to_numpy()
    text = np.searchsorted(texts["first_line"].to_numpy(), line, "right") - 1
    x = texts["direction"].to_numpy()[text] * layouts.boxes[:, :2].mean(1)
    y = layouts.lines["y"].to_numpy()[line]
    high, low = quantiles(text, y, len(texts), 0.1, 0.9)
    box = _box(text, x, y, texts["spacing"].to_numpy() / 2, high == low)
    # To the nearest line, and all on the one line where that has nearly all words.
    top, bottom = np.full(len(texts), np.inf), np.full(len(texts), -np.inf)
    inside = (y >= box.top[text]) & (y <= box.bottom[text]) | (y == box.middle[text])
    np.minimum.at(top, text[inside], y[inside])
    np.maximum.at(bottom, text[inside], y[inside])
    return box._replace(top=top, bottom=bottom)


def _box(group: Ints, x: Floats, y: Floats, spacing: Floats, one_line: Mask) -> Box:
    top, middle, bottom = quantiles(group, y, len(spacing), 0.05, 0.5, 0.95)
    # One line has too few fixations for quantiles. Its ends count, but not a look at a button.
    kept = ~one_line[group] | (np.abs(y - middle[group]) < spacing[group])
    ends = quantiles(group[kept], x[kept], len(spacing), 0, 1, 0.05, 0.975)
    left, right = np.where(one_line, ends[:2], ends[2:])
    return Box(left, right, top, bottom, middle)


def scales(trials: Extents) -> pl.DataFrame:
    """For each trial, its reader's `y_scale`, verdicts, and what `stretch` needs.

    gross   the trial alone is far off on both axes, or y points up
    y_off   y is off, which the drift model can often follow
    kind    shared by a reader's trials of one direction, with one line or with more
    clear   whether their noise is low enough to show a scale
    """
    first, gaze, text = trials.first, trials.gaze, trials.text
    reader = first["reader"].rank("dense").to_numpy()
    kind, kinds = numbered(reader, trials.one_line, first["direction"].to_numpy() < 0)
    is_wide = text.right - text.left > 15 * first["character_width"].to_numpy()
    telling = is_wide & (trials.fixations >= 5)

    def usual(values: Floats) -> Floats:
        return quantiles(kind[telling], values[telling], kinds, 0.5)[0, kind]

    counted = telling[trials.trial_of_step]
    of_step, steps = kind[trials.trial_of_step[counted]], trials.steps[counted]
    enough = np.bincount(of_step, minlength=kinds) >= 3
    y_scale = np.where(enough, quantiles(of_step, steps, kinds, 0.5)[0], np.nan)[kind]
    upward = (enough & (means(of_step, steps < 0, kinds) > 0.7))[kind]
    with np.errstate(divide="ignore", invalid="ignore"):
        left, right, top, bottom = np.array(gaze[:4]) / np.array(text[:4])
        by_steps, by_depth = np.log(np.array([y_scale, usual(np.nan_to_num(bottom))]).clip(1e-9))
    clear = usual(trials.noise) < _NOISY
    y_off = (by_steps * by_depth > 0) & (np.minimum(abs(by_steps), abs(by_depth)) > TOLERANCE)
    # Another scale moves all four edges of the gaze the same way, the far ones most. Skimming,
    # stopping early, noise and drift do not.
    larger = (np.minimum(right, bottom) > GROSS) & (np.minimum(left, top) > 1)
    smaller = (np.maximum(right, bottom) < 1 / GROSS) & (np.maximum(left, top) < 1)
    columns = {
        "trial_id": first["trial_id"],
        "y_scale": y_scale.round(3),
        "text_top": text.top,
        "text_bottom": text.bottom,
        "one_line": trials.one_line,
        "middle": gaze.middle,
        "kind": kind,
        "clear": clear,
        "y_off": y_off & clear,
        "gross": (larger | smaller) & (trials.fixations >= 8) | upward,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def remedy(trials: Extents, x_scales: Floats) -> tuple[list[float], list[float]]:
    """The simplest scale and offset, each for x and y, that put these trials' gaze on the text.

    `x_scales` are the estimates that they got, if any.
    """
    estimate = max(float(np.median(x_scales)), 1e-3) if len(x_scales) else 1
    flagged = not DOUBTFUL[0] < np.log(estimate) < DOUBTFUL[1]
    likely = 1 / estimate if flagged else 1
    one_line = trials.one_line.mean() > 0.5
    kept = trials.one_line == one_line
    left, _, top, bottom, _ = np.nanmedian(np.array(trials.gaze)[:, kept], 1)
    text = list(np.nanmedian(np.array(trials.text)[:4, kept], 1))
    # A sentence is not always read to its end.
    reach = np.nanquantile((trials.gaze.right / trials.text.right)[kept], 0.9 if one_line else 0.5)
    width, spacing = np.median(trials.first["character_width", "spacing"].to_numpy()[kept], 0)
    ends = left, reach * text[1]
    x = _mapping(ends, text[:2], 3 * width, [likely])
    # The estimate has more to go by than the gaze's ends, but saturates where the error is gross.
    if flagged and _AGREEING < abs(np.log(abs(x[0]) * estimate)) < np.log(_BEYOND_ESTIMATE):
        x = _centred(likely, ends, text[:2])
    sign = -1 if len(trials.steps) and np.median(trials.steps) < 0 else 1
    y = _mapping((top, bottom)[::sign], text[2:], 0.7 * spacing, [sign, sign * x[0]])
    return [x[0], y[0]], [x[1], y[1]]


def _mapping(
    gaze: tuple[float, ...], text: list[float], slack: float, likely: list[float]
) -> tuple[float, float]:
    """A scale and an offset that take two places of the gaze to within `slack` of the text's."""
    tried = [(scale, 0.0) for scale in likely]
    if gaze[1] * text[1] > 0 and text[0] != text[1]:
        tried.append((text[1] / gaze[1], 0.0))
    for scale, offset in [*tried, *(_centred(scale, gaze, text) for scale in likely)]:
        if all(abs(scale * a + offset - b) < slack for a, b in zip(gaze, text, strict=True)):
            return scale, offset
    spans = text[1] - text[0], gaze[1] - gaze[0]
    return _centred(spans[0] / spans[1] if all(spans) else likely[-1], gaze, text)


def _centred(scale: float, gaze: tuple[float, ...], text: list[float]) -> tuple[float, float]:
    return scale, (sum(text) - scale * sum(gaze)) / 2
