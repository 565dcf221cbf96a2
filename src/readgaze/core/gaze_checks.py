"""Refuse rows that cannot be one eye of one reader in one trial, as their times would be added."""

import re
from functools import cached_property
from itertools import pairwise
from typing import NoReturn

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, Mask, group_offsets
from readgaze.core.chance import FALSE_ALARMS, agreement, equal_pairs
from readgaze.core.errors import InputError
from readgaze.core.exclusions import BY_ANALYSIS
from readgaze.core.schema import SCHEMAS, TRIAL_KEYS

# A slow tracker's fixations can share a sample.
OVERLAP_MS = 40
LONGEST_HOLE_MS = 300_000
_PAUSE_MS = 2000
_LONGEST_SACCADE_MS = 70
_EYES_APART_MS = 12
# Fewer rows than this can show any pattern by chance.
_FEW = 5

_FIXATION = r"^(e?fix|visual intake)"
_OTHER_EVENT = r"^(e?sac|sakk|e?blink|pso|smooth|eyes ?not ?found|unclassified|gap|msg|message)"
_OF_A_NEIGHBOUR = re.compile("prev|next|before|after|dir|sac|blink|excluded", re.IGNORECASE)
_WITHIN_A_READING = re.compile("line|row|zeile|pass(?!age)|regress", re.IGNORECASE)
_BLOCK = re.compile("blo[cq]|session|sitzung|visit|^day", re.IGNORECASE)
_COUNTER = re.compile(r"(current_)?fix(ation)?[\W_]?(index|idx|id|num|number|nr|no)", re.IGNORECASE)
_EYES = {"l", "r", "left", "right"}
_OURS = {*SCHEMAS["fixations"].types, *SCHEMAS["samples"].types, "blink", "end"}


def other_events(table: pl.DataFrame) -> pl.Series | None:
    """Which rows are saccades, blinks or the like, under the name of the column that says so."""
    for column in table.select(pl.col(pl.String, pl.Categorical, pl.Enum, pl.Boolean)):
        name = re.sub(r"[\W_]", "", column.name.lower())
        if name in ("isfixation", "isfix", "issaccade"):
            true = column.cast(pl.String).str.contains(r"(?i)^\s*(1|t|y)").fill_null(False)
            other = true if name == "issaccade" else ~true
        elif column.name in _OURS or _OF_A_NEIGHBOUR.search(name):
            continue
        else:
            is_kind = bool(re.search("event|type$|category", name))
            fixation, rest = _FIXATION + "|^f$" * is_kind, _OTHER_EVENT + "|^[sb]$" * is_kind
            first = [str(value).strip().lower() for value in column.head(50).drop_nulls()]
            events = sum(bool(re.match(f"{fixation}|{rest}", value)) for value in first)
            if 2 * events <= len(first):
                continue
            values = column.cast(pl.String).str.strip_chars().str.to_lowercase()
            other = ~values.str.contains(fixation).fill_null(False)
            # A condition may be called fixed, or S, but does not take turns with another.
            is_clear = values.str.contains("^(e?sacc|e?blink|sakk)").any()
            if not is_clear and 2 * other.rle().len() <= max(4, len(other)):
                continue
            if other.all() and not is_kind and name != "name":
                continue
        if other.any():
            return other.alias(column.name)
    return None


def check_fixations(fixations: pl.DataFrame, trials: pl.DataFrame | None) -> None:
    """Rows that the input itself excludes are not looked at."""
    if "excluded" in fixations.columns and fixations["excluded"].count():
        fixations = fixations.filter(pl.col("excluded").is_in(BY_ANALYSIS).fill_null(True))
    if fixations.height < 2:
        return
    streams = _Streams(fixations)
    if (other := other_events(streams.rows)) is not None:
        kind = streams.rows[other.name].filter(other)[0]
        streams.refuse(f"has rows whose {other.name} is {kind!r}", "Keep only the fixations")
    _check_spelling(streams)
    # Where the tracker's messages bound a trial, a pause in it is a true one.
    _check_times(streams, holes=trials is None or "text_onset" not in trials.columns)
    _check_durations(streams)
    _check_returns(streams)
    for name in streams.rows.columns:
        if name not in _OURS and not streams.rows[name].dtype.is_nested():
            _check_parts(streams, streams.rows[name])
            _check_counter(streams, streams.rows[name])
    _check_repeats(streams)
    _check_pairs(streams)


