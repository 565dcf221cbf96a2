"""Each unit's θ with its standard errors, and what it means in plain quantities."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints
from readgaze.models.hmm.family import FINAL_WORDS, FamilyDesign
from readgaze.models.hmm.reader import ReaderFit

_REFERENCE_WORDS = 500
LABELS = {
    "dwell_time": "Dwell time, ms",
    "fixation_duration": "Fixation, ms",
    "refixation_rate": "Refixation rate",
    "skip_rate": "Skip rate",
    "next_rate": "Moves to next word",
    "backward_move_rate": "Moves back",
    "dwell_per_length": "ms per doubled length",
    "dwell_per_frequency": "ms per 10× frequency",
}
"""Of the plain quantities that are drawn."""


def profile_table(fit: ReaderFit) -> pl.DataFrame:
    """One row per unit. `fit_reader_hmm` describes the columns."""
    design, rows = fit.design, _reference_words(fit)
    plain = pl.DataFrame([plain_quantities(design, theta, rows) for theta in fit.theta])
    errors = np.sqrt(np.einsum("uaa->ua", fit.covariance))
    columns = {}
    for index in np.flatnonzero(design.in_use):
        name = f"theta_{design.names[index]}"
        columns[name], columns[f"{name}_se"] = fit.theta[:, index], errors[:, index]
    return fit.units.with_columns(*plain.fill_nan(None), **columns)


def mean_table(profiles: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each plain quantity's mean over readers and its standard error, for each value of `keys`."""
    names = [name for name in LABELS if name in profiles]
    columns = [
        column
        for name in names
        for column in (pl.mean(name), (pl.std(name) / pl.count(name).sqrt()).alias(f"{name}_se"))
    ]
    readers = pl.len().cast(pl.Int64).alias("readers")
    return profiles.group_by(keys).agg(readers, *columns).sort(keys, nulls_last=True)


def _reference_words(fit: ReaderFit) -> Ints:
    """Words in proportion to their visits: the same for all units, so that they can be compared."""
    design, counts = fit.design, fit.counts
    visits = np.bincount(counts.word, counts.moves.sum(axis=1), len(design.words)) + 1e-6
    # From the last words the eyes can only go back, or stop, which θ does not describe.
    running = np.cumsum(visits * np.where(design.after >= FINAL_WORDS, 1, 1e-3))
    return np.searchsorted(
        running, (np.arange(_REFERENCE_WORDS) + 0.5) / _REFERENCE_WORDS * running[-1]
    )


def plain_quantities(design: FamilyDesign, theta: Floats, rows: Ints) -> dict[str, float]:
    """Averages over visits to the words in `rows`."""
    alpha, moves = design.probabilities(theta, rows)
    alpha, step = np.minimum(alpha, 1 - 1e-9), design.family.step
    named = dict(zip(design.names, theta, strict=True))
    steps, near, far = 1 / (1 - alpha), moves[:, :-1], moves[:, -1]
    far_behind = np.maximum(design.place[rows] + design.reach[0], 0)
    behind = far_behind / np.maximum(design.far_words[rows], 1)
    if step is None:
        each = np.exp(design.word_terms[rows] @ theta[design.duration] + np.exp(2 * theta[-1]) / 2)
    dwell = steps * (each if step is None else step)
    quantities = {"dwell_time": dwell.mean()}
    if step is None:
        quantities["fixation_duration"] = dwell.sum() / steps.sum()
        quantities["refixation_rate"] = 1 - len(rows) / steps.sum()
    if design.family.moves == "full":
        forward = np.maximum(design.reach, 0)
        with np.errstate(invalid="ignore"):
            passed, covered = near @ np.maximum(forward - 1, 0), near @ forward
            quantities["skip_rate"] = passed.sum() / covered.sum()
    else:
        quantities["next_rate"] = near[:, 1].mean()
    quantities["backward_move_rate"] = (near @ (design.reach < 0) + far * behind).mean()
    quantities["far_rate"] = far.mean()
    for index, name in enumerate(design.family.properties, 1):
        if design.in_use[index]:
            slope = named[f"stay_{name}"] * alpha + named.get(f"duration_{name}", 0)
            quantities[f"dwell_per_{name}"] = (dwell * slope).mean()
            if f"skip_{name}" in named:
                quantities[f"skip_odds_per_{name}"] = np.exp(named[f"skip_{name}"])
    return {name: float(value) for name, value in quantities.items()}
