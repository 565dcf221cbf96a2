"""A study's gaze as the sequences that the models take."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from readgaze.align.layout import with_lines
from readgaze.errors import InputError, check_choice, warn
from readgaze.hmm.family import text_offsets
from readgaze.study import exclusions
from readgaze.study.arrays import Floats, Ints, group_offsets, in_trial_order
from readgaze.study.schema import BOX_COLUMNS, TRIAL_KEYS, WORD_KEYS
from readgaze.study.study import Study

LEVELS = ("samples", "fixations", "words")
"""What is observed: gaze samples, the positions of fixations, or the words that they were on."""
LONGEST_GAP = 1000.0
"""In milliseconds. A longer loss of the eye counts as this long."""
_SLOWEST_TO_SEE_SACCADES, _SACCADE_LAG, _SACCADE_SPEED = 20.0, 12.0, 3.0
_MOST_IN_SACCADES = 0.35
# The model judges these for itself, from what is known of them.
_KEPT = (
    exclusions.OFF_TEXT,
    exclusions.NO_COORDINATES,
    exclusions.NO_DURATION,
    exclusions.NOT_ALIGNED,
)
_NEEDED_FOR = "the hidden Markov models"


@dataclass(frozen=True)
class Observations:
    level: str
    words: pl.DataFrame
    """Of the texts that were read."""
    trials: pl.DataFrame
    """Reader, trial and text."""
    offsets: Ints
    """Each trial's first step, and the end of the last."""
    points: Floats
    """[step, 3]: x, y and log duration, NaN where unknown."""
    word: Ints | None = None
    """At the level of words: each step's place in its text, or −1 off the text."""
    step: float | None = None
    """Milliseconds between samples."""
    origin: np.ndarray | None = None
    """Each step's time, or for fixations its row in their table."""

    @cached_property
    def word_offsets(self) -> Ints:
        return text_offsets(self.words)

    @cached_property
    def texts(self) -> list[str]:
        return self.words["text"].gather(self.word_offsets[:-1]).to_list()

    @cached_property
    def text(self) -> Ints:
        """Each trial's text, by its place in `texts`."""
        return self.trials["text"].cast(pl.Enum(self.texts)).to_physical().to_numpy().astype(int)

    @cached_property
    def reader(self) -> Ints:
        """Each trial's reader, numbered in the order of their labels."""
        return self.trials["reader"].rank("dense").to_numpy().astype(int) - 1

    def steps(self, trial: int) -> slice:
        return slice(self.offsets[trial], self.offsets[trial + 1])

    def rows(self, text: int) -> slice:
        return slice(self.word_offsets[text], self.word_offsets[text + 1])


def observe(
    study: Study, level: str, *, as_recorded: bool = False, step: float | None = None
) -> Observations:
    """The study's gaze at one of the `LEVELS`.

    Samples are put on a regular grid of times, `step` apart, and those taken in mid-saccade are
    left out. `as_recorded` makes each row a step, and ignores corrected coordinates.
    """
    check_choice("level", level, LEVELS)
    hidden = level != "words"
    words = study.table("words", *(BOX_COLUMNS if hidden else []), needed_for=_NEEDED_FOR)
    usable = (words.drop_nulls(BOX_COLUMNS) if hidden else words)["text"].unique()
    if level == "samples":
        sequences, step = _sample_sequences(study, as_recorded, step)
    else:
        sequences, step = _fixation_sequences(study, words, hidden, as_recorded), None

    known = pl.Series(sequences.informative) & sequences.trials["text"].is_in(usable.implode())
    lacking = f"no gaze on a text that has words{' with boxes' if hidden else ''}"
    if not known.any():
        raise InputError(
            f"The study has {lacking}. Check that the text columns of its tables hold the same "
            f"labels, and that it has {'coordinates' if hidden else 'values of word_index'}."
        )
    if not known.all():
        reader, trial, _ = sequences.trials.filter(~known).row(0)
        warn(
            f"{(~known).sum():,} trials are left out, having {lacking}; the first is trial "
            f"{trial} of reader {reader}."
        )
        sequences = sequences.only(known.to_numpy())
    read = with_lines(words.filter(pl.col("text").is_in(sequences.trials["text"].implode())))
    word, origin = (None, sequences.extra) if hidden else (sequences.extra, None)
    trials, offsets, points = sequences.trials, sequences.offsets, sequences.points
    return Observations(level, read, trials, offsets, points, word, step, origin)


@dataclass(frozen=True)
class _Sequences:
    trials: pl.DataFrame
    offsets: Ints
    points: Floats
    extra: np.ndarray
    """`Observations.word` or `Observations.origin`."""
    informative: np.ndarray

    def only(self, kept: np.ndarray) -> "_Sequences":
        lengths = np.diff(self.offsets)
        steps = np.repeat(kept, lengths)
        return replace(
            self,
            trials=self.trials.filter(kept),
            offsets=np.append(0, np.cumsum(lengths[kept])),
            points=self.points[steps],
            extra=self.extra[steps],
        )


def _coordinates(frame: pl.DataFrame, as_recorded: bool) -> list[pl.Expr]:
    return [
        pl.coalesce(f"{axis}_corrected", axis).alias(axis)
        if f"{axis}_corrected" in frame.columns and not as_recorded
        else pl.col(axis)
        for axis in "xy"
    ]


