"""Check each join of two files against whatever else both of them say."""

from difflib import SequenceMatcher
from itertools import combinations

import polars as pl

from readgaze.core.arrays import by_first_appearance
from readgaze.core.errors import InputError
from readgaze.core.schema import SCHEMAS, TRIAL_KEYS, WORD_KEYS
from readgaze.core.word_checks import bare, word_shift
from readgaze.core.wording import counted
from readgaze.io.numbers import inferred
from readgaze.io.parts import OF_TRIALS, TRIAL, Part
from readgaze.io.sheets import simplified
from readgaze.io.texts import matching_labels

_SHORT_FOR = {"cond": "condition", "itemid": "item", "itemnr": "item", "stim": "stimulus"}
_IDS = {"trial_id": "TRIALIDs", "trial_variable": "variable trial"}
_OF_THE_SENTENCE = ("sentence", "document", "language")


def match_listed_trials(parts: list[Part]) -> None:
    """Give a user's tables of trials and readers the readers and trial numbers of the gaze."""
    gaze = [part for part in parts if part.has_gaze]
    lists = [part for part in parts if part.plain and part.tables.keys() & {"trials", "readers"}]
    if not gaze or not lists:
        return
    readers = {reader for part in gaze for reader in part.readers}
    for part in lists:
        ((name, table),) = part.tables.items()
        part.tables[name] = table.with_columns(_spelt_as(table["reader"], readers))
        if name == "trials" and not part.stored:
            _rekey(part, gaze)
            _keep_item_apart(part, gaze)


def _spelt_as(labels: pl.Series, known: set[str]) -> pl.Series:
    by_lower = {name.lower(): name for name in known.difference(labels)}
    return labels.replace({x: by_lower.get(x.lower(), x) for x in set(labels) - known})


def _keep_item_apart(listed: Part, gaze: list[Part]) -> None:
    """Beside gaze that names its texts otherwise, a column such as item is one more variable."""
    name, table = listed.columns.get("text", "text"), listed.tables["trials"]
    if name == "text" or any(part.columns.get("text", name) == name for part in gaze):
        return
    texts = pl.concat(_describing(part)[0]["text"].unique() for part in gaze).unique()
    if matching_labels(table["text"], texts.to_list()).count() == 0:
        listed.tables["trials"] = table.with_columns(inferred(table["text"])).rename({"text": name})
        del listed.columns["text"]
        listed.notes.append(f"The {name} of {listed.path.name} names no text, and keeps its name.")


def _rekey(listed: Part, gaze: list[Part]) -> None:
    """A column of one name on both sides is their key, whatever else numbers the trials."""
    table, key = listed.tables["trials"], listed.columns["trial"]
    theirs = {part.columns.get("trial", "trial") for part in gaze}
    if key in theirs:
        return
    ours = "trial_label" if listed.named_trials else "trial"
    if len(theirs) == 1 and (other := theirs.pop()) != "trial" and other in table.columns:
        known = [
            _variables(part, []).with_columns(
                key=pl.col("trial_label" if part.named_trials else "trial").cast(pl.String)
            )
            for part in gaze
        ]
        key = ours = other
    else:
        known = []
        for part in gaze:
            columns = [column for table in _describing(part) for column in table.columns]
            alike = (
                x for x in columns if x == key or simplified(x) == simplified(key) == "trialid"
            )
            if key != "trial" and (name := next(alike, None)):
                known.append(_variables(part, [name]).with_columns(key=_value(name)))
    if not known:
        return
    keys = pl.concat([frame.select(*TRIAL, pl.col("key").cast(pl.String)) for frame in known])
    keys = keys.with_columns(key=_value("key")).unique(maintain_order=True)
    table = table.with_columns(key=_value(ours)).drop("trial", "trial_label", strict=False)
    matched = keys.join(table, on=["reader", "key"], maintain_order="left").drop("key")
    if matched.is_empty():
        raise InputError(
            f"No row of {listed.path} has the reader and {key} of a recorded trial, such as "
            f"{keys['reader'][0]} and {keys['key'][0]}. To go by the order of the trials, name "
            "the column trial."
        )
    if unused := table.height - table.join(keys, on=["reader", "key"], how="semi").height:
        if _are_off_by_one(table.select("reader", "key"), keys.select("reader", "key")):
            raise InputError(
                f"{listed.path} and the recordings count {key} from different numbers, so each "
                "trial could get another's conditions. Number them alike."
            )
        listed.warnings.append(
            f"{listed.path}: {counted(unused, 'row is', 'rows are')} of no recorded trial."
        )
    listed.notes.append(f"{listed.path.name} is joined to the trials by {key}.")
    listed.tables["trials"], listed.named_trials, listed.rekeyed = matched, False, True


