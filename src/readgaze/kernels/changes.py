"""Cut a noisy trace where its mean changes (optimal partitioning, pruned as in PELT)."""

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import kernel


@kernel
def split_at_changes(
    x: NDArray[np.float64], y: NDArray[np.float64], penalty: float, longest: int
) -> NDArray[np.int64]:
    """For each sample, the first sample of its run. Each NaN is a run of its own.

    The runs minimise the squared distances from their means, plus `penalty` for each run. None has
    more than `longest` samples, which bounds the time that a still gaze takes.
    """
    begins = np.arange(len(x))
    # Each run that may still be the last: its first sample, its means, and the cost with it.
    first, mean_x, mean_y = np.empty(longest, np.int64), np.empty(longest), np.empty(longest)
    costs, count, best = np.empty(longest), 0, 0.0
    for at in range(len(x)):
        if np.isnan(x[at]):
            count = 0
            continue
        first[count], mean_x[count], mean_y[count], costs[count] = at, 0.0, 0.0, best + penalty
        best = np.inf
        for run in range(count + 1):
            dx, dy, share = x[at] - mean_x[run], y[at] - mean_y[run], 1 / (at - first[run] + 1)
            mean_x[run], mean_y[run] = mean_x[run] + share * dx, mean_y[run] + share * dy
            costs[run] += (1 - share) * (dx * dx + dy * dy)
            if costs[run] < best:
                best, begins[at] = costs[run], first[run]
        kept = 0
        for run in range(count + 1):
            first[kept], costs[kept] = first[run], costs[run]
            mean_x[kept], mean_y[kept] = mean_x[run], mean_y[run]
            kept += costs[run] < best + penalty and at - first[run] + 1 < longest
        count = kept
    for at in range(len(x) - 2, -1, -1):
        if begins[at + 1] <= at:
            begins[at] = begins[at + 1]
    return begins
