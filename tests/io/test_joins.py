"""Every join is checked against whatever else both sides say."""

import polars as pl
import pytest

import readgaze
from readgaze import InputError, ReadgazeWarning, Study

pytestmark = pytest.mark.filterwarnings("error::readgaze.ReadgazeWarning")

NAMES = ["Owls", "hunt", "mice", "at", "night", "and", "sleep", "by", "day", "in", "old", "barns"]
WORDS = pl.DataFrame({"text": "owls", "word_index": range(1, 13), "word": NAMES})
LINE = (pl.col("word_index") + 3) // 4
GAZE = WORDS.with_columns(reader=pl.lit("p"), trial=1, duration=200 + pl.col("word_index"))


def read(folder, **tables):
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return readgaze.read(folder)


def moved(table, by):
    return table.with_columns(pl.col("word_index") + by)


@pytest.mark.parametrize(("first", "second"), [("2", "1"), ("b", "a"), ("07", "0")])
@pytest.mark.parametrize("name", ["trial_id", "TRIALID"])
def test_trials_are_joined_by_their_ids(name, first, second, sample, tmp_path):
    text = sample.asc.replace("TRIALID 2", f"TRIALID  {second}")
    sample.save("p1.asc", text.replace("TRIALID 1", f"TRIALID {first}"))
    sample.save("trials.csv", f"reader,{name},level\nP1,{second},hard\nP1,{first},easy\n")
    trials = readgaze.read(tmp_path).trials.sort("trial")
    assert trials.select("reader", "text", "level").rows() == [
        *(("p1", "one", "easy"), ("p1", "two", "hard"))
    ]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("reader,trial,item\np1,1,two\np1,2,one\n", "item is 'two' in .*trials.csv, but 'one'"),
        ("reader,trial,trial_id\np1,1,2\np1,2,1\n", "trial_id is '2'"),
        ("reader,trial_id,level\np1,8,a\np1,9,b\n", "No row of .* has the reader and trial_id"),
        ("reader,trial_id,level\np1,0,a\np1,1,b\n", "count trial_id from different numbers"),
        ("reader,trial,Item_ID\np1,1,two\np1,2,one\n", "is 'two' in .*trials.csv, but 'one'"),
        ("reader,trial,level\n1,1,a\n", "none of the readers"),
    ],
)
def test_a_trials_table_that_does_not_fit(listed, message, sample, tmp_path):
    sample.write("asc")
    sample.save("trials.csv", listed)
    with pytest.raises(InputError, match=message):
        readgaze.read(tmp_path)


def test_a_trials_table_that_may_not_fit(sample, tmp_path):
    text = sample.asc.replace("TRIALID 1", "TRIALID  2").replace("TRIALID 2", "TRIALID 1")
    sample.save("p1.asc", text)
    sample.save("trials.csv", "reader,trial,level\np1,2,a\np1,1,b\n")
    with pytest.raises(InputError, match="have the TRIALIDs"):
        readgaze.read(tmp_path)


def recorded(script, ids):
    for number, item in zip(ids, ["owls", "bats", "mice", "cats"], strict=True):
        with script.trial(number), script.recording():
            script.say("SYNCTIME", f"!V TRIAL_VAR picture {item}")
            script.areas()
            script.read()


@pytest.mark.parametrize(
    ("ids", "listed", "fits"),
    [
        ("P123", [1, 2, 3], False),
        ("1234", [1, 2, 3], False),
        ("1245", [1, 2, 3, 4, 5], False),
        ("P123", [2, 3, 4], True),
        ("0123", [1, 2, 3, 4, 5], True),
    ],
)
def test_a_list_of_another_length_than_the_recording(ids, listed, fits, script, tmp_path):
    recorded(script, ids)
    pl.DataFrame({"reader": "p1", "trial": listed, "level": listed}).write_csv(
        tmp_path / "trials.csv"
    )
    if fits:
        assert script.study().trials.filter(trial=3)["level"].item() == 3
    else:
        with pytest.raises(InputError, match="List every recorded trial"):
            script.study()


@pytest.mark.parametrize("variable", [False, True])
def test_a_sorted_list_beside_shuffled_ids_must_say_which_it_has(variable, script, tmp_path):
    for place, number in enumerate([3, 1, 4, 2]):
        with script.trial(place if variable else number), script.recording():
            script.say("SYNCTIME", *[f"!V TRIAL_VAR trial {number}"] * variable)
            script.areas()
            script.read()

    def levels(name, **options):
        (tmp_path / "trials.csv").write_text(f"reader,{name},level\np1,1,a\np1,2,b\np1,3,c\np1,4,d")
        return "".join(script.study(**options).trials.sort("trial")["level"])

    name = "trial_variable" if variable else "trial_id"
    with pytest.raises(InputError, match=f"{name}.*name it trial_index"):
        levels("trial")
    assert levels("trial_index") == "abcd"
    assert levels(name, columns={"trial": name} if variable else None) == "cadb"