def _are_off_by_one(listed: pl.DataFrame, recorded: pl.DataFrame) -> bool:
    """Whether more of the keys would match if they were all 1 more, or all 1 less."""
    ours, theirs = (
        side.with_columns(pl.col("key").cast(pl.Int64, strict=False)) for side in (listed, recorded)
    )
    moved = (ours.with_columns(pl.col("key") + shift) for shift in (0, 1, -1))
    same, *shifted = (side.join(theirs, on=side.columns, how="semi").height for side in moved)
    return max(shifted) > same and max(shifted) == min(ours.height, theirs.unique().height)


def _describing(part: Part) -> list[pl.DataFrame]:
    names = ["trials"] if "trials" in part.tables else OF_TRIALS
    return [part.tables[name] for name in names if name in part.tables]


def _variables(part: Part, names: list[str]) -> pl.DataFrame:
    """A row for each trial, with those of the columns that never change within one."""
    table = _describing(part)[0]
    if "trials" in part.tables:
        return table
    names = [name for name in dict.fromkeys([*names, "trial_label"]) if name in table.columns]
    distinct = table.select(*TRIAL, *names).unique(maintain_order=True)
    trials = distinct.n_unique(TRIAL)
    steady = [name for name in names if distinct.n_unique([*TRIAL, name]) == trials]
    return distinct.unique(TRIAL, maintain_order=True).with_columns(
        pl.lit(None, pl.String).alias(name) for name in names if name not in steady
    )


def _value(name: str) -> pl.Expr:
    """As text, without what spreadsheets change: 007, 7 and 7.0 are one, as are TRUE and true."""
    text = pl.col(name).cast(pl.String).str.strip_chars().str.to_lowercase()
    return text.str.replace(r"^0*(\d+?)(\.0+)?$", "$1")


def check_trials_agree(parts: list[Part]) -> None:
    """Two files that describe the same trial must not tell of different ones."""
    parts = [part for part in parts if _describing(part) and not part.stored]
    lists = [part for part in parts if not part.has_gaze or part.shown is not None]
    by_reader: dict[str, list[Part]] = {}
    for part in parts if lists else []:
        for reader in _describing(part)[0]["reader"].unique(maintain_order=True):
            by_reader.setdefault(reader, []).append(part)
    pairs = (pair for group in by_reader.values() for pair in combinations(group, 2))
    unconfirmed = set()
    for first, second in dict.fromkeys(pairs):
        if listing := [part for part in (first, second) if part in lists]:
            listed = min(listing, key=lambda part: part.has_gaze)
            other = second if listed is first else first
            if not _check_pair(listed, other):
                unconfirmed.add((listed, other))
    for reader, group in by_reader.items():
        for listed in (part for part in group if not part.has_gaze and part.plain):
            counted = [p for p in group if p.numbered_here and (listed, p) in unconfirmed]
            if counted and "trials" in listed.tables:
                _check_places(listed, reader, [p for p in group if p.numbered_here])
    unlisted = [name for name, group in by_reader.items() if all(p.has_gaze for p in group)]
    for listed in (part for part in lists if part.plain and unlisted):
        alone = [len(group) == 1 for group in by_reader.values() if listed in group]
        if any(alone):
            fault = f"{listed.path} {'has none' if all(alone) else 'lacks some'} of the readers"
            advice = f"such as {unlisted[0]!r}. Give both the same labels: 007 is not 7."
            if all(alone):
                raise InputError(f"{fault} of the gaze, {advice}")
            listed.warnings.append(f"{fault} of the gaze, {advice}")


def _meaning(name: str) -> str:
    return _SHORT_FOR.get(simplified(name), simplified(name))


def _namesakes_by_value(listed: pl.DataFrame, recorded: pl.DataFrame) -> dict[str, str]:
    """Columns that give each trial a label of its own, from one set of labels on both sides."""
    listed = listed.join(recorded, on="reader", how="semi")

    def labels(table: pl.DataFrame) -> dict[str, frozenset[str]]:
        return {
            column.name: frozenset(column)
            for column in table.select(pl.col(pl.String))
            if column.drop_nulls().n_unique() == len(column) > 3
            and not column.str.contains(r"^[\d.]*$").any()
        }

    ours, theirs = labels(listed), labels(recorded)
    # Of two such columns, one may be the prime, or the next trial's item.
    both = [*ours.values(), *theirs.values()]
    return {
        name: other
        for name, values in ours.items()
        for other in theirs
        if theirs[other] == values and both.count(values) == 2
    }


