"""Accuracy of the reading model on unseen texts, beside CRFsuite and LightGBM.

Each corpus is split into five folds by document. The first was used to choose features and
settings, so it is trained on but never scored, except with --development.

Each of the other four is scored by a model trained on the rest. A corpus that the bundled model has
seen gets a prior that was trained without it. A skip has no first pass in Provo, and no fixation in
GECO. Intervals come from resampling texts. The ceiling of r is the square root of the reliability
of words' means.
"""

import argparse
import sys
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, print_table
from predict_peers import (
    boosted,
    crfsuite_chances,
    lightgbm_readers,
    lightgbm_words,
    window_features,
)

import readgaze
from readgaze.core.splits import folds
from readgaze.models.crf import metrics
from readgaze.models.crf.labels import MISSING
from readgaze.models.crf.options import LabelOptions
from readgaze.models.crf.paper import PaperLearner
from readgaze.models.network import heads
from readgaze.models.network.evaluation import skip_prediction
from readgaze.models.network.features import Extras
from readgaze.models.network.model import NEXT_WORD, bundled_model
from readgaze.models.network.position import has_layout
from readgaze.models.network.readers import (
    adapt,
    appraise_readings,
    next_words,
    readers_of,
    responses,
)
from readgaze.models.network.readings import Readings, readings_of
from readgaze.models.network.training import Corpus, fit_words, train_model

sys.path.append(str(Path(__file__).resolve().parents[1] / "training"))
import bundled

LANGUAGES = {"provo": "en", "geco": "en", "oz": "en", "carr2022": "it", "hindi": "hi"}
ADAPTING_TRIALS = (0, 1, 2, 5, 10, 20)


@cache
def load(name):
    options = LabelOptions(language=LANGUAGES[name])
    labels, readings = readings_of(readgaze.read(DATA / name), options)
    return labels, Corpus.of(readings)


@cache
def bundled_corpora():
    return {name: bundled.load_corpus(DATA, name) for name in bundled.CORPORA}


@cache
def fair_prior(name):
    """The bundled model, trained again without this corpus if it has seen it."""
    others = [corpus for other, corpus in bundled_corpora().items() if other != name]
    return bundled.train_bundled(others) if name in bundled.CORPORA else bundled_model()


def as_predicted(model, words, like=None, position=None):
    """The columns that `predict` gives for a words table."""
    features = model.features(words, has_layout(words) if position is None else position)
    return model.columns(model.appraise(features, words["language"], like))


def test_masks(words, scored):
    fold = folds(words["document"], 5)
    return [fold == index for index in scored]


def word_means(readings: Readings, measure):
    rows = readings.rows.drop_nulls(measure)
    word, size = rows["row"].to_numpy(), readings.words.height
    with np.errstate(invalid="ignore"):
        return np.bincount(word, rows[measure].to_numpy(), size) / np.bincount(word, None, size)


def correlation(observed, predicted):
    known = ~np.isnan(observed + predicted)
    return np.corrcoef(observed[known], predicted[known])[0, 1] if known.any() else np.nan


def similarity(observed, predicted):
    known = ~np.isnan(observed + predicted)
    return np.exp(-metrics.divergences(observed[known], 1, predicted[known]).mean())


def log_loss(skipped, chances):
    return metrics.log_losses(skipped.astype(float), 1, chances).mean()


def cells(values, decimals=3):
    return ["" if x is None or np.isnan(x) else f"{x:.{decimals}f}" for x in values]


def with_interval(words, observed, predicted):
    known = ~np.isnan(observed + predicted)
    resample = metrics.Resampler(words["document"].rank("dense").to_numpy()[known])
    value, low, high = resample.correlation(observed[known], predicted[known])
    return f"{value:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")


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


def coverage(readings, columns, measure):
    rows = readings.rows.drop_nulls(measure)
    low, high = (columns[f"{measure}_{end}"][rows["row"]] for end in ("low", "high"))
    values, known = rows[measure].to_numpy(), ~np.isnan(low)
    return ((low <= values) & (values <= high))[known].mean() if known.any() else np.nan


