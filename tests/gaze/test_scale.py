"""Gaze on another scale than the boxes, or beside them, and looks away from the line."""

import re

import numpy as np
import polars as pl
import pytest

import readgaze
from readgaze import InputError, ReadgazeWarning, Study, align
from readgaze.gaze.alignment.align import alignment
from readgaze.gaze.alignment.groups import quantiles
from readgaze.gaze.alignment.prepared import PreparedReader
from readgaze.gaze.options import Aligning
from readgaze.models.hmm.demo import TEXTS
from readgaze.models.hmm.inputs import observed
from readgaze.text.layout import Layout, layout_text

pytestmark = pytest.mark.filterwarnings("ignore:.*trials are flagged")

PAGE = TEXTS["bees"]
SENTENCE = "Nobody had mentioned that another lighthouse keeper would come today"
SENTENCES = {str(k): " ".join(PAGE.split()[k : k + 12]) for k in range(0, 88, 11)}
X, Y = pl.col("x"), pl.col("y")
OFF, DOUBTFUL = "gaze and boxes differ in scale", "doubtful scale"


def reading(text=PAGE, readers=1, trials=2, width=70):
    """Each word is fixated once, near its middle."""
    words, random = layout_text(text, Layout(line_width=width)), np.random.default_rng(0)
    keys = pl.DataFrame({"reader": range(readers)}).join(
        pl.DataFrame({"trial": range(1, trials + 1)}), how="cross"
    )
    seen = keys.join(words, how="cross", maintain_order="left_right")
    left, top, right, bottom = seen["left", "top", "right", "bottom"].to_numpy().T
    fixations = seen.select("reader", "trial", "text", true_word="word_index").with_columns(
        duration=200,
        x=left + (right - left) * random.uniform(0.3, 0.6, len(seen)),
        y=(top + bottom) / 2 + random.normal(0, 3, len(seen)),
    )
    return Study(words=words, fixations=fixations)


def varied(texts, trials):
    """One reader's `reading` of each text in turn, so many times over."""
    studies = [reading(text, trials=trials, width=90) for text in texts.values()]
    words, fixations = (
        pl.concat(
            study.table(table).with_columns(text=pl.lit(name))
            for name, study in zip(texts, studies, strict=True)
        )
        for table in ("words", "fixations")
    )
    fixations = fixations.sort("trial", maintain_order=True)
    trial = pl.struct("trial", "text").rle_id() + 1
    return Study(words=words, fixations=fixations.with_columns(trial=trial))


def stretched(scale):
    return (X - X.mean()) * scale + X.mean()


def judged(study):
    return alignment(study, Aligning())[0].table("alignment")


def changed(study, *columns):
    return study.replace(fixations=study.fixations.with_columns(*columns))


def share_right(study):
    return study.fixations["word_index"].eq_missing(study.fixations["true_word"]).mean()


@pytest.mark.parametrize(
    ("text", "fault", "cause"),
    [
        (PAGE, [X * 0.75], "resolution"),
        (PAGE, [X * 0.88], "resolution"),
        (PAGE, [X * 1.12, Y * 1.12], "resolution"),
        (PAGE, [1080 - Y], "point up"),
        (PAGE, [X / 1920, Y / 1080], "shares of the screen"),
        (PAGE, [X - 960, Y - 540], "another point"),
        (PAGE, [X * 1.12 - 70], "another point"),
        (SENTENCE, [X * 0.88], "resolution"),
        (SENTENCE, [X * 1.12], "resolution"),
    ],
)
def test_a_refusal_names_the_cause_and_options_that_mend_it(text, fault, cause):
    study = reading(text, readers=5, trials=20 if text == SENTENCE else 4)
    study = changed(study, *(e.alias(e.meta.root_names()[0]) for e in fault))
    with pytest.raises(InputError, match=cause) as refusal:
        align(study)
    advice = re.findall(r"--gaze-(\w+) (-?[\d.]+) (-?\d+(?:\.\d+)?)", str(refusal.value))
    mended = align(study, **{f"gaze_{name}": (float(x), float(y)) for name, x, y in advice})
    assert share_right(mended) > 0.85
    assert mended.table("alignment")["flag"].count() == 0


