"""Work on a study reader by reader. A reader's results depend on that reader's data alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from readgaze.core.disk import DiskTable, Table, in_memory, runs_of, stacked, whole_groups
from readgaze.core.sharing import sharing
from readgaze.core.study import OPTION_TABLES, Study
from readgaze.core.workers import on_cluster, parallel_stream

# Readers with little data share a job, which costs a tenth of a second however small it is.
ROWS_PER_JOB = {"fixations": 100_000, "measures": 200_000, "samples": 4_000_000}
_JOBS_WORTH_PROCESSES = 8


def reader_groups(study: Study, alone: bool = False) -> list[pl.DataFrame]:
    """The study's trials in groups of whole readers, each of a size that fits in little memory."""
    trials = study.all_trials()
    loads = trials.select("reader").unique(maintain_order=True).with_columns(load=0.0)
    for name in ROWS_PER_JOB.keys() & study.held.keys():
        rows = runs_of(study.held[name]).group_by("reader").agg(pl.sum("rows"))
        loads = loads.join(rows, on="reader", how="left", maintain_order="left").select(
            "reader", load=pl.max_horizontal("load", pl.col("rows") / ROWS_PER_JOB[name])
        )
    groups = whole_groups(loads[["reader"]], loads["load"], 0 if alone else 1)
    return [
        trials.join(loads[some], on="reader", how="semi", maintain_order="left") for some in groups
    ]


def _is_small(study: Study) -> bool:
    """Whether the sizes of its tables alone show that it is one group."""
    return sum(study.sizes.get(name, 0) / rows for name, rows in ROWS_PER_JOB.items()) < 1


def reader_parts(study: Study) -> Iterator[Study]:
    """The study, a group of readers at a time."""
    groups = [] if _is_small(study) else reader_groups(study)
    return study.parts(groups) if len(groups) > 1 else iter([study])


def by_reader(study: Study, description: str, *steps: Callable[[Study], Study]) -> Study:
    """Run the steps in a row on each group of readers, on all workers, and join the results.

    The steps must pickle, and may change only tables of trials other than samples and messages.
    """
    alone = on_cluster()
    groups = [] if _is_small(study) and not alone else reader_groups(study, alone)
    if len(groups) < 2 and not (groups and alone):
        return _in_a_row(steps, study)
    # Only the first part carries the counts of earlier steps, so that they add up to themselves.
    blank = tuple(replace(step, counts={}) for step in study.history)
    results = parallel_stream(
        partial(_job, steps),
        (part.having(history=blank) if n else part for n, part in enumerate(study.parts(groups))),
        description,
        threads=len(groups) < _JOBS_WORTH_PROCESSES and not alone,
        total=len(groups),
    )
    parts = list(results)
    held = {name: table for name, table in study.held.items() if not _is_joined(name, table)}
    for name in dict.fromkeys(name for part in parts for name in part.held):
        tables = [part.held[name] for part in parts if name in part.held]
        held[name] = stacked(tables)
        if name in ("fixations", "trials") and name in study.held:
            held[name] = _in_first_order(held[name], study.held[name], groups)
    joined = study.forgetting({step.name for step in study.history}).having(held=held)
    for alike in zip(*(part.history for part in parts), strict=True):
        columns = {
            table: tuple(dict.fromkeys(n for one in alike for n in one.columns.get(table, ())))
            for step in alike
            for table in step.columns
        }
        counts = sum((Counter(step.counts) for step in alike), Counter[str]())
        joined = joined.did(replace(alike[0], columns=columns, counts=dict(counts)))
    return joined


def _in_a_row(steps: Sequence[Callable[[Study], Study]], study: Study) -> Study:
    with sharing():
        for step in steps:
            study = step(study)
    return study


def _job(steps: Sequence[Callable[[Study], Study]], part: Study) -> Study:
    """Only what has to be joined comes back, and the large tables by way of the disk."""
    done = _in_a_row(steps, part)
    held = {
        name: DiskTable.of(table)
        if isinstance(table, pl.DataFrame) and table.height > 2 * len(runs_of(table))
        else table
        for name, table in done.held.items()
        if _is_joined(name, table)
    }
    return done.having(held=held, corrections=None, corrections_read=None)


def _is_joined(name: str, table: Table) -> bool:
    return (
        name not in ("words", "readers", "samples", "messages", *OPTION_TABLES)
        and "trial" in table.columns
    )


def _in_first_order(table: Table, first: Table, groups: list[pl.DataFrame]) -> Table:
    """Where the groups' rows took turns in the first table, they do so again."""
    runs = runs_of(first)
    numbers = {reader: n for n, group in enumerate(groups) for reader in group["reader"].unique()}
    group = runs["reader"].replace_strict(numbers, return_dtype=pl.Int64)
    if group.is_sorted() or len(table) != len(first):
        return table
    order = np.argsort(np.repeat(group.to_numpy(), runs["rows"]), kind="stable")
    return in_memory(table)[np.argsort(order)]
