"""Tell a file's format from its content, and hand it to that format's reader."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module

import polars as pl

from readgaze.core.disk import PIECE_ROWS, DiskTable
from readgaze.core.errors import InputError
from readgaze.core.schema import SCHEMAS
from readgaze.io.areas import SHAPE, read_ias
from readgaze.io.cells import unescape_formulas
from readgaze.io.columns import candidates, guess_table, with_combined
from readgaze.io.delimited import find_header
from readgaze.io.files import decode, read_head, stem
from readgaze.io.output import digest, read_run
from readgaze.io.parts import Job, Part
from readgaze.io.region_files import has_sentences, is_region_file
from readgaze.io.settings import boxes_of_screens
from readgaze.io.sheets import PARQUET, XLS, XLSX, Sheet, load_sheet, sheet_from_text
from readgaze.io.tables import table_part
from readgaze.io.trackers import da1, dataviewer, dundee, eyekit, gazepoint, geco, smi, tobii
from readgaze.io.trackers.bids import PHYSIO, read_bids
from readgaze.io.unread import refuse_unread_file, unread_table

Reader = Callable[[Job], Part]

_ASC = re.compile(r"^(\*\* [A-Z]|MSG\s+\d|START\s+\d|EFIX\s+[LR]\s)", re.MULTILINE)
_HEAD_OF_A_RECORDING = 1 << 15
_SHEET_FORMATS: list[tuple[Callable[[Sheet], bool], Callable[[Sheet, Job], Part]]] = [
    (dataviewer.is_fixation_report, dataviewer.read_fixation_report),
    (dataviewer.is_area_report, dataviewer.read_area_report),
    (geco.is_geco, geco.read_geco),
    (geco.is_geco_material, geco.read_geco_material),
    (tobii.is_tobii, tobii.read_tobii),
    (smi.is_smi_samples, smi.read_smi_samples),
    (smi.is_event_statistics, smi.read_event_statistics),
    (gazepoint.is_gazepoint, gazepoint.read_gazepoint),
]


def read_file(job: Job) -> Part | None:
    """The file's part of the study. None if it was merely found in a folder, and is not data."""
    if job.path.is_dir():
        words, files = boxes_of_screens(job.path, job.settings.encoding)
        return Part(files[0], "screens", {"words": words}, read_with=files[1:])
    part = _read_file(job)
    return part and replace(part, stored=job.stored)


def _read_file(job: Job) -> Part | None:
    by_name = job.path.name.lower().endswith((".asc", ".asc.gz", ".edf"))
    head = read_head(job.path, _HEAD_OF_A_RECORDING) if by_name else read_head(job.path)
    if job.named:
        refuse_unread_file(job.path, head)
    if reader := _by_first_bytes(head, job):
        return reader(job)
    if job.table == "samples" and head.startswith(PARQUET) and (part := _many_samples(job)):
        return part
    if job.stored and (written := _as_written(job)):
        return sheet_part(written, job)
    binary = head.startswith((PARQUET, XLSX, XLS))
    try:
        text = "" if binary else decode(head, job.path, job.settings.encoding)
        reader = _by_text(text, job)
        # In a folder, a look at the header spares loading a large file of something else.
        sheet = None if reader or job.named or job.table or by_name else _preview(text, job)
    except InputError:
        if job.named or job.table or by_name:
            raise
        return None
    if reader:
        return reader(job)
    if by_name:
        raise InputError(
            f"{job.path} is not an EyeLink file: it is empty, or has none of its lines."
        )
    if sheet is not None and not _is_data(sheet, job):
        return None
    if sheet is None or not binary:
        sheet = load_sheet(job.path, job.settings.encoding)
    return sheet_part(sheet, job)


def _as_written(job: Job) -> Sheet | None:
    """A large table that is as readgaze wrote it needs no guessing, so it is never held as text."""
    if job.path.name not in ("fixations.csv", "measures.csv") or job.settings.columns:
        return None
    digests = (read_run(job.path.parent) or {}).get("digests", {})
    if digests.get(job.path.name) != digest(job.path):
        return None
    file = partial(pl.scan_csv, job.path.absolute(), infer_schema=False, glob=False)
    names, types = file().collect_schema(), SCHEMAS[job.path.stem].types
    cells = file(schema_overrides={name: types[name] for name in names if name in types}).collect()
    lines = pl.int_range(2, cells.height + 2, eager=True)
    return Sheet(job.path, unescape_formulas(cells), lines, separator=",")


def _is_data(sheet: Sheet, job: Job) -> bool:
    known = _vendor(sheet) or guess_table(sheet, job.settings)
    return bool(known or unread_table(job.path, sheet.cells.columns))


