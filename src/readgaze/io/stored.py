"""The history and the corrections that a saved folder holds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from readgaze.core import exclusions
from readgaze.core.checks import as_polars
from readgaze.core.disk import in_memory, stacked
from readgaze.core.errors import InputError, warn
from readgaze.core.history import PIPELINE, Step
from readgaze.core.schema import COMPUTED, MEASURE_KEYS, TRIAL_KEYS
from readgaze.core.study import OPTION_TABLES, Study
from readgaze.io import corrections
from readgaze.io.output import digest, read_run
from readgaze.io.results import (
    FINGERPRINTS,
    HISTORY_FOLDER,
    PENDING,
    corrections_of_version_1,
    fingerprints,
)
from readgaze.io.sheets import load_sheet, simplified
from readgaze.io.tables import read_table
from readgaze.io.write import TABLE_SUFFIXES

_OPTIONS_IN_VERSION_1 = {
    "align": "align keep_x strays min_quality",
    "clean": "merge_below merge_within min_duration max_duration exclude_blinks",
    "measure": "definitions keep_before_reading intervals seed",
}
_FOR_RAW_FILES = ("onset_message", "end_message", "text_font")


def with_stored_history(study: Study, inputs: Sequence[Path], other_words: bool) -> Study:
    """The study, which was read from `inputs`, with what had been done to it and is set for it."""
    if runs := {path: run for path in inputs if (run := read_run(path))}:
        study = _with_history(study, runs, whole=len(runs) == len(set(inputs)))
        study = study.outdated("align") if other_words else study
    settings = dict(study.settings)
    if (given := settings.pop("corrections", None)) is not None:
        study = corrections.with_corrections(study, given)
    found = [file for path in inputs if path.is_dir() for file in sorted(path.glob("items.*"))]
    if found and "items" not in settings and _is_items_table(found[0], study):
        settings["items"] = found[0]
    # By name, as experiments stand on reading and not the other way round.
    return resolve_name("readgaze.experiments.labels:labelled_as_set")(
        study.having(settings=settings)
    )


def _is_items_table(file: Path, study: Study) -> bool:
    if not file.name.lower().endswith(TABLE_SUFFIXES) or study.all_trials().is_empty():
        return False
    return not {"item", "condition"}.isdisjoint(map(simplified, load_sheet(file).cells.columns))


def option_table(study: Study, name: str, given: Any) -> tuple[Study, pl.DataFrame | None]:
    """The study with an option's file among its sources, and that file or frame as a frame."""
    if given is None or (isinstance(given, str) and given == "none"):
        return study, None
    if not isinstance(given, str | Path):
        return study, as_polars(given, name)
    return study.having(sources=(*study.sources, Path(given))), read_table(given)


def _read_again(history: list[Step], study: Study) -> list[Step]:
    """The options given now overrule the stored ones, except those that need raw files."""
    given = now.settings if (now := study.step("read")) else {}
    stored = next((step for step in history if step.name == "read"), Step("read"))
    for name in _FOR_RAW_FILES:
        if name in given and given[name] != stored.settings.get(name):
            warn(f"The saved study was read already, so {name} is not used. Give the raw files.")
    usable = {name: given[name] for name in ("screen", "eye", "words") if name in given}
    if not (usable and history):
        return history
    read = replace(stored, settings={**stored.settings, **usable})
    return [read, *(step for step in history if step is not stored)]


def _with_history(study: Study, runs: dict[Path, dict[str, Any]], whole: bool) -> Study:
    saved = [
        _of_version_1(study, path, run) if run["format_version"] == 1 else _saved(path, run)
        for path, run in runs.items()
    ]
    if (found := corrections.merged_corrections(one.corrections for one in saved)) is not None:
        study = study.having(corrections=corrections.with_labels_of(study, found))
    done = [[(s.name, s.settings) for s in one.history if s.name in PIPELINE] for one in saved]
    if not whole or any(steps != done[0] for steps in done):
        if any(one.step("align") for one in saved):
            warn(
                "The inputs were not all analysed in the same way. Each keeps its words and "
                "measures, but `analyze` starts over, with the corrections and no other settings."
            )
        return study

    history = [replace(step, counts={}) if saved[1:] else step for step in saved[0].history]
    history = _read_again(history, study)
    tables = {
        name: stacked([one.held[name] for one in saved if name in one.held])
        for name in {name for one in saved for name in one.held}
    }
    tables |= {
        name: in_memory(tables[name]).unique(maintain_order=True)
        for name in OPTION_TABLES
        if name in tables and saved[1:]
    }
    recorded = tables.pop(FINGERPRINTS, None)
    study = study.with_tables(**tables).with_notes(*(note for one in saved for note in one.notes))
    study = study.having(
        history=() if history else study.history, settings={**saved[0].settings, **study.settings}
    )
    study = reduce(Study.did, history, study)
    if not study.step("align") and not study.step("measure"):
        return study

    def is_changed(*names: str) -> bool:
        return any(_is_changed(path, run, name) for path, run in runs.items() for name in names)

    if is_changed(corrections.FILE) or not study.held.keys() & {"fixations", "measures"}:
        return study.outdated("align")
    if recorded is not None and is_changed("words.csv", "fixations.csv"):
        before, now = in_memory(recorded), fingerprints(study)
        if len(now.join(before, on=now.columns, how="anti", nulls_equal=True)):
            return study.outdated("align").forgetting({"detect"})
    stale = is_changed("words.csv", "fixations.csv", "trials.csv", "readers.csv")
    old = [run for run in runs.values() if run["format_version"] == 1]
    if old and study.fixations is not None:
        study = _with_former_words(study, old[0]["settings"].get("align") == "keep")
        # Version 1 kept no digests, but measures without fixations show an edit.
        if study.measures is not None and "fixated" in study.measures.columns:
            read = study.measures.drop_nulls("fixated")
            stale |= len(read.join(study.table("fixations"), on=TRIAL_KEYS, how="anti")) > 0
    if is_changed("trials.csv"):
        study = study.replace(trials=study.trials)
    return study.outdated("measure") if stale or "measures" not in study.held else study


