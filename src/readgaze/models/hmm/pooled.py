"""One θ for all readers of a study, by EM: where both the text and the reader model begin."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass

import numpy as np

from readgaze.core.arrays import Floats, Ints
from readgaze.core.progress import track
from readgaze.core.workers import job_count
from readgaze.models.hmm.expectation import (
    ChainInference,
    Expected,
    family_counts,
    joined,
    possible,
    trials_by,
)
from readgaze.models.hmm.family import FINAL_WORDS, Chain, FamilyDesign, geometric_start
from readgaze.models.hmm.observations import Observations
from readgaze.models.hmm.options import Stopping
from readgaze.models.hmm.shrinkage import Tally
from readgaze.models.hmm.theta import pooled_theta, vague_group

# This fit only says where to start from and what to shrink to, so it needs little precision.
_ROUGHLY = Stopping(max_iter=30, tol=1e-4)
_START_ANYWHERE = 0.05
_START_RATES = np.arange(1, 20) / 20
_STEPS_PER_TASK, _MOST_TASKS = 2000, 16

Expect = Callable[[list[Chain]], list[Expected]]
"""From a chain for each text to the E step of each of `tasks_of`."""


@dataclass(frozen=True)
class Pooled:
    theta: Floats
    start_rate: float
    """Of the geometric distribution of the first word."""
    ending: Floats
    """The probability that reading ends on leaving the last word, the one before, and so on."""


def climb(
    iterate: Callable[[Expect], float],
    inference: ChainInference,
    stopping: Stopping,
    description: str,
) -> tuple[list[float], bool]:
    """Repeat an iteration that returns the objective before it, and say whether that settled."""
    gaze = inference.gaze
    with expecting(inference) as expect:
        if gaze.word is not None:
            # With nothing hidden, one iteration reaches the top.
            return [iterate(expect)], True
        history: list[float] = []
        for _ in track(range(stopping.max_iter), description):
            history.append(iterate(expect))
            gain = history[-1] - history[-2] if len(history) > 1 else np.inf
            if stopping.tol and gain < stopping.tol * gaze.observations.sum():
                return history, True
    return history, False


def family_chain(design: FamilyDesign, theta: Floats, text: int, start_rate: float) -> Chain:
    words = design.offsets[text + 1] - design.offsets[text]
    return possible(design.chain(theta, text, geometric_start(words, start_rate, _START_ANYWHERE)))


def tasks_of(gaze: Observations) -> list[Ints]:
    """Each text's trials in a few even shares, cut the same way whatever the number of cores."""
    tasks = []
    for trials in trials_by(gaze.text):
        steps = (gaze.offsets[trials + 1] - gaze.offsets[trials]).sum()
        shares = min(len(trials), steps // _STEPS_PER_TASK, _MOST_TASKS // len(gaze.texts))
        tasks += np.array_split(trials, max(shares, 1))
    return tasks


@contextmanager
def expecting(inference: ChainInference) -> Iterator[Expect]:
    """The E step of all trials, for as many iterations as the block lasts.

    It keeps its threads, since to start them takes a good part of a small study's iteration.
    """
    tasks, text = tasks_of(inference.gaze), inference.gaze.text
    with ThreadPoolExecutor(job_count()) as pool:

        def expect(chains: list[Chain]) -> list[Expected]:
            jobs = [(copy_context(), task, chains[text[task[0]]]) for task in tasks]
            return list(pool.map(lambda job: job[0].run(inference.expect, *job[1:]), jobs))

        yield expect


def fit_pooled(inference: ChainInference, design: FamilyDesign) -> Pooled:
    """Fits the noise in `inference` too."""
    gaze, vague = inference.gaze, vague_group(design)
    theta, start_rate, ending = vague.mean, 0.5, np.zeros(FINAL_WORDS)

    def iterate(expect: Expect) -> float:
        nonlocal theta, start_rate, ending
        chains = [family_chain(design, theta, text, start_rate) for text in range(len(gaze.texts))]
        parts = expect(chains)
        objective = sum(part.log_likelihood for part in parts) + vague.log_density(theta)
        theta = pooled_theta(design, joined(family_counts(design, part) for part in parts), theta)
        start_rate, ending = _start_rate(parts), ending_rates(parts)
        inference.update_noise([(part.trials, part.sums) for part in parts])
        return float(objective)

    climb(iterate, inference, _ROUGHLY, "Fitting θ")
    return Pooled(theta, start_rate, ending)


def _start_rate(parts: list[Expected]) -> float:
    by_size: dict[int, Floats] = {}
    for part in parts:
        by_size[len(part.first)] = by_size.get(len(part.first), 0) + part.first
    fits = [
        sum(
            first @ np.log(geometric_start(size, rate, _START_ANYWHERE))
            for size, first in by_size.items()
        )
        for rate in _START_RATES
    ]
    return float(_START_RATES[np.array(fits).argmax()])


def ending_rates(parts: Sequence[Expected | Tally]) -> Floats:
    ended, left = np.zeros(FINAL_WORDS), np.zeros(FINAL_WORDS)
    ended[0] = 0.5
    for part in parts:
        final = np.arange(len(part.last))[::-1][:FINAL_WORDS]
        ended[: len(final)] += part.last[final]
        left[: len(final)] += part.transitions[final].sum(axis=1) - part.transitions[final, final]
    return ended / (ended + left + 0.5)
