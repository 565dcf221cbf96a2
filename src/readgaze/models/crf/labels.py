"""Which reader skipped which word."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from readgaze.core.arrays import Floats, Ints, Mask, in_trial_order
from readgaze.core.boxes import with_lines
from readgaze.core.disk import runs_of
from readgaze.core.errors import InputError, warn
from readgaze.core.exclusions import with_excluded
from readgaze.core.schema import TRIAL_KEYS, WORD_KEYS
from readgaze.core.splits import documents
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.gaze.derive import derive
from readgaze.models.crf.options import LabelOptions, Target
from readgaze.text.languages import with_language
from readgaze.text.sentences import sentence_offsets, with_sentences

MISSING = -1
DEFAULT_LABELS = LabelOptions()


@dataclass(frozen=True)
class Labels:
    words: pl.DataFrame
    """The texts that were read, in reading order, with `sentence`, `language` and `document`."""
    offsets: Ints
    """Where each sentence starts, and the last one ends."""
    readers: tuple[str, ...]
    skipped: NDArray[np.int8]
    """Readers × words: 1 if skipped, 0 if fixated, and MISSING if not read."""
    target: Target
    """"skipped" if a skip is a word with no first pass, "fixated" if it is one never fixated."""

    @property
    def read(self) -> Mask:
        """Readers × words: whether there is a label."""
        return self.skipped != MISSING

    def counts(self, axis: int = 0) -> tuple[Floats, Floats]:
        """The skips and the readings of each word, or with `axis` 1, of each reader."""
        return (self.skipped == 1).sum(axis).astype(float), self.read.sum(axis).astype(float)

    def only(self, words: Mask) -> "Labels":
        """The same words, with the labels outside this mask hidden."""
        return replace(self, skipped=np.where(words, self.skipped, np.int8(MISSING)))

    def of_words(self, words: Mask) -> "Labels":
        """These words alone, which must make up whole texts."""
        kept = self.words.filter(words)
        skipped = self.skipped.compress(words, axis=1)
        return replace(self, words=kept, offsets=sentence_offsets(kept), skipped=skipped)

    def of_reader(self, index: int) -> "Labels":
        return replace(self, readers=(self.readers[index],), skipped=self.skipped[[index]])

    def about(self) -> str:
        """What the labels are, in a sentence."""
        skips, readings = self.counts()
        meaning = "had no first pass" if self.target == "skipped" else "were never fixated"
        return (
            f"{counted(len(self.readers), 'reader')}, "
            f"{counted(self.words['text'].n_unique(), 'text')}, "
            f"{counted(self.words.height, 'word')}. Of {readings.sum():,.0f} readings of a word, "
            f"{skips.sum() / readings.sum():.1%} {meaning}."
        )


@dataclass(frozen=True)
class Prediction:
    merged: Floats
    """For each word, the probability that a reader skips it."""
    readers: Floats
    """Readers × words: the same for each known reader."""
    paths: NDArray[np.int8] | None = None
    """Readers × words: the labels that accuracy is scored on. By default, the likelier one."""

    def labels(self) -> NDArray[np.int8]:
        return (self.readers > 0.5).astype(np.int8) if self.paths is None else self.paths


def with_labels(study: Study, options: LabelOptions) -> Study:
    """The study with what its labels are made from: measures, or for the paper's rule, words."""
    if options.rule == "paper":
        return derive(study, "words")
    measures, wanted = study.measures, options.target or "skipped"
    if study.fixations is not None and measures is not None and wanted not in measures:
        # Other software's measures may lack it, and the fixations can give it.
        study = study.with_tables(measures=None)
    return derive(study, "measures")


