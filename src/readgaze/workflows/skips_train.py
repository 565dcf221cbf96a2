"""`readgaze skips train`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from readgaze.errors import check_choice
from readgaze.formats.output import output_file
from readgaze.skips.model import PaperModel
from readgaze.skips.paper import PaperLearner
from readgaze.workflows.inputs import Source, as_study
from readgaze.workflows.skips_common import input_files, labels_of, split_options


def train_skips(
    source: Source,
    *,
    out: str | Path | None = None,
    features: str = "paper",
    per_reader: bool = False,
    **options: Any,
) -> PaperModel:
    """Train a model of word skipping on all readers together, and with `per_reader` on each too.

    `options` are those of `LabelOptions` and `PaperOptions`, such as target="fixated" or l1=15.
    """
    check_choice("features", features, ["paper"])
    label_options, paper_options = split_options(options)
    study = as_study(source)
    inputs = input_files(study, paper_options)
    with nullcontext() if out is None else output_file(out, inputs=inputs) as path:
        labels = labels_of(study, label_options)
        model = PaperLearner(labels, paper_options).train(labels, per_reader=per_reader)
        if path is not None:
            model.save(path)
    return model
