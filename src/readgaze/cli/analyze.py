"""`readgaze analyze` and `readgaze demo`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from readgaze.cli.options import DEFAULT_READING, Flag, Inputs, OutFolder, Reading
from readgaze.events.options import Cleaning

_NO_CLEANING = Cleaning()


def analyze(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    align: Literal["drift", "keep", "nearest"] = "drift",
    keep_x: Flag = False,
    definitions: Literal["readgaze", "dataviewer"] = "readgaze",
    corrections: Path | None = None,
    regions: Path | None = None,
    keep_before_reading: Flag = False,
    strays: float = 0.5,
    min_quality: float = 0.6,
    intervals: Flag = False,
    seed: int = 0,
    cleaning: Annotated[
        Cleaning, Parameter(name="*", group="Cleaning", negative=())
    ] = _NO_CLEANING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Correct drift, put each fixation on a word, and write word measures and a report.

    Args:
        align: Correct the drift, keep the recorded word_index, or take plain box hits.
        keep_x: Never correct a horizontal offset.
        definitions: Whose definitions of the measures. Data Viewer's imply --keep-before-reading.
        corrections: The corrections.csv saved from the report, to pin and infer the rest again.
        regions: A table of text, region, first_word and last_word, to measure beside the words.
        keep_before_reading: Count the fixations made before the reader found the text's start.
        strays: Exclude a fixation whose p_stray exceeds this. 1 keeps them all.
        min_quality: A trial of lower quality is flagged, and gets no measures but expected_time.
        intervals: Add 95% intervals for the measures, from alignments drawn from the posterior.
        seed: Decides those draws.
    """
    from readgaze.workflows.analyze import analyze

    analysis = analyze(
        reading.read(inputs),
        out=out,
        align=align,
        keep_x=keep_x,
        definitions=definitions,
        corrections=corrections,
        regions=regions,
        cleaning=cleaning,
        keep_before_reading=keep_before_reading,
        strays=strays,
        min_quality=min_quality,
        intervals=intervals,
        seed=seed,
    )
    print(f"{analysis.summary()}\nOpen {out / 'report.html'}")


def demo(*, out: OutFolder = Path("readgaze-demo")) -> None:
    """Simulate a study with drift and analyse it. Needs no data."""
    from readgaze.workflows.demo import demo

    print(f"{demo(out=out).summary()}\nOpen {out / 'report.html'}")
