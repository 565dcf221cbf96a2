"""Leave trials, readers, words and regions out of the measures. No row is deleted."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from readgaze.core.arrays import looked_up, rows_in
from readgaze.core.errors import InputError, check_choice
from readgaze.core.schema import COMPUTED, MEASURE_TYPES, TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.experiments.options import Experiment
from readgaze.gaze.measures.summaries import has_measures
from readgaze.io.corrections import rejections

NOT_MEASURED = "trial not measured"
REJECTED = "rejected: "
"""The reviewer's reason follows."""
BLINK = "blink"
_NOT_MEASURES = ("word", "alignment_quality", "blink")
_NEEDS = {
    "drop_changes_after": ("change_delay", "Name its message with --change-end-message"),
    "drop_hooks": ("hook", "Name the messages with --boundary-message and --change-start-message"),
    "drop_wrong_answers": (
        "correct",
        "Name the messages with --answer-message and --response-message",
    ),
    "min_accuracy": ("accuracy", "Name the messages with --answer-message and --response-message"),
}


def excluded_trials(study: Study, options: Experiment) -> pl.DataFrame:
    """Each experimental trial, with the first reason to leave it out, if any, in `excluded`."""
    trials = study.with_columns_of(study.experimental_trials(), "trials", "readers")

    def number(name: str) -> pl.Expr:
        """A reader without the column may stand among readers who have it."""
        if name == "accuracy" and name not in trials.columns:
            return number("correct").mean().over("reader")
        if name not in trials.columns:
            return pl.lit(None, pl.Float64)
        cells = pl.col(name).cast(pl.String).str.to_lowercase()
        return cells.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)

    measures = study.table("measures")
    measured = np.zeros(trials.height + 1, bool)
    measured[rows_in(measures, trials, TRIAL_KEYS)[has_measures(measures)]] = True
    late, least = options.drop_changes_after, options.min_accuracy
    reasons = {
        "low accuracy": least is not None and number("accuracy") < least,
        NOT_MEASURED: pl.lit(pl.Series(~measured[:-1])),
        "wrong answer": options.drop_wrong_answers and number("correct") == 0,
        "late change": late is not None and number("change_delay") > late,
        "hook": options.drop_hooks and number("hook") == 1,
    }
    rejected = looked_up(trials, rejections(study), TRIAL_KEYS)["reason"]
    reason = pl.coalesce(REJECTED + pl.lit(rejected), _first_of(reasons))
    if options.max_lost is not None:
        trials, reason = trials.select(*TRIAL_KEYS, excluded=reason), pl.col("excluded")
        too_many = reason.is_not_null().mean().over("reader") > options.max_lost
        reason = pl.coalesce(reason, pl.when(too_many).then(pl.lit("too many trials lost")))
    return trials.select(*TRIAL_KEYS, excluded=reason)


def with_exclusions(
    table: pl.DataFrame, trials: pl.DataFrame, options: Experiment, also: tuple[str, ...] = ()
) -> pl.DataFrame:
    """The table with empty measures where `excluded` says why. `also` are measures of its own."""
    of_trial = table.select(TRIAL_KEYS).join(
        trials, on=TRIAL_KEYS, how="left", maintain_order="left"
    )
    reasons: dict[str, pl.Expr | bool] = {}
    if not also:
        reasons[BLINK] = options.drop_blinks and "blink" in table.columns and pl.col("blink") == 1
        for name, (least, most) in options.bounds().items():
            check_choice("In limits, the measure", name, MEASURE_TYPES)
            reasons[f"{name} out of limits"] = ~pl.col(name).is_between(least, most)
    reason = table.with_columns(why=pl.coalesce(of_trial["excluded"], _first_of(reasons)))["why"]
    stands = reason.is_null() | (reason == NOT_MEASURED)
    emptied = [name for name in table.columns if name in {*COMPUTED, *also} - set(_NOT_MEASURES)]
    table = table.rename({"excluded": "excluded_original"}, strict=False)
    return table.with_columns(pl.when(stands).then(pl.col(emptied)), excluded=reason)


def is_asked_for(study: Study, options: Experiment) -> bool:
    limits = (options.drop_changes_after, options.min_accuracy, options.max_lost)
    flags = (options.drop_blinks, options.drop_hooks, options.drop_wrong_answers, options.limits)
    return any(flags) or any(limit is not None for limit in limits) or len(rejections(study)) > 0


def refuse_unknowable(study: Study, options: Experiment) -> None:
    """An exclusion that has nothing to go by would pass for one that found nothing."""
    for option, (column, advice) in _NEEDS.items():
        if getattr(options, option) is getattr(Experiment, option):
            continue
        trials = study.with_columns_of(study.all_trials(), "trials", "readers")
        names = {column, "correct"} if column == "accuracy" else {column}
        if not any(trials[name].count() for name in names.intersection(trials.columns)):
            raise InputError(f"{option} needs {column}, which no trial has. {advice}, or add it.")
    if (
        options.drop_blinks
        and "blink" not in study.require("fixations", needed_for="drop_blinks").columns
    ):
        raise InputError("drop_blinks needs a recording that says where the blinks are.")


def _first_of(reasons: Mapping[str, pl.Expr | bool]) -> pl.Expr:
    asked = [pl.when(met).then(pl.lit(why)) for why, met in reasons.items() if met is not False]
    return pl.coalesce(*asked, pl.lit(None, pl.String))
