"""The result of `predict`, and its files."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any

import polars as pl

from readgaze.core.errors import InputError, warn
from readgaze.core.frames import to_pandas
from readgaze.core.provenance import RunLog, SignedPage, current_log
from readgaze.core.results import Result
from readgaze.core.signatures import public
from readgaze.core.wording import counted
from readgaze.io.output import output_file
from readgaze.io.write import TABLE_SUFFIXES, table_suffix, write_table
from readgaze.models.network import corpus
from readgaze.models.network.heads import INTERVAL_DEVIATIONS
from readgaze.models.network.model import ReadingModel
from readgaze.models.network.position import has_layout
from readgaze.models.network.scoring import Scorer
from readgaze.text import sources
from readgaze.text.languages import UNKNOWN

LINE_WIDTHS = range(10, 301)
MOST_WORDS_ON_A_PAGE = 200_000
_TEXTS_SHOWN = 5
_PAGE_SUFFIXES = (".html", ".htm")


@dataclass(frozen=True, repr=False)
class Predictions:
    """How some texts will be read. `words` and `texts` are polars frames."""

    lazy_words: pl.LazyFrame
    """`words`, for a corpus that was streamed to Parquet and may not fit in memory."""
    pace_spreads: dict[str, float]
    """For each language, how far the log of reading time varies between readers."""
    of_tokens: bool
    notes: tuple[str, ...]
    inputs: list[Path]
    settings: dict[str, Any]
    plain_source: tuple[object, str | None] | None = None
    """Plain text and its encoding, which only the page reads again, for the line breaks."""
    run_log: RunLog = field(default_factory=current_log)

    @cached_property
    def words(self) -> pl.DataFrame:
        """One row per word or token. Durations are in ms, and intervals hold 90% of readings."""
        return self.lazy_words.collect()

    @cached_property
    def texts(self) -> pl.DataFrame:
        """One row per text, with its `reading_time`: the ms spent in fixations on its words."""
        return self._texts(self.lazy_words)

    def _texts(self, words: pl.LazyFrame) -> pl.DataFrame:
        spread = pl.col("language").replace_strict(
            self.pace_spreads, default=None, return_dtype=pl.Float64
        )
        time, reach = pl.col("reading_time"), (INTERVAL_DEVIATIONS * spread).exp()
        # The expected time is a mean, and a log-normal's interval is centred on its median.
        median = time * (-(spread**2) / 2).exp()
        count = pl.col("written_index").max() if self.of_tokens else pl.len().cast(pl.Int64)
        return (
            words.group_by("text", maintain_order=True)
            .agg(
                pl.col("language").first(), words=count, reading_time=pl.col("expected_time").sum()
            )
            .with_columns(pl.when(time > 0).then(time))
            .with_columns(reading_time_low=median / reach, reading_time_high=median * reach)
            .with_columns(pl.col(pl.Float64).round(0))
            .collect(engine="streaming")
        )

    def to_pandas(self) -> Any:
        """`words` as a pandas frame."""
        return to_pandas(self.words)

    def page(self) -> str:
        """The HTML of the texts, shaded by skipping and by time."""
        return SignedPage(self._page, "predict", self.inputs, self.run_log)()

    def _page(self) -> str:
        from readgaze.models.network.attention import attention_page, with_written_lines

        words = self.words
        if self.plain_source is not None:
            words = with_written_lines(words, *self.plain_source)
        words, notes = words.head(MOST_WORDS_ON_A_PAGE), list(self.notes)
        if words.height < self.words.height:
            notes.append(f"This page shows the first {words.height:,} words.")
        return attention_page(words, self.texts, notes)

    @public()
    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write words.csv, texts.csv, report.html and run.json into a folder."""
        tables = {"words": self.words, "texts": self.texts}
        Result(
            command="predict",
            inputs=self.inputs,
            settings=self.settings,
            tables=tables,
            text="",
            page=self.page,
        ).save(folder)

    def summary(self) -> str:
        totals = self.lazy_words.select(
            rows=pl.len(),
            skipped=pl.col("p_skipped").mean(),
            time=pl.col("expected_time").sum(),
        ).collect(engine="streaming")
        rows, skipped, time = totals.row(0)
        unit = "token" if self.of_tokens else "word"
        lines = [f"{counted(rows, unit)}, of which {skipped:.0%} will be skipped.", *self.notes]
        if time:
            # Only the first few texts are looked at, however many there are.
            names = self.lazy_words.head(sources.PART_WORDS).select("text").collect()["text"]
            first = names.unique(maintain_order=True).head(_TEXTS_SHOWN + 1)
            texts = self._texts(self.lazy_words.filter(pl.col("text").is_in(first.implode())))
            lines.append(f"Reading time, without saccades: {_duration(round(time))}")
            lines += [
                f"  {text}: {_duration(mean)}"
                + (f" (9 readers in 10: {_duration(low)} to {_duration(high)})" if low else "")
                for text, _, _, mean, low, high in texts.head(_TEXTS_SHOWN).iter_rows()
            ]
            if texts.height > _TEXTS_SHOWN:
                lines.append("  ... (--texts-out writes every text's)")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.lazy_words.head(10).collect()[:, :8]}"


