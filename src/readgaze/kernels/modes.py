"""A hidden reading mode behind a sequence of skips and fixations."""

import math

import numpy as np

from readgaze.kernels.compile import kernel


@kernel
def mode_posterior(
    logits: np.ndarray,
    history: np.ndarray,
    skipped: np.ndarray,
    offsets: np.ndarray,
    terms: np.ndarray,
    moves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Forward-backward over the modes of each trial [offsets[i], offsets[i + 1]).

    In mode m, word t is skipped with log-odds terms[m, history[t]] + terms[m, -1] · logits[t].
    moves[m] is the distribution of the next mode, and moves[-1] that of the first.

    Returns P(skip at t | the labels before t), the posterior [word, mode], and the gradient of
    the log-likelihood in `terms` and in log `moves`.
    """
    words, modes = len(logits), len(terms)
    expected, scale = np.zeros(words), np.zeros(words)
    posterior, chance = np.empty((words, modes)), np.empty((words, modes))
    in_terms, in_moves = np.zeros(terms.shape), np.zeros(moves.shape)
    beta, ahead = np.empty(modes), np.empty(modes)
    for trial in range(len(offsets) - 1):
        start, stop = offsets[trial], offsets[trial + 1]
        # α[t, m] ∝ P(label t | m) Σ_k α[t − 1, k] moves[k, m], kept in `posterior` for now.
        for t in range(start, stop):
            for m in range(modes):
                prior = moves[modes, m]
                if t > start:
                    prior = 0.0
                    for k in range(modes):
                        prior += posterior[t - 1, k] * moves[k, m]
                logit = terms[m, history[t]] + terms[m, -1] * logits[t]
                p = 1 / (1 + math.exp(-min(max(logit, -30.0), 30.0)))
                expected[t] += prior * p
                chance[t, m] = p if skipped[t] else 1 - p
                posterior[t, m] = prior * chance[t, m]
                scale[t] += posterior[t, m]
            for m in range(modes):
                posterior[t, m] /= scale[t]

        # β[t − 1, k] = Σ_m moves[k, m] P(label t | m) β[t, m] / scale[t].
        for m in range(modes):
            beta[m] = 1.0
        for t in range(stop - 1, start - 1, -1):
            for m in range(modes):
                posterior[t, m] *= beta[m]
                ahead[m] = chance[t, m] * beta[m] / scale[t]
                error = posterior[t, m] * (1 - chance[t, m]) * (1 if skipped[t] else -1)
                in_terms[m, history[t]] += error
                in_terms[m, -1] += error * logits[t]
            for k in range(modes):
                if t == start:
                    in_moves[modes, k] += posterior[t, k]
                    continue
                beta[k] = 0.0
                for m in range(modes):
                    beta[k] += moves[k, m] * ahead[m]
                    in_moves[k, m] += posterior[t - 1, k] * moves[k, m] * ahead[m]
    return expected, posterior, in_terms, in_moves
