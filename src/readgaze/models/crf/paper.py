"""The paper's model for one study: its features built once, then fitted to any of the labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from readgaze.core.arrays import Mask
from readgaze.core.errors import InputError, check_choice, warn
from readgaze.core.workers import parallel_map
from readgaze.io.output import digest
from readgaze.models.crf import crf
from readgaze.models.crf.cues import PAPER_TYPES, TRIGRAM_TYPES, Tools, unavailable
from readgaze.models.crf.design import CrfDesign, Indicators
from readgaze.models.crf.features import PRODUCT, SENTENCE, Scaling, WindowFeatures
from readgaze.models.crf.labels import Labels, Prediction
from readgaze.models.crf.model import PaperModel
from readgaze.models.crf.options import PaperOptions
from readgaze.models.crf.training import fit_labels, fit_merged
from readgaze.text.properties import user_properties
from readgaze.text.tags import HANTA, Tags

DEFAULT_OPTIONS = PaperOptions()


class PaperLearner:
    """A `Learner`. Of `labels`, its constructor reads only the words."""

    def __init__(
        self, labels: Labels, options: PaperOptions = DEFAULT_OPTIONS, tags: Tags | None = None
    ) -> None:
        self.options = options
        trigrams = None if options.trigrams is None else Path(options.trigrams)
        self.tools = Tools(options.tagger or HANTA, trigrams)
        asked = _asked_types(options, labels.words)
        self.left_out = unavailable(labels.words, asked, self.tools)
        self.types = [kind for kind in asked if kind not in self.left_out]
        if self.left_out:
            reasons = "; ".join(dict.fromkeys(self.left_out.values()))
            if not self.types:
                raise InputError(f"None of the feature types can be made: {reasons}.")
            warn(f"Going on without {', '.join(self.left_out)}: {reasons}.")
        others = [kind for kind in self.types if kind != "POS" or tags is None]
        self.features = WindowFeatures.of(labels.words, others, self.tools)
        if tags is not None:
            # First, since other cores are still tagging.
            self.indicators(others)
            cues = pl.DataFrame([*self.features.cues, tags().alias("POS")])
            self.features = replace(self.features, cues=cues)
        self.kinds = [*self.types, *self._products(options.products or ())]

    def notes(self) -> list[str]:
        return [f"The model is a CRF with the features {', '.join(self.kinds)}."]

    def _products(self, asked: Sequence[str]) -> list[str]:
        categorical = [kind for kind in self.types if not self.features.is_real(kind)]
        every = [PRODUCT.join(pair) for pair in combinations(categorical, 2)]
        for product in set(asked) - {"all"}:
            parts = set(product.split(PRODUCT))
            if len(parts) != 2 or not parts <= {*categorical, *self.left_out}:
                raise InputError(
                    f"The product {product!r} must join two categorical types that are in use "
                    f"({', '.join(categorical) or 'there are none'}), as in 'WORD*LF'."
                )
        chosen = [set(product.split(PRODUCT)) for product in asked]
        return [name for name in every if "all" in asked or set(name.split(PRODUCT)) in chosen]

    def indicators(self, kinds: Iterable[str]) -> dict[str, Indicators]:
        categorical = [SENTENCE, *(kind for kind in kinds if not self.features.is_real(kind))]
        return {kind: self.features.indicators(kind) for kind in categorical}

    def scalings(self, training: Labels, kinds: Iterable[str]) -> dict[str, Scaling]:
        words = training.counts()[1] > 0
        return {k: self.features.scaling(k, words) for k in kinds if self.features.is_real(k)}

    def design(self, training: Labels, kinds: Sequence[str] | None = None) -> CrfDesign:
        """The features of all the words, scaled on those that have labels."""
        kinds = self.kinds if kinds is None else kinds
        indicators = list(self.indicators(kinds).values())
        return self.features.design(self.scalings(training, kinds), indicators)

    def __call__(self, training: Labels, test: Mask) -> Prediction:
        design = self.design(training)
        fits = fit_all(design, training, self.options)
        warn_if_unconverged([fit.converged for fit in fits if fit is not None])
        return predict_all(design, training, fits)

    def train(self, labels: Labels, *, per_reader: bool = False) -> PaperModel:
        design = self.design(labels)
        if per_reader:
            fits = fit_all(design, labels, self.options, "Fitting readers")
        else:
            fits = [fit_merged(design, labels, self.options)]
        by_reader = dict(zip([None, *labels.readers], fits, strict=False))
        if lacking := [str(reader) for reader, fit in by_reader.items() if fit is None]:
            warn(
                f"These readers read one text only, too few to choose a coefficient on, and have "
                f"no model of their own: {', '.join(lacking)}. Give --l1 to fit them."
            )
        kept = {reader: fit for reader, fit in by_reader.items() if fit is not None}
        warn_if_unconverged([fit.converged for fit in kept.values()])

        used = np.flatnonzero(np.any([fit.weights.indicators for fit in kept.values()], axis=0))
        names, passed = [], 0
        for kind, columns in self.indicators(self.kinds).items():
            here = used[(used >= passed) & (used < passed + len(columns))]
            names += self.features.describe(kind, here - passed)
            passed += len(columns)
        trigrams = self.tools.trigrams if set(self.types) & set(TRIGRAM_TYPES) else None
        return PaperModel(
            target=labels.target,
            languages=sorted(labels.words["language"].unique()),
            types=self.types,
            tools=Tools(self.tools.tagger, trigrams and trigrams.resolve()),
            trigram_digest=digest(trigrams) if trigrams else None,
            scalings=self.scalings(labels, self.kinds),
            names=names,
            fits={reader: _with_indicators(fit, used) for reader, fit in kept.items()},
        )


def fit_all(
    design: CrfDesign,
    labels: Labels,
    options: PaperOptions,
    description: str | None = None,
    threads: bool = True,
) -> list[crf.Fit | None]:
    """The merged fit, then each reader's."""

    def fit(reader: int) -> crf.Fit | None:
        if reader < 0:
            return fit_merged(design, labels, options)
        return fit_labels(design, labels.of_reader(reader), options)

    readers = range(-1, len(labels.readers))
    return parallel_map(fit, readers, description, True) if threads else list(map(fit, readers))


