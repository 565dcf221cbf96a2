"""Fit the odds of landing places that the check of horizontal scale uses.

    python training/landing.py CARR2022 PROVO

It takes all readers of the first study and every other one of the second. Each fixation chooses its
character among the eleven around it (a conditional logit, with a ridge penalty). A second round
first takes out each reader's sideways shift.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize

import readgaze
from readgaze.core.arrays import sum_by
from readgaze.gaze.alignment import landing
from readgaze.gaze.alignment.align import uncorrected
from readgaze.gaze.options import Aligning

FILE = Path(__file__).resolve().parents[1] / "src/readgaze/gaze/alignment/landing.json"
CHOICES, SHIFTS = 5, 3
"""In characters, to each side."""
PENALTIES = np.array([3.0] + [15.0] * 2 * landing.KINDS)[:, None]


def fixations(folder: str, every: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The reader, the context and the places around each fixation that is well inside its line."""
    study = readgaze.read(folder)
    readers = study.fixations["reader"].unique(maintain_order=True).gather_every(every)
    free = uncorrected(study.filter(pl.col("reader").is_in(readers.implode())), Aligning())
    gaze, posteriors = free.gaze, free.fit.posteriors
    along, width = gaze["along"].to_numpy(), gaze["character_width"].to_numpy()
    lines = free.fit.line_rows(posteriors["lines"][:, 0])
    places = landing.places_around(along, width, lines, free.layouts, CHOICES + SHIFTS)
    contexts = landing.contexts(landing.saccades(along / width, gaze["trial_id"].to_numpy()))
    kept = places.all(1) & (posteriors["chances"][:, 0] * (1 - posteriors["p_stray"]) > 0.9)
    return gaze["reader"].rle_id().to_numpy()[kept], contexts[kept], places[kept]


def fitted(contexts: np.ndarray, places: np.ndarray) -> np.ndarray:
    cells = contexts[:, None] * landing.PLACES + places
    shape = landing.KINDS, landing.KINDS, landing.PLACES

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        terms = flat.reshape(-1, landing.PLACES)
        odds = np.exp(landing.combined(terms)).ravel()[cells]
        chances = odds / odds.sum(1, keepdims=True)
        value = (PENALTIES * terms**2).sum() / 2 - np.log(chances[:, CHOICES]).sum()
        chances[:, CHOICES] -= 1
        slope = np.bincount(cells.ravel(), chances.ravel(), np.prod(shape)).reshape(shape)
        slope = np.vstack([slope.sum((0, 1)), slope.sum(1), slope.sum(0)])
        return value, (slope + PENALTIES * terms).ravel()

    start = np.zeros(len(PENALTIES) * landing.PLACES)
    terms = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, landing.PLACES)
    terms[:, 1:] -= terms[:, places.ravel()].mean(1, keepdims=True)
    return terms


def main(first: str, second: str) -> None:
    one, other = fixations(first, 1), fixations(second, 2)
    reader = np.r_[one[0], other[0] + one[0].max() + 1]
    contexts, places = (np.concatenate(pair) for pair in zip(one[1:], other[1:], strict=True))
    table = landing.combined(fitted(contexts, places[:, SHIFTS:-SHIFTS]))
    best = sum_by(reader, table[contexts[:, None], places[:, CHOICES:-CHOICES]]).argmax(1)
    columns = best[reader, None] + np.arange(2 * CHOICES + 1)
    terms = fitted(contexts, np.take_along_axis(places, columns, 1)).round(2) + 0.0
    FILE.write_text(json.dumps(terms.tolist()).replace("], [", "],\n[") + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
