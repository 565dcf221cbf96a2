"""How wide the ink of each word should be, in a font that we do not know."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np

from readgaze.core.arrays import Floats
from readgaze.io.fonts import Font, Glyph
from readgaze.text.layout import cells

MONOSPACE = "DejaVuSansMono"
PROPORTIONAL = ("DejaVuSans", "STIXGeneral")


@dataclass(frozen=True)
class Widths:
    """For each word, in ems of a font that stands in for the real one."""

    monospace: bool
    ink: Floats
    before: Floats
    """The blank that belongs to its first letter, as `after` does to its last."""
    after: Floats
    doubt: Floats
    """The covariance of the errors of `ink`: words that share letters share errors."""
    character: float

    def of(self, words: np.ndarray) -> "Widths":
        ink, before, after = self.ink[words], self.before[words], self.after[words]
        return replace(self, ink=ink, before=before, after=after, doubt=self.doubt[words][:, words])

    def misfit(self, found: Floats, pixel: Floats, bold: np.ndarray) -> Floats:
        """How much wider each word is than the other words predict, in standard deviations.

        This is a Gaussian process, leaving out one word at a time. `pixel` is a pixel in ems.
        """
        # Kerning, the blanks at the ends, and a word that is set off by its style.
        noise = 0.04**2 + (0.6 * pixel) ** 2 + (0.25 * (self.before + self.after)) ** 2
        noise += 0 if self.monospace else (np.where(bold, 0.06, 0.03) * self.ink) ** 2
        precision = np.linalg.inv(self.doubt + np.diag(noise))
        return precision @ (found - self.ink) / np.sqrt(precision.diagonal())


@cache
def _stand_in(name: str) -> Font:
    return Font(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), 1)


@lru_cache(maxsize=1 << 14)
def _glyphs(word: str, name: str) -> list[Glyph]:
    return _stand_in(name).glyphs(word)


def expected_widths(words: list[str], name: str, mirrored: bool) -> Widths:
    font, monospace = _stand_in(name), name == MONOSPACE
    character = font.width("n")
    rows, counts = [], []
    spreads: dict[int | str, float] = {}
    for word in words:
        glyphs = _glyphs(word, name)
        letters: list[int | str] = [glyph.number for glyph in glyphs]
        if all(letters):
            width = sum(glyph.advance for glyph in glyphs)
            spacing = [glyph for glyph in glyphs if glyph.advance] or glyphs
            ends = (spacing[0].before, spacing[-1].after)[:: -1 if mirrored else 1]
            # Fonts agree on the widths of the Latin alphabet more than on any others.
            spread = 0.05 if max(word) < "\u0250" or not word[0].isalpha() else 0.09
        else:
            letters = list(unicodedata.normalize("NFC", word))
            width, ends, spread = character * sum(map(cells, word)), (0.04, 0.04), 0.25
        rows.append((width - sum(ends), *ends))
        counts.append(letters)
        for letter in letters:
            spreads.setdefault(letter, 0.004 if monospace else spread)
        # Straight and curly quotes, and dashes, are often not typed as they are shown.
        if not monospace and (signs := [sign for sign in word if sign in "\"'‘’“”-–—…"]):
            letters += signs
            spreads |= dict.fromkeys(signs, 0.12)
    ink, before, after = np.array(rows).T
    column = {letter: number for number, letter in enumerate(spreads)}
    design = np.zeros((len(words), len(column)))
    for row, letters in zip(design, counts, strict=True):
        for letter in letters:
            row[column[letter]] += spreads[letter]
    # Errors that all words share: of the size, of the letter spacing, and of the ends.
    lengths = np.array([len(word) for word in words])
    design = np.column_stack([design, 0.1 * ink, 0.03 * lengths, np.full(len(words), 0.05)])
    return Widths(monospace, np.maximum(ink, 0.05), before, after, design @ design.T, character)
