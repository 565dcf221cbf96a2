"""A small experiment worked by hand, and a published one."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import readgaze
from readgaze import InputError, analyze


def targets(result, *columns):
    return result.region_measures.filter(region="target").select("reader", "item", *columns).rows()


def test_only_experimental_trials_are_measured_and_all_are_listed(experiment):
    result = analyze(experiment)
    roles = result.study.trials.filter(reader="a")["trial_role"].to_list()
    assert roles[:4] + roles[-1:] == ["practice", "question", "experimental", "question", "filler"]
    for table in (result.measures, result.region_measures, result.trial_summary):
        assert table.select("kind", "question").unique().rows() == [("E", 0)]
        assert table.n_unique(["reader", "trial"]) == 8
    assert readgaze.describe_skips(experiment).summary().startswith("2 readers, 8 texts")
    with_fillers = analyze(result, experimental="kind=E|F,question=0")
    assert set(with_fillers.measures["kind"]) == {"E", "F"}


def test_items_answers_and_changes_are_columns_of_the_trials(experiment):
    study = analyze(experiment).study
    columns = "item", "length", "correct", "answer_time", "change_delay", "hook"
    assert study.trials.filter(reader="a", trial_role="experimental").select(columns).rows() == [
        (1, "short", 1, 1500, -4, 0),
        (2, "long", 0, 1500, -4, 0),
        (3, "short", None, None, 12, 0),
        (4, "long", None, None, -4, 1),
    ]
    assert study.readers.rows() == [("a", 0.5), ("b", 1)]
    assert readgaze.read(experiment).filter(pl.col("length") == "long").all_trials().height == 4
    assert "BOUNDARY @ 170" in study.messages["message"]


def test_a_question_whose_sentence_was_lost_goes_to_no_other(tmp_path, write_recording):
    sentence = {"id": "E1I1D0", "words": "Just two", "gaze": [(1, 200), (2, 200)]}
    write_recording(tmp_path / "a.asc", [sentence, {"id": "E1I2D1", "answer": (6, 6, 900)}])
    assert "correct" not in readgaze.read(tmp_path / "a.asc").trials.columns


def test_another_program_names_its_own_messages(experiment):
    for file in experiment.glob("*.asc"):
        text = (
            file.read_text().replace("QUESTION_ANSWER", "key is").replace("ENDBUTTON", "pressed:")
        )
        file.write_text(text.replace("DISPLAY CHANGE", "swap").replace("BOUNDARY @", "edge"))
    with pytest.raises(InputError, match="needs hook, which no trial has"):
        analyze(experiment, drop_hooks=True)
    trials = analyze(
        experiment,
        answer_message="key is",
        response_message="pressed",
        boundary_message="edge",
        change_start_message="swap STARTED",
        change_end_message="swap COMP*",
    ).trial_summary.filter(reader="a")
    assert trials.select("correct", "change_delay", "hook").rows()[1:] == [
        (0, -4, 0),
        (None, 12, 0),
        (None, -4, 1),
    ]


def test_regions_have_every_column_that_their_trial_has(experiment):
    result = analyze(experiment)
    by_trial = result.measures.group_by("reader", "trial").agg(pl.all().n_unique() == 1)
    constant = {column.name for column in by_trial.drop("reader", "trial") if column.all()}
    assert {"document", "length", "accuracy", "alignment_quality"} <= constant
    assert constant <= set(result.region_measures.columns)


@pytest.mark.parametrize(
    ("name", "header", "rows"),
    [
        ("words.tsv", "Item;Condition;Region;First word;Last word\n", "0#;1;2;3;4\n0#;2;2;3;4\n"),
        (
            "slashes.csv",
            "item,condition,sentence\n",
            "#,1,The old/ cat slept/ near the door\n#,2,The old /ocelot slept /near the door\n",
        ),
        ("eyedry.cnt", "", "# 1 3 0 7 17\n# 2 3 0 7 20\n"),
        ("robodoc.reg", "", "# 1 3 0 0 7 0 17 0 31 0\n# 2 3 0 0 7 0 20 0 34 0\n"),
    ],
)
def test_regions_by_item_and_condition_in_every_form(experiment, tmp_path, name, header, rows):
    (tmp_path / name).write_text(header + "".join(rows.replace("#", item) for item in "12345"))
    result = analyze(experiment, regions=tmp_path / name, out=tmp_path / "out")
    again = analyze(tmp_path / "out")
    for found in (result, again):
        rows = (
            found.region_measures.filter(region="2", item=1).select("words", "gaze_duration").rows()
        )
        assert rows == [("cat slept", 470), ("ocelot slept", 620)]


def test_a_regions_name_may_differ_in_case(experiment, tmp_path):
    rows = "".join(f"{n},{'Target' if n == 1 else 'target'},3,4\n" for n in range(1, 6))
    (tmp_path / "mine.csv").write_text("item,region,first_word,last_word\n" + rows)
    result = analyze(experiment, regions=tmp_path / "mine.csv")
    assert set(result.region_measures["region"]) == {"target"}


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        (
            "regions",
            "item,sentence\n1,The old/ cat slept/ near the door\n",
            "not the one that was shown",
        ),
        (
            "regions",
            "item,condition,sentence\n1,1,The old c/at slept near the door\n",
            "inside a word",
        ),
        ("regions", "item,region,first_word,last_word\n1,a,3,9\n", "last word that the words"),
        ("regions", "item,region,first_word,last_word\n77,a,3,3\n", "an item that the study lacks"),
        ("items", "condition,length\n1,short\n", "has no row for condition 2"),
        ("items", "condition,length\n1,a\n2,b\n2,c\n", "more than one row for condition 2"),
        ("items", "condition,kind\n1,E\n2,X\n", "the items table gives it 'X'"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*items have no regions")
def test_tables_that_do_not_fit_the_trials_are_refused(
    experiment, tmp_path, option, content, message
):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        analyze(experiment, **{option: tmp_path / "table.csv"})


def test_the_methods_name_criteria_that_excluded_nothing(experiment, tmp_path):
    limits = {"total_time": [1, 9000]}
    analyze(experiment, limits=limits, drop_changes_after=500, out=tmp_path / "out")
    methods = (tmp_path / "out/methods.md").read_text(encoding="utf-8")
    assert "more than 500 ms into a fixation (0; 0.0%)" in methods
    assert "its total time was below 1 or above 9000 (none was)" in methods
    assert not any(word in methods for word in ("blink", "wrongly", "boundary", "accuracy"))


def test_exclusions_empty_the_measures_say_why_and_are_counted(experiment, tmp_path, run_command):
    options = "--drop-blinks --drop-hooks --drop-wrong-answers --drop-changes-after 9"
    options += " --limits gaze_duration=80:1600"
    done = run_command("analyze", experiment, *options.split(), "--out", tmp_path / "out")
    assert "Excluded trials: 3" in done.out
    result = analyze(tmp_path / "out")
    assert targets(result, "gaze_duration", "skipped", "excluded") == [
        ("a", 1, 250, 0, None),
        ("a", 2, None, None, "wrong answer"),
        ("a", 3, None, None, "late change"),
        ("a", 4, None, None, "hook"),
        ("b", 1, 400, 0, None),
        ("b", 2, None, None, "blink"),
        ("b", 3, None, None, "gaze_duration out of limits"),
        ("b", 4, 270, 0, None),
    ]
    assert result.measures.height == analyze(experiment).measures.height
    assert result.measures.filter(reader="a", item=2)["total_time"].count() == 0
    counted = result.exclusions.filter(pl.col("unit") != "word")
    assert counted.select("reason", "region", "length", "n", "of").rows() == [
        ("hook", None, "long", 1, 4),
        ("late change", None, "short", 1, 4),
        ("wrong answer", None, "long", 1, 4),
        ("blink", "target", "short", 1, 3),
        ("gaze_duration out of limits", "target", "long", 1, 2),
    ]
    methods = (tmp_path / "out/methods.md").read_text(encoding="utf-8")
    for said in (
        "8 trials by 2 readers on 4 items",
        "more than 9 ms into a fixation (1; 12.5%)",
        "5 trials (62.5%)",
    ):
        assert said in methods
    restored = analyze(
        tmp_path / "out",
        drop_blinks=False,
        drop_hooks=False,
        drop_wrong_answers=False,
        drop_changes_after=None,
        limits=[],
    )
    assert_frame_equal(
        restored.region_measures,
        analyze(experiment).region_measures,
        check_dtypes=False,
        check_column_order=False,
    )


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ({"min_accuracy": 0.7}, ["low accuracy"] * 4),
        ({"drop_hooks": True, "max_lost": 0.2}, [*["too many trials lost"] * 3, "hook"]),
        ({"drop_hooks": True, "max_lost": 0.25}, [None, None, None, "hook"]),
    ],
)
def test_readers_are_excluded_by_accuracy_or_by_what_they_lost(experiment, options, reasons):
    assert (
        analyze(experiment, **options).trial_summary["excluded"].to_list() == reasons + [None] * 4
    )


def test_regions_may_have_their_wording_in_a_column_called_text(experiment):
    rows = "".join(f"{item},1,target,3,3,cat\n{item},2,target,3,4,ocelot\n" for item in range(1, 5))
    (experiment / "regions.csv").write_text(
        f"item_id,cond,region,first_word,last_word,text\n{rows}"
    )
    assert set(analyze(experiment).region_measures["words"]) == {"cat", "ocelot slept"}


def test_a_da1_files_regions_may_be_given_as_regions_too(tmp_path):
    (tmp_path / "a.da1").write_text("1 1 7 900 5 0 0 2 1 0 0 200 14 0 220 400\n")
    (tmp_path / "a.cnt").write_text("7 1 3 0 4 12 20\n")
    found = analyze(tmp_path, regions=tmp_path / "a.cnt").region_measures
    assert found["total_time"].to_list() == [200, None, 180]


def test_saccades_are_measured_in_whole_characters_where_a_line_starts_without_a_space(experiment):
    lengths = analyze(experiment).study.table("saccades")["length"]
    assert lengths.to_list()[:3] == [4, 4, 4]


def test_the_steps_in_a_row_equal_analyze(experiment):
    stepped = readgaze.measure(readgaze.clean(readgaze.align(readgaze.read(experiment))))
    whole = analyze(experiment).study
    assert stepped.history == whole.history
    for name in whole.held:
        assert_frame_equal(stepped.table(name), whole.table(name))


def times_study(times, **trials):
    """One word for each reader (row) and condition (column)."""
    readers, conditions = np.indices(times.shape).reshape(2, -1)
    keys = pl.DataFrame({"reader": readers, "trial": conditions, "text": "t"})
    return readgaze.Study(
        words=pl.DataFrame({"text": "t", "word_index": 1, "word": "a"}),
        measures=keys.with_columns(word_index=1, gaze_duration=times.ravel()),
        trials=keys.with_columns(**trials),
    )


def test_within_reader_intervals_are_those_of_cousineau_and_morey():
    random = np.random.default_rng(0)
    times = random.normal(250, 60, (12, 1)) + random.normal([0, 10, 30], 15, (12, 3))
    means = analyze(times_study(times, level="trial"), factors="level").condition_means
    normalised = times - times.mean(1, keepdims=True)
    half = stats.t.ppf(0.975, 11) * stats.sem(normalised) * np.sqrt(3 / 2)
    expected = times.mean(0) + np.outer([0, -1, 1], half)
    np.testing.assert_allclose(
        means.select("mean", "low", "high").to_numpy().T, expected, atol=1e-3
    )
    assert means.columns == ["region", "measure", "level", "mean", "low", "high", "n"]


def test_a_factor_between_readers_gets_the_ordinary_interval():
    times = np.random.default_rng(0).normal(250, 60, (12, 1))
    means = analyze(
        times_study(times, group=pl.col("reader") % 2), factors=["group"]
    ).condition_means
    expected = stats.t.interval(0.95, 5, times[::2].mean(), stats.sem(times[::2, 0]))
    assert means.select("low", "high").row(0) == pytest.approx(expected, abs=1e-3)


def test_the_intervals_of_rates_and_counts_hold_only_possible_values():
    rare = np.array([[0, 1], [0, 1], [0, 1], [1, 0]])
    study = times_study(rare * 900.0 + 50, level="trial")
    rates = dict.fromkeys(["skipped", "regression_out", "regressions_in"], rare.ravel())
    study = study.replace(measures=study.measures.with_columns(**rates))
    result = analyze(study, factors="level")
    half = stats.t.ppf(0.975, 3) * stats.sem(rare[:, 0] - 0.5) * np.sqrt(2)
    for measure, expected in {
        "skipped": [0.25, 0, 1, 0.75, 0, 1],
        "regression_out": [0.25, 0, 1, 0.75, 0, 1],
        "regressions_in": [0.25, 0, 0.25 + half, 0.75, 0, 0.75 + half],
        "gaze_duration": np.add.outer([275, 725], [0, -900 * half, 900 * half]).ravel(),
    }.items():
        found = result.condition_means.filter(measure=measure).select("mean", "low", "high")
        np.testing.assert_allclose(found.to_numpy().ravel(), expected, atol=1e-3)


def test_the_report_says_so_when_nothing_was_left_out():
    page = analyze(times_study(np.full((3, 2), 200.0), level="trial"), max_lost=0.5).page()
    assert "No trial, region or word was left out." in page
    assert "of so many" not in page


@pytest.fixture(scope="module")
def published(shared_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("preview")
    return analyze(shared_data / "preview/experiment", out=out), out


@pytest.mark.filterwarnings("ignore:.*trials are flagged")
def test_a_published_experiment_is_reproduced(published, shared_data):
    result, keys = published[0], ["reader", "item"]
    target, changes, answers = (
        pl.read_csv(shared_data / f"preview/authors/{name}.csv")
        for name in ("target", "changes", "answers")
    )
    factors = ["preview", "degradation"]
    means = result.condition_means.filter(region="target", measure="gaze_duration")
    means = means.join(target.group_by(factors).agg(pl.mean("gaze_duration")), on=factors)
    regions = result.condition_means["region"].unique(maintain_order=True).to_list()
    assert regions == ["pretarget", "target", "spillover"]
    assert len(means) == 6 and (means["mean"] - means["gaze_duration"]).abs().max() < 6

    def agreement(theirs, ours, name):
        both = theirs.drop_nulls(name).join(ours, on=keys, how="left")
        return both[name].eq_missing(both[f"{name}_right"]).mean()

    ours = result.region_measures.filter(region="target").drop_nulls("gaze_duration")
    assert agreement(target.join(ours, on=keys, how="semi"), ours, "gaze_duration") >= 0.985
    for name in ("change_delay", "hook"):
        assert agreement(changes.drop_nulls("change_delay"), result.trial_summary, name) >= 0.99
    assert agreement(answers, result.trial_summary, "correct") == 1
    assert result.measures["document"].n_unique() == 138


def test_the_r_script_finds_the_published_effects(published, unavailable):
    if shutil.which("Rscript") is None:
        unavailable("Rscript is not on the PATH")
    printed = subprocess.run(
        ["Rscript", "models.R"], cwd=published[1], capture_output=True, text=True, check=True
    ).stdout
    effects = dict(re.findall(r"target +gaze_duration +preview +mask - (\w+) +(\S+)", printed))
    assert float(effects["valid"]) == pytest.approx(0.12, abs=0.01)
    assert float(effects["orth"]) == pytest.approx(0.07, abs=0.01)
