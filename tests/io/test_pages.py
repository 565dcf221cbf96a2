"""Each page of a trial has its own fixations, and a question or statement is no page."""

import pytest

from readgaze import InputError

from .scripted import (
    NEXT,
    PREVIEW,
    QUESTION,
    RESTATED,
    TEXT,
    assert_only_reading_counts,
    picture,
    repeated,
)

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")


@pytest.mark.parametrize(
    "question",
    [
        "Say where the man went with his dog river town home",
        "The man went a) to town. b) along the river. c) home.",
        "Der Mann ging mit dem Hund spazieren. richtig / falsch",
    ],
)
@pytest.mark.parametrize("one_block", [True, False])
def test_a_long_question_without_its_mark_is_no_page(question, one_block, script):
    for number in range(3):
        with script.trial(number):
            for screens in [[TEXT, question]] if one_block else [[TEXT], [question]]:
                with script.recording():
                    for words in screens:
                        script.say("SYNCTIME")
                        script.areas(words)
                        script.read() if words == TEXT else script.answer()
    assert_only_reading_counts(script.study(), [TEXT])


def with_second_screen(script, seconds, one_block=False):
    for number, second in enumerate(seconds):
        with script.trial(number):
            shown = [TEXT, *filter(None, [second])]
            for screens in [shown] if one_block else [[words] for words in shown]:
                with script.recording():
                    for words in screens:
                        script.say("SYNCTIME")
                        script.areas(words)
                        script.read() if words == TEXT else script.answer()


@pytest.mark.parametrize(
    "seconds",
    [["The man was old."] * 3, ["It rained hard.", None, None], [RESTATED, None, None]],
)
def test_a_statement_in_its_own_block_is_no_page(seconds, script):
    with_second_screen(script, seconds)
    assert_only_reading_counts(script.study(), [TEXT])


@pytest.mark.parametrize(
    ("seconds", "one_block"),
    [
        (["It rained hard."] * 3, False),
        ([NEXT, None, None], False),
        ([RESTATED] * 3, False),
        ([RESTATED] * 3, True),
    ],
)
def test_what_may_be_a_statement_or_a_page_is_refused(seconds, one_block, script):
    with_second_screen(script, seconds, one_block)
    with pytest.raises(InputError, match=r'judged.*--onset-message "SYNCTIME".*--end-message'):
        script.study()
    assert script.study(onset_message="SYNCTIME").trials["page"].max() == 2
    if not one_block:
        assert_only_reading_counts(script.study(end_message="END"), [TEXT])


def test_one_short_last_page_among_longer_ones_is_a_page(script):
    longer = "The old man was cold. The dog was small too."
    with_second_screen(script, [longer, "The man was old.", longer])
    assert script.study().trials["page"].to_list() == [1, 2] * 3


def test_the_rest_of_a_sentence_is_a_page(script):
    for number in range(3):
        with script.trial(number):
            for words in (TEXT.rstrip("."), "with the dog."):
                with script.recording():
                    script.say("SYNCTIME")
                    script.areas(words)
                    script.read(0, len(words.split()))
    assert script.study().trials["page"].to_list() == [1, 2] * 3


def test_another_sentence_in_its_own_block_is_a_page(script):
    with_second_screen(script, [NEXT] * 3)
    assert script.study().trials["page"].to_list() == [1, 2] * 3


def test_a_short_last_page(script):
    def pages(s):
        for words, top in ((TEXT, 280), (NEXT, 280), ("That was all.", 285)):
            s.say("SYNCTIME", *(f"!V IAREA {shape}" for shape in s.shapes(words, top)))
            s.read(0, len(words.split()))

    repeated(script, pages)
    assert_only_reading_counts(script.study(), [TEXT, NEXT, "That was all."])


def pages_in_the_area_file(s):
    s.file("ias", {0: s.shapes(), 2750: s.shapes(NEXT), 5500: s.shapes(QUESTION)})
    s.read()
    s.read()
    s.answer()


def pages_with_their_own_areas(s):
    for words in (TEXT, NEXT):
        s.say("SYNCTIME")
        s.areas(words)
        s.read()


def pages_with_targets_between(s):
    for words in (TEXT, NEXT):
        s.file("vcl", {0: picture(1)})
        s.wait()
        s.file("vcl", {0: picture(2)})
        s.file("ias", {0: s.shapes(words)})
        s.read()


@pytest.mark.parametrize(
    "body", [pages_in_the_area_file, pages_with_their_own_areas, pages_with_targets_between]
)
def test_pages_in_one_block(body, script):
    repeated(script, body)
    study = script.study()
    assert_only_reading_counts(study, [TEXT, NEXT])
    assert study.trials.select("trial_id", "page").rows()[:3] == [(0, 1), (0, 2), (1, 1)]


@pytest.mark.parametrize(
    "second", ["Who had seen them there? No one knew it at all.", "They went home.", PREVIEW]
)
def test_a_page_is_a_page_whatever_it_says(second, script):
    def pages(s):
        for words in (TEXT, second):
            s.say("PAGE_ONSET")
            s.areas(words)
            s.read(0, len(words.split()))

    repeated(script, pages)
    assert_only_reading_counts(script.study(), [TEXT, second])


@pytest.mark.parametrize(
    ("message", "options"),
    [("page_onset", {}), ("SYNCTIME", {}), ("Seite", {"onset_message": "Seite"})],
)
@pytest.mark.parametrize("one_block", [True, False])
def test_pages_without_areas(message, options, one_block, script):
    for number in range(3):
        with script.trial(number):
            for pages in (2,) if one_block else (1, 1):
                with script.recording():
                    for _ in range(pages):
                        script.say(message)
                        script.read()
            with script.recording():
                script.say("question_onset")
                script.answer()
    assert_only_reading_counts(script.study(**options), [None, None])


def test_a_text_may_be_a_question_itself(script):
    texts = [TEXT, NEXT, TEXT.replace(".", "?")]
    for number, text in enumerate(texts):
        with script.trial(number), script.recording():
            script.file("ias", {0: script.shapes(text), 2750: script.shapes("He was glad.")})
            script.read()
            script.answer()
    assert " ".join(script.study().words["word"]) == " ".join(texts)
