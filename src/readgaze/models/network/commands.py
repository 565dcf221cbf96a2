"""Train, test and apply models of skipping, of either kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from readgaze.core.errors import InputError, warn
from readgaze.core.signatures import public
from readgaze.models.crf.commands import ablate_skips
from readgaze.models.crf.job import SkipsJob, input_files
from readgaze.models.crf.options import LabelOptions, Names, PaperOptions, Rule, Split, Target

if TYPE_CHECKING:
    from readgaze.core.results import Result
    from readgaze.core.study import Source
    from readgaze.models.crf.model import PaperModel
    from readgaze.models.network.model import ReadingModel
    from readgaze.models.network.predictions import Predictions

_ONLY_FOR_THE_CRF = ("l1", "l2", "penalty", "products", "tagger", "trigrams", "types")


@public(LabelOptions, PaperOptions)
def train_skips(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    features: Literal["best", "paper"] | None = None,
    language_model: str | None = None,
    prior: bool = True,
    per_reader: bool = False,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
    properties: Names | None = None,
    types: Names | None = None,
    products: Names | None = None,
    l1: float | None = None,
    l2: float | None = None,
    penalty: Literal["l1", "l2"] | None = None,
    tagger: str | None = None,
    trigrams: str | Path | None = None,
    max_iter: int = 200,
) -> ReadingModel | PaperModel:
    """Train a model of skipping on a study, for `predict` to use.

    Example:
        >>> model = readgaze.train_skips(study, out="skips.model")
        >>> readgaze.predict("Cats nap.", model=model, language="en").words.height
        2

    The default model averages four to eight small networks. They predict fixation, a first pass
    given fixation, the three durations, and a skip after each of five histories of the last few
    words. Each reader has a level and up to 23 slopes for every measure, shrunk toward the group by
    a normal prior that is estimated from the readers. Unlike the CRF's, its chain is directed, and
    runs through a whole trial.

    Its features of a word are the displayed width, or the box's; syllables; frequency, also of its
    stem and parts; trigram surprisal, in English; capitals, digits and punctuation; narrow letters;
    and recent repetition. It also has the main ones of these for the neighbours, and the place in
    the clause, sentence, passage, line and screen. Of the page it has the top and bottom lines,
    short and indented ones, and gaps and padding between boxes. It is trained both with and without
    position.

    `properties` may be numbers or categories, and need a value for every word. A language model's
    folder is recorded by its path from the model file, or from the home folder, so move the two
    together.

    Args:
        out: The model file to write.
        features: best is a network that also learns durations, readers and reading modes. paper is
            the CRF of Hara et al., and the default if an option that only it has is given.
        language_model: Add surprisal from a causal language model: a folder or Hugging Face name.
        prior: Whether the network starts from the bundled model, which small studies gain from.
        per_reader: Fit a CRF to each reader too. The network always knows its readers.
    """
    job = SkipsJob("skips train", locals(), writes_model=True)
    model: ReadingModel | PaperModel
    if _chosen_features(features, job.options, language_model) == "paper":
        model = _trained_crf(job, per_reader)
    else:
        from readgaze.models.network.model import bundled_model
        from readgaze.models.network.readings import readings_of
        from readgaze.models.network.training import corpus_of, train_model

        readings = readings_of(job.study, job.labelling)[1]
        corpus = corpus_of(readings, job.options, language_model)
        model = train_model([corpus], prior=bundled_model() if prior else None)
    if out is not None:
        model.save(out)
    return model


def _trained_crf(job: SkipsJob, per_reader: bool) -> PaperModel:
    """Tagging is the slowest part, so it starts first, and all else is done beside it."""
    from readgaze.text.tags import HANTA, started_tagging, tagger_languages, tagging_cores

    tagger, tagged = (
        job.options.tagger or HANTA,
        job.options.types is None or "POS" in job.options.types,
    )
    with tagging_cores(job.study.sizes.get("words", 0) if tagged else 0) as cores:
        from readgaze.models.crf.labels import skip_labels

        labels = skip_labels(job.study, job.labelling)
        tagged = tagged and set(labels.words["language"].unique()) <= tagger_languages(tagger)
        tags = started_tagging(labels.words, tagger, cores) if tagged else None
        from readgaze.models.crf.crf import load_kernels
        from readgaze.models.crf.paper import PaperLearner

        load_kernels()
        learner = PaperLearner(labels, job.options, tags)
    return learner.train(labels, per_reader=per_reader)


@public(train_skips, ablate_skips)
def evaluate_skips(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    features: Literal["best", "paper"] | None = None,
    language_model: str | None = None,
    prior: bool = True,
    split: Split = "folds",
    folds: int | None = None,
    seed: int = 0,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
    properties: Names | None = None,
    types: Names | None = None,
    products: Names | None = None,
    l1: float | None = None,
    l2: float | None = None,
    penalty: Literal["l1", "l2"] | None = None,
    tagger: str | None = None,
    trigrams: str | Path | None = None,
    max_iter: int = 200,
) -> Result:
    """Score the merged model and each reader's on unseen texts.

    Example:
        >>> readgaze.evaluate_skips(study, features="paper", folds=3).metrics["metric"][0]
        'similarity'

    Intervals are 95% percentile intervals from 1,000 resamples of the test documents, and need
    three of those. The noise ceiling takes the readers to be alike, and words' probabilities to
    follow a beta distribution. It needs two readers of a word. A reader with too few training
    documents for a CRF of their own gets the merged one.

    Files:
        metrics.csv: Each `metric` with its `value`, `low`, `high`, `baseline` and `ceiling`. They
            are `similarity`, `log_loss`, `auroc`, the `correlation` with the skip rate, and the
            pooled `reader_accuracy`. The baseline of the first two is the training texts' skip
            rate.
        reader_scores.csv: The `accuracy`, `log_loss` and `auroc` of each reader's own model, each
            with an interval. The `baseline` accuracy, `baseline_log_loss` and `fixated_rate` are
            there to compare with.
        predictions.csv: Each test word's `document`, `fold` and `readers`, and its `observed` and
            `predicted` skip rate.
        calibration.csv: The mean `predicted` and `observed` rates in bands, and the `labels` in
            each.

    Args:
        split: paper tests on a tenth of the texts.
    """
    job = SkipsJob("skips evaluate", locals())
    from readgaze.models.network.evaluation import evaluate

    features = _chosen_features(features, job.options, language_model)
    return evaluate(job, features, language_model, prior, split, folds, seed)


def _chosen_features(
    features: str | None, options: PaperOptions, language_model: str | None
) -> Literal["best", "paper"]:
    given = [name for name in _ONLY_FOR_THE_CRF if getattr(options, name) is not None]
    if features != "paper" and not given:
        return "best"
    if features == "best":
        raise InputError(f"--{given[0]} is for --features paper. Drop one of the two.")
    if language_model is not None:
        raise InputError(
            "--language-model is not among Hara et al.'s features. Use --features best."
        )
    return "paper"


@public()
def explain_skips(
    model: ReadingModel | PaperModel | str | Path,
    *,
    reader: str | None = None,
    heaviest: int = 20,
    language: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    """What each property of a word does in a model; for the CRF, its heaviest features (Table 10).

    Example:
        >>> model = readgaze.train_skips(study, features="paper")
        >>> readgaze.explain_skips(model).save("explained")

    Files:
        effects.csv: For the default model, `p_skipped` and `total_time` at each `value` of each
            `property`. Each is the mean over 24 real words, set in made-up text with all else held
            as usual.
        table10_weights.csv: Each `feature` that has a `weight`, whether it `favours` a skip or a
            fixation, and for a CRF its `type`. A network's raw inputs overlap, so none of these
            rows is an effect.
        transitions.csv: For a CRF, the `weight` of each pair of labels, of a `word` and the
            `next_word`. For the default model, the chances of each reading `mode` `at_start`, and
            of going `to_MODE`.

    Args:
        reader: One of a CRF that was trained per reader. By default, the merged model.
        heaviest: Properties to print, or for the CRF, features on each side.
        language: Whose words to try the model on. By default English, or else its first language.
        out: A folder for all the values and a page.
    """
    from readgaze.models.network.explanation import explain

    return explain(model, reader, heaviest, language).saved_to(out)


@public(ablate_skips)
def reading_modes(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    model: ReadingModel | str | Path | None = None,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
) -> Result:
    """Where each reader skipped more or less than is usual for them, or jumped ahead.

    Example:
        >>> readgaze.reading_modes(study).save("modes")

    Chains of one to three modes are fitted to half the readers, or to half the trials if there are
    under four readers. A mode is kept only if it predicts the other half's skips better, by two
    standard errors. A `model` has its own modes tested on these readers. A mode is `hurried` only
    if it takes less time a word, and no more on a fixated word of the same length.

    Files:
        word_modes.csv: For each trial and word, the likeliest `mode` and each one's probability,
            `p_MODE`. `p_skip` is the chance of a `skip`, given the trial so far.
        stretches.csv: Each run of `words` in one mode, from `first_word` to `last_word`, with its
            `confidence`.
        trial_modes.csv: Each trial's share of words, `MODE_share`, and its ms, `MODE_time`, in each
            mode.
        modes.csv: Each mode's `share` of words, `skip_rate`, `total_time` on a fixated word and
            `time_per_word`, and its chances `at_start` and of going `to_MODE`.
        mode_choice.csv: For each number of `modes`, the held-out `log_loss`, the `gain` over one
            fewer with its `standard_error`, and whether it was `kept`.

    Args:
        model: By default, one is fitted to the study.
    """
    job = SkipsJob("skips modes", locals())
    from readgaze.models.network.stretches import find_modes

    return find_modes(job, model)


@public(train_skips)
def adapt_model(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    model: ReadingModel | str | Path | None = None,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
) -> ReadingModel:
    """Add new readers to a copy of a model, from a trial or more each. Nothing is retrained.

    Example:
        >>> model = readgaze.adapt_model(study)
        >>> readgaze.predict("Cats nap.", model=model, reader="r01", language="en").words.height
        2

    It allows for one trial differing from the next. A measure that the trials lack stays the
    group's, except where it would contradict the reader's own.

    Args:
        model: By default, the bundled model.
    """
    job = SkipsJob("skips adapt", locals(), writes_model=True)
    from readgaze.models.network.model import NEXT_WORD, as_reading_model
    from readgaze.models.network.readers import adapt, appraise_readings
    from readgaze.models.network.readings import readings_of

    base = as_reading_model(model)
    target = target or ("fixated" if base.target == "fixated" else None)
    labels, readings = readings_of(job.study, replace(job.labelling, target=target))
    if lacking := [name for name in base.effects if name not in (*readings.measures, NEXT_WORD)]:
        warn(f"The study gives no {', '.join(lacking)}, so those stay as for the group.")
    if known := [reader for reader in labels.readers if reader in base.readers]:
        warn(f"The model already knew {', '.join(known)}. These trials replace what it knew.")
    adapted = adapt(base, readings, appraise_readings(base, readings))
    if out is not None:
        adapted.save(out)
    return adapted


@public(LabelOptions)
def predict(
    source: Any,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    texts_out: str | Path | None = None,
    model: ReadingModel | PaperModel | str | Path | None = None,
    reader: str | None = None,
    like: str | None = None,
    language: str | None = None,
    line_width: int | None = None,
    position: bool | None = None,
    text_per: Literal["file", "paragraph", "line"] = "file",
    encoding: str | None = None,
) -> Predictions:
    """Predict how a text will be read, with no eye tracker: each word's skipping and durations.

    Example:
        >>> words = readgaze.predict("She saw the hippopotamus.", language="en").words
        >>> words.sort("p_skipped")["word"][0]
        'hippopotamus.'

    The result has the tables `.words` and `.texts`. `.to_pandas()` converts the first, and
    `.save(folder)` writes words.csv, texts.csv and report.html. A page shows up to 200,000 words.

    Each string of a collection is a text, named by its key, index or number, so give several files
    as `Path` objects. A single string that looks like a file's name is taken as one. Files may be
    gzipped. A CoNLL-U sentence is a text, named by its `sent_id`, and is spaced as its ``# text``
    or `SpaceAfter` says. Other tokens are spaced by conventions for punctuation, quotes, hyphens
    and English clitics. A table's other columns pass through.

    Parquet is written in parts of about 60,000 words, which wait in a hidden folder beside the
    output. A part is reused only if its text, the model and the options are unchanged. With
    `position` and no layout, each text is taken as one screen.

    Columns:
        p_skipped, p_fixated: The chances of no first pass, and of any fixation. For a model whose
            target is fixated, a skip is a word that is never fixated.
        first_fixation, gaze_duration: The mean in ms, if the word has a first pass. A measure that
            the model was not trained on is null.
        total_time: The mean in ms, if the word is fixated.
        NAME_low, NAME_high: A log-normal interval for 90% of single readings, and not for their
            mean.
        expected_time: `p_fixated` times `total_time`. A word's tokens share it by length.
        start, end: The word's characters in its file or string, with each line end as one; or in
            the tokens as written out.
        written_word, written_index: The word that a token is part of, and its number.
        language, paragraph, page, line: Where they apply.
        reading_time: In `.texts`, the sum of `expected_time` over the text's `words`, with an
            interval for 90% of readers.

    Args:
        source: A string; a list, dict, Series or generator of strings or of token lists; a words
            table or study; or the path, or a list of Paths, of text, CoNLL-U or table files.
        out: A table, or .html for the shaded text. Parquet is streamed, and resumes if cut off.
        texts_out: A table for each text's reading time.
        model: A model from `skips train` or `skips adapt`. By default the bundled one.
        reader: One of the model's readers. By default, the group.
        like: The corpus whose readers, font and task to assume: provo, zuco, hindi, meco,
            potec or copco.
        line_width: Set the text in lines of this many characters, and use that position.
        position: Whether to use position on the screen. By default, if the words have one.
        text_per: What one text is in plain text.
        encoding: Of text files that are not UTF-8, UTF-16 or cp1252.
    """
    from readgaze.models.network.model import as_model
    from readgaze.models.network.predictions import predict_texts
    from readgaze.models.network.scoring import Scorer
    from readgaze.text.languages import language_code
    from readgaze.text.sources import PLAIN, open_texts

    texts = open_texts(source, text_per, encoding)
    reader, language = None if reader is None else str(reader), language and language_code(language)
    scorer = Scorer(as_model(model), texts.kind, reader, like, language, line_width, position)
    has_breaks = texts.kind == PLAIN and line_width is None and not isinstance(source, Iterator)
    plain_source = (source, encoding) if has_breaks else None
    inputs = input_files(*texts.files, model)
    return predict_texts(scorer, texts, inputs, out, texts_out, plain_source)
