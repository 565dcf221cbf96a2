import itertools

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import readgaze
from readgaze.core.disk import DiskTable
from readgaze.core.readers import ROWS_PER_JOB
from readgaze.kernels.changes import split_at_changes
from readgaze.kernels.moves import first_arrivals, walk
from readgaze.models.hmm.difficulty import word_table
from readgaze.models.hmm.family import Chain, Family
from readgaze.models.hmm.observations import observe
from readgaze.models.hmm.options import Stopping, Tracker
from readgaze.models.hmm.simulate import Course, simulate_courses
from readgaze.models.hmm.text import fit_texts
from readgaze.text.layout import Layout, layout_text

TEXT = """A narrow path led from the orchard to the river, where my grandmother kept a small boat
that nobody else was allowed to touch or even to mention."""
WORDS = layout_text(TEXT, Layout(line_width=50))


def study_of(*scanpaths, words=4):
    rows = [
        (str(reader), 1, "text", 200.0, word)
        for reader, path in enumerate(scanpaths)
        for word in path
    ]
    fixations = pl.DataFrame(
        rows, ["reader", "trial", "text", "duration", "word_index"], orient="row"
    )
    return readgaze.Study(
        words=WORDS.select("text", "word_index", "word").head(words), fixations=fixations
    )


def test_counts_worked_by_hand():
    results = readgaze.fit_text_hmm(
        study_of([1, 1, 2, 3, 2, 4], [1, 3, 3, 4, None, 1, 2]), paper=True, language="en"
    )
    matrix = results.transitions["probability"].to_numpy().reshape(4, 4)
    assert matrix[:3] == pytest.approx(
        np.array([[1, 2, 1, 0], [0, 0, 2, 2], [0, 4 / 3, 4 / 3, 4 / 3]]) / 4
    )
    first, second, third, _ = results.difficulty.iter_rows(named=True)
    assert first["p_refixation"] == pytest.approx(1 / 4)
    assert first["dwell_time"] == pytest.approx(200 * 4 / 3, rel=0.01)
    assert (second["p_skipped"], third["p_skipped"]) == pytest.approx((1 / 3, 1 / 3))
    assert (second["p_regression_in"], third["p_regression_out"]) == pytest.approx(
        (1 / 3, 1 / 2), abs=0.01
    )


def test_first_arrivals_match_random_walks():
    random = np.random.default_rng(0)
    start, moves = random.dirichlet([9, 3, 1, 1, 1]), random.dirichlet(np.ones(5), 5)
    hazard, cumulative, arrived = (
        np.array([0, 0, 0.1, 0.3, 0.5]),
        np.cumsum(moves, axis=1),
        np.zeros(5),
    )
    for first in random.choice(5, 8000, p=start):
        path = walk(int(first), cumulative, np.empty((0, 0), np.int64), hazard, 500, random)
        arrived[np.maximum.accumulate(path)] += 1 / 8000
    rows = np.column_stack([moves * (1 - hazard)[:, None], hazard])
    # The second of two draws has the true rows, with the first word's in two parts.
    sparse = np.array([0, 1, 1, 1, 1, 1]), np.array([3]), np.array([[9, 2 * rows[0, 3]]])
    rows[0, 3] = 0
    found = first_arrivals(np.outer(start, [1, 1]), rows, np.full((5, 2), 2.0), *sparse, 5)
    assert found[:, 1] == pytest.approx(arrived, abs=0.02)


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("level", ["samples", "fixations"])
def test_the_objective_never_falls(level, paper):
    tracker = {
        "record": level,
        "noise": 25,
        "loss": 0.05,
        "rate": 25 if level == "samples" else None,
    }
    gaze = observe(readgaze.simulate(WORDS, readers=5, **tracker), level)
    history = fit_texts(
        gaze, None if paper else Family(step=gaze.step), stopping=Stopping(25, 0)
    ).history
    assert len(history) == 25
    assert history[-1] > history[0]
    assert np.diff(history).min() > -1e-9 * abs(history[0])


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("record", ["samples", "fixations"])
def test_unvisited_words_give_numbers(record, paper):
    study = readgaze.simulate(WORDS.head(22), readers=2, record=record).replace(words=WORDS)
    results = readgaze.fit_text_hmm(study, paper=paper, level=record, language="en")
    assert results.difficulty["visits"][-1] < 0.01
    assert np.isfinite(results.difficulty.drop("text", "word").to_numpy()).all()
    assert results.model.chains[0].transitions.sum(axis=1) == pytest.approx(1)


