"""What a screen may show besides its text: a heading, a page number, a prompt, a fixation dot."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from readgaze.text.pictures.ink import InkLine

_MOST_LINES = 2
"""Above the text, and again below it."""


def line_pitch(lines: list[InkLine]) -> float:
    """The usual distance from line to line, within a paragraph."""
    steps = np.diff([line.middle for line in lines])
    return float(np.median(steps[steps < 1.25 * np.percentile(steps, 30, method="lower")]))


def possible_texts(lines: list[InkLine]) -> Iterator[list[InkLine]]:
    """All the lines; then the same without more and more of what stands apart from the text."""
    versions = [lines]
    for strip in (_without_targets, _without_numbers):
        bare = [rest for line in versions[-1] if (rest := strip(line))]
        if 0 < sum(len(line.x) for line in bare) < sum(len(line.x) for line in versions[-1]):
            versions.append(bare)
    for version in versions:
        count, breaks = len(version), _breaks(version)
        firsts = [0, *(at for at in breaks if at <= _MOST_LINES)]
        stops = [count, *(at for at in reversed(breaks) if at >= count - _MOST_LINES)]
        for first, stop in sorted(product(firsts, stops), key=lambda ends: ends[0] - ends[1]):
            kept = version[first:stop]
            if 2 * sum(map(_length, kept)) >= sum(map(_length, version)):
                yield kept


def _length(line: InkLine) -> float:
    return float(np.ptp(line.x)) + 1


def _breaks(lines: list[InkLine]) -> list[int]:
    """The lines that do not follow on from the one above, as a text's next line would."""
    if len(lines) < 2:
        return []
    pitch, breaks = line_pitch(lines), []
    for number, (above, below) in enumerate(pairwise(lines), 1):
        step, height = below.middle - above.middle, min(above.height, below.height)
        flush = abs(above.x.min() - below.x.min()) < 4 * height
        # Two lines alone do not tell the pitch.
        furthest = (2.3 if flush else 1.3) * pitch if len(lines) > 2 else 7 * height
        if step > min(furthest, 12 * height):
            breaks.append(number)
    return breaks


def _without_targets(line: InkLine) -> InkLine | None:
    """Without a dot or a cross before the line's words or after them."""
    starts, ends = line.pieces
    if len(starts) == 1:
        return None if _is_target(line) else line
    free = starts[1:] - ends[:-1] > 0.3 * line.height
    first = int(free[0] and _is_target(line.between(starts[0], ends[0])))
    last = -1 - int(free[-1] and _is_target(line.between(starts[-1], ends[-1])))
    return line.between(starts[first], ends[last]) if starts[first] < ends[last] else None


def _without_numbers(line: InkLine) -> InkLine:
    """Without something short at either end that is much further off than the words are apart."""
    starts, ends = line.pieces
    gaps = starts[1:] - ends[:-1]
    wide = 2 * np.percentile(gaps, 90, method="lower") if len(gaps) else 0
    apart = np.flatnonzero(gaps > max(1.5 * line.height, wide))
    start, end = starts[0], ends[-1]
    if len(apart) and ends[apart[0]] - start < 3 * line.height:
        start = starts[apart[0] + 1]
    if len(apart) and end - starts[apart[-1] + 1] < 3 * line.height and ends[apart[-1]] > start:
        end = ends[apart[-1]]
    return line.between(start, end)


def _is_target(ink: InkLine) -> bool:
    """A disc, a square or a cross: the same when turned, larger than a full stop, and no o or s."""
    x, y = (ink.x - ink.x.min()).astype(int), ink.y - ink.y.min()
    size = max(x.max(), y.max()) + 1
    shape = np.zeros((size, size), bool)
    shape[y, x] = True
    turned = (shape & np.rot90(shape)).sum() / shape.sum()
    solid = shape[1:-1, size // 2].all()
    return bool(size > max(0.3 * ink.height, 4) and turned > 0.75 and solid)
