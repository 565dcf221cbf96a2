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
from readgaze.core.errors import InputError, warn
from readgaze.kernels.changes import split_at_changes
from readgaze.kernels.dispersion import cluster_samples
from readgaze.kernels.lattice import SAMPLES, VARIANCE_X, VARIANCE_Y
from readgaze.kernels.medians import running_median

LONGEST_GAP = 1000.0
"""In milliseconds. A longer loss of the eye counts as this long."""
_SHORTEST_BLINK = 75.0
_SLOWEST_TO_SEE_SACCADES, _SACCADE_LAG = 50.0, 12.0
# In units of the usual movement: a saccade, and the least part of it on each side of a sample.
_SACCADE, _LEG = 2.7, 1.2
_LEAST_SHARE_OF_SACCADE, _MOST_TIME = 0.15, 0.42
# The least share of saccades that a fast or slow tracker sees in flight, and a margin for chance.
_SEEN_IF_FAST, _SEEN_IF_SLOW, _BY_CHANCE = 0.7, 0.5, 0.55
# A chain's short visits pass for flight in fewer jumps than this plus the share of time in jumps.
_CHAIN_IF_SLOW, _SLOWEST_TO_TELL_CHAINS = 0.25, 35.0
# A look stays within one character of its mean, or this many up and down, for this many ms.
_LOOK_HEIGHT, _SHORTEST_LOOK = 2.0, 40.0
# A saccade's least speed in characters a millisecond, and the ms over which it is measured.
_FLIGHT_SPEED, _FLIGHT_SPAN = 0.04, 2.0
_LEAST_TIME_IN_LOOKS = 0.6
# Gaze that usually moves by more characters than this breaks such looks into pieces.
_MOST_MOVEMENT = 0.5
_SACCADES_MAY_BE_MISSED, _SLOWEST_FOR_EYES = 30.0, 80.0
_SAMPLES_TO_JUDGE_BY, _LOOKS_TO_JUDGE_BY = 5000, 500
# The ms over which wandering is measured, and the least noise in characters.
_WANDER_SPAN, _LEAST_NOISE = 80.0, 0.1
_USUAL_LOOK, _LONGEST_LOOK = 250.0, 2000.0
# A chain's looks lie a median of 0.7 to 0.9 standard errors from their words' centres. The most
# that is allowed them, and a margin for chance.
_OFF_CENTRE, _OFF_BY_CHANCE = 1.1, 2.0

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
    centres: Floats
    """[axis, word] of the text."""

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

    def looks(self, eyes: bool, midway: Mask) -> tuple[Floats, Floats] | None:
        """The times and points of the looks, or None if there are none to be seen.

        The gaze of `eyes` has looks however noisy it is, which gaze that was drawn from a chain has
        not. Blinks are left out, and so are saccades where the tracker is fast enough to see them.
        """
        saccades = eyes and self.step <= _SLOWEST_TO_SEE_SACCADES
        x, y = self.bridged
        lost = np.isnan(x)
        # The median has no value near a gap.
        across, down = (
            np.where(np.isnan(median), raw, median) / self.character
            for median, raw in ((self.smooth.real, x), (self.smooth.imag, y))
        )
        look = cluster_samples(across, down / _LOOK_HEIGHT, np.diff(lost, prepend=False))
        resting = np.flatnonzero(~(lost | (saccades & self._in_flight(across))))
        begins, samples, long = self._runs(look[resting])
        still = samples[long].sum() > _LEAST_TIME_IN_LOOKS * (~lost).sum()
        if not still or (eyes and self._usual_movement(across) > _MOST_MOVEMENT):
            if not eyes:
                return None
            resting = resting[~(saccades & midway[resting])]
            begins, samples, long = self._runs(self._between_changes[resting])
            if not long.any():
                return None
        onsets = self.time[resting[begins]]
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

    def off_centre(self) -> Floats:
        """How far along its line each look is from a word's centre, in standard errors."""
        x, y = self.bridged
        begins, samples, _ = self._runs(self._between_changes)
        across, down = (np.add.reduceat(axis, begins) / samples for axis in (x, y))
        judged = np.flatnonzero((samples >= 3) & ~np.isnan(across))[:_LOOKS_TO_JUDGE_BY]
        # A text's words may be far wider than the noise, and a chain's gaze spread over them.
        squares = np.add.reduceat((x - np.repeat(across, samples)) ** 2, begins)[judged]
        usual, samples = deviation_of(np.diff(self.x)) ** 2, samples[judged]
        variance = np.maximum((squares + 2 * usual) / (samples + 1), 1e-9) / samples
        rise = np.abs(down[judged, None] - self.centres[1])
        on_line = rise <= rise.min(axis=1, keepdims=True, initial=np.inf) + self.character / 2
        apart = np.abs(across[judged, None] - self.centres[0])
        return apart.min(axis=1, where=on_line, initial=np.inf) / np.sqrt(variance)

    def _runs(self, look: Ints) -> tuple[Ints, Ints, Mask]:
        """Each look's first sample, its number of samples, and whether that is enough."""
        begins = np.flatnonzero(np.diff(look, prepend=-1))
        samples = np.diff(begins, append=len(look))
        return begins, samples, samples >= max(_SHORTEST_LOOK / self.step, 2)

    @cached_property
    def _between_changes(self) -> Ints:
        """Each sample's look, if a look ends where the mean moves by more than noise explains.

        Error that wanders moves a mean more than its jitter would. It shows in y, which reading
        seldom changes.
        """
        x, y = self.bridged
        block = max(round(_WANDER_SPAN / self.step), 1)
        means = np.convolve(y, np.ones(block), "valid") / block**0.5
        moves = np.diff(x), np.diff(y), means[block:] - means[:-block]
        across, down, wander = map(deviation_of, moves)
        least = max(wander, _LEAST_NOISE * self.character)
        longest = max(round(_LONGEST_LOOK / self.step), 1)
        # About the most that noise gains by the best cut of a usual look.
        penalty = 2 * np.log(max(_USUAL_LOOK / self.step, 4))
        return split_at_changes(x / max(across, least), y / max(down, least), penalty, longest)

    def _usual_movement(self, across: Floats) -> float:
        """From one window of the running median to the next, in characters."""
        window = 2 * self.lag - 1
        moved = np.abs(across[window:] - across[:-window])[:_SAMPLES_TO_JUDGE_BY]
        return float(np.nanmedian(moved)) if np.isfinite(moved).any() else 0.0

    def _in_flight(self, across: Floats) -> Mask:
        """Where the gaze both arrives and leaves at a saccade's speed."""
        span = max(round(_FLIGHT_SPAN / self.step), 1)
        moved = np.nan_to_num(across[span:] - across[:-span])
        if len(moved) <= span:
            return np.zeros(len(across), bool)
        least = max(_FLIGHT_SPEED * span * self.step, _SACCADE * np.abs(moved).mean() / 2)
        direction = (moved > least).astype(np.int8) - (moved < -least)
        return np.pad(direction[span:] * direction[:-span] > 0, span)


