"""The Dundee corpus: a file of words for each text, and one of fixations for each reading."""

import re
from pathlib import Path

import polars as pl

from readgaze.core.errors import InputError
from readgaze.core.wording import counted
from readgaze.io.files import read_text, stem
from readgaze.io.parts import TRIAL, Job, Part
from readgaze.io.tables import trial_numbers

_HEADER = "WORD TEXT LINE OLEN WLEN XPOS WNUM FDUR OBLP WDLP LAUN TXFR"
HEADER = _HEADER.split()
FIXATION_FILE = re.compile(r"s(\w)(\d\d)ma1p", re.IGNORECASE)
WORD_FILE = re.compile(r"tx(\d\d)wrdp", re.IGNORECASE)
_WORD_FIELDS = "word document screen line place word_index letter OLEN WLEN p1 p2 p3 WNUM TXFR"


def is_dundee(head: bytes) -> bool:
    return (
        head[:400].lstrip(b"\xef\xbb\xbf \r\n").split()[: len(HEADER)] == _HEADER.encode().split()
    )


def read_dundee_words(job: Job) -> Part:
    return Part(job.path, "Dundee words", {"words": _words(job.path, job).drop("WNUM", "screen")})


def read_dundee(job: Job) -> Part:
    name = FIXATION_FILE.fullmatch(stem(job.path))
    if name is None:
        raise InputError(
            f"{job.path} is from the Dundee corpus, where only the name tells the reader and the "
            "text. Give it its published name, such as sa01ma1p.dat."
        )
    word_file = job.area_files.find(f"tx{name[2]}wrdp.dat", job.path)
    if word_file is None:
        raise InputError(f"{job.path} lacks its words: put tx{name[2]}wrdp.dat in the same folder.")
    words = _words(word_file, job)
    rows = _rows(job.path, HEADER, job)
    padding = rows["WORD"].str.contains("^\0+$")
    rows = rows.filter(~padding)
    blink = pl.col("WORD") == "*Blink"
    before, after = blink.shift().fill_null(False), blink.shift(-1).fill_null(False)
    side = pl.when(before & after).then(pl.lit("both")).when(before).then(pl.lit("before"))
    rows = rows.with_columns(blink=side.when(after).then(pl.lit("after"))).filter(~blink)
    rows = rows.join(
        words.select("WNUM", "screen", "word_index"), on="WNUM", how="left", maintain_order="left"
    )
    if (strays := rows.filter(pl.col("WNUM") > 0, pl.col("word_index").is_null())).height:
        raise InputError(
            f"{job.path}, line {strays['row'][0]}: {word_file} has no word {strays['WNUM'][0]}."
        )
    # A fixation on no word may give no screen either.
    screen = pl.coalesce("screen", pl.when(pl.col("TEXT") > 0).then("TEXT"))
    screen = screen.forward_fill().backward_fill().fill_null(1)
    rows = rows.with_columns(
        reader=pl.lit(name[1].lower()), text=pl.format("{}-{}", pl.lit(int(name[2])), screen)
    )
    fixations = rows.with_columns(trial_numbers(rows, "text"), duration="FDUR").select(
        *TRIAL, "text", "duration", "word_index", "blink", "XPOS", "OBLP", "WDLP", "LAUN"
    )
    tables = {"words": words.drop("WNUM", "screen"), "fixations": fixations}
    part = Part(job.path, "Dundee fixations", tables, other_sources=[word_file], numbered_here=True)
    if padding.any():
        unused = counted(padding.sum(), "row of padding is", "rows of padding are")
        part.notes.append(f"{job.path.name}: {unused} not used.")
    return part


def _words(path: Path, job: Job) -> pl.DataFrame:
    return _rows(path, _WORD_FIELDS.split(), job).select(
        pl.format("{}-{}", "document", "screen").alias("text"),
        *("word_index", "word", "line", pl.col("document").cast(pl.String), "WNUM", "screen"),
    )


def _rows(path: Path, names: list[str], job: Job) -> pl.DataFrame:
    """A word, then whole numbers, on each line."""
    rows = []
    text = read_text(path, job.settings.encoding, usual=("utf_8", "cp437"))
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.strip(" \t\x1a").rsplit(None, len(names) - 1)
        if not line.strip(" \t\x1a\0") or fields == HEADER:
            continue
        if len(fields) == len(names) - 1 and line[0] == " ":
            fields.insert(0, "")
        if len(fields) != len(names) or not all(re.fullmatch(r"-?\d{1,9}", f) for f in fields[1:]):
            raise InputError(
                f"{path}, line {number}: expected a word and {len(names) - 1} whole numbers; "
                f"found {line[:80]!r}."
            )
        rows.append((number, fields[0], *map(int, fields[1:])))
    schema = {"row": pl.Int64, names[0]: pl.String} | dict.fromkeys(names[1:], pl.Int64)
    return pl.DataFrame(rows, schema=schema, orient="row")
