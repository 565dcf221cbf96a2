"""The screens that a trial showed, one after the other."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from readgaze.core.arrays import Floats
from readgaze.io.areas import TOGETHER_MS, Area
from readgaze.io.trackers.eyelink import cues as kinds
from readgaze.io.trackers.eyelink.cues import Cue, message_pattern, name_of
from readgaze.io.trackers.eyelink.division import Span, Trial
from readgaze.io.trackers.eyelink.events import (
    Events,
    has_finished,
    reads,
    reads_on,
    resumes,
    waits,
)
from readgaze.io.trackers.eyelink.layouts import SAME_DRAWING_MS, AreaSet, ScreenAreas, ScreenFiles

# The messages that `onset_message` and `end_message` name.
CHOSEN_ONSET, CHOSEN_END = kinds.UNKNOWN + 1, kinds.UNKNOWN + 2
_MARKS: tuple[int, ...] = (kinds.DRAW_LIST, kinds.SHOWN, kinds.TEXT, CHOSEN_ONSET)
_NO_TEXT = (kinds.TARGET, kinds.QUESTION, kinds.BLANK)
_NAMES = (kinds.TEXT_NAME, kinds.CHANGE, kinds.PICTURE, kinds.UNKNOWN)
_LOGGED_AT_ONCE = 5
_TIME = attrgetter("time")


@dataclass(slots=True, eq=False)
class Screen:
    span: Span
    start: float
    mark: Cue | None = None
    """The message that showed it, if any did."""
    kind: int | None = None
    """TEXT, TARGET, QUESTION, BLANK or CHANGE, if a name says so."""
    name: str = ""
    """The experimenter's own message for it."""
    chosen: bool = False
    layout: ScreenAreas | None = None
    stop: float = math.inf

    @property
    def has_words(self) -> bool:
        """A single area is a fixation target or a trigger."""
        return self.layout is not None and len(self.layout.areas) > 1

    @property
    def words(self) -> list[Area]:
        return self.layout.text if self.layout and self.has_words else []

    @property
    def is_marked(self) -> bool:
        return self.mark is not None and self.mark.kind not in (kinds.TARGET, kinds.BLANK)

    @property
    def may_be_text(self) -> bool:
        return self.chosen or self.kind not in _NO_TEXT


@dataclass(slots=True)
class Timeline:
    screens: list[Screen] = field(default_factory=list)
    ends: list[Cue] = field(default_factory=list)
    """The messages that say that the text has gone: `end_message`, or else DISPLAY OFF."""
    unknown: list[Cue] = field(default_factory=list)
    """Messages during the recording that mean nothing to us."""


