"""Speed and memory of `predict`, beside CRFsuite's tagger with its features built in Python.

The corpus is drawn word by word from English frequencies, so it has the long tail of rare words
that real text has, and more distinct trigrams.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pocketsphinx
import pycrfsuite
import sentencex
import wordfreq
from common import DATA, best_time, hardware, print_table
from HanTa.HanoverTagger import HanoverTagger
from timed_command import run_command

import readgaze
from readgaze.models.crf.labels import skip_labels
from readgaze.models.crf.options import LabelOptions
from readgaze.models.crf.splits import held_out

WINDOWS = [(first, size) for size in (1, 2, 3) for first in range(-2, 4 - size)]
PEER_WORDS, LINE_WIDTH, PARAGRAPHS = 20_000, 80, 300


def corpus(words: int, seed: int) -> str:
    random = np.random.default_rng(seed)
    listed = wordfreq.get_frequency_dict("en")
    vocabulary, weights = np.array(list(listed), object), np.array(list(listed.values()))
    drawn = random.choice(vocabulary, words, p=weights / weights.sum())
    endings = np.array([" ", ", ", ". ", ".\n\n"], object)
    kinds = random.choice(4, words, p=[0.89, 0.06, 0.04, 0.01])
    opens = np.roll(kinds, 1) >= 2
    drawn[opens] = [word.capitalize() for word in drawn[opens]]
    return "".join(drawn + endings[kinds])


@cache
def tools():
    trigrams = pocketsphinx.get_model_path("en-us/en-us.lm.bin")
    return HanoverTagger("morphmodel_en.pgz"), pocketsphinx.NGramModel.readfile(trigrams)


def attributes(words: list[str], tagged: bool) -> list[dict[str, float]]:
    """One sentence's features as in Hara et al., set in lines from its own start."""
    tagger, trigrams = tools()
    bare = [word.strip(".,").lower() for word in words]
    ends = np.cumsum([len(word) + 1 for word in words]).tolist()
    lines = [end // LINE_WIDTH for end in ends]
    kinds = {
        "WORD": words,
        "LF": [
            "start" if before != line else "end" if line != after else "mid"
            for before, line, after in zip([-1, *lines], lines, [*lines[1:], -1], strict=False)
        ],
        "SC": [f"{end % LINE_WIDTH // 16},{end // LINE_WIDTH % 5}" for end in ends],
    }
    if tagged:
        kinds["POS"] = tagger.tag_sent([word or "-" for word in bare], taglevel=0)
    items = []
    for index in range(len(words)):
        item = {"first": float(index == 0), "last": float(index == len(words) - 1)}
        for first, size in WINDOWS:
            start, stop = index + first, index + first + size
            if start < 0 or stop > len(words):
                continue
            for kind, values in kinds.items():
                item[f"{kind}{first},{size}={'|'.join(values[start:stop])}"] = 1.0
            length = ends[stop - 1] - ends[start] + len(words[start])
            item[f"L-RECI{first},{size}"] = 1 / length
            item[f"L-POIS{first},{size}"] = (math.lgamma(length + 1) - length * 1.6) / 10
            if size == 3:
                gram = bare[start:stop]
                item[f"3G-F{first}"] = max(trigrams.prob(gram[::-1]), -2e5) / 1e5
                item[f"3G-B{first}"] = max(trigrams.prob(gram), -2e5) / 1e5
        items.append(item)
    return items


def crfsuite_tagger(path: Path, tagged: bool) -> Callable[[str], list[float]]:
    """A model trained on a fifth of Provo: the tagger's speed hardly depends on that."""
    labels = skip_labels(readgaze.read(DATA / "provo"), LabelOptions(language="en"))
    trainer, kept = pycrfsuite.Trainer(verbose=False), held_out(labels)[0]
    trainer.set_params({"c1": 1.0, "c2": 0.0, "max_iterations": 30})
    for start, stop in zip(labels.offsets, labels.offsets[1:], strict=False):
        if kept[start]:
            items = pycrfsuite.ItemSequence(
                attributes(labels.words["word"][start:stop].to_list(), tagged)
            )
            for reader in labels.skipped[:20]:
                trainer.append(items, [str(label) for label in reader[start:stop]])
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))

    def marginals(text: str) -> list[float]:
        found = []
        for sentence in sentencex.segment("en", text):
            if words := sentence.split():
                tagger.set(attributes(words, tagged))
                found += [tagger.marginal("1", index) for index in range(len(words))]
        return found

    return marginals


