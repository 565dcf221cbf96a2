"""Check a table's word numbers against whatever else it says of its words."""

import re

import polars as pl

from readgaze.core.errors import InputError
from readgaze.core.schema import TRIAL_KEYS, WORD_KEYS

_LABELS = re.compile(r"word|(word|ia|aoi)[\W_]?(label|text|string)|token", re.IGNORECASE)
_OF_ANOTHER_WORD = re.compile(r"prev|next|before|after|plus|minus|spill|launch|\d", re.IGNORECASE)
_AGREEMENT_NEEDED = 0.8
_SHIFTS = (0, 1, -1)
_FEW = 5


def bare(name: str) -> pl.Expr:
    """A word without what programs write differently: letter case, punctuation and spaces."""
    return pl.col(name).str.to_lowercase().str.replace_all(r"[\W_]", "")


def word_shift(table: pl.DataFrame, words: pl.DataFrame, name: str) -> int:
    """What to add to `word_index` for it to count as the words do. Refuse it if nothing fits."""
    if "word_index" not in table.columns or table["word_index"].count() == 0:
        return 0
    texts = [column for column in table.columns if table[column].dtype == pl.String]
    label = next(filter(_LABELS.fullmatch, texts), None)
    rows = table.select(*TRIAL_KEYS, "word_index", pl.col("^x$"), label=label or pl.lit(None))
    rows = rows.drop_nulls("word_index").filter(pl.col("text").is_in(words["text"].implode()))
    if rows.is_empty():
        return 0
    # A label that never changes within a trial is its target word.
    if label and rows.n_unique([*TRIAL_KEYS, "label"]) > rows.n_unique(TRIAL_KEYS):
        return _by_labels(rows.drop_nulls("label"), words, name)
    if "x" in rows.columns and "left" in words.columns:
        return 0 if "x_corrected" in table.columns else _by_boxes(rows, words, name)
    _check_range(rows, words, name)
    _check_other_columns(table.drop_nulls("word_index").head(20_000), words, name)
    return 0


def _check_other_columns(table: pl.DataFrame, words: pl.DataFrame, name: str) -> None:
    """Refuse numbers that a column of lines, or of words under a name of its own, contradicts."""
    table = table.join(words, on="text", how="semi")
    if "line" in table.columns and "line" in words.columns and table["line"].dtype.is_numeric():
        both = table.select(*WORD_KEYS, said="line").join(words, on=WORD_KEYS)
        # Either may count its lines from 0.
        apart = both.select(pl.col("said") - pl.col("line")).to_series().drop_nulls()
        if len(apart) >= 2 * _FEW and (apart.unique_counts() < len(apart) / 2).all():
            raise InputError(
                f"By its column line, the {name} table does not number its words as the words "
                "table does. Count word_index through each text, not anew on each line."
            )
    fitting: dict[int, str] = {}
    for column in table.select(pl.col(pl.String)).drop(TRIAL_KEYS, strict=False):
        if column.n_unique() < _FEW or _OF_ANOTHER_WORD.search(column.name):
            continue
        rows = table.select(*WORD_KEYS, label=column).unique()
        for shift in _SHIFTS:
            if _joined(rows, words, shift).select(_agrees().mean()).item() > _AGREEMENT_NEEDED:
                fitting[shift] = column.name
    for shift, label in fitting.items() if 0 not in fitting else ():
        raise InputError(
            f"By its column {label}, the {name} table counts word_index from {1 - shift}, and the "
            f"words table from 1. If {label} is the word that was read, name it word."
        )


def _agrees() -> pl.Expr:
    return (bare("label") == bare("word")).fill_null(False)


def _joined(rows: pl.DataFrame, words: pl.DataFrame, shift: int) -> pl.DataFrame:
    moved = rows.with_columns(pl.col("word_index") + shift)
    known = words.select(*WORD_KEYS, "word", pl.col("^(left|right)$"))
    return moved.join(known, on=WORD_KEYS, how="left", maintain_order="left")


def _by_labels(rows: pl.DataFrame, words: pl.DataFrame, name: str) -> int:
    pairs = rows.select(*WORD_KEYS, "label").unique(maintain_order=True).filter(bare("label") != "")
    agrees = _agrees()
    # The numbers of no word, such as -1, have no label to fit.
    pairs = pairs.filter(pl.col("word_index") >= 0)
    misfits = []
    for shift in _SHIFTS:
        both = _joined(pairs, words, shift)
        wrong = (~agrees).sum().over("text")
        allowed = (pl.len().over("text") * (1 - _AGREEMENT_NEEDED)).clip(lower_bound=1 - abs(shift))
        misfit = wrong > allowed
        if "x" not in rows.columns and not both.select(agrees.all()).item():
            # Another spelling does no harm, but a neighbour's word shows that the count slipped.
            near = (_joined(pairs, words, shift + by).select(agrees).to_series() for by in (1, -1))
            misfit |= (~agrees & pl.any_horizontal(near)).sum().over("text") > 1
        misfits.append(both.filter(~agrees & misfit))
        if misfits[-1].is_empty():
            return shift
    text, number, label, word = misfits[0].select(*WORD_KEYS, "label", "word").row(0)
    raise InputError(
        f"In the {name} table, word {number} of text {text} is {label!r}, but in the words table "
        f"it is {'missing' if word is None else repr(word)}, and more differ. Give the words that "
        "were read, numbered alike in both tables."
    )


