"""Estimate the scale and shift of each reader's x, from the ends of lines and from landing places.

Recorded x is too far along by `shift + stretch * u` characters, where u is -1 at one edge of the
reader's gaze and 1 at the other. A posterior over a grid of the two weighs three things:

- How far inside the lines' ends the gaze turns. That shows a large error at once, but readers'
  habits limit what any number of lines can say.
- Where in words it lands. Each fixation says little, but the evidence keeps growing.
- How sound recordings vary. So a reader of whom little is known is not flagged.
"""

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints
from readgaze.gaze.alignment import landing
from readgaze.gaze.alignment.groups import means, numbered
from readgaze.gaze.alignment.layout import Layouts
from readgaze.gaze.alignment.turns import Edges, edges_of, turns_of

USUAL, SPREAD = 0.02, 0.027
"""The logarithm of the scale in labs' recordings: its mean and deviation over readers."""
FAULTY = 0.35
"""The prior weight of a scale that may be anything: high, as a miss costs more than a flag."""
DOUBTFUL, OFF = (-0.042, 0.078), (-0.06, 0.1)
"""Logarithms of the scales beyond which a trial is flagged, and beyond which it gets no measures.
The first are about half way from the usual scale to an error of 12%."""
ONE_LINE = 0.02
"""Added to the upper bound of DOUBTFUL for single sentences, whose readers seem so much wider."""
OFF_BY_ENDS = (-0.05, 0.08)
"""To withhold measures, the ends of the lines must say this much on their own."""
LIKELY, CERTAIN = 0.5, 0.9
FAR = 7.0
"""In characters: gaze so far from its target at one edge gets no measures either."""
UNREAD = 0.3
"""Nor does gaze that misses this share of ten lines or more, however well it fits the rest."""

_OUTER = 10 * 1.35 ** np.arange(1, 8)
_STRETCHES = np.r_[-_OUTER[::-1], np.arange(-10, 10.1, 0.5), _OUTER].astype(np.float32)[:, None]
_SHIFTS = np.r_[-_OUTER[::-1], np.arange(-9.75, 10, 0.75), _OUTER].astype(np.float32)
_COARSENESS = 0.15 * (np.maximum(np.abs(_STRETCHES), np.abs(_SHIFTS)) - 8).clip(0)

_REACH, _BANDS, _BAND = 16, 14, 0.2
"""Landing places are scored for errors of up to so many characters, in bands of u so wide."""
_BAND_MIDDLES = (np.arange(_BANDS) - (_BANDS - 1) / 2)[:, None, None] * _BAND
_HALF_CHARACTERS = np.rint(2 * (_SHIFTS + _STRETCHES * _BAND_MIDDLES + _REACH) + 1).astype(int)
_VARIANCE = 0.15
"""Of one fixation's log-odds."""
_MOST_EVIDENCE = 2000
"""In fixations. One reader's are not independent, and no number of them is worth more."""
_STRENGTH, _STRENGTH_SPREAD, _PATTERNLESS = 0.8, 0.3, 0.03
"""How clearly a reader's landing places follow the table, and the chance that they do not."""

_UNJUDGED = {"x_scale": np.nan, "x_shift": np.nan, "x_off": False, "x_doubtful": False}


def with_x_verdicts(
    trials: pl.DataFrame, gaze: pl.DataFrame, layouts: Layouts, line_rows: Ints | None
) -> pl.DataFrame:
    """`scales`' trials with verdicts on those in `gaze`, which lies on these lines or the nearest.

    x_scale     the estimate, from five lines on
    x_off       x is probably on another scale, or far to one side
    x_shift     by how many characters, if it is only the latter
    x_doubtful  it is not certainly so far off that measures would be worthless
    """
    columns = {name: np.full(len(trials), value) for name, value in _UNJUDGED.items()}
    if len(gaze):
        if line_rows is None:
            line_rows = layouts.words["line_row"].to_numpy()[layouts.nearest_anywhere(gaze)[0]]
        ids = gaze["trial_id"].to_numpy()
        opens = np.r_[True, np.diff(ids) != 0]
        rows = np.searchsorted(trials["trial_id"].to_numpy(), ids[opens])
        known = [trials[name].to_numpy()[rows] for name in ("kind", "one_line", "middle", "clear")]
        for name, values in _judged(gaze, layouts, line_rows, opens.cumsum() - 1, *known).items():
            columns[name][rows] = values
        columns["x_shift"][rows] *= gaze["direction"].to_numpy()[opens]
    return trials.hstack(pl.DataFrame(columns, nan_to_null=True))


