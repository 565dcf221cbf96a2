"""The reader model: θ for each reader, block or trial, shared over its pages."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from readgaze.errors import InputError
from readgaze.hmm.expectation import Inference, family_counts, joined, trials_by
from readgaze.hmm.family import Design, Family, property_values
from readgaze.hmm.observations import Observations
from readgaze.hmm.options import Stopping
from readgaze.hmm.pooled import Pooled, family_chain, fit_pooled
from readgaze.hmm.theta import (
    Counts,
    Derivatives,
    Group,
    derivatives,
    first_group,
    fit_theta,
    newton_step,
    posterior_covariance,
    sum_by,
    updated_group,
    vague_group,
)
from readgaze.parallel import parallel_map
from readgaze.progress import track
from readgaze.study.arrays import Floats, Ints

_OPENING_ITERATIONS = 3
_NUDGE = 1e-3
_LEAST_KEPT_INFORMATION = 0.05


@dataclass(frozen=True)
class ReaderModel:
    """A population of readers: enough to fit a new one, or to draw one."""

    family: Family
    names: tuple[str, ...]
    mean: Floats
    covariance: Floats
    """Of θ between readers, or between whatever units the model was fitted to."""
    start_rate: float
    ending: Floats

    def __repr__(self) -> str:
        kind = (
            "fixations" if self.family.step is None else f"samples {self.family.step:.3g} ms apart"
        )
        rows = zip(self.names, self.mean, np.sqrt(self.covariance.diagonal()), strict=True)
        lines = [f"  {name:<22}{mean:7.2f} ± {deviation:.2f}" for name, mean, deviation in rows]
        return "\n".join([f"ReaderModel of {kind}; θ and its spread between readers:", *lines])


@dataclass(frozen=True)
class ReaderFit:
    model: ReaderModel
    units: pl.DataFrame
    """The labels of each unit, with its number of `trials` and of `observations`."""
    theta: Floats
    """[unit, parameter], in the order of `model.names`."""
    covariance: Floats
    """[unit, parameter, parameter]: the uncertainty of each unit's θ."""
    design: Design
    counts: Counts
    inference: Inference
    converged: bool


def fit_readers(
    seen: Observations,
    labels: pl.DataFrame,
    family: Family | ReaderModel,
    *,
    language: str | None = None,
    stopping: Stopping | None = None,
) -> ReaderFit:
    """Fit θ to each distinct row of `labels`, which has a row for each of `seen.trials`.

    Given a `Family`, the group that the units are shrunk toward is learnt from them. Given a
    `ReaderModel`, it is that model's; for assigned fixations a unit's θ then rests on its own
    trials alone.
    """
    known = family if isinstance(family, ReaderModel) else None
    family = family.family if isinstance(family, ReaderModel) else family
    if (family.step is None) != (seen.step is None):
        raise InputError("A model of samples does not fit fixations, nor the other way round.")
    design = Design(seen.words, family, property_values(seen.words, family, language))
    units, unit = _units(labels, np.diff(seen.offsets))
    inference, stopping = Inference(seen), stopping or Stopping()
    if known is None or seen.word is None:
        pooled = fit_pooled(inference, design, stopping)
    if known is None:
        group = first_group(pooled.theta)
    else:
        pooled = Pooled(known.mean, known.start_rate, known.ending, [], True)
        group = Group(known.mean, known.covariance.diagonal().copy())

    theta = np.tile(group.mean, (len(units), 1))
    if seen.word is None:
        search = _HiddenSearch(inference, design, unit, pooled.start_rate, known is None)
        theta, at, group, counts, converged = search.run(theta, group, stopping)
    else:
        counts, converged = count_words(seen, design, unit, seen.word), True
        theta, at, group = fit_theta(design, counts, theta, group, learn_group=known is None)
    covariance = posterior_covariance(at.information, group)
    model = known or ReaderModel(
        *(family, tuple(design.names), group.mean, _between(theta, covariance, group)),
        *(pooled.start_rate, pooled.ending),
    )
    converged = converged and pooled.converged
    return ReaderFit(model, units, theta, covariance, design, counts, inference, converged)


def _units(labels: pl.DataFrame, steps: Ints) -> tuple[pl.DataFrame, Ints]:
    keys = labels.columns
    units = (
        labels.with_columns(observations=steps)
        .group_by(keys, maintain_order=True)
        .agg(pl.len().cast(pl.Int64).alias("trials"), pl.col("observations").sum())
    )
    numbered = units.select(keys).with_row_index("unit number")
    unit = labels.join(numbered, on=keys, nulls_equal=True, maintain_order="left")["unit number"]
    return units, unit.to_numpy().astype(np.int64)


def _between(theta: Floats, covariance: Floats, group: Group) -> Floats:
    """The group's variances, with the correlations that the units' estimates show."""
    deviations = theta - group.mean
    scatter = deviations.T @ deviations + np.diag(np.einsum("uaa->a", covariance))
    scale = np.sqrt(group.variance / scatter.diagonal())
    return scatter * np.outer(scale, scale)


