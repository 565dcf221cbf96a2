"""A trained model of a reader's state. Its file has no reader's label, trial or text in it."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.errors import InputError, warn
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.study import Study
from readgaze.core.wording import counted
from readgaze.io.models import Arrays, SavedModel
from readgaze.models.hmm.family import Family
from readgaze.models.hmm.reader import ReaderModel
from readgaze.models.hmm.shrinkage import Strength, Tally
from readgaze.models.network.modes import ModeChain
from readgaze.models.states.cautions import notes_on
from readgaze.models.states.effects import GroupEffects
from readgaze.models.states.features import Norms
from readgaze.models.states.gaze import Gaze, gaze_of
from readgaze.models.states.learner import Learner, Linear, Scaler, scales_of
from readgaze.models.states.options import FeatureOptions
from readgaze.models.states.scanpaths import ScanpathNorms
from readgaze.models.states.targets import Target, Task, find_column, within_values
from readgaze.models.states.texts import (
    KnownTexts,
    Subjects,
    fit_text_and_gaze,
    subject_scales_of,
    text_effects,
)
from readgaze.models.states.units import Units, input_names
from readgaze.models.states.words import WordNorms

# By construction 2% of the training values lie outside the scaler's limits.
_UNFAMILIAR = 0.25
_RENAMED_SINCE_VERSION_1 = {"regression_rate": "regressive_saccade_rate"}


@dataclass(frozen=True, repr=False)
class StateModel(SavedModel):
    KIND = "states"
    FORMAT_VERSION = 2

    target: Target
    options: FeatureOptions
    norms: Norms
    linears: dict[str, Linear]
    """For each value of `within`."""
    languages: tuple[str, ...]
    notes: tuple[str, ...]
    known: KnownTexts | None = None
    """In a model of text and gaze."""

    @staticmethod
    def fit(task: Task, *, with_text: bool = False) -> "StateModel":
        notes, gaze, level = tuple(notes_on(task)), task.gaze, task.target.level
        norms, features = Norms.fit(gaze)
        inputs, known = task.units.inputs(features.adjusted, level), None
        scales = scales_of(input_names(norms.names, level))
        if with_text:
            texts, subjects, subject_scales = (
                gaze.trials["content"].unique().sort().to_list(),
                None,
                None,
            )
            if level == "added":
                subject_scales = subject_scales_of(norms.names)
                subjects = Subjects.fit(gaze.trials, texts, features.adjusted, subject_scales)
            effects = {value: text_effects(task, part) for value, part in task.parts.items()}
            labels = {value: of_texts for value, (of_texts, _) in effects.items()}
            known = KnownTexts(texts, gaze.text_properties().columns, labels, subjects)
            inputs = np.hstack([inputs, task.units.means(known.inputs(gaze, features.adjusted))])
            linears = {
                value: fit_text_and_gaze(
                    task, part, inputs, scales, subject_scales, effects[value][1]
                )
                for value, part in task.parts.items()
            }
        else:
            linears = {
                value: Learner(inputs[part], scales, task.units.reader[part]).fit(task.labels[part])
                for value, part in task.parts.items()
            }
        return StateModel(
            task.target, task.features, norms, linears, _languages(gaze), notes, known
        )

    def summary(self) -> str:
        texts = (
            ""
            if self.known is None
            else f", and on what it learnt of {counted(len(self.known.texts), 'text')}"
        )
        closing = (
            f"It rests on {len(self.norms.names)} features of gaze{texts}. `readgaze states "
            "evaluate` shows how well such a model does on new readers."
        )
        return "\n".join([*self.notes, closing])

    __repr__ = summary

    def predict(self, study: Study) -> pl.DataFrame:
        """Each trial with its unit's prediction, or null where there can be none."""
        target = self.target
        if target.within is not None:
            find_column(study, target.within, "The model's within")
        gaze = gaze_of(study, self.options, self.norms.family.version)
        within = within_values(study, target.within, gaze.trials)
        features = self.norms.features(gaze).adjusted
        self._check(gaze, features)
        units = Units.of(gaze.trials.with_columns(within.fill_null("")), self.options)
        inputs = units.inputs(features, target.level)
        predicted = np.full((len(inputs), max(len(target.classes), 1)), np.nan)
        usable, outside = ~np.isnan(inputs).all(axis=1), np.zeros(len(inputs))
        if known := self.known:
            inputs = np.hstack([inputs, units.means(known.inputs(gaze, features))])
        for value, linear in self.linears.items():
            rows = usable & (units.table["within"] == value).to_numpy()
            offset = units.means(known.labels_of(gaze, value))[rows] if known else 0.0
            predicted[rows] = linear.predict(inputs[rows], offset)
            beyond = (inputs[rows] < linear.scaler.low) | (inputs[rows] > linear.scaler.high)
            outside[rows] = beyond.mean(axis=1)
        if strange := (~within.is_in(list(self.linears)).fill_null(False)).sum():
            warn(
                f"{counted(strange, 'trial gets', 'trials get')} no prediction: the model knows "
                f"{target.within} only as {', '.join(self.linears)}."
            )
        if alone := np.count_nonzero(~np.take(usable, units.of_trial)):
            warn(
                f"{counted(alone, 'trial gets', 'trials get')} no prediction: early and late are "
                f"relative to a reader's "
                f"own level, which takes two {self.options.noun}s or more."
            )
        if np.median(outside) > _UNFAMILIAR:
            warn(
                f"In a typical {self.options.noun}, {np.median(outside):.0%} of the features lie "
                "outside the range that the model was trained on. Another tracker, task or "
                "population would do that, and the predictions may mean little."
            )
        table = units.table.hstack(prediction_columns(target, predicted))[units.of_trial]
        table = table.drop("within").with_columns(gaze.trials.select(TRIAL_KEYS))
        return study.all_trials().join(table, on=TRIAL_KEYS, how="left").sort(TRIAL_KEYS)

    def _check(self, gaze: Gaze, features: Floats) -> None:
        if self.norms.scanpaths is not None and gaze.paths is None:
            raise InputError(
                "The model was trained on fixations, and this study has only word measures. "
                "Train a model on a study of word measures alone."
            )
        if new := sorted(set(_languages(gaze)) - set(self.languages)):
            warn(f"The model was trained on {', '.join(self.languages)}, not on {', '.join(new)}.")
        if self.known and (unseen := (~gaze.trials["content"].is_in(self.known.texts)).sum()):
            warn(
                f"{unseen:,} of {len(gaze.trials):,} trials are on texts that the model has not "
                "seen, with these words and lines, so it takes them for average ones. For new "
                "texts, train without --model text_and_gaze."
            )
        absent = np.array(self.norms.names)[np.isnan(features).all(axis=0)]
        if len(absent) and len(features) > 1:
            warn(f"This study does not show {', '.join(absent)}; the training means stand in.")

    def _stored(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        norms, scanpaths = self.norms, self.norms.scanpaths
        parts: dict[str, Any] = {
            "words": norms.words,
            "word_effects": norms.words.effects,
            "modes": norms.words.modes,
            "text_effects": norms.text_effects,
        }
        for index, linear in enumerate(self.linears.values()):
            parts |= {f"linear{index}": linear, f"scaler{index}": linear.scaler}
        metadata = {
            "target": asdict(self.target),
            "options": asdict(self.options),
            "within": list(self.linears),
            "languages": self.languages,
            "notes": self.notes,
            "features": norms.names,
            "columns": norms.family.columns,
            "properties_version": norms.family.version,
            "texts": norms.words.texts,
            "scanpaths": None,
        }
        if known := self.known:
            metadata["known"] = {"texts": known.texts, "properties": known.properties}
            parts |= {f"labels{index}": one for index, one in enumerate(known.labels.values())}
            parts |= {"subjects": known.subjects} if known.subjects else {}
        arrays: Arrays = {}
        if scanpaths is not None:
            parts |= {"scanpaths": scanpaths, "group": scanpaths.group}
            arrays = _packed(list(scanpaths.tallies.values()))
            metadata["scanpaths"] = {
                "names": scanpaths.group.names,
                "start_rate": scanpaths.group.start_rate,
                "strength": asdict(scanpaths.strength),
                "texts": list(scanpaths.tallies),
            }
        for prefix, part in parts.items():
            held = ((field.name, getattr(part, field.name)) for field in fields(part))
            arrays |= {f"{prefix}.{name}": x for name, x in held if isinstance(x, np.ndarray)}
        return arrays, metadata

    @classmethod
    def _restored(cls, arrays: Arrays, metadata: dict[str, Any], path: Path) -> Self:
        def part(prefix: str) -> dict[str, Any]:
            named = ((name.partition("."), array) for name, array in arrays.items())
            return {name: array for (start, _, name), array in named if start == prefix}

        columns, version = metadata["columns"], metadata.get("properties_version", 1)
        family, scanpaths = Family(columns=tuple(map(tuple, columns)), version=version), None
        if saved := metadata["scanpaths"]:
            names, start_rate = tuple(saved["names"]), saved["start_rate"]
            scanpaths = ScanpathNorms(
                group=ReaderModel(family, names, start_rate=start_rate, **part("group")),
                strength=Strength(**saved["strength"]),
                tallies=dict(zip(saved["texts"], _unpacked(**part("tallies")), strict=True)),
                **part("scanpaths"),
            )
        words = WordNorms(
            texts=metadata["texts"],
            effects=GroupEffects(**part("word_effects")),
            modes=ModeChain(**part("modes")),
            **part("words"),
        )
        target, known = metadata["target"], None
        if "known" in metadata:
            within = enumerate(metadata["within"])
            known = KnownTexts(
                labels={value: GroupEffects(**part(f"labels{index}")) for index, value in within},
                subjects=Subjects(**part("subjects")) if part("subjects") else None,
                **metadata["known"],
            )
        features = [_RENAMED_SINCE_VERSION_1.get(name, name) for name in metadata["features"]]
        return cls(
            Target(**target | {"classes": tuple(target["classes"])}),
            FeatureOptions(**metadata["options"]),
            Norms(features, family, words, scanpaths, GroupEffects(**part("text_effects"))),
            {
                value: Linear(Scaler(**part(f"scaler{index}")), **part(f"linear{index}"))
                for index, value in enumerate(metadata["within"])
            },
            tuple(metadata["languages"]),
            tuple(metadata["notes"]),
            known,
        )


def _languages(gaze: Gaze) -> tuple[str, ...]:
    return tuple(gaze.words["language"].unique().sort())


def prediction_columns(target: Target, predicted: Floats) -> pl.DataFrame:
    """`prediction`, in the target's own terms, and `p_<class>`; null where `predicted` is NaN."""
    if not target.classes:
        values = np.exp(predicted[:, 0]) if target.log else predicted[:, 0]
        return pl.Series("prediction", values, nan_to_null=True).round_sig_figs(10).to_frame()
    classes = pl.Series(target.classes)
    whole = classes.cast(pl.Int64, strict=False)
    if whole.cast(pl.String).equals(classes):
        classes = whole
    elif set(classes) == {"true", "false"}:
        classes = classes == "true"
    best = pl.Series(predicted.argmax(axis=1)).set(pl.Series(np.isnan(predicted[:, 0])), None)
    chances = pl.DataFrame(predicted, [f"p_{name}" for name in target.classes], orient="row")
    return chances.fill_nan(None).insert_column(0, classes.gather(best).alias("prediction"))


def _packed(tallies: list[Tally]) -> Arrays:
    """Most pairs of words are never moved between, so only the others are kept."""
    transitions = np.concatenate([tally.transitions for tally in tallies], axis=None)
    of_words = [np.column_stack([tally.first, tally.last, tally.durations]) for tally in tallies]
    return {
        "tallies.sizes": np.array([len(tally.first) for tally in tallies]),
        "tallies.words": np.concatenate(of_words),
        "tallies.pairs": np.flatnonzero(transitions),
        "tallies.moves": transitions[transitions != 0].astype(np.uint32),
    }


def _unpacked(
    sizes: np.ndarray, words: np.ndarray, pairs: np.ndarray, moves: np.ndarray
) -> list[Tally]:
    transitions = np.zeros((sizes**2).sum())
    transitions[pairs] = moves
    matrices = np.split(transitions, np.cumsum(sizes**2)[:-1])
    return [
        Tally(matrix.reshape(len(of_text), -1), of_text[:, 0], of_text[:, 1], of_text[:, 2:])
        for matrix, of_text in zip(matrices, np.split(words, np.cumsum(sizes)[:-1]), strict=True)
    ]
