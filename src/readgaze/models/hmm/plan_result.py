"""`readgaze hmm plan`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.boxes import CHARACTER_WIDTH
from readgaze.core.errors import InputError, check_choice
from readgaze.core.results import Result
from readgaze.io.output import check_output_folder
from readgaze.models.hmm import plan
from readgaze.models.hmm.inputs import words_in_boxes
from readgaze.models.hmm.options import MOST_READERS, Plan
from readgaze.models.hmm.simulate import PAPER_OBSERVATIONS

_NOISE_IN_CHARACTERS = (0.5, 1.5, 3.0)
_READERS_OF_THE_PAPER = (2, 4, 6, 9, 12, 15, 20, 30)
_FEWEST_WORDS, _MOST_WORDS, _WORDS_QUOTED = 3, 500, 5


class PlanResult(Result):
    """How well a text's model is recovered."""

    @property
    def needed(self) -> pl.DataFrame:
        return self.readers_needed


def plan_result(source: Any, grid: Plan, text: str | None, out: str | Path | None) -> PlanResult:
    words, inputs = words_in_boxes(source, grid)
    check_output_folder(out, command="hmm plan", inputs=inputs)
    screens, words = words["text"].n_unique(), _one_text(words, text)
    character = words.select(CHARACTER_WIDTH).item()
    noises = grid.noise or [round(character * size, 2) for size in _NOISE_IN_CHARACTERS]
    readers = list(grid.readers) or (_READERS_OF_THE_PAPER if grid.truth == "paper" else ())
    grid = replace(grid, noise=sorted(set(map(float, noises))), readers=readers)
    # A cluster is sent the text, and needs no font's path.
    runs, needed = plan.run_plan(words, replace(grid, layout=None))
    search = plan.summarised(runs).select("model", "noise", "readers", "^dwell_error(_ci.*)?$")
    runs = runs.filter(pl.col("readers").is_in(readers)) if readers else runs
    errors = plan.summarised(runs)

    setting = _setting(words, screens, text is None, grid)
    advice = plan.recommendation(needed, grid.precision, character)
    count = pl.col("readers").cast(pl.String).fill_null(f"> {MOST_READERS:,}")
    by_noise = needed.with_columns(count).pivot("model", index="noise", values="readers")
    by_noise = by_noise.rename({"noise": "noise, px", "paper": "plain EM"}, strict=False)
    lines = [setting, "Readers needed:", "".join(f"{name:>11}" for name in by_noise.columns)]
    for noise, *counts in by_noise.iter_rows():
        lines.append(f"{noise:11.3g}" + "".join(f"{count:>11}" for count in counts))
    return PlanResult(
        command="hmm plan",
        inputs=inputs,
        settings=grid.settings | {"text": words["text"][0]},
        tables={"errors": errors, "runs": runs, "readers_needed": needed, "search": search},
        text="\n".join([*lines, advice]),
        page=partial(_page, f"{advice}\n\n{setting}", errors, search, by_noise, grid),
    )


def _setting(words: pl.DataFrame, screens: int, longest: bool, grid: Plan) -> str:
    opening = " ".join(words["word"].drop_nulls().head(_WORDS_QUOTED))
    screen = f'The plan is for screen {words["text"][0]} ("{opening}…", {len(words)} words)'
    if screens > 1:
        screen += f", {'the longest' if longest else 'one'} of {screens:,}; --text chooses another"
    truth, observations = "simulated adult reading", grid.observations
    if grid.truth == "paper":
        truth = "Volkovich's random, diagonally dominant matrix"
        observations = observations or PAPER_OBSERVATIONS
    length = f"{observations} samples" if observations else "one whole reading"
    return (
        f"{screen}.\nThe truth is {truth}; each reader gives {length} at 25 Hz. "
        f"{grid.repeats} studies were simulated for each setting.\nNoise is new in each sample: "
        "an offset that lasts does more harm."
    )


def _one_text(words: pl.DataFrame, text: str | None) -> pl.DataFrame:
    sizes = dict(words.group_by("text", maintain_order=True).len().iter_rows())
    name = max(sizes, key=sizes.__getitem__) if text is None else str(text)
    check_choice("text", name, sizes)
    if not _FEWEST_WORDS <= sizes[name] <= _MOST_WORDS:
        raise InputError(
            f"Text {name} has {sizes[name]:,} words. A plan is for one screen, of "
            f"{_FEWEST_WORDS} to {_MOST_WORDS} words."
        )
    return words.filter(text=name)


def _page(
    advice: str, errors: pl.DataFrame, search: pl.DataFrame, by_noise: pl.DataFrame, grid: Plan
) -> str:
    from readgaze.models.hmm.plots import plot_noise, plot_paper_figures
    from readgaze.report.page import Section, results_page

    bands = (
        "The dark band is the 95% confidence interval of the mean. The light one is what "
        "Volkovich draws under that name: the spread of single studies."
    )
    about_search = "The typical relative error of a word's dwell time, with its 95% interval."
    sections = [
        Section("Recommendation", advice, plot_noise(search, grid.precision)),
        Section("Readers needed", table=by_noise),
        Section("The studies tried", about_search, table=search, row_names=3),
    ]
    for noise in grid.noise if grid.readers else ():
        title = f"Volkovich's Figures 1 and 2, at {noise:.3g} px"
        sections.append(Section(title, bands, plot_paper_figures(errors, noise)))
    return results_page("How many readers, and how good a tracker?", sections)
