"""`readgaze states predict`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import polars as pl

from readgaze.formats.output import output_file
from readgaze.formats.write import table_suffix, write_table
from readgaze.states.model import StateModel
from readgaze.states.storage import load_state_model
from readgaze.states.targets import find_column, within_values
from readgaze.study.schema import TRIAL_KEYS
from readgaze.workflows.inputs import Source, as_study
from readgaze.workflows.states_common import gaze_in


def predict_states(
    source: Source,
    *,
    model: StateModel | str | Path,
    out: str | Path | None = None,
    language: str | None = None,
) -> pl.DataFrame:
    """A row for each trial: reader, trial, text, `prediction`, and `p_<class>` for each class.

    The study needs no column for the target. A model of blocks or readers gives all their trials
    the same prediction. A trial without gaze gets null.
    """
    files = [] if isinstance(model, StateModel) else [Path(model)]
    model = model if isinstance(model, StateModel) else load_state_model(model)
    study, within = as_study(source), model.target.within
    if within is not None:
        find_column(study, within, "The model's within")
    with (
        nullcontext() if out is None else output_file(out, inputs=[*study.sources, *files]) as path
    ):
        if path is not None:
            table_suffix(path)
        gaze = gaze_in(study, replace(model.options, language=language or model.options.language))
        predicted = model.apply(gaze, within_values(study, within, gaze.trials))
        table = (
            study.all_trials()
            .join(gaze.trials.select(TRIAL_KEYS).hstack(predicted), on=TRIAL_KEYS, how="left")
            .sort(TRIAL_KEYS)
        )
        if path is not None:
            write_table(table, path)
    return table
