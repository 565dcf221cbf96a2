import polars as pl
import pytest

import readgaze
from readgaze.gaze.measures.words import word_measures

THEIRS = {
    "skipped": "IA_SKIP",
    "first_fixation": "IA_FIRST_FIXATION_DURATION",
    "gaze_duration": "IA_FIRST_RUN_DWELL_TIME",
    "go_past": "IA_REGRESSION_PATH_DURATION",
    "total_time": "IA_DWELL_TIME",
    "fixation_count": "IA_FIXATION_COUNT",
    "regressions_in": "IA_REGRESSION_IN_COUNT",
    "regression_out": "IA_REGRESSION_OUT",
}


def test_worked_case():
    # Word 2 is first reached by a regression, and word 4 never.
    looks = {"word_index": [1, 3, 2, 2, 1, 2, 3, 5], "duration": [1, 2, 4, 8, 16, 32, 64, 128]}
    study = readgaze.Study(
        words=pl.DataFrame({"text": "t", "word_index": range(1, 6), "word": list("abcde")}),
        fixations=pl.concat(
            pl.DataFrame({"reader": reader, "trial": 1, "text": "t"} | looks) for reader in "pq"
        ),
    )
    measures = word_measures(study, "dataviewer").filter(reader="p")
    assert measures["skipped"].to_list() == [0, 1, 0, 1, 0]
    assert measures["gaze_duration"].to_list() == [1, 12, 2, None, 128]
    assert measures["go_past"].to_list() == [1, 60, 126, None, 128]
    assert measures["selective_go_past"].to_list() == [1, 44, 66, None, 128]
    assert measures["total_time"].to_list() == [17, 44, 66, 0, 128]
    assert measures["regression_out"].to_list() == [0, 0, 1, None, 0]


@pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")
@pytest.mark.parametrize("definitions", ["dataviewer", "readgaze"])
def test_against_data_viewers_own_report(definitions, shared_data):
    folder = shared_data / "vendor/data_viewer"
    theirs = pl.read_csv(folder / "ia.csv", null_values=".", infer_schema_length=None).select(
        *THEIRS.values(),
        reader="participant_id",
        trial="TRIAL_INDEX",
        word_index=pl.col("IA_ID") + 1,
    )
    inputs = [folder / "fixations.csv", folder / "ia.csv"]
    ours = readgaze.analyze(inputs, align="keep", definitions=definitions).measures
    both = ours.drop_nulls("skipped").join(theirs, on=["reader", "trial", "word_index"])
    assert both.height == 2614
    differences = {}
    for name, column in THEIRS.items():
        # The report has 0 for the durations of words that were never fixated.
        compared = both.filter(pl.col(name).is_not_null() | (pl.col("fixated") == 0))
        assert definitions == "readgaze" or compared.height == both.height
        differences[name] = (compared[name].fill_null(0) != compared[column].fill_null(0)).sum()
    if definitions == "dataviewer":
        # All six lie after the trial's furthest word was reached. Three are that word, left for an
        # earlier one, where Data Viewer has 0; in 21 other such cases it has 1. Three are skipped
        # words, left likewise, where it has 1; in 93 other such cases it has 0.
        assert differences == dict.fromkeys(THEIRS, 0) | {"regression_out": 6}
    else:
        # Glances change which words have a first pass, and move no time to another word.
        assert differences["total_time"] == differences["fixation_count"] == 0
        assert ((both["skipped"] < both["IA_SKIP"]).sum(), differences["skipped"]) == (53, 64)
