"""Statistics of many small groups at once, where a query would cost more than its work."""

import numpy as np

from readgaze.core.arrays import Floats, Ints


def quantiles(group: Ints, values: Floats, groups: int, *shares: float) -> Floats:
    """For each share, each group's quantile, interpolated. It is NaN where a group is empty."""
    counts = np.bincount(group, minlength=groups)
    # One sort does for both keys, as the arcsinh of any float lies within 711 of 0.
    ordered = np.append(values[np.argsort(2048.0 * group + np.arcsinh(values))], np.nan)
    rank = np.outer(shares, counts - 1)
    first = np.where(counts > 0, counts.cumsum() - counts, len(values))
    below, above = (ordered[first + end(rank).clip(0).astype(int)] for end in (np.floor, np.ceil))
    return below + (above - below) * (rank % 1)


def means(group: Ints, values: np.ndarray, groups: int) -> Floats:
    """Each group's mean, or 0 where it is empty."""
    return np.bincount(group, values, groups) / np.bincount(group, minlength=groups).clip(1)


def numbered(*keys: np.ndarray) -> tuple[Ints, int]:
    """A number for each combination of these small whole numbers, and how many there are."""
    combined = np.ravel_multi_index(keys, [int(key.max(initial=0)) + 1 for key in keys])
    distinct, numbers = np.unique(combined, return_inverse=True)
    return numbers, len(distinct)
