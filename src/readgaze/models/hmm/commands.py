"""The public functions of the hidden Markov models."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from readgaze.core.signatures import chosen, public
from readgaze.models.hmm.options import (
    Fitting,
    Level,
    Plan,
    Simulation,
    Stopping,
    TextSetting,
    Tracker,
)
from readgaze.text.screen import Layout

if TYPE_CHECKING:
    from readgaze.core.results import Result
    from readgaze.core.study import Source, Study
    from readgaze.models.hmm.plan_result import PlanResult
    from readgaze.models.hmm.reader import ReaderModel
    from readgaze.models.hmm.text import TextModel
    from readgaze.models.hmm.text_result import TextResult


@public(Fitting, Stopping, TextSetting)
def fit_text_hmm(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    paper: bool = False,
    level: Level | None = None,
    properties: str | Sequence[str] = (),
    language: str | None = None,
    max_iter: int = Stopping.max_iter,
    tol: float = Stopping.tol,
) -> TextResult:
    """One text, many readers: transitions between its words, and which words are hard.

    Example:
        >>> readgaze.fit_text_hmm(study).difficulty.select("word", "difficulty").shape
        (273, 2)

    The result has each table under its file's name, beside `.model`, `.converged` and
    `.save(folder)`. Where the words are hidden, `.posteriors(reader, trial)` gives each word's
    probability at each step.

    Files:
        difficulty.csv: A row for each word, with the columns below.
        transitions.csv: The `probability` that one step goes `from_word` `to_word`, in each `text`.
        start.csv: The `probability` that reading starts on each word.
        texts.csv: Each text's `trials`, `observations` and `log_likelihood`.
        model.safetensors: The model, for `simulate` and `load_model`.
        path.csv: Where the words are hidden, the likeliest (Viterbi) path. Each fixation, or run of
            samples, has its `word_index` and that word's `posterior`. A look away from the text has
            no word.
        noise.csv: Where the words are hidden, each reader's `noise_x` and `noise_y` in pixels, the
            further horizontal `spread_per_width` of a word, and the share of looks away, `p_away`.
            With `paper`, each text has one `noise`.
        iterations.csv: Where the words are hidden, the `objective` before each `iteration`.

    Columns:
        visits: How often the word was visited, over all readers. Near 0, the other columns are the
            reader model's.
        dwell_time: Milliseconds a visit: the length of a step / (1 − α). It is shrunk toward the
            prediction, helped by how often the word is skipped and reread, by its neighbours, and
            by the same word elsewhere.
        fixation_duration, p_refixation: On fixations, their mean duration, and α.
        p_skipped: The chance of reaching a later word first, or of never reaching this one. The
            default model leaves out moves of more than seven words ahead, which are mostly strays.
        p_regression_out: The share of departures that go to an earlier word. In the default model,
            a trial that ends on one of the last three words counts as leaving that word.
        p_regression_in: The share of arrivals that come from a later word.
        predicted_dwell_time: From length, frequency, any `properties`, the pace of the word's
            readers, and place: the start or end of a line, sentence or text, punctuation and
            digits.
        difficulty, rank: `dwell_time` over the predicted one, and its rank in the text, where 1 is
            hardest. A token that is no word, such as a dash, has difficulty 1. In a study of one
            text, the last word has none, and no predicted dwell time.
        stands_out: Whether the word is harder than chance explains, with 5% of such words expected
            to be false (Benjamini-Hochberg).
        NAME_low, NAME_high: A 95% interval. That of `difficulty` is not shrunk, and comes from the
            differences between readers.

    Args:
        out: The folder to write the tables, the model and a page to.
        paper: The model as Volkovich (2020) has it, with no shrinkage and one round Gaussian.
    """
    from readgaze.models.hmm.text_result import text_result

    return text_result(source, chosen(Fitting, locals()), out).saved_to(out)


@public(fit_text_hmm)
def fit_reader_hmm(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    paper: bool = False,
    block: int | None = None,
    by: str | None = None,
    level: Level | None = None,
    properties: str | Sequence[str] = (),
    language: str | None = None,
    max_iter: int = Stopping.max_iter,
    tol: float = Stopping.tol,
) -> Result:
    """One reader, many pages: a profile of how each person reads.

    Example:
        >>> readgaze.fit_reader_hmm(study).profiles.select("reader", "skip_rate").shape
        (12, 2)

    A step stays on the word with probability α, a logistic function of the word's properties.
    Otherwise it takes a move, by a softmax. On fixations, log duration is normal with a mean that
    is linear in the properties. These are length, in doublings from four characters; frequency, in
    Zipf units from 5; and any `properties`, in standard deviations. Such a column needs a number
    for every word.

    Files:
        profiles.csv: A row for each reader, or each of their blocks or values of `by`, with its
            `trials`, its `observations` and the columns below. Each `theta_NAME` has its standard
            error in `theta_NAME_se`. Moves are in log odds against going to the next word.
        group.csv: The `mean` of each `parameter`, and its `spread` between profiles.
        means.csv: With `block` or `by`, the plain quantities' means over `readers`, and their
            standard errors in `NAME_se`.
        noise.csv, model.safetensors: As from `fit_text_hmm`.

    Columns:
        dwell_time, fixation_duration: Milliseconds a visit, and a fixation.
        refixation_rate: The share of fixations that are followed by another on the same word.
        skip_rate: The share of words that forward moves pass over, far ones aside.
        backward_move_rate: The share of all moves off a word that go to an earlier one.
        far_rate, next_rate: The shares of those moves that are far, and that go to the next word.
            `paper` gives `next_rate` in place of `skip_rate`.
        dwell_per_PROPERTY: Milliseconds of dwell time for each unit of the property, as in
            `dwell_per_length` and `dwell_per_frequency`.
        skip_odds_per_PROPERTY: The factor on the odds of skipping a word, for each unit, as in
            `skip_odds_per_length` and `skip_odds_per_frequency`.
        theta_stay: The log odds of staying. On samples the odds are times the step in ms, so that
            they are free of the rate.
        theta_stay_length, theta_stay_frequency: The effects of the word's properties on that.
        theta_previous: The move to the previous word.
        theta_regression, theta_regression_distance: A move of two or more words back, and its fall
            with log distance.
        theta_regression_length, theta_regression_frequency: The effects of the word left, on going
            back.
        theta_skip, theta_skip_distance: A move of two or more words ahead in the line, and its
            fall.
        theta_skip_length, theta_skip_frequency: The effects of the words passed over.
        theta_skip_launch, theta_landing_length: The effects of the length of the word left, and of
            the one landed on.
        theta_sweep, theta_sweep_early, theta_sweep_landing: A return sweep; its change for each
            word still unread on the line; and for each word passed on the new one.
        theta_undersweep: A move back toward a line's start, after a sweep fell short.
        theta_line_back, theta_far: A move to an earlier line, and to any word without a move of its
            own.
        theta_duration, theta_duration_length, theta_duration_frequency: The mean log duration of a
            fixation, and the effects of the word's properties on it.
        theta_duration_spread: The log of the standard deviation of log durations.

    Args:
        paper: Use Volkovich's four moves alone: stay, next, previous and any other.
        block: Fit each run of this many of a reader's trials.
        by: Fit each reader in each value of this column of the trials or readers, and compare the
            values.
    """
    from readgaze.models.hmm.reader_result import reader_result

    return reader_result(source, chosen(Fitting, locals()), block, by, out).saved_to(out)


@public(TextSetting, Simulation, Tracker)
def simulate(
    source: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    readers: int = 10,
    model: ReaderModel | TextModel | Result | str | Path | None = None,
    seed: int = 0,
    record: Literal["fixations", "samples"] = "fixations",
    rate: float | None = None,
    noise: float = Tracker.noise,
    drift: float = Tracker.drift,
    loss: float = Tracker.loss,
    layout: Layout | None = None,
    language: str | None = None,
    encoding: str | None = None,
) -> Study:
    """Simulate the fixations or samples that a tracker would record, with the true words.

    Example:
        >>> readgaze.simulate("The cat sat on the mat.", readers=3).fixations["reader"].n_unique()
        3

    Each fixation or sample has its `true_line` and `true_word_index`. `readers` has each reader's
    θ, such as `true_skip`, named as in `fit_reader_hmm`.

    By default the readers are drawn from a model of Provo's, with far moves made rare. A reader
    model gives new readers from its group. With a text model all follow that text's chain, and the
    words must be the same. Volkovich's experiment has 300 samples at 25 Hz from a random,
    diagonally dominant matrix.

    Args:
        out: The folder to write the study to.
        model: A text or reader model, or the result, folder or file that holds one; or paper for
            Volkovich's random matrix. By default the bundled reader model.
    """
    from readgaze.models.hmm.studies import recorded_study

    return recorded_study(
        source, chosen(Simulation, locals()), model, chosen(Tracker, locals()), out
    )


@public(simulate)
def scanpaths(
    source: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    readers: int = 10,
    seed: int = 0,
    layout: Layout | None = None,
    language: str | None = None,
    encoding: str | None = None,
) -> Study:
    """Draw whole fixation sequences for a new text, as real readers would make them.

    Example:
        >>> readgaze.scanpaths("The cat sat on the mat.", readers=3).fixations["reader"].n_unique()
        3
    """
    from readgaze.models.hmm.studies import scanpath_study

    return scanpath_study(source, chosen(Simulation, locals()), out)


@public(TextSetting, Plan)
def plan_study(
    source: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    text: str | None = None,
    readers: int | Sequence[int] = Plan.readers,
    noise: float | Sequence[float] = (),
    repeats: int = Plan.repeats,
    precision: float = Plan.precision,
    truth: Literal["reading", "paper"] = "reading",
    observations: int | None = None,
    seed: int = 0,
    layout: Layout | None = None,
    language: str | None = None,
    encoding: str | None = None,
) -> PlanResult:
    """How many readers does a text's model need, and how good a tracker?

    Example:
        >>> plan = readgaze.plan_study("The cat sat on the mat all day.", noise=[10], repeats=2)
        >>> plan.needed.height
        1

    The simulated adults have quirks on each word. Volkovich's experiment has instead a random
    matrix with 0.6 to 0.9 on its diagonal, and a geometric start. In each table the `model` is
    default, or paper for plain EM.

    Files:
        readers_needed.csv: The `readers` needed at each `noise`, empty if over 1,000, and the
            `least_error` of any study tried. It is `.needed` in Python.
        search.csv: The `dwell_error` at each number of readers that was tried: the root mean square
            of the relative error of a word's dwell time.
        runs.csv: With `readers`, each simulated study (`repeat`), with its `dwell_error` and the
            mean squared errors of the whole matrix, `mse`, and of its diagonal, `mse_diagonal`.
        errors.csv: The means of those, with their 95% confidence intervals in `NAME_ci_low` and
            `NAME_ci_high`, and the spread of single studies in `NAME_spread_low` and
            `NAME_spread_high`.

    Args:
        out: The folder to write the tables and a page to.
        text: Which screen to plan for. By default the one with the most words.
    """
    from readgaze.models.hmm.plan_result import plan_result

    return plan_result(source, chosen(Plan, locals()), text, out).saved_to(out)
