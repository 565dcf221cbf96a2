"""Trials as the drift kernels take them, in characters and line spacings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, group_offsets
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.workers import parallel_map
from readgaze.gaze.alignment.layout import Layouts
from readgaze.gaze.alignment.model import DriftModel
from readgaze.kernels import drift_records as records
from readgaze.kernels.drift_lattice import infer_trials, workspace
from readgaze.kernels.drift_moves import bell

USUAL_JITTER = 0.1
"""In line spacings. A trial with few fixations is taken to have about this much."""
STEADY_JITTER = 0.12
"""A tracker that is noisier than this does not drift the faster for it."""
UNMEASURED_JITTER = 10.0
"""Where y was not measured, so that only return sweeps tell the lines apart."""
PAGE_WIDTH = 60
"""In characters: the unit in which a saccade's length loosens the drift."""
SHORT_FIXATION = 100
FIXATIONS_PER_JOB = 2500

DRIFT_TERMS = ("offset", "slope", "curve", "stretch", "twist")
BADLY_CALIBRATED = (0.6, 0.2, 0.3, 0.15, 0.03)
"""The variances of the drift terms that a poor calibration adds to the usual ones."""

# From Python, it works on whole arrays.
_student = cast(Any, bell)


@dataclass(frozen=True)
class DriftInference:
    posteriors: np.ndarray
    summaries: np.ndarray
    paths: np.ndarray

    @property
    def states(self) -> Ints:
        """Each fixation's likeliest line, or NONE where it is more likely a stray."""
        stray = self.posteriors["p_stray"] > 0.5
        return np.where(stray, records.NONE, self.posteriors["lines"][:, 0])

    def part(self, trials: Ints, rows: Ints) -> "DriftInference":
        return DriftInference(self.posteriors[rows], self.summaries[trials], self.paths[:, rows])

    def update(self, trials: Ints, rows: Ints, part: "DriftInference") -> None:
        self.summaries[trials], self.posteriors[rows] = part.summaries, part.posteriors
        self.paths[:, rows] = part.paths


