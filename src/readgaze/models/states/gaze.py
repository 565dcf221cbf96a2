"""All that the models may see of a study.

Nothing here is fitted, and nothing comes from the `trials` or `readers` table. The clock and the
trial's number only put things in order.
"""

import hashlib
import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Mask, first_rows, in_trial_order, rows_in
from readgaze.core.boxes import with_lines
from readgaze.core.disk import runs_of
from readgaze.core.errors import InputError, warn
from readgaze.core.schema import TRIAL_KEYS, WORD_KEYS
from readgaze.core.splits import documents
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.gaze.derive import derive
from readgaze.gaze.measures.summaries import check_trial_texts
from readgaze.models.hmm.family import Family, standardised
from readgaze.models.hmm.observations import Observations, observe
from readgaze.models.states.options import FeatureOptions
from readgaze.models.states.paths import OwnThetas, only_trials
from readgaze.models.states.summaries import PROPERTY, fixation_features, word_features
from readgaze.text.languages import with_language
from readgaze.text.properties import (
    VERSION,
    lexical_properties,
    trigram_surprisal,
    user_properties,
)

SURPRISAL = "surprisal"
_MANY_WITHOUT_WORDS = 0.1
_NEEDED_FOR = "the features of reading"
# These fixations have no word, but they are part of the reading.
_WORDLESS = (
    exclusions.OFF_TEXT,
    exclusions.STRAY,
    exclusions.BETWEEN_WORDS,
    exclusions.UNKNOWN_WORD,
)


@dataclass(frozen=True)
class Gaze:
    """In `words`, `readings` and `paths`, a text is known by its `content` and a trial by its `id`.

    Labels such as "1" recur from study to study, so a saved model could not go by them.
    """

    trials: pl.DataFrame
    """The user's reader, trial and text, in that order; `document`, `content` and `id`."""
    plain: pl.DataFrame
    """Each trial's features that need no fitting."""
    words: pl.DataFrame
    """Each property, length and frequency included, is in a column that starts with `PROPERTY`."""
    properties: tuple[str, ...]
    """Those besides length and frequency. `words` has them under their own names too."""
    readings: pl.DataFrame
    """A row per trial and word: the trial keys, the word's `row`, `fixated` and `total_time`."""
    paths: Observations | None
    """The fixations of the trials that have some on words. None in a study of word measures."""
    own_thetas: OwnThetas | None = None
    """For work that fits many norms to these trials."""

    def only(self, kept: Mask) -> "Gaze":
        trials = self.trials.filter(kept)
        among = pl.col("trial").is_in(trials["id"].implode())
        paths = self.paths
        if paths is not None:
            paths = only_trials(paths, paths.trials.select(among).to_series().to_numpy())
        return replace(
            self,
            trials=trials,
            plain=self.plain.filter(kept),
            readings=self.readings.filter(among),
            paths=paths,
        )

    def sample(self, words: int) -> "Gaze":
        """Trials drawn at random that have about this many readings of words, or all of them."""
        read = self.readings["trial"].unique(maintain_order=True)
        count = math.ceil(len(read) * min(words / len(self.readings), 1))
        drawn = np.random.default_rng(0).permutation(read.to_numpy())[:count]
        return self.only(np.isin(self.trials["id"], drawn))

    @property
    def read_words(self) -> pl.DataFrame:
        """Those of the texts that have readings."""
        return self.words.filter(pl.col("text").is_in(self.readings["text"].unique().implode()))

    @property
    def family(self) -> Family:
        """It rests on the words alone, and so is the same for any of the trials."""
        words = self.words
        varied = [one for one in self.properties if one != SURPRISAL or words[one].n_unique() > 1]
        return Family(columns=standardised(words, varied))

    def with_own_thetas(self) -> "Gaze":
        if self.paths is None:
            return self
        return replace(self, own_thetas=OwnThetas.fit(self.paths, self.family))

    def text_properties(self) -> pl.DataFrame:
        """Of each trial's text: its log size, and then the means of its words' properties."""
        properties = pl.col(f"^{PROPERTY}.*$")
        words = self.words.select(properties, content="text")
        texts = words.group_by("content").agg(pl.len().log(), properties.mean())
        described = self.trials.select("content").join(texts, on="content", maintain_order="left")
        return described.drop("content").cast(pl.Float64)