def test_the_options_leave_raw_values_alone():
    sound = reading()
    study = changed(sound, X / 2, (1080 - Y).alias("y"))
    mended = align(study, gaze_scale=(2, -1), gaze_offset=(0, 1080))
    assert share_right(mended) == 1
    assert mended.fixations["x", "y"].equals(study.fixations["x", "y"])
    np.testing.assert_allclose(mended.fixations["x_corrected"], sound.fixations["x"], atol=0.01)


@pytest.mark.parametrize("scale", [(1,), (1, 0), (1, float("nan")), (1, 1, 1)])
def test_a_bad_scale_is_named(scale):
    with pytest.raises(InputError, match="gaze_scale"):
        align(reading(), gaze_scale=scale)


def test_one_reader_on_another_scale_is_flagged_with_advice():
    study = changed(reading(readers=3), pl.when(reader="1").then(X * 0.8).otherwise(X))
    with pytest.warns(ReadgazeWarning, match=r"reader 1 .* --gaze-scale 1\.[23]\d* 1\."):
        result = readgaze.analyze(study)
    readers = result.tables["reader_summary"]
    assert readers["flagged_trials"].to_list() == [0, 2, 0]
    np.testing.assert_allclose(readers["x_scale"], [1, 0.8, 1], atol=0.04)
    assert result.measures.filter(reader="1")["skipped"].count() == 0


@pytest.mark.parametrize("text", [PAGE, SENTENCE])
def test_a_page_number_changes_nothing(text):
    study = reading(text, trials=20)
    number = study.words.tail(1).with_columns(
        pl.col("word_index", "line") + 1, word=pl.lit("3"), left=1700.0, right=1740.0
    )
    number = number.with_columns(top=1000.0, bottom=1050.0)
    aligned = align(study.replace(words=pl.concat([study.words, number])))
    assert share_right(aligned) == 1
    assert aligned.table("alignment")["flag"].count() == 0


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("texts", [{"page": PAGE}, SENTENCES])
@pytest.mark.parametrize(
    ("scale", "flag"), [(0.85, OFF), (0.942, DOUBTFUL), (1, None), (1.05, None), (1.14, OFF)]
)
def test_a_stretch_about_the_middle_is_measured_and_flagged(scale, flag, texts, mirrored):
    study = changed(varied(texts, trials=4), stretched(scale))
    if mirrored:
        words = study.words.with_columns(left=2000 - pl.col("right"), right=2000 - pl.col("left"))
        study = changed(study.replace(words=words), (2000 - X).alias("x"))
    trials = judged(study)
    assert set(trials["flag"]) == {flag}
    np.testing.assert_allclose(trials["x_scale"], scale, atol=0.03)


def test_the_advice_mends_a_stretch_about_the_middle():
    study = changed(varied(SENTENCES, trials=4), stretched(0.88))
    with pytest.warns(ReadgazeWarning, match="badly calibrated") as caught:
        align(study)
    advice = re.findall(r"--gaze-(\w+) (-?[\d.]+) (-?\d+(?:\.\d+)?)", str(caught[0].message))
    mended = align(study, **{f"gaze_{name}": (float(x), float(y)) for name, x, y in advice})
    assert share_right(mended) > 0.9


def test_sentences_after_a_bad_calibration_are_flagged_and_those_before_it_are_not():
    study = varied(SENTENCES, trials=8)
    study = changed(study, pl.when(pl.col("trial") > 48).then(stretched(0.86)).otherwise(X))
    flags = judged(study)["flag"]
    assert (flags[:48].count(), flags[48:].count()) == (0, len(flags) - 48)


def test_a_look_at_a_target_beside_each_sentence_is_no_other_scale():
    study = varied(SENTENCES, trials=6)
    last = study.fixations.unique("trial", keep="last", maintain_order=True)
    target = last.with_columns(x=study.words["right"].max() + 60.0)
    study = study.replace(fixations=pl.concat([study.fixations, target]))
    assert judged(study)["flag"].count() == 0


def test_gaze_that_never_reaches_the_right_half_gets_no_measures_though_it_fits_the_left():
    study = reading(trials=4)
    assert set(judged(study.replace(fixations=study.fixations.filter(X < 600)))["flag"]) == {OFF}


