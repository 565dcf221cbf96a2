"""Scripted experiments, and the check that only their reading counts."""

from contextlib import contextmanager

import polars as pl

import readgaze

from .formats import lines, saved

TEXT = "The old man walked his small dog along the river today."
PREVIEW = TEXT.replace("small", "xwuff")
NEXT = "Then they both went home and slept until the sun rose."
RESTATED = "A man and his dog were walking by a river."
QUESTION = "Did the man own a dog?"


class Script:
    """An experiment that writes its own ASC file.

    A fixation's pupil size is the number of the page that was being read, or 0 for any other look.
    """

    def __init__(self, folder):
        self.folder, self.time, self.lines, self.pages = folder, 1000, ["** DATE:"], 0

    def say(self, *messages):
        for message in messages:
            self.time += 1
            self.lines.append(f"MSG\t{self.time} {message}")

    @contextmanager
    def recording(self):
        self.time += 100
        self.lines += [f"START\t{self.time}\tRIGHT\tEVENTS", "EVENTS\tGAZE\tRIGHT"]
        self.time += 50
        yield
        self.time += 10
        self.lines.append(f"END\t{self.time}\tEVENTS")

    @contextmanager
    def trial(self, name):
        self.say(f"TRIALID {name}")
        yield
        self.say("TRIAL_RESULT 0")

    def look(self, *points, page=0, scale=1):
        """Each takes 250 ms, with its saccade."""
        for x, y in points:
            event = (self.time + 20, self.time + 239, 220, x * scale, y * scale, page)
            self.lines.append("EFIX R " + "\t".join(map(str, event)))
            self.time += 250

    def read(self, first=0, stop=11, scale=1):
        self.pages += first == 0
        points = [(140 + 80 * word, 300 + word % 3) for word in range(first, stop)]
        self.look(*points, page=self.pages, scale=scale)

    def wait(self, x=105):
        self.look((x + 3, 304), (x, 300), (x + 2, 301), (x, 299))

    def answer(self):
        self.look((300, 310), (390, 310), (480, 310), (350, 500), (650, 500))

    @staticmethod
    def shapes(words=TEXT, top=280):
        return [
            f"RECTANGLE {number} {20 + 80 * number} {top} {100 + 80 * number} {top + 40} {word}"
            for number, word in enumerate(words.split(), 1)
        ]

    def areas(self, words=TEXT):
        self.say(*(f"!V IAREA {shape}" for shape in self.shapes(words)))

    def file(self, suffix, screens):
        """Name an .ias or .vcl file that has these lines for each delay."""
        name = f"{self.time}.{suffix}"
        rows = [(-delay, line) for delay, of_screen in screens.items() for line in of_screen]
        saved(self.folder / "runtime" / name, lines(rows))
        self.say(f"!V {'IAREA FILE' if suffix == 'ias' else 'DRAW_LIST'} ../runtime/{name}")

    def study(self, **options):
        saved(self.folder / "p1.asc", "\n".join(self.lines) + "\n")
        return readgaze.read(self.folder, **options)


def picture(name):
    return ["CLEAR 255 255 255", f"IMGLOAD TOP_LEFT ../images/{name}.png 0 0"]


def repeated(script, body):
    for number in range(3):
        with script.trial(number), script.recording():
            body(script)


def assert_only_reading_counts(study, texts):
    """`texts` has the words of each of a trial's pages, or None where the file gives none."""
    fixations = study.fixations
    if "excluded" not in fixations.columns:
        fixations = fixations.with_columns(excluded=None)
    counted = pl.when(pl.col("excluded").is_null()).then("trial").otherwise(0)
    assert fixations.select(counted).to_series().to_list() == fixations["pupil"].to_list()
    wording = {} if study.words is None else dict(study.words.group_by("text").agg("word").rows())
    shown = [" ".join(wording.get(text, ())) or None for text in study.trials["text"]]
    assert shown == texts * 3
