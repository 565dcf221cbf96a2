"""Which of a trial's screens are its text, and from when to when.

Messages seldom say what a screen is. Where they do not, the gaze does, and as one trial's gaze can
mislead, each question is settled by all the trials in which a screen has the same place and name.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from readgaze.core.errors import InputError
from readgaze.io.areas import TOGETHER_MS, Area
from readgaze.io.trackers.eyelink import cues as kinds
from readgaze.io.trackers.eyelink.cues import name_of
from readgaze.io.trackers.eyelink.division import Span, Trial
from readgaze.io.trackers.eyelink.events import has_finished, reads, reads_on, resumes, waits
from readgaze.io.trackers.eyelink.layouts import ScreenAreas
from readgaze.io.trackers.eyelink.timeline import Screen, Timeline, Timelines

BLOCK_END = "END"
"""As `end_message`, it says that the text stays until the recording stops."""
_FEWEST_WORDS_OF_A_PAGE = 5
_FEWEST_LOOKS_OF_A_PAGE = 10


class _Sign(Enum):
    ASIDE = "is worded as a question, or is short"
    RESTATES = "has mostly words of the screens before it"
    ONE_SENTENCE = "has a single sentence"
    READ = "has no areas, and is read at length"
    CHANGES = "appears while the reading goes on"
    FOLLOWS_END = "appears once the text has been read"
    FOLLOWS_TARGET = "appears after the gaze has waited in one place"


@dataclass(slots=True, eq=False)
class Page:
    """A text on the screen, with its display changes: a row of `trials`."""

    first: Screen
    last: Screen
    layout: ScreenAreas | None
    spans: list[Span]
    onset: float | None = None
    end: float | None = None
    then_unread: bool = False
    """A screen of no known kind follows it, and was looked at."""

    @property
    def is_damaged(self) -> bool:
        return self.first.span.block.damaged or self.last.span.block.damaged


def pages_of(trials: list[Trial], lines: list[Timeline], timelines: Timelines) -> list[list[Page]]:
    """Each trial's pages: at least one, unless nothing was recorded."""
    judge = _Judge(timelines, [line.screens for line in lines if line.screens])
    return [
        _bounded(judge.pages(line.screens), trial, line, timelines) if line.screens else []
        for trial, line in zip(trials, lines, strict=True)
    ]


def _role(screens: list[Screen], at: int) -> Hashable:
    screen = screens[at]
    return min(at, 2), at == len(screens) - 1, screen.name, screen.has_words


