"""Estimate θ from counts of moves, for several units at once, shrinking each toward the group.

A unit is a reader, a block or a trial. Its θ is a draw from a normal distribution, whose mean and
variances are estimated too (empirical Bayes, with a Laplace approximation for each unit).
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask, sum_by
from readgaze.core.workers import parallel_map
from readgaze.kernels.moves import add_softmax_derivatives
from readgaze.models.hmm.family import FamilyDesign

_MOST_STEPS, _GROUP_STEPS, _MOST_HALVINGS = 100, 6, 30
_SETTLED = 0.01
"""A step this small, in standard errors, ends the search."""
_FINISHED = 1e-4
"""A unit whose step is this small stays where it is, while the others go on."""
_LONGEST_STEP, _WIDEST_DEVIATION = 2.0, 1.5
_ROWS_PER_THREAD = 20_000
# With few readers the data say little about their variance, and an estimate of 0 would give
# intervals of no width. So it counts one more reader, who is this far from the mean.
_USUAL_DEVIATIONS = {"move": 0.6, "effect": 0.15}
_LEAST_DURATION_VARIANCE = 0.01


@dataclass(frozen=True)
class MoveCounts:
    """What each unit did on each word, counted or expected. The rows are in order of unit."""

    unit: Ints
    word: Ints
    stays: Floats
    moves: Floats
    """[row, move]"""
    durations: Floats
    """[row, 3]: the number of fixations, and the sums of log duration and of its square."""

    def of_units(self, kept: Mask) -> "MoveCounts":
        """These units alone, numbered anew."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept[self.unit])
        unit, *others = (values.take(rows, axis=0) for values in vars(self).values())
        return MoveCounts((kept.cumsum() - 1)[unit], *others)

    def pooled(self) -> "MoveCounts":
        """All units as one."""
        word, row = np.unique(self.word, return_inverse=True)
        stays, moves, durations = (
            sum_by(row, values, len(word)) for values in (self.stays, self.moves, self.durations)
        )
        return MoveCounts(np.zeros_like(word), word, stays, moves, durations)


@dataclass(frozen=True)
class Group:
    """The distribution of θ over units, and how well its mean is known."""

    mean: Floats
    variance: Floats
    mean_covariance: Floats = field(default_factory=lambda: np.zeros((1, 1)))

    def log_density(self, theta: Floats) -> Floats:
        return -0.5 * ((theta - self.mean) ** 2 / self.variance).sum(axis=-1)


def vague_group(design: FamilyDesign) -> Group:
    """A prior that only keeps θ finite when a move never occurs."""
    usual = {"previous": -1.5, "regression": -2.5, "far": -3.0, "duration_spread": -1.0}
    usual |= {"duration": 5.3, "stay": -1.5 if design.family.step is None else 5.5}
    usual |= {"skip": -0.5, "skip_distance": -3.0, "regression_distance": -3.0}
    mean = np.array([usual.get(name, 0.0) for name in design.names])
    return Group(mean, np.full(len(mean), 3.0**2))


@dataclass(frozen=True)
class Derivatives:
    """Of each unit's log-likelihood."""

    value: Floats
    gradient: Floats
    information: Floats


def derivatives(design: FamilyDesign, counts: MoveCounts, theta: Floats) -> Derivatives:
    units, size = theta.shape
    gradient, information = np.zeros((units, size)), np.zeros((units, size, size))
    value = _add_moves(design, counts, theta, gradient, information)
    terms = design.word_terms[counts.word]

    def linear(part: slice) -> Floats:
        return np.einsum("ra,ra->r", terms, theta[:, part].take(counts.unit, axis=0))

    def total(values: Floats) -> Floats:
        return sum_by(counts.unit, values, units)

    def add(part: slice, slope: Floats, curvature: Floats) -> None:
        for a, first in enumerate(terms.T, part.start):
            gradient[:, a] = total(slope * first)
            for b, second in enumerate(terms.T[: a - part.start + 1], part.start):
                information[:, a, b] = information[:, b, a] = total(curvature * first * second)

    stays = counts.stays * (design.place + design.after > 0)[counts.word]
    steps = stays + counts.moves.sum(axis=1)
    logit = np.clip(linear(design.stay) + design.stay_offset, -600, 600)
    odds = np.exp(logit)
    alpha = odds / (1 + odds)
    value += total(stays * logit - steps * np.log1p(odds))
    add(design.stay, stays - steps * alpha, steps * alpha * (1 - alpha))

    if design.family.step is None:
        fixations, sums, squares = counts.durations.T
        mean, precision = linear(design.duration), np.exp(-2 * theta[:, -1])
        number = total(fixations)
        # One more fixation with a small residual keeps the spread above 0 if all are equal.
        squared = total(squares - 2 * mean * sums + fixations * mean**2)
        squared = precision * (squared + _LEAST_DURATION_VARIANCE * (number > 0))
        value -= 0.5 * squared + number * theta[:, -1]
        weight = precision[counts.unit]
        add(design.duration, weight * (sums - fixations * mean), weight * fixations)
        gradient[:, -1], information[:, -1, -1] = squared - number, squared + number
    return Derivatives(value, gradient, information)


