"""The usual predictors of reading times, for users' own models: length, frequency and surprisal."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from readgaze.core.boxes import spaces
from readgaze.core.checks import as_polars, cast_column, checked
from readgaze.core.errors import warn
from readgaze.core.progress import track
from readgaze.core.schema import LABEL, MEASURE_KEYS, NUMBER, SCHEMAS, TRIAL_KEYS, WHOLE, WORD_KEYS
from readgaze.core.signatures import public
from readgaze.core.wording import counted
from readgaze.io.columns import usual_names
from readgaze.io.sheets import simplified
from readgaze.text.neural import LONGEST_WINDOW, word_surprisal
from readgaze.text.properties import lexical_properties

_OF_THE_WORD_BEFORE = ("length", "log_frequency", "surprisal")
_SHARED_BY_VERSIONS = 0.5
"""A text is another version of an earlier one if they share so much, of its pairs of words or of
their vocabularies."""
_SURPRISAL = pl.Schema({"context": WHOLE, "text": LABEL, "word_index": WHOLE, "surprisal": NUMBER})

Screens = tuple[str, ...]


@public()
def word_properties(
    words: pl.DataFrame,
    language: str | None = None,
    *,
    language_model: str | None = None,
    previous: bool = False,
) -> pl.DataFrame:
    """Properties of each row of a table of words or measures, in its order.

    Columns:
        language: The table's own, or the one given, or else that in which the words are commonest.
        length: Characters as shown, punctuation included.
        letters: Characters without the punctuation at either end.
        log_frequency: log10 of occurrences per billion words (the Zipf scale), from wordfreq.
            A word that is not listed counts as the rarest that is, or in Chinese, Japanese and
            Korean has the combined frequency of its parts. Null, with a warning, in a language
            that has no list.
        surprisal: With `language_model`, −ln P(word | the words before it in its document).
        previous_length, previous_log_frequency, previous_surprisal: Those of the word before.

    Example:
        >>> words = pl.DataFrame({"word": ["The", "aardvark"]})
        >>> readgaze.word_properties(words, "en").select("length", "log_frequency").rows()
        [(3, 7.73), (8, 2.39)]

    Rules:
        Context: Without trials, a document's screens follow the table's order. A screen that mostly
            has an earlier one's words is another version of it, and starts afresh. In a long text,
            the model sees at least half of its window before each word.
        Empty values: Two words that share a token, as in a script without spaces, have no
            surprisal. A screen's first word has no word before it.
        Names: In `measures`, a column of your own with one of these names gets the suffix `_words`.

    Args:
        language: Of the words, such as en or de.
        language_model: A causal language model, as a folder or a Hugging Face name.
        previous: Add the properties of the word before. `language_model` does so too.
    """
    rows = as_polars(words, "words")
    if language_model is None and not previous:
        return lexical_properties(rows, language)
    if "text" not in rows.columns:
        named = [name for name in rows.columns if simplified(name) in usual_names("text")]
        rows = rows.with_columns(text=pl.col(named[0]) if named else pl.lit("text"))
    if "word_index" not in rows.columns:
        rows = rows.with_columns(word_index=pl.int_range(1, pl.len() + 1).over("text"))
    if not set(TRIAL_KEYS) <= set(rows.columns):
        # As if one reader had read the texts in the table's order.
        first_row = pl.int_range(pl.len()).alias("trial")
        rows = rows.with_columns(first_row, reader=0).with_columns(pl.min("trial").over("text"))
    types = SCHEMAS["measures"].keys
    rows = rows.with_columns(cast_column(rows[name], types[name], "words") for name in types)
    described = rows.select(*WORD_KEYS, "^(word|language|document)$").drop_nulls("word_index")
    words = checked(described.unique(maintain_order=True), "words")
    keys = rows.select(MEASURE_KEYS)
    predictors = Predictors.of(words, keys.select(TRIAL_KEYS).unique(), language, language_model)
    return predictors.beside(keys).drop(MEASURE_KEYS)


@dataclass(frozen=True)
class Predictors:
    """Each text's properties, once for each run of screens that led up to it."""

    trials: pl.DataFrame
    """The trial keys, and `context`."""
    words: pl.DataFrame
    """By `context` and `word_index`."""

    @classmethod
    def of(
        cls, words: pl.DataFrame, trials: pl.DataFrame, language: str | None, model: str | None
    ) -> "Predictors":
        words = words.join(trials, on="text", how="semi", maintain_order="left")
        trials = trials.select(TRIAL_KEYS).join(words, on="text", how="semi")
        table = words.select(WORD_KEYS).with_columns(lexical_properties(words, language))
        if model is None:
            trials, table = (one.with_columns(context="text") for one in (trials, table))
        else:
            trials, surprisal = _surprisal_in_context(words, trials, model)
            table = table.join(
                surprisal.select("text", "context").unique(maintain_order=True),
                on="text",
                maintain_order="right_left",
            )
            table = table.join(
                surprisal, on=["context", *WORD_KEYS], how="left", maintain_order="left"
            )
        follows = (pl.col("word_index").diff() == 1) & (pl.col("context").rle_id().diff() == 0)
        table = table.with_columns(
            pl.when(follows).then(pl.col(name).shift()).alias(f"previous_{name}")
            for name in _OF_THE_WORD_BEFORE
            if name in table.columns
        )
        return cls(trials, table.drop("text"))

    def beside(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows that have the trial keys and `word_index`, with their words' properties."""
        keys = rows.select(MEASURE_KEYS)
        found = keys.join(self.trials, on=TRIAL_KEYS, how="left", maintain_order="left").join(
            self.words, on=["context", "word_index"], how="left", maintain_order="left"
        )
        return rows.with_columns(found.drop(*keys.columns, "context"))


def _surprisal_in_context(
    words: pl.DataFrame, trials: pl.DataFrame, model: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The trials with their `context`, and the surprisal of each context's last screen."""
    document = pl.coalesce(pl.col("^document$").cast(pl.String), "text")
    words = words.with_columns(document=document, spaced=spaces(words) > 0)
    texts = (
        words.with_columns(pl.col("word").str.strip_chars())
        .filter(pl.col("word") != "")
        .group_by("text")
        .agg("word", "word_index", pl.first("document", "spaced"))
    )
    spelt = dict(zip(texts["text"], map(tuple, texts["word"].to_list()), strict=True))
    numbers = dict(zip(texts["text"], texts["word_index"].to_list(), strict=True))
    spaced = dict(zip(texts["text"], texts["spaced"], strict=True))

    trials = trials.join(texts.select("text", "document"), on="text")
    trials = trials.sort("reader", "document", "trial")
    readings = trials.group_by("reader", "document", maintain_order=True).agg("text")["text"]
    contexts: dict[Screens, int] = {}
    of_readings = {
        screens: [contexts.setdefault(run, len(contexts)) for run in _runs(screens, spelt)]
        for screens in dict.fromkeys(map(tuple, readings.to_list()))
    }
    numbered = [number for screens in readings.to_list() for number in of_readings[tuple(screens)]]

    found = [pl.DataFrame(schema=_SURPRISAL)]
    for screens in track(list(contexts), "Surprisal"):
        *earlier, text = screens
        before = tuple(word for screen in earlier for word in spelt[screen])[-LONGEST_WINDOW:]
        values = word_surprisal(model, spelt[text], before, spaced[text]).copy()
        values[_words_before_a_gap(screens, numbers) :] = float("nan")
        columns = {"word_index": numbers[text], "surprisal": values}
        found.append(
            pl.DataFrame({"context": contexts[screens], "text": text, **columns}).cast(_SURPRISAL)
        )
    surprisal = pl.concat(found).fill_nan(None)
    if empty := surprisal.filter(pl.col("surprisal").is_null()).n_unique(WORD_KEYS):
        warn(
            f"{counted(empty, 'word has', 'words have')} no surprisal, because the table lacks a "
            f"word before them, or the model has one token for parts of two words."
        )
    return trials.select(*TRIAL_KEYS, context=pl.Series(numbered, dtype=WHOLE)), surprisal


def _runs(screens: Screens, spelt: Mapping[str, Sequence[str]]) -> Iterator[Screens]:
    """For each screen of a document, itself after those that it continues."""
    start, earlier = 0, set[tuple[str, str]]()
    for end, text in enumerate(screens, 1):
        pairs = set(pairwise(("", *spelt[text])))
        reworded = _shared_vocabulary(spelt[screens[start]], spelt[text]) if end > 1 else 0
        if max(len(pairs & earlier) / len(pairs), reworded) >= _SHARED_BY_VERSIONS:
            start, earlier = end - 1, set()
        earlier |= pairs
        yield screens[start:end]


def _shared_vocabulary(first: Sequence[str], second: Sequence[str]) -> float:
    """Dice's coefficient, by letters so that the short words of any two pages count little."""
    one, other = (set(re.findall(r"\w+", " ".join(text).casefold())) for text in (first, second))
    return 2 * sum(map(len, one & other)) / max(sum(map(len, [*one, *other])), 1)


def _words_before_a_gap(screens: Screens, numbers: Mapping[str, Sequence[int]]) -> int:
    """Of the last screen. Each screen counts from its first word, or on from the one before."""
    last = 0
    for text in screens:
        indices = numbers[text]
        first = indices[0] if indices[0] in (0, 1, last + 1) else 1
        whole = sum(index == expected for expected, index in enumerate(indices, first))
        if whole < len(indices):
            return whole if text == screens[-1] else 0
        last = indices[-1]
    return whole
