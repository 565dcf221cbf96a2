"""Data Viewer's fixation and interest-area reports."""

import re

import polars as pl

from readgaze.core.errors import InputError
from readgaze.core.exclusions import BEFORE_ONSET
from readgaze.core.schema import BOX_COLUMNS
from readgaze.core.wording import counted
from readgaze.io.areas import WORD_SCHEMA, Area, are_characters, whole_words, words_of
from readgaze.io.columns import find_column
from readgaze.io.files import stem
from readgaze.io.parts import BLINK_SIDES, FILE, TRIAL, Job, Part, variable_name, whole_trials
from readgaze.io.sheets import Sheet
from readgaze.io.tables import eye_names, trial_numbers

REPORTS = ("a Data Viewer fixation report", "a Data Viewer interest-area report")
_BUILT_IN = re.compile(r"(CURRENT|PREVIOUS|NEXT|IA)_|(EYE_USED|EYE_TRACKED)$", re.IGNORECASE)
_FIXATION_COLUMNS = {
    "onset": "CURRENT_FIX_START",
    "duration": "CURRENT_FIX_DURATION",
    "x": "CURRENT_FIX_X",
    "y": "CURRENT_FIX_Y",
    "pupil": "CURRENT_FIX_PUPIL",
    "area_id": "CURRENT_FIX_INTEREST_AREA_ID",
}
_MEASURE_COLUMNS = {
    "skipped": "IA_SKIP",
    "first_fixation": "IA_FIRST_FIXATION_DURATION",
    "gaze_duration": "IA_FIRST_RUN_DWELL_TIME",
    "go_past": "IA_REGRESSION_PATH_DURATION",
    "selective_go_past": "IA_SELECTIVE_REGRESSION_PATH_DURATION",
    "total_time": "IA_DWELL_TIME",
    "fixation_count": "IA_FIXATION_COUNT",
    "regressions_in": "IA_REGRESSION_IN_COUNT",
    "regression_out": "IA_REGRESSION_OUT",
}
_OF_THE_FIRST_PASS = ("first_fixation", "gaze_duration", "go_past", "selective_go_past")
_AGREEMENT_NEEDED = 0.95


def is_fixation_report(sheet: Sheet) -> bool:
    return any(name.upper().startswith("CURRENT_FIX_") for name in sheet.cells.columns)


def is_area_report(sheet: Sheet) -> bool:
    of_trials = ("TRIAL_INDEX", "TRIAL_LABEL", "RECORDING_SESSION_LABEL")
    return sheet.has("IA_ID", "IA_LABEL") and any(map(sheet.has, of_trials))


def read_fixation_report(sheet: Sheet, job: Job) -> Part:
    part, keys, used = _started(sheet, job, REPORTS[0])
    names = _FIXATION_COLUMNS | {k: v for k, v in job.settings.columns.items() if sheet.has(v)}
    sheet.need(names["duration"])
    found = {ours: name for ours in _FIXATION_COLUMNS if (name := sheet.find(names[ours]))}
    if "area_id" not in found and not {"x", "y"} <= found.keys():
        raise InputError(
            f"{sheet.path} has neither CURRENT_FIX_X and CURRENT_FIX_Y nor "
            "CURRENT_FIX_INTEREST_AREA_ID. Export it again with them."
        )
    fixations = keys.with_columns(sheet.numbers(name).alias(ours) for ours, name in found.items())
    used |= set(found.values())
    if label := sheet.find("CURRENT_FIX_INTEREST_AREA_LABEL"):
        fixations = fixations.with_columns(area_label=sheet.labels(label))
        used.add(label)
    if eye := sheet.find("EYE_USED", "EYE_TRACKED"):
        fixations = fixations.with_columns(eye=eye_names(sheet.labels(eye)))
        used.add(eye)
    if (blink := sheet.optional_labels("CURRENT_FIX_BLINK_AROUND")) is not None:
        sides = blink.str.to_lowercase()
        fixations = fixations.with_columns(blink=pl.when(sides.is_in(BLINK_SIDES[1:])).then(sides))
    if "onset" in found and (fixations["onset"] < 0).any():
        # Times can count from the start of the interest period.
        early = pl.when(pl.col("onset") < 0).then(pl.lit(BEFORE_ONSET))
        fixations = fixations.with_columns(excluded=early)
    part.tables["trials"], rest = _trial_variables(sheet, keys, used)
    fixations = fixations.with_columns(sheet.inferred(x) for x in rest if x not in fixations)
    if "onset" not in found and (index := sheet.find("CURRENT_FIX_INDEX")):
        first_row = pl.int_range(pl.len()).alias("row")
        order = fixations.select(*TRIAL, first_row).select(pl.col("row").min().over(TRIAL))
        fixations = fixations.sort(order.to_series(), sheet.numbers(index), maintain_order=True)
    part.tables["fixations"] = fixations
    return whole_trials(part, keys) if sheet.cut else part


