"""The steps from a recording to its measures. Each takes a study and returns one.

Running a step again undoes its earlier work and that of the steps after it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

from readgaze.core.signatures import Parameters, Returned, chosen, keywords_for, public, writing_as
from readgaze.gaze.options import Aligning, Cleaning, Method

if TYPE_CHECKING:
    from polars import DataFrame

    from readgaze.core.study import Source, Study

Detector = Literal["velocity", "dispersion"]


def with_study_settings(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Read the function's source, and take the options that are not given from its settings.

    `analyze` also takes them from the history, so that it repeats what was done.
    """
    name, signature = function.__name__, inspect.signature(function)

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        from readgaze.io.read import as_study

        given = signature.bind(*arguments, **keywords).arguments
        study = given["source"] = as_study(given["source"])
        known = study.remembered if name == "analyze" else dict(study.settings)
        if label := study.step("label"):
            known = {**label.settings, **known}
        known |= {"method": known[name]} if name in known else {}
        options = keywords_for(function, known) | given
        with writing_as(name, bool(options.get("overwrite"))):
            return function(**options)  # type: ignore[call-arg]

    return call


@overload
def detect_fixations(samples: Source, method: Detector | None = None) -> Study: ...
@overload
def detect_fixations(samples: DataFrame, method: Detector | None = None) -> DataFrame: ...
@public()
def detect_fixations(
    samples: Source | DataFrame, method: Detector | None = None
) -> Study | DataFrame:
    """Find the fixations of each trial that has samples and no events, and choose one eye.

    `samples` is a study, which gives a study. A polars or pandas table of samples gives the table
    of each trial's and eye's fixations. Thresholds come from each trial's own noise.

    Example:
        >>> recording = readgaze.simulate("The cat sat on the mat.", record="samples")
        >>> readgaze.detect_fixations(recording).fixations["detector"][0]
        'velocity'

    Rules:
        velocity: A saccade exceeds 5 times the median speed, peaks above 7 times, and covers a
            tenth of a typical saccade. Fixations last 40 ms or more, and bridge a loss of up to 20
            ms.
        dispersion: A sample stays within 3 standard deviations of the noise from the running mean,
            and 3 times that vertically. One stray sample is forgiven. Fixations last 60 ms or more,
            and bridge a loss of up to 75 ms.
        Two eyes: A reader's eye is the one of which at least 5% more was tracked; else the one with
            a calibration error lower by at least 0.05°; else the right. A trial in which it has
            less than half the other's data uses the other.

    Columns:
        detector: Of a fixation that was found here, the method.
        blink: Whether one lies just `before` or `after` the fixation, or `both`.
        calibration_error: Of a trial: the mean error of the last validation, in degrees.
        data_loss: Of a trial: the share of the text's time with no position. Without samples, it is
            counted from the blinks.

    Args:
        method: By default velocity at 200 Hz and more, and dispersion below.
    """
    from readgaze.core.checks import checked
    from readgaze.gaze import pipeline
    from readgaze.gaze.events.detection import fixations_in
    from readgaze.io.read import as_study

    if hasattr(samples, "columns"):
        return fixations_in(checked(samples, "samples"), method)
    return pipeline.run(as_study(samples), detect=True, detector=method)


@public(Aligning)
@with_study_settings
def align(
    source: Source,
    *,
    method: Method = Aligning.align,
    keep_x: bool = Aligning.keep_x,
    strays: float = Aligning.strays,
    min_quality: float = Aligning.min_quality,
    gaze_scale: Sequence[float] = Aligning.gaze_scale,
    gaze_offset: Sequence[float] = Aligning.gaze_offset,
    corrections: str | Path | DataFrame | None = None,
    forget_corrections: bool = False,
) -> Study:
    """Give each fixation a line, a word and a confidence, or a reason why it has none.

    Example:
        >>> readgaze.align(study).fixations.select("line", "word_index", "confidence").height
        4032

    Rules:
        Kept words: With `drift`, a trial without coordinates or boxes keeps its recorded words.
        Confidence: It is the posterior to the power 0.7, normalised, less an allowance for slips.
            It loses 15% where neither the gaze's height nor the order of the lines bears it out.
        Strays: One on an earlier line makes no skips, so it is reading unless under about 130 ms.
            On a text of one line, only gaze that is off the text is excluded. A stray on the text
            keeps its `line`, as do fixations between words, and those of a trial that is rejected
            or too unsure.
        Pins: With corrections, `pinned` says which fixations have one. Others follow only in a run
            of four or more around a pin, and two pins in a run are all but decisive. Further lines
            follow if the trial was in doubt, or if two pins lie in a slip of a third of it. Three
            or more pins in a row move no more of their run.
        Outside the text: A trial is flagged so if over 60% of its gaze is more than 3 lines or 15
            characters away.
        Scale: It is not judged in gaze as noisy as a webcam's. A single trial is flagged if it is
            60% off. An error in y alone is no fault if the drift model has followed it. The study
            is refused if most trials are flagged for scale, and got no lines or are those of five
            readers or more.

    Args:
        method: As `align` of `analyze`.
        corrections: A corrections.csv, to add to those that the study has.
        forget_corrections: Drop the corrections that were made before.
    """
    from readgaze.gaze import pipeline
    from readgaze.io.corrections import with_corrections
    from readgaze.io.read import as_study

    study = with_corrections(as_study(source), corrections, forget_corrections)
    return pipeline.run(study, aligning=chosen(Aligning, locals() | {"align": method}))


@public()
@with_study_settings
def clean(source: Source, cleaning: Cleaning | None = None) -> Study:
    """Merge or exclude short, long and blink-side fixations. No row is dropped.

    Example:
        >>> cleaned = readgaze.clean(study, readgaze.Cleaning(min_duration=80))
        >>> cleaned.fixations.filter(excluded="too short")["duration"].max() < 80
        True

    Rules:
        Merging: Of two equally long fixations, the earlier counts as the longer. Merges are decided
            on the recorded durations, so a short neighbour can merge in turn and pass the sum on.
        Reasons: An earlier reason in `excluded` stands. A fixation that cleaning or measuring takes
            off its word keeps its place in `former_word_index` and `former_landing`.

    Args:
        cleaning: Which fixations. By default none.
    """
    from readgaze.gaze import pipeline
    from readgaze.io.read import as_study

    return pipeline.run(as_study(source), cleaning=cleaning or Cleaning())
