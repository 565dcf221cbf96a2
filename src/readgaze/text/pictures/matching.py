"""Share the pieces of ink among the known words, by dynamic programming over the gaps.

A word takes a run of pieces in one line. That costs the misfit of its width, each wide gap inside
it, and a narrow gap after it. A word without ink, or ink without a word, costs much: it is allowed
only so that a mismatch can be placed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from readgaze.core.arrays import Floats
from readgaze.kernels.word_ink import SUREST_GAP, UNMATCHED, fill_line_table
from readgaze.text.pictures.ink import InkLine
from readgaze.text.pictures.widths import Widths

_OTHER_SIZE = 3.0
_SIZE_STEPS = np.array([0.8, 0.93, 1.08, 1.25, 1.45])
NO_WORD = -1


class WordInk(NamedTuple):
    """The ink of the parts `first` to `last` of the text. A word without ink has no width."""

    first: int
    last: int
    line: int
    start: float
    end: float
    widest_gap: float


class WordParts(NamedTuple):
    """What a run of pieces may be: a word, or its part before or after a hyphen at a line's end."""

    first: np.ndarray
    last: np.ndarray
    opens_word: np.ndarray
    closes_word: np.ndarray


@dataclass(frozen=True)
class InkMatch:
    spans: list[WordInk]
    ems: Floats
    """The size of each line's font, in pixels."""
    cost: float


def first_guess(lines: list[InkLine], widths: Floats) -> tuple[list[list[float]], float]:
    """The sizes that each line's font may have, the text's own first, and the least space in ems.

    It takes the widest gaps to be the spaces, since we know how many there are.
    """
    pieces = [line.pieces for line in lines]
    heights = np.array([line.height for line in lines])
    counts = np.array([len(starts) for starts, _ in pieces])
    sizes = heights / np.quantile(heights, 0.5, weights=counts, method="inverted_cdf")
    odd = (sizes > 1.12) | ((sizes < 0.88) & (counts >= 8))
    scales = np.where(odd, sizes, 1)
    gaps = np.concatenate([(s[1:] - e[:-1]) / k for (s, e), k in zip(pieces, scales, strict=True)])
    gaps = np.sort(gaps)[::-1]
    spaces, inner = np.split(gaps, [max(len(widths) - len(lines), 0)])
    length = sum((e[-1] - s[0]) / k for (s, e), k in zip(pieces, scales, strict=True))
    em = (length - spaces.sum()) / widths.sum()
    least = 0.5 * em
    if len(spaces) and len(inner):
        least = (np.percentile(spaces, 15) + np.percentile(inner, 85)) / 2
    # A title's few letters may not show that it is larger.
    odd[0] |= 2 * counts[0] < counts.max()
    return [
        [em, *(em * size * _SIZE_STEPS)] if other else [em]
        for size, other in zip(sizes, odd, strict=True)
    ], max(least, 1) / em


def match_words(
    lines: list[InkLine], parts: WordParts, widths: Widths, ems: list[list[float]], space: float
) -> InkMatch:
    best = UNMATCHED * np.arange(parts.last.max() + 2)
    tables = []
    for line, sizes in zip(lines, ems, strict=True):
        tried = [_LineTable(line, parts, widths, em, space, best) for em in sizes]
        costs = np.array([t.cost[-1] + _OTHER_SIZE * (n > 0) for n, t in enumerate(tried)])
        best = costs.min(axis=0)
        tables.append((tried, costs.argmin(axis=0)))
    done = len(best) - 1
    spans: list[WordInk] = []
    chosen = np.zeros(len(lines))
    for number, (tried, choice) in reversed(list(enumerate(tables))):
        table = tried[choice[done]]
        chosen[number] = table.em
        done = table.trace(number, done, spans)
    spans += [WordInk(part, part, 0, 0, 0, 0) for part in reversed(range(done))]
    return InkMatch(spans[::-1], chosen, float(best[-1]))


class _LineTable:
    """`cost[p, n]` is the least cost of giving the line's first p pieces to the first n parts."""

    def __init__(
        self,
        line: InkLine,
        parts: WordParts,
        widths: Widths,
        em: float,
        space: float,
        cost: Floats,
    ) -> None:
        self.em, (self.starts, self.ends) = em, line.pieces
        self.gaps = self.starts[1:] - self.ends[:-1]
        odds = np.clip(8 * (self.gaps / (space * em) - 1), -SUREST_GAP, SUREST_GAP)
        cut = np.append(np.logaddexp(0, -odds), 0)
        joined = np.append(0, np.logaddexp(0, odds).cumsum())
        self.cost = np.empty((len(self.starts) + 1, len(cost)))
        self.cost[0] = cost
        self.from_piece, self.from_part = np.zeros((2, *self.cost.shape), np.int64)
        spread = 0.1 + 1 / em + (0.02 if widths.monospace else 0.06) * widths.ink
        pieces = self.starts, self.ends, float(em), cut, joined
        tables = self.cost, self.from_piece, self.from_part
        fill_line_table(*pieces, parts[:], widths.ink, spread, *tables)

    def trace(self, line: int, done: int, spans: list[WordInk]) -> int:
        """Add the line's spans, last first, and return how many parts precede them."""
        stop = len(self.starts)
        while stop:
            begin, first = self.from_piece[stop, done], int(self.from_part[stop, done])
            end = self.ends[stop - 1]
            start = self.starts[begin] if begin < stop else end
            widest = self.gaps[begin : stop - 1].max(initial=0)
            spans.append(
                WordInk(first if first < done else NO_WORD, done - 1, line, start, end, widest)
            )
            stop, done = begin, first
        return done
