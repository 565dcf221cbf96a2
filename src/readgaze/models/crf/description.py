"""Tables 1 to 5: what readers skipped, before any model."""

from functools import partial

import numpy as np
import polars as pl

from readgaze.core.arrays import Mask
from readgaze.core.results import Result
from readgaze.models.crf.job import SkipsJob
from readgaze.models.crf.labels import Labels, skip_labels
from readgaze.models.crf.splits import held_out
from readgaze.report.page import Section, results_page

LONGEST_RUN = 8
LONGEST_SEQUENCE = 3
FEWEST_APPEARANCES = 5
AGREEMENTS = (60, 70, 80, 90, 100)
_TOP = 30
_SECTIONS = {
    "table1_run_lengths": (
        "Table 1: Skipped runs",
        "Each reader's saccades to a new word, by the number of words that they skipped.",
    ),
    "table2a_most_skipped": (
        "Table 2a: Skipped most often",
        "A sequence counts when it is exactly what a saccade skipped. Skips are per reader.",
    ),
    "table2b_highest_rate": (
        "Table 2b: Skipped at the highest rate",
        f"Of the sequences that appear at least {FEWEST_APPEARANCES} times.",
    ),
    "table2c_two_or_three_words": (
        "Table 2c: Two or three words",
        "The same, for sequences of two words and of three.",
    ),
    "table3_skip_rates": ("Table 3: Skip rates", "Of the words in the texts that each one read."),
    "table4_agreement": (
        "Table 4: Agreement",
        "Words that at least this percentage of their readers all skipped, or all fixated. "
        "Words with one reader are left out.",
    ),
    "table5_baselines": (
        "Table 5: Baselines",
        "The rate of fixated words in the test texts of Hara et al.'s split: a tenth of the "
        "documents, or all the words if there is one document.",
    ),
}


