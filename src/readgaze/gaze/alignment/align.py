"""Give each fixation a line and a word, or a reason why it has none."""

from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from readgaze.core import exclusions
from readgaze.core.arrays import Ints, by_first_appearance, taken
from readgaze.core.boxes import has_boxes, with_lines
from readgaze.core.exclusions import exclude
from readgaze.core.history import Step
from readgaze.core.schema import (
    ALIGNMENT_TYPES,
    COMPUTED,
    FORMER_TYPES,
    LABEL,
    MEASURE_KEYS,
    NUMBER,
    SCHEMAS,
    TRIAL_KEYS,
    WORD_KEYS,
)
from readgaze.core.study import Study
from readgaze.gaze.alignment.drift import DriftFit, fit_drift
from readgaze.gaze.alignment.gaze import (
    DOUBTFUL_SCALE,
    OTHER_SCALE,
    mismatches,
    placed_gaze,
    rescaled,
)
from readgaze.gaze.alignment.layout import Layouts, layouts_of
from readgaze.gaze.alignment.model import DriftModel, default_model
from readgaze.gaze.alignment.onset import exclude_unshown, with_word_at_onset
from readgaze.gaze.alignment.stretch import with_x_verdicts
from readgaze.gaze.options import Aligning, Method
from readgaze.io.corrections import APPLIED, MOVED, pins_of, rejections
from readgaze.kernels import drift_records as records

DOUBTFUL_QUALITY = 0.9
DOUBTFUL, UNSURE = "doubtful lines", "too unsure to align"
MANY_STRAYS, OFFSET = "many strays", "likely horizontal offset"
MEASURED_ANYWAY = (DOUBTFUL, MANY_STRAYS, OFFSET, DOUBTFUL_SCALE)

_OF_TRIALS = {"quality": NUMBER, "flag": LABEL} | dict.fromkeys(
    ["x_offset", "x_scale", "y_scale"], NUMBER
)
_OFFSET_KEPT = (
    "In {} trials the gaze seems shifted sideways, and x was kept as recorded; --no-keep-x would "
    "subtract the x_offset of the trial summary."
)

_WITHOUT_LINE = (exclusions.OFF_TEXT, exclusions.DISCARDED)
_KEPT = "In {} trials without coordinates or word boxes, the recorded words were kept."


def aligned(study: Study, options: Aligning) -> Study:
    """The step that aligns. To keep an aligned study's words is to undo only what came after."""
    if study.step("align") and options.align in ("keep", "missing"):
        return study.undone("clean")
    return alignment(study.undone("align"), options)[0]


@dataclass(frozen=True)
class Uncorrected:
    """The part of an alignment that no correction changes."""

    study: Study
    options: Aligning
    layouts: Layouts | None
    fixations: pl.DataFrame
    counts: dict[str, int]
    trials: pl.DataFrame | None = None
    """The `mismatches` of the trials to align, if there are any."""
    gaze: pl.DataFrame | None = None
    fit: DriftFit | None = None


def alignment(
    study: Study, options: Aligning, draws: int = 0, seed: int = 0, model: DriftModel | None = None
) -> tuple[Study, DriftFit | None]:
    """The study with two further tables, and the drift model's fit if any trial needed it.

    `alignment` has each trial's `quality`, `flag`, offset and scales, and `expected_times` each
    word's total time under the posterior.
    """
    return corrected(uncorrected(study, options, draws, seed, model))


