"""Say what each trial is: its role, its item's columns, and the answer to its question."""

from dataclasses import asdict
from typing import Any

import polars as pl

from readgaze.core.errors import InputError
from readgaze.core.history import Step
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.signatures import check_known, chosen
from readgaze.core.study import Study
from readgaze.experiments.messages import answers
from readgaze.experiments.options import Labelling
from readgaze.io.sheets import simplified
from readgaze.io.stored import option_table

ITEM_KEYS = ["item", "condition"]
_ALSO_CALLED = {"item": ["item_id", "item_nr", "item_number"], "condition": ["cond"]}
_EYETRACK = r"^([A-Z])\d+I\d+D(\d+)$"


def labelled_as_set(study: Study) -> Study:
    """As the study's settings ask, so that a filter can use the columns once it is read."""
    known = study.remembered
    return labelled(study, chosen(Labelling, known), known.get("items"))


def labelled(study: Study, options: Labelling, items: Any = None) -> Study:
    """The step that labels. It adds to `trials` and `readers`, and leaves the user's columns."""
    kept = study.table("items") if "items" in study.held else None
    study, items = (study, kept) if items is None else option_table(study, "items", items)
    study = study.having(settings={k: v for k, v in study.settings.items() if k != "items"})
    step = Step("label", asdict(options), ["items"])
    if earlier := study.step("label"):
        same_items = items is kept or (
            items is not None and kept is not None and items.equals(kept)
        )
        if earlier.settings == step.settings and same_items:
            return study
        study = study.outdated("measure").without(earlier)
    if not study.held.keys() & {"trials", "messages"} and items is None and options == Labelling():
        return study
    trials = before = study.all_trials() if study.trials is None else study.trials
    counts, readers = {}, study.readers

    if (role := _role(trials, options)) is not None:
        trials = trials.with_columns(trial_role=role)
        for name, count in trials["trial_role"].value_counts().rows():
            counts[f"{{}} {name} trials are not measured."] = count * (name != "experimental")
    if items is not None:
        trials = _with_items(trials, items)
    if "messages" in study.held and "correct" not in trials.columns:
        asked = answers(study, with_our_names(trials, "item"), options)
        # With one question unanswered, only a wrong answer to another settles it.
        correct = pl.col("correct").cast(pl.Boolean).all(ignore_nulls=False).cast(pl.Int64)
        of_trials = asked.group_by(TRIAL_KEYS).agg(correct, pl.mean("answer_time"))
        if asked["correct"].count():
            of_trials = of_trials.drop(set(trials.columns) - set(TRIAL_KEYS), strict=False)
            trials = trials.join(of_trials, on=TRIAL_KEYS, how="left", maintain_order="left")
            readers = _with_accuracy(readers, trials, asked.filter("counts"))
    written = {"trials": [name for name in trials.columns if name not in before.columns]}
    if readers is not study.readers:
        written["readers"] = ["accuracy"]
    if not (written["trials"] or counts or items is not None or options != Labelling()):
        return study
    step = Step(step.name, step.settings, step.tables, written, counts)
    return (
        study.outdated("measure").with_tables(trials=trials, readers=readers, items=items).did(step)
    )


def _eyetrack_role(trials: pl.DataFrame) -> pl.Expr:
    """Null for a trial that is not EyeTrack's."""
    named = pl.col("trial_id").cast(pl.String) if "trial_id" in trials else pl.lit(None, pl.String)
    kind, screen = named.str.extract(_EYETRACK, 1), named.str.extract(_EYETRACK, 2).cast(pl.Int64)
    role = kind.replace_strict({"P": "practice", "F": "filler"}, default="experimental")
    return pl.when(screen > 0).then(pl.lit("question")).when(screen == 0).then(role)


def _role(trials: pl.DataFrame, options: Labelling) -> pl.Expr | None:
    role = _eyetrack_role(trials)
    if not options.experimental:
        known = trials.select(role.is_not_null().any()).item()
        return role.fill_null("experimental") if known else None

    meets = pl.lit(True)
    for condition in set(options.experimental) - {"all"}:
        name, _, values = map(str.strip, condition.partition("="))
        check_known(name, trials.columns, "For experimental, the trials have no variable")
        wanted = pl.Series(values.split("|")).to_frame(name).select(as_key(name)).to_series()
        meets &= as_key(name).is_in(wanted.implode())
    if not trials.filter(meets).height:
        raise InputError(f"No trial has {','.join(options.experimental)}, so none is experimental.")
    return (
        pl.when(meets)
        .then(pl.lit("experimental"))
        .otherwise(role.replace("experimental", None).fill_null("other"))
    )


