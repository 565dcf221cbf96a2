import contextlib
import gzip
import os
import pickle

import joblib  # noqa: F401  (as on a cluster)
import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageFont
from polars.testing import assert_frame_equal

import readgaze
from readgaze import InputError, ReadgazeWarning
from readgaze.io import recognise
from readgaze.text.streams import text_blocks

pytestmark = pytest.mark.filterwarnings("error::readgaze.ReadgazeWarning")


def test_results_inside_the_study_are_not_read_again(sample, tmp_path):
    sample.write("asc")
    sample.save("notes.csv", "subject,duration,x,y\n1,45 min,a,b\n")
    with pytest.warns(ReadgazeWarning, match=r"not read: notes\.csv\.$"):
        first = readgaze.convert(tmp_path, out=tmp_path / "results")
        again = readgaze.read(tmp_path)
    assert again.fixations.equals(first.fixations)
    assert "Other files were not read: notes.csv." in again.notes


def test_a_recording_is_counted_once(sample, tmp_path):
    path = sample.write("asc")
    sample.save("p1.asc.gz", sample.asc)
    assert readgaze.read(tmp_path, path).fixations.height == 7


def test_files_of_one_name_are_readers_by_their_folders(sample, tmp_path):
    sample.save("a/data.asc", sample.asc)
    sample.save("b/data.asc", sample.asc.replace("0\t 150.5", "1\t 150.5"))
    study = readgaze.read(tmp_path)
    assert study.trials["reader"].to_list() == ["a-data", "a-data", "b-data", "b-data"]
    assert study.samples["reader"].n_unique() == 2
    assert study.words["text"].n_unique() == 2


def test_a_second_session_continues_the_trials(sample, tmp_path):
    text = sample.write("tobii_studio").read_text("utf-8")
    sample.save("Later.tsv", text.replace("0\t", "1\t"))
    assert readgaze.read(tmp_path).trials["trial"].to_list() == [1, 2, 3, 4]


def test_two_tables_cannot_share_a_trial(sample):
    paths = [
        sample.save(f"{n}.csv", f"reader,trial,text,x,y,dur\np,1,t,1,1,{n}\n") for n in (90, 99)
    ]
    with pytest.raises(InputError, match="both have fixations of reader p, trial 1"):
        readgaze.read(*paths)


def test_own_tables_join_the_recordings(sample, tmp_path):
    sample.write("asc")
    sample.save("trials.csv", "subject,trial,correct\np1,2,0\np1,1,1\n")
    sample.save("readers.csv", "subject,group\np1,child\n")
    study = readgaze.read(tmp_path)
    assert study.trials.sort("trial").select("text", "correct").rows() == [("one", 1), ("two", 0)]
    assert study.readers.rows() == [("p1", "child")]


def test_labels_that_a_spreadsheet_turned_into_numbers(sample, tmp_path):
    sample.save("words.csv", "text,word_index,word\n010,1,Yes\n")
    sample.save("fixations.csv", "reader,trial,text,duration,word_index\n007,1,10,200,1\n")
    sample.save("readers.csv", "reader,age,group\n7,30,a\n")
    with pytest.warns(ReadgazeWarning, match="readers table lacks 1 reader "):
        assert readgaze.read(tmp_path).fixations["text"].to_list() == ["010"]


def test_files_can_be_read_in_other_processes(sample, tmp_path, monkeypatch):
    def elsewhere(function, jobs, description, threads):
        with contextlib.chdir(tmp_path.parent):
            return [
                pickle.loads(pickle.dumps(function(pickle.loads(pickle.dumps(j))))) for j in jobs
            ]

    sample.write("asc_gzipped")
    monkeypatch.chdir(tmp_path)
    here = readgaze.read(".")
    monkeypatch.setattr("readgaze.io.read.on_cluster", lambda: True)
    monkeypatch.setattr("readgaze.io.read.parallel_map", elsewhere)
    assert all(table.equals(here.tables[name]) for name, table in readgaze.read(".").tables.items())


def test_files_that_are_passed_over_with_a_warning(sample, tmp_path):
    sample.write("tobii_studio")
    sample.save("p2.tsv", "")
    sample.save("trials.csv", "sentence,condition\nHello,a\n")
    with pytest.warns(ReadgazeWarning) as caught:
        assert readgaze.read(tmp_path).trials.height == 2
    assert "trials.csv has no column reader or trial" in str(caught[0].message)
    assert "no format that readgaze knows: p2.tsv" in str(caught[1].message)


