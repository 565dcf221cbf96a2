"""Sentences of a words table."""

import re

import numpy as np
import polars as pl
import regex

from readgaze.core.arrays import Ints, first_rows, group_offsets
from readgaze.text.languages import with_language
from readgaze.text.runs import Runs

_STOP = regex.compile(r"[.!?;…]\W*\Z")


def with_sentences(words: pl.DataFrame, language: str | None = None) -> pl.DataFrame:
    """Give `words` a `sentence` column, counting from 1 in each text. Rows keep their order.

    A table that has the column, with no nulls, is returned as it is. In any other, the texts
    that lack sentence numbers are split by punctuation.
    """
    if "sentence" in words.columns and not words["sentence"].has_nulls():
        return words
    order = np.lexsort((words["word_index"].to_numpy(), first_rows(words, ["text"])))
    ordered = with_language(words, language)[["text", "word", "language"]][order]
    numbers = np.empty(words.height, np.int64)
    numbers[order] = sentence_numbers(ordered)
    found = pl.lit(pl.Series(numbers))
    if "sentence" in words.columns and words["sentence"].null_count() < words.height:
        complete = pl.col("sentence").is_not_null().all().over("text")
        found = pl.when(complete).then("sentence").otherwise(found.cast(words["sentence"].dtype))
    return words.with_columns(sentence=found)


def sentence_offsets(words: pl.DataFrame) -> Ints:
    """Row at which each sentence starts, then the row count, for words in reading order."""
    return group_offsets(words, ["text", "sentence"])


def sentence_numbers(words: pl.DataFrame) -> Ints:
    """From 1 in each text, by punctuation, for words in reading order that have `language`."""
    import sentencex

    texts, shown, languages = Runs.of(words, "text"), words["word"].to_list(), words["language"]
    cuts, passed = [], 0
    for start, stop in texts.bounds:
        content = " ".join(shown[start:stop])
        # The splitter takes a capital as the sign of a new sentence, and some corpora have none.
        if content.islower():
            for row in range(start + 1, stop):
                if not shown[row - 1].isalnum() and _STOP.search(shown[row - 1]):
                    shown[row] = shown[row].title()
            content = " ".join(shown[start:stop])
        plain = content if content.isprintable() else re.sub(r"\s", " ", content)
        found = sentencex.get_sentence_boundaries(languages[start], plain)
        cuts += [passed + sentence["start_index"] for sentence in found]
        passed += len(content) + 1
    sizes = np.fromiter(map(len, shown), np.int64, len(shown)) + 1
    running = np.array(cuts, np.int64).searchsorted(sizes.cumsum() - sizes, side="right")
    opened = np.append(0, np.cumsum(running[1:] != running[:-1]))[: len(shown)]
    return opened - texts.reduced(np.minimum, opened) + 1