class _Judge:
    def __init__(self, timelines: Timelines, trials: list[list[Screen]]) -> None:
        self.timelines, self.gaze = timelines, timelines.gaze
        several = [screens for screens in trials if len(screens) > 1]
        with_areas = [sum(screen.has_words for screen in screens) for screens in trials]
        self.one_screen_is_usual = 2 * with_areas.count(1) > len(trials)
        self.roles = {
            screen: _role(screens, at) for screens in several for at, screen in enumerate(screens)
        }
        self.last_with_words = {
            screen: next((other for other in screens[::-1] if other.has_words), None)
            for screens in several
            for screen in screens
        }
        self.votes: dict[tuple[Hashable, _Sign], int] = defaultdict(int)
        for screens in several:
            for at, screen in enumerate(screens):
                for sign, found in self._signs(screens, at):
                    self.votes[self.roles[screen], sign] += 1 if found else -1

    def _is(self, screen: Screen, sign: _Sign) -> bool:
        return self.votes[self.roles[screen], sign] > 0

    def _signs(self, screens: list[Screen], at: int) -> Iterator[tuple[_Sign, bool]]:
        earlier, screen = screens[at - 1], screens[at]
        if screen.layout and screen.has_words:
            longest = max(len(other.words) for other in screens)
            yield _Sign.ASIDE, screen.layout.asks or len(screen.words) < _share_of(longest)
            yield _Sign.ONE_SENTENCE, screen.layout.stops.count(True) <= 1
            if before_it := _stems(word for other in screens[:at] for word in other.words):
                stems = _stems(screen.words)
                yield _Sign.RESTATES, 2 * len(stems & before_it) >= max(len(stems), 1)
        if not at or not len(after := self.gaze(screen, stop=screen.span.stop)):
            return
        before = self.gaze(earlier)
        yield _Sign.FOLLOWS_TARGET, waits(before) and len(after) >= (3 if len(before) else 1)
        if not screen.has_words and screen.may_be_text:
            gaze, most = self.gaze(screen), max(len(self.gaze(other)) for other in screens[:at])
            yield _Sign.READ, len(gaze) >= max(_FEWEST_LOOKS_OF_A_PAGE, 0.6 * most) and reads(gaze)
        if earlier.span is screen.span:
            words = next((other.words for other in screens[at::-1] if other.has_words), [])
            # Where the screen changes at every saccade, one screen's gaze shows nothing.
            start = screens[max(0, at - 3)].start if at > 2 else earlier.start
            before = self.gaze(earlier, start - TOGETHER_MS * (len(before) < 2))
            goes_on = reads_on(before, screen.start, after, words)
            yield _Sign.CHANGES, goes_on
            words = earlier.words or words
            yield _Sign.FOLLOWS_END, bool(words) and not goes_on and has_finished(before, words)

    def pages(self, screens: list[Screen]) -> list[Page]:
        shown = [Page(screens[0], screens[0], screens[0].layout, [])]
        if len(screens) == 1:
            return shown
        targets = []
        for screen in screens[1:]:
            page, layout = shown[-1], screen.layout
            if self._take_change(page, screen) or self._take_restart(page, screen):
                continue
            stands_alone = _has_words(page) and screen.has_words and not _is_mask(page.layout)
            waited = self._is(screen, _Sign.FOLLOWS_TARGET) and screen.may_be_text
            if page.first.kind == kinds.TARGET or (
                waited and not stands_alone and page.first.kind != kinds.TEXT
            ):
                targets.append(page)
            # Areas are often given at the start, whatever is drawn first.
            precedes = page in targets or page.first.kind == kinds.BLANK
            if precedes and _has_words(page) and not screen.has_words:
                layout = layout if page.first.kind == kinds.QUESTION else page.layout
            shown.append(Page(screen, screen, layout, []))
        return self._texts(shown, [page for page in shown if page not in targets])

    def _take_change(self, page: Page, screen: Screen) -> bool:
        """If the screen is a display change of the page, give the page its words."""
        if screen.span is not page.last.span or not (page.first.may_be_text and screen.may_be_text):
            return False
        layout = screen.layout if screen.has_words else page.layout
        changed = None
        if page.layout and screen.layout and _has_words(page):
            changed = page.layout.changed_by(screen.layout)
            boxes = ([area[2:] for area in side.areas] for side in (page.layout, screen.layout))
            if changed is None and screen.has_words and next(boxes) != next(boxes):
                return False
        mends = changed is not None and not self._is(screen, _Sign.FOLLOWS_END)
        if not (mends or self._is(screen, _Sign.CHANGES) or screen.kind == kinds.CHANGE):
            return False
        if screen.chosen and not page.first.chosen:
            page.first = screen
        page.last, page.layout = screen, changed or layout
        return True

    def _take_restart(self, page: Page, screen: Screen) -> bool:
        """If the recording was stopped and started in the midst of the page, let it go on."""
        if screen.span is page.last.span or not (page.first.may_be_text and screen.may_be_text):
            return False
        if not page.layout or (screen.has_words and screen.layout is not page.layout):
            return False
        if restarts := resumes(self.gaze(page.last), self.gaze(screen), page.layout.text):
            page.last = screen
        return restarts

    def _texts(self, shown: list[Page], looked_at: list[Page]) -> list[Page]:
        possible = [page for page in looked_at if page.first.may_be_text]
        if self.timelines.onset:
            texts = [page for page in shown if page.first.chosen] or shown[:1]
        else:
            first = max(possible or looked_at, key=self._claim)
            later = possible[possible.index(first) + 1 :] if possible else []
            texts = [first]
            for page in later:
                texts += [page] * self._is_further_page(page, texts)
            # A text ends with the end of a sentence, and a list of answers does not.
            while len(texts) > 1 and _is_unstopped(texts[-1], first):
                texts.pop()
        for page in texts:
            place = shown.index(page)
            if not _has_words(page) and (len(texts) == 1 or place < 2):
                # Areas that came with no screen of their own.
                others = (other for other in shown if other not in texts and _has_words(other))
                page.layout = next(
                    (other.layout for other in others if other.first.kind != kinds.QUESTION),
                    page.layout,
                )
            for following in shown[place + 1 : place + 2]:
                unread = following in possible and following not in texts
                page.then_unread = unread and bool(len(self.gaze(following.first)))
        return texts

    def _claim(self, page: Page) -> tuple[bool, ...]:
        """How well it would do as the first page. Of equals, the earliest is."""
        screen = page.first
        return (
            _has_words(page) and screen.kind != kinds.TARGET,
            screen.kind == kinds.TEXT,
            not self._is(screen, _Sign.ASIDE),
            _has_words(page) or screen.mark is not None,
        )

    def _is_further_page(self, page: Page, earlier: list[Page]) -> bool:
        screen, first = page.first, earlier[0]
        if _is_named_alike(page, first):
            return True
        if not page.layout or not _has_words(page):
            alike = screen.name == first.first.name and not _has_words(first)
            return alike and self._is(screen, _Sign.READ)
        if page.layout.asks and self._is(screen, _Sign.ASIDE):
            return False
        changed = first.layout and first.layout.changed_by(page.layout)
        if screen.span is not first.first.span:
            return changed is page.layout or not self._is_statement(page, earlier)
        if changed or not first.layout:
            return False
        if (
            len(earlier) > 1
            and screen.name == earlier[-1].first.name
            and page.layout.stops[-1:] == [True]
        ):
            return True
        fewest = max(_FEWEST_WORDS_OF_A_PAGE, _share_of(len(first.layout.text)))
        return len(page.layout.text) >= fewest and not self._is_statement(page, earlier)

    def _is_statement(self, page: Page, earlier: list[Page]) -> bool:
        """Whether a last sentence on its own is there to be judged. One sign of that is too few."""
        screen, job = page.first, self.timelines.layouts.job
        is_last = page.last is self.last_with_words[screen]
        if not page.layout or not is_last or page.layout.stops.count(True) != 1:
            return False
        before = earlier[-1].layout
        runs_on = before and before.stops[-1:] == [False] and screen.words[0].label.islower()
        if runs_on or not self._is(screen, _Sign.ONE_SENTENCE):
            return False
        signs = [
            self._is(screen, _Sign.RESTATES),
            self._is(screen, _Sign.ASIDE) and len(earlier) == 1,
            self.one_screen_is_usual,
        ]
        if sum(signs) != 1 or self.timelines.end:
            return any(signs)
        message = re.sub(r"\d+", "*", screen.mark.text) if screen.mark else "!V IAREA"
        message = name_of(message) if message.startswith("!V") else message
        wording = " ".join(word.label for word in page.layout.text[:12])
        raise InputError(
            f"{job.path}: after its text, a trial shows {wording!r}, which may be a further page "
            f'or a statement to be judged. For a page, give --onset-message "{message}". For a '
            f"statement, give --end-message with the message that ends the text, or {BLOCK_END}."
        )


