"""How well gaze predicts a reader's state, on new readers, and how long each evaluation takes.

python benchmarks/states_accuracy.py [--more] [--only CORPUS ...]

The adjustments, the penalties and the balancing of folds were chosen on half the readers of Provo
and WebQAmGaze, and on simulated readers. On that half of Provo, extra trees, the elastic net and
non-linear terms did no better than ridge. Raw gaze positions gained about 0.01, and are left out
because they also measure drift. The subjects and the slopes on rarity were chosen on half the
readers of PoTeC and CopCo. Two details of their weighting were settled on simulated readers after a
first scoring of all.
"""

import argparse
import time

import numpy as np
from common import DATA, hardware, print_table
from sklearn.metrics import roc_auc_score

import readgaze
from readgaze.core.signatures import chosen, options_of
from readgaze.core.splits import folds
from readgaze.models.states.evaluation import evaluate
from readgaze.models.states.options import FeatureOptions, Protocol, TargetOptions
from readgaze.models.states.targets import make_task

DEFAULTS = {name: option.default for name, option in options_of(readgaze.evaluate_states).items()}
FATIGUE = {"target": "fatigue"}
DYSLEXIA = {"target": "group", "classes": "typical,dyslexic", "language": "da"}
EXPERT = {"target": "expert"}
TASKS = [
    ("Expert", "potec", EXPERT),
    ("Own discipline", "potec", {"target": "own_discipline"}),
    ("Comprehension", "potec", {"target": "comprehension"}),
    ("Late against early", "provo", FATIGUE),
    ("Dyslexic against typical", "copco", DYSLEXIA),
    ("Answer correct", "webqamgaze", {"target": "correct", "within": "task"}),
    ("Log answer time", "webqamgaze", {"target": "answer_time", "within": "task", "log": True}),
    ("Child against adult", "carr2022", {"target": "group", "language": "it"}),
]
MORE = [
    ("Expert, new texts too", "potec", EXPERT | {"split": "both", "folds": 3}),
    ("Late against early, blocks of 4", "provo", FATIGUE | {"block": 4}),
    ("Late against early, new texts too", "provo", FATIGUE | {"split": "both", "folds": 3}),
    ("Dyslexic against typical, per reader", "copco", DYSLEXIA | {"unit": "reader"}),
    ("Dyslexic against typical, new texts too", "copco", DYSLEXIA | {"split": "both", "folds": 3}),
]
DEVELOPED_ON = ("provo", "webqamgaze", "potec", "copco")
"""The model was chosen on half the readers of these."""
TARGETS = {"Expert": ("text_and_gaze", 0.75), "Dyslexic against typical": ("gaze", 0.91)}
MODELS = ("text", "summaries", "gaze", "text_and_gaze")


def shown(estimate, sign=""):
    return f"{estimate.value:{sign}.3f} [{estimate.low:.2f}, {estimate.high:.2f}]"


def on_other_half(outcome, study):
    """Each model's score on the readers that had no part in any choice."""
    readers = study.all_trials()["reader"].unique()
    others = readers.filter(folds(readers, 2, 0) == 1)
    kept = outcome.tables["predictions"]["reader"].is_in(others.implode()).to_numpy()
    labels = outcome.labels[kept, -1]
    metric = (
        roc_auc_score if outcome.scores.metric == "AUROC" else lambda *xy: np.corrcoef(xy)[0, 1]
    )
    scores = (metric(labels, outcome.predicted[model][kept, -1]) for model in MODELS)
    return ", ".join(f"{score:.3f}" for score in scores)


def against_target(name, scores):
    if name not in TARGETS:
        return ""
    model, target = TARGETS[name]
    return f"{model} {target}: {'met' if scores.estimates[model].value >= target else 'missed'}"


def rows(name, corpus, options):
    started, cpu = time.perf_counter(), time.process_time()
    study = readgaze.read(DATA / corpus)
    # Below the public function, whose tables lack the predictions of the summaries' model.
    options = DEFAULTS | options
    task = make_task(study, chosen(TargetOptions, options), chosen(FeatureOptions, options))
    outcomes, _ = evaluate(task, chosen(Protocol, options))
    times = f"{time.perf_counter() - started:.0f} ({time.process_time() - cpu:.0f})"
    for value, outcome in outcomes.items():
        scores = outcome.scores
        yield (
            f"{name}, {value}" if value else name,
            corpus,
            scores.metric,
            *(f"{scores.estimates[model].value:.3f}" for model in ("text", "summaries")),
            shown(scores.estimates["gaze"]),
            shown(scores.estimates["text_and_gaze"]),
            f"{scores.p_value:.3f}",
            shown(scores.estimates["gain_over_summaries"], "+"),
            shown(scores.estimates["gain_over_text"], "+"),
            on_other_half(outcome, study) if corpus in DEVELOPED_ON else "",
            against_target(name, scores),
            times,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--more", action="store_true", help="other units and splits instead")
    parser.add_argument("--only", nargs="+", help="the corpora to use")
    given = parser.parse_args()
    tasks = [one for one in (MORE if given.more else TASKS) if one[1] in (given.only or one)]
    print(hardware(), end="\n\n")
    header = [
        *("Task", "Data", "Metric", "Text", "Summaries", "Gaze", "Text and gaze", "p"),
        *("Over summaries", "Over text", "The four on the other half", "Target", "Seconds (CPU)"),
    ]
    print_table(header, (row for task in tasks for row in rows(*task)))
