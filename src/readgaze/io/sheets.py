"""One table of a file (delimited text, a workbook or Parquet) before its columns have meaning."""

import io
import re
import zipfile
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from readgaze.core.checks import as_labels, finite_or_null
from readgaze.core.errors import InputError
from readgaze.core.wording import counted
from readgaze.io import numbers
from readgaze.io.cells import unescape_formulas
from readgaze.io.delimited import HEADER_WITHIN, Header, find_header, header_row, split_cells
from readgaze.io.files import check_size, decode, read_bytes
from readgaze.io.unread import refuse_unread_file

PARQUET, XLSX, XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_MOST_LEVELS = 12
_UNGROUP = (
    "the mark could be decimal or group thousands. Save numbers without grouping, or with other "
    "than 3 decimals"
)


@cache
def simplified(name: str) -> str:
    """A column name without regard to letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    cells: pl.DataFrame
    """Text, unless the file has types of its own."""
    lines: pl.Series
    """Each row's line in the file."""
    preamble: list[str] = field(default_factory=list)
    separator: str | None = None
    cut: bool = False
    short_lines: list[int] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    further_sheet: str | None = None
    """Another of the workbook, with the same columns and other rows."""

    @property
    def warnings(self) -> list[str]:
        short = self.lines.filter(self.lines.is_in(self.short_lines))
        return self.remarks + [
            f"{self.path}: {counted(len(short), 'row has', 'rows have')} fewer cells than the "
            f"header (first on line {line}). Their last cells were taken to be empty."
            for line in short[:1]
        ]

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that there is. An exact match wins."""
        for name in names:
            if name in self.cells.columns:
                return name
            if alike := self._by_simple_name.get(simplified(name)):
                # Experiment Builder adds a Trial_Index_ beside Data Viewer's TRIAL_INDEX.
                alike = [other for other in alike if other.lower() == name.lower()] or alike
                if len(alike) > 1:
                    raise InputError(
                        f"{self.path}: the columns {' and '.join(map(repr, alike))} could both be "
                        f"{name}. Rename or remove one."
                    )
                return alike[0]
        return None

    def has(self, *names: str) -> bool:
        return all(simplified(name) in self._by_simple_name for name in names)

    def need(self, *names: str, advice: str = "Export the file again with that column.") -> str:
        found = self.find(*names)
        if found is None:
            raise InputError(f"{self.path} has no column {' or '.join(names)}. {advice}")
        return found

    def filter(self, keep: pl.Series) -> "Sheet":
        return replace(self, cells=self.cells.filter(keep), lines=self.lines.filter(keep))

    def labels(self, column: str) -> pl.Series:
        """Trimmed text with composed accents, null only where the cell is empty."""
        cells = self.cells[self.need(column)]
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            raise InputError(f"{self.path}: column {column} holds {cells.dtype}, not text.")
        cells = as_labels(cells)
        if (
            not (cells.unique() if len(cells) > 1000 else cells)
            .str.contains(r"^\s|[\s\x00]$|^$|\p{M}")
            .any()
        ):
            return cells
        return (
            cells.str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC").replace("", None)
        )

    def optional_labels(self, *names: str) -> pl.Series | None:
        return self.labels(column) if (column := self.find(*names)) else None

    def numbers(self, column: str) -> pl.Series:
        """Floats, null where missing. Any other cell is an error."""
        cells = self.cells[self.need(column)]
        if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
            return finite_or_null(cells.cast(pl.Float64))
        if cells.dtype != pl.String:
            cells = self.labels(column)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or (
            self.separator != "," and cells.str.contains(numbers.MAYBE_GROUPED).any()
        ):
            cells = numbers.present(cells)
            mark = self._decimal_mark(cells)
            values = numbers.respelt(cells, mark).cast(pl.Float64, strict=False)
            self.refuse(column, values.is_null() & cells.is_not_null(), "expected a number")
        self.refuse(column, numbers.taken_for_decimals(cells, values), _UNGROUP)
        return finite_or_null(values)

    def whole_numbers(self, column: str) -> pl.Series:
        if (cells := self.cells[self.need(column)]).dtype == pl.String:
            plain = cells.cast(pl.Int64, strict=False)
            if plain.null_count() == cells.null_count():
                return plain
        values = self.numbers(column)
        self.refuse(column, (values % 1 != 0) | (values.abs() > 2**53), "expected a whole number")
        return values.cast(pl.Int64)

    def inferred(self, column: str) -> pl.Series:
        """A column that readgaze does not know."""
        cells = self.cells[column]
        if cells.dtype != pl.String or self.path.suffix == ".parquet":
            return cells
        cells = self.labels(column)
        if self.separator == "," or numbers.is_text(cells) or not cells.str.contains("[.,]").any():
            return numbers.inferred(cells)
        if not self._marks and self._doubtful(cells).any():
            return cells
        return numbers.inferred(cells, self._usual_mark)

    def variable(self, column: str) -> pl.Series:
        """A trial's or reader's variable, as text with null for missing and a decimal point."""
        cells = self.labels(column).replace([".", "n/a"], None)
        is_decimal = self.inferred(column).dtype == pl.Float64
        return numbers.respelt(cells, self._usual_mark) if is_decimal else cells

    def filled(self, column: str, values: pl.Series) -> pl.Series:
        """The values read from `column`, none of which may be missing."""
        self.refuse(column, values.is_null(), "every row needs a value here")
        return values

    def refuse(self, column: str, wrong: pl.Series, advice: str) -> None:
        if wrong.any():
            row, column = wrong.arg_true()[0], self.need(column)
            cell = self.cells[column][row]
            found = "nothing" if cell is None else repr(cell)[:80]
            raise InputError(
                f"{self.path}, line {self.lines[row]}, column {column}: found {found}; {advice}."
            )

    def _decimal_mark(self, cells: pl.Series) -> str:
        marks = numbers.decimal_marks(cells.to_frame()) or self._marks
        if len(marks) == 1:
            return next(iter(marks))
        self.refuse(cells.name, self._doubtful(cells), _UNGROUP)
        return "," if cells.str.contains(",", literal=True).any() else "."

    def _doubtful(self, cells: pl.Series) -> pl.Series:
        """1.234 beside 987 may be thousands; where all have three decimals, it is not."""
        doubtful = cells.str.contains(numbers.MAYBE_GROUPED)
        if self.separator in (",", None):
            return doubtful & cells.str.contains(",", literal=True)
        return doubtful & bool(doubtful.any() and cells.str.contains(r"^-?\d{1,3}$").any())

    @property
    def _usual_mark(self) -> str:
        return "," if self.separator != "," and self._marks == {","} else "."

    @cached_property
    def _marks(self) -> set[str]:
        return numbers.decimal_marks(self.cells)

    @cached_property
    def _by_simple_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.cells.columns:
            found.setdefault(simplified(name), []).append(name)
        return found


def load_sheet(path: Path, encoding: str | None = None) -> Sheet:
    content, cut = read_bytes(path)
    refuse_unread_file(path, content)
    if content.startswith(PARQUET):
        return _from_parquet(path, content)
    if content.startswith((XLSX, XLS)):
        return _from_workbook(path, content)
    text = decode(content[: content.rfind(b"\n") + 1] if cut else content, path, encoding)
    del content
    return sheet_from_text(path, text, cut)


def sheet_from_text(
    path: Path, text: str, cut: bool = False, names: list[str] | None = None
) -> Sheet:
    """`names` are the columns of tab-separated text that has no header."""
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    header = find_header(text) if names is None else Header("\t", -1, names, [])
    cells, short = split_cells(text, header, path)
    if short and short[-1] == cells.height - 1 and not text.endswith("\n"):
        cells, short, cut = cells.head(-1), short[:-1], True
    sheet = _tidied(path, header.names, cells, header.line + 2)
    for row in _shifted_rows(cells, short)[:1]:
        raise InputError(
            f"{path}, line {header.line + row + 2}: a cell is missing, and those after it seem to "
            "have moved left. Give the row a cell for each column, even if empty."
        )
    return replace(
        sheet,
        cells=unescape_formulas(sheet.cells) if "'" in text else sheet.cells,
        preamble=header.preamble,
        separator=header.separator,
        cut=cut,
        short_lines=[header.line + row + 2 for row in short],
    )


def _shifted_rows(cells: pl.DataFrame, short: list[int]) -> list[int]:
    """The short rows whose last cells are like those of the next column, and unlike their own.

    If most short rows are in order, the file just leaves out the empty cells at a row's end.
    """
    if not short or 2 * len(short) > cells.height:
        return []
    rows, whole = cells[short], cells.filter(~pl.int_range(pl.len()).is_in(short))

    def fits(column: int, usual: int, leniently: bool = False) -> pl.Series:
        values, known = rows.to_series(column), whole.to_series(usual)
        ours, theirs = (
            side.str.replace(",", ".").cast(pl.Float64, strict=False) for side in (values, known)
        )
        if not theirs.count():
            is_free_text = leniently and known.n_unique() > _MOST_LEVELS
            return values.is_in(known.implode()).fill_null(False) | (ours.is_null() & is_free_text)
        low, high = theirs.drop_nulls().sort().gather([0, -1])
        leeway = (high - low) / 2 * leniently
        return ours.is_between(low - leeway, high + leeway).fill_null(False)

    moved = pl.repeat(False, len(short), eager=True)
    onward = rows.to_series(-2).is_not_null() if cells.width > 1 else moved
    for column in reversed(range(cells.width - 1)):
        if not (onward := onward & fits(column, column + 1)).any():
            break
        moved |= onward & ~fits(column, column, leniently=True)
    return pl.Series(short).filter(moved).to_list() if 2 * moved.sum() >= len(short) else []


def _tidied(path: Path, names: list[str], cells: pl.DataFrame, first_line: int) -> Sheet:
    """Name the columns, and leave out blank rows and columns, and repeats of the header."""
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(names, cells, strict=True), 1):
        if name in columns and not column.equals(columns[name]):
            raise InputError(f"{path} has two columns named {name!r}. Rename or remove one.")
        if name or (column.str.strip_chars() != "").any():
            columns[name or f"column_{number}"] = column
    if not columns:
        raise InputError(f"{path} is empty.")
    sheet = Sheet(path, pl.DataFrame(columns), pl.int_range(cells.height, eager=True) + first_line)
    first = sheet.cells.to_series()
    suspect = first.is_null() | (first == first.name) | first.str.contains(r"^\s*$")
    if (suspects := suspect.arg_true()).is_empty():
        return _checked_for_totals(sheet)
    trimmed = {name: pl.nth(at).fill_null("").str.strip_chars() for at, name in enumerate(columns)}
    unused = sheet.cells[suspects].select(
        pl.all_horizontal(cell == "" for cell in trimmed.values())
        | pl.all_horizontal(cell == name for name, cell in trimmed.items())
    )
    keep = pl.repeat(True, cells.height, eager=True).scatter(suspects, ~unused.to_series())
    return _checked_for_totals(sheet.filter(keep))


def _checked_for_totals(sheet: Sheet) -> Sheet:
    """Refuse a last row of sums, which could pass for a reader named Total."""
    if sheet.cells.height > 2 and re.search(r"(?i)\b(total|sum)\b", sheet.cells[-1, 0] or ""):
        values = sheet.cells.select(pl.all().str.replace(",", ".").cast(pl.Float64, strict=False))
        sums = zip(values.head(-1).sum().row(0), values.row(-1), strict=True)
        # One column could add up by chance, as word numbers 1, 2 and 3 do.
        if sum(bool(total) and total == last for total, last in sums) > 1:
            raise InputError(f"{sheet.path}, line {sheet.lines[-1]}: a row of totals. Remove it.")
    return sheet


def _from_parquet(path: Path, content: bytes) -> Sheet:
    try:
        scan = pl.scan_parquet(content)
        check_size(path, scan.select(pl.len()).collect().item() * len(scan.collect_schema()) * 2)
        cells = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}") from None
    return Sheet(path, cells, pl.int_range(1, cells.height + 1, eager=True))


def _from_workbook(path: Path, content: bytes) -> Sheet:
    import fastexcel

    try:
        if content.startswith(XLSX):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_size(path, sum(item.file_size for item in archive.infolist()), len(content))
        book = fastexcel.read_excel(content)
        pages = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except InputError:
        raise
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}") from None
    pages = {name: page for name, page in pages.items() if page.height and page.width}
    if not pages:
        raise InputError(f"{path} is empty.")
    name = max(pages, key=lambda name: pages[name].height * pages[name].width)
    page = pages[name]
    rows = [[(cell or "").strip() for cell in row] for row in page.head(HEADER_WITHIN).rows()]
    line = header_row(rows)
    sheet = _tidied(path, rows[line], page.slice(line + 1), line + 2)
    several = f"{path} has {len(pages)} sheets. Only the largest, {name!r}, was read."
    preamble = ["\t".join(row) for row in rows[:line]]
    further = next((other for other in pages if _goes_on(pages[other], page, line)), None)
    remarks = [several] * (len(pages) > 1)
    return replace(sheet, preamble=preamble, remarks=remarks, further_sheet=further)


def _goes_on(other: pl.DataFrame, page: pl.DataFrame, header: int) -> bool:
    if other is page or page.row(header) not in other.head(HEADER_WITHIN).rows():
        return False
    known = other.hash_rows().is_in(page.hash_rows().implode())
    return 2 * known.sum() <= len(known)
