"""Options of the hidden Markov models. Apart from the models, so that --help loads quickly."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from readgaze.core.errors import InputError, check_number, check_seed, check_whole
from readgaze.text.screen import Layout

Level = Literal["samples", "fixations", "words"]
"""What is observed: gaze samples, the positions of fixations, or the words that they were on."""
MOST_READERS = 1000
"""In a study that a plan simulates."""


@dataclass(frozen=True)
class Stopping:
    """When a fit stops.

    Args:
        max_iter: The most iterations of the fit.
        tol: Stop once an iteration gains less log-likelihood than this per observation.
    """

    max_iter: int = 200
    tol: float = 1e-5

    def __post_init__(self) -> None:
        check_whole("max_iter", self.max_iter)
        check_number("tol", self.tol)


@dataclass(frozen=True, kw_only=True)
class Fitting(Stopping):
    """How a model is fitted to a study.

    Args:
        level: What to model. By default the words that fixations are on, or else samples.
        properties: Further numeric columns of the words to model, with commas between.
    """

    paper: bool
    level: Level | None
    properties: str | Sequence[str]
    language: str | None


@dataclass(frozen=True, kw_only=True)
class TextSetting:
    """How a text becomes words in boxes.

    Args:
        layout: How to set words that have no boxes.
        language: The texts' language, such as en. By default the words' column, or else a guess.
        encoding: Of text files that are not UTF-8, UTF-16 or cp1252.
    """

    layout: Layout | None
    language: str | None
    encoding: str | None

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self) | {"layout": asdict(self.layout or Layout())}


@dataclass(frozen=True, kw_only=True)
class Simulation(TextSetting):
    """A simulated study.

    Args:
        readers: How many readers to simulate.
        seed: The same seed gives the same study.
    """

    readers: int
    seed: int

    def __post_init__(self) -> None:
        check_whole("readers", self.readers)
        check_seed(self.seed)


@dataclass(frozen=True, kw_only=True)
class Tracker:
    """A simulated eye tracker.

    Args:
        record: What the tracker writes.
        rate: Samples a second. By default the model's own rate, or else 500.
        noise: Standard deviation in pixels of each fixation's or sample's error, on each axis.
        drift: Standard deviation in pixels of each trial's vertical offset, of its change along a
            line, and of its change down the page.
        loss: The share of fixations or samples that have no position. Samples are lost in blinks.
    """

    record: str = "fixations"
    rate: float | None = None
    noise: float = 5.0
    drift: float = 0.0
    loss: float = 0.0

    def __post_init__(self) -> None:
        check_number("noise", self.noise)
        check_number("drift", self.drift)
        if not 0 <= self.loss < 1:
            raise InputError(f"loss is {self.loss}; give a share, from 0 to below 1.")
        if self.rate is not None:
            check_number("rate", self.rate, 1, 5000)
        if self.rate is not None and self.record != "samples":
            raise InputError("rate applies to samples. Add --record samples, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class Plan(TextSetting):
    """The simulated studies of a plan.

    Args:
        readers: Numbers of readers at which to compare the default model with plain EM. The number
            needed is searched for in any case.
        noise: Standard deviations to try, in pixels. By default 0.5, 1.5 and 3 characters.
        repeats: Studies to simulate for each setting.
        precision: The relative error of a word's dwell time to aim for.
        truth: reading for simulated adult readers, or paper for Volkovich's experiment, with its
            random matrix.
        observations: Samples from each reader. By default a whole reading, or with --truth paper
            300.
        seed: The same seed gives the same plan.
    """

    readers: Sequence[int] = ()
    noise: Sequence[float]
    repeats: int = 5
    precision: float = 0.2
    truth: str
    observations: int | None
    seed: int

    def __post_init__(self) -> None:
        for name in ("readers", "noise"):
            if isinstance(getattr(self, name), int | float):
                object.__setattr__(self, name, (getattr(self, name),))
        for readers in self.readers:
            check_whole("readers", readers, 1, MOST_READERS)
        for noise in self.noise:
            check_number("noise", noise, 0, 10_000)
        check_whole("repeats", self.repeats, 2, 1000)
        check_number("precision", self.precision, 0.01, 1)
        if self.observations is not None:
            check_whole("observations", self.observations, 2, 100_000)
        check_seed(self.seed)
