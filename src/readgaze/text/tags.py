"""Parts of speech, one tag for each word as it is shown, punctuation and all."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from importlib import resources
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

from readgaze.core.errors import InputError, import_extra
from readgaze.core.workers import SpareCores

if TYPE_CHECKING:
    import polars as pl

HANTA = "hanta"
_HANTA_MODELS = {"de": "ger", "en": "en", "nl": "dutch"}
_PARTS = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)
_ENGLISH_CLITIC = re.compile(r"(.+?)(n't|'s|'m|'d|'ll|'re|'ve)", re.IGNORECASE)
_PLAIN_QUOTES = str.maketrans("‘’“”„«»", '\'\'"""""')
# HanTa's analysis of an unknown word is cubic in its length, and the ending is what tells.
_LONGEST_TOKEN = 40
# Fewer do not repay starting a process and loading its tagger.
_WORDS_PER_CORE, _WORDS_PER_JOB = 10_000, 1_200

Tagger = Callable[[list[str]], list[str]]
Tags = Callable[[], "pl.Series"]


def tagger_languages(tagger: str = HANTA) -> set[str]:
    """The languages that a tagger covers: "hanta", or the name of an installed spaCy pipeline."""
    return set(_HANTA_MODELS) if tagger == HANTA else {_spacy_pipeline(tagger).lang}


def word_tags(words: pl.DataFrame, tagger: str = HANTA) -> pl.Series:
    """Tag words in reading order that have `sentence` and `language`; null where not covered.

    Punctuation guides the tagger but adds nothing to a word's tag. A contraction joins the tags
    of its parts: "it's" is PNP+VBZ.
    """
    with tagging_cores(words.height) as cores:
        return started_tagging(words, tagger, cores)()


def tagging_cores(words: int) -> SpareCores:
    """As many as this many words are worth."""
    return SpareCores(words // _WORDS_PER_CORE)


def started_tagging(words: pl.DataFrame, tagger: str, cores: SpareCores) -> Tags:
    """A function that gives `word_tags`, on which the cores work until it is called."""
    # Not at the top, since workers import this module and need only the tagger.
    import polars as pl

    from readgaze.text.sentences import sentence_offsets

    shown, languages = words["word"].to_list(), words["language"].to_list()
    bounds = pairwise(sentence_offsets(words).tolist())
    sentences = [(languages[start], *shown[start:stop]) for start, stop in bounds]
    distinct = list(dict.fromkeys(sentences))
    count = sum(map(len, distinct)) // _WORDS_PER_JOB + 1
    jobs = [distinct[first::count] for first in range(count)]
    done = cores.start(partial(_tag_sentences, tagger=tagger), jobs, "Tagging")

    def tags() -> pl.Series:
        found = dict(zip(chain(*jobs), chain(*done()), strict=True))
        return pl.Series("tag", [tag for one in sentences for tag in found[one]], pl.String)

    return tags


def _tag_sentences(sentences: list[tuple[str, ...]], tagger: str) -> list[list[str | None]]:
    """Each sentence is its language and then its words."""
    covered = tagger_languages(tagger)
    tags: list[list[str | None]] = []
    for language, *shown in sentences:
        if language not in covered:
            tags.append([None] * len(shown))
            continue
        parts = [_tokens(word, language) for word in shown]
        tag = _hanta(language) if tagger == HANTA else _spacy(tagger)
        found = iter(tag([token for tokens, _, _ in parts for token in tokens]))
        tags.append(["+".join([next(found) for _ in tokens][a:b]) for tokens, a, b in parts])
    return tags


def _tokens(word: str, language: str) -> tuple[list[str], int, int]:
    """A word's tokens, and the range of those that are not punctuation around it."""
    if word.isalpha():
        return [word[-_LONGEST_TOKEN:]], 0, 1
    match = _PARTS.fullmatch(word.strip().translate(_PLAIN_QUOTES)[-_LONGEST_TOKEN:])
    assert match is not None
    opening, core, closing = match.groups()
    if not core:
        return [opening[:1] or "-"], 0, 1
    clitic = _ENGLISH_CLITIC.fullmatch(core) if language == "en" else None
    inner = list(clitic.groups()) if clitic else core.split()
    before = list("".join(opening.split()))
    return [*before, *inner, *"".join(closing.split())], len(before), len(before) + len(inner)


@cache
def _hanta(language: str) -> Tagger:
    from HanTa.HanoverTagger import HanoverTagger

    # A full path: given a bare name, HanTa would unpickle a file of the working folder first.
    model = resources.files("HanTa") / f"morphmodel_{_HANTA_MODELS[language]}.pgz"
    return partial(HanoverTagger(str(model)).tag_sent, taglevel=0)


def _spacy(name: str) -> Tagger:
    pipeline = _spacy_pipeline(name)
    document = import_extra("spacy.tokens", "spacy").Doc
    return lambda tokens: [
        token.tag_ or token.pos_ for token in pipeline(document(pipeline.vocab, words=tokens))
    ]


@cache
def _spacy_pipeline(name: str) -> Any:
    spacy = import_extra("spacy", "spacy")
    try:
        return spacy.load(name, exclude=["parser", "ner", "lemmatizer"])
    except OSError:
        raise InputError(
            f"The tagger {name!r} is neither {HANTA!r} nor an installed spaCy pipeline. "
            "Install one with, for example: python -m spacy download en_core_web_sm"
        ) from None
