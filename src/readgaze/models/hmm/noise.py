"""Where the gaze falls, given the word: Gaussians on the words' centres, and looks away."""

from dataclasses import dataclass, replace

import numpy as np

from readgaze.core.arrays import Floats, Ints
from readgaze.core.schema import BOX_COLUMNS
from readgaze.kernels.lattice import SEEN, SQUARED_X, SQUARED_Y, WEIGHT
from readgaze.models.hmm.family import Chain
from readgaze.models.hmm.observations import Observations

# The variance of x in squared widths, for gaze that is spread evenly or as a parabola.
_EVENLY_OVER_WORD, _PEAKED_IN_WORD = 1 / 12, 1 / 20
_AWAY_LIMITS = (1e-5, 0.9)
_NEVER = 1e30


@dataclass(frozen=True)
class Noise:
    """On a word of width w, x has variance `variance[0]` + `width_share` w², and y `variance[1]`.

    Each reader has their own. In the paper's model each text has, the same on both axes.
    """

    variance: Floats
    """[reader or text, axis]"""
    width_share: float = 0.0
    away: Floats | None = None
    """Each reader's probability of a look away from the text. None in the paper's model."""


class Emissions:
    """The words' geometry, and what follows from it for a given noise."""

    def __init__(self, gaze: Observations, paper: bool) -> None:
        self.gaze, self.paper = gaze, paper
        self.owner = gaze.text if paper else gaze.reader
        boxes = gaze.words.select(BOX_COLUMNS).to_numpy()
        self.boxless = np.isnan(boxes).any(axis=1)
        boxes = np.where(self.boxless[:, None], np.nan, boxes)
        self.centre = np.nan_to_num((boxes[:, :2] + boxes[:, 2:]) / 2).T
        self.squared_width = np.nan_to_num(boxes[:, 2] - boxes[:, 0]) ** 2
        self.size = max(float(np.nanmedian(boxes[:, 2:] - boxes[:, :2], axis=0).min()), 1e-6)
        firsts = gaze.word_offsets[:-1]
        extent = np.fmax.reduceat(boxes[:, 2:], firsts) - np.fmin.reduceat(boxes[:, :2], firsts)
        # A look away falls evenly on the text and a wide margin round it.
        self.log_area = np.log(1.5 * extent + 4 * self.size).sum(axis=1)
        timed = gaze.points[:, 2][np.isfinite(gaze.points[:, 2])]
        self.any_duration = (timed.mean(), max(timed.std(), 0.1)) if len(timed) else (0.0, 1.0)
        self.most_variance = np.full(self.owner.max() + 1, np.inf)
        self.most_share = _EVENLY_OVER_WORD
        if gaze.scatter is not None and not paper:
            # Eyes often miss the word that they aim at. Left free, x's noise would grow to explain
            # that, and short skips and regressions with it. A tracker is as good in x as in y.
            self.most_variance[self.owner] = np.maximum(gaze.scatter, self.size / 10) ** 2
            self.most_share = _PEAKED_IN_WORD

    def first_guess(self) -> Noise:
        owners = self.owner.max() + 1
        variance = np.full((owners, 2), (self.size / 3) ** 2)
        if self.paper:
            return Noise(variance)
        variance[:, 0] = np.minimum(variance[:, 0], self.most_variance)
        return Noise(variance, _EVENLY_OVER_WORD / 2, np.full(owners, 0.01))

    def states(self, noise: Noise, chain: Chain, trials: Ints) -> Floats:
        """The kernels' `states` for each of some trials of one text."""
        text, owner = self.gaze.text[trials[0]], self.owner[trials]
        rows = self.gaze.rows(text)
        across = noise.variance[owner, :1] + noise.width_share * self.squared_width[rows]
        down = noise.variance[owner, 1:]
        states = np.zeros((len(trials), 7, len(chain.start) + 1))
        words, away = states[:, :, :-1], states[:, :, -1]
        words[:, :2], words[:, 3], words[:, 4] = self.centre[:, rows], 0.5 / across, 0.5 / down
        words[:, 6] = 0.5 * np.log(4 * np.pi**2 * across * down) + _NEVER * self.boxless[rows]
        away[:, 6] = np.inf
        if noise.away is not None:
            words[:, 6] -= np.log1p(-noise.away[owner, None])
            away[:, 6] = self.log_area[text] - np.log(noise.away[owner])
        if chain.log_duration is not None:
            mean, spread = self.any_duration
            words[:, 2], words[:, 5] = chain.log_duration, 0.5 / chain.duration_spread**2
            away[:, 2], away[:, 5] = mean, 0.5 / spread**2
            # The words' constant for durations is left to the caller, so this one is relative.
            away[:, 6] += np.log(spread / chain.duration_spread)
        elif self.gaze.step is not None:
            words[:, 5] = -np.log(chain.transitions.diagonal())
        return states

    def updated(self, noise: Noise, parts: list[tuple[Ints, Floats]]) -> Noise:
        """The M step, from trials of one text at a time with their sums [trial, state, column]."""
        owners = len(noise.variance)
        owner = self.owner[np.concatenate([trials for trials, _ in parts])]
        totals = np.concatenate([sums[:, :-1].sum(axis=1) for _, sums in parts])
        on_words, across, down = (
            np.bincount(owner, totals[:, column], owners) for column in (SEEN, SQUARED_X, SQUARED_Y)
        )
        least, on_words = (self.size / 100) ** 2, np.maximum(on_words, 1e-12)
        if self.paper:
            variance = np.maximum((across + down) / (2 * on_words), least)
            return Noise(np.column_stack([variance, variance]))
        away = np.bincount(
            owner, np.concatenate([sums[:, -1, WEIGHT] for _, sums in parts]), owners
        )
        base, share = self._across(noise, parts, least)
        return replace(
            noise,
            variance=np.column_stack([base, np.maximum(down / on_words, least)]),
            width_share=share,
            away=np.clip(away / (away + on_words), *_AWAY_LIMITS),
        )

    def _across(
        self, noise: Noise, parts: list[tuple[Ints, Floats]], least: float
    ) -> tuple[Floats, float]:
        """The two components of x's variance, by multiplicative steps that always gain."""
        pieces = [
            np.broadcast_arrays(
                self.owner[trials, None],
                self.squared_width[self.gaze.rows(self.gaze.text[trials[0]])],
                sums[:, :-1, SEEN],
                sums[:, :-1, SQUARED_X],
            )
            for trials, sums in parts
        ]
        owner, width, on_words, squared = (
            np.concatenate(column, axis=None) for column in zip(*pieces, strict=True)
        )
        base, share = noise.variance[:, 0], noise.width_share
        for _ in range(8):
            precision = 1 / (base[owner] + share * width)
            found, expected = squared * precision**2, on_words * precision
            ratio = np.bincount(owner, found, len(base)) / (
                np.bincount(owner, expected, len(base)) + 1e-300
            )
            base = np.clip(base * np.sqrt(ratio), least, self.most_variance)
            share *= np.sqrt(found @ width / (expected @ width + 1e-300))
            share = min(share, self.most_share)
        return base, float(share)
