"""What an EyeLink trial is given: its variables, its item, its coordinates and its flags."""

import polars as pl
import pytest

import readgaze
from readgaze import InputError

from .scripted import TEXT

pytestmark = pytest.mark.filterwarnings("ignore::readgaze.ReadgazeWarning")


def sentence(script, words=None, scale=1):
    with script.recording():
        script.say("SYNCTIME")
        script.areas(words or TEXT)
        script.read(scale=scale)


@pytest.mark.parametrize("lost", [{0}, {1}, {3}, {1, 2}])
@pytest.mark.parametrize(
    "order",
    [
        "id block variable result",
        "id block result variable",
        "id variable block result",
        "id block variable",
        "id variable block",
    ],
)
def test_a_trial_that_lost_its_trialid_keeps_its_own_variables(order, lost, script):
    for number in range(4):
        for step in order.split():
            if step == "id" and number not in lost:
                script.say(f"TRIALID {number}")
            elif step == "block":
                sentence(script)
            elif step == "variable":
                script.say(f"!V TRIAL_VAR condition c{number}", f"!V TRIAL_VAR rt {number}")
            elif step == "result":
                script.say("TRIAL_RESULT 0")
    study = script.study()
    expected = [(None if n in lost else n, f"c{n}") for n in range(4)]
    # Without results, nothing shows that a block before the first TRIALID is a trial.
    left_out = 0 in lost and "result" not in order
    assert study.trials.select("trial_id", "condition").rows() == expected[left_out:]
    assert (study.fixations["trial"] + left_out == study.fixations["pupil"]).all()


@pytest.mark.parametrize("inside", [True, False])
def test_the_variables_of_opensesame_and_pygaze(inside, script):
    for number in range(2):
        logged = [f"var item {number + 7}", "var answer two words", "var rt NA", "var trial 5"]
        with script.recording():
            script.say("start_trial")
            script.read()
            script.say(*logged * inside, *["stop_trial"] * inside)
        script.say(*([] if inside else [*logged, "stop_trial"]))
    trials = script.study().trials
    assert trials.select("item", "answer", "rt", "trial_variable").rows() == [
        (7, "two words", None, 5),
        (8, "two words", None, 5),
    ]


def test_an_items_number_decides_its_document(script):
    for name in ("E1I1D0", "E1I1D1", "E2I2D0", "E2I2D1", "E2I1D0", "P1I1D0"):
        with script.trial(name):
            sentence(script, "Was it so?" if name.endswith("1") else f"This is {name}")
    study = script.study()
    documents = study.trials.join(study.words.unique("text"), on="text", maintain_order="left")
    assert documents["document"].to_list() == ["E1", "E1", "E2", "E2", "E1", "P1"]


def test_items_that_are_worded_alike_stay_apart(script):
    for item, kind in ((1, "exp"), (2, "exp"), (1, "practice")):
        with script.trial(item):
            sentence(script, f"{TEXT} {kind}")
            script.say(f"!V TRIAL_VAR item {item}", f"!V TRIAL_VAR type {kind}")
    assert script.study().words["document"].n_unique() == 3


@pytest.mark.parametrize("scale", [1, 0.5])
def test_the_boxes_tell_which_coordinates_the_gaze_is_in(scale, script):
    script.say("DISPLAY_COORDS 0 0 1919 1079")
    with script.trial(1):
        script.say("GAZE_COORDS 0.00 0.00 959.00 539.00")
        sentence(script, scale=scale)
    study = script.study()
    assert study.fixations.select("x", "y").row(1) == (220, 301)
    assert "GAZE_COORDS (960x540) differs from DISPLAY_COORDS (1920x1080)" in " ".join(study.notes)


def test_differing_coordinates_without_boxes_need_the_screen(script):
    script.say("DISPLAY_COORDS 0 0 1919 1079", "GAZE_COORDS 0.00 0.00 959.00 539.00")
    with script.trial(1), script.recording():
        script.read(scale=0.5)
    with pytest.raises(InputError, match="--screen 1920x1080"):
        script.study()
    assert script.study(screen="1920x1080").fixations["x"][0] == 140
    assert script.study(screen="960x540").fixations["x"][0] == 70


