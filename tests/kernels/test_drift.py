"""The drift kernels against enumeration of every path, with the drift integrated out densely."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy.stats import t as student

from readgaze import Study
from readgaze.gaze.alignment.gaze import placed_gaze
from readgaze.gaze.alignment.layout import layouts_of
from readgaze.gaze.alignment.model import default_model
from readgaze.gaze.alignment.problem import beam, set_up
from readgaze.kernels import drift_moves as moves
from readgaze.kernels import drift_records as r
from readgaze.kernels.drift_filter import fading
from readgaze.kernels.drift_lattice import GLANCE_SHARE, GLANCE_SPREAD
from readgaze.text.layout import Layout, layout_text

EVERYTHING = beam(floor=0, floor_in_line=0, likeness=0, nodes=1500, edges=3100)


def small_problem(seed, pins, slack):
    words = layout_text("Three short lines of words stand here, for a test.", Layout(line_width=18))
    random = np.random.default_rng(seed)
    fixations = pl.DataFrame(
        {"x": random.uniform(120, 370, len(pins)), "y": random.uniform(130, 300, len(pins))}
    ).with_columns(reader=pl.lit("a"), trial=1, text=pl.lit("text"), duration=200)
    study = Study(words=words, fixations=fixations)
    layouts = layouts_of(study.words)
    gaze = placed_gaze(study.fixations, layouts)
    problem = set_up(gaze, layouts, default_model())
    problem.fixations["pin"], problem.fixations["slack"] = pins, slack
    problem.lines["full_lines"] = 1, 2, 3
    problem.trials["p_shift"] = 0.1
    problem.trials["prior_weights"] = 0.5, 0.3, 0.2
    problem.trials["prior_means"][0, 2, :5] = random.normal(0, 0.2, 5)
    assert len(problem.lines) == 3
    return problem


def chance_of_moves(problem, path):
    trial, lines = problem.trials.view(np.recarray)[0], problem.lines.view(np.recarray)
    fixations = problem.fixations.view(np.recarray)
    nodes = np.zeros(1, r.BLOCK).view(np.recarray)[0]
    nodes.anchor[0] = nodes.home[0] = nodes.furthest[0] = r.NONE
    modes = [1 - trial.p_outlier - trial.p_shift, trial.p_outlier, trial.p_shift]
    chance = 1.0
    for now, (line, mode) in enumerate(path):
        x, last_x = fixations[now].x, fixations[max(nodes.anchor[0], 0)].x
        p_stray = trial.p_stray_again if path[now - 1][1] == r.STRAY else trial.p_stray
        p_stray = p_stray if now else trial.p_stray_first
        if fixations[now].pin >= 0 and line != fixations[now].pin:
            chance *= fixations[now].slack
        if mode == r.STRAY:
            chance *= p_stray * fixations[now].stray_density
            continue
        nodes.rates[:, 0] = problem.rates[0, moves.situation_of(nodes, 0, lines, now)]
        nodes.step[0] = moves.bell(x - last_x - trial.step, trial.step_spread)
        nodes.leap[0] = moves.bell(x - last_x, trial.leap_spread)
        nodes.hop[0] = moves.bell(x - last_x, trial.hop_spread)
        landing = moves.landing_at(x, line, lines, problem.pattern, trial)
        density, move = moves.move_density(nodes, 0, landing, 3)
        chance *= (1 - p_stray) * modes[mode] * density
        furthest = nodes.furthest[0]
        # Lines are so short here that any move but a jump reads one.
        if move != r.JUMP and line > furthest + 1 and (furthest >= 0 or line == 1):
            chance *= trial.unread
        moves.remember(nodes, 0, line, lines[line], move, x, now)
    return chance * (1 if nodes.furthest[0] == 2 else trial.unread)


def density_of_heights(problem, path):
    """The ys are jointly Gaussian: write down their whole covariance."""
    trial, fixations = problem.trials[0], problem.fixations
    line, mode = np.array(path).T
    u, v = fixations["across"], problem.lines["height"][line]
    basis = np.column_stack([np.ones_like(u), u, u**2 - 1 / 3, v, u * v])
    now = np.arange(len(path))
    earlier = np.minimum.outer(now, now)
    offset_steps = trial["offset_walk"] + trial["offset_per_saccade"] * fixations["saccade"]
    steps = [
        offset_steps + trial["shift"] * (mode == r.SHIFT),
        trial["slope_per_saccade"] * fixations["saccade"],
        trial["curve_per_saccade"] * fixations["saccade"],
    ]
    covariance = sum(
        np.cumsum(s)[earlier] * np.outer(b, b) for s, b in zip(steps, basis.T[:3], strict=True)
    )
    decay = np.cumsum(np.log(fixations["persistence"]))
    covariance += trial["wobble"] * np.exp(-np.abs(np.subtract.outer(decay, decay)))
    covariance += np.diag(np.where(mode == r.OUTLIER, trial["outlier"], trial["plain"]))
    seen, total = mode != r.STRAY, 0.0
    for weight, mean, variance in zip(
        *(trial[f"prior_{k}"] for k in ("weights", "means", "variances")), strict=True
    ):
        whole = (covariance + basis * variance[:5] @ basis.T)[np.ix_(seen, seen)]
        error = (fixations["y"] - problem.lines["y"][line] - basis @ mean[:5])[seen]
        spread = np.sqrt(np.linalg.det(2 * np.pi * whole))
        total += weight * np.exp(-error @ np.linalg.solve(whole, error) / 2) / spread
    return total


def enumerated(problem):
    """p(line) per fixation, with off the text in the last column, and the likelihood."""
    choices = [
        [(line, mode) for line in range(3) for mode in range(3) if pin != r.DISCARD]
        + [(r.NONE, r.STRAY)]
        for pin in problem.fixations["pin"]
    ]
    mass = np.zeros((len(choices), 4))
    for path in itertools.product(*choices):
        if chance := chance_of_moves(problem, path):
            lines = [line for line, _ in path]
            mass[np.arange(len(path)), lines] += chance * density_of_heights(problem, path)
    return mass / mass[0].sum(), mass[0].sum()


@pytest.mark.parametrize(
    ("seed", "pins", "slack"),
    [
        (0, [r.NONE] * 3, 0),
        (1, [r.NONE, 2, r.DISCARD, r.NONE], 0.01),
        (2, [0, r.NONE, 1, r.NONE], 0),
    ],
)
def test_likelihood_posteriors_and_draws_match_enumeration(seed, pins, slack):
    problem = small_problem(seed, pins, slack)
    expected, likelihood = enumerated(problem)
    found = problem.infer(EVERYTHING, draws=4000)

    assert found.summaries["log_likelihood"][0] == pytest.approx(np.log(likelihood), rel=1e-9)
    np.testing.assert_allclose(found.posteriors["p_stray"], expected[:, 3], atol=1e-9)
    for posterior, chances in zip(found.posteriors, expected, strict=True):
        # A stray lends a share to the two lines beside it, which are one spacing apart.
        mass = posterior["chances"][:3] * (1 - chances[3] + GLANCE_SHARE * chances[3])
        lent = np.bincount(posterior["lines"][:3], mass, minlength=3) - chances[:3]
        gap = posterior["stray_gap"]
        odds = [
            np.exp((gap**2 - (1 + side * gap) ** 2) / (2 * GLANCE_SPREAD**2)) for side in (-1, 1)
        ]
        splits = [GLANCE_SHARE * chances[3] * np.array([0, o, 1]) / (1 + o) for o in odds]
        assert any(np.allclose(np.sort(lent), split, atol=1e-9) for split in splits)
    drawn = (found.paths[:, :, None] == np.array([0, 1, 2, r.NONE])).mean(0)
    np.testing.assert_allclose(drawn, expected, atol=0.03)


def test_bell_is_students_t():
    deviations = np.array([-9, 0, 0.5, 40])
    np.testing.assert_allclose(moves.bell(deviations, 2.5), student.pdf(deviations, 3, scale=2.5))


def test_fading_is_the_exponential():
    surprise = np.linspace(0, 200, 401)
    np.testing.assert_allclose(fading(surprise[:41]), np.exp(-surprise[:41]), rtol=1e-10)
    np.testing.assert_allclose(fading(surprise), np.exp(-surprise), rtol=2e-4)
