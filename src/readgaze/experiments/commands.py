"""The last step, `measure`, and `analyze`, which is the steps in a row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from readgaze.core.signatures import chosen, public
from readgaze.experiments.options import Describing, Experiment, Labelling
from readgaze.gaze import steps
from readgaze.gaze.options import Aligning, Cleaning, Definitions, Measuring, Method

if TYPE_CHECKING:
    from polars import DataFrame

    from readgaze.core.results import Analysis
    from readgaze.core.study import Source, Study


@public(Measuring, Describing, Labelling, Experiment)
@steps.with_study_settings
def measure(
    source: Source,
    *,
    definitions: Definitions = Measuring.definitions,
    keep_before_reading: bool = Measuring.keep_before_reading,
    intervals: bool = Measuring.intervals,
    seed: int = Measuring.seed,
    word_properties: bool = Describing.word_properties,
    language: str | None = Describing.language,
    language_model: str | None = Describing.language_model,
    regions: str | Path | DataFrame | None = None,
    items: str | Path | DataFrame | None = None,
    experimental: Sequence[str] = Labelling.experimental,
    answer_message: str = Labelling.answer_message,
    response_message: str = Labelling.response_message,
    factors: Sequence[str] = Experiment.factors,
    boundary_message: str = Experiment.boundary_message,
    change_start_message: str = Experiment.change_start_message,
    change_end_message: str = Experiment.change_end_message,
    drop_blinks: bool = Experiment.drop_blinks,
    drop_changes_after: float | None = Experiment.drop_changes_after,
    drop_hooks: bool = Experiment.drop_hooks,
    drop_wrong_answers: bool = Experiment.drop_wrong_answers,
    limits: Sequence[str] | Mapping[str, Sequence[float]] = Experiment.limits,
    min_accuracy: float | None = Experiment.min_accuracy,
    max_lost: float | None = Experiment.max_lost,
) -> Study:
    """Measure how each word, region and sentence was read, and list the saccades.

    Example:
        >>> regions = pl.DataFrame({"text": study.words["text"][0], "region": "opening"})
        >>> regions = regions.with_columns(first_word=1, last_word=3)
        >>> readgaze.measure(study, regions=regions).region_measures.height
        12

    Rules:
        Order: A word is later than another by its `word_index`, never by x.
        Glances: The reader must come back and fixate more of the words between than the glance had
            fixations. It counts only in `fixated`, `total_time`, `rereading_time` and
            `fixation_count`.
        Late starts: If a trial's fixations begin only at `text_onset` or later, no word before the
            first fixated one is skipped.
        Landing: A box is taken to hold the space before its word, unless the boxes have gaps or the
            script has no spaces, where `landing` is never 0. In a monospace font, the lines' last
            boxes show on which side the space lies. In a proportional one, a word's letters count
            as equally wide, so `landing` can be off by a letter. Without boxes it is empty.
        Launch: It counts running text, so it exists after a return sweep too. It is empty unless
            the eyes came from a word on the same line or the one above.
        Empty columns: `blink` is empty if blinks were not recorded, and `expected_time` and
            `alignment_quality` unless the drift model aligned the trial. A column name that two
            tables use gets a suffix, as in `font_readers`.
        Items: Labels match whatever their case, and `007` is `7`. A trial that has no row, or two,
            is refused, and so is a column that contradicts the recording's.
        Regions: They may name items that no one saw. An edge inside a word is refused. Regions
            without names count from 1, and `.cnt` and `.reg` files count one space between words. A
            region's row has its `words`, and its `landing` counts from the space before the first.
        Answers: A question is asked in its sentence's trial, or in one that follows and is not
            measured. Each right answer goes with the response after it, or before it if the program
            writes them so. An unanswered question is neither right nor wrong. `answer_time` runs
            from the question's onset, is the mean of several, and is empty if the messages are
            trial variables. `accuracy` leaves out EyeTrack's practice.
        Display changes: For one that was set off during a fixation, `change_delay` counts from the
            start of that fixation.
        Messages: An option gives a message's first words, and `*` stands for any text.
        Exclusions: `exclusions.csv` counts each `unit` once, under its first `reason`. Regions and
            words count within the trials that are left.
        Condition means: Without regions, they are over all words.
        Saccades: A return sweep goes to a later line against the direction of reading, and ends in
            an undersweep if the next saccade goes on that way. `duration` is empty without onsets,
            or if an excluded fixation lay between.
        Sentences: They are split by the rules of the words' `language`, or else of English.

    Args:
        regions: Stretches of words to measure, by text or by item: a table with region, first_word
            and last_word; sentences marked with slashes; or a .cnt or .reg file. none for none.
        items: A table to join to the trials on item, condition or both. By default, the items.csv
            in the input folder.
    """
    options = dict(locals())
    from readgaze.experiments.step import run_to_measures
    from readgaze.io.read import as_study

    return run_to_measures(as_study(source), options)


@public(Aligning, steps.align, steps.clean, measure)
@steps.with_study_settings
def analyze(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    align: Method = Aligning.align,
    keep_x: bool = Aligning.keep_x,
    strays: float = Aligning.strays,
    min_quality: float = Aligning.min_quality,
    gaze_scale: Sequence[float] = Aligning.gaze_scale,
    gaze_offset: Sequence[float] = Aligning.gaze_offset,
    corrections: str | Path | DataFrame | None = None,
    forget_corrections: bool = False,
    cleaning: Cleaning | None = None,
    definitions: Definitions = Measuring.definitions,
    keep_before_reading: bool = Measuring.keep_before_reading,
    intervals: bool = Measuring.intervals,
    seed: int = Measuring.seed,
    word_properties: bool = Describing.word_properties,
    language: str | None = Describing.language,
    language_model: str | None = Describing.language_model,
    regions: str | Path | DataFrame | None = None,
    items: str | Path | DataFrame | None = None,
    experimental: Sequence[str] = Labelling.experimental,
    answer_message: str = Labelling.answer_message,
    response_message: str = Labelling.response_message,
    factors: Sequence[str] = Experiment.factors,
    boundary_message: str = Experiment.boundary_message,
    change_start_message: str = Experiment.change_start_message,
    change_end_message: str = Experiment.change_end_message,
    drop_blinks: bool = Experiment.drop_blinks,
    drop_changes_after: float | None = Experiment.drop_changes_after,
    drop_hooks: bool = Experiment.drop_hooks,
    drop_wrong_answers: bool = Experiment.drop_wrong_answers,
    limits: Sequence[str] | Mapping[str, Sequence[float]] = Experiment.limits,
    min_accuracy: float | None = Experiment.min_accuracy,
    max_lost: float | None = Experiment.max_lost,
) -> Analysis:
    """Correct drift, put each fixation on a word, and write word measures and a report.

    An option that is not given is as in readgaze.toml, or as when the study was last analysed.

    Example:
        >>> result = readgaze.analyze(study, out="results")
        >>> result.measures.select("word", "skipped", "gaze_duration").shape
        (3276, 3)

    Args:
        out: The folder to write the results to. Any corrections that it holds are applied.
    """
    options = dict(locals())
    from readgaze.experiments.step import run_to_measures
    from readgaze.io.corrections import with_corrections
    from readgaze.io.read import as_study
    from readgaze.io.results import check_study_folder
    from readgaze.io.stored import with_corrections_of_version_1

    study = with_corrections_of_version_1(as_study(source), out)
    study = with_corrections(study, corrections, forget_corrections, out)
    check_study_folder(out, "analyze", study.sources)
    study = run_to_measures(study, options, chosen(Aligning, options), cleaning or Cleaning())
    return study.summarise().saved_to(out)
