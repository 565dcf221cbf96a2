"""Accuracy of the reading model on unseen texts, beside CRFsuite and LightGBM.

Each corpus is split into five folds by document. The first was used to choose features and
settings, so it is trained on but never scored, except with --development.

Each of the other four is scored by a model trained on the rest. A corpus that the bundled model has
seen gets a prior that was trained without it. A skip has no first pass in Provo, and no fixation in
GECO. Intervals come from resampling texts. The ceiling of r is the square root of the reliability
of words' means.
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table
from predict_bundled import bundled_recipe, unseen_corpora
from predict_peers import (
    crfsuite_chances,
    lightgbm_readers,
    lightgbm_words,
)
from predict_protocol import (
    as_predicted,
    cells,
    correlation,
    fair_prior,
    load,
    log_loss,
    similarity,
    test_masks,
    with_interval,
    word_means,
)

import readgaze
from readgaze.core.splits import folds
from readgaze.models.crf import metrics
from readgaze.models.crf.labels import MISSING
from readgaze.models.crf.paper import PaperLearner
from readgaze.models.network import heads
from readgaze.models.network.evaluation import skip_prediction
from readgaze.models.network.features import Extras
from readgaze.models.network.model import NEXT_WORD, bundled_model
from readgaze.models.network.readers import (
    adapt,
    appraise_readings,
    next_words,
    readers_of,
    responses,
)
from readgaze.models.network.training import Corpus, train_model

ADAPTING_TRIALS = (0, 1, 2, 5, 10, 20)


def own_study(name, options):
    """A model trained on the corpus itself, as `skips train` does."""
    labels, corpus = load(name)
    words, (skips, readings) = labels.words, labels.counts()
    rate, time = skips / readings, word_means(corpus.readings, "total_time")
    corpora = {"readgaze": (corpus, fair_prior(name)), "without a prior": (corpus, None)}
    if options.language_model and name == "provo":
        neural = Corpus.of(corpus.readings, Extras(options.language_model))
        corpora["with neural surprisal"] = neural, fair_prior(name)
    paper = PaperLearner(labels) if options.peers else None
    of_words = defaultdict(lambda: np.full(words.height, np.nan))
    of_readers = defaultdict(lambda: np.full(labels.skipped.shape, np.nan))
    tests = test_masks(words, options.scored)
    for test in tests:
        for system, (featured, prior) in corpora.items():
            model = train_model([featured.only(~test)], prior=prior)
            appraisal = model.appraise(featured.features, words["language"], None)
            predicted = skip_prediction(model, appraisal, labels.readers, labels.target)
            of_words[system, "skip"][test] = predicted.merged[test]
            of_words[system, "time"][test] = model.columns(appraisal)["total_time"][test]
            of_readers[system, "known"][:, test] = predicted.readers[:, test]
            seen = featured.only(test).readings
            at = seen.rows["reader"].cast(pl.Enum(labels.readers)).to_physical(), seen.rows["row"]
            of_readers[system, "next"][at] = next_words(model, seen, appraisal)[0]
            chain = responses(appraisal, seen.rows, NEXT_WORD, model.readers)
            logits = chain.linear(model.effects[NEXT_WORD].readers)
            of_readers[system, "no modes"][at] = heads.sigmoid(logits)
        if paper:
            crfsuite = crfsuite_chances(paper, labels.only(~test), options.cache)
            of_words["CRFsuite", "skip"][test] = crfsuite[test]
            for what, objective, values in (("skip", "cross_entropy", rate), ("time", "l2", time)):
                of_words["LightGBM", what][test] = lightgbm_words(objective, words, values, test)[
                    test
                ]
            for what in ("known", "next"):
                chances = lightgbm_readers(labels, test, history=what == "next")
                of_readers["LightGBM", what][:, test] = chances[:, test]

    tested = np.any(tests, axis=0)
    read = (labels.skipped != MISSING) & tested
    skipped = labels.skipped[read]
    noise = (rate * (1 - rate) / (readings - 1))[tested].mean() / rate[tested].var()
    ceiling = np.exp(-metrics.noise_divergences(skips[tested], readings[tested]).mean())
    rows = [
        [
            system,
            *cells([similarity(rate, of_words[system, "skip"])], 4),
            with_interval(words, rate, of_words[system, "skip"]),
            *cells([np.mean((known > 0.5) == skipped) if known.sum() > 0 else None], 4),
            *cells(
                [log_loss(skipped, of_readers[system, k][read]) for k in ("next", "no modes")], 4
            ),
            *cells([correlation(time, of_words[system, "time"])]),
        ]
        for system in dict.fromkeys(system for system, _ in of_words)
        for known in [of_readers[system, "known"][read]]
    ]
    print(f"{name}, trained on its other texts; {tested.sum():,} words scored\n")
    header = ["", "Similarity", "r, skip rate", "Known reader's accuracy", "Next word's log-loss"]
    rows.append(["Ceiling", f"{ceiling:.4f}", f"{np.sqrt(1 - noise):.3f}", "", "", "", ""])
    print_table([*header, "The same without modes", "r, total time"], rows)


def small_study(options):
    """300 words of Hindi, with a prior that has seen no Hindi."""
    corpus, prior, found = load("hindi")[1], fair_prior("hindi"), defaultdict(list)
    words = corpus.readings.words
    for test in test_masks(words, options.scored):
        others = words["text"].filter(~test).unique(maintain_order=True).shuffle(test.argmax())
        sizes = others.replace_strict(dict(words["text"].value_counts().rows()))
        few = corpus.only(
            words["text"].is_in(others.filter(sizes.cum_sum() <= 300).implode()).to_numpy()
        )
        models = {"the prior alone": prior, "from nothing": train_model([few])}
        for system, model in (models | {"from the prior": train_model([few], prior=prior)}).items():
            columns = as_predicted(model, words)
            found[system].append(
                [
                    correlation(word_means(corpus.readings, name)[test], columns[column][test])
                    for name, column in (
                        ("skipped", "p_skipped"),
                        *((d, d) for d in heads.DURATIONS),
                    )
                ]
            )
    print("Trained on 300 words of Hindi: the mean over folds of r\n")
    rows = ([system, *cells(np.mean(values, axis=0))] for system, values in found.items())
    print_table(["", "Skip rate", *heads.DURATIONS], rows)


def adaptation(options):
    """Readers and test texts that the model has not seen, after a few of their trials."""
    rows = []
    for name, start in (
        ("provo", "its other readers"),
        ("geco", "its other readers"),
        ("geco", None),
    ):
        labels, corpus = load(name)
        readings, words = corpus.readings, labels.words
        reader_fold = folds(readings.rows["reader"], 4)
        scored = defaultdict(list)
        for index, test in enumerate(test_masks(words, options.scored)):
            new = replace(readings, rows=readings.rows.filter(reader_fold == index))
            others = replace(readings, rows=readings.rows.filter(reader_fold != index)).only(~test)
            trained = replace(corpus, readings=others)
            model = bundled_model()
            if start:
                model = train_model([trained], measures=[labels.target], prior=fair_prior(name))
            appraisal, tested = appraise_readings(model, readings), new.only(test).rows
            rank = pl.col("order").rank("dense").over("reader")
            untested = new.only(~test).rows
            shuffled = np.random.default_rng(0).permutation(untested["trial"].max() + 1)
            orders = {"first": untested["trial"], "random": pl.Series(shuffled)[untested["trial"]]}
            for (which, order), count in product(orders.items(), ADAPTING_TRIALS):
                few = untested.filter(
                    untested.with_columns(order=order).select(rank <= count).to_series()
                )
                adapted = adapt(model, replace(new, rows=few), appraisal) if count else model
                for reader in readers_of(tested):
                    own = tested.filter(reader=reader)
                    known = reader if reader in adapted.readers else None
                    chances = adapted.columns(appraisal, known)[f"p_{labels.target}"]
                    scored[which, count].append(
                        (own[labels.target].to_numpy(), chances[own["row"]])
                    )
        for which in orders:
            pooled = [np.hstack(scored[which, count]) for count in ADAPTING_TRIALS]
            figures = [f"{np.mean((p > 0.5) == y):.1%} / {log_loss(y, p):.3f}" for y, p in pooled]
            rows.append([f"{name}, from {start or 'the bundled model'}", which, *figures])
    print("A new reader's accuracy / log-loss, by the number of trials adapted to\n")
    print_table(["", "Trials", *map(str, ADAPTING_TRIALS)], rows)


TABLES = {
    "provo": lambda options: own_study("provo", options),
    "geco": lambda options: own_study("geco", options),
    "bundled": bundled_recipe,
    "small": small_study,
    "unseen": unseen_corpora,
    "adaptation": adaptation,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument(
        "--development", dest="scored", action="store_const", const=[0], default=[1, 2, 3, 4]
    )
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--language-model", help="also score Provo with this model's surprisal")
    parser.add_argument("--cache", type=Path, help="a folder to keep CRFsuite's predictions in")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", readgaze.ReadgazeWarning)
    for table in arguments.tables:
        TABLES[table](arguments)