def skip_labels(study: Study, options: LabelOptions = DEFAULT_LABELS) -> Labels:
    """With no target, it is "skipped" if the measures record that, and else "fixated"."""
    study = with_labels(study, options)
    words = with_lines(study.table("words", needed_for="skipping"))
    target: Target
    if options.rule == "paper":
        if options.target == "fixated":
            raise InputError("--rule paper defines a first pass. Drop --target fixated.")
        target, rows = "skipped", _by_paper_rule(study.with_tables(words=words))
    else:
        target = options.target or _recorded_target(study)
        rows = _from_measures(study, target)
    rows = _first_readings(rows)
    words = words.join(runs_of(rows), on="text", how="semi", maintain_order="left")
    placed = rows.join(words.select(WORD_KEYS).with_row_index("row"), on=WORD_KEYS)
    if placed.is_empty():
        raise InputError(
            "No reader has a measure or a fixation on any word of the words table. "
            "Check that text and word_index are the same in both tables."
        )
    if placed.height < rows.height:
        warn(
            f"{rows.height - placed.height:,} measures of words not in the words table are unused."
        )
    readers = placed["reader"].unique().sort()
    skipped = np.full((len(readers), words.height), MISSING, np.int8)
    reader = placed["reader"].cast(pl.Enum(readers)).to_physical().to_numpy()
    skipped[reader, placed["row"].to_numpy()] = placed["label"].to_numpy()
    words = with_sentences(with_language(words, options.language))
    words = words.drop("document", strict=False).join(
        documents(words), on="text", maintain_order="left"
    )
    return Labels(words, sentence_offsets(words), tuple(readers), skipped, target)


def _recorded_target(study: Study) -> Target:
    measures = study.table("measures", needed_for="skipping")
    recorded = [name for name in get_args(Target) if name in measures and measures[name].count()]
    if recorded == ["fixated"]:
        warn(
            "The study does not record first passes, so a skip is a word that was never fixated "
            "(--target fixated)."
        )
        return "fixated"
    return "skipped"


def _from_measures(study: Study, target: str) -> pl.DataFrame:
    measures = study.table("measures", needed_for="skipping")
    if target == "skipped" and "skipped" not in measures and "fixated" in measures:
        raise InputError(
            "The measures table has no column skipped, only fixated. Use --target fixated, "
            "or give the study's fixations instead of its measures."
        )
    column = study.table("measures", target, needed_for="skipping")[target]
    if (wrong := ~column.is_in([0, 1])).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"The measures table, column {target}, data row {row + 1}: found {column[row]}; "
            "expected 0 or 1, or an empty cell for a word that was not read."
        )
    label = column if target == "skipped" else 1 - column
    return measures.select(*TRIAL_KEYS, "word_index", label=label).drop_nulls("label")


def _by_paper_rule(study: Study) -> pl.DataFrame:
    """Section 4.1: keep a fixation that is past all those kept, and on the previous one's line."""
    words = study.table("words", "line", needed_for="--rule paper")
    fixations = with_excluded(study.table("fixations", "word_index", needed_for="--rule paper"))
    index, line = pl.col("word_index"), pl.col("line")
    path = (
        in_trial_order(fixations.filter(pl.col("excluded").is_null()), "word_index")
        .join(words.select(*WORD_KEYS, "line"), on=WORD_KEYS, maintain_order="left")
        .filter(index.ne_missing(index.shift()).over("trial_id"))
    )
    kept = (
        path.filter((line == line.shift()).fill_null(True).over("trial_id"))
        .filter((index > index.cum_max().shift(fill_value=0)).over("trial_id"))
        .select(*TRIAL_KEYS, "word_index", label=0)
    )
    return (
        path.select(TRIAL_KEYS)
        .unique()
        .join(words.select(WORD_KEYS), on="text")
        .join(kept, on=[*TRIAL_KEYS, "word_index"], how="left")
        .with_columns(pl.col("label").fill_null(1))
    )


def _first_readings(rows: pl.DataFrame) -> pl.DataFrame:
    """A text that is read again is read differently, so only each reader's first trial counts."""
    trials = runs_of(rows).drop("rows").unique()
    again = trials.filter(pl.col("trial") > pl.col("trial").min().over("reader", "text"))
    if again.is_empty():
        return rows
    warn(
        f"{counted(again.height, 'trial repeats', 'trials repeat')} a text for their reader. Only "
        f"first readings are used."
    )
    return rows.join(again, on=TRIAL_KEYS, how="anti")
