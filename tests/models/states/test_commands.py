import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import readgaze
from readgaze.gaze.measures.words import word_measures
from readgaze.io.write import write_study

STORED = Path(__file__).parents[2] / "stored" / "states-1.model"


def saved(study, folder):
    folder.mkdir()
    write_study(study, folder)
    return folder


@pytest.fixture(scope="module")
def newcomers(make_study):
    """With the labels of the training readers and no trials table; here the even ones are slow."""
    study = make_study(6, 11, seed=7, slower=lambda reader, *_: 0.4 * (reader % 2 == 0) + 0.1)
    return study.replace(trials=None)


@pytest.fixture(scope="module")
def by_task(study):
    return readgaze.train_states(study, target="answer_time", within="task", block=2)


def slow_auroc(predictions):
    slow = predictions["reader"].str.tail(1).cast(int) % 2 == 0
    return roc_auc_score(slow, predictions["p_slow"])


def test_train_and_predict_for_new_readers_and_texts(study, newcomers, run_command, tmp_path):
    model, out = tmp_path / "group.model", tmp_path / "predicted.csv"
    known, new = saved(study, tmp_path / "known"), saved(newcomers, tmp_path / "new")
    assert run_command("states", "train", known, "--target", "group", "--out", model).status == 0
    assert run_command("states", "predict", new, "--model", model, "--out", out).status == 0
    predictions = pl.read_csv(out)
    assert predictions.columns == ["reader", "trial", "text", "prediction", "p_quick", "p_slow"]
    assert len(predictions) == 66
    assert slow_auroc(predictions) > 0.9
    in_memory = readgaze.train_states(study, target="group")
    assert_frame_equal(predictions, readgaze.predict_states(newcomers, model=in_memory))
    assert b"lantern" not in model.read_bytes()
    assert b"r00" not in model.read_bytes()
    assert run_command("states", "predict", new, "--model", model, "--out", model).status == 2


def test_a_stored_model_still_predicts(newcomers):
    assert "group" in repr(readgaze.StateModel.load(STORED))
    predictions = readgaze.predict_states(newcomers, model=STORED)
    assert slow_auroc(predictions) > 0.9
    as_released = [0.996690, 0.324833, 0.960458, 0.083192, 0.807140, 0.011248]
    assert predictions["p_slow"][::11].to_list() == pytest.approx(as_released, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("states-2", "p_slow", [0.320484, 0.0598023, 0.0667848, 0.868459]),
        ("states-texts-2", "prediction", [9316.67, 17587.5, 12900.8, 16544.3]),
    ],
)
def test_models_of_version_2_keep_their_predictions(make_study, name, column, expected, tmp_path):
    study = make_study(3, 4, seed=7, words=12, slower=lambda reader, *_: 0.2 * reader)
    stored = STORED.with_name(f"{name}.model")
    readgaze.load_model(stored).save(tmp_path / "again")
    for model in (stored, tmp_path / "again"):
        predictions = readgaze.predict_states(study, model=model)
        assert predictions[column][::3].to_list() == pytest.approx(expected, rel=1e-4)


def test_a_stored_model_keeps_its_rate_of_regressions(newcomers, tmp_path):
    model = readgaze.load_model(STORED)
    assert "regressive_saccade_rate" in model.norms.names
    model.save(tmp_path / "again.model")
    assert_frame_equal(
        readgaze.predict_states(newcomers, model=readgaze.load_model(tmp_path / "again.model")),
        readgaze.predict_states(newcomers, model=STORED),
    )


def test_a_model_predicts_in_a_language_without_surprisal(newcomers):
    german = newcomers.replace(words=newcomers.words.drop("language"))
    with pytest.warns(readgaze.ReadgazeWarning) as warned:
        predictions = readgaze.predict_states(german, model=STORED, language="de")
    assert "not on de" in str(warned[0].message)
    assert not predictions["prediction"].has_nulls()


def test_trials_that_cannot_be_predicted_are_null_and_warned_of(study, by_task):
    task = pl.when(pl.col("reader") == "r00").then(pl.lit("other")).otherwise("task")
    new = study.replace(
        trials=study.trials.select("reader", "trial", "text", task=task),
        fixations=study.fixations.filter(pl.col("reader") != "r01"),
    )
    with pytest.warns(readgaze.ReadgazeWarning) as warned:
        predictions = readgaze.predict_states(new, model=by_task)
    assert "9 trials have no gaze" in str(warned[0].message)
    assert "knows task only as normal, search" in str(warned[1].message)
    assert predictions["prediction"].is_null().to_list() == [True] * 18 + [False] * 162
    assert 2000 < predictions["prediction"].median() < 6000


def test_predict_says_what_a_study_lacks(study, newcomers, by_task):
    with pytest.raises(readgaze.InputError, match="'task'"):
        readgaze.predict_states(newcomers, model=by_task)
    with pytest.raises(readgaze.InputError, match="only word measures"):
        measured = study.replace(measures=word_measures(study), fixations=None)
        readgaze.predict_states(measured, model=by_task)


