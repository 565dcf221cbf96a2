"""Tables 6 to 9: the CRF with each of many sets of feature types."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Mask
from readgaze.core.progress import track
from readgaze.core.results import Result
from readgaze.core.workers import parallel_stream
from readgaze.models.crf import glossary
from readgaze.models.crf.cues import LENGTH_TYPES, PAPER_TYPES, SCREEN_TYPES
from readgaze.models.crf.design import CrfDesign
from readgaze.models.crf.evaluation import (
    SIMILARITY,
    SkipScores,
    baseline_prediction,
    cross_predict,
    score,
)
from readgaze.models.crf.features import PRODUCT
from readgaze.models.crf.job import SkipsJob
from readgaze.models.crf.labels import Labels, Prediction, skip_labels
from readgaze.models.crf.metrics import Resampler, divergences
from readgaze.models.crf.options import PaperOptions
from readgaze.models.crf.paper import PaperLearner, fit_all, predict_all, warn_if_unconverged
from readgaze.models.crf.splits import held_out, split_notes
from readgaze.report.page import Section, results_page

BASELINE, ALL = "Baseline", "All individual types"
_PAIRS = (
    *(("WORD", "POS"), ("LF", "SC"), ("WORD", "LF")),
    *(("WORD", "SC"), ("POS", "LF"), ("POS", "SC")),
)
_TABLES = {
    6: ("table6_each_type", "Table 6: Each type alone"),
    7: ("table7_without_each_type", "Table 7: Without each type"),
    8: ("table8_lexical_and_screen", "Table 8: Lexical and screen features"),
    9: ("table9_products", "Table 9: Products of types"),
}
_LEGEND = (
    "Similarity scores the merged model, and change is its difference from that of all types. Low "
    "and high bound 95% intervals. Accuracy, in percent, scores each reader's own model. Every "
    "model has transitions, and features for a sentence's start and end."
)


@dataclass(frozen=True)
class Row:
    table: int
    name: str
    kinds: frozenset[str]
    """Its feature types and products; none for the baseline."""


def ablation_rows(types: Sequence[str], categorical: Sequence[str]) -> list[Row]:
    """The paper's rows, less those that the available types cannot make."""
    every = frozenset(types)
    rows = [Row(6, BASELINE, frozenset())]
    rows += [Row(6, kind, frozenset([kind])) for kind in types]
    rows.append(Row(6, ALL, every))

    def without(table: int, group: Sequence[str], name: str | None = None) -> None:
        dropped = [kind for kind in group if kind in every]
        if 0 < len(dropped) < len(every):
            rows.append(Row(table, f"Without {name or ', '.join(dropped)}", every - set(dropped)))

    rows.append(Row(7, ALL, every))
    for kind in types:
        without(7, [kind])
    rows.append(Row(8, ALL, every))
    without(8, ["WORD", "POS", "3G-F", "3G-B"])
    without(8, LENGTH_TYPES)
    without(8, [kind for kind in PAPER_TYPES if kind not in SCREEN_TYPES], "all lexical features")
    for group in (["LF"], ["SC"], SCREEN_TYPES):
        without(8, group)

    rows += [Row(9, BASELINE, frozenset()), Row(9, ALL, every)]
    others = [pair for pair in combinations(categorical, 2) if pair not in _PAIRS]
    pairs = [pair for pair in _PAIRS if set(pair) <= every] + others
    for pair in pairs:
        product, both = PRODUCT.join(pair), ", ".join(pair)
        rows += [
            Row(9, both, frozenset(pair)),
            Row(9, f"{product}, {both}", frozenset([*pair, product])),
            Row(9, f"All, {product}", every | {product}),
        ]
    if pairs:
        rows.append(Row(9, "All, all products", every | set(map(PRODUCT.join, pairs))))
    return list(dict.fromkeys(rows))


def _score_rows(
    learner: PaperLearner, labels: Labels, tests: Sequence[Mask], seed: int
) -> dict[Row, SkipScores]:
    """Each row's scores. A set of types that stands in several tables is fitted once."""
    categorical = [kind for kind in learner.types if not learner.features.is_real(kind)]
    rows = ablation_rows(learner.types, categorical)
    # The largest first, so that no core is left with one at the end.
    sets = sorted(dict.fromkeys(row.kinds for row in rows if row.kinds), key=len, reverse=True)

    def jobs() -> Iterator[tuple[CrfDesign, Labels, PaperOptions]]:
        for kinds in sets:
            products = sorted(kind for kind in kinds if kind not in learner.types)
            ordered = [*(kind for kind in learner.types if kind in kinds), *products]
            for test in tests:
                training = labels.only(~test)
                yield learner.design(training, ordered), training, learner.options

    results = iter(track(parallel_stream(_fit_fold, jobs()), "Fitting", len(sets) * len(tests)))
    converged: list[bool] = []

    def next_fold(training: Labels, test: Mask) -> Prediction:
        prediction, fold_converged = next(results)
        converged.extend(fold_converged)
        return prediction

    scores = {
        kinds: score(labels, cross_predict(next_fold, labels, tests), tests, seed) for kinds in sets
    }
    next(results, None)
    scores[frozenset()] = score(labels, baseline_prediction(labels, tests), tests, seed)
    warn_if_unconverged(converged)
    return {row: scores[row.kinds] for row in rows}


