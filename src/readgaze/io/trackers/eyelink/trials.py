"""The tables of an EyeLink recording."""

import math
from collections import Counter, defaultdict
from itertools import chain
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from readgaze.core.arrays import Ints
from readgaze.core.errors import InputError
from readgaze.core.schema import BOX_COLUMNS
from readgaze.io.areas import AreaWords
from readgaze.io.files import stem
from readgaze.io.parts import Job, Part, Repeats, variable_name
from readgaze.io.segmentation import JOINABLE
from readgaze.io.trackers.eyelink import cues as kinds
from readgaze.io.trackers.eyelink.cues import Cue, cues_of
from readgaze.io.trackers.eyelink.division import Trial, trials_of
from readgaze.io.trackers.eyelink.events import BLOCK, ONSET, Events, pairs
from readgaze.io.trackers.eyelink.layouts import ScreenFiles
from readgaze.io.trackers.eyelink.pages import BLOCK_END, Page, pages_of
from readgaze.io.trackers.eyelink.recording import Messages, Recording
from readgaze.io.trackers.eyelink.timeline import Timelines
from readgaze.io.trackers.eyelink.tracker_setup import (
    Calibration,
    Calibrations,
    differing_coordinates,
    to_pixels,
)
from readgaze.io.trackers.eyelink.unknown import check_unknown

_UNCALIBRATED = Calibration()
_FLAGS = ("recycled", "calibration_failed")


class _Row(NamedTuple):
    """A page, or a trial in which nothing was recorded."""

    number: int
    trial: Trial
    page: Page | None
    place: int
    pages: int


def recording_part(recording: Recording, job: Job, name: str, reader: str | None = None) -> Part:
    part = Part(job.path, name, named_after_file=reader is None, numbered_here=True)
    reader = reader or stem(job.path)
    messages = recording.all_messages()
    cues = cues_of(messages, recording.blocks)
    rare = defaultdict(list)
    for cue in [cue for cue in cues if kinds.ABORT <= cue.kind <= kinds.LOST]:
        rare[cue.kind].append(cue)
    trials, cut_at = _whole_trials(trials_of(recording, cues), recording, part)
    for block in recording.blocks:
        block.drop_lost_positions()
    events, layouts = Events(recording), ScreenFiles(recording, job)
    timelines = Timelines(layouts, events)
    if any(trial.spans for trial in trials):
        _check_messages(timelines, cues, len(trials))

    lines = timelines.of(trials)
    of_trials = pages_of(trials, lines, timelines)
    check_unknown(lines, of_trials, timelines)
    rows: list[_Row] = []
    for trial, pages in zip(trials, of_trials, strict=True):
        for place, page in enumerate(pages or [None]):
            rows.append(_Row(len(rows) + 1, trial, page, place, len(pages)))
    shown = {row.number: row.page for row in rows if row.page}
    words = {number: layouts.words(page.layout) for number, page in shown.items() if page.layout}
    for corners, numbers in differing_coordinates(
        rare[kinds.COORDINATES], recording.blocks
    ).items():
        boxes = {shown[number].first.span.number: found.words for number, found in words.items()}
        blocks = {number: recording.blocks[number] for number in numbers}
        part.warnings.append(f"{job.path}: {to_pixels(corners, blocks, boxes, events, job)}")

    table = _trial_rows(rows, recording, job, events, rare)
    if shown:
        part.tables["trials"] = _of(reader, pl.DataFrame(table, infer_schema_length=None))
        if len(messages.lines):
            part.tables["messages"] = _of(reader, _messages(messages, rows, cut_at))
        if (fixations := events.table(_trials_of_fixations(events, shown))).height:
            part.tables["fixations"] = _of(reader, fixations)
    repeats = Repeats()
    if samples := [frame for row in shown.items() for frame in _samples(*row, reader, repeats)]:
        part.tables["samples"] = pl.concat(samples, rechunk=False)
    if any(found.words for found in words.values()):
        part.shown = _of(reader, _shown_words(words))
    part.other_sources += [*layouts.area_files, *layouts.drawings]
    marks = {
        page.first.mark.text for page in shown.values() if page.first.is_marked and page.first.mark
    }
    for mark in sorted({" ".join(text.split()[:2]) for text in marks})[:3]:
        part.notes.append(f"The message {mark} marks the text's onset.")
    if layouts.missing_drawings:
        part.notes.append(
            "Some .vcl files were not found. A screen that only they tell of is not known."
        )
    problems = _warnings(layouts, rows, table, rare[kinds.LOST])
    part.warnings += [*layouts.warnings, *(f"{job.path}: {problem}" for problem in problems)]
    return part