class Timelines:
    def __init__(self, layouts: ScreenFiles, events: Events) -> None:
        self.layouts, self.events = layouts, events
        self.onset = message_pattern(layouts.job.settings.onset_message)
        self.end = message_pattern(layouts.job.settings.end_message)

    def of(self, trials: list[Trial]) -> list[Timeline]:
        lines = [self._of_trial(trial, set()) for trial in trials]
        votes = Counter[str]()
        for line in (line for line in lines if any(s.kind in _NO_TEXT for s in line.screens[1:])):
            for name, interrupts in self._interruptions(line.screens):
                votes[name] += 1 if interrupts else -1
        idle = {name for name, vote in votes.items() if vote > 0}
        return [self._of_trial(trial, idle) for trial in trials] if idle else lines

    def _interruptions(self, screens: list[Screen]) -> Iterator[tuple[str, bool]]:
        """For the messages that are named like another screen, whether the text outlasts them.

        PROBE may be a tone, CROSS a boundary, and "fixation 3" the log of one.
        """
        text, words, met = None, list[Area](), set()
        for screen in screens:
            words = screen.words or words
            if screen.may_be_text:
                text = screen
            elif text and text.span is screen.span and screen.name and screen.name not in met:
                met.add(screen.name)
                others = (s for s in screens if s.start > screen.start and s.name != screen.name)
                stop = min(next((s.start for s in others), math.inf), screen.span.stop)
                before, after = self.gaze(text, stop=screen.start), self.gaze(screen, stop=stop)
                if screen.has_words or len(after) < 3:
                    goes_on = False
                elif screen.kind == kinds.TARGET and not reads(before):
                    again = sum(s.name == screen.name and s.start < stop for s in screens)
                    goes_on = again > max(2, len(after) / 4) and reads(after)
                elif words:
                    goes_on = resumes(before, after, words)
                else:
                    goes_on = reads(after) and reads_on(before, screen.start, after, words)
                yield screen.name, goes_on

    def _of_trial(self, trial: Trial, idle: set[str]) -> Timeline:
        """`idle` has the names of messages that show nothing, whatever they are called."""
        timeline = Timeline()
        cues, of_areas, drawn = [], [], []
        for cue in trial.cues:
            if (kind := cue.kind) > kinds.AREA_FILE:
                if kind not in _NO_TEXT or name_of(cue.text) not in idle:
                    cues.append(cue)
                for delay, shown in self.layouts.pictures(cue) if kind == kinds.DRAW_LIST else ():
                    if delay or shown != kind:
                        drawn.append(cue._replace(time=cue.time + delay, kind=shown))
            elif kind >= kinds.AREAS:
                of_areas.append(cue)
        cues += drawn
        if self.onset or self.end:
            cues += _chosen(trial, self.onset, CHOSEN_ONSET) + _chosen(trial, self.end, CHOSEN_END)
        ending = CHOSEN_END if self.end else kinds.OFF
        timeline.ends = [cue for cue in cues if cue.kind == ending]
        sets = self.layouts.sets(of_areas)
        for span, of_span, areas in _by_span(trial.spans, cues, sets):
            holds = span.block.holds
            during = [c for c in of_span if holds(c.line, c.time) or c.kind == CHOSEN_ONSET]
            if trial.variables:
                during += _logging(trial, span)
            screens = self._marked(span, during, timeline)
            for found in areas:
                self._place(found, screens)
            if screens[0].mark is None and len(screens) > 1 and self._is_lead_in(*screens[:2]):
                screens[1].layout = screens[1].layout or screens[0].layout
                del screens[0]
            for screen, following in pairwise(screens):
                screen.stop = following.start
            screens[-1].stop = min(span.stop, span.block.end)
            timeline.screens += screens
        return timeline

    def gaze(self, screen: Screen, start: float | None = None, stop: float | None = None) -> Floats:
        start, stop = (
            screen.start if start is None else start,
            screen.stop if stop is None else stop,
        )
        return self.events.begun(screen.span.number, start, stop)

    def _marked(self, span: Span, cues: list[Cue], timeline: Timeline) -> list[Screen]:
        """The screens that messages and drawings open. Messages close together are about one."""
        # A single picture may be logged at any time. Several are the screens, in their order.
        pictures = [cue.time for cue in cues if cue.kind == kinds.PICTURE]
        marks = _MARKS
        if pictures and max(pictures) - min(pictures) > TOGETHER_MS:
            marks = (*marks, kinds.PICTURE)
        screens: list[Screen] = []
        names = []
        for cue in sorted(cues, key=_TIME):
            if cue.kind in marks or cue.kind in _NO_TEXT:
                if not screens or not _is_about(cue, screens[-1]):
                    screens.append(Screen(span, cue.time, cue))
                screen = screens[-1]
                if cue.kind == CHOSEN_ONSET and not screen.chosen:
                    screen.chosen, screen.start, screen.mark = True, cue.time, cue
                elif cue.kind >= kinds.TEXT and cue.kind != CHOSEN_ONSET:
                    screen.kind, screen.name = cue.kind, name_of(cue.text)
                elif not screen.chosen and screen.mark and _outranks(cue, screen.mark):
                    screen.start, screen.mark = cue.time, cue
            elif cue.kind in _NAMES:
                names.append(cue)
        for cue in names:
            for screen in screens:
                if abs(cue.time - screen.start) <= SAME_DRAWING_MS:
                    screen.name = screen.name or name_of(cue.text)
                    if screen.kind is None and cue.kind in (kinds.TEXT_NAME, kinds.CHANGE):
                        screen.kind = kinds.CHANGE if cue.kind == kinds.CHANGE else kinds.TEXT
                    break
            else:
                if cue.kind != kinds.CHANGE:
                    timeline.unknown.append(cue)
        start = max(span.start, span.block.start)
        return [Screen(span, min(start, screens[0].start) if screens else start), *screens]

    def _is_lead_in(self, unmarked: Screen, following: Screen) -> bool:
        """Whether the time from START to the first message showed no text of its own."""
        if following.mark is None or following.kind in (kinds.QUESTION, kinds.BLANK):
            idle = len(self.gaze(unmarked, stop=following.start)) < 2
            return idle and following.mark is not None and not following.has_words
        if following.start - unmarked.start < TOGETHER_MS:
            return True
        before = self.gaze(unmarked, stop=following.start)
        if unmarked.has_words and following.has_words:
            return waits(before)
        words = unmarked.words or following.words
        if following.chosen or following.kind == kinds.TEXT or not words or not reads(before):
            return True
        after = self.gaze(following)
        read_before = has_finished(before, words) and not has_finished(after, words)
        return not (read_before or reads_on(before, following.start, after, words))

    def _place(self, areas: AreaSet, screens: list[Screen]) -> None:
        """Give areas to the screen that they came with, or open one for them."""
        span, first = screens[0].span, screens[0]
        during = span.block.holds(areas.line, areas.start)
        is_first = not any(screen.layout for screen in screens)
        if during and len(self.gaze(first, areas.start, span.stop)):
            nearest = min(screens[1:], key=lambda screen: _apart(screen, areas), default=None)
            if nearest and _apart(nearest, areas) <= TOGETHER_MS and nearest.layout is None:
                nearest.layout = areas.layout
                return
            at = max(1, bisect_right([screen.start for screen in screens], areas.start))
            # Scripts send their areas at any time, but Experiment Builder as it draws.
            waited = at > 1 and waits(self.gaze(screens[at - 1], stop=areas.start))
            late = areas.start - screens[at - 1].start > 2 * TOGETHER_MS
            if areas.timed or not is_first or (areas.from_file and waited and late):
                mark = Cue(areas.line, areas.start, "!V IAREA", kinds.AREAS, areas.stop)
                screens.insert(at, Screen(span, areas.start, mark, layout=areas.layout))
                return
        holder = next((screen for screen in screens if screen.has_words), None)
        if holder is None:
            first.layout = (
                areas.layout if len(areas.layout.areas) > 1 else first.layout or areas.layout
            )
        elif holder.layout:
            holder.layout = holder.layout.changed_by(areas.layout) or holder.layout


