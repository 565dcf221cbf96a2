"""Any table of fixations, samples, words, measures, trials or readers."""

import re
from pathlib import Path

import polars as pl

from readgaze.core.checks import one_spelling, spelt_alike
from readgaze.core.errors import InputError, check_choice, warn
from readgaze.core.gaze_checks import other_events
from readgaze.core.schema import BOX_COLUMNS, LABEL, SCHEMAS, WHOLE
from readgaze.core.wording import counted
from readgaze.io import numbers
from readgaze.io.columns import guess_table, match_columns, split_unit
from readgaze.io.files import stem
from readgaze.io.parts import FILE, TRIAL, Part, whole_trials
from readgaze.io.settings import MILLISECONDS, Settings
from readgaze.io.sheets import Sheet, load_sheet, simplified
from readgaze.io.word_tables import completed_words, with_spaces_before

RENUMBERED = "Word numbers counted from 0, and were raised by 1."

_READER = re.compile(
    r"^(id|pid|sid|uid|vpn?|code|name|s|p)$|subj|partic|person|reader|user|child|student|observer"
    r"|proband|teilnehm|suje|proefp|vp[\W_]|session[\W_]?(label|name)|recording|edf",
    re.IGNORECASE,
)
_NO_READER = re.compile(
    "block|page|screen|cond|pass|repe|phase|part$|line|sent|para|task|region|^session$",
    re.IGNORECASE,
)
_TIMES = {"fixations": ("duration", "onset", "end"), "samples": ("time",)}
_LOST_IF = dict.fromkeys(["blink", "trackloss"], ("1", "1.0", "true")) | {
    "valid": ("0", "0.0", "false"),
    # Its numbers mean the opposite from one maker to the next.
    "validity": ("invalid", "false"),
}
_RISES = pl.col("step") > 0
_EYES = {"l": "left", "r": "right", "left": "left", "right": "right"}


def read_table(
    path: str | Path, table: str | None = None, *, encoding: str | None = None
) -> pl.DataFrame:
    """A CSV, TSV, xlsx or Parquet file as a frame.

    With `table`, the name of one of a study's tables, the usual column names are recognised and
    the columns that it needs are checked. Without, columns keep their names.
    """
    sheet = load_sheet(Path(path), encoding)
    if sheet.cut:
        raise InputError(f"{path} is cut short. Copy it again from the original.")
    for message in sheet.warnings:
        warn(message)
    if table is not None:
        check_choice("table", table, SCHEMAS)
        part = table_part(sheet, Settings(), table)
        if part.counts_from_zero:
            warn(f"{path}: {RENUMBERED}")
        return part.tables[table]
    types = {name: kind for schema in SCHEMAS.values() for name, kind in schema.types.items()}
    return pl.DataFrame(
        _typed(sheet, name, name, types[name]) if name in types else sheet.inferred(name)
        for name in sheet.cells.columns
    )


def table_part(sheet: Sheet, settings: Settings, table: str | None = None) -> Part:
    table = table or guess_table(sheet, settings)
    if table is None:
        raise InputError(
            f"{sheet.path} is in no format that readgaze knows. As a table, its columns are "
            f"{_listed(sheet)}; fixations need a duration, and samples a time, x and y. "
            "Name them with --columns, such as --columns duration=FixDur,x=PosX."
        )
    if sheet.further_sheet:
        raise InputError(
            f"{sheet.path} has more rows of the same columns in its sheet {sheet.further_sheet!r}. "
            "Save each sheet that is to be read as a file of its own."
        )
    found = match_columns(sheet, table, settings)
    part = Part(sheet.path, f"a table of {table}", warnings=sheet.warnings)
    if renamed := [f"{theirs} as {ours}" for ours, theirs in found.items() if ours != theirs]:
        part.notes.append(f"In the {table} table, read {', '.join(renamed)}.")
    _require(sheet, table, found)
    part.columns = found
    if table == "words":
        sheet = with_spaces_before(sheet, found)
    if table == "fixations" and (other := other_events(sheet.cells)) is not None:
        if other.all():
            raise InputError(
                f"By its column {other.name}, {sheet.path} has no fixations, but saccades or "
                "other events. Give a table of fixations."
            )
        events = counted(other.sum(), "row is another event", "rows are other events")
        part.warnings.append(
            f"In the fixations table, {events} by the column {other.name}, and so not used."
        )
        sheet = sheet.filter(~other)

    types = SCHEMAS[table].types | {"end": pl.Float64()}
    ours_of = {theirs: ours for ours, theirs in found.items()}
    columns = {ours: _typed(sheet, theirs, ours, types[ours]) for ours, theirs in found.items()}
    for ours in filter(found.__contains__, SCHEMAS[table].keys):
        sheet.refuse(found[ours], columns[ours].is_null(), "every row needs a value here")
    if sheet.short_lines and {"x", "y"} <= found.keys():
        lost = (
            sheet.lines.is_in(sheet.short_lines)
            & columns["x"].is_not_null()
            & columns["y"].is_null()
        )
        sheet.refuse(found["y"], lost, "the row lacks a cell, so the others may have moved left")
    # In the file's order. A column that was passed over for one of our names steps aside.
    ordered = {
        ours_of.get(name) or (f"{name}_original" if name in found else name): (
            columns[ours_of[name]] if name in ours_of else sheet.inferred(name)
        )
        for name in sheet.cells.columns
    }
    frame = pl.DataFrame(ordered | columns)

    if table == "words":
        frame = completed_words(frame, part)
    elif table != "readers":
        frame = _completed_keys(frame, part, table)
    if table in ("trials", "readers"):
        keys = [key for key in SCHEMAS[table].keys if key in frame.columns]
        again = frame.select(~pl.struct(keys).is_first_distinct()).to_series()
        advice = f"a {table} table has one row for each {table[:-1]}, and this is a second"
        sheet.refuse(found.get("trial", found["reader"]), again, advice)
    if table == "samples":
        frame = _without_flagged_gaze(frame)
    if table in _TIMES:
        frame = _in_milliseconds(frame, sheet, table, found, settings)
    if sheet.cut and "trial" not in frame.columns:
        raise InputError(f"{sheet.path} is cut short. Copy it again from the original.")
    part.tables[table] = frame
    return whole_trials(part, frame) if sheet.cut else part


