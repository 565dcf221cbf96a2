"""Read any input into a study."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.disk import in_chunks
from readgaze.core.errors import InputError
from readgaze.core.exclusions import OTHER_EYE, with_excluded
from readgaze.core.history import Step
from readgaze.core.schema import SCHEMAS
from readgaze.core.study import Source, Study
from readgaze.core.workers import on_cluster, parallel_map
from readgaze.io.area_files import AreaFiles
from readgaze.io.assemble import assemble
from readgaze.io.batches import read_in_batches
from readgaze.io.commands import read
from readgaze.io.files import expanded, stem
from readgaze.io.folders import folder_jobs, parts_of_use
from readgaze.io.parts import Job, Part
from readgaze.io.recognise import read_file
from readgaze.io.settings import SETTINGS_FILE, Settings, load_settings
from readgaze.io.sheets import simplified
from readgaze.io.stored import with_stored_history
from readgaze.io.trackers.bids import PHYSIO
from readgaze.io.windows import exclude_outside_text

# Threads cost more than they save on a few small files.
_BYTES_WORTH_THREADS = 20_000_000
# Beyond this, files that are open at once would make one process large.
_BYTES_WORTH_PROCESSES = 200_000_000


def read_study(
    paths: tuple[str | Path, ...], settings: str | Path | None, options: Mapping[str, Any]
) -> Study:
    inputs = _existing(paths)
    file = _settings_file(inputs) if settings is None else Path(settings)
    chosen, later = load_settings(file, options, confined=settings is None)
    jobs = [Job(path, chosen, AreaFiles(path.parent), "words") for path in chosen.words]
    elsewhere = [value for value in (*later.values(), chosen.text_font) if isinstance(value, Path)]
    strays: list[Path] = []
    for path in inputs:
        if path.is_dir():
            jobs += folder_jobs(path, chosen, elsewhere, strays)
        else:
            table = stem(path).lower() if stem(path).lower() in SCHEMAS else None
            jobs.append(Job(path, chosen, AreaFiles(path.parent), table))
    parts, notes = parts_of_use(_read_all(_once_each(jobs)), strays), []
    _check_columns(chosen, parts)
    if file is not None:
        notes.append(f"The settings are from {file.name}.")
        parts[0].other_sources.append(file)
    used = {name: value for name, value in asdict(chosen).items() if value}
    step = Step("read", json.loads(json.dumps(used, default=lambda path: path.name)))
    study = assemble(parts, chosen, notes).did(step).having(settings=later)
    study = with_stored_history(study, inputs, other_words=bool(chosen.words))
    return _with_eye(study, chosen.eye) if chosen.eye else study


def _read_all(jobs: list[Job]) -> list[tuple[Job, Part | None]]:
    batches, done = read_in_batches(jobs)
    rest = {number: job for number, job in enumerate(jobs) if number not in done}
    whole = [number for number, job in rest.items() if _holds_many_readers(job)]
    here = {number: read_file(rest.pop(number)) for number in whole}
    work = list(rest.values())
    size = sum(job.path.stat().st_size for job in work)
    if on_cluster() or (size > _BYTES_WORTH_THREADS and len(work) > 1):
        threads = size < _BYTES_WORTH_PROCESSES and not on_cluster()
        work = work if threads else list(map(_absolute, work))
        results = parallel_map(_read_to_disk, work, "Reading files", threads=threads)
    else:
        results = list(map(read_file, work))
    parts = batches | here | dict(zip(rest, results, strict=True))
    return [(jobs[number], parts[number]) for number in sorted(parts)]


def _holds_many_readers(job: Job) -> bool:
    """From a worker it would come back whole. Here samples stream, and polars has all the cores."""
    large = job.path.stat().st_size > _BYTES_WORTH_THREADS
    return job.path.name == "samples.parquet" or (large and job.table in ("fixations", "measures"))


def _read_to_disk(job: Job) -> Part | None:
    part = read_file(job)
    return part and part.stored_on_disk()


def as_study(source: Source) -> Study:
    """The study itself, or the one that a folder or files hold."""
    source = getattr(source, "study", source)
    if isinstance(source, Study):
        return source
    if isinstance(source, str | Path):
        return read(source)
    if hasattr(source, "columns") or not isinstance(source, Iterable):
        raise InputError(
            f"Found {type(source).__name__} where a Study or paths belong. For tables in "
            "memory, give Study(words=..., fixations=...)."
        )
    return read(*source)


def _absolute(job: Job) -> Job:
    """A worker has another working directory."""
    font = job.settings.text_font and job.settings.text_font.absolute()
    return replace(
        job,
        path=job.path.absolute(),
        settings=replace(job.settings, text_font=font),
        area_files=AreaFiles(job.area_files.root.absolute()),
    )


def _existing(paths: tuple[str | Path, ...]) -> list[Path]:
    if not paths:
        raise InputError("Give a folder or a file to read.")
    found: list[Path] = []
    for given in paths:
        if not isinstance(given, str | Path):
            raise InputError(
                f"Expected the path of a folder or file; found {type(given).__name__}."
            )
        path = Path(given)
        matches = expanded(path)
        if not matches:
            raise InputError(f"There is no file or folder {path}.")
        if not all(match.is_file() or match.is_dir() for match in matches):
            raise InputError(f"{path} is neither a file nor a folder. Save its content to a file.")
        found += matches
    return found


def _settings_file(inputs: list[Path]) -> Path | None:
    files = {path / SETTINGS_FILE for path in inputs if (path / SETTINGS_FILE).is_file()}
    if len(files) > 1:
        raise InputError(f"Several folders have a {SETTINGS_FILE}. Choose one with --settings.")
    return files.pop() if files else None


def _once_each(jobs: list[Job]) -> list[Job]:
    """A file that is given twice is read once, and so are the eyes of one BIDS recording."""
    first: dict[object, Job] = {}
    for job in jobs:
        if physio := PHYSIO.fullmatch(job.path.name):
            first.setdefault(job.path.with_name(physio[1]).resolve(), job)
        else:
            file = job.path.stat()
            first.setdefault((file.st_dev, file.st_ino) if file.st_ino else job.path.resolve(), job)
    return list(first.values())


def _check_columns(settings: Settings, parts: list[Part]) -> None:
    """A misspelt name must not leave the column to be chosen by its usual name."""
    names = [
        name
        for part in parts
        for name in (*part.header, *part.tables.get("trials", pl.DataFrame()).columns)
    ]
    for ours, theirs in settings.columns.items():
        if simplified(theirs) not in map(simplified, names):
            raise InputError(
                f"No file has a column {theirs!r}, which was given as {ours}. "
                f"There are: {', '.join(list(dict.fromkeys(names))[:40]) or 'no tables'}."
            )


def _with_eye(study: Study, eye: str) -> Study:
    """Record the user's choice in `trials`, where the analysis looks for it."""
    tables = [study.held[name] for name in ("fixations", "samples") if name in study.held]
    chunks = (chunk for table in tables if "eye" in table.columns for chunk in in_chunks(table))
    if not any((chunk["eye"] == eye).any() for chunk in chunks):
        raise InputError(f"The {eye} eye was asked for, but nothing was recorded from it.")
    trials = study.all_trials()
    if study.trials is not None:
        trials = trials.join(study.trials, on=trials.columns, how="left", maintain_order="left")
    if "eye_used" in trials.columns and (trials["eye_used"] != eye).any():
        fixations = study.table("fixations")
        if "word_index" in fixations.columns:
            raise InputError(
                f"Only the other eye's fixations are on words. For the {eye}, read the recordings."
            )
        freed = with_excluded(fixations).with_columns(pl.col("excluded").replace(OTHER_EYE, None))
        study = study.with_tables(fixations=exclude_outside_text(freed, trials))
        study = study.forgetting({"detect"})
        trials = trials.drop("calibration_error", "data_loss", strict=False)
    study = study.with_tables(trials=trials.with_columns(eye_used=pl.lit(eye)))
    return study.with_notes(f"The {eye} eye is used, as the settings ask.")
