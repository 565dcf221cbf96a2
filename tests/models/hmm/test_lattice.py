import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp

import readgaze
from readgaze.kernels.lattice import SUMS
from readgaze.kernels.medians import running_median
from readgaze.models.hmm import lattice as lattice_module
from readgaze.models.hmm.expectation import ChainInference, possible
from readgaze.models.hmm.family import Chain, Family, FamilyDesign, property_values
from readgaze.models.hmm.lattice import Lattice
from readgaze.models.hmm.observations import observe
from readgaze.models.hmm.options import Stopping
from readgaze.models.hmm.text import fit_texts, paper_chain
from readgaze.models.hmm.theta import vague_group
from readgaze.text.layout import layout_text

TEXT = " ".join(["the old lighthouse keeper counted ships until the fog came in"] * 4)


def random_case(seed, words=3, steps=5):
    random = np.random.default_rng(seed)
    states = np.vstack(
        [random.normal(0, 1, (3, words + 1)), random.uniform(0.2, 1, (4, words + 1))]
    )
    states[3:5, -1], states[6, -1] = 0, 3
    points = random.normal(0, 1.5, (steps, 3))
    points[random.random(steps) < 0.25, :2] = np.nan
    points[random.random(steps) < 0.25, 2] = np.nan
    chain = Chain(random.dirichlet(np.ones(words)), random.dirichlet(np.ones(words), words))
    return chain, points, states


def enumerated(chain, points, states):
    """Each sequence of (word, looking away) with its probability."""
    words = len(chain.start)

    def emission(point, column):
        unseen = np.isnan(point[0])
        if unseen and column == words:
            return 0
        squares = states[3:6, column] * (point - states[:3, column]) ** 2
        return np.exp(-np.nansum(squares) - (0 if unseen else states[6, column]))

    table = [[emission(point, column) for column in range(words + 1)] for point in points]
    for path in itertools.product(
        itertools.product(range(words), (False, True)), repeat=len(points)
    ):
        probability = chain.start[path[0][0]]
        for t, (word, away) in enumerate(path):
            probability *= table[t][words if away else word]
            if t:
                before = path[t - 1][0]
                probability *= (word == before) if away else chain.transitions[before, word]
        if probability:
            yield path, probability


@pytest.mark.parametrize("entries", [10, 1000], ids=["in blocks", "whole"])
@pytest.mark.parametrize("seed", range(5))
def test_matches_enumeration(seed, entries, monkeypatch):
    monkeypatch.setattr(lattice_module, "ENTRIES", entries)
    chain, points, states = random_case(seed)
    paths = dict(enumerated(chain, points, states))
    total = sum(paths.values())
    posterior, pairs, looks = np.zeros((5, 3)), np.zeros((3, 3)), np.zeros(4)
    for path, probability in paths.items():
        for t, (word, away) in enumerate(path):
            posterior[t, word] += probability / total
            looks[3 if away else word] += probability / total
            if t and not away:
                pairs[path[t - 1][0], word] += probability / total

    lattice, sums = Lattice(chain, 100.0, len(points)), np.zeros((4, SUMS))
    whole, reach = np.array([[0, len(points)]]), np.array([100.0])
    log_likelihood, _ = lattice.expect(points, whole, states[None], reach, sums[None])
    assert log_likelihood == pytest.approx(np.log(total), rel=1e-12)
    assert lattice.first == pytest.approx(posterior[0])
    assert lattice.take_transitions() == pytest.approx(pairs)
    assert sums[:, 0] == pytest.approx(looks)
    assert lattice.posteriors(points, states) == pytest.approx(posterior)
    best = [-1 if away else word for word, away in max(paths, key=paths.get)]
    assert lattice.best_path(points, states).tolist() == best


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_words_changes_nothing_around_looks_away(seed):
    random, words = np.random.default_rng(seed), 30
    states = np.zeros((7, words + 1))
    states[0, :-1], states[3:5, :-1], states[6, -1] = np.arange(words), 0.5, 8
    # Each word can be reached only from its neighbours, so most plausible ones are dropped.
    near = np.abs(np.subtract.outer(range(words), range(words))) <= 1
    chain = possible(Chain(np.eye(words)[15], near / near.sum(axis=1, keepdims=True)))
    points = np.column_stack([random.normal(15, 1, 60), np.zeros(60), np.full(60, np.nan)])
    points[random.random(60) < 0.2, 0] += 12
    pruned, whole = (Lattice(chain, reach, 60) for reach in (26.0, 470.0))
    posteriors = pruned.posteriors(points, states)
    assert posteriors.sum(axis=1) == pytest.approx(1)
    assert posteriors == pytest.approx(whole.posteriors(points, states), abs=1e-6)
    assert pruned.best_path(points, states).tolist() == whole.best_path(points, states).tolist()


