from pathlib import Path

import matplotlib
import pytest

from readgaze import InputError, Layout
from readgaze.text.layout import layout_text

FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
SMALL = Layout(line_width=7, character_width=10, line_height=30, lines=2, left=100, top=50)


def test_monospace_boxes_lines_paragraphs_and_pages():
    words = layout_text("one two\nthree\n\nx extraordinary", SMALL, "tale")
    assert words.select("text", "word_index", "word", "line", "left", "right", "top").rows() == [
        ("tale-1", 1, "one", 1, 90, 130, 50),
        ("tale-1", 2, "two", 1, 130, 170, 50),
        ("tale-1", 3, "three", 2, 90, 150, 80),
        ("tale-2", 1, "x", 1, 90, 110, 50),
        ("tale-2", 2, "extraordinary", 2, 90, 230, 80),
    ]
    assert set(words["document"]) == {"tale"}


def test_wide_and_combining_characters():
    words = layout_text("日本 e\u0301", SMALL)
    assert (words["right"] - words["left"]).to_list() == [50, 20]


def test_hebrew_runs_from_the_right():
    assert layout_text("אבג דה", SMALL)["left"].to_list() == [140, 110]


def test_a_font_gives_the_widths_that_freetype_does():
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    words = layout_text("mmmmmmmm iiiiiiii", Layout(font=FONT, font_size=100, line_width=200))
    drawn = TextPath((0, 0), "mmmmmmmm iiiiiiii", 100, FontProperties(fname=FONT)).get_extents()
    assert words["right"][1] - 120 == pytest.approx(drawn.x1, rel=0.015)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {}, "holds no words"),
        ("a", {"font": Path("absent.ttf")}, "no font file"),
        ("日本", {"font": FONT}, "lacks a character"),
        ("a", {"line_width": 0}, "line_width is 0"),
    ],
)
def test_bad_input(text, options, message):
    with pytest.raises(InputError, match=message):
        layout_text(text, Layout(**options))
