"""The text model: a state for each word, and transitions of its own, learnt from many readers."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints
from readgaze.core.schema import WORD_KEYS
from readgaze.core.wording import counted
from readgaze.core.workers import parallel_map
from readgaze.io.models import Arrays, SavedModel
from readgaze.models.hmm.expectation import ChainInference, trials_by
from readgaze.models.hmm.family import (
    Chain,
    Family,
    FamilyDesign,
    kind_of_steps,
    text_offsets,
)
from readgaze.models.hmm.observations import Observations
from readgaze.models.hmm.options import Stopping
from readgaze.models.hmm.pooled import Expect, Pooled, climb, family_chain, fit_pooled
from readgaze.models.hmm.shrinkage import (
    Strength,
    Tally,
    best_strength,
    held_out_scores,
    penalty,
    shrunk,
    unshrunk,
)
from readgaze.models.hmm.visits import Visits, visits_of

_MOST_FOLDS = 12


@dataclass(frozen=True)
class TextModel(SavedModel):
    """A chain for each text of `words`."""

    KIND = "hmm text"

    words: pl.DataFrame
    chains: list[Chain]
    step: float | None
    """Milliseconds a step, if the steps are samples."""
    ending: Floats
    """See `Pooled.ending`."""

    def __repr__(self) -> str:
        kind = kind_of_steps(self.step)
        return (
            f"TextModel of {kind}: {counted(len(self.chains), 'text')}, "
            f"{counted(len(self.words), 'word')}"
        )

    def _stored(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        arrays = {"ending": self.ending}
        for name in ("start", "transitions", *([] if self.step else ["log_duration"])):
            arrays[name] = np.concatenate([getattr(chain, name) for chain in self.chains], None)
        words = self.words.select(*WORD_KEYS, "word").to_dict(as_series=False)
        spread = self.chains[0].duration_spread
        return arrays, {"words": words, "step": self.step, "duration_spread": spread}

    @classmethod
    def _restored(cls, arrays: Arrays, metadata: dict[str, Any], path: Path) -> Self:
        words, step, chains, cell = pl.DataFrame(metadata["words"]), metadata["step"], [], 0
        for first, end in pairwise(text_offsets(words)):
            size = end - first
            transitions = arrays["transitions"][cell : cell + size**2].reshape(size, size)
            durations = None if step else arrays["log_duration"][first:end]
            start = arrays["start"][first:end]
            chains.append(Chain(start, transitions, durations, metadata["duration_spread"]))
            cell += size**2
        return cls(words, chains, step, arrays["ending"])

    def transitions(self) -> pl.DataFrame:
        """One row for each pair of words of a text."""
        offsets = text_offsets(self.words)
        pairs = [
            np.indices(chain.transitions.shape).reshape(2, -1) + first
            for chain, first in zip(self.chains, offsets, strict=False)
        ]
        source, target = np.concatenate(pairs, axis=1)
        probability = np.concatenate([chain.transitions for chain in self.chains], axis=None)
        return pl.DataFrame(
            {
                "text": self.words["text"].gather(source),
                "from_word": self.words["word_index"].gather(source),
                "to_word": self.words["word_index"].gather(target),
                "probability": np.where(probability < 1e-99, 0, probability),
            }
        )


@dataclass(frozen=True)
class Prior:
    """The parametric model that the texts are shrunk toward."""

    design: FamilyDesign
    pooled: Pooled
    chains: list[Chain]
    strength: Strength


@dataclass(frozen=True)
class TextFit:
    inference: ChainInference
    chains: list[Chain]
    prior: Prior | None
    """None in the paper's model."""
    tallies: list[Tally]
    """The counts that gave `chains`."""
    history: list[float]
    """The objective before each iteration: the log-likelihood, less the prior's penalty."""
    converged: bool

    @cached_property
    def visits(self) -> Visits:
        return visits_of(self.inference, self.chains)


def paper_chain(words: int) -> Chain:
    """Where Baum-Welch starts: diagonally dominant, and otherwise even."""
    return Chain(np.full(words, 1 / words), 0.8 * np.eye(words) + 0.2 / words)


def fit_texts(
    gaze: Observations, family: Family | None, *, stopping: Stopping | None = None
) -> TextFit:
    """Baum-Welch for each text: shrunk toward `family`, or with None as the paper has it."""
    inference = ChainInference(gaze, paper=family is None)
    prior = None if family is None else _fit_prior(inference, family)
    chains = prior.chains if prior else list(map(paper_chain, np.diff(gaze.word_offsets)))
    tallies: list[Tally] = []

    def iterate(expect: Expect) -> float:
        nonlocal chains, tallies
        parts = expect(chains)
        objective = sum(part.log_likelihood for part in parts)
        tallies = [Tally.of(list(of_text)) for _, of_text in groupby(parts, attrgetter("text"))]
        if prior is None:
            chains = list(map(unshrunk, tallies, chains))
        else:
            strengths = [prior.strength] * len(chains)
            objective -= sum(map(penalty, chains, prior.chains, strengths))
            chains = list(map(shrunk, tallies, prior.chains, strengths))
        inference.update_noise([(part.trials, part.sums) for part in parts])
        return objective

    history, converged = climb(iterate, inference, stopping or Stopping(), "Fitting texts")
    return TextFit(inference, chains, prior, tallies, history, converged)


def _fit_prior(inference: ChainInference, family: Family) -> Prior:
    gaze = inference.gaze
    design = FamilyDesign(gaze.words, family)
    pooled = fit_pooled(inference, design)
    # Without `far`, inference counts the moves to each distant word apart.
    chains = [
        replace(family_chain(design, pooled.theta, text, pooled.start_rate), far=None)
        for text in range(len(gaze.texts))
    ]

    def scores(trials: Ints) -> Floats:
        fold = np.unique(gaze.reader[trials], return_inverse=True)[1] % _MOST_FOLDS
        chain = chains[gaze.text[trials[0]]]
        return held_out_scores(
            [inference.expect(trials[in_fold], chain) for in_fold in trials_by(fold)], chain
        )

    strength = best_strength(parallel_map(scores, trials_by(gaze.text), threads=True))
    return Prior(design, pooled, chains, strength)