def _add_moves(
    design: FamilyDesign, counts: MoveCounts, theta: Floats, gradient: Floats, information: Floats
) -> Floats:
    units, part = len(theta), design.moves
    weights = np.ascontiguousarray(theta[:, part])
    value, slopes = np.zeros(units), np.zeros(weights.shape)
    curvatures = np.zeros((*weights.shape, weights.shape[1]))
    starts = np.searchsorted(counts.unit, np.arange(units + 1))

    def add(share: tuple[int, int]) -> None:
        for unit in range(*share):
            rows = slice(starts[unit], starts[unit + 1])
            value[unit] = add_softmax_derivatives(
                *(design.move_terms, design.possible, counts.word[rows], counts.moves[rows]),
                *(weights[unit], slopes[unit], curvatures[unit]),
            )

    cuts = sorted({0, *counts.unit[::_ROWS_PER_THREAD].tolist(), units})
    parallel_map(add, list(pairwise(cuts)), threads=True)
    gradient[:, part], information[:, part, part] = slopes, curvatures
    return value


def newton_step(theta: Floats, at: Derivatives, group: Group) -> tuple[Floats, Floats]:
    """Each unit's step toward the mode of its posterior, and the step's size in standard errors."""
    slope = at.gradient - (theta - group.mean) / group.variance
    precision = at.information + np.diag(1 / group.variance)
    step = np.linalg.solve(precision, slope[..., None])[..., 0]
    size = np.sqrt(np.abs((step * slope).sum(axis=1)))
    return step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1), size


def fit_theta(
    design: FamilyDesign,
    counts: MoveCounts,
    theta: Floats,
    group: Group,
    *,
    learn_group: bool = False,
    most_steps: int = _MOST_STEPS,
) -> tuple[Floats, Derivatives, Group]:
    """Climb from `theta` [unit, parameter] to each unit's most probable θ."""
    at = derivatives(design, counts, theta)
    for iteration in range(most_steps):
        learning = learn_group and iteration < _GROUP_STEPS
        if learning:
            group = updated_group(design, theta, at, group)
        step, size = newton_step(theta, at, group)
        if size.max() < _SETTLED and not learning:
            break
        before = at.value + group.log_density(theta)
        trying = ~(size < _FINISHED) | learning
        step[~trying] = 0
        for _ in range(_MOST_HALVINGS):
            tried = derivatives(design, counts.of_units(trying), (theta + step)[trying])
            for name, values in vars(tried).items():
                getattr(at, name)[trying] = values
            trying &= ~(at.value + group.log_density(theta + step) >= before - 1e-9)
            if not trying.any():
                break
            step[trying] /= 2
        theta = theta + step
    return theta, at, group


def is_settled(theta: Floats, at: Derivatives, group: Group) -> bool:
    """Whether each unit's θ is its most probable one."""
    return bool(newton_step(theta, at, group)[1].max() < _SETTLED)


def pooled_theta(design: FamilyDesign, counts: MoveCounts, start: Floats | None = None) -> Floats:
    """One θ for all units."""
    vague = vague_group(design)
    start = vague.mean if start is None else start
    return fit_theta(design, counts.pooled(), start[None], vague)[0][0]


def first_group(design: FamilyDesign, mean: Floats) -> Group:
    """Readers differ more in how often they make each move than in the effects of words."""
    effects = tuple(f"_{name}" for name in design.family.properties)
    kinds = (
        "effect" if name.endswith(effects) or name.startswith("duration") else "move"
        for name in design.names
    )
    return Group(mean, np.array([_USUAL_DEVIATIONS[kind] for kind in kinds]) ** 2)


def updated_group(design: FamilyDesign, theta: Floats, at: Derivatives, group: Group) -> Group:
    """A better estimate of the group, taking each unit's log-likelihood as quadratic."""
    pull = at.gradient + np.einsum("uab,ub->ua", at.information, theta)
    variance, vague, usual = group.variance, vague_group(design), first_group(design, group.mean)
    for _ in range(3):
        weight = 1 / variance
        covariance = np.linalg.inv(at.information + np.diag(weight))
        alone = np.einsum("uab,ub->ua", covariance, pull)
        kept = covariance * weight
        precision = weight[:, None] * (len(theta) * np.eye(len(weight)) - kept.sum(axis=0))
        mean_covariance = np.linalg.inv(precision + np.diag(1 / vague.variance))
        mean = mean_covariance @ (weight * alone.sum(axis=0) + vague.mean / vague.variance)
        deviations = alone + kept @ mean - mean
        # MacKay's update: squared deviations over the number of units that the data determine.
        moved = kept - np.eye(len(weight))
        uncertain = np.einsum("uaa->a", covariance) + (moved @ mean_covariance * moved).sum((0, 2))
        determined = np.maximum(len(theta) - weight * uncertain, 0)
        used = variance
        variance = ((deviations**2).sum(axis=0) + usual.variance) / (determined + 1)
        variance = np.minimum(variance, _WIDEST_DEVIATION**2)
    # The quadratic holds only nearby.
    shift = (mean - group.mean) / max(np.abs(mean - group.mean).max() / _LONGEST_STEP * 4, 1)
    return Group(group.mean + shift, used, mean_covariance)


def posterior_covariance(information: Floats, group: Group) -> Floats:
    """[unit, parameter, parameter], allowing for the error in the group's mean."""
    covariance: Floats = np.linalg.inv(information + np.diag(1 / group.variance)).astype(float)
    if not group.mean_covariance.any():
        return covariance
    kept = covariance / group.variance
    return covariance + kept @ group.mean_covariance @ kept.transpose(0, 2, 1)
