"""Forward-backward and Viterbi for an HMM with Gaussian emissions, over plausible states only.

A point is x, y and log duration, any of which may be NaN. `states` has a column for each of the K
words and a last one for gaze that is away from the text; its rows are the three means, the three
half precisions, and a constant. With e(j) = exp(−cost of the point in column j),

    α_t(j) ∝ e_t(j) Σ_i α_{t−1}(i) A[i, j]  +  e_t(K) α_{t−1}(j):

a look away holds the reader's place. A state that costs `reach` more than the best is left out of
that step, and the backward pass bounds the share of the likelihood that was lost so.

The lattice holds one block of steps. Step s has the entries ends[s] : ends[s + 1], where step 0
is the distribution before the block. Each entry has its `word` and three `values`.
"""

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import kernel, vector_kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint32]

# An entry's α, the part of α that came by a transition, and its emission over the step's scale.
ALPHA, MOVED, EMISSION = 0, 1, 2
# A step's emission for looking away, and the mass that it left out, both over its scale.
HELD, LOST = 0, 1
# The columns of `sums`: posterior weight, and the weighted sums that the emissions are fitted to.
WEIGHT, SEEN, SQUARED_X, SQUARED_Y, TIMED, LOG_DURATION, SQUARED_LOG_DURATION = range(7)
# With more than this share of the states in play, whole rows in SIMD beat picking entries.
_DENSE = 0.25