def test_simulated_readers_of_one_short_text_keep_their_measures():
    study = readgaze.simulate(". ".join(PAGE.split(". ")[:3]), readers=100, seed=5)
    flags = judged(study)["flag"]
    assert (flags == OFF).sum() == 0
    assert (flags == DOUBTFUL).sum() <= 4


def test_a_readers_scale_does_not_depend_on_the_others():
    study = readgaze.simulate({"a": PAGE, "b": SENTENCE}, readers=6, seed=2)
    study = changed(study, pl.when(reader="r02").then(X * 1e6).otherwise(X))
    whole = judged(study)
    for reader in ("r01", "r05"):
        alone = judged(study.filter(pl.col("reader") == reader))
        assert alone.equals(whole.filter(reader=reader))


def test_quantiles_of_groups_agree_with_numpy():
    random, shares = np.random.default_rng(0), (0, 0.35, 0.5, 1)
    group, values = random.choice([0, 1, 3], 60), random.standard_cauchy(60) ** 5
    found = quantiles(group, values, 5, *shares)
    assert np.isnan(found[:, [2, 4]]).all()
    for number in (0, 1, 3):
        np.testing.assert_allclose(found[:, number], np.quantile(values[group == number], shares))


def test_stopping_early_is_no_other_scale():
    study = reading()
    aligned = align(study.replace(fixations=study.fixations.filter(pl.col("true_word") < 55)))
    assert aligned.table("alignment")["flag"].count() == 0


def test_passing_over_the_end_of_one_long_line_is_no_other_scale():
    study = reading("\n\n".join(["Press any key when you are ready"] * 9 + [SENTENCE]), trials=1)
    fixations = study.fixations.filter(X < 700)
    assert align(study.replace(fixations=fixations)).table("alignment")["flag"].count() == 0


def test_a_horizontal_offset_is_flagged_with_its_size_and_applied_on_request():
    study = changed(reading(trials=6), X + 56)
    result = readgaze.analyze(study)
    np.testing.assert_allclose(result.fixations["x_corrected"], study.fixations["x"], atol=0.01)
    assert set(result.tables["trial_summary"]["flag"]) == {"likely horizontal offset"}
    for name in ("trial_summary", "reader_summary"):
        np.testing.assert_allclose(result.tables[name]["x_offset"], 56, atol=15)
    assert result.measures["skipped"].null_count() == 0
    assert share_right(align(study, keep_x=False)) > 0.9


def test_one_line_is_never_in_doubt():
    study = reading(SENTENCE, trials=1)
    away = study.fixations.tail(5).with_columns(x=1800.0, y=1000.0)
    aligned = align(study.replace(fixations=pl.concat([study.fixations, away])))
    assert aligned.table("alignment")["flag"].to_list() == ["many strays"]


def test_a_look_back_to_an_earlier_line_is_kept():
    study = reading(trials=1)
    seen = study.fixations
    fixations = pl.concat([seen[:45], seen[15], seen[45:]])
    measures = readgaze.analyze(study.replace(fixations=fixations)).measures
    assert measures["total_time", "regressions_in"].row(15) == (400, 1)
    assert measures["regression_out"][44] == 1


@pytest.mark.parametrize("strays", [0.5, 1])
def test_a_look_at_the_last_line_makes_no_skips_whether_it_is_kept_or_not(strays):
    study = reading(trials=1)
    seen = study.fixations
    fixations = pl.concat([seen[:20], seen[-4:-2].with_columns(duration=120.0), seen[20:]])
    measures = readgaze.analyze(study.replace(fixations=fixations), strays=strays).measures
    assert (measures["skipped"].sum(), measures["go_past"].max()) == (0, 200)


def test_a_reader_of_sentences_who_is_little_off_is_measured_but_a_study_is_refused():
    study = reading(SENTENCE, readers=5, trials=20)
    result = readgaze.analyze(changed(study, pl.when(reader="1").then(X * 0.945).otherwise(X)))
    assert set(result.trial_summary.filter(reader="1")["flag"]) == {"doubtful scale"}
    assert result.measures["skipped"].null_count() == 0
    with pytest.raises(InputError, match="not on the same scale"):
        align(changed(study, X * 0.945))


