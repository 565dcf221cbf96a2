"""The E step: what the eyes did in some trials of one text, counted or expected."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from readgaze.core.arrays import Floats, Ints
from readgaze.kernels.lattice import STAYS, SUMS, TIMED, WEIGHT
from readgaze.models.hmm.family import Chain, FamilyDesign
from readgaze.models.hmm.lattice import LEAST_PROBABILITY, Lattice
from readgaze.models.hmm.noise import Emissions, Noise
from readgaze.models.hmm.observations import Observations
from readgaze.models.hmm.theta import MoveCounts

ERROR_PER_STEP = 2e-8
"""The most log-likelihood that leaving out states may cost."""
# Beyond the longest reach a state would lose even to two of the least likely transitions.
_SHORTEST_REACH, _FIRST_REACH, _LONGEST_REACH = 20.0, 26.0, 470.0
# The reach aims this far past what is needed, and falls by 2 or rises by 150 at the most.
_MARGIN = 2.5
_LEAST_EXCESS, _MOST_EXCESS = np.exp(-2 - _MARGIN), np.exp(150 - _MARGIN)


@dataclass(frozen=True)
class Expected:
    trials: Ints
    text: int
    log_likelihood: float
    transitions: Floats
    first: Floats
    """How many trials began on each word."""
    last: Floats
    sums: Floats
    """[trial, word and then away, column]; `kernels.lattice` names the columns."""

    @property
    def durations(self) -> Floats:
        """[word, 3]: fixations, and the sums of log duration and of its square."""
        return self.sums[:, :-1, TIMED:].sum(axis=0)


def trials_by(*keys: Ints) -> list[Ints]:
    """The trials of each combination of the keys, in the keys' order."""
    order = np.lexsort(keys[::-1])
    changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def duration_log_likelihood(durations: Floats, chain: Chain) -> float:
    """Of log durations, from their `Expected.durations`."""
    if chain.log_duration is None:
        return 0.0
    number, sums, squares = durations.T
    squared = squares - 2 * chain.log_duration * sums + number * chain.log_duration**2
    return -0.5 * squared.sum() / chain.duration_spread**2 + number.sum() * _constant(chain)


def _constant(chain: Chain) -> float:
    return -0.5 * np.log(2 * np.pi * chain.duration_spread**2)


