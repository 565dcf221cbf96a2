"""The options of the skips commands. Nothing slow is imported here: `--help` reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from readgaze.core.errors import InputError, check_number, check_whole
from readgaze.core.options import listed_names

Target = Literal["skipped", "fixated"]
Rule = Literal["first-pass", "paper"]
Split = Literal["folds", "paper"]
Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """What counts as a skip.

    Args:
        target: With skipped, the default if it is recorded, a skip has no first pass. With
            fixated, it has no fixation.
        rule: paper also drops each fixation that is on another line than the one before.
        language: The texts' language, such as en. By default the words' language column, or else
            a guess.
    """

    target: Target | None = None
    rule: Rule = "first-pass"
    language: str | None = None


@dataclass(frozen=True, kw_only=True)
class PaperOptions:
    """The CRF of Hara et al. (2012).

    Args:
        types: Of the CRF's WORD,POS,3G-F,3G-B,L-POIS,L-PROB,L-RECI,LF,SC, the only ones to use.
        products: Products of two categorical types to add to the CRF, such as 'WORD*LF', or all.
        properties: Further columns of the words to model, with commas between.
        l1: The CRF's L1 coefficient. By default it is chosen on validation texts.
        l2: The CRF's L2 coefficient.
        penalty: Which coefficient to choose on validation texts if neither is given. By default l1.
        tagger: For the CRF: hanta, the default, or a spaCy pipeline such as en_core_web_sm.
        trigrams: For the CRF: an ARPA file, or plain text to estimate a trigram model from. By
            default an English one.
        max_iter: The most Newton steps in one fit of a CRF. A network's training has a set length.
    """

    types: Sequence[str] | None = None
    products: Sequence[str] | None = None
    properties: Sequence[str] | None = None
    l1: float | None = None
    l2: float | None = None
    penalty: Literal["l1", "l2"] | None = None
    tagger: str | None = None
    trigrams: str | Path | None = None
    max_iter: int = 200

    def __post_init__(self) -> None:
        for name in ("types", "products", "properties"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, listed_names(given))
        fixed = {name: value for name in ("l1", "l2") if (value := getattr(self, name)) is not None}
        for name, value in fixed.items():
            check_number(name, value)
        if fixed and not any(fixed.values()):
            raise InputError("With no penalty, rare words' weights are infinite. Give one above 0.")
        if self.penalty and fixed and self.penalty not in fixed:
            raise InputError(f"penalty is {self.penalty}, but the other coefficient is given.")
        check_whole("max_iter", self.max_iter)