def _stems(words: Iterable[Area]) -> set[str]:
    """The starts of the words. Those of one or two letters are in any sentence."""
    letters = (re.sub(r"\W", "", word.label.casefold()) for word in words)
    return {word[:4] for word in letters if len(word) > 2}


def _is_named_alike(page: Page, first: Page) -> bool:
    return page.first.kind == kinds.TEXT and page.first.name == first.first.name


def _is_unstopped(page: Page, first: Page) -> bool:
    if not page.layout or not first.layout or not _has_words(page) or _is_named_alike(page, first):
        return False
    return first.layout.stops[-1:] == [True] and not any(page.layout.stops)


def _has_words(page: Page) -> bool:
    return page.layout is not None and len(page.layout.areas) > 1


def _is_mask(layout: ScreenAreas | None) -> bool:
    return layout is not None and len({*"".join(area.label for area in layout.areas)}) < 3


def _share_of(words: int) -> float:
    """The fewest words that another page would have, beside one of so many."""
    return min(words / 2, 20)


def _bounded(pages: list[Page], trial: Trial, line: Timeline, timelines: Timelines) -> list[Page]:
    """Give the pages their onsets and ends, and share the trial's recording among them."""
    rest = trial.spans
    for number, page in enumerate(pages, 1):
        first, last = page.first, page.last
        following = pages[number].first if number < len(pages) else None
        page.spans = rest
        if following:
            at = next(at for at, span in enumerate(rest) if span.number == following.span.number)
            page.spans, rest = rest[:at], rest[at:]
            if following.span is last.span:
                page.spans.append(rest[0]._replace(stop=following.start))
                rest[0] = rest[0]._replace(start=following.start)

        opened = trial.opened
        if first.mark or (first is not line.screens[0]):
            page.onset = first.start
        elif opened and first.span.start == -math.inf and opened.time > first.start:
            page.onset = opened.time
        since = first.start if page.onset is None else page.onset
        limit = following.start if following else math.inf
        ends = [cue.time for cue in line.ends if since < cue.time <= limit]
        to_block_end = timelines.layouts.job.settings.end_message == BLOCK_END
        if following:
            ends.append(limit if timelines.end and ends else last.stop)
        elif last is line.screens[-1] or (timelines.end and ends):
            page.then_unread = False
        elif to_block_end:
            page.then_unread = False
            ends.append(last.span.block.end)
        else:
            ends.append(last.stop)
        if trial.closed and since < trial.closed.time < page.spans[-1].block.end:
            ends.append(trial.closed.time)
        page.end = min(ends, default=None)
    return pages