def sheet_part(sheet: Sheet, job: Job) -> Part:
    sheet = with_combined(sheet, job.settings)
    if vendor := _vendor(sheet):
        return replace(vendor(sheet, job), header=sheet.cells.columns)
    if job.table == "words" and has_sentences(sheet):
        return da1.left_to_da1(job)
    try:
        ours = "x" in job.settings.columns or sheet.has("x", "y")
        if not ours and (error := unread_table(job.path, sheet.cells.columns)):
            raise error
        part = table_part(sheet, job.settings, job.table)
        return replace(part, plain=True, header=sheet.cells.columns)
    except InputError as error:
        # An experiment may have a trials.csv of its own, but not one that names the readers.
        of_readers = job.table in ("trials", "readers") and all(
            candidates(sheet, key, job.settings) for key in SCHEMAS[job.table].keys if key != "text"
        )
        if job.named or of_readers:
            raise
        return Part(job.path, "a table", plain=True, error=error)


def _many_samples(job: Job) -> Part | None:
    """A large file of samples with our own keys, such as `convert` writes, goes piece by piece."""
    parts = []
    try:
        file = pl.scan_parquet(job.path, glob=False)
        rows = file.select(pl.len()).collect().item()
        if (
            rows <= PIECE_ROWS
            or not SCHEMAS["trials"].keys.items() <= file.collect_schema().items()
        ):
            return None
        for first in range(0, rows, PIECE_ROWS):
            cells = file.slice(first, PIECE_ROWS).collect()
            sheet = Sheet(job.path, cells, pl.int_range(cells.height, eager=True) + first + 1)
            parts.append(table_part(sheet, job.settings, "samples").stored_on_disk())
    except pl.exceptions.PolarsError:
        return None
    samples = DiskTable.joined([part.on_disk["samples"] for part in parts])
    tables = {"samples": samples.runs}
    return replace(
        parts[0], tables=tables, on_disk={"samples": samples}, plain=True, header=cells.columns
    )


def is_plain_table(job: Job) -> bool:
    """Whether a file with a study table's name is one, and not a tracker's export."""
    head = read_head(job.path)
    if head.startswith((PARQUET, XLSX, XLS)) or head.startswith(b"reader,trial,text,"):
        return True
    return _vendor(_preview(decode(head, job.path, job.settings.encoding), job)) is None


def _vendor(sheet: Sheet) -> Callable[[Sheet, Job], Part] | None:
    # A study's own tables can carry a vendor's columns along.
    if {"reader", "trial", "text"} <= set(sheet.cells.columns):
        return None
    return next((read for recognises, read in _SHEET_FORMATS if recognises(sheet)), None)


def _preview(text: str, job: Job) -> Sheet:
    if not text:
        return load_sheet(job.path)
    header = find_header(text)
    lines = text.split("\n", header.line + 2)[: header.line + 2]
    return sheet_from_text(job.path, "\n".join(lines) + "\n")


def _by_first_bytes(head: bytes, job: Job) -> Reader | None:
    if head.startswith(b"SR_RESEARCH"):
        return _late("eyelink.edf", "read_edf")
    if head.startswith(b"MATLAB") and (job.named or stem(job.path).startswith("results")):
        return _late("zuco", "read_zuco")
    if job.path.suffix.lower() == ".da1":
        return da1.read_da1
    # By their bytes, as they are in an encoding of their own.
    if dundee.is_dundee(head) and (job.named or "ma2p" not in job.path.name.lower()):
        return dundee.read_dundee
    if dundee.WORD_FILE.fullmatch(stem(job.path)):
        return dundee.read_dundee_words
    return read_bids if PHYSIO.fullmatch(job.path.name) else None


def _by_text(text: str, job: Job) -> Reader | None:
    start = text[:4000].lstrip()
    if _ASC.search(start) and (_ASC.match(start) or len(_ASC.findall(text)) > 2):
        return _late("eyelink.asc", "read_asc")
    if start.startswith(("{", "[")) and (eyekit.FIXATIONS in text or eyekit.TEXT in text):
        return eyekit.read_eyekit
    if "Table Header for" in start:
        return smi.read_smi_events
    if job.named and any(map(SHAPE.match, start.split("\n"))):
        return read_ias
    return da1.left_to_da1 if job.named and start and is_region_file(job.path) else None


def _late(module: str, name: str) -> Reader:
    """These readers import Numba or other slow libraries."""
    return getattr(import_module(f"readgaze.io.trackers.{module}"), name)
