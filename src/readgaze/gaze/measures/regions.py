"""Measures of regions of several words, each region counted as one area."""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints
from readgaze.gaze.measures.passes import Passes
from readgaze.gaze.measures.path import ReadingPath
from readgaze.gaze.measures.places import Grid
from readgaze.gaze.measures.words import area_measures, typed


def region_measures(path: ReadingPath, spans: pl.DataFrame) -> pl.DataFrame:
    """One row per reader, trial and region, with the measures of `word_rows`.

    `spans` has text, region, first_word and last_word. Regions may overlap. `landing` counts
    characters from the space before the region. A trial that could not be measured has nulls.
    """
    reading, places = path.reading, path.reading.places
    text, first_word = places.texts_of(spans), spans["first_word"].to_numpy()
    start = places.rows_from(text, first_word)
    stop = places.rows_from(text, spans["last_word"].to_numpy() + 1)
    kept = np.flatnonzero(start < stop)
    kept = kept[np.argsort(text[kept], kind="stable")]
    start, stop, grid = start[kept], stop[kept], Grid.of(reading.text, text[kept])

    layers, whole = _layers(start, stop), places.index[start] == first_word[kept]
    measures: dict[str, Floats] = {}
    for layer in range(layers.max(initial=0) + 1):
        leads = np.ones(places.words.height, bool)
        for first, end in zip(start[layers == layer], stop[layers == layer], strict=True):
            leads[first + 1 : end] = False
        passes, rows = Passes(path, leads), np.flatnonzero((whole & (layers == layer))[grid.part])
        slots = passes.area[start[grid.part[rows]]] + passes.grid.shift[grid.trial[rows]]
        for name, values in area_measures(passes).items():
            measures.setdefault(name, np.full(len(grid.part), np.nan))[rows] = values[slots]

    shown = places.words["word"].to_list()
    wording = [" ".join(shown[first:end]) for first, end in zip(start, stop, strict=True)]
    named = spans[["region", "first_word", "last_word"]][kept]
    named = named.hstack([pl.Series("words", wording, pl.String)])
    return reading.trials[grid.trial].hstack([*named[grid.part], *typed(measures)])


def _layers(start: Ints, stop: Ints) -> Ints:
    """Numbers for stretches of rows, such that those with one number do not overlap."""
    layers, ends = np.zeros(len(start), np.int64), list[int]()
    for region in np.argsort(start):
        layer = next((layer for layer, end in enumerate(ends) if end <= start[region]), len(ends))
        layers[region], ends[layer : layer + 1] = layer, [stop[region]]
    return layers