def check_trials_differ(fixations: pl.DataFrame) -> None:
    """Where trials had no numbers, pasted rows and a second eye pass for a second reading."""
    keys = ["reader", "text", *(["eye"] if "eye" in fixations.columns else [])]
    again = fixations.filter(pl.col("trial").n_unique().over(keys) > 1)
    names = [name for name in ("onset", "duration") if name in again and again[name].count()]
    for _, rows in again.drop_nulls(names).group_by(keys, maintain_order=True):
        trials = rows.partition_by("trial")
        for first, second in pairwise(trials) if "duration" in names else ():
            ours, theirs = (trial.select(names).to_numpy()[:500] for trial in (first, second))
            if "onset" in names:
                alike = (np.abs(ours[:, None] - theirs).max(axis=2) <= _EYES_APART_MS).any(axis=0)
            else:
                alike = np.array([np.array_equal(ours, theirs)])
            if alike.mean() > 0.8 and len(np.unique(theirs[:, -1])) >= _FEW:
                name = _telling_column(pl.concat([first, second]), 0, first.height)
                raise InputError(
                    f"{_trial_of(second, 0)} has the fixations of trial {first['trial'][0]} "
                    f"again. {_advice(name)}."
                )


class _Streams:
    """The rows with each trial's and eye's together, in time order where they have onsets."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.keys = [*TRIAL_KEYS, *(["eye"] if "eye" in rows.columns else [])]
        offsets = group_offsets(rows, self.keys)
        self.runs = rows.select(self.keys)[offsets[:-1]]
        first = self.runs.with_row_index().select(pl.min("index").over(self.keys)).to_series()
        self.stream: Ints = np.repeat(first.to_numpy().astype(np.int64), np.diff(offsets))
        self.given, self.rows, self.order = rows, rows, np.arange(rows.height)
        steps, onset = np.diff(self.stream), self.numbers("onset")
        if ((steps < 0) | ((steps == 0) & (np.diff(onset) < 0))).any():
            self.order = np.lexsort((onset, self.stream))
            self.rows, self.stream = rows[self.order], self.stream[self.order]
        self.onset, self.duration = self.numbers("onset"), self.numbers("duration")
        self.follows: Mask = np.append(False, np.diff(self.stream) == 0)
        """The row before is of the same stream."""
        self.gap = np.where(self.follows, self.onset - np.roll(self.onset + self.duration, 1), 0)

    def numbers(self, name: str) -> Floats:
        if name not in self.rows.columns:
            return np.full(self.rows.height, np.nan)
        return self.rows[name].cast(pl.Float64).to_numpy()

    @cached_property
    def first(self) -> Ints:
        """For each row, the first of its stream."""
        return np.maximum.accumulate(np.where(self.follows, 0, np.arange(len(self.follows))))

    def refuse(self, fault: str, advice: str, row: int | None = None) -> NoReturn:
        where = "The fixations table" if row is None else _trial_of(self.rows, row)
        raise InputError(f"{where} {fault}. {advice}.")

    def refuse_two(self, fault: str, row: int, other: int, name: str | None = None) -> NoReturn:
        """These two rows are not of one reading."""
        members = np.flatnonzero(self.stream == self.stream[row])
        name = name or _telling_column(self.rows[members], row - members[0], other - members[0])
        self.refuse(fault, _advice(name), row)


def _trial_of(rows: pl.DataFrame, row: int) -> str:
    return "Trial {1} of reader {0} (text {2})".format(*rows.select(TRIAL_KEYS).row(int(row)))


def _telling_column(trial: pl.DataFrame, row: int, other: int) -> str | None:
    """The column of fewest values that tells the two rows apart."""
    counts = {
        column.name: column.n_unique()
        for column in trial.drop(_OURS, strict=False)
        if not column.dtype.is_nested() and column[int(row)] != column[int(other)]
    }
    few = [name for name, count in counts.items() if count <= max(2, trial.height / 3)]
    return min(few, key=counts.__getitem__, default=None)


def _advice(name: str | None) -> str:
    if name is None:
        return (
            "Remove any rows that are there twice, and give each reader, eye and trial a value of "
            "its own in the columns reader, eye and trial"
        )
    if _BLOCK.search(name):
        return f'If trials count anew in each {name}, give --columns "trial={name}+trial"'
    return (
        f"The column {name} tells these rows apart. Say what it is, with --columns "
        f'"reader={name}" or "eye={name}", or "trial={name}+trial" for a block; or keep the rows '
        "of one of its values"
    )


def _check_spelling(streams: _Streams) -> None:
    for label in ("reader", "text"):
        names, others = streams.runs[label], pl.struct(pl.exclude(label))
        lower = names.str.to_lowercase()
        if lower.n_unique() < names.n_unique():
            unchanged = streams.runs.select(others == others.shift()).to_series()
            if len(at := ((lower == lower.shift()) & unchanged).arg_true()):
                fault = f"spells one {label} both {names[at[0] - 1]!r} and {names[at[0]]!r}"
                streams.refuse(fault, "Spell it one way")


def _check_times(streams: _Streams, holes: bool) -> None:
    shorter = np.minimum(streams.duration, np.roll(streams.duration, 1))
    overlaps = -streams.gap > np.clip(shorter / 2, 4, OVERLAP_MS)
    if "detector" in streams.rows.columns:
        # Ours last until a usual step after their last sample, and a webcam's steps vary.
        overlaps &= streams.rows["detector"].is_null().to_numpy() | (-streams.gap >= shorter)
    for row in np.flatnonzero(overlaps)[:1]:
        fault = (
            f"has two fixations at once: one begins at {streams.onset[row]:.10g}, and the one from "
            f"{streams.onset[row - 1]:.10g} lasts {streams.duration[row - 1]:g} ms"
        )
        streams.refuse_two(fault, row, row - 1)
    for row in np.flatnonzero(streams.gap > LONGEST_HOLE_MS)[: int(holes)]:
        fault = (
            f"has no fixation for {streams.gap[row] / 60_000:.0f} minutes before "
            f"{streams.onset[row]:.10g}, so it is more than one trial"
        )
        streams.refuse_two(fault, row, row - 1)


def _check_durations(streams: _Streams) -> None:
    duration = streams.duration
    tiny = (duration >= 1) & (duration < 10)
    for decimals in (0, 2) if tiny.any() and (duration >= 10).any() else ():
        finer = np.abs(duration - duration.round(decimals)) > 1e-6
        for row in np.flatnonzero(finer)[: int(not (finer & ~tiny).any())]:
            fault = f"has a duration of {duration[row]:g}, where the others have fewer decimals"
            streams.refuse(fault, f"If it is {duration[row] * 1000:.0f}, write it so", row)
    short = duration <= _LONGEST_SACCADE_MS
    in_pairs = (short & np.roll(short, 1) & streams.follows).sum()
    if short.sum() >= max(_FEW, 0.4 * len(short)) and in_pairs < 0.05 * short.sum():
        row = np.flatnonzero(short)[1]
        name = _telling_column(streams.rows, row, row - 1)
        streams.refuse(
            f"has {_LONGEST_SACCADE_MS} ms or less in every other row, as saccades last",
            "Keep only the fixations" + f", which the column {name} may tell" * bool(name),
        )


def _check_repeats(streams: _Streams) -> None:
    """Without onsets, only the values show that rows were pasted twice."""
    places = streams.rows.select(pl.col("^(x|y|word_index|area_id)$"))
    if not (untimed := np.isnan(streams.onset)).any():
        return
    hashes = places.with_columns(duration=streams.duration, stream=streams.stream).hash_rows()
    # Durations alone repeat by chance.
    placed = places.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    again = (~hashes.is_first_distinct() & placed).to_numpy() & untimed
    x, y = streams.numbers("x"), streams.numbers("y")
    # A position with decimals never comes twice running by chance.
    running = (hashes == hashes.shift()).fill_null(False).to_numpy() | np.roll(again, 1)
    exact = again & running & ((x % 1 > 0) | (y % 1 > 0))
    counts = np.bincount(streams.stream[again])
    doubtful = np.union1d(np.flatnonzero(counts >= _FEW - 1), streams.stream[exact])
    if not len(doubtful):
        return
    chance = agreement(streams.rows)
    returns = equal_pairs(places.with_columns(stream=streams.stream).hash_rows().to_numpy())
    for stream in doubtful:
        start, stop = np.searchsorted(streams.stream, [stream, stream + 1])
        marks, repeated = hashes[int(start) : int(stop)].to_numpy(), again[start:stop]
        copies = start + np.flatnonzero(repeated)
        # Made-up gaze has few durations and heights, and repeats them by design.
        varied = max(len(np.unique(v[copies])) for v in (streams.duration, y))
        noisy = len(np.unique(y[start:stop])) >= max(_FEW, (~repeated).sum() / 3)
        period = int(repeated.argmax())
        whole = period * 2 <= len(marks) and (marks[period:] == marks[:-period]).all()
        # Trials by word alone repeat rows by chance, but few next to their twin or in their order.
        twins, run = marks[1:] == marks[:-1], _longest_copy(marks)
        copied = max(
            run * (varied >= _FEW and run >= _FEW),
            twins.sum() * (varied >= _FEW and twins.mean() >= 0.3),
            len(copies) * (whole and varied >= _FEW - 1),
        )
        if (
            (noisy and exact[start:stop].any())
            or returns * chance[start] ** copied < FALSE_ALARMS
            or (whole and period >= 4 * _FEW)
        ):
            original = start + int((marks == marks[period]).argmax())
            fault = f"has {len(copies)} fixations that are copies of earlier ones"
            streams.refuse_two(fault, copies[0], original)


def _longest_copy(marks: Ints) -> int:
    """The most rows that come again in their order, or as many as leave no doubt."""
    runs, length = marks, 0
    while length < 8 * _FEW and len(np.unique(runs)) < len(runs):
        length += 1
        runs = runs[:-1] * 3 + marks[length:]
    return length


def _check_pairs(streams: _Streams) -> None:
    """Without onsets, two eyes show as pairs of rows with nearly one place and duration."""
    x = streams.numbers("x")
    if not np.isnan(streams.onset).all() or np.isnan(x).all():
        return
    step = np.abs(np.diff(x, prepend=np.nan))
    twin = streams.follows & (3 * step < np.roll(step, -1))
    twin &= np.abs(np.diff(streams.duration, prepend=np.nan)) <= 8
    second = (np.arange(len(x)) - streams.first) % 2 == 1
    if second.sum() >= 2 * _FEW and twin[second].mean() > 0.8:
        row = int((twin & second).argmax())
        streams.refuse_two("has its fixations in pairs, as of both eyes", row, row - 1)


def _check_counter(streams: _Streams, column: pl.Series) -> None:
    """A column that numbers each trial's fixations gives no number twice."""
    if not (_COUNTER.fullmatch(column.name) and column.dtype.is_numeric()):
        return
    number = streams.numbers(column.name)
    if (np.diff(number, prepend=np.nan) == 1).sum() < 0.8 * streams.follows.sum():
        return
    marks = pl.DataFrame({"stream": streams.stream, "number": number}).hash_rows().to_numpy()
    again = ~pl.Series(marks).is_first_distinct().to_numpy() & ~np.isnan(number)
    for row in np.flatnonzero(again)[:1]:
        fault = f"has two fixations whose {column.name} is {number[row]:g}"
        streams.refuse_two(fault, row, int((marks == marks[row]).argmax()))


