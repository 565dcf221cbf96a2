"""A trained CRF with the paper's features: its predictions, its weights and its file."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints
from readgaze.core.boxes import with_lines
from readgaze.core.checks import as_polars, checked
from readgaze.core.errors import InputError
from readgaze.io.models import Arrays, SavedModel, needed_by_model, relative_to_model
from readgaze.io.output import digest
from readgaze.models.crf import crf
from readgaze.models.crf.cues import TRIGRAM_TYPES, Tools, unavailable
from readgaze.models.crf.design import Weights
from readgaze.models.crf.features import (
    SENTENCE,
    Name,
    Scaling,
    WindowFeatures,
    real_windows,
    window_name,
)
from readgaze.models.crf.objective import Penalty
from readgaze.text.languages import with_language
from readgaze.text.sentences import with_sentences

_TIED_TO_LANGUAGE = {"WORD", "POS", *TRIGRAM_TYPES}
_STORED_AS_THEY_ARE = ("target", "languages", "types", "trigram_digest", "scalings")


@dataclass(frozen=True, repr=False, eq=False)
class PaperModel(SavedModel):
    """The CRF of Hara et al. (2012): the merged model, and perhaps one for each reader.

    It is a linear chain with two labels, a weight w for each feature and four transition weights t.
    It minimises ``−log likelihood + l1 · (‖w‖₁ + ‖t‖₁) + l2 · (‖w‖²/2 + ‖t‖²)``, so a weight is the
    difference between CRFsuite's two for that feature. Each reader's model chooses its own
    coefficient.

    `LF` is `Sstart` or `Send` at the ends of the text, and else `Lstart`, `Lend` or `Lmid` in the
    line. `SC` is the (column, row) of the word's left edge. HanTa's English tags are CLAWS5, and a
    contraction joins its parts' tags. Lengths include the spaces inside an n-gram, and are capped
    at 60. Real features are standardised on the training words. A numeric column in `properties`
    gives a feature for each word of the window, and one of text is treated like `WORD`.

    The default trigrams are 700,000 n-grams of CMU Sphinx's model. From plain text, an interpolated
    Kneser-Ney model is estimated in lower case, with a discount of 0.75; a line break ends a
    sentence. Of an ARPA file the orders up to 3 are used. Either may be gzipped, and is held in
    memory. The model records the file's checksum, and its path from the model file or from the home
    folder.

    A word is looked up without its outer punctuation: as written, in lower case, then in upper
    case. Failing that it is split at inner punctuation, and its parts' surprisals are added. An
    unknown part is scored as `<unk>`, or at 10⁻⁸ in a model without one, such as the default.
    Backward surprisal follows by Bayes' rule.
    """

    KIND = "skips-crf"
    FORMAT_VERSION = 2

    target: str
    """As in `Labels`."""
    languages: list[str]
    types: list[str]
    """Hara et al.'s types and the word columns that its input must supply."""
    tools: Tools
    trigram_digest: str | None
    scalings: dict[str, Scaling]
    names: list[Name]
    """The indicators that have a weight."""
    fits: dict[str | None, crf.Fit]
    """By reader. None is the merged model."""

    def predict(
        self, words: Any, reader: str | None = None, *, language: str | None = None
    ) -> Floats:
        """The probability that each row of a words table is skipped, by anyone or by `reader`."""
        chain, rows = self._chain(words, reader, language)
        return crf.marginals(*chain)[rows]

    def best_path(
        self, words: Any, reader: str | None = None, *, language: str | None = None
    ) -> np.ndarray:
        """The likeliest labelling of each sentence: 1 for each row that is skipped in it."""
        chain, rows = self._chain(words, reader, language)
        return crf.best_path(*chain)[rows]

    def _chain(
        self, words: Any, reader: str | None, language: str | None
    ) -> tuple[tuple[Floats, Floats, Ints], Ints]:
        """Scores, transitions and sentences in reading order, and each given row's place in it."""
        weights = self._fit(reader).weights
        words = checked(as_polars(words, "words").with_row_index("given row"), "words")
        if words.is_empty():
            raise InputError("The words table has no rows.")
        words = with_sentences(with_language(with_lines(words), language))
        others = set(words["language"].unique()) - set(self.languages)
        if others and _TIED_TO_LANGUAGE & set(self.types):
            raise InputError(
                f"This model was trained on the language {', '.join(self.languages)}, and the "
                f"words are in {', '.join(sorted(others))}. If they are not, give --language."
            )
        tools = self._found_tools()
        if lacking := unavailable(words, self.types, tools):
            raise InputError(
                f"This model needs {', '.join(lacking)}, but "
                f"{'; '.join(dict.fromkeys(lacking.values()))}. Supply that, or train without it."
            )
        features = WindowFeatures.of(words, self.types, tools)
        for kind in self.types:
            if features.is_real(kind) != (kind in self.scalings):
                expected = "numbers" if kind in self.scalings else "categories, not numbers,"
                raise InputError(f"This model needs {expected} in the column {kind}.")
        design = features.design(self.scalings, [features.named_indicators(self.names)])
        chain = design.scores(weights), weights.transitions, features.offsets
        return chain, np.argsort(words["given row"].to_numpy())

    def _found_tools(self) -> Tools:
        if (recorded := self.tools.trigrams) is None:
            return self.tools
        for path in (recorded, Path(recorded.name)):
            if path.is_file() and digest(path) == self.trigram_digest:
                return replace(self.tools, trigrams=path)
        raise InputError(
            f"This model needs the trigram file {recorded}, as it was in training. "
            "Put it back there, or in the working folder."
        )

    def _fit(self, reader: str | None) -> crf.Fit:
        if reader not in self.fits:
            known = ", ".join(name for name in self.fits if name is not None)
            advice = f"Its readers are {known}." if known else "Train it with --per-reader."
            raise InputError(f"This model has no reader {reader!r}. {advice}")
        return self.fits[reader]

    def weights(self, reader: str | None = None) -> pl.DataFrame:
        """Each `feature` that has a weight, heaviest first: its `type`, and what it `favours`.

        A weight is in log odds, and for a real feature per standard deviation.
        """
        fitted = self._fit(reader).weights
        rows = [
            (window_name(kind, window), kind)
            for kind in self.scalings
            for window in real_windows(kind)
        ]
        rows += [
            (value if kind == SENTENCE else f"{window_name(kind, (first, size))}={value}", kind)
            for kind, first, size, value in self.names
        ]
        weight = pl.col("weight")
        return (
            pl.DataFrame(rows, {"feature": pl.String, "type": pl.String}, orient="row")
            .with_columns(weight=np.append(fitted.reals, fitted.indicators))
            .filter(weight != 0)
            .with_columns(
                weight.abs(),
                favours=pl.when(weight > 0).then(pl.lit("skip")).otherwise(pl.lit("fixation")),
            )
            .sort("weight", descending=True, maintain_order=True)
        )

    def transitions(self, reader: str | None = None) -> pl.DataFrame:
        """The weight of each pair of neighbouring labels."""
        return pl.DataFrame(
            {
                "word": ["fixated", "fixated", "skipped", "skipped"],
                "next_word": ["fixated", "skipped"] * 2,
                "weight": self._fit(reader).weights.transitions.ravel(),
            }
        )

    def training(self) -> pl.DataFrame:
        """How each fit went. The merged model has no `reader`."""
        rows = [
            {"reader": reader, **asdict(fit.penalty)}
            | {"weights": sum(map(np.count_nonzero, (fit.weights.reals, fit.weights.indicators)))}
            | {"objective": fit.objective, "iterations": fit.iterations, "converged": fit.converged}
            for reader, fit in self.fits.items()
        ]
        return pl.DataFrame(rows, schema_overrides={"reader": pl.String})

    def summary(self) -> str:
        merged, *readers = self.training().iter_rows(named=True)
        penalty = ", ".join(f"{name} {merged[name]:g}" for name in ("l1", "l2") if merged[name])
        outcome = "converged" if merged["converged"] else "DID NOT CONVERGE"
        lines = [
            f"CRF of word skipping (target {self.target}) with {', '.join(self.types)}",
            f"Merged model: {merged['weights']:,} weights at {penalty}; {outcome} in "
            f"{merged['iterations']} steps; objective {merged['objective']:,.2f}",
        ]
        if readers:
            converged = sum(row["converged"] for row in readers)
            lines.append(f"Readers' models: {len(readers)}, of which {converged} converged")
        return "\n".join(lines)

    __repr__ = summary

    def _stored(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        stacked = zip(*(fit.weights for fit in self.fits.values()), strict=True)
        arrays = dict(zip(Weights._fields, map(np.array, stacked), strict=True))
        # Under L2 every n-gram has a name, which is too much for the file's header.
        arrays["names"] = np.frombuffer(json.dumps(self.names).encode(), np.uint8)
        return arrays, {
            **{name: getattr(self, name) for name in _STORED_AS_THEY_ARE},
            "tagger": self.tools.tagger,
            "trigrams": self.tools.trigrams and relative_to_model(self.tools.trigrams, path),
            "properties_version": self.tools.version,
            "fits": self.training().to_dicts(),
        }

    @classmethod
    def _restored(cls, arrays: Arrays, saved: dict[str, Any], path: Path) -> Self:
        fits = {
            row["reader"]: crf.Fit(
                Weights(*(arrays[name][index] for name in Weights._fields)),
                Penalty(row["l1"], row["l2"]),
                row["objective"],
                row["iterations"],
                row["converged"],
            )
            for index, row in enumerate(saved["fits"])
        }
        return cls(
            **{name: saved[name] for name in _STORED_AS_THEY_ARE},
            tools=Tools(
                saved["tagger"],
                saved["trigrams"] and needed_by_model(saved["trigrams"], path),
                saved.get("properties_version", 1),
            ),
            names=[tuple(name) for name in json.loads(arrays["names"].tobytes())],
            fits=fits,
        )
