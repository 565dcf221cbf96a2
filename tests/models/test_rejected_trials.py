"""No model learns from a trial that was rejected in review."""

import polars as pl
import pytest

import readgaze
from readgaze.models.crf.labels import skip_labels
from readgaze.models.crf.options import LabelOptions
from readgaze.models.hmm.inputs import observed
from readgaze.models.network.readings import readings_of
from readgaze.models.states.gaze import gaze_of
from readgaze.models.states.options import FeatureOptions
from readgaze.text.layout import Layout, layout_text

WORDS = layout_text("Cats nap. Dogs bark at night. Owls hunt.", Layout(line_width=20), "t")
WORDS = WORDS.with_columns(language=pl.lit("en"))
KEPT = ["a", "c"]


@pytest.fixture(scope="module")
def recording():
    fixations = pl.DataFrame({"reader": ["a", "b", "c"]}).join(
        WORDS.select(
            "text",
            trial=1,
            x=(pl.col("left") + pl.col("right")) / 2,
            y=(pl.col("top") + pl.col("bottom")) / 2,
            onset=220 * pl.int_range(pl.len()),
            duration=200,
        ),
        how="cross",
    )
    samples = fixations.join(pl.DataFrame({"time": range(0, 220, 20)}), how="cross")
    samples = samples.with_columns(pl.col("time") + pl.col("onset")).drop("onset", "duration")
    return readgaze.Study(words=WORDS, fixations=fixations, samples=samples)


@pytest.fixture(scope="module", params=["tables are behind", "tables are up to date"])
def study(request, recording, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    readgaze.analyze(recording, out=folder)
    (folder / "corrections.csv").write_text(
        "reader,trial,fixation,line,text,x,y,duration,version\nb,1,all,discard,t,,,,2\n"
    )
    if request.param == "tables are up to date":
        readgaze.analyze(recording, out=folder)
    return readgaze.read(folder)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("level", ["samples", "fixations", "words"])
def test_hmm(study, level, paper):
    assert observed(study, level, None, paper).trials["reader"].to_list() == KEPT


def test_hmm_on_samples_leaves_fillers_out_too(recording):
    roles = pl.Series("trial_role", ["experimental", "filler", "experimental"])
    study = recording.replace(trials=recording.all_trials().with_columns(roles))
    assert observed(study, "samples", None).trials["reader"].to_list() == KEPT


@pytest.mark.parametrize("options", [LabelOptions(), LabelOptions(rule="paper")])
def test_skips(study, options):
    assert list(skip_labels(study, options).readers) == KEPT
    assert readings_of(study, options, repeats=True)[1].rows.height == 2 * WORDS.height


@pytest.mark.filterwarnings("ignore:1 trial has no gaze")
def test_states(study):
    assert gaze_of(study, FeatureOptions()).trials["reader"].to_list() == KEPT
