"""Share one line's pieces of ink among the parts of a text, at the least cost."""

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.kernels.compile import kernel

UNMATCHED, SUREST_GAP = 14.0, 6.0
_BROKEN, _MOST_PIECES = 3.0, 60


@kernel
def fill_line_table(
    starts: Floats,
    ends: Floats,
    em: float,
    cut: Floats,
    joined: Floats,
    parts: tuple[Ints, Ints, Mask, Mask],
    width: Floats,
    spread: Floats,
    cost: Floats,
    from_piece: Ints,
    from_part: Ints,
) -> None:
    """Fill the rows from 1 of `cost` and of its two tables of origins, all pieces + 1 x parts + 1.

    `cut` is the cost of ending a word after each piece, and `joined` the running cost of not doing
    so. Each candidate word has its first and last part, whether it opens and closes a word, and
    the `width` and `spread` of its ink in ems.
    """
    first, last, opens, closes = parts
    for stop in range(1, len(starts) + 1):
        row, piece, part = cost[stop], from_piece[stop], from_part[stop]
        for done in range(len(row)):
            row[done] = np.inf
        most = cut[stop - 1] + 3 * SUREST_GAP
        lowest = max(stop - _MOST_PIECES, 0)
        while joined[stop - 1] - joined[lowest] + cut[stop - 1] > most:
            lowest += 1
        # Ink without a word.
        for begin in range(lowest, stop):
            gaps = joined[stop - 1] - joined[begin] + cut[stop - 1]
            for done in range(len(row)):
                total = cost[begin, done] + gaps + UNMATCHED
                if total < row[done]:
                    row[done], piece[done], part[done] = total, begin, done
        for begin in range(lowest, stop):
            gaps = joined[stop - 1] - joined[begin] + cut[stop - 1]
            found = (ends[stop - 1] - starts[begin]) / em
            for word in range(len(first)):
                total, done = cost[begin, first[word]] + gaps, last[word] + 1
                fits = (opens[word] or begin == 0) and (closes[word] or stop == len(starts))
                if fits and total < row[done]:
                    total += 3 * np.log1p(((found - width[word]) / spread[word]) ** 2 / 5)
                    total += 0 if closes[word] else _BROKEN
                    if total < row[done]:
                        row[done], piece[done], part[done] = total, begin, first[word]
        # A word without ink.
        least = np.inf
        for done in range(len(row)):
            least = min(least, row[done] - UNMATCHED * done)
            total = least + UNMATCHED * done
            if total < row[done] - 1e-6:
                piece[done], part[done] = stop, done - 1
            row[done] = total
