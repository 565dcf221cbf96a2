"""Peak memory of `analyze` and `convert` as readers are added.

Each reader is a real recording, repeated on a running clock until it has 100 MB, which is 45
minutes at 1000 Hz. The figure is the largest peak of any one process.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import polars as pl
from asc_speed import SOURCES, enlarged
from common import hardware, print_table
from timed_command import run_python


def peak_of_one_process(*arguments: object) -> str:
    seconds, peak, _ = run_python("-m", "readgaze", *arguments, combine=max)
    return f"{peak:,.0f} MB, {seconds:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, nargs="+", default=[2, 20])
    parser.add_argument("--megabytes", type=float, default=100)
    options, source, rows = parser.parse_args(), SOURCES["one eye"], []
    with tempfile.TemporaryDirectory() as scratch:
        recording, study, results = (Path(scratch, name) for name in ("one", "study", "results"))
        enlarged(source, recording, options.megabytes * 1e6)
        for readers in options.readers:
            folder = Path(scratch, str(readers))
            shutil.copytree(source.parent, folder, ignore=shutil.ignore_patterns("*.asc"))
            for reader in range(readers):
                shutil.copyfile(recording, folder / f"p{reader}.asc")
            runs = [
                ("convert", folder, study),
                ("analyze", folder, results),
                ("analyze", study, results),
            ]
            peaks = [peak_of_one_process(name, given, "--out", out) for name, given, out in runs]
            assert pl.read_csv(results / "reader_summary.csv").height == readers
            rows.append([readers, f"{readers * options.megabytes / 1000:g} GB", *peaks])
    print(hardware(), end="\n\n")
    print_table(
        ["Readers", "ASC", "`convert`", "`analyze`", "`analyze` of the converted folder"], rows
    )


if __name__ == "__main__":
    main()
