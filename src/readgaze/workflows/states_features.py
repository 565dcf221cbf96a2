"""`readgaze states features`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.errors import InputError
from readgaze.formats.output import output_file
from readgaze.formats.write import table_suffix, write_table
from readgaze.states.features import Norms
from readgaze.states.options import FeatureOptions
from readgaze.states.units import Units
from readgaze.workflows.inputs import Source, as_study
from readgaze.workflows.states_common import gaze_in


def state_features(
    source: Source,
    *,
    out: str | Path | None = None,
    adjust: bool = False,
    relative: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """The features of each trial, block or reader, with norms fitted to this whole study.

    `adjust` takes off what the text does to each feature in other readers, and `relative` takes
    off the reader's own level. `options` are those of `FeatureOptions`. To train and test a model
    of your own, use `GazeFeatures`, which fits the norms inside each fold.
    """
    chosen = FeatureOptions(**options)
    if relative and chosen.unit == "reader":
        raise InputError("Relative to their own level all readers are 0. Use trials or blocks.")
    study = as_study(source)
    with nullcontext() if out is None else output_file(out, inputs=study.sources) as path:
        if path is not None:
            table_suffix(path)
        gaze = gaze_in(study, chosen)
        norms, features = Norms.fit(gaze)
        units = Units.of(gaze.trials, chosen)
        of_trials = features.adjusted if adjust else features.raw
        values = units.inputs(of_trials, "removed" if relative else "ignored")
        table = pl.DataFrame(values, norms.names, orient="row").fill_nan(None)
        table = units.table.drop("within").hstack(table.select(pl.all().round(6)))
        if path is not None:
            write_table(table, path)
    return table