def eye_names(cells: pl.Series) -> pl.Series:
    """L, Left and LEFT as left. Other names stay."""
    names = cells.unique().drop_nulls()
    ours = {name: _EYES[name.lower()] for name in names if name.lower() in _EYES}
    return cells if all(name == eye for name, eye in ours.items()) else cells.replace(ours)


def trial_numbers(frame: pl.DataFrame, *keys: str) -> pl.Series:
    """Number each reader's trials from 1, starting a new one wherever a key changes."""
    numbered = frame.select(trial=pl.struct(keys).rle_id().over("reader").cast(pl.Int64) + 1)
    return numbered.to_series()


def numbered_by_label(frame: pl.DataFrame) -> pl.DataFrame:
    """Number each reader's trials from 1, in the order in which their `trial_label` first comes."""
    frame = frame.with_columns(trial=pl.int_range(pl.len()))
    frame = frame.with_columns(pl.col("trial").min().over("reader", "trial_label"))
    return frame.with_columns(pl.col("trial").rank("dense").over("reader").cast(WHOLE))


def _typed(sheet: Sheet, theirs: str, ours: str, kind: pl.DataType) -> pl.Series:
    if (
        ours == "trial"
        and not sheet.labels(theirs).unique().str.contains(r"^-?[\d.,]+([eE][-+]\d+)?$").all()
    ):
        return sheet.labels(theirs)
    if kind != LABEL:
        return sheet.whole_numbers(theirs) if kind == WHOLE else sheet.numbers(theirs)
    labels = sheet.labels(theirs)
    if ours in ("reader", "text", "word", "message"):
        return labels
    # R writes NA where nothing was excluded.
    labels = numbers.present(labels) if labels.is_in(numbers.MISSING).any() else labels
    return eye_names(labels) if ours == "eye" else labels


def _require(sheet: Sheet, table: str, found: dict[str, str]) -> None:
    needed = {
        "words": ["word", *(BOX_COLUMNS if found.keys() & BOX_COLUMNS else [])],
        "fixations": [
            *(["onset"] if "end" in found and "onset" in found else ["duration"]),
            *([] if "word_index" in found else ["x", "y"]),
        ],
        "samples": ["time", "x", "y"],
        "messages": ["reader", "trial", "time", "message"],
        "measures": ["reader", "word_index"],
        "trials": ["reader", "trial"],
        "readers": ["reader"],
    }[table]
    if table == "words" and sheet.has("width", "height"):
        needed = ["word"]
    if missing := [name for name in needed if name not in found]:
        raise InputError(
            f"{sheet.path} has no column {' or '.join(missing)}, which a table of {table} needs. "
            f"Its columns are {_listed(sheet)}. Name the right one with --columns "
            f"{missing[0]}=NAME."
            + " If it is the text of a screen, give its folder as --words."
            * (missing[0] == "word" and sheet.path.suffix.lower() == ".txt")
        )