def gaze_of(study: Study, options: FeatureOptions, version: int = VERSION) -> Gaze:
    """The study's gaze, from its fixations or samples if it has any, and else from its measures."""
    check_trial_texts(study)
    study.table("words", *options.properties, needed_for=_NEEDED_FOR)
    if study.measures is None or study.fixations is not None or study.samples is not None:
        # A webcam's lines are unsure, but its best guess still tells reading from searching.
        study = derive(study, "words", min_quality=0)
        step = study.step("measure")
        if step is None or step.settings.get("definitions") != "readgaze":
            # Measures that came with the study may follow other definitions.
            study = study.with_tables(measures=None)
        study = derive(study, "measures")
    fixations = None if study.fixations is None else _reading_fixations(study.fixations)
    measures = _measures(study)
    recorded = measures if fixations is None else fixations
    words = with_lines(study.table("words"))
    words = words.filter(pl.col("text").is_in(recorded["text"].unique().implode()))
    if measures.is_empty() or words.is_empty():
        raise InputError(
            "No trial has gaze on the words of its text. Check that the text columns of the "
            "study's tables hold the same labels."
        )
    named = user_properties(words, options.properties, categorical=())
    texts = documents(words).join(_contents(words, named), on="text")
    trials = runs_of(recorded).drop("rows").unique().join(texts, on="text").sort(TRIAL_KEYS)
    trials = trials.with_columns(id=pl.int_range(pl.len()))
    described, properties = _described(words, options.language, named, version)
    readings = _of_trials(measures, trials).join(described, on=WORD_KEYS, maintain_order="left")
    if ((readings["id"].diff() == 0) & (readings["word_index"].diff() < 0)).any():
        readings = readings.sort("id", "word_index")
    plain = trials.select("id").join(
        word_features(readings), on="id", how="left", maintain_order="left"
    )
    path, renamed = None, {"trial": "id", "text": "content"}
    if fixations is not None:
        path = _of_trials(fixations, trials)
        plain = plain.join(fixation_features(path, words), on="id", maintain_order="left")
        path = path.filter(pl.col("id").is_in(readings["id"].unique().implode()))
        path = path.with_columns(**renamed).select(*TRIAL_KEYS, "word_index", "duration")

    distinct = described.join(texts.sort("text").unique("content", keep="first"), on="text")
    distinct = distinct.with_columns(text="content").sort(WORD_KEYS).drop("content", "document")
    unprefixed = [name for name in properties if name not in distinct.columns]
    distinct = distinct.with_columns(pl.col(PROPERTY + name).alias(name) for name in unprefixed)
    rows = distinct.select(*WORD_KEYS, row=pl.int_range(pl.len()))
    readings = readings.select("reader", "word_index", "fixated", "total_time", **renamed)
    readings = readings.join(rows, on=WORD_KEYS, maintain_order="left")
    readings = readings.select(*TRIAL_KEYS, "row", "fixated", "total_time")
    _warn_of_gaps(study, trials, readings)
    paths = None if path is None else observe(Study(words=distinct, fixations=path), "words")
    return Gaze(trials, plain.drop("id"), distinct, properties, readings, paths)


