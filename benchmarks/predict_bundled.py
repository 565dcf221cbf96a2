"""The tables of predict_accuracy.py on the bundled model."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from common import print_table
from predict_peers import (
    boosted,
    lightgbm_words,
    window_features,
)
from predict_protocol import (
    LANGUAGES,
    as_predicted,
    bundled,
    bundled_corpora,
    cells,
    correlation,
    load,
    similarity,
    test_masks,
    with_interval,
    word_means,
)

from readgaze.models.network import heads
from readgaze.models.network.model import bundled_model
from readgaze.models.network.training import fit_words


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
