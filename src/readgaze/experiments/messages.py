"""What the trials' messages say: answers to questions, and display changes."""

import re

import polars as pl

from readgaze.core import exclusions
from readgaze.core.boxes import has_boxes
from readgaze.core.disk import in_chunks
from readgaze.core.errors import warn
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.experiments.options import Experiment, Labelling

# Variables are written when the trial is over, so their time says nothing.
_VARIABLE = r"^(!V TRIAL_VAR|var)\s"
_FEWEST_FOR_OTHER_CODES = 5


def named_messages(study: Study, **names: str) -> pl.DataFrame:
    """These messages in their order, each with the rest of it in the column of its key.

    A name is the message's first words, and `*` stands for any text.
    """
    patterns = {key: _pattern(name) for key, name in names.items()}
    message, table = pl.col("message"), study.held["messages"]
    return pl.concat(
        chunk.filter(message.str.contains("|".join(patterns.values()))).select(
            *TRIAL_KEYS,
            time=pl.when(~message.str.contains(_VARIABLE)).then("time"),
            **{key: message.str.extract(one).str.strip_chars() for key, one in patterns.items()},
        )
        for chunk in ([table] if isinstance(table, pl.DataFrame) else in_chunks(table))
    )


def _pattern(name: str) -> str:
    words = (".*?".join(map(re.escape, word.split("*"))) for word in name.split())
    return "^" + r"\s+".join(words) + r"(?:[\s:=]+|$)(.*)"


def answers(study: Study, trials: pl.DataFrame, options: Labelling) -> pl.DataFrame:
    """Each question: its sentence's keys, `correct`, `answer_time`, and whether it `counts`.

    A question is asked in its sentence's trial, or in a trial that follows and is not measured.
    """
    said = named_messages(study, answer=options.answer_message, response=options.response_message)
    said = said.with_columns(pl.col("answer", "response").str.to_lowercase())
    optional = {"item": None, "trial_role": "experimental", "text_onset": None, "text_end": None}
    trials = trials.sort("reader", "trial").select(
        *TRIAL_KEYS,
        *(name if name in trials else pl.lit(x).alias(name) for name, x in optional.items()),
    )
    asks = pl.struct(TRIAL_KEYS).is_in(said.drop_nulls("answer")[TRIAL_KEYS].to_struct().implode())
    role = pl.col("trial_role")
    # Where the sentences' trials hold their own questions, so do those of the fillers.
    apart = ~(asks & (role == "experimental")).any().over("reader")
    trials = trials.with_columns(follows=(role == "question") | (asks & (role == "other") & apart))

    def of_sentence(name: str) -> pl.Expr:
        return pl.when(~pl.col("follows")).then(name).forward_fill().over("reader")

    trials = trials.with_columns(
        sentence=of_sentence("trial"),
        sentence_text=of_sentence("text"),
        counts=of_sentence("trial_role") != "practice",
        text_end=pl.when(~pl.col("follows")).then(pl.col("text_end").cast(pl.Float64)),
    )
    # A question whose sentence was lost must not go to the sentence before.
    trials = trials.filter(pl.col("item").eq_missing(of_sentence("item"))).drop_nulls("sentence")
    time, end = pl.col("response_time"), pl.col("text_end")
    shown = pl.max_horizontal("time", "text_onset", pl.when(end < time).then(end))
    return _questions(said.join(trials, on=TRIAL_KEYS, maintain_order="left")).select(
        "reader",
        trial="sentence",
        text="sentence_text",
        correct=(pl.col("response") == pl.col("answer")).cast(pl.Int64),
        answer_time=pl.when(time >= shown).then(time - shown),
        counts="counts",
    )


def _questions(said: pl.DataFrame) -> pl.DataFrame:
    """The messages that give a right answer, each with its `response` and `response_time`."""
    is_answer, trial = pl.col("answer").is_not_null(), ["reader", "trial"]
    # A program writes the right answer before the response or after it, and always alike.
    leads = pl.when(is_answer.any()).then(~is_answer.last()).over(trial).mean().over("reader") > 0.3
    said = said.with_columns(leads=leads).with_columns(
        question=is_answer.cum_sum().over(trial) + (~is_answer & ~pl.col("leads"))
    )
    # A message may go on after the response, as with its time.
    response = pl.col("response")
    in_words = pl.col("answer").str.contains(r"\s").any().over("reader")
    said = said.with_columns(
        response=pl.when(in_words).then(response).otherwise(response.str.extract(r"^([^\s,;]+)"))
    )
    possible = said.select("reader", response="answer", possible=True).drop_nulls().unique()
    responses = said.filter(~is_answer).join(
        possible, on=["reader", "response"], how="left", maintain_order="left"
    )
    uncoded = (pl.col("possible").count() == 0) & (pl.len() >= _FEWEST_FOR_OTHER_CODES)
    responses = responses.join(said.filter(is_answer), on=[*trial, "question"], how="semi")
    if len(other := responses.filter(uncoded.over("reader"))):
        warn(
            f"No response of reader {other['reader'][0]}, such as {other['response'][0]!r}, is the "
            "right answer to any question. They seem to be coded otherwise, so `correct` is empty."
        )
    # The same message may end the reading, or go on to the next trial.
    after_reading = (pl.col("time") > pl.col("text_end")).fill_null(False)
    responses = (
        responses.filter(~uncoded.over("reader"))
        .sort(pl.col("possible").is_null(), ~after_reading, "time", maintain_order=True)
        .group_by(*trial, "question")
        .agg(response.first(), response_time=pl.first("time"))
    )
    questions = said.filter(is_answer).drop("response")
    return questions.join(responses, on=[*trial, "question"], how="left", maintain_order="left")


def display_changes(study: Study, options: Experiment) -> pl.DataFrame:
    """Each trial that has a display change, with its `change_delay` and `hook`."""
    said = named_messages(
        study,
        boundary=options.boundary_message,
        start=options.change_start_message,
        end=options.change_end_message,
    )
    start, end = (pl.col("time").filter(pl.col(x).is_not_null()).first() for x in ("start", "end"))
    boundary = pl.col("boundary").drop_nulls().first().str.extract(r"(\d+\.?\d*)").cast(pl.Float64)
    changes = said.group_by(TRIAL_KEYS).agg(boundary, start=pl.coalesce(start, end), end=end)
    changes, words = changes.drop_nulls("start"), study.table("words")
    if len(changes) and has_boxes(words):
        # Reading a study imports this module, and must not wait for Numba.
        from readgaze.gaze.alignment.layout import layouts_of

        directions = layouts_of(words).texts.select("text", "direction")
        changes = changes.join(directions, on="text", how="left")
    else:
        changes = changes.with_columns(direction=pl.lit(None, pl.Float64))
    fixations = study.table("fixations", "onset", "x", needed_for="display changes")
    gaze = fixations.filter(pl.col("excluded").ne_missing(exclusions.OTHER_EYE))
    gaze = gaze.select(*TRIAL_KEYS, "onset", "duration", "x").join(changes, on=TRIAL_KEYS)
    # The fixation that the change was set off in, if it was, or else the one after.
    is_next = pl.col("onset") + pl.col("duration") > pl.col("start")
    falls_short = (pl.col("x") - pl.col("boundary")) * pl.col("direction") < 0
    return (
        gaze.sort("onset")
        .group_by(TRIAL_KEYS)
        .agg(
            change_delay=(pl.col("end") - pl.col("onset")).filter(is_next).first(),
            hook=falls_short.filter(is_next).first().cast(pl.Int64),
        )
    )