def _of(reader: str, table: pl.DataFrame) -> pl.DataFrame:
    return table.insert_column(0, pl.Series("reader", [reader]).new_from_index(0, table.height))


def _whole_trials(
    trials: list[Trial], recording: Recording, part: Part
) -> tuple[list[Trial], float]:
    """Leave out a last trial that lacks its end, and give the line at which it began.

    `cut` stays set only if it is the only one.
    """
    if not trials:
        return [], math.inf
    last = trials[-1]
    recorded = bool(last.spans) and last.spans[-1].block.end_line < math.inf
    usually_closed = len(trials) > 1 and all(trial.closed for trial in trials[:-1])
    # PyGaze sends stop_trial after the recording and its variables, so nothing is lost with it.
    usually_closed &= not (last.opened and last.opened.kind == kinds.START_TRIAL)
    if last.closed or (recorded and not usually_closed and not recording.cut):
        if recording.cut:
            part.warnings.append(f"{recording.path} is cut short, after a whole trial.")
        recording.cut = False
        return trials, math.inf
    recording.cut = len(trials) == 1
    fate = "is incomplete, so its fixations are excluded" if recording.cut else "is left out"
    part.warnings.append(
        f"{recording.path} is cut short. Its last trial (number {len(trials)}, from line "
        f"{max(last.line, 1):.0f}) {fate}."
    )
    return (trials, math.inf) if recording.cut else (trials[:-1], last.line)


def _trial_rows(
    rows: list[_Row], recording: Recording, job: Job, events: Events, rare: dict[int, list[Cue]]
) -> list[dict[str, Any]]:
    calibrations = Calibrations(rare[kinds.CALIBRATION])
    table, given_up = [], set[str | None]()
    again = _run_again([row.trial for row in rows if not row.place])
    for number, trial, page, place, pages in rows:
        row: dict[str, Any] = {"trial": number, **trial.identity}
        for name, values in trial.variables.items():
            column = f"{name}_variable" if name in _FLAGS else variable_name(name)
            # A variable that is written once for each page describes that page.
            row[column] = values[place if len(values) == pages else -1]
        if pages > 1:
            row["page"] = str(place + 1)
        aborts = [cue for cue in trial.cues if cue.kind == kinds.ABORT] if rare[kinds.ABORT] else []
        if page:
            row["text_onset"], row["text_end"] = page.onset, page.end
            _add_quality(row, page, events, calibrations, job.settings.eye)
            unmarked = job.settings.onset_message and not page.first.chosen
            if aborts or recording.cut or unmarked or page.is_damaged:
                row["aborted"] = True
        if trial.variables or aborts or given_up:
            flagged = str(row.get("Trial_Recycled_", row.get("recycled_variable"))).lower()
            repeated = any("ABORTED" not in cue.text and "ERROR" not in cue.text for cue in aborts)
            if (
                flagged in ("true", "1")
                or repeated
                or (not aborts and row.get("trial_id") in given_up)
            ):
                row["recycled"] = True
                given_up.discard(row.get("trial_id"))
            if aborts and row.get("trial_id"):
                given_up.add(row["trial_id"])
        if trial.line in again:
            row["recycled"] = True
        table.append(row)
    for flag in _FLAGS:
        if any(flag in row for row in table):
            table = [row | {flag: flag in row} for row in table]
    return table


