"""`readgaze boxes`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from readgaze.core.signatures import public
from readgaze.io.commands import read
from readgaze.text.screen import Layout

if TYPE_CHECKING:
    from readgaze.core.results import Result


@public(read, Layout)
def word_boxes(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    font: str | Path | None = None,
    font_size: float | None = None,
    character_width: float | None = None,
    line_height: float | None = None,
    left: float | None = None,
    top: float | None = None,
    line_width: float | None = None,
) -> Result:
    """Find the words' boxes in pictures of the screens.

    Each picture in the folder has a .txt file of the same name, which need not show the line
    breaks. Texts without pictures keep their line breaks, and need font, size, spacing and origin.

    Example:
        >>> from pathlib import Path
        >>> Path("texts").mkdir()
        >>> _ = Path("texts/a.txt").write_text("Cats nap.")
        >>> font = {"character_width": 10, "line_height": 40, "left": 100, "top": 50}
        >>> readgaze.word_boxes("texts", **font).words["right"].to_list()
        [140.0, 190.0]

    Rules:
        Boxes: Each holds its word and the space before it, and reaches half way to the next line.
            Those of a single line are three times the font's size in height. A word that is broken
            after its own hyphen or dash gets a box on each line, as two words.
        Other ink: A fixation dot, a page number, or up to two lines that stand apart above and
            below the text may be missing from the .txt file.
        Right to left: Without a picture, such a text starts `line_width` from `left`.

    Args:
        out: The table to write. A page that shows the boxes is written beside it.
        line_height: From one line to the next, in pixels. With pictures, the height of the boxes
            of a text that has one line.
        line_width: Wrap lines that are longer than this many times the character width, which is
            14 pixels unless it is given.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    from readgaze.text.pictures.folder import folder_boxes

    setting = {name: given[name] for name in Layout.__dataclass_fields__ if name in given}
    return folder_boxes(Path(folder), Path(out) if out else None, encoding, setting)
