import polars as pl
import pytest

from readgaze import InputError, workers
from readgaze.text import tags
from readgaze.text.tags import word_tags


def table(*sentences, language="en"):
    rows = [("a", n, word, language) for n, text in enumerate(sentences) for word in text.split()]
    return pl.DataFrame(rows, ["text", "sentence", "word", "language"], orient="row")


def test_punctuation_stays_on_the_word_and_contractions_join_their_tags():
    found = word_tags(table("“The dog,” - it’s said, doesn't bark."))
    assert found.to_list() == ["AT0", "NN1", "PUN", "PNP+VBZ", "VVN", "VDZ+XX0", "VVI"]


def test_context_decides_the_tag():
    found = word_tags(table("They can fish.", "The fish swam."))
    assert found[2].startswith("V")
    assert found[4].startswith("N")


def test_a_repeated_sentence_is_tagged_once(monkeypatch):
    tagged = []
    monkeypatch.setattr(tags, "_hanta", lambda _: lambda tokens: tagged.append(tokens) or tokens)
    assert word_tags(table("a b", "c", "a b")).to_list() == ["a", "b", "c", "a", "b"]
    assert tagged == [["a", "b"], ["c"]]


def test_a_language_with_no_tagger_has_no_tags():
    assert word_tags(table("il cane", language="it")).to_list() == [None, None]


def test_odd_words_get_one_tag_each():
    odd = ["", " ", "two words", "x" * 5000, "\ufffd", "...", "a\nb", "$5"]
    assert word_tags(table(" ".join("w" * 8)).with_columns(word=pl.Series(odd))).count() == 8


def test_jobs_hold_whole_sentences(monkeypatch):
    words = table("They can fish.", "The fish swam away.", "We left.")
    whole = word_tags(words)
    monkeypatch.setattr(tags, "_WORDS_PER_CORE", 2)
    monkeypatch.setattr(tags, "_WORDS_PER_JOB", 2)
    with workers(1):
        assert word_tags(words).equals(whole)


def test_a_spacy_pipeline_can_tag(tmp_path):
    pipeline = pytest.importorskip("spacy").blank("en")
    pipeline.add_pipe("attribute_ruler").add([[{"LOWER": "dogs"}]], {"TAG": "NNS"})
    pipeline.to_disk(tmp_path)
    assert word_tags(table("“Dogs,” dogs."), str(tmp_path)).to_list() == ["NNS", "NNS"]


def test_an_unknown_tagger_is_refused():
    with pytest.raises(InputError, match="spacy"):
        word_tags(table("A dog."), "no_such_pipeline")


def test_other_cores_give_the_same_tags(monkeypatch):
    words = table(*(f"They can fish {count} times." for count in range(12)), "The fish swam.")
    whole = word_tags(words)
    monkeypatch.setattr(tags, "_WORDS_PER_CORE", 2)
    monkeypatch.setattr(tags, "_WORDS_PER_JOB", 6)
    with workers(2):
        assert word_tags(words).equals(whole)
