"""A hidden Markov chain of reading modes, each of which shifts the odds of a skip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from readgaze.core.arrays import Floats, Ints, group_offsets, sum_by
from readgaze.core.errors import warn
from readgaze.core.schema import TRIAL_KEYS
from readgaze.core.wording import counted
from readgaze.models.network.heads import HISTORIES

# The prior's centre: the shift of the log-odds in a mode with few skips, with many, and with
# runs of them; and the log-odds of staying in a mode.
FEW, MANY, RUNS, _STAYING = -0.5, 0.5, 4.0, 4.0
# Thirty parameters need no more than this.
_MOST_LABELS = 200_000
_MOST_ITERATIONS = 500


@dataclass(frozen=True)
class ModeChain:
    terms: Floats
    """[modes, histories + 1]: a shift after each history, and a slope on the word's log-odds."""
    moves: Floats
    """[modes + 1, modes]: the next mode after each mode, and then the first mode of a trial."""

    def infer(self, logits: Floats, rows: pl.DataFrame) -> tuple[Floats, Floats]:
        """P(skip | a trial's earlier labels) and P(mode | all its labels), for `Readings.rows`."""
        from readgaze.kernels.modes import mode_posterior

        return mode_posterior(*_observed(logits, rows), self.terms, self.moves)[:2]

    def only(self, modes: Sequence[int]) -> "ModeChain":
        """These modes, in this order. A move to any other goes to the one that is most like it."""
        kept = self.terms[list(modes)]
        nearest = np.abs(self.terms[:, None] - kept).sum(axis=2).argmin(axis=1)
        nearest[list(modes)] = range(len(kept))
        return ModeChain(kept, self.moves[[*modes, -1]] @ np.eye(len(kept))[nearest])


@dataclass(frozen=True)
class ChainFit:
    chain: ModeChain
    converged: bool
    iterations: int

    def checked(self) -> ModeChain:
        """The chain, with a warning if its fit did not converge."""
        if not self.converged:
            warn(
                f"The fit of the reading modes stopped after "
                f"{counted(self.iterations, 'iteration')} without "
                "converging, so the modes, and what rests on them, are approximate."
            )
        return self.chain


def transition_table(chain: ModeChain, names: Sequence[str]) -> pl.DataFrame:
    """For each mode, the chance of starting in it, and of each mode at the next word."""
    following = {f"to_{name}": chain.moves[:-1, index] for index, name in enumerate(names)}
    return pl.DataFrame({"mode": names, "at_start": chain.moves[-1], **following})


def _observed(logits: Floats, rows: pl.DataFrame) -> tuple[Floats, np.ndarray, np.ndarray, Ints]:
    history, label = (rows[name].to_numpy(writable=True) for name in ("history", "label"))
    return logits, history, label, group_offsets(rows, TRIAL_KEYS)


def fit_chain(logits: Floats, rows: pl.DataFrame) -> ModeChain:
    """A chain of three modes, to predict with."""
    return fit_modes(logits, rows, (FEW, MANY, RUNS)).checked()


def fit_modes(logits: Floats, rows: pl.DataFrame, shifts: Sequence[float]) -> ChainFit:
    """The most probable chain under a unit normal prior around `shifts` and _STAYING.

    Its modes are in rising order of skipping.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    from readgaze.kernels.modes import mode_posterior

    trial = rows.select(pl.struct(TRIAL_KEYS).rle_id()).to_series().to_numpy()
    draws = np.random.default_rng(0).random(trial[-1] + 1)
    kept = (draws - draws.min() < _MOST_LABELS / len(trial))[trial]
    observed = _observed(logits[kept], rows.filter(kept))
    skipped, count = observed[2] == 1, len(shifts)
    terms = np.array([[shift] * HISTORIES + [1.0] for shift in shifts])
    centre = np.append(terms, _STAYING * np.eye(count + 1, count))

    def chain(parameters: Floats) -> ModeChain:
        moves = softmax(parameters[terms.size :].reshape(-1, count), axis=1)
        return ModeChain(parameters[: terms.size].reshape(terms.shape), moves)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        apart = scaled * scales
        now = chain(centre + apart)
        expected, _, in_terms, in_moves = mode_posterior(*observed, now.terms, now.moves)
        in_moves -= now.moves * in_moves.sum(axis=1, keepdims=True)
        loss = (apart**2).sum() / 2 - np.log(np.where(skipped, expected, 1 - expected)).sum()
        return loss, (apart - np.append(in_terms, in_moves)) * scales

    # Some parameters bear on every word and others on a handful. Measuring each in its rough
    # standard error saves most of the iterations.
    start = chain(centre)
    posterior = mode_posterior(*observed, start.terms, start.moves)[1]
    words = sum_by(observed[1], posterior, HISTORIES).T
    in_modes = np.append(words.sum(axis=1), len(observed[3]))[:, None]
    variances = np.where(np.array(shifts) < RUNS, 0.2, 0.05)[:, None]
    of_terms = variances * np.hstack([words, in_modes[:-1]])
    scales = (1 + np.append(of_terms, 0.2 * in_modes * start.moves * (1 - start.moves))) ** -0.5
    options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-7, "gtol": 0.02, "maxcor": 30}
    found = minimize(objective, np.zeros(len(centre)), jac=True, method="L-BFGS-B", options=options)
    fitted = chain(centre + found.x * scales)
    order = np.argsort(fitted.terms[:, :HISTORIES] @ np.bincount(observed[1], minlength=HISTORIES))
    return ChainFit(fitted.only(order.tolist()), bool(found.success), found.nit)
