"""`predict` with the bundled model."""

import gzip
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import readgaze
from readgaze import InputError, ReadgazeWarning
from readgaze.gaze.derive import derive
from readgaze.models.network.model import BUNDLED
from readgaze.models.network.scoring import SCORES

ESSAY = (
    "A café at night\n\n  The owner didn't see the pusillanimous stranger, who sat\n"
    "by the door (as always).\n\nHe left at ten.\n"
)


def scores(*arguments, **options):
    return readgaze.predict(*arguments, **options).words.select(SCORES)


def test_words_keep_their_offsets_and_make_sense():
    result = readgaze.predict(ESSAY)
    words = result.words
    assert [ESSAY[start:end] for start, end in words["start", "end"].rows()] == ESSAY.split()
    assert words["paragraph"].unique_counts().to_list() == [4, 14, 4]
    short, long = (words.filter(word=word).row(0, named=True) for word in ("the", "pusillanimous"))
    assert long["p_skipped"] < 0.2 < 0.5 < short["p_skipped"]
    assert long["total_time"] > 1.5 * short["total_time"]
    assert (words["p_skipped"] + words["p_fixated"] > 0.9998).all()
    assert (words["first_fixation"] <= words["gaze_duration"]).all()
    assert words["total_time"].is_between(words["total_time_low"], words["total_time_high"]).all()
    _, _, count, time, low, high = result.texts.row(0)
    assert low < time < high
    assert time == pytest.approx((words["p_fixated"] * words["total_time"]).sum(), abs=2)
    assert 150 < count / time * 60_000 < 400


def test_scores_depend_on_neither_wrapping_nor_other_paragraphs():
    alone = "The owner didn't see the\npusillanimous stranger, who sat by the door (as always)."
    assert_frame_equal(scores(ESSAY)[4:18], scores(alone), rel_tol=1e-3)


def test_a_line_width_brings_position_in(prose):
    text = " ".join(prose(400))
    placed, free = (readgaze.predict(text, line_width=width).words for width in (50, None))
    lines = placed.group_by("page", "line").agg(pl.col("word").str.join(" ").str.len_chars())
    assert 45 <= lines["word"].max() <= 50
    opens = placed.select(pl.struct("page", "line").is_first_distinct()).to_series()
    apart = placed["p_skipped"] - free["p_skipped"]
    assert abs(apart.filter(opens).mean()) > 0.1 > 0.03 > abs(apart.filter(~opens).mean())
    assert placed["word_index"].equals(free["word_index"])


@pytest.mark.parametrize(
    "saved",
    [
        ESSAY.encode("utf-8-sig"),
        ESSAY.encode("utf-16"),
        ESSAY.replace("\n", "\r\n").encode("cp1252"),
        gzip.compress(ESSAY.encode()),
    ],
    ids=["bom", "utf-16", "windows", "gzip"],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "text.txt").write_bytes(saved)
    assert_frame_equal(readgaze.predict(tmp_path / "text.txt").words, readgaze.predict(ESSAY).words)


def test_tokens_and_conllu_score_as_the_written_text(tmp_path):
    text = "She didn't like the (old) house."
    tokens = ["She", "did", "n't", "like", "the", "(", "old", ")", "house", "."]
    rows = [f"{index}\t{token}" + "\t_" * 8 for index, token in enumerate(tokens, start=1)]
    path = tmp_path / "bank.conllu"
    path.write_text("\n".join(["# sent_id = s7", f"# text = {text}", *rows]), encoding="utf-8")
    plain = readgaze.predict(text)
    for source in ([tokens], pd.Series([np.array(tokens)]), path):
        result = readgaze.predict(source)
        words = result.words
        assert [text[start:end] for start, end in words["start", "end"].rows()] == tokens
        assert words["p_skipped"].equals(
            plain.words["p_skipped"].gather(words["written_index"] - 1)
        )
        assert result.texts["words"][0] == 6
        assert result.texts["reading_time"][0] == pytest.approx(
            plain.texts["reading_time"][0], abs=1
        )
    assert words["text"][0] == "s7"


@pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")
@pytest.mark.parametrize("column", [list, tuple, iter, pd.Series, pl.Series, np.array])
@pytest.mark.parametrize("texts", [["cat", "dog"], ["a cat", "dog"], ["a.txt", "b.txt"]])
def test_each_string_of_a_column_is_a_text(column, texts):
    words = readgaze.predict(column(texts), language="en").words
    assert (
        words.group_by("text", maintain_order=True)
        .agg(pl.col("word").str.join(" "))["word"]
        .to_list()
        == texts
    )


def test_a_list_of_files_is_one_of_paths(tmp_path):
    (path := tmp_path / "essay.txt").write_text("It rained.")
    assert readgaze.predict([path]).words["word"].to_list() == ["It", "rained."]
    with pytest.raises(InputError, match="Path objects"):
        readgaze.predict([str(path)])
    with pytest.warns(ReadgazeWarning, match=r"give \[tokens\]"):
        readgaze.predict(["It", "rained"])


def test_pandas_in_and_out():
    texts = pd.Series(["It was a dark night.", None, "NA is a word here."], index=["x", "y", "007"])
    with pytest.warns(ReadgazeWarning, match="missing"):
        frame = readgaze.predict(texts).to_pandas()
    assert frame.groupby("text").size().to_dict() == {"x": 5, "007": 5}
    table = frame[["text", "word"]].assign(total_time=1.0, tag="kept")
    again = readgaze.predict(table).to_pandas()
    assert again["p_skipped"].equals(frame["p_skipped"])
    assert set(again["tag"]) == {"kept"}
    assert set(again["total_time_original"]) == {1.0}