def _check_returns(streams: _Streams) -> None:
    """A trial's number that comes again after another trial's is that of another block."""
    if not streams.runs.is_duplicated().any():
        return
    given = streams.given
    offsets = group_offsets(given, ["reader", "trial"])
    # A table that was sorted by some other column has runs of a row or two.
    if given.height < 3 * (len(offsets) - 1):
        return
    run = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[streams.order]
    onset = streams.onset[np.argsort(streams.order)]
    for row in np.flatnonzero(streams.follows & (np.diff(run, prepend=0) > 0)).tolist():
        between = onset[offsets[run[row - 1] + 1] : offsets[run[row - 1] + 2]]
        inside = (between > streams.onset[row - 1]) & (between < streams.onset[row])
        if np.isnan(streams.gap[row]) or (streams.gap[row] > _PAUSE_MS and inside.all()):
            streams.refuse_two("comes a second time, after other trials", row, row - 1)


def _check_parts(streams: _Streams, column: pl.Series) -> None:
    """Refuse a column whose values each have a reading of their own within one trial."""
    goes_on = (streams.gap <= _PAUSE_MS) & (_BLOCK.search(column.name) is None)
    if goes_on.all():
        return
    changed = column.ne_missing(column.shift()).to_numpy() & streams.follows
    changes = np.flatnonzero(changed)
    if not len(changes):
        return
    if np.isnan(streams.gap[changes]).all() and column.n_unique() == 2:
        is_eye = {str(value).lower() for value in column.unique()} <= _EYES
        take_turns = len(changes) >= max(2 * _FEW, 0.98 * streams.follows.sum())
        if (is_eye or take_turns) and not _OF_A_NEIGHBOUR.search(column.name):
            streams.refuse_two("seems to hold both eyes", changes[0], changes[0] - 1, column.name)
    starts = streams.first[changes]
    # Each line and each pass starts at the left, and y may not have been measured.
    if (
        _WITHIN_A_READING.search(column.name)
        or len(changes) * _FEW > np.isin(streams.first, starts).sum()
    ):
        return
    if "x" in streams.rows.columns and "y" in streams.rows.columns:
        x, y = streams.numbers("x"), streams.numbers("y")
        near = np.abs(x[changes] - x[starts]) < 0.3 * np.abs(x[changes - 1] - x[starts])
        near &= np.abs(y[changes] - y[starts]) < 20
    else:
        word = streams.numbers("word_index")
        near = (word[changes] <= word[starts] + 1) & (word[changes - 1] > word[starts] + 2)
    anew = near & (changes - starts >= _FEW) & ~goes_on[changes]
    if anew.mean() > 0.6:
        row = changes[anew][0]
        streams.refuse_two("is read from its start more than once", row, row - 1, column.name)


