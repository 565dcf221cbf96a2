"""The reading model as a learner for `skips.evaluation`."""

import numpy as np

from readgaze.prediction import heads
from readgaze.prediction.model import Appraisal, ReadingModel
from readgaze.prediction.training import Corpus, train_model
from readgaze.skips.evaluation import Learner, Prediction
from readgaze.skips.labels import Labels, Mask
from readgaze.study.arrays import Floats


def reading_learner(corpus: Corpus, seed: int = 0) -> Learner:
    """`corpus` has the same words as the labels that the learner will be given."""

    def learner(training: Labels, test: Mask) -> Prediction:
        model = train_model([corpus.only(~test)], measures=[training.target], seed=seed)
        appraisal = model.appraise(corpus.features, training.words["language"], None)
        return skip_prediction(model, appraisal, training.readers)

    return learner


def skip_prediction(
    model: ReadingModel, appraisal: Appraisal, readers: tuple[str, ...]
) -> Prediction:
    """For the group and each reader. One whom the model does not know is taken for the group."""

    def chance(reader: str | None) -> Floats:
        logits = model.linear(appraisal, model.target, reader if reader in model.readers else None)
        return heads.sigmoid(logits if model.target == "skipped" else -logits)

    return Prediction(chance(None), np.array([chance(reader) for reader in readers]))
