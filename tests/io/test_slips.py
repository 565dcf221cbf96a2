"""Rows that were pasted, copied, shortened or are no words never change a result in silence."""

import re
import shutil
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import readgaze
from readgaze import InputError, ReadgazeWarning

pytestmark = pytest.mark.filterwarnings("error::readgaze.ReadgazeWarning")

SENTENCE = ["Owls", "hunt", "mice", "at", "night."]


def gaze(readers=2, trials=3, rows=30, step=1):
    """By word only, with much rereading."""
    rng, count = np.random.default_rng(0), readers * trials * rows
    at = np.arange(count)
    return pl.DataFrame(
        {"reader": at // (trials * rows), "trial": at // rows % trials + 1, "text": "owls"}
        | {"word_index": at % 20 + 1, "duration": rng.gamma(8, 30, count) // step * step}
    )


def read(folder, **tables):
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return readgaze.read(folder)


@pytest.mark.parametrize(("rows", "at"), [(3, 43), (4, 44), (3, 55), (4, 60)])
def test_a_few_pasted_rows_by_word(rows, at, tmp_path):
    table = gaze()
    with pytest.raises(InputError, match=r"Trial 2 of reader 0 has.* copies of earlier"):
        read(tmp_path, fixations=pl.concat([table[:at], table[40 : 40 + rows], table[at:]]))


@pytest.mark.parametrize("step", [1, 4, 33])
def test_rereading_repeats_some_durations_by_chance(step, tmp_path):
    table = gaze(20, 20, 30, step)
    assert read(tmp_path, fixations=table).fixations.height == table.height


@pytest.mark.parametrize(("trials", "words", "rows"), [(8000, 3, 5), (2000, 6, 20), (9, 99, 300)])
def test_short_or_slow_trials_agree_by_chance(trials, words, rows, tmp_path):
    rng, at = np.random.default_rng(0), np.arange(trials * rows)
    steps = rng.choice([-2, 0, 1], (trials, rows), p=[0.15, 0.2, 0.65])
    table = pl.DataFrame(
        {"reader": at // rows % 9, "trial": at // rows + 1, "text": "owls"}
        | {"word_index": steps.cumsum(1).clip(1, words).ravel()}
        | {"duration": (rng.gamma(12, 0.55, len(at)).round() * 100 / 3).round()}
    )
    assert read(tmp_path, fixations=table).fixations.height == table.height


def test_a_long_paste_shows_at_30_hz_too(tmp_path):
    table = gaze(20, 20, 30, 33)
    with pytest.raises(InputError, match=r"Trial 2 of reader 0.*copies of earlier"):
        read(tmp_path, fixations=pl.concat([table[:60], table[40:55], table[60:]]))


@pytest.mark.parametrize("label", [{"trial": 9}, {"reader": 1, "trial": 9}, {"reader": 5}])
@pytest.mark.parametrize("later", [None, 0, 50_000])
def test_a_trial_that_is_copied_under_another_label(label, later, tmp_path):
    table = gaze().with_columns(onset=pl.int_range(pl.len()) * 1000)
    copy = table[30:60].with_columns(pl.col("onset") + (later or 0), **label)
    both = pl.concat([table, copy], how="vertical_relaxed").drop(["onset"] * (later is None))
    with pytest.raises(InputError, match="same fixations as trial 2 of reader 0"):
        read(tmp_path, fixations=both)


def test_readers_that_are_multiplied_on_purpose(tmp_path):
    table = pl.concat(gaze(1).with_columns(reader=number) for number in range(4))
    with pytest.warns(ReadgazeWarning, match="9 of the trials are copies"):
        assert read(tmp_path, fixations=table).fixations.height == table.height


def test_a_copy_of_a_recording_is_no_further_reader(tmp_path):
    rows = (f"EFIX R {n * 400} {n * 401 + 200} {200 + n} {n * 50} 300 1" for n in range(1, 9))
    (tmp_path / "p1.asc").write_text("\n".join(["START 1 RIGHT EVENTS", *rows, "END 9000 \n"]))
    shutil.copy(tmp_path / "p1.asc", tmp_path / "p1 copy.asc")
    with pytest.raises(InputError, match="Remove the copied rows or file"):
        readgaze.read(tmp_path)


def words(*others, texts=("owls",)):
    rows = [(word, 100 * n, 100, 100 * n + 100, 140) for n, word in enumerate(SENTENCE, 1)]
    return pl.DataFrame(
        [(text, n, *row) for text in texts for n, row in enumerate([*rows, *others], 1)],
        schema=["text", "word_index", "word", "left", "top", "right", "bottom"],
        orient="row",
    )


@pytest.mark.parametrize("from_zero", [[7], [n for n in range(12) if n != 7]])
def test_one_of_many_small_files_counts_its_words_otherwise(from_zero, tmp_path):
    number = pl.int_range(pl.len()) % 5 + 1
    tables = {
        f"fixations_{file}": part.drop("reader").with_columns(
            x=100 * number + 50, y=120, word_index=number - (file in from_zero)
        )
        for file, part in enumerate(gaze(12, 1, 15).partition_by("reader"))
    }
    with pytest.raises(InputError, match=r"reader fixations_7 .* off by one"):
        read(tmp_path, words=words(), **tables)


BUTTONS = {
    "named": [("NEXT_BUTTON", 100, 140, 200, 180)],
    "below": [("Continue", 100, 700, 200, 740)],
    "on the line": [("Weiter", 900, 100, 1000, 140)],
    "two": [("Back", 100, 700, 200, 740), (">>", 900, 700, 1000, 740)],
    "any caption in a box of its own size": [("Tovább", 800, 700, 950, 760)],
}


@pytest.mark.parametrize("kind", BUTTONS)
def test_a_button_among_the_words(kind, tmp_path):
    looks = gaze(1, 1, 6).with_columns(word_index=pl.int_range(1, 7))
    study = read(tmp_path, words=words(*BUTTONS[kind]), fixations=looks)
    assert study.words["word"].to_list() == SENTENCE
    assert study.fixations["word_index"].to_list() == [1, 2, 3, 4, 5, None]
    assert any("buttons" in note for note in study.notes)


def test_a_button_that_ends_every_text_needs_no_box(tmp_path):
    table = words(*BUTTONS["below"], texts="ab").select("text", "word_index", "word")
    assert read(tmp_path, words=table).words["word"].to_list() == SENTENCE * 2


@pytest.mark.parametrize(
    "last",
    [("Next", 600, 100, 700, 140), ("Next", 100, 140, 200, 180), ("Anon", 700, 400, 800, 440)],
)
def test_a_last_word_that_only_looks_like_a_button(last, tmp_path):
    assert read(tmp_path, words=words(last)).words.height == 6


@pytest.mark.parametrize("boxes", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        "Il a dit : « Je pars. »",
        "Er sagte: » Ich gehe. «",
        "He left. “Next",
        "Did it hurt? OK",
        "DOT officials said no.",
        "He gave to the RED CROSS",
        "She asked what to do\n\nnext",
        "He slept.\n\nNext",
        "He slept.\n    Next",
    ],
)
def test_words_and_quotes_at_the_ends_of_a_text_stay(text, boxes, tmp_path):
    rows = [
        (word[0], 12 * word.start(), 40 * line, 12 * word.end() + 12, 40 * line + 40)
        for line, written in enumerate(text.split("\n"))
        for word in re.finditer(r"\S+", written)
    ]
    table = pl.DataFrame(rows, ["word", "left", "top", "right", "bottom"], orient="row")
    table = table[:, : 5 if boxes else 1].with_row_index("word_index", 1)
    study = read(tmp_path, words=table.with_columns(text=1))
    assert study.words["word"].to_list() == text.split()


def test_a_word_with_a_freehand_outline(tmp_path):
    (tmp_path / "owls.ias").write_text(
        "RECTANGLE 1 0 0 90 40 Owls\nFREEHAND 2 90,0 180,1 180,40 91,40 hunt\n"
        "RECTANGLE 3 180 0 270 40 mice.\n"
    )
    assert readgaze.read(tmp_path / "owls.ias").words.row(1) == ("owls", 2, "hunt", 90, 0, 180, 40)


@pytest.mark.parametrize(
    ("row", "message"), [("p,1,t,640,300,1000", "moved left"), ("p,1,t,210,640,300", None)]
)
def test_a_row_that_lacks_a_cell(row, message, tmp_path):
    rows = ["reader,trial,text,duration,x,y,pupil", "p,1,t,200,90,298,990", row]
    (tmp_path / "fixations.csv").write_text("\n".join([*rows, "p,1,t,250,800,303,1010\n"]))
    if message:
        with pytest.raises(InputError, match=f"line 3.*{message}"):
            readgaze.read(tmp_path)
    else:
        with pytest.warns(ReadgazeWarning, match="fewer cells"):
            assert readgaze.read(tmp_path).fixations["duration"][1] == 210


@pytest.mark.parametrize("short", [[2], [1, 2, 5]])
def test_empty_cells_that_are_left_out_at_the_ends_of_rows(short, tmp_path):
    rows = [[f"p{n}", pre, 15 + 4 * n] for n, pre in enumerate([20, 22, 31, 29, 24, 25, 21, 27])]
    lines = (",".join(map(str, row[: 2 if n in short else 3])) for n, row in enumerate(rows))
    (tmp_path / "readers.csv").write_text("\n".join(["reader,pre,post", *lines, ""]))
    with pytest.warns(ReadgazeWarning, match="fewer cells"):
        study = read(tmp_path, fixations=gaze(8).with_columns(reader=pl.format("p{}", "reader")))
    assert study.readers.row(2) == ("p2", 31, None)


def test_a_workbook_with_a_sheet_for_each_reader(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "fixations.xlsx") as book:
        for table in gaze().partition_by("reader"):
            table.write_excel(book)
    with pytest.raises(InputError, match="same columns in its sheet 'Sheet2'"):
        readgaze.read(tmp_path)


def test_words_of_an_edf_file_do_not_lose_their_accents(tmp_path):
    pytest.importorskip("eyelinkio")
    content = (files("eyelinkio") / "tests/data/test_raw.edf").read_bytes()
    said = b"GAZE_COORDS 0.00 0.00 1919.00 1079.00"
    content = content.replace(said, "!V IAREA RECTANGLE 1 0 0 90 40 Öl".encode().ljust(len(said)))
    (tmp_path / "p.edf").write_bytes(content)
    with pytest.raises(InputError, match="letters outside ASCII"):
        readgaze.read(tmp_path / "p.edf")
