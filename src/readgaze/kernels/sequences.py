"""Whole sequences through the lattice of `kernels.lattice`, a block of steps at a time.

The forward pass keeps only the distribution before each block, and the backward pass computes each
block again from there, so memory does not grow with a sequence's length.

Numba renews its cache of these kernels only when this file changes, so a change to `lattice` needs
one in this file too.
"""

import numpy as np

from readgaze.kernels.compile import kernel
from readgaze.kernels.lattice import ALPHA, MOVED, Floats, Ints, Words, backward, forward

Model = tuple[Floats, Floats, Floats]
"""The start distribution, the transitions and the band."""
Memory = tuple[Ints, Words, Floats, Floats]
"""The lattice's ends, words, values and scales."""


@kernel
def fill_blocks(
    points: Floats, states: Floats, model: Model, reach: float, best_only: bool, memory: Memory
) -> tuple[list[int], list[Floats], float]:
    """The blocks' edges, the distribution at each edge, and the log-likelihood.

    The last block is left in the lattice.
    """
    start, transitions, band = model
    ends, word, values, _ = memory
    edges, distributions, log_likelihood = [0], [start], 0.0
    while edges[-1] < len(points):
        begin, before = edges[-1], distributions[-1]
        steps, gained = forward(
            points[begin:], states, transitions, band, before, begin == 0, reach, best_only, *memory
        )
        after = np.zeros(len(start))
        for entry in range(ends[steps], ends[steps + 1]):
            after[word[entry]] = values[ALPHA, entry]
        edges.append(begin + steps)
        distributions.append(after)
        log_likelihood += gained
    return edges, distributions, log_likelihood


@kernel
def expect_sequences(
    points: Floats,
    spans: Ints,
    states: Floats,
    model: Model,
    reaches: Floats,
    memory: Memory,
    counts: tuple[Floats, Floats, Floats],
    last: Floats,
    sums: Floats,
    errors: Floats,
) -> float:
    """The E step of each sequence points[spans[n, 0]:spans[n, 1]]; returns their log-likelihood.

    Adds to `counts` (the pairs, band pairs and first words of `backward`), to the distribution of
    `last` words, and to each sequence's `sums` and bound on its error.
    """
    start, transitions, band = model
    ends, word, values, scales = memory
    pairs, band_pairs, first = counts
    # A literal False would make Numba compile the kernels that take it a second time.
    best_only, total = bool(0), 0.0
    for n in range(len(spans)):
        sequence, state, reach = points[spans[n, 0] : spans[n, 1]], states[n], reaches[n]
        edges, at_edges, log_likelihood = fill_blocks(
            sequence, state, model, reach, best_only, memory
        )
        total += log_likelihood
        for j in range(len(start)):
            last[j] += at_edges[-1][j]
        beta = np.ones(len(start) + 1)
        for block in range(len(edges) - 2, -1, -1):
            steps, opening = sequence[edges[block] : edges[block + 1]], block == 0
            if block < len(edges) - 2:
                before = at_edges[block]
                forward(steps, state, transitions, band, before, opening, reach, best_only, *memory)
            errors[n] += backward(
                steps, state, transitions, band, beta, opening, ends, word, values, scales,
                pairs, band_pairs, first, sums[n],
            )  # fmt: skip
    return total


@kernel
def trace_back(
    transitions: Floats, current: int, ends: Ints, word: Words, values: Floats, path: Ints
) -> int:
    """Fill `path` for a block of maxima that ends on `current`, with −1 for a look away.

    Returns the word before the block.
    """
    for t in range(len(path) - 1, -1, -1):
        n = ends[t + 1]
        while word[n] != current and n < ends[t + 2] - 1:
            n += 1
        if values[ALPHA, n] > values[MOVED, n]:
            path[t] = -1
            continue
        path[t] = current
        best = -1.0
        for m in range(ends[t], ends[t + 1]):
            value = values[ALPHA, m] * transitions[word[m], path[t]]
            if value > best:
                best, current = value, int(np.int64(word[m]))
    return current
