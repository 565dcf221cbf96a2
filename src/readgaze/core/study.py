"""The one data type of readgaze."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from readgaze.core.arrays import beside, by_first_appearance, rows_in, taken
from readgaze.core.checks import checked, require_columns
from readgaze.core.disk import DiskTable, Table, in_memory, row_finder, rows_among, runs_of
from readgaze.core.errors import InputError
from readgaze.core.history import PIPELINE, Step, undo
from readgaze.core.schema import ALIGNMENT_TYPES, BOX_COLUMNS, SCHEMAS, TRIAL_KEYS, WORD_KEYS
from readgaze.core.signatures import check_known, public
from readgaze.core.wording import counted

if TYPE_CHECKING:
    from readgaze.core.results import Analysis

OPTION_TABLES = ("regions", "items")
"""Options that are tables. A study holds them as they were given."""

_SAME: Any = ...
_ALIGNED_BY = {
    "words": [*WORD_KEYS, "word", "line", *BOX_COLUMNS],
    "fixations": [*TRIAL_KEYS, "x", "y", "onset", "duration", "blink", "recorded_word_index"],
}


@dataclass(frozen=True)
class CorrectionsRead:
    folder: Path
    decisions: frozenset[tuple[Any, ...]]
    journal_entries: int


class _TableField:
    """Checks a frame that is given, and reads one that is on disk when it is asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, study: "Study | None", owner: type) -> pl.DataFrame | None:
        table = None if study is None else study.held.get(self.name)
        return None if table is None else in_memory(table)

    def __set__(self, study: "Study", frame: Any) -> None:
        if frame is not None:
            object.__setattr__(study, "held", study.with_tables(**{self.name: frame}).held)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study:
    """Tidy tables about people reading texts, built from polars or pandas frames.

    Each table is checked and given its schema's types. Words are put in reading order; the rows of
    the other tables keep their order. Columns that readgaze does not know pass through.

    Example:
        >>> words = pl.DataFrame({"text": "a", "word_index": [1, 2], "word": ["Cats", "nap."]})
        >>> fixations = words.drop("word").with_columns(reader=1, trial=1, duration=200)
        >>> readgaze.Study(words=words, fixations=fixations).sizes
        {'words': 2, 'fixations': 2}

    In a CSV file that readgaze writes, a cell that a spreadsheet would run, such as `=1+1`, gets a
    leading apostrophe. Reading the file removes that apostrophe, and no other.
    """

    held: Mapping[str, Table] = field(default_factory=dict, init=False)
    """All tables, with the further ones that steps made. Large ones may be on disk."""
    words: _TableField = _TableField()
    fixations: _TableField = _TableField()
    samples: _TableField = _TableField()
    measures: _TableField = _TableField()
    messages: _TableField = _TableField()
    trials: _TableField = _TableField()
    readers: _TableField = _TableField()
    corrections: pl.DataFrame | None = None
    """The lines that a person gave to fixations. No step and no filter drops them."""
    corrections_read: CorrectionsRead | None = None
    """What a folder's corrections were when they were read, so that only those are replaced."""
    history: tuple[Step, ...] = ()
    """The steps whose work the tables hold."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Options for steps still to come: readgaze.toml's, and those of steps that were outdated."""
    notes: tuple[str, ...] = ()
    """What was read, derived and left out, in sentences for the report."""
    sources: tuple[Path, ...] = ()
    """The files that the study came from, which no output may replace."""

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables that the study has, by name."""
        return {name: in_memory(self.held[name]) for name in SCHEMAS if name in self.held}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(self.held[name]) for name in SCHEMAS if name in self.held}

    @property
    def region_measures(self) -> pl.DataFrame | None:
        return self.table("region_measures") if "region_measures" in self.held else None

    @property
    def remembered(self) -> dict[str, Any]:
        """The options that would do again what was done, unless `settings` has others."""
        used = {name: value for step in self.history for name, value in step.settings.items()}
        tables = {name: self.held[name] for name in OPTION_TABLES if name in self.held}
        return used | tables | dict(self.settings)

    def step(self, name: str) -> Step | None:
        """The step of this name, if it has been done."""
        return next((step for step in self.history if step.name == name), None)

    def require(self, name: str, *columns: str, needed_for: str = "this step") -> Table:
        """The named table as it is held, or an error that says what is missing."""
        if name not in self.held:
            option = ", or give it with --words FILE" if name == "words" else ""
            raise InputError(
                f"The study has no {name} table, which is needed for {needed_for}. "
                f"Add {name}.csv to the study's folder{option}."
            )
        require_columns(self.held[name], name, list(columns), f", which is needed for {needed_for}")
        return self.held[name]

    def table(self, name: str, *columns: str, needed_for: str = "this step") -> pl.DataFrame:
        """As `require`, in memory."""
        return in_memory(self.require(name, *columns, needed_for=needed_for))

    def all_trials(self) -> pl.DataFrame:
        """Reader, trial and text of every trial that any table names, reader by reader."""
        names = [
            name for name in ("fixations", "samples", "measures", "trials") if name in self.held
        ]
        keys = [runs_of(self.held[name])[TRIAL_KEYS] for name in names]
        trials = pl.concat(keys) if keys else pl.DataFrame(schema=SCHEMAS["trials"].keys)
        return by_first_appearance(trials.unique(maintain_order=True), "reader")

    @property
    def has_roles(self) -> bool:
        """Whether any trial may be other than experimental."""
        return "trials" in self.held and "trial_role" in self.held["trials"].columns

    def experimental_trials(self) -> pl.DataFrame:
        """All trials but those whose `trial_role` says that they are not to be measured."""
        if not self.has_roles:
            return self.all_trials()
        others = self.table("trials").filter(pl.col("trial_role") != "experimental")
        return self.all_trials().join(others, on=TRIAL_KEYS, how="anti", maintain_order="left")

    def experimental(self) -> "Study":
        """Only its `experimental_trials`."""
        if self.has_roles and len(kept := self.experimental_trials()) < len(self.all_trials()):
            return self.of_trials(kept)
        return self

    @public()
    def replace(
        self,
        *,
        words: Any = _SAME,
        fixations: Any = _SAME,
        samples: Any = _SAME,
        measures: Any = _SAME,
        messages: Any = _SAME,
        trials: Any = _SAME,
        readers: Any = _SAME,
    ) -> "Study":
        """A study with these frames as its tables, and without what was derived from the old ones.

        A command derives that again, with the same settings. The alignment stands if rows were only
        left out, or columns added. None takes a table away.
        """
        given = {name: table for name, table in locals().items() if name in SCHEMAS}
        given = {name: table for name, table in given.items() if table is not _SAME}
        new = self.with_tables(**given)
        if fixations is None:
            new = new.forgetting(set(PIPELINE))
        changed = [name for name in given if name in new.held and name != "measures"]
        other = [name for name in changed if not _is_subset(new, self, name)]
        if "samples" in changed:
            study = new.outdated("detect")
        elif other:
            study = new.outdated("align")
        elif "fixations" in changed:
            study = new.outdated("clean")
        else:
            study = new.outdated("measure") if changed or measures is None else new
        if "fixations" in other:
            # They may be another recording's, with words of their own and trials still to detect.
            if not ALIGNMENT_TYPES.keys() <= set(new.held["fixations"].columns):
                study = study.with_tables(fixations=new.held["fixations"])
            study = study.forgetting({"detect"})
        if "trials" in changed and (label := study.step("label")):
            study = study.forgetting({"label"}).having(
                settings={**label.settings, **study.settings}
            )
        if "measures" in given:
            return study.with_tables(measures=new.held.get("measures"))
        if "fixations" in changed and "fixations" in self.held and "measures" in study.held:
            # Measures that came with the old fixations go too. Columns that the user added stay.
            trials = runs_of(study.held["fixations"]).drop("rows")
            left = rows_among(study.held["measures"], trials) if self.step("measure") else None
            return study.with_tables(measures=left)
        return study

    def filter(self, *conditions: pl.Expr) -> "Study":
        """The trials that meet all conditions, on any columns of `trials` and `readers`.

        Every table follows: `study.filter(pl.col("group") == "adult", pl.col("trial") > 4)`.
        """
        trials = self.with_columns_of(self.all_trials(), "trials", "readers")
        for condition in conditions:
            if not isinstance(condition, pl.Expr):
                raise InputError('filter takes polars expressions, such as pl.col("trial") > 4.')
            for name in condition.meta.root_names():
                check_known(name, trials.columns, "Neither trials nor readers has a column")
        try:
            kept = trials.filter(*conditions).select(TRIAL_KEYS)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The trials cannot be filtered so: {error}") from None
        where = " & ".join(map(str, conditions))
        if kept.is_empty():
            raise InputError(f"None of the {trials.height:,} trials meets {where}.")
        counts = {f"The filter {where} left out {{}} trials.": trials.height - kept.height}
        return self.of_trials(kept).did(Step("filter", {"where": where}, counts=counts))

    def summarise(self) -> "Analysis":
        """The study as a result: once it is measured, with its summaries and its report."""
        # By name, as pages stand on studies and not the other way round.
        return resolve_name("readgaze.report.result:analysis_of")(self)

    @public()
    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a study folder with the history, and with all that `analyze` writes if measured."""
        self.summarise().save(folder)

    def with_tables(self, **tables: Any) -> "Study":
        """As `replace`, for steps and models, whose changes outdate nothing."""
        frames = {
            name: checked(table, name)
            for name, table in tables.items()
            if name in SCHEMAS and table is not None and type(table) is not DiskTable
        }
        return self.with_made(**tables | frames)

    def with_made(self, **tables: Table | None) -> "Study":
        """As `with_tables`, unchecked: for what a step made of checked tables, with no NaN."""
        held = {**self.held, **tables}
        return self.having(held={name: table for name, table in held.items() if table is not None})

    def having(self, **fields: Any) -> "Study":
        """A copy with these fields, unchecked."""
        study = copy.copy(self)
        vars(study).update(fields)
        return study

    def with_notes(self, *notes: str) -> "Study":
        return self.having(notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def of_trials(self, trials: pl.DataFrame) -> "Study":
        """Only these trials, and their readers and texts."""
        return next(self.parts([trials]))

    def parts(self, groups: Iterable[pl.DataFrame]) -> Iterator["Study"]:
        """`of_trials` for each group of trials."""
        finders = {}
        for name, table in self.held.items():
            if name not in OPTION_TABLES:
                known = SCHEMAS[name].keys if name in SCHEMAS else TRIAL_KEYS
                keys = [key for key in TRIAL_KEYS if key in known and key in table.columns]
                finders[name] = row_finder(table, keys)
        for trials in groups:
            yield self.with_made(**{name: among(trials) for name, among in finders.items()})

    def did(self, step: Step) -> "Study":
        return self.having(history=(*self.history, step)).with_notes(*step.notes)

    def forgetting(self, names: set[str]) -> "Study":
        """Without these steps in the history, so that what they wrote counts as recorded."""
        steps = [step for step in self.history if step.name in names]
        return self.having(
            history=tuple(step for step in self.history if step not in steps),
            notes=tuple(note for note in self.notes if all(note not in s.notes for s in steps)),
        ).with_tables(**{name: None for step in steps for name in step.tables})

    def undone(self, first: str) -> "Study":
        """Without the work of this step of the pipeline, and of those after it."""
        study = self
        for name in reversed(PIPELINE[PIPELINE.index(first) :]):
            if step := study.step(name):
                study = study.without(step)
        return study

    def without(self, step: Step) -> "Study":
        names = {
            *step.columns,
            *["fixations", "trials"] * (step.name in PIPELINE),
        } & self.held.keys()
        before = undo(step, {name: self.table(name) for name in names})
        return self.with_tables(**before).forgetting({step.name})

    def outdated(self, first: str) -> "Study":
        """As `undone`, but the steps' settings are kept for when they are done again."""
        study = self.undone(first)
        lost = {
            name for step in self.history if step not in study.history for name in step.settings
        }
        kept = {
            name: value for name, value in self.remembered.items() if name in {*lost, "regions"}
        }
        return study.having(settings=kept | dict(self.settings))

    def with_columns_of(self, frame: pl.DataFrame, *tables: str) -> pl.DataFrame:
        """The frame with the columns of these tables, but for the words' boxes.

        A name that the frame has already gets a suffix, as in `group_readers`.
        """
        for name in filter(self.held.__contains__, tables):
            frame = beside(frame, self.columns_of(name, frame), f"_{name}")
        return frame

    def columns_of(self, name: str, frame: pl.DataFrame) -> pl.DataFrame:
        """What `with_columns_of` adds from one table."""
        table, keys = self.table(name), list(SCHEMAS[name].keys)
        left_out = [*keys, *["word", *BOX_COLUMNS] * (name == "words")]
        return taken(table, rows_in(frame, table, keys), left_out)

    def __repr__(self) -> str:
        trials = self.all_trials()
        texts = (trials if self.words is None else self.words)["text"].n_unique()
        head = (
            f"Study: {counted(trials['reader'].n_unique(), 'reader')}, {counted(texts, 'text')}, "
            f"{counted(len(trials), 'trial')}"
        )
        rows = [
            f"  {name:<9} {size:>10,} rows: {', '.join(self.held[name].columns)}"
            for name, size in self.sizes.items()
        ]
        steps = [f"  history: {', '.join(step.name for step in self.history)}"] * bool(self.history)
        return "\n".join([head, *rows, *steps])


def _is_subset(new: Study, old: Study, name: str) -> bool:
    """Whether the new table has only old rows, as far as alignment reads them, and its columns."""
    if name not in _ALIGNED_BY or not (old.step("align") or old.step("detect")):
        return True
    before, after = old.table(name), new.table(name)
    read = [column for column in _ALIGNED_BY[name] if column in before.columns]
    written = {*ALIGNMENT_TYPES, "excluded"}.intersection(before.columns)
    if not {*read, *written} <= set(after.columns):
        return False
    return after.select(read).join(before, on=read, how="anti", nulls_equal=True).is_empty()


class HoldsStudy(Protocol):
    @property
    def study(self) -> Study: ...


Source = Study | HoldsStudy | str | Path | Sequence[str | Path]
"""A study, a result that holds one, or the folders and files to read one from."""