def _fit_fold(job: tuple[CrfDesign, Labels, PaperOptions]) -> tuple[Prediction, list[bool]]:
    design, training, options = job
    # joblib hands over large arrays read-only, for which the kernels would compile again.
    design, training = copy.deepcopy((design, training))
    fits = fit_all(design, training, options, threads=False)
    return predict_all(design, training, fits), [fit.converged for fit in fits if fit is not None]


def _paper_table(scores: dict[Row, SkipScores], table: int, seed: int) -> pl.DataFrame:
    """As the paper prints it: the merged similarity, and each reader's accuracy in percent.

    `change` is the similarity less that of all types, with a paired interval.
    """
    everything = next(scored.predictions for row, scored in scores.items() if row.name == ALL)
    resample = Resampler(everything["document"].rank("dense").to_numpy(), seed)

    def similarities(predictions: pl.DataFrame) -> Floats:
        observed, p = predictions["observed"].to_numpy(), predictions["predicted"].to_numpy()
        return resample.similarities(divergences(observed, np.ones(len(p)), p))

    rows = []
    for row, scored in scores.items():
        if row.table == table:
            merged = {metric["metric"]: metric for metric in scored.metrics.iter_rows(named=True)}
            similarity = merged["similarity"]
            readers = scored.reader_scores.select("reader", "accuracy").iter_rows()
            change = resample.estimate(similarities(scored.predictions) - similarities(everything))
            rows.append(
                {"features": row.name, "similarity": similarity["value"]}
                | {name: similarity[name] for name in ("low", "high", "ceiling")}
                | {"change": change.value, "change_low": change.low, "change_high": change.high}
                | {"accuracy": 100 * merged["reader_accuracy"]["value"]}
                | {f"reader {reader}": 100 * accuracy for reader, accuracy in readers}
            )
    return pl.DataFrame(rows).cast({pl.Null: pl.Float64})


def ablate(job: SkipsJob, split: str, folds: int | None, seed: int) -> Result:
    labels = skip_labels(job.study, job.labelling)
    tests = held_out(labels, split, folds, seed)
    job.settings |= {"target": labels.target, "folds": len(tests)}
    learner = PaperLearner(labels, job.options)
    scores = _score_rows(learner, labels, tests, seed)
    tables = {name: _paper_table(scores, table, seed) for table, (name, _) in _TABLES.items()}
    tables["metrics"] = pl.concat(
        scored.metrics.select(
            pl.lit(row.table).alias("table"), pl.lit(row.name).alias("features"), pl.all()
        )
        for row, scored in scores.items()
    )
    notes = [labels.about(), *learner.notes(), *split_notes(labels, tests)]
    text = _summary(tables["table6_each_type"], notes)
    return job.result(tables, text, partial(_page, tables, notes))


def _summary(table: pl.DataFrame, notes: list[str]) -> str:
    lines = [*notes, f"{'Table 6':<22}similarity  accuracy"]
    for name, value, accuracy in table.select("features", "similarity", "accuracy").iter_rows():
        lines.append(f"{name:<22}{value:>10.4f}{accuracy:>9.1f}%")
    lines += [f"{'Noise ceiling':<22}{x:>10.4f}" for x in table["ceiling"][:1].drop_nulls()]
    return "\n".join(lines)


def _page(tables: dict[str, pl.DataFrame], notes: list[str]) -> str:
    from readgaze.models.crf.plots import plot_similarities

    sections = [Section("Summary", "\n\n".join([*notes, _LEGEND, SIMILARITY, glossary.LEGEND]))]
    for name, title in _TABLES.values():
        table = tables[name]
        # Models can differ in the fourth decimal.
        similarities = pl.col(table.columns[1 : table.columns.index("accuracy")])
        shown = table.with_columns(similarities.cast(pl.Float64).round(4)).drop("ceiling")
        sections.append(Section(title, figure=plot_similarities(table), table=shown))
    return results_page("What each feature adds to predicting skips", sections)
