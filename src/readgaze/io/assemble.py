"""Put the parts that files gave together into one study."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from readgaze.core.arrays import group_offsets
from readgaze.core.disk import Table, in_memory, stacked
from readgaze.core.errors import InputError, warn
from readgaze.core.gaze_checks import check_fixations, check_trials_differ
from readgaze.core.schema import TRIAL_KEYS, WORD_KEYS
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.io.areas import whole_words
from readgaze.io.controls import listed_controls
from readgaze.io.copies import check_copies
from readgaze.io.joins import (
    as_they_were_measured,
    check_slips,
    check_trials_agree,
    match_listed_trials,
    number_as_the_words,
)
from readgaze.io.numbers import inferred
from readgaze.io.overlaps import told_apart
from readgaze.io.parts import OF_TRIALS, TRIAL, WITH_TEXT, Part, Repeats
from readgaze.io.settings import Settings
from readgaze.io.tables import RENUMBERED, numbered_by_label
from readgaze.io.texts import matching_labels, name_texts
from readgaze.io.trackers.dataviewer import link_areas
from readgaze.io.windows import WINDOW, exclude_outside_text

_OURS = (*WINDOW, "calibration_error", "text_variable")
_WARNINGS_SHOWN = 12


def assemble(parts: list[Part], settings: Settings, notes: list[str]) -> Study:
    sources = [path for part in parts for path in (*part.files, *part.other_sources)]
    warnings: list[str] = []
    parts = told_apart(parts, warnings)
    match_listed_trials(parts)
    _number_alike(parts)
    check_trials_agree(parts)
    words = _words(parts)
    if settings.words and words is None and all(part.shown is None for part in parts):
        raise InputError(
            f"{settings.words[0]} has sentences or regions by character, which serve as the words "
            "of DA1 files only, and of none that was read. Give a table with a row for each word."
        )
    recorded = [part for part in parts if _lacks_text(part)]
    for part in parts:
        if words is not None and part not in recorded:
            _match_texts(part, words)
    trials = _merged(
        [part.tables.pop("trials") for part in parts if "trials" in part.tables], TRIAL
    )
    if recorded or (trials is not None and "text" not in trials.columns):
        trials, words = _with_texts(parts, recorded, trials, words, settings, notes)
    if words is not None:
        for part in parts:
            if part.plain and not part.stored:
                check_slips(part, words)
                number_as_the_words(part, words)
        words = words.drop("given_index", strict=False)
    readers = [part.tables["readers"] for part in parts if "readers" in part.tables]
    tables = {"words": words, "trials": trials, "readers": _merged(readers, ["reader"])}
    if recorded:
        tables |= {name: _typed(tables[name]) for name in ("trials", "readers")}
    held: dict[str, Table | None] = dict(tables)
    for name in WITH_TEXT:
        frames = [part.held(name) for part in parts if name in part.tables]
        held[name] = stacked(frames) if frames else None
    if recorded and (fixations := held["fixations"]) is not None:
        held["fixations"] = exclude_outside_text(in_memory(fixations), tables["trials"])

    warnings += dict.fromkeys(message for part in parts for message in part.warnings)
    if not any(table is not None for table in held.values()):
        raise InputError(" ".join(["There is nothing to read.", *warnings[:3]]))
    study = Study(sources=tuple(dict.fromkeys(sources))).with_tables(**held)
    if study.fixations is not None:
        warnings += _check_gaze(study, parts)
    if recorded:
        warnings += _lacks(study)
    if study.readers is not None:
        known = study.readers["reader"].to_list()
        if unlisted := sorted({r for part in parts for r in part.readers}.difference(known)):
            warnings.append(
                f"The readers table lacks {counted(len(unlisted), 'reader')} (first: "
                f"{unlisted[0]}). Labels are compared as text, so 007 is not 7."
            )
    for message in warnings[:_WARNINGS_SHOWN]:
        warn(message)
    if len(warnings) > _WARNINGS_SHOWN:
        warn(f"{len(warnings) - _WARNINGS_SHOWN} more warnings are in the study's notes.")
    said = [*_read(parts), *(note for part in parts for note in part.notes), *notes, *warnings]
    return study.with_notes(*_without_folders(said, sources))


def _check_gaze(study: Study, parts: list[Part]) -> list[str]:
    gaze = [part for part in parts if "fixations" in part.tables]
    try:
        check_fixations(study.table("fixations"), study.trials)
        if any(part.guessed_trials or part.trials_by_text for part in parts):
            check_trials_differ(study.table("fixations"))
        if any(part.stored for part in gaze):
            return []
        return check_copies(study.table("fixations"), any(p.named_after_file for p in gaze))
    except InputError as error:
        files = [path for part in gaze for path in part.files]
        raise InputError(f"{files[0]}: {error}" if len(files) == 1 else str(error)) from None


def _without_folders(notes: list[str], paths: list[Path]) -> list[str]:
    """Reports get shared, and a path can name the user."""
    parents = map(Path, set(map(os.path.dirname, paths)))
    folders = {f"{parent}{os.sep}" for parent in parents if parent != parent.parent}
    for folder in sorted(folders, key=len, reverse=True):
        notes = [note.replace(folder, "") for note in notes]
    return notes


def _read(parts: list[Part]) -> list[str]:
    names: dict[str, list[str]] = {}
    for part in parts:
        names.setdefault(part.format, []).extend(path.name for path in part.files)
    return [
        f"Read {', '.join(files[:5])}{f' and {len(files) - 5} more' * (len(files) > 5)} as {kind}."
        for kind, files in names.items()
    ]


def _number_alike(parts: list[Part]) -> None:
    """A trial with a name gets the same number in every table: its place in the gaze."""
    holders = [(p, name) for name in (*OF_TRIALS, "trials") for p in parts if name in p.tables]
    named = [(part, name) for part, name in holders if part.named_trials]
    if len(holders) < 2 or not named:
        return
    keys = ["reader", "trial_label"]
    labels = pl.concat(part.tables[name].select(keys) for part, name in named)
    numbers = numbered_by_label(labels.unique(maintain_order=True))
    for part, name in holders:
        table = part.tables[name]
        if part.named_trials:
            found = table.select(keys).join(numbers, on=keys, how="left", maintain_order="left")
            part.tables[name] = table.with_columns(found["trial"])
        elif not part.rekeyed and table["reader"].is_in(numbers["reader"].implode()).any():
            raise InputError(
                f"{named[0][0].path} names its trials, and {part.path} numbers them, so they "
                "cannot be matched. Give both the same values in their trial column."
            )


def _lacks_text(part: Part) -> bool:
    lacking = (name in OF_TRIALS and "text" not in table for name, table in part.tables.items())
    return part.shown is not None or any(lacking)


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame | None:
    if len(frames) < 2:
        return frames[0] if frames else None
    return pl.concat(frames, how="diagonal_relaxed", rechunk=False)


def _merged(frames: list[pl.DataFrame], keys: list[str]) -> pl.DataFrame | None:
    """One row per key, from files that may each know some of its columns."""
    table = _stacked(frames)
    if table is None or len(frames) == 1:
        return table
    return table.group_by(keys, maintain_order=True).agg(pl.all().drop_nulls().first())


def _typed(table: pl.DataFrame | None) -> pl.DataFrame | None:
    """Variables stay text until all files are in, so that each column gets one type."""
    if table is None:
        return None
    keys = [name for name in TRIAL_KEYS if name in table.columns]
    return pl.DataFrame(
        [table[name] for name in keys]
        + [
            inferred(column.cast(pl.String)) if column.dtype in (pl.String, pl.Null) else column
            for column in table.drop(keys)
            if column.null_count() < table.height or column.name not in _OURS
        ]
    )


def _words(parts: list[Part]) -> pl.DataFrame | None:
    holders = [part for part in parts if "words" in part.tables]
    if any(part.counts_from_zero for part in holders):
        for part in parts:
            for name in ("fixations", "measures"):
                if part.plain and "word_index" in (table := part.tables.get(name, pl.DataFrame())):
                    part.tables[name] = table.with_columns(pl.col("word_index") + 1)
        holders[0].notes.append(RENUMBERED)
    for part in holders:
        if part.plain and not part.stored:
            _leave_out_controls(part, parts)
            given, part.tables["words"] = part.tables["words"], whole_words(part.tables["words"])
            if joined := given.height - part.tables["words"].height:
                part.notes.append(
                    f"{part.path.name}: {counted(joined, 'row holds', 'rows hold')} characters of "
                    "words or areas over words, and no words of their own."
                )
    words = _stacked([part.tables["words"] for part in holders])
    return words.unique(maintain_order=True) if words is not None and len(holders) > 1 else words


def _leave_out_controls(holder: Part, parts: list[Part]) -> None:
    """A button's row goes, with its measures. A fixation on it is on no word."""
    words = holder.tables["words"]
    if (found := listed_controls(words)).is_empty():
        return
    is_control = pl.struct(WORD_KEYS).is_in(found.to_struct().implode()).fill_null(False)
    example = words.filter(is_control)["word"][0]
    holder.notes.append(
        f"{holder.path.name}: {counted(found.height, 'row holds', 'rows hold')} buttons or marks "
        f"beside the text, such as {example!r}, and no words."
    )
    holder.tables["words"] = words.filter(~is_control)
    for part in parts:
        for name in part.tables.keys() & {"fixations", "measures"}:
            if set(WORD_KEYS) <= set((table := part.tables[name]).columns):
                on_words = table.with_columns(word_index=pl.when(~is_control).then("word_index"))
                part.tables[name] = on_words if name == "fixations" else table.filter(~is_control)


