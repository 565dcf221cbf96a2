"""Whatever else a trial shows, only the fixations on its text count."""

import pytest

from .scripted import PREVIEW, QUESTION, TEXT, assert_only_reading_counts, picture, repeated

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")

DOT = ["RECTANGLE 1 90 285 120 315 dot"]


def question_in_the_area_file(s):
    s.file("ias", {0: s.shapes(), 2750: s.shapes(QUESTION)})
    s.read()
    s.answer()


def question_without_its_mark_in_the_area_file(s):
    s.file("ias", {0: s.shapes(), 2750: s.shapes("The man had a dog true false")})
    s.read()
    s.answer()


def target_in_the_area_file(s):
    s.file("ias", {0: DOT, 1000: s.shapes()})
    s.wait()
    s.read()


def only_a_delay_in_the_area_file(s):
    s.say("SYNCTIME")
    s.file("ias", {1000: s.shapes()})
    s.wait()
    s.read()


def three_screens_in_both_files(s):
    s.file("vcl", {0: picture(1), 1000: picture(2), 3750: picture(3)})
    s.file("ias", {0: DOT, 1000: s.shapes(), 3750: s.shapes(QUESTION)})
    s.wait()
    s.read()
    s.answer()


def question_before_the_text(s):
    s.file("ias", {0: s.shapes(QUESTION), 1250: s.shapes()})
    s.answer()
    s.read()


def long_question_before_and_after_the_text(s):
    asked = s.shapes("Where did the old man go with his small dog today?")
    s.file("ias", {0: asked, 1250: s.shapes(), 4000: asked})
    s.answer()
    s.read()
    s.answer()


def target_and_question_only_in_the_drawing(s):
    s.file("vcl", {0: picture(1), 1000: picture(2), 3750: picture(3)})
    s.file("ias", {0: s.shapes()})
    s.wait(500)
    s.read()
    s.answer()