def _run_again(trials: list[Trial]) -> set[float]:
    """The lines of the trials that are to be repeated, or repeat one whose result was not 0."""
    ids = [trial.identity.get("trial_id") for trial in trials]
    results = [trial.closed.text.split()[1:2] if trial.closed else [] for trial in trials]
    # A result may be a button's number, and a sentence may share its id with its question.
    telling = 2 * len(set(ids)) > len(ids) and 2 * results.count(["0"]) > len(ids)
    return {
        trial.line
        for at, trial in enumerate(trials)
        if "REPEAT" in "".join(results[at])
        or (telling and at and ids[at] and ids[at] == ids[at - 1] and results[at - 1] != ["0"])
    }


def _add_quality(
    row: dict[str, Any], page: Page, events: Events, calibrations: Calibrations, chosen: str | None
) -> None:
    """The calibration, and data loss where there are no samples to count it in."""
    spans = page.spans
    sampled = {eye for span in spans for eye in span.block.gaze}
    eyes = sampled.union(*[events.eyes[span.number] for span in spans])
    start = max(spans[0].block.start, page.onset or spans[0].start)
    stop = min(spans[-1].block.end, page.end or spans[-1].stop)
    block = page.first.span.block
    states = calibrations.at(block.line if spans[0].start == -math.inf else _line(page))
    for eye in sorted(eyes):
        suffix = f"_{eye}" if len(eyes) > 1 else ""
        row["calibration_error" + suffix], failed = states.get(eye, _UNCALIBRATED)
        if failed and chosen in (None, eye):
            row["calibration_failed"] = True
        if start < stop < math.inf and not sampled:
            lost = 0.0
            for span in spans:
                for begun, ended in events.blinks_of.get((span.number, eye), ()):
                    lost += max(0, min(stop, ended) - max(start, begun))
            row["data_loss" + suffix] = round(lost / (stop - start), 4)


def _line(page: Page) -> float:
    return page.first.mark.line if page.first.mark else page.first.span.block.line


def _trials_of_fixations(events: Events, shown: dict[int, Page]) -> Ints:
    """The trial in which each began, or 0."""
    spans = [(s.number, s.start, s.stop, at) for at, page in shown.items() for s in page.spans]
    blocks, starts, stops, trials = np.array([(-1, 0, 0, 0), *sorted(spans)]).T
    block, onset = events.fixations[:, BLOCK], events.fixations[:, ONSET]
    at = np.searchsorted(pairs(blocks, starts), pairs(block, onset), side="right") - 1
    return np.where((blocks[at] == block) & (onset < stops[at]), trials[at], 0).astype(np.int64)


def _messages(messages: Messages, rows: list[_Row], cut_at: float) -> pl.DataFrame:
    """Those before the first trial are its own, and those between pages the nearer one's."""
    count = int(np.searchsorted(messages.lines, cut_at))
    firsts = [row for row in rows if not row.place]
    starts = np.searchsorted(messages.lines[:count], [row.trial.line for row in firsts[1:]])
    edges = np.array([0, *starts, count])
    trials = np.repeat([row.number for row in firsts], np.diff(edges))
    times, at = messages.times[:count], -1
    for row, earlier in zip(rows, [rows[0], *rows], strict=False):
        at += not row.place
        if row.place and row.page and earlier.page:
            span, of_trial = row.page.spans[0], slice(*edges[at : at + 2])
            between = (earlier.page.spans[-1].block.end + span.block.start) / 2
            trials[of_trial] += times[of_trial] >= max(span.start, min(between, span.block.start))
    texts = pl.Series("message", messages.texts, pl.String).gather(messages.codes[:count])
    return pl.DataFrame([pl.Series("trial", trials, pl.Int64), pl.Series("time", times), texts])


def _shown_words(words: dict[int, AreaWords]) -> pl.DataFrame:
    counts = [len(found.words) for found in words.values()]
    numbers = np.concatenate([found.numbers for found in words.values()]).T
    columns = {
        "trial": np.repeat(np.array(list(words), np.int64), counts),
        "word_index": numbers[0].astype(np.int64),
        "word": pl.Series(
            list(chain.from_iterable(found.labels for found in words.values())), dtype=pl.String
        ),
    }
    columns |= zip(BOX_COLUMNS, numbers[1:], strict=True)
    columns[JOINABLE] = np.ones(sum(counts), bool)
    if any(any(found.names) for found in words.values()):
        columns["areas"] = pl.Series(
            [n for found in words.values() for n in found.names], dtype=pl.String
        )
    return pl.DataFrame(columns)


