"""Inference in a linear chain with two labels.

A labelling y of a chain has the weight  Π odds[i]^y[i] · Π moves[y[i-1], y[i]].
"""

import math

import numpy as np

from readgaze.kernels.compile import kernel


@kernel
def chain_expectations(
    odds: np.ndarray, moves: np.ndarray, starts: np.ndarray, stops: np.ndarray, counts: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Sum over the chains [starts[c], stops[c]), each taken counts[c] times. They may overlap.

    Returns the log normaliser, the expected number of 1s at each position, and the expected
    number of each of the 2 × 2 moves.
    """
    expected = np.zeros(len(odds))
    pairs = np.zeros((2, 2))
    before_zero = np.empty(len(odds))
    before_one = np.empty(len(odds))
    m00, m01, m10, m11 = moves[0, 0], moves[0, 1], moves[1, 0], moves[1, 1]
    log_normaliser = 0.0
    for chain in range(len(starts)):
        start, stop, count = starts[chain], stops[chain], counts[chain]
        # Forward: (zero, one) ∝ P(y[i] | positions up to i), rescaled only when it must be.
        # before_b[i] = P(y[i-1] = 1 | y[i] = b).
        zero, one = 1.0, odds[start]
        log_scale = 0.0
        for i in range(start + 1, stop):
            total = zero + one
            if total > 1e40 or total < 1e-40:
                log_scale += math.log(total)
                zero /= total
                one /= total
            to_zero = zero * m00 + one * m10
            to_one = zero * m01 + one * m11
            before_zero[i] = one * m10 / to_zero
            before_one[i] = one * m11 / to_one
            zero, one = to_zero, to_one * odds[i]
        log_normaliser += count * (log_scale + math.log(zero + one))

        # Backward: P(y[i-1] = 1) = Σ_b P(y[i] = b) · before_b[i].
        p = one / (zero + one)
        one_zero = one_one = any_one = 0.0
        for i in range(stop - 1, start, -1):
            expected[i] += count * p
            into_zero = (1.0 - p) * before_zero[i]
            into_one = p * before_one[i]
            one_zero += into_zero
            one_one += into_one
            any_one += p
            p = into_zero + into_one
        expected[start] += count * p
        pairs[0, 0] += count * (stop - start - 1 - any_one - one_zero)
        pairs[0, 1] += count * (any_one - one_one)
        pairs[1, 0] += count * one_zero
        pairs[1, 1] += count * one_one
    return log_normaliser, expected, pairs


@kernel
def chain_best_path(scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The likeliest labelling of each chain, given the logs of `odds` and `moves`. Ties go to 0."""
    path = np.zeros(len(scores), np.int8)
    best_before = np.zeros((len(scores), 2), np.int8)
    for chain in range(len(offsets) - 1):
        start, stop = offsets[chain], offsets[chain + 1]
        # lead = best score ending in 1, less the best ending in 0.
        lead = scores[start]
        for i in range(start + 1, stop):
            to_zero = max(transitions[0, 0], lead + transitions[1, 0])
            to_one = max(transitions[0, 1], lead + transitions[1, 1])
            best_before[i, 0] = to_zero > transitions[0, 0]
            best_before[i, 1] = to_one > transitions[0, 1]
            lead = to_one + scores[i] - to_zero
        path[stop - 1] = lead > 0
        for i in range(stop - 1, start, -1):
            path[i - 1] = best_before[i, path[i]]
    return path
