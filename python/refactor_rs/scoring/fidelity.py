"""How closely sums follow factors, after Ferrando and Lorenzo-Seva. docs/sum-scores.md gives the formulas."""

from collections.abc import Sequence

import numpy as np

from ..core.types import Array

ADEQUATE = 0.9


def item_slopes(thresholds: Sequence[Array], categories: Sequence[Array]) -> Array:
    """Each item's covariance with the normal variable behind it."""
    pairs = zip(thresholds, categories, strict=True)
    return np.array([np.diff(values) @ np.exp(-(cuts**2) / 2) for cuts, values in pairs]) / np.sqrt(2 * np.pi)


def sum_spreads(weights: Array, covariance: Array) -> Array:
    """The SD of each sum; NaN if it has no variance."""
    variances = (weights * (covariance @ weights)).sum(axis=0)
    return np.sqrt(np.where(variances > 1e-12 * (covariance.diagonal() @ weights**2), variances, np.nan))


def with_factors(weights: Array, item_factor: Array, covariance: Array) -> Array:
    """Correlations of sums by factors, from the items' covariances with the factors and with each other."""
    return np.asarray(weights.T @ item_factor / sum_spreads(weights, covariance)[:, None])


def correlation_ratio(
    weights: Array, structure: Array, thresholds: Sequence[Array], categories: Sequence[Array], covariance: Array
) -> Array:
    """η of each sum on the factor in the same column of `structure`."""
    from scipy.special import ndtr

    nodes, masses = np.polynomial.hermite_e.hermegauss(61)
    masses = masses / masses.sum()
    expected = np.zeros((weights.shape[1], len(nodes)))
    for item, own in np.argwhere(weights):
        loading = structure[item, own]
        above = ndtr((loading * nodes - thresholds[item][:, None]) / np.sqrt(max(1 - loading**2, 1e-6)))
        expected[own] += weights[item, own] * (np.diff(categories[item]) @ above)
    expected -= (expected @ masses)[:, None]
    return np.asarray(np.sqrt(expected**2 @ masses) / sum_spreads(weights, covariance))


def nonlinearity(ratio: Array, fidelity: Array) -> Array:
    """Cohen's f² for what a curve adds to a straight line."""
    return np.asarray(np.maximum(ratio**2 - fidelity**2, 0) / np.where(ratio < 1, 1 - ratio**2, np.nan))


def fisher_gap(first: Array, second: Array) -> Array:
    """The difference of two correlations on Fisher's z scale; NaN if either is perfect."""
    one, other = (np.arctanh(np.where(np.abs(r) < 1 - 1e-12, r, np.nan)) for r in (first, second))
    return np.asarray(one - other)


def accuracy(correlation: Array, phi: Array, n: int) -> tuple[float, Array]:
    """The RMSR between the scores' correlations and the factors', and the standardised residuals."""
    residuals = (correlation - phi)[np.triu_indices(len(phi), 1)]
    standardised = fisher_gap(correlation, phi) * np.sqrt(n - 3)
    np.fill_diagonal(standardised, 0)
    return float(np.sqrt((residuals**2).mean())) if len(residuals) else np.nan, standardised


def generalised_h(structure: Array, correlation: Array) -> Array:
    """G-H: the share of each factor that the best weighting of the items predicts. NaN if that is no share."""
    if np.linalg.eigvalsh(correlation)[0] < 1e-10:
        return np.full(structure.shape[1], np.nan)
    shares = (structure * np.linalg.solve(correlation, structure)).sum(axis=0)
    return np.where(shares <= 1, shares, np.nan)
