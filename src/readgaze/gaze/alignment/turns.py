"""Where the gaze turns, against the two ends of each line. Places are in characters.

Arrays of two rows have the lines' starts first, and then their ends.
"""

from dataclasses import dataclass

import numpy as np

from readgaze.core.arrays import Floats, Ints
from readgaze.gaze.alignment.groups import means, numbered, quantiles
from readgaze.gaze.alignment.layout import Layouts

_INWARD = np.array([[1], [-1]])
_RECALIBRATED = {1: 0.12, 12: 0.06}
"""Over trials with so many lines, gaze that is narrower or wider by this share is judged apart."""
_HABIT = 1.2
"""The deviation between readers in where they turn, once their steps are allowed for."""
_USUAL_SCATTER = 3.0


@dataclass(frozen=True)
class Turns:
    """Of each line that was read in each trial."""

    trial: Ints
    ends: Floats
    insets: Floats
    """How far inside each end the gaze stays."""

    def departures(self, kind: Ints) -> Ints:
        """Per trial: 1 if its gaze is far narrower than in others of its kind, 2 if wider, or 0.

        Short trials are taken with their neighbours, as a calibration lasts for some time.
        """
        lines, order = np.bincount(self.trial, minlength=len(kind)), np.argsort(kind, kind="stable")
        before = np.empty_like(lines)
        before[order] = lines[order].cumsum() - lines[order]
        before -= before[order][np.searchsorted(kind[order], kind)]
        lost = self.insets.sum(0) / (self.ends[1] - self.ends[0])
        usual = quantiles(kind[self.trial], lost, kind.max() + 1, 0.35)[0, kind]
        departures = np.zeros_like(kind)
        for size, bound in _RECALIBRATED.items():
            block, blocks = numbered(kind, before // size, departures)
            excess = quantiles(block[self.trial], lost, blocks, 0.35)[0, block] - usual
            apart = (np.abs(excess) > bound) & (np.bincount(block, lines)[block] >= 3)
            departures[apart] = 1 + (excess[apart] < 0)
        return departures


def turns_of(x: Floats, width: Floats, trial: Ints, line_rows: Ints, layouts: Layouts) -> Turns:
    visits = np.flatnonzero(np.diff(trial, prepend=-1) | np.diff(line_rows, prepend=-1))
    line, lines = numbered(trial[visits], line_rows[visits])
    line = line.repeat(np.diff(visits, append=len(x)))
    furthest, row = np.full((2, lines), np.inf), np.empty(lines, int)
    np.minimum.at(furthest[0], line, x)
    np.minimum.at(furthest[1], line, -x)
    row[line] = np.arange(len(x))
    ends = np.array([layouts.lines[end].to_numpy()[line_rows[row]] for end in ("start", "end")])
    ends /= width[row]
    insets = (furthest - _INWARD * ends).clip(-1e4, 1e4)
    read = (np.bincount(line, minlength=lines) >= 3) & (ends[1] - ends[0] > 15)
    return Turns(trial[row[read]], ends[:, read], insets[:, read])


@dataclass(frozen=True)
class Edges:
    """The turns of each group of trials, taken together."""

    places: Floats
    excess: Floats
    """How much further inside the lines they lie than such a reader's usually do."""
    scatter: Floats
    lines: Ints
    unread: Floats
    """The share of a line that the gaze does not reach, beyond the usual."""

    def likelihood(
        self, stretches: np.ndarray, shifts: np.ndarray, slack: np.ndarray
    ) -> np.ndarray:
        """By group, stretch and shift: a Student's t, with heavier tails the fewer the lines."""
        excess, scatter, lines = (
            values.astype(np.float32)[..., None, None]
            for values in (self.excess, self.scatter, self.lines.clip(1e-9))
        )
        freedom = 3 + np.minimum(lines / 3, 7)
        variance = _HABIT**2 + 1.5 * scatter**2 / lines + slack**2
        misses = excess - np.array([shifts - stretches, -shifts - stretches])[:, None]
        distance = (misses**2 / variance).sum(0)
        return np.exp((np.log(1 + distance / freedom) * -(freedom / 2 + 1)).clip(-40))


def edges_of(turns: Turns, group: Ints, stride: Floats, one_line: Floats) -> Edges:
    """`group` is per trial. `stride`, the mean step forward, and `one_line` are per group."""
    groups, of_line = len(stride), group[turns.trial]
    side, insets = np.r_[of_line, of_line + groups], turns.insets.ravel()
    # A line is not always read to its ends, so the nearer turns count for more.
    inset = np.nan_to_num(quantiles(side, insets, 2 * groups, 0.35)).reshape(2, -1)
    deviations = np.abs(insets - inset.ravel()[side]).clip(max=12)
    scatter, ends = (
        means(side, v, 2 * groups).reshape(2, -1) for v in (deviations, turns.ends.ravel())
    )
    lines = np.bincount(of_line, minlength=groups)
    scatter = (scatter * (lines - 1).clip(0) + 2 * _USUAL_SCATTER) / (lines + 1)
    # Those who take long steps turn further inside, and so do readers of single sentences.
    excess = inset - [1.3 + 0.25 * stride + 1.3 * one_line, 0.58 * stride + 2 * one_line]
    unread = excess.sum(0) / (ends[1] - ends[0]).clip(1)
    return Edges(ends + _INWARD * inset, excess, scatter, lines, unread)
