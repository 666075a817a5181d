"""Rules that give each item a weight of -1, 0 or 1, and the sums that follow."""

import numpy as np

from ..core.types import Array

SALIENT = 0.3


def relative_weights(correlation: Array, validities: Array) -> Array:
    """Johnson's split of R² among the predictors, for each column of correlations with a criterion."""
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(values)) @ vectors.T
    return np.asarray(root**2 @ np.linalg.solve(root, validities) ** 2)


def diana(loadings: Array, shares: Array) -> Array:
    """The items with at least an even share of the factor score, in percent, signed as their loadings."""
    return np.where(shares >= 100 / len(shares) - 1e-9, np.where(loadings < 0, -1, 1), 0)


def unit_loading(loadings: Array) -> Array:
    return np.where(np.abs(loadings) > SALIENT, np.sign(loadings), 0).astype(int)


def add_up(values: Array, weights: Array, lows: Array, highs: Array) -> Array:
    """Respondents by sums. A reversed item counts as low + high − response.

    An unanswered item counts as lying as many SDs from its mean as the sum's answered items do. With none
    answered the sum is NaN.
    """
    seen, used = ~np.isnan(values), np.abs(weights)
    means, spreads = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    answered, unanswered = seen @ (used * spreads[:, None]), ~seen @ (used * spreads[:, None])
    level = np.nan_to_num(values - means) @ weights / np.where(answered > 0, answered, np.nan)
    sums = np.where(seen, values, means) @ weights + level * unanswered + (lows + highs) @ (weights < 0)
    return np.asarray(np.where(unanswered > 0, np.clip(sums, lows @ used, highs @ used), sums))
