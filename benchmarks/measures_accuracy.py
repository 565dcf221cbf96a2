"""What the defaults do to measures: sentence first pass, and looks back.

python benchmarks/measures_accuracy.py [sentences] [looks]
"""

import argparse
import warnings

import polars as pl
from common import DATA, print_table

import readgaze
from readgaze.gaze.alignment.layout import layouts_of
from readgaze.gaze.measures.path import reading_path
from readgaze.gaze.measures.reading import Reading
from readgaze.gaze.measures.regions import region_measures
from readgaze.gaze.measures.sentences import sentence_numbers

TRIAL = ["reader", "trial"]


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


def sentences():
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


def looks():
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sentences, looks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", readgaze.ReadgazeWarning)
    for name in arguments.parts:
        parts[name]()
