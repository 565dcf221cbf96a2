"""`readgaze hmm` and `readgaze scanpaths`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from readgaze.cli.options import DEFAULT_READING, Encoding, Inputs, Language, OutFolder, Reading
from readgaze.hmm.options import Plan, Stopping, Tracker
from readgaze.text.screen import Layout

hmm = App(name="hmm", help="Hidden Markov models of texts and of readers (Volkovich 2020).")

Texts = Annotated[
    list[Path], Parameter(name="TEXT", help="Plain text, a words table or a study folder.")
]
Readers = Annotated[int, Parameter(help="How many readers to simulate.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same study.")]
Setting = Annotated[Layout, Parameter(name="*", group="Setting text that has no boxes, in pixels")]


@Parameter(name="*", group="Fitting")
@dataclass(frozen=True)
class Fitting(Stopping):
    level: Literal["samples", "fixations", "words"] | None = None
    """What to model. By default the words that fixations are on, or without fixations, samples."""
    properties: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    """Further numeric columns of the words to model, with commas between."""
    language: Language = None


_FITTING, _LAYOUT, _TRACKER, _PLAN = Fitting(), Layout(), Tracker(), Plan()


@hmm.command
def text(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    paper: Annotated[bool, Parameter(help="The model exactly as published.", negative=())] = False,
    fitting: Fitting = _FITTING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """One text, many readers: transitions between its words, and which words are hard."""
    from readgaze.workflows.hmm_text import fit_text_hmm

    print(fit_text_hmm(reading.read(inputs), out=out, paper=paper, **asdict(fitting)).summary())


@hmm.command
def reader(
    inputs: Inputs,
    /,
    *,
    out: OutFolder,
    paper: Annotated[bool, Parameter(help="The paper's four moves alone.", negative=())] = False,
    block: Annotated[int | None, Parameter(help="Fit each run of this many trials.")] = None,
    by: Annotated[str | None, Parameter(help="Fit each value of this column of trials.")] = None,
    fitting: Fitting = _FITTING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """One reader, many pages: a profile of how each person reads."""
    from readgaze.workflows.hmm_reader import fit_reader_hmm

    study = reading.read(inputs)
    print(
        fit_reader_hmm(study, out=out, paper=paper, block=block, by=by, **asdict(fitting)).summary()
    )


@hmm.command
def simulate(
    texts: Texts,
    /,
    *,
    out: OutFolder,
    readers: Readers = 10,
    model: Annotated[
        str | None,
        Parameter(
            help="The results folder of `hmm text` or `hmm reader`, or paper for the paper's "
            "random matrix. By default the bundled reader model."
        ),
    ] = None,
    seed: Seed = 0,
    language: Language = None,
    encoding: Encoding = None,
    tracker: Annotated[Tracker, Parameter(name="*", group="The tracker")] = _TRACKER,
    layout: Setting = _LAYOUT,
) -> None:
    """Simulate the fixations or samples that a tracker would record, with the true words."""
    from readgaze.workflows.hmm_simulate import simulate as run

    options: dict[str, Any] = {
        "layout": layout,
        "language": language,
        "encoding": encoding,
    } | asdict(tracker)
    print(run(texts, out=out, readers=readers, model=model, seed=seed, **options))


@hmm.command
def plan(
    texts: Texts,
    /,
    *,
    out: OutFolder,
    text: Annotated[str | None, Parameter(help="Which screen. By default the fullest.")] = None,
    language: Language = None,
    encoding: Encoding = None,
    grid: Annotated[
        Plan, Parameter(name="*", group="The experiment", consume_multiple=True)
    ] = _PLAN,
    layout: Setting = _LAYOUT,
) -> None:
    """How many readers does a text's model need, and how good a tracker?"""
    from readgaze.workflows.hmm_plan import plan_study

    options: dict[str, Any] = {
        "layout": layout,
        "language": language,
        "encoding": encoding,
    } | asdict(grid)
    print(plan_study(texts, out=out, text=text, **options).summary())


def scanpaths(
    texts: Texts,
    /,
    *,
    out: OutFolder,
    readers: Readers = 10,
    seed: Seed = 0,
    language: Language = None,
    encoding: Encoding = None,
    layout: Setting = _LAYOUT,
) -> None:
    """Draw whole fixation sequences for a new text, as real readers would make them."""
    from readgaze.workflows.scanpaths import scanpaths as run

    options: dict[str, Any] = {"layout": layout, "language": language, "encoding": encoding}
    print(run(texts, out=out, readers=readers, seed=seed, **options))
