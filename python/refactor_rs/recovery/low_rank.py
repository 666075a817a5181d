"""Predictions of any rank: Refactor's fitted core, and the pseudoinverse predictor."""

import numpy as np

from ..core.types import Array
from .metrics import Prediction

_TIE = 1e-9


def fitted_core(values: Array, rows: Array, columns: Array) -> tuple[Array, float]:
    """The M and intercept for which U M Vᵀ + intercept is nearest to the observed cells."""
    rank, seen = rows.shape[1], ~np.isnan(values)
    mean = values[seen].mean()
    centred, weights = np.where(seen, values - mean, 0), seen.astype(float)
    # Unit columns keep the normal equations well scaled; a factor that vanished stays 0.
    row_scale, column_scale = (
        1 / np.where((norm := np.linalg.norm(side, axis=0)) > 0, norm, np.inf) for side in (rows, columns)
    )
    u, v = rows * row_scale, columns * column_scale
    u_pairs, v_pairs = ((side[:, :, None] * side[:, None, :]).reshape(len(side), -1) for side in (u, v))
    gram = (u_pairs.T @ weights @ v_pairs).reshape((rank,) * 4).transpose(0, 2, 1, 3).reshape(rank**2, rank**2)
    sums = (u.T @ weights @ v).ravel()
    gram -= np.outer(sums, sums) / seen.sum()
    core = np.linalg.lstsq(gram, (u.T @ centred @ v).ravel(), rcond=1e-12)[0]
    return core.reshape(rank, rank) * np.outer(row_scale, column_scale), float(mean - core @ sums / seen.sum())


def pseudoinverse(values: Array, rows: Array, columns: Array, rank: int) -> tuple[Prediction, bool]:
    """B·(D truncated to `rank`)⁺·C for the block at `rows` and `columns`, and whether a tie leaves it open."""
    other_rows, other_columns = (
        np.delete(np.arange(size), held) for size, held in zip(values.shape, (rows, columns), strict=True)
    )
    beside, c = values[:, other_columns], values[np.ix_(other_rows, columns)]
    if np.isnan(beside).any() or np.isnan(c).any():
        overall = (np.nansum(beside) + np.nansum(c)) / max((~np.isnan(beside)).sum() + (~np.isnan(c)).sum(), 1)
        beside, c = _filled(beside, overall), _filled(c, overall)
    left, singular, right = np.linalg.svd(beside[other_rows], full_matrices=False)
    slack = _TIE * singular[0]
    kept = min(rank, int((singular > slack).sum()))
    tied = 0 < kept < len(singular) and singular[kept] > slack >= singular[kept - 1] - singular[kept]
    u, v = beside[rows] @ right[:kept].T / singular[:kept], c.T @ left[:, :kept]
    # Where the exact product is 0, rounding must not leave an order for the metrics to find.
    size = np.sqrt(abs(np.vdot(u.T @ u, v.T @ v)))
    bound = np.linalg.norm(beside[rows]) * np.linalg.norm(c) / singular[0] if kept else 0
    if tied or size <= max(_TIE * bound, 1e-7 * np.linalg.norm(u) * np.linalg.norm(v)):
        return Prediction(np.zeros((len(rows), 1)), np.zeros((len(columns), 1))), True
    return Prediction(u, v), False


def _filled(block: Array, overall: float) -> Array:
    """Gaps take their item's mean, or `overall` if it has none."""
    missing = np.isnan(block)
    counts = (~missing).sum(axis=0)
    means = np.where(counts > 0, np.nansum(block, axis=0) / np.maximum(counts, 1), overall)
    return np.where(missing, means, block)
