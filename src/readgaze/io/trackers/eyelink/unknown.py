"""Refuse a recording in which the gaze shows that an unknown message begins or ends the text."""

import re
from collections import defaultdict
from itertools import pairwise

from readgaze.core.errors import InputError
from readgaze.core.wording import counted
from readgaze.io.trackers.eyelink.cues import Cue, name_of
from readgaze.io.trackers.eyelink.events import (
    has_finished,
    leaves,
    reads,
    reads_on,
    settles,
    waits,
)
from readgaze.io.trackers.eyelink.pages import BLOCK_END, Page
from readgaze.io.trackers.eyelink.timeline import Timeline, Timelines

_CLEAR_SHARE = 0.6
# A message that comes more often in one trial logs something else than screens.
_MOST_PAGES = 50
_MANY_TRIALS = 5
_NOTE = re.compile(r"[a-z]\W* [a-z]")


def check_unknown(lines: list[Timeline], pages: list[list[Page]], timelines: Timelines) -> None:
    votes: dict[str, list[str | None]] = defaultdict(list)
    examples: dict[str, Cue] = {}
    for line, of_trial in zip(lines, pages, strict=True):
        for page in of_trial if line.unknown else ():
            start = page.first.start if page.onset is None else page.onset
            stop = page.last.stop if page.end is None else min(page.end, page.last.stop)
            by_name = defaultdict(list)
            for cue in line.unknown:
                if start < cue.time < stop:
                    examples.setdefault(name_of(cue.text), cue)
                    by_name[name_of(cue.text)].append(cue.time)
            for name, times in by_name.items():
                few = len(times) <= _MOST_PAGES
                votes[name].append(_edge(page, [start, *times, stop], timelines) if few else None)
    for name, found in votes.items():
        # A note, such as "she coughed", in the one trial of many that happened to be read again.
        if len(found) == 1 and len(lines) >= _MANY_TRIALS and _NOTE.search(examples[name].text):
            continue
        for edge in ("onset", "end"):
            if getattr(timelines, edge) is None and found.count(edge) > _CLEAR_SHARE * len(found):
                raise InputError(_refusal(timelines, examples[name], edge, found.count(edge)))


def _edge(page: Page, times: list[float], timelines: Timelines) -> str | None:
    """Whether the gaze looks as if the text appeared at the inner times, or as if it went."""
    words = page.layout.text if page.layout else []
    stretches = [timelines.gaze(page.first, *edges) for edges in pairwise(times)]
    found: list[str | None] = []
    for time, (before, after) in zip(times[1:], pairwise(stretches), strict=False):
        if not len(before) or not len(after):
            continue
        if len(words) > 1 and leaves(before, after, words) and not waits(before):
            found.append("end")
        elif reads_on(before, time, after, words):
            found.append(None)
        elif waits(before):
            found.append("onset" if settles(before) and reads(after) else None)
        else:
            finished = has_finished(before, words) if len(words) > 1 else reads(before)
            found.append("end" if finished and len(after) > 1 else None)
    edges = [edge for edge in found if edge]
    return edges[0] if len(edges) > _CLEAR_SHARE * len(found) else None


def _refusal(timelines: Timelines, cue: Cue, edge: str, trials: int) -> str:
    text = cue.text.strip()
    message = name_of(text) if text.startswith("!V") else re.sub(r"\d+", "*", text)
    if edge == "onset":
        sign, other = "reading begins only after it", "If not, name the message that does."
    else:
        sign = "the gaze leaves the text after it"
        other = (
            "If it shows each page, give it as --onset-message. If the text stays, give "
            f"--end-message {BLOCK_END}."
        )
    return (
        f"{timelines.layouts.job.path}: the message {message!r} (line {cue.line}) may mark the "
        f"text's {edge}, as {sign} in {counted(trials, 'trial')}. If it does, give "
        f'--{edge}-message "{message}". {other}'
    )