def uncorrected(
    study: Study, options: Aligning, draws: int = 0, seed: int = 0, model: DriftModel | None = None
) -> Uncorrected:
    words, recorded = with_lines(study.table("words")), study.table("fixations")
    study = study.with_made(words=words)
    layouts = layouts_of(words) if has_boxes(words) and "x" in recorded.columns else None
    keeps = _keeps_its_word(recorded, layouts, options.align)
    fixations = exclude_unshown(_prepared(rescaled(recorded, options), words, keeps), study.trials)
    fit, counts = None, {}
    if keeps.any():
        fixations = _kept(fixations, words, layouts, keeps)
        counts[_KEPT] = recorded.filter(keeps).n_unique(TRIAL_KEYS) * (options.align == "drift")
    if not keeps.all():
        placed = pl.col("x").is_not_null() & pl.col("y").is_not_null()
        boxed = pl.col("text").is_in(layouts.texts["text"].to_list() if layouts else [])
        fixations = exclude(fixations, ~keeps & ~placed, exclusions.NO_COORDINATES)
        fixations = exclude(fixations, ~keeps & ~boxed, exclusions.NO_BOXES)
    if layouts is None or keeps.all():
        return Uncorrected(study, options, layouts, fixations, counts)
    gaze = placed_gaze(exclude(fixations, keeps, _KEPT), layouts)
    trials = mismatches(gaze, layouts)
    sound = trials.filter(pl.col("flag").is_null())
    gaze = gaze.join(sound, on="trial_id", how="semi", maintain_order="left")
    if options.align != "nearest" and not gaze.is_empty():
        fit = fit_drift(gaze, layouts, model or default_model(), draws, seed, options.keep_x)
    lines = fit.line_rows(fit.posteriors["lines"][:, 0]) if fit else None
    trials = with_x_verdicts(trials, gaze, layouts, lines)
    return Uncorrected(study, options, layouts, fixations, counts, trials, gaze, fit)


def corrected(free: Uncorrected) -> tuple[Study, DriftFit | None]:
    """Finish the alignment, under the corrections that its study has."""
    study, options, layouts, gaze = free.study, free.options, free.layouts, free.gaze
    fixations, counts, fit, pins = free.fixations, dict(free.counts), free.fit, pins_of(study)
    recorded, trials = study.table("fixations"), free.trials
    if layouts is None or gaze is None or trials is None:
        trials = pl.DataFrame(schema=SCHEMAS["trials"].keys | _OF_TRIALS)
    else:
        if fit and pins is not None:
            plain, fit = fit, fit.corrected(_pins_by_row(gaze, pins, layouts))
            counts[MOVED] = _others_moved(plain, fit, options.strays)
        decisions = _box_hits(gaze, layouts) if fit is None else fit.decisions(options.strays)
        evidence = decisions.with_columns(
            *gaze["trial_id", "y"],
            offset=pl.Series(fit.offsets) if fit else pl.lit(None, NUMBER),
            line_y=layouts.lines["y"].gather(
                layouts.words["line_row"].gather(decisions["word_row"])
            ),
        )
        trials = _judged(trials, evidence, options.min_quality)
        shifted = (
            _OFFSET_KEPT if options.keep_x else "A horizontal offset was corrected in {} trials."
        )
        counts[shifted] = trials.filter(pl.col("x_offset") != 0).height
        fixations = _decided(fixations, decisions, layouts)
        failed = trials.filter(~pl.col("flag").is_in(MEASURED_ANYWAY))
        failed_keys = failed.select(pl.struct(TRIAL_KEYS)).to_series()
        if len(failed_keys):
            unaligned = pl.struct(TRIAL_KEYS).is_in(failed_keys.implode())
            fixations = exclude(fixations, unaligned, exclusions.NOT_ALIGNED)
    if len(keys := rejections(study).select(pl.struct(TRIAL_KEYS)).to_series()):
        rejected = pl.struct(TRIAL_KEYS).is_in(keys.implode())
        fixations = exclude(exclusions.freed(fixations, rejected), rejected, exclusions.REJECTED)
    fixations = with_word_at_onset(fixations, study.trials, layouts)
    fixations = fixations.with_columns(recorded.select(pl.col("^[xy]$")))
    if pins is not None:
        fixations = fixations.with_columns(
            pinned=pl.int_range(pl.len()).is_in(pins["row"].implode())
        )
        counts[APPLIED] = len(pins)
    # Measures that came with the input are those of the old assignment.
    left = study.measures if study.measures is None else study.measures.drop(COMPUTED, strict=False)
    study = study.with_tables(
        fixations=fixations,
        measures=left if left is not None and left.width > len(MEASURE_KEYS) else None,
        alignment=by_first_appearance(trials, "reader"),
        expected_times=fit and by_first_appearance(fit.expected_times(), "reader"),
    )
    step = Step("align", asdict(options), ("alignment", "expected_times"), counts=counts)
    return study.did(step), fit


