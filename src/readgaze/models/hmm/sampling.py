"""Gaze samples as a model's steps: evenly spaced, without saccades, and gathered into looks.

Real samples are not independent: the eye rests in one place, and the tracker's error persists.
Taken one by one, gaze that rests on a word's edge would visit both words many times. So the samples
of a look, which lasts from one saccade to the next, are all on one word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.core.errors import InputError
from readgaze.kernels.dispersion import cluster_samples
from readgaze.kernels.lattice import SAMPLES, VARIANCE_X, VARIANCE_Y
from readgaze.kernels.medians import running_median

LONGEST_GAP = 1000.0
"""In milliseconds. A longer loss of the eye counts as this long."""
_SHORTEST_BLINK = 75.0
_SLOWEST_TO_SEE_SACCADES, _SACCADE_LAG = 35.0, 12.0
# In units of the usual movement: a saccade, and the least part of it on each side of a sample.
_SACCADE, _LEG = 2.7, 1.2
_LEAST_SHARE_OF_SACCADE, _MOST_TIME = 0.15, 0.42
# The least share of saccades that a fast or slow tracker sees in flight, and a margin for chance.
_SEEN_IF_FAST, _SEEN_IF_SLOW, _BY_CHANCE = 0.7, 0.5, 0.55
# A look stays within one character of its mean, or this many up and down, for this many ms.
_LOOK_HEIGHT, _SHORTEST_LOOK = 2.0, 40.0
# A saccade's least speed in characters a millisecond, and the ms over which it is measured.
_FLIGHT_SPEED, _FLIGHT_SPAN = 0.04, 2.0
_LEAST_TIME_IN_LOOKS = 0.6
# A look's width in the usual movements of a resting gaze, and its greatest in characters.
_LOOK_IN_NOISE, _WIDEST_LOOK = 2.0, 2.0
_SACCADES_MAY_BE_MISSED = 30.0
_SAMPLES_TO_JUDGE_BY = 5000

Trace = tuple[Floats, Floats, Floats]
"""Time, x and y."""


def usual_step(clocks: Iterable[Floats]) -> float:
    """The median over trials of the mean interval, leaving out gaps."""
    means = []
    for clock in clocks:
        intervals = np.diff(np.sort(clock[:100_000]))
        if intervals.any():
            means.append(intervals[intervals < 1.75 * np.median(intervals[intervals > 0])].mean())
    if not means:
        raise InputError("No trial has two samples at different times. Check the time column.")
    step = float(np.median(means))
    if not 0.2 <= step <= LONGEST_GAP:
        raise InputError(
            f"The samples are {step:.3g} ms apart, which no eye tracker's are. "
            "Give the time column in milliseconds."
        )
    return step


def on_grid(time: Floats, x: Floats, y: Floats, step: float) -> Trace:
    """One sample per step from the first seen to the last: NaN where none falls."""
    tracked = np.flatnonzero(~np.isnan(x + y))
    if len(tracked) == 0:
        return time[:0], x[:0], y[:0]
    ticks = np.floor((time[tracked] - time[tracked[0]]) / step + 0.5)
    advance = np.minimum(np.diff(ticks, prepend=-1), max(LONGEST_GAP // step, 1)).astype(np.int32)
    tracked, place = tracked[advance > 0], np.cumsum(advance[advance > 0], dtype=np.int32) - 1
    regular = np.full((2, place[-1] + 1), np.nan)
    regular[0, place], regular[1, place] = x[tracked], y[tracked]
    return np.interp(np.arange(place[-1] + 1), place, time[tracked]), regular[0], regular[1]


def as_points(time: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The times, and a point for each sample."""
    points = np.full((len(time), SAMPLES), np.nan)
    points[:, 0], points[:, 1] = np.where(np.isnan(y), np.nan, x), y
    return time, points