def are_doubtful(time: Floats) -> bool:
    """Whether the samples of one trial and eye need `check_samples`."""
    steps = np.diff(time)
    return len(steps) > 0 and not 0 < steps.min() <= steps.max() <= _PAUSE_MS


def check_samples(samples: pl.DataFrame) -> None:
    """Of one trial and eye. Rows may be repeated, or out of order."""
    for block in filter(_BLOCK.search, samples.columns):
        if 1 < samples[block].rle().len() == samples[block].drop_nulls().n_unique():
            trial = _trial_of(samples, 0)
            raise InputError(f"{trial} has more than one {block}. {_advice(block)}.")
    samples = samples.unique(["time", "x", "y"], keep="first", maintain_order=True)
    time, x, y = (samples[name].to_numpy() for name in ("time", "x", "y"))
    if len(time) < 4 * _FEW:
        return
    order = np.argsort(time, kind="stable")
    stretch = np.append(0, np.cumsum(np.diff(time) < 0))[order]
    # Long stretches of rising time that lie over one another.
    crossings = np.flatnonzero(np.diff(stretch))
    wrong = stretch.max() * 20 < len(time) and len(crossings) > 2 * _FEW + 4 * stretch.max()
    ties = np.flatnonzero(np.diff(time[order]) == 0)
    pair = next((order[at : at + 2] for at in (crossings if wrong else ties)), None)
    name = None if pair is None else _telling_column(samples, *pair)
    if not wrong and len(ties) > len(time) / 4:
        # At 2000 Hz each millisecond comes twice too, but the gaze moves on smoothly.
        place = (x + 1j * y)[order]
        apart, onward = np.abs(np.diff(place))[ties], np.abs(place[2:] - place[:-2])
        wrong = bool(name) or np.median(np.nan_to_num(apart)) > 2 * np.median(np.nan_to_num(onward))
    if wrong:
        raise InputError(
            f"{_trial_of(samples, 0)} has samples of two recordings for the same time. "
            f"{_advice(name)}."
        )
