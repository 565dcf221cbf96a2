"""Results as one HTML page that needs no network."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import jinja2
import polars as pl

from readgaze.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 1000


@dataclass(frozen=True)
class ShadedText:
    """Running text of any length, each word shaded by its value, which shows on hover.

    `limits` are the values of the lightest and the darkest shade. A new paragraph starts
    wherever `paragraphs`, a number per word, changes.
    """

    words: Sequence[str]
    values: Sequence[float | None]
    label: str
    limits: tuple[float, float] = (0.0, 1.0)
    paragraphs: Sequence[int] | None = None

    def shade(self, value: float) -> float:
        """Return where a value lies between the limits, from 0 to 1."""
        lightest, darkest = self.limits
        return round(min(max((value - lightest) / (darkest - lightest or 1), 0), 1), 2)


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, in this order. Blank lines part `text`'s paragraphs."""

    title: str
    text: str | None = None
    figure: "Figure | None" = None
    shaded: ShadedText | None = None
    table: pl.DataFrame | None = None


def results_page(title: str, sections: Sequence[Section]) -> str:
    """Return the HTML of a page of results. Every string is shown as text, never as markup."""
    return render("page.html", title=title, sections=sections)


def render(template: str, **values: object) -> str:
    """Fill one of the templates in assets/."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("readgaze.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, most_rows=MOST_ROWS)
    environment.filters.update(cell=_cell, image=_image)
    environment.tests.update(missing=_is_missing)
    return environment


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _cell(value: object) -> str:
    if _is_missing(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    size = abs(value)
    if 0 < size < 0.001:
        return f"{value:.1e}"
    return f"{value:.{0 if size >= 1000 else 1 if size >= 10 else 3}f}"


def _image(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode("ascii")
