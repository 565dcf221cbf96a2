"""Analyse, correct in a browser on the real server, and analyse again, as a user does."""

import re
import shutil
import sys

import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import readgaze

from .reviewer import Reviewer

BEHIND = "TABLES-ARE-BEHIND.txt"


@pytest.fixture
def open_review(take_tab):
    return lambda server: Reviewer(take_tab(1366, 768), server)


@pytest.fixture(scope="module")
def server(tmp_path_factory, write_study, serve_review):
    """Each test that shares it edits a reader of its own."""
    folder = tmp_path_factory.mktemp("shared")
    study = write_study(folder / "study", ["keys", "mouse", "sheet", "tabs", "=slip"])
    (study / "screens").mkdir()
    Image.new("RGB", (1024, 900), "ivory").save(study / "screens" / "page.png")
    readgaze.analyze(study, out=folder / "results")
    return serve_review(folder / "results")


def fixations_of(folder, reader):
    return readgaze.read(folder).fixations.filter(reader=reader)


def others_moved(result):
    return int(re.search(r"Other fixations that they moved: (\d+)", result.summary())[1])


def test_correcting_by_keyboard(server, open_review):
    user = open_review(server)
    user.find("keys")
    user.press("Home Delete ArrowRight x")
    assert user.saved("keys") == {"1": "discard", "2": "discard"}
    user.press("u Home u End ArrowUp")
    assert user.saved("keys") == {"120": "11"}
    user.press("z Home 1 2")
    assert user.saved("keys") == {"1": "12"}
    user.press("z Home r ArrowDown")
    assert user.saved("keys") == {str(number): "2" for number in range(1, 11)}
    user.find("mouse")
    user.press("Control+z")
    assert user.saved("keys") == {}
    assert user.says("trial-title").startswith("Reader keys")
    assert user.says("selection") == "Fixations 1 to 10 of 120"


def test_correcting_by_mouse(server, open_review):
    user = open_review(server)
    user.find("mouse")
    user.drag(15, user.centre("#recorded .line-number", 3)[1])
    assert user.saved("mouse") == {"15": "3"}
    user.page.mouse.dblclick(*user.centre("#recorded .fixation", 115))
    user.page.mouse.click(*user.centre("#recorded .line-number", 11))
    user.wait()
    assert user.saved("mouse") == {"15": "3"} | {str(number): "11" for number in range(111, 121)}


def test_backspace_after_a_search_and_a_slip_in_a_click_do_nothing(server, open_review):
    user = open_review(server)
    user.find("=slip")
    user.press("Backspace Backspace")
    for slip in (-10, -5, 5, 10):
        user.drag(5, user.centre("#recorded .fixation", 5)[1] + slip)
    assert user.says("selection").startswith("Fixation 5 of")
    assert user.saved("slip") == {}


def test_two_tabs_keep_and_show_each_others_edits(server, open_review):
    first, second = open_review(server), open_review(server)
    first.find("tabs")
    second.find("tabs")
    first.press("Home x")
    second.press("End x")
    assert second.saved("tabs") == {"1": "discard", "120": "discard"}
    first.page.locator("#recorded .pinned").nth(1).wait_for()


def test_edits_that_a_spreadsheet_saves_over_are_named_and_come_back(server, open_review):
    user, file = open_review(server), server.folder / "corrections.csv"
    user.find("sheet")
    user.press("Home x")
    opened = file.read_bytes()
    user.press("End x")
    file.write_bytes(opened)
    user.page.get_by_text("removed corrections in 1 trial.").wait_for()
    user.press("z")
    assert user.saved("sheet") == {"1": "discard", "120": "discard"}
    assert user.says("notice-text").startswith("Saved.")


def test_the_picture_of_the_screen_stands_behind_the_gaze(server, open_review):
    user = open_review(server)
    image = user.page.locator("#recorded image")
    fetched = user.page.request.get(server.address + image.get_attribute("href"))
    assert fetched.body() == (server.folder.parent / "study/screens/page.png").read_bytes()
    assert image.get_attribute("width") == "1024"
    user.press("i")
    assert (image.count(), user.page.locator("#recorded .words text").count()) == (0, 120)
    user.press("i")


def test_two_corrections_mend_a_slipped_run_or_are_kept_alone(results, start_review, open_review):
    first = fixations_of(results, "=slip")
    assert (first["line"] != first["true_line"]).all()
    user = open_review(server := start_review(results))
    user.find("slip")
    user.select(5)
    user.press("4")
    user.select(15)
    user.press("5")
    assert (user.moved(), user.hues()) == (28, (first["true_line"] % 4).to_list())
    assert (results / BEHIND).exists()

    user.press("k")
    assert user.moved() == 0
    user.update_tables()
    assert not (results / BEHIND).exists()
    assert "up to date" in user.says("tables")
    changed = fixations_of(results, "=slip")["line"] != first["line"]
    assert changed.arg_true().to_list() == [4, 14]

    user.press("z")
    assert user.moved() == 28
    if sys.platform != "win32":
        server.process.terminate()
        assert server.process.wait(120) == 0
        assert "Corrected: 1." in server.process.stdout.read()
        assert not (results / BEHIND).exists()
        assert fixations_of(results, "=slip")["line"].to_list() == first["true_line"].to_list()
        assert others_moved(readgaze.read(results).summarise()) == 28


