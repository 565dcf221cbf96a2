"""Agreement with pymovements wherever its definitions are ours."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from readgaze.gaze.measures.path import reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.words import word_measures

# pymovements writes 0 where we write null.
THEIR_NAMES = {
    "fixated": "Fix",
    "first_fixation": "FFD",
    "gaze_duration": "FPRT",
    "single_fixation": "SFD",
    "go_past": "RPD_inc",
    "selective_go_past": "RBRT",
    "total_time": "TFT",
    "fixation_count": "TFC",
    "regressions_in": "TRC_in",
    "regression_out": "FPReg",
    "rereading_time": "RRT",
}


@pytest.mark.parametrize("name", ["provo", "zuco"])
def test_real_readings(corpus, name):
    from pymovements.measure.reading import compute_reading_measures

    study = corpus(name)
    # A fixation off the text ends a run for us and not for pymovements, so none is kept.
    fixations = study.fixations.join(
        study.words, on=["text", "word_index"], how="semi", maintain_order="left"
    ).head(25_000)
    # Nor does it know of glances ahead.
    path = reading_path(Reading(study.replace(fixations=fixations)))
    glanced = path.reading.trials[path.trial[path.glance]]
    fixations = fixations.join(glanced, on=["reader", "trial"], how="anti", maintain_order="left")
    ours = word_measures(study.replace(fixations=fixations))

    sequence = pl.concat_str("reader", "trial", separator="/").alias("sequence")
    theirs = compute_reading_measures(
        fixations.select(sequence, "word_index", "duration"),
        ours.select(sequence, "word_index", "word"),
        word_index_column="word_index",
        group_columns=["sequence"],
    )
    assert ours.height > 10_000
    assert_frame_equal(
        ours.select(sequence, "word_index", "skipped", pl.col(*THEIR_NAMES).fill_null(0)),
        theirs.select("sequence", "word_index", skipped=1 - pl.col("FPF"), **THEIR_NAMES),
        check_row_order=False,
        check_dtypes=False,
    )