def test_evaluate_writes_tables_and_a_page_in_which_labels_stay_text(study, run_command, tmp_path):
    names = ["<b>$a", "=1+1", r"_$\oops$"]
    readers = study.readers.with_columns(level=np.resize(names, 20))
    folder, out = saved(study.replace(readers=readers), tmp_path / "study"), tmp_path / "out"
    options = ["--target", "level", "--unit", "reader", "--folds", 2, "--permutations", 39]
    done = run_command("states", "evaluate", folder, *options, "--out", out)
    assert done.status == 0
    assert "Text alone" in done.out
    outputs = json.loads((out / "run.json").read_text(encoding="utf-8"))["outputs"]
    tables = ["calibration", "importance", "metrics", "predictions"]
    assert outputs == [*(f"{name}.csv" for name in tables), "report.html"]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$a" in page
    assert page.count("<img") == 2
    assert ",=1+1" not in (out / "predictions.csv").read_text(encoding="utf-8")


def test_the_page_on_fatigue_plots_the_sitting(study, tmp_path):
    readgaze.evaluate_states(study, target="fatigue", out=tmp_path, folds=2, permutations=39)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Over the sitting" in page
    features = pl.read_csv(tmp_path / "importance.csv")["feature"]
    assert f"first 15 of the table&#39;s {len(features)} rows" in page
    assert all(name in page for name in features)
    assert "theta_skip" in pl.read_csv(tmp_path / "sitting.csv")["feature"]


def test_a_result_can_be_saved_later(study, tmp_path):
    result = readgaze.evaluate_states(study, target="hard", within="task", folds=2, permutations=39)
    assert result.sitting is None
    result.save(tmp_path)
    assert pl.read_csv(tmp_path / "metrics.csv")["task"].equals(result.metrics["task"])
    assert "task = search" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_bad_output_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(readgaze.InputError, match="is a file"):
        readgaze.evaluate_states(readgaze.Study(), target="hard", out=tmp_path / "file")
    with pytest.raises(readgaze.InputError, match="end its name"):
        readgaze.state_features(readgaze.Study(), out=tmp_path / "features.doc")


def test_features_are_written_as_a_table(study, run_command, tmp_path):
    folder, out = saved(study, tmp_path / "study"), tmp_path / "features.parquet"
    assert run_command("states", "features", folder, "--block", 3, "--out", out).status == 0
    assert pl.read_parquet(out).select("reader", "block").n_unique() == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "corect"}, "trials has trial, hard, answer_time, task"),
        ({"target": "reader"}, "no column of trials or readers"),
        ({"target": "both"}, "trials.both or readers.both"),
        ({"target": "trials.both"}, "two values or more"),
        ({"target": "group", "split": "texts"}, "belongs to the reader"),
        ({"target": "group", "classes": "slow,fast"}, "No trial has group 'fast'"),
        ({"target": "group", "kind": "number"}, "expected a number"),
        ({"target": "group", "within": "group"}, "both group"),
        ({"target": "spelling"}, "Spell each class one way"),
        ({"target": "hard", "unit": "reader"}, "--kind number"),
        ({"target": "hard", "log": True}, "no logarithm"),
        ({"target": "hard", "within": "answer_time"}, "up to 20"),
        ({"target": "hard", "blocks": 2}, "Did you mean block"),
        ({"target": "hard", "unit": "word"}, "unit"),
        ({"target": "hard", "kind": "rank"}, "kind"),
        ({"target": "hard", "split": "trials"}, "split"),
        ({"target": "hard", "block": 0}, "1 or more"),
        ({"target": "hard", "permutations": 3}, "from 39"),
        ({"target": "hard", "properties": ["cloze"]}, "no column cloze"),
        ({"target": "answer_time", "kind": "class"}, "limit is 20 classes"),
        ({"target": "answer_time", "block": 2, "split": "both"}, "only be split by readers"),
        ({"target": "fatigue", "unit": "reader"}, "cannot be reader"),
        ({"target": "fatigue", "block": 5}, "3 blocks or more"),
    ],
)
def test_bad_requests_are_explained(study, options, message):
    study = study.replace(
        trials=study.trials.with_columns(both=1),
        readers=study.readers.with_columns(both=1, spelling=np.resize(["a", "A", "b"], 20)),
    )
    with pytest.raises(readgaze.InputError, match=message):
        readgaze.evaluate_states(study, **options)


def test_a_column_called_fatigue_is_not_mistaken_for_the_built_in_target(study):
    rated = study.replace(trials=study.trials.rename({"hard": "fatigue"}))
    with pytest.raises(readgaze.InputError, match=r"trials\.fatigue"):
        readgaze.train_states(rated, target="fatigue")
    assert readgaze.train_states(rated, target="trials.fatigue").target.classes == ("0", "1")