def _fixation_sequences(
    study: Study, words: pl.DataFrame, hidden: bool, as_recorded: bool
) -> _Sequences:
    needed = ["x", "y"] if hidden else ["word_index"]
    fixations = exclusions.with_excluded(study.table("fixations", *needed, needed_for=_NEEDED_FOR))
    if "merged_duration" in fixations.columns:
        fixations = fixations.with_columns(duration=pl.coalesce("merged_duration", "duration"))
    if hidden:
        fixations = fixations.with_columns(_coordinates(fixations, as_recorded))
    excluded = pl.col("excluded")
    path = in_trial_order(fixations, "duration", "excluded", *needed).filter(
        excluded.is_null()
        | (excluded.is_in(_KEPT) if hidden else ~excluded.is_in(exclusions.PASSED_OVER))
    )
    if hidden:
        seen = pl.col("x").is_not_null() & pl.col("y").is_not_null()
        path = path.with_columns(pl.when(seen).then(pl.col("x", "y")), place="row")
    else:
        places = words.select(*WORD_KEYS, place=pl.int_range(pl.len()).over("text"))
        path = path.join(places, on=WORD_KEYS, how="left", maintain_order="left").with_columns(
            place=pl.when(excluded.is_null()).then("place").fill_null(-1), x=np.nan, y=np.nan
        )
        seen = pl.col("place") >= 0
    log_duration = pl.when(pl.col("duration") > 0).then(pl.col("duration").log())
    trials = path.group_by(TRIAL_KEYS, maintain_order=True).agg(seen=seen.any())
    return _Sequences(
        trials.select(TRIAL_KEYS),
        group_offsets(path, ["trial_id"]),
        np.array(path.select("x", "y", log_duration).to_numpy(), float, order="C"),
        path["place"].to_numpy().astype(np.int64),
        trials["seen"].to_numpy(),
    )


def _sample_sequences(
    study: Study, as_recorded: bool, step: float | None
) -> tuple[_Sequences, float]:
    samples = study.table("samples", needed_for=_NEEDED_FOR)
    runs = group_offsets(samples, TRIAL_KEYS)
    if samples[runs[:-1]].select(TRIAL_KEYS).is_duplicated().any():
        samples = samples.sort(TRIAL_KEYS, maintain_order=True)
        runs = group_offsets(samples, TRIAL_KEYS)
    time = samples["time"].to_numpy()
    x, y = (column.to_numpy() for column in samples.select(_coordinates(samples, as_recorded)))
    trials = [slice(*ends) for ends in pairwise(runs)]
    step = step or _usual_step([time[rows] for rows in trials])

    times, points = [np.empty(0)], [np.empty((0, 3))]
    for rows in trials:
        own = np.empty((rows.stop - rows.start, 3))
        own[:, 0], own[:, 1], own[:, 2] = x[rows], y[rows], np.nan
        own[np.isnan(x[rows]) | np.isnan(y[rows])] = np.nan
        clock = time[rows]
        if np.any(clock[1:] < clock[:-1]):
            order = np.argsort(clock, kind="stable")
            clock, own = clock[order], own[order]
        if not as_recorded:
            clock, own = _without_saccades(*_on_grid(clock, own, step), step)
        times.append(clock)
        points.append(own)
    offsets = np.cumsum([len(clock) for clock in times])
    seen = np.array([not np.isnan(own[:, 0]).all() for own in points[1:]], bool)
    keys = samples[runs[:-1]].select(TRIAL_KEYS)
    return _Sequences(keys, offsets, np.concatenate(points), np.concatenate(times), seen), step


def _usual_step(clocks: list[Floats]) -> float:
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


def _on_grid(time: Floats, points: Floats, step: float) -> tuple[Floats, Floats]:
    """One point per step from the first sample seen to the last: NaN where none falls."""
    seen = ~np.isnan(points[:, 0])
    if not seen.all():
        time, points = time[seen], points[seen]
    if len(time) == 0:
        return time, points
    ticks = np.floor((time - time[0]) / step + 0.5)
    advance = np.minimum(np.diff(ticks, prepend=-1), max(LONGEST_GAP // step, 1)).astype(np.int64)
    if np.all(advance == 1):
        return time, points
    place, fresh = np.cumsum(advance) - 1, advance > 0
    regular = np.full((place[-1] + 1, 3), np.nan)
    regular[place[fresh]] = points[fresh]
    return np.interp(np.arange(len(regular)), place[fresh], time[fresh]), regular


def _without_saccades(time: Floats, points: Floats, step: float) -> tuple[Floats, Floats]:
    """Drop samples with movement both before and after: they would visit each word skipped."""
    lag = max(round(_SACCADE_LAG / step), 1)
    if step > _SLOWEST_TO_SEE_SACCADES or len(points) <= 2 * lag:
        return time, points
    # A running median takes out noise, and leaves both jumps and ramps as they are.
    x, y = (
        pl.Series(axis, nan_to_null=True).rolling_median(2 * lag - 1, center=True).to_numpy()
        for axis in points.T[:2]
    )
    moved = np.hypot(x[lag:] - x[:-lag], y[lag:] - y[:-lag])
    if np.isnan(moved).all():
        return time, points
    fast = moved > _SACCADE_SPEED * np.nanmedian(moved)
    kept = np.ones(len(points), bool)
    if fast.mean() < _MOST_IN_SACCADES:
        kept[lag:-lag] = ~(fast[lag:] & fast[:-lag])
    return time[kept], points[kept]