def test_ids_that_start_again_after_the_practice_are_not_shuffled(script, tmp_path):
    for number in "12123456":
        with script.trial(number), script.recording():
            script.say("SYNCTIME")
            script.areas()
            script.read()
    pl.DataFrame({"reader": "p1", "trial": range(1, 9), "level": list("abcdefgh")}).write_csv(
        tmp_path / "trials.csv"
    )
    assert "".join(script.study().trials.sort("trial")["level"]) == "abcdefgh"


def test_a_faulty_list_of_the_trials_is_not_passed_over(script, tmp_path):
    recorded(script, "1234")
    (tmp_path / "trials.csv").write_text("reader,trial,level\np1,1,a\np1,1,b\n")
    with pytest.raises(InputError, match="this is a second"):
        script.study()


def test_the_same_labels_under_another_name_must_agree(script, tmp_path):
    recorded(script, "1234")
    listed = {"reader": "p1", "trial": [1, 2, 3, 4], "Bild": ["bats", "cats", "mice", "owls"]}
    pl.DataFrame(listed).write_csv(tmp_path / "trials.csv")
    with pytest.raises(InputError, match=r"'bats' in .*trials.csv, but 'owls'"):
        script.study()


def test_one_reader_who_counts_words_from_zero(tmp_path):
    words = pl.concat(WORDS.with_columns(text=pl.lit(name)) for name in "abc")
    gaze = words.select("text", "word_index", duration=200 + pl.int_range(pl.len()))
    both = [moved(gaze, -by).with_columns(reader=pl.lit(f"p{by}")) for by in (0, 1)]
    with pytest.raises(InputError, match="reader p1 counts words from one less"):
        read(tmp_path, words=words, fixations=pl.concat(both))


def test_an_item_beside_texts_of_other_names_is_a_variable(sample, tmp_path):
    listed = pl.DataFrame({"reader": "p1", "trial": [1, 2], "item": [8, 9]})
    study = read(tmp_path, fixations=sample.fixations, trials=listed)
    assert study.trials.select("text", "item").rows() == [("one", 8), ("two", 9)]


@pytest.mark.parametrize("name", ["words", "fixations"])
def test_a_mistyped_label_in_one_row(name, tmp_path):
    tables = {"words": WORDS, "fixations": GAZE}
    slip = pl.when(word_index=5).then(pl.lit("olws")).otherwise("text")
    with pytest.raises(InputError, match="one row of the text 'olws'"):
        read(tmp_path, **tables | {name: tables[name].with_columns(text=slip)})


def test_plain_tables_join_by_the_column_that_both_have(sample, tmp_path):
    gaze = sample.fixations.with_columns(trial_id=3 - pl.col("trial"))
    listed = pl.DataFrame({"reader": "p1", "trial_id": [1, 2], "level": ["of two", "of one"]})
    expected = [("one", "of one"), ("two", "of two")]
    study = read(tmp_path, fixations=gaze, trials=listed)
    assert study.trials.select("text", "level").sort("text").rows() == expected
    study = read(
        tmp_path,
        fixations=gaze.drop("trial"),
        trials=listed.with_columns(trial=3 - pl.col("trial_id")),
    )
    assert study.trials.select("text", "level").sort("text").rows() == expected
    crossed = listed.rename({"trial_id": "trial"}).with_columns(text=pl.Series(["two", "one"]))
    with pytest.raises(InputError, match="text is 'two'"):
        read(tmp_path, fixations=sample.fixations, trials=crossed)


@pytest.mark.parametrize(("ours", "theirs"), [(-1, 0), (0, -1), (-1, -1)])
def test_labels_settle_how_words_are_counted(ours, theirs, tmp_path):
    measures = GAZE.rename({"duration": "total_time"})
    study = read(
        tmp_path,
        words=moved(WORDS, theirs),
        fixations=moved(GAZE, ours),
        measures=moved(measures, ours),
    )
    for table in (study.fixations, study.measures):
        assert table.select(WORDS.columns).equals(study.words)


def test_boxes_settle_it_too(tmp_path):
    boxes = {"left": 50 * pl.col("word_index"), "right": 50 * pl.col("word_index") + 50}
    gaze = GAZE.drop("word").with_columns(x=50 * pl.col("word_index") + 20, y=5)
    words = WORDS.with_columns(top=0, bottom=9, **boxes)
    study = read(tmp_path, words=words, fixations=moved(gaze, -1))
    assert study.fixations["word_index"].equals(WORDS["word_index"])


