"""The page that shows each text's boxes over its picture."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from readgaze.core.workers import parallel_stream
from readgaze.text.pictures.ink import open_picture


@dataclass(frozen=True)
class BoxedText:
    name: str
    words: pl.DataFrame
    picture: Path | None = None
    left_out: Sequence[tuple[float, ...]] = ()
    """The boxes of ink that is not the text's."""


def boxes_page(texts: Sequence[BoxedText], summary: str) -> str:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True).from_string(source)
    return template.render(summary=summary, texts=parallel_stream(_drawing, texts, threads=True))


def _drawing(text: BoxedText) -> dict[str, Any]:
    drawing = {"name": text.name, "words": text.words.to_dicts(), "left_out": text.left_out}
    if text.picture is None:
        width, height = text.words.select(pl.max("right", "bottom") + 40).row(0)
        return drawing | {"width": width, "height": height}
    picture, packed = open_picture(text.picture), io.BytesIO()
    picture.save(packed, "WEBP", quality=60, method=0)
    content = base64.b64encode(packed.getvalue()).decode()
    return drawing | {"width": picture.width, "height": picture.height, "picture": content}
