"""The error of a text's model in simulated studies, by number of readers and by noise."""

from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.wording import counted
from readgaze.core.workers import parallel_map
from readgaze.models.hmm.family import Chain, Family
from readgaze.models.hmm.observations import observe
from readgaze.models.hmm.options import MOST_READERS, Plan, Stopping, Tracker
from readgaze.models.hmm.plan_search import Curve
from readgaze.models.hmm.reader import bundled_model
from readgaze.models.hmm.shrinkage import odds_and_shares
from readgaze.models.hmm.simulate import (
    PAPER_STEP,
    Course,
    family_courses,
    paper_course,
    simulate_courses,
)
from readgaze.models.hmm.text import fit_texts

ERRORS = ("mse", "mse_diagonal", "dwell_error")
_STOPPING = Stopping(max_iter=100, tol=1e-4)
# How far, on a log scale, a word's dwell time and its moves stray from the reader model's.
_DWELL_QUIRKS, _MOVE_QUIRKS = 0.25, 0.7
_SLIGHTLY_MORE_READERS = 1.25


def reading_course(words: pl.DataFrame, random: np.random.Generator, steps: int | None) -> Course:
    """Samples of the average reader, on a text whose words each have quirks of their own."""
    usual = family_courses(bundled_model(), words)(bundled_model().mean)
    odds, shares = odds_and_shares(usual.chain)
    assert usual.chain.log_duration is not None
    dwell = (1 + odds) * random.lognormal(usual.chain.log_duration, _DWELL_QUIRKS)
    leave = np.minimum(PAPER_STEP / dwell, 0.9)
    shares *= random.lognormal(0, _MOVE_QUIRKS, shares.shape)
    transitions = np.diag(1 - leave) + shares * (leave / shares.sum(axis=1))[:, None]
    ending = usual.ending * (steps is None)
    return Course(Chain(usual.chain.start, transitions), ending, PAPER_STEP, steps)


def errors_of(estimate: Floats, truth: Floats) -> dict[str, float]:
    """The paper's equations 3 and 4, and the typical relative error of a word's dwell time."""
    squared = (estimate - truth) ** 2
    ratio = (1 - truth.diagonal()) / np.maximum(1 - estimate.diagonal(), 1e-3)
    errors = squared.mean(), squared.diagonal().mean(), np.sqrt(np.mean(np.log(ratio) ** 2))
    return dict(zip(ERRORS, map(float, errors), strict=True))


def run_plan(words: pl.DataFrame, grid: Plan) -> tuple[pl.DataFrame, pl.DataFrame]:
    """For one text: a row for each study that was simulated, and the readers that are needed.

    Plain EM takes most of the time, so it is run only if `grid.readers` asks for a comparison.
    """
    rows: list[dict[str, object]] = []

    def try_all(wanted: list[tuple[Curve, int]]) -> None:
        cases = [
            (curve.model, curve.noise, readers, repeat)
            for curve, readers in wanted
            for repeat in range(grid.repeats)
        ]
        found = parallel_map(partial(_study_errors, words, grid), cases, "Simulated studies")
        for (model, noise, readers, repeat), errors in zip(cases, found, strict=True):
            rows.append(
                dict(model=model, noise=noise, readers=readers, repeat=repeat + 1, **errors)
            )
        means = np.reshape([errors["dwell_error"] for errors in found], (-1, grid.repeats)).mean(1)
        for (curve, readers), error in zip(wanted, means, strict=True):
            curve.errors[readers] = float(error)

    models = ("default", "paper") if grid.readers else ("default",)
    curves = [Curve(model, noise, grid.precision) for model in models for noise in grid.noise]
    try_all([(curve, readers) for curve in curves for readers in sorted(set(grid.readers))])
    # Noisy studies are slow to fit, so their search starts from what a better tracker needs.
    for noise in grid.noise:
        searched = [curve for curve in curves if curve.noise == noise]
        while wanted := [(curve, readers) for curve in searched if (readers := curve.to_try())]:
            try_all(wanted)
        for better, curve in pairwise(curves):
            if better in searched and curve.model == better.model:
                curve.like = better
    needed = [(c.model, c.noise, c.needed(), min(c.errors.values())) for c in curves]
    schema = {
        "model": pl.String,
        "noise": pl.Float64,
        "readers": pl.Int64,
        "least_error": pl.Float64,
    }
    return pl.DataFrame(rows), pl.DataFrame(needed, schema, orient="row")


def _study_errors(
    words: pl.DataFrame, grid: Plan, case: tuple[str, float, int, int]
) -> dict[str, float]:
    """A repeat has the same truth and first readers at any size and noise, so curves are smooth."""
    model, noise, readers, repeat = case
    random = np.random.default_rng([grid.seed, repeat])
    if grid.truth == "paper":
        course = paper_course(len(words), random, grid.observations)
    else:
        course = reading_course(words, random, grid.observations)
    tracker, seed = Tracker(record="samples", noise=noise), int(random.integers(2**32))
    study = simulate_courses(words, [course], readers, tracker, seed=seed)
    gaze = observe(study, "samples", as_recorded=True, step=PAPER_STEP)
    family = None if model == "paper" else Family(step=PAPER_STEP)
    (chain,) = fit_texts(gaze, family, stopping=_STOPPING).chains
    return errors_of(chain.transitions, course.chain.transitions)


def summarised(runs: pl.DataFrame) -> pl.DataFrame:
    """Each error's mean, its 95% confidence interval, and the spread of single runs."""
    from scipy.special import stdtrit

    repeats = runs["repeat"].n_unique()
    columns = []
    for name in ERRORS:
        mean, spread = pl.col(name).mean(), float(stdtrit(repeats - 1, 0.975)) * pl.col(name).std()
        columns.append(mean)
        for band, half in (("ci", spread / repeats**0.5), ("spread", spread)):
            columns.append((mean - half).clip(0).alias(f"{name}_{band}_low"))
            columns.append((mean + half).alias(f"{name}_{band}_high"))
    keys = ["model", "noise", "readers"]
    return runs.group_by(keys).agg(columns).sort(keys)


def recommendation(needed: pl.DataFrame, precision: float, character: float) -> str:
    default = needed.filter(model="default")
    goal = f"know a word's dwell time to within about {precision:.0%}"
    reached = default.drop_nulls("readers")
    if reached.is_empty():
        least = default["least_error"].to_numpy().min()
        return (
            f"Recommendation: accept less precision, or get a better tracker. To {goal} would take "
            f"more than {MOST_READERS:,} readers. The least error in a study tried was {least:.0%}."
        )
    enough = pl.col("readers") <= (pl.col("readers").min() * _SLIGHTLY_MORE_READERS).ceil()
    _, noise, readers, _ = reached.filter(enough).row(-1)
    advice = (
        f"Recommendation: to {goal}, book {counted(readers, 'reader')}, on a tracker whose noise "
        f"is {noise:.3g} px ({noise / character:.1f} characters) or less."
    )
    for _, worse, more, _ in default.filter(pl.col("noise") > noise).head(1).iter_rows():
        advice += f" At {worse:.3g} px it takes {more or f'more than {MOST_READERS:,}'}."
    return advice
