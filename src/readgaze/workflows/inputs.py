"""Read a command's input, and derive what it lacks: samples, fixations, words, measures."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from readgaze.errors import InputError
from readgaze.events.streams import with_one_stream
from readgaze.formats.read import read
from readgaze.study.study import Study

Source = Study | str | Path | Sequence[str | Path]


def as_study(source: Source) -> Study:
    """The study itself, or the one that a folder or files hold."""
    if isinstance(source, Study):
        return source
    if isinstance(source, str | Path):
        return read(source)
    if hasattr(source, "columns") or not isinstance(source, Iterable):
        raise InputError(
            f"Found {type(source).__name__} where a Study or paths belong. Of a result of "
            "analyze, give result.study; of tables, Study(words=..., fixations=...)."
        )
    return read(*source)


def with_fixations(study: Study) -> Study:
    """The study with one stream of fixations."""
    study = with_one_stream(study)
    study.table("fixations", needed_for="this command")
    return study


def with_assignment(study: Study, min_quality: float | None = None) -> Study:
    """The study with a `word_index` for its fixations: the one it came with, or else aligned."""
    from readgaze.align.align import MIN_QUALITY, align
    from readgaze.measures.reading_start import exclude_before_reading

    study = with_fixations(study)
    columns = set(study.table("fixations").columns)
    if {"word_index", "excluded"} <= columns and {"recorded_word_index", "confidence"} & columns:
        return study
    study = align(
        study,
        method="keep" if "word_index" in columns else "drift",
        min_quality=MIN_QUALITY if min_quality is None else min_quality,
    )
    return study.replace(fixations=exclude_before_reading(study.table("fixations")))


def with_measures(study: Study) -> Study:
    """The study with word measures: those it came with, or else from its fixations."""
    from readgaze.measures.words import word_measures

    if study.measures is not None:
        return study
    study = with_assignment(study)
    return study.replace(measures=word_measures(study))