def _judged(
    gaze: pl.DataFrame, layouts: Layouts, line_rows: Ints, trial: Ints, *of_trials: np.ndarray
) -> dict[str, np.ndarray]:
    kind, one_line, middle, clear = of_trials
    along, y, width, spacing = (
        gaze[name].to_numpy() for name in ("along", "y", "character_width", "spacing")
    )
    x = along / width
    # A look at a button below a sentence is no part of it.
    used = clear[trial] & ~(one_line[trial] & (np.abs(y - middle[trial]) > spacing))
    turns = turns_of(x[used], width[used], trial[used], line_rows[used], layouts)
    # The tracker may have been calibrated again, so trials that differ are judged apart.
    departures = turns.departures(kind)
    group, groups = numbered(kind, departures)
    of_fixation, steps = group[trial], landing.saccades(x, trial)
    forward = np.flatnonzero((steps > 0) & (steps < 30))
    stride = means(of_fixation[forward], steps[forward], groups)
    sentences = means(group, one_line, groups)
    edges = edges_of(turns, group, stride, sentences)

    half = ((edges.places[1] - edges.places[0]) / 2).clip(1e-3)
    band = (x - edges.places.mean(0)[of_fixation]) / (half * _BAND)[of_fixation] + _BANDS / 2
    taken = np.flatnonzero(used & (band >= 0) & (band < _BANDS))
    slots = of_fixation[taken] * _BANDS + band[taken].astype(int)
    order = np.argsort(slots.astype(np.min_scalar_type(groups * _BANDS)), kind="stable")
    taken, slots = taken[order], slots[order]
    places = landing.places_around(along[taken], width[taken], line_rows[taken], layouts, _REACH)
    scores = _landing_scores(landing.contexts(steps)[taken], places, slots, groups)

    likelihood = _landing_likelihood(scores, np.bincount(slots // _BANDS, minlength=groups))
    likelihood *= edges.likelihood(_STRETCHES, _SHIFTS, _COARSENESS)
    of_groups = _verdicts(likelihood, half, edges, DOUBTFUL[1] + ONE_LINE * sentences)
    verdicts = {name: values[group] for name, values in of_groups.items()}
    # A sentence or two may just have been read in part.
    off = verdicts["x_off"] & ((edges.lines >= 3) & (np.bincount(of_fixation) >= 25))[group]
    certain = off & ~verdicts["x_doubtful"]
    # Trials that were picked for their odd width prove less, and share the suspicion of the rest.
    picked = (departures > 0) & ((edges.lines < 20) | (np.abs(edges.unread) < 0.25))[group]
    rest_off = np.bincount(kind, certain & ~picked)[kind] > 0
    certain &= ~picked | rest_off
    return verdicts | {"x_off": off | picked & rest_off, "x_doubtful": ~certain}


def _landing_scores(contexts: Ints, places: np.ndarray, slots: Ints, groups: int) -> np.ndarray:
    """Sums of log-odds by group, stretch and shift. `slots` number the groups' bands, in order."""
    odds = landing.log_odds().take(places + (contexts * landing.PLACES).astype(np.int16)[:, None])
    starts, errors = np.flatnonzero(np.diff(slots, prepend=-1)), places.shape[1]
    sums = np.zeros((errors, _BANDS, groups), np.float32)
    sums[:, slots[starts] % _BANDS, slots[starts] // _BANDS] = np.add.reduceat(odds, starts).T
    # Only the rise and fall from word to word tells. A trend comes from the text or its ends.
    sums -= sum(sums.take(np.arange(errors) + step, 0, mode="clip") for step in range(-4, 5)) / 9
    # By half characters, with a 0 at each end for errors out of reach.
    fine = np.zeros((2 * errors + 1, _BANDS, groups), np.float32)
    fine[1::2], fine[2:-1:2] = sums, (sums[1:] + sums[:-1]) / 2
    scores = np.zeros((*_COARSENESS.shape, groups), np.float32)
    for band, path in enumerate(_HALF_CHARACTERS):
        scores += fine[:, band].take(path, 0, mode="clip")
    return np.ascontiguousarray(scores.transpose(2, 0, 1))


def _landing_likelihood(scores: np.ndarray, counts: Ints) -> np.ndarray:
    """Up to a factor for each group.

    Where the words are not, a score is about normal with mean 0. Where they are, its mean is its
    variance times a strength. Noise, the script and the reader make that unknown, so it is
    integrated out.
    """
    fixations = counts.astype(np.float32)[:, None, None]
    weight = 1 / (1 + fixations / _MOST_EVIDENCE)
    score, variance, doubt = weight * scores, weight * _VARIANCE * fixations, _STRENGTH_SPREAD**2
    log = _STRENGTH * (score - _STRENGTH * variance / 2) + doubt / 2 * score.clip(0) ** 2
    log = log / (1 + doubt * variance) - np.log1p(doubt * variance) / 2
    top = log.max((1, 2), keepdims=True).clip(0)
    return np.exp((log - top).clip(-40)) + _PATTERNLESS * np.exp(-top.clip(max=40))


def _student(value: np.ndarray, spread: float, freedom: int) -> np.ndarray:
    return (1 + (value / spread) ** 2 / freedom) ** (-(freedom + 1) / 2) / spread


_NEAR, _ANYWHERE = (_student(_SHIFTS, spread, 3) * np.gradient(_SHIFTS) for spread in (1.5, 8))
_SHIFT_PRIORS = np.array([0.97 * _NEAR + 0.03 * _ANYWHERE, (_NEAR + _ANYWHERE) / 2])
"""Where the scale is usual, and where it is not."""


def _verdicts(
    likelihood: np.ndarray, half: Floats, edges: Edges, widest: Floats
) -> dict[str, np.ndarray]:
    share = _STRETCHES.T / half[:, None]
    scale = -np.log((1 - share).clip(1e-3))
    cell = np.gradient(scale, axis=1) * (share < 1)
    sound = (1 - FAULTY) * np.exp(-(((scale - USUAL) / SPREAD) ** 2) / 2) / SPREAD
    priors = np.stack([sound, FAULTY * _student(scale - USUAL, 0.15, 1)], -1) * cell[..., None]
    posterior = likelihood * (priors.astype(np.float32) @ _SHIFT_PRIORS)
    posterior /= posterior.sum((1, 2), keepdims=True)
    by_scale = posterior.sum(2, dtype=float)
    beyond = np.maximum(DOUBTFUL[0] - scale, scale - widest[:, None])
    chance = (by_scale * (beyond / (cell + 1e-9) + 0.5).clip(0, 1)).sum(1)
    far = (posterior * (np.abs(_STRETCHES) + np.abs(_SHIFTS) > FAR)).sum((1, 2)) > CERTAIN
    short = (edges.unread > UNREAD) & (edges.lines >= 10)
    other_scale = (chance > LIKELY) | short
    below_median = ((0.5 - by_scale.cumsum(1)) / (by_scale + 1e-30) + 1).clip(0, 1)
    median = scale[:, 0] - cell[:, 0] / 2 + (below_median * cell).sum(1)
    narrow = (median < OFF[0]) & (-edges.unread < OFF_BY_ENDS[0])
    wide = (median > OFF[1]) & (-edges.unread > OFF_BY_ENDS[1])
    return {
        "x_scale": np.where(edges.lines >= 5, np.exp(median).round(3), np.nan),
        "x_shift": np.where(other_scale, np.nan, (posterior.sum(1) * _SHIFTS).sum(1)),
        "x_off": other_scale | far,
        "x_doubtful": ~((narrow | wide) & (chance > CERTAIN) | far | short),
    }
