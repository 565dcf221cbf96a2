"""The ZuCo corpus: a MATLAB file for each reader and task."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from readgaze.core.errors import import_extra
from readgaze.core.wording import counted
from readgaze.io.areas import WORD_SCHEMA
from readgaze.io.files import read_head, stem
from readgaze.io.parts import TRIAL, TRIAL_TYPES, Job, Part
from readgaze.io.trackers.isolation import read_apart

_NAME = re.compile(r"results([A-Za-z0-9]+)_(\w+)")
_SAMPLE_MS = 2
_TIMES = {"first_fixation": "FFD", "gaze_duration": "GD", "go_past": "GPT", "total_time": "TRT"}
_WORD_FIELDS = ("content", "fixPositions", "nFixations", *_TIMES.values())

# A sentence: its words, their boxes, and the x, y and duration of all its fixations.
Sentence = tuple[list[dict[str, Any]], np.ndarray, list[np.ndarray]]


def read_zuco(job: Job) -> Part:
    if _is_hdf5(job.path):
        import_extra("h5py", "zuco")
    failure = f"{job.path} is damaged, or is not a ZuCo results file with sentenceData."
    return read_apart(_read, job.path, failure)


def _is_hdf5(path: Path) -> bool:
    return read_head(path).startswith(b"MATLAB 7.3")


def _read(path: Path) -> Part:
    name = _NAME.fullmatch(stem(path))
    reader, task = name.groups() if name else (stem(path), "sentence")
    sentences = _from_hdf5(path) if _is_hdf5(path) else _from_matlab(path)
    part = _part(path, reader, task, list(sentences))
    part.named_after_file = name is None
    return part


def _part(path: Path, reader: str, task: str, sentences: list[Sentence]) -> Part:
    trials, shown, measures, fixations = [], [], [], []
    for trial, (words, boxes, gaze) in enumerate(sentences, 1):
        if not words:
            continue
        trials.append((reader, trial, f"{task}-{trial}", task))
        boxes = boxes if boxes.shape == (len(words), 4) else np.full((len(words), 4), np.nan)
        # ZuCo's first fixation may come on any pass. The order of fixations tells which.
        first = [min(_numbers(word["fixPositions"]), default=np.inf) for word in words]
        for index, (word, box) in enumerate(zip(words, boxes.tolist(), strict=True)):
            shown.append((reader, trial, index + 1, str(word["content"]), *box))
            count = sum(_numbers(word["nFixations"]))
            skipped = not first[index] < min(first[index + 1 :], default=np.inf)
            times = [_SAMPLE_MS * sum(_numbers(word[name])) or None for name in _TIMES.values()]
            # All but the last, the total, are of the first pass.
            times = [None, None, None, times[-1]] if skipped else times
            measures.append((reader, trial, index + 1, count > 0, skipped, count, *times))
        fixations += [
            (reader, trial, x, y, _SAMPLE_MS * duration)
            for x, y, duration in zip(*(values.ravel().tolist() for values in gaze), strict=True)
            if np.isfinite(duration)
        ]
    schemas: dict[str, dict[str, Any]] = {
        "trials": {"text": pl.String, "task": pl.String},
        "measures": {"word_index": pl.Int64, "fixated": pl.Boolean, "skipped": pl.Boolean}
        | dict.fromkeys(["fixation_count", *_TIMES], pl.Float64),
        "fixations": dict.fromkeys(["x", "y", "duration"], pl.Float64),
    }
    tables = {
        name: pl.DataFrame(rows, schema=TRIAL_TYPES | schemas[name], orient="row")
        for name, rows in (("trials", trials), ("measures", measures), ("fixations", fixations))
        if rows
    }
    part = Part(path, "ZuCo results", tables, numbered_here=True)
    part.shown = pl.DataFrame(shown, schema=TRIAL_TYPES | WORD_SCHEMA, orient="row").fill_nan(None)
    if part.shown["left"].null_count() == part.shown.height:
        part.shown = part.shown.select(*TRIAL, "word_index", "word")
    if empty := len(sentences) - len(trials):
        part.notes.append(
            f"{path.name}: {counted(empty, 'sentence has', 'sentences have')} no eye-tracking data."
        )
    return part


def _numbers(values: Any) -> list[float]:
    array = np.asarray(values, np.float64).ravel()
    return array[np.isfinite(array)].tolist()


def _from_matlab(path: Path) -> Iterator[Sentence]:
    from scipy.io import loadmat

    saved = loadmat(path, variable_names=["sentenceData"], squeeze_me=True, struct_as_record=False)
    for sentence in np.atleast_1d(saved["sentenceData"]):
        words = [
            {field: getattr(word, field, ()) for field in _WORD_FIELDS}
            for word in np.atleast_1d(sentence.word)
            if hasattr(word, "content")
        ]
        all_fixations = getattr(sentence, "allFixations", None)
        gaze = [np.asarray(getattr(all_fixations, k, ()), float) for k in ("x", "y", "duration")]
        yield words, np.atleast_2d(np.asarray(getattr(sentence, "wordbounds", ()), float)), gaze


def _from_hdf5(path: Path) -> Iterator[Sentence]:
    h5py = import_extra("h5py", "zuco")

    def member(group: Any, name: str) -> Any:
        """Nothing that points into another file is followed."""
        if not isinstance(group, h5py.Group):
            return None
        return group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None

    def array(node: Any) -> np.ndarray:
        plain = isinstance(node, h5py.Dataset) and not node.external and not node.is_virtual
        # MATLAB stores an empty array as its shape, and every array transposed.
        return node[()].T if plain and not node.attrs.get("MATLAB_empty") else np.empty(0)

    def field(group: Any, name: str) -> list[Any]:
        """One node for each element of a struct array."""
        node = member(group, name)
        if isinstance(node, h5py.Dataset) and node.dtype == h5py.ref_dtype:
            return [file[reference] for reference in array(node).ravel()]
        return [] if node is None else [node]

    with h5py.File(path, "r") as file:
        data = member(file, "sentenceData")
        if data is None:
            raise KeyError("sentenceData")
        boxes, all_fixations = field(data, "wordbounds"), field(data, "allFixations")
        for index, group in enumerate(field(data, "word")):
            columns = {name: list(map(array, field(group, name))) for name in _WORD_FIELDS}
            words = [
                {name: values[at] if values else () for name, values in columns.items()}
                | {"content": content.astype("<u2").tobytes().decode("utf-16-le", "replace")}
                for at, content in enumerate(columns["content"])
            ]
            events = all_fixations[index] if all_fixations else None
            gaze = [array(member(events, name)).astype(float) for name in ("x", "y", "duration")]
            yield words, array(boxes[index] if boxes else None).astype(float), gaze