def describe(job: SkipsJob, seed: int) -> Result:
    labels = skip_labels(job.study, job.labelling)
    job.settings["target"] = labels.target
    splits = labels.words["document"].n_unique() > 1
    test = held_out(labels, "paper", seed=seed)[0] if splits else np.ones(len(labels.words), bool)
    sequences = skipped_sequences(labels)
    common = sequences.filter(pl.col("appearances") >= FEWEST_APPEARANCES)
    by_rate = common.sort("rate", descending=True, maintain_order=True)
    frames = (
        run_lengths(labels),
        sequences.head(_TOP),
        by_rate.head(_TOP),
        pl.concat(by_rate.filter(pl.col("words") == size).head(_TOP // 2) for size in (2, 3)),
        skip_rates(labels),
        agreement(labels),
        baselines(labels, test),
    )
    tables = dict(zip(_SECTIONS, frames, strict=True))
    rates = tables["table3_skip_rates"]["rate"].to_numpy()
    text = (
        f"{labels.about()}\nReaders' skip rates run from {rates.min():.1%} to {rates.max():.1%}.\n"
        f"Skipped most often: {' | '.join(sequences['sequence'].head(8)) or 'nothing'}"
    )
    # The files hold the paper's 30 rows, and the page every one.
    whole = dict(
        zip(
            list(_SECTIONS)[1:4],
            (sequences, by_rate, by_rate.filter(pl.col("words") > 1)),
            strict=True,
        )
    )
    return job.result(tables, text, partial(_page, tables | whole, labels.about()))


def _page(tables: dict[str, pl.DataFrame], about: str) -> str:
    total, *runs = tables["table1_run_lengths"].drop("reader").sum().row(0)
    shares = ", ".join(f"{count / max(total, 1):.1%}" for count in runs[:4])
    about += f"\n\nThe shares of all saccades that skip 0, 1, 2 and 3 words are {shares}."
    about += f" Tables 2a to 2c have every row here, and the first {_TOP} in their files."
    sections = [Section(*heading, table=tables[name]) for name, heading in _SECTIONS.items()]
    return results_page("Skipped words", [Section("Summary", about), *sections])


def _runs(labels: Labels) -> pl.DataFrame:
    """Each unbroken run of words that a reader skipped in a text."""
    first = labels.words["text"].is_first_distinct().to_numpy()
    skipped = labels.skipped == 1
    goes_on = skipped & np.roll(skipped & ~first, -1, axis=1)
    reader, start = np.nonzero(skipped & ~np.roll(goes_on, 1, axis=1))
    last = np.nonzero(skipped & ~goes_on)[1]
    landed = np.roll((labels.skipped == 0) & ~first, -1, axis=1)[reader, last]
    return pl.DataFrame(
        {"reader": reader, "start": start, "words": last - start + 1, "landed": landed}
    )


def run_lengths(labels: Labels) -> pl.DataFrame:
    """Table 1: each reader's fixated words, by the number of words skipped just before."""
    runs = _runs(labels).filter("landed")
    counts = np.zeros((len(labels.readers), LONGEST_RUN + 1), np.int64)
    np.add.at(counts, (runs["reader"].to_numpy(), np.minimum(runs["words"], LONGEST_RUN)), 1)
    saccades = (labels.skipped == 0).sum(axis=1)
    counts[:, 0] = saccades - counts.sum(axis=1)
    names = [*(f"skip_{size}" for size in range(LONGEST_RUN)), f"skip_{LONGEST_RUN}_or_more"]
    columns = dict(zip(names, counts.T, strict=True))
    return pl.DataFrame({"reader": labels.readers, "saccades": saccades, **columns})


def skipped_sequences(labels: Labels) -> pl.DataFrame:
    """Each sequence of up to three words that was ever exactly what a saccade skipped.

    `rate` is the share of its readings in which it was. `skips` is that times its `appearances`:
    the mean per reader, had every reader read every text.
    """
    times = _runs(labels).group_by("start", "words").len("times")
    all_read, parts = labels.read, []
    for size in range(1, LONGEST_SEQUENCE + 1):
        all_read = all_read & np.roll(labels.read, 1 - size, axis=1)
        words = (pl.col("word").shift(-step) for step in range(size))
        parts.append(
            labels.words.select(
                sequence=pl.concat_str(words, separator=" "),
                words=pl.lit(size, pl.Int64),
                start=pl.int_range(pl.len()),
                readings=all_read.sum(axis=0),
                whole=pl.col("text") == pl.col("text").shift(1 - size),
            ).filter("whole", pl.col("readings") > 0)
        )
    rate = pl.col("times").sum() / pl.col("readings").sum()
    return (
        pl.concat(parts)
        .join(times, on=["start", "words"], how="left")
        .group_by("sequence", "words")
        .agg(skips=rate * pl.len(), appearances=pl.len(), rate=rate)
        .filter(pl.col("rate") > 0)
        .sort("skips", "sequence", descending=[True, False])
    )


def skip_rates(labels: Labels) -> pl.DataFrame:
    """Table 3."""
    skipped, words = np.array(labels.counts(axis=1), np.int64)
    table = pl.DataFrame({"reader": labels.readers, "skipped": skipped, "words": words})
    return table.with_columns(rate=(pl.col("skipped") / pl.col("words")).fill_nan(None))


def agreement(labels: Labels) -> pl.DataFrame:
    """Table 4: of the words with two readers or more, those on which a share of them agree."""
    skips, readings = labels.counts()
    skips, readings = skips[readings > 1], readings[readings > 1]
    skipped, fixated = (
        [np.count_nonzero(100 * same >= percent * readings) for percent in AGREEMENTS]
        for same in (skips, readings - skips)
    )
    words = pl.col("skipped") + pl.col("fixated")
    table = pl.DataFrame({"percent_agreeing": AGREEMENTS, "skipped": skipped, "fixated": fixated})
    return table.with_columns(words=words, rate=(words / len(skips)).fill_nan(None))


def baselines(labels: Labels, test: Mask) -> pl.DataFrame:
    """Table 5: the accuracy on the test words of saying that every word is fixated."""
    rates = skip_rates(labels.only(test))
    fixated = pl.col("words") - pl.col("skipped")
    return rates.select("reader", fixated.alias("fixated"), "words", rate=1 - pl.col("rate"))