class ChainInference:
    """Inference on some observations, under any chains. Holds the noise as it is fitted."""

    def __init__(self, gaze: Observations, paper: bool = False) -> None:
        self.gaze = gaze
        self.emissions = Emissions(gaze, paper) if gaze.word is None else None
        self.noise: Noise | None = self.emissions.first_guess() if self.emissions else None
        self._reach = np.full(len(gaze.trials), _FIRST_REACH)

    def expect(self, trials: Ints, chain: Chain) -> Expected:
        """No probability in `chain` may be below `LEAST_PROBABILITY`."""
        if self.gaze.word is not None:
            return self._count(trials, chain, self.gaze.word)
        size, states = len(chain.start), self._states(trials, chain)
        points, spans = self.gaze.points, self.gaze.offsets[trials[:, None] + (0, 1)]
        lengths = spans[:, 1] - spans[:, 0]
        lattice = Lattice(chain, _FIRST_REACH, lengths.max())
        while True:
            sums = np.zeros((len(trials), size + 1, SUMS))
            log_likelihood, errors = lattice.expect(
                points, spans, states, self._reach[trials], sums
            )
            if self._accurate(trials, errors / (ERROR_PER_STEP * lengths)):
                break
            lattice.clear()
        if chain.log_duration is not None:
            timed = sum(np.isfinite(points[begin:end, 2]).sum() for begin, end in spans)
            log_likelihood += timed * _constant(chain)
        pairs, ends = lattice.take_transitions(), (lattice.first, lattice.last)
        pairs.flat[:: size + 1] += sums[:, :-1, STAYS].sum(axis=0)
        return Expected(trials, self.gaze.text[trials[0]], log_likelihood, pairs, *ends, sums)

    def _accurate(self, trials: Ints, excess: Floats) -> bool:
        """Judge the errors against their limits, and set each trial's reach for next time."""
        reach = self._reach[trials]
        wanted = reach + np.log(np.maximum(np.fmin(excess, _MOST_EXCESS), _LEAST_EXCESS)) + _MARGIN
        self._reach[trials] = np.minimum(np.maximum(wanted, _SHORTEST_REACH), _LONGEST_REACH)
        return bool(((excess <= 1) | (reach >= _LONGEST_REACH)).all())

    def _states(self, trials: Ints, chain: Chain) -> Floats:
        assert self.emissions is not None and self.noise is not None
        return self.emissions.states(self.noise, chain, trials)

    def _count(self, trials: Ints, chain: Chain, words: Ints) -> Expected:
        size = len(chain.start)
        first, last, sums = np.zeros(size), np.zeros(size), np.zeros((len(trials), size + 1, SUMS))
        pairs = []
        for index, trial in enumerate(trials):
            steps = self.gaze.steps(trial)
            word, log_duration = words[steps], self.gaze.points[steps, 2]
            on_text = word >= 0
            pairs.append((word[:-1] * size + word[1:])[on_text[:-1] & on_text[1:]])
            first[word[on_text][0]] += 1
            last[word[on_text][-1]] += 1
            sums[index, :, WEIGHT] = np.bincount(word % (size + 1), minlength=size + 1)
            timed = on_text & np.isfinite(log_duration)
            for power in range(3):
                weights = log_duration[timed] ** power
                sums[index, :, TIMED + power] = np.bincount(word[timed], weights, size + 1)
        made = np.concatenate(pairs)
        log_likelihood = (
            np.log(chain.transitions.ravel()[made]).sum()
            + first @ np.log(chain.start)
            + duration_log_likelihood(sums[:, :-1, TIMED:].sum(axis=0), chain)
        )
        counts = np.bincount(made, minlength=size**2).reshape(size, size).astype(float)
        return Expected(
            trials, self.gaze.text[trials[0]], log_likelihood, counts, first, last, sums
        )

    def update_noise(self, parts: list[tuple[Ints, Floats]]) -> None:
        """The M step for the noise, from the `trials` and `sums` of each `Expected`."""
        if self.emissions is not None and self.noise is not None:
            self.noise = self.emissions.updated(self.noise, parts)

    def lattice(self, trial: int, chain: Chain) -> tuple[Lattice, Floats, Floats]:
        """A lattice for one trial, with the points and states to run it on."""
        points = self.gaze.points[self.gaze.steps(trial)]
        lattice = Lattice(chain, self._reach[trial], len(points))
        return lattice, points, self._states(np.array([trial]), chain)[0]

    def decode(self, trial: int, chain: Chain) -> tuple[Ints, Floats]:
        """The Viterbi path, −1 away from the text, and the posterior of each of its words."""
        lattice, points, states = self.lattice(trial, chain)
        path, posterior = lattice.best_path(points, states), np.zeros(len(points))
        for step, word, probability in lattice.entries(points, states):
            on_path = word == path[step]
            posterior[step[on_path]] = probability[on_path]
        return path, np.where(path >= 0, np.minimum(posterior, 1), np.nan)


def possible(chain: Chain) -> Chain:
    """The chain, changed in place so that nothing is less likely than inference allows."""
    np.maximum(chain.start, LEAST_PROBABILITY, out=chain.start)
    np.maximum(chain.transitions, LEAST_PROBABILITY, out=chain.transitions)
    return chain


def family_counts(design: FamilyDesign, expected: Expected, unit: int = 0) -> MoveCounts:
    """What the parametric family needs to know of an E step."""
    return text_counts(design, expected.text, expected.transitions, expected.durations, unit)


def text_counts(
    design: FamilyDesign, text: int, transitions: Floats, durations: Floats, unit: int = 0
) -> MoveCounts:
    word = np.arange(design.offsets[text], design.offsets[text + 1])
    stays, moves = transitions.diagonal().copy(), design.move_counts(text, transitions)
    return MoveCounts(np.full(len(word), unit), word, stays, moves, durations)


def concatenated(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def joined(parts: Iterable[MoveCounts]) -> MoveCounts:
    return MoveCounts(**concatenated(list(map(vars, parts))))