def paper_observations(noise, readers=3):
    study = readgaze.simulate(TEXT, model="paper", record="samples", noise=noise, readers=readers)
    return observe(study, "samples", as_recorded=True)


@pytest.mark.parametrize("noise", [10, 60])
def test_an_iteration_matches_hmmlearn(noise):
    from hmmlearn.hmm import GaussianHMM

    gaze = paper_observations(noise)
    fit = fit_texts(gaze, None, stopping=Stopping(3, 0))
    (chain,), lengths = fit.chains, np.diff(gaze.offsets)
    peer = GaussianHMM(len(chain.start), "spherical", params="st", init_params="", n_iter=1)
    peer.startprob_, peer.transmat_ = chain.start, chain.transitions
    peer.means_ = fit.inference.emissions.centre.T
    peer.covars_ = np.full(len(chain.start), fit.inference.noise.variance[0, 0])
    path, posterior = fit.inference.decode(0, chain)
    first = gaze.points[gaze.steps(0), :2]
    assert path.tolist() == peer.predict(first).tolist()
    assert posterior == pytest.approx(peer.predict_proba(first)[np.arange(300), path], abs=1e-6)

    expected = fit.inference.expect(np.arange(3), chain)
    peer.fit(gaze.points[:, :2], lengths)
    assert expected.log_likelihood == pytest.approx(peer.monitor_.history[0], rel=1e-9)
    visited = expected.transitions.sum(axis=1) > 0.1
    rows = expected.transitions[visited]
    assert rows / rows.sum(axis=1, keepdims=True) == pytest.approx(
        peer.transmat_[visited], abs=1e-5
    )


def test_transitions_that_forbid_every_plausible_word_keep_the_exact_likelihood():
    gaze = paper_observations(5, readers=1)
    inference, size = ChainInference(gaze, paper=True), len(gaze.words)
    chain = possible(
        replace(paper_chain(size), transitions=np.eye(size) * 0.9 + np.eye(size, k=1) * 0.1)
    )
    found = inference.expect(np.array([0]), chain).log_likelihood

    variance = inference.noise.variance[0, 0]
    squares = ((gaze.points[:, None, :2] - inference.emissions.centre.T) ** 2).sum(axis=2)
    emissions = -squares / (2 * variance) - np.log(2 * np.pi * variance)
    alpha = np.log(chain.start) + emissions[0]
    for emission in emissions[1:]:
        alpha = logsumexp(alpha[:, None] + np.log(chain.transitions), axis=0) + emission
    assert found == pytest.approx(logsumexp(alpha), rel=1e-9)


@pytest.mark.parametrize("moves", ["full", "paper"])
def test_the_band_gives_what_the_whole_matrix_does(moves):
    study = readgaze.simulate(
        layout_text(TEXT), record="samples", rate=25, noise=50, loss=0.1, readers=2
    )
    gaze = observe(study, "samples")
    family = Family(moves, gaze.step)
    design = FamilyDesign(gaze.words, family, property_values(gaze.words, family))
    chain = design.chain(vague_group(design).mean, 0, paper_chain(len(gaze.words)).start)
    banded, dense = (
        ChainInference(gaze).expect(np.arange(2), variant)
        for variant in (chain, replace(chain, far=None))
    )
    assert banded.log_likelihood == pytest.approx(dense.log_likelihood, rel=1e-12)
    assert design.move_counts(0, banded.transitions) == pytest.approx(
        design.move_counts(0, dense.transitions)
    )


@pytest.mark.parametrize("half", [0, 1, 5])
def test_the_running_median_is_that_of_polars(half):
    random = np.random.default_rng(half)
    values = np.where(random.random(500) < 0.03, np.nan, random.integers(0, 30, 500))
    expected = pl.Series(values, nan_to_null=True).rolling_median(2 * half + 1, center=True)
    np.testing.assert_array_equal(running_median(values, half), expected)
