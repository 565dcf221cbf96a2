"""The paper's features: each cue over a window of ±2 words, as uni-, bi- and trigrams.

Windows run across sentences, as the eye does, and stop at the edges of a text.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammaln

from readgaze.core.arrays import Floats, Ints, Mask
from readgaze.models.crf.cues import LENGTH_TYPES, TRIGRAM_TYPES, Tools, word_cues
from readgaze.models.crf.design import CrfDesign, Indicators
from readgaze.text.sentences import sentence_offsets

PRODUCT = "*"
SENTENCE = "SENTENCE"
SENTENCE_FEATURES = ("Beginning of sentence", "End of sentence")

Window = tuple[int, int]
"""The offset of an n-gram's first word, and n."""
WINDOWS: tuple[Window, ...] = tuple(
    (first, size) for size in (1, 2, 3) for first in sorted(range(-2, 4 - size), key=abs)
)
_TRIGRAM_WINDOWS = WINDOWS[-3:]
_WORD_WINDOWS = WINDOWS[:5]
# N-grams with more characters count as this many, so that a pasted URL is no outlier.
_LONGEST = 60

Name = tuple[str, int, int, str]
"""An indicator's type, window and n-gram."""
Scaling = dict[str, Any]
"""What a real type learnt from the training words, as JSON holds it."""


def window_name(kind: str, window: Window) -> str:
    offsets = (f"{offset:+}" if offset else "0" for offset in range(window[0], sum(window)))
    return f"{kind}[{','.join(offsets)}]"


