"""A fitted model of reading, and its file."""

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats
from readgaze.core.errors import InputError, check_choice
from readgaze.io.models import Arrays, SavedModel, needed_by_model, relative_to_model
from readgaze.models.crf.options import Target
from readgaze.models.loading import load_model
from readgaze.models.network import heads
from readgaze.models.network.effects import ReaderEffects
from readgaze.models.network.encoding import Encoding
from readgaze.models.network.features import Extras, word_features
from readgaze.models.network.modes import ModeChain
from readgaze.models.network.network import Network, Singles
from readgaze.models.network.position import Features
from readgaze.text.digests import Digests
from readgaze.text.properties import VERSION

if TYPE_CHECKING:
    from readgaze.models.crf.model import PaperModel

BUNDLED = Path(__file__).with_name("bundled.safetensors")
NEXT_WORD = "next_word"
"""The name of the readers' effects on a skip, given the labels before it."""

# Each reader has a level, a slope on the group's log-odds of a skip, and slopes on these.
_READER_TERMS = (
    *("log_length", "shortness", "frequency", "log_length[-1]", "log_length[+1]", "ends_sentence"),
    *("screen_first", "screen_start", "screen_last", "screen_end"),
    *("line_first", "line_second", "line_last", "line_second_last", "line_share"),
    *("line_start_to_middle", "line_start_to_far_edge"),
    *("line_end_to_middle", "line_end_to_far_edge"),
    *("page_top", "page_bottom", "page_lines_above"),
)


@dataclass(frozen=True)
class Appraisal:
    """What the network makes of some words, before any reader's effects."""

    outputs: Singles
    terms: Singles
    """[words, terms]: what readers' effects multiply."""

    def baseline(self, measure: str) -> Floats:
        """The group's log-odds of a measure that is 0 or 1, or the log of its mean duration."""
        if measure in heads.DURATIONS:
            head = heads.LOG_MEAN.start + heads.DURATIONS.index(measure)
            return self.outputs[:, head] + np.log(heads.TYPICAL_MS)
        return heads.skip_logits(self.outputs, measure) * (1 if measure == "skipped" else -1)


