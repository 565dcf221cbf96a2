"""corrections.csv: the lines that a person gave to fixations, and the trials that they rejected."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.arrays import in_trial_order
from readgaze.core.checks import as_polars
from readgaze.core.errors import InputError, warn
from readgaze.core.exclusions import OTHER_EYE, with_excluded
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.study import CorrectionsRead, Study
from readgaze.io import journal
from readgaze.io.files import read_head, read_text
from readgaze.io.output import CORRECTIONS_FILE, RUN_FILE, restore_after_kill
from readgaze.io.sheets import PARQUET, XLS, XLSX, Sheet, load_sheet, sheet_from_text, simplified

FILE, VERSION = CORRECTIONS_FILE, 2
COLUMNS = ("reader", "trial", "fixation", "line", "text", "x", "y", "duration", "version")
DISCARD, ALL = "discard", "all"
WHOLE_TRIAL = 0
"""The `fixation` of the row that rejects a trial. The file has `ALL` for it."""
APPLIED, MOVED = "{} corrections were applied.", "The corrections moved {} other fixations."
"""The counts that alignment keeps."""

_CHECKED = ("x", "y", "duration")
_KEYS = [*TRIAL_KEYS, "fixation"]
_TYPES = (
    dict.fromkeys(("reader", "text", "reason", "origin"), pl.String())
    | dict.fromkeys(("trial", "fixation", "line"), pl.Int64())
    | dict.fromkeys(_CHECKED, pl.Float64())
)
_BEFORE_HEADER = re.compile(r'\ufeff|(?im:^(?="?reader"?[,;\t]"?trial\b))')
_ADVICE = (
    "Use the corrections with the data and the reading options that they were made for, or drop "
    "those of an earlier run with --forget-corrections"
)
_NO_REJECTIONS = pl.DataFrame(
    schema={key: _TYPES[key] for key in TRIAL_KEYS} | {"reason": pl.String}
)


def numbered_fixations(fixations: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The analysed eye's fixations as `in_trial_order` gives them, plus `fixation`.

    That is the number in the trial, from 1, by which the report and corrections.csv name one.
    """
    ordered = in_trial_order(with_excluded(fixations), "excluded", *columns)
    return ordered.filter(pl.col("excluded").ne_missing(OTHER_EYE)).with_columns(
        fixation=pl.int_range(1, pl.len() + 1).over("trial_id")
    )


def with_corrections(
    study: Study, given: Any = None, forget: bool = False, out: str | Path | None = None
) -> Study:
    """The study with the corrections that `out` holds and those `given`, on top of its own.

    Of two for one fixation the later wins. `forget` leaves only those that are given.
    """
    earlier, entries = [study.corrections], []
    if out is not None and Path(out).is_dir():
        restore_after_kill(Path(out))
        # Before the file, which a review writes first.
        entries = journal.read_journal(Path(out))
        present = corrections_in(Path(out), entries, study)
        earlier = [_without_withdrawn(study.corrections, entries), present]
        read = CorrectionsRead(Path(out).resolve(), frozenset(_decisions(present)), len(entries))
        study = study.having(corrections_read=read)
    earlier = [] if forget else earlier
    if given is not None:
        new = with_labels_of(study, read_corrections(given))
        _check_readers(new, study.all_trials()["reader"])
        _check_trials(new, study.all_trials())
        if isinstance(given, str | Path):
            study = study.having(sources=(*study.sources, Path(given)))
            new = new if forget else _without_outdated(new, Path(given), entries)
        earlier.append(new)
    corrections = merged_corrections(earlier)
    if corrections is not None:
        waiting = corrections.join(study.all_trials(), on=["reader", "trial"], how="anti")
        if len(waiting):
            warn(
                f"{len(waiting):,} corrections are for trials that the study lacks (first: reader "
                f"{waiting['reader'][0]}, trial {waiting['trial'][0]}). They are kept for later."
            )
    if _decisions(corrections) != _decisions(study.corrections):
        study = study.outdated("align")
    return study.having(corrections=corrections)


def merged_corrections(tables: Iterable[pl.DataFrame | None]) -> pl.DataFrame | None:
    found = [table for table in tables if table is not None and table.height]
    if not found:
        return None
    return pl.concat(found, how="diagonal_relaxed").unique(_KEYS, keep="last", maintain_order=True)


def corrections_in(folder: Path, entries: list[journal.Entry], study: Study) -> pl.DataFrame | None:
    """The folder's corrections, with any edits of its journal that a run has written over."""
    file = folder / FILE
    found = with_labels_of(study, read_corrections(file)) if file.is_file() else None
    return with_changes(found, journal.overwritten_changes(folder, entries))