def _of_trials(rows: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """The rows of these trials, with their `id` and `content`. A trial's rows keep their order."""
    trial = rows_in(rows, trials, TRIAL_KEYS)
    if not (np.diff(trial, prepend=0) >= 0).all():
        order = np.argsort(trial, kind="stable")[np.count_nonzero(trial < 0) :]
        rows, trial = rows[order], trial[order]
    return rows.hstack(trials[["id", "content"]][trial])


def _warn_of_gaps(study: Study, trials: pl.DataFrame, readings: pl.DataFrame) -> None:
    missing = study.all_trials().join(trials, on=TRIAL_KEYS, how="anti", maintain_order="left")
    if len(missing):
        reader, trial, _ = missing.row(0)
        warn(
            f"{counted(len(missing), 'trial has', 'trials have')} no gaze, or no words, and so no "
            f"features; the first is trial {trial} of reader {reader}."
        )
    wordless = len(trials) - readings["trial"].n_unique()
    if wordless > _MANY_WITHOUT_WORDS * len(trials):
        warn(
            f"{wordless:,} of {len(trials):,} trials have no fixation on a word, and so few "
            "features. If `readgaze analyze` was too unsure to align them, give the recording "
            "itself, or analyze it with --min-quality 0."
        )


def _reading_fixations(fixations: pl.DataFrame) -> pl.DataFrame:
    """Each trial's in time order. `off_text` is null in a trial that was not aligned."""
    fixations, reason = exclusions.with_excluded(fixations), pl.col("excluded")
    fixations = fixations.with_columns(exclusions.counted_duration(fixations))
    if {"x", "x_corrected"} <= set(fixations.columns):
        fixations = fixations.with_columns(x=pl.coalesce("x_corrected", "x"))
    optional = [name for name in ("x", "landing", "blink") if name in fixations.columns]
    unaligned = reason.eq_missing(exclusions.NOT_ALIGNED)
    return (
        in_trial_order(fixations, "word_index", "duration", "excluded", *optional)
        .filter(reason.is_null() | reason.is_in(_WORDLESS) | unaligned, pl.col("duration") > 0)
        .select(
            *TRIAL_KEYS,
            "duration",
            *optional,
            word_index=pl.when(reason.is_null()).then("word_index"),
            off_text=pl.when(~unaligned.any().over("trial_id")).then(reason.is_not_null()),
        )
    )


def _measures(study: Study) -> pl.DataFrame:
    """The trial keys, word_index, `fixated`, `total_time` and what is known of first passes."""
    measures = study.table("measures", "total_time", needed_for=_NEEDED_FOR)
    time = pl.col("total_time")
    # Other software writes 0 for the time on a word that was never fixated.
    fixated = pl.col("fixated") if "fixated" in measures.columns else (time > 0).fill_null(False)
    first_pass = [name for name in ("skipped", "gaze_duration") if name in measures.columns]
    measures = measures.select(
        *TRIAL_KEYS,
        "word_index",
        *first_pass,
        fixated=fixated.cast(pl.Float64),
        total_time=pl.when(time > 0).then(time),
    )
    measures = measures.drop_nulls("fixated")
    return measures.filter((time.count() > 0).over(pl.Series(first_rows(measures, TRIAL_KEYS))))


def _contents(words: pl.DataFrame, named: dict[str, pl.Series]) -> pl.DataFrame:
    """Each text with a digest of its words, their lines and the properties that were named."""
    shown = [pl.col(name) for name in ("word_index", "word", "line") if name in words.columns]
    values = [*shown, *map(pl.lit, named.values())]
    row = pl.concat_str([value.cast(pl.String).fill_null("") for value in values], separator="\t")
    texts = words.select("text", content=row).group_by("text").agg(pl.col("content").str.join("\n"))
    digests = [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts["content"]]
    return texts.with_columns(content=pl.Series(digests))


def _described(
    words: pl.DataFrame, language: str | None, named: dict[str, pl.Series], version: int
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The words with no other column of the user's than those named; and `Gaze.properties`."""
    words = with_language(words, language)
    known = lexical_properties(words, None, version)
    values = {"length": known["length"].clip(1).log(2), "frequency": known["log_frequency"]}
    if (
        SURPRISAL not in named
        and not np.isnan(surprisal := trigram_surprisal(words, version)).all()
    ):
        values[SURPRISAL] = pl.Series(surprisal, nan_to_null=True).fill_null(strategy="mean")
    properties = (*list(values)[2:], *named)
    values |= named
    kept = [name for name in (*WORD_KEYS, "word", "line", "language") if name in words.columns]
    columns = (column.alias(PROPERTY + name) for name, column in values.items())
    return words.select(*kept, *columns), properties
