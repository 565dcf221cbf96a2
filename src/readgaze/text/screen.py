"""How plain text is to be set. Apart from the setting itself, so that --help loads quickly."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

from readgaze.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How text stands on the screen. Sizes are in pixels."""

    character_width: float = 14
    """Of a monospace font. With a font file, it only scales the line width."""
    line_width: float = 80
    """The longest line, in characters of that width."""
    line_height: float = 64
    """From one line to the next."""
    lines: int = 12
    """Lines on a page."""
    left: float = 120
    """Where each line's first character starts."""
    top: float = 120
    """Where the first line's boxes start."""
    font: Path | None = None
    """A TrueType or OpenType file to measure the words with."""
    font_size: float = 24
    """Of that font: the height of its em."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.name != "font"):
            value, margin = getattr(self, name), name in ("left", "top")
            if not math.isfinite(value) or (value <= 0 and not margin):
                raise InputError(f"{name} is {value}; give a number{'' if margin else ' above 0'}.")
