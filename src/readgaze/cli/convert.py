"""`readgaze convert`."""

from dataclasses import asdict
from typing import Literal

from readgaze.cli.options import DEFAULT_READING, Inputs, OutFolder, Reading


def convert(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    to: Literal["study", "bids"] = "study",
    reading: Reading = DEFAULT_READING,
) -> None:
    """Turn files of any format into a study folder, with a row for each fixation of each eye.

    Args:
        to: Write a study folder, or a BIDS dataset.
    """
    from readgaze.workflows.convert import convert

    study = convert(inputs, out=out, to=to, **asdict(reading))
    tables = ", ".join(f"{table.height:,} {name}" for name, table in study.tables.items())
    print(f"Wrote {tables} to {out}\nIts run.json notes what was read, chosen and left out.")
