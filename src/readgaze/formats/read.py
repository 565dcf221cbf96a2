"""Read any input into a study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.errors import InputError
from readgaze.formats.area_files import AreaFiles
from readgaze.formats.assemble import assemble
from readgaze.formats.bids import PHYSIO
from readgaze.formats.files import files_under, stem
from readgaze.formats.output import RUN_FILE, check_format_version, read_run
from readgaze.formats.parts import Job, Part
from readgaze.formats.recognise import is_plain_table, read_file
from readgaze.formats.settings import SETTINGS_FILE, Settings, load_settings
from readgaze.formats.sheets import simplified
from readgaze.parallel import on_cluster, parallel_map
from readgaze.study.schema import SCHEMAS
from readgaze.study.study import Study

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".xls", ".csv.gz", ".tsv.gz")
_RECORDED = {"fixations", "samples", "measures"}
_NEVER_DATA = {
    *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".svg", ".pdf", ".html", ".md", ".docx", ".toml"),
    *(".wav", ".mp3", ".mp4", ".avi", ".ttf", ".otf", ".py", ".r", ".m", ".dll", ".exe", ".zip"),
    # Read when a recording names them.
    *(".ias", ".vcl"),
}
# Threads cost more than they save on a few small files.
_BYTES_WORTH_THREADS = 20_000_000


def read(*paths: str | Path, settings: str | Path | None = None, **options: Any) -> Study:
    """Read study folders, folders of recordings, or files, in any format that readgaze knows.

    `settings` is a TOML file; by default, a readgaze.toml in the folder. Keywords overrule it:

    words           files of the texts' words and boxes
    columns         our names for a table's columns, such as {"duration": "FixDur"}
    encoding        of text that is not UTF-8, UTF-16 or cp1252
    time_unit       of a table's times: "s", "ms" or "us"
    onset_message   the EyeLink message at which the text appears
    end_message     and the one at which it goes
    text_variable   the trial variables that name the text
    eye             "left" or "right", of a recording of both
    screen          its size in pixels, such as (1920, 1080), for Gazepoint
    font            a font file, for eyekit texts
    """
    inputs = _existing(paths)
    file = _settings_file(inputs) if settings is None else Path(settings)
    chosen = load_settings(file, options, confined=settings is None)
    jobs = [Job(path, chosen, AreaFiles(path.parent), "words") for path in chosen.words]
    for path in inputs:
        table = stem(path).lower() if stem(path).lower() in SCHEMAS else None
        single = Job(path, chosen, AreaFiles(path.parent), table)
        jobs += _folder_jobs(path, chosen) if path.is_dir() else [single]
    jobs = _once_each(jobs)

    if on_cluster():
        results = parallel_map(read_file, list(map(_absolute, jobs)), "Reading files")
    elif sum(job.path.stat().st_size for job in jobs) > _BYTES_WORTH_THREADS:
        results = parallel_map(read_file, jobs, "Reading files", threads=True)
    else:
        results = list(map(read_file, jobs))
    parts, notes = _of_use(jobs, results, inputs)
    _check_columns(chosen, parts)
    if file is not None:
        notes.append(f"The settings are from {file.name}.")
        parts[0].other_sources.append(file)
    study = assemble(parts, chosen, notes)
    return _with_eye(study, chosen.eye) if chosen.eye else study


def _absolute(job: Job) -> Job:
    """A worker has another working directory."""
    font = job.settings.font and job.settings.font.absolute()
    return replace(
        job,
        path=job.path.absolute(),
        settings=replace(job.settings, font=font),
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
        # The Windows shell leaves wildcards to the program.
        matches = (
            [path] if path.exists() else sorted(path.parent.glob(path.name.replace("**", "*")))
        )
        if not matches:
            raise InputError(f"There is no file or folder {path}.")
        found += matches
    return found


def _settings_file(inputs: list[Path]) -> Path | None:
    files = {path / SETTINGS_FILE for path in inputs if (path / SETTINGS_FILE).is_file()}
    if len(files) > 1:
        raise InputError(f"Several folders have a {SETTINGS_FILE}. Choose one with --settings.")
    return files.pop() if files else None


def _folder_jobs(folder: Path, settings: Settings) -> list[Job]:
    """The tables of a study folder; or else every file under it that may be data."""
    check_format_version(folder)
    area_files = AreaFiles(folder)
    tables: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = stem(path).lower()
        if name in SCHEMAS and path.name.lower().endswith(_TABLE_SUFFIXES) and path.is_file():
            if name in tables:
                raise InputError(
                    f"{folder} has both {tables[name].name} and {path.name}. Keep one."
                )
            tables[name] = path
    jobs = [
        Job(path, settings, area_files, name)
        for name, path in tables.items()
        if not (name == "words" and settings.words)
    ]
    if any(job.table in _RECORDED and is_plain_table(job) for job in jobs):
        return jobs

    files = files_under(folder)
    # Earlier results may lie in the study's folder.
    results = [path.parent for path in files if path.name == RUN_FILE and read_run(path.parent)]
    results = [path for path in results if path != folder]
    bids = (folder / "dataset_description.json").is_file()
    converted = {path.with_name(stem(path)) for path in files if ".asc" in path.name.lower()}
    for path in files:
        suffix = path.suffix.lower()
        if suffix in _NEVER_DATA or path in tables.values():
            continue
        if any(map(path.is_relative_to, results)):
            continue
        if suffix == ".edf" and path.with_suffix("") in converted:
            continue
        if bids and not _is_bids_data(path.relative_to(folder)):
            continue
        table = "words" if stem(path).lower() == "words" else None
        jobs.append(Job(path, settings, area_files, table, named=False))
    return jobs


def _is_bids_data(path: Path) -> bool:
    if path.parts[0].startswith("sub-"):
        return bool(PHYSIO.fullmatch(path.name)) and "_recording-" in path.name
    return path.parts[0] == "stimuli"


def _once_each(jobs: list[Job]) -> list[Job]:
    """A file that is given twice is read once, and so are the eyes of one BIDS recording."""
    first: dict[Path, Job] = {}
    for job in jobs:
        physio = PHYSIO.fullmatch(job.path.name)
        first.setdefault((job.path.with_name(physio[1]) if physio else job.path).resolve(), job)
    return list(first.values())


def _of_use(
    jobs: list[Job], results: list[Part | None], inputs: list[Path]
) -> tuple[list[Part], list[str]]:
    """Beside a tracker's own files, other tables in the folder are someone's notes or results."""
    tracked = any(part and not part.plain and part.tables.keys() & _RECORDED for part in results)
    parts, unused = [], []
    for job, part in zip(jobs, results, strict=True):
        if part is not None and not job.named:
            words = part.tables.get("words")
            if part.error is not None and not tracked:
                raise part.error
            if words is not None and not part.tables.keys() & _RECORDED:
                fits = (job.table or "left" in words or not part.plain) and not job.settings.words
                part = part if fits else None
            elif part.plain and tracked:
                part = None
        if part is not None:
            parts.append(part)
        else:
            unused.append(job.path)
    read = {path.resolve() for part in parts for path in part.other_sources}
    names = [path.name for path in unused if path.resolve() not in read]
    listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
    if not parts:
        raise InputError(
            f"{inputs[0]} holds no study tables, and no recordings in a format that readgaze knows"
            + (f" (it has {listed}). To learn what one lacks, give it by name." if names else ".")
        )
    if names and not tracked:
        parts[0].warnings.append(f"Not read, being no table that readgaze knows: {listed}.")
    return parts, [f"Other files were not read: {listed}."] if names and tracked else []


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
    tables = [table for table in (study.fixations, study.samples) if table is not None]
    if not any("eye" in table.columns and (table["eye"] == eye).any() for table in tables):
        raise InputError(f"The {eye} eye was asked for, but nothing was recorded from it.")
    trials = study.all_trials()
    if study.trials is not None:
        trials = trials.join(study.trials, on=trials.columns, how="left", maintain_order="left")
        if "eye_used" in trials.columns and (trials["eye_used"] != eye).any():
            raise InputError(
                f"This study was made with the other eye. For the {eye} eye, read the recordings."
            )
    study = study.replace(trials=trials.with_columns(eye_used=pl.lit(eye)))
    return study.with_notes(f"The {eye} eye is used, as the settings ask.")
