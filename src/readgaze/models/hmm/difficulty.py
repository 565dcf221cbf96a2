"""What a text's model says about each word, with intervals from the posterior of its rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, Mask, sum_by
from readgaze.core.workers import parallel_map
from readgaze.kernels.moves import first_arrivals
from readgaze.models.hmm.dwell import predict_dwell
from readgaze.models.hmm.expectation import concatenated, joined, text_counts
from readgaze.models.hmm.family import (
    FINAL_WORDS,
    REACH,
    Chain,
    Family,
    FamilyDesign,
    ending_of,
)
from readgaze.models.hmm.hard_words import word_difficulty
from readgaze.models.hmm.pooled import family_chain
from readgaze.models.hmm.shrinkage import Tally, odds_and_shares, stays_and_moves, with_dwell
from readgaze.models.hmm.text import TextFit
from readgaze.models.hmm.theta import pooled_theta

DRAWS = 200
_RARE = 0.02
"""A row's moves with less than this count are drawn as one."""
_CELLS_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class _Evidence:
    """Counts, the prior's included. Unlike in the chain, a word can be left by ending the trial."""

    stays: Floats
    leaves: Floats
    moves: Floats
    """[word, word and then the end]"""
    first: Floats
    log_duration: Floats
    duration_error: Floats


def word_table(fit: TextFit) -> tuple[pl.DataFrame, list[Chain]]:
    """One row per word, and the chains with those dwell times. `fit_text_hmm` has the columns."""
    gaze, visits = fit.inference.gaze, fit.visits
    if fit.prior:
        design, theta, priors = fit.prior.design, fit.prior.pooled.theta, fit.prior.chains
    else:
        design = FamilyDesign(gaze.words, Family(step=gaze.step))
        counts = (
            text_counts(design, n, t.transitions, t.durations) for n, t in enumerate(fit.tallies)
        )
        theta = pooled_theta(design, joined(counts))
        priors = [family_chain(design, theta, text, 0.5) for text in range(len(gaze.texts))]
    predicted = predict_dwell(design, theta, visits)
    words = word_difficulty(gaze, predicted, visits)

    def one_text(text: int) -> tuple[dict[str, Floats], Chain]:
        tally, prior, chain, rows = (
            fit.tallies[text],
            priors[text],
            fit.chains[text],
            gaze.rows(text),
        )
        left = stays_and_moves(tally.transitions)[1].sum(axis=1)
        size = len(left)
        if fit.prior:
            ending = ending_of(size, fit.prior.pooled.ending)
            usual = with_dwell(prior, predicted.odds[rows], 0, predicted.log_duration[rows])
            likely = _evidence(tally, usual, fit.prior.strength.moves, 1.0, ending)
            odds, log_duration = words.odds[rows], words.log_duration[rows]
            best = replace(likely, stays=odds, leaves=np.ones(size), log_duration=log_duration)
            chain = with_dwell(chain, odds, ending, log_duration)
        else:
            # The paper's model has no prior, and without one says nothing of a word never left.
            best = _evidence(tally, prior, 1.0, np.where(left < 0.5, 1, 1e-12), np.zeros(size))
            likely = _evidence(tally, prior, 1.0, 1.0, np.zeros(size))
            if gaze.step is None:
                # Its chain has no durations, and simulating fixations from it needs some.
                spread = prior.duration_spread
                chain = replace(chain, log_duration=best.log_duration, duration_spread=spread)
        reach = REACH["full"][-1] if fit.prior else size
        reader = _Quantities(left, tally.first.sum(), gaze.step, prior.duration_spread, reach)
        durations = reader.of_durations(predicted.odds[rows], predicted.log_duration[rows])
        columns = reader.with_intervals(best, likely, np.random.default_rng(0))
        return columns | {"predicted_dwell_time": durations["dwell_time"]}, chain

    texts = parallel_map(one_text, range(len(priors)), "Intervals", threads=True)
    columns = concatenated([of_text for of_text, _ in texts])
    columns["predicted_dwell_time"][predicted.no_word] = columns["dwell_time"][predicted.no_word]
    difficulty = columns["dwell_time"] / columns["predicted_dwell_time"]
    table = gaze.words.select(
        "text",
        "word_index",
        "word",
        visits=visits.total(visits.visits),
        **columns,
        difficulty=difficulty,
        difficulty_low=np.minimum(words.low, difficulty),
        difficulty_high=np.maximum(words.high, difficulty),
        stands_out=words.stands_out,
    )
    at_end = (pl.col("word_index") == pl.last("word_index").over("text")) & (pl.col("visits") > 0.5)
    if len(table.filter(at_end)) == 1:
        # Only other texts' last words can show how long readers linger at the end.
        compared = pl.col("^(predicted_dwell_time|difficulty.*|stands_out)$")
        table = table.with_columns(pl.when(~at_end).then(compared))
    rank = pl.col("difficulty").rank("ordinal", descending=True).over("text").cast(pl.Int64)
    table = table.insert_column(table.width - 1, rank.alias("rank"))
    return table, [chain for _, chain in texts]