def _samples(trial: int, page: Page, reader: str, repeats: Repeats) -> list[pl.DataFrame]:
    frames = []
    for span in page.spans:
        for eye, gaze in span.block.gaze.items():
            first, stop = np.searchsorted(span.block.time, [span.start, span.stop]).tolist()
            numbers = zip(("time", "x", "y", "pupil"), (span.block.time, *gaze), strict=True)
            labels: dict[str, str | int] = {"reader": reader, "trial": trial, "eye": eye}
            table = pl.DataFrame(
                [pl.Series(name, row[first:stop], nan_to_null=True) for name, row in numbers]
            )
            frames += [
                piece.hstack([repeats.chunk(*label, piece.height) for label in labels.items()])
                for piece in table.iter_slices(repeats.ROWS)
            ]
    return frames


def _check_messages(timelines: Timelines, cues: list[Cue], trials: int) -> None:
    job, first = timelines.layouts.job, timelines.layouts.recording.blocks[0].line
    for option, pattern in (("onset_message", timelines.onset), ("end_message", timelines.end)):
        given = getattr(job.settings, option)
        if pattern and given != BLOCK_END and not any(pattern.match(cue.text) for cue in cues):
            texts = Counter(
                cue.text[:40]
                for cue in cues
                if cue.line > first and cue.kind != kinds.AREAS and not cue.text.startswith("!")
            )
            usual = [text for text, count in texts.items() if count >= trials / 2]
            raise InputError(
                f"{job.path} has no message {given!r}, which was given as {option}. Most of its "
                f"trials have: {', '.join(usual[:25]) or 'no messages'}."
            )


def _warnings(
    layouts: ScreenFiles, rows: list[_Row], table: list[dict[str, Any]], lost: list[Cue]
) -> list[str]:
    found = [
        f"{count:,} lines {reason}, and were left out (first: line {line})."
        for reason, (count, line) in layouts.recording.unused.items()
    ]
    shown = {row.number: row.page for row in rows if row.page}
    if not shown:
        found.append("it holds no recorded trial.")
    if lost:
        found.append(f"the tracker lost messages (first: line {lost[0].line}).")
    if missing := layouts.missing_areas:
        found.append(
            f"{len(missing)} interest-area files were not found in the study's folder "
            f"(first: {PureWindowsPath(missing[0].text).name}, line {missing[0].line}). Give the "
            "folder that holds both the recordings and the .ias files."
        )
    chosen = bool(layouts.job.settings.onset_message)
    problems = [
        (
            "have no message for the text's onset",
            [
                n
                for n, page in shown.items()
                if not (page.first.chosen if chosen else page.first.is_marked)
            ],
            "They are excluded as aborted."
            if chosen
            else "Fixations from before it may count as reading. Name one with --onset-message.",
        ),
        (
            "go on to another screen",
            [number for number, page in shown.items() if page.then_unread],
            "Its fixations are excluded. If it is a further page, name the message that shows each "
            "page with --onset-message. If it is the same text, give --end-message.",
        ),
        (
            "have a fixation that cannot be read, whose word would seem skipped",
            [number for number, page in shown.items() if page.is_damaged],
            "They are excluded as aborted.",
        ),
        (
            "lack their TRIALID",
            [row.number for row in rows if row.trial.lost_its_id],
            "They keep their own variables, and their trial_id is empty.",
        ),
        (
            "follow a calibration that FAILED",
            [row["trial"] for row in table if row.get("calibration_failed")],
            "They are marked in calibration_failed.",
        ),
        (
            "were recycled, so that their text may have been seen twice",
            [row["trial"] for row in table if row.get("recycled")],
            "They are marked in recycled.",
        ),
    ]
    return found + [
        f"{len(trials)} trials {problem} (first: trial {trials[0]}). {advice}"
        for problem, trials, advice in problems
        if trials
    ]
