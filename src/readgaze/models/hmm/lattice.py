"""Inference for sequences under one chain, in memory that does not grow with their length.

Each step looks only at the words that are plausible for its gaze. The backward pass bounds the
likelihood that is lost so, and `expectation` widens the search until that is under its
`ERROR_PER_STEP`.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from readgaze.core.arrays import Floats, Ints
from readgaze.kernels import lattice as kernels
from readgaze.kernels.sequences import expect_sequences, fill_blocks, trace_back
from readgaze.models.hmm.family import Chain

LEAST_PROBABILITY = 1e-100
"""No transition or start may be less likely, so that every sequence stays possible."""
ENTRIES = 1 << 19


@cache
def _band_cells(size: int) -> tuple[Ints, Ints, Ints]:
    """The row, the place in the band and the column of each cell of a matrix that is in it."""
    target = np.arange(size)[:, None] + np.arange(kernels.BAND) - kernels.BEHIND
    source, place = np.nonzero((target >= 0) & (target < size))
    return source, place, target[source, place]


class Lattice:
    """Working memory for one thread. See `kernels.lattice` for the model and for `states`."""

    def __init__(self, chain: Chain, reach: float, steps: int) -> None:
        start = self.start = chain.start
        self.transitions, self.reach = chain.transitions, reach
        self._band = np.empty((0, 0))
        if chain.far is not None:
            source, place, target = _band_cells(len(start))
            self._band = np.zeros((len(start), kernels.BAND + 1))
            self._band[source, place] = chain.transitions[source, target] - chain.far[source]
            self._band[:, -1] = chain.far
        self.clear()
        entries = max(min(ENTRIES, (steps + 3) * len(start)), 3 * len(start) + 1)
        steps = max(min(steps, ENTRIES // 4), 1)
        self._model = start, self.transitions, self._band
        self._memory = (
            np.empty(steps + 2, np.int64),
            np.empty(entries, np.uint32),
            np.empty((3, entries)),
            np.empty((steps, 2)),
        )

    def _blocks_backwards(self, points: Floats, states: Floats, best_only: bool) -> Iterator[slice]:
        """Run forward, then yield the blocks last to first, each while it is in the lattice."""
        settings = self.reach, best_only
        edges, at_edges, _ = fill_blocks(points, states, self._model, *settings, self._memory)
        self.last = at_edges[-1]
        for number in reversed(range(len(edges) - 1)):
            block = slice(edges[number], edges[number + 1])
            if block.stop < len(points):
                given = points[block], states, self.transitions, self._band, at_edges[number]
                arguments = (*given, number == 0, *settings, *self._memory)
                kernels.forward(*arguments)
            yield block

    def clear(self) -> None:
        """Forget what `expect` has added up."""
        self._pairs, self._band_pairs = np.zeros(self.transitions.shape), np.zeros(self._band.shape)
        self.first, self.last = np.zeros((2, len(self.start)))
        """The posteriors of the first and the last word, summed over sequences."""

    def expect(
        self, points: Floats, spans: Ints, states: Floats, reaches: Floats, sums: Floats
    ) -> tuple[float, Floats]:
        """The E step of the sequences at `spans`, each with its own states, reach and sums.

        Returns their log-likelihood, and a bound on each one's share of its error.
        """
        errors, counts = np.zeros(len(spans)), (self._pairs, self._band_pairs, self.first)
        outputs = counts, self.last, sums, errors
        total = expect_sequences(
            points, spans, states, self._model, reaches, self._memory, *outputs
        )
        return total, errors

    def take_transitions(self) -> Floats:
        """The expected transitions of all sequences. With `Chain.far`, only a row's total of far
        moves is exact: they are spread over the row."""
        pairs, size = self._pairs, len(self.start)
        if self._band_pairs.any():
            source, place, target = _band_cells(size)
            far = np.maximum(self._band_pairs[:, -1] - self._band_pairs[:, :-1].sum(axis=1), 0)
            far /= np.maximum(size - np.bincount(source), 1)
            pairs += far[:, None]
            pairs[source, target] += self._band_pairs[source, place] - far[source]
        pairs *= self.transitions
        return pairs

    def entries(self, points: Floats, states: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield, a block at a time, the step, word and posterior of each word that is in play."""
        size, (ends, word, values, _) = len(self.start), self._memory
        beta, sums = np.ones(size + 1), np.zeros((size + 1, kernels.SUMS))
        for block in self._blocks_backwards(points, states, False):
            kernels.backward(
                *(points[block], states, self.transitions, self._band, beta, block.start == 0),
                *self._memory,
                *(self._pairs, self._band_pairs, self.first, sums),
            )
            edges = ends[1 : block.stop - block.start + 2]
            steps = np.repeat(np.arange(block.start, block.stop), np.diff(edges))
            held = slice(edges[0], edges[-1])
            yield steps, word[held].astype(np.int64), values[kernels.EMISSION, held]

    def posteriors(self, points: Floats, states: Floats) -> Floats:
        """[step, word]"""
        posterior = np.zeros((len(points), len(self.start)))
        for step, word, probability in self.entries(points, states):
            posterior[step, word] = probability
        return posterior

    def best_path(self, points: Floats, states: Floats) -> Ints:
        """The Viterbi path, with −1 where the gaze is away from the text."""
        path, current = np.empty(len(points), np.int64), 0
        for block in self._blocks_backwards(points, states, True):
            if block.stop == len(points):
                current = int(self.last.argmax())
            current = trace_back(self.transitions, current, *self._memory[:3], path[block])
        return path
