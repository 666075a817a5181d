"""The optional metrics, which compare whole matrices. docs/methods.md defines them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.types import Array

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Matrices:
    """X, X̂ and X* for a block without empty rows or columns."""

    responses: Array
    scores: Array
    fitted: Array
    rank: int

    @classmethod
    def of_block(cls, responses: Array, scores: Array, fitted: Array, rank: int) -> Matrices:
        seen = ~np.isnan(responses)
        kept = np.ix_(seen.any(axis=1), seen.any(axis=0))
        return cls(responses[kept], scores[kept], fitted[kept], rank)

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        seen = ~np.isnan(self.responses)
        return self.responses[seen], self.scores[seen], self.fitted[seen]

    @cached_property
    def spectra(self) -> list[tuple[Array, Array, Array]]:
        """For each orientation: the singular values of X and X*, and the cosines of their left vectors."""
        pairs = [(self.responses, self.fitted), (self.responses.T, self.fitted.T)]
        decomposed = [(_centred_svd(responses), _centred_svd(fitted)) for responses, fitted in pairs]
        return [(ours[1], theirs[1], ours[0].T @ theirs[0]) for ours, theirs in decomposed]


def _centred_svd(matrix: Array) -> tuple[Array, Array]:
    centred = np.nan_to_num(matrix - np.nanmean(matrix, axis=0))
    vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    real = values > max(_ROUNDING * values[0], 1e-14 * np.nanmax(np.abs(matrix)) * matrix.size**0.5)
    return vectors[:, real], values[real] / max(values[0], 1e-300)


def _correlation(responses: Array, other: Array) -> float:
    if np.ptp(responses) == 0:
        return np.nan
    return 0.0 if np.ptp(other) <= 1e-14 * np.abs(other).max() else np.corrcoef(responses, other)[0, 1]


def _both_ways(measure: Callable[[Array, Array, Array, int], float]) -> Callable[[Matrices], float]:
    """Averages over orientations. One in which X* is flat scores 0, and one in which X is flat is left out."""

    def metric(matrices: Matrices) -> float:
        scores = [
            measure(*parts, matrices.rank) if len(parts[1]) else 0.0 for parts in matrices.spectra if len(parts[0])
        ]
        return float(np.mean(scores)) if scores else np.nan

    return metric


def _is_tied(values: Array, last: int, first: int = 1) -> bool:
    """Whether a tie leaves open the singular vectors numbered `first` to `last`, from 1."""
    return bool((-np.diff(values[first - 1 : last + 1]) <= _ROUNDING).any())


def _ramsay_r2(ours: Array, theirs: Array, cosines: Array, _: int) -> float:
    shared = min(cosines.shape)
    if _is_tied(ours, shared) or _is_tied(theirs, shared):
        return np.nan
    return (ours[:shared] * theirs[:shared]) @ np.abs(cosines.diagonal()) / np.sqrt((ours @ ours) * (theirs @ theirs))


def _gcd(ours: Array, theirs: Array, cosines: Array, rank: int) -> float:
    if _is_tied(ours, rank, rank) or _is_tied(theirs, rank, rank):
        return np.nan
    leading = cosines[:rank, :rank]
    return (leading**2).sum() / np.sqrt(leading.size)


def _rv(ours: Array, theirs: Array, cosines: Array, _: int) -> float:
    return ours**2 @ cosines**2 @ theirs**2 / np.sqrt((ours**4).sum() * (theirs**4).sum())


def _kl(matrices: Matrices) -> float:
    responses, _, fitted = matrices.cells
    if responses.min() < 0 or not responses.any():
        return np.nan
    # X* has the sum of X, so their scale factors cancel inside the logarithm.
    positive = responses > 0
    return responses[positive] @ np.log(responses[positive] / fitted[positive]) / responses.sum()


def _rare_recall(matrices: Matrices) -> float:
    rare_ones = (matrices.responses == 1) & (np.nanmean(matrices.responses, axis=0) < 0.1)
    return (matrices.fitted[rare_ones] >= 0.5).mean() if rare_ones.any() else np.nan


MATRIX_METRICS: dict[str, Callable[[Matrices], float]] = {
    "pearson": lambda matrices: _correlation(matrices.cells[0], matrices.cells[2]),
    "r2": lambda matrices: _correlation(matrices.cells[0], matrices.cells[1]) ** 2,
    "mse": lambda matrices: ((matrices.cells[0] - matrices.cells[2]) ** 2).mean(),
    "ramsay_r2": _both_ways(_ramsay_r2),
    "gcd": _both_ways(_gcd),
    "rv": _both_ways(_rv),
    "kl": _kl,
    "rare_recall": _rare_recall,
}
