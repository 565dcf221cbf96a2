"""Either kind of model, scored on unseen texts."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from readgaze.core.arrays import Floats, Mask
from readgaze.core.results import Result
from readgaze.models.crf.evaluation import cross_predict, score
from readgaze.models.crf.job import SkipsJob
from readgaze.models.crf.labels import Labels, Prediction
from readgaze.models.crf.options import Target
from readgaze.models.crf.paper import PaperLearner
from readgaze.models.crf.splits import held_out, split_notes
from readgaze.models.network.model import Appraisal, ReadingModel, bundled_model
from readgaze.models.network.position import has_layout
from readgaze.models.network.readings import readings_of
from readgaze.models.network.training import Corpus, corpus_of, train_model
from readgaze.text.digests import shares_text


@dataclass(frozen=True)
class ReadingLearner:
    """A `Learner`, for labels of the same words as `corpus`."""

    corpus: Corpus
    offered: ReadingModel | None = None
    """The prior, unless it was trained on any of the texts."""

    @cached_property
    def prior(self) -> ReadingModel | None:
        words, offered = self.corpus.readings.words, self.offered
        return None if offered is None or shares_text(words, offered.passages) else offered

    def notes(self) -> list[str]:
        notes = ["The model is a network over word and position features, with readers' effects."]
        if self.prior is not None:
            notes.append("It starts from the bundled model, which has seen none of these texts.")
        elif self.offered is not None:
            notes.append("It starts from nothing, since the bundled model has seen these texts.")
        return notes

    def __call__(self, training: Labels, test: Mask) -> Prediction:
        model = train_model([self.corpus.only(~test)], measures=[training.target], prior=self.prior)
        # As `predict` does, which leaves position out where the words have no layout.
        features = self.corpus.views[0 if has_layout(self.corpus.readings.words) else -1][0]
        appraisal = model.appraise(features, training.words["language"], None)
        return skip_prediction(model, appraisal, training.readers, training.target)


def skip_prediction(
    model: ReadingModel, appraisal: Appraisal, readers: tuple[str, ...], target: Target
) -> Prediction:
    """As `predict` gives it. A reader whom the model does not know is taken for the group."""

    def chance(reader: str | None) -> Floats:
        columns = model.columns(appraisal, reader if reader in model.readers else None)
        return columns["p_skipped"] if target == "skipped" else 1 - columns["p_fixated"]

    return Prediction(chance(None), np.array([chance(reader) for reader in readers]))


def evaluate(
    job: SkipsJob,
    features: str,
    language_model: str | None,
    prior: bool,
    split: str,
    folds: int | None,
    seed: int,
) -> Result:
    labels, readings = readings_of(job.study, job.labelling)
    tests = held_out(labels, split, folds, seed)
    job.settings |= {"target": labels.target, "folds": len(tests), "features": features}
    learner = (
        PaperLearner(labels, job.options)
        if features == "paper"
        else ReadingLearner(
            corpus_of(readings, job.options, language_model), bundled_model() if prior else None
        )
    )
    scores = score(labels, cross_predict(learner, labels, tests, "Folds"), tests, seed)
    notes = [labels.about(), *learner.notes(), *split_notes(labels, tests)]
    return job.result(vars(scores), scores.summary(notes), partial(scores.page, notes))
