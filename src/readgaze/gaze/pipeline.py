"""Run steps on a study. What must see the whole study is here; the rest goes reader by reader."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from readgaze.core.boxes import has_boxes, with_lines
from readgaze.core.errors import InputError, warn
from readgaze.core.exclusions import BEFORE_READING, BY_CLEANING, put_back
from readgaze.core.readers import by_reader
from readgaze.core.signatures import chosen
from readgaze.core.study import Study
from readgaze.gaze.alignment.align import aligned
from readgaze.gaze.alignment.gaze import refuse_mismatched_study
from readgaze.gaze.cleaning import cleaned
from readgaze.gaze.events.streams import LACKS_THE_EYE, with_one_stream
from readgaze.gaze.measures.summaries import check_trial_texts
from readgaze.gaze.options import Aligning, Cleaning


def lacking_steps(study: Study) -> tuple[Aligning | None, Cleaning | None]:
    """What is still to be done before measuring, with the study's settings."""
    aligning = chosen(Aligning, {"align": "missing"} | dict(study.settings))
    cleaning = chosen(Cleaning, study.settings)
    return None if study.step("align") else aligning, None if study.step("clean") else cleaning


def run(
    study: Study,
    *,
    detect: bool = False,
    detector: str | None = None,
    aligning: Aligning | None = None,
    cleaning: Cleaning | None = None,
    measure: Callable[[Study], Study] | None = None,
) -> Study:
    """Run the steps that are asked for, after any before them that the study lacks."""
    steps: list[Callable[[Study], Study]] = []
    if measure:
        study.require("words", needed_for="word measures")
        check_trial_texts(study)
    if aligning or cleaning or measure:
        study = study.with_made(words=with_lines(study.table("words", needed_for="alignment")))

    if "fixations" not in study.held and "samples" not in study.held:
        if "measures" not in study.held or detect:
            study.require("fixations", needed_for="this command")
        if (cleaning or Cleaning()) != Cleaning() or study.corrections is not None:
            raise InputError(
                "The study has measures but no fixations, so it can only be summed up."
            )
        aligning = cleaning = None
    else:
        if cleaning or measure:
            aligning = aligning or lacking_steps(study)[0]
        if measure:
            cleaning = cleaning or lacking_steps(study)[1]
        if detect := detect or not study.step("detect"):
            steps.append(partial(with_one_stream, method=detector))
    if aligning:
        _refuse_unalignable(study, aligning)
        if aligning.align == "keep" and not study.step("align"):
            study = _uncleaned(study)
        steps.append(partial(aligned, options=aligning))
    if cleaning:
        steps.append(partial(cleaned, cleaning=cleaning))
    if measure:
        steps.append(measure)
    study = by_reader(study, "Readers", *steps)

    if detect and (step := study.step("detect")) and (lost := step.counts.get(LACKS_THE_EYE)):
        warn(LACKS_THE_EYE.format(lost))
    if aligning:
        refuse_mismatched_study(study)
    return study


def _uncleaned(study: Study) -> Study:
    """Fixations from earlier results, without their history, still say what cleaning took."""
    if "former_word_index" not in study.held["fixations"].columns:
        return study
    fixations = put_back(study.table("fixations"), [*BY_CLEANING, BEFORE_READING])
    return study.with_tables(fixations=fixations.drop("merged_duration", strict=False))


def _refuse_unalignable(study: Study, options: Aligning) -> None:
    words, trials = study.table("words"), study.with_tables(trials=None, measures=None).all_trials()
    columns = study.held["fixations"].columns if "fixations" in study.held else []
    keeps = options.align in ("keep", "missing") and study.step("align")
    if keeps and replace(options, align="drift") != replace(
        chosen(Aligning, keeps.settings), align="drift"
    ):
        raise InputError(
            "The study is aligned already, and --align keep leaves that as it is. To change "
            "an option of the alignment, align it again."
        )
    if trials.is_empty():
        raise InputError("The fixations table has no rows.")
    if study.corrections is not None and options.align in ("keep", "nearest") and not keeps:
        raise InputError(
            "The study has corrections, which need --align drift, with x, y and word boxes. To go "
            "on without them, give --forget-corrections."
        )
    if options.align == "keep" and not keeps:
        study.require("fixations", "word_index", needed_for="--align keep")
    elif not keeps and (options.align == "nearest" or "word_index" not in columns):
        if columns:
            study.require("fixations", "x", "y", needed_for="alignment")
        if not has_boxes(words):
            raise InputError(
                "The words have no boxes (columns left, top, right, bottom), and the fixations no "
                "word_index. Supply one or the other, so that fixations can be put on words."
            )
    if trials.join(words, on="text", how="semi").is_empty():
        examples = ", ".join(map(repr, words["text"].unique(maintain_order=True).head(3)))
        raise InputError(
            f"No text of the fixations (such as {trials['text'][0]!r}) is among those of the "
            f"words ({examples or 'none'}). Give both tables the same labels in their text column."
        )
