"""The check of scale, on real recordings as they are and rescaled.

    python benchmarks/alignment_scale.py [CORPUS ...] [--tuned]

The check's constants were chosen on carr2022 and on the first, third, ... readers of the corpora
that are split. This takes the other readers, or with --tuned those. The rules for withholding
measures and the lower bound were revised after a look at both.
"""

import argparse
import warnings

import polars as pl
from common import DATA, print_table

import readgaze
from readgaze.gaze.alignment.align import alignment
from readgaze.gaze.options import Aligning
from readgaze.models.hmm.demo import TEXTS

TRIAL = ["reader", "trial"]
SPLIT = ("oz", "provo", "slattery2019", "preview/experiment")
CORPORA = ("carr2022", *SPLIT, "haskins", "vendor/experiment_builder", "simulated")
X, Y = pl.col("x"), pl.col("y")
MIDDLE_X, MIDDLE_Y = ((axis.quantile(0.02) + axis.quantile(0.98)) / 2 for axis in (X, Y))
NUMBER = pl.col("trial").rank("dense").over("reader") - 1
LATE = 0.75 * pl.col("trial").n_unique().over("reader") < NUMBER + 1
ABOUT_THE_MIDDLE = {
    f"x * {scale} about the middle": [X * scale + (1 - scale) * MIDDLE_X] for scale in (0.88, 1.12)
}
FAULTS = {
    "x * 0.8": [X * 0.8],
    "x * 0.88": [X * 0.88],
    "x * 1.12": [X * 1.12],
    "y * 0.88": [Y * 0.88],
    "y * 1.12": [Y * 1.12],
    "both * 0.88": [X * 0.88, Y * 0.88],
    "both * 1.12": [X * 1.12, Y * 1.12],
    "y points up": [-Y + 2 * MIDDLE_Y],
    **ABOUT_THE_MIDDLE,
    **{
        f"{name}, in the last quarter of trials": [pl.when(LATE).then(x).otherwise(X)]
        for name, (x,) in ABOUT_THE_MIDDLE.items()
    },
}


def corpus(name, tuned):
    if name == "simulated":
        sentences = TEXTS["bees"].split(". ")
        texts = {str(k): ". ".join(sentences[k : k + 3]) for k in (0, 3)}
        return readgaze.simulate(texts, readers=200, seed=1 if tuned else 2)
    study = readgaze.read(DATA / name)
    readers = study.fixations["reader"].unique(maintain_order=True)
    if name in SPLIT:
        readers = readers.gather_every(2, offset=0 if tuned else 1)
    return study.filter(pl.col("reader").is_in(readers.implode()))


def verdicts(study, sound=None):
    """Per trial: its flag, and whether over a fifth of its fixations have left their word."""
    aligned = alignment(study, Aligning())[0]
    word = pl.col("word_index")
    fixations = aligned.fixations.with_columns(sound=word if sound is None else sound)
    moved = fixations.drop_nulls("sound").group_by(TRIAL)
    moved = moved.agg(word.ne_missing(pl.col("sound")).mean(), measured=word.count() > 0)
    trials = aligned.table("alignment").join(moved, on=TRIAL, how="left")
    trials = trials.with_columns(pl.col("flag").fill_null(""), wrong=(word > 0.2).fill_null(False))
    return trials, fixations["word_index"]


def rows(study, faults, prefix=""):
    trials, sound = verdicts(study)
    flag, wrong = pl.col("flag"), pl.col("wrong")

    def shares(trials, *which):
        return "; ".join(f"{100 * trials.select(each.mean()).item():.1f}" for each in which)

    yield f"{prefix}trials", len(trials)
    of_sound = flag != "", flag.str.contains("scale"), flag.str.contains("differ in scale")
    yield f"{prefix}sound: any flag; for scale; no measures for it", shares(trials, *of_sound)
    for name, fault in faults.items():
        trials = verdicts(study.replace(fixations=study.fixations.with_columns(fault)), sound)[0]
        yield prefix + name, shares(trials, wrong & (flag == ""), wrong & pl.col("measured"))


def in_pairs(study):
    """Each reader's first eight trials, as if four readers had read two each."""
    fixations = study.fixations.filter(
        NUMBER < 8, pl.col("excluded").is_null() if "excluded" in study.fixations else True
    )
    fixations = fixations.with_columns(reader=pl.format("{} {}", "reader", NUMBER // 2))
    return readgaze.Study(words=study.words, fixations=fixations)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--tuned", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", readgaze.ReadgazeWarning)
    columns = []
    for name in arguments.corpora:
        study = corpus(name, arguments.tuned)
        pairs = rows(in_pairs(study), ABOUT_THE_MIDDLE, "two trials a reader, ")
        columns.append(dict([*rows(study, FAULTS), *pairs]))
    print("% of trials. Under a fault: wrong and unflagged; wrong and measured.\n")
    print_table(["", *arguments.corpora], ([k, *(c[k] for c in columns)] for k in columns[0]))
