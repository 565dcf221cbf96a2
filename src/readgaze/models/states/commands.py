"""The public functions on a reader's state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from readgaze.core.errors import InputError
from readgaze.core.signatures import chosen, public
from readgaze.models.states.options import FeatureOptions, Protocol, Split, TargetOptions, Unit

if TYPE_CHECKING:
    from polars import DataFrame

    from readgaze.core.study import Source
    from readgaze.models.states.model import StateModel
    from readgaze.models.states.result import StateEvaluation


@public(TargetOptions, FeatureOptions, Protocol)
def evaluate_states(
    source: Source,
    *,
    target: str,
    out: str | Path | None = None,
    overwrite: bool = False,
    within: str | None = None,
    classes: Sequence[str] = (),
    kind: Literal["class", "number"] | None = None,
    log: bool | None = None,
    unit: Unit = "trial",
    block: int | None = None,
    properties: Sequence[str] = (),
    language: str | None = None,
    split: Split = "readers",
    folds: int = 5,
    permutations: int = 999,
    seed: int = 0,
) -> StateEvaluation:
    """Test whether gaze predicts a column for new readers.

    The model is cross-validated beside a constant, the text alone and the ordinary summaries.

    Example:
        >>> readgaze.evaluate_states(study, target="fatigue").save("fatigue")

    A target may have 20 classes, and `within` 20 values. Write `trials.NAME` or `readers.NAME`
    where a name is ambiguous. By default a positive number with a skewness above 1 is modelled by
    its logarithm, if that is less skewed. Scores are then on the log scale, and predictions in the
    column's own units. Over a block or reader a number is averaged, and a class must be the same
    throughout. With fatigue, each value of `within` is a sitting of its own.

    Of 500 random splits, the one whose folds have the most even labels is used. Texts with the same
    words count as one document, and a reader's trait cannot be split by texts alone. Each fold fits
    the text models, the group of θ, the modes, the texts' effects, the scaling, the penalty and the
    calibration, and leaves a training trial out of its own text's means. No bundled model of
    reading is used. Only fixation detection and alignment, which see no labels, are done once.
    Trials too unsure for `analyze` to align keep their best guess.

    The score is that of the pooled held-out predictions, and the AUROC is averaged over classes.
    Its interval resamples documents too when those are new. In a permutation, the readers of one
    fold swap all their labels, which are then rotated or reversed, so that a reader's trials stay
    as alike as they were. The verdict says weak below an AUROC of 0.7 (r 0.35), and strong from
    0.85 (r 0.6).

    Files:
        metrics.csv: Each `model` with its `metric`, `value`, `low`, `high` and `p_value`, and its
            `log_loss` and `accuracy`, or `rmse`. `constant` is the training mean. `text` has each
            text's shrunk mean label, size and mean word properties. `summaries` is the learner of
            `gaze` on the seven summaries alone. `gain_over_text` is `text_and_gaze` less `text`, or
            less chance if that is higher, and `gain_over_summaries` is `gaze` less `summaries`.
        predictions.csv: Each row's `fold`, its `observed` label, and the gaze model's `prediction`
            and `p_CLASS`.
        calibration.csv: The mean `predicted` and `observed` values in bands, and the `labels` in
            each.
        importance.csv: Each `feature` with its `family`, its `contribution` to the held-out scores,
            and its mean `weight`, `lowest_weight` and `highest_weight` over the folds.
        sitting.csv: For fatigue, each feature's `change` from the reader's own level at each
            `position` in the sitting, with an interval over `readers`.

    Args:
        out: The folder to write the results to.
    """
    from readgaze.io.output import check_output_folder
    from readgaze.io.read import as_study
    from readgaze.models.states.result import COMMAND, evaluated
    from readgaze.models.states.targets import make_task

    options = chosen(TargetOptions, locals()), chosen(FeatureOptions, locals())
    protocol, study = chosen(Protocol, locals()), as_study(source)
    check_output_folder(out, command=COMMAND, inputs=study.sources)
    return evaluated(make_task(study, *options), protocol, study.sources).saved_to(out)


@public(TargetOptions, FeatureOptions)
def train_states(
    source: Source,
    *,
    target: str,
    out: str | Path | None = None,
    overwrite: bool = False,
    within: str | None = None,
    classes: Sequence[str] = (),
    kind: Literal["class", "number"] | None = None,
    log: bool | None = None,
    unit: Unit = "trial",
    block: int | None = None,
    properties: Sequence[str] = (),
    language: str | None = None,
    model: Literal["gaze", "text_and_gaze"] = "gaze",
) -> StateModel:
    """Train a model that predicts a column from gaze.

    Example:
        >>> model = readgaze.train_states(study, target="fatigue", out="fatigue.model")

    The learner is ridge regression, on features that are adjusted for the text, clipped at their
    1st and 99th percentiles and standardised. The ordinary summaries get a ninth of the others'
    penalty, which is chosen on held-out training readers. Platt scaling on those readers turns
    scores into probabilities.

    If the label is the same in all of a reader's trials, the inputs are one trial's features alone.
    If it varies, they also have the reader's mean (`reader_NAME`) and the difference from that
    (`relative_NAME`). Fatigue has the difference alone. With `within`, `predict_states` needs that
    column too.

    The model of text and gaze adds each text's mean label and word properties. For a label that
    varies within readers it adds the text's subject: the main contrast between texts in who is slow
    on them, such as biology against physics. That is a principal component, found without labels. A
    text is known by a digest of its words and lines, and a new one counts as average.

    Args:
        out: The file to write the model to.
        model: text_and_gaze also learns each text, and is for new readers of the same texts.
    """
    from readgaze.io.output import check_output_file
    from readgaze.io.read import as_study
    from readgaze.models.states.model import StateModel
    from readgaze.models.states.targets import make_task

    options = chosen(TargetOptions, locals()), chosen(FeatureOptions, locals())
    study = as_study(source)
    check_output_file(out, inputs=study.sources)
    trained = StateModel.fit(make_task(study, *options), with_text=model == "text_and_gaze")
    if out is not None:
        trained.save(out)
    return trained


@public(FeatureOptions)
def predict_states(
    source: Source,
    *,
    model: str | Path | StateModel,
    out: str | Path | None = None,
    overwrite: bool = False,
    language: str | None = None,
) -> DataFrame:
    """Predict each trial of a study, which needs no column for the target.

    The columns are reader, trial, text, `prediction`, and `p_CLASS` for each class. A model of
    blocks or readers gives all their trials the same prediction. A trial without gaze gets null.

    Example:
        >>> model = readgaze.train_states(study, target="fatigue")
        >>> readgaze.predict_states(study, model=model).select("prediction", "p_late").shape
        (36, 2)

    Args:
        model: A file from `states train`.
        out: The table to write: .csv, .parquet or .xlsx.
    """
    from readgaze.io.read import as_study
    from readgaze.models.states.model import StateModel

    files = [] if isinstance(model, StateModel) else [Path(model)]
    model = model if isinstance(model, StateModel) else StateModel.load(model)
    model = replace(model, options=replace(model.options, language=language)) if language else model
    study = as_study(source)
    return _written(lambda: model.predict(study), out, [*study.sources, *files])


@public(FeatureOptions)
def state_features(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    adjust: bool = False,
    relative: bool = False,
    unit: Unit = "trial",
    block: int | None = None,
    properties: Sequence[str] = (),
    language: str | None = None,
) -> DataFrame:
    """Give the features of each trial, block or reader as a table.

    The norms are fitted to this whole study. To test a model of your own, use `GazeFeatures`,
    which fits them inside each fold.

    Example:
        >>> readgaze.state_features(study, unit="reader").height
        12

    A block's or a reader's features are the means of their trials', so that their number does not
    show. A study of word measures needs `total_time`, and has no θ and no features of fixations.

    Columns:
        log_time_per_word, log_fixation_duration, log_fixations_per_word, skip_rate: Four of the
            seven ordinary summaries.
        regressive_saccade_rate, refixation_rate: The shares of saccades that go to an earlier word,
            and that stay on the word.
        saccade_length, saccade_spread: The mean and deviation of steps of one to five words
            forward, in characters between the words' middles. The mean is the seventh summary.
        fixated_rate, double_skip_rate: The shares of words fixated, and of neighbouring pairs in
            which neither is.
        log_word_time, word_time_spread, log_gaze_duration: The mean and deviation of words' log
            total time, and their mean log gaze duration.
        time_evenness, time_centre: How evenly time is spread over the words, up to 1, and its
            centre in the text, from 0 to 1.
        first_word, last_word, furthest_word: The places of those fixated words, from 0 to 1.
        log_reading_time: Of the sum of all fixations.
        log_duration_p10, log_duration_median, log_duration_p90, duration_spread: Quantiles and the
            deviation of fixations' log durations.
        short_fixation_rate, long_fixation_rate: The shares under 100 ms, and over 400 ms.
        duration_trend, duration_persistence: The slope of log duration over the trial, and its
            correlation with the one before.
        log_duration_before_advance, log_duration_before_regression: Its means before those
            saccades.
        jump_rate, long_regression_rate: The shares of saccades of over five words forward, and of
            three or more back.
        rereading_share, second_look_share: The shares of time behind the furthest word so far, and
            after the trial's furthest word was reached.
        linearity: The correlation of place in the text with order in time.
        off_text_rate, blink_rate: The shares of fixations off the text, and with a blink.
        log_forward_amplitude, leftward_rate: The log of the median forward saccade in characters,
            and the share against the direction of reading.
        landing_position, landing_spread: The mean and deviation of where a forward saccade lands,
            as a share of the word.
        theta_NAME: The trial's θ as in `fit_reader_hmm`, with slopes on surprisal too, and shrunk
            toward the other trials'.
        departure_moves, departure_durations: The mean surprisal of the trial's moves and durations
            under the other readers' model of the text. For a new text, the words' properties stand
            in for those readers, here and below.
        departure_skips, departure_skip_rate, departure_skip_pattern: The log-loss of its skips
            given the other readers', its excess of skips, and 1 less their correlation over words.
            A skip is here a word that was never fixated.
        departure_time, departure_time_spread, departure_time_pattern: The mean and deviation of its
            excess in log total time, and 1 less the correlation.
        mode_careful, mode_hurried, mode_jumping: The shares of time in stretches with few skips,
            many, and runs of them.
        sensitivity_time_PROPERTY, sensitivity_gaze_PROPERTY, sensitivity_skip_PROPERTY: The slopes
            of log total time, log gaze duration and skipping on one property alone: log₂ `length`,
            Zipf `frequency`, `surprisal` or one of yours. The times also have `rarity`, the
            distance below Zipf 4.

    Args:
        out: The table to write: .csv, .parquet or .xlsx.
        adjust: Take off what the text does to each feature in other readers.
        relative: Take off each reader's own level.
    """
    from readgaze.io.read import as_study
    from readgaze.models.states.features import feature_table

    options = chosen(FeatureOptions, locals())
    if relative and unit == "reader":
        raise InputError("Relative to their own level all readers are 0. Use trials or blocks.")
    study = as_study(source)
    return _written(lambda: feature_table(study, options, adjust, relative), out, study.sources)


def _written(
    make_table: Callable[[], DataFrame], out: str | Path | None, inputs: Sequence[Path]
) -> DataFrame:
    """The table, written to `out` if there is one. A bad `out` is refused before the work."""
    from readgaze.io.output import check_output_file, output_file
    from readgaze.io.write import table_suffix, write_table

    if out is None:
        return make_table()
    table_suffix(Path(out))
    check_output_file(out, inputs=inputs)
    table = make_table()
    with output_file(out) as path:
        write_table(table, path)
    return table