def read_area_report(sheet: Sheet, job: Job) -> Part:
    part, keys, used = _started(sheet, job, REPORTS[1])
    number, label = sheet.need("IA_ID"), sheet.need("IA_LABEL")
    edges = {side: name for side in BOX_COLUMNS if (name := sheet.find(f"IA_{side.upper()}"))}
    areas = keys.with_columns(
        area_id=sheet.filled(number, sheet.numbers(number)),
        area_label=sheet.labels(label).fill_null(""),
        **{side: sheet.numbers(name) for side, name in edges.items() if len(edges) == 4},
    )
    again = ~areas.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    sheet.refuse(number, again, "the trial has this area already. Export one interest period, once")
    used |= {number, label, *edges.values()}
    part.tables["trials"], rest = _trial_variables(sheet, keys, used)

    if len(edges) == 4 and are_characters(areas["area_label"]):
        part.shown, part.areas = _joined(areas.drop_nulls(BOX_COLUMNS))
        part.notes.append("Areas of single characters were joined into words.")
    else:
        rank = pl.col("area_id").rank("ordinal").over(TRIAL).cast(pl.Int64)
        areas = areas.with_columns(word_index=rank)
        areas = _without_covers(areas) if len(edges) == 4 else areas
        part.areas = areas.select(*TRIAL, "area_id", "area_label", "word_index")
        words = areas.drop("area_id").rename({"area_label": "word"})
        extras = [name for name in rest if name not in words and not _BUILT_IN.match(name)]
        part.shown = words.with_columns(map(sheet.inferred, extras)).drop_nulls("word_index")
        measures = our_measures(sheet, _MEASURE_COLUMNS)
        if measures.width:
            measures = areas.select(*TRIAL, "word_index").hstack(measures)
            part.tables["measures"] = measures.drop_nulls("word_index")
        if covers := areas["word_index"].null_count():
            others = counted(covers, "area is no word", "areas are no words")
            part.notes.append(f"{sheet.path.name}: {others}.")
    return whole_trials(part, keys) if sheet.cut else part