def reading_times(readings, columns, spread):
    """Predicted over mean observed reading time, and the share of trials in the interval."""
    expected = (columns["p_fixated"] * columns["total_time"])[readings.rows["row"]]
    trials = (
        readings.rows.with_columns(expected=expected)
        .drop_nans("expected")
        .group_by("reader", "trial", "text")
        .agg(pl.col("expected", "total_time").sum())
    )
    apart = (trials["total_time"] / trials["expected"]).log() + spread**2 / 2
    inside = (apart.abs() <= heads.INTERVAL_DEVIATIONS * spread).mean()
    return trials["expected"].sum() / trials["total_time"].sum(), inside


def bundled_row(label, readings, columns, spread):
    fixated = word_means(readings, "fixated")
    return [
        label,
        f"{np.isfinite(columns['p_fixated']).sum():,}",
        *cells([similarity(fixated, columns["p_fixated"])]),
        with_interval(readings.words, fixated, columns["p_fixated"]),
        *cells([correlation(word_means(readings, "skipped"), columns["p_skipped"])]),
        *cells(correlation(word_means(readings, name), columns[name]) for name in heads.DURATIONS),
        *cells((coverage(readings, columns, name) for name in heads.DURATIONS), 2),
        *cells(reading_times(readings, columns, spread), 2),
    ]


BUNDLED_HEADER = [
    *("", "Words", "Similarity", "r, fixation rate", "r, skip rate"),
    *("r, first fixation", "r, gaze duration", "r, total time"),
    *("In interval: first", "gaze", "total", "Reading time, predicted ÷ real", "In interval"),
]


def observed(corpus, measure):
    if corpus.means is None or measure not in corpus.means.columns:
        return word_means(corpus.readings, measure)
    values = np.full(corpus.readings.words.height, np.nan)
    values[corpus.means["row"]] = corpus.means[measure]
    return values


def ceiling(readings, measure, here):
    """The square root of the reliability of words' means, less each reader's own level."""
    rows = readings.only(here).rows.drop_nulls(measure)
    value = pl.col(measure) - pl.col(measure).mean().over("reader")
    means = rows.with_columns(value).group_by("row")
    means = means.agg(mean=pl.mean(measure), noise=pl.col(measure).var() / pl.len()).drop_nulls()
    return np.sqrt(1 - means["noise"].mean() / means["mean"].var()) if means.height else None


def by_length(words, values, test):
    """A parabola in the log of length, fitted to the training texts of each language."""
    length, fitted = np.log1p(words["word"].str.len_chars().to_numpy()), np.empty(len(test))
    for language in words["language"].unique():
        here = (words["language"] == language).to_numpy()
        known = here & ~test & ~np.isnan(values)
        fitted[here] = np.polyval(np.polyfit(length[known], values[known], 2), length[here])
    return fitted