def test_a_hard_word_is_ranked_first():
    fixations = readgaze.simulate(WORDS, readers=30).fixations.rename(
        {"true_word_index": "word_index"}
    )
    slower = pl.when(pl.col("word_index").is_in([2, 7, 13])).then(1.7).otherwise(1)
    study = readgaze.Study(
        words=WORDS, fixations=fixations.with_columns(pl.col("duration") * slower).drop("onset")
    )
    results = readgaze.fit_text_hmm(study)
    assert set(results.difficulty.filter(pl.col("rank") <= 3)["word_index"]) == {2, 7, 13}
    assert {2, 7, 13} <= set(results.difficulty.filter(pl.col("difficulty_low") > 1)["word_index"])
    assert "(text text, word 7)" in results.summary()


def test_drift_blinks_saccades_and_looks_away_are_handled():
    study = readgaze.simulate(WORDS, readers=4, record="samples", rate=250, noise=2, loss=0.05)
    away = pl.col("time").is_between(1000, 1400)
    drifted = pl.col("y") + 20 + pl.col("x") / 30
    study = study.replace(
        samples=study.samples.with_columns(y=pl.when(away).then(2000).otherwise(drifted))
    )
    results = readgaze.fit_text_hmm(study)
    path = results.path.rename({"onset": "time"})
    both = study.samples.drop_nulls("true_word_index").join_asof(
        path, on="time", by="reader", check_sortedness=False
    )
    assert (
        both.filter(~away)
        .select(pl.col("word_index").eq_missing(pl.col("true_word_index")).mean())
        .item()
        > 0.92
    )
    assert both.filter(away).drop_nulls("x")["word_index"].is_null().mean() > 0.95
    assert path["duration"].quantile(0.05) > 30
    assert results.posteriors("r01", 1).sum(axis=1) == pytest.approx(1)


def test_dwell_time_does_not_depend_on_the_rate_or_on_missing_rows():
    times = []
    for rate in (60, 500):
        study = readgaze.simulate(WORDS, readers=4, record="samples", rate=rate, noise=2, loss=0.1)
        for samples in (study.samples, study.samples.drop_nulls("x").reverse()):
            times.append(
                readgaze.fit_text_hmm(study.replace(samples=samples))
                .difficulty["dwell_time"]
                .mean()
            )
    assert times[0] == pytest.approx(times[1], rel=1e-3)
    assert times[0] == pytest.approx(times[2], rel=0.07)


@pytest.mark.parametrize("rate", [60, 500])
def test_dropped_and_late_samples_make_no_visits_and_cost_no_time(rate):
    study = readgaze.simulate(WORDS, readers=4, record="samples", rate=rate, noise=3)
    samples, random = study.samples, np.random.default_rng(0)
    dropped = samples.filter(random.random(len(samples)) > 0.15)
    lateness = random.uniform(-400, 400, len(samples)) / rate
    totals = [
        readgaze.fit_text_hmm(study.replace(samples=recorded))
        .difficulty.select(pl.sum("visits"), pl.mean("dwell_time", "p_skipped"))
        .row(0)
        for recorded in (samples, dropped, samples.with_columns(pl.col("time") + lateness))
    ]
    assert totals[1] == pytest.approx(totals[0], rel=0.04)
    assert totals[2] == pytest.approx(totals[0], rel=0.04)


def test_noise_of_under_a_character_takes_no_time_from_the_looks():
    clean, noisy = (
        readgaze.fit_text_hmm(
            readgaze.simulate(WORDS, readers=6, record="samples", rate=120, noise=noise)
        ).difficulty["dwell_time"]
        for noise in (2, 10)
    )
    assert noisy.mean() == pytest.approx(clean.mean(), rel=0.05)


@pytest.mark.parametrize("truth", ["paper", "reading"])
def test_six_readers_do_what_plain_em_does_with_twelve(truth):
    with readgaze.workers(1):
        errors = readgaze.plan_study(
            WORDS, truth=truth, readers=(6, 12), noise=14, repeats=3
        ).errors
    plain, default = (
        errors.filter(model="paper", readers=12),
        errors.filter(model="default", readers=6),
    )
    assert default["mse"].item() < plain["mse"].item()
    assert plain["mse_spread_high"].item() - plain["mse"].item() == pytest.approx(
        (plain["mse_ci_high"].item() - plain["mse"].item()) * 3**0.5
    )


