"""The geometry of each text: its lines, its scale and its direction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, group_offsets
from readgaze.core.boxes import RIGHT_TO_LEFT_SHARE, spaces, with_lines
from readgaze.core.schema import BOX_COLUMNS
from readgaze.core.sharing import shared
from readgaze.kernels.words import nearest_boxes

ONE_LINE_SPACING = 5.0
"""In characters: the least spacing assumed for a text of one line, which has none of its own."""


@dataclass(frozen=True)
class Layouts:
    """The texts that have boxes. Starts and ends are x in pixels, negated for right-to-left texts.

    texts   text, direction (1 or -1), character_width, spacing, start, end, first_y, last_y,
            first_line and line_count (rows of `lines`)
    lines   text, line, start, end, y
    words   text, word_index, length, space, start, end, top, bottom, line_row (its row of `lines`),
            and where its letters lie: first_letter and letter_width
    """

    texts: pl.DataFrame
    lines: pl.DataFrame
    words: pl.DataFrame

    @cached_property
    def word_offsets(self) -> Ints:
        """The words of line k are word_offsets[k]:word_offsets[k + 1]."""
        return group_offsets(self.words, ["line_row"])

    @cached_property
    def boxes(self) -> Floats:
        return np.array(self.words.select("start", "end", "top", "bottom").to_numpy(), order="C")

    def nearest_words(self, along: Floats, line_rows: Ints) -> tuple[Ints, Floats]:
        """The row in `words` of the nearest word on each line, and how far away it is."""
        first, end = self.word_offsets[line_rows], self.word_offsets[line_rows + 1]
        return nearest_boxes(np.array(along), np.full(len(along), np.nan), first, end, self.boxes)

    def nearest_anywhere(self, gaze: pl.DataFrame) -> tuple[Ints, Floats]:
        """As `nearest_words`, on any line, for rows with along, y and the columns of `texts`."""
        first_line, line_count = gaze["first_line"].to_numpy(), gaze["line_count"].to_numpy()
        first, end = self.word_offsets[first_line], self.word_offsets[first_line + line_count]
        return nearest_boxes(np.array(gaze["along"]), np.array(gaze["y"]), first, end, self.boxes)

    def letters_at(self, along: Floats, word_rows: Ints) -> Floats:
        """The character of each word at `along`: the space before it is 0, its first letter 1."""
        words = self.words.select("first_letter", "letter_width", "length", "space")
        first_letter, letter_width, length, space = words.to_numpy()[word_rows].T
        letter = np.floor((along - first_letter) / letter_width + 1e-6) + 1
        return np.clip(letter, 1 - space, length)


@shared
def layouts_of(words: pl.DataFrame) -> Layouts:
    left, right = pl.col("left"), pl.col("right")
    boxed = (
        with_lines(words)
        .drop_nulls(BOX_COLUMNS)
        .select("text", "word_index", "word", "line", *BOX_COLUMNS)
    )
    boxed = boxed.sort(pl.col("text").rle_id(), "line", "word_index")
    advance = pl.when(pl.col("line").diff() == 0).then((left + right).diff().sign()).sum()
    by_script = 0.5 - RIGHT_TO_LEFT_SHARE
    backwards = (advance + by_script < 0).over("text")
    boxed = boxed.with_columns(
        direction=pl.when(backwards).then(-1.0).otherwise(1.0),
        start=pl.when(backwards).then(-right).otherwise(left),
        end=pl.when(backwards).then(-left).otherwise(right),
        length=pl.col("word").str.len_chars().clip(1).cast(pl.Float64),
        space=spaces(boxed),
        line_row=pl.struct("text", "line").rle_id().cast(pl.Int64),
    )
    lines = boxed.group_by("line_row", maintain_order=True).agg(
        pl.col("text", "line", "direction").first(),
        pl.col("start").min(),
        pl.col("end").max(),
        y=((pl.col("top") + pl.col("bottom")) / 2).median(),
        box_height=(pl.col("bottom") - pl.col("top")).median(),
        width=(pl.col("end") - pl.col("start")).sum(),
        characters=(pl.col("length") + pl.col("space")).sum(),
    )
    character_width = (pl.col("width").sum() / pl.col("characters").sum()).clip(1e-9)
    step = pl.col("y").diff()
    alone = pl.max_horizontal(pl.col("box_height").median(), ONE_LINE_SPACING * character_width)
    texts = lines.group_by("text", maintain_order=True).agg(
        pl.col("direction").first(),
        character_width=character_width,
        spacing=step.filter(step > character_width / 2).quantile(0.5, "lower").fill_null(alone),
        start=pl.col("start").min(),
        end=pl.col("end").max(),
        first_y=pl.col("y").min(),
        last_y=pl.col("y").max(),
        first_line=pl.col("line_row").first(),
        line_count=pl.len().cast(pl.Int64),
    )
    return Layouts(texts, lines.select("text", "line", "start", "end", "y"), _with_letters(boxed))


def _with_letters(words: pl.DataFrame) -> pl.DataFrame:
    """Where each word's letters lie in its box.

    A box is taken to hold the space before its word, unless the boxes show otherwise: gaps between
    them mean that they hold no space, and in a monospace font the last box of a line shows how much
    of the space goes before a word. Some scripts have no spaces at all.
    """
    width, length, line = pl.col("end") - pl.col("start"), pl.col("length"), pl.col("line_row")
    first, last = line.is_first_distinct(), line.is_last_distinct()
    pitch = (width / (length + 1)).filter(~first & ~last)
    gap = (pl.col("start") - pl.col("end").shift()).filter(~first)
    spare = width / pl.col("pitch") - length
    words = words.with_columns(
        pitch=pitch.median().over("text"),
        monospace=((pitch / pitch.median() - 1).abs().quantile(0.8) < 0.02).over("text"),
        tight=(gap.median() > 0.2 * (width / length).median()).over("text")
        | (pl.col("space") == 0),
    ).with_columns(before=spare.filter(last & ~first).median().over("text").clip(0, 1))
    # Where the first box holds a whole space as well, the last one's does not tell its side.
    lead = pl.when(first).then(spare - 1 + pl.col("before")).otherwise("before").fill_null(1)
    letter_width = (
        pl.when("tight")
        .then(width / length)
        .when("monospace")
        .then("pitch")
        .otherwise(width / (length + 1))
    )
    lead = pl.when("tight").then(0).when("monospace").then(lead).otherwise(1)
    return words.with_columns(
        letter_width=letter_width.clip(1e-9), first_letter=pl.col("start") + lead * letter_width
    ).drop("pitch", "monospace", "tight", "before")