def bundled_recipe(options):
    """The bundled model's training, under cross-validation in its own corpora."""
    corpora = list(bundled_corpora().values())
    masks = [test_masks(corpus.readings.words, options.scored) for corpus in corpora]
    found = defaultdict(dict)

    def keep(corpus, system, test, columns):
        for name, values in columns.items():
            kept = found[corpus.name, system].setdefault(name, np.full(len(test), np.nan))
            kept[test] = values[test]

    def measures(corpus):
        return {f"p_{corpus.readings.target}": corpus.readings.target, "total_time": "total_time"}

    for tests in zip(*masks, strict=True):
        model = bundled.train_bundled([c.only(~t) for c, t in zip(corpora, tests, strict=True)])
        for corpus, test in zip(corpora, tests, strict=True):
            words = corpus.readings.words
            keep(corpus, "Model", test, as_predicted(model, words))
            keep(corpus, "Screen", test, as_predicted(model, words, corpus.name, True))
            keep(corpus, "like", test, as_predicted(model, words, corpus.name))
            for column, measure in measures(corpus).items():
                values = observed(corpus, measure)
                keep(corpus, "Length", test, {column: by_length(words, values, test)})
                objective = "l2" if measure == "total_time" else "cross_entropy"
                peer = lightgbm_words(objective, words, values, test)
                keep(corpus, "LightGBM", test, {column: peer})
    # Two models a language, each without it and without half of the scored texts in any language.
    for language, half in product(model.languages, range(min(2, len(options.scored)))):
        tests = [np.any(folded[half::2], axis=0) for folded in masks]
        spoken = [(corpus.readings.words["language"] == language).to_numpy() for corpus in corpora]
        rest = [c.only(~t & ~s) for c, t, s in zip(corpora, tests, spoken, strict=True)]
        rest = [corpus for corpus in rest if corpus.readings.rows.height]
        encoding, network, *_ = fit_words(rest, replace(bundled.SCHEDULE, members=3))
        blind = replace(model, encoding=encoding, network=network)
        for corpus, test, here in zip(corpora, tests, spoken, strict=True):
            if here.any():
                keep(corpus, "Unseen", test & here, as_predicted(blind, corpus.readings.words))

    systems, figures, rows = ["Model", "Screen", "Unseen", "Length", "LightGBM"], {}, []
    for corpus, folded in zip(corpora, masks, strict=True):
        languages = corpus.readings.words["language"]
        for language in languages.unique().sort():
            here = (languages == language).to_numpy() & np.any(folded, axis=0)
            label, line = f"{corpus.name}, {language}", []
            for column, measure in measures(corpus).items():
                values = np.where(here, observed(corpus, measure), np.nan)
                line += [correlation(values, found[corpus.name, s][column]) for s in systems]
                line.append(ceiling(corpus.readings, measure, here) or np.nan)
            figures[label] = line
            if corpus.readings.only(here).rows.height:
                columns = found[corpus.name, "like"]
                columns = {name: np.where(here, values, np.nan) for name, values in columns.items()}
                spread = model.pace_spread(language, corpus.name)
                rows.append(bundled_row(label, corpus.readings, columns, spread))
    figures["meco, mean"] = np.mean([v for k, v in figures.items() if "meco" in k], axis=0)
    print("The bundled model's recipe on unseen texts: r with skipping, then with total time\n")
    header = ["", *(2 * [*systems, "Ceiling"])]
    print_table(header, ([label, *cells(line)] for label, line in figures.items()))
    print("The same, told which corpus it is\n")
    print_table(BUNDLED_HEADER, rows)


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


def unseen_corpora(options):
    """The bundled model as it ships, on corpora that it has not seen."""
    model, rows = bundled_model(), []
    for name in ["geco"] if options.scored == [0] else ["geco", "oz", "carr2022"]:
        readings = load(name)[1].readings
        words = readings.words
        test = np.any(test_masks(words, options.scored if name == "geco" else range(5)), axis=0)
        for position in (True, False):
            columns = as_predicted(model, words, position=position)
            columns = {name: np.where(test, values, np.nan) for name, values in columns.items()}
            label = f"{name}, {LANGUAGES[name]}{', with boxes' if position else ''}"
            rows.append(
                bundled_row(label, readings, columns, model.pace_spread(LANGUAGES[name], None))
            )
    print("The bundled model, on other corpora\n")
    print_table(BUNDLED_HEADER, rows)
    if not options.peers:
        return
    geco, rows = load("geco")[1].readings, []
    test = np.any(test_masks(geco.words, options.scored), axis=0)
    corpora = bundled_corpora()
    for names in (["provo"], list(corpora)):
        inputs = np.vstack([window_features(corpora[name].readings.words) for name in names])
        rates = np.concatenate([observed(corpora[name], "fixated") for name in names])
        texts = pl.concat([name + corpora[name].readings.words["document"] for name in names])
        known = ~np.isnan(rates)
        peer = boosted("cross_entropy", inputs[known], rates[known], texts.filter(known))
        predicted = np.where(test, peer.predict(window_features(geco.words)), np.nan)
        rows.append(
            [", ".join(names), with_interval(geco.words, word_means(geco, "fixated"), predicted)]
        )
    print_table(["LightGBM trained on", "r with GECO's fixation rate"], rows)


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
