"""Interest areas, and the words that they stand for."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.errors import InputError
from readgaze.core.schema import BOX_COLUMNS
from readgaze.io.area_characters import are_characters, character_words, line_starts
from readgaze.io.area_covers import covers
from readgaze.io.files import read_text, stem
from readgaze.io.parts import Job, Part

__all__ = ["are_characters"]

_NUMBER = r"[ \t]+(-?\d{1,9}(?:[.,]\d+)?)"
SHAPE = re.compile(
    r"[ \t]*(?:(-?\d{1,9})[ \t]+(?:-?\d+[ \t]+)?)?"
    rf"(?:RECTANGLE|ELLIPSE){_NUMBER * 5}(?:[ \t](.*))?$",
    re.IGNORECASE,
)
_EDGE = r"-?\d{1,5}(?:\.\d+)?"
_FREEHAND = re.compile(
    rf"FREEHAND[ \t]+(\d+)((?:[ \t]+{_EDGE},[ \t]*{_EDGE}){{3,}})(?=[ \t]+\S+\s*$)"
)
_GROUPED = re.compile(r"^([1-7])[.,](\d{3})$")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
WORD_SCHEMA = {"word_index": pl.Int64, "word": pl.String} | dict.fromkeys(BOX_COLUMNS, pl.Float64)
# A hyphen before a conjunction stands for a part of the next word: "pre- and post-war".
_BROKEN = re.compile(r"(.*[^\W\d])[-\u00ad\u2010] (?!(?:and|or|und|oder|of|og|och|eller)$)(\w.*)")
TOGETHER_MS = 250
"""The messages and areas of one screen follow each other within this time."""


class Area(NamedTuple):
    id: float
    label: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class AreaWords:
    """The words that one screen's areas stand for."""

    words: list[Area]
    """With their `word_index` as id."""
    places: list[list[int]]
    """For each word, which of the areas it is made of."""
    names: list[str | None]
    """For each word, the areas that lie over it, joined by |."""

    @cached_property
    def numbers(self) -> Floats:
        """Words x (word_index, left, top, right, bottom)."""
        return np.array([(word.id, *word[2:]) for word in self.words], float).reshape(-1, 5)

    @cached_property
    def labels(self) -> list[str]:
        return [word.label for word in self.words]

    def table(self) -> pl.DataFrame:
        table = pl.DataFrame(self.words, schema=WORD_SCHEMA, orient="row")
        return table.with_columns(areas=pl.Series(self.names)) if any(self.names) else table