def _without_covers(areas: pl.DataFrame) -> pl.DataFrame:
    """An area over words, such as a sentence, loses its `word_index` and names them in `areas`."""
    shown = ["word_index", "area_label", *BOX_COLUMNS]
    layout = (pl.struct(shown).hash() // 2**16).sum().over(TRIAL)
    name = pl.format("of reader {}, trial {}", *TRIAL).first().over("layout")
    rows = areas.with_columns(layout=layout).with_columns(text=name).drop("layout")
    distinct = rows.unique(["text", "word_index"], maintain_order=True)
    distinct = distinct.select("text", "word_index", *BOX_COLUMNS, word="area_label")
    words = whole_words(distinct)
    if words is distinct or "given_index" in words.columns:
        return areas
    kept = words.select("text", "word_index", pl.col("^areas$"), is_word=True)
    rows = rows.join(kept, on=["text", "word_index"], how="left", maintain_order="left")
    number = pl.when("is_word").then("word_index").rank("ordinal").over(TRIAL).cast(pl.Int64)
    return rows.with_columns(word_index=number).drop("text", "is_word")


def our_measures(sheet: Sheet, names: dict[str, str]) -> pl.DataFrame:
    """Data Viewer's values under our names, and null where our definitions have no value."""
    found = {ours: name for ours, theirs in names.items() if (name := sheet.find(theirs))}
    measures = pl.DataFrame({ours: sheet.numbers(name) for ours, name in found.items()})
    first_pass = [name for name in (*_OF_THE_FIRST_PASS, "regression_out") if name in found]
    if "skipped" in found:
        measures = measures.with_columns(pl.when(pl.col("skipped") == 0).then(pl.col(first_pass)))
    else:
        # Without IA_SKIP, a first run cannot be told from a first pass.
        measures = measures.drop(first_pass)
    if evidence := [name for name in ("fixation_count", "total_time") if name in found]:
        measures = measures.with_columns(fixated=pl.col(evidence[0]).fill_null(0) > 0)
    return measures.with_columns(
        *(pl.when("fixated").then(name).alias(name) for name in found.keys() & {"total_time"}),
        pl.col(sorted(found.keys() & {"fixation_count", "regressions_in"})).fill_null(0),
    )


def link_areas(part: Part, areas: pl.DataFrame | None) -> None:
    """Turn a fixation report's area ids into `word_index`, checking the join by the labels."""
    fixations = part.tables["fixations"]
    word_index: pl.Series | None = None
    if areas is not None and areas.join(fixations, on=TRIAL, how="semi").height:
        word_index = _checked_join(fixations, areas, part)
        problem = "its interest-area ids do not fit the labels of the words"
    elif "area_label" in fixations.columns and are_characters(
        fixations.filter(pl.col("area_id").is_not_null())["area_label"]
    ):
        problem = "its interest areas are single characters, and no interest-area report joins them"
    else:
        word_index = fixations["area_id"]
    if word_index is not None:
        fixations = fixations.with_columns(word_index=word_index)
    elif "x" in fixations.columns and "y" in fixations.columns:
        part.warnings.append(f"{part.path}: {problem}, so only the coordinates are used.")
    else:
        fixations = fixations.with_columns(x=pl.lit(None, pl.Float64), y=pl.lit(None, pl.Float64))
        part.warnings.append(
            f"{part.path} has no coordinates (CURRENT_FIX_X, CURRENT_FIX_Y), and {problem}. "
            "Its fixations cannot be put on words."
        )
    part.tables["fixations"] = fixations


def _checked_join(fixations: pl.DataFrame, areas: pl.DataFrame, part: Part) -> pl.Series | None:
    areas = areas.unique([*TRIAL, "area_id"], keep="none").rename({"area_label": "word"})

    def joined(shift: int) -> pl.DataFrame:
        ids = fixations.select(*TRIAL, pl.col("area_id") + shift, pl.col("^area_label$"))
        return ids.join(areas, on=[*TRIAL, "area_id"], how="left", maintain_order="left")

    if "area_label" not in fixations.columns:
        # With no labels to check, numbering from 0 on one side only would shift every word.
        from_zero = [(ids["area_id"] == 0).any() for ids in (areas, fixations)]
        return joined(0)["word_index"] if from_zero[0] == from_zero[1] else None
    bare = [pl.col(x).fill_null("").str.replace_all(r"[\W_]", "") for x in ("area_label", "word")]
    for shift in (0, -1, 1):
        both = joined(shift)
        checked = both.drop_nulls("area_id").join(areas, on=TRIAL, how="semi")
        agrees = ((bare[0] == bare[1]) & pl.col("word_index").is_not_null()).mean().fill_null(1)
        if checked.select(agrees).item() >= _AGREEMENT_NEEDED:
            if shift:
                part.notes.append(f"By their labels, the fixations' area ids are off by {-shift}.")
            return both["word_index"]
    return None


def _started(sheet: Sheet, job: Job, name: str) -> tuple[Part, pl.DataFrame, set[str]]:
    """A part, each row's reader and trial, and the columns that gave them."""
    chosen = job.settings.columns
    reader = None if "reader" in chosen else sheet.find("RECORDING_SESSION_LABEL")
    reader = reader or find_column(sheet, "reader", job.settings)
    file = pl.col(FILE) if FILE in sheet.cells.columns else pl.lit(stem(sheet.path))
    if not reader and (sources := sheet.find("DATA_FILE")):
        several = sheet.cells.select(pl.col(sources).n_unique().over(file).max() > 1).item()
        reader = sources if several else None
    readers = sheet.filled(reader, sheet.labels(reader)) if reader else file
    keys = sheet.cells.with_columns(reader=readers).select("reader")
    part = Part(sheet.path, name, warnings=sheet.warnings, named_after_file=reader is None)
    given = [chosen["trial"]] if "trial" in chosen else []
    trial = sheet.find(*given, "TRIAL_INDEX", "TRIAL_LABEL", "trial")
    used = {name for name in (reader, trial) if name}
    labels = None if trial is None else sheet.filled(trial, sheet.labels(trial))
    if labels is not None and labels.str.contains(r"^Trial: *\d{1,9}$").all():
        keys = keys.with_columns(trial=labels.str.extract(r"(\d+)").cast(pl.Int64))
    elif trial and labels is not None and labels.str.contains(r"^-?[\d.,]+$").all():
        keys, part.columns = keys.with_columns(trial=sheet.whole_numbers(trial)), {"trial": trial}
    else:
        starts = _trial_starts(sheet, keys["reader"]) if labels is None else labels.rle_id()
        keys = keys.with_columns(trial_numbers(keys.with_columns(run=starts), "run"))
        part.numbered_here = part.guessed_trials = True
        used.discard(trial or "")
        sign = f"a run of one {trial}" if trial else "told by its times, numbers and variables"
        part.notes.append(f"{sheet.path.name} has no TRIAL_INDEX: each trial is {sign}.")
    for period in filter(None, map(sheet.find, ("IP_LABEL", "IP_INDEX"))):
        rows = keys.with_columns(period=sheet.labels(period))
        first = pl.col("period").first().over("reader" if part.guessed_trials else TRIAL)
        advice = "a second interest period, whose rows would be added. Export one at a time"
        sheet.refuse(period, rows.select(pl.col("period") != first).to_series(), advice)
    return part, keys, used


def _trial_starts(sheet: Sheet, readers: pl.Series) -> pl.Series:
    """A count that rises where times or numbers start again, or a trial variable changes."""
    counter = sheet.find("CURRENT_FIX_INDEX", "CURRENT_FIX_START", "IA_ID")
    signs = [sheet.numbers(counter).diff() < 0] if counter else []
    for column in sheet.cells:
        changes = column.ne_missing(column.shift())
        if not _BUILT_IN.match(column.name) and 1 < changes.sum() <= len(column) / 3:
            signs += [] if column.equals(readers) else [changes]
    starts = pl.select(pl.any_horizontal(signs or False).fill_null(False)).to_series()
    if not signs or starts.sum() > len(readers) / 2:
        raise InputError(
            f"{sheet.path} has no TRIAL_INDEX, and nothing else shows where its trials start. "
            "Export it again with that column, or name another with --columns trial=NAME."
        )
    return starts.cum_sum()


def _trial_variables(
    sheet: Sheet, keys: pl.DataFrame, used: set[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The trials, with the columns that never change within one; and the other columns."""
    names = [name for name in sheet.cells.columns if name not in used]
    free = [name for name in names if not _BUILT_IN.match(name)]
    first = keys.with_row_index("row").select(pl.col("row").first().over(TRIAL)).to_series()
    columns = (sheet.labels(x.name) if x.dtype == pl.String else x for x in sheet.cells[free])
    steady = [column.name for column in columns if column.equals(column.gather(first))]
    is_first = first == pl.int_range(keys.height, eager=True)
    heads = sheet.filter(is_first)
    trials = keys.filter(is_first).with_columns(
        heads.variable(name).alias(variable_name(name)) for name in steady
    )
    return trials, [name for name in names if name not in steady]


def _joined(areas: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The words of character areas, and the areas with the word that each is in."""
    shown, linked, known = [], [], {}
    for (reader, trial), of_trial in areas.group_by(TRIAL, maintain_order=True):
        rows = of_trial.select("area_id", "area_label", *BOX_COLUMNS)
        key = tuple(rows.iter_rows())
        if key not in known:
            words, word_of_area = words_of([Area(*row) for row in key], characters=True)
            known[key] = pl.DataFrame(words, schema=WORD_SCHEMA, orient="row"), word_of_area
        table, word_of_area = known[key]
        shown.append(table.with_columns(reader=pl.lit(reader), trial=pl.lit(trial, pl.Int64)))
        linked.append(of_trial.with_columns(word_index=pl.Series(word_of_area, dtype=pl.Int64)))
    return pl.concat(shown), pl.concat(linked).drop(BOX_COLUMNS)
