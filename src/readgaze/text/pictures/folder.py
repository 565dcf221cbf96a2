"""A folder of texts, with or without their pictures, as a words table and a page."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.errors import InputError, warn
from readgaze.core.results import Result
from readgaze.core.workers import parallel_stream
from readgaze.io.output import check_output_file, output_file
from readgaze.io.write import table_suffix, write_table
from readgaze.text.layout import cells, layout_lines
from readgaze.text.pictures.boxes import picture_boxes
from readgaze.text.pictures.ink import open_picture
from readgaze.text.pictures.page import BoxedText, boxes_page
from readgaze.text.screen import Layout
from readgaze.text.streams import text_blocks

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_MOST_FAULTS = 10


def folder_boxes(
    folder: Path, out: Path | None, encoding: str | None, setting: Mapping[str, Any]
) -> Result:
    """`setting` has the fields of `Layout` that the user gave."""
    texts, pictures = _files(folder)
    inputs = [*texts.values(), *pictures.values()]
    page = out and out.with_name(out.name[: -len(table_suffix(out))] + ".html")
    for file in (out, page):
        check_output_file(file, inputs=inputs)
    layout = Layout(**setting)
    _check_setting(folder, setting, bool(pictures))
    notes = []
    if pictures and (unseen := [texts.pop(key).name for key in sorted(texts.keys() - pictures)]):
        notes.append(f"Without a picture, and so without boxes: {', '.join(unseen)}.")
    if untold := [pictures[key].name for key in sorted(pictures.keys() - texts)]:
        notes.append(f"Without a .txt file, and so without boxes: {', '.join(untold)}.")
    if not texts:
        raise InputError(f"No picture in {folder} has a .txt file of the same name, with its text.")

    def attempt(key: str) -> BoxedText | str:
        try:
            return _boxed(texts[key], pictures.get(key), encoding, layout, setting)
        except InputError as error:
            return str(error)

    boxed, faults = [], []
    for found in parallel_stream(attempt, texts, "Screens", threads=True):
        if isinstance(found, str):
            faults.append(found)
        else:
            boxed.append(found)
        if len(faults) == _MOST_FAULTS:
            break
    if faults:
        raise InputError("\n".join(faults))
    if extras := [text.name for text in boxed if text.left_out]:
        notes.append(
            f"Something that stands apart from the text has no box in: {', '.join(extras)}."
        )
    for note in notes:
        warn(note)

    words = pl.concat(text.words for text in boxed)
    summary = f"Found the boxes of {words.height:,} words in {len(boxed):,} text"
    summary += "." if len(boxed) == 1 else "s."
    result = Result(
        command="boxes",
        inputs=inputs,
        settings=dict(setting),
        tables={"words": words},
        text=summary + (f"\nWrote {out}. To check the boxes, open {page}" if out else ""),
        page=lambda: boxes_page(boxed, "\n".join([summary, *notes])),
    )
    if out and page and result.page:
        with output_file(out, inputs=inputs) as table, output_file(page, inputs=inputs) as html:
            write_table(words, table)
            html.write_text(result.page(), encoding="utf-8")
    return result


def _files(folder: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The texts and the pictures, by their names without regard to case."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of the pictures and texts.")
    texts: dict[str, Path] = {}
    pictures: dict[str, Path] = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in (".txt", *PICTURE_SUFFIXES) and file.is_file():
            files = texts if file.suffix.lower() == ".txt" else pictures
            other = files.setdefault(unicodedata.normalize("NFC", file.stem).casefold(), file)
            if other != file:
                raise InputError(f"{other} and {file.name} would be one text. Keep one of them.")
    if not texts and not pictures:
        raise InputError(f"{folder} holds no pictures and no .txt files.")
    return texts, pictures


def _check_setting(folder: Path, setting: Mapping[str, Any], has_pictures: bool) -> None:
    def options(names: list[str]) -> str:
        return ", ".join(f"--{name.replace('_', '-')}" for name in names)

    if has_pictures:
        if idle := [name for name in setting if name != "line_height"]:
            raise InputError(
                f"The pictures in {folder} show how the text is set. Drop {options(idle)}."
            )
        return
    size = ["font", "font_size"] if setting.keys() & {"font", "font_size"} else ["character_width"]
    if lacking := [name for name in (*size, "line_height", "left", "top") if name not in setting]:
        raise InputError(
            f"{folder} holds texts without pictures, so `readgaze boxes` must be told how they "
            f"were set. Give it {options(lacking)}."
            + " For a proportional font, give --font and --font-size, and no --character-width."
            * ("character_width" in lacking)
        )


def _boxed(
    file: Path,
    picture: Path | None,
    encoding: str | None,
    layout: Layout,
    setting: Mapping[str, Any],
) -> BoxedText:
    content = "".join(text_blocks(file, encoding))
    visible = [word for word in content.split() if any(map(cells, word))]
    if not visible:
        raise InputError(f"{file} holds no words.")
    left_out: list[tuple[float, ...]] = []
    if picture is None:
        words = layout_lines(content, layout, str(file), wrap="line_width" in setting)
    else:
        height = setting.get("line_height")
        words, left_out = picture_boxes(open_picture(picture), visible, picture, height)
        words = words.with_columns(picture=pl.lit(picture.name))
    name = (picture or file).stem
    words = words.select(
        pl.lit(name).alias("text"), pl.int_range(1, pl.len() + 1).alias("word_index"), pl.all()
    )
    return BoxedText(name, words, picture, left_out)
