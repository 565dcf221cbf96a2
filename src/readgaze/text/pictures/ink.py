"""The ink of a picture, as lines of marks. A mark is a connected patch: a letter, more or less."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from readgaze.core.arrays import Floats
from readgaze.core.errors import InputError

MOST_PIXELS, MOST_MARKS = 40_000_000, 30_000
_TOUCHING = np.ones((3, 3), bool)
_FAINTEST = 20
_LEAST_GROUND, _LARGEST_MARK = 0.02, 8000
"""As a share of the picture, and in pixels."""
_INK_FROM, _HAIRLINE_FROM = 0.42, 0.27
"""Of the text's contrast. A mark must reach the first, which JPEG's ripples do not."""
_SLANTS = (0.0, 0.1, 0.15, 0.2, 0.25, 0.3)


@dataclass(frozen=True)
class InkLine:
    """The pixels of one line, with x as it would be if italics stood upright."""

    x: Floats
    y: np.ndarray
    mark: np.ndarray
    height: float
    """Of its taller letters."""

    @property
    def middle(self) -> float:
        return float(self.y.mean()) + 0.5

    @cached_property
    def pieces(self) -> tuple[Floats, Floats]:
        """Where each run of marks that stand over one another starts and ends."""
        marks = np.unique(self.mark, return_inverse=True)[1]
        starts, ends = np.full(marks.max() + 1, np.inf), np.full(marks.max() + 1, -np.inf)
        np.minimum.at(starts, marks, self.x)
        np.maximum.at(ends, marks, self.x + 1)
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
        reach = np.maximum.accumulate(ends)
        # An f may hang over the space and the next word, so a slight overlap does not join.
        opens = np.r_[True, (starts + ends)[1:] / 2 > reach[:-1]]
        return starts[opens], reach[np.r_[opens[1:], True]]

    def between(self, start: float, end: float) -> "InkLine":
        inside = (self.x >= start) & (self.x < end)
        return replace(self, x=self.x[inside], y=self.y[inside], mark=self.mark[inside])


def open_picture(path: Path) -> Image.Image:
    """In RGB. What is transparent takes the shade that shows the rest best."""
    try:
        with Image.open(path) as file:
            if file.width * file.height > MOST_PIXELS:
                raise InputError(f"{path} has more than {MOST_PIXELS:,} pixels, unlike a screen.")
            picture = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path} ({error}). Save it as PNG.") from None
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    if (alpha := picture.getchannel("A")).getextrema()[0] == 255:
        return picture.convert("RGB")
    opacity = np.asarray(alpha) + 1e-9
    light = np.average(np.asarray(picture.convert("L")), weights=opacity) > 127
    behind = Image.new("RGBA", picture.size, "black" if light else "white")
    return Image.alpha_composite(behind, picture).convert("RGB")


def find_ink(picture: Image.Image) -> np.ndarray:
    """True where there is writing. Its ground is the common colour that shows the most of it."""
    colours = np.asarray(picture)[::3, ::3].reshape(-1, 3)
    shades = (colours >> 4) @ np.array([256, 16, 1])
    counts = np.bincount(shades)
    grounds: list[np.ndarray] = []
    for shade in np.argsort(-counts)[:4]:
        if counts[shade] > _LEAST_GROUND * len(shades) or not grounds:
            ground = np.median(colours[shades == shade][::7], axis=0).astype(int)
            if all(np.abs(ground - other).max() > _FAINTEST for other in grounds):
                grounds.append(ground)
    return max((_ink_on(picture, ground) for ground in grounds), key=np.count_nonzero)


def _ink_on(picture: Image.Image, ground: np.ndarray) -> np.ndarray:
    differences = np.abs(np.arange(256) - ground[:, None]).ravel().tolist()
    contrast = np.asarray(picture.point(differences).convert("L"))
    brighter = np.maximum(contrast[:, 1:], contrast[:, :-1])
    edges = brighter - np.minimum(contrast[:, 1:], contrast[:, :-1]) > _FAINTEST
    ink = np.zeros(contrast.shape, bool)
    if not edges.any():
        return ink
    full = np.percentile(brighter[edges], 90)
    # Whole numbers, lest the picture be turned into floats.
    faint = contrast > int(_HAIRLINE_FROM * full)
    labels, count = ndimage.label(faint, _TOUCHING)
    marks, inked = labels[faint].astype(np.intp), np.zeros(count + 1, bool)
    inked[marks[contrast[faint] > int(_INK_FROM * full)]] = True
    # A panel that is the only mark would pass for a letter of the usual size.
    sizes = np.bincount(marks, minlength=count + 1)
    inked &= sizes < max(_LARGEST_MARK, _LEAST_GROUND / 2 * labels.size)
    ink[faint] = inked[marks]
    if not ink.any():
        return ink
    spans = ndimage.find_objects(labels)
    heights, widths = np.array([[part.stop - part.start for part in span] for span in spans]).T
    letters = heights[inked[1:]]
    usual = np.percentile(letters[letters >= min(4, letters.max())], 60)
    # Frames, panels, drawings and rules.
    large = (heights > 7 * usual) | (widths > 30 * np.maximum(heights, usual / 3))
    for label in np.flatnonzero(large):
        ink[spans[label]] &= labels[spans[label]] != label + 1
    return ink


def find_lines(ink: np.ndarray, path: Path) -> list[InkLine]:
    """From the top. Lines may be so close that their letters touch."""
    y, x = np.nonzero(ink)
    if not len(y):
        raise InputError(f"{path} shows no writing.")
    top, left = y.min(), x.min()
    labels, count = ndimage.label(ink[top : y.max() + 1, left : x.max() + 1], _TOUCHING)
    if count > MOST_MARKS:
        raise InputError(f"{path} is too grainy to find words in. Give text on a plain ground.")
    mark = labels[y - top, x - left] - 1
    spans = ndimage.find_objects(labels)
    rows = [(span[0].start, span[0].stop) for span in spans]
    tops, bottoms = np.array(rows).T + top
    middles, heights = _line_middles(tops, bottoms, np.bincount(mark))

    centres = (tops + bottoms) / 2
    crossed = np.searchsorted(middles, bottoms) - np.searchsorted(middles, tops)
    # An accent on a capital can be nearer to the line above, so it goes with its letter.
    small = bottoms - tops < 0.5 * np.median(heights)
    letter_at = np.full(labels.shape, -1, np.int16)
    for letter in np.flatnonzero(~small & (crossed == 1)):
        letter_at[spans[letter]] = letter
    for drop in range(2, int(0.2 * np.median(heights)) + 2):
        under = letter_at[np.minimum(y - top + drop, len(labels) - 1), x - left]
        accent = small[mark] & (under >= 0)
        centres[mark[accent]] = centres[under[accent]]
    # A mark that joins two lines is shared out, row by row.
    at = np.where(crossed[mark] > 1, y, centres[mark])
    line = np.searchsorted((middles[1:] + middles[:-1]) / 2, at)
    near = np.abs(at - middles[line]) < 1.3 * heights[line]
    members = (np.flatnonzero(near & (line == number)) for number in range(len(middles)))
    return [
        InkLine(_upright(x[pixels], y[pixels]), y[pixels], mark[pixels], float(height))
        for pixels, height in zip(members, heights, strict=True)
        if len(pixels)
    ]


def _line_middles(
    tops: np.ndarray, bottoms: np.ndarray, areas: np.ndarray
) -> tuple[Floats, Floats]:
    """The row that most letters cross is a line; then the same for the letters that are left."""
    sizes = bottoms - tops
    usual = np.quantile(sizes, 0.4, weights=np.sqrt(areas), method="inverted_cdf")
    waiting = sizes >= 0.55 * usual
    first, last = tops + sizes // 4, bottoms - sizes // 4
    lines: list[tuple[float, float, float]] = []
    while waiting.any():
        opened, closed = (np.bincount(e[waiting], minlength=last.max() + 1) for e in (first, last))
        row = np.cumsum(opened - closed).argmax()
        letters = waiting & (tops <= row) & (row < bottoms)
        waiting &= ~letters
        middle = float(np.median((tops + bottoms)[letters])) / 2
        small, tall = np.percentile(sizes[letters], [40, 85], method="higher")
        if all(abs(middle - other) > max(size, 0.8 * high) for other, size, high in lines):
            lines.append((middle, small, tall))
    middles, _, heights = np.array(sorted(lines)).T
    return middles, heights


def _upright(x: np.ndarray, y: np.ndarray) -> Floats:
    """Sheared so that the ink piles up in the fewest columns."""
    shears = [x + np.round(slant * (y - y.mean())) for slant in _SLANTS]
    piles = [np.square(np.bincount((shear - shear.min()).astype(int))).sum() for shear in shears]
    return shears[int(np.argmax(piles)) if max(piles) > 1.05 * piles[0] else 0]
