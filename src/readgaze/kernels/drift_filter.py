"""The drift model: a switching Kalman filter, for a block of readings at once.

A fixation on a line at height Y is seen at

    y = Y + offset + slope u + curve (u² - 1/3) + stretch v + twist u v + wobble + noise

where u and v run from -1 to 1 across and down the page. Given the lines, this drift is Gaussian,
so each reading of the trial so far (a node) carries its mean and covariance. Heavy tails come from
each fixation's mode: plain, an outlier, a sudden shift of the offset, or a stray off the text.

    weight(edge) = weight(node) p(line, x | node) p(mode) N(y; the node's prediction, its variance)

The loops over lanes take their constants beforehand, since they may read only their block.
"""

import math

from readgaze.kernels.compile import inline_kernel
from readgaze.kernels.drift_moves import Landing, bell, move_density, passes_over
from readgaze.kernels.drift_records import (
    LANES,
    OUTLIER,
    PLAIN,
    SHIFT,
    STRAY,
    TERMS,
    WOBBLE,
    Record,
)

PLAUSIBLE = 4.0
"""In standard deviations: how far from a line a fixation may be, for that line to be tried."""
FARTHEST_SURPRISE = 200.0
"""Keeps a pinned line possible, however far it is from the fixation."""


@inline_kernel
def fading(surprise: float) -> float:
    """exp(-surprise) without a call, which would stop SIMD: a power of a short series."""
    part = surprise / -1024
    return (1 + part * (1 + part * (1 / 2 + part * (1 / 6 + part * (1 / 24 + part / 120))))) ** 1024


@inline_kernel
def noise(trial: Record, mode: int) -> float:
    """The variance that a mode adds to the drift's."""
    return trial.outlier if mode == OUTLIER else trial.plain + trial.shift * (mode == SHIFT)


@inline_kernel
def predict(nodes: Record, fixation: Record, trial: Record) -> None:
    """Let each drift wander, and work out what the nodes expect of this fixation on any line."""
    x, u, kept, saccade = fixation.x, fixation.across, fixation.persistence, fixation.saccade
    in_level, in_tilt = (1.0, u, u * u - 1 / 3, 0.0, 0.0, 1.0), (0.0, 0.0, 0.0, 1.0, u, 0.0)
    lasting = (1.0, 1.0, 1.0, 1.0, 1.0, kept)
    wander = (
        trial.offset_walk + trial.offset_per_saccade * saccade,
        trial.slope_per_saccade * saccade,
        trial.curve_per_saccade * saccade,
        0.0,
        0.0,
        trial.wobble * (1 - kept * kept),
    )
    step, spreads = trial.step, (trial.step_spread, trial.leap_spread, trial.hop_spread)
    mean, covariance, learnt, outlier = nodes.mean, nodes.covariance, nodes.learnt, trial.outlier
    for lane in range(LANES):
        mean[WOBBLE, lane] *= kept
        level, tilt, level_variance, covariation, tilt_variance = 0.0, 0.0, 0.0, 0.0, 0.0
        for row in range(TERMS):
            with_level, with_tilt = 0.0, 0.0
            for term in range(TERMS):
                if term < row:
                    value = covariance[term, row, lane]
                else:
                    value = covariance[row, term, lane] - learnt[row, lane] * learnt[term, lane]
                    value *= lasting[row] * lasting[term]
                    value += wander[row] if row == term else 0.0
                    covariance[row, term, lane] = value
                with_level += value * in_level[term]
                with_tilt += value * in_tilt[term]
            nodes.with_level[row, lane], nodes.with_tilt[row, lane] = with_level, with_tilt
            level += mean[row, lane] * in_level[row]
            tilt += mean[row, lane] * in_tilt[row]
            level_variance += with_level * in_level[row]
            covariation += 2 * with_tilt * in_level[row]
            tilt_variance += with_tilt * in_tilt[row]
        nodes.level[lane], nodes.level_variance[lane] = level, level_variance
        nodes.tilt[lane], nodes.tilt_variance[lane] = tilt, tilt_variance
        nodes.covariation[lane], shift = covariation, x - nodes.x[lane]
        widest = level_variance + abs(covariation) + tilt_variance + outlier
        nodes.margin[lane] = abs(tilt) + PLAUSIBLE * math.sqrt(widest)
        nodes.step[lane] = bell(shift - step, spreads[0])
        nodes.leap[lane], nodes.hop[lane] = bell(shift, spreads[1]), bell(shift, spreads[2])


@inline_kernel
def expect(nodes: Record, lane: int, rise: float, height: float) -> tuple[float, float]:
    """The residual of a fixation that is `rise` below a line, and the drift's variance there."""
    tilted = nodes.covariation[lane] + height * nodes.tilt_variance[lane]
    residual = rise - nodes.level[lane] - nodes.tilt[lane] * height
    return residual, nodes.level_variance[lane] + height * tilted


@inline_kernel
def weigh(nodes: Record, to: Landing, rise: float, height: float, trial: Record) -> None:
    """Set each node's likeliest move to this landing, and its edge's weight in each mode."""
    chances = (1 - trial.p_outlier - trial.p_shift, trial.p_outlier, trial.p_shift)
    added = (noise(trial, PLAIN), noise(trial, OUTLIER), noise(trial, SHIFT))
    line_count, unread = trial.line_count, trial.unread
    for lane in range(LANES):
        residual, variance = expect(nodes, lane, rise, height)
        density, move = move_density(nodes, lane, to, line_count)
        density *= unread if passes_over(nodes, lane, to, move) else 1.0
        arriving, heaviest = nodes.staying[lane] * density / math.sqrt(2 * math.pi), 0.0
        for mode in range(STRAY):
            precision = 1 / (variance + added[mode])
            surprise = min(0.5 * residual * residual * precision, FARTHEST_SURPRISE)
            weight = arriving * chances[mode] * math.sqrt(precision) * fading(surprise)
            nodes.by_mode[mode, lane], heaviest = weight, max(heaviest, weight)
        nodes.move[lane], nodes.heaviest[lane] = move, heaviest
