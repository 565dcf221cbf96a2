"""Any model of skipping, scored on documents that it was not fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from readgaze.core.arrays import Ints, Mask
from readgaze.core.progress import track
from readgaze.models.crf import metrics
from readgaze.models.crf.labels import MISSING, Labels, Prediction
from readgaze.models.crf.metrics import Estimate, Resampler
from readgaze.report.page import Section, results_page

SIMILARITY = (
    "Similarity is exp(−mean KL(observed ‖ predicted)) over words. It rises with the number of "
    "readers, so read it against its baseline and noise ceiling, and never across corpora."
)
_METRIC_NAMES = {
    "similarity": "Similarity",
    "log_loss": "Log-loss",
    "auroc": "AUROC",
    "correlation": "r with the skip rate",
    "reader_accuracy": "Readers' accuracy",
}


Learner = Callable[[Labels, Mask], Prediction]
"""Fits to labels, in which the masked test words are missing, and predicts at least those."""


def _training_rates(training: Labels, test: Mask) -> Prediction:
    """The skip rate of the training texts: of all readers, and of each."""
    skips, readings = training.counts(axis=1)
    # Half a label of each kind keeps a rate off 0 and 1, whose loss could be infinite.
    merged = (skips.sum() + 0.5) / (readings.sum() + 1)
    readers = np.where(readings > 0, (skips + 0.5) / (readings + 1), merged)
    return Prediction(np.full(len(test), merged), np.repeat(readers[:, None], len(test), axis=1))


def cross_predict(
    learner: Learner, labels: Labels, tests: Sequence[Mask], description: str | None = None
) -> Prediction:
    """Each test word's prediction by a model that saw no label of its fold; NaN for the others."""
    merged = np.full(labels.words.height, np.nan)
    readers = np.full(labels.skipped.shape, np.nan)
    paths = np.full(labels.skipped.shape, MISSING, np.int8)
    for test in track(tests, description) if description else tests:
        fold = learner(labels.only(~test), test)
        merged[test] = fold.merged[test]
        readers[:, test] = fold.readers[:, test]
        paths[:, test] = fold.labels()[:, test]
    return Prediction(merged, readers, paths)


def baseline_prediction(labels: Labels, tests: Sequence[Mask]) -> Prediction:
    """The training texts' skip rates, and for accuracy each reader's commoner label in the test.

    The commoner label in training would flatter a model: for a reader near 50%, it is the rarer
    one in each test fold.
    """
    tested = labels.skipped[:, np.any(tests, axis=0)]
    mostly_skips = (tested == 1).sum(axis=1) > (tested == 0).sum(axis=1)
    paths = np.repeat(mostly_skips[:, None].astype(np.int8), labels.words.height, axis=1)
    return replace(cross_predict(_training_rates, labels, tests), paths=paths)


@dataclass(frozen=True)
class SkipScores:
    metrics: pl.DataFrame
    """One row per metric: value, low, high, baseline, ceiling."""
    reader_scores: pl.DataFrame
    """One row per reader: accuracy, log-loss and AUROC, with intervals and baselines."""
    calibration: pl.DataFrame
    predictions: pl.DataFrame
    """One row per test word."""

    def summary(self, notes: list[str]) -> str:
        lines, readers = list(notes), self.reader_scores
        for metric, value, low, high, baseline, ceiling in self.metrics.iter_rows():
            line = f"{_METRIC_NAMES[metric]:<21}"
            line += "undefined" if value is None else f"{value:.4f}"
            line += "" if low is None else f" [{low:.4f}, {high:.4f}]"
            line += f"  baseline {baseline:.4f}"
            lines.append(line + ("" if ceiling is None else f"  noise ceiling {ceiling:.4f}"))
        ahead = (readers["accuracy"] > readers["baseline"]).sum()
        lines.append(f"Accuracy is above the baseline for {ahead} of {len(readers)} readers.")
        return "\n".join(lines)

    def page(self, notes: list[str]) -> str:
        from readgaze.models.crf.plots import plot_calibration, plot_reader_accuracy

        named = self.metrics.with_columns(pl.col("metric").replace(_METRIC_NAMES))
        sections = [
            Section("Summary", "\n\n".join(notes)),
            Section(
                "Scores",
                f"{SIMILARITY}\n\nThe first four rows score the merged model, and the last each "
                "reader's own. Baselines use the skip rate of the training texts. Low and high "
                "bound a 95% interval from resampling the test documents.",
                table=named.with_columns(pl.col(pl.Float64).round(4)),
            ),
            Section(
                "Calibration",
                "The merged model, in bands of predicted probability.",
                plot_calibration(self.calibration),
            ),
            Section(
                "Readers",
                "The baseline gives every word the reader's commoner label. That is Hara "
                "et al.'s baseline, the fixated rate, unless the reader skips most words.",
                plot_reader_accuracy(self.reader_scores),
                table=self.reader_scores,
            ),
        ]
        return results_page("Word skipping on unseen texts", sections)


