"""Many small tables with the same columns, parsed as one: each parse has a cost of its own."""

import codecs
import re
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from readgaze.core.arrays import Ints
from readgaze.core.errors import InputError
from readgaze.io.files import GZIP, decode, stem
from readgaze.io.overlaps import named_by_folder
from readgaze.io.parts import FILE, TRIAL, Job, Part
from readgaze.io.recognise import read_file, sheet_part
from readgaze.io.sheets import PARQUET, XLS, XLSX, Sheet, sheet_from_text
from readgaze.io.trackers.dataviewer import REPORTS
from readgaze.io.word_tables import page_columns

_SMALL_BYTES = 200_000
_BATCH_BYTES = 50_000_000
_BATCH_ROWS = 10_000_000
_WORTH_A_BATCH = 10
# Data Viewer calls its text files .xls.
_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".parquet", ".csv.gz", ".tsv.gz", ".txt.gz")
_TOTALS = re.compile(r"(?i)total|sum")
# The names of the files need not tell them apart.
_NUMBER = f"{FILE}, by number"


class _Kind(NamedTuple):
    header: str | None
    """None for Parquet."""
    table: str | None
    named: bool
    extra: bool


class _Member(NamedTuple):
    number: int
    path: Path
    stem: str
    body: str | bytes


def read_in_batches(jobs: list[Job]) -> tuple[dict[int, Part], set[int]]:
    """The part of each batch, by the number of its first job, and the numbers of all its jobs.

    A batch in which anything is amiss is left to be read file by file, which names the file.
    """
    parts: dict[int, Part] = {}
    done: set[int] = set()
    if len(jobs) < _WORTH_A_BATCH:
        return parts, done
    groups: dict[_Kind, list[_Member]] = defaultdict(list)
    sizes: dict[_Kind, int] = defaultdict(int)
    stems = [stem(job.path) for job in jobs]
    namesakes = Counter(stems)

    def read(members: list[_Member], header: str | None) -> None:
        if len(members) < _WORTH_A_BATCH:
            return
        try:
            part = _batch(jobs[members[0].number], header, members, namesakes)
        except InputError:
            return
        except pl.exceptions.PolarsError:
            for alike in _by_columns(members) if header is None else ():
                read(alike, header)
            return
        if part:
            parts[members[0].number] = part
            done.update(member.number for member in members)

    for number, job in enumerate(jobs):
        header, body = _small_table(job)
        if body:
            kind = _Kind(header, job.table, job.named, job.extra)
            groups[kind].append(_Member(number, job.path, stems[number], body))
            sizes[kind] += len(body)
            if sizes[kind] > _BATCH_BYTES:
                read(groups.pop(kind), header)
                del sizes[kind]
    for kind, members in groups.items():
        read(members, kind.header)
    return parts, done