def _completed_keys(frame: pl.DataFrame, part: Part, table: str) -> pl.DataFrame:
    if "reader" not in frame.columns:
        part.named_after_file = True
        frame = frame.with_columns(reader=FILE if FILE in frame else pl.lit(stem(part.path)))
        _refuse_unknown_readers(frame, part)
        part.notes.append(f"The {table} table has no reader column: each file is one reader.")
    elif table != "trials":
        place: list[str] = [name for name in ("trial", "text") if name in frame.columns]
        frame = frame.with_columns(one_spelling(frame, "reader", place))
    if "text" in frame.columns and table != "trials":
        frame = spelt_alike(frame, "text", "reader", "^trial$")
    if "trial" not in frame.columns:
        part.notes.append(
            f"The {table} table has no trial column: each run of one text is a trial."
        )
        part.trials_by_text = True
        keys = [name for name in ("reader", "text") if name in frame.columns]
        return frame.with_columns(trial_numbers(frame, *keys))
    if frame["trial"].dtype == LABEL:
        part.notes.append("Trials have names, kept in trial_label, and are numbered in row order.")
        part.named_trials = True
        frame = spelt_alike(frame, "trial", "reader")
        return numbered_by_label(frame.with_columns(trial_label="trial"))
    return frame


def _refuse_unknown_readers(frame: pl.DataFrame, part: Part) -> None:
    """A file without a reader column is one reader's, unless a column seems to name several."""
    for name in frame.columns:
        if (
            name in (*part.columns, "reader")
            or name.startswith(FILE)
            or frame[name].dtype.is_nested()
        ):
            continue
        runs = frame.select(pl.struct("reader", name).rle()).to_series().struct.field("value")
        several = frame["reader"].n_unique() < len(runs) <= frame.height / 3
        if not several or runs.is_duplicated().any() or _NO_READER.search(name):
            continue
        # Each of its values may have the same trials, or the same texts.
        again = [
            frame.n_unique(["reader", name, key]) >= 1.5 * frame.n_unique(["reader", key])
            and frame.n_unique(["reader", name, key]) > len(runs)
            for key in ("trial", "text")
            if key in frame.columns
        ]
        if _READER.search(name) or any(again):
            raise InputError(
                f"{part.path} has no column reader, but its column {name} seems to name several. "
                f'If so, give --columns "reader={name}". If not, add a column reader.'
            )


def _without_flagged_gaze(samples: pl.DataFrame) -> pl.DataFrame:
    for name in samples.columns:
        if codes := _LOST_IF.get(simplified(name).removeprefix("is").removeprefix("in")):
            lost = samples[name].cast(LABEL).str.to_lowercase().is_in(codes).fill_null(False)
            if lost.any() and not lost.all():
                samples = samples.with_columns(pl.when(~lost).then(pl.col("x", "y")))
    return samples


def _in_milliseconds(
    frame: pl.DataFrame, sheet: Sheet, table: str, found: dict[str, str], settings: Settings
) -> pl.DataFrame:
    """Apply the unit that a header or the user states, and refuse times that cannot be in ms."""
    units = {
        ours: split_unit(found[ours])[1] or settings.time_unit
        for ours in _TIMES[table]
        if ours in found
    }
    frame = frame.with_columns(
        (pl.col(ours) * MILLISECONDS[unit]).round(6)
        for ours, unit in units.items()
        if unit in ("s", "us")
    )
    if "end" in found:
        frame = frame.with_columns(duration=pl.col("end") - pl.col("onset"))
    # The shortest and longest that a typical step or duration can be.
    plausible = {"duration": (10, 20_000), "onset": (10, 60_000), "time": (0.2, 400)}
    for ours in (name for name in plausible if name in units and units[name] is None):
        step = pl.col(ours)
        if ours != "duration":
            step = step.sort().diff().over(TRIAL) if ours == "onset" else step.diff()
        # The onsets of two eyes come in pairs.
        usual = pl.col("step").quantile(0.75 if ours == "onset" else 0.5).alias("typical")
        if FILE in frame.columns:
            typicals = frame.select(FILE, step=step).filter(_RISES).group_by(FILE).agg(usual)
        else:
            some = frame[:10_000] if ours == "time" else frame.filter(reader=pl.first("reader"))
            typicals = some.select(step=step).filter(_RISES).select(usual)
        low, high = plausible[ours]
        for typical in typicals.filter(~pl.col("typical").is_between(low, high))["typical"]:
            unit, name = ("s", "seconds") if typical < low else ("us", "microseconds")
            raise InputError(
                f"{sheet.path}: column {found[ours]} {'is' if ours == 'duration' else 'steps by'} "
                f"about {typical:g}, which looks like {name}, not milliseconds. Say which with "
                f"--time-unit {unit} or --time-unit ms, or name the column {found[ours]}_{unit}."
            )
    return frame


def _listed(sheet: Sheet) -> str:
    names = [name[:40] for name in sheet.cells.columns]
    return ", ".join(map(repr, names[:30])) + (" and more" if len(names) > 30 else "")
