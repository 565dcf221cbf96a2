"""Tell the areas that lie over words, such as a sentence or a target, from the words."""

import numpy as np

from readgaze.core.arrays import Floats
from readgaze.core.errors import InputError
from readgaze.io.controls import controls, is_name

# Neighbours, even from OCR or with wide margins, share less than this of a width or height.
_COVERED = 0.8
_PAIRS_AT_ONCE = 1_000_000
_MOST_OVERLAPS_EACH = 50


def covers(labels: list[str], boxes: Floats, source: str) -> dict[int, list[int]]:
    """The places of the areas that are no words, each with those of the words that it names.

    `boxes` is areas x (left, top, right, bottom), in reading order. Of areas that share a place,
    the one that overlaps most others goes first, and then the one that is out of order.
    """
    overlapping = _overlapping(boxes, _COVERED, source)
    found: dict[int, list[int]] = {at: [] for at in controls(labels, boxes) - overlapping.keys()}
    if not overlapping:
        return found
    for place, others in overlapping.items():
        pieces = [other for other in others if len(labels[other]) < len(labels[place])]
        if len(pieces) > 1 and "".join(labels[piece] for piece in pieces) == labels[place]:
            # A word's own letters or morphemes say nothing more.
            found |= {piece: [] for piece in pieces}
    rivals = {at: set(overlapping[at]) - set(found) for at in overlapping if at not in found}
    left = [at for at in range(len(labels)) if at not in found]
    in_order = boxes[left]
    oddness = {
        at: (-_neighbours(in_order, place), is_name(labels[at]), at)
        for place, at in enumerate(left)
        if at in rivals
    }
    named = []
    while rivals := {at: others for at, others in rivals.items() if others}:
        named.append(max(rivals, key=lambda at: (len(rivals[at]), oddness[at])))
        for other in rivals.pop(named[-1]):
            rivals[other].discard(named[-1])
    gone = {*found, *named}
    words = [at for at in range(len(labels)) if at not in gone]
    interleaved = any(words[0] < at < words[-1] for at in named)
    straddling = len(_overlapping(boxes[words], 0.4, source))
    out_of_place = len(named) * (2 if interleaved else 1) + straddling
    if len(named) + straddling > 3 and out_of_place > 0.9 * len(words):
        raise _stacked(source)
    for at in named:
        found[at] = [n for n in overlapping[at] if n not in gone and labels[n] != labels[at]]
    return found


def _stacked(source: str) -> InputError:
    return InputError(
        f"In {source}, many word boxes lie on top of each other, as if of several screens. "
        "Give each screen a text of its own, in a table for --words."
    )


def _overlapping(boxes: Floats, share: float, source: str) -> dict[int, list[int]]:
    left, top, right, bottom = boxes.T
    widths, heights = right - left, bottom - top
    found: dict[int, list[int]] = {}
    step = max(1, _PAIRS_AT_ONCE // max(len(boxes), 1))
    for start in range(0, len(boxes), step):
        rows = np.s_[start : start + step, None]
        width = np.minimum(right[rows], right) - np.maximum(left[rows], left)
        height = np.minimum(bottom[rows], bottom) - np.maximum(top[rows], top)
        shared = width > share * np.minimum(widths[rows], widths)
        shared &= height > share * np.minimum(heights[rows], heights)
        if shared.sum() > _MOST_OVERLAPS_EACH * len(boxes):
            raise _stacked(source)
        for first, second in (np.argwhere(shared) + np.array([start, 0])).tolist():
            if first != second:
                found.setdefault(first, []).append(second)
    return found


def _neighbours(boxes: Floats, place: int) -> int:
    """How many of the areas just before and after it in order lie beside it on its line."""
    left, top, right, bottom = boxes[place]
    others = boxes[[at for at in (place - 1, place + 1) if 0 <= at < len(boxes)]]
    gap = np.maximum(others[:, 0] - right, left - others[:, 2])
    level = abs(others[:, 1] - top) + abs(others[:, 3] - bottom) < (bottom - top) / 2
    return int((level & (gap > -0.2 * (right - left)) & (gap < (bottom - top) / 2)).sum())
