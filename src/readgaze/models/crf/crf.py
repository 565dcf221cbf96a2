"""A linear-chain CRF with two labels: fitting, marginals and the best path."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from readgaze.core.arrays import Floats, Ints
from readgaze.kernels.chain import chain_best_path, chain_expectations
from readgaze.models.crf.design import CrfDesign, LabelCounts, Weights
from readgaze.models.crf.newton import Newton
from readgaze.models.crf.objective import SCORE_LIMIT, Penalty, loss

TOLERANCE = 1e-6
MAX_ITERATIONS = 500
_HALVINGS = 30
_TINY = 1e-12


@dataclass(frozen=True)
class Fit:
    weights: Weights
    penalty: Penalty
    objective: float
    iterations: int
    converged: bool


def marginals(scores: Floats, transitions: Floats, offsets: Ints) -> Floats:
    """The probability that each word is skipped, never exactly 0 or 1."""
    odds, once = np.exp(np.clip(scores, -SCORE_LIMIT, SCORE_LIMIT)), np.ones(len(offsets) - 1)
    p = chain_expectations(odds, np.exp(transitions), offsets[:-1], offsets[1:], once)[1]
    return np.clip(p, _TINY, 1 - _TINY)


def load_kernels() -> None:
    """Numba sets itself up at the first call of a kernel, which can be got over with early."""
    marginals(np.zeros(1), np.zeros((2, 2)), np.arange(2))


def best_path(scores: Floats, transitions: Floats, offsets: Ints) -> NDArray[np.int8]:
    return chain_best_path(scores, transitions, offsets)


def fit(
    design: CrfDesign,
    counts: LabelCounts,
    penalty: Penalty,
    start: Weights | None = None,
    *,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """Minimise the objective by proximal Newton steps, each halved until it delivers.

    It has converged when a step over all the features promises less than `tolerance` of the
    objective.
    """
    weights = design.zeros() if start is None else start
    scores = design.scores(weights)
    current = loss(scores, weights.transitions, counts)
    objective = current.value + penalty.of(weights)
    newton = Newton(design, counts, penalty, weights)
    for iteration in range(1, max_iterations + 1):
        enough = tolerance * max(objective, 1.0)
        target, promised = newton.target(weights, current, enough)
        change = design.scores(target) - scores
        for step in 0.5 ** np.arange(_HALVINGS):
            trial = target if step == 1 else _between(weights, target, step)
            with np.errstate(over="ignore"):
                reached = loss(scores + step * change, trial.transitions, counts)
            value = reached.value + penalty.of(trial)
            if objective - value >= 0.25 * step * promised:
                weights, scores, current, objective = trial, scores + step * change, reached, value
                break
        else:
            return Fit(weights, penalty, objective, iteration, promised < enough)
        if promised < enough:
            return Fit(weights, penalty, objective, iteration, True)
    return Fit(weights, penalty, objective, max_iterations, False)


def _between(old: Weights, new: Weights, share: float) -> Weights:
    return Weights(*(was + share * (now - was) for was, now in zip(old, new, strict=True)))
