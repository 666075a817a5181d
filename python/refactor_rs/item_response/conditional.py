"""Rasch difficulties by conditional maximum likelihood."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _kernels
from ..core.errors import ConvergenceError, DataError, SizeError, listed
from ..core.types import Array, Labels
from ..data.categories import GAP

MOST_ITEMS = 500
#: The exact information takes a pass for each item, and is used up to this many operations.
_AFFORDABLE = 1e10


class Conditional(NamedTuple):
    #: They sum to 0.
    difficulties: Array
    errors: Array
    loglik: float


def conditional(codes: Array, weights: Array, items: Labels, run: _kernels.Runner) -> Conditional:
    """`codes` is items by patterns."""
    if (p := len(codes)) > MOST_ITEMS:
        raise SizeError(f"Conditional ML takes up to {MOST_ITEMS} items, not {p:,}. Use method='mml'.")
    seen, totals = (codes != GAP).T, (codes == 1).sum(axis=0)
    telling = (totals > 0) & (totals < seen.sum(axis=1))
    seen, totals, weights, right = (
        seen[telling],
        totals[telling],
        weights[telling],
        (codes[:, telling] == 1) @ weights[telling],
    )
    if len(stuck := np.flatnonzero((right == 0) | (right == weights @ seen)).tolist()):
        raise DataError(
            f"{listed((items[at] for at in stuck), len(stuck))} varies only among respondents with all right or all "
            "wrong, so it has no conditional difficulty. Leave it out, or use method='mml'."
        )
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, firsts, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    counts = np.bincount(which * (p + 1) + totals, weights, len(firsts) * (p + 1)).reshape(-1, p + 1)
    booklets, shares = _kernels.Booklets(seen[firsts], counts), right / (weights @ seen)
    rough = right * (1 - shares)

    def objective(scaled: Array) -> tuple[float, Array]:
        found = booklets.expected_right(difficulties := scaled / np.sqrt(rough), run)
        return float(right @ difficulties + found[-1]), (right - found[:-1]) / np.sqrt(rough)

    from scipy.optimize import minimize

    start = np.log((1 - shares) / shares) * np.sqrt(rough)
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-7, "maxiter": 500})
    difficulties = best.x / np.sqrt(rough) - (best.x / np.sqrt(rough)).mean()
    if not np.abs(best.jac).max() < 1e-3 or np.abs(difficulties).max() > 12:
        raise ConvergenceError(
            "Some items are always passed before others, so their gap has no bound. Use method='mml'."
        )
    here = booklets.expected_right(difficulties, run)[:-1]
    if len(firsts) * p**3 < _AFFORDABLE:
        moves = 1e-6 * np.eye(p)
    else:
        moves = 1e-6 * (np.arange(p) % 40 == np.arange(40)[:, None])
    changes = np.array([here - booklets.expected_right(difficulties + move, run)[:-1] for move in moves]) / 1e-6
    # A common shift has no information. Giving it some, and taking that back, centres the covariance.
    if len(moves) == p:
        variances = np.linalg.inv((changes + changes.T) / 2 + rough.mean() / p).diagonal() - 1 / (p * rough.mean())
    else:
        variances = (1 - 1 / 40) / changes[np.arange(p) % 40, np.arange(p)]
    return Conditional(difficulties, np.sqrt(variances), -float(best.fun))
