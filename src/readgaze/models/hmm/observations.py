"""A study's gaze as the sequences that the models take."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Floats, Ints, group_offsets, in_trial_order
from readgaze.core.boxes import CHARACTER_WIDTH, with_lines
from readgaze.core.disk import runs_of
from readgaze.core.errors import InputError, warn
from readgaze.core.readers import reader_parts
from readgaze.core.schema import BOX_COLUMNS, TRIAL_KEYS, WORD_KEYS
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.core.workers import parallel_stream
from readgaze.io.windows import with_window
from readgaze.kernels.lattice import SAMPLES
from readgaze.models.hmm.family import text_offsets
from readgaze.models.hmm.options import Level
from readgaze.models.hmm.sampling import (
    SampledTrial,
    Trace,
    as_points,
    check_rate_for_eyes,
    deviation_of,
    joined_points,
    on_grid,
    steps_of,
    usual_step,
)

# The model judges these for itself, from what is known of them.
_KEPT = (
    exclusions.OFF_TEXT,
    exclusions.STRAY,
    exclusions.BETWEEN_WORDS,
    exclusions.NO_COORDINATES,
    exclusions.NO_DURATION,
    exclusions.NOT_ALIGNED,
)
_EYES_BY_CHANCE = 0.25
"""At most this share of a chain's readers pass for eyes."""
_NEEDED_FOR = "the hidden Markov models"

Key = tuple[str, int, str]
"""Reader, trial and text."""
Drift = Mapping[Key, tuple[Floats, Floats]]
"""Some times in a trial, and what to add to y at each."""


@dataclass(frozen=True)
class Observations:
    level: Level
    words: pl.DataFrame
    """Of the texts that were read."""
    trials: pl.DataFrame
    """Reader, trial and text."""
    offsets: Ints
    """Each trial's first step, and the end of the last."""
    points: Floats
    """[step, column]: x, y and log duration, NaN where unknown. With the further columns of
    `kernels.lattice`, a step may be a look: several samples in one place."""
    word: Ints | None = None
    """At the level of words: each step's place in its text, or −1 off the text."""
    step: float | None = None
    """Milliseconds between samples."""
    origin: np.ndarray | None = None
    """Each step's time, or for fixations its row in their table."""
    scatter: Floats | None = None
    """At the level of fixations: for each trial, the deviation of its reader's recorded y from one
    fixation to the next, which is mostly the tracker's noise."""
    eyes: bool = True
    """False for samples that show no sign of it, such as those drawn from a chain."""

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

    @cached_property
    def observations(self) -> Ints:
        """The number of fixations or samples in each trial."""
        if self.points.shape[1] <= SAMPLES:
            return np.diff(self.offsets)
        return np.add.reduceat(self.points[:, SAMPLES], self.offsets[:-1]).astype(np.int64)

    def samples_per_step(self, trial: int) -> Ints:
        points = self.points[self.steps(trial)]
        merged = points.shape[1] > SAMPLES
        return (points[:, SAMPLES] if merged else np.ones(len(points))).astype(np.int64)

    def steps(self, trial: int) -> slice:
        return slice(self.offsets[trial], self.offsets[trial + 1])

    def rows(self, text: int) -> slice:
        return slice(self.word_offsets[text], self.word_offsets[text + 1])


def observe(
    study: Study,
    level: Level,
    *,
    as_recorded: bool = False,
    looks: bool = True,
    step: float | None = None,
    drift: Drift | None = None,
) -> Observations:
    """The study's gaze at one level.

    Samples are put on a regular grid of times, `step` apart, and those taken in mid-saccade are
    left out. With `looks`, those between two saccades are one step, where the tracker shows that.
    `as_recorded` makes each row a step, and ignores corrected coordinates.
    """
    hidden = level != "words"
    words = study.table("words", *(BOX_COLUMNS if hidden else []), needed_for=_NEEDED_FOR)
    usable = (words.drop_nulls(BOX_COLUMNS) if hidden else words)["text"].unique()
    if level == "samples":
        gaze, informative = _of_samples(study, words, as_recorded, looks, step, drift or {})
    else:
        gaze, informative = _of_fixations(study, words, level, as_recorded)

    known = pl.Series(informative) & gaze.trials["text"].is_in(usable.implode())
    lacking = "no gaze on a text that has word boxes" if hidden else "no fixation on a word"
    if not known.any():
        raise InputError(
            f"The study has {lacking}. Check that the text columns of its tables hold the same "
            f"labels, and that it has {'coordinates' if hidden else 'values of word_index'}."
        )
    if not known.all():
        reader, trial, _ = gaze.trials.filter(~known).row(0)
        warn(
            f"{counted((~known).sum(), 'trial is', 'trials are')} left out, having {lacking}; the "
            f"first is trial {trial} of reader {reader}."
        )
        gaze = _only(gaze, known.to_numpy())
    read = words.filter(pl.col("text").is_in(gaze.trials["text"].implode()))
    return replace(gaze, words=with_lines(read))


def _only(gaze: Observations, kept: np.ndarray) -> Observations:
    lengths = np.diff(gaze.offsets)
    steps = np.repeat(kept, lengths)
    return replace(
        gaze,
        trials=gaze.trials.filter(kept),
        offsets=np.append(0, np.cumsum(lengths[kept])),
        points=gaze.points[steps],
        word=None if gaze.word is None else gaze.word[steps],
        origin=None if gaze.origin is None else gaze.origin[steps],
        scatter=None if gaze.scatter is None else gaze.scatter[kept],
    )


