"""What the hmm commands share: a study as observations, and a text as word boxes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from readgaze.core.boxes import has_boxes
from readgaze.core.disk import DiskTable, Table, stacked
from readgaze.core.errors import InputError, warn, without_warnings
from readgaze.core.exclusions import NOT_ALIGNED
from readgaze.core.readers import reader_parts
from readgaze.core.schema import BOX_COLUMNS, TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.gaze.alignment.gaze import OTHER_SCALE, refuse_mismatched_study
from readgaze.gaze.derive import derive
from readgaze.gaze.events.streams import reading_samples
from readgaze.io.corrections import rejections
from readgaze.models.hmm.expectation import ChainInference
from readgaze.models.hmm.family import MOST_WORDS
from readgaze.models.hmm.observations import Drift, Observations, observe
from readgaze.models.hmm.options import Level, Stopping, TextSetting
from readgaze.text.languages import with_language
from readgaze.text.layout import Layout, split_pages, with_boxes

MOST_WORDS_TO_SET = 1_000_000
_DRIFT_WINDOW = 9
_SURE_OF_LINES = 0.9
_TOO_UNSURE = 0.5
_TOO_NOISY = 0.45


def observed(
    study: Study, level: Level | None, language: str | None, paper: bool = False, looks: bool = True
) -> Observations:
    """The study's gaze at `level`; by default, fixations on words if it has fixations."""
    # Raw gaze bears no mark of a filler or of a rejection.
    kept = study.experimental_trials().join(rejections(study), on=TRIAL_KEYS, how="anti")
    study = study.of_trials(kept) if len(kept) < len(study.all_trials()) else study
    words = study.table("words", needed_for="the hidden Markov models")
    study = study.with_tables(words=with_language(words, language))
    recorded = study.fixations is not None and not study.fixations.is_empty()
    if level == "samples" or (
        level is None and "samples" in study.held and (paper or not recorded)
    ):
        samples = stacked([_while_reading(part) for part in reader_parts(study)])
        shown = Study(words=study.words).with_tables(samples=samples)
        drift = None
        if not paper and has_boxes(words):
            shown, drift = _on_the_boxes(shown)
        shown = shown.with_tables(trials=study.trials)
        return observe(shown, "samples", as_recorded=paper, looks=looks, drift=drift)

    study = derive(study, "fixations")
    fixations = study.table("fixations")
    assigned = "word_index" in fixations.columns and fixations["word_index"].count() > 0
    if paper and (level == "fixations" or (level is None and not assigned)):
        return observe(study, "fixations", as_recorded=True)
    study = derive(study, "words")
    unaligned = study.table("fixations")["excluded"].eq_missing(NOT_ALIGNED).to_numpy().mean()
    return observe(study, level or ("fixations" if unaligned > _TOO_UNSURE else "words"))


def _while_reading(study: Study) -> Table:
    """The `reading_samples`, left on disk if the samples are there."""
    held = study.require("samples", needed_for="the hidden Markov models")
    samples = reading_samples(study)
    if not isinstance(held, DiskTable):
        return samples
    # The copy of the table has not been read into memory.
    return replace(held) if len(samples) == len(held) else DiskTable.of(samples)


def _on_the_boxes(study: Study) -> tuple[Study, Drift]:
    """Without the trials on another scale, of which alignment warns; and the drift."""
    detected = derive(study, "fixations")
    if detected.table("fixations").is_empty():
        return study, {}
    with without_warnings():
        aligned = derive(detected, "words")
        off = aligned.table("alignment").filter(flag=OTHER_SCALE).select(TRIAL_KEYS)
        # A chain need not go along the lines, by which the scale is judged.
        if len(off) and not observe(study.of_trials(off), "samples").eyes:
            return study, _drift(aligned)
    refuse_mismatched_study(aligned)
    kept = study.all_trials().join(off, on=TRIAL_KEYS, how="anti")
    if kept.is_empty():
        raise InputError("No trial's gaze is on the scale of the word boxes. Rescale x and y.")
    return study.of_trials(kept) if len(off) else study, _drift(aligned)