def test_a_reader_whose_lines_can_be_followed_gets_them_alone_as_in_the_study():
    squeezed = [pl.when(reader="1").then(a * s).otherwise(a) for a, s in ((X, 0.84), (Y, 0.6))]
    study = changed(reading(readers=3), *squeezed)
    with pytest.warns(ReadgazeWarning, match="analyze that one apart"):
        whole = readgaze.analyze(study)
    with pytest.warns(ReadgazeWarning, match=r"2 trials have no measures.*exact values\.$"):
        alone = readgaze.analyze(study.filter(pl.col("reader") == "1"))
    assert alone.fixations.equals(whole.fixations.filter(reader="1"))
    true_lines = study.words["line"].gather(alone.fixations["true_word"] - 1)
    assert alone.fixations["line"].to_list() == true_lines.to_list()
    assert alone.measures["skipped"].count() == 0


@pytest.mark.parametrize("method", ["drift", "nearest"])
def test_a_reader_who_passes_over_the_ends_of_lines_is_measured(method):
    study = reading(readers=2, trials=4)
    skims = (pl.col("reader") == "0") & (X.quantile(0.85) < X)
    aligned = align(study.replace(fixations=study.fixations.filter(~skims)), method=method)
    assert set(aligned.table("alignment").filter(reader="0")["flag"]) == {None}
    assert share_right(aligned) == 1


def test_a_slight_squeeze_cannot_lose_a_line_of_the_few_that_were_read():
    study = reading()
    line = study.words["line"].gather(study.fixations["true_word"] - 1)
    fixations = study.fixations.with_columns(Y * 0.92).filter(line <= 4)
    aligned = align(study.replace(fixations=fixations))
    assert aligned.table("alignment")["flag"].count() == 0


def test_a_sound_trial_of_a_reader_on_another_scale_keeps_its_measures():
    study = changed(reading(trials=4), pl.when(pl.col("trial") > 1).then(X * 0.7).otherwise(X))
    flags = alignment(study, Aligning())[0].table("alignment")["flag"]
    assert flags.to_list() == [DOUBTFUL, OFF, OFF, OFF]


def test_noise_like_a_webcams_shows_no_scale():
    study = reading(trials=6)
    noise = np.random.default_rng(1).normal(0, 110, (2, study.fixations.height))
    noisy = changed(study, X + pl.Series(noise[0]), Y + pl.Series(noise[1]))
    flags = align(noisy, method="nearest").table("alignment")["flag"]
    assert flags.count() == 0


def test_review_judges_a_trials_scale_by_all_of_the_readers():
    study = changed(reading(trials=4), stretched(1.14))
    study = study.replace(fixations=study.fixations.filter((pl.col("trial") > 1) | (X < 400)))
    whole = alignment(study, Aligning())[0].table("alignment").filter(trial=1)
    one = PreparedReader(study, Aligning()).aligned(whole["reader", "trial", "text"].row(0), None)
    assert one.table("alignment")["flag"][0] == whole["flag"][0] == "gaze and boxes differ in scale"


def test_the_advice_undoes_the_estimate_and_clears_the_flag(corpus):
    study = corpus("oz").filter(pl.col("reader") == "29")
    with pytest.warns(ReadgazeWarning, match="reader 29") as caught:
        estimate = align(study).table("alignment")["x_scale"].median()
    advice = re.findall(r"--gaze-(\w+) (-?[\d.]+) (-?\d+(?:\.\d+)?)", str(caught[0].message))
    options = {f"gaze_{name}": (float(x), float(y)) for name, x, y in advice}
    assert options["gaze_scale"] == pytest.approx((1 / estimate, 1), abs=0.002)
    assert align(study, **options).table("alignment")["flag"].count() == 0


def test_an_hmm_leaves_out_the_samples_that_are_on_another_scale():
    study = readgaze.simulate(TEXTS, readers=3, record="samples", rate=120, noise=2)
    samples = study.samples.with_columns(pl.when(reader="r02").then(X * 0.75).otherwise(X))
    with pytest.warns(ReadgazeWarning, match="reader r02 .* 3 trials have no measures"):
        path = readgaze.fit_text_hmm(study.replace(samples=samples)).path
    assert set(path["reader"]) == {"r01", "r03"}


@pytest.mark.filterwarnings("error")
def test_an_hmm_keeps_every_reader_of_a_chain_that_follows_no_lines():
    study = readgaze.simulate(PAGE, model="paper", record="samples", readers=30, noise=7)
    assert len(observed(study, None, None).trials) == 30
