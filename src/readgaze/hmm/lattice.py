"""Inference for one sequence, in memory that does not grow with its length.

The forward pass keeps only the distribution at the start of each block, and the backward pass
computes each block again from there.
"""

from collections.abc import Iterator

import numpy as np

from readgaze.kernels import lattice as kernels
from readgaze.study.arrays import Floats, Ints

LEAST_PROBABILITY = 1e-100
"""No transition or start may be less likely, so that every sequence stays possible."""
ENTRIES = 1 << 19
_NO_POSTERIOR = np.empty((0, 0))


class Lattice:
    """Working memory for one thread. See `kernels.lattice` for the model and for `states`."""

    def __init__(self, start: Floats, transitions: Floats, reach: float, steps: int) -> None:
        self.start, self.transitions, self.reach = start, transitions, reach
        entries = max(min(ENTRIES, (steps + 3) * len(start)), 3 * len(start) + 1)
        steps = max(min(steps, ENTRIES // 4), 1)
        self._arrays = (
            np.empty(steps + 2, np.int64),
            np.empty(entries, np.uint32),
            np.empty((3, entries)),
        )
        self._scales = np.empty((steps, 2))
        self.log_likelihood = 0.0
        self.last = start
        """The distribution after the last point."""

    def _blocks_backwards(self, points: Floats, states: Floats, best_only: bool) -> Iterator[slice]:
        """Run forward, then yield the blocks last to first, each while it is in the lattice."""

        def fill(begin: int, before: Floats) -> tuple[int, float]:
            return kernels.forward(
                *(points[begin:], states, self.transitions, before, begin == 0, self.reach),
                *(best_only, *self._arrays, self._scales),
            )

        ends, word, values = self._arrays
        blocks, begin = [], 0
        self.log_likelihood, self.last = 0.0, self.start
        while begin < len(points):
            steps, gained = fill(begin, self.last)
            blocks.append((slice(begin, begin + steps), self.last))
            entries = slice(ends[steps], ends[steps + 1])
            self.last = np.zeros(len(self.start))
            self.last[word[entries]] = values[kernels.ALPHA, entries]
            self.log_likelihood += gained
            begin += steps
        for block, before in reversed(blocks):
            if block.stop < len(points):
                fill(block.start, before)
            yield block

    def expect(
        self, points: Floats, states: Floats, pairs: Floats, first: Floats, sums: Floats
    ) -> float:
        """Add to the sums of the E step. Returns a bound on the log-likelihood's error."""
        beta = np.ones(len(self.start) + 1)
        return sum(
            self._backward(points, states, block, beta, pairs, first, sums, _NO_POSTERIOR)
            for block in self._blocks_backwards(points, states, False)
        )

    def posteriors(self, points: Floats, states: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield the steps of each block, from the last, and their posterior [step, word]."""
        size = len(self.start)
        beta, unused = np.ones(size + 1), (np.zeros((size, size)), np.zeros(size))
        sums = np.zeros((size + 1, 7))
        for block in self._blocks_backwards(points, states, False):
            posterior = np.zeros((block.stop - block.start, size))
            self._backward(points, states, block, beta, *unused, sums, posterior)
            yield block, posterior

    def _backward(
        self, points: Floats, states: Floats, block: slice, beta: Floats, *outputs: Floats
    ) -> float:
        return kernels.backward(
            *(points[block], states, self.transitions, beta, block.start == 0),
            *(*self._arrays, self._scales, *outputs),
        )

    def best_path(self, points: Floats, states: Floats) -> Ints:
        """The Viterbi path, with −1 where the gaze is away from the text."""
        path, current = np.empty(len(points), np.int64), 0
        for block in self._blocks_backwards(points, states, True):
            if block.stop == len(points):
                current = int(self.last.argmax())
            current = kernels.trace_back(self.transitions, current, *self._arrays, path[block])
        return path