@dataclass(frozen=True)
class Problem:
    """Arrays of the records in `kernels.drift_records`, and what else belongs to each trial."""

    trials: np.ndarray
    fixations: np.ndarray
    lines: np.ndarray
    pattern: Floats
    rates: Floats
    """Per reader."""
    usual_rates: Floats
    blur: Floats
    """Per trial: its vertical jitter in characters, taken as the tracker's horizontal noise."""
    names: list[str]
    """Of the trials. They seed the draws, which so do not depend on what else is in the study."""
    screen_kinds: Ints
    """Shared by a reader's trials whose texts begin at one height, with one line or with more."""

    @cached_property
    def trial_of_fixation(self) -> Ints:
        return np.repeat(np.arange(len(self.trials)), self.trials["fixation_count"])

    def of_trials(self, numbers: Ints) -> tuple["Problem", Ints]:
        """The problem of these trials alone, and their rows in `fixations`."""
        trials = self.trials[numbers]
        rows, trials["first_fixation"] = ranges(trials["first_fixation"], trials["fixation_count"])
        part = replace(
            self,
            trials=trials,
            fixations=self.fixations[rows],
            blur=self.blur[numbers],
            names=[self.names[number] for number in numbers],
            screen_kinds=self.screen_kinds[numbers],
        )
        return part, rows

    def per_trial(self, values: np.ndarray) -> Floats:
        """The sum of the fixations' values."""
        return np.add.reduceat(values, self.trials["first_fixation"], dtype=float)

    def infer(
        self, beam: np.void, draws: int = 0, seed: int = 0, description: str | None = None
    ) -> DriftInference:
        posteriors = np.zeros(len(self.fixations), records.POSTERIOR)
        summaries = np.zeros(len(self.trials), records.SUMMARY)
        paths = np.empty((draws, len(self.fixations)), np.int16)

        def run(job: slice) -> None:
            trials, uniforms = self.trials[job], np.empty((0, 0))
            if draws:
                counts = zip(self.names[job], trials["fixation_count"], strict=True)
                uniforms = np.hstack(
                    [
                        np.random.default_rng([seed, *name.encode()]).random((draws, count + 1))
                        for name, count in counts
                    ]
                )
            given = trials, self.fixations, self.lines, self.pattern, self.rates, beam
            infer_trials(
                *given, workspace(trials, beam), uniforms, posteriors, summaries[job], paths
            )

        starts = np.unique(self.trials["first_fixation"] // FIXATIONS_PER_JOB, return_index=True)[1]
        jobs = [slice(*ends) for ends in zip(starts, [*starts[1:], len(self.trials)], strict=True)]
        parallel_map(run, jobs, description, threads=True)
        return DriftInference(posteriors, summaries, paths)


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The indexes of these ranges in a row, and where each begins among them."""
    places = counts.cumsum() - counts
    return np.repeat(starts - places, counts) + np.arange(counts.sum()), places


def beam(floor: float, floor_in_line: float, likeness: float, nodes: int, edges: int) -> np.void:
    return np.array([(floor, floor_in_line, likeness, nodes, edges)], records.BEAM)[0]


def set_up(gaze: pl.DataFrame, layouts: Layouts, model: DriftModel) -> Problem:
    """`gaze` is that of `placed_gaze`."""
    offsets = group_offsets(gaze, ["trial_id"])
    firsts = gaze[offsets[:-1]]
    scaled = _scaled(gaze)
    jitter = _jitter(scaled)
    blur = jitter * (firsts["spacing"] / firsts["character_width"]).to_numpy()
    jitter = np.where(firsts["level"], UNMEASURED_JITTER, jitter)

    trials = _trial_constants(model.constants, jitter, blur)
    trials["first_fixation"], trials["fixation_count"] = offsets[:-1], np.diff(offsets)
    trials["first_line"], trials["line_count"] = firsts["first_line"], firsts["line_count"]
    trials["reader"] = firsts["reader"].rank("dense") - 1
    fixations = _fixations(
        scaled,
        model.constants,
        np.repeat(jitter, np.diff(offsets)),
        np.repeat(blur, np.diff(offsets)),
    )
    lines, pattern = _lines(layouts, np.array(model.landing))
    rates = np.tile(model.rates, (firsts["reader"].n_unique(), 1, 1))
    names = [repr(keys) for keys in firsts.select(TRIAL_KEYS).rows()]
    kind = pl.struct("reader", (pl.col("first_y") / 10).round(), pl.col("line_count") > 1)
    kinds = firsts.select(kind.rank("dense") - 1).to_series().to_numpy().astype(np.int64)
    return Problem(trials, fixations, lines, pattern, rates, rates[0], blur, names, kinds)


def _scaled(gaze: pl.DataFrame) -> pl.DataFrame:
    width, spacing, continues = (
        pl.col("character_width"),
        pl.col("spacing"),
        pl.col("trial_id").diff() == 0,
    )
    x, y = pl.col("along") / width, pl.col("y") / spacing
    return gaze.select(
        "trial_id",
        "duration",
        x=x,
        y=y,
        dx=pl.when(continues).then(x.diff()),
        dy=pl.when(continues).then(y.diff()),
        x_from_middle=x - (pl.col("start") + pl.col("end")) / 2 / width,
        y_from_middle=y - (pl.col("first_y") + pl.col("last_y")) / 2 / spacing,
        half_width=(pl.col("end") - pl.col("start")) / 2 / width,
        half_height=(pl.col("last_y") - pl.col("first_y")) / 2 / spacing,
    )


def _jitter(scaled: pl.DataFrame) -> Floats:
    """A measure of each trial's noise that needs no lines: short saccades mostly stay on one."""
    rise = pl.col("dy").abs().filter(pl.col("dx").abs() < 20)
    shrunk = (rise.len() * rise.quantile(0.6, "lower").fill_null(0) + 5 * USUAL_JITTER) / (
        rise.len() + 5
    )
    per_trial = scaled.group_by("trial_id", maintain_order=True).agg(jitter=shrunk.clip(0.04, 100))
    return per_trial["jitter"].to_numpy()


def _trial_constants(constants: dict[str, float], jitter: Floats, blur: Floats) -> np.ndarray:
    trials = np.zeros(len(jitter), records.TRIAL)
    for name in f"{records.MOVE_SHAPES} {records.NOISE}".split():
        trials[name] = constants[name]
        if name.endswith(("spread", "softness")):
            trials[name] = np.hypot(trials[name], blur)
    for name in ("plain", "outlier", "wobble"):
        trials[name] *= jitter**2
    trials["offset_walk"] *= np.minimum(jitter, STEADY_JITTER) ** 2
    trials["shift"] += trials["outlier"]
    trials["landing_weight"] = 1 / (1 + (blur / 1.5) ** 4)

    usual = np.array([constants[f"{term}_variance"] for term in DRIFT_TERMS])
    # A tracker that is noisy is poorly calibrated too.
    poor = usual + np.outer(np.maximum(1, (jitter / 0.3) ** 2), BADLY_CALIBRATED)
    trials["prior_weights"] = 0.85, 0.15, 0
    trials["prior_variances"][:, :, : records.WOBBLE] = usual
    trials["prior_variances"][:, 1, : records.WOBBLE] = poor
    trials["prior_variances"][:, :, records.WOBBLE] = trials["wobble"][:, None]
    return trials


def _fixations(
    scaled: pl.DataFrame, constants: dict[str, float], jitter: Floats, blur: Floats
) -> np.ndarray:
    column = {name: scaled[name].to_numpy() for name in scaled.columns}
    saccade = np.nan_to_num(np.abs(column["dx"])).clip(max=2 * PAGE_WIDTH)
    anywhere = _student(column["x_from_middle"], column["half_width"] + 10)
    anywhere *= _student(column["y_from_middle"], column["half_height"] + 2)
    nearby = _student(column["dx"], np.hypot(constants["stray_x_spread"], blur))
    nearby *= _student(column["dy"], np.hypot(constants["stray_y_spread"], jitter))
    stray = np.where(
        np.isnan(nearby), anywhere, nearby + constants["p_stray_far"] * (anywhere - nearby)
    )
    stray *= np.where(
        column["duration"] < SHORT_FIXATION,
        constants["short_stray_odds"],
        constants["long_stray_odds"],
    )

    fixations = np.zeros(scaled.height, records.FIXATION)
    fixations["x"], fixations["y"], fixations["pin"] = column["x"], column["y"], records.NONE
    fixations["across"] = (column["x_from_middle"] / column["half_width"].clip(20)).clip(-1.2, 1.2)
    fixations["saccade"] = saccade / PAGE_WIDTH
    fixations["persistence"] = np.exp(-saccade / constants["wobble_range"])
    fixations["stray_density"] = stray.clip(1e-60)
    return fixations


def _lines(layouts: Layouts, landing: Floats) -> tuple[np.ndarray, Floats]:
    """The lines, and the landing odds of each of their cells."""
    placed = layouts.lines.join(layouts.texts, on="text", suffix="_of_text", maintain_order="left")
    width, spacing = placed["character_width"].to_numpy(), placed["spacing"].to_numpy()
    first_y, last_y = placed["first_y"].to_numpy(), placed["last_y"].to_numpy()
    start, y = placed["start"].to_numpy(), placed["y"].to_numpy()
    lines = np.empty(placed.height, records.LINE)
    lines["start"], lines["end"], lines["y"] = (
        start / width,
        placed["end"].to_numpy() / width,
        y / spacing,
    )
    # A page of few lines spans less than -1 to 1, and so is stretched less.
    lines["height"] = (2 * y - first_y - last_y) / np.maximum(last_y - first_y, 10 * spacing)
    full = pl.col("end") - pl.col("start") > records.GLANCE * pl.col("character_width")
    lines["full_lines"] = placed.select(full.cum_sum().over("text")).to_series()
    cells = np.ceil((lines["end"] - lines["start"]) * records.CELLS_PER_CHARACTER).clip(1, 2000)
    lines["cells"], lines["first_cell"] = cells, cells.cumsum() - cells

    row = np.repeat(np.arange(len(lines)), lines["cells"])
    cell = np.arange(len(row)) - lines["first_cell"][row]
    along = start[row] + (cell + 0.5) / records.CELLS_PER_CHARACTER * width[row]
    word = layouts.nearest_words(along, row)[0]
    length = layouts.words["length"].to_numpy()[word].clip(max=len(landing)).astype(int)
    letter = np.minimum(layouts.letters_at(along, word).astype(int), length)
    return lines, landing[length - 1, letter]