def _drift(aligned: Study) -> Drift:
    """The running median of the correction that alignment gives the samples' fixations.

    Only in trials where alignment is sure of the lines: elsewhere it could add more than it mends.
    """
    shift = (pl.col("y_corrected") - pl.col("y")).rolling_median(
        _DRIFT_WINDOW, min_samples=1, center=True
    )
    shifts = (
        aligned.table("fixations")
        .drop_nulls("y_corrected")
        .filter((pl.col("confidence").mean() >= _SURE_OF_LINES).over(TRIAL_KEYS))
        .select(
            *TRIAL_KEYS, time=pl.col("onset") + pl.col("duration") / 2, y=shift.over(TRIAL_KEYS)
        )
        .partition_by(TRIAL_KEYS, as_dict=True)
    )
    return {key: (of["time"].to_numpy(), of["y"].to_numpy()) for key, of in shifts.items()}


def fit_notes(inference: ChainInference, converged: bool, stopping: Stopping) -> list[str]:
    """Give the warnings about a fit, and return the sentences for its summary."""
    if not converged:
        warn(
            f"The fit had not converged after {counted(stopping.max_iter, 'iteration')}. Raise "
            f"--max-iter."
        )
    return [_about(inference.gaze), *_cautions(inference)]


def _about(gaze: Observations) -> str:
    """What was modelled, in a sentence."""
    steps = {
        "samples": f"steps of {gaze.step or 0:.3g} ms",
        "fixations": "fixations, whose words are inferred from their positions",
        "words": "fixations, on the words that they were assigned to",
    }
    return (
        f"{counted(gaze.trials['reader'].n_unique(), 'reader')}, "
        f"{counted(len(gaze.texts), 'text')}, "
        f"{counted(len(gaze.trials), 'trial')}: {gaze.observations.sum():,} {steps[gaze.level]}."
    )


def _cautions(inference: ChainInference) -> list[str]:
    """Warn of gaze too noisy to tell the words."""
    if inference.noise is None:
        return []
    noise = float(np.sqrt(np.median(inference.noise.variance[:, 1])))
    height = inference.gaze.words.select((pl.col("bottom") - pl.col("top")).median()).item()
    if noise < _TOO_NOISY * height:
        return []
    message = (
        f"The gaze is too noisy to be sure of the line: {noise:.0f} px, on words {height:.0f} px "
        "high. Rates and dwell times then reflect the tracker as well as the reading, and the "
        "intervals are too narrow."
    )
    warn(message)
    return [message]


def words_in_boxes(source: Any, setting: TextSetting) -> tuple[pl.DataFrame, tuple[Path, ...]]:
    """The words of anything that `predict` takes, set in lines unless they have boxes."""
    from readgaze.text.sources import TABLE, open_texts

    texts, parts, count = open_texts(source, encoding=setting.encoding), [], 0
    for part in texts.parts:
        parts.append(part)
        if (count := count + len(part)) > MOST_WORDS_TO_SET:
            raise InputError(f"The input has over {MOST_WORDS_TO_SET:,} words. Give it in parts.")
    if count == 0:
        raise InputError(f"{texts.files[0] if texts.files else 'The input'} holds no words.")
    words, layout = with_language(pl.concat(parts), setting.language), setting.layout
    if texts.kind != TABLE:
        kept = "text", "word_index", "word", "language", "^paragraph$"
        words = split_pages(with_boxes(words.select(kept), layout)).drop("paragraph", strict=False)
    elif not has_boxes(words):
        # A table's texts are screens already, and keep their labels and any lines that they have.
        screen = replace(layout or Layout(), lines=MOST_WORDS)
        breaks = words.select("text", "word", pl.col("^line$").alias("paragraph"))
        if "line" in words and not words["line"].has_nulls():
            screen = replace(screen, line_width=1e6)
        words = words.with_columns(with_boxes(breaks, screen).select("line", *BOX_COLUMNS))
    elif len(boxless := words.filter(pl.any_horizontal(pl.col(BOX_COLUMNS).is_null()))):
        raise InputError(
            f"Word {boxless['word_index'][0]} of text {boxless['text'][0]} has no box. "
            "Give every word a box, or none."
        )
    elif layout not in (None, Layout()):
        raise InputError("The words have boxes already. Leave out the options for setting text.")
    return Study(words=words).table("words"), texts.files