def with_labels_of(study: Study, corrections: pl.DataFrame) -> pl.DataFrame:
    """With the zeros back that a spreadsheet takes from 007 or 1.10, where one label fits."""
    trials = study.all_trials()
    for name in ("reader", "text"):
        labels = trials[name].unique()
        numbers = labels.filter(labels.str.contains(r"^[0-9]+(\.[0-9]+)?$"))
        short = numbers.str.replace(r"^0*([0-9]+)(?:\.0*|(\.[0-9]*?)0*)?$", "$1$2")
        clear = short.is_unique() & ~short.is_in(labels.implode())
        corrections = corrections.with_columns(
            pl.col(name).replace(short.filter(clear), numbers.filter(clear))
        )
    return corrections.unique(_KEYS, keep="last", maintain_order=True)


def with_changes(
    corrections: pl.DataFrame | None, changes: list[journal.Entry]
) -> pl.DataFrame | None:
    """The corrections after these changes of the journal."""
    if not changes:
        return corrections
    latest = {tuple(change["key"]): change["after"] for change in changes}
    rows = [dict(zip(_KEYS, key, strict=True)) | row for key, row in latest.items() if row]
    added = pl.DataFrame(rows, schema=_TYPES).with_columns(origin=pl.lit(journal.JOURNAL_FILE))
    kept = None if corrections is None else corrections.filter(~_is_changed(corrections, changes))
    return merged_corrections([kept, added])


def _is_changed(corrections: pl.DataFrame, changes: list[journal.Entry]) -> pl.Series:
    keys = list({tuple(change["key"]) for change in changes})
    return _is_among(corrections, pl.DataFrame(keys, {k: _TYPES[k] for k in _KEYS}, orient="row"))


def _without_withdrawn(
    corrections: pl.DataFrame | None, entries: list[journal.Entry]
) -> pl.DataFrame | None:
    """What was unpinned in a folder's review must not come back with the study that brought it."""
    if corrections is None or not entries:
        return corrections
    changes = journal.changes_of(entries)
    latest = {tuple(change["key"]): change["after"] for change in changes}
    withdrawn = {
        (*change["key"], change["before"]["line"])
        for change in changes
        if change["before"] and latest[tuple(change["key"])] is None
    }
    return corrections.filter([row not in withdrawn for row in corrections[*_KEYS, "line"].rows()])


def _without_outdated(
    given: pl.DataFrame, file: Path, entries: list[journal.Entry]
) -> pl.DataFrame:
    """An old copy of the corrections must not undo what was done in review since."""
    saved = file.stat().st_mtime
    since = journal.changes_of([entry for entry in entries if entry.get("time", 0) > saved])
    outdated = _is_changed(given, since)
    if overruled := _decisions(given.filter(outdated)) - _decisions(with_changes(None, since)):
        warn(
            f"{len(overruled):,} corrections of {file} were changed in review after it was saved. "
            "The newer ones stand."
        )
    return given.filter(~outdated)


def _decisions(corrections: pl.DataFrame | None) -> set[tuple[Any, ...]]:
    if corrections is None:
        return set()
    return set(_with_reasons(corrections).select(*_KEYS, "line", "reason").rows())


def _with_reasons(corrections: pl.DataFrame) -> pl.DataFrame:
    return corrections.with_columns(reason=pl.coalesce("^reason$", pl.lit(None, pl.String)))


def refuse_to_lose(folder: Path, study: Study) -> None:
    """Saving may replace only those of the folder's corrections that the study was made from.

    Edits that were made in review since then are left to the journal, which puts them back.
    """
    entries_read = len(entries := journal.read_journal(folder))
    present = _decisions(corrections_in(folder, entries, study))
    # After the file, which a review writes first.
    entries, ours = journal.read_journal(folder), _decisions(study.corrections)
    read = study.corrections_read
    if read is not None and read.folder == folder.resolve():
        late = journal.changes_of(entries[(entries_read := read.journal_entries) :])
        replaced = present - ours - read.decisions
        lost = {row[: len(_KEYS)] for row in replaced} - {tuple(change["key"]) for change in late}
    else:
        late = []
        revived = ours - present - _decisions(_without_withdrawn(study.corrections, entries))
        lost = (present - ours) | revived
    if lost:
        raise InputError(
            f"{folder / FILE} holds {len(lost):,} corrections that this study lacks, or has "
            "otherwise. Keep them with analyze(study, out=FOLDER), or save to another folder."
        )
    if (folder / journal.JOURNAL_FILE).exists():
        run = journal.file_stamp(folder / RUN_FILE)
        journal.append_entry(folder, {"read": entries_read, "run": run})
    if late:
        warn(
            f"{len(late):,} corrections were made in review while this ran. They are kept, but "
            "these tables lack them. Update them from the review, or run this again."
        )
    else:
        (folder / journal.BEHIND_FILE).unlink(missing_ok=True)


