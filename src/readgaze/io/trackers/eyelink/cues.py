"""What each message of a recording means."""

import re
from fnmatch import translate
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from readgaze.io.areas import TOGETHER_MS
from readgaze.io.trackers.eyelink.recording import Block, Messages

OPEN, CLOSE, START_TRIAL, STOP_TRIAL, ABORT, VARIABLE, ANSWER = range(7)
CALIBRATION, COORDINATES, LOST, ROUTINE = range(7, 11)
_PAUSE = -1
# The kinds from here on can tell what is on the screen.
AREAS, AREA_FILE, DRAW_LIST, SHOWN, OFF, PICTURE = range(11, 17)
# And these are the experimenter's own.
TEXT, TEXT_NAME, TARGET, QUESTION, BLANK, CHANGE, UNKNOWN = range(17, 24)

_STANDARD = [
    (AREAS, r"REGION CHAR|!V\s+IAREA\s+(?:[^F\s]|F[^I])"),
    # EyeTrack waits after each area, and says so.
    (_PAUSE, r"DELAY "),
    (OPEN, r"TRIALID"),
    (CLOSE, r"TRIAL_RESULT"),
    (START_TRIAL, r"start_trial\b"),
    (STOP_TRIAL, r"stop_trial\b"),
    (ABORT, r"TRIAL (?:ABORTED|REPEATED|ERROR)|(?i:(?:trial[ _]?)?recycled?(?:[ _]?trial)?\s*$)"),
    (VARIABLE, r"!V\s+TRIAL_VAR|(?:!?V_?\s*)?TRIAL_VAR_(?:LABELS|DATA)|var\s+\S"),
    (ANSWER, r"(?:QUESTION_ANSWER|ENDBUTTON) "),
    (CALIBRATION, r"!CAL (?:CALIBRATION|VALIDATION) "),
    (COORDINATES, r"(?:GAZE|DISPLAY)[_ ]COORDS"),
    (LOST, r"ERROR MESSAGES LOST"),
    (AREA_FILE, r"!V\s+IAREA\s+FILE\s+\S"),
    (DRAW_LIST, r"!V\s+DRAW_LIST"),
    (SHOWN, r"DISPLAY ON|SYNCTIME\b"),
    (OFF, r"DISPLAY OFF"),
    (QUESTION, r"!V\s+IMGLOAD\s.*(?i:question)[^/\\]*$"),
    (PICTURE, r"!V\s+IMGLOAD"),
    (UNKNOWN, r"!V\s+CLEAR"),
    (ROUTINE, r"!|TRIAL OK|VALIDATE|DRIFTCORRECT|RECCFG|ELCL|THRESHOLDS|BOUNDARY @|$"),
]
_STANDARD_KINDS = re.compile("|".join(f"({pattern})" for _, pattern in _STANDARD))

# Experimenters name their own messages. These are matched by their letters alone, and only whole.
_TEXT = "(?:sentence|text|stimulus|stim|page|passage|paragraph|story|reading)"
_SHOW = "(?:shown?|display(?:ed)?|present(?:ed)?|draw|start|begin|onset|on|synctime)"
_ANY = f"(?:{_SHOW}|screen|image|phase|next|comprehension)"
_GONE = "(?:end|offset|off|stop|hide|clear(?:ed)?|done|finished)"
_SCREEN = f"(?:{_TEXT}|screen|display|trial)"
_NAMED = [
    (QUESTION, f"{_ANY}*(?:questions?|probe|rating|quiz|feedback){_ANY}*"),
    (TARGET, f"{_ANY}*(?:fixation|fix|cross|dot|gazetarget)+(?:target|point)?{_ANY}*"),
    (BLANK, f"{_ANY}*(?:blank|{_GONE}(?:of)?{_SCREEN}|{_SCREEN}{_ANY}*{_GONE}){_ANY}*"),
    (TEXT, f"(?=.*{_SHOW}){_ANY}*{_TEXT}{_ANY}*"),
    (TEXT_NAME, f"{_ANY}*{_TEXT}{_ANY}*"),
    (CHANGE, ".*(?:displaychange|changedisplay).*"),
]
_NAMED_KINDS = re.compile("|".join(f"({pattern})" for _, pattern in _NAMED))
_LONGEST_NAME = 60


class Cue(NamedTuple):
    """A message, or a run of messages that each give an area."""

    line: int
    time: float
    text: str
    kind: int
    until: float


def cues_of(messages: Messages, blocks: list[Block]) -> list[Cue]:
    """Areas are most of a file's messages, so they come as one cue for each run, a line each."""
    texts, used = np.array(messages.texts, object), np.flatnonzero(np.bincount(messages.codes))
    kind_by_code = np.zeros(len(texts), np.int8)
    kind_by_code[used] = list(map(kind_of, texts[used].tolist()))
    rows = np.flatnonzero(kind_by_code[messages.codes] != _PAUSE)
    if not len(rows):
        return []
    lines, times, codes = messages.lines[rows], messages.times[rows], messages.codes[rows]
    area = kind_by_code[codes] == AREAS
    goes_on = np.append(False, area[1:] & area[:-1] & (abs(np.diff(times)) <= TOGETHER_MS))
    edges = np.searchsorted(lines, [line for b in blocks for line in (b.line, b.end_line)])
    goes_on[edges[edges < len(lines)]] = False
    firsts = np.flatnonzero(~goes_on)
    lasts = np.append(firsts[1:], len(rows)) - 1

    said = texts[codes].tolist()
    found, kinds = texts[codes[firsts]].tolist(), kind_by_code[codes[firsts]].tolist()
    runs = np.flatnonzero(lasts > firsts)
    for run, first, last in np.column_stack([runs, firsts[runs], lasts[runs]]).tolist():
        found[run] = "\n".join(said[first : last + 1])
    columns = lines[firsts].tolist(), times[firsts].tolist(), found, kinds, times[lasts].tolist()
    # As Cue._make does, without a call in Python for each.
    return list(map(tuple.__new__, repeat(Cue), zip(*columns, strict=True)))


@lru_cache(maxsize=1 << 16)
def kind_of(text: str) -> int:
    if match := _STANDARD_KINDS.match(text):
        return _STANDARD[(match.lastindex or 0) - 1][0]
    name = name_of(text)
    match = _NAMED_KINDS.fullmatch(name) if len(name) <= _LONGEST_NAME else None
    return _NAMED[(match.lastindex or 0) - 1][0] if match else UNKNOWN


@lru_cache(maxsize=1 << 14)
def name_of(text: str) -> str:
    """What a message has in common from trial to trial: its letters."""
    if text.startswith("!V"):
        return " ".join(text.split()[:2])
    return re.sub(r"[\W\d_]+", "", text).casefold() or text.strip()


def message_pattern(message: str | None) -> re.Pattern[str] | None:
    """The message, or its first whole words. `*` stands for any text."""
    if message is None:
        return None
    literal = message.strip().replace("[", "[[]")
    return re.compile(f"{translate(literal)}|{translate(literal + ' *')}")
