"""Many small tables with one header, parsed as one: each parse has a cost of its own."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from readgaze.core.errors import InputError
from readgaze.io.files import stem
from readgaze.io.overlaps import named_by_folder
from readgaze.io.parts import FILE, TRIAL, Job, Part
from readgaze.io.recognise import read_file, sheet_part
from readgaze.io.sheets import sheet_from_text
from readgaze.io.word_tables import page_columns

_SMALL_BYTES = 200_000
_BATCH_BYTES = 50_000_000
_WORTH_A_BATCH = 10
_TOTALS = re.compile(rb"(?i)total|sum")
# The names of the files need not tell them apart.
_NUMBER = f"{FILE}, by number"
_Kind = tuple[bytes, str | None, bool, bool]


def read_in_batches(jobs: list[Job]) -> tuple[dict[int, Part], set[int]]:
    """The part of each batch, by the number of its first job, and the numbers of all its jobs.

    A batch in which anything is amiss is left to be read file by file, which names the file.
    """
    parts: dict[int, Part] = {}
    done: set[int] = set()
    if len(jobs) < _WORTH_A_BATCH:
        return parts, done
    groups: dict[_Kind, list[tuple[int, bytes]]] = defaultdict(list)
    sizes: dict[_Kind, int] = defaultdict(int)
    stems = Counter(stem(job.path) for job in jobs)

    def read(kind: _Kind) -> None:
        numbers, bodies = zip(*groups.pop(kind), strict=True)
        del sizes[kind]
        members = [jobs[number] for number in numbers]
        if len(members) >= _WORTH_A_BATCH and (part := _batch(members, kind[0], bodies, stems)):
            parts[numbers[0]] = part
            done.update(numbers)

    for number, job in enumerate(jobs):
        header, _, body = _small_table(job).partition(b"\n")
        if (body := body.rstrip(b"\r\n")) and not _TOTALS.search(body, body.rfind(b"\n") + 1):
            kind = header, job.table, job.named, job.extra
            groups[kind].append((number, body))
            sizes[kind] += len(body)
            if sizes[kind] > _BATCH_BYTES:
                read(kind)
    for kind in list(groups):
        read(kind)
    return parts, done


def _small_table(job: Job) -> bytes:
    if job.stored or not job.path.name.lower().endswith((".csv", ".tsv", ".txt")):
        return b""
    try:
        with open(job.path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read(_SMALL_BYTES)
    except OSError:
        return b""
    return content if len(content) < _SMALL_BYTES else b""


def _batch(
    jobs: list[Job], header: bytes, bodies: tuple[bytes, ...], stems: Counter[str]
) -> Part | None:
    first, paths = read_file(jobs[0]), [job.path for job in jobs]
    if first is None or not first.plain or first.error:
        return None
    names = _readers(paths, stems) if first.named_after_file else list(map(stem, paths))
    if names is None or not _can_lead(first, jobs[0]):
        return None
    # Two files of one name and content are one recording.
    if len(set(zip(map(stem, paths), bodies, strict=True))) < len(paths):
        return None
    ends = np.cumsum([body.count(b"\n") + 1 for body in bodies]) + 1
    try:
        text = b"\n".join([header, *bodies, b""]).decode(jobs[0].settings.encoding or "utf-8-sig")
        sheet = sheet_from_text(jobs[0].path, text.replace("\r\n", "\n"))
        if sheet.preamble or sheet.short_lines or sheet.lines[-1:].to_list() != [ends[-1]]:
            return None
        file = np.searchsorted(ends, sheet.lines.to_numpy())
        cells = sheet.cells.with_columns(
            pl.Series(FILE, names).gather(file), pl.Series(_NUMBER, file)
        )
        part = sheet_part(replace(sheet, cells=cells), replace(jobs[0], named=True))
    except (InputError, UnicodeError):
        return None
    ((name, table),) = part.tables.items()
    if _share_keys(table, part):
        return None
    tables = {name: table.drop(FILE, _NUMBER)}
    return replace(
        part, tables=tables, named_after_file=False, read_with=paths[1:]
    ).stored_on_disk()


def _can_lead(first: Part, job: Job) -> bool:
    """Whether files like this one mean together what they mean apart."""
    if "words" in first.tables:
        return not job.extra and not page_columns(first.header)
    return first.has_gaze and not (job.extra and first.named_after_file)


def _readers(paths: list[Path], stems: Counter[str]) -> list[str] | None:
    """None if a namesake of these files is not among them."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        groups[stem(path)].append(path)
    if any(len(group) != stems[name] for name, group in groups.items()):
        return None
    names: dict[Path, str] = {}
    for name, group in groups.items():
        names |= dict(zip(group, named_by_folder(name, group), strict=True))
    return [names[path] for path in paths]


def _share_keys(table: pl.DataFrame, part: Part) -> bool:
    """Whether two files have one trial or text, or count their words from different numbers."""
    keys = TRIAL if "trial" in part.columns else ["reader"]
    if "words" in part.tables:
        keys = ["text"]
        if table.group_by(_NUMBER).agg(pl.min("word_index"))["word_index"].n_unique() > 1:
            return True
    runs = table.select(pl.struct(*keys, _NUMBER).rle()).to_series().struct.field("value")
    return runs.struct.unnest().unique().select(keys).is_duplicated().any()