def as_saved(corrections: pl.DataFrame | None) -> pl.DataFrame:
    rows = pl.DataFrame(schema=_TYPES) if corrections is None else _with_reasons(corrections)
    saved = rows.drop("origin").with_columns(
        pl.col("fixation").cast(pl.String).replace(str(WHOLE_TRIAL), ALL),
        pl.col("line").cast(pl.String).fill_null(DISCARD),
        version=VERSION,
    )
    return saved.select(*COLUMNS, pl.exclude(COLUMNS))


def rejections(study: Study) -> pl.DataFrame:
    """The keys of the rejected trials, each with its `reason`. The study may lack some."""
    if study.corrections is None:
        return _NO_REJECTIONS.clone()
    rows = _with_reasons(study.corrections).filter(fixation=WHOLE_TRIAL)
    return rows.select(*TRIAL_KEYS, "reason")


def pins_of(study: Study) -> pl.DataFrame | None:
    """One row per corrected fixation: its `row` in `study.fixations`, and its `line`.

    A null line discards the fixation. A correction that does not match its trial is refused.
    """
    if study.corrections is None:
        return None
    fixations = study.table("fixations", "x", "y", needed_for="corrections")
    words = study.table("words", "line", needed_for="corrections")
    corrections = study.corrections.select(*COLUMNS[:-1], "origin").join(
        study.all_trials(), on=["reader", "trial"], how="semi", maintain_order="left"
    )
    concerned = fixations.with_row_index("study_row").join(
        corrections, on=TRIAL_KEYS, how="semi", maintain_order="left"
    )
    _check_trials(corrections, concerned.select(TRIAL_KEYS).unique())
    numbered = numbered_fixations(concerned, "study_row", *_CHECKED).with_columns(
        row=pl.col("study_row").cast(pl.Int64)
    )
    matched = corrections.filter(pl.col("fixation") != WHOLE_TRIAL).join(
        numbered, on=_KEYS, how="left", suffix="_in_study", maintain_order="left"
    )
    _check_identity(matched)
    _check_lines(matched, words)
    return matched.select("row", "line").sort("row")


def read_corrections(source: str | Path | Any) -> pl.DataFrame:
    """A file, or a frame with its columns. `line` is null to discard; `origin` names the row.

    Of two rows for one fixation, the later wins.
    """
    rows = pl.concat(map(_corrections_of, _sheets(source)), how="diagonal_relaxed")
    return rows.unique(_KEYS, keep="last", maintain_order=True)


def _sheets(source: str | Path | Any) -> Iterator[Sheet]:
    """One for each of the files that were joined end to end, since their columns may differ."""
    if not isinstance(source, str | Path):
        cells = as_polars(source, "corrections")
        # Another study's `corrections`.
        cells = as_saved(cells) if "origin" in cells.columns else cells
        yield Sheet(Path("corrections"), cells, pl.int_range(1, cells.height + 1, eager=True))
    elif read_head(Path(source)).startswith((PARQUET, XLSX, XLS)):
        yield load_sheet(Path(source))
    else:
        text, above = read_text(Path(source)), 0
        parts = [part for part in _BEFORE_HEADER.split(text) if part.strip()] or [text]
        if len(parts) > 1 and "fixation" not in parts[0].lower():
            # A title above the header.
            parts[:2] = [parts[0] + parts[1]]
        for part in parts:
            sheet = sheet_from_text(Path(source), part)
            if sheet.cut:
                raise InputError(f"{source} is cut short. Copy it again from the original.")
            yield replace(sheet, lines=sheet.lines + above)
            above += part.count("\n")