def test_results_do_not_depend_on_the_number_of_cores():
    study = readgaze.simulate(WORDS, readers=4, record="samples")
    fits = []
    for jobs in (1, 3):
        with readgaze.workers(jobs):
            fits.append(readgaze.fit_text_hmm(study, paper=True, max_iter=50).difficulty)
    assert fits[0].equals(fits[1])


@pytest.mark.parametrize(
    ("step", "stay"), [(1.0, 0.99), (4.0, 0.88), (4.0, 0.95), (10.0, 0.9), (20.0, 0.8)]
)
def test_short_visits_of_a_chain_are_not_taken_for_saccades(step, stay):
    size = len(WORDS)
    transitions = stay * np.eye(size) + (1 - stay) * np.roll(np.eye(size), 1, axis=1)
    course = Course(Chain(np.eye(size)[0], transitions), np.zeros(size), step, 600)
    study = simulate_courses(WORDS, [course], 10, Tracker(record="samples", noise=8))
    assert observe(study, "samples").observations.sum() > 0.98 * len(study.samples)


@pytest.mark.parametrize("paper", [False, True])
def test_samples_on_disk_taken_a_reader_at_a_time_give_the_same(paper, monkeypatch):
    study = readgaze.simulate(WORDS, readers=3, record="samples", rate=120, noise=2, drift=10)
    # One reader's text comes late, so that some of their samples are left out.
    trials = study.all_trials().with_columns(text_onset=pl.Series([0.0, 500.0, 0.0]))
    study = study.with_tables(trials=trials)
    whole = readgaze.fit_text_hmm(study, paper=paper)
    monkeypatch.setitem(ROWS_PER_JOB, "samples", 1)
    on_disk = DiskTable.of(study.samples)
    parts = readgaze.fit_text_hmm(study.with_tables(samples=on_disk), paper=paper)
    assert "whole" not in vars(on_disk)
    assert parts.path.equals(whole.path)
    assert parts.path.filter(reader="r02")["onset"].min() >= 500


@pytest.mark.parametrize("seed", range(4))
def test_changes_are_the_best_of_all_cuts(seed):
    random = np.random.default_rng(seed)
    points = random.normal(0, 1, (11, 2)) + random.normal(0, 2, (4, 2))[np.arange(11) // 3]

    def cost(cuts):
        return sum(4 + ((run - run.mean(axis=0)) ** 2).sum() for run in np.split(points, cuts))

    every = (list(cuts) for n in range(11) for cuts in itertools.combinations(range(1, 11), n))
    best = [0, *min(every, key=cost)]
    x, y = np.vstack([points, [np.nan, np.nan], points]).T.copy()
    assert np.unique(split_at_changes(x, y, 4.0, 50)).tolist() == [*best, 11, *np.add(best, 12)]
    assert np.bincount(split_at_changes(np.zeros(20), np.zeros(20), 4.0, 6)).max() <= 6


@pytest.mark.parametrize("rate", [60, 250])
def test_gaze_that_jitters_and_wanders_gains_no_visits(rate):
    study = readgaze.simulate(WORDS, readers=8, record="samples", rate=rate, noise=0)
    kept = np.exp(-1000 / rate / 200)
    jitter, wander = np.random.default_rng(0).normal(size=(2, 2, len(study.samples)))
    x, y = 22 * jitter + 14 * lfilter([np.sqrt(1 - kept**2)], [1, -kept], wander)
    noisy = study.replace(samples=study.samples.with_columns(pl.col("x") + x, pl.col("y") + y))
    clean, found = (
        word_table(fit_texts(observe(one, "samples"), Family(step=1000 / rate)))[0]
        for one in (study, noisy)
    )
    assert found["visits"].sum() == pytest.approx(clean["visits"].sum(), rel=0.1)
    assert found["dwell_time"].mean() == pytest.approx(clean["dwell_time"].mean(), rel=0.1)


@pytest.mark.parametrize("noise", [14, 28])
def test_the_papers_chain_is_not_taken_for_eyes(noise):
    study = readgaze.simulate(WORDS, model="paper", record="samples", noise=noise, readers=20)
    assert observe(study, "samples").observations.sum() == len(study.samples)


def test_inferring_the_words_of_real_fixations_keeps_their_skips(corpus):
    study = corpus("provo").filter(pl.col("text") == "20")
    boxes, inferred = (
        readgaze.fit_text_hmm(study, level=level).difficulty["p_skipped"].mean()
        for level in ("words", "fixations")
    )
    assert inferred == pytest.approx(boxes, abs=0.035)