def score(
    labels: Labels, prediction: Prediction, tests: Sequence[Mask], seed: int = 0
) -> SkipScores:
    """All scores of `cross_predict`'s result, beside those of the baseline."""
    baseline = baseline_prediction(labels, tests)
    tested = labels.only(np.any(tests, axis=0))
    skips, readings = tested.counts()
    read = readings > 0
    document = labels.words["document"].rank("dense").to_numpy()
    skips, readings, p, constant = (
        values[read] for values in (skips, readings, prediction.merged, baseline.merged)
    )
    resample = Resampler(document[read], seed)
    rows = [
        (
            "similarity",
            *resample.similarity(metrics.divergences(skips, readings, p)),
            resample.similarity(metrics.divergences(skips, readings, constant)).value,
            resample.similarity(metrics.noise_divergences(skips, readings)).value,
        ),
        (
            "log_loss",
            *resample.mean(metrics.log_losses(skips, readings, p), readings),
            resample.mean(metrics.log_losses(skips, readings, constant), readings).value,
            None,
        ),
        ("auroc", *resample.auroc(skips, readings, p), 0.5, None),
        ("correlation", *resample.correlation(skips / readings, p), 0.0, None),
    ]
    # Each reader's own predictions, pooled over all their labels.
    right, right_by_rate = (
        ((model.labels() == tested.skipped) & tested.read).sum(axis=0)[read]
        for model in (prediction, baseline)
    )
    by_rate = resample.mean(right_by_rate, readings).value
    rows.append(("reader_accuracy", *resample.mean(right, readings), by_rate, None))
    numbers = dict.fromkeys([*Estimate._fields, "baseline", "ceiling"], pl.Float64)
    return SkipScores(
        metrics=pl.DataFrame(rows, schema={"metric": pl.String, **numbers}, orient="row"),
        reader_scores=_reader_scores(tested, prediction, baseline, document, seed),
        calibration=metrics.calibration(skips, readings, p),
        predictions=labels.words.filter(read).select(
            "text",
            "word_index",
            "word",
            "document",
            fold=np.argmax(tests, axis=0)[read] + 1,
            readers=readings.astype(np.int64),
            observed=skips / readings,
            predicted=p,
        ),
    )


def _reader_scores(
    tested: Labels, prediction: Prediction, baseline: Prediction, document: Ints, seed: int
) -> pl.DataFrame:
    paths, baseline_paths = prediction.labels(), baseline.labels()
    rows = []
    for index, (reader, read) in enumerate(zip(tested.readers, tested.read, strict=True)):
        if not read.any():
            continue
        skips, ones = tested.skipped[index, read].astype(np.float64), np.ones(read.sum())
        p, constant = prediction.readers[index, read], baseline.readers[index, read]
        resample = Resampler(document[read], seed)
        rows.append(
            (
                reader,
                len(skips),
                *resample.mean(paths[index, read] == skips),
                float(np.mean(baseline_paths[index, read] == skips)),
                1 - float(skips.mean()),
                *resample.mean(metrics.log_losses(skips, ones, p)),
                float(metrics.log_losses(skips, ones, constant).mean()),
                *resample.auroc(skips, ones, p),
            )
        )
    names = [
        *("accuracy", "accuracy_low", "accuracy_high", "baseline", "fixated_rate"),
        *("log_loss", "log_loss_low", "log_loss_high", "baseline_log_loss"),
        *("auroc", "auroc_low", "auroc_high"),
    ]
    schema = {"reader": pl.String, "words": pl.Int64, **dict.fromkeys(names, pl.Float64)}
    return pl.DataFrame(rows, schema=schema, orient="row")