@dataclass(frozen=True, repr=False, eq=False)
class ReadingModel(SavedModel):
    """Predicts skips and durations for the group and for known readers, and reading modes."""

    KIND = "reading"
    FORMAT_VERSION = 2

    encoding: Encoding
    extras: Extras
    network: Network
    target: Target
    """What the modes count as a skip: no first pass ("skipped"), or no fixation ("fixated")."""
    first_pass_languages: list[str]
    """Those in which the training had first passes."""
    readers: list[str]
    effects: dict[str, ReaderEffects]
    """For each measure that the model predicts, and for NEXT_WORD."""
    chain: ModeChain
    pace_spreads: Floats
    """In each of the encoding's groups, the spread of log reading time about its prediction."""
    importance: Floats
    """[features, 2]: each one's slope in the log-odds of a skip, and the spread it causes there."""
    features_version: int = VERSION
    """Of the word properties. In 1, length is also counted in code points, and not in columns."""
    passages: Digests = field(default_factory=lambda: np.empty(0, np.uint64))
    """Of the texts that the bundled model was trained on. Other models keep none."""

    @property
    def languages(self) -> list[str]:
        return sorted({language for _, language in self.encoding.groups})

    @property
    def corpora(self) -> list[str]:
        return list(dict.fromkeys(corpus for corpus, _ in self.encoding.groups))

    @property
    def knows_lines(self) -> bool:
        return any(name.startswith("line_") for name in self.encoding.names)

    def features(self, words: pl.DataFrame, position: bool) -> Features:
        return word_features(
            words,
            self.extras,
            screen=position,
            boxes=self.knows_lines,
            trigrams="surprisal" in self.encoding.names,
            version=self.features_version,
        )

    def appraise(self, features: Features, languages: pl.Series, like: str | None) -> Appraisal:
        inputs = self.encoding.inputs(features, languages, like)
        return appraise(self.network, self.encoding, inputs, self.target)

    def check(self, reader: str | None, like: str | None) -> None:
        if like is not None and reader is not None:
            raise InputError("--like and --reader both say who is reading. Give one of them.")
        if like is not None:
            check_choice("like", like, self.corpora)
        if reader is not None and reader not in self.readers:
            known = ", ".join(self.readers[:20]) + (", ..." if len(self.readers) > 20 else "")
            raise InputError(
                f"The model does not know the reader {reader!r}; it knows {known or 'none'}. "
                "Add a reader from a few trials with `readgaze skips adapt`."
            )

    def linear(self, appraisal: Appraisal, measure: str, reader: str | None) -> Floats:
        """`Appraisal.baseline`, with a known reader's effects."""
        baseline = appraisal.baseline(measure)
        if reader is None:
            return baseline
        coefficients = self.effects[measure].readers[self.readers.index(reader)]
        return baseline + np.einsum("wt,t->w", appraisal.terms, coefficients)

    def columns(self, appraisal: Appraisal, reader: str | None = None) -> dict[str, Floats]:
        """Probabilities, durations and their intervals. NaN for what was not in the training."""
        unknown = np.full(len(appraisal.outputs), np.nan)
        linear = {
            name: self.linear(appraisal, name, reader) if name in self.effects else unknown
            for name in ("skipped", "fixated", *heads.DURATIONS)
        }
        fixated = heads.sigmoid(linear["fixated"])
        skipped = 1 - fixated if self.target == "fixated" else heads.sigmoid(linear["skipped"])
        # Where two measures contradict each other, one that stands in for the reader's gives way.
        if self._gives_way("skipped", "fixated", reader):
            skipped = np.maximum(skipped, 1 - fixated)
        columns = {"p_skipped": skipped, "p_fixated": np.maximum(fixated, 1 - skipped)}
        for index, name in enumerate(heads.DURATIONS):
            log_mean, mean_log, log_spread = (
                appraisal.outputs[:, block.start + index]
                for block in (heads.LOG_MEAN, heads.MEAN_LOG, heads.LOG_SPREAD)
            )
            centre = linear[name] + mean_log - log_mean
            reach = heads.INTERVAL_DEVIATIONS * np.exp(log_spread)
            columns[name] = np.exp(linear[name])
            columns[f"{name}_low"] = np.minimum(np.exp(centre - reach), columns[name])
            columns[f"{name}_high"] = np.maximum(np.exp(centre + reach), columns[name])
        for part in ("", "_low", "_high"):
            first, gaze = columns[f"first_fixation{part}"], columns[f"gaze_duration{part}"]
            if self._gives_way("first_fixation", "gaze_duration", reader):
                np.copyto(first, gaze, where=gaze < first)
            np.copyto(gaze, first, where=gaze < first)
        return columns

    def _gives_way(self, measure: str, to: str, reader: str | None) -> bool:
        """Whether the reader was added from data with `to`, but has the group's `measure`."""
        if reader is None or not {measure, to} <= self.effects.keys():
            return False
        row = self.readers.index(reader)
        return bool(self.effects[to].readers[row].any() > self.effects[measure].readers[row].any())

    def pace_spread(self, language: str, like: str | None) -> float:
        return float(self.pace_spreads[self.encoding.groups_for(language, like)].mean())

    def weights(self) -> pl.DataFrame:
        """Each `feature`, with the largest `weight` first, and what more of it `favours`."""
        slope, spread = self.importance.T
        return pl.DataFrame(
            {
                "feature": self.encoding.names,
                "weight": spread,
                "favours": np.where(slope > 0, "skip", "fixation"),
            }
        ).sort("weight", descending=True, maintain_order=True)

    def _stored(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        extras = asdict(self.extras)
        if folder := self.extras.language_model_folder:
            extras["language_model"] = relative_to_model(folder, path)
        arrays = {
            "scaling": self.encoding.scaling,
            "direct": self.network.direct,
            "importance": self.importance,
            "pace_spreads": self.pace_spreads,
            "passages": self.passages,
            **{f"layer.{depth}": layer for depth, layer in enumerate(self.network.layers)},
            **{f"chain.{name}": array for name, array in vars(self.chain).items()},
            **{
                f"{measure}.{name}": array
                for measure, effects in self.effects.items()
                for name, array in vars(effects).items()
            },
        }
        return arrays, {
            "features": self.encoding.names,
            "features_version": self.features_version,
            "groups": self.encoding.groups,
            "shared": self.encoding.shared,
            "extras": extras,
            "layers": len(self.network.layers),
            "target": self.target,
            "first_pass_languages": self.first_pass_languages,
            "readers": self.readers,
            "effects": list(self.effects),
        }

    @classmethod
    def _restored(cls, arrays: Arrays, metadata: dict[str, Any], path: Path) -> Self:
        # No Hugging Face name starts like this.
        if (stored := metadata["extras"]["language_model"] or "").startswith(("./", "~/")):
            metadata["extras"]["language_model"] = needed_by_model(stored, path).as_posix()
        groups = [(corpus, language) for corpus, language in metadata["groups"]]
        layers = [arrays[f"layer.{depth}"] for depth in range(metadata["layers"])]
        shared = tuple(metadata.get("shared", ()))
        return cls(
            encoding=Encoding(metadata["features"], arrays["scaling"], groups, shared),
            extras=Extras(**metadata["extras"]),
            network=Network(layers, arrays["direct"]),
            target=metadata["target"],
            first_pass_languages=metadata["first_pass_languages"],
            readers=metadata["readers"],
            effects={
                name: ReaderEffects(
                    *(arrays[f"{name}.{k}"] for k in ("mean", "covariance", "readers"))
                )
                for name in metadata["effects"]
            },
            chain=ModeChain(arrays["chain.terms"], arrays["chain.moves"]),
            pace_spreads=arrays["pace_spreads"],
            importance=arrays["importance"],
            features_version=metadata.get("features_version", 1),
            passages=arrays.get("passages", np.empty(0, np.uint64)),
        )

    def summary(self) -> str:
        measures = [name for name in self.effects if name != NEXT_WORD]
        lines = [
            f"Reading model of {', '.join(measures)}, from {len(self.encoding.names)} features",
            f"  languages: {', '.join(self.languages)}",
            f"  known readers: {len(self.readers)}",
            f"  position in the line: {'learned' if self.knows_lines else 'not in the training'}",
        ]
        if len(self.corpora) > 1:
            lines.append(f"  corpora: {', '.join(self.corpora)}")
        folder = self.extras.language_model_folder
        language_model = folder.name if folder else self.extras.language_model
        if needs := [*(self.extras.columns or {}), *filter(None, [language_model])]:
            lines.append(f"  needs: {', '.join(needs)}")
        return "\n".join(lines)

    __repr__ = summary


def appraise(network: Network, encoding: Encoding, inputs: Singles, target: str) -> Appraisal:
    outputs = network(inputs)
    chosen = inputs[:, encoding.columns(_READER_TERMS)]
    terms = [np.ones(len(inputs)), heads.skip_logits(outputs, target)]
    return Appraisal(outputs, np.hstack([np.array(terms, np.float32).T, chosen]))


@cache
def bundled_model() -> ReadingModel:
    return ReadingModel.load(BUNDLED)


def as_model(model: Any) -> "ReadingModel | PaperModel":
    """Either kind of model of skipping, from itself or its file. None is the bundled one."""
    if model is None:
        return bundled_model()
    found = load_model(model) if isinstance(model, str | Path) else model
    # By its kind, since importing the CRF loads Numba, which the network does without.
    if getattr(found, "KIND", None) not in (ReadingModel.KIND, "skips-crf"):
        raise InputError(f"model is a {type(found).__name__}; give a model of skips, or its path.")
    return found


def as_reading_model(model: object) -> ReadingModel:
    found = as_model(model)
    if not isinstance(found, ReadingModel):
        raise InputError(
            "Hara et al.'s CRF has no reading modes or readers' effects. "
            "Train a model with --features best."
        )
    return found