def target_drawn_as_lines(s):
    cross = ["DRAWLINE 0 0 0 95 300 115 300", "DRAWLINE 0 0 0 105 290 105 310"]
    s.file("vcl", {0: cross, 1000: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.wait()
    s.read()


def question_drawn_as_text(s):
    s.file("vcl", {0: picture(1), 2750: ["CLEAR 255 255 255", "DRAWTEXT 0 0 0 300 300 Was it?"]})
    s.file("ias", {0: s.shapes()})
    s.read()
    s.answer()


def question_drawn_over_the_text(s):
    s.file("vcl", {0: picture(1), 2750: picture(2)[1:]})
    s.file("ias", {0: s.shapes()})
    s.read()
    s.answer()


def a_drawing_for_each_screen(s):
    s.file("vcl", {0: picture(1)})
    s.wait()
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read()
    s.file("vcl", {0: picture(3)})
    s.answer()


def a_picture_for_each_screen(s):
    s.areas()
    s.say("!V IMGLOAD FILL images/a.png")
    s.wait()
    s.say("!V IMGLOAD FILL images/b.png")
    s.read()
    s.say("!V IMGLOAD FILL images/c.png")
    s.answer()


def named_screens(s):
    s.say("FIXATION_CROSS")
    s.wait()
    s.say("show sentence 4")
    s.areas()
    s.read()
    s.say("Question_Onset 4")
    s.answer()


def target_after_synctime(s):
    s.say("SYNCTIME", "GAZE TARGET ON")
    s.wait()
    s.say("GAZE TARGET OFF", "DISPLAY ON", "SYNCTIME")
    s.areas()
    s.read()
    s.say("DISPLAY OFF")
    s.answer()


def areas_after_the_reading(s):
    s.say("SYNCTIME")
    s.read()
    s.areas()


def a_message_in_the_midst_of_reading(s):
    s.say("SYNCTIME")
    s.areas()
    s.read(0, 6)
    s.say("BEEP 3")
    s.read(6)


def only_the_question_has_a_message(s):
    s.areas()
    s.read()
    s.file("vcl", {0: picture(1)})
    s.answer()


def only_the_change_has_a_message(s):
    s.read(0, 5)
    s.file("vcl", {0: picture(1)})
    s.file("ias", {0: s.shapes()})
    s.read(5)


def question_added_below_the_text(s):
    both = [*s.shapes(), *s.shapes(QUESTION, top=480)]
    s.file("ias", {0: s.shapes(), 2750: both})
    s.read()
    s.answer()


def question_with_the_texts_areas_again(s):
    for screen in (s.read, s.answer):
        s.file("vcl", {0: picture(1)})
        s.file("ias", {0: s.shapes()})
        screen()


def a_message_at_each_fixation(s):
    s.say("SYNCTIME")
    s.areas()
    for word in range(11):
        s.read(word, word + 1)
        s.say(f"GAZE_IN {word}")


def change_with_areas_before_and_after(s):
    s.file("vcl", {0: picture(1)})
    s.file("ias", {0: s.shapes(PREVIEW)})
    s.read(0, 5)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(5)


def change_with_areas_only_after(s):
    s.file("vcl", {0: picture(1)})
    s.read(0, 5)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(5)


def change_within_the_files(s):
    s.file("vcl", {0: picture(1), 1000: picture(2), 2250: picture(3), 3750: picture(4)})
    s.file("ias", {1000: s.shapes(PREVIEW), 2250: s.shapes()})
    s.wait()
    s.read(0, 5)
    s.read(5)
    s.answer()


def change_of_one_area(s):
    s.say("DISPLAY ON")
    s.areas(PREVIEW)
    s.read(0, 5)
    s.say("DISPLAY CHANGE STARTED", f"!V IAREA {s.shapes()[5]}", "DISPLAY CHANGE COMPLETED")
    s.read(5)


def change_with_both_sets_sent_first(s):
    s.areas(PREVIEW)
    s.areas()
    s.say("DISPLAY ON")
    s.read(0, 5)
    s.say("DISPLAY CHANGE STARTED", "DISPLAY CHANGE COMPLETED")
    s.read(5)


def change_named_as_a_screen(s):
    s.say("DISPLAY_PREVIEW", "SYNCTIME")
    s.areas(PREVIEW)
    s.read(0, 5)
    s.say("DISPLAY_TARGET", "SYNCTIME")
    s.areas()
    s.read(5)


def change_after_the_first_word(s):
    s.file("vcl", {0: picture(1)})
    s.read(0, 1)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(1)


def change_in_a_long_first_saccade(s):
    s.file("vcl", {0: picture(1)})
    s.read(0, 1)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(3)


def change_before_the_last_word(s):
    s.file("vcl", {0: picture(1)})
    s.read(0, 10)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(10)


def change_and_then_a_regression(s):
    s.file("vcl", {0: picture(1)})
    s.read(0, 5)
    s.file("vcl", {0: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read(5, 6)
    s.read(2)


def mask_until_the_gaze_is_in_place(s):
    s.say("SYNCTIME")
    s.areas(" ".join("x" * len(word) for word in TEXT.split()))
    s.wait()
    s.say("SYNCTIME")
    s.areas()
    s.read()


def target_with_its_own_area_message(s):
    s.say("SYNCTIME", f"!V IAREA {DOT[0]}")
    s.wait()
    s.say("SYNCTIME")
    s.areas()
    s.read()


def one_look_at_the_target(s):
    s.file("vcl", {0: picture(1), 250: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.look((105, 300))
    s.read()


def blank_between_text_and_question(s):
    s.file("vcl", {0: picture(1), 2750: ["CLEAR 0 0 0"], 3000: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.read()
    s.look((900, 300))
    s.answer()


def a_window_that_moves_with_each_saccade(s):
    s.file("vcl", {250 * word: picture(word) for word in range(11)})
    s.file("ias", {0: s.shapes()})
    s.read()


def two_changes(s):
    twice = PREVIEW.replace("river", "xxxxx")
    s.file(
        "ias",
        {0: s.shapes(twice), 1250: s.shapes(TEXT.replace("river", "xxxxx")), 2000: s.shapes()},
    )
    s.read()


def preview_of_another_length(s):
    s.file("ias", {0: s.shapes(TEXT.replace("small", "sm ll")), 1250: s.shapes()})
    s.read()


def change_among_named_screens(s):
    s.say("fixation_onset")
    s.wait()
    s.say("sentence_onset")
    s.areas(PREVIEW)
    s.read(0, 5)
    s.say("target_onset")
    s.areas()
    s.read(5)
    s.say("sentence_offset")
    s.answer()


def target_reached_in_several_saccades(s):
    s.file("vcl", {0: picture(1), 1500: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.look((600, 420), (190, 310))
    s.wait()
    s.read()


def first_saccade_from_the_target_skips_words(s):
    s.file("vcl", {0: picture(1), 1000: picture(2)})
    s.file("ias", {0: s.shapes()})
    s.wait()
    s.read(0, 0)
    s.read(2)


def a_log_of_fixations(s):
    s.say("SYNCTIME")
    s.areas()
    for word in range(11):
        s.read(word, word + 1)
        s.say(f"fixation {word}")


ONE_TEXT = [
    *(target_reached_in_several_saccades, first_saccade_from_the_target_skips_words),
    a_log_of_fixations,
    *(target_with_its_own_area_message, one_look_at_the_target, blank_between_text_and_question),
    *(a_window_that_moves_with_each_saccade, two_changes, preview_of_another_length),
    *(change_among_named_screens, change_in_a_long_first_saccade),
    *(question_in_the_area_file, question_without_its_mark_in_the_area_file),
    *(target_in_the_area_file, only_a_delay_in_the_area_file, three_screens_in_both_files),
    *(question_before_the_text, long_question_before_and_after_the_text),
    *(target_and_question_only_in_the_drawing, target_drawn_as_lines, question_drawn_as_text),
    *(question_drawn_over_the_text, a_drawing_for_each_screen, a_picture_for_each_screen),
    *(named_screens, target_after_synctime, areas_after_the_reading),
    *(a_message_in_the_midst_of_reading, a_message_at_each_fixation),
    *(only_the_question_has_a_message, only_the_change_has_a_message),
    *(question_added_below_the_text, question_with_the_texts_areas_again),
    *(change_with_areas_before_and_after, change_with_areas_only_after, change_within_the_files),
    *(change_of_one_area, change_with_both_sets_sent_first, change_named_as_a_screen),
    *(change_after_the_first_word, change_before_the_last_word, change_and_then_a_regression),
    mask_until_the_gaze_is_in_place,
]


@pytest.mark.parametrize("body", ONE_TEXT)
def test_one_text_among_other_screens(body, script):
    repeated(script, body)
    assert_only_reading_counts(script.study(), [TEXT])


@pytest.mark.parametrize("kind", ["ias", "vcl"])
@pytest.mark.parametrize("before_the_start", [True, False])
def test_files_tell_of_screens_in_later_blocks(kind, before_the_start, script):
    def files(delay):
        later = {delay: script.shapes(QUESTION)} if kind == "ias" else {}
        script.file("ias", {0: script.shapes(), **later})
        script.file("vcl", {0: picture(1)} | ({} if later else {delay: picture(2)}))

    for number in range(3):
        with script.trial(number):
            if before_the_start:
                files(2900)
            with script.recording():
                if not before_the_start:
                    files(2910)
                script.read()
                if before_the_start:
                    script.answer()
            with script.recording():
                script.answer()
    assert_only_reading_counts(script.study(), [TEXT])


@pytest.mark.parametrize("message", ["PROBE", "CROSS", "blank"])
@pytest.mark.parametrize("with_areas", [True, False])
def test_reading_outlasts_a_message_named_like_a_screen(message, with_areas, script):
    def body(s):
        s.say("SYNCTIME")
        if with_areas:
            s.areas()
        s.read(0, 5)
        s.say(message)
        s.read(5)
        s.say("question_onset")
        s.answer()

    repeated(script, body)
    assert_only_reading_counts(script.study(), [TEXT if with_areas else None])


def test_a_recording_that_is_restarted_within_the_text(script):
    for number in range(3):
        with script.trial(number):
            with script.recording():
                script.say("SYNCTIME")
                script.areas()
                script.read(0, 11 if number else 5)
            with script.recording():
                script.answer() if number else script.read(5)
    assert_only_reading_counts(script.study(), [TEXT])


@pytest.mark.parametrize("damage", ["EFIX R 12x4", "EFIX R 1200 1400 200 3O0 300 1"])
def test_a_trial_that_lacks_a_damaged_fixation_is_excluded(damage, script):
    for number in range(2):
        with script.trial(number), script.recording():
            script.areas()
            script.read(0, 4)
            script.lines += [damage] * number
            script.read(5)
    reasons = script.study().fixations.select("trial", "excluded").unique(maintain_order=True)
    assert reasons.rows() == [(1, None), (2, "trial aborted")]
