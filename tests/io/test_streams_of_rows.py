"""Rows that are not one eye's fixations in one trial are never added up."""

import numpy as np
import polars as pl
import pytest

import readgaze
from readgaze import InputError, ReadgazeWarning, Study

pytestmark = pytest.mark.filterwarnings("error::readgaze.ReadgazeWarning")

N = 24
WORDS = pl.DataFrame({"text": "t", "word_index": range(1, N + 1)}).with_columns(
    word=pl.format("w{}", "word_index"),
    left=50 * pl.col("word_index"),
    top=80,
    right=50 * pl.col("word_index") + 50,
    bottom=120,
)


def reading(seed=0, start=0, **columns):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {"reader": "p", "trial": 1, "text": "t", "onset": start + 300 * np.arange(N)}
        | {"duration": rng.integers(150, 270, N), "x": 75 + 50 * np.arange(N)}
        | {"y": rng.normal(100, 2, N).round(1)}
        | columns
    )


def untimed(*tables):
    return pl.concat(tables).drop("onset")


def in_turns(*tables):
    return pl.concat(tables).sort("onset", maintain_order=True)


def test_a_column_of_passes_tells_of_rereading(tmp_path):
    untimed(reading(first_pass=1), reading(1, first_pass=0)).write_csv(tmp_path / "fixations.csv")
    assert readgaze.read(tmp_path).fixations.height == 2 * N


@pytest.mark.parametrize(("later", "timed"), [(0, True), (0, False), (4, True)])
def test_a_copy_is_no_second_reading_without_trial_numbers(later, timed, tmp_path):
    once = pl.concat([reading(), reading(1, 20_000, text="u")]).drop("trial")
    other = pl.concat([reading(2, 40_000), reading(3, 60_000, text="u")]).drop("trial")
    for second in (other, once.with_columns(pl.col("onset", "x") + later)):
        pl.concat([once, second]).drop([] if timed else "onset").write_csv(
            tmp_path / "fixations.csv"
        )
        if second is other:
            assert readgaze.read(tmp_path).fixations["trial"].max() == 4
    with pytest.raises(InputError, match="has the fixations of trial 1 again"):
        readgaze.read(tmp_path)


