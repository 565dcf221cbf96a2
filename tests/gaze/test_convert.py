import json
import re
from pathlib import Path

import polars as pl
import pytest

import readgaze

MANUAL = Path(__file__).resolve().parents[2] / "docs/formats.md"


def test_convert_keeps_both_eyes_and_either_can_be_used(shared_data, run_command, tmp_path):
    result = run_command(
        "convert", shared_data / "vendor/oral_reading", "--out", tmp_path / "study"
    )
    assert result.status == 0
    assert "1,178 fixations" in result.out
    for eye, error in (("right", 0.32), ("left", 0.45)):
        study = readgaze.convert(tmp_path / "study", eye=eye)
        own = study.fixations.filter(eye=eye)["excluded"].drop_nulls()
        assert sorted(own) == ["after text end"] * 3 + ["before text onset"] * 3
        assert set(study.fixations.filter(pl.col("eye") != eye)["excluded"]) == {"other eye"}
        assert set(study.trials["calibration_error"]) == {error}


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    # The EyeTrack recording has only practice trials.
    [("experiment_builder", [], 624), ("eyetrack", ["--experimental", "all"], 146)],
)
def test_a_trackers_folder_is_analysed(name, options, rows, shared_data, run_command, tmp_path):
    folder = shared_data / "vendor" / name
    assert run_command("analyze", folder, *options, "--out", tmp_path / "r").status == 0
    assert readgaze.read(tmp_path / "r").measures.height == rows


def test_the_manuals_settings_file(shared_data, run_command, tmp_path):
    settings = tmp_path / "oral_reading.toml"
    settings.write_text(
        re.search(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1], "utf-8"
    )
    folder = shared_data / "vendor/oral_reading"
    assert (
        run_command("analyze", folder, "--settings", settings, "--out", tmp_path / "r").status == 0
    )
    study = readgaze.read(tmp_path / "r")
    assert study.trials["text"].to_list() == ["story01", "story02", "story03"]
    assert study.trials["text_end"][0] == 906047 + 6
    # The count of a word that lay under the gaze at the text's onset is not known.
    counted = study.measures.drop_nulls("fixation_count")
    on_them = study.fixations.join(counted, on=["reader", "trial", "word_index"])
    assert counted["fixation_count"].sum() == on_them.height > 550


def test_options_of_the_command(run_command, tmp_path):
    (tmp_path / "a.csv").write_text("Who;Pic;X;Y;Len\n007;s1.png;1,5;2;0,25\n", "utf-8")
    (tmp_path / "w.csv").write_text("text,word\ns1,Hello\ns2,there\n", "utf-8")
    arguments = [
        "convert",
        tmp_path / "a.csv",
        "--words",
        tmp_path / "w.csv",
        "--out",
        tmp_path / "s",
    ]
    arguments += ["--columns", "reader=Who,duration=Len", "--columns", "text=Pic"]
    refused = run_command(*arguments)
    assert (refused.status, "looks like seconds" in refused.err) == (2, True)
    assert run_command(*arguments, "--time-unit", "s").status == 0
    fixations = readgaze.read(tmp_path / "s").fixations
    assert fixations.select("reader", "text", "x", "duration").rows() == [("007", "s1", 1.5, 250)]


def test_options_overrule_a_saved_folders_or_are_said_to_be_unused(run_command, tmp_path):
    study = readgaze.simulate("One short line of words to read", readers=2, record="samples")
    saved, bids = tmp_path / "saved", tmp_path / "bids"
    readgaze.convert(study, out=tmp_path / "first")
    readgaze.convert(tmp_path / "first", out=saved, screen="800x600")
    assert readgaze.read(saved).remembered["screen"] == [800, 600]
    geometry = ["--screen", "1920x1080", "--screen-size", "0.5x0.3", "--screen-distance", "0.6"]
    run = run_command("convert", saved, "--to", "bids", *geometry, "--out", bids)
    assert (run.status, "validator" in run.err) == (0, False)
    shown = json.loads((bids / "task-reading_events.json").read_text("utf-8"))
    assert shown["StimulusPresentation"]["ScreenResolution"] == [1920, 1080]
    with pytest.warns(readgaze.ReadgazeWarning, match="onset_message is not used"):
        readgaze.read(saved, onset_message="SYNCTIME")
