"""`readgaze hmm text`."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, sum_by
from readgaze.core.errors import InputError
from readgaze.core.results import Result
from readgaze.core.study import Source
from readgaze.core.wording import counted
from readgaze.io.output import check_output_folder
from readgaze.io.read import as_study
from readgaze.models.hmm.difficulty import word_table
from readgaze.models.hmm.family import Family, standardised
from readgaze.models.hmm.inputs import fit_notes, observed
from readgaze.models.hmm.options import Fitting
from readgaze.models.hmm.paths import noise_table, path_table
from readgaze.models.hmm.pooled import ending_rates, expecting
from readgaze.models.hmm.shrinkage import odds_and_shares
from readgaze.models.hmm.text import TextFit, TextModel, fit_texts

_HARDEST_PRINTED = 5
_PREDICTORS = "length, frequency and place"
# A column, its label, the factor and unit that it is shown with, and the limits of its shading.
_SHADED = (
    ("difficulty", "Difficulty", 1, "×", (1.0, 1.4)),
    ("dwell_time", "Dwell time", 1, " ms", (150.0, 450.0)),
    ("p_skipped", "Skipped", 100, "%", (0.0, 100.0)),
    ("p_regression_out", "Left by going back", 100, "%", (0.0, 60.0)),
    ("p_regression_in", "Reached by going back", 100, "%", (0.0, 60.0)),
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TextResult(Result):
    """The model of each text."""

    fit: TextFit

    @property
    def transitions(self) -> pl.DataFrame:
        """Made only when wanted, since it has a row for each pair of words."""
        model: TextModel = self.model
        return model.transitions()

    @property
    def converged(self) -> bool:
        return self.fit.converged

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        Result.save(
            replace(self, tables={"transitions": self.transitions, **self.tables}),
            folder,
            overwrite=overwrite,
        )

    def posteriors(self, reader: str, trial: int) -> Floats:
        """The probability of each word [step, word] through one trial."""
        inference = self.fit.inference
        gaze = inference.gaze
        if gaze.word is not None:
            raise InputError('The words were given. For posteriors, fit with level="fixations".')
        readers, trials, _ = gaze.trials
        found = ((readers == str(reader)) & (trials == trial)).arg_true()
        if len(found) != 1:
            raise InputError(
                f"Reader {reader} has {counted(len(found), 'text')} in trial {trial}; expected one."
            )
        lattice, points, states = inference.lattice(found[0], self.fit.chains[gaze.text[found[0]]])
        return np.repeat(
            lattice.posteriors(points, states), gaze.samples_per_step(found[0]), axis=0
        )


def text_result(source: Source, fitting: Fitting, out: str | Path | None) -> TextResult:
    study, paper = as_study(source), fitting.paper
    if paper and fitting.properties:
        raise InputError(
            "Volkovich's text model (--paper) takes no word properties. Drop one of the options."
        )
    check_output_folder(out, command="hmm text", inputs=study.sources)
    gaze = observed(study, fitting.level, fitting.language, paper)
    family = Family("full", gaze.step, standardised(gaze.words, fitting.properties))
    fit = fit_texts(gaze, None if paper else family, stopping=fitting)
    difficulty, chains = word_table(fit)
    if paper and fit.visits.log_likelihoods is not None:
        log_likelihoods = fit.visits.log_likelihoods
    else:
        fit = fit if paper else replace(fit, chains=chains)
        with expecting(fit.inference) as expect:
            parts = expect(fit.chains)
        of_parts = np.array([part.log_likelihood for part in parts])
        log_likelihoods = sum_by(np.array([part.text for part in parts]), of_parts)
    texts = pl.DataFrame(
        {
            "text": gaze.texts,
            "trials": np.bincount(gaze.text),
            "observations": np.bincount(gaze.text, gaze.observations).astype(int),
            "log_likelihood": log_likelihoods,
        }
    )
    model = TextModel(gaze.words, chains, gaze.step, ending_rates(fit.tallies))
    start = np.concatenate([chain.start for chain in chains])
    starts = gaze.words.select("text", "word_index", probability=np.where(start < 1e-99, 0, start))
    tables = {"difficulty": difficulty, "start": starts, "texts": texts}
    if gaze.word is None:
        tables |= {
            "path": path_table(fit.inference, fit.chains),
            "noise": noise_table(fit.inference),
            "iterations": pl.DataFrame({"objective": fit.history}).with_row_index("iteration", 1),
        }
    notes = fit_notes(fit.inference, fit.converged, fitting)
    notes.insert(1, _about_fit(fit, texts))
    if difficulty["difficulty"].has_nulls():
        notes.append("The last word has no difficulty: no other end shows how long readers linger.")
    return TextResult(
        command="hmm text",
        inputs=study.sources,
        settings=asdict(fitting) | {"level": gaze.level},
        tables=tables,
        text=_summary(notes, difficulty),
        page=partial(_page, notes, difficulty, model),
        model=model,
        fit=fit,
    )


def _about_fit(fit: TextFit, texts: pl.DataFrame) -> str:
    sentence = f"Log-likelihood {texts['log_likelihood'].sum():,.1f}"
    if fit.inference.gaze.word is None:
        state = "converged" if fit.converged else "not converged"
        sentence += f" after {counted(len(fit.history), 'iteration')} ({state})"
    if fit.prior is None:
        return f"{sentence}, by Volkovich's model."
    return (
        f"{sentence}. For where the eyes go next, the parametric model counts as "
        f"{fit.prior.strength.moves:,.1f} visits to a word."
    )


def _hardest(difficulty: pl.DataFrame) -> pl.DataFrame:
    """The words that stand out, the surest first."""
    harder = difficulty.filter("stands_out").sort("difficulty_low", descending=True)
    return harder.select(
        "word", "text", "word_index", "dwell_time", "predicted_dwell_time", "^difficulty.*$"
    )


def _verdict(difficulty: pl.DataFrame) -> str:
    harder = f"harder than {_PREDICTORS} predict"
    if count := difficulty["stands_out"].sum():
        return f"Words that stand out as {harder}: {count:,}."
    return (
        f"No word stands out as {harder}. With about {np.median(difficulty['visits']):.0f} visits "
        "to a word, the ranks could be chance."
    )


def _summary(notes: list[str], difficulty: pl.DataFrame) -> str:
    hardest, lines = _hardest(difficulty), [*notes, _verdict(difficulty)]
    for word, text, index, dwell, predicted, *_ in hardest.head(_HARDEST_PRINTED).iter_rows():
        lines.append(
            f"  {word} (text {text}, word {index}): {dwell:.0f} ms against {predicted:.0f}"
        )
    if len(hardest) > _HARDEST_PRINTED:
        lines.append(f"  and {len(hardest) - _HARDEST_PRINTED:,} more")
    return "\n".join(lines)


def _page(notes: list[str], difficulty: pl.DataFrame, model: TextModel) -> str:
    from readgaze.report.page import Heatmap, Section, ShadedText, results_page

    texts = []
    for words, chain in zip(difficulty.partition_by("text"), model.chains, strict=True):
        shown = words["word"].fill_null("").to_list()
        shaded = [
            ShadedText(shown, (words[name] * factor).to_list(), label, limits, unit=unit)
            for name, label, factor, unit, limits in _SHADED
        ]
        shares = 100 * odds_and_shares(chain)[1]
        moves = Heatmap(shares, shown, shown, "Where the eyes go next", (0, 100), unit="%")
        texts.append(Section(f"Text {words['text'][0]}", shaded=shaded, heatmap=moves))
    hardest = _hardest(difficulty).with_columns(
        pl.col("^.*dwell_time$").round(), pl.col("^difficulty.*$").round(2)
    )
    sections = [
        Section("The fit", "\n\n".join(notes)),
        Section(
            "Hard words",
            f"{_verdict(difficulty)}\n\nDwell time is the milliseconds of one visit to a word, and "
            "difficulty is that over the predicted one, with its 95% interval. Of the words that "
            "stand out, about one in 20 does so by chance. difficulty.csv has every word.",
            table=hardest if len(hardest) else None,
        ),
        Section("Texts", choices=texts),
    ]
    return results_page("Text model", sections)