def _others_moved(plain: DriftFit, pinned: DriftFit, strays: float) -> int:
    """Those without a pin that are on another line, or have become strays, or are no longer."""
    reading = ~pl.col("excluded").is_in(exclusions.OUT_OF_READING).fill_null(False)
    line = pl.when(reading).then(pl.lit(plain.layouts.words["line_row"]).gather("word_row"))
    before, after = (fit.decisions(strays).select(line).to_series() for fit in (plain, pinned))
    return int((before.ne_missing(after) & (pinned.gaze["pin"] == records.NONE)).sum())


def _keeps_its_word(fixations: pl.DataFrame, layouts: Layouts | None, method: Method) -> pl.Series:
    """Whether each fixation is in a trial that keeps its recorded words, by choice or for need."""
    if "word_index" not in fixations.columns or method == "nearest":
        return pl.repeat(False, fixations.height, eager=True)
    if method == "keep" or layouts is None or "y" not in fixations.columns:
        return pl.repeat(True, fixations.height, eager=True)
    placed = (pl.col("x").is_not_null() & pl.col("y").is_not_null()).any().over(TRIAL_KEYS)
    keeps = ~placed | ~pl.col("text").is_in(layouts.texts["text"].implode())
    if method == "missing":
        keeps |= pl.col("word_index").is_not_null().any().over(TRIAL_KEYS)
    return fixations.select(keeps).to_series()


def _prepared(fixations: pl.DataFrame, words: pl.DataFrame, keeps: pl.Series) -> pl.DataFrame:
    """Set aside the columns that alignment writes, and exclude what no method can use."""
    fixations = exclusions.freed(fixations, ~keeps).with_columns(
        pl.col(name).alias(f"recorded_{name}")
        for name in ALIGNMENT_TYPES
        if name in fixations.columns and f"recorded_{name}" not in fixations.columns
    )
    kept = {"word_index", "landing", "merged_duration"}.intersection(fixations.columns)
    fixations = fixations.drop("pinned", strict=False).with_columns(
        *(pl.when(keeps).then(name) for name in kept),
        *(
            pl.lit(None, kind).alias(name)
            for name, kind in (ALIGNMENT_TYPES | FORMER_TYPES).items()
            if name not in kept
        ),
    )
    known = pl.col("text").is_in(words["text"].unique().implode())
    fixations = exclude(fixations, ~known, exclusions.NO_WORDS)
    return exclude(fixations, ~(pl.col("duration") > 0).fill_null(False), exclusions.NO_DURATION)


def _kept(
    fixations: pl.DataFrame, words: pl.DataFrame, layouts: Layouts | None, keeps: pl.Series
) -> pl.DataFrame:
    """Fixations on the words that they came with."""
    line = pl.col("line") if "line" in words.columns else pl.lit(None, pl.Int64)
    found = fixations.select(WORD_KEYS).join(
        words.select(*WORD_KEYS, line=line, known=True),
        on=WORD_KEYS,
        how="left",
        maintain_order="left",
    )
    fixations = exclude(fixations, keeps & pl.col("word_index").is_null(), exclusions.OFF_TEXT)
    fixations = exclude(fixations, keeps & found["known"].is_null(), exclusions.UNKNOWN_WORD)
    fixations = fixations.with_columns(pl.coalesce(found["line"], "line"))
    if layouts is None:
        return fixations
    on_words = fixations.select(*WORD_KEYS, "x").with_row_index("row").drop_nulls()
    on_words = on_words.join(layouts.words.with_row_index("word_row"), on=WORD_KEYS)
    decisions = on_words.select("row", "word_row", along=pl.col("x") * pl.col("direction"))
    return _decided(fixations, decisions, layouts)


def _pins_by_row(gaze: pl.DataFrame, pins: pl.DataFrame, layouts: Layouts) -> Ints:
    numbered = layouts.lines.select("text", "line", pin=pl.int_range(pl.len()).over("text"))
    pinned = gaze.select("row", "text").join(pins.cast({"row": pl.Int64}), on="row")
    pinned = pinned.join(numbered, on=["text", "line"], how="left")
    pinned = pinned.select("row", pl.col("pin").fill_null(records.DISCARD))
    gaze = gaze.join(pinned, on="row", how="left", maintain_order="left")
    return gaze["pin"].fill_null(records.NONE).to_numpy()