@pytest.mark.parametrize(
    ("words", "gaze", "message"),
    [
        (WORDS, moved(GAZE.drop("word"), -1), "from one less"),
        (moved(WORDS, -1), GAZE.drop("word"), "from one more"),
        (WORDS, moved(GAZE.rename({"word": "Wort"}), -1)[1:], "By its column Wort"),
        (WORDS, moved(GAZE[:11], pl.col("word_index") // 10), "word 11 .* is 'in'"),
        (
            WORDS.with_columns(line=LINE),
            moved(GAZE.drop("word").with_columns(line=LINE), 4 - 4 * pl.col("line")),
            "not anew on each line",
        ),
        (WORDS[:4], GAZE.drop("word"), "beyond the end of their text"),
        (WORDS.with_columns(pl.col("word").reverse()), GAZE, "is 'Owls', but .* 'barns'"),
    ],
)
def test_word_numbers_that_nothing_settles(words, gaze, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, words=words, fixations=gaze)


def test_boxes_without_words(sample, tmp_path):
    with pytest.raises(InputError, match="boxes for the text one, but no words"):
        read(tmp_path, words=sample.words.with_columns(word=None))


def test_word_numbers_of_frames_are_checked():
    with pytest.raises(InputError, match="counts word_index from 0"):
        readgaze.measure(Study(words=WORDS, fixations=moved(GAZE, -1)))


def slip(table, name):
    is_row = pl.int_range(pl.len()) == 4
    return table.with_columns(pl.when(is_row).then(pl.col(name).str.to_uppercase()).otherwise(name))


@pytest.mark.parametrize("drop", [[], ["trial", "word_index"]])
@pytest.mark.parametrize("name", ["reader", "text"])
def test_a_label_in_another_case_is_the_same(name, drop, tmp_path):
    words, gaze = slip(WORDS, "text").drop(drop[1:]), slip(GAZE, name).drop(drop[:1])
    study = read(tmp_path, words=words, fixations=gaze)
    assert study.words.select(WORDS.columns).equals(WORDS)
    assert study.all_trials().rows() == [("p", 1, "owls")]
    with pytest.raises(InputError, match=f"spells one {name} both"):
        readgaze.measure(Study(words=WORDS, fixations=slip(GAZE, name)))


def test_whole_texts_may_differ_only_in_case():
    words = pl.concat([WORDS, WORDS.with_columns(text=pl.lit("Owls"))])
    assert Study(words=words).words.equals(words)


def test_geco_material_gives_way_to_the_reading_data(sample, tmp_path):
    sample.write("geco")
    path = tmp_path / "EnglishMaterial.xlsx"
    material = pl.read_excel(path)
    material.with_columns(pl.col("WORD").replace("may", "might")).filter(
        pl.col("WORD") != "is,"
    ).write_excel(path)
    with pytest.warns(ReadgazeWarning, match="lacks 2 of its words"):
        words = readgaze.read(tmp_path).words
    assert words["word"].equals(sample.words["word"])
    assert words.filter(pl.col("left").is_null())["word"].to_list() == ["is,", "may"]
    material.with_columns(pl.col("WORD").reverse()).write_excel(path)
    with pytest.raises(InputError, match="is of other words"):
        readgaze.read(tmp_path)


@pytest.mark.parametrize("drop", [[], ["word_idx"], ["word_idx", "word"]])
@pytest.mark.parametrize("spaces", ["next", "previous", "none"])
def test_a_row_for_each_character(drop, spaces, tmp_path):
    rows = [
        (letter, 10.0 * at, 50, 10, 30, page, text[: at + 1].count(" "))
        for page, text in (("page_1", "Owls hunt mice"), ("page_2", "then they sleep"))
        for at, letter in enumerate(text)
    ]
    names = ["char", "top_left_x", "top_left_y", "width", "height", "page", "word_idx"]
    table = pl.DataFrame(rows, schema=names, orient="row")
    word = pl.col("char").str.join().str.strip_chars().over("page", "word_idx")
    table = table.with_columns(word=word)
    if spaces != "next" and not drop:
        letters = pl.when(pl.col("char") != " ").then(pl.col("word_idx", "word"))
        table = table.with_columns(letters if spaces == "none" else letters.forward_fill())
    table.drop(drop).write_csv(tmp_path / "a.csv")
    words = readgaze.read(tmp_path / "a.csv").words
    assert words.select("text", "word_index", "word", "right").rows() == [
        *(("a-page_1", 1, "Owls", 40), ("a-page_1", 2, "hunt", 90), ("a-page_1", 3, "mice", 140)),
        *(("a-page_2", 1, "then", 40), ("a-page_2", 2, "they", 90), ("a-page_2", 3, "sleep", 150)),
    ]