def _by_boxes(rows: pl.DataFrame, words: pl.DataFrame, name: str) -> int:
    """Each reader is looked at too, as one reader's file may come from another script."""
    rows = rows.gather_every(1 + rows.height // 50_000)

    def inside(shift: int) -> pl.Series:
        found = _joined(rows, words, shift).select(pl.col("x").is_between("left", "right"))
        return found.to_series().fill_null(False).alias(str(shift))

    def misses(shift: int) -> pl.Expr:
        return (pl.mean(str(shift)) < 0.3) & (pl.len() >= 2 * _FEW)

    def fits(shift: int) -> pl.Expr:
        return pl.mean(str(shift)) > _AGREEMENT_NEEDED

    hits = pl.DataFrame([rows["reader"], inside(0)])
    by_reader = hits.group_by("reader").agg(misses(0))
    if not by_reader["0"].any() and not hits.select(misses(0)).item():
        return 0
    hits = hits.hstack([inside(1), inside(-1)])
    usual = next((by for by in (1, -1) if hits.select(misses(0) & fits(by)).item()), 0)
    odd = misses(usual) & pl.any_horizontal(map(fits, _SHIFTS))
    for reader, _ in hits.group_by("reader").agg(odd=odd).filter("odd").sort("reader").rows():
        raise InputError(
            f"By their positions, the word numbers of reader {reader} in the {name} table are off "
            "by one from those of the others. Number them alike."
        )
    return usual


def _check_range(rows: pl.DataFrame, words: pl.DataFrame, name: str) -> None:
    number = pl.col("word_index")
    ends = words.group_by("text").agg(first=number.min(), last=number.max())
    reach = rows.group_by("text").agg(low=number.min(), high=number.max()).join(ends, on="text")
    if ((reach["first"] <= reach["low"]) & (reach["high"] <= reach["last"])).all():
        return
    used = rows.select(WORD_KEYS).unique().join(ends, on="text")
    before, first, last, after, beyond = used.select(
        before=(number == pl.col("first") - 1).any(),
        first=(number == pl.col("first")).any(),
        last=(number == pl.col("last")).any(),
        after=(number == pl.col("last") + 1).any(),
        beyond=number.filter(number > pl.col("last")).n_unique(),
    ).row(0)
    if used.height >= _FEW and ((before and not last) or (after and not first)):
        raise InputError(
            f"The {name} table numbers its words from one {'less' if before else 'more'} than the "
            "words table does, it seems: it has a number that no word has, and never the "
            f"{'last' if before else 'first'} word's. Number them alike, and leave word_index "
            "empty for no word."
        )
    # One reader's file may come from another script.
    zeros = (
        rows.join(ends, on="text")
        .group_by("reader", "text", maintain_order=True)
        .agg(before=(number == pl.col("first") - 1).any(), last=(number == pl.col("last")).any())
    )
    by_reader = zeros.group_by("reader", maintain_order=True).agg(
        pl.mean("before", "last"), n=pl.len()
    )
    shifted = by_reader.filter(pl.col("n") > 2, pl.col("before") > 0.5, last=0)
    if shifted.height and by_reader["before"].min() == 0:
        raise InputError(
            f"In the {name} table, reader {shifted['reader'][0]} counts words from one less than "
            "the others do, it seems. Number them alike, and leave word_index empty for no word."
        )
    if beyond >= _FEW and used.select((number > pl.col("last")).mean()).item() > 0.2:
        text, last = used.filter(number > pl.col("last")).sort("text").select("text", "last").row(0)
        raise InputError(
            f"The {name} table has many word numbers beyond the end of their text: {text} ends "
            f"with word {last}. Number the words of each text as the words table does."
        )


def check_word_numbers(table: pl.DataFrame, words: pl.DataFrame, name: str) -> None:
    if shift := word_shift(table, words, name):
        raise InputError(
            f"By its words or positions, the {name} table counts word_index from {1 - shift}, and "
            f"the words table from 1. {'Add' if shift > 0 else 'Subtract'} 1."
        )