def with_corrections_of_version_1(study: Study, out: str | Path | None) -> Study:
    """With those that results of version 1 in `out` hold, which are only in their fixations."""
    pinned = None if out is None else corrections_of_version_1(Path(out))
    if pinned is None:
        return study
    merged = corrections.merged_corrections([pinned, study.corrections])
    return study.outdated("align").having(corrections=merged)


def _is_changed(folder: Path, run: dict[str, Any], name: str) -> bool:
    file = folder / name
    return "digests" in run and run["digests"].get(name) != (
        digest(file) if file.is_file() else None
    )


def _saved(folder: Path, run: dict[str, Any]) -> Study:
    """The history, notes, corrections and further tables of one folder."""
    try:
        history = tuple(Step(**step) for step in run.get("history", ()))
        files = sorted((folder / HISTORY_FOLDER).glob("*.parquet"))
        held = {file.stem: pl.read_parquet(file, glob=False) for file in files}
    except (TypeError, AttributeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The history in {folder} is damaged ({error}). Copy it again.") from None
    file = folder / corrections.FILE
    settings = run.get("pending", {}) | {
        name: held.pop(f"{PENDING}{name}") for name in OPTION_TABLES if f"{PENDING}{name}" in held
    }
    saved = Study(history=history, notes=tuple(run.get("notes", ())), settings=settings).having(
        held=held, corrections=corrections.read_corrections(file) if file.is_file() else None
    )
    if saved.step("align") and "alignment" not in held:
        raise InputError(f"{folder} lacks its folder {HISTORY_FOLDER}. Copy it again, whole.")
    return saved


def _of_version_1(study: Study, folder: Path, run: dict[str, Any]) -> Study:
    """As `_saved`. The settings give the history, and the tables hold the rest."""
    settings, held = run.get("settings", {}), {}
    if not settings.get("align") or not (folder / "trial_summary.csv").is_file():
        return Study()
    trials = read_table(folder / "trial_summary.csv")
    part = study.of_trials(trials.select(TRIAL_KEYS))
    held["alignment"] = trials.select(
        *TRIAL_KEYS, pl.col("quality").cast(pl.Float64), pl.col("flag").cast(pl.String)
    )
    columns = part.held["measures"].columns if "measures" in part.held else []
    if "expected_time" in columns:
        expected = pl.col("expected_time").cast(pl.Float64)
        held["expected_times"] = part.table("measures").select(*MEASURE_KEYS, expected)
    if (folder / "region_measures.csv").is_file():
        held["region_measures"] = regions = read_table(folder / "region_measures.csv")
        held["regions"] = regions.select("text", "region", "first_word", "last_word").unique(
            maintain_order=True
        )
    context = part.with_columns_of(
        part.all_trials().clear().with_columns(word_index=pl.lit(1, pl.Int64)),
        "words",
        "trials",
        "readers",
    )
    written = [name for name in columns if name in {*COMPUTED, *context.columns} - {*MEASURE_KEYS}]
    made = {"align": ("alignment", "expected_times"), "measure": ("regions", "region_measures")}
    steps = [
        Step(
            name,
            {key: settings[key] for key in options.split() if settings.get(key) is not None},
            made.get(name, ()),
            {"measures": written} if name == "measure" else {},
        )
        for name, options in _OPTIONS_IN_VERSION_1.items()
    ]
    return Study(
        history=(Step("read"), Step("detect"), *steps), corrections=corrections_of_version_1(folder)
    ).having(held=held)


def _with_former_words(study: Study, kept: bool) -> Study:
    """Version 1 did not note the word of a cleaned fixation. Its line and x tell it."""
    fixations = study.table("fixations")
    if "former_word_index" in fixations.columns:
        return study
    cleaned = pl.col("excluded").is_in([*exclusions.BY_CLEANING, exclusions.BEFORE_READING])
    former: pl.Expr | pl.Series = pl.col("recorded_word_index")
    if not kept or "recorded_word_index" not in fixations.columns:
        x, rows = (
            pl.col("x_corrected"),
            fixations.select("text", "line", "x_corrected", cleaned).with_row_index(),
        )
        boxes = study.table("words").select("text", "line", "word_index", "left", "right")
        away = pl.max_horizontal(pl.col("left") - x, x - pl.col("right"), 0)
        nearest = (
            rows.filter("excluded").join(boxes, on=["text", "line"]).sort(away, -pl.col("left"))
        )
        nearest = nearest.unique("index", keep="first").select("index", "word_index")
        former = rows.join(nearest, on="index", how="left", maintain_order="left")["word_index"]
    return study.with_tables(
        fixations=fixations.with_columns(
            former_word_index=pl.when(cleaned).then(former), former_landing=None
        )
    )