def test_an_edf_file_gives_way_to_its_asc_file(sample, tmp_path):
    sample.save("results/p1/p1.edf", "SR_RESEARCH")
    path = sample.save("converted/p1.asc", sample.asc)
    assert readgaze.read(tmp_path).sources == (path,)


def test_words_from_a_folder_of_area_files(sample, tmp_path):
    sample.write("asc_gzipped")
    study = readgaze.read(sample.write("table"), words=tmp_path / "aoi")
    assert study.words.rows() == sample.words.rows()


def test_folders_that_are_no_study(sample, tmp_path):
    with pytest.raises(InputError, match="no study tables"):
        readgaze.read(tmp_path)
    with pytest.raises(InputError, match="There is no file or folder"):
        readgaze.read(tmp_path / "absent")
    sample.write("parquet")
    sample.write("workbook")
    with pytest.raises(InputError, match=r"both fixations\.parquet and fixations\.xlsx"):
        readgaze.read(tmp_path)


def test_options_overrule_the_settings_file(sample, tmp_path):
    sample.write("asc")
    sample.save("readgaze.toml", 'text_variable = "trial_id"\nonset_message = "!V DRAW*"\n')
    study = readgaze.read(tmp_path)
    assert study.trials["text"].to_list() == ["1", "2"]
    assert tmp_path / "readgaze.toml" in study.sources
    both = readgaze.read(tmp_path, text_variable="item,trial_id")
    assert both.trials["text"].to_list() == ["one-1", "two-2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('onset_mesage = "GO"', "Did you mean onset_message"),
        ("eye = left", "not valid TOML"),
        ('eye = "both"', "choose one of left, right"),
        ('eye = "left"', "nothing was recorded from it"),
        ("screen = [0, 5]", "size in pixels"),
        ("end_message = 3", "must be text"),
        ('end_message = "OFF"', "has no message 'OFF'"),
        ('encoding = "klingon"', "not an encoding"),
        ('columns = {length = "dur"}', "choose one of"),
        ('text_variable = "picture"', "No trial has a variable 'picture'.*trial_id, item"),
        ('words = "../words.csv"', "outside the study's folder"),
    ],
)
def test_bad_settings(text, message, sample, tmp_path):
    sample.words.write_csv(tmp_path / "words.csv")
    sample.save("study/p1.asc", sample.asc)
    sample.save("study/readgaze.toml", text)
    with pytest.raises(InputError, match=message):
        readgaze.read(tmp_path / "study")


def test_a_frame_given_as_a_file_is_pointed_to_study(sample):
    with pytest.raises(InputError, match=r"use Study\("):
        readgaze.read(sample.write("parquet"), words=sample.words)


def study_folder(sample, tmp_path):
    sample.words.write_csv(tmp_path / "words.csv")
    sample.fixations.write_csv(tmp_path / "fixations.csv")


@pytest.mark.parametrize("name", ["fixations_2.csv", "late.csv"])
def test_more_gaze_beside_a_study_is_read_and_a_copy_is_named(name, sample, tmp_path):
    study_folder(sample, tmp_path)
    sample.fixations.with_columns(reader=pl.lit("p2")).write_csv(tmp_path / name)
    assert set(readgaze.read(tmp_path).fixations["reader"]) == {"p1", "p2"}
    sample.fixations.with_columns(pl.col("x") + 1).write_csv(tmp_path / name)
    sample.save("raw/p1.asc", sample.asc)
    with pytest.warns(ReadgazeWarning, match=f"not read: raw/, {name}"):
        assert readgaze.read(tmp_path).fixations["x"].equals(sample.fixations["x"])


def test_files_that_have_their_use_are_no_strays(sample, tmp_path):
    study_folder(sample, tmp_path)
    for name in ("regions.csv", "mine.csv", "README.txt", "screens/one.png"):
        sample.save(name, "word,duration\na,1\n")
    sample.save("readgaze.toml", 'regions = "mine.csv"\n')
    readgaze.convert(readgaze.read(tmp_path), out=tmp_path / "out")
    assert readgaze.read(tmp_path).fixations.height == 7
    assert readgaze.read(tmp_path / "out").fixations.height == 7


