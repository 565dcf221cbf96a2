"""What the defaults do to measures: sentence first pass, looks back, and gaze on another scale.

python benchmarks/measures_accuracy.py [sentences] [looks] [scale] [--every N]
"""

import argparse
import warnings

import polars as pl
from common import DATA, print_table

import readgaze
from readgaze.gaze.alignment.align import alignment
from readgaze.gaze.alignment.layout import layouts_of
from readgaze.gaze.measures.path import reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.regions import region_measures
from readgaze.gaze.measures.sentences import sentence_numbers
from readgaze.gaze.options import Aligning

TRIAL = ["reader", "trial"]
X, Y = pl.col("x"), pl.col("y")
PAGES = ("carr2022", "oz", "provo", "slattery2019", "haskins")
ONE_LINE = ("preview/experiment", "vendor/experiment_builder")
MIDDLE_X, MIDDLE_Y = ((axis.quantile(0.02) + axis.quantile(0.98)) / 2 for axis in (X, Y))
FAULTS = {
    "x * 0.8": [X * 0.8],
    "x * 0.88": [X * 0.88],
    "x * 1.12": [X * 1.12],
    "y * 0.88": [Y * 0.88],
    "y * 1.12": [Y * 1.12],
    "both * 0.88": [X * 0.88, Y * 0.88],
    "both * 1.12": [X * 1.12, Y * 1.12],
    "y points up": [-Y + 2 * MIDDLE_Y],
    "x * 0.88 about the middle": [X * 0.88 + 0.12 * MIDDLE_X],
    "x * 1.12 about the middle": [X * 1.12 - 0.12 * MIDDLE_X],
}


def by_the_correctors(study):
    """Each fixation on the nearest word of its `gold_line`. Those that they discarded are gone."""
    layouts = layouts_of(study.words)
    lines = layouts.lines.select("text", gold_line="line", line_row=pl.int_range(pl.len()))
    kept = study.fixations.join(lines, on=["text", "gold_line"], maintain_order="left")
    rows = layouts.nearest_words(kept["x"].cast(float).to_numpy(), kept["line_row"].to_numpy())[0]
    words = layouts.words["word_index"].gather(rows)
    return study.replace(fixations=kept.select(*TRIAL, "text", "duration", words))


def sentence_first_passes(study):
    index = pl.col("word_index")
    spans = (
        sentence_numbers(study.words)
        .group_by("text", region="sentence", maintain_order=True)
        .agg(first_word=index.min(), last_word=index.max())
    )
    measured = region_measures(reading_path(Reading(readgaze.measure(study))), spans)
    return measured.select(*TRIAL, "region", "gaze_duration")


def sentences(every):
    rows = []
    for name in ("carr2022", "oz"):
        study = readgaze.read(DATA / name)
        both = sentence_first_passes(readgaze.align(study)).join(
            sentence_first_passes(by_the_correctors(study)), on=[*TRIAL, "region"], suffix="_gold"
        )
        group = pl.lit(name)
        if study.readers is not None:
            both, group = both.join(study.readers, on="reader"), group + ", " + pl.col("group")
        ours, theirs = pl.col("gaze_duration"), pl.col("gaze_duration_gold")
        means = both.group_by(part=group).agg(
            pl.len(),
            ours.mean().round(),
            theirs.mean().round(),
            ratio=(ours.mean() / theirs.mean()).round(3),
            equal=(100 * ours.eq_missing(theirs).mean()).round(1),
        )
        rows += means.sort("part").rows()
    print_table(["First pass", "Sentences", "readgaze", "Correctors", "Ratio", "Equal, %"], rows)


def looks(every):
    """Fixations of 150 ms or more that the correctors put on an earlier line than the last one."""
    gold, rows = pl.col("gold_line"), []
    for name in ("carr2022", "oz"):
        fixations = readgaze.align(DATA / name).fixations.drop_nulls("gold_line")
        back = (gold < gold.shift()) & (pl.col("duration") >= 150)
        for kind, chosen in (("all", back), ("single", back & (gold < gold.shift(-1)))):
            found = fixations.filter(chosen.over(TRIAL))
            kept = found["word_index"].is_not_null()
            right = kept & found["line"].eq_missing(found["gold_line"])
            rows.append(
                [f"{name}, {kind}", len(found), *(f"{s.mean():.1%}" for s in (kept, right))]
            )
    print_table(["Looks back", "Count", "Kept", "Kept on the correctors' line"], rows)


def verdicts(study, sound=None):
    """Per trial: its flag, and whether over a fifth of its fixations have left their word."""
    aligned = alignment(study, Aligning())[0]
    word = pl.col("word_index")
    fixations = aligned.fixations.with_columns(sound=word if sound is None else sound)
    moved = (
        fixations.drop_nulls("sound").group_by(TRIAL).agg(word.ne_missing(pl.col("sound")).mean())
    )
    trials = aligned.table("alignment").join(moved, on=TRIAL, how="left")
    return trials.with_columns(wrong=(word > 0.2).fill_null(False)), fixations["word_index"]


def scale(every):
    columns = {}
    for name in (*PAGES, *ONE_LINE):
        study = readgaze.read(DATA / name)
        readers = study.fixations["reader"].unique(maintain_order=True)
        if study.fixations.height > 20_000:
            readers = readers.gather_every(every)
        fixations = study.fixations.filter(pl.col("reader").is_in(readers.implode()))
        trials, sound = verdicts(study.replace(fixations=fixations))
        flag = trials["flag"].fill_null("")
        cells = [len(trials), f"{flag.str.contains('scale').mean():.1%}"]
        cells.append(f"{(flag != '').mean():.1%}")
        for fault in FAULTS.values():
            changed = fixations.with_columns(fault)
            trials = verdicts(study.replace(fixations=changed), sound)[0]
            cells.append(f"{(trials['wrong'] & trials['flag'].is_null()).mean():.1%}")
        columns[name] = cells
    labels = ["trials", "sound, flagged for scale", "sound, any flag"]
    labels += [f"{fault}: wrong and unflagged" for fault in FAULTS]
    print_table(["", *columns], zip(labels, *columns.values(), strict=True))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sentences, looks, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument(
        "--every", type=int, default=1, help="scale: every Nth reader of a large corpus"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", readgaze.ReadgazeWarning)
    for name in arguments.parts:
        parts[name](arguments.every)
