"""Whatever else a trial shows, only the fixations on its text count, and each for its own page."""

import polars as pl
import pytest

from readgaze import InputError

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")

TEXT = "The old man walked his small dog along the river today."
PREVIEW = TEXT.replace("small", "xwuff")
NEXT = "Then they both went home and slept until the sun rose."
RESTATED = "A man and his dog were walking by a river."
QUESTION = "Did the man own a dog?"
DOT = ["RECTANGLE 1 90 285 120 315 dot"]


def picture(name):
    return ["CLEAR 255 255 255", f"IMGLOAD TOP_LEFT ../images/{name}.png 0 0"]


def repeated(script, body):
    for number in range(3):
        with script.trial(number), script.recording():
            body(script)


def assert_only_reading_counts(study, texts):
    """`texts` has the words of each of a trial's pages, or None where the file gives none."""
    fixations = study.fixations
    if "excluded" not in fixations.columns:
        fixations = fixations.with_columns(excluded=None)
    counted = pl.when(pl.col("excluded").is_null()).then("trial").otherwise(0)
    assert fixations.select(counted).to_series().to_list() == fixations["pupil"].to_list()
    wording = {} if study.words is None else dict(study.words.group_by("text").agg("word").rows())
    shown = [" ".join(wording.get(text, ())) or None for text in study.trials["text"]]
    assert shown == texts * 3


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


def test_an_unknown_message_that_turns_the_pages_is_refused(script):
    def body(s):
        for page in range(3):
            s.say(f"Seite {page}")
            s.read()

    repeated(script, body)
    with pytest.raises(InputError, match=r"Seite.*If it shows each page, give it as --onset"):
        script.study()
    assert_only_reading_counts(script.study(onset_message="Seite"), [None] * 3)


def test_a_text_may_be_a_question_itself(script):
    texts = [TEXT, NEXT, TEXT.replace(".", "?")]
    for number, text in enumerate(texts):
        with script.trial(number), script.recording():
            script.file("ias", {0: script.shapes(text), 2750: script.shapes("He was glad.")})
            script.read()
            script.answer()
    assert " ".join(script.study().words["word"]) == " ".join(texts)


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