def test_nothing_is_lost_to_a_new_run_an_added_reader_or_a_kill(
    results, write_study, start_review, serve_review, open_review, run_command
):
    user = open_review(server := start_review(results))
    user.find("007")
    user.press("Home 2")
    old_copy = shutil.copy(results / "corrections.csv", results.parent / "copy.csv")
    user.press("3" + " ArrowRight x" * 8 + " Space")
    edits = {"1": "3"} | {str(number): "discard" for number in range(2, 10)}
    assert user.saved("007") == edits

    study = write_study(results.parent / "study", ["added", "007", "=slip"])
    with user.page.expect_navigation():
        assert (
            run_command("analyze", study, "--corrections", old_copy, "--out", results).status == 0
        )
    user.wait()
    assert user.saved("007") == edits
    assert fixations_of(results, "007")["line"].head(9).to_list() == [3] + [None] * 8
    assert user.says("progress-text") == "1 of 3 checked · 1 corrected"

    user.find("slip")
    with user.page.expect_response(
        lambda r: r.url.endswith("/place") and r.request.post_data_json["cursor"] == 29
    ):
        user.press("End x")
    server.process.kill()
    server.process.wait()
    user.press("Home x")
    assert "nothing more is saved" in user.says("notice")

    user = Reviewer(user.page, serve_review(results))
    assert user.says("trial-title").startswith("Reader =slip")
    assert user.says("selection").startswith("Fixation 30 of 30")
    assert "do not have them yet" in user.says("tables")
    user.find("")
    assert user.page.locator(".trial.checked bdi").all_inner_texts() == ["007"]
    user.press("z z z")
    assert (user.saved("slip"), len(user.saved("007"))) == ({}, 8)
    assert user.says("progress-text") == "0 of 3 checked · 1 corrected"


def test_joined_files_apply_and_trials_are_checked_or_rejected(results, serve_review, open_review):
    header = "\ufeffreader,trial,fixation,line,text,x,y,duration,version\n"
    rows = ["007,1,1,discard,page,135.25,131,200,1\n", "'=slip,1,1,discard,page,135.25,359,200,1\n"]
    (results / "corrections.csv").write_text("".join(header + row for row in rows), "utf-8")
    user = open_review(serve_review(results))
    assert user.says("progress-text") == "0 of 2 checked · 2 corrected"

    user.find("007")
    user.page.fill("#trial-filter", "")
    user.page.click("#reject")
    user.page.fill("#reason", "=fell <b>asleep")
    user.press("Enter")
    assert user.says("trial-title").startswith("Reader =slip")
    user.press("Space")
    assert user.says("notice-text") == "Every trial is checked."
    user.page.select_option("#trial-state", "rejected")
    assert user.page.locator(".trial .flag").all_inner_texts() == ["rejected: =fell <b>asleep"]

    user.update_tables()
    measured = readgaze.read(results).measures.group_by("reader").agg(pl.count("total_time"))
    assert dict(measured.rows()) == {"007": 0, "=slip": 29}
    assert ",'=fell <b>asleep\n" in (results / "corrections.csv").read_text()
    user.press("j")
    assert user.saved("007") == {"1": "discard"}


def test_carr2022_a_true_correction_and_a_second_reading(
    corpus, tmp_path, serve_review, open_review
):
    study = corpus("carr2022").filter(pl.col("reader").is_in(["175", "160"]))
    readgaze.analyze(study, out=tmp_path)
    before = {reader: fixations_of(tmp_path, reader)["line"] for reader in ("175", "160")}
    user = open_review(serve_review(tmp_path))
    user.find("175")
    user.select(82)
    user.press("4")
    assert user.moved() == 0
    shown = {"175": user.hues()}

    user.find("160")
    user.page.wait_for_selector("#trials[data-prepared=true]")
    offered = user.page.locator("#recorded .offered").count()
    assert f"second reading: it puts the {offered} fixations" in user.says("notice")
    user.press("s")
    assert user.page.locator("#recorded .offered").count() == 0
    shown["160"], moved = user.hues(), user.moved()
    user.leave()

    readgaze.analyze(study, out=tmp_path)
    after = {reader: fixations_of(tmp_path, reader)["line"] for reader in before}
    assert {reader: (lines % 4).to_list() for reader, lines in after.items()} == shown
    assert after["175"].ne_missing(before["175"]).arg_true().to_list() == [81]
    assert after["160"].ne_missing(before["160"]).sum() == offered + moved


def test_oz_confirming_and_slips_of_the_hand(corpus, tmp_path, serve_review, open_review):
    study = corpus("oz").filter(pl.col("reader") == "29")
    before = readgaze.analyze(study, out=tmp_path)
    strays = before.fixations.filter(excluded="stray").group_by("trial").len()
    trial, count = strays.sort("len", "trial").row(-1)
    assert count >= 5
    user = open_review(serve_review(tmp_path))

    user.find(f"trial {trial}")
    user.press("a c Space")
    assert (user.saved("29"), (tmp_path / BEHIND).exists()) == ({}, False)
    assert user.says("progress-text").startswith("1 of")

    moved, hues = [], []
    trials = before.fixations.filter(pl.col("trial") != trial).partition_by("trial")[:12]
    for fixations in trials:
        user.find(f"trial {fixations['trial'][0]}")
        user.select(fixations.height // 2)
        user.press("ArrowUp")
        moved.append(user.moved())
        hues += user.hues()
    assert max(moved) <= 10
    user.leave()
    after = readgaze.analyze(study, out=tmp_path)
    assert others_moved(after) == sum(moved)
    slipped = after.fixations.filter(pl.col("pinned").any().over("trial"))
    assert (slipped["pinned"].sum(), (slipped["line"] % 4).to_list()) == (len(trials), hues)
    assert_frame_equal(after.measures.filter(trial=trial), before.measures.filter(trial=trial))
