"""What a command finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import polars as pl

from readgaze.core.provenance import RunLog, SignedPage, current_log
from readgaze.core.signatures import public
from readgaze.core.study import Study


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """Tables, a summary and a page. Each table is an attribute too, as in `result.profiles`."""

    command: str
    inputs: Sequence[str | Path]
    """The files that it came from, which saving may not replace."""
    settings: Mapping[str, Any]
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Polars frames, by the name of their file."""
    text: str
    """The summary."""
    page: Callable[[], str] | None = None
    """Makes the HTML of report.html."""
    documents: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    """By its name, what makes each further file of text."""
    model: Any = None
    """The model that was fitted, if it is one to keep."""
    run_log: RunLog = field(default_factory=current_log)
    """The study and the warnings that the page names."""

    def __post_init__(self) -> None:
        if self.page is not None:
            make = self.page.make if isinstance(self.page, SignedPage) else self.page
            vars(self)["page"] = SignedPage(make, self.command, self.inputs, self.run_log)

    def summary(self) -> str:
        return self.text

    @public()
    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables, the model, report.html and run.json into a folder."""
        # By name, as files stand on results and not the other way round.
        resolve_name("readgaze.io.results:save_result")(self, folder)

    def saved_to(self, out: str | Path | None) -> Self:
        """Itself, once it is saved, if there is an `out`."""
        if out is not None:
            self.save(out)
        return self

    def __getattr__(self, name: str) -> pl.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"The result has no {name}. Its tables are {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Analysis(Result):
    """A study, and once it is measured, `word_means`, `trial_summary` and `reader_summary`.

    `word_means` has the mean of each measure over the readings in which it exists. The summaries
    have the following, for each trial or each reader.

    Columns:
        trials, flagged_trials: How many the reader has.
        fixations, excluded_fixations, words: How many there are.
        mean_fixation: The mean duration of a trial's fixations on words, after merging.
        quality, flag, x_offset, x_scale, y_scale: What alignment found.
        skip_rate, fixation_rate, regression_rate: The means of `skipped`, `fixated` and
            `regression_out`.
        mean_first_fixation, mean_gaze_duration, mean_total_time: Over the words that have one.
        reading_time, words_per_minute: They count time on words only.
    """

    study: Study

    @property
    def measures(self) -> pl.DataFrame:
        """One row per reader, trial and word, with the word's, trial's and reader's columns."""
        return self.study.table("measures")

    @property
    def fixations(self) -> pl.DataFrame:
        return self.study.table("fixations")

    @property
    def region_measures(self) -> pl.DataFrame | None:
        return self.study.region_measures

    @property
    def sentence_measures(self) -> pl.DataFrame:
        return self.study.table("sentence_measures")

    @property
    def saccades(self) -> pl.DataFrame:
        return self.study.table("saccades")
