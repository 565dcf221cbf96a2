"""Whole commands beside another version of readgaze, in turns, with the best of several runs.

    python benchmarks/other_version.py SRC [--only NAME ...] [--large]

SRC is the other version's src folder. --large adds two commands that may take it minutes.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asc_speed import SOURCES, enlarged
from commands import SIZES, make_inputs
from common import DATA, hardware, print_table

ENGLISH = ("--language", "en")


def seconds(arguments, out, **environment):
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    command = [sys.executable, "-m", "readgaze", *arguments, "--out", out / "result"]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return time.perf_counter() - started


def first_run_extra(arguments, out, **environment):
    with tempfile.TemporaryDirectory() as cache:
        first, second = (
            seconds(arguments, out, NUMBA_CACHE_DIR=cache, **environment) for _ in range(2)
        )
    return first - second


def large_asc(folder):
    enlarged(SOURCES["one eye"], folder / "large.asc", 150e6)
    return folder / "large.asc"


def simulated(folder, size):
    """Without run.json, which an older version may not know."""
    if not (folder := folder / size).exists():
        folder.mkdir()
        make_inputs(folder, *SIZES[size][:3], 100)
        for path in folder.glob("*/run.json"):
            path.unlink()
    return folder


def analysed_by(src, folder):
    """A results folder that both versions open as one."""
    seconds(["analyze", folder / "raw"], folder / "theirs", PYTHONPATH=src)
    return folder / "theirs/result"


def work(folder, src):
    """Each name has a function that makes the input and gives the command."""
    return {
        "convert preview": lambda: ["convert", *sorted(DATA.glob("preview/experiment/*.gz"))],
        "convert 150 MB": lambda: ["convert", large_asc(folder)],
        "skips train": lambda: ["skips", "train", DATA / "geco", "--features=paper", "--l1=15"],
        "hmm text --paper": lambda: [
            *("hmm", "text", simulated(folder, "usual") / "samples", "--paper", *ENGLISH)
        ],
        "first demo": lambda: ["demo"],
        "large hmm text": lambda: ["hmm", "text", simulated(folder, "large") / "samples", *ENGLISH],
        "large states evaluate": lambda: [
            *("states", "evaluate", analysed_by(src, simulated(folder, "large"))),
            *("--target=fatigue", *ENGLISH),
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("src")
    parser.add_argument("--only", nargs="+", default=[""], help="how the names start")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    print(hardware(), "\n")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, command in work(Path(folder), options.src).items():
            large = name.startswith("large")
            if not name.startswith(tuple(options.only)) or large > options.large:
                continue
            measure = first_run_extra if name == "first demo" else seconds
            arguments, out = command(), Path(folder, "out")
            runs = [
                (measure(arguments, out, PYTHONPATH=options.src), measure(arguments, out))
                for _ in range(1 if large else 3)
            ]
            theirs, ours = map(min, zip(*runs, strict=True))
            rows.append([name, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}×"])
    print_table(["Seconds", "Other version", "This one", "Faster"], rows)


if __name__ == "__main__":
    main()
