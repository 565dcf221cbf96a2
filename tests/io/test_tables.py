import gzip
import subprocess
import sys
import unicodedata
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import readgaze
from readgaze import InputError, ReadgazeWarning
from readgaze.io import files
from readgaze.io.tables import read_table
from readgaze.io.write import write_table

pytestmark = pytest.mark.filterwarnings("error::readgaze.ReadgazeWarning")

HEADER = ["text", "word_index", "word", "left", "top", "right", "bottom"]
WORDS = ["NA", "None", "null", ".", '"', '"Oh,', 'no"', '"Hi"', "'tis", "naïve’s", "1,5"]
ROWS = [["007", i, word, 10.5 * i, 0, 10.5 * i + 10.5, 20] for i, word in enumerate(WORDS, 1)]


def text_of(separator=",", decimal=".", quoting="escaped", header=HEADER):
    def cell(value):
        if not isinstance(value, str):
            return str(value).replace(".", decimal)
        if quoting == "escaped" and set(value) & {'"', separator}:
            return '"' + value.replace('"', '""') + '"'
        return f'"{value}"' if quoting == "unescaped" else value

    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *ROWS])


CLEAN = text_of()
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": text_of(";", ",").encode(),
    "tabs with bare quotes": text_of("\t", quoting="none").encode(),
    "quoted without escaping": text_of("\t", quoting="unescaped").encode(),
    "commas quoted without escaping": text_of(",", quoting="unescaped").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": text_of("\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "no last line feed": CLEAN[:-1].encode(),
    "title rows": f"Word boxes; study 2\nExported,2024-01-01,,,,,\n\n{CLEAN}".encode(),
    "100 title rows": ("Study 2, words\n" * 100 + text_of(";", ",")).encode(),
    "blank rows": CLEAN.replace("\n007,3", "\n\n,,,,,,\n  \n007,3").encode() + b"\n\n",
    "repeated header": CLEAN.replace("\n007,3", f"\n{','.join(HEADER)}\n007,3").encode(),
    "case and spaces": text_of(
        header=[f" {n.upper().replace('_', ' ')} " for n in HEADER]
    ).encode(),
    "empty last column": CLEAN.replace("\n", ",\n").encode(),
    "accents as macOS stores them": unicodedata.normalize("NFD", CLEAN).encode(),
    "spaces after separators": text_of("\t", quoting="none").replace("\t", "\t ").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it(way, tmp_path):
    (tmp_path / "boxes.csv").write_bytes(SAVED[way])
    words = read_table(tmp_path / "boxes.csv", "words")
    assert words.columns == HEADER
    assert words.rows() == [tuple(row) for row in ROWS]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_our_own_tables_read_back(suffix, tmp_path):
    words = ["=1+1", "'=x", "-", "@a", "'tis", "two\nlines", *WORDS]
    table = pl.DataFrame({"reader": "007", "word": words, "code": "01", "version": "1.10", "n": 2})
    table = table.with_columns(version=pl.Series(["1.1", *table["version"][1:]]), share=0.25)
    write_table(table, tmp_path / f"table{suffix}")
    assert read_table(tmp_path / f"table{suffix}").rows() == table.rows()


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a\"',;\t=-.1é ", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_words_read_back(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "words.csv"
    write_table(pl.DataFrame({"text": "t", "word": words, "word_index": 1}), path)
    assert read_table(path)["word"].to_list() == words


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('word\tn\n"Go\t1\nhome"\t2\n', [('"Go', 1), ('home"', 2)]),
        ('"word"\t"next"\n"""\t"""\n', [('"', '"')]),
        ('word,n\n"Go\nhome",1\n\nnow,2\n', [("Go\nhome", 1), ("now", 2)]),
        ("n,tags\n1,a;b;c\n2,d;e;f\n", [(1, "a;b;c"), (2, "d;e;f")]),
        ("n;cue\n1,5;a, b, c, d\n2,5;e, f, g, h\n", [(1.5, "a, b, c, d"), (2.5, "e, f, g, h")]),
        ('n,score\n1,0.5\n2,"1,200.5"\n', [(1, 0.5), (2, 1200.5)]),
        ("n;score\n1;0,5\n2;1 200,5\n", [(1, 0.5), (2, 1200.5)]),
        ("word,n\nthe,1\nthe,2\ntotal,3\n", [("the", 1), ("the", 2), ("total", 3)]),
    ],
)
def test_marks_inside_cells(text, rows, sample):
    assert read_table(sample.save("t.csv", text)).rows() == rows