def _corrections_of(sheet: Sheet) -> pl.DataFrame:
    advice = "Give a corrections.csv that `readgaze review` wrote."
    # The version comes first, since a newer format may have other columns.
    version = sheet.need("version", advice=advice)
    versions = sheet.whole_numbers(version)
    sheet.refuse(version, versions > VERSION, "a newer readgaze wrote this. Upgrade to read it")
    sheet.refuse(version, versions.fill_null(0) < 1, f"expected {VERSION}")
    found = {name: sheet.need(name, advice=advice) for name in COLUMNS}
    others = [name for name in sheet.cells.columns if name not in found.values()]

    lines = sheet.labels(found["line"])
    discarded = lines.str.to_lowercase().eq_missing(DISCARD)
    valid = discarded | lines.str.contains(r"^[0-9]+(?:[.,]0+)?$").fill_null(False)
    sheet.refuse(found["line"], ~valid, f"expected a line's number or {DISCARD!r}")
    fixations = sheet.labels(found["fixation"])
    whole = fixations.str.to_lowercase().eq_missing(ALL)
    sheet.refuse(found["line"], whole & ~discarded, f"a whole trial can only have {DISCARD!r}")
    cells = sheet.cells.with_columns(lines.set(discarded, None), fixations.set(whole, None))
    numbered = replace(sheet, cells=cells)
    corrections = pl.DataFrame(
        {name: sheet.labels(found[name]) for name in ("reader", "text")}
        | {name: numbered.whole_numbers(found[name]) for name in ("trial", "fixation", "line")}
        | {name: sheet.numbers(found[name]) for name in _CHECKED}
        | {"reason" if simplified(n) == "reason" else n: sheet.labels(n) for n in others}
        | {"origin": f"{sheet.path}, line " + sheet.lines.cast(pl.String)}
    )
    unnumbered = ~whole & (corrections["fixation"].fill_null(0) < 1)
    sheet.refuse(found["fixation"], unnumbered, f"expected a number from 1, or {ALL!r}")
    reason = pl.coalesce("reason", pl.when(whole).then(pl.lit("no reason given")))
    return _with_reasons(corrections).with_columns(
        pl.col("fixation").fill_null(WHOLE_TRIAL), reason
    )


def _refuse(matched: pl.DataFrame, wrong: pl.Expr | pl.Series, problem: str) -> None:
    """Name the first wrong correction. `problem` is a template over the columns of `matched`."""
    faults = matched.filter(wrong)
    if faults.is_empty():
        return
    first = {
        name: "nothing" if value is None else f"{value:.7g}" if isinstance(value, float) else value
        for name, value in faults.row(0, named=True).items()
    }
    others = f" {faults.height - 1:,} more like it." if faults.height > 1 else ""
    raise InputError(
        f"{first['origin']} (reader {first['reader']}, trial "
        f"{first['trial']}, fixation {first['fixation']}): {problem.format_map(first)}.{others}"
    )


def _check_readers(corrections: pl.DataFrame, readers: pl.Series) -> None:
    unknown = ~pl.col("reader").is_in(readers.implode()).fill_null(False)
    _refuse(corrections, unknown, f"the study has no such reader. {_ADVICE}")


def _check_trials(corrections: pl.DataFrame, trials: pl.DataFrame) -> None:
    problem = "the study has no fixations of that trial on text {text}"
    _refuse(corrections, ~_is_among(corrections, trials), f"{problem}. {_ADVICE}")


def _check_identity(matched: pl.DataFrame) -> None:
    _refuse(matched, pl.col("row").is_null(), f"the trial has no such fixation. {_ADVICE}")
    for name in _CHECKED:
        theirs, ours = pl.col(name), pl.col(f"{name}_in_study")
        # Files of version 1 have seven digits.
        same = theirs.is_close(ours, rel_tol=1e-5, abs_tol=1e-5)
        _refuse(
            matched,
            ~same.fill_null(theirs.is_null() & ours.is_null()),
            f"found {name} {{{name}}}, but the study has {{{name}_in_study}}. {_ADVICE}",
        )


def _check_lines(matched: pl.DataFrame, words: pl.DataFrame) -> None:
    moved = matched["line"].is_not_null()
    known = _is_among(matched, words.select("text", "line").unique())
    _refuse(matched, moved & ~known, f"text {{text}} has no line {{line}}. {_ADVICE}")
    _refuse(
        matched,
        moved & (matched["x"].is_null() | matched["y"].is_null()),
        "a fixation without coordinates cannot be put on a line. Discard it, or remove this row",
    )


def _is_among(frame: pl.DataFrame, keys: pl.DataFrame) -> pl.Series:
    """Whether each row of `frame` has a row in `keys`, which are distinct."""
    joined = frame.select(keys.columns).join(
        keys.with_columns(known=True), on=keys.columns, how="left", maintain_order="left"
    )
    return joined["known"].is_not_null()