@vector_kernel
def _costs(point: Floats, states: Floats, cost: Floats) -> float:
    """Fill in each state's cost, and return the lowest."""
    x, y, duration = point[0], point[1], point[2]
    size = len(cost)
    if np.isnan(x):
        for j in range(size):
            cost[j] = 0.0
        cost[size - 1] = np.inf
    else:
        mean_x, mean_y, half_x, half_y, base = states[0], states[1], states[3], states[4], states[6]
        for j in range(size):
            cost[j] = base[j] + half_x[j] * (x - mean_x[j]) ** 2 + half_y[j] * (y - mean_y[j]) ** 2
    if not np.isnan(duration):
        mean, half = states[2], states[5]
        for j in range(size):
            cost[j] += half[j] * (duration - mean[j]) ** 2
    # Four running minima, because the compiler will not reorder one.
    a = b = c = d = cost[size - 1]
    for quarter in range(size // 4):
        a, b = min(a, cost[4 * quarter]), min(b, cost[4 * quarter + 1])
        c, d = min(c, cost[4 * quarter + 2]), min(d, cost[4 * quarter + 3])
    for j in range(size - size % 4, size):
        a = min(a, cost[j])
    return min(min(a, b), min(c, d))


@vector_kernel
def forward(
    points: Floats,
    states: Floats,
    transitions: Floats,
    before: Floats,
    opening: bool,
    reach: float,
    best_only: bool,
    ends: Ints,
    word: Words,
    values: Floats,
    scales: Floats,
) -> tuple[int, float]:
    """Fill the lattice from the distribution `before`. Returns the steps done and their log p.

    In the `opening` block, `before` is the start distribution and the first step makes no
    transition. `best_only` takes maxima for sums (Viterbi).
    """
    size = len(before)
    alpha, moved, emission = values[ALPHA], values[MOVED], values[EMISSION]
    cost, prior = np.empty(size + 1), np.empty(size)
    entry_of = np.zeros(size, np.int64)
    top = 0
    for j in range(size):
        word[top], alpha[top] = j, before[j]
        top += before[j] > 0
    ends[0], ends[1] = 0, top
    least = np.exp(-reach)
    log_likelihood = 0.0
    steps = min(len(points), len(ends) - 2)
    for t in range(steps):
        low, high = ends[t], ends[t + 1]
        if high + size >= len(word):
            return t, log_likelihood
        best = _costs(points[t], states, cost)
        limit = best + reach
        for j in range(size):
            if cost[j] <= limit:
                word[top] = j
                top += 1
        new, priors = word[high:top], moved[high:top]
        old, weights = word[low:high], alpha[low:high]

        if opening and t == 0:
            for n in range(len(new)):
                priors[n] = before[new[n]]
        elif best_only:
            for n in range(len(new)):
                value = 0.0
                for m in range(len(old)):
                    value = max(value, weights[m] * transitions[old[m], new[n]])
                priors[n] = value
        elif len(new) > _DENSE * size:
            for j in range(size):
                prior[j] = 0.0
            for m in range(len(old)):
                weight, row = weights[m], transitions[old[m]]
                for j in range(size):
                    prior[j] += weight * row[j]
            for n in range(len(new)):
                priors[n] = prior[new[n]]
        else:
            for n in range(len(new)):
                priors[n] = 0.0
            for m in range(len(old)):
                weight, row = weights[m], transitions[old[m]]
                for n in range(len(new)):
                    priors[n] += weight * row[new[n]]

        lost = 1.0 if len(new) < size else 0.0
        for n in range(high, top):
            lost -= moved[n]
            emission[n] = np.exp(best - cost[word[n]])
            alpha[n] = moved[n] = moved[n] * emission[n]
            entry_of[word[n]] = n
        lost = least * max(lost, 1e-15) if len(new) < size else 0.0

        held = np.exp(best - cost[size]) if cost[size] < np.inf else 0.0
        if held > 0:
            for m in range(len(old)):
                mass, n = held * weights[m], entry_of[old[m]]
                if n >= high:
                    alpha[n] = max(alpha[n], mass) if best_only else alpha[n] + mass
                elif mass > 0.01 * least:
                    word[top], alpha[top], moved[top], emission[top] = old[m], mass, 0.0, 0.0
                    top += 1
                else:
                    lost += mass

        total = 0.0
        for n in range(high, top):
            total += alpha[n]
        scale = 1 / total
        for n in range(high, top):
            alpha[n] *= scale
            moved[n] *= scale
            emission[n] *= scale
        ends[t + 2] = top
        scales[t, HELD], scales[t, LOST] = held * scale, lost * scale
        log_likelihood += np.log(total) - best
    return steps, log_likelihood


@vector_kernel
def backward(
    points: Floats,
    states: Floats,
    transitions: Floats,
    beta: Floats,
    opening: bool,
    ends: Ints,
    word: Words,
    values: Floats,
    scales: Floats,
    pairs: Floats,
    first: Floats,
    sums: Floats,
    posterior: Floats,
) -> float:
    """Walk back through a block, and return a bound on the share of the likelihood left out.

    `beta` holds β by word, and then a bound on β for the words left out. It is updated in place.
    Adds α_{t−1}(i) e_t(j) β_t(j) to `pairs`: times A[i, j], that is the expected transitions.
    Fills `posterior` [step, word] unless it is empty.
    """
    size = len(transitions)
    alpha, moved, emission = values[ALPHA], values[MOVED], values[EMISSION]
    ahead, spread = np.empty(size), np.empty(size)
    entry_step = np.full(size, -1)
    error = 0.0
    for t in range(len(points) - 1, -1, -1):
        low, high, top = ends[t], ends[t + 1], ends[t + 2]
        new, old, weights = word[high:top], word[low:high], alpha[low:high]
        x, y, duration = points[t, 0], points[t, 1], points[t, 2]
        held = scales[t, HELD]
        error += scales[t, LOST] * beta[size]
        away, largest = 0.0, 0.0
        for n in range(len(new)):
            j = new[n]
            entry_step[j] = t
            ahead[n] = emission[high + n] * beta[j]
            largest = max(largest, ahead[n] + held * beta[j])
            whole, weight = alpha[high + n] * beta[j], moved[high + n] * beta[j]
            away += whole - weight
            if len(posterior):
                posterior[t, j] = whole
            if opening and t == 0:
                first[j] += whole
            sums[j, WEIGHT] += weight
            if not np.isnan(x):
                sums[j, SEEN] += weight
                sums[j, SQUARED_X] += weight * (x - states[0, j]) ** 2
                sums[j, SQUARED_Y] += weight * (y - states[1, j]) ** 2
            if not np.isnan(duration):
                sums[j, TIMED] += weight
                sums[j, LOG_DURATION] += weight * duration
                sums[j, SQUARED_LOG_DURATION] += weight * duration**2
        sums[size, WEIGHT] += away
        if opening and t == 0:
            break
        beta[size] = largest

        dense = len(new) > _DENSE * size
        if dense:
            for j in range(size):
                spread[j] = 0.0
            for n in range(len(new)):
                spread[new[n]] = ahead[n]
        for m in range(len(old)):
            i, weight, value = old[m], weights[m], 0.0
            row, counted = transitions[i], pairs[i]
            if dense:
                for j in range(size):
                    value += row[j] * spread[j]
                    counted[j] += weight * spread[j]
            else:
                for n in range(len(new)):
                    value += row[new[n]] * ahead[n]
                    counted[new[n]] += weight * ahead[n]
            beta[i] = value + held * beta[i] if entry_step[i] == t else value
    return error


@kernel
def trace_back(
    transitions: Floats, current: int, ends: Ints, word: Words, values: Floats, path: Ints
) -> int:
    """Fill `path` for a block of maxima that ends on `current`, with −1 for a look away.

    Returns the word before the block.
    """
    for t in range(len(path) - 1, -1, -1):
        n = ends[t + 1]
        while word[n] != current and n < ends[t + 2] - 1:
            n += 1
        if values[ALPHA, n] > values[MOVED, n]:
            path[t] = -1
            continue
        path[t] = current
        best = -1.0
        for m in range(ends[t], ends[t + 1]):
            value = values[ALPHA, m] * transitions[word[m], path[t]]
            if value > best:
                best, current = value, np.int64(word[m])
    return current
