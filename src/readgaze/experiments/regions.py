"""Which words each region spans, in each trial."""

from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.checks import cast_column, require_columns
from readgaze.core.errors import InputError, warn
from readgaze.core.schema import LABEL, TRIAL_KEYS, WHOLE, WORD_KEYS
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.experiments.labels import ITEM_KEYS, as_key, item_keys, with_our_names
from readgaze.io.region_files import is_region_file, read_region_file
from readgaze.io.stored import option_table
from readgaze.io.tables import RENUMBERED

ENDS = ["first_word", "last_word"]


def with_regions(study: Study, regions: Any) -> tuple[Study, pl.DataFrame | None]:
    """The study with a regions file among its sources, and the regions as they are defined.

    Without any, they are the areas that lay over the recording's words.
    """
    words = study.table("words", needed_for="word measures")
    path = Path(regions) if isinstance(regions, str | Path) else None
    by_position = path is not None and path.is_file() and is_region_file(path)
    has_areas = "areas" in words.columns and words["areas"].count() > 0
    # A DA1 file without sentences has a word for each region of the file that it was read with.
    if path and by_position and has_areas and (words["word"] == "region " + _areas(words)).all():
        if path.resolve() not in map(Path.resolve, study.sources):
            raise InputError(f"The DA1 files were read with other regions. Give {path} as --words.")
        regions = None
    if regions is None and has_areas:
        named = words.select(*WORD_KEYS, region=_areas(words).str.split("|"))
        return study, named.explode("region")
    if by_position:
        study = study.having(sources=(*study.sources, Path(regions)))
        return study, read_region_file(regions, study.trials)
    remembered = regions is study.held.get("regions")
    study, table = option_table(study, "regions", regions)
    if table is None or remembered or "start_line" in table.columns:
        return study, table
    table = with_our_names(table, "text", "region", "word_index", *ENDS, *ITEM_KEYS)
    if "region" not in table.columns and "item" in table.columns:
        if path is None:
            raise InputError("Sentences marked with slashes are read from a file. Give its path.")
        return study, read_region_file(regions, study.trials)
    if RENUMBERED in study.notes:
        raise InputError(
            f"{RENUMBERED} The regions could count either way. Run `readgaze convert`, number "
            "them as its words.csv does, and analyze that folder."
        )
    return study, table


def _areas(words: pl.DataFrame) -> pl.Series:
    return words["areas"].cast(pl.String)


def trial_spans(study: Study, regions: pl.DataFrame) -> pl.DataFrame:
    """The keys of each trial that is measured, with each `region` and its first and last word."""
    words, trials = study.table("words"), study.experimental_trials()
    # Beside an item, a column called text may hold the region's wording.
    labels = regions.get_column("text", default=pl.Series([])).cast(pl.String)
    by_text = "item" not in regions.columns or labels.is_in(words["text"].implode()).any()
    keys = (
        ["text"]
        if by_text
        else [key for key in ITEM_KEYS if regions.get_column(key, default=pl.Series([])).count()]
    )
    places = (
        ["start_line", "start", "end_line", "end"]
        if "start_line" in regions.columns
        else ["word_index"]
        if "word_index" in regions.columns
        else ENDS
    )
    require_columns(regions, "regions", [*keys, "region", *places], " (or item in place of text)")
    types = dict.fromkeys([*keys, "region"], LABEL) | dict.fromkeys(places, WHOLE)
    defined = pl.DataFrame(
        [cast_column(regions[name], kind, "regions") for name, kind in types.items()]
    )
    if "start_line" in places:
        defined = defined.with_columns(regions["words"])
    defined = defined.drop_nulls("region").unique(maintain_order=True)
    if defined.is_empty():
        raise InputError("The regions table names no region.")
    # Names that differ only in case are two regions if one text has both.
    lower = pl.col("region").str.to_lowercase()
    are_two = (pl.col("region").n_unique().over(lower, *keys) > 1).alias("two")
    as_typed = pl.when(pl.col("two").any().over(lower)).then("region")
    usual = as_typed.otherwise(pl.col("region").mode().max().over(lower))
    defined = defined.with_columns(are_two).with_columns(usual).drop("two")
    needed = [*keys, *places[: 2 if len(places) > 1 else 1]]
    _refuse(defined.filter(pl.any_horizontal(pl.col(needed).is_null())), keys, "has an empty cell")

    shown = trials
    if not by_text:
        described = study.with_columns_of(trials, "trials")
        shown, defined = (
            item_keys(described, keys, "regions"),
            defined.with_columns(map(as_key, keys)),
        )
    versions = shown.select(*dict.fromkeys([*keys, "text"])).unique(maintain_order=True)
    spans = versions.join(words, on="text", how="semi").join(
        defined, on=keys, maintain_order="right_left"
    )
    if spans.is_empty() and not study.step("filter"):
        _refuse(defined, keys, f"names {'a text' if by_text else 'an item'} that the study lacks")
    unknown = defined.join(words if by_text else versions, on=keys, how="anti")
    if by_text and len(unknown) and not study.step("filter"):
        warn(
            f"The regions name {counted(unknown['text'].n_unique(), 'text')} that the study lacks "
            f"(first: {unknown['text'][0]!r})."
        )
    if not by_text and len(
        bare := versions.join(defined, on=keys, how="anti", maintain_order="left")
    ):
        warn(
            f"{counted(bare.n_unique(keys), 'item has', 'items have')} no regions (first: "
            f"{_named(bare, keys)})."
        )

    region = [*versions.columns, "region"]
    if "start_line" in places:
        spans = _words_at_characters(spans, words, keys)
    if "word_index" in spans.columns:
        index, listed = pl.col("word_index"), spans
        spans = spans.group_by(region, maintain_order=True).agg(
            first_word=index.min(), last_word=index.max()
        )
        inside = spans.join(words.select(WORD_KEYS), on="text").filter(
            index.is_between("first_word", "last_word")
        )
        gaps = inside.join(listed, on=[*region, "word_index"], how="anti")
        _refuse(gaps, keys, "has a gap; a region's words must follow one another")
    _refuse(spans.filter(spans.select(region).is_duplicated()), keys, "is defined twice")
    for end in ENDS:
        beyond = spans.join(words, left_on=["text", end], right_on=WORD_KEYS, how="anti")
        _refuse(beyond, keys, f"has a {end.replace('_', ' ')} that the words table lacks")
    _refuse(spans.filter(pl.col("first_word") > pl.col("last_word")), keys, "ends before it begins")
    spans = shown.join(spans, on=versions.columns, maintain_order="left_right")
    return spans.select(*TRIAL_KEYS, "region", *ENDS)