def test_missing_values_from_r(sample):
    path = sample.save(
        "f.csv", '"","x","y","duration","excluded","age"\n"1",NA,2,200,NA,NA\n"2",3,4,90,NA,7\n'
    )
    fixations = read_table(path, "fixations")
    assert fixations.select("x", "excluded", "age").rows() == [(None, None, None), (3, None, 7)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,duration\n1,2,0.21\n1,2,0.25\n", "looks like seconds.*--time-unit s"),
        ("x,y,duration\n1,2,210000\n", "looks like microseconds"),
        ("x,y,onset,duration\n1,2,0.1,200\n1,2,0.4,200\n", "onset steps by about 0.3"),
        ("time,x,y\n0.01,1,2\n0.02,1,2\n", "looks like seconds"),
        ("fix_x,gaze_x,y,dur\n1,2,3,200\n", "'fix_x' and 'gaze_x' could each be x.*--columns"),
        ("x,x,y,dur\n1,2,3,200\n", "two columns named 'x'"),
        ("x;y;dur\n1;2;200\n1;2;1.234\n", "line 3, column dur.*decimal or group thousands"),
        ("x\ty\tdur\n1\t2\t200\n1\t2\t1.234\n", "decimal or group thousands"),
        ("Title\n\nx,y,dur\n1,2,200\n\n1,two,200\n", "line 6, column y: found 'two'"),
        ("x,y,dur\n1,2,200\n1,5,2,200\n", "line 3: 4 cells, but the header has 3"),
        ("reader,x,y,dur\n,1,2,200\n", "line 2, column reader: found nothing"),
        ("x,dur,eye\n1,200,L\n", "no column y.*--columns y=NAME"),
        ("a,b,c\n1,2,3\n", "no format that readgaze knows.*'a', 'b', 'c'"),
        (" \n", "is empty"),
        ('word,size\na,5"\n"""Oh,",1\n', "line 3: a quote is doubled here"),
        ('word,n\na"b,1\n"open,1,2\n', "line 3: 3 cells, but the header has 2"),
        ("reader,time,x,y\np,2,1,1\np,4,1,1\nTotal,6,2,2\n", "line 4: a row of totals"),
    ],
)
def test_what_is_doubtful_names_its_cause(text, message, sample):
    with pytest.raises(InputError, match=message):
        readgaze.read(sample.save("gaze.csv", text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y,duration\n1,2,1.25\n", {"time_unit": "s"}),
        ("X [px],Y [px],Duration (s)\n1,2,1.25\n", {}),
        ("x\ty\tdur\n1.000\t2.000\t1250\n", {}),
        ("x,y,start,end\n1,2,50,1300\n", {}),
        ("x;y;dur\n1,0;2;1.250\n", {}),
        ('x,y,dur\n1.0,2,"1,250"\n', {}),
        ("a,b,x,Len\n1,2,9,1250\n", {"columns": "x=a,y=b,duration=len"}),
    ],
)
def test_units_marks_and_chosen_columns(text, options, sample):
    words = sample.save("only.csv", "word\nHello\n")
    study = readgaze.read(sample.save("p7.csv", text), words=words, **options)
    assert study.fixations["text"].to_list() == ["only"]
    assert study.fixations.select("reader", "x", "y", "duration").rows() == [("p7", 1, 2, 1250)]


def test_a_misspelt_choice_of_column_is_refused(sample):
    with pytest.raises(InputError, match="No file has a column 'x_corected'"):
        readgaze.read(sample.write("table"), columns={"x": "x_corected"})


def test_short_rows_are_counted(sample):
    with pytest.warns(ReadgazeWarning, match=r"1 row has fewer cells.*line 3"):
        assert read_table(sample.save("t.csv", "a,b,c\n1,2,3\n4\n5,6,7\n"))["c"][1] is None


@pytest.mark.parametrize("word", ["酱柴奸铃酱柴奸铃酱柴奸铃酱柴奸", "−11.72", "±§¶", "Ã¸"])
def test_utf_8_is_never_taken_for_cp1252(word, sample):
    assert read_table(sample.save("w.csv", f"text,n,word\nt,1,{word}\n"))["word"][0] == word


