"""The measures beside their conditions, and summed up by word, trial and reader."""

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import (
    Floats,
    Ints,
    Mask,
    beside,
    floats,
    looked_up,
    rows_in,
    run_starts,
    series,
)
from readgaze.core.disk import only
from readgaze.core.errors import InputError
from readgaze.core.readers import reader_parts
from readgaze.core.schema import MEASURE_TYPES, TRIAL_KEYS, WORD_KEYS
from readgaze.core.study import Study
from readgaze.gaze.measures.places import Places

NO_FIXATIONS, NONE_ON_WORDS = "no fixations", "no fixation on a word"

_OF_FIXATIONS = ["excluded", "duration", "merged_duration", "former_word_index"]
_COUNT = pl.UInt32()
_RATES = {
    "skip_rate": "skipped",
    "fixation_rate": "fixated",
    "regression_rate": "regression_out",
    "mean_first_fixation": "first_fixation",
    "mean_gaze_duration": "gaze_duration",
    "mean_total_time": "total_time",
}


def check_trial_texts(study: Study) -> None:
    """Refuse a trials table whose conditions would be joined to the wrong text, or to none."""
    if study.trials is None:
        return
    unlisted = study.all_trials().join(study.trials, on=TRIAL_KEYS, how="anti")
    unseen = study.trials.join(
        study.with_tables(trials=None).all_trials(), on=TRIAL_KEYS, how="anti"
    )
    clashes = unlisted.join(unseen.select(TRIAL_KEYS), on=["reader", "trial"])
    if not clashes.is_empty():
        reader, trial, recorded, listed = clashes.row(0)
        raise InputError(
            f"Reader {reader}, trial {trial} shows text {listed!r} in the trials table, but "
            f"{recorded!r} in the recording. Make the two agree."
        )


def summaries(study: Study) -> dict[str, pl.DataFrame]:
    """`word_means`, `trial_summary` and `reader_summary`, from a few readers at a time."""
    places, columns = Places(study.table("words")), study.held["measures"].columns
    names = [name for name in (*MEASURE_TYPES, "expected_time") if name in columns]
    rates = {rate: name for rate, name in _RATES.items() if name in columns}
    of_words = np.zeros((2, len(names), places.words.height))
    readers_of_word, trials, readers = np.zeros(places.words.height), [], []
    read = {"measures": ["word_index", *names], "fixations": _OF_FIXATIONS}
    lean = {name: only(study.held[name], *read[name]) for name in read if name in study.held}
    for part in reader_parts(study.with_made(**lean)):
        keys, measures = part.all_trials(), part.table("measures")
        trial = rows_in(measures, keys, TRIAL_KEYS)
        reader = keys["reader"].rle_id().to_numpy().astype(np.int64)
        word = places.rows(places.texts_of(keys)[trial], measures["word_index"].to_numpy())
        of_words += _sums(measures, names, word, places.words.height)
        readers_of_word += _readers_of_word(measures, reader[trial], word, places.words.height)
        sums = _sums(measures, ["word_index", *rates.values()], trial, keys.height)
        trials.append(_trial_summary(part, keys, sums, list(rates)))
        of_readers = np.add.reduceat(sums, np.flatnonzero(run_starts(reader)), axis=2)
        readers.append(_reader_totals(trials[-1]).hstack(_rates(of_readers, list(rates))))
    word_means = [series("readers", readers_of_word, _COUNT), *_means(of_words, names)]
    return {
        "word_means": places.words[[*WORD_KEYS, "word"]].hstack(word_means),
        "trial_summary": study.with_columns_of(pl.concat(trials), "trials", "readers"),
        "reader_summary": study.with_columns_of(pl.concat(readers), "readers"),
    }


def _sums(measures: pl.DataFrame, names: list[str], group: Ints, groups: int) -> Floats:
    """Each column's sum in each group, and then its count of values. Group -1 is left out."""
    values = measures[names].hstack([pl.Series("group", group)])
    found = values.group_by("group").agg(pl.all().sum(), pl.all().count().name.suffix(" count"))
    sums = np.zeros((2 * len(names), groups + 1))
    sums[:, found["group"].to_numpy()] = found.to_numpy().T[1:]
    return sums[:, :-1].reshape(2, len(names), groups)


def _means(sums: Floats, names: list[str]) -> list[pl.Series]:
    means = (sums[0] / np.where(sums[1], sums[1], np.nan)).round(4)
    return [series(name, values) for name, values in zip(names, means, strict=True)]