def _small_table(job: Job) -> tuple[str | None, str | bytes]:
    """The header and the rows of text, or the bytes of Parquet. Empty for any other file."""
    if job.stored or not job.path.name.lower().endswith(_SUFFIXES):
        return None, ""
    try:
        with open(job.path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read(_SMALL_BYTES)
        if content.startswith(GZIP):
            unzipping = zlib.decompressobj(wbits=31)
            content = unzipping.decompress(content, _SMALL_BYTES)
            content *= unzipping.eof and not unzipping.unused_data
        if len(content) >= _SMALL_BYTES or content.startswith((XLS, XLSX)):
            return None, ""
        if content.startswith(PARQUET):
            return None, content
        header, _, body = _text(content, job).partition("\n")
    except (OSError, InputError, zlib.error):
        return None, ""
    body = body.rstrip("\n")
    return header, "" if _TOTALS.search(body, body.rfind("\n") + 1) else body


def _text(content: bytes, job: Job) -> str:
    """To weigh the encodings takes longer than all else, and most files need no weighing."""
    plain = "utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8"
    with suppress(UnicodeError):
        text = content.decode(job.settings.encoding or plain).removeprefix("\ufeff")
        return text.replace("\r\n", "\n") if "\r" in text else text
    return decode(content, job.path, job.settings.encoding)


def _by_columns(members: list[_Member]) -> list[list[_Member]]:
    """Parquet files in groups of one schema, if they have several."""
    groups = defaultdict(list)
    for member in members:
        with suppress(pl.exceptions.PolarsError):
            groups[str(pl.read_parquet_schema(member.path))].append(member)
    return [group for group in groups.values() if len(group) < len(members)]


def _batch(
    job: Job, header: str | None, members: list[_Member], namesakes: Counter[str]
) -> Part | None:
    first, paths = read_file(job), [member.path for member in members]
    if first is None or not _can_lead(first, job):
        return None
    # Two files of one name and content are one recording, or each reader's copy of the words.
    distinct = {(member.stem, member.body): member for member in reversed(members)}
    if len(distinct) < len(members) and "words" not in first.tables:
        return None
    members = sorted(distinct.values())
    names = _readers(members, namesakes) if first.named_after_file else [m.stem for m in members]
    found = _from_parquet(members) if header is None else _from_text(header, members)
    if names is None or found is None:
        return None
    sheet, file = found
    cells = sheet.cells.with_columns(pl.Series(FILE, names).gather(file), pl.Series(_NUMBER, file))
    part = sheet_part(replace(sheet, cells=cells), replace(job, named=True))
    if _share_keys(part):
        return None
    tables = {name: table.drop(FILE, _NUMBER, strict=False) for name, table in part.tables.items()}
    shown = None if part.shown is None else part.shown.drop(FILE, _NUMBER, strict=False)
    return replace(
        part, tables=tables, shown=shown, named_after_file=False, read_with=paths[1:]
    ).stored_on_disk()


def _from_text(header: str, members: list[_Member]) -> tuple[Sheet, Ints] | None:
    """One sheet of all, and the member of each row."""
    bodies = [str(member.body) for member in members]
    ends = np.cumsum([body.count("\n") + 1 for body in bodies]) + 1
    sheet = sheet_from_text(members[0].path, "\n".join([header, *bodies, ""]))
    if sheet.preamble or sheet.short_lines or sheet.lines[-1:].to_list() != [ends[-1]]:
        return None
    return sheet, np.searchsorted(ends, sheet.lines.to_numpy())


def _from_parquet(members: list[_Member]) -> tuple[Sheet, Ints] | None:
    paths = [str(member.path) for member in members]
    scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False, include_file_paths=FILE)
    cells = scan.head(_BATCH_ROWS).collect().rechunk()
    rows = cells[FILE].rle().struct.field("len").to_numpy()
    if len(rows) < len(members) or cells.height == _BATCH_ROWS:
        return None
    sheet = Sheet(members[0].path, cells.drop(FILE), pl.int_range(1, cells.height + 1, eager=True))
    return sheet, np.repeat(np.arange(len(members)), rows)


def _can_lead(first: Part, job: Job) -> bool:
    """Whether files like this one mean together what they mean apart."""
    if first.error or first.numbered_here or not (first.plain or first.format in REPORTS):
        return False
    if "words" in first.tables:
        return not job.extra and not page_columns(first.header)
    return (first.has_gaze or not first.plain) and not (job.extra and first.named_after_file)


def _readers(members: list[_Member], namesakes: Counter[str]) -> list[str] | None:
    """None if a namesake of these files is not among them."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for member in members:
        groups[member.stem].append(member.path)
    if any(len(group) != namesakes[name] for name, group in groups.items()):
        return None
    names = {name: iter(named_by_folder(name, group)) for name, group in groups.items()}
    return [next(names[member.stem]) for member in members]


def _share_keys(part: Part) -> bool:
    """Whether two files have one trial or text, or count their words from different numbers."""
    if not part.plain:
        # A report's trials have the columns that never change within one.
        return part.numbered_here or _NUMBER not in part.tables["trials"].columns
    (table,) = part.tables.values()
    keys = TRIAL if "trial" in part.columns else ["reader"]
    if "words" in part.tables:
        keys = ["text"]
        if table.group_by(_NUMBER).agg(pl.min("word_index"))["word_index"].n_unique() > 1:
            return True
    runs = table.select(pl.struct(*keys, _NUMBER).rle()).to_series().struct.field("value")
    return runs.struct.unnest().unique().select(keys).is_duplicated().any()
