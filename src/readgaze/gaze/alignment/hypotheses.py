"""Whole readings of a hard trial, under several accounts of the tracker, weighed by likelihood.

One beam drops a reading that starts badly and proves right later. So each account gets a beam of
its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from readgaze.core.arrays import Floats, Ints
from readgaze.gaze.alignment.problem import DriftInference, Problem, ranges
from readgaze.kernels import drift_records as records
from readgaze.kernels.drift_lattice import GLANCE_SHARE


@dataclass(frozen=True)
class Hypothesis:
    chance: float
    wander: float = 0
    """How many times WANDER a long saccade adds to the drift's usual variance."""
    warped: bool = False
    """The page may be far off, sloped, squeezed or stretched, whatever the reader's others were."""
    rescaled: bool = False
    """The lines are as wide as the gaze, not as the boxes."""
    bent: Literal["head", "foot"] | None = None
    """The stretch and twist are all in the first or last lines, where calibrations fail."""
    detours: float = 1
    """A factor on the moves that leave the order of the lines."""


USUAL = Hypothesis(0.79)
RIVAL = Hypothesis(0.02, wander=3, warped=True, rescaled=True)
HYPOTHESES = (
    USUAL,
    Hypothesis(0.05, wander=6),
    Hypothesis(0.02, warped=True),
    RIVAL,
    Hypothesis(0.01, wander=3, warped=True, bent="head"),
    Hypothesis(0.01, wander=3, warped=True, bent="foot"),
    Hypothesis(0.1, wander=12, warped=True, rescaled=True, detours=0.02),
)
WANDER = {"offset": 0.003, "slope": 0.0015, "curve": 0.001}
BENT = (0.5, 0.1, 0.05, 1.5, 1.0)
WARPED = (1.5, 0.3, 0.3, 1.0, 0.1)
"""The variances of the drift terms on a bent page, and on any other warped one."""
DETOURS = [records.BACK_SWEEP, records.DOWN, records.UP, records.JUMP, records.REREAD]
EVIDENCE = 0.4
"""The power of each likelihood. None of the accounts is true, so their odds are overstated."""
LEAST_RIVAL = 0.01
"""The chance that a second reading needs, to be offered."""
RUN = 4
"""So many fixations on one line are a reading of it, not a glance."""


def supposing(problem: Problem, hypothesis: Hypothesis) -> Problem:
    trials, rates = problem.trials.copy(), problem.rates
    for term, variance in WANDER.items():
        trials[f"{term}_per_saccade"] += hypothesis.wander * variance
    if hypothesis.warped:
        variances = trials["prior_variances"][:, :, : records.WOBBLE]
        variances[:, 0] = np.maximum(variances[:, 1], BENT if hypothesis.bent else WARPED)
        trials["prior_weights"] = 1, 0, 0
        # What the first pass made of such a page is not to be trusted.
        rates = np.tile(problem.usual_rates, (len(rates), 1, 1))
        rates[:, : records.AWAY, DETOURS] *= hypothesis.detours
        rates /= rates.sum(-1, keepdims=True)
    problem = replace(problem, trials=trials, rates=rates)
    if hypothesis.bent:
        problem = _bent(problem, hypothesis.bent)
    return _as_wide_as_the_gaze(problem) if hypothesis.rescaled else problem


def _with_own_lines(problem: Problem) -> Problem:
    trials = problem.trials.copy()
    rows, trials["first_line"] = ranges(trials["first_line"], trials["line_count"])
    return replace(problem, trials=trials, lines=problem.lines[rows])


def _bent(problem: Problem, edge: str) -> Problem:
    problem = _with_own_lines(problem)
    first, count = problem.trials["first_line"], problem.trials["line_count"]
    y = problem.lines["y"]
    edges = y[first if edge == "head" else first + count - 1].repeat(count)
    problem.lines["height"] = 0.5 ** np.abs(y - edges)
    return problem