def test_another_encoding_can_be_named(tmp_path):
    (tmp_path / "w.csv").write_bytes("text,word\nt,Привет\n".encode("cp1251"))
    assert readgaze.read(tmp_path / "w.csv", encoding="windows-1251").words["word"][0] == "Привет"


def test_words_numbered_from_zero_take_their_fixations_along(sample):
    words = sample.save("w.csv", "item,word_id,word\nt,0,a\nt,1,b\n")
    study = readgaze.read(sample.save("f.csv", "pp,item,word_id,dur\n1,t,1,200\n"), words=words)
    assert study.fixations.join(study.words, on=["text", "word_index"])["word"].to_list() == ["b"]


def test_trial_labels_become_numbers_in_order(sample):
    text = "pp,trial,item,x,y,dur\n1,z,a,1,1,99\n1,b,c,1,1,99\n2,b,c,1,1,99\n"
    fixations = readgaze.read(sample.save("f.csv", text)).fixations
    assert fixations.select("trial", "trial_label").rows() == [(1, "z"), (2, "b"), (1, "b")]


def test_limits(tmp_path, monkeypatch):
    filler = b"a,b,c\n" + b"0,0,0\n" * 10_000_000
    (tmp_path / "full.csv.gz").write_bytes(gzip.compress(filler, 6))
    with zipfile.ZipFile(tmp_path / "full.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", filler)
    for name in ("full.csv.gz", "full.xlsx"):
        with pytest.raises(InputError, match="unzips to more than 300 times"):
            readgaze.read(tmp_path / name)
    (tmp_path / "wide.csv").write_text(",".join(f"c{i}" for i in range(10_001)) + "\n", "utf-8")
    with pytest.raises(InputError, match="limit is 10,000"):
        readgaze.read(tmp_path / "wide.csv")
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit for one file"):
        readgaze.read(tmp_path / "wide.csv")


def test_a_clean_study_needs_no_slow_library(sample, tmp_path):
    sample.write("table")
    sample.save("readers.csv", "reader,group\np1,a\n")
    (tmp_path / "gaze.csv").rename(tmp_path / "fixations.csv")
    script = "import readgaze, sys; readgaze.read(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert not {"numba", "scipy", "joblib", "pandas"} & set(run.stdout.decode().split())


def study_with_trials(folder, first, second, trials):
    gaze = f"reader,trial,text,duration,word_index\np,{first},a,200,1\np,{second},b,200,1\n"
    (folder / "fixations.csv").write_text(gaze, encoding="utf-8")
    (folder / "trials.csv").write_text(f"reader,trial,condition\n{trials}", encoding="utf-8")
    return readgaze.read(folder)


def test_named_trials_are_matched_by_name_and_not_by_row(tmp_path):
    study = study_with_trials(tmp_path, "z", "y", "p,y,of b\np,z,of a\n")
    rows = study.trials.select("trial", "text", "condition").sort("trial").rows()
    assert rows == [(1, "a", "of a"), (2, "b", "of b")]


def test_names_of_trials_are_not_matched_with_numbers(tmp_path):
    with pytest.raises(InputError, match=r"trials\.csv names its trials"):
        study_with_trials(tmp_path, 1, 2, "p,practice,none\np,1,of a\np,2,of b\n")


def test_a_second_row_for_a_trial_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3, column trial.*one row for each trial"):
        study_with_trials(tmp_path, 1, 2, "p,1,first question\np,1,second question\n")


def test_each_screen_of_a_trial_has_its_conditions(tmp_path):
    study = study_with_trials(tmp_path, 1, 1, "p,1,long\n")
    assert study.trials.select("text", "condition").rows() == [("a", "long"), ("b", "long")]


def test_a_table_read_on_its_own_says_that_its_words_were_numbered_anew(tmp_path):
    (tmp_path / "words.csv").write_text("word_index,word\n0,a\n1,b\n", encoding="utf-8")
    with pytest.warns(ReadgazeWarning, match="raised by 1"):
        assert read_table(tmp_path / "words.csv", "words")["word_index"].to_list() == [1, 2]


@pytest.mark.parametrize("row", ["a,1\n", '"a,b",1\n'])
@pytest.mark.parametrize("after", [0, 50_000])
def test_a_long_row_far_down_is_refused(row, after, sample):
    path = sample.save("t.csv", "word,n\n" + row * 50_000 + "a,1,2\n" + row * after)
    with pytest.raises(InputError, match="line 50002: 3 cells"):
        read_table(path)
