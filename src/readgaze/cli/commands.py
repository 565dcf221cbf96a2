"""Commands, made from the signatures of the public functions."""

import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Parameter

import readgaze
from readgaze.core.errors import InputError
from readgaze.core.signatures import Option, keywords_for, options_of, union_members
from readgaze.core.wording import counted

INPUT = Annotated[list[Path], Parameter(name="INPUT", help="A study folder, or recorded files.")]
TEXT = Annotated[
    list[Path], Parameter(name="TEXT", help="Plain text, CoNLL-U, words tables or a study folder.")
]
MODEL = Annotated[Path, Parameter(name="MODEL", help="A model from `skips train`.")]
RESULTS = Annotated[Path, Parameter(name="FOLDER", help="A folder that `analyze` wrote.")]
SCREENS = Annotated[
    Path, Parameter(name="FOLDER", help="The screens' .txt files, and their pictures.")
]

GROUPS = {
    "skips": "Which words are skipped, and why (Hara et al. 2012).",
    "hmm": "Hidden Markov models of texts and of readers (Volkovich 2020).",
    "states": "A reader's state from gaze: fatigue, comprehension, difficulty.",
}
COMMANDS: dict[str, tuple[str, Any]] = {
    "demo": ("demo", None),
    "convert": ("convert", INPUT),
    "analyze": ("analyze", INPUT),
    "review": ("review", RESULTS),
    "boxes": ("word_boxes", SCREENS),
    "predict": ("predict", TEXT),
    "scanpaths": ("scanpaths", TEXT),
    "skips describe": ("describe_skips", INPUT),
    "skips train": ("train_skips", INPUT),
    "skips evaluate": ("evaluate_skips", INPUT),
    "skips ablate": ("ablate_skips", INPUT),
    "skips explain": ("explain_skips", MODEL),
    "skips modes": ("reading_modes", INPUT),
    "skips adapt": ("adapt_model", INPUT),
    "hmm text": ("fit_text_hmm", INPUT),
    "hmm reader": ("fit_reader_hmm", INPUT),
    "hmm simulate": ("simulate", TEXT),
    "hmm plan": ("plan_study", TEXT),
    "states evaluate": ("evaluate_states", INPUT),
    "states train": ("train_states", INPUT),
    "states predict": ("predict_states", INPUT),
    "states features": ("state_features", INPUT),
}
"""Each command's function, and what it takes before its options."""

# Any other command needs --out. For analyze, readgaze.toml may give it.
_DEFAULT_OUT = {"demo": "readgaze-demo", "skips explain": None, "analyze": None}


def command(name: str) -> Callable[..., None]:
    """A function with the signature and the help that cyclopts makes the command from."""
    public_name, takes = COMMANDS[name]
    function = getattr(readgaze, public_name)
    reading = options_of(readgaze.read) if takes is INPUT else {}

    def run(*inputs: Any, **given: Any) -> None:
        if takes is INPUT:
            study = readgaze.read(*inputs[0], **keywords_for(readgaze.read, given))
            inputs = (study,)
            given = {key: value for key, value in given.items() if key not in reading}
            if name == "analyze":
                given = study.remembered | given
                if given.get("out") is None:
                    raise InputError("Give --out, the folder to write the results to.")
        out = given.setdefault("out", _DEFAULT_OUT.get(name))
        if (result := function(*inputs, **keywords_for(function, given))) is not None:
            print(_summary(result, out))

    parameters = [
        inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_ONLY, annotation=takes)
    ] * (takes is not None)
    for key, option in (options_of(function) | reading).items():
        default = (
            _DEFAULT_OUT.get(name, inspect.Parameter.empty) if key == "out" else option.default
        )
        group = "Reading the input" if key in reading else option.group and option.group.title()
        parameters.append(
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=default,
                annotation=_typed(option, group),
            )
        )
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    about = re.split(r"\n\n(?:Example|Args):", inspect.cleandoc(function.__doc__))[0]
    # The terminal sets the lines, so only the docstring's paragraphs are kept.
    run.__doc__ = "\n\n".join(" ".join(part.split()) for part in about.split("\n\n"))
    return run


def _typed(option: Option, group: str | None) -> Any:
    kind = _simplest(option.types)
    parameter = Parameter(
        help=option.help,
        group=group or "Options",
        consume_multiple=kind in (list[int], list[float]),
        show_default=False if option.default == () else None,
    )
    return Annotated[kind | None if option.default is None else kind, parameter]


def _simplest(types: Sequence[Any]) -> Any:
    """Of the types that a function takes for an option, the one that can be typed."""
    for kind in types:
        if get_origin(kind) is Sequence:
            return list[_simplest(union_members(get_args(kind)[0]))]  # type: ignore[misc]
    return str if str in types else types[0]


def _summary(result: Any, out: str | None) -> str:
    if isinstance(result, readgaze.Study):
        tables = ", ".join(f"{rows:,} {name}" for name, rows in result.sizes.items())
        return "\n".join([*result.notes, f"Wrote {tables} to {out}"])
    if not hasattr(result, "summary"):
        return f"Wrote {counted(len(result), 'row')} to {out}"
    page = Path(out or "", "report.html")
    return result.summary() + (f"\nOpen {page}" if out and page.is_file() else "")
