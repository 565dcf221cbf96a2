"""`readgaze states`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from readgaze.cli.options import DEFAULT_READING, Inputs, Language, OutFolder, OutModel, Reading
from readgaze.states.options import FeatureOptions, Protocol, TargetOptions

states = App(name="states", help="A reader's state from gaze: fatigue, comprehension, difficulty.")

Target = Annotated[
    str,
    Parameter(
        help="A column of trials or readers, or fatigue: the first against the last third of each "
        "reader's trials."
    ),
]
OutTable = Annotated[Path, Parameter(help="The table to write: .csv, .parquet or .xlsx.")]
_SPREAD_OUT = Parameter(name="*", show_default=False)
Targeting = Annotated[TargetOptions, _SPREAD_OUT, Parameter(group="The target")]
Featuring = Annotated[FeatureOptions, _SPREAD_OUT, Parameter(group="The features")]
_TARGETING, _FEATURING, _PROTOCOL = TargetOptions(), FeatureOptions(), Protocol()


@states.command
def evaluate(
    inputs: Inputs,
    /,
    *,
    target: Target,
    out: OutFolder,
    targeting: Targeting = _TARGETING,
    featuring: Featuring = _FEATURING,
    protocol: Annotated[Protocol, Parameter(name="*", group="The test")] = _PROTOCOL,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Test whether gaze predicts a column for new readers."""
    from readgaze.workflows.states_evaluate import evaluate_states

    options = asdict(targeting) | asdict(featuring) | asdict(protocol)
    print(evaluate_states(reading.read(inputs), target=target, out=out, **options).summary())


@states.command
def train(
    inputs: Inputs,
    /,
    *,
    target: Target,
    out: OutModel,
    targeting: Targeting = _TARGETING,
    featuring: Featuring = _FEATURING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a model that predicts a column from gaze."""
    from readgaze.workflows.states_train import train_states

    options = asdict(targeting) | asdict(featuring)
    print(train_states(reading.read(inputs), target=target, out=out, **options).summary())


@states.command
def predict(
    inputs: Inputs,
    /,
    *,
    model: Annotated[Path, Parameter(help="A file from `states train`.")],
    out: OutTable,
    language: Language = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Predict each trial of a study, which needs no column for the target."""
    from readgaze.workflows.states_predict import predict_states

    table = predict_states(reading.read(inputs), model=model, out=out, language=language)
    print(f"Predicted {table['prediction'].count():,} of {len(table):,} trials, in {out}.")


@states.command
def features(
    inputs: Inputs,
    /,
    *,
    out: OutTable,
    adjust: Annotated[bool, Parameter(help="Take off each text's effect.", negative=())] = False,
    relative: Annotated[bool, Parameter(help="Take off each reader's level.", negative=())] = False,
    featuring: Featuring = _FEATURING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Write the features of each trial, block or reader as a table."""
    from readgaze.workflows.states_features import state_features

    study, options = reading.read(inputs), asdict(featuring)
    table = state_features(study, out=out, adjust=adjust, relative=relative, **options)
    print(f"Wrote the features of {len(table):,} {featuring.noun}s to {out}.")