def _check_pair(listed: Part, other: Part) -> bool:
    """Whether anything but the trials' numbers shows that the two fit."""
    table = _describing(listed)[0]
    columns = set(_describing(other)[0].columns) - set(SCHEMAS["measures"].optional)
    by_meaning = {_meaning(name): name for name in sorted(columns)}
    names = {
        name: name if name in columns else by_meaning[_meaning(name)]
        for name in table.columns
        if _meaning(name) in by_meaning and _meaning(name) not in TRIAL
    }
    if "trials" in listed.tables and "trials" in other.tables and not listed.rekeyed:
        names = _namesakes_by_value(table, other.tables["trials"]) | names
    # A column that was taken for the text may be a variable of the recording.
    if "text" in listed.columns and (item := by_meaning.get(_meaning(listed.columns["text"]))):
        names["text"] = item
    ours = _variables(listed, list(names)).select(*TRIAL, *map(_value, names))
    theirs = _variables(other, list(names.values()))
    theirs = theirs.select(*TRIAL, *(_value(name).alias(key) for key, name in names.items()))
    ours = ours.join(theirs, on="reader", how="semi")
    theirs = theirs.join(ours, on="reader", how="semi")

    confirmed = listed.rekeyed
    for name in names:
        known = ours[name].drop_nulls().unique().to_list()
        spelt = theirs.select(*TRIAL, theirs=matching_labels(theirs[name], known)).drop_nulls()
        both = spelt.join(ours.drop_nulls(name), on=TRIAL, maintain_order="left")
        # Values of another kind altogether replace the recording's. A trial may have several rows.
        wrong = both.filter(~(pl.col("theirs") == pl.col(name)).any().over(TRIAL))
        if wrong.height:
            reader, trial, said, given = wrong.select(*TRIAL, "theirs", name).row(0)
            raise InputError(
                f"For trial {trial} of reader {reader}, {names[name]} is {given!r} in "
                f"{listed.path}, but {said!r} in {other.path}. Number the trials alike in both: "
                "a recording's count from 1, in the order in which they were shown."
            )
        confirmed |= both[name].n_unique() > 1
    if not confirmed and not ours.is_empty():
        _check_numbering(listed, ours, other, theirs)
    return confirmed


def _check_numbering(listed: Part, ours: pl.DataFrame, other: Part, theirs: pl.DataFrame) -> None:
    """Of two files that have nothing in common but the trials' numbers."""
    ends = [
        side.select(low=pl.min("trial"), high=pl.max("trial")).row(0) for side in (ours, theirs)
    ]
    if (ends[0][0] == 0) != (ends[1][0] == 0) and ends[0][1] != ends[1][1]:
        zero, one = (listed, other) if ends[0][0] == 0 else (other, listed)
        raise InputError(
            f"{zero.path} counts its trials from 0, and {one.path} does not, so each could get "
            "another's conditions. Number them alike: a recording's count from 1."
        )
    if (listed.guessed_trials or other.guessed_trials) and ours.height != theirs.height:
        raise InputError(
            f"{listed.path} has {counted(ours.height, 'trial')} and {other.path} {theirs.height}, "
            f"and no TRIAL_INDEX tells which are which. Export them again with that column."
        )
    if listed.has_gaze or listed.rekeyed:
        return
    recorded, key = other.tables.get("trials", theirs), listed.columns.get("trial", "trial")
    for name in filter(recorded.columns.__contains__, _IDS):
        numbers = ours["trial"]
        rows = recorded.select(*TRIAL, id=pl.col(name).cast(pl.Int64, strict=False)).drop_nulls()
        ids = rows["id"]
        steps = rows.sort(TRIAL).select(pl.col("id").diff().over("reader"))["id"]
        # Ids that start again, after the practice or in a block, are fewer than the places.
        has_the_places = set(numbers) == set(recorded["trial"]) > set(ids)
        shared = len(set(numbers) & set(ids))
        # Shuffled ids are the numbers of the places too, so a list in their order fits both.
        fits = shared in (numbers.n_unique(), ids.n_unique()) and shared > 0.7 * numbers.n_unique()
        if fits and (steps < 0).any() and not has_the_places and simplified(key) != "trialindex":
            advice = (
                "name it trial_id"
                if name == "trial_id"
                else f"give --columns trial={name} and name it so"
            )
            raise InputError(
                f"The column {key} of {listed.path} may have the {_IDS[name]} of {other.path}, "
                f"which come in another order than 1, 2, 3. If so, {advice}. If it counts "
                "the trials in the order in which they were shown, name it trial_index."
            )