def _as_wide_as_the_gaze(problem: Problem) -> Problem:
    """Moving the lines, not the gaze, keeps the likelihood comparable."""
    problem = _with_own_lines(problem)
    trials = problem.trials
    trials["landing_weight"] = 0
    pages = np.split(problem.lines, trials["first_line"][1:])
    for page, x in zip(
        pages, np.split(problem.fixations["x"], trials["first_fixation"][1:]), strict=True
    ):
        x, start = np.sort(x), page["start"].min()
        width = max(np.sort(page["end"])[len(page) * 3 // 4] - start, 1)
        # The middle nine tenths of the gaze lie from about 5% to 93% of the way along the lines.
        low, high = x[len(x) // 20], x[-1 - len(x) // 20]
        scale = min(max((high - low) / (0.88 * width), 0.6), 1.4)
        for edge in ("start", "end"):
            page[edge] = low + (page[edge] - start - 0.05 * width) * scale
    return problem


def second_reading(problem: Problem, shown: Ints, beam: np.void) -> Ints:
    """Of one trial: the lines where the next likeliest reading differs from `shown`, or NONE.

    That is the best reading with the most doubted run on its other line.
    """
    nothing = np.full(len(shown), records.NONE)
    if len(shown) < RUN:
        return nothing
    found = weighed(problem, beam, 0, 0).posteriors
    rows, rank = np.arange(len(shown)), (found["lines"][:, 0] == shown).astype(int)
    chances = found["chances"][rows, rank] * (1 - found["p_stray"])
    doubts = sliding_window_view(chances, RUN).min(1)
    if doubts.max() < LEAST_RIVAL:
        return nothing
    run, fixations = doubts.argmax() + np.arange(RUN), problem.fixations.copy()
    fixations["pin"][run] = found["lines"][run, rank[run]]
    lines = weighed(replace(problem, fixations=fixations), beam, 0, 0).states
    return np.where(lines == shown, records.NONE, lines)


def weighed(
    problem: Problem,
    beam: np.void,
    draws: int,
    seed: int,
    known: Mapping[Hypothesis, DriftInference] = {},
) -> DriftInference:
    """The mixture over HYPOTHESES, each giving a share of the draws. Some may be `known`."""
    found = [known.get(h) or supposing(problem, h).infer(beam, draws, seed) for h in HYPOTHESES]
    summaries = np.array([inference.summaries for inference in found])
    scores = EVIDENCE * summaries["log_likelihood"] + np.log([[h.chance] for h in HYPOTHESES])
    weights = np.exp(scores - scores.max(0))
    total = sum(weights)
    summary = summaries[scores.argmax(0), np.arange(len(problem.trials))]
    summary["log_likelihood"] = (scores.max(0) + np.log(total)) / EVIDENCE

    weights = (weights / total)[:, problem.trial_of_fixation]
    paths, turns = found[0].paths, (np.arange(draws)[:, None] + 0.5) / max(draws, 1)
    for inference, passed in zip(found[1:], weights.cumsum(0), strict=False):
        np.copyto(paths, inference.paths, where=turns > passed)
    return DriftInference(_mixed([each.posteriors for each in found], weights), summary, paths)


def _mixed(posteriors: list[np.ndarray], weights: Floats) -> np.ndarray:
    mixed, rows = np.zeros_like(posteriors[0]), np.arange(weights.shape[1])
    width = max(records.LIKELIEST, *(each["lines"].max() + 1 for each in posteriors))
    on_line, on_text = np.zeros((len(rows), width)), np.zeros(len(rows))
    for posterior, weight in zip(posteriors, weights, strict=True):
        stray = weight * posterior["p_stray"]
        mixed["p_stray"] += stray
        mixed["stray_gap"] += stray * posterior["stray_gap"]
        mass = weight - stray + GLANCE_SHARE * stray
        on_text += mass
        for lines, chances in zip(posterior["lines"].T, posterior["chances"].T, strict=True):
            on_line[rows, lines] += mass * chances
    mixed["stray_gap"] /= np.maximum(mixed["p_stray"], 1e-300)
    likeliest = np.argsort(-on_line, axis=1, kind="stable")[:, : records.LIKELIEST]
    mixed["chances"] = np.take_along_axis(on_line, likeliest, 1) / on_text[:, None]
    mixed["lines"] = np.where(mixed["chances"] > 0, likeliest, 0)
    return mixed