def _rates(sums: Floats, rates: list[str]) -> list[pl.Series]:
    """From the `_sums` of `word_index` and of the rates' measures."""
    words = series("words", np.where(sums[1, 0], sums[1, 0], np.nan), _COUNT)
    return [words, *_means(sums[:, 1:], rates)]


def _readers_of_word(measures: pl.DataFrame, reader: Ints, word: Ints, words: int) -> Ints:
    """Each counts once, however often they read the text."""
    known = has_measures(measures) & (word >= 0)
    pairs = np.sort((reader * words + word)[known])
    return np.bincount(pairs[run_starts(pairs)] % max(words, 1), minlength=words)


def has_measures(measures: pl.DataFrame) -> Mask:
    """Whether each row has a value for any measure."""
    known = (pl.col(name).is_not_null() for name in MEASURE_TYPES if name in measures.columns)
    return (
        measures.select(pl.any_horizontal(pl.repeat(False, pl.len()), *known))
        .to_series()
        .to_numpy()
    )


def _trial_summary(
    study: Study, trials: pl.DataFrame, sums: Floats, rates: list[str]
) -> pl.DataFrame:
    """Per trial: counts, times and rates, and alignment's `quality` and `flag`."""
    summary, time = trials, None
    if study.fixations is not None and "alignment" in study.held:
        summary, time = _of_fixations(study, trials)
    elif "mean_total_time" in rates:
        total, count = sums[:, 1 + rates.index("mean_total_time")]
        time = np.where(count, total, np.nan)
    summary = summary.hstack(_rates(sums, rates))
    if time is None or "mean_total_time" not in rates:
        return summary
    with np.errstate(divide="ignore"):
        speed = (60_000 * floats(summary, "words") / time).round(1)
    return summary.hstack([series("reading_time", time), series("words_per_minute", speed)])


def _of_fixations(study: Study, trials: pl.DataFrame) -> tuple[pl.DataFrame, Floats]:
    """The trials with their fixations' counts and their alignment, and each one's reading time."""
    fixations, size = study.table("fixations"), trials.height
    trial, (reasons, codes) = rows_in(fixations, trials, TRIAL_KEYS), exclusions.coded(fixations)
    counts = np.bincount(trial * len(reasons) + codes, minlength=size * len(reasons))
    counts = counts.reshape(size, len(reasons)) * [r != exclusions.OTHER_EYE for r in reasons]
    duration = exclusions.counted_durations(fixations)

    def time_and_count(chosen: Mask) -> tuple[Floats, Ints]:
        chosen = chosen & ~np.isnan(duration)
        count = np.bincount(trial[chosen], minlength=size)
        return np.where(count, np.bincount(trial[chosen], duration[chosen], size), np.nan), count

    flags: list[str | None] = [None] * size
    for lost in np.flatnonzero(counts[:, 0] == 0):
        usual = reasons[counts[lost].argmax()]
        if usual != exclusions.REJECTED:
            flags[lost] = f"{NONE_ON_WORDS}: {usual}" if usual else NO_FIXATIONS
    summary = trials.hstack(
        [
            series("fixations", counts.sum(axis=1), _COUNT),
            series("excluded_fixations", counts[:, 1:].sum(axis=1), _COUNT),
            series("mean_fixation", np.divide(*time_and_count(codes == 0)).round(1)),
        ]
    )
    summary = beside(summary, looked_up(trials, study.table("alignment"), TRIAL_KEYS))
    # Cleaning empties a word's time, but the reader did spend it.
    untimed = np.array([reason in exclusions.UNTIMED for reason in reasons])[codes]
    on_words = (codes == 0) | (untimed & ~np.isnan(floats(fixations, "former_word_index")))
    flag = pl.coalesce("flag", pl.Series(flags, dtype=pl.String))
    return summary.with_columns(flag), time_and_count(on_words)[0]


def _reader_totals(trials: pl.DataFrame) -> pl.DataFrame:
    totals = [pl.len().alias("trials")]
    if "flag" in trials.columns:
        totals += [
            pl.col("flag").count().alias("flagged_trials"),
            pl.col("fixations", "excluded_fixations").sum(),
            pl.col("quality").mean().round(4),
        ]
    if "x_offset" in trials.columns:
        offset = pl.col("x_offset")
        usual = pl.coalesce(offset.filter(offset != 0).median(), offset.median())
        totals += [usual, pl.col("x_scale", "y_scale").median()]
    if "reading_time" in trials.columns:
        time = pl.col("reading_time")
        speed = 60_000.0 * pl.col("words").filter(time.is_not_null()).sum() / time.sum()
        totals.append(speed.round(1).fill_nan(None).alias("words_per_minute"))
    return trials.group_by("reader", maintain_order=True).agg(totals)
