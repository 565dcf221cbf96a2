"""For docs/validation.md: simulated against human scanpaths, on texts not trained on.

python benchmarks/scanpaths_accuracy.py
"""

import numba
import numpy as np
import polars as pl
from common import DATA, print_table

import readgaze
from readgaze.core.splits import folds
from readgaze.gaze.derive import derive
from readgaze.gaze.measures.words import word_measures
from readgaze.models.hmm.observations import observe
from readgaze.models.hmm.scanpaths import draw_scanpaths, fit_scanpath_model

TRIAL = ["reader", "trial", "text"]
FOLDS, READERS, PAIRS_PER_TEXT = 4, 168, 3000


@numba.njit
def levenshtein(first, second):
    """Over the length of the longer sequence."""
    row = np.arange(len(second) + 1)
    for i in range(len(first)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(second)):
            best = min(diagonal + (first[i] != second[j]), row[j] + 1, row[j + 1] + 1)
            diagonal, row[j + 1] = row[j + 1], best
    return row[-1] / max(len(first), len(second))


def sequences(study):
    trials = (
        study.fixations.drop_nulls("word_index")
        .group_by(TRIAL, maintain_order=True)
        .agg("word_index")
    )
    return {
        text: [path.to_numpy() for path in part["word_index"]]
        for (text,), part in trials.group_by("text")
    }


def distance(study, humans):
    """The mean over texts and random pairs of scanpaths, never of one with itself."""
    random, ours, theirs = np.random.default_rng(0), sequences(study), sequences(humans)
    distances = []
    for text in sorted(theirs):
        pairs = random.integers((len(ours[text]), len(theirs[text])), size=(PAIRS_PER_TEXT, 2))
        distances += [
            levenshtein(ours[text][a], theirs[text][b])
            for a, b in pairs
            if study is not humans or a != b
        ]
    return np.mean(distances)


def figures(study, humans):
    words, move = word_measures(study), pl.col("move")
    path = study.fixations.drop_nulls("word_index").with_columns(
        move=pl.col("word_index").diff().over(TRIAL)
    )
    rates = {
        "Refixations": (move == 0).mean(),
        "Regressions": (move < 0).mean(),
        "Skips": (move > 1).mean(),
    }
    readers = path.group_by("reader").agg(**rates)
    return {
        "Normalised Levenshtein distance to humans": distance(study, humans),
        "Words skipped in the first pass": words["skipped"].mean(),
        "Words never fixated": 1 - words["fixated"].mean(),
        "Words refixated in the first pass": (
            words["gaze_duration"] > words["first_fixation"]
        ).mean(),
        "Words left by a regression in the first pass": words["regression_out"].mean(),
        **{f"{name}, share of saccades": path.select(rate).item() for name, rate in rates.items()},
        **{f"{name}, deviation between readers": readers[name].std() for name in rates},
        "Fixations a word": words["fixation_count"].mean(),
        "Fixation duration, ms": path["duration"].mean(),
    }


def compare(humans, **simulated):
    real, others = figures(humans, humans), [figures(study, humans) for study in simulated.values()]
    rows = [
        [
            name,
            f"{value:.3f}",
            *(f"{other[name]:.3f} ({other[name] / value - 1:+.0%})" for other in others),
        ]
        for name, value in real.items()
    ]
    print_table(["", "Humans", *simulated], rows)


def main():
    provo = derive(readgaze.read(DATA / "provo"), "words")
    fold, drawn = folds(provo.words["text"], FOLDS), []
    for number in range(FOLDS):
        unseen = provo.words.filter(fold == number)
        training = provo.replace(
            fixations=provo.fixations.join(unseen, on="text", how="anti", maintain_order="left")
        )
        model = fit_scanpath_model(observe(training, "words"))
        drawn.append(draw_scanpaths(unseen, model, READERS, seed=number).fixations)
    # A fold's simulated readers are its own.
    drawn = [
        fixations.with_columns(reader=pl.col("reader") + f"-{number}")
        for number, fixations in enumerate(drawn)
    ]
    plain = readgaze.simulate(provo.words, readers=READERS)
    plain = plain.replace(fixations=plain.fixations.rename({"true_word_index": "word_index"}))
    print("Provo, by cross-validation over texts\n")
    compare(provo, scanpaths=provo.replace(fixations=pl.concat(drawn)), **{"hmm simulate": plain})

    print("OZ: other readers, texts and screens\n")
    oz = derive(readgaze.read(DATA / "oz"), "words")
    compare(oz, scanpaths=readgaze.scanpaths(oz.words, readers=84))


if __name__ == "__main__":
    main()
