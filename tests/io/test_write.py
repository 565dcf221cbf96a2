import datetime
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import readgaze
from readgaze import InputError
from readgaze.io.tables import read_table
from readgaze.io.write import TABLE_SUFFIXES, XLSX_MAX_ROWS, write_table

WORDS = ["=1+1", "{=1+1}", "'=1+1", "'tis", "-", "NA", "null", ".", '"', "a,b", "שלום", "007"]
TABLE = pl.DataFrame(
    {"reader": "007", "word": WORDS, "duration": [200.0, None, 0.125] * 4, "=header": range(12)}
)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_comes_back_as_it_was(tmp_path, suffix):
    write_table(TABLE, tmp_path / f"table{suffix}")
    assert_frame_equal(read_table(tmp_path / f"table{suffix}"), TABLE)


def test_the_cells_of_a_csv_file(tmp_path):
    frame = pl.DataFrame(
        {"word": ["=1+1", "-"], "whole": [200.0, float("nan")], "part": [-0.5, None]}
        | {"wait": [datetime.timedelta(seconds=2), None]}
    )
    write_table(frame, tmp_path / "table.csv")
    assert (
        tmp_path / "table.csv"
    ).read_bytes() == b"word,whole,part,wait\n'=1+1,200,-0.5,PT2S\n-,,,\n"


def test_a_workbook_holds_no_formula_or_link_and_headers_may_differ_in_case_alone(tmp_path):
    frame = pl.DataFrame({"note": ["=1+1", "{=1+1}", "https://example.org"], "Note": [1, 2, 3]})
    write_table(frame, tmp_path / "table.xlsx")
    with zipfile.ZipFile(tmp_path / "table.xlsx") as workbook:
        sheet = workbook.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert_frame_equal(read_table(tmp_path / "table.xlsx"), frame)


@pytest.mark.parametrize(
    ("frame", "name", "message"),
    [
        (TABLE, "table.doc", "end its name in .csv"),
        (pl.DataFrame({"answers": [[1, 2]]}), "table.csv", "Column answers"),
        (pl.DataFrame({"picture": [b"\xff"]}), "table.xlsx", "Column picture"),
        (pl.select(n=pl.int_range(XLSX_MAX_ROWS + 1)), "table.xlsx", "1,048,576 rows"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, frame, name, message):
    with pytest.raises(InputError, match=message):
        write_table(frame, tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_running_out_of_space_is_an_os_error(tmp_path, suffix):
    """The command reports an OSError in one line, and any other error with a traceback."""
    resource = pytest.importorskip("resource")
    frame = pl.DataFrame({"x": np.random.default_rng(0).random(2000)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        try:
            write_table(frame, tmp_path / f"table{suffix}")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_the_large_tables_of_results_come_back_as_they_were(tmp_path):
    study = readgaze.simulate({"007": " ".join(WORDS) + " 1e3 is the end."}, readers=2, seed=1)
    fixations = study.fixations.with_columns(
        pl.col("reader").str.replace(r"^\D*", "0"), note=pl.lit("=A1"), code=pl.lit("01")
    )
    made = readgaze.analyze(readgaze.Study(words=study.words, fixations=fixations), out=tmp_path)
    untouched = readgaze.read(tmp_path)
    assert_frame_equal(untouched.fixations, made.fixations)
    # A file cannot tell the type of an empty column.
    assert_frame_equal(untouched.measures.drop("blink"), made.measures.drop("blink"))
    assert untouched.measures["word"].to_list()[: len(WORDS)] == WORDS
    assert untouched.fixations.select("note", "code").row(0) == ("=A1", "01")
