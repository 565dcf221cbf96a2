"""From places on a line to its words. The words of line k are offsets[k]:offsets[k + 1]."""

import math

import numpy as np

from readgaze.kernels.compile import kernel
from readgaze.kernels.drift_moves import landing_odds
from readgaze.kernels.drift_records import NONE


@kernel
def nearest_boxes(
    x: np.ndarray, y: np.ndarray, first: np.ndarray, end: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the nearest of boxes[first:end] and the distance to it.

    A box is (start, end, top, bottom), and a y of NaN lies at every height. Among boxes that hold
    the point, the one whose centre is nearest wins; a shared edge belongs to the box it begins.
    """
    nearest, distances = np.empty(len(x), np.int64), np.empty(len(x))
    for point in range(len(x)):
        nearest[point], least, least_off_centre = NONE, math.inf, math.inf
        for box in range(first[point], end[point]):
            across = max(boxes[box, 0] - x[point], x[point] - boxes[box, 1], 0.0)
            off_centre = abs(2 * x[point] - boxes[box, 0] - boxes[box, 1])
            down = 0.0
            if not math.isnan(y[point]):
                down = max(boxes[box, 2] - y[point], y[point] - boxes[box, 3], 0.0)
                off_centre += abs(2 * y[point] - boxes[box, 2] - boxes[box, 3])
            if x[point] == boxes[box, 1] or y[point] == boxes[box, 3]:
                off_centre = 1e300
            distance = across * across + down * down
            if distance < least or (distance == least and off_centre < least_off_centre):
                nearest[point], least, least_off_centre = box, distance, off_centre
        distances[point] = math.sqrt(least)
    return nearest, distances


@kernel
def spread_time(
    x: np.ndarray,
    spread: np.ndarray,
    time: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    boxes: np.ndarray,
    slot_shift: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Share each `time` among boxes[first:end], by a Gaussian about x, into slots[box + shift]."""
    masses = np.empty(len(boxes))
    for point in range(len(x)):
        total, scale = 0.0, 1 / (math.sqrt(2.0) * spread[point])
        nearest, least = first[point], math.inf
        for box in range(first[point], end[point]):
            low, high = (boxes[box, 0] - x[point]) * scale, (boxes[box, 1] - x[point]) * scale
            gap = max(low, -high)
            masses[box] = math.erf(high) - math.erf(low) if gap < 4 else 0.0
            total += masses[box]
            if gap < least:
                nearest, least = box, gap
        # Beyond the line's ends, the nearest word takes all.
        if total == 0:
            masses[nearest] = total = 1.0
        share = time[point] / total
        for box in range(first[point], end[point]):
            slots[box + slot_shift[point]] += share * masses[box]


@kernel
def score_shifts(
    trials: np.ndarray,
    fixations: np.ndarray,
    posteriors: np.ndarray,
    lines: np.ndarray,
    pattern: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """The log-likelihood (trials, shifts) of the landing places, were x too large by each shift."""
    scores = np.zeros((len(trials), len(shifts)))
    for number in range(len(trials)):
        trial = trials[number]
        for column in range(len(shifts)):
            product = 1.0
            for index in range(trial.first_fixation, trial.first_fixation + trial.fixation_count):
                line = lines[trial.first_line + posteriors[index].lines[0]]
                x = fixations[index].x - shifts[column]
                odds = landing_odds(x, line, pattern, trial.landing_weight, trial.edge_softness)
                sure = posteriors[index].chances[0] * (1 - posteriors[index].p_stray)
                product *= 1 + 0.98 * sure * (odds - 1)
                if not 1e-100 < product < 1e100:
                    scores[number, column] += math.log(product)
                    product = 1.0
            scores[number, column] += math.log(product)
    return scores