def test_languages():
    german = "Der Hund läuft über die Straße und bellt dabei sehr laut."
    assert "carries over" not in readgaze.predict(german).summary()
    korean = "나는 어제 학교에 갔다. 사람들이 운동장에서 공을 차고 있었다."
    for text, code in (
        ("這個 學生 問 了 一個 問題", "zh"),
        ("昨日は 友達と 映画を 見ました", "ja"),
    ):
        assert readgaze.predict(text).texts["language"][0] == code
    assert "For ko, first passes were not in the training" in readgaze.predict(korean).summary()
    with pytest.warns(ReadgazeWarning, match="not trained or tested on fr"):
        readgaze.predict("Le chat dort sur le canapé pendant que nous mangeons du pain.")
    with pytest.warns(ReadgazeWarning, match="not trained or tested on cy"):
        welsh = scores("Mae hi'n bwrw glaw heddiw.", language="cy")
    assert np.isfinite(welsh.to_numpy()).all()


def test_corpora_differ():
    provo, zuco = (scores(ESSAY, like=name)["total_time"].mean() for name in ("provo", "zuco"))
    assert provo == scores(ESSAY)["total_time"].mean()
    assert zuco > 1.1 * provo


@pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")
@pytest.mark.parametrize("text", ["a", "...", "9" * 5000, "😀 \u200b = שלום 中文", "x " * 3000])
def test_odd_text_gets_numbers(text):
    for width in (None, 30):
        assert np.isfinite(scores(text, line_width=width, language="en").to_numpy()).all()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (" \n", {}, "holds no words"),
        ([], {}, "holds no words"),
        ("essay.txt", {}, "no file or folder essay.txt"),
        ("a\ud800", {}, "half a character"),
        (7, {}, "Cannot predict for int"),
        (["Two words", ["a"]], {}, "one kind only"),
        ([["a", 1]], {}, "list of strings"),
        (pd.DataFrame({"text": ["Two words"]}), {}, "no column word"),
        (pd.Series(["a b", "c d"], index=[1, 1]), {}, "index has repeats"),
        ("a b", {"line_width": 1120}, "number of characters"),
        ("a b", {"line_width": 80, "position": False}, "Drop --line-width"),
        ("a b", {"like": "geco"}, "choose one of provo"),
        ("a b", {"language": "Klingon?"}, "not a language code"),
        ("a b", {"reader": "me"}, "skips adapt"),
        ("a b", {"out": "essay.docx"}, "end its name in"),
        ([["a"]], {"text_per": "line"}, "for plain text"),
    ],
)
def test_bad_input(source, options, message):
    with pytest.raises(InputError, match=message):
        readgaze.predict(source, **options)


def embedded(html):
    return json.loads(re.search(r'<script type="application/json">(.*?)</script>', html)[1])


def test_the_command(tmp_path, run_command):
    essay, table = tmp_path / "essay.txt", tmp_path / "essay.csv"
    essay.write_text(ESSAY + "\n=SUM(A1) <script>alert(1)", encoding="utf-8")
    run = run_command("predict", essay, "--out", table, "--texts-out", tmp_path / "times.csv")
    assert run.status == 0
    assert "warning" not in run.err
    assert "Reading time" in run.out
    assert pl.read_csv(table).columns[:5] == [
        "text",
        "word_index",
        "word",
        "p_skipped",
        "p_fixated",
    ]
    assert ",=SUM" not in table.read_text(encoding="utf-8")
    assert pl.read_csv(tmp_path / "times.csv")["words"].to_list() == [24]
    run_command("predict", essay, "--out", tmp_path / "essay.html")
    page = (tmp_path / "essay.html").read_text(encoding="utf-8")
    shaded = embedded(embedded(page)[0]["html"])
    written = pl.read_csv(table)
    assert shaded["words"] == [*ESSAY.split(), "=SUM(A1)", "<script>alert(1)"]
    expected = {
        "Chance of a skip": 100 * written["p_skipped"],
        "Expected time": written["expected_time"],
        "Time if fixated": written["total_time"],
    }
    assert [scale["label"] for scale in shaded["scales"]] == list(expected)
    for scale in shaded["scales"]:
        step = 10.0 ** -scale["decimals"]
        shown = [value * step for value in scale["values"]]
        assert shown == pytest.approx(expected[scale["label"]].to_list(), abs=0.51 * step)
    assert "<script>alert" not in page
    assert "replace an input" in run_command("predict", table, "--out", table).err
    essay.write_bytes(b"PK\x03\x04\x00\x00word/document.xml")
    assert run_command("predict", essay, "--out", table).status == 2
    assert pl.read_csv(table).height == 24


def test_a_cold_start_compiles_nothing():
    code = (
        "import sys, readgaze; readgaze.predict('A cold start.', line_width=40); "
        "print(*{'numba', 'scipy', 'matplotlib', 'sklearn', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
    assert BUNDLED.stat().st_size < 5_000_000


def test_the_bundled_model_carries_over_to_geco(corpus):
    geco = derive(corpus("geco"), "measures")
    observed = geco.measures.group_by("text", "word_index").agg(pl.col("fixated").mean())
    words = readgaze.predict(geco).words.join(observed, on=["text", "word_index"])
    assert np.corrcoef(words["p_fixated"], words["fixated"])[0, 1] > 0.75


@pytest.mark.parametrize(("time", "shown"), [(6350.3, "6.4"), (6349.7, "6.4"), (6250.0, "6.3")])
def test_one_text_has_one_reading_time(time, shown):
    found = readgaze.predict("Lighthouse")
    found = replace(found, lazy_words=found.lazy_words.with_columns(expected_time=time))
    assert found.summary().startswith("1 word,")
    assert found.summary().count(f": {shown} s") == 2