@pytest.mark.parametrize("lost", ["0.0", "-1.0", "-32768.0", "1e+08", "NaN", "."])
def test_lost_samples_have_no_position(lost, script):
    with script.trial(1), script.recording():
        script.lines.append("SAMPLES\tGAZE\tRIGHT")
        for step in range(100):
            position = f"{lost}\t{lost}\t0.0" if 40 <= step < 65 else f"{200 + step}\t300\t900"
            script.lines.append(f"{script.time + step}\t{position}\t...")
        script.time += 100
    samples = script.study().samples
    assert (samples.height, samples["x"].count(), samples["y"].count()) == (100, 75, 75)


def test_a_failed_calibration_shows_until_the_next(script):
    good = "!CAL VALIDATION HV9 R RIGHT GOOD ERROR 0.40 avg. 0.9 max"
    calibration = "!CAL CALIBRATION HV9 R RIGHT"
    setups = [[f"{calibration} GOOD", good], [f"{calibration} FAILED"], [], [f"{calibration} GOOD"]]
    for number, messages in enumerate(setups):
        script.say(*messages)
        with script.trial(number):
            sentence(script)
    assert script.study().trials.select("calibration_failed", "calibration_error").rows() == [
        *((False, 0.4), (True, None), (True, None), (False, None))
    ]


def test_a_failed_validation_shows(script):
    script.say("!CAL VALIDATION HV9 R RIGHT FAILED ERROR 4.10 avg. 9.9 max")
    with script.trial(1):
        sentence(script)
    assert script.study().trials.select("calibration_failed", "calibration_error").row(0) == (
        *(True, 4.1),
    )


@pytest.mark.parametrize("sign", ["!V TRIAL_VAR Trial_Recycled_ True", "TRIAL REPEATED"])
def test_a_recycled_trial_shows(sign, script):
    for number in range(3):
        with script.trial(number):
            sentence(script)
            script.say(*[sign] * (number == 1))
    assert script.study().trials["recycled"].to_list() == [False, True, False]


@pytest.mark.parametrize(("result", "recycled"), [("1", [2]), ("REPEAT_TRIAL", [1, 2]), ("0", [])])
def test_a_trial_that_is_run_again_at_once(result, recycled, script):
    for at, number in enumerate([1, 2, 2, 3]):
        script.say(f"TRIALID {number}")
        sentence(script)
        script.say(f"TRIAL_RESULT {result if at == 1 else 0}")
    flags = script.study().trials.get_column("recycled", default=pl.Series([False]))
    assert flags.arg_true().to_list() == recycled


CHINESE = ["我们", "今天", "在", "图书馆", "看", "书", "。"]


def characters(script, text, per_line=20):
    with script.trial(1), script.recording():
        script.say("SYNCTIME")
        for at, sign in enumerate(text):
            left, top = 100 + 32 * (at % per_line), 280 + 60 * (at // per_line)
            script.say(f"!V IAREA RECTANGLE {at + 1} {left} {top} {left + 32} {top + 40} {sign}")
        script.look((116, 300), (212, 300), (308, 300), (372, 300))


def listed(folder, words):
    path = folder / "segmentation.csv"
    pl.DataFrame({"text": "library", "word": words}).write_csv(path)
    return path


def test_the_users_words_join_the_characters(script, tmp_path):
    characters(script, "".join(CHINESE))
    assert script.study().words["word"].to_list() == list("".join(CHINESE))
    study = script.study(words=listed(tmp_path, CHINESE))
    assert study.words.select("word", "left", "right").rows()[2:4] == [
        *(("在", 228, 260), ("图书馆", 260, 356))
    ]
    measures = readgaze.analyze(study).study.measures.drop_nulls("landing")
    assert measures.select("word", "landing").rows() == [
        *(("我们", 1), ("今天", 2), ("图书馆", 2), ("看", 1))
    ]


def test_a_listed_word_on_two_lines(script, tmp_path):
    characters(script, "".join(CHINESE), per_line=6)
    words = script.study(words=listed(tmp_path, CHINESE)).words
    assert words.filter(areas="图书馆")["word"].to_list() == ["图", "书馆"]


def test_words_that_do_not_spell_the_characters_are_refused(script, tmp_path):
    characters(script, "".join(CHINESE))
    with pytest.raises(InputError, match="do not spell out"):
        script.study(words=listed(tmp_path, CHINESE[1:]))
