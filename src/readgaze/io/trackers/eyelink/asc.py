"""EyeLink ASC files."""

import gc
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.core.errors import InputError
from readgaze.io.files import Blocks, decode, read_bytes
from readgaze.io.parts import Job, Part
from readgaze.io.trackers.eyelink.recording import Block, Messages, Recording
from readgaze.io.trackers.eyelink.trials import recording_part
from readgaze.kernels.asc import (
    BLINK,
    EVENT_FIELDS,
    FIXATION,
    MESSAGE,
    OTHER,
    Bytes,
    distinct_texts,
    scan_lines,
    sort_lines,
)

MAX_LINE_BYTES = 1_000_000
_BLOCK_BYTES = 1 << 20
_OF_BLOCKS = {"END", "SAMPLES", "EVENTS", "PRESCALER"}
# The preamble, set-up, ports, the numbers of a calibration, and what the fixations repeat.
_IRRELEVANT = re.compile(
    r"(?:FIXUPDATE|INPUT|BUTTON|PUPIL|VPRESCALER)[ \t]|\ufeff?\*\*|>>>>>>>|[ \t][-+\d.,eE \t]*$"
)
_BOTH_EYES = re.compile(rb"LEFT[ \t]+RIGHT")
_USABLE_END = re.compile(rb"END\s+\S+\s|MSG.*(TRIAL(_RESULT| OK)|stop_trial)")
_UNKNOWN = "are damaged, or of no known kind"
_OUTSIDE = "lie outside any START and END"


@dataclass
class _Scan:
    """Samples and events as numbers, and the other lines as text."""

    kinds: Bytes
    """Of each line that is no sample, as are the next two."""
    times: Floats
    samples_before: Ints
    codes: Ints
    """For each message, and each line of no kind that the kernel knows, its place in `texts`."""
    texts: list[str]
    events: Floats
    pieces: list[Floats]
    """Each is fields x samples."""
    offsets: Ints
    cut: bool

    def samples(self, first: int, stop: int, fields: int) -> Floats:
        start = int(np.searchsorted(self.offsets, first, side="right")) - 1
        # Blocks come in order, so what lies before this one can be freed.
        self.pieces[:start] = [np.empty((0, 0))] * start
        taken = np.full((fields, stop - first), np.inf)
        for index in range(start, int(np.searchsorted(self.offsets, stop))):
            offset = self.offsets[index]
            piece = self.pieces[index][:fields, max(first - offset, 0) : stop - offset]
            at = max(offset - first, 0)
            taken[: len(piece), at : at + piece.shape[1]] = piece
        return taken

    def line_of(self, sample: int) -> int:
        return sample + int(np.searchsorted(self.samples_before, sample, side="right")) + 1


def read_asc(job: Job) -> Part:
    # Messages make many small objects and no cycles. Searching them for garbage takes a sixth.
    collecting = gc.isenabled()
    gc.disable()
    try:
        scan = _scan(job.path, job.settings.encoding)
        return recording_part(_Parser(job.path, scan).parse(), job, "EyeLink ASC")
    finally:
        if collecting:
            gc.enable()


def _scan(path: Path, encoding: str | None) -> _Scan:
    source = Blocks(path, _BLOCK_BYTES)
    blocks: Iterator[bytes] = iter(source)
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if b"\0" in first[:4]:
        # The kernel knows digits only as single bytes.
        text, encoding = decode(read_bytes(path)[0], path, encoding).encode(), "utf_8"
        blocks = (text[at : at + _BLOCK_BYTES] for at in range(0, len(text), _BLOCK_BYTES))
    texts, pieces, offsets, known = [], [], [0], 0
    columns = [(np.empty(0, np.uint8), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))]
    events = [np.empty((0, EVENT_FIELDS))]
    binocular, unfinished = False, b""
    for block in chain(blocks, [None]):
        if block is None:
            # Editors drop the last line feed. These lines are of use even if their ends are lost.
            if not _USABLE_END.match(unfinished):
                break
            block = b"\n"
        block = unfinished + block
        end = block.rfind(b"\n") + 1
        unfinished = block[end:]
        if len(unfinished) > MAX_LINE_BYTES:
            raise InputError(f"{path} has a line of over {MAX_LINE_BYTES:,} bytes, the limit.")
        binocular = binocular or bool(_BOTH_EYES.search(block))
        content = np.frombuffer(block, np.uint8, end)
        room = int(np.count_nonzero(content == ord("\n")))
        values, lines = np.empty((7 if binocular else 4, room)), np.empty((room, 3), np.int64)
        samples, room = scan_lines(content, values, lines)
        kinds, times = np.empty(room, np.uint8), np.empty(room)
        numbers = np.empty((room, EVENT_FIELDS))
        count = sort_lines(content, lines[:room], kinds, times, numbers)
        # Most messages come again and again, and only the first of each is decoded and looked at.
        worded = lines[:room].compress((kinds == MESSAGE) | (kinds == OTHER), axis=0)
        codes, kept = np.empty(len(worded), np.int64), np.empty(end, np.uint8)
        slots = np.full(2 << len(worded).bit_length(), -1)
        new, size = distinct_texts(content, worded, codes, slots, kept)
        texts.append(kept[:size].tobytes())
        events.append(numbers[:count].copy())
        columns.append((kinds, times, lines[:room, 2] + offsets[-1], codes + known))
        known += new
        pieces.append(values[:, :samples])
        offsets.append(offsets[-1] + samples)
    kinds, times, before, codes = map(np.concatenate, zip(*columns, strict=True))
    split = decode(b"".join(texts), path, encoding).split("\n")
    cut = source.cut or bool(unfinished.strip())
    return _Scan(
        kinds, times, before, codes, split, np.concatenate(events), pieces, np.array(offsets), cut
    )