def joined_points(parts: Sequence[Floats]) -> Floats:
    """The points of some trials. If any are looks, the others become looks of one sample."""
    joined = np.zeros((sum(map(len, parts)), max(part.shape[1] for part in parts)))
    joined[:, SAMPLES:VARIANCE_X], begin = 1, 0
    for part in parts:
        joined[begin : begin + len(part), : part.shape[1]] = part
        begin += len(part)
    return joined


@dataclass(frozen=True)
class SampledTrial:
    """A trace on a grid of times, `step` apart."""

    time: Floats
    x: Floats
    y: Floats
    step: float
    character: float
    """The width of one."""
    text_onset: float

    @property
    def lag(self) -> int:
        return max(round(_SACCADE_LAG / self.step), 1)

    @cached_property
    def bridged(self) -> tuple[Floats, Floats]:
        """x and y, with the nearest sample in each gap that is too short for a blink.

        A dropped or late sample ends no look, and takes no time from it.
        """
        lost = np.flatnonzero(np.isnan(self.x))
        if len(lost) == 0:
            return self.x, self.y
        # The grid begins and ends with a sample that was seen.
        seen = np.flatnonzero(~np.isnan(self.x))
        place = np.searchsorted(seen, lost)
        before, after = seen[place - 1], seen[place]
        short = (after - before - 1) * self.step <= _SHORTEST_BLINK
        source = np.arange(len(self.x))
        source[lost[short]] = np.where(lost - before <= after - lost, before, after)[short]
        return self.x[source], self.y[source]

    @cached_property
    def smooth(self) -> np.ndarray:
        """x + iy. A running median takes out noise, and leaves both jumps and ramps as they are."""
        smooth = np.empty(len(self.time), np.complex64)
        smooth.real, smooth.imag = (running_median(axis, self.lag - 1) for axis in self.bridged)
        return smooth

    def jumps(self) -> tuple[Mask, Ints]:
        """The samples midway along a jump, and four counts: samples, those in or beside a jump,
        large jumps, and those of them that took time."""
        lag, smooth = self.lag, self.smooth
        moved = smooth[lag:] - smooth[:-lag]
        if len(moved) <= lag or np.isnan(moved).all():
            return np.zeros(len(smooth), bool), np.zeros(4, np.int64)
        usual, whole = np.nanmedian(np.abs(moved)), moved[lag:] + moved[:-lag]
        size = np.abs(whole)
        before = (moved[:-lag] * whole.conj()).real / (size + 1e-9)
        jumping = size > _SACCADE * usual
        leg = np.minimum(before, size - before)
        midway = jumping & (leg > np.maximum(_LEG * usual, _LEAST_SHARE_OF_SACCADE * size))
        jump = np.cumsum(np.diff(jumping, prepend=False) & jumping, dtype=np.int32)
        large = np.unique(jump[size > 2 * max(_SACCADE * usual, self.character)])
        halfway = midway & (leg > size / 3) if lag > 1 else midway
        counts = len(size), jumping.sum(), len(large), np.isin(large, jump[halfway]).sum()
        return np.pad(midway, lag), np.array(counts)

    def looks(self, saccades: bool) -> tuple[Floats, Floats] | None:
        """The times and points of the looks, or None if the gaze is too noisy to hold still.

        Blinks are left out, and with `saccades` so is what lies between the looks.
        """
        x, y = self.bridged
        lost = np.isnan(x)
        # The median has no value near a gap.
        across, down = (
            np.where(np.isnan(median), raw, median) / self.character
            for median, raw in ((self.smooth.real, x), (self.smooth.imag, y))
        )
        width = self._look_width(across) if saccades else 1.0
        look = cluster_samples(across / width, down / _LOOK_HEIGHT, np.diff(lost, prepend=False))
        resting = np.flatnonzero(~(lost | (saccades & self._in_flight(across))))
        begins = np.flatnonzero(np.diff(look[resting], prepend=-1))
        samples, onsets = np.diff(begins, append=len(resting)), self.time[resting[begins]]
        long = samples >= max(_SHORTEST_LOOK / self.step, 2)
        if samples[long].sum() <= _LEAST_TIME_IN_LOOKS * (~lost).sum():
            return None
        points = np.full((len(begins), VARIANCE_Y + 1), np.nan)
        points[:, SAMPLES] = samples
        for mean, variance, axis in ((0, VARIANCE_X, x), (1, VARIANCE_Y, y)):
            values = axis[resting]
            points[:, mean] = np.add.reduceat(values, begins) / samples
            squares = np.add.reduceat(values**2, begins) / samples
            points[:, variance] = np.maximum(squares - points[:, mean] ** 2, 0)
        kept = long | (not saccades)
        # As with fixations, a look belongs to the screen on which it began.
        kept[0] &= onsets[0] >= self.text_onset + self.step or kept.sum() == 1
        return onsets[kept], points[kept]

    def _look_width(self, across: Floats) -> float:
        """In characters. Noise would break a look into pieces that are too short to count, so
        it widens the look, unless that would take in the next word."""
        window = 2 * self.lag - 1
        moved = np.abs(across[window:] - across[:-window])[:_SAMPLES_TO_JUDGE_BY]
        moved = moved[~np.isnan(moved)]
        width = _LOOK_IN_NOISE * float(np.median(moved)) if len(moved) else 0.0
        return width if 1 < width <= _WIDEST_LOOK else 1.0

    def _in_flight(self, across: Floats) -> Mask:
        """Where the gaze both arrives and leaves at a saccade's speed."""
        span = max(round(_FLIGHT_SPAN / self.step), 1)
        moved = np.nan_to_num(across[span:] - across[:-span])
        if len(moved) <= span:
            return np.zeros(len(across), bool)
        least = max(_FLIGHT_SPEED * span * self.step, _SACCADE * np.abs(moved).mean() / 2)
        direction = (moved > least).astype(np.int8) - (moved < -least)
        return np.pad(direction[span:] * direction[:-span] > 0, span)