def predict_all(design: CrfDesign, labels: Labels, fits: Sequence[crf.Fit | None]) -> Prediction:
    """From `fit_all`. A reader with too few texts for a model of their own gets the merged one."""
    marginals, paths = [], []
    for fit in (fit or fits[0] for fit in fits):
        assert fit is not None
        chain = design.scores(fit.weights), fit.weights.transitions, labels.offsets
        marginals.append(crf.marginals(*chain))
        paths.append(crf.best_path(*chain))
    return Prediction(marginals[0], np.array(marginals[1:]), np.array(paths[1:]))


def warn_if_unconverged(converged: Sequence[bool]) -> None:
    if not all(converged):
        warn(
            f"{len(converged) - sum(converged)} of {len(converged)} fits did not converge. "
            "Raise --max-iter, or the coefficient."
        )


def _with_indicators(fit: crf.Fit, columns: np.ndarray) -> crf.Fit:
    return replace(fit, weights=fit.weights._replace(indicators=fit.weights.indicators[columns]))


def _asked_types(options: PaperOptions, words: pl.DataFrame) -> list[str]:
    for kind in options.types or ():
        check_choice("A feature type", kind, PAPER_TYPES)
    for column in user_properties(words, options.properties or ()):
        if column in (*PAPER_TYPES, SENTENCE) or PRODUCT in column:
            raise InputError(
                f"{column!r} looks like one of Hara et al.'s types. Rename the column."
            )
    paper = [kind for kind in PAPER_TYPES if options.types is None or kind in options.types]
    if not paper and not options.properties:
        raise InputError("There are no features. Name a type or a column.")
    return [*paper, *(options.properties or ())]
