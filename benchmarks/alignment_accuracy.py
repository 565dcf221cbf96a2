"""Lines, measures, robustness, confidence and corrections of the drift model, beside eyekit.

    python benchmarks/alignment_accuracy.py [PART ...]

The constants are fitted to carr2022 alone, so it is given cross-validated too. The assumed
constants were chosen on carr2022, haskins and distortions of both. Nothing is fitted to oz or
slattery2019, but their errors were studied while the model's form was chosen.

Accuracy is over the fixations that the correctors gave a line, and the cross-validation has four
folds of readers. eyekit's best is among `alignment_peer.VOTERS` and their vote. Of oz, every fourth
trial is distorted. True corrections are tried singly, by halves and all together. A false one puts
a right fixation a line up or down. A slipped run is five or more errors in a row, pinned in the
middle.
"""

import argparse
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from alignment_corrections import MANY, Corrector
from alignment_peer import VOTERS, eyekit_lines
from alignment_stress import DISTORTIONS, distorted, two_line_sentences
from common import DATA, print_table
from measures_accuracy import TRIAL, by_the_correctors
from scipy.stats import mode

import readgaze
from readgaze import word_properties
from readgaze.core.splits import folds
from readgaze.gaze.alignment.align import DOUBTFUL_QUALITY, alignment
from readgaze.gaze.alignment.gaze import placed_gaze
from readgaze.gaze.alignment.layout import layouts_of
from readgaze.gaze.options import Aligning

sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))
from alignment import fit

CORPORA = {
    "carr2022": "carr2022 (fitted)",
    "haskins": "haskins (tuned)",
    "oz": "oz",
    "slattery2019": "slattery2019",
}
FOLDS, SEED = 4, 101
WORD_MEASURES = ("skipped", "gaze_duration", "go_past", "total_time")
SENTENCE_MEASURES = ("first_pass", "look_back")


@cache
def corpus(name):
    return readgaze.read(DATA / name)


@cache
def peer_lines(name):
    found = {method: eyekit_lines(corpus(name), method) for method in VOTERS}
    return found | {"vote": mode(list(found.values())).mode}


def aligned(study, model=None):
    return alignment(study, Aligning(), model=model)[0]


def trial_accuracies(fixations, line="line"):
    right = pl.col("found").eq_missing(pl.col("gold_line")).mean() * 100
    lined = fixations.with_columns(found=line).drop_nulls("gold_line")
    return lined.group_by(TRIAL).agg(right=right)


def accuracy(fixations, line="line"):
    return round(trial_accuracies(fixations, line)["right"].mean(), 2)


def best_peer(name):
    scores = {m: accuracy(corpus(name).fixations, found) for m, found in peer_lines(name).items()}
    return max(scores, key=scores.get)


def failures(study):
    """Trials under 80%, and how many of them have a quality that raises no doubt."""
    trials = trial_accuracies(study.fixations).join(study.table("alignment"), on=TRIAL)
    bad = trials.filter(pl.col("right") < 80)
    return f"{len(bad)} ({(bad['quality'] >= DOUBTFUL_QUALITY).sum()})"


