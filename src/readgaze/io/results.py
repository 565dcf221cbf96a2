"""A result or a study as a folder."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.disk import in_chunks, in_memory, only
from readgaze.core.errors import InputError
from readgaze.core.results import Analysis, Result
from readgaze.core.schema import BOX_COLUMNS, SCHEMAS, TRIAL_KEYS
from readgaze.core.signatures import writer
from readgaze.core.study import OPTION_TABLES, Study
from readgaze.io import corrections
from readgaze.io.output import check_output_folder, output_folder, read_run
from readgaze.io.region_files import is_region_file, read_region_file
from readgaze.io.tables import read_table
from readgaze.io.write import write_large, write_study, write_table

PAGE, MODEL_FILE, HISTORY_FOLDER = "report.html", "model.safetensors", "history"
FINGERPRINTS, PENDING = "fingerprints", "pending_"
_OF_ONE_RUN = ("out", "overwrite", "forget_corrections")
# The further tables that are for users, and not only for undoing and redoing steps.
_SHOWN = ("region_measures", "sentence_measures", "saccades")


def save_result(result: Result, out: str | Path) -> None:
    study = result.study if isinstance(result, Analysis) else None
    record, inputs = dict[str, Any](), result.inputs
    if study is not None:
        inputs = check_study_folder(out, result.command, inputs)
        if corrections_of_version_1(Path(out)) is not None and writer().name != "analyze":
            raise InputError(
                f"{out} holds corrections that this would drop. Choose another folder."
            )
        notes = study.forgetting({step.name for step in study.history}).notes
        record = {"history": [asdict(step) for step in study.history], "notes": notes}
        record["pending"] = {
            name: value
            for name, value in study.settings.items()
            if name not in (*OPTION_TABLES, *_OF_ONE_RUN)
        }
    with output_folder(
        out,
        command=result.command,
        inputs=inputs,
        settings=result.settings,
        record=record,
        adopted=[] if study is None else [corrections.FILE],
    ) as folder:
        if study is not None:
            _write_whole_study(study, folder)
        for name, table in result.tables.items():
            write_table(table, folder / f"{name}.csv")
        if result.model is not None:
            result.model.save(folder / MODEL_FILE)
        for name, text in result.documents.items():
            (folder / name).write_text(text(), encoding="utf-8")
        if result.page is not None:
            (folder / PAGE).write_text(result.page(), encoding="utf-8")
        if study is not None:
            # Last, since someone may be correcting all the while.
            corrections.refuse_to_lose(Path(out), study)


def save_study(study: Study, out: str | Path, command: str) -> None:
    """The study and its history, with no summaries."""
    settings = {name: value for step in study.history for name, value in step.settings.items()}
    settings["notes"] = study.notes
    Analysis(study=study, command=command, inputs=study.sources, settings=settings, text="").save(
        out
    )


def check_study_folder(
    out: str | Path | None, command: str, inputs: Iterable[str | Path]
) -> list[str | Path]:
    """Refuse a folder as `check_output_folder` does. Its own corrections are no input to spare."""
    folders_own = Path(out or "", corrections.FILE).resolve()
    inputs = [path for path in inputs if Path(path).resolve() != folders_own]
    check_output_folder(out, command=command, inputs=inputs)
    return inputs


def _write_whole_study(study: Study, folder: Path) -> None:
    write_study(study, folder)
    if study.corrections is not None:
        write_table(corrections.as_saved(study.corrections), folder / corrections.FILE)
    further = {name: table for name, table in study.held.items() if name not in SCHEMAS}
    for name in set(OPTION_TABLES) & study.settings.keys() - further.keys():
        given = study.settings[name]
        if isinstance(given, Path) and is_region_file(given):
            given = read_region_file(given, study.trials)
        further[f"{PENDING}{name}"] = read_table(given) if isinstance(given, Path) else given
    if study.step("align"):
        further[FINGERPRINTS] = fingerprints(study)
    for name, table in further.items():
        (folder / HISTORY_FOLDER).mkdir(exist_ok=True)
        write_large(table, folder / HISTORY_FOLDER / f"{name}.parquet")
        if name in _SHOWN:
            write_large(table, folder / f"{name}.csv")


def fingerprints(study: Study) -> pl.DataFrame:
    """A sum of each trial's gaze and each text's boxes, to show later whether they were edited."""
    found = []
    for name, keys in (("fixations", TRIAL_KEYS), ("words", ["text"])):
        read = ("x", "y", "duration") if name == "fixations" else ("word_index", *BOX_COLUMNS)
        table = only(study.held[name], *read)
        for rows in in_chunks(table) if name == "fixations" else [in_memory(table)]:
            terms = [pl.col(c).sum() * (n + 1.1) for n, c in enumerate(read) if c in rows.columns]
            found.append(
                rows.group_by(keys).agg(total=(pl.sum_horizontal(terms) + pl.len()).round(2))
            )
    return pl.concat(found, how="diagonal").sort(TRIAL_KEYS)


def corrections_of_version_1(folder: Path) -> pl.DataFrame | None:
    """Results of version 1 have no corrections.csv, but mark the fixations that were corrected."""
    run, file = read_run(folder) or {}, folder / "fixations.csv"
    if run.get("format_version") != 1 or not (
        run["settings"].get("corrections") and file.is_file()
    ):
        return None
    fixations = read_table(file, "fixations")
    numbered = corrections.numbered_fixations(fixations, "x", "y", "duration", "line", "pinned")
    pinned = numbered.filter(pl.col("pinned").cast(pl.String).str.to_lowercase() == "true")
    line = pl.col("line").cast(pl.String).fill_null("discard")
    rows = pinned.select(*TRIAL_KEYS, "fixation", line, "x", "y", "duration", version=1)
    return corrections.read_corrections(rows) if len(rows) else None