def _match_texts(part: Part, words: pl.DataFrame) -> None:
    """A table may name a text by its image file, where the words name it without the suffix."""
    known = words["text"].unique().to_list()
    for name in part.tables.keys() & {*OF_TRIALS, "trials"}:
        if "text" not in part.tables[name].columns:
            continue
        labels = part.tables[name]["text"]
        if not labels.unique().is_in(known).all():
            part.tables[name] = part.tables[name].with_columns(
                text=matching_labels(labels, known).fill_null(labels)
            )


def _with_texts(
    parts: list[Part],
    recorded: list[Part],
    trials: pl.DataFrame | None,
    words: pl.DataFrame | None,
    settings: Settings,
    notes: list[str],
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Name the texts, and write them into the recordings' tables."""
    keys = [
        table.select(*TRIAL, pl.col("^text$")).unique(maintain_order=True)
        for part in parts
        for name, table in part.tables.items()
        if name in OF_TRIALS and part.plain
    ]
    if recorded or trials is None or not keys:
        trials = _merged([frame for frame in (trials, *keys) if frame is not None], TRIAL)
    else:
        # A trial of several screens has its conditions on each.
        screens = pl.concat(keys).unique(maintain_order=True)
        trials = trials.join(
            screens, on=TRIAL, how="full", coalesce=True, maintain_order="left_right"
        )
    assert trials is not None
    shown = _stacked([part.shown for part in recorded if part.shown is not None])
    is_listed = words is not None
    texts = name_texts(trials, shown, words, settings)
    notes += texts.notes
    labels = texts.trials.select(TRIAL_KEYS)

    areas = _stacked([part.areas for part in recorded if part.areas is not None])
    for part in recorded:
        if not part.plain and "area_id" in part.tables.get("fixations", ()):
            if areas is None and texts.words is not None:
                listed = texts.words.select(*WORD_KEYS, area_label="word")
                areas = labels.join(listed, on="text").drop("text")
                areas = areas.with_columns(area_id=pl.col("word_index").cast(pl.Float64))
            link_areas(part, areas)
    _add_texts(recorded, labels)
    words = texts.words
    for part in recorded:
        if is_listed and words is not None and part.shown is not None and "measures" in part.tables:
            words = as_they_were_measured(words, part, labels)
    return texts.trials, words


def _add_texts(parts: list[Part], labels: pl.DataFrame) -> None:
    """Each stretch of one trial's rows is looked up once, and those of all files together."""
    held = [(part, name) for part in parts for name in WITH_TEXT if name in part.tables]
    offsets = [group_offsets(part.tables[name], TRIAL) for part, name in held]
    heads = [
        pl.DataFrame([part.tables[name][key].gather(starts[:-1]) for key in TRIAL])
        for (part, name), starts in zip(held, offsets, strict=True)
    ]
    stretches = pl.concat([labels.select(TRIAL).clear(), *heads], how="vertical_relaxed")
    texts = stretches.join(labels, on=TRIAL, how="left", maintain_order="left")["text"]
    for (part, name), starts in zip(held, offsets, strict=True):
        table, ours, texts = part.tables[name], texts[: len(starts) - 1], texts[len(starts) - 1 :]
        lengths = table["trial"].chunk_lengths()
        edges = np.cumsum([0, *lengths])
        if all(lengths) and np.isin(starts, edges).all():
            # No chunk holds two trials, so the samples' chunks can share their labels' memory.
            names, repeats = (
                ours.gather(np.searchsorted(starts, edges[:-1], "right") - 1),
                Repeats(),
            )
            chunks = [repeats.chunk("text", *chunk) for chunk in zip(names, lengths, strict=True)]
            column = pl.concat(chunks, rechunk=False)
        else:
            column = ours.gather(np.repeat(np.arange(len(ours), dtype=np.uint32), np.diff(starts)))
        others = [table[other] for other in table.columns if other not in TRIAL_KEYS]
        part.tables[name] = pl.DataFrame([table["reader"], table["trial"], column, *others])


def _lacks(study: Study) -> list[str]:
    trials = study.table("trials")
    if not study.held.keys() & {"fixations", "samples"}:
        return []
    recorded = study.with_tables(trials=None, measures=None).all_trials()
    trials = trials.join(recorded, on="text", how="semi", maintain_order="left")
    bare = trials if study.words is None else trials.join(study.words, on="text", how="anti")
    found = []
    if bare.height:
        reader, trial = bare.select(TRIAL).row(0)
        found.append(
            f"{bare.height} of {trials.height} trials have no words and no word boxes (first: "
            f"reader {reader}, trial {trial}). Give them with --words, and name the variable that "
            "tells each trial's text with --text-variable."
        )
    fixations, words = study.fixations, study.words
    if fixations is not None and "y" in fixations and words is not None and "top" in words:
        several = (
            words.group_by("text").agg(lines=pl.max("top") >= pl.min("bottom")).filter("lines")
        )
        flat = (
            fixations.join(several, on="text", how="semi")
            .group_by(TRIAL)
            .agg(flat=(pl.count("y") > 10) & (pl.min("y") == pl.max("y")))
        )["flat"].sum()
        if flat:
            found.append(
                f"{counted(flat, 'trial has', 'trials have')} a text of several lines, but no "
                f"vertical position: y never "
                "changes, as after a horizontal calibration. Their lines come from return sweeps."
            )
    return found