def test_a_subfolder_that_cannot_be_opened(sample, tmp_path, monkeypatch):
    path = sample.write("asc_gzipped")
    sample.save("locked/p2.asc", sample.asc)
    scan = os.scandir

    def scan_but_locked(folder):
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scan(folder)

    monkeypatch.setattr(os, "scandir", scan_but_locked)
    with pytest.raises(InputError, match=r"Cannot open the folder .*locked: Permission denied"):
        readgaze.read(tmp_path)
    assert readgaze.read(path).words.height == 8


@pytest.mark.parametrize("drop", [[], ["reader"], ["trial"]])
def test_many_small_tables_read_as_they_do_one_by_one(drop, sample, tmp_path, monkeypatch):
    sample.words.write_csv(tmp_path / "words.csv")
    for n in range(12):
        table = sample.fixations.with_columns(pl.col("duration") - n, reader=pl.lit(f"r{n}"))
        table.drop(drop).write_csv(tmp_path / f"r{n}.csv")
    parsed, parse = [], pl.read_csv
    monkeypatch.setattr(pl, "read_csv", lambda *a, **k: parsed.append(1) or parse(*a, **k))
    together = readgaze.read(tmp_path)
    assert len(parsed) < 8

    with monkeypatch.context() as patch:
        patch.setattr("readgaze.io.batches._WORTH_A_BATCH", 99)
        apart = readgaze.read(tmp_path)
    assert together.fixations.equals(apart.fixations)
    assert (together.sources, together.notes) == (apart.sources, apart.notes)

    table.drop(drop).with_columns(pl.col("duration") / 1000).write_csv(tmp_path / "r11.csv")
    with pytest.raises(InputError, match=r"r11\.csv.*looks like seconds"):
        readgaze.read(tmp_path)


@pytest.mark.parametrize(
    ("table", "drop", "name"),
    [
        ("fixations", "reader", "r{}/gaze.csv"),
        ("fixations", "reader", "{}.csv"),
        ("fixations", [], "fixations{}.csv"),
        ("words", "text", "t{}.csv"),
    ],
)
def test_other_folders_of_small_tables(table, drop, name, sample, tmp_path, monkeypatch):
    study_folder(sample, tmp_path)
    if drop:
        (tmp_path / "fixations.csv").unlink()
    for n in range(24):
        rows = sample.words[:4] if table == "words" else sample.fixations
        if table == "fixations":
            rows = rows.with_columns(pl.col("duration") - n, reader=pl.lit(f"r{n}"))
        sample.save(name.format(n), rows.drop(drop).write_csv())
    parsed, parse = [], pl.read_csv
    monkeypatch.setattr(pl, "read_csv", lambda *a, **k: parsed.append(1) or parse(*a, **k))
    together = readgaze.read(tmp_path).table(table)
    assert len(parsed) < 12
    monkeypatch.setattr("readgaze.io.batches._WORTH_A_BATCH", 99)
    assert together.equals(readgaze.read(tmp_path).table(table))
    assert together.height >= 24 * rows.height


def report(rows, **columns):
    names = {"reader": "RECORDING_SESSION_LABEL", "trial": "TRIAL_INDEX", "text": "item"}
    return rows.rename(names | columns, strict=False).write_csv(separator="\t")


def fixation_report(rows):
    return report(rows, **{x: f"CURRENT_FIX_{x.upper()}" for x in ("duration", "x", "y")})


def area_report(rows):
    areas = rows.with_columns(IA_ID=pl.int_range(1, pl.len() + 1), IA_LABEL=pl.lit("café"))
    return report(areas.drop("x", "y", "onset"), duration="IA_DWELL_TIME")