def by_word(table):
    return table.with_columns(word_index=pl.col("x") // 50).drop("x", "y")


SACCADES = reading(start=270, duration=25, code=2).cast({"duration": pl.Int64})
FAULTS = {
    "pasted twice": (pl.concat([reading()] * 2), "two fixations at once.*there twice"),
    "pasted twice, untimed": (untimed(reading(), reading()), "24 fixations that are copies"),
    "pasted twice, by word": (by_word(untimed(reading(), reading())), "copies"),
    "partly pasted twice": (untimed(reading(), reading()[5:12]), "7 fixations that are copies"),
    "two rows twice": (untimed(reading(), reading()[5:7]), "2 fixations that are copies"),
    "one row twice": (untimed(reading()[:6], reading()[5:]), "1 fixations that are copies"),
    "a counter again": (untimed(*(reading(n, fix_nr=range(N)) for n in (0, 1))), "fix_nr is 0"),
    "eyes without a name": (untimed(in_turns(reading(), reading(y=99.5))), "in pairs"),
    "blocks without a pause": (
        pl.concat([reading(Block=1), reading(1, 300 * N, Block=2)]),
        r"trial=Block\+trial",
    ),
    "a few saccades": (in_turns(reading(code=1)[:8], SACCADES[:7]), "every other row"),
    "grouped among decimals": (reading(duration=[200.5] * (N - 1) + [1.099]), "1099"),
    "each row twice": (untimed(in_turns(reading(), reading())), "copies"),
    "two eyes": (in_turns(reading(Auge=0), reading(1, 4, Auge=1)), "at once.*eye=Auge"),
    "two eyes, untimed": (untimed(reading(side="L"), reading(1, side="R")), "eye=side"),
    "eyes in turns": (untimed(in_turns(reading(o=0), reading(1, o=1))), "both eyes.*eye=o"),
    "two readers": (pl.concat([reading(who="a"), reading(1, 90, who="b")]), "reader=who"),
    "two readers, untimed": (untimed(reading(who="a"), reading(1, who="b")), "reader=who"),
    "two readers, by word": (by_word(untimed(reading(k=7), reading(1, k=8))), "reader=k"),
    "blocks": (
        untimed(reading(block=1), reading(1, trial=2, block=1), reading(2, block=2)),
        r"comes a second time.*trial=block\+trial",
    ),
    "blocks on one clock": (
        pl.concat([reading(), reading(1, 9000, trial=2), reading(2, 18000)]),
        "comes a second time",
    ),
    "a hole": (pl.concat([reading(), reading(1, 600_000)]), "no fixation for 10 minutes"),
    "saccades by a code": (in_turns(reading(code=1), SACCADES), "every other row.*code"),
    "a grouped duration": (reading(duration=[200.0] * (N - 1) + [1.099]), "1099"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("source", ["file", "frames"])
def test_they_are_refused_with_their_cause(fault, source, tmp_path):
    fixations, message = FAULTS[fault]
    fixations.write_csv(tmp_path / "fixations.csv")
    WORDS.write_csv(tmp_path / "words.csv")
    with pytest.raises(InputError, match=message.replace("1099", "1.099")):
        if source == "file":
            readgaze.read(tmp_path)
        else:
            readgaze.measure(Study(words=WORDS, fixations=fixations))


SOUND = {
    "both eyes": in_turns(reading(eye="left"), reading(1, eye="right")),
    "shuffled": pl.concat([reading(), reading(1, trial=2)]).sample(2 * N, shuffle=True, seed=1),
    "trials in turns": untimed(in_turns(reading(), reading(1, trial=2))),
    "read twice": untimed(reading(), reading(1)),
    "a shared sample": reading(duration=333),
    "the copy excluded": pl.concat([reading(excluded=0), reading(excluded=1)]),
    "lines without a y": untimed(reading(row=1, y=9), reading(1, row=2, y=9)),
    "counted within words": reading(fix_num=[1, 2, 1] * (N // 3)),
    "directions": untimed(reading(direction=["left", "right"] * (N // 2))),
    "conditions": pl.concat([reading(kind="fixed"), reading(1, trial=2, kind="moving")]),
    "fillers": pl.concat([reading(type="F"), reading(1, trial=2, type="S")]),
    "a screen again": untimed(reading(), reading(1, text="u"), reading(2)),
}


@pytest.mark.parametrize("case", SOUND)
def test_what_only_looks_like_them_is_read(case, tmp_path):
    SOUND[case].write_csv(tmp_path / "fixations.csv")
    assert readgaze.read(tmp_path).fixations.height == SOUND[case].height


def test_the_advice_on_blocks_works(tmp_path):
    FAULTS["blocks"][0].write_csv(tmp_path / "fixations.csv")
    trials = readgaze.read(tmp_path, columns="trial=block+trial").fixations
    assert trials["trial_label"].unique(maintain_order=True).to_list() == ["1/1", "1/2", "2/1"]


@pytest.mark.parametrize("name", ["ID", "Versuchsperson", "who"])
def test_readers_in_an_unknown_column(name, tmp_path):
    tables = [
        reading(r, trial=2 * r + t, text=f"t{t}", **{name: f"n{r}"}) for r in (0, 1) for t in (1, 2)
    ]
    pl.concat(tables).drop("reader").write_csv(tmp_path / "fixations.csv")
    with pytest.raises(InputError, match=f'--columns "reader={name}"'):
        readgaze.read(tmp_path)
    assert set(readgaze.read(tmp_path, columns={"reader": name}).fixations["reader"]) == {
        "n0",
        "n1",
    }


@pytest.mark.parametrize(
    ("name", "values"),
    [("name", ["fixation", "saccade"]), ("k", ["EFIX", "EBLINK"]), ("event", "FS")],
)
def test_other_events_are_left_out_and_counted(name, values, tmp_path):
    others = SACCADES.drop("code").with_columns(pl.lit(values[1]).alias(name))
    table = in_turns(reading(**{name: values[0]}), others)
    table.write_csv(tmp_path / "fixations.csv")
    with pytest.warns(ReadgazeWarning, match=f"24 rows are other events by the column {name}"):
        assert readgaze.read(tmp_path).fixations["duration"].equals(reading()["duration"])
    with pytest.raises(InputError, match="Keep only the fixations"):
        readgaze.measure(Study(words=WORDS, fixations=table))


def gaze(step=2.0, offset=0, **columns):
    time = np.arange(0, 1200, step)
    noise = np.random.default_rng(offset).normal(0, 0.3, (2, len(time)))
    place = {"x": 75 + 50 * (time // 300) + offset + noise[0], "y": 100 + noise[1]}
    return pl.DataFrame({"reader": "p", "trial": 1, "text": "t", "time": time} | place | columns)


def test_samples_of_two_recordings_are_refused():
    eyes = pl.concat([gaze(side="a"), gaze(offset=9, side="b")])
    later = pl.concat([gaze(), gaze(offset=9).with_columns(pl.col("time") + 1)])
    for samples in (eyes, eyes.sort("time"), eyes.sort("time").drop("side"), later):
        with pytest.raises(InputError, match="samples of two recordings"):
            readgaze.detect_fixations(samples)


def test_samples_may_be_repeated_shuffled_or_share_a_millisecond():
    at_2000_hz = gaze(0.5).with_columns(pl.col("time").floor())
    for samples in (pl.concat([gaze()] * 2), gaze().sample(600, shuffle=True, seed=0), at_2000_hz):
        assert readgaze.detect_fixations(samples).height == 4


def test_samples_of_two_blocks_are_refused():
    later = gaze(block=2).with_columns(pl.col("time") + 30_000)
    with pytest.raises(InputError, match="more than one block"):
        readgaze.detect_fixations(pl.concat([gaze(block=1), later]))


BLINK = pl.col("time").is_between(400, 500)


def lost_as(x, y):
    return gaze().with_columns(
        x=pl.when(BLINK).then(x).otherwise("x"), y=pl.when(BLINK).then(y).otherwise("y")
    )


@pytest.mark.parametrize("code", [(0, 0), (-1, -1), (-32768, -32768), (0, 768), (-1024, -768)])
def test_lost_samples_are_as_empty_ones(code):
    expected = readgaze.detect_fixations(lost_as(None, None))
    assert readgaze.detect_fixations(lost_as(*code)).equals(expected)


@pytest.mark.parametrize("flag", [{"valid": ~BLINK}, {"in_blink": BLINK.cast(int)}])
def test_a_column_may_say_which_samples_are_lost(flag, tmp_path):
    lost_as(500, 500).with_columns(**flag).write_csv(tmp_path / "samples.csv")
    assert readgaze.read(tmp_path).samples["x"].equals(lost_as(None, None)["x"])


@pytest.mark.parametrize(
    "text",
    ["x,y,dur\n1.5,2,200\n1.5,2,1.099\n", "x;y;dur\n1,5;2;200\n1,5;2;1,099\n"],
)
def test_a_grouped_number_among_whole_ones(text, sample):
    with pytest.raises(InputError, match=r"line 3, column dur.*group thousands"):
        readgaze.read(sample.save("gaze.csv", text))
