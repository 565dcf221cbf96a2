"""A text drawn word by word, and shaded by a value per word."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from readgaze.core.boxes import RIGHT_TO_LEFT_SHARE
from readgaze.core.checks import as_polars
from readgaze.core.errors import InputError
from readgaze.core.schema import BOX_COLUMNS
from readgaze.core.signatures import public
from readgaze.core.wording import counted
from readgaze.report.style import INK, SHADES, new_figure, plain

MOST_WORDS = 2000
_TEXT_INCHES, _WIDEST_LETTER_INCHES, _BAR_INCHES = 9.0, 0.13, 3.0
# Words without boxes are set in units of the font size.
_FLOW_WIDTH, _FLOW_LINE_HEIGHT, _FLOW_SPACE = 56.0, 1.9, 0.5


@public()
def plot_shaded_text(
    words: pl.DataFrame,
    values: str | Sequence[float | None] | np.ndarray | pl.Series,
    *,
    label: str | None = None,
    title: str | None = None,
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Draw one text with each word shaded by its value; a missing value is grey.

    Example:
        >>> means = study.summarise().word_means.filter(text=study.words["text"][0])
        >>> readgaze.plot_shaded_text(means, "total_time").savefig("time.png")

    The text may have up to 2,000 words. For a script that matplotlib's font lacks, such as Chinese,
    put a font in `rcParams["font.sans-serif"]`.

    Args:
        words: The rows of one text in reading order, with `word`. Words stand in their boxes,
            or are set in running lines if any box is missing.
        values: A column of `words`, or one number per word.
        label: What the colour bar measures; by default the column's name.
        title: Shown above the text.
        limits: The values of the lightest and darkest shade; by default the values' range.
    """
    words = as_polars(words, "words")
    _check_one_text(words)
    numbers = _one_number_per_word(words, values)
    boxes = word_boxes(words)
    if boxes is None:
        boxes = flowed_boxes(words["word"].to_list())
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    inches_per_unit = min(
        _TEXT_INCHES / max(right - left, bottom - top),
        _WIDEST_LETTER_INCHES / np.median(_pitches(words["word"].to_list(), boxes)),
    )
    size = (right - left) * inches_per_unit, (bottom - top) * inches_per_unit
    figure, axes, bar_axes = _text_over_bar(*size, titled=bool(title))
    shading = PolyCollection(
        list(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]),
        array=np.ma.masked_invalid(numbers),
        cmap=SHADES,
        clim=limits,
        edgecolors="white",
    )
    axes.add_collection(shading)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    if title:
        axes.set_title(plain(title), loc="left", color=INK)
    bar = figure.colorbar(shading, cax=bar_axes, orientation="horizontal")
    bar.set_label(plain(label or (values if isinstance(values, str) else "")))
    draw_words(axes, words["word"].to_list(), boxes, inches_per_unit, color=INK)
    return figure


def word_boxes(words: pl.DataFrame) -> np.ndarray | None:
    """Return left, top, right and bottom of each word, or None unless all words have them."""
    if not set(BOX_COLUMNS) <= set(words.columns):
        return None
    boxes = words.select(BOX_COLUMNS).cast(pl.Float64).to_numpy()
    return boxes if np.isfinite(boxes).all() else None


def draw_words(
    axes: Axes, words: list[str], boxes: np.ndarray, inches_per_unit: float, *, color: str
) -> None:
    """Write each word in the middle of its box, in one size but for the few that overflow."""
    narrow, wide = np.quantile(_pitches(words, boxes), [0.25, 0.75])
    # The monospace font has few scripts, and a list of families falls back letter by letter.
    family = ["monospace", "sans-serif"] if wide < 1.02 * narrow else ["sans-serif"]
    fitting = (boxes[:, 2] - boxes[:, 0]) / (_widths(words, family) + _FLOW_SPACE)
    size = min(np.quantile(fitting, 0.05), 0.75 * np.median(boxes[:, 3] - boxes[:, 1]))
    sizes = np.minimum(np.clip(fitting, size / 2, size) * inches_per_unit * 72, 16)
    for word, points, (left, top, right, bottom) in zip(words, sizes, boxes, strict=True):
        axes.text(
            (left + right) / 2,
            (top + bottom) / 2,
            plain(word),
            fontsize=points,
            family=family,
            color=color,
            ha="center",
            va="center_baseline",
            in_layout=False,
            zorder=1.5,
        )


def _text_over_bar(width: float, height: float, *, titled: bool) -> tuple[Figure, Axes, Axes]:
    """Axes placed in inches: a layout engine would rescale the boxes but not their words."""
    page = (max(width, _BAR_INCHES) + 0.5, height + (1.25 if titled else 0.95))
    figure, (text, bar) = new_figure(*page, rows=2)
    figure.set_layout_engine("none")
    for axes, bounds in (
        (text, (0.25, 0.85, width, height)),
        (bar, (0.25, 0.55, _BAR_INCHES, 0.12)),
    ):
        axes.set_position(Bbox.from_bounds(*np.divide(bounds, page * 2)))
    return figure, text, bar


def _check_one_text(words: pl.DataFrame) -> None:
    if "word" not in words.columns:
        raise InputError(f"The words to plot need a 'word' column; found {words.columns}.")
    if "text" in words.columns and (texts := words["text"].n_unique()) > 1:
        raise InputError(
            f"The words to plot come from {texts} texts. Choose one, as in words.filter(text='1')."
        )
    if not 0 < words.height <= MOST_WORDS:
        raise InputError(f"A figure shows 1 to {MOST_WORDS:,} words; found {words.height:,}.")


def _one_number_per_word(
    words: pl.DataFrame, values: str | Sequence[float | None] | np.ndarray | pl.Series
) -> np.ndarray:
    if isinstance(values, str):
        if values not in words.columns or words[values].dtype == pl.String:
            raise InputError(f"'{values}' is not a numeric column of the words: {words.columns}.")
        values = words[values].cast(pl.Float64)
    numbers = np.array(values, dtype=float)
    if numbers.shape != (words.height,):
        raise InputError(
            f"Found {numbers.size} values for {counted(words.height, 'word')}; give one each."
        )
    return numbers


def _pitches(words: list[str], boxes: np.ndarray) -> np.ndarray:
    """Return each box's width per character, counting a space."""
    return (boxes[:, 2] - boxes[:, 0]) / [len(word) + 1 for word in words]


def _widths(words: list[str], family: list[str]) -> np.ndarray:
    """Return each word's width in units of the font size."""
    font = FontProperties(family=family, size=1)
    measured = {
        word: text_to_path.get_text_width_height_descent(word, font, ismath=False)[0]
        for word in set(words)
    }
    return np.array([measured[word] for word in words])


def flowed_boxes(words: list[str]) -> np.ndarray:
    """Return boxes for words that have none, set in running lines."""
    boxes = []
    left = top = 0.0
    for width in _widths(words, ["sans-serif"]) + _FLOW_SPACE:
        if left and left + width > _FLOW_WIDTH:
            left, top = 0.0, top + _FLOW_LINE_HEIGHT
        boxes.append((left, top, left + width, top + _FLOW_LINE_HEIGHT))
        left += width
    flowed = np.array(boxes)
    if pl.DataFrame({"word": words}).select(RIGHT_TO_LEFT_SHARE > 0.5).item():
        flowed[:, [0, 2]] = -flowed[:, [2, 0]]
    return flowed
