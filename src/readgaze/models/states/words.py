"""Features from what other readers did on each word: departures from it, and reading modes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, group_offsets
from readgaze.core.schema import TRIAL_KEYS
from readgaze.models.hmm.family import Family, property_values
from readgaze.models.network.heads import histories
from readgaze.models.network.modes import ModeChain, fit_chain
from readgaze.models.states.effects import UNKNOWN_GROUP, GroupEffects, centred, numbered
from readgaze.models.states.gaze import Gaze
from readgaze.text.runs import Runs

_LEAST_CHANCE = 0.03
# In rising order of skipping.
_MODES = ("mode_careful", "mode_hurried", "mode_jumping")
# The modes' 30 parameters are fitted in every fold, and this many words settle them.
_MODE_WORDS = 40_000


@dataclass(frozen=True)
class WordNorms:
    """The chance that each word is never fixated, and the log of its total time if it is."""

    slopes: Floats
    """[1 + property, 2]"""
    texts: list[str]
    starts: Ints
    """Each text's first group in `effects`."""
    effects: GroupEffects
    """What sets each word apart from others with its properties."""
    modes: ModeChain

    @staticmethod
    def fit(gaze: Gaze, family: Family) -> tuple["WordNorms", pl.DataFrame]:
        """The norms, and the features of the trials that they come from."""
        terms, outcomes = _terms(gaze, family), _outcomes(gaze)
        slopes = np.column_stack([_slopes(terms, outcome) for outcome in outcomes.T])
        sizes = gaze.read_words.group_by("text", maintain_order=True).len()
        texts, ends = sizes["text"].to_list(), sizes["len"].cast(pl.Int64).cum_sum().to_numpy()
        starts = np.append(0, ends[:-1])
        group, trial = _groups(gaze, texts, starts), gaze.readings["trial"].to_numpy()
        # A trial's own pace is no property of its words.
        usual = terms @ slopes
        residuals = centred(outcomes - usual, trial)
        effects = GroupEffects.fit(residuals, group, ends[-1])
        expected = usual + effects.of(group, without=residuals)

        rows = _labelled(gaze)
        some = np.isin(rows["trial"], gaze.sample(_MODE_WORDS).trials["id"])
        modes = fit_chain(_logits(expected[some]), rows.filter(some))
        norms = WordNorms(slopes, texts, starts, effects, modes)
        return norms, norms._features(rows, outcomes, expected)

    def features(self, gaze: Gaze, family: Family) -> pl.DataFrame:
        """A row for each `trial` of `gaze.readings`, which the norms were not fitted to."""
        effects = self.effects.of(_groups(gaze, self.texts, self.starts))
        expected = _terms(gaze, family) @ self.slopes + effects
        return self._features(_labelled(gaze), _outcomes(gaze), expected)

    def _features(self, rows: pl.DataFrame, outcomes: Floats, expected: Floats) -> pl.DataFrame:
        logits = _logits(expected)
        posterior = self.modes.infer(logits, rows)[1]
        trial, starts = rows["trial"].to_numpy(), group_offsets(rows, ["trial"])[:-1]

        def mean(values: Floats) -> Floats:
            known = ~np.isnan(values)
            return np.add.reduceat(np.where(known, values, 0), starts) / np.add.reduceat(
                known, starts, dtype=float
            )

        def deviations(values: Floats) -> Floats:
            return values - np.repeat(mean(values), np.diff(starts, append=len(values)))

        def correlation(observed: Floats, usual: Floats) -> Floats:
            x, y = deviations(observed), deviations(usual + 0 * observed)
            spreads = np.sqrt(mean(x * x) * mean(y * y))
            return mean(x * y) / np.where(spreads > 1e-12, spreads, np.nan)

        (skipped, time), (usual_skip, usual_time) = outcomes.T.copy(), expected.T.copy()
        longer, total_time = time - usual_time, rows["total_time"].to_numpy()
        timed = np.add.reduceat(~np.isnan(time), starts, dtype=float)
        with np.errstate(invalid="ignore", divide="ignore"):
            features = {
                "departure_skips": mean(np.log1p(np.exp(logits)) - skipped * logits),
                "departure_skip_rate": mean(skipped - usual_skip),
                "departure_skip_pattern": 1 - correlation(skipped, usual_skip),
                "departure_time": mean(longer),
                "departure_time_spread": np.sqrt(
                    mean(deviations(longer) ** 2) * timed / (timed - 1)
                ),
                "departure_time_pattern": 1 - correlation(time, usual_time),
            }
        for name, chance in zip(_MODES, posterior.T, strict=True):
            features[name] = mean(total_time * chance) / mean(total_time)
        return pl.DataFrame(features | {"trial": trial[starts]})


def _slopes(terms: Floats, outcome: Floats) -> Floats:
    """By least squares, on the rows whose outcome is known."""
    known = ~np.isnan(outcome)
    terms, outcome = terms.compress(known, axis=0), outcome[known]
    return np.linalg.lstsq(terms.T @ terms, terms.T @ outcome, 1e-12)[0].astype(float)


def _terms(gaze: Gaze, family: Family) -> Floats:
    values = property_values(gaze.words, family)
    return np.column_stack([np.ones(len(values)), values]).take(
        gaze.readings["row"].to_numpy(), axis=0
    )


def _outcomes(gaze: Gaze) -> Floats:
    return gaze.readings.select(1 - pl.col("fixated"), pl.col("total_time").log()).to_numpy()


def _groups(gaze: Gaze, texts: list[str], starts: Ints) -> Ints:
    text, place = numbered(gaze.words["text"], texts), Runs.of(gaze.words, "text").before
    group = np.where(text == UNKNOWN_GROUP, UNKNOWN_GROUP, starts[text] + place)
    return group[gaze.readings["row"].to_numpy()]


def _labelled(gaze: Gaze) -> pl.DataFrame:
    """The readings as the chain of modes takes them."""
    label = (gaze.readings["fixated"] == 0).cast(pl.Int8)
    history = histories(label.to_numpy(), Runs.of(gaze.readings, "trial").before)
    return gaze.readings.select(*TRIAL_KEYS, "total_time", label=label, history=history)


def _logits(expected: Floats) -> Floats:
    chance = np.clip(expected[:, 0], _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(chance / (1 - chance))
