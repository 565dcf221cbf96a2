"""The HMMs' figures in docs/validation.md. Name the parts to run, or none for all.

    python benchmarks/hmm_accuracy.py [recovery] [readers] [held_out] [reliability] [decoding]
        [hard_words] [real_samples] [noisy_samples] [hidden_fixations]

`readers` also draws docs/images/hmm-plan.png.

It has 39 words, noise of one character and 20 studies a point, and neither of its truths is one
that the reader model can describe. `held_out` is the mean of five splits. Plain EM rules out moves
that it has not seen, so it gets additive smoothing there.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, print_table
from hmm_hard_words import hard_words
from hmm_samples import hidden_fixations, noisy_samples, real_samples

import readgaze
from readgaze.gaze.derive import derive
from readgaze.models.hmm.difficulty import word_table
from readgaze.models.hmm.expectation import ChainInference, trials_by
from readgaze.models.hmm.family import Family
from readgaze.models.hmm.observations import observe
from readgaze.models.hmm.plots import plot_paper_figures
from readgaze.models.hmm.reader import bundled_model
from readgaze.models.hmm.text import fit_texts

PASSAGE = """The harbour was quiet when the first boats came back. Nobody had expected such a catch
so late in the year, and the auctioneer, still half asleep, hurried down the hill with his ledger
while the gulls circled overhead."""
IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
TRIAL = ["reader", "trial"]


def provo():
    return derive(readgaze.read(DATA / "provo"), "words")


def of_samples(model, step):
    """The same readers as a model of samples, with a dwell time near 245 ms."""
    size = model.names.index("duration")
    mean = np.append(5.3, model.mean[1:size])
    covariance = model.covariance[:size, :size]
    family = replace(model.family, step=step)
    return replace(model, family=family, names=model.names[:size], mean=mean, covariance=covariance)


def recovery():
    """Readers drawn from the bundled model read ten Provo passages."""
    words = readgaze.read(DATA / "provo").words.filter(pl.col("text").cast(int) <= 10)
    cases = {
        "words known": (bundled_model(), {}, 5),
        "fixations, noise 10 px": (bundled_model(), {"noise": 10}, 1),
        "samples at 25 Hz, noise 20 px": (
            of_samples(bundled_model(), 40.0),
            {"noise": 20, "record": "samples"},
            1,
        ),
    }
    rows = []
    for name, (model, tracker, studies) in cases.items():
        errors, covered, correlations = [], [], []
        for seed in range(studies):
            study = readgaze.simulate(words, model=model, readers=60, seed=seed, **tracker)
            level = tracker.get("record", "fixations" if tracker else "words")
            if not tracker:
                known = study.fixations.rename({"true_word_index": "word_index"})
                study = study.replace(fixations=known)
            profiles = readgaze.fit_reader_hmm(study, level=level).profiles
            theta = profiles.select(f"theta_{name}" for name in model.names).to_numpy()
            truth = study.readers.drop("reader").to_numpy()
            deviation = profiles.select(f"theta_{name}_se" for name in model.names).to_numpy()
            errors.append(theta - truth)
            covered.append(np.abs(errors[-1]) < 1.96 * deviation)
            main = [model.names.index(name) for name in ("stay", "skip", "previous")]
            correlations.append([np.corrcoef(theta[:, a], truth[:, a])[0, 1] for a in main])
        each = np.concatenate(covered).mean(axis=0)
        worst = f"{each.min():.0%} ({model.names[each.argmin()]})"
        together = ", ".join(f"{r:.2f}" for r in np.mean(correlations, axis=0))
        rows.append([name, 60 * studies, together, f"{each.mean():.1%}", worst])
    header = ["Observed", "Readers", "r with the true stay, skip, previous", "Coverage", "Lowest"]
    print_table(header, rows)


def readers():
    rows = []
    for truth in ("paper", "reading"):
        counts = (2, 4, 6, 9, 12, 15, 20, 30, 45, 60) if truth == "paper" else (2, 4, 6, 12)
        plan = readgaze.plan_study(PASSAGE, truth=truth, readers=counts, noise=(14,), repeats=20)
        if truth == "paper":
            plot_paper_figures(plan.errors, 14).savefig(IMAGES / "hmm-plan.png", dpi=90)
            plain = plan.errors.filter(model="paper")
            print_table(
                ["Readers", *counts],
                [
                    [name, *(f"{value * 1e4:.3g}" for value in plain[name])]
                    for name in ("mse", "mse_diagonal")
                ],
            )
        for name in ("mse", "mse_diagonal"):
            cases = [("paper", 12), ("default", 2), ("default", 4), ("default", 6)]
            errors = [plan.errors.filter(model=model, readers=n)[name].item() for model, n in cases]
            rows.append([truth, name, *(f"{error * 1e4:.3g}" for error in errors)])
    print_table(
        ["Truth", "Error × 10⁴", "Plain EM, 12", "Default, 2", "Default, 4", "Default, 6"], rows
    )


def held_out():
    """Log-likelihood per move of 42 Provo readers, under models of some of the others."""
    study, counts = provo(), (2, 4, 6, 12, 42)
    names, scores = study.fixations["reader"].unique().sort(), []
    for seed in range(5):
        order = names.shuffle(seed)

        def gaze_of(chosen):
            fixations = study.fixations.filter(pl.col("reader").is_in(chosen.implode()))
            return observe(study.replace(fixations=fixations), "words")

        test, moves = gaze_of(order[42:]), None
        for count in counts:
            fit = fit_texts(gaze_of(order[:count]), Family())
            assert fit.inference.gaze.texts == test.texts
            moves = moves or [
                ChainInference(test).expect(trials, chain).transitions
                for trials, chain in zip(trials_by(test.text), fit.chains, strict=True)
            ]

            def score(matrices, moves=moves):
                total = sum(
                    (made * np.log(a)).sum() for made, a in zip(moves, matrices, strict=True)
                )
                return total / sum(made.sum() for made in moves)

            # Plain EM rules out unseen moves, so it gets the smoothing that suits the test best.
            smoothed = (
                [
                    (tally.transitions + added) / (tally.transitions + added).sum(1)[:, None]
                    for tally in fit.tallies
                ]
                for added in 2.0 ** np.arange(-10, 0)
            )
            chains = (fit.prior.chains, fit.chains)
            scores.append(
                [
                    max(map(score, smoothed)),
                    *(score([c.transitions for c in of_model]) for of_model in chains),
                ]
            )
    means = np.reshape(scores, (-1, len(counts), 3)).mean(axis=0).T
    models = ("Plain EM, best additive smoothing", "Parametric alone", "Default")
    print_table(
        ["Readers", *counts],
        [[m, *(f"{x:.3f}" for x in row)] for m, row in zip(models, means, strict=True)],
    )


def reliability():
    """Each half is fitted on its own, group included."""
    study = provo()

    def halves(number):
        return [
            study.replace(fixations=study.fixations.filter(number % 2 == half)) for half in (0, 1)
        ]

    def table(first, second, names):
        pairs = {name: np.corrcoef(first[name], second[name])[0, 1] for name in names}
        rows = [[name, f"{r:.2f}", f"{2 * r / (1 + r):.2f}"] for name, r in pairs.items()]
        print_table(["", "r between halves", "Spearman-Brown"], rows)

    first, second = (
        readgaze.fit_reader_hmm(half).profiles.sort("reader")
        for half in halves(pl.col("text").cast(int))
    )
    table(first, second, [name for name in first.columns[3:] if not name.endswith("_se")])
    fits = [
        fit_texts(observe(half, "words"), Family())
        for half in halves(pl.col("reader").rank("dense"))
    ]
    first, second = (word_table(fit)[0] for fit in fits)
    table(
        first,
        second,
        [
            "dwell_time",
            "p_skipped",
            "p_refixation",
            "p_regression_out",
            "p_regression_in",
        ],
    )

    measured = readgaze.analyze(readgaze.read(DATA / "provo"), align="keep").study.measures
    means = measured.group_by("text", "word_index").agg(
        pl.col("skipped", "gaze_duration", "regression_out").mean()
    )
    both = (
        readgaze.fit_text_hmm(study).difficulty.join(means, on=["text", "word_index"]).drop_nulls()
    )
    pairs = [
        ("p_skipped", "skipped"),
        ("dwell_time", "gaze_duration"),
        ("p_regression_out", "regression_out"),
    ]
    print_table(
        ["Model", "Mean", "Measure", "Mean", "r over words"],
        [
            [
                a,
                f"{both[a].mean():.3g}",
                b,
                f"{both[b].mean():.3g}",
                f"{np.corrcoef(both[a], both[b])[0, 1]:.2f}",
            ]
            for a, b in pairs
        ],
    )


def decoding():
    """The Viterbi path against the truth, on simulated samples with saccades."""

    def rates(table, column):
        move = pl.col(column).diff().over(TRIAL)
        moves = table.drop_nulls(column).select(move).to_series().drop_nulls()
        moves = moves.filter(moves != 0)
        return f"{(moves > 1).mean():.0%}, {(moves < 0).mean():.0%}"

    rows = []
    for rate, noise, drift, loss in [
        (1000, 1, 0, 0),
        (500, 5, 20, 0.05),
        (60, 15, 0, 0),
        (30, 30, 0, 0),
    ]:
        tracker = {"rate": rate, "noise": noise, "drift": drift, "loss": loss}
        study = readgaze.simulate(PASSAGE, record="samples", readers=20, **tracker)
        path = readgaze.fit_text_hmm(study).path.rename({"onset": "time"})
        both = study.samples.drop_nulls("true_word_index").join_asof(
            path, on="time", by=TRIAL, check_sortedness=False
        )
        right = both["word_index"].eq_missing(both["true_word_index"])
        rows.append(
            [
                *tracker.values(),
                f"{right.mean():.1%}",
                f"{right.filter(both['x'].is_not_null()).mean():.1%}",
                rates(study.samples, "true_word_index"),
                rates(path, "word_index"),
            ]
        )
    print_table(
        [
            "Hz",
            "Noise, px",
            "Drift, px",
            "Loss",
            "Samples on the right word",
            "Blinks aside",
            "True skips, regressions",
            "Found",
        ],
        rows,
    )


if __name__ == "__main__":
    every = recovery, readers, held_out, reliability, decoding, hard_words
    every += real_samples, noisy_samples, hidden_fixations
    parts = {part.__name__: part for part in every}
    for name in sys.argv[1:] or parts:
        parts[name]()
