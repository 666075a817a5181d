"""Isotonic regression with ties, over SciPy's."""

from typing import Any

import numpy as np
from scipy import optimize

from ..core.types import Array


def isotonic_regression(y: Any, x: Any = None, weights: Any = None, increasing: bool = True) -> Array:
    y = np.asarray(y, dtype=float)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    group = np.arange(len(y)) if x is None else np.unique(x, return_inverse=True)[1]
    totals = np.bincount(group, weights)
    return optimize.isotonic_regression(
        np.bincount(group, weights * y) / totals, weights=totals, increasing=increasing
    ).x[group]
