"""A methods paragraph from a study's history, with its real counts."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import polars as pl

from readgaze.core import exclusions
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.experiments.exclusions import BLINK, NOT_MEASURED, REJECTED
from readgaze.experiments.labels import with_our_names
from readgaze.version import __version__

_ALIGNED = {
    "drift": "Fixations were assigned to lines and words by a model of the tracker's drift",
    "keep": "Fixations kept the words that they were recorded on",
    "missing": "Fixations kept their recorded words, or else were assigned by a model of drift",
    "nearest": "Fixations were assigned to the word whose box they lay in",
}
_CLEANED = {
    exclusions.BY_BLINK: "Fixations next to a blink were excluded",
    exclusions.MERGED: "Fixations shorter than {merge_below:g} ms were merged with a "
    "longer neighbour within {merge_within:g} character(s)",
    exclusions.TOO_SHORT: "Fixations shorter than {min_duration:g} ms were excluded",
    exclusions.TOO_LONG: "Fixations longer than {max_duration:g} ms were excluded",
}
_ASKED_BY = {
    exclusions.BY_BLINK: "exclude_blinks",
    exclusions.MERGED: "merge_below",
    exclusions.TOO_SHORT: "min_duration",
    exclusions.TOO_LONG: "max_duration",
    "low accuracy": "min_accuracy",
    "wrong answer": "drop_wrong_answers",
    "late change": "drop_changes_after",
    "hook": "drop_hooks",
    "too many trials lost": "max_lost",
}
_OF_TRIALS = {
    "low accuracy": "the reader's accuracy was below {min_accuracy:.0%}",
    NOT_MEASURED: "they could not be measured",
    "wrong answer": "the question was answered wrongly",
    "late change": "the display change ended more than {drop_changes_after:g} ms into a fixation",
    "hook": "the eyes set off the display change and then landed before the boundary",
    "too many trials lost": "the reader had lost more than {max_lost:.0%} of their trials",
}


def methods_paragraph(study: Study, reasons: pl.Series, left_out: pl.DataFrame | None) -> str:
    """`reasons` is `excluded` of the measured trials' fixations; `left_out` is exclusions.csv."""
    settings, trials = study.remembered | _done(study), study.experimental_trials()
    described = with_our_names(study.with_columns_of(trials, "trials", "readers"), "item")
    readers = described.unique("reader")
    items = described["item" if "item" in described.columns else "text"].n_unique()
    said = [
        f"Eye movements were processed with readgaze {__version__}.",
        f"The data were {counted(len(trials), 'trial')} by {counted(len(readers), 'reader')} "
        f"on {counted(items, 'item' if 'item' in described.columns else 'text')}.",
        *(
            note
            for step in study.history
            if step.name in ("filter", "label", "detect")
            for note in step.notes
        ),
    ]
    if (
        "accuracy" in readers.columns
        and readers["accuracy"].dtype.is_numeric()
        and readers["accuracy"].count()
    ):
        low, mean, high = readers.select(
            pl.min("accuracy").alias("low"), pl.mean("accuracy"), pl.max("accuracy").alias("high")
        ).row(0)
        if high <= 1:
            said.append(
                f"Readers answered {mean:.1%} of the questions rightly ({low:.1%} to {high:.1%})."
            )
    if step := study.step("align"):
        # What a note says after a semicolon of an option is advice, and no part of a method.
        notes = [re.sub(r"; --.*", ".", note) for note in step.notes]
        said += [f"{_ALIGNED[settings['align']]}.", *notes, *_of_fixations(reasons, settings)]
        if settings.get("definitions") == "dataviewer":
            said.append("The measures follow Data Viewer's definitions.")
    if settings.get("word_properties") or settings.get("language_model"):
        said.append("Word frequencies are wordfreq's, on the Zipf scale.")
    if model := settings.get("language_model"):
        said.append(
            f"Surprisal, in nats, is from {PurePath(model).name}, summed over each word's tokens "
            "with the correction for spaces of Pimentel and Meister (2024)."
        )
    if left_out is not None:
        said += _of_exclusions(study, left_out, settings)
    if settings.get("factors"):
        said.append(
            "Condition means are over trials, with 95% within-reader intervals (Morey, 2008)."
        )
    # Labels are the user's, and must not become markup.
    paragraph = " ".join(said).translate({ord(mark): f"\\{mark}" for mark in "\\`*<[]"})
    return f"# Methods\n\n{paragraph}\n"