def count_words(seen: Observations, design: Design, unit: Ints, place: Ints) -> Counts:
    """The counts of fixations whose words are known, for all trials at once."""
    trial = np.repeat(np.arange(len(unit)), np.diff(seen.offsets))
    on_text = place >= 0
    linked = np.append(on_text[1:] & (np.diff(trial) == 0), False)[on_text]
    distance = np.append(np.diff(place), 0)[on_text]
    word = (design.offsets[seen.text][trial] + place)[on_text]
    keys, row = np.unique(unit[trial[on_text]] * len(design.words) + word, return_inverse=True)

    kinds, moved = design.possible.shape[1], linked & (distance != 0)
    moves = np.bincount(
        row[moved] * kinds + design.move_of(distance[moved]), None, len(keys) * kinds
    )
    log_duration = seen.points[on_text, 2]
    powers = np.column_stack([np.isfinite(log_duration), log_duration, log_duration**2])
    return Counts(
        *np.divmod(keys, len(design.words)),
        np.bincount(row, linked & (distance == 0), len(keys)),
        moves.reshape(-1, kinds).astype(float),
        sum_by(row, np.nan_to_num(powers), len(keys)),
    )


@dataclass(frozen=True)
class _HiddenSearch:
    """EM for the units' θ when the words are hidden.

    Expected counts overstate what the data tell, so the information that hiding the words loses
    is measured too (Oakes's identity, by differences). It gives the standard errors and the
    group's variance, and lengthens EM's steps to Newton's.
    """

    inference: Inference
    design: Design
    unit: Ints
    start_rate: float
    learn_group: bool

    def expect(self, theta: Floats, *, fit_noise: bool = False) -> tuple[Counts, Floats]:
        """The expected counts, and each unit's log-likelihood."""
        seen = self.inference.seen

        def one_text(trials: Ints) -> tuple[Counts, float, Floats]:
            unit, text = self.unit[trials[0]], seen.text[trials[0]]
            chain = family_chain(self.design, theta[unit], text, self.start_rate)
            expected = self.inference.expect(trials, chain)
            return (
                family_counts(self.design, expected, unit),
                expected.log_likelihood,
                expected.sums,
            )

        tasks = trials_by(self.unit, seen.text)
        shares = [tasks[first : first + 32] for first in range(0, len(tasks), 32)]
        done = parallel_map(lambda share: list(map(one_text, share)), shares, threads=True)
        counts, values, sums = zip(*(part for share in done for part in share), strict=True)
        if fit_noise:
            self.inference.update_noise(list(zip(tasks, sums, strict=True)))
        return joined(counts), np.bincount([self.unit[trials[0]] for trials in tasks], values)

    def lost_information(self, theta: Floats, counts: Counts) -> Floats:
        complete = derivatives(self.design, counts, theta)
        lost = np.zeros_like(complete.information)
        for index in track(np.flatnonzero(self.design.in_use), "Standard errors"):
            nudged, _ = self.expect(theta + _NUDGE * np.eye(theta.shape[1])[index])
            gradient = derivatives(self.design, nudged, theta).gradient
            lost[:, index] = (gradient - complete.gradient) / _NUDGE
        # As shares of the complete information, which stay valid while θ moves on.
        root = _root(complete.information)
        shares = np.linalg.solve(root, np.linalg.solve(root, lost).mT)
        values, vectors = np.linalg.eigh((shares + shares.mT) / 2)
        return vectors * np.clip(values, 0, 1 - _LEAST_KEPT_INFORMATION)[:, None] @ vectors.mT

    def run(
        self, theta: Floats, group: Group, stopping: Stopping
    ) -> tuple[Floats, Derivatives, Group, Counts, bool]:
        for _ in range(_OPENING_ITERATIONS):
            counts, _ = self.expect(theta, fit_noise=True)
            theta, _, group = fit_theta(
                self.design, counts, theta, group, learn_group=self.learn_group
            )
        counts, value = self.expect(theta)
        kept = np.eye(theta.shape[1]) - self.lost_information(theta, counts)
        length = np.ones((len(theta), 1))

        def observed() -> Derivatives:
            complete = derivatives(self.design, counts, theta)
            root = _root(complete.information)
            return replace(complete, information=root @ kept @ root.mT)

        for _ in track(range(stopping.max_iter), "Fitting the readers"):
            at = observed()
            if self.learn_group:
                group = updated_group(theta, at, group, vague_group(self.design))
            step, _ = newton_step(theta, at, group)
            tried = theta + length * step
            new_counts, new_value = self.expect(tried)
            gain = new_value + group.log_density(tried) - value - group.log_density(theta)
            # A unit whose step lost stays where it was, and tries half as far.
            better = gain >= 0
            length = np.minimum(length * np.where(better, 1.5, 0.5)[:, None], 1)
            theta, value = (
                np.where(better[:, None], tried, theta),
                np.where(better, new_value, value),
            )
            for old, new in zip(vars(counts).values(), vars(new_counts).values(), strict=True):
                old[better[counts.unit]] = new[better[counts.unit]]
            if np.abs(gain).sum() < stopping.tol * len(self.inference.seen.points):
                return theta, observed(), group, counts, True
        return theta, observed(), group, counts, False


def _root(information: Floats) -> Floats:
    return np.linalg.cholesky(information + 1e-6 * np.eye(information.shape[-1]))