def parse_shape(line: str) -> tuple[int, Area] | None:
    """A line of an .ias file, or what follows `!V IAREA`: the ms until it appears, and the area."""
    match = SHAPE.match(_FREEHAND.sub(_as_rectangle, line))
    if match is None:
        return None
    # A spreadsheet may group thousands. No edge lies at 1.02 pixels, beside a whole number.
    edges = match.groups()[1:6]
    if any(map(str.isdigit, edges[1:])):
        edges = tuple(_GROUPED.sub(r"\1\2", edge) for edge in edges)
    number, x1, y1, x2, y2 = (float(edge.replace(",", ".")) for edge in edges)
    # Further columns may follow the label, which is empty for a space.
    label = re.sub(r"^\s+(?=[^\d\s])", "", match[7] or "").partition("\t")[0].strip()
    area = Area(number, label, min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
    return -int(match[1] or 0), area


def _as_rectangle(outline: re.Match[str]) -> str:
    """An outline with one word for a label is that word's box, if it nearly fills one."""
    x, y = np.array(re.findall(_EDGE, outline[2]), float).reshape(-1, 2).T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    if area < 0.7 * np.ptp(x) * np.ptp(y):
        return outline[0]
    return f"RECTANGLE {outline[1]} {x.min():g} {y.min():g} {x.max():g} {y.max():g}"


def read_areas(path: Path, encoding: str | None) -> tuple[dict[int, list[Area]], list[str]]:
    """An .ias file's screens by the ms until they appear, and a warning of unknown lines."""
    shapes, unknown = [], []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        is_header = number == 1 and not re.search(r"\d", line)
        if shape := parse_shape(line):
            shapes.append(shape)
        elif re.match(r"[-\d\s]*RECTANGLE\s", line):
            raise InputError(
                f"{path}, line {number}: a word would be lost. Write its area as RECTANGLE id left "
                "top right bottom word."
            )
        elif line.strip() and not line.lstrip().startswith("#") and not is_header:
            unknown.append(number)
    # A spreadsheet doubles the quotes in a word, and puts it and those with commas in quotes.
    quoted = [area.label for _, area in shapes if '"' in area.label]
    if all(map(_QUOTED.fullmatch, quoted)) and any('""' in label for label in quoted):
        for at, (delay, area) in enumerate(shapes):
            label = _QUOTED.sub(r"\1", area.label).replace('""', '"')
            shapes[at] = delay, area._replace(label=label)
    screens: dict[int, list[Area]] = {}
    first = -np.inf
    for delay, area in sorted(shapes, key=lambda shape: shape[0]):
        first = delay if delay - first > TOGETHER_MS else first
        screens.setdefault(int(first), []).append(area)
    problem = f"{path}: {len(unknown)} lines are not boxes, and were left out"
    return screens, [f"{problem} (first: line {line})." for line in unknown[:1]]


def read_ias(job: Job) -> Part:
    """An .ias file on its own is the words of the text that it is named after."""
    screens, warnings = read_areas(job.path, job.settings.encoding)
    if not screens:
        raise InputError(f"{job.path} has no line such as RECTANGLE id left top right bottom word.")
    name = stem(job.path)
    # A screen of one area is a fixation target.
    texts = [areas for areas in screens.values() if len(areas) > 1] or list(screens.values())
    tables = [
        area_words(areas, str(job.path))
        .table()
        .select(pl.lit(name if number == 1 else f"{name}-{number}").alias("text"), pl.all())
        for number, areas in enumerate(texts, 1)
    ]
    if len(screens) > 1:
        warnings.append(
            f"{job.path} holds {len(screens)} screens. The text {name} is the first with words, "
            f"and later ones are {name}-2 and so on."
        )
    words = pl.concat(tables, how="diagonal")
    return Part(job.path, "interest areas", {"words": words}, warnings=warnings)


def words_of(areas: list[Area], characters: bool = False) -> tuple[list[Area], list[int | None]]:
    """The words, with their `word_index` as id, and the `word_index` of each area."""
    found = area_words(areas, "the interest areas", characters=characters)
    numbers = {at: number for number, places in enumerate(found.places, 1) for at in places}
    return found.words, [numbers.get(at) for at in range(len(areas))]


def area_words(
    areas: list[Area],
    source: str,
    *,
    characters: bool = False,
    spaces_given: bool = False,
    keep_letters: bool = False,
    numbered: bool = False,
) -> AreaWords:
    """The words of one screen; see `whole_words`.

    `characters` says that the areas are such, and `spaces_given` that each space has one too.
    With `keep_letters`, letters whose words cannot be told stay as they are. With `numbered`, the
    ids are those of words, so that two are never one that is broken at a hyphen.
    """
    if not areas:
        return AreaWords([], [], [])
    order = list(range(len(areas)))
    if len({area.id for area in areas}) == len(list(groupby(area.id for area in areas))):
        order.sort(key=lambda at: areas[at].id)
    boxes = np.array([area[2:] for area in areas])
    names: dict[int, list[str]] = {}
    if not spaces_given:
        over = covers([areas[at].label for at in order], boxes[order], source)
        for cover, covered in sorted(over.items()):
            area = areas[order[cover]]
            for place in covered:
                names.setdefault(order[place], []).append(area.label or f"area {area.id:g}")
        order = [at for place, at in enumerate(order) if place not in over]

    labels, groups = [areas[at].label for at in order], None
    if characters or are_characters(labels):
        groups = character_words(labels, boxes[order], spaces_given)
        if groups is None and not keep_letters:
            check_not_letters(labels, boxes[order], source)
    if groups is None:
        runs = groupby(order, key=lambda at: areas[at].id)
        pieces = [piece for _, run in runs for piece in _of_one_id(areas, boxes, list(run))]
    else:
        pieces = [(word, [order[place] for place in group], None) for word, group in groups]
    for at, (first, second) in enumerate(pairwise(list(pieces))):
        halves, ends = _BROKEN.fullmatch(f"{first[0]} {second[0]}"), [first[1][-1], second[1][0]]
        may_join = not numbered or areas[ends[0]].id == areas[ends[1]].id
        if halves and may_join and line_starts(boxes[ends])[1]:
            pieces[at : at + 2] = [(*half[:2], halves[1] + halves[2]) for half in (first, second)]

    found = AreaWords([], [], [])
    for number, (word, places, whole) in enumerate(pieces, 1):
        _, _, lefts, tops, rights, bottoms = zip(*(areas[at] for at in places), strict=True)
        word = unicodedata.normalize("NFC", word)
        found.words.append(Area(number, word, min(lefts), min(tops), max(rights), max(bottoms)))
        found.places.append(places)
        # The space before a word may lie under the area of the word before.
        named = [*names.get(places[len(places) // 2], ()), *filter(None, [whole])]
        found.names.append("|".join(dict.fromkeys(named)) or None)
    return found


def check_not_letters(labels: list[str], boxes: Floats, source: str) -> None:
    """Refuse a row of letters. Signs in wide boxes stand in for words, or are the stimuli."""
    width, height = np.median(boxes[:, 2:] - boxes[:, :2], axis=0)
    letters = Counter(label for label in labels if label.isalpha())
    if width < height and len(letters) > 4 and letters.total() > len(letters) + 1:
        raise InputError(
            f"In {source}, the areas are single characters, and nothing shows where a word ends. "
            "Give the spaces areas too. Or, with a recording, give its words as --words, in a "
            "table of text and word, without boxes."
        )


def _of_one_id(
    areas: list[Area], boxes: Floats, places: list[int]
) -> list[tuple[str, list[int], str | None]]:
    """Areas that share an id are one word if they have its label.

    Each of its lines gives a piece: the letters, the areas and, if it is broken, the whole word.
    """
    labels = [areas[at].label for at in places]
    if len(places) == 1:
        return [(labels[0], places, None)]
    lines = np.split(np.array(places), np.flatnonzero(line_starts(boxes[places]))[1:])
    # The row of a space may have the word's id without its label.
    spelt = {label for label in labels if label.strip()}
    if len(spelt) > 1:
        return [(areas[at].label, [at], None) for at in places]
    word = next(iter(spelt), "")
    widths = np.cumsum([0, *((boxes[line, 2] - boxes[line, 0]).sum() for line in lines)])
    cuts = np.rint(len(word) * widths / (widths[-1] or 1)).astype(int)
    return [
        (word[start:stop], line.tolist(), word if stop - start < len(word) else None)
        for line, start, stop in zip(lines, cuts, cuts[1:], strict=False)
        if stop > start
    ]


def whole_words(words: pl.DataFrame) -> pl.DataFrame:
    """A words table whose rows are words, from one whose rows may be any interest areas.

    - An area over words, such as a sentence or a target, loses its row. Its label goes into
      `areas` of those words, several joined by |. The words keep their numbers.
    - Rows with one `word_index` and one `word`, such as one per character, become one.
    - Areas of single characters are joined at spaces, gaps or separators, or refused. In Chinese
      and Japanese without any, each character is a word.
    - A word that has boxes on two lines keeps a row for each line, as a row has one box. Both
      have the whole word in `areas`, which makes it a region.

    The last two RENUMBER their text's words from 1. Only then does the table get `given_index`:
    the former number of each word, or of its first character. Fixations that refer to the former
    numbers must be mapped by it, or refused. Any other table is returned as it is.
    """
    if not {"text", "word", *BOX_COLUMNS} <= set(words.columns):
        return words
    numbered = words
    if "word_index" not in words.columns:
        numbered = words.with_columns(word_index=pl.int_range(1, pl.len() + 1).over("text"))
    rows = numbered.with_row_index("row of the table")
    boxed = rows.drop_nulls(["word_index", *BOX_COLUMNS])
    changed, renumbered = [], False
    for (text,), given in _doubtful(boxed).group_by("text", maintain_order=True):
        cells = given.select("word_index", pl.col("word").fill_null(""), *BOX_COLUMNS)
        areas = [Area(*row) for row in cells.iter_rows()]
        found = area_words(areas, f"the text {text}", numbered=True)
        if len(found.words) == given.height and not any(found.names):
            continue
        table = given[[places[0] for places in found.places]]
        table = table.with_columns(found.table().drop("word_index"))
        joined = any(len({cells[at, 0] for at in places}) > 1 for places in found.places)
        if joined or table["word_index"].is_duplicated().any() or "word_index" not in words:
            renumbered = "word_index" in words
            numbers = pl.int_range(1, pl.len() + 1)
            table = table.with_columns(given_index="word_index", word_index=numbers)
        else:
            unboxed = rows.filter(text=text).join(given, on="row of the table", how="anti")
            table = pl.concat([table, unboxed], how="diagonal_relaxed")
        changed.append(table)
    if not changed:
        return words
    same = rows.filter(~pl.col("text").is_in([table["text"][0] for table in changed]))
    whole = pl.concat([same, *changed], how="diagonal_relaxed")
    whole = whole.sort("row of the table", maintain_order=True).drop("row of the table")
    if renumbered:
        return whole.with_columns(pl.col("given_index").fill_null(pl.col("word_index")))
    return whole.drop("given_index", strict=False)


def _doubtful(words: pl.DataFrame) -> pl.DataFrame:
    """The texts that are not plainly words, each beside or below the one before."""
    left, top, right, bottom = map(pl.col, BOX_COLUMNS)
    x, y = (left + right) / 2, (top + bottom) / 2
    below = (y > bottom.shift()) & (top > y.shift())
    level = y.is_between(top.shift(), bottom.shift()) & y.shift().is_between(top, bottom)
    rightward = level & (x > right.shift()) & (left > x.shift())
    leftward = level & (x < left.shift()) & (right < x.shift())
    goes_on = pl.col("text") == pl.col("text").shift()
    texts = (
        words.sort("text", "word_index", maintain_order=True)
        .select(
            "text",
            not_rightward=goes_on & ~(below | rightward),
            not_leftward=goes_on & ~(below | leftward),
            again=goes_on & (pl.col("word_index").diff() == 0),
            short=pl.col("word").fill_null("").str.strip_chars("|/_ ").str.len_chars() <= 1,
        )
        .group_by("text")
        .agg(pl.exclude("short").any(), pl.col("short").mean() > 0.5)
        .filter(
            pl.col("not_rightward") & pl.col("not_leftward") | pl.col("again") | pl.col("short")
        )
    )
    return words.join(texts, on="text", how="semi", maintain_order="left")