def _done(study: Study) -> dict[str, Any]:
    return {name: value for step in study.history for name, value in step.settings.items()}


def _share(count: int, total: int) -> str:
    return f"{count:,}; {count / max(total, 1):.1%}"


def _of_fixations(reasons: pl.Series, settings: Mapping[str, Any]) -> list[str]:
    reasons = reasons.filter(reasons.ne_missing(exclusions.OTHER_EYE))
    counts, total = dict(exclusions.tally(reasons).rows()), len(reasons)
    said = [
        f"{sentence.format_map(settings)} ({_share(counts.get(reason, 0), total)})."
        for reason, sentence in _CLEANED.items()
        if settings.get(_ASKED_BY[reason])
    ]
    others = {reason: count for reason, count in counts.items() if reason not in _CLEANED}
    listed = ", ".join(f"{reason}: {count:,}" for reason, count in others.items())
    first = (
        f"Of {counted(total, 'fixation')}, {sum(others.values()):,} were put on no word ({listed})."
    )
    return [first if others else f"There were {counted(total, 'fixation')}.", *said]


def _of_exclusions(study: Study, left_out: pl.DataFrame, settings: Mapping[str, Any]) -> list[str]:
    trials = study.table("excluded_trials")
    of_trials = dict(exclusions.tally(trials["excluded"]).rows())
    # A criterion is part of the method even if nothing fell under it. A limit may be 0.
    asked = {name for name, value in settings.items() if value is not None and value is not False}
    causes = [
        f"{cause.format_map(settings)} ({_share(of_trials.get(reason, 0), len(trials))})"
        for reason, cause in _OF_TRIALS.items()
        if reason in of_trials or _ASKED_BY.get(reason) in asked
    ]
    if rejected := {why: n for why, n in of_trials.items() if why.startswith(REJECTED)}:
        listed = ", ".join(f"{why.removeprefix(REJECTED)}: {n:,}" for why, n in rejected.items())
        share = _share(sum(rejected.values()), len(trials))
        causes.insert(0, f"they were rejected on inspection ({share}; {listed})")
    kept = trials.filter(pl.col("excluded").is_null())
    said = [f"Trials were excluded if {'; if '.join(causes)}."] * bool(causes)
    left, readers = len(kept) / len(trials), kept["reader"].n_unique()
    said.append(
        f"{counted(len(kept), 'trial')} ({left:.1%}) by {counted(readers, 'reader')} remained."
    )
    unit = "region" if "region_measures" in study.held else "word"
    rows = (
        left_out.filter(unit=unit)
        .group_by("reason", "region", maintain_order=True)
        .agg(pl.sum("n"))
    )
    of_units = {BLINK: "a blink touched its first pass"} if settings.get("drop_blinks") else {}
    for limit in _done(study).get("limits") or ():
        name, low, high = re.split("[=:]", limit.replace(" ", ""))
        span = " or ".join([f"below {low}"] * bool(low) + [f"above {high}"] * bool(high))
        of_units[f"{name} out of limits"] = f"its {name.replace('_', ' ')} was {span}"
    for reason, cause in of_units.items():
        counts = rows.filter(reason=reason)["region", "n"].rows()
        listed = ", ".join(f"{region or 'words'}: {n:,}" for region, n in counts)
        said.append(f"In those, a {unit} was excluded if {cause} ({listed or 'none was'}).")
    return said