def _apart(screen: Screen, areas: AreaSet) -> float:
    return max(areas.start - screen.start, screen.start - areas.stop)


def _chosen(trial: Trial, pattern: re.Pattern[str] | None, kind: int) -> list[Cue]:
    return [cue._replace(kind=kind) for cue in trial.cues if pattern and pattern.match(cue.text)]


def _outranks(cue: Cue, mark: Cue) -> bool:
    """Of one screen's messages, the first standard one gives its time."""
    if cue.kind == kinds.PICTURE:
        return False
    sent_first = cue.line < mark.line and cue.time < mark.time + SAME_DRAWING_MS
    return mark.kind >= kinds.PICTURE or sent_first


def _is_about(cue: Cue, screen: Screen) -> bool:
    assert screen.mark is not None
    gap = cue.time - screen.start
    if cue.kind in _NO_TEXT or screen.kind in _NO_TEXT:
        renames = cue.kind >= kinds.TEXT and screen.kind not in (None, cue.kind)
        return gap <= SAME_DRAWING_MS / 2 and not renames
    redraws = cue.kind == screen.mark.kind == kinds.DRAW_LIST
    return gap <= (SAME_DRAWING_MS if redraws else TOGETHER_MS)


def _logging(trial: Trial, span: Span) -> list[Cue]:
    """OpenSesame writes its variables after the response, and records for seconds as it does."""
    logged, until = [], span.block.end
    for cue in reversed(trial.cues):
        if cue.text.startswith("var ") and 0 <= until - cue.time <= TOGETHER_MS:
            logged.append(cue)
            until = cue.time
    return [logged[-1]._replace(kind=kinds.BLANK)] if len(logged) >= _LOGGED_AT_ONCE else []


def _by_span(
    spans: list[Span], cues: list[Cue], sets: list[AreaSet]
) -> list[tuple[Span, list[Cue], list[AreaSet]]]:
    if len(spans) < 2:
        return [(span, cues, sets) for span in spans]
    ends = [span.block.end_line for span in spans[:-1]]
    # Areas come before or during their block, unless the last ones follow the last block.
    follow = any(areas.line > spans[-1].block.end_line for areas in sets)
    edges = [float(span.block.line) for span in spans[1:]] if follow else ends

    def place(line: int, time: float, limits: list[float]) -> int:
        by_time = (at for at, span in enumerate(spans) if span.block.start < time < span.block.end)
        return next(by_time, bisect_right(limits, line))

    of_cues = [place(cue.line, cue.time, ends) for cue in cues]
    of_sets = [place(areas.line, areas.start, edges) for areas in sets]
    return [
        (
            span,
            [cue for cue, number in zip(cues, of_cues, strict=True) if number == at],
            [areas for areas, number in zip(sets, of_sets, strict=True) if number == at],
        )
        for at, span in enumerate(spans)
    ]
