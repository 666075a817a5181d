"""Eigen and minres loadings of a stored image."""

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh

from ..core.types import Array

TIE = 1e-9
_DENSE_UP_TO = 48


def _leading(image: Array, rank: int, start: Array | None) -> tuple[Array, bool]:
    """The leading eigenvectors times their roots, and whether the last is tied with the next."""
    size = len(image)
    if size <= _DENSE_UP_TO or rank > 1:
        values, vectors = eigh(image, check_finite=False, subset_by_index=(max(size - rank - 1, 0), size - 1))
    elif not image.any() if start is None else not start.any():
        return np.zeros((size, 1)), False
    else:
        product = LinearOperator((size, size), lambda x: dsymv(1.0, image.T, x), dtype=float)
        first = np.random.default_rng(0).random(size) if start is None else start[:, 0]
        values, vectors = eigsh(product, 1, which="LA", v0=first, ncv=12 if start is None else 6, tol=1e-11)
    values, vectors = np.where(values > 1e-13 * np.abs(image.diagonal()).max(), values, 0)[::-1], vectors[:, ::-1]
    tied = len(values) > rank and values[rank] > TIE * values[0] >= values[rank - 1] - values[rank]
    return vectors[:, :rank] * np.sqrt(values[:rank]), bool(tied)


def loadings(image: Array, estimator: str = "minres", rank: int = 1, steps: int = 20_000) -> tuple[Array, bool, bool]:
    """The loadings, whether a tie leaves them open, and whether they converged. Overwrites `image`."""
    np.copyto(image, 0, where=np.isnan(image))
    if estimator == "minres" and image.shape == (2, 2) and rank == 1:
        shared = image[0, 1] if abs(image[0, 1]) > TIE * np.abs(image).max() else 0
        return np.sqrt(abs(shared)) * np.array([[1], [np.sign(shared)]]), False, True
    cap, converged = 0.995 * image.diagonal(), estimator == "eigen"
    found, tied = _leading(image, rank, None)
    for _ in range(0 if converged else steps):
        if rank == 1 and len(image) <= 12:  # else rounding would break an exact symmetry
            _equal_ties(found[:, 0], 1e-11)
        communalities = np.minimum((found**2).sum(axis=1), cap)
        converged = np.abs(communalities - image.diagonal()).max() <= 1e-12 * max((found**2).sum(), 1e-6)
        if converged or tied:
            break
        np.fill_diagonal(image, communalities)
        found, tied = _leading(image, rank, found)
    found = found * np.where(found.sum(axis=0) < 0, -1, 1)
    return np.column_stack([_equal_ties(column) for column in found.T]), tied, converged or tied


def _equal_ties(column: Array, slack: float = TIE) -> Array:
    order = np.argsort(np.abs(column))
    sizes = np.abs(column[order])
    starts = np.diff(sizes, prepend=0) > slack * sizes[-1]
    column[order] = np.sign(column[order]) * np.maximum.accumulate(np.where(starts, sizes, 0))
    return column