def deviation_of(differences: Floats) -> float:
    """Of normal errors, from differences between them, of which some are saccades or NaN."""
    known = np.abs(differences[~np.isnan(differences)])
    return float(np.median(known)) / (0.6745 * 2**0.5) if len(known) else 0.0


def _error_persists(trials: Sequence[SampledTrial]) -> bool:
    """Whether small vertical steps undo each other less than independent errors do (r = −0.5)."""
    judged = slice(_SAMPLES_TO_JUDGE_BY)
    steps = np.concatenate([np.diff(trial.x[judged] + 1j * trial.y[judged]) for trial in trials])
    pairs = np.column_stack([steps[:-1], steps[1:]])
    size = np.abs(pairs).max(axis=1)
    if not (size > 0).any():
        return False
    first, second = pairs[size <= 3 * np.quantile(size[size > 0], 0.25)].imag.T
    least = -0.4 + 1.5 / np.sqrt(len(first))
    return bool(first @ second > least * (first @ first + second @ second) / 2)


def _rests_off_centre(trials: Sequence[SampledTrial]) -> bool:
    """Eyes rest anywhere in a word, while a chain's gaze scatters about its centre."""
    seen = (trial for trial in trials if len(trial.time) and trial.centres.size)
    errors = np.concatenate([[], *(trial.off_centre() for trial in seen)])
    if len(errors) == 0:
        return False
    return bool(np.median(errors) > _OFF_CENTRE + _OFF_BY_CHANCE / len(errors) ** 0.5)


def steps_of(
    trials: Sequence[SampledTrial], looks: bool
) -> tuple[list[tuple[Floats, Floats]], bool]:
    """The times and points of each of one reader's trials, and whether they are looks of eyes."""
    step = trials[0].step
    midway, counts = zip(*(trial.jumps() for trial in trials), strict=True)
    samples, jumping, large, slow = np.sum(counts, axis=0)
    # Eyes take time over nearly every jump. Where most jumps take none, or come faster than eyes
    # move, and the error is new in each sample, they were drawn from a chain, and what lies
    # midway is a short visit.
    share = _SEEN_IF_FAST if trials[0].lag > 2 else _SEEN_IF_SLOW
    if trials[0].lag <= 2 and step <= _SLOWEST_TO_TELL_CHAINS:
        share = min(share, _CHAIN_IF_SLOW + jumping / max(samples, 1))
    most = share * large + _BY_CHANCE * large**0.5
    saccades = step <= _SLOWEST_TO_SEE_SACCADES and bool(
        (jumping <= _MOST_TIME * samples and slow > most) or _error_persists(trials)
    )
    eyes = looks and (saccades or _rests_off_centre(trials))
    looks &= eyes or step > _SACCADES_MAY_BE_MISSED
    steps = []
    for trial, between in zip(trials, midway, strict=True):
        found = trial.looks(eyes, between) if looks and len(trial.time) else None
        kept = ~(between & saccades)
        steps.append(found or as_points(trial.time[kept], trial.x[kept], trial.y[kept]))
    return steps, eyes


def check_rate_for_eyes(step: float) -> None:
    """A chain can be sampled at any rate, but eyes move on whether or not they are seen."""
    rate = f"At {1000 / step:.0f} Hz"
    if step > _SLOWEST_FOR_EYES:
        raise InputError(
            f"{rate} a fixation has only two or three samples, too few to count visits by. "
            f"The hidden Markov models need at least {1000 / _SLOWEST_FOR_EYES:g} Hz."
        )
    if step > _SACCADES_MAY_BE_MISSED:
        warn(
            f"{rate} the briefest visits cannot be seen. Dwell times are a tenth or so longer than "
            "a fast tracker's, and more if the gaze is noisy."
        )
