"""What the exports of screen-recording trackers share: one long table, divided by stimulus."""

import re

import polars as pl

from readgaze.core.wording import counted
from readgaze.io.files import stem
from readgaze.io.parts import TRIAL, Part, whole_trials
from readgaze.io.sheets import Sheet
from readgaze.io.tables import trial_numbers


def stated(preamble: list[str], *keys: str) -> str | None:
    """The value of a line such as `Subject: P105` above the table."""
    pattern = re.compile(rf'[#\s"]*(?:{"|".join(keys)}):[\s,;"]*(.*?)[\s,;"]*', re.IGNORECASE)
    return next((m[1] for line in preamble if (m := pattern.fullmatch(line)) and m[1]), None)


def trial_rows(
    sheet: Sheet,
    part: Part,
    reader: pl.Series | str | None,
    stimulus: pl.Series | None,
    session: pl.Series | None = None,
) -> pl.DataFrame:
    """Each row's reader, trial and text. A row on no stimulus is in no trial, unless all are."""
    part.numbered_here, part.named_after_file = True, reader is None
    rows = sheet.lines.to_frame("line").with_columns(
        reader=pl.lit(stem(sheet.path) if reader is None else reader).fill_null(stem(sheet.path)),
        text=pl.lit(stimulus).cast(pl.String),
        session=pl.lit(session),
    )
    rows = rows.with_columns(trial_numbers(rows, "reader", "session", "text"))
    if rows["text"].null_count() < rows.height:
        named = pl.when(pl.col("text").is_not_null()).then("trial")
        rows = rows.with_columns(named.rank("dense").over("reader").cast(pl.Int64))
    return rows


def completed(
    part: Part,
    sheet: Sheet,
    rows: pl.DataFrame,
    fixations: pl.DataFrame | None = None,
    samples: pl.DataFrame | None = None,
) -> Part:
    """Put the tables into the part."""
    inside = rows.drop_nulls("trial")
    if between := rows.height - inside.height:
        part.notes.append(
            f"{sheet.path.name}: {counted(between, 'row')} on no stimulus are not used."
        )
    trials = inside.unique(TRIAL, keep="first", maintain_order=True).select(*TRIAL, "text")
    for name, table in (("trials", trials), ("fixations", fixations), ("samples", samples)):
        if table is not None and (kept := table.drop_nulls("trial")).height:
            part.tables[name] = kept
    return whole_trials(part, inside) if sheet.cut else part
