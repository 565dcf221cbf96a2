"""Write tables and study folders."""

import gzip
from pathlib import Path

import polars as pl

from readgaze.errors import InputError
from readgaze.formats.cells import escape_formulas
from readgaze.study.study import Study

TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx")
XLSX_MAX_ROWS = 1_048_575


def table_suffix(path: Path) -> str:
    """The format that a file's name asks for."""
    for suffix in TABLE_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot write {path.name}: end its name in {', '.join(TABLE_SUFFIXES)}.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write a table in the format of the path's suffix. Missing values are empty cells."""
    suffix = table_suffix(path)
    if suffix == ".parquet":
        frame.write_parquet(path)
    elif suffix == ".xlsx":
        _write_workbook(frame, path)
    elif suffix == ".csv.gz":
        with gzip.open(path, "wb", compresslevel=3) as file:
            file.write(_as_cells(frame).write_csv().encode())
    else:
        _as_cells(frame).write_csv(path, separator="\t" if suffix == ".tsv" else ",")


def _as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that stays text, and whole numbers without a decimal point."""
    nested = [column.name for column in frame if column.dtype.is_nested()]
    if nested:
        raise InputError(f"Column {nested[0]} holds lists, which a CSV file cannot. Drop it.")
    whole = [
        column.cast(pl.Int64)
        for column in frame
        if column.dtype.is_float() and ((column.floor() == column) & (column.abs() < 2.0**53)).all()
    ]
    return escape_formulas(frame.with_columns(whole))


def _write_workbook(frame: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    if frame.height > XLSX_MAX_ROWS:
        raise InputError(
            f"{path.name} would have {frame.height:,} rows and a sheet holds {XLSX_MAX_ROWS:,}. "
            "Write .csv or .parquet instead."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        # Even with these options, `write` would run a cell such as {=1+1}.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        frame.write_excel(workbook, sheet)


def write_study(study: Study, folder: Path) -> None:
    """Write each table of the study into the folder; samples, being many, as Parquet."""
    for name, frame in study.tables.items():
        write_table(frame, folder / f"{name}{'.parquet' if name == 'samples' else '.csv'}")
