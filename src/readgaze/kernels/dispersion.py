"""Group gaze samples that stay in one place."""

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import kernel


@kernel
def cluster_samples(
    x: NDArray[np.float64], y: NDArray[np.float64], after_gap: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Number the runs of samples within distance 1 of their running mean.

    One sample beyond it is noise if the next is back; it gets the run's number, but does not move
    the mean. No run crosses a gap.
    """
    runs = np.empty(len(x), np.int64)
    run, count, mean_x, mean_y = -1, 0, 0.0, 0.0
    for at in range(len(x)):
        far = (x[at] - mean_x) ** 2 + (y[at] - mean_y) ** 2 > 1
        returns = (
            at + 1 < len(x)
            and not after_gap[at + 1]
            and (x[at + 1] - mean_x) ** 2 + (y[at + 1] - mean_y) ** 2 <= 1
        )
        if count == 0 or after_gap[at] or (far and (count < 2 or not returns)):
            run, count, mean_x, mean_y = run + 1, 1, x[at], y[at]
        elif not far:
            count += 1
            mean_x += (x[at] - mean_x) / count
            mean_y += (y[at] - mean_y) / count
        runs[at] = run
    return runs
