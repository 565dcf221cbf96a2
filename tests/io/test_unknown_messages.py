"""A message that seems to begin, end or turn the text is refused until the user explains it."""

import pytest

from readgaze import InputError

from .scripted import TEXT, assert_only_reading_counts, repeated

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")


def test_an_unknown_message_that_turns_the_pages_is_refused(script):
    def body(s):
        for page in range(3):
            s.say(f"Seite {page}")
            s.read()

    repeated(script, body)
    with pytest.raises(InputError, match=r"Seite.*If it shows each page, give it as --onset"):
        script.study()
    assert_only_reading_counts(script.study(onset_message="Seite"), [None] * 3)


def test_an_unknown_message_that_ends_the_reading_is_refused(script):
    def body(s):
        s.say("SYNCTIME")
        s.areas()
        s.read()
        s.say(f"FRAGE {s.pages}")
        s.answer()

    repeated(script, body)
    with pytest.raises(InputError, match=r'--end-message "FRAGE \*"'):
        script.study()
    assert_only_reading_counts(script.study(end_message="FRAGE *"), [TEXT])
    assert script.study(end_message="END").trials["text_onset"].count() == 3


def test_an_unknown_message_after_which_the_gaze_is_elsewhere_is_refused(script):
    def body(s):
        s.say("SYNCTIME")
        s.areas()
        s.read(0, 7)
        s.say("PREGUNTA")
        s.look((700, 600), (780, 600), (860, 600))

    repeated(script, body)
    with pytest.raises(InputError, match='--end-message "PREGUNTA"'):
        script.study()


def test_a_note_in_one_trial_that_is_read_twice(script):
    for number in range(5):
        with script.trial(number), script.recording():
            script.say("SYNCTIME")
            script.areas()
            script.read()
            script.say(*["the reader coughed"] * (number == 2))
            script.read()
    assert (
        "excluded" not in (fixations := script.study().fixations)
        or not fixations["excluded"].count()
    )


def test_a_single_question_among_many_trials_is_refused(script):
    for number in range(5):
        with script.trial(number), script.recording():
            script.areas()
            script.read()
            if number == 2:
                script.say("Frage 1")
                script.answer()
    with pytest.raises(InputError, match="Frage"):
        script.study()


def test_an_unknown_message_that_begins_the_reading_is_refused(script):
    def body(s):
        s.areas()
        s.wait(500)
        s.say("SATZ")
        s.read()

    repeated(script, body)
    with pytest.raises(InputError, match='--onset-message "SATZ"'):
        script.study()
    assert_only_reading_counts(script.study(onset_message="SATZ"), [TEXT])