def _of_fixations(
    study: Study, words: pl.DataFrame, level: Level, as_recorded: bool
) -> tuple[Observations, np.ndarray]:
    """All trials, and which of them have any gaze to go by."""
    hidden = level != "words"
    needed = ["x", "y"] if hidden else ["word_index"]
    fixations = exclusions.with_excluded(study.table("fixations", *needed, needed_for=_NEEDED_FOR))
    fixations = fixations.with_columns(exclusions.counted_duration(fixations))
    if corrected := hidden and not as_recorded:
        needed.append("recorded_y")
        axes = (pl.coalesce(f"^{axis}_corrected$", axis).alias(axis) for axis in "xy")
        fixations = fixations.with_columns(*axes, recorded_y="y")
    excluded = pl.col("excluded")
    path = in_trial_order(fixations, "duration", "excluded", *needed).filter(
        excluded.is_null()
        | (excluded.is_in(_KEPT) if hidden else ~excluded.is_in(exclusions.PASSED_OVER))
    )
    if hidden:
        informative = pl.col("x").is_not_null() & pl.col("y").is_not_null()
        path = path.with_columns(pl.when(informative).then(pl.col("x", "y")), place="row")
    else:
        places = words.select(*WORD_KEYS, place=pl.int_range(pl.len()).over("text"))
        path = path.join(places, on=WORD_KEYS, how="left", maintain_order="left").with_columns(
            place=pl.when(excluded.is_null()).then("place").fill_null(-1), x=np.nan, y=np.nan
        )
        informative = pl.col("place") >= 0
    log_duration = pl.when(pl.col("duration") > 0).then(pl.col("duration").log())
    trials = path.group_by(TRIAL_KEYS, maintain_order=True).agg(informative=informative.any())
    keys, offsets = trials.select(TRIAL_KEYS), group_offsets(path, ["trial_id"])
    points = np.array(path.select("x", "y", log_duration).to_numpy(), float, order="C")
    place = path["place"].to_numpy().astype(np.int64)
    word, origin = (None, place) if hidden else (place, None)
    scatter = _scatter(path, keys) if corrected else None
    gaze = Observations(level, words, keys, offsets, points, word, None, origin, scatter)
    return gaze, trials["informative"].to_numpy()


def _scatter(path: pl.DataFrame, trials: pl.DataFrame) -> Floats:
    steps = path.select("reader", step=pl.col("recorded_y").diff().over("trial_id"))
    of_reader = {
        reader: deviation_of(some["step"].to_numpy())
        for (reader,), some in steps.group_by("reader")
    }
    return np.array([of_reader[reader] for reader in trials["reader"]])


def _of_samples(
    study: Study,
    words: pl.DataFrame,
    as_recorded: bool,
    looks: bool,
    step: float | None,
    drift: Drift,
) -> tuple[Observations, np.ndarray]:
    keys = runs_of(study.require("samples", needed_for=_NEEDED_FOR)).select(TRIAL_KEYS)
    keys = keys.unique(maintain_order=True)
    step = step or usual_step(time for of in _traces(study) for time, _, _ in of.values())
    middles = (pl.col("left") + pl.col("right")) / 2, (pl.col("top") + pl.col("bottom")) / 2
    texts = words.drop_nulls(BOX_COLUMNS).group_by("text").agg(*middles, width=CHARACTER_WIDTH)
    geometry = {text: (width, np.array(centres)) for text, *centres, width in texts.rows()}
    onsets = with_window(keys, study.trials)["text_onset"].fill_null(-np.inf)
    onset = dict(zip(keys.rows(), onsets, strict=True))

    def sampled(key: Key, time: Floats, x: Floats, y: Floats) -> SampledTrial:
        y = y + np.interp(time, *drift[key]) if key in drift else y
        width, centres = geometry.get(key[-1], (0, np.empty((2, 0))))
        return SampledTrial(*on_grid(time, x, y, step), step, width or np.inf, onset[key], centres)

    def one_reader(traces: dict[Key, Trace]) -> tuple[dict[Key, tuple[Floats, Floats]], bool]:
        if as_recorded:
            return {key: as_points(*trace) for key, trace in traces.items()}, False
        steps, eyes = steps_of([sampled(key, *trace) for key, trace in traces.items()], looks)
        return dict(zip(traces, steps, strict=True)), eyes

    readers, eyes = zip(*parallel_stream(one_reader, _traces(study), threads=True), strict=True)
    if of_eyes := bool(np.mean(eyes) > _EYES_BY_CHANCE):
        check_rate_for_eyes(step)
    found = {key: steps for of_reader in readers for key, steps in of_reader.items()}
    times, points = zip(*(found[key] for key in keys.rows()), strict=True)
    offsets = np.cumsum([0, *map(len, times)])
    informative = np.array([not np.isnan(part[:, 0]).all() for part in points])
    steps = joined_points(points), None, step, np.concatenate(times)
    return Observations("samples", words, keys, offsets, *steps, eyes=of_eyes), informative


def _traces(study: Study) -> Iterator[dict[Key, Trace]]:
    """Each reader's trials in order of time. Only a few readers' samples are in memory at once."""
    for part in reader_parts(Study().with_tables(samples=study.held["samples"])):
        samples = part.table("samples")
        runs = runs_of(samples)
        if runs.select(TRIAL_KEYS).is_duplicated().any():
            samples = samples.sort(TRIAL_KEYS, maintain_order=True)
            runs = runs_of(samples)
        ends = runs["rows"].cum_sum().to_list()
        columns = (np.split(samples[name].to_numpy(), ends)[:-1] for name in ("time", "x", "y"))
        readers: dict[str, dict[Key, Trace]] = defaultdict(dict)
        for key, time, x, y in zip(runs.select(TRIAL_KEYS).rows(), *columns, strict=True):
            order = np.argsort(time, kind="stable") if (time[1:] < time[:-1]).any() else slice(None)
            readers[key[0]][key] = time[order], x[order], y[order]
        yield from readers.values()
