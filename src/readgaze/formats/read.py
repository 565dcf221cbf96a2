"""Read any input into a study."""

from pathlib import Path
from typing import Any

from readgaze.errors import InputError, warn
from readgaze.formats.files import stem
from readgaze.formats.output import check_format_version
from readgaze.formats.settings import load_settings
from readgaze.formats.sheets import load_sheet
from readgaze.formats.tables import table_part
from readgaze.study.schema import SCHEMAS
from readgaze.study.study import Study


def read(*paths: str | Path, words: Any = None, **options: Any) -> Study:
    """Read study folders, or single tables."""
    import polars as pl

    settings = load_settings(None, {"words": words, **options})
    files: list[tuple[Path, str | None]] = [(path, "words") for path in settings.words]
    for path in map(Path, paths):
        if path.is_dir():
            check_format_version(path)
            found = [file for file in sorted(path.iterdir()) if stem(file) in SCHEMAS]
            if not found:
                raise InputError(f"{path} holds no tables.")
            files += [(file, stem(file)) for file in found if not (words and stem(file) == "words")]
        else:
            files.append((path, stem(path) if stem(path) in SCHEMAS else None))
    parts = [table_part(load_sheet(path), settings, table) for path, table in files]
    tables: dict[str, list[pl.DataFrame]] = {}
    for part in parts:
        for message in part.warnings:
            warn(message)
        for name, frame in part.tables.items():
            tables.setdefault(name, []).append(frame)
    return Study(
        **{name: pl.concat(frames, how="diagonal_relaxed") for name, frames in tables.items()},
        notes=tuple(note for part in parts for note in part.notes + part.warnings),
        sources=tuple(path for path, _ in files),
    )
