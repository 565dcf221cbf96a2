"""Models that earlier versions saved, against what those versions predicted from them."""

import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import readgaze
from readgaze.models.hmm.family import Family, property_values
from readgaze.text import trigrams

STORED = Path(__file__).parents[2] / "stored"
PREDICTIONS = pl.concat(map(pl.read_csv, sorted(STORED.glob("predictions-*.csv"))))
EXPECTED = PREDICTIONS.partition_by("model", "language", as_dict=True)

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")


@pytest.mark.parametrize(("name", "language"), EXPECTED)
def test_predictions_stay_the_same_even_if_saved_again(name, language, tmp_path):
    expected = EXPECTED[name, language]
    readgaze.load_model(STORED / f"{name}.model").save(tmp_path / "again")
    scores = expected.drop("model", "reader")
    for model in (STORED / f"{name}.model", tmp_path / "again"):
        found = readgaze.predict(
            " ".join(expected["word"]), model=model, reader=expected["reader"][0], language=language
        )
        assert_frame_equal(found.words[scores.columns], scores, rel_tol=4e-4, abs_tol=1.1e-4)


@pytest.mark.parametrize(
    ("name", "reader", "skipped"),
    [
        ("reading-2", None, [0.4591, 0.2511, 0.2596, 0.0448, 0.3991, 0.1106]),
        ("reading-adapted-2", "new", [0.5067, 0.4859, 0.7776, 0.0778, 0.681, 0.0461]),
    ],
)
def test_a_network_of_version_2_keeps_its_predictions_in_lines(name, reader, skipped):
    text, model = "She saw the hippopotamus at last.", STORED / f"{name}.model"
    found = readgaze.predict(text, model=model, reader=reader, language="en", line_width=18)
    assert found.words["p_skipped"].to_list() == pytest.approx(skipped, abs=1.1e-4)


def test_a_model_of_version_2_keeps_its_trigrams():
    found = readgaze.predict("She saw the hippopotamus.", model=STORED / "skips-crf-2.model")
    assert found.words["p_skipped"].to_list() == pytest.approx([0.4614, 0.4046, 0.41, 0.117])


def test_only_old_models_of_english_need_pocketsphinx(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    trigrams.english_trigrams.cache_clear()
    for model in (None, STORED / "reading-scripts-1.model"):
        assert readgaze.predict("It was late.", model=model).words["p_skipped"].count() == 3
    for name in ("reading-adapted-1", "skips-trigrams-1"):
        with pytest.raises(readgaze.InputError, match=r"\[old-models\]"):
            readgaze.predict("It was late.", model=STORED / f"{name}.model")


def test_other_kinds_of_model_keep_the_frequencies_that_they_were_trained_on(tmp_path):
    words = pl.DataFrame({"word": ["國家", "친구들에게"], "language": ["zh", "ko"]})
    assert (property_values(words, Family())[:, 1] > 0).all()
    for name in ("hmm-reader-1.safetensors", "states-1.model"):
        readgaze.load_model(STORED / name).save(tmp_path / name)
        model = readgaze.load_model(tmp_path / name)
        family = replace(getattr(model, "norms", model).family, columns=())
        assert property_values(words, family)[:, 1] + 5 == pytest.approx([1.01, 3.01])