def _evidence(
    tally: Tally, prior: Chain, strength: float, weight: float | Floats, ending: Floats
) -> _Evidence:
    """The prior counts as `weight` visits, and for where the eyes go `strength` times that."""
    odds, shares = odds_and_shares(prior)
    stays, moves = stays_and_moves(tally.transitions)
    # Elsewhere a trial's end may be a cut, which says nothing of how long the word would be read.
    ended = tally.last * (np.arange(len(odds))[::-1] < FINAL_WORDS) * ending.any()
    moves = np.column_stack([moves, ended])
    usual = np.column_stack([shares * (1 - ending)[:, None], ending + 1e-12])
    number, sums, _ = tally.durations.T
    usual_duration = 0 if prior.log_duration is None else prior.log_duration
    return _Evidence(
        stays + weight * odds,
        moves.sum(axis=1) + weight,
        moves + np.reshape(weight * strength, (-1, 1)) * usual,
        tally.first + np.min(weight) * strength * prior.start,
        (sums + weight * usual_duration) / (number + weight),
        prior.duration_spread / np.sqrt(number + weight),
    )


@dataclass(frozen=True)
class _Quantities:
    left: Floats
    """How often each word was left for another."""
    readings: float
    step: float | None
    duration_spread: float
    reach: int
    """The longest move that counts toward skips. Real eyes come back from a far move and a chain
    does not, so with far moves, ever more words would look skipped as the text goes on."""

    def of_durations(self, odds: Floats, log_duration: Floats) -> dict[str, Floats]:
        if self.step is not None:
            return {"dwell_time": self.step * (1 + odds)}
        fixation = np.exp(log_duration + self.duration_spread**2 / 2)
        return {
            "dwell_time": fixation * (1 + odds),
            "fixation_duration": fixation,
            "p_refixation": odds / (1 + odds),
        }

    def of_moves(
        self, first: Floats, moves: Floats, scale: Floats, common: Mask, drawn: Floats
    ) -> dict[str, Floats]:
        """For many draws [word, draw] at once. In each, the counts are `moves` times the row's
        `scale`, and a row of `drawn` for each of the `common` moves."""
        size, draws = first.shape
        source, target = np.nonzero(common)
        back, ends = target < source, np.searchsorted(source, np.arange(size + 1))
        behind = np.tril(moves[:, :-1], -1)

        def summed(place: Ints, values: Floats) -> Floats:
            cells = place[:, None] * draws + np.arange(draws)
            return sum_by(cells.ravel(), values.ravel(), (size + 1) * draws).reshape(-1, draws)[:-1]

        total = moves.sum(axis=1)[:, None] * scale + summed(source, drawn)
        ending = moves[:, -1:] * scale + summed(source[target == size], drawn[target == size])
        backward = behind.sum(axis=1)[:, None] * scale + summed(source[back], drawn[back])
        leaving = (self.left[:, None] + 0.01) / (total - ending + 1e-9 * total)
        made, start = leaving[source] * drawn, first / first.sum(axis=0)
        arrivals = (
            moves[:, :-1].T @ (leaving * scale) + summed(target, made) + self.readings * start
        )
        returns = behind.T @ (leaving * scale) + summed(target[back], made[back])

        opening = start * (np.arange(size) <= self.reach)[:, None] + 1e-300
        opening /= opening.sum(axis=0)
        arrived = []
        for some in np.array_split(
            np.arange(draws), min(size * self.reach * draws // _CELLS_AT_ONCE + 1, draws)
        ):
            begin, factor, added = (values.take(some, axis=1) for values in (opening, scale, drawn))
            arrived.append(
                first_arrivals(begin, moves, factor, ends, target.copy(), added, self.reach)
            )
        return {
            "p_regression_out": backward / total,
            "p_regression_in": returns / np.maximum(arrivals, 1e-300),
            "p_skipped": np.clip(1 - np.hstack(arrived), 0, 1),
        }

    def with_intervals(
        self, best: _Evidence, likely: _Evidence, random: np.random.Generator
    ) -> dict[str, Floats]:
        size, common = len(best.first), likely.moves >= _RARE
        estimates = self.of_durations(best.stays / best.leaves, best.log_duration)
        as_it_is = np.ones((size, 1)), np.zeros_like(common), np.empty((0, 1))
        for name, values in self.of_moves(best.first[:, None], best.moves, *as_it_is).items():
            estimates[name] = values[:, 0]

        def gamma(counts: Floats, draws: int = DRAWS) -> Floats:
            return random.standard_gamma(counts[:, None], (len(counts), draws)) + 1e-100

        error = likely.duration_error[:, None] * random.standard_normal(5 * DRAWS)
        odds = gamma(likely.stays, 5 * DRAWS) / gamma(likely.leaves, 5 * DRAWS)
        draws = self.of_durations(odds, likely.log_duration[:, None] + error)
        rare = np.where(common, 0, likely.moves)
        rare_total = rare.sum(axis=1) + 1e-12
        scale = gamma(rare_total) / rare_total[:, None]
        draws |= self.of_moves(
            gamma(likely.first), rare, scale, common, gamma(likely.moves[common])
        )

        columns = {}
        for name, estimate in estimates.items():
            ordered = np.sort(draws[name])
            outside = ordered.shape[1] // 40
            low, high = (ordered[:, [n - 1, n]].mean(axis=1) for n in (outside, -outside))
            columns[name] = estimate
            columns[f"{name}_low"] = np.minimum(low, estimate)
            columns[f"{name}_high"] = np.maximum(high, estimate)
        return columns