def _check_places(listed: Part, reader: str, recordings: list[Part]) -> None:
    """A list that ends elsewhere than the recording may count without practice or repeats."""
    tables = (_describing(part)[0].filter(reader=reader) for part in recordings)
    recorded = pl.concat(
        (table.select("trial", pl.col("^trial_id$").cast(pl.String)) for table in tables),
        how="diagonal",
    ).unique("trial", maintain_order=True)
    numbers = listed.tables["trials"].filter(reader=reader)["trial"]
    ours, theirs = numbers.sort()[-1], recorded["trial"].sort()[-1]
    if ours == theirs:
        return
    if ours > theirs and "trial_id" in recorded.columns:
        # A session that was broken off has lost no trial on the way if its ids count on.
        ids = recorded["trial_id"].cast(pl.Int64, strict=False)
        if any(ids.eq_missing(recorded["trial"] - first).all() for first in (0, 1)):
            return
    raise InputError(
        f"{listed.path} lists the trials of reader {reader} up to {ours}, and "
        f"{recordings[0].path} has {theirs}, so each could get another's conditions. List every "
        "recorded trial, with practice, repeats and pages, or add a column that the recording "
        "has too, such as trial_id."
    )


def check_slips(part: Part, words: pl.DataFrame) -> None:
    """A mistyped label in one row would take a word, or a fixation, out of its text."""
    text, number = pl.col("text"), pl.col("word_index")
    between = (text.shift() == text.shift(-1)) & (text != text.shift())
    for name in part.tables.keys() & {"words", "fixations", "measures"}:
        if name == "words":
            slip = (number.diff() == 1) & (number.diff(-1) == -1) & (pl.len().over(text) == 1)
        else:
            slip = ~text.is_in(words["text"].unique().implode()) & (pl.col("trial").diff() == 0)
        slips = part.tables[name].select(text, usual=text.shift(), slip=between & slip)
        for label, usual, _ in slips.filter("slip").unique(maintain_order=True).head(100).rows():
            if name == "words" or SequenceMatcher(None, label, usual).ratio() > 0.7:
                raise InputError(
                    f"{part.path} has one row of the text {label!r} amid those of {usual!r}. "
                    "Spell it one way, or remove the row."
                )


def number_as_the_words(part: Part, words: pl.DataFrame) -> None:
    """Bring the word numbers of a user's fixations or measures to those of the words."""
    for name in part.tables.keys() & {"fixations", "measures"}:
        table = part.tables[name]
        if "word_index" not in table.columns:
            continue
        if "given_index" in words.columns:
            if "x" not in table.columns:
                raise InputError(
                    f"{part.path} numbers words, but the words table has characters or parts of "
                    "words, which were joined. Give x and y, or a table with a row for each word."
                )
            part.tables[name] = table.rename({"word_index": "given_index"})
        elif shift := word_shift(table, words, name):
            part.tables[name] = table.with_columns(pl.col("word_index") + shift)
            part.notes.append(
                f"By their words or positions, the word numbers in {part.path.name} were off by "
                f"{-shift}, which was mended."
            )


def as_they_were_measured(words: pl.DataFrame, part: Part, labels: pl.DataFrame) -> pl.DataFrame:
    """A file of measures names its words. Another file's boxes stay only where the words agree."""
    assert part.shown is not None
    measured = part.shown.select(*TRIAL, "word_index", measured="word")
    measured = measured.join(labels.select(TRIAL_KEYS), on=TRIAL, maintain_order="left")
    measured = measured.drop(TRIAL).unique(WORD_KEYS, keep="first", maintain_order=True)
    agrees = (bare("measured").fill_null("") == bare("word").fill_null("")) & pl.col("known")
    both = measured.join(
        words.with_columns(known=True), on=WORD_KEYS, how="left", maintain_order="left"
    ).with_columns(agrees=agrees.fill_null(False))
    wrong, compared = both.filter(~pl.col("agrees")), both.filter("known")
    if wrong.is_empty():
        return words
    if 2 * compared["agrees"].sum() < compared.height:
        first = wrong.filter("known").row(0, named=True)
        raise InputError(
            f"{part.path} is of other words than the words table: word {first['word_index']} of "
            f"text {first['text']} is {first['measured']!r} there, and {first['word']!r} in the "
            "table. Give the words of these texts, or none."
        )
    part.warnings.append(
        f"{part.path}: the words table lacks {wrong.height:,} of its words, or has others in their "
        "place. They are taken from this file, and have no boxes."
    )
    added = wrong.select(*WORD_KEYS, word="measured")
    whole = pl.concat([words, added], how="diagonal_relaxed")
    whole = whole.unique(WORD_KEYS, keep="last", maintain_order=True)
    shared = pl.col([name for name in _OF_THE_SENTENCE if name in words.columns])
    return by_first_appearance(whole, "text", "word_index").with_columns(
        shared.forward_fill().backward_fill().over("text")
    )
