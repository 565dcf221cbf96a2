from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

import readgaze
from readgaze import ReadgazeWarning
from readgaze.core.boxes import CHARACTER_WIDTH
from readgaze.gaze.events.streams import reading_samples
from readgaze.models.hmm.demo import TEXTS
from readgaze.models.hmm.observations import observe
from readgaze.text.layout import Layout, layout_text

WORDS = pl.concat(layout_text(text, Layout(), name) for name, text in TEXTS.items())
IS_LAST = pl.col("word_index") == pl.max("word_index").over("text")


def fitted(words, readers, factor):
    """The result for readers whose fixations on each word last `factor` times as long."""
    fixations = (
        readgaze.simulate(words, readers=readers, language="en")
        .fixations.rename({"true_word_index": "word_index"})
        .join(
            words.select("text", "word_index", factor=factor),
            on=["text", "word_index"],
            maintain_order="left",
        )
        .with_columns(pl.col("duration") * pl.col("factor"))
        .drop("onset", "x", "y")
    )
    return readgaze.fit_text_hmm(readgaze.Study(words=words, fixations=fixations), language="en")


def test_hard_words_are_found_and_intervals_hold_the_truth():
    factor = np.where(np.arange(len(WORDS)) % 25 == 14, 1.7, 1)
    words = fitted(WORDS, 50, factor).difficulty.with_columns(factor=factor)
    hard = pl.col("factor") > 1
    assert words.filter(hard)["stands_out"].mean() > 0.8
    assert words.filter(~hard)["stands_out"].sum() <= 2
    covered = words.select(pl.col("factor").is_between("difficulty_low", "difficulty_high").mean())
    assert 0.92 < covered.item() < 0.99


def test_lingering_on_the_last_word_or_a_dash_is_not_difficulty():
    dash = pl.col("word_index") % 20 == 0
    words = WORDS.with_columns(word=pl.when(dash).then(pl.lit("–")).otherwise("word"))
    factor = pl.when(IS_LAST).then(2).when(pl.col("word_index") == 20).then(4).otherwise(1)
    found = fitted(words, 40, factor).difficulty
    assert not found.filter(IS_LAST | dash)["stands_out"].any()
    assert found.filter(dash)["difficulty"].eq(1).all()
    assert found.filter(IS_LAST)["difficulty"].to_numpy() == pytest.approx(1, abs=0.1)
    assert found.filter(IS_LAST)["dwell_time"].min() > 350


def test_four_readers_are_told_that_no_word_stands_out():
    result = fitted(WORDS, 4, 1)
    assert "No word stands out" in result.summary()
    assert "No word stands out" in result.page()


def test_last_words_are_seldom_hardest_on_provo_and_halves_agree(corpus):
    study, half = corpus("provo"), pl.col("reader").rank("dense") % 2
    first, second = (
        readgaze.fit_text_hmm(study.replace(fixations=study.fixations.filter(half == n))).difficulty
        for n in (0, 1)
    )
    assert first.filter(IS_LAST)["rank"].eq(1).mean() <= 0.14
    assert np.corrcoef(first["difficulty"], second["difficulty"])[0, 1] >= 0.7


@pytest.mark.parametrize(
    ("name", "slower", "settings"),
    [
        ("experiment_builder", 8, {}),
        ("oral_reading", 2, {"text_variable": "picture_name", "end_message": "DISPLAY_BLANK"}),
    ],
)
def test_real_samples_give_what_their_fixations_do(shared_data, name, slower, settings):
    study = readgaze.convert(shared_data / "vendor" / name, **settings)
    expected = readgaze.fit_text_hmm(study).difficulty
    for every in (1, slower):
        thinned = study.replace(samples=reading_samples(study).gather_every(every), fixations=None)
        found = readgaze.fit_text_hmm(thinned).difficulty
        for column in ("visits", "dwell_time"):
            assert found[column].mean() == pytest.approx(expected[column].mean(), rel=0.08)
        assert found["p_skipped"].mean() == pytest.approx(expected["p_skipped"].mean(), abs=0.03)

    # With a character of jitter, the gaze is still known for that of eyes, and has looks.
    samples, width = thinned.samples, study.words.select(CHARACTER_WIDTH).item()
    for x, y in np.random.default_rng(0).normal(0, width, (8, 2, len(samples))):
        noisy = thinned.replace(samples=samples.with_columns(pl.col("x") + x, pl.col("y") + y))
        assert len(observe(noisy, "samples").points) < len(samples) / 10


@pytest.mark.parametrize("every", [6, 8, 17])
def test_slow_jittery_samples_of_real_eyes_gain_no_visits(shared_data, every):
    settings = {"text_variable": "picture_name", "end_message": "DISPLAY_BLANK"}
    study = readgaze.convert(shared_data / "vendor/oral_reading", **settings)
    expected = readgaze.fit_text_hmm(study).difficulty
    samples = reading_samples(study).gather_every(every)
    jitter = study.words.select(CHARACTER_WIDTH).item() * (0.5 if every == 6 else 1)
    x, y = np.random.default_rng(0).normal(0, jitter, (2, len(samples)))
    samples = samples.with_columns(pl.col("x") + x, pl.col("y") + y)
    with pytest.warns(ReadgazeWarning, match="briefest visits") if every > 6 else nullcontext():
        found = readgaze.fit_text_hmm(study.replace(samples=samples, fixations=None)).difficulty
    assert found["visits"].sum() == pytest.approx(expected["visits"].sum(), rel=0.07)
    assert found["p_skipped"].mean() == pytest.approx(expected["p_skipped"].mean(), abs=0.03)


def test_eyes_at_ten_samples_a_second_are_refused_and_a_chain_is_not():
    tracker = {"readers": 4, "record": "samples", "rate": 10, "noise": 5}
    with pytest.raises(readgaze.InputError, match="At 10 Hz"):
        observe(readgaze.simulate(WORDS, **tracker), "samples")
    chain = readgaze.simulate(WORDS, model="paper", **tracker)
    assert observe(chain, "samples").observations.sum() == len(chain.samples)


def test_the_last_word_of_a_single_text_has_no_difficulty():
    words = WORDS.filter(text="bees")
    result = fitted(words, 20, pl.when(IS_LAST).then(3).otherwise(1))
    found = result.difficulty
    unknown = found.select("^difficulty.*$", "predicted_dwell_time", "rank", "stands_out")
    assert set(unknown.row(-1)) == {None}
    assert unknown.null_count().row(0) == (1,) * 6
    assert found["dwell_time"][-1] > 500
    assert "1 text," in result.summary()
    assert "last word" in result.summary()
    assert "last word" in result.page()
