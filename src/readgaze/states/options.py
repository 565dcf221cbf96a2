"""The options of the states commands. Nothing slow is imported here: `--help` reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from readgaze.errors import InputError, check_choice

MOST_PERMUTATIONS = 9999


def _names(given: Sequence[str]) -> tuple[str, ...]:
    parts = [given] if isinstance(given, str) else map(str, given)
    return tuple(dict.fromkeys(name.strip() for part in parts for name in part.split(",")))


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    unit: Literal["trial", "reader"] = "trial"
    """What a row of features, and a prediction, is about. By default a trial."""
    block: int | None = None
    """Take each run of this many trials together."""
    properties: Sequence[str] = ()
    """Numeric columns of the words to model, besides length, frequency and surprisal."""
    language: str | None = None
    """The texts' language, such as en. By default the words' language column, or else a guess."""

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, ["trial", "reader"])
        if self.block is not None and self.block < 1:
            raise InputError(f"block is {self.block}; it must be 1 or more.")
        if self.block is not None and self.unit == "reader":
            raise InputError("Choose either blocks of trials or whole readers, not both.")
        object.__setattr__(self, "properties", _names(self.properties))

    @property
    def noun(self) -> str:
        return self.unit if self.block is None else "block"


@dataclass(frozen=True, kw_only=True)
class TargetOptions:
    within: str | None = None
    """A column of trials or readers, such as the task. Each of its values gets its own model."""
    classes: Sequence[str] = ()
    """Keep only these classes, with commas between."""
    kind: Literal["class", "number"] | None = None
    """By default text, or two values, are classes, and the rest are numbers."""
    log: bool | None = None
    """Model the logarithm of a number. By default, if it is positive and skewed as times are."""

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, ["class", "number"])
        object.__setattr__(self, "classes", _names(self.classes))
        if self.classes and (self.kind == "number" or len(self.classes) < 2):
            raise InputError("classes takes two classes or more, and does not go with a number.")


@dataclass(frozen=True, kw_only=True)
class Protocol:
    split: Literal["readers", "texts", "both"] = "readers"
    """What is new to the model when it is tested."""
    folds: int = 5
    """The number of folds. To split by both takes the square of it."""
    permutations: int = 999
    """How often to train again on shuffled labels."""
    seed: int = 0
    """Decides the folds, the resamples and the permutations."""

    def __post_init__(self) -> None:
        check_choice("split", self.split, ["readers", "texts", "both"])
        if self.folds < 2:
            raise InputError(f"folds is {self.folds}; it must be 2 or more.")
        if not 39 <= self.permutations <= MOST_PERMUTATIONS:
            raise InputError(
                f"permutations is {self.permutations}; it must be from 39 to {MOST_PERMUTATIONS}."
            )
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}; it must be 0 or more.")