@dataclass(frozen=True)
class WindowFeatures:
    """The features of some words, less what must be learnt from the training words."""

    cues: pl.DataFrame
    text: Ints
    """A number for each word's text."""
    offsets: Ints
    """Of the sentences."""
    _grouped: dict[str, dict[Window, Indicators]] = field(default_factory=dict)

    @classmethod
    def of(cls, words: pl.DataFrame, types: Sequence[str], tools: Tools) -> "WindowFeatures":
        """For words in reading order that have `sentence` and `language`."""
        text = words["text"].rle_id().to_numpy().astype(np.int64)
        return cls(word_cues(words, types, tools), text, sentence_offsets(words))

    def is_real(self, kind: str) -> bool:
        return kind in self.cues and self.cues[kind].dtype.is_float()

    def places(self, window: Window) -> tuple[Ints, Ints]:
        """The words whose window lies within their text, and where each one's n-gram starts."""
        first, size = window
        rows = np.arange(max(-first, 0), len(self.text) - max(first + size - 1, 0))
        inside = self.text[rows + min(first, 0)] == self.text[rows + max(first + size - 1, 0)]
        return rows[inside], rows[inside] + first

    def indicators(self, kind: str) -> Indicators:
        """A column for each n-gram and window of a categorical type, or of a product A*B."""
        if kind == SENTENCE:
            edges = np.array([self.offsets[:-1], self.offsets[1:] - 1])
            return Indicators.of(edges.ravel(), np.full(2, edges.shape[1]))
        return Indicators.joined(list(self._by_window(kind).values()))

    def _by_window(self, kind: str) -> dict[Window, Indicators]:
        if kind not in self._grouped:
            self._grouped[kind] = dict(self._grouped_rows(kind))
        return self._grouped[kind]

    def _grouped_rows(self, kind: str) -> Iterator[tuple[Window, Indicators]]:
        """For each window, a column for each n-gram."""
        symbols = self._symbols(kind).rank("dense").to_numpy().astype(np.int64)
        grams, count = np.zeros_like(symbols), len(symbols)
        for size in (1, 2, 3):
            keys = pl.Series(grams * (count + 1) + np.roll(symbols, 1 - size))
            grams = keys.rank("dense").to_numpy().astype(np.int64)
            order = np.sort(grams * count + np.arange(count)) % count
            for window in (window for window in WINDOWS if window[1] == size):
                usable = np.zeros(count, np.bool_)
                usable[self.places(window)[1]] = True
                starts = order[usable[order]]
                sizes = np.bincount(grams[starts])
                yield window, Indicators.of(starts - window[0], sizes[sizes > 0])

    def _symbols(self, kind: str) -> pl.Series:
        parts = [self.cues[part] for part in kind.split(PRODUCT)]
        escaped = (
            part.str.replace_many(["\\", " ", PRODUCT], ["\\\\", "\\ ", "\\*"]) for part in parts
        )
        return pl.select(pl.concat_str(escaped, separator=PRODUCT)).to_series()

    def values(self, kind: str, size: int) -> pl.Series:
        """The n-gram that starts at each word, as text. Equal text means an equal n-gram."""
        symbols = self._symbols(kind)
        shifted = (symbols.shift(-step) for step in range(size))
        return pl.select(pl.concat_str(shifted, separator=" ")).to_series()

    def describe(self, kind: str, columns: Ints) -> list[Name]:
        """The names of some columns of `indicators(kind)`, given in rising order."""
        if kind == SENTENCE:
            return [(kind, 0, 1, SENTENCE_FEATURES[column]) for column in columns]
        described: list[Name] = []
        passed = 0
        symbols = self._symbols(kind).to_list()
        for (first, size), grams in self._by_window(kind).items():
            here = columns[(columns >= passed) & (columns < passed + len(grams))] - passed
            starts = (row + first for row in grams.rows[grams.pointers[here]].tolist())
            described += [(kind, first, size, " ".join(symbols[at : at + size])) for at in starts]
            passed += len(grams)
        return described

    def named_indicators(self, names: Sequence[Name]) -> Indicators:
        """The columns with these names, which `describe` gave for other words."""
        schema = {"kind": pl.String, "first": pl.Int64, "size": pl.Int64, "value": pl.String}
        table = pl.DataFrame(names, schema, orient="row").with_row_index("column")
        found = [pl.DataFrame(schema={"column": table["column"].dtype, "row": pl.Int64})]
        for (kind, size), grams in table.group_by("kind", "size"):
            if kind == SENTENCE:
                rows = self.indicators(kind).rows.astype(np.int64)
                edges = pl.Series(SENTENCE_FEATURES).gather(np.arange(len(rows)) * 2 // len(rows))
                here = pl.DataFrame({"row": rows, "value": edges})
                found.append(here.join(grams, on="value").select("column", "row"))
                continue
            values = self.values(kind, size)
            for (first,), window_grams in grams.group_by("first"):
                rows, starts = self.places((first, size))
                here = pl.DataFrame({"row": rows, "value": values.gather(starts)})
                found.append(here.join(window_grams, on="value").select("column", "row"))
        ones = pl.concat(found).sort("column", "row")
        return Indicators.of(ones["row"].to_numpy(), np.bincount(ones["column"], None, len(names)))

    def scaling(self, kind: str, training: Mask) -> Scaling:
        """The distribution of lengths, and each n-gram size's mean and deviation, in training."""
        scaling: Scaling = {}
        for size in sorted({size for _, size in real_windows(kind)}):
            starts = self.places((0, size))[0]
            starts = starts[training[starts]]
            learnt: Scaling = {}
            if kind in ("L-POIS", "L-PROB"):
                lengths = self._lengths(kind, size)[starts]
                learnt["lengths"] = np.bincount(lengths, minlength=_LONGEST + 1).tolist()
            raw = self._raw(kind, size, learnt)[starts]
            # Rounding leaves a constant a tiny deviation, which must not be scaled up.
            varies = len(raw) > 0 and raw.min() < raw.max()
            scaling[str(size)] = learnt | {
                "mean": float(raw.mean()) if varies else 0.0,
                "scale": 1 / float(raw.std()) if varies else 0.0,
            }
        return scaling

    def reals(self, kind: str, scaling: Scaling) -> np.ndarray:
        """Windows × words of a real type, standardised; 0 where a window leaves the text."""
        scaled = {
            int(size): (self._raw(kind, int(size), learnt) - learnt["mean"]) * learnt["scale"]
            for size, learnt in scaling.items()
        }
        windows = real_windows(kind)
        matrix = np.zeros((len(windows), len(self.text)), np.float32)
        for values, window in zip(matrix, windows, strict=True):
            rows, starts = self.places(window)
            values[rows] = scaled[window[1]][starts]
        return matrix

    def _lengths(self, kind: str, size: int) -> Ints:
        """Of the n-gram that starts at each word, with the spaces inside it."""
        lengths = self.cues[kind].to_numpy().astype(np.int64)
        total = sum(np.roll(lengths, -step) for step in range(size)) + size - 1
        return np.minimum(total, _LONGEST)

    def _raw(self, kind: str, size: int, learnt: Scaling) -> Floats:
        if kind not in LENGTH_TYPES:
            # A trigram's forward surprisal is its last word's, and its backward one its first's.
            return np.roll(self.cues[kind].to_numpy(), -2 if kind == "3G-F" else 0)
        lengths = self._lengths(kind, size)
        if kind == "L-RECI":
            return 1 / lengths
        counts, possible = np.array(learnt["lengths"]), np.arange(_LONGEST + 1)
        if kind == "L-PROB":
            # Half a count for every length, so that an unseen one is rare and not impossible.
            return -np.log((counts + 0.5) / (counts + 0.5).sum())[lengths]
        mean = max(counts @ possible / max(counts.sum(), 1), 1)
        return (mean - possible * np.log(mean) + gammaln(possible + 1))[lengths]

    def design(
        self, scalings: Mapping[str, Scaling], indicators: Sequence[Indicators]
    ) -> CrfDesign:
        reals = [self.reals(kind, scaling) for kind, scaling in scalings.items()]
        none = np.empty((0, len(self.text)), np.float32)
        return CrfDesign(np.concatenate([none, *reals]), Indicators.joined(indicators))


def real_windows(kind: str) -> tuple[Window, ...]:
    if kind in LENGTH_TYPES:
        return WINDOWS
    return _TRIGRAM_WINDOWS if kind in TRIGRAM_TYPES else _WORD_WINDOWS