WRITERS = {
    "parquet": lambda rows, path: rows.write_parquet(path),
    "2.parquet": lambda rows, path: rows.cast(
        {"x": int} if rows["trial"][0] > 1 else {}
    ).write_parquet(path),
    "csv.gz": lambda rows, path: path.write_bytes(gzip.compress(rows.write_csv().encode())),
    "xls": lambda rows, path: path.write_text(fixation_report(rows), "utf-16", newline="\r\n"),
    "txt": lambda rows, path: path.write_text(area_report(rows), "cp1252"),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("drop", [[], ["reader"]])
def test_each_kind_of_small_table_is_read_in_one_batch(kind, drop, sample, tmp_path, monkeypatch):
    for n in range(12):
        rows = sample.fixations.with_columns(pl.col("duration") - n, reader=pl.lit(f"r{n}"))
        sample.save(f"r{n}/words.csv", sample.words.write_csv()) if kind != "txt" else None
        for number, trial in enumerate(rows.drop(drop).partition_by("trial")):
            (tmp_path / f"r{n}").mkdir(exist_ok=True)
            WRITERS[kind](trial, tmp_path / f"r{n}" / f"t{number}.{kind}")
    opened, load = [], recognise.load_sheet
    monkeypatch.setattr(recognise, "load_sheet", lambda *a: opened.append(1) or load(*a))
    together = readgaze.read(tmp_path)
    assert len(opened) < 6
    monkeypatch.setattr("readgaze.io.batches._WORTH_A_BATCH", 99)
    apart = readgaze.read(tmp_path)
    assert set(together.sources) == set(apart.sources)
    for name, table in apart.tables.items():
        assert_frame_equal(together.table(name), table, check_row_order=kind != "2.parquet")


def test_reports_that_share_a_trial_are_not_joined_in_a_batch(sample, tmp_path):
    for n in range(12):
        rows = sample.fixations.with_columns(pl.col("duration") - n, reader=pl.lit(f"r{n % 11}"))
        sample.save(f"{n}.txt", fixation_report(rows.drop("onset")))
    with pytest.raises(InputError, match="both have fixations of reader r0"):
        readgaze.read(tmp_path)


def test_a_copy_among_many_namesakes_counts_once(sample, tmp_path):
    sample.words.write_csv(tmp_path / "words.csv")
    for n in range(24):
        rows = sample.fixations.drop("reader").with_columns(pl.col("x") + n % 23)
        sample.save(f"r{n:02}/gaze.csv", rows.drop("onset").write_csv())
    assert readgaze.read(tmp_path).fixations["reader"].n_unique() == 23


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.docx", "PK\x03\x04", "a Word document"),
        ("a.csv", "%PDF-1.7", "a PDF document"),
        (
            "a.csv",
            "id,start_timestamp,duration,norm_pos_x,norm_pos_y\n1,2,200,.1,.1\n",
            "Pupil Labs",
        ),
        ("a.xls", "TRIAL_INDEX\tCURRENT_SAC_DURATION\n1\t30\n", "saccade report"),
    ],
)
def test_known_formats_that_are_not_read_are_named(name, text, message, sample, tmp_path):
    with pytest.raises(InputError, match=message):
        readgaze.read(sample.save(name, text))


@pytest.mark.parametrize("name", ["Word", "PDF"])
def test_a_document_is_named_where_a_text_belongs(name, sample):
    path = sample.save("a.docx" if name == "Word" else "a.pdf", "\x00")
    with pytest.raises(InputError, match=f"is a {name} document"):
        next(text_blocks(path, None))


def test_words_from_a_folder_of_screens(sample, tmp_path):
    gaze, text = sample.write("table"), sample.save("screens/one.txt", "Owls hunt, and sleep")
    with pytest.raises(InputError, match="give its folder as --words"):
        readgaze.read(gaze, words=text)
    with pytest.raises(InputError, match=r"Say how they were set in .*boxes\.toml"):
        readgaze.read(gaze, words=text.parent)
    layout = "left = 10\ntop = 0\nline_height = 60\ncharacter-width = 10"
    layout_file = sample.save("screens/boxes.toml", layout)
    study = readgaze.read(gaze, words=text.parent)
    assert study.words["right"].to_list() == [50, 110, 150, 210]

    layout_file.unlink()
    picture = Image.new("L", (600, 100), "white")
    ImageDraw.Draw(picture).text((40, 30), text.read_text("utf-8"), "black", font_size=30)
    picture.save(text.with_suffix(".png"))
    study = readgaze.read(gaze, words=text.parent)
    ends = [ImageFont.load_default(30).getlength(x) + 40 for x in ("Owls", "Owls hunt,")]
    assert study.words["right"][:2].to_list() == pytest.approx(ends, abs=7)
    assert {text, text.with_suffix(".png")} < set(study.sources)
    with pytest.raises(InputError, match=r"is a picture.*give their folder as --words"):
        readgaze.read(gaze, words=text.with_suffix(".png"))
