"""Test and validation words: whole documents, in which texts with the same words are together."""

from collections.abc import Sequence

import numpy as np

from readgaze.core.arrays import Mask
from readgaze.core.errors import InputError, check_seed
from readgaze.core.splits import folds as assign_folds
from readgaze.models.crf.labels import Labels
from readgaze.models.crf.metrics import FEWEST_RESAMPLED

DEFAULT_FOLDS = 5
# The paper tests on 2 of 20 texts.
_PAPER_PARTS = 10
_VALIDATION_PARTS = 5
_FEW_DOCUMENTS, _FEW_READERS = 10, 5


def held_out(
    labels: Labels, split: str = "folds", folds: int | None = None, seed: int = 0
) -> list[Mask]:
    """The test words of each of `folds` folds, or of the paper's one split of 18 texts to 2."""
    check_seed(seed)
    if split == "paper" and folds is not None:
        raise InputError("--split paper has no folds. Drop --folds, or use --split folds.")
    if labels.words["document"].n_unique() < 2:
        raise InputError("Testing on unseen texts needs 2 different texts or documents; found 1.")
    count = _PAPER_PARTS if split == "paper" else DEFAULT_FOLDS if folds is None else folds
    fold = assign_folds(labels.words["document"], count, seed)
    return [fold == index for index in range(1 if split == "paper" else fold.max() + 1)]


def validation_words(labels: Labels) -> Mask | None:
    """A fifth of the documents that have labels, or None if there is only one."""
    labelled = labels.counts()[1] > 0
    names = labels.words["document"].filter(labelled)
    if names.n_unique() < 2:
        return None
    mask = np.zeros(len(labelled), np.bool_)
    mask[labelled] = assign_folds(names, _VALIDATION_PARTS) == 0
    return mask


def split_notes(labels: Labels, tests: Sequence[Mask]) -> list[str]:
    """What was tested on, and how far to trust the intervals and the ceiling."""
    tested, documents = np.any(tests, axis=0), labels.words["document"]
    count, total = documents.filter(tested).n_unique(), documents.n_unique()
    unit = "texts" if total == labels.words["text"].n_unique() else "documents"
    how = f"in {len(tests)} folds" if len(tests) > 1 else "held out"
    notes = [f"Tested on {count:,} of {total:,} {unit}, {how}."]
    if count < FEWEST_RESAMPLED:
        notes.append(f"That is too few {unit} for intervals.")
    elif count < _FEW_DOCUMENTS:
        notes.append(f"With so few {unit} to resample, the intervals are too narrow.")
    readings = labels.counts()[1][tested]
    if readings.max() < 2:
        notes.append("With one reader of each word there is no noise ceiling.")
    elif np.median(readings) < _FEW_READERS:
        notes.append("With so few readers of each word, the noise ceiling is rough.")
    return notes