def calibration(fixations):
    scored = fixations.drop_nulls(["gold_line", "line"]).sort("confidence")
    right = (scored["line"] == scored["gold_line"]).to_numpy()
    confidence, rate = scored["confidence"].to_numpy(), right.mean()
    loss = -np.log(np.where(right, confidence, 1 - confidence)).mean()
    constant = -np.log(np.where(right, rate, 1 - rate)).mean()
    found = (~right[: len(right) // 20]).sum() / (~right).sum()
    return {
        "log-loss below the best constant's": f"{1 - loss / constant:.0%}",
        "errors in the least confident 5%": f"{found:.0%}",
    }


def print_columns(title, columns):
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    print_table([title, *CORPORA.values()], rows)


def lines():
    columns = []
    for name in CORPORA:
        study, ours, best = corpus(name), aligned(corpus(name)), best_peer(name)
        read = pl.when(pl.col("excluded").ne_missing("stray")).then("line")
        columns.append(
            {
                "trials": study.fixations.n_unique(TRIAL),
                "nearest line": accuracy(study.fixations, eyekit_lines(study, None)),
                "eyekit `slice`": accuracy(study.fixations, peer_lines(name)["slice"]),
                "eyekit's best": f"{accuracy(study.fixations, peer_lines(name)[best])} ({best})",
                "**readgaze**": accuracy(ours.fixations),
                "counting a stray's line as wrong": accuracy(ours.fixations, read),
                "trials under 80% (of quality 0.9 or more)": failures(ours),
            }
            | calibration(ours.fixations)
        )
    print_columns("Line accuracy, %", columns)
    for name in ("carr2022", "oz"):
        pairs = aligned(two_line_sentences(corpus(name), SEED))
        print(f"{name}, cut into texts of two lines: {accuracy(pairs.fixations)}")


def cross_validated():
    study = corpus("carr2022")
    fold, parts = folds(study.fixations["reader"], FOLDS), []
    for number in range(FOLDS):
        model = fit(study.replace(fixations=study.fixations.filter(fold != number)))
        parts.append(aligned(study, model).fixations.filter(fold == number))
    print(f"carr2022, by models fitted without the reader: {accuracy(pl.concat(parts))}\n")


def _agreement(ours, theirs):
    """An empty value agrees only with an empty one, so a refused trial counts against us."""
    cells = {}
    for table, key, names in (
        ("measures", "word_index", WORD_MEASURES),
        ("sentence_measures", "sentence", SENTENCE_MEASURES),
    ):
        both = getattr(theirs, table).join(getattr(ours, table), on=[*TRIAL, key], how="left")
        for name in names:
            cells[name] = f"{both[name].eq_missing(both[f'{name}_right']).mean():.1%}"
    known = both.drop_nulls(["first_pass", "first_pass_right"])
    cells["mean"] = f"{known['first_pass_right'].mean() / known['first_pass'].mean():.2f}"
    return cells


def measures():
    columns = []
    for name in CORPORA:
        study = corpus(name)
        by_peer = study.replace(
            fixations=study.fixations.with_columns(gold_line=peer_lines(name)[best_peer(name)])
        )
        theirs = readgaze.analyze(by_the_correctors(study))
        ours = _agreement(readgaze.analyze(study), theirs)
        peer = _agreement(readgaze.analyze(by_the_correctors(by_peer)), theirs)
        labels = {name: f"word `{name}`" for name in WORD_MEASURES}
        labels |= {name: f"sentence `{name}`" for name in SENTENCE_MEASURES}
        labels["mean"] = "mean `first_pass`, against theirs"
        columns.append({label: f"{ours[key]} ({peer[key]})" for key, label in labels.items()})
    print_columns("Equal to the correctors' (eyekit's best)", columns)


def distortions():
    oz = corpus("oz").filter(pl.col("trial") % 4 == 0)
    rows = []
    for name in DISTORTIONS:
        carr = distorted(corpus("carr2022"), name, SEED)
        peers = [accuracy(carr.fixations, eyekit_lines(carr, m)) for m in ("slice", "warp")]
        ours, on_oz = aligned(carr), aligned(distorted(oz, name, SEED))
        rows.append([name, accuracy(ours.fixations), failures(ours), *peers])
        rows[-1] += accuracy(on_oz.fixations), failures(on_oz)
    under = "under 80%"
    print_table(["Distortion", "carr2022", under, "`slice`", "`warp`", "oz", under], rows)


def corrections():
    def corrector(study):
        return Corrector(study, alignment(study, Aligning())[1], SEED)

    columns = []
    for name in CORPORA:
        trying = corrector(corpus(name))
        tried, worse = trying.true_ones(rounds=4)
        moved = trying.false_ones(rounds=1 + 50 // len(trying.fit.problem.trials))
        errors = trying.slipped_runs()[1:]
        columns.append(
            {
                "true ones that add errors": f"{worse} of {tried:,}",
                "false ones that move over ten others": f"{(moved > MANY).sum()} of {len(moved):,}",
                "errors in slipped runs; after one pin; after two": "; ".join(map(str, errors)),
            }
        )
    print_columns("Corrections", columns)
    runs, *errors = corrector(distorted(corpus("oz"), "jump", SEED)).slipped_runs()
    print(f"oz with a jump, {runs} slipped runs: errors after 0, 1 and 2 pins {errors}\n")


def webcams():
    study = readgaze.read(DATA / "webqamgaze")
    analysis = readgaze.analyze(study)
    trials = analysis.trial_summary
    print(
        f"webqamgaze: median quality {trials['quality'].median():.2f};",
        trials["flag"].value_counts(sort=True).rows(),
    )
    keys, layouts = [*TRIAL, "text", "word_index"], layouts_of(study.words)
    gaze = placed_gaze(analysis.study.fixations.drop("excluded"), layouts)
    word_rows, distance = layouts.nearest_anywhere(gaze)
    hits = gaze.with_columns(layouts.words["word_index"].gather(word_rows)).filter(distance == 0)
    times = (
        analysis.measures.drop_nulls("expected_time")
        .select(*keys, "expected_time")
        .join(hits.group_by(keys).agg(box_time=pl.sum("duration")), on=keys, how="left")
        .fill_null(0)
    )
    words = study.words.select("text", "word_index").hstack(word_properties(study.words, "en"))
    means = times.group_by("text", "word_index").agg(pl.mean("expected_time", "box_time"))
    rows = []
    for unit, frame in (("single readings", times), ("means over readers", means)):
        frame = frame.join(words, on=["text", "word_index"])
        for label, time in (("box hits", "box_time"), ("`expected_time`", "expected_time")):
            r = [
                frame.select(pl.corr(time, p, method="spearman")).item()
                for p in ("length", "log_frequency")
            ]
            rows.append([f"{label}, {unit}", *(f"{value:.2f}" for value in r)])
    print_table(["Spearman's r of time with", "Length", "Log frequency"], rows)


if __name__ == "__main__":
    parts = (lines, cross_validated, measures, distortions, corrections, webcams)
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(named), help=", ".join(named))
    warnings.simplefilter("ignore", readgaze.ReadgazeWarning)
    for name in parser.parse_args().parts:
        named[name]()
