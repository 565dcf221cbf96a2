"""Forward-backward and Viterbi for an HMM with Gaussian emissions, over plausible states only.

A point is x, y and log duration, any of which may be NaN. `states` has a column for each of the K
words and a last one for gaze that is away from the text; its rows are the three means, the three
half precisions, and a constant. With e(j) = exp(−cost of the point in column j),

    α_t(j) ∝ e_t(j) Σ_i α_{t−1}(i) A[i, j]  +  e_t(K) α_{t−1}(j):

a look away holds the reader's place. A state that costs `reach` more than the best is left out of
that step, as is one whose α turns out as small as that would make it. The backward pass bounds the
share of the likelihood that was lost so.

Points may have three more columns. A point then stands for n samples on one word: x and y are their
means, and the further columns hold n and the two variances. It costs what the samples would, and
n − 1 times the cost of staying, which takes the place of duration's half precision in `states`.

A parametric matrix is a band plus a constant in each row, so with many words in play a step costs
O(K). `band` is then A[i, i − BEHIND + d] less that constant for d < BAND, and last the constant.
For any other matrix it is empty.

The lattice holds one block of steps. Step s has the entries ends[s] : ends[s + 1], where step 0
is the distribution before the block. Each entry has its `word` and three `values`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from readgaze.kernels.compile import inline_kernel, vector_kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint32]
Four = tuple[Any, Any, Any, Any]

# An entry's α, the part of α that came by a transition, and its emission over the step's scale.
ALPHA, MOVED, EMISSION = 0, 1, 2
# A step's emission for looking away, and the mass that it left out, both over its scale.
HELD, LOST = 0, 1
# The columns of `sums`: posterior weight, and the weighted sums that the emissions are fitted to.
SUMS = 8
WEIGHT, SEEN, SQUARED_X, SQUARED_Y, STAYS, TIMED, LOG_DURATION, SQUARED_LOG_DURATION = range(SUMS)
SAMPLES, VARIANCE_X, VARIANCE_Y = 3, 4, 5
# With more than this share of the states in play, whole rows in SIMD beat picking entries.
_DENSE, _STILL_NEAR = 0.25, 6.0
_NEGLIGIBLE = 0.5
"""An α below this many times exp(−reach) is left out."""
BEHIND, BAND, _BANDED = 7, 16, 12
_WORD_BITS = 0xFFFF
# Indexing by a signed number costs a test for a negative one, which also stops SIMD.
unsigned: Any = np.uint64


@inline_kernel
def _runs(states: Floats) -> tuple[Ints, Floats]:
    """Where each run of words at one height starts, and the lowest constant in it."""
    size = states.shape[1] - 1
    starts, floors = np.empty(size + 1, np.int64), np.empty(size)
    count = 0
    for j in range(size):
        if j == 0 or states[1, j] != states[1, j - 1] or states[4, j] != states[4, j - 1]:
            starts[count], floors[count] = j, np.inf
            count += 1
        floors[count - 1] = min(floors[count - 1], states[6, j])
    starts[count] = size
    return starts, floors[:count]


@inline_kernel
def _samples_of(points: Floats, t: int) -> tuple[float, float, float]:
    """How many samples a point stands for, and their variances."""
    if points.shape[1] > SAMPLES:
        return points[t, SAMPLES], points[t, VARIANCE_X], points[t, VARIANCE_Y]
    return 1.0, 0.0, 0.0


@inline_kernel
def _cost(states: Floats, j: int, terms: tuple[float, ...]) -> float:
    x, y, across, upward, times, duration, timed, stays = terms
    place = states[3, j] * ((x - states[0, j]) ** 2 + across)
    place += states[4, j] * ((y - states[1, j]) ** 2 + upward)
    cost: float = times * (states[6, j] + place)
    return cost + states[5, j] * (timed * (duration - states[2, j]) ** 2 + stays)


@inline_kernel
def _exp(x: float) -> float:
    """For −700 < x ≤ 0, to within 1e-14. Unlike a call to the maths library, this allows SIMD."""
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - twos * 0.6931471805599453
    s = r * r
    even = 1 + s * (1 / 2 + s * (1 / 24 + s * (1 / 720 + s * (1 / 40320 + s * (1 / 3628800)))))
    odd = 1 + s * (1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))))
    # Adding 2⁵² puts a whole number in the lowest bits, from where it is moved to the exponent.
    power = np.int64(np.float64(twos + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)
    return float((even + r * odd) * power)


@inline_kernel
def _four(word: Words, alpha: Floats, m: int, end: int) -> tuple[Four, Four]:
    """The words and α of four entries from m on; past the `end`, the last again with no weight.

    The loops over a step's entries are short, so to start them costs more than to run them.
    """
    a, b = unsigned(m), unsigned(min(m + 1, end - 1))
    c, d = unsigned(min(m + 2, end - 1)), unsigned(min(m + 3, end - 1))
    weights = alpha[a], alpha[b] * (b > a), alpha[c] * (c > b), alpha[d] * (d > c)
    return (word[a], word[b], word[c], word[d]), weights


@inline_kernel
def _arriving(transitions: Floats, rows: Four, weights: Four, j: int) -> float:
    first: float = weights[0] * transitions[rows[0], j] + weights[1] * transitions[rows[1], j]
    second: float = weights[2] * transitions[rows[2], j] + weights[3] * transitions[rows[3], j]
    return first + second


@vector_kernel
def forward(
    points: Floats,
    states: Floats,
    transitions: Floats,
    band: Floats,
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
    starts, floors = _runs(states)
    bounds, prior = np.empty(len(floors)), np.empty(size + band.shape[1])
    entry_of, costs = np.zeros(size, np.int64), np.empty(size)
    heights, sharpness = np.empty(len(floors)), np.empty(len(floors))
    for run in range(len(floors)):
        heights[run], sharpness[run] = states[1, starts[run]], states[4, starts[run]]
    top, nearest = 0, 0
    for j in range(size):
        word[top], alpha[top] = j, before[j]
        top += before[j] > 0
    ends[0], ends[1] = 0, top
    least = np.exp(-reach)
    # The latest steps' totals are multiplied up, to take fewer logarithms.
    log_likelihood, product = 0.0, 1.0
    steps = min(len(points), len(ends) - 2)
    for t in range(steps):
        low, high = ends[t], ends[t + 1]
        if high + size >= len(word):
            return t, log_likelihood + np.log(product)

        # The plausible words, with their costs in `emission`. Whole lines are ruled out by y.
        placed, timed = not np.isnan(points[t, 0]), not np.isnan(points[t, 2])
        x, y = (points[t, 0], points[t, 1]) if placed else (0.0, 0.0)
        duration = points[t, 2] if timed else 0.0
        samples, across, upward = _samples_of(points, t)
        times = placed * samples
        away = samples * states[6, size]
        away += timed * states[5, size] * (duration - states[2, size]) ** 2
        best = away = away if placed else np.inf
        terms = x, y, across, upward, times, duration, timed * 1.0, samples - 1
        # Any word's cost bounds the best, and gaze is mostly still on the last step's best word.
        best = min(best, _cost(states, unsigned(nearest), terms))
        lowest = np.inf
        for run in range(len(floors)):
            bounds[run] = times * (
                floors[run] + sharpness[run] * ((y - heights[run]) ** 2 + upward)
            )
            lowest = min(lowest, bounds[run])
        if best > lowest + _STILL_NEAR:
            line = bounds.argmin()
            for j in range(unsigned(starts[line]), unsigned(starts[line + 1])):
                best = min(best, _cost(states, j, terms))
        limit, first, last = best + reach, 0, len(floors) - 1
        while first < last and bounds[first] > limit:
            first += 1
        while first < last and bounds[last] > limit:
            last -= 1
        near = range(unsigned(starts[first]), unsigned(starts[last + 1]))
        # Positive floats sort as their bits do, so with the word in the lowest bits of its cost, a
        # minimum of integers finds the best word, and that can be taken in SIMD.
        cheapest = np.int64(2**63 - 1)
        for j in near:
            costs[j] = _cost(states, j, terms)
            bits = np.float64(abs(costs[j] - lowest)).view(np.int64)
            cheapest = min(cheapest, bits & ~_WORD_BITS | np.int64(j))
        nearest = int(cheapest & _WORD_BITS)
        best = min(best, costs[nearest])
        for j in near:
            word[unsigned(top)], emission[unsigned(top)] = j, costs[j]
            top += costs[j] <= best + reach

        # Σ_i α(i) A[i, j] for each of them, in `moved`.
        old, new = range(unsigned(low), unsigned(high)), range(unsigned(high), unsigned(top))
        if opening and t == 0:
            for n in new:
                moved[n] = before[word[n]]
        elif len(band) and not best_only and top - high > _BANDED:
            everywhere = 0.0
            for j in range(len(prior)):
                prior[j] = 0.0
            for m in old:
                i, weight = word[m], alpha[m]
                everywhere += weight * band[i, BAND]
                for d in range(unsigned(BAND)):
                    prior[i + d] += weight * band[i, d]
            for n in new:
                moved[n] = max(prior[word[n] + BEHIND] + everywhere, 1e-100)
        elif best_only:
            for n in new:
                moved[n] = 0.0
            for m in old:
                i, weight = word[m], alpha[m]
                for n in new:
                    moved[n] = max(moved[n], weight * transitions[i, word[n]])
        elif top - high > _DENSE * size:
            for j in range(size):
                prior[j] = 0.0
            for m in range(low, high, 4):
                rows, weights = _four(word, alpha, m, high)
                for j in range(unsigned(size)):
                    prior[j] += _arriving(transitions, rows, weights, j)
            for n in new:
                moved[n] = prior[word[n]]
        else:
            for m in range(low, high, 4):
                rows, weights = _four(word, alpha, m, high)
                for n in new:
                    arriving = _arriving(transitions, rows, weights, word[n])
                    moved[n] = moved[n] + arriving if m > low else arriving

        lost, total = 1.0, 0.0
        for n in new:
            emission[n] = _exp(best - emission[n])
        for n in new:
            lost -= moved[n]
            alpha[n] = moved[n] = moved[n] * emission[n]
            total += alpha[n]
        lost = least * max(lost, 1e-15) if top - high < size else 0.0

        held = np.exp(best - away) if away < np.inf else 0.0
        if held > 0:
            for n in new:
                entry_of[word[n]] = n
            for m in old:
                mass, entry = held * alpha[m], entry_of[word[m]]
                # A word that is not in this step still has its entry of an earlier one.
                if high <= entry < top and word[entry] == word[m]:
                    alpha[entry] = max(alpha[entry], mass) if best_only else alpha[entry] + mass
                    total += mass
                elif mass > 0.01 * least:
                    word[top], alpha[top], moved[top], emission[top] = word[m], mass, 0.0, 0.0
                    top += 1
                    total += mass
                else:
                    lost += mass

        # Most of the plausible words are hard to reach, and would only slow down the next step.
        scale, negligible, found, top = 1 / total, min(_NEGLIGIBLE * least, 1e-6 * total), top, high
        for n in range(unsigned(high), unsigned(found)):
            to, mass = unsigned(top), alpha[n]
            word[to], alpha[to] = word[n], mass * scale
            moved[to], emission[to] = moved[n] * scale, emission[n] * scale
            top += mass > negligible
            lost += mass * (mass <= negligible)
        ends[t + 2] = top
        scales[t, HELD], scales[t, LOST] = held * scale, lost * scale
        log_likelihood -= best
        if not (1e-100 < product < 1e100 and total > 1e-100):
            log_likelihood, product = log_likelihood + np.log(product), 1.0
        product *= total
    return steps, log_likelihood + np.log(product)


@vector_kernel
def backward(
    points: Floats,
    states: Floats,
    transitions: Floats,
    band: Floats,
    beta: Floats,
    opening: bool,
    ends: Ints,
    word: Words,
    values: Floats,
    scales: Floats,
    pairs: Floats,
    band_pairs: Floats,
    first: Floats,
    sums: Floats,
) -> float:
    """Walk back through a block, and return a bound on the share of the likelihood left out.

    `beta` holds β by word, and then a bound on β for the words left out. It is updated in place.
    Adds α_{t−1}(i) e_t(j) β_t(j) to `pairs`: times A[i, j], that is the expected transitions.
    Steps that use the band add it to `band_pairs`, whose last column is the sum over all j.
    Each entry's emission is replaced by its posterior.
    """
    size = len(transitions)
    alpha, moved, emission = values[ALPHA], values[MOVED], values[EMISSION]
    ahead, onward, spread = np.empty(size), np.empty(size), np.empty(size + BAND)
    entry_step = np.full(size, -1)
    error = 0.0
    for t in range(len(points) - 1, -1, -1):
        high, count = unsigned(ends[t + 1]), unsigned(ends[t + 2] - ends[t + 1])
        x, y, duration = points[t, 0], points[t, 1], points[t, 2]
        samples, across, upward = _samples_of(points, t)
        held = scales[t, HELD]
        error += scales[t, LOST] * beta[size]
        away, largest, everywhere = 0.0, 0.0, 0.0
        for n in range(count):
            j = word[high + n]
            entry_step[j] = t
            ahead[n] = emission[high + n] * beta[j]
            everywhere += ahead[n]
            largest = max(largest, ahead[n] + held * beta[j])
            whole, weight = alpha[high + n] * beta[j], moved[high + n] * beta[j]
            away += whole - weight
            emission[high + n] = whole
            if opening and t == 0:
                first[j] += whole
            sums[j, STAYS] += weight * (samples - 1)
            weight *= samples
            sums[j, WEIGHT] += weight
            if not np.isnan(x):
                sums[j, SEEN] += weight
                sums[j, SQUARED_X] += weight * ((x - states[0, j]) ** 2 + across)
                sums[j, SQUARED_Y] += weight * ((y - states[1, j]) ** 2 + upward)
            if not np.isnan(duration):
                sums[j, TIMED] += weight
                sums[j, LOG_DURATION] += weight * duration
                sums[j, SQUARED_LOG_DURATION] += weight * duration**2
        sums[size, WEIGHT] += away * samples
        if opening and t == 0:
            break
        beta[size] = largest

        old = range(unsigned(ends[t]), high)
        banded = len(band) > 0 and count > _BANDED
        if banded or count > _BANDED + _DENSE * size:
            for j in range(len(spread)):
                spread[j] = 0.0
            for n in range(count):
                spread[word[high + n] + banded * BEHIND] = ahead[n]
            for m in old:
                i, weight, value = word[m], alpha[m], 0.0
                if banded:
                    for k in range(unsigned(BAND)):
                        value += band[i, k] * spread[i + k]
                        band_pairs[i, k] += weight * spread[i + k]
                    value = max(value + band[i, BAND] * everywhere, 0.0)
                    band_pairs[i, BAND] += weight * everywhere
                else:
                    for j in range(size):
                        value += transitions[i, j] * spread[j]
                        pairs[i, j] += weight * spread[j]
                onward[i] = value
        else:
            for m in range(ends[t], ends[t + 1], 4):
                rows, weights = _four(word, alpha, m, ends[t + 1])
                a = b = c = d = 0.0
                for n in range(count):
                    j, value = word[high + n], ahead[n]
                    a += transitions[rows[0], j] * value
                    b += transitions[rows[1], j] * value
                    c += transitions[rows[2], j] * value
                    d += transitions[rows[3], j] * value
                    pairs[rows[0], j] += weights[0] * value
                    pairs[rows[1], j] += weights[1] * value
                    pairs[rows[2], j] += weights[2] * value
                    pairs[rows[3], j] += weights[3] * value
                onward[rows[0]], onward[rows[1]], onward[rows[2]], onward[rows[3]] = a, b, c, d
        for m in old:
            i = word[m]
            beta[i] = onward[i] + (held * beta[i] if held > 0 and entry_step[i] == t else 0.0)
    return error
