"""The tables of Hara et al. (2012) for a study."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from readgaze.core.signatures import public
from readgaze.models.crf.job import SkipsJob
from readgaze.models.crf.options import LabelOptions, Names, PaperOptions, Rule, Split, Target

if TYPE_CHECKING:
    from readgaze.core.results import Result
    from readgaze.core.study import Source


@public(LabelOptions)
def describe_skips(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    seed: int = 0,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
) -> Result:
    """Skipped runs and sequences, skip rates, agreement and baselines (Tables 1 to 5).

    Example:
        >>> readgaze.describe_skips(study).table3_skip_rates["reader"][0]
        'r01'

    A reader with no measure for a word is missing there. Sentences end with their text, punctuation
    and case stay on the word, and words on either side of a gap in `word_index` count as
    neighbours. The rule paper keeps a fixation that is past all those kept so far, and on the line
    of the fixation before, so it needs fixations and lines.

    Files:
        table1_run_lengths.csv: Each reader's `saccades` to a fixated word, by the number of words
            skipped just before, from `skip_0` to `skip_8_or_more`.
        table2a_most_skipped.csv: Each `sequence` of up to three `words`, counted when it is exactly
            the skipped run. `rate` is the share of its readings in which it was, and `skips` that
            times its `appearances`.
        table2b_highest_rate.csv: The same by rate, among those with five appearances.
        table2c_two_or_three_words.csv: The same for sequences of more than one word.
        table3_skip_rates.csv: Each reader's `skipped` words, all their `words`, and the `rate`.
        table4_agreement.csv: The words that were `skipped`, and `fixated`, by at least 60 to 100
            percent of their readers (`percent_agreeing`), and their `rate` among words with two
            readers.
        table5_baselines.csv: Each reader's `rate` of `fixated` words, in a held-out tenth of the
            texts.

    Args:
        out: The folder to write the results to.
        seed: Decides which texts are held out.
    """
    job = SkipsJob("skips describe", locals())
    from readgaze.models.crf.description import describe

    return describe(job, seed)


@public(describe_skips, PaperOptions)
def ablate_skips(
    source: Source,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    split: Split | None = None,
    folds: int | None = None,
    seed: int = 0,
    target: Target | None = None,
    rule: Rule = "first-pass",
    language: str | None = None,
    properties: Names | None = None,
    types: Names | None = None,
    l1: float | None = None,
    l2: float | None = None,
    penalty: Literal["l1", "l2"] | None = None,
    tagger: str | None = None,
    trigrams: str | Path | None = None,
    max_iter: int = 200,
) -> Result:
    """What each feature type of Hara et al., and each product of two, adds (Tables 6 to 9).

    Example:
        >>> result = readgaze.ablate_skips(study, types="L-RECI,LF", l1=1)
        >>> result.table6_each_type["features"].to_list()
        ['Baseline', 'L-RECI', 'LF', 'All individual types']

    Each type is taken over a window of ±2 words, as the 12 uni-, bi- and trigrams that fit in it.
    Windows cross sentences, and stop at the edges of a text. `PaperModel` has the details.

    Files:
        table6_each_type.csv: For each set of `features`, the merged model's `similarity` from `low`
            to `high`, and the noise `ceiling`. `change` is the difference from all types, with a
            paired interval from `change_low` to `change_high`. Then come the readers' mean
            `accuracy` and each one's, in percent.
        table7_without_each_type.csv, table8_lexical_and_screen.csv, table9_products.csv: The same,
            for all types less one, for groups of types, and for products of two.
        metrics.csv: All the metrics of `evaluate_skips`, for every row of each `table`.

    Args:
        split: paper tests on a tenth of the texts, and is the default unless folds is given.
        folds: The number of folds. By default 5.
    """
    split = split or ("paper" if folds is None else "folds")
    job = SkipsJob("skips ablate", locals())
    from readgaze.models.crf.ablation import ablate

    return ablate(job, split, folds, seed)
