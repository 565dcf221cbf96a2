"""Time of a folder of 2,800 small tables, against the same rows in one file of that kind.

The rows are Provo's fixations, with a file for each trial. `read` is timed in this process, best of
several, and the `analyze` command as a whole.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

import polars as pl
from common import DATA, hardware, print_table
from timed_command import run_command

import readgaze

REPORT = {
    "reader": "RECORDING_SESSION_LABEL",
    "trial": "TRIAL_INDEX",
    "text": "item",
    "duration": "CURRENT_FIX_DURATION",
    "x": "CURRENT_FIX_X",
    "y": "CURRENT_FIX_Y",
    "word_index": "CURRENT_FIX_INTEREST_AREA_ID",
}
KINDS = {
    "CSV": "gaze{number}.csv",
    "TSV": "gaze{number}.tsv",
    "Parquet": "gaze{number}.parquet",
    "Data Viewer": "gaze{number}.txt",
    "Data Viewer, UTF-16": "gaze{number}.xls",
    "CSV, a folder a reader": "{reader}/trial{trial}.csv",
}


def write(rows: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        rows.write_parquet(path)
    elif path.suffix in (".csv", ".tsv"):
        rows.write_csv(path, separator="," if path.suffix == ".csv" else "\t")
    else:
        text = rows.rename(REPORT).write_csv(separator="\t", null_value=".")
        path.write_text(text, encoding="utf-16" if path.suffix == ".xls" else "utf-8")


def read_seconds(folder: Path) -> float:
    start = time.process_time()
    readgaze.read(folder)
    return time.process_time() - start


def analyze_seconds(folder: Path) -> float:
    before = os.times()
    run_command("analyze", folder, "--out", folder.with_suffix(".out"))
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2800)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--no-analyze", action="store_true")
    options = parser.parse_args()
    fixations = readgaze.read(DATA / "provo").fixations
    trials, rows = fixations.partition_by("reader", "trial")[: options.files], []
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as root:
            folders = one, many = Path(root, "one"), Path(root, "many")
            for folder in folders:
                folder.mkdir()
                shutil.copy(DATA / "provo/words.csv", folder)
            write(pl.concat(trials), one / f"gaze{Path(KINDS[kind]).suffix}")
            for number, trial in enumerate(trials):
                write(trial, many / KINDS[kind].format(number=number, **trial.row(0, named=True)))
            runs = [list(map(read_seconds, folders)) for _ in range(3)]
            times = {"`read`": list(map(min, zip(*runs, strict=True)))}
            if not options.no_analyze:
                times["`readgaze analyze`"] = list(map(analyze_seconds, folders))
        rows += [
            [kind, work, f"{whole:.2f}", f"{apart:.2f}", f"{apart / whole:.1f}×"]
            for work, (whole, apart) in times.items()
        ]
    print(f"{hardware()}\n\n{len(trials):,} files, {sum(map(len, trials)):,} rows\n")
    print_table(["Kind", "Work", "One file, CPU s", "The folder, CPU s", "Ratio"], rows)


if __name__ == "__main__":
    main()