def calls_against_a_batch(words: int) -> None:
    """CPU time on one core. Each paragraph is new, and so has some words that were never seen."""

    def seconds(texts: list[str]) -> float:
        started = time.process_time()
        count = sum(readgaze.predict(text).words.height for text in texts)
        return (time.process_time() - started) / count

    drawn = corpus(PARAGRAPHS * 100, 4).split()
    paragraphs = [" ".join(drawn[start : start + 100]) for start in range(0, len(drawn), 100)]
    with readgaze.workers(1):
        seconds(paragraphs[:1])
        batch, single = seconds([corpus(words, 5)]), seconds(paragraphs[1:])
    figures = f"{1 / batch:,.0f}", f"{single * 1e5:.1f}", f"{single / batch:.1f}"
    header = ["Words a CPU-second, in a batch", "ms for a call of 100 words", "Times its share"]
    print_table(header, [figures])


def main(folder: Path, sizes: list[int]) -> None:
    rows, source, out = [], folder / "corpus.txt", folder / "out.parquet"
    source.write_text(corpus(100, 0), encoding="utf-8")
    seconds, peak = min(run_command("predict", source, "--out", folder / "a.csv") for _ in range(3))
    rows.append(["a paragraph, from a cold start", 100, f"{seconds:.2f}", "", f"{peak:.0f}"])
    for size in sizes:
        source.write_text(corpus(size, size), encoding="utf-8")
        cases = {"": [], ", one core": ["--jobs", 1], ", with position": ["--line-width", 80]}
        for case, options in cases.items() if size == sizes[0] else [("", [])]:
            seconds, peak = run_command("predict", source, "--out", out, *options)
            figures = f"{seconds:.2f}", f"{size / seconds:,.0f}", f"{peak:.0f}"
            rows.append([f"a corpus to Parquet{case}", f"{size:,}", *figures])
    print_table(["`readgaze predict`", "Words", "Seconds", "Words a second", "Peak MB"], rows)

    text, speeds = corpus(sizes[0], 1), {}
    paragraph, sample = corpus(100, 2), corpus(PEER_WORDS, 3)
    tokens = [line.replace(",", " ,").replace(".", " .").split() for line in text.split("\n\n")]
    with readgaze.workers(1):
        for name, source in (("text", text), ("token lists", tokens)):
            seconds = best_time(lambda source=source: readgaze.predict(source), 1)
            speeds[f"readgaze.predict, {name}, one core"] = sizes[0] / seconds
    ours = sizes[0] / best_time(lambda: readgaze.predict(text), 2)
    speeds["readgaze.predict, text, all cores"] = ours
    speeds["readgaze.predict, one paragraph a call"] = 100 / best_time(
        lambda: readgaze.predict(paragraph), 10
    )
    for name, tagged in (("the features of Hara et al.", True), ("the same without POS", False)):
        tagger = crfsuite_tagger(folder / f"{tagged}.crfsuite", tagged)
        speeds[f"CRFsuite, {name}"] = PEER_WORDS / best_time(lambda t=tagger: t(sample), 1)
    peer = speeds["CRFsuite, the features of Hara et al."]
    rows = [[name, f"{speed:,.0f}", f"{speed / peer:.1f}×"] for name, speed in speeds.items()]
    print_table(["In Python, features included", "Words a second", "Against CRFsuite"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--calls-only", action="store_true", help="only paragraphs against a batch")
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    calls_against_a_batch(arguments.words[0])
    if not arguments.calls_only:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), arguments.words)
