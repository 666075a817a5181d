"""Distance correlation from stored, centred distance matrices."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..core.types import Array

NEGLIGIBLE = 1e-12


def distances(points: Array) -> Array:
    """Over shared coordinates, scaled to full length. A pair that shares none takes the mean distance."""
    seen = ~np.isnan(points)
    if points.shape[1] == 1:
        return np.abs(points - points.T)
    if seen.all() and len(points) <= 64:
        return cdist(points, points)
    # Whole-number shifts keep 0/1 data exact, and others free of their offset.
    x = np.where(seen, points - np.round(np.nanmean(points)), 0)
    squares = x @ x.T
    if seen.all():
        lengths = squares.diagonal().copy()
        squares *= -2
        squares += lengths
        squares += lengths[:, None]
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    mask = seen.astype(float)
    shared, lengths = mask @ mask.T, x**2 @ mask.T
    matrix = np.sqrt(np.maximum(lengths + lengths.T - 2 * squares, 0) * points.shape[1] / np.maximum(shared, 1))
    np.fill_diagonal(matrix, 0)
    matrix[shared == 0] = matrix.sum() / max((shared > 0).sum() - len(points), 1)
    return matrix


class Centred(NamedTuple):
    matrix: Array
    #: Its Frobenius norm; 0 if that is negligible.
    size: float

    @classmethod
    def of(cls, matrix: Array, unbiased: bool = True) -> "Centred":
        """U-centres or double-centres distances in place."""
        n, rows, raw = len(matrix), matrix.sum(axis=1), np.vdot(matrix, matrix)
        shift = (
            rows / (n - 2) - rows.sum() / (2 * (n - 1) * (n - 2)) if unbiased else rows / n - rows.sum() / (2 * n * n)
        )
        matrix -= shift
        matrix -= shift[:, None]
        if unbiased:
            np.fill_diagonal(matrix, 0)
        squares = np.vdot(matrix, matrix)
        return cls(matrix, float(np.sqrt(squares)) if squares > NEGLIGIBLE * raw else 0.0)

    def correlation(self, other: "Centred") -> float:
        return float(np.vdot(self.matrix, other.matrix)) / (self.size * other.size) if self.size and other.size else 0.0


def partial(xy: float, xz: float, yz: float) -> float:
    left = (1 - xz**2) * (1 - yz**2)
    return (xy - xz * yz) / left**0.5 if left > NEGLIGIBLE else 0.0


def _centred(sample: Any, unbiased: bool) -> Centred:
    points = np.asarray(sample, dtype=float)
    return Centred.of(distances(points.reshape(len(points), -1)), unbiased)


def distance_correlation(x: Any, y: Any, bias_corrected: bool = False) -> float:
    square = _centred(x, bias_corrected).correlation(_centred(y, bias_corrected))
    return square if bias_corrected else max(square, 0) ** 0.5


def partial_distance_correlation(x: Any, y: Any, z: Any) -> float:
    a, b, c = (_centred(sample, True) for sample in (x, y, z))
    return partial(a.correlation(b), a.correlation(c), b.correlation(c))