def _duration(milliseconds: float) -> str:
    # From whole milliseconds and with halves up, as in the table of texts and on the page.
    seconds = (round(milliseconds) + 50) // 100 / 10
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def predict_texts(
    scorer: Scorer,
    texts: sources.TextParts,
    inputs: list[Path],
    out: str | Path | None,
    texts_out: str | Path | None,
    plain_source: tuple[object, str | None] | None,
) -> Predictions:
    outputs = _checked_outputs(out, texts_out)
    first = next(texts.parts, None)
    if first is None:
        raise InputError(f"{texts.files[0] if texts.files else 'The input'} holds no words.")
    notes = _checked_settings(scorer, first)
    stated = bool(scorer.language) or ("language" in first and not first["language"].has_nulls())
    parts = chain([first], texts.parts)
    streamed = out is not None and Path(out).name.lower().endswith(".parquet")

    with ExitStack() as stack:
        staged = {k: stack.enter_context(output_file(p, inputs=inputs)) for k, p in outputs.items()}
        if streamed:
            if resumed := corpus.stream_to_parquet(scorer, parts, outputs["out"], staged["out"]):
                notes.append(f"Resumed: an earlier run had finished {resumed:,} parts.")
            words = pl.scan_parquet(staged["out"], glob=False)
            languages = words.select(pl.col("language").unique()).collect(engine="streaming")
        else:
            languages = pl.concat(corpus.scored_parts(scorer, parts))
            words = languages.lazy()
        found = set(languages["language"].to_list())
        notes += _language_notes(scorer, sorted(found), stated)
        spreads = {}
        if isinstance(scorer.model, ReadingModel) and scorer.reader is None:
            spreads = {code: scorer.model.pace_spread(code, scorer.like) for code in found}
        settings = {name: value for name, value in vars(scorer).items() if name != "model"}
        result = Predictions(
            words, spreads, scorer.of_tokens, tuple(notes), inputs, settings, plain_source
        )
        if "texts_out" in staged:
            write_table(result.texts, staged["texts_out"])
        if "out" in staged and not streamed:
            _write_words(result, staged["out"])
    if streamed:
        corpus.forget_parts(outputs["out"])
        return replace(result, lazy_words=pl.scan_parquet(outputs["out"].resolve(), glob=False))
    return result


def _checked_outputs(out: str | Path | None, texts_out: str | Path | None) -> dict[str, Path]:
    given = {"out": out, "texts_out": texts_out}
    outputs = {name: Path(path) for name, path in given.items() if path is not None}
    if out is not None and not str(out).lower().endswith((*TABLE_SUFFIXES, *_PAGE_SUFFIXES)):
        raise InputError(
            f"Cannot write {out}: end its name in {', '.join(TABLE_SUFFIXES)} or .html."
        )
    if texts_out is not None:
        table_suffix(outputs["texts_out"])
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise InputError("--out and --texts-out are the same file. Give each its own.")
    return outputs


def _checked_settings(scorer: Scorer, first: pl.DataFrame) -> list[str]:
    """Refuse settings that contradict each other or the input, and describe the rest."""
    model, width, laid_out = scorer.model, scorer.line_width, has_layout(first)
    if width is not None:
        if not isinstance(width, Integral) or width not in LINE_WIDTHS:
            raise InputError(
                f"line_width is {width!r}; give a number of characters from {LINE_WIDTHS[0]} to "
                f"{LINE_WIDTHS[-1]}, such as 80."
            )
        if laid_out or scorer.position is False:
            reason = "The words have lines already" if laid_out else "Position is to be left out"
            raise InputError(f"{reason}. Drop --line-width.")
    placed = (laid_out or width is not None) and scorer.position is not False
    if isinstance(model, ReadingModel):
        model.check(scorer.reader, scorer.like)
        if placed and not model.knows_lines:
            warn("The model was trained without word boxes, so position in the line is not used.")
    elif scorer.like is not None:
        raise InputError("--like chooses among the bundled model's corpora. Drop it, or --model.")
    elif not placed and {"LF", "SC"} & set(model.types):
        raise InputError(
            "This model needs LF and SC, the words' position on the screen. Give word boxes or "
            "--line-width, or train without --features paper for scores free of position."
        )
    notes = [f"Screen position is {'used' if placed or scorer.position else 'left out'}."]
    if model.target == "fixated":
        notes.append("For this model, a skip is a word that is never fixated (--target fixated).")
    return notes


def _language_notes(scorer: Scorer, found: list[str], stated: bool) -> list[str]:
    model = scorer.model

    def listed(codes: list[str]) -> str:
        return ", ".join("an unknown language" if code == UNKNOWN else code for code in codes)

    if scorer.language is not None and (others := [c for c in found if c != scorer.language]):
        warn(
            f"Words marked {listed(others)} in the language column stay so, not {scorer.language}."
        )
    advice = "" if stated else " The language was judged by the words; state it with --language."
    notes = [f"Language: {listed(found)}{'' if stated else ', judging by the words'}."]
    if untested := [code for code in found if code not in model.languages]:
        notes.append(
            f"The model was not trained or tested on {listed(untested)}, only on "
            f"{listed(model.languages)}, so its accuracy there is unknown."
        )
        warn(notes[-1] + advice)
    trained = model.first_pass_languages if isinstance(model, ReadingModel) else []
    borrowed = [code for code in found if code in model.languages and code not in trained]
    if trained and borrowed:
        notes.append(
            f"For {listed(borrowed)}, first passes were not in the training. p_skipped carries "
            f"over from {listed(trained)}."
        )
    return notes


def _write_words(result: Predictions, path: Path) -> None:
    if path.suffix.lower() not in _PAGE_SUFFIXES:
        write_table(result.words, path)
        return
    if result.words.height > MOST_WORDS_ON_A_PAGE:
        raise InputError(
            f"The input has {counted(result.words.height, 'word')}, and a page shows up to "
            f"{MOST_WORDS_ON_A_PAGE:,}. Write .csv or .parquet instead."
        )
    path.write_text(result.page(), encoding="utf-8")
