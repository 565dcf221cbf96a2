import polars as pl

from readgaze.text.sentences import sentence_offsets, with_sentences


def table(*texts):
    rows = [(str(n), i, w) for n, text in enumerate(texts) for i, w in enumerate(text.split(), 1)]
    return pl.DataFrame(rows, ["text", "word_index", "word"], orient="row")


def test_sentences_end_at_stops_and_texts_but_not_at_abbreviations():
    words = with_sentences(table("Mr. Brun paid 3.5 € 😀. “Why?” She left", "it there. Yes."), "en")
    assert words["sentence"].to_list() == [1, 1, 1, 1, 1, 1, 2, 3, 3, 1, 1, 2]
    assert sentence_offsets(words).tolist() == [0, 6, 7, 9, 11, 12]


def test_text_without_capitals_is_split_too():
    words = with_sentences(table("der hund schlief. die katze nicht."), "de")
    assert words["sentence"].to_list() == [1, 1, 1, 2, 2, 2]


def test_rows_keep_their_order():
    words = table("It rained. We stayed in.").reverse()
    assert with_sentences(words, "en")["sentence"].to_list() == [2, 2, 2, 1, 1]


def test_given_sentences_stay_and_only_texts_without_them_are_split():
    words = table("one two", "Go. Stop.").with_columns(sentence=pl.Series([4, 5, None, None]))
    assert with_sentences(words, "en")["sentence"].to_list() == [4, 5, 1, 2]