def _error_persists(trials: Sequence[SampledTrial]) -> bool:
    """Whether small vertical steps undo each other less than independent errors do (r = −0.5)."""
    steps = np.concatenate([np.diff(trial.y[:_SAMPLES_TO_JUDGE_BY]) for trial in trials])
    pairs = np.column_stack([steps[:-1], steps[1:]])
    size = np.abs(pairs).max(axis=1)
    if not (size > 0).any():
        return False
    first, second = pairs[size <= 3 * np.median(size[size > 0])].T
    least = -0.4 + 1.5 / np.sqrt(len(first))
    return bool(first @ second > least * (first @ first + second @ second) / 2)


def steps_of(trials: Sequence[SampledTrial], looks: bool) -> list[tuple[Floats, Floats]]:
    """The times and points of each of one reader's trials."""
    step = trials[0].step
    midway, counts = zip(*(trial.jumps() for trial in trials), strict=True)
    samples, jumping, large, slow = np.sum(counts, axis=0)
    # Eyes take time over nearly every jump. Where most jumps take none, or come faster than eyes
    # move, and the error is new in each sample, they were drawn from a chain, and what lies
    # midway is a short visit.
    most = (_SEEN_IF_FAST if trials[0].lag > 2 else _SEEN_IF_SLOW) * large + _BY_CHANCE * large**0.5
    saccades = step <= _SLOWEST_TO_SEE_SACCADES and bool(
        (jumping <= _MOST_TIME * samples and slow > most) or _error_persists(trials)
    )
    looks &= saccades or step > _SACCADES_MAY_BE_MISSED
    steps = []
    for trial, between in zip(trials, midway, strict=True):
        found = trial.looks(saccades) if looks and len(trial.time) else None
        kept = ~(between & saccades)
        steps.append(found or as_points(trial.time[kept], trial.x[kept], trial.y[kept]))
    return steps
