"""What an EyeLink file holds, before it is divided into trials."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from readgaze.core.arrays import Floats, Ints

_OFFSET = re.compile(r"([-+]?\d{1,9})[ \t]+(?=\S)")
_NO_TIMES = np.empty(0)
_BEYOND_ANY_SCREEN = 9999


class Message(NamedTuple):
    line: int
    time: float
    text: str


class Messages(NamedTuple):
    """All of a recording's, as columns."""

    lines: Ints
    times: Floats
    codes: Ints
    """The place of each one's text in `texts`."""
    texts: list[str]


class Fixation(NamedTuple):
    eye: str
    onset: float
    duration: float
    x: float
    y: float
    pupil: float


class Blink(NamedTuple):
    eye: str
    start: float
    end: float


@dataclass(eq=False, slots=True)
class Block:
    """One stretch of recording, from START to END. Lines give the order among the messages."""

    line: int
    start: float
    end_line: float = np.inf
    end: float = np.inf
    time: Floats = field(default_factory=lambda: _NO_TIMES)
    gaze: dict[str, list[Floats]] = field(default_factory=dict)
    """For each eye, x, y and pupil at each `time`."""
    fixations: list[Fixation] = field(default_factory=list)
    blinks: list[Blink] = field(default_factory=list)
    damaged: bool = False
    """One of its fixations cannot be read."""

    def holds(self, line: float, time: float) -> bool:
        """A message with an offset can be about a time in it, though sent before or after."""
        return self.line < line < self.end_line or self.start < time < self.end

    def drop_lost_positions(self) -> None:
        for gaze in self.gaze.values():
            if len(lost := lost_positions(*gaze[:2])):
                gaze[:2] = gaze[0].copy(), gaze[1].copy()
                gaze[0][lost] = gaze[1][lost] = np.nan


def lost_positions(x: Floats, y: Floats) -> Ints:
    """The places at which a converter wrote a number for no position."""
    alike = np.flatnonzero(x == y)
    return alike[(x[alike] == 0) | (x[alike] == -1) | (abs(x[alike]) >= _BEYOND_ANY_SCREEN)]


@dataclass
class Recording:
    path: Path
    blocks: list[Block] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    cut: bool = False
    unused: dict[str, list[int]] = field(default_factory=dict)
    """For each reason that lines were left out, their count and the first of them."""
    # A reader may give in bulk what `messages` and the blocks' events would hold one by one.
    in_bulk: Messages | None = None
    fixation_rows: Floats = field(default_factory=lambda: np.empty((0, 7)))
    """The number of the block and of the eye (0 left, 1 right), then as in `Fixation`."""
    blink_rows: Floats = field(default_factory=lambda: np.empty((0, 4)))

    def all_messages(self) -> Messages:
        lines = np.array([message.line for message in self.messages], np.int64)
        times = np.array([message.time for message in self.messages], float)
        texts = [message.text for message in self.messages]
        return self.in_bulk or Messages(lines, times, np.arange(len(texts)), texts)

    def add_message(self, line: int, time: float, text: str) -> None:
        """A number before the text is how long ago the event was."""
        if offset := _OFFSET.match(text):
            time, text = time - int(offset[1]), text[offset.end() :]
        self.messages.append(Message(line, time, text))

    def leave_out(self, reason: str, line: int, count: int = 1) -> None:
        if count:
            total, first = self.unused.get(reason, (0, line))
            self.unused[reason] = [total + count, min(first, line)]