def _box_hits(gaze: pl.DataFrame, layouts: Layouts) -> pl.DataFrame:
    word_rows, distance = layouts.nearest_anywhere(gaze)
    return gaze.select("row", "along").with_columns(
        word_row=word_rows,
        confidence=pl.lit(None, pl.Float64),
        p_stray=pl.lit(None, pl.Float64),
        excluded=pl.when(pl.Series(distance > 0)).then(pl.lit(exclusions.OFF_TEXT)),
    )


def _judged(trials: pl.DataFrame, evidence: pl.DataFrame, min_quality: float) -> pl.DataFrame:
    """Each trial's quality, and a flag that names what is most in doubt."""
    y, read = (pl.col(name).filter(pl.col("excluded").is_null()) for name in ("y", "line_y"))
    scores = evidence.group_by("trial_id").agg(
        lines=pl.mean("confidence"),
        # A few strays are normal. A trial of little else is not reading that the model knows.
        on_text=((1 - pl.mean("p_stray")) / 0.8).clip(0, 1),
        x_offset=pl.first("offset").round(1) + 0.0,
        first_read=read.quantile(0.03),
        last_read=read.quantile(0.97),
        stretch=pl.cov(y, read) / read.var(),
        steps=read.n_unique().cast(NUMBER) - 1,
    )
    quality = (pl.col("lines") * pl.col("on_text")).round(4)
    is_offset = (pl.col("x_shift") * pl.col("x_offset") > 0).fill_null(False)
    # The drift model has followed another scale of y if it found the text's first and last lines,
    # or, where the reader stopped early, the first and that scale, or so nearly that no line can
    # have been lost on the way. Box hits allow for no drift.
    missed = (pl.col("stretch") - pl.col("y_scale")).abs()
    stretched = (missed < (pl.col("y_scale") - 1).abs() / 2) | (
        missed * pl.col("steps") < 0.7 * pl.col("y_scale")
    )
    followed = (pl.col("first_read") <= pl.col("text_top")) & (
        (pl.col("last_read") >= pl.col("text_bottom")) | stretched
    )
    y_off = pl.col("y_off") & ~followed.fill_null(False) & quality.is_not_null()
    x_off = pl.col("x_off") & ~is_offset
    doubt = (
        pl.when(quality < min_quality)
        .then(pl.lit(UNSURE))
        .when(y_off | (x_off & ~pl.col("x_doubtful")))
        .then(pl.lit(OTHER_SCALE))
        .when(x_off)
        .then(pl.lit(DOUBTFUL_SCALE))
        .when(
            quality < DOUBTFUL_QUALITY, pl.col("one_line") | (pl.col("on_text") < pl.col("lines"))
        )
        .then(pl.lit(MANY_STRAYS))
        .when(quality < DOUBTFUL_QUALITY)
        .then(pl.lit(DOUBTFUL))
        .when(pl.col("x_offset") != 0)
        .then(pl.lit(OFFSET))
    )
    scored = trials.join(scores, on="trial_id", how="left", maintain_order="left")
    scored = scored.with_columns(quality=quality, flag=pl.coalesce("flag", doubt))
    return scored.select(*TRIAL_KEYS, *_OF_TRIALS)


def _decided(fixations: pl.DataFrame, decisions: pl.DataFrame, layouts: Layouts) -> pl.DataFrame:
    """Write decisions (row, word_row, along, and perhaps more columns) into the fixations."""
    word_rows, along = decisions["word_row"].to_numpy(), decisions["along"].to_numpy()
    words = layouts.words.select("line", "word_index", "direction", "line_row")[word_rows]
    decided = decisions.drop("row", "word_row", "along").with_columns(
        words["line"],
        words["word_index"],
        landing=layouts.letters_at(along, word_rows),
        x_corrected=(words["direction"] * along).round(2),
        y_corrected=layouts.lines["y"].gather(words["line_row"]).round(2),
    )
    places = np.full(fixations.height, -1)
    places[decisions["row"].to_numpy()] = np.arange(decisions.height)
    in_place = taken(decided, places)
    fixations = fixations.with_columns(pl.coalesce(column, column.name) for column in in_place)
    reason = pl.col("excluded")
    has_line = ~reason.is_in(_WITHOUT_LINE).fill_null(False)
    return fixations.with_columns(
        *(pl.when(reason.is_null()).then(name) for name in ("word_index", "landing")),
        *(
            pl.when(has_line).then(name)
            for name in ("line", "x_corrected", "y_corrected", "confidence")
        ),
    )
