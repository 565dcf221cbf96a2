"""Event and sample exports of SMI's BeGaze and IDF converter."""

import re
from dataclasses import replace

import polars as pl

from readgaze.core.errors import InputError
from readgaze.core.wording import counted
from readgaze.io.files import decode, read_bytes
from readgaze.io.parts import TRIAL, Job, Part
from readgaze.io.sheets import Sheet, sheet_from_text
from readgaze.io.tables import eye_names
from readgaze.io.trackers.exports import completed, stated, trial_rows

_EYES = {"L": "left", "R": "right", "B": "both"}
_STARTS = ("Event Start Trial Time [ms]", "Event Start Raw Time [ms]")
_FIXATIONS = ["Fixation", "Visual Intake"]
_STIMULUS = r"#\sMessage:\s*(.+\.(?i:bmp|png|jpe?g|gif|tiff?|avi|wmv|mp4|pdf|rtf|txt))"
_STIMULUS_EVENT = re.compile(rf"UserEvent\W+(\d+)\W+\d+\W+(\d{{1,18}})\W+?{_STIMULUS}")
_KNOWN_LINE = re.compile(r"Fixation|Saccade|Blink|UserEvent|Trigger|Table Header|Event Type|\W*$")


def read_smi_events(job: Job) -> Part:
    content, cut = read_bytes(job.path)
    *lines, unfinished = decode(content, job.path, job.settings.encoding).split("\n")
    header = next((at for at, line in enumerate(lines) if "Location X" in line), None)
    if header is None:
        raise InputError(f"{job.path} has no header for fixations. Export it again with them.")
    separators = len(re.findall("[,;\t]", lines[header]))
    if unfinished.startswith("Fixation") and len(re.findall("[,;\t]", unfinished)) < separators:
        cut = True
    else:
        lines.append(unfinished)
    # Each kind of event has a header of its own. Blanking the others keeps the line numbers.
    table = [x if at > header and x.startswith("Fixation") else "" for at, x in enumerate(lines)]
    table[header] = lines[header]
    sheet = sheet_from_text(job.path, "\n".join(table) + "\n", cut)
    part = Part(job.path, "an SMI event export", warnings=sheet.warnings)
    below = enumerate(lines[header + 1 :], header + 2)
    if unknown := [number for number, line in below if not _KNOWN_LINE.match(line)]:
        part.warnings.append(
            f"{job.path}: {len(unknown):,} lines are damaged, or of no known kind, and were left "
            f"out (first: line {unknown[0]})."
        )

    starts = sheet.filled("Start", sheet.numbers("Start"))
    order = starts.arg_sort()
    sheet = replace(sheet, cells=sheet.cells[order], lines=sheet.lines[order])
    shown = sorted((float(m[2]), m[3]) for line in lines if (m := _STIMULUS_EVENT.match(line)))
    stimuli = pl.DataFrame(shown, schema={"start": pl.Float64, "name": pl.String}, orient="row")
    stimulus = starts[order].to_frame("start").join_asof(stimuli, on="start")["name"]
    reader = stated(lines[:header], "Subject")
    rows = trial_rows(sheet, part, reader, stimulus, sheet.labels("Trial"))
    fixations = rows.select(
        *TRIAL,
        eye=sheet.labels("Event Type").str.tail(1).replace_strict(_EYES, default=None),
        onset=starts[order] / 1000,
        duration=sheet.numbers("Duration") / 1000,
        x=sheet.numbers("Location X"),
        y=sheet.numbers("Location Y"),
    )
    return completed(part, sheet, rows, fixations=fixations)


def is_smi_samples(sheet: Sheet) -> bool:
    return sheet.has("Time", "Type") and any(sheet.has(f"{eye} POR X [px]") for eye in _EYES)


def read_smi_samples(sheet: Sheet, job: Job) -> Part:
    kind = sheet.labels("Type")
    if (stimulus := sheet.optional_labels("Stimulus")) is None:
        stimulus = sheet.labels(sheet.cells.columns[:4][-1]).str.extract(_STIMULUS).forward_fill()
    # Messages are rows with fewer cells.
    sheet = sheet.filter(kind != "MSG")
    sheet.refuse("Type", sheet.labels("Type") != "SMP", "expected SMP or MSG")
    part = Part(sheet.path, "an SMI sample export", warnings=sheet.warnings)
    trial = sheet.optional_labels("Trial")
    reader = stated(sheet.preamble, "Subject")
    rows = trial_rows(sheet, part, reader, stimulus.filter(kind != "MSG"), trial)
    streams = [
        rows.select(
            *TRIAL,
            eye=pl.lit(name),
            time=sheet.numbers("Time") / 1000,
            x=sheet.numbers(f"{eye} POR X [px]"),
            y=sheet.numbers(f"{eye} POR Y [px]"),
        )
        for eye, name in _EYES.items()
        if sheet.has(f"{eye} POR X [px]")
    ]
    return completed(part, sheet, rows, samples=pl.concat(streams))


def is_event_statistics(sheet: Sheet) -> bool:
    places = (f"{kind} Position X [px]" for kind in _FIXATIONS)
    return any(map(sheet.has, _STARTS)) and any(map(sheet.has, places))


def read_event_statistics(sheet: Sheet, job: Job) -> Part:
    """BeGaze's table of all readers' events, of every kind."""
    part = Part(sheet.path, "BeGaze event statistics", warnings=sheet.warnings)
    keys = [name for key in ("Participant", "Trial", "Stimulus") if (name := sheet.find(key))]
    # One eye's trials may all come before the other's.
    first = sheet.cells.with_row_index("row").select(pl.min("row").over(keys or pl.lit(0)))
    order = first.select(pl.arg_sort_by("row", maintain_order=True)).to_series()
    sheet = replace(sheet, cells=sheet.cells[order], lines=sheet.lines[order])
    stimulus = sheet.optional_labels(*job.settings.text_variable[:1], "Stimulus")
    reader = sheet.optional_labels(job.settings.columns.get("reader", "Participant"))
    rows = trial_rows(sheet, part, reader, stimulus, sheet.optional_labels("Trial"))

    kind = next(kind for kind in _FIXATIONS if sheet.has(f"{kind} Position X [px]"))
    x, y = (sheet.numbers(f"{kind} Position {side} [px]") for side in "XY")
    start = next(filter(sheet.has, _STARTS))
    onset, category = sheet.numbers(start), sheet.optional_labels("Category")
    if sheet.has("Event Duration [ms]"):
        duration = sheet.numbers("Event Duration [ms]")
    else:
        duration = (sheet.numbers(start.replace("Start", "End")) - onset).round(6)
    fixations = rows.select(*TRIAL, onset=onset, duration=duration, x=x, y=y)
    if (eye := sheet.optional_labels("Eye L/R", "Eye")) is not None:
        fixations = fixations.with_columns(eye=eye_names(eye))
    is_fixation = x.is_not_null() if category is None else category.is_in(_FIXATIONS)
    # A fixation in several areas has a row for each.
    fixations = fixations.filter(is_fixation).unique(maintain_order=True)
    if others := rows.height - fixations.height:
        unused = counted(others, "row holds", "rows hold")
        part.notes.append(f"{sheet.path.name}: {unused} other events, or repeats.")
    return completed(part, sheet, rows, fixations=fixations)
