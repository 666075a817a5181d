"""Statistics for least squares, with their weights and their sampling covariance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _kernels
from ..association.polychoric import latent_correlation
from ..core.errors import DataError
from ..core.limits import check_memory
from ..core.types import Array
from ..data.packed import pack
from ..data.responses import Responses
from . import saturated
from .settings import Settings

#: Cells of influence held at once.
_BLOCK = 1 << 22


@dataclass(frozen=True)
class Statistics:
    values: Array
    weights: Array
    #: Statistics by at most as many columns as there are cases. `root @ root.T` is their covariance.
    root: Array
    #: The inverse of that covariance, if it assumes normal data.
    normal_weights: Array | None = None

    @cached_property
    def weighted_gram(self) -> Array:
        scaled = self.root * np.sqrt(self.weights)[:, None]
        return scaled.T @ scaled


def categorical_moments(
    rows: Array, names: Sequence[str], thresholds: Sequence[int], run: _kernels.Runner
) -> tuple[Array, Array, Sequence[Array]]:
    """Means, covariances and thresholds, with each ordinal variable standing for a standard normal one."""
    ordinal = np.array(thresholds) > 0
    mean, spread = np.zeros(len(names)), np.ones(len(names))
    mean[~ordinal] = np.nanmean(rows[:, ~ordinal], axis=0)
    # As in lavaan, the divisor is n - 1 only where every variable is continuous.
    spread[~ordinal] = np.nanstd(rows[:, ~ordinal], axis=0, ddof=int(not ordinal.any()))
    correlation, cuts, _ = latent_correlation(pack(Responses(rows, names), run), ordinal, "guarded", run)
    return mean, correlation * spread * spread[:, None], cuts


def statistics(
    rows: Array | None,
    n: int,
    mean: Array,
    covariance: Array,
    thresholds: Sequence[Array],
    means: bool,
    settings: Settings,
    run: _kernels.Runner,
) -> Statistics:
    values = saturated.vector(mean, covariance, means, thresholds)
    size, normal = len(values), rows is None or (settings.estimator == "ULS" and not any(map(len, thresholds)))
    check_memory(
        32 * size * (size if normal else min(size, n)), f"The weights of {size:,} statistics", "Fit fewer items."
    )
    precision = None
    if normal or rows is None:
        precision = saturated.normal_weights(covariance, means, run) * (n - 1)
        if np.isnan(precision).any():
            raise DataError("The covariances are not positive definite, which ULS needs for its test. Use ULSMV.")
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
    else:
        influence = _kernels.Influence(
            np.ascontiguousarray(rows.T), [own.tolist() for own in thresholds], covariance, means, run
        )
        root = _root(influence, n, size) * (n / (n - 1)) ** 0.5
    variances = np.einsum("ij,ij->i", root, root)
    if settings.estimator in ("ULS", "ULSMV"):
        return Statistics(values, np.full(size, n - 1.0), root, precision)
    # The variance of an evenly split two-valued variable has no sampling error to first order.
    return Statistics(values, 1 / np.maximum(variances, 1e-3 * values**2 / n**2 + 1e-300), root)


def _root(influence: _kernels.Influence, n: int, size: int) -> Array:
    if n <= size:
        return influence.of(0, n)
    total, step = np.zeros((size, size)), max(_BLOCK // size, 512)
    for first in range(0, n, step):
        part = influence.of(first, min(first + step, n))
        total += part @ part.T
    total.flat[:: size + 1] += 1e-11 * total.diagonal() + 1e-300  # it is singular if few patterns occur
    return np.linalg.cholesky(total)