def _words_at_characters(spans: pl.DataFrame, words: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A row for each word of each region. An edge inside a word is refused.

    Where the regions' wording is known it must be the text's, and places count its letters, so that
    spacing and line breaks do not matter. Otherwise they count characters, one space between words.
    """
    word, version = pl.col("word"), list(dict.fromkeys([*keys, "text"]))
    if spans["words"].count():
        letters = pl.col("words").str.replace_all(r"\s", "")
        size, length = letters.str.len_chars(), word.str.replace_all(r"\s", "").str.len_chars()
        typed = spans.group_by(version, maintain_order=True).agg(
            pl.first("region"), typed=letters.str.join()
        )
        shown = words.group_by("text").agg(shown=word.str.join().str.replace_all(r"\s", ""))
        other = typed.join(shown, on="text").filter(pl.col("typed") != pl.col("shown"))
        _refuse(other, keys, "is of a sentence that is not the one that was shown")
        spans = spans.with_columns(end=size.cum_sum().over(version))
        spans = spans.with_columns(start=pl.col("end") - size)
        first = length.cum_sum().over("text") - length
    else:
        length, line = word.str.len_chars(), 1_000_000
        numbers = (
            (pl.col("line").rank("dense").over("text") - 1)
            if "line" in words.columns
            else pl.lit(0)
        )
        words = words.with_columns(line=numbers.cast(pl.Int64).fill_null(0))
        first = pl.col("line") * line + (length + 1).cum_sum().over("text", "line") - length - 1
        spans = spans.with_columns(
            start=pl.col("start_line") * line + pl.col("start"),
            end=(pl.col("end_line") * line + pl.col("end")).fill_null(line**2),
        )
    placed = words.select(*WORD_KEYS, first=first, stop=first + length)
    paired = spans.join(placed, on="text", maintain_order="left_right")
    paired = paired.filter(pl.col("first") < pl.col("end"), pl.col("stop") > pl.col("start"))
    cut = paired.filter(pl.col("first") < pl.col("start"))
    _refuse(cut, keys, "starts inside a word. Move its edge to a space")
    return paired.select(*version, "region", "word_index")


def _named(rows: pl.DataFrame, keys: list[str]) -> str:
    return ", ".join(f"{key} {rows[key][0]!r}" for key in keys)


def _refuse(wrong: pl.DataFrame, keys: list[str], fault: str) -> None:
    if not wrong.is_empty():
        raise InputError(f"Region {wrong['region'][0]!r} of {_named(wrong, keys)} {fault}.")