def _number(field: str) -> float:
    if not math.isfinite(value := float(field.replace(",", "."))):
        raise ValueError(field)
    return value


class _Parser:
    """Goes through the lines that are not samples, and hands each block its samples."""

    def __init__(self, path: Path, scan: _Scan) -> None:
        self.scan, self.recording = scan, Recording(path, cut=scan.cut)
        self.block: Block | None = None
        self.samples_used = 0
        self.keywords: dict[str, list[str]] = {}
        self.prescalers: list[float] = []
        self.head_referenced: list[int] = []

    def parse(self) -> Recording:
        scan, recording = self.scan, self.recording
        lines = np.arange(1, len(scan.kinds) + 1) + scan.samples_before
        messages, others = scan.kinds == MESSAGE, scan.kinds == OTHER
        is_message = messages[messages | others]
        recording.in_bulk = Messages(
            lines[messages], scan.times[messages], scan.codes[is_message], scan.texts
        )
        places = lines[others].tolist(), scan.samples_before[others].tolist()
        for code, line, place in zip(scan.codes[~is_message].tolist(), *places, strict=True):
            text = scan.texts[code]
            fields = text.split()
            try:
                if fields and (fields[0] == "START" or fields[0] in _OF_BLOCKS):
                    self._take(fields, line, place)
                elif fields and not _IRRELEVANT.match(text):
                    recording.leave_out(_UNKNOWN, line)
                    if self.block and "EFIX" in text:
                        self.block.damaged = True
            except (ValueError, IndexError):
                recording.leave_out(_UNKNOWN, line)
        recording.cut |= self.block is not None
        self._close(int(scan.offsets[-1]))
        is_event = scan.kinds >= FIXATION
        self._share_events(lines[is_event], scan.kinds[is_event] == BLINK)
        return recording

    def _take(self, fields: list[str], line: int, place: int) -> None:
        kind, block = fields[0], self.block
        if kind == "START":
            start = _number(fields[1])
            if block is not None:
                block.end_line, block.end = line - 0.5, start
            self._close(place)
            self.block, self.keywords = Block(line, start), {kind: fields}
            self.recording.blocks.append(self.block)
            self.prescalers.append(1.0)
        elif block is None:
            self.recording.leave_out(_OUTSIDE, line)
        elif kind == "END":
            block.end, block.end_line = _number(fields[1]), line
            self._close(place)
        elif kind == "PRESCALER":
            self.prescalers[-1] = max(_number(fields[1]), 1.0)
        else:
            self.keywords[kind] = fields
            if kind == "EVENTS" and "HREF" in fields:
                self.head_referenced.append(len(self.prescalers) - 1)

    def _share_events(self, lines: Ints, is_blink: Mask) -> None:
        recording, events = self.recording, self.scan.events
        block = np.searchsorted([block.line for block in recording.blocks], lines) - 1
        inside = lines < np.array([*(block.end_line for block in recording.blocks), 0])[block]
        # HREF events give their position twice: relative to the head, then on the screen.
        twice = np.isin(block, self.head_referenced)[:, None]
        gaze = np.where(twice, events[:, 6:9], events[:, 4:7])
        gaze[:, :2] /= np.array([*self.prescalers, 1.0])[block, None]
        damaged = inside & ~is_blink & np.isinf(gaze).any(axis=1)
        for reason, rows in ((_OUTSIDE, ~inside), (_UNKNOWN, damaged)):
            if rows.any():
                recording.leave_out(reason, int(lines[rows][0]), int(rows.sum()))
        for number in block[damaged]:
            recording.blocks[number].damaged = True
        eye, start, _, duration = events[:, :4].T
        fixations = np.column_stack([block, eye, start, duration, gaze])
        recording.fixation_rows = fixations[inside & ~is_blink & ~damaged]
        blinks = np.column_stack([block, eye, start, start + duration])
        recording.blink_rows = blinks[inside & is_blink]

    def _close(self, stop: int) -> None:
        first, self.samples_used = self.samples_used, stop
        block, self.block = self.block, None
        if stop == first:
            return
        keywords = self.keywords.get("SAMPLES") or self.keywords.get("START", [])
        eyes = [eye for eye in ("left", "right") if eye.upper() in keywords]
        if block is None or not eyes or {"HREF", "PUPIL"} & set(keywords):
            reason = _OUTSIDE if block is None else "are samples that are not GAZE, so not pixels"
            self.recording.leave_out(reason, self.scan.line_of(first), stop - first)
            return
        values = self.scan.samples(first, stop, 1 + 3 * len(eyes))
        sound = (values[-1] != np.inf) & ~_out_of_turn(values[0])
        if not sound.all():
            line = self.scan.line_of(first + int(sound.argmin()))
            self.recording.leave_out(_UNKNOWN, line, int((~sound).sum()))
            values = np.ascontiguousarray(values[:, sound])
        block.time = values[0]
        _split_doubled_times(block.time)
        for number, eye in enumerate(eyes):
            x, y, pupil = values[1 + 3 * number : 4 + 3 * number]
            x /= self.prescalers[-1]
            y /= self.prescalers[-1]
            pupil[pupil == 0] = np.nan
            block.gaze[eye] = [x, y, pupil]


def _out_of_turn(time: Floats) -> Mask:
    """Samples with a damaged time, which is not between those of their neighbours."""
    before, after = np.append(time[:1], time[:-1]), np.append(time[1:], time[-1:])
    return (before <= after) & ((time < before) | (time > after))


def _split_doubled_times(time: Floats) -> None:
    """At 2000 Hz, whole milliseconds come twice."""
    again = time[1:] == time[:-1]
    if again.sum() > len(time) / 4:
        time[1:][again] += 0.5
        time[0] += 0.5 * (not again[0])
