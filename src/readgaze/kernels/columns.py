"""Products with a design's columns, and coordinate descent on a penalised quadratic.

Real columns are the rows of a matrix. Indicator column j is 1 at rows[pointers[j]:pointers[j+1]].
Its indices are unsigned, which spares the test for a negative one.
"""

import numpy as np

from readgaze.kernels.compile import kernel, vector_kernel

# Words at a time, so that what is used again stays in the processor's nearest caches.
_BLOCK = 1024


@vector_kernel
def real_sums(reals: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """reals @ vector, in double precision."""
    sums = np.empty(len(reals))
    for j in range(len(reals)):
        total = 0.0
        for i in range(len(vector)):
            total += reals[j, i] * vector[i]
        sums[j] = total
    return sums


@vector_kernel
def add_reals(reals: np.ndarray, weights: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    """out += scale * (weights @ reals)."""
    total = np.zeros(len(out))
    for j in range(len(reals)):
        weight = weights[j]
        if weight != 0.0:
            for i in range(len(out)):
                total[i] += weight * reals[j, i]
    for i in range(len(out)):
        out[i] += scale[i] * total[i]


@vector_kernel
def real_gram(reals: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(reals * scale) @ reals.T. Unlike BLAS, it rounds the same way on any number of cores."""
    count, words = reals.shape
    gram = np.zeros((count, count))
    scaled = np.empty(_BLOCK, np.float32)
    for start in range(0, words, _BLOCK):
        part = scale[start : start + _BLOCK]
        for j in range(count):
            row = reals[j, start : start + _BLOCK]
            for i in range(len(part)):
                scaled[i] = row[i] * part[i]
            for k in range(j + 1):
                row = reals[k, start : start + _BLOCK]
                total = np.float32(0.0)
                for i in range(len(part)):
                    total += scaled[i] * row[i]
                gram[j, k] += total
                gram[k, j] = gram[j, k]
    return gram


@vector_kernel
def indicator_sums(
    rows: np.ndarray, pointers: np.ndarray, columns: np.ndarray, vector: np.ndarray
) -> np.ndarray:
    """The sum of `vector` over each of the columns."""
    sums = np.empty(len(columns))
    for at, j in enumerate(columns):
        total = 0.0
        for k in range(pointers[j], pointers[j + 1]):
            total += vector[rows[k]]
        sums[at] = total
    return sums


@kernel
def add_indicators(
    rows: np.ndarray, pointers: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for j in range(len(weights)):
        weight = weights[j]
        if weight != 0.0:
            for k in range(pointers[j], pointers[j + 1]):
                out[rows[k]] += weight


@kernel
def _minimiser(weight: float, slope: float, curvature: float, l1: float, l2: float) -> float:
    """Of slope·(w − weight) + curvature·(w − weight)²/2 + l1·|w| + l2·w²/2."""
    pull = curvature * weight - slope
    if abs(pull) <= l1:
        return 0.0
    return (pull - l1 if pull > 0 else pull + l1) / (curvature + l2)


@vector_kernel
def sweep_indicators(
    rows: np.ndarray,
    pointers: np.ndarray,
    columns: np.ndarray,
    curvatures: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    variances: np.ndarray,
    l1: float,
    l2: float,
) -> None:
    """Minimise the penalised quadratic over each column's weight in turn.

    `slopes` and `variances` are its first and second derivatives by each word's score.
    `weights` and `slopes` are updated.
    """
    for at, j in enumerate(columns):
        slope = 0.0
        for k in range(pointers[j], pointers[j + 1]):
            slope += slopes[rows[k]]
        step = _minimiser(weights[at], slope, curvatures[at], l1, l2) - weights[at]
        if step != 0.0:
            weights[at] += step
            for k in range(pointers[j], pointers[j + 1]):
                slopes[rows[k]] += step * variances[rows[k]]


@vector_kernel
def descend_gram(
    gram: np.ndarray,
    slopes: np.ndarray,
    weights: np.ndarray,
    l1: float,
    l2: np.ndarray,
    tolerance: float,
    sweeps: int,
) -> None:
    """The same for a quadratic with this Hessian, until a sweep gains less than `tolerance`."""
    for _ in range(sweeps):
        fall = 0.0
        for j in range(len(weights)):
            step = _minimiser(weights[j], slopes[j], gram[j, j], l1, l2[j]) - weights[j]
            if step != 0.0:
                weights[j] += step
                fall += (gram[j, j] + l2[j]) * step * step / 2
                for k in range(len(weights)):
                    slopes[k] += step * gram[j, k]
        if fall < tolerance:
            break
