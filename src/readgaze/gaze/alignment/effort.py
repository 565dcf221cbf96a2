"""Infer each trial's lines with as much effort as it needs.

Every trial gets a quick pass. Where that leaves some fixations in doubt, those are inferred again
with their reader's priors. A reading that looks amiss gets a wider beam. If it still does, a rival
hypothesis checks it, and only where the two differ are all hypotheses weighed.
"""

from dataclasses import dataclass, replace

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.gaze.alignment.hypotheses import RIVAL, RUN, USUAL, supposing, weighed
from readgaze.gaze.alignment.problem import DriftInference, Problem, beam, ranges
from readgaze.kernels import drift_records as records

QUICK_BEAM = beam(floor=1e-6, floor_in_line=1e-2, likeness=10, nodes=2, edges=24)
WIDE_BEAM = beam(floor=1e-7, floor_in_line=1e-3, likeness=6, nodes=3, edges=48)

SETTLED, UNSETTLED_STRAY = 0.9, 0.15
"""The first pass stands if every line has this chance, and no p_stray is this near a half."""
CERTAIN, UNLIKELY_STRAY = 0.99, 0.05
"""A fixation with such chances keeps its line while its neighbours are inferred again."""
FAR = 1.1
"""In line spacings: a run recorded this far from its line could as well be on another."""
BLURRED = 0.5
"""In squared line spacings: noise that runs neighbouring lines together."""
SLIP_RISK = 0.15
"""The doubt about a reading that neither the gaze's height nor the order of lines bears out."""


@dataclass(frozen=True)
class Symptoms:
    """What is unusual about each trial's likeliest reading."""

    unread: Floats
    """Full lines with one fixation or none."""
    reread: Floats
    shifts: Floats
    strays: Floats
    farthest_run: Floats
    """How far a run was recorded from its line, in spacings."""


def symptoms_of(problem: Problem, inference: DriftInference) -> Symptoms:
    trials, trial, states = problem.trials, problem.trial_of_fixation, inference.states
    on_text = states != records.NONE
    line_rows, first_slots = ranges(trials["first_line"], trials["line_count"])
    lines, slots = problem.lines[line_rows], first_slots[trial] + states.clip(0)
    full = lines["end"] - lines["start"] > records.GLANCE
    unread = full & (np.bincount(slots[on_text], minlength=len(lines)) < 2)

    visited = slots[on_text]
    starts = np.flatnonzero(np.diff(visited, prepend=-1))
    lengths = np.diff(starts, append=len(visited))
    read = visited[starts[lengths >= RUN]]
    away = (problem.fixations["y"] - lines["y"][slots])[on_text]
    away = np.abs(np.bincount(np.repeat(np.arange(len(starts)), lengths), away)) / lengths
    farthest = np.zeros(len(lines))
    np.maximum.at(farthest, read, away[lengths >= RUN])
    again = np.bincount(read[np.diff(read, prepend=-1) != 0], minlength=len(lines)) > 1
    at_once = inference.summaries["habits"][:, records.REREAD :: records.MOVES].sum(1)
    return Symptoms(
        unread=np.add.reduceat(unread, first_slots, dtype=float),
        reread=np.add.reduceat(again, first_slots, dtype=float) + at_once,
        shifts=inference.summaries["shifts"],
        strays=problem.per_trial(~on_text),
        farthest_run=np.maximum.reduceat(farthest, first_slots),
    )


def first_pass(problem: Problem, draws: int, seed: int) -> DriftInference:
    """It goes without the landing pattern, which misleads until x is corrected."""
    trials = problem.trials.copy()
    trials["landing_weight"] = 0
    return replace(problem, trials=trials).infer(QUICK_BEAM, draws, seed, "Aligning")


def refine(problem: Problem, inference: DriftInference, seed: int) -> None:
    """Infer again, in place, the trials for which the first pass is not enough."""
    _infer_again(problem, inference, seed)
    # Only return sweeps tell such lines apart, and they show no look back.
    blurred = (problem.trials["wobble"] / BLURRED - 1).clip(0, 1) * (
        problem.trials["line_count"] > 1
    )
    inference.posteriors["p_slip"] += SLIP_RISK * blurred[problem.trial_of_fixation]


def _settle_doubts(problem: Problem, inference: DriftInference, trials: Ints, seed: int) -> None:
    """Infer the doubtful fixations of these trials again, with the others held to their lines."""
    part, rows = problem.of_trials(trials)
    first = inference.part(trials, rows)
    chance, p_stray = first.posteriors["chances"][:, 0], first.posteriors["p_stray"]
    held = (chance > CERTAIN) & (p_stray < UNLIKELY_STRAY)
    part.fixations["pin"][held] = first.states[held]
    second = part.infer(WIDE_BEAM, len(inference.paths), seed)
    second.posteriors[held], second.paths[:, held] = first.posteriors[held], first.paths[:, held]
    inference.update(trials, rows, second)


def _infer_again(problem: Problem, inference: DriftInference, seed: int) -> None:
    posteriors, draws = inference.posteriors, len(inference.paths)
    unsure = (posteriors["chances"][:, 0] < SETTLED) | (
        np.abs(posteriors["p_stray"] - 0.5) < UNSETTLED_STRAY
    )
    amiss = _amiss(problem, inference)
    doubted = (problem.per_trial(unsure) > 0) & (problem.trials["line_count"] > 1) & ~amiss
    if doubted.any():
        _settle_doubts(problem, inference, np.flatnonzero(doubted), seed)
    if not len(trials := np.flatnonzero(amiss)):
        return
    part, rows = problem.of_trials(trials)
    second = part.infer(WIDE_BEAM, draws, seed, "Aligning again")
    inference.update(trials, rows, second)

    if not len(trials := trials[_amiss(part, second)]):
        return
    part, rows = problem.of_trials(trials)
    usual = inference.part(trials, rows)
    rival = supposing(part, RIVAL).infer(WIDE_BEAM, draws, seed)
    differing = part.per_trial((rival.states != usual.states) & (rival.states != records.NONE))
    contested = differing >= np.minimum(RUN, part.trials["fixation_count"] / 8)
    if len(hard := np.flatnonzero(contested)):
        hard_part, hard_rows = part.of_trials(hard)
        known = {USUAL: usual.part(hard, hard_rows), RIVAL: rival.part(hard, hard_rows)}
        mixture = weighed(hard_part, WIDE_BEAM, draws, seed, known)
        inference.update(trials[hard], rows[hard_rows], mixture)

    # Either of two witnesses settles the lines: gaze within a spacing of them, or each line read
    # once and in order under any account. Without both, the model is surer than it should be.
    found = symptoms_of(part, inference.part(trials, rows))
    far = ((found.farthest_run - FAR) / 0.25).clip(0, 1)
    odd = np.minimum(contested + found.unread + found.reread + 1.5 * found.shifts, 1)
    posteriors["p_slip"][rows] = (SLIP_RISK * far * odd)[part.trial_of_fixation]


def _amiss(problem: Problem, inference: DriftInference) -> Mask:
    found, trials = symptoms_of(problem, inference), problem.trials
    count = trials["fixation_count"]
    doubtful = problem.per_trial(1 - inference.posteriors["chances"][:, 0]) > 0.05 * count
    odd = doubtful | (found.reread + found.shifts > 0.5)
    lost = found.strays > np.maximum(0.06 * count, RUN)
    amiss = (found.unread > 0) | lost | (found.farthest_run > np.where(odd, 0.5, FAR))
    # Where noise blurs neighbouring lines, no account of the drift tells them apart.
    return amiss & (trials["line_count"] > 1) & (trials["wobble"] < BLURRED)
