"""Options of the hidden Markov models. Apart from the models, so that --help loads quickly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from readgaze.errors import InputError, check_choice


@dataclass(frozen=True)
class Stopping:
    """When EM stops."""

    max_iter: int = 200
    """The most iterations of EM."""
    tol: float = 1e-5
    """Stop once an iteration gains less log-likelihood than this per observation."""

    def __post_init__(self) -> None:
        if self.max_iter < 1:
            raise InputError(f"max_iter is {self.max_iter}; it must be 1 or more.")
        if not 0 <= self.tol < math.inf:
            raise InputError(f"tol is {self.tol}; it must be 0 or more.")


@dataclass(frozen=True, kw_only=True)
class Tracker:
    """A simulated eye tracker."""

    record: str = "fixations"
    """What it writes: fixations or samples."""
    rate: float | None = None
    """Samples a second. By default the model's own rate, or else 500."""
    noise: float = 5.0
    """Standard deviation in pixels of each fixation's or sample's error, on each axis."""
    drift: float = 0.0
    """Standard deviation in pixels of each trial's vertical offset, of its change along a line,
    and of its change down the page."""
    loss: float = 0.0
    """The share of the fixations or samples that have no position. Samples are lost in blinks."""

    def __post_init__(self) -> None:
        check_choice("record", self.record, ("fixations", "samples"))
        for name in ("noise", "drift"):
            if not 0 <= getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}; give pixels, 0 or more.")
        if not 0 <= self.loss < 1:
            raise InputError(f"loss is {self.loss}; give a share, from 0 to below 1.")
        if self.rate is not None and not 1 <= self.rate <= 5000:
            raise InputError(f"rate is {self.rate}; give 1 to 5000 samples a second.")
        if self.rate is not None and self.record != "samples":
            raise InputError("rate applies to samples. Add --record samples, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The simulated studies of a plan."""

    readers: Sequence[int] = (2, 4, 6, 9, 12, 15, 20, 30)
    """The numbers of readers to try."""
    noise: Sequence[float] = ()
    """Standard deviations to try, in pixels. By default 0.5, 1.5 and 3 characters."""
    repeats: int = 5
    """Studies to simulate for each setting."""
    precision: float = 0.2
    """The relative error of a word's dwell time to aim for."""
    truth: str = "paper"
    """paper for its random matrix, or reading for simulated adult readers."""
    observations: int | None = None
    """Samples from each reader. By default 300, or with --truth reading a whole reading."""
    seed: int = 0
    """The same seed gives the same plan."""

    def __post_init__(self) -> None:
        check_choice("truth", self.truth, ("paper", "reading"))
        for name in ("readers", "noise"):
            if isinstance(getattr(self, name), int | float):
                object.__setattr__(self, name, (getattr(self, name),))
        limits = {
            "readers": (self.readers if len(self.readers) else [0], 1, 1000),
            "noise": (self.noise, 0, 10_000),
            "repeats": ([self.repeats], 2, 1000),
            "precision": ([self.precision], 0.01, 1),
            "observations": ([] if self.observations is None else [self.observations], 2, 100_000),
        }
        for name, (values, least, most) in limits.items():
            for value in values:
                if not least <= value <= most:
                    raise InputError(f"{name} is {value}; it must be from {least} to {most:,}.")