def as_key(name: str) -> pl.Expr:
    """A label as it is matched: without case or padding, and 007, 7 and 7.0 alike."""
    label = pl.col(name).cast(pl.String).str.strip_chars().str.to_lowercase()
    return label.str.replace(r"^0*(\d+?)(\.0)?$", "$1")


def with_our_names(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    """With these columns spelled as we do, whatever their case, spaces or usual short form."""
    spelled = {simplified(name): name for name in table.columns}
    for name in set(names) - set(table.columns):
        forms = map(simplified, [name, *_ALSO_CALLED.get(name, [])])
        if theirs := next((spelled[form] for form in forms if form in spelled), None):
            table = table.rename({theirs: name})
    return table


def their_name(table: pl.DataFrame, name: str) -> str:
    """What the table calls this column of ours, if it has it."""
    ours = with_our_names(table.clear(), name).columns
    return table.columns[ours.index(name)] if name in ours else name


def item_keys(trials: pl.DataFrame, keys: list[str], table: str) -> pl.DataFrame:
    """The experimental trials' keys and `keys`, to match. Without an item, the text is the item."""
    trials = with_our_names(trials, *keys)
    if "item" not in trials.columns:
        trials = trials.with_columns(item="text")
    for key in keys:
        check_known(key, trials.columns, f"The {table} table has a {key}, but no trial a variable")
    if "trial_role" in trials.columns:
        # Practice and fillers count their items apart, even where they are measured.
        numbered_alike = _eyetrack_role(trials).fill_null("experimental") == "experimental"
        trials = trials.filter(numbered_alike, trial_role="experimental")
    return trials.select(*TRIAL_KEYS, *map(as_key, keys))


def _with_items(trials: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    items = with_our_names(items, *ITEM_KEYS)
    if not (keys := [key for key in ITEM_KEYS if key in items.columns]):
        raise InputError(
            f"The items table needs a column item or condition. It has {', '.join(items.columns)}."
        )
    items = items.with_columns(map(as_key, keys)).unique(maintain_order=True)
    shown = item_keys(trials, keys, "items")
    for wrong, fault in (
        (items.filter(items.select(keys).is_duplicated()), "has more than one row for"),
        (shown.drop_nulls(keys).join(items, on=keys, how="anti"), "has no row for"),
    ):
        if len(wrong):
            named = ", ".join(f"{key} {wrong[key][0]}" for key in keys)
            raise InputError(f"The items table {fault} {named}. Give each exactly one.")
    # An item's wording is often called its text, which here is a label.
    items = items.rename({name: f"{name}_items" for name in TRIAL_KEYS if name in items.columns})
    joined = shown.join(items, on=keys).drop(keys)
    joined = trials.select(TRIAL_KEYS).join(
        joined, on=TRIAL_KEYS, how="left", maintain_order="left"
    )
    for name in set(joined.columns).intersection(trials.columns) - set(TRIAL_KEYS):
        differs = joined.select(as_key(name)).to_series() != trials.select(as_key(name)).to_series()
        if differs.any():
            row = differs.arg_true()[0]
            raise InputError(
                f"Reader {trials['reader'][row]}, trial {trials['trial'][row]} has {name} "
                f"{trials[name][row]!r}, but the items table gives it {joined[name][row]!r}. Make "
                "them agree, or rename the column."
            )
    return trials.with_columns(joined.drop(trials.columns, strict=False))


def _with_accuracy(
    readers: pl.DataFrame | None, trials: pl.DataFrame, asked: pl.DataFrame
) -> pl.DataFrame | None:
    if readers is not None and "accuracy" in readers.columns:
        return readers
    everyone = trials.select("reader").unique(maintain_order=True)
    if readers is not None:
        everyone = readers.join(
            everyone, on="reader", how="full", coalesce=True, maintain_order="left_right"
        )
    accuracy = asked.group_by("reader").agg(accuracy=pl.mean("correct").round(4))
    return everyone.join(accuracy, on="reader", how="left", maintain_order="left")
