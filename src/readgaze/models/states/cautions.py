"""Sentences on a task, and on what else than the reader's state could give a label away."""

import numpy as np
import polars as pl

from readgaze.core.errors import warn
from readgaze.core.wording import counted
from readgaze.models.states.targets import Task
from readgaze.models.states.texts import text_effects

TIME_ON_TASK = (
    "Early against late measures time on task, in which practice and fatigue are mixed. Features "
    "are taken relative to each reader's own level."
)
# Shares of a label's variance that lie between texts.
_FIXED_ORDER, _MOSTLY_THE_TEXT = 0.25, 0.5
_FOLLOWS_ORDER, _SAME_AS_LENGTH = 0.7, 0.95


def notes_on(task: Task) -> list[str]:
    """What is predicted, and then each confound that the study shows, which is also warned of."""
    target, units, found = task.target, task.units, []
    about = f"Target: {target}, from {task.labelled.sum():,} {task.features.noun}s"
    about += "" if task.features.unit == "reader" else f" of {counted(task.reader_count, 'reader')}"
    if target.within is not None:
        about += f", with one model for each {target.within} ({', '.join(task.parts)})"
    fatigue = target.level == "removed"
    time = (task.gaze.plain["log_time_per_word"] + task.gaze.text_properties()["len"]).to_numpy()
    order = task.gaze.trials.select((pl.int_range(pl.len()) / pl.len()).over("reader"))
    time, order = units.means(np.column_stack([time, order])).T
    for value, part in task.parts.items():
        where, labels = target.where(value), task.labels[part]
        by_text = 1 / (1 + text_effects(task, part)[0].strength.min())
        if fatigue and by_text > _FIXED_ORDER:
            found.append(
                f"The texts{where} came in {'a' if by_text > 0.9 else 'a partly'} fixed order, so "
                "the text gives away early and late, and gaze differs between texts. Shuffle the "
                "order for each reader. A split by texts or by both helps, but it cannot tell a "
                "reader who changes from texts that do."
            )
        elif by_text > _MOSTLY_THE_TEXT:
            found.append(
                f"The text alone decides {by_text:.0%} of the variance of {target.name}{where}, "
                "and gaze differs between texts. Heed the gain over the text, or split by both."
            )
        if target.level == "added" and _strongest(labels, order[part]) > _FOLLOWS_ORDER:
            found.append(
                f"{target.name}{where} follows the order of the trials, so a model of it may be a "
                "model of practice or fatigue."
            )
        if not target.classes and _strongest(labels, time[part]) > _SAME_AS_LENGTH:
            found.append(
                f"{target.name}{where} all but equals the length of the recording, which the "
                "features hold. End each trial's gaze before the time that it measures begins."
            )
    for message in found:
        warn(message)
    return [f"{about}.", *[TIME_ON_TASK] * fatigue, *found]


def _strongest(labels: np.ndarray, values: np.ndarray) -> float:
    """The largest rank correlation, of either sign, between a column of labels and the values."""
    frame = pl.DataFrame(labels, orient="row").with_columns(values=values).drop_nans()
    ranked = (pl.corr(name, "values", method="spearman") for name in frame.columns[:-1])
    return float(np.nan_to_num(np.abs(frame.select(ranked).to_numpy())).max())
