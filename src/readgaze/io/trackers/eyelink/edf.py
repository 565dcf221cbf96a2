"""EyeLink EDF files, through eyelinkio."""

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from readgaze.core.errors import InputError, import_extra
from readgaze.io.files import read_bytes
from readgaze.io.parts import Job, Part
from readgaze.io.trackers.eyelink.recording import Blink, Block, Fixation, Recording
from readgaze.io.trackers.eyelink.trials import recording_part
from readgaze.io.trackers.isolation import read_apart

_EYES = ("left", "right")
# The file holds each message as it was sent, and a zero after it.
_ACCENTED_AREA = re.compile(
    rb"(?:IAREA +(?:RECT|ELL|FREE)|REGION CHAR)[\t -~]*[\x80-\xff][^\0-\x08]{0,200}\0"
)


def read_edf(job: Job) -> Part:
    import_extra("eyelinkio", "edf")
    failure = (
        f"eyelinkio cannot read {job.path}: it is damaged, has no samples, or changes its eye or "
        "rate. Convert it with SR Research's edf2asc, and give the ASC file."
    )
    recording = _recording(job.path, read_apart(_unpack, job.path, failure))
    part = recording_part(recording, job, "EyeLink EDF")
    part.notes.append("Times from an EDF file leave out the pauses between recordings.")
    if not job.settings.words and _ACCENTED_AREA.search(read_bytes(job.path)[0]):
        raise InputError(
            f"{job.path} has words with letters outside ASCII, which eyelinkio drops. Convert it "
            "with SR Research's edf2asc, and give the ASC file."
        )
    return part


def _recording(path: Path, saved: dict[str, Any]) -> Recording:
    recording = Recording(path)
    time = (saved["times"] * 1000).round(3)
    step = 1000 / float(saved["rate"])
    sent = saved["messages"]["stime"] * 1000
    for line, (at, text) in enumerate(zip(sent, saved["messages"]["msg"], strict=True), 1):
        recording.add_message(line, round(float(at), 3), text.decode("ascii").strip())
    # eyelinkio joins the blocks. The tracker opens each with this message.
    starts = [m for m in recording.messages if m.text.startswith("!MODE RECORD")]
    firsts = [*np.searchsorted(time, [m.time for m in starts]).tolist(), len(time)]
    rows = dict(zip(saved["fields"], saved["samples"], strict=True))
    eye = str(saved["eye"]).lower().removesuffix("_eye")
    suffixes = {eye: ""} if eye in _EYES else {name: f"_{name}" for name in _EYES}
    for start, first, stop in zip(starts, firsts, firsts[1:], strict=False):
        if stop <= first:
            continue
        block = Block(start.line, time[first], end=time[stop - 1], time=time[first:stop])
        after = sent[start.line :] >= block.end - 1e-6
        block.end_line = start.line + (after.argmax() if after.any() else len(after)) + 0.5
        for name, suffix in suffixes.items():
            x, y, pupil = (rows[key + suffix][first:stop] for key in ("xpos", "ypos", "ps"))
            block.gaze[name] = [x, y, np.where(pupil > 0, pupil, np.nan)]
        for number, onset, end, x, y in _events(saved, "fixations", block):
            block.fixations.append(Fixation(_EYES[number], onset, end - onset + step, x, y, np.nan))
        for number, onset, end in _events(saved, "blinks", block):
            block.blinks.append(Blink(_EYES[number], onset, end + step))
        recording.blocks.append(block)
    return recording


def _events(saved: dict[str, Any], kind: str, block: Block) -> list[tuple[Any, ...]]:
    if kind not in saved:
        return []
    onsets = (saved[kind]["stime"] * 1000).round(3)
    inside = saved[kind][(onsets >= block.start) & (onsets <= block.end)]
    return [
        (int(eye), round(start * 1000, 3), round(end * 1000, 3), *rest)
        for eye, start, end, *rest in inside.tolist()
    ]


def _unpack(path: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        # The library takes only paths in ASCII.
        copy = Path(folder, "recording.edf")
        copy.write_bytes(read_bytes(path)[0])
        edf = import_extra("eyelinkio", "edf").read_edf(copy)
    info = edf["info"]
    details = {"rate": info["sfreq"], "eye": info["eye"], "fields": info["sample_fields"]}
    return {"times": edf["times"], "samples": edf["samples"], **details, **edf["discrete"]}
