"""`readgaze skips`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from readgaze.cli.options import DEFAULT_READING, Inputs, OutFolder, OutModel, Reading
from readgaze.skips.options import LabelOptions, PaperOptions

skips = App(name="skips", help="Which words are skipped, and why (Hara et al. 2012).")

Labelling = Annotated[LabelOptions, Parameter(name="*", group="Labels")]
Paper = Annotated[PaperOptions, Parameter(name="*", group="The paper's CRF")]
Features = Annotated[
    Literal["best", "paper"] | None,
    Parameter(help="The model. By default best, or paper if one of the CRF's options is given."),
]
LanguageModel = Annotated[
    str | None,
    Parameter(help="Add surprisal from this causal language model: a folder or Hugging Face name."),
]
Folds = Annotated[int | None, Parameter(help="The number of folds. By default 5.")]
Seed = Annotated[int, Parameter(help="Decides which texts are held out.")]
Split = Literal["folds", "paper"]
_LABELLING, _PAPER = LabelOptions(), PaperOptions()


@skips.command
def describe(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    seed: Seed = 0,
    labelling: Labelling = _LABELLING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Skipped runs and sequences, skip rates, agreement and baselines (Tables 1 to 5)."""
    from readgaze.workflows.skips_describe import describe_skips

    print(describe_skips(reading.read(inputs), out=out, seed=seed, **asdict(labelling)).summary())


@skips.command
def train(
    inputs: Inputs,
    /,
    *,
    out: OutModel,
    features: Features = None,
    language_model: LanguageModel = None,
    per_reader: Annotated[
        bool,
        Parameter(
            help="Fit a CRF to each reader too. The best model always knows its readers.",
            negative=(),
        ),
    ] = False,
    labelling: Labelling = _LABELLING,
    paper: Paper = _PAPER,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a model of skipping on a study."""
    from readgaze.workflows.skips_train import train_skips

    study, options = reading.read(inputs), asdict(labelling) | asdict(paper)
    options |= {"language_model": language_model}
    model = train_skips(study, out=out, features=features, per_reader=per_reader, **options)
    print(model.summary())


@skips.command
def evaluate(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    features: Features = None,
    language_model: LanguageModel = None,
    split: Annotated[Split, Parameter(help="paper tests on a tenth of the texts.")] = "folds",
    folds: Folds = None,
    seed: Seed = 0,
    labelling: Labelling = _LABELLING,
    paper: Paper = _PAPER,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Score the merged model and each reader's on unseen texts."""
    from readgaze.workflows.skips_evaluate import evaluate_skips

    study, options = reading.read(inputs), asdict(labelling) | asdict(paper)
    options |= {"split": split, "folds": folds, "seed": seed, "language_model": language_model}
    print(evaluate_skips(study, out=out, features=features, **options).summary())


@skips.command
def ablate(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    split: Annotated[
        Split | None,
        Parameter(help="paper tests on a tenth of the texts, and is the default without --folds."),
    ] = None,
    folds: Folds = None,
    seed: Seed = 0,
    labelling: Labelling = _LABELLING,
    paper: Paper = _PAPER,
    reading: Reading = DEFAULT_READING,
) -> None:
    """What each of the paper's feature types adds (Tables 6 to 9)."""
    from readgaze.workflows.skips_ablate import ablate_skips

    study, options = reading.read(inputs), asdict(labelling) | asdict(paper)
    print(ablate_skips(study, out=out, split=split, folds=folds, seed=seed, **options).summary())


@skips.command
def explain(
    model: Annotated[Path, Parameter(help="A model from `skips train`.")],
    /,
    *,
    reader: Annotated[str | None, Parameter(help="A reader of a --per-reader model.")] = None,
    heaviest: Annotated[int, Parameter(help="Features to show on each side.")] = 20,
    out: Annotated[Path | None, Parameter(help="A folder for all the weights and a page.")] = None,
) -> None:
    """A model's heaviest features (Table 10)."""
    from readgaze.workflows.skips_explain import explain_skips

    print(explain_skips(model, reader=reader, heaviest=heaviest, out=out).summary())


@skips.command
def modes(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    model: Annotated[Path | None, Parameter(help="By default, one is fitted to the study.")] = None,
    labelling: Labelling = _LABELLING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Where each reader was careful, hurried or jumping ahead."""
    from readgaze.workflows.skips_modes import reading_modes

    print(reading_modes(reading.read(inputs), out=out, model=model, **asdict(labelling)).summary())


@skips.command
def adapt(
    inputs: Inputs,
    /,
    *,
    out: OutModel,
    model: Annotated[Path | None, Parameter(help="By default, the bundled model.")] = None,
    labelling: Labelling = _LABELLING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Add new readers to a model from a few trials each, for `predict --reader`."""
    from readgaze.workflows.skips_adapt import adapt_model

    print(adapt_model(reading.read(inputs), out=out, model=model, **asdict(labelling)).summary())
