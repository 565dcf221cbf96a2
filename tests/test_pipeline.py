"""The steps compose, a study knows its history, and no reader depends on another."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import readgaze
from readgaze import Cleaning, InputError, Study, align, analyze, clean, measure
from readgaze.core import disk, readers
from readgaze.io import read as reading
from readgaze.io import recognise
from readgaze.io.corrections import numbered_fixations

pytestmark = pytest.mark.filterwarnings("ignore:.*trials are flagged")

STORED = Path(__file__).parent / "stored"
KEYS = ["reader", "trial", "text"]
CLEANING = Cleaning(merge_below=120, merge_within=6, min_duration=140)
REGIONS = pl.DataFrame({"text": "bees", "region": "01", "first_word": 3, "last_word": 5})


@pytest.fixture(scope="module")
def study():
    demo = readgaze.demo().study
    fixations = demo.fixations.select(*KEYS, "duration", "x", "y")
    return Study(
        words=demo.words,
        fixations=fixations,
        trials=demo.all_trials().with_columns(late=pl.col("trial") > 1),
        readers=demo.readers.select("reader", group=pl.int_range(pl.len()) % 2),
    )


@pytest.fixture
def folder(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.save("in")
    return Path("in")


def assert_same(one, other):
    assert one.held.keys() == other.held.keys()
    for name in one.held:
        assert_frame_equal(one.table(name), other.table(name), check_exact=True)


def discarding(study, *rows):
    numbered = numbered_fixations(study.fixations, "x", "y", "duration")[list(rows)]
    return numbered.select(
        *KEYS, "fixation", "x", "y", "duration", line=pl.lit("discard"), version=1
    )


def discarded(folder):
    reasons = readgaze.read(folder).fixations["excluded"]
    return (reasons == "discarded in review").arg_true().to_list()


def test_the_steps_in_a_row_equal_analyze(study):
    stepped = measure(clean(align(readgaze.detect_fixations(study)), CLEANING), regions=REGIONS)
    whole = analyze(study, cleaning=CLEANING, regions=REGIONS).study
    assert_same(stepped, whole)
    assert stepped.history == whole.history
    assert_same(measure(study), analyze(study).study)


def test_a_step_again_undoes_its_work_and_that_of_later_steps(study):
    done = analyze(study, cleaning=CLEANING, definitions="dataviewer", regions=REGIONS).study
    assert_same(align(done), align(study))
    assert_same(align(align(study, method="nearest")), align(study))
    assert_same(clean(done, Cleaning(min_duration=90)), clean(study, Cleaning(min_duration=90)))
    assert_same(measure(done), measure(clean(study, CLEANING)))
    assert [step.name for step in align(done).history] == ["detect", "align"]
    assert_frame_equal(done.undone("detect").fixations.drop("excluded"), study.fixations)


@pytest.mark.parametrize("intervals", [False, True])
def test_a_reader_alone_equals_that_reader_in_the_study(study, intervals):
    study = study.filter(pl.col("reader") < "r04")
    whole = analyze(study, cleaning=CLEANING, intervals=intervals)
    alone = analyze(study.filter(pl.col("reader") == "r02"), cleaning=CLEANING, intervals=intervals)
    for name in ("fixations", "measures", "trial_summary", "reader_summary"):
        among = getattr(whole, name).filter(reader="r02")
        assert_frame_equal(getattr(alone, name), among, check_exact=True)


def test_real_readers_do_not_depend_on_each_other(corpus):
    carr = corpus("carr2022")
    alone = [
        measure(carr.filter(pl.col("reader") == name)).measures
        for name in carr.all_trials()["reader"].unique(maintain_order=True)
    ]
    assert_frame_equal(pl.concat(alone), measure(carr).measures, check_exact=True)


@pytest.mark.parametrize("shuffled", [False, True])
def test_readers_taken_one_by_one_from_disk_give_the_same_folder(
    study, monkeypatch, tmp_path, shuffled
):
    fixations = study.fixations.with_columns(onset=900 * pl.int_range(pl.len()).over(KEYS))
    unread = pl.DataFrame({"reader": "absent", "trial": 1, "text": "bees", "late": False})
    study = study.replace(
        fixations=fixations.sample(fraction=1, shuffle=shuffled, seed=0),
        trials=pl.concat([unread, study.trials]),
    )
    together = analyze(study, cleaning=CLEANING, regions=REGIONS, out=tmp_path / "together")
    monkeypatch.setitem(readers.ROWS_PER_JOB, "fixations", 1)
    monkeypatch.setattr(readers, "_JOBS_WORTH_PROCESSES", 99)
    monkeypatch.setattr(disk, "PIECE_ROWS", 150)
    apart = analyze(study, cleaning=CLEANING, regions=REGIONS, out=tmp_path / "apart")
    assert isinstance(apart.study.held["measures"], disk.DiskTable)
    assert apart.summary() == together.summary()
    assert apart.study.history == together.study.history
    assert_same(pickle.loads(pickle.dumps(apart.study)), together.study)
    assert_same(readgaze.read(tmp_path / "apart"), readgaze.read(tmp_path / "together"))
    for name, table in together.tables.items():
        assert_frame_equal(apart.tables[name], table)


def test_samples_on_disk_give_the_same_study(tmp_path, monkeypatch):
    text = "Four readers look at these few words, one sample after another."
    samples = readgaze.simulate(
        text, readers=4, record="samples", rate=250, noise=0.3, language="en"
    )
    (tmp_path / "in").mkdir()
    samples.words.write_csv(tmp_path / "in/words.csv")
    for (name,), rows in samples.samples.partition_by("reader", as_dict=True).items():
        rows.drop("reader").write_csv(tmp_path / f"in/{name}.csv")
    in_memory = readgaze.convert(tmp_path / "in")
    monkeypatch.setattr(reading, "_BYTES_WORTH_THREADS", 0)
    monkeypatch.setitem(readers.ROWS_PER_JOB, "samples", 1)
    for module in (disk, recognise):
        monkeypatch.setattr(module, "PIECE_ROWS", 500)
    readgaze.convert(tmp_path / "in", out=tmp_path / "out")
    again = readgaze.read(tmp_path / "out")
    assert isinstance(again.held["samples"], disk.DiskTable)
    for name, table in in_memory.tables.items():
        assert_frame_equal(again.table(name), table, check_column_order=False, check_dtypes=False)


def test_trials_without_words_are_aligned_beside_those_that_have_them(study):
    recorded = align(study, method="nearest").fixations["word_index"]
    half = study.fixations.with_columns(word_index=pl.when(pl.col("reader") < "r07").then(recorded))
    described = readgaze.describe_skips(study.replace(fixations=half))
    assert described.summary().startswith("12 readers")
    derived = measure(study.replace(fixations=half)).fixations
    assert derived.filter(pl.col("reader") < "r07")["confidence"].count() == 0
    later = pl.col("reader") >= "r07"
    assert derived.filter(later)["word_index"].equals(
        measure(study).fixations.filter(later)["word_index"]
    )


def test_trials_without_measures_are_measured_beside_those_that_have_them(study):
    some = (
        measure(study)
        .measures.filter(pl.col("reader") < "r07")
        .select(*KEYS, "word_index", "skipped")
    )
    assert readgaze.describe_skips(study.replace(measures=some)).summary().startswith("12 readers")


def test_replacing_a_table_drops_what_was_derived_and_keeps_the_settings(study):
    done = analyze(study, cleaning=CLEANING, definitions="dataviewer").study
    three = pl.col("reader") < "r04"
    for fixations in (done.fixations, study.fixations):
        fewer = done.replace(fixations=fixations.filter(three))
        assert fewer.measures is None
        assert readgaze.describe_skips(fewer).summary().startswith("3 readers")
        assert_frame_equal(measure(fewer).measures.filter(three), done.measures.filter(three))
    assert done.replace(fixations=done.fixations.filter(three)).step("align")

    moved = done.replace(fixations=done.fixations.with_columns(pl.col("x") + 30))
    assert "word_index" not in moved.fixations.columns
    assert not done.replace(words=done.words.with_columns(pl.col("top", "bottom") + 9)).step(
        "align"
    )
    relabelled = done.replace(trials=done.trials.with_columns(late=pl.lit("no")))
    assert set(measure(relabelled).measures["late"]) == {"no"}


def test_every_table_follows_a_filter(study):
    done = analyze(study, regions=REGIONS).study
    kept = done.filter(pl.col("group") == 1, pl.col("text") == "bees")
    wanted = set(study.readers.filter(group=1)["reader"])
    for name in ("fixations", "measures", "trials", "readers", "region_measures"):
        assert set(kept.table(name)["reader"]) == wanted
    assert set(kept.words["text"]) == set(kept.measures["text"]) == {"bees"}
    assert "left out 30 trials" in kept.notes[-1]
    with pytest.raises(InputError, match="Did you mean group"):
        done.filter(pl.col("grop") == 1)
    with pytest.raises(InputError, match="None of the 36 trials"):
        done.filter(pl.col("group") == 2)


@pytest.mark.parametrize("step", [align, measure])
def test_a_saved_study_goes_on_where_it_was(study, tmp_path, step):
    step(study).save(tmp_path / "saved")
    opened = readgaze.read(tmp_path / "saved")
    assert opened.history == step(study).history
    assert_frame_equal(measure(opened).measures, measure(study).measures, check_dtypes=False)


def test_cleaning_again_undoes_the_old_exclusions(folder, run_command):
    run_command("analyze", folder, "--min-duration", 140, "--max-duration", 400, "--out", "first")
    run_command("analyze", "first", "--align", "keep", "--min-duration", 50, "--out", "second")
    run_command("analyze", folder, "--min-duration", 50, "--max-duration", 400, "--out", "direct")
    assert_same(readgaze.read("second"), readgaze.read("direct"))
    assert json.loads(Path("second/run.json").read_text())["settings"]["min_duration"] == 50
    run_command(
        "analyze", "first", "--min-duration", "none", "--max-duration", "none", "--out", "none"
    )
    assert "too short" not in readgaze.read("none").fixations["excluded"]


def test_analysing_results_again_repeats_corrections_cleaning_and_regions(study, folder):
    analyze(
        folder, corrections=discarding(study, 9), cleaning=CLEANING, regions=REGIONS, out="first"
    )
    analyze("first", out="again")
    assert discarded("again") == [9]
    for name in ("measures", "fixations", "region_measures", "corrections"):
        assert Path(f"again/{name}.csv").read_text() == Path(f"first/{name}.csv").read_text()


def test_corrections_are_dropped_only_on_request(study, folder):
    analyze(folder, corrections=discarding(study, 9), out="out")
    analyze(folder, out="out")
    assert discarded("out") == [9]
    analyze(folder, corrections=discarding(study, 12), out="out")
    with pytest.warns(readgaze.ReadgazeWarning, match="kept for later"):
        analyze(readgaze.read(folder).filter(pl.col("reader") == "r05"), out="out")
    analyze(folder, corrections="out/corrections.csv", out="out")
    assert discarded("out") == [9, 12]
    with pytest.raises(InputError, match="2 corrections that this study lacks"):
        measure(study).save("out")
    with pytest.raises(InputError, match="--forget-corrections"):
        analyze(folder, align="nearest", out="out")
    analyze(folder, forget_corrections=True, out="out")
    assert (discarded("out"), Path("out/corrections.csv").exists()) == ([], False)


def test_a_folder_that_was_edited_is_not_trusted(study, folder):
    analyze(folder, corrections=discarding(study, 9, 12), out="out")
    pl.read_csv("out/corrections.csv").head(1).write_csv("out/corrections.csv")
    assert measure("out").fixations["pinned"].arg_true().to_list() == [9]

    analyze(folder, out="other")
    pl.read_csv("other/fixations.csv").filter(reader="r01").write_csv("other/fixations.csv")
    assert readgaze.describe_skips("other").summary().startswith("1 reader,")


def test_every_option_of_analyze_can_stand_in_the_settings_file(study, folder, run_command):
    REGIONS.write_csv(folder / "spans.csv")
    options = 'out = "results"\nalign = "nearest"\nmin-duration = 140\nmax_duration = 400\n'
    options += 'regions = "spans.csv"\n'
    (folder / "readgaze.toml").write_text(options)
    assert run_command("analyze", folder, "--min-duration", 100).status == 0
    settings = json.loads((folder / "results/run.json").read_text())["settings"]
    assert [settings[name] for name in ("align", "min_duration", "max_duration")] == [
        "nearest",
        100,
        400,
    ]
    assert_same(measure(clean(align(folder))), analyze(folder, out=None).study)
    for line, message in {
        "min_duraton = 80": "Did you mean min_duration",
        'intervals = "no"': "true or false",
        'align = "warp"': "choose one of",
        'out = "../elsewhere"': "outside the study's folder",
    }.items():
        (folder / "readgaze.toml").write_text(line)
        with pytest.raises(InputError, match=message):
            analyze(folder)


def test_settings_that_wait_for_their_step_are_saved(study, folder):
    done = analyze(study, cleaning=CLEANING, regions=REGIONS).study
    done.replace(fixations=study.fixations).save("waiting")
    for name in ("measures", "region_measures"):
        assert_frame_equal(measure("waiting").table(name), done.table(name), check_dtypes=False)
    discarding(study, 9).write_csv(folder / "mine.csv")
    (folder / "readgaze.toml").write_text('corrections = "mine.csv"\nmin_duration = 140')
    readgaze.convert(folder, out="converted")
    for source in (folder, "converted"):
        assert {"discarded in review", "too short"} <= set(measure(source).fixations["excluded"])


def test_fixations_without_their_history_are_cleaned_afresh(study):
    done = analyze(study, cleaning=CLEANING).study
    bare, looser = Study(words=done.words, fixations=done.fixations), Cleaning(min_duration=100)
    again = analyze(bare, align="keep", cleaning=looser).measures
    assert again["total_time"].equals(analyze(study, cleaning=looser).measures["total_time"])
    with pytest.raises(InputError, match="aligned already"):
        analyze(done, align="keep", strays=1)


def test_edited_boxes_or_added_gaze_in_a_folder_are_aligned(study, folder):
    analyze(study.filter(pl.col("reader") != "r01"), out="out")
    added = [pl.read_csv("out/fixations.csv"), study.fixations.filter(reader="r01")]
    pl.concat(added, how="diagonal_relaxed").write_csv("out/fixations.csv")
    with pytest.warns(readgaze.ReadgazeWarning, match="readers table lacks"):
        assert measure("out").measures.filter(reader="r01")["skipped"].null_count() == 0
    analyze(folder, out="other")
    pl.read_csv("other/words.csv").with_columns(pl.col("left", "right") + 40).write_csv(
        "other/words.csv"
    )
    assert not readgaze.read("other").step("align")


def test_a_run_into_a_folder_of_version_1_keeps_its_corrections(tmp_path):
    old = shutil.copytree(STORED / "corrected-1", tmp_path / "old", copy_function=shutil.copyfile)
    stored = readgaze.read(STORED / "corrected-1")
    raw = Study(words=stored.words, fixations=stored.fixations.select(*KEYS, "duration", "x", "y"))
    with pytest.raises(InputError, match="holds corrections"):
        measure(raw).save(old)
    analyze(raw, out=old)
    assert discarded(old) == [2]


def test_a_folder_of_version_2_opens_whole_and_is_analysed_alike():
    stored = readgaze.read(STORED / "results-2")
    assert [step.name for step in stored.history][-3:] == ["align", "clean", "measure"]
    raw = Study(words=stored.words, fixations=stored.fixations.select(*KEYS, "duration", "x", "y"))
    anew = analyze(raw, corrections=stored.corrections, cleaning=Cleaning(min_duration=205))
    for study in (stored, analyze(stored).study, anew.study):
        assert study.measures["total_time"].to_list() == [None] * 3 + [230, 240, 250, 260, 270]
        assert study.fixations["excluded"][1:3].to_list() == ["too short", "discarded in review"]
    assert analyze(stored).region_measures["region"].to_list() == ["start"]


def test_a_filter_is_saved_and_spares_the_regions_of_other_texts(study, tmp_path):
    study.filter(pl.col("text") == "bread").save(tmp_path / "some")
    assert readgaze.read(tmp_path / "some").step("filter")
    assert measure(tmp_path / "some", regions=REGIONS).region_measures.is_empty()


def test_a_result_stands_for_its_study(study):
    result = analyze(study.filter(pl.col("reader") == "r01"))
    assert_same(measure(result), result.study)
    assert readgaze.convert(result).history == result.study.history
    assert readgaze.plot_scanpath(result, reader="r01", trial=1).axes


def test_a_folder_of_version_1_keeps_its_cleaning_corrections_and_regions(tmp_path):
    old = shutil.copytree(STORED / "corrected-1", tmp_path / "old")
    stored = pl.read_csv(old / "measures.csv")["total_time"].to_list()
    assert stored == [200, None, None, 230, 240, 250, 260, 270]
    for method in ("drift", "keep"):
        again = analyze(old, align=method)
        assert again.measures["total_time"].to_list() == stored
        assert again.region_measures["total_time"].to_list() == [490]
    looser = analyze(old, align="keep", cleaning=Cleaning(min_duration=50))
    assert looser.measures["total_time"].to_list() == [200, 100, None, 230, 240, 250, 260, 270]


def test_reading_a_folder_moves_nothing_in_it(study, folder):
    staging = folder / ".readgaze-unfinished-x"
    (staging / "old").mkdir(parents=True)
    (staging / "new").mkdir()
    shutil.copy(folder / "run.json", staging / "new")
    (folder / "run.json").rename(staging / "old/run.json")
    before = sorted(folder.rglob("*"))
    with pytest.raises(InputError, match="killed while it replaced"):
        readgaze.read(folder)
    assert sorted(folder.rglob("*")) == before


def test_a_table_on_disk_keeps_its_rows_under_any_filter(monkeypatch):
    monkeypatch.setattr(disk, "PIECE_ROWS", 7)
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "row": range(60),
            "trial": random.integers(3, size=20).repeat(3),
            "reader": "r",
            "text": "t",
        }
    )
    table = disk.DiskTable.of(frame)
    assert_frame_equal(pl.concat(disk.in_chunks(table)), frame)
    assert_frame_equal(disk.only(table, "absent").read(), frame.drop("row"))
    for trial in range(4):
        keys = pl.DataFrame({"trial": [trial]})
        assert_frame_equal(disk.rows_among(table, keys).read(), frame.filter(trial=trial))


def test_many_paths_are_not_taken_for_options(folder):
    assert readgaze.read(*[folder] * 7).sizes == readgaze.read(folder).sizes
