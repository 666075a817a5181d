"""Factor scores from a fitted model."""

from __future__ import annotations

import numpy as np

from ..core.errors import DataError, OptionError
from ..core.types import Array
from .estimate import Estimate
from .model import LOADING, REGRESSION, THRESHOLD

SCORE_METHODS = ("regression", "bartlett")
_BLOCK = 1 << 21


def factor_scores(estimate: Estimate, group: int, rows: Array, method: str) -> Array:
    """Ordinal columns of `rows` are coded from 0. A row with no responses gets NaN."""
    model, implied, size = estimate.model, estimate.implied[group], len(estimate.model.observed)
    mean = (
        implied.mean if model.layout.means else np.r_[estimate.sample.groups[group].mean, np.zeros(len(model.latent))]
    )
    found, step = np.full((len(rows), len(model.latent)), np.nan), max(_BLOCK // size**2, 16)
    if any(model.layout.thresholds):
        if method == "bartlett":
            raise OptionError("Bartlett scores need continuous items. Leave method out, for posterior modes.")
        step = _BLOCK // size
        for first in range(0, len(rows), step):
            found[first : first + step] = _posterior_modes(estimate, group, rows[first : first + step], mean)
    else:
        seen = ~np.isnan(rows)
        centred, complete = np.where(seen, rows - mean[:size], 0), seen.sum(axis=1) == size
        found[complete] = centred[complete] @ _weights(estimate, group, np.ones((1, size), bool), method)[0]
        partial = np.flatnonzero(~complete)
        for own in np.split(partial, range(step, len(partial), step)):
            found[own] = np.einsum("ij,ijk->ik", centred[own], _weights(estimate, group, seen[own], method))
    return np.where(np.isnan(rows).all(axis=1, keepdims=True), np.nan, found + mean[size:])


def _weights(estimate: Estimate, group: int, seen: Array, method: str) -> Array:
    """For each pattern of responses, items by factors."""
    model, covariance, size = estimate.model, estimate.implied[group].covariance, seen.shape[1]
    if method == "bartlett":
        # Only indicators count: a covariate's covariance with the factors is no measurement of them.
        loadings = model.matrix(estimate.values, group, LOADING, REGRESSION)[:size, size:]
        seen = seen & loadings.any(axis=1)
    among = np.where(seen[:, :, None] & seen[:, None, :], covariance[:size, :size], np.eye(size))
    if method == "regression":
        return np.linalg.solve(among, covariance[:size, size:] * seen[:, :, None])
    loadings = loadings * seen[:, :, None]
    weighted = np.linalg.solve(among, loadings)
    information = loadings.transpose(0, 2, 1) @ weighted
    inverse = np.linalg.pinv(information, hermitian=True)
    # A factor that a respondent's items do not measure has no unbiased score.
    measured = np.einsum("nij,nji->ni", inverse, information) > 1 - 1e-6
    return np.where(measured[:, None, :], weighted @ inverse, np.nan)


def _posterior_modes(estimate: Estimate, group: int, rows: Array, mean: Array) -> Array:
    """Newton's method, taking the items as independent given the factors. The log posterior is concave."""
    from scipy.special import log_ndtr

    model, covariance, size = estimate.model, estimate.implied[group].covariance, rows.shape[1]
    precision = np.linalg.pinv(covariance[size:, size:], hermitian=True)
    slopes = covariance[:size, size:] @ precision
    left = covariance.diagonal()[:size] - (slopes * covariance[:size, size:]).sum(axis=1)
    if left.min() <= 0 or np.linalg.eigvalsh(precision)[0] < 0:
        raise DataError(
            "The model has a negative variance or an impossible correlation, so it gives no scores. Revise it."
        )
    (kind, row, column), counts = model.places, np.array(model.layout.thresholds)
    own, cuts = (kind == THRESHOLD) & (model.groups == group), np.full((size, counts.max() + 2), np.inf)
    cuts[:, 0], cuts[row[own], column[own] + 1] = -np.inf, estimate.values[own]
    seen, spread, ordinal = ~np.isnan(rows), np.sqrt(left), counts > 0
    codes = np.where(seen & ordinal, rows, 0).astype(int)
    bounds = [np.clip((cuts[np.arange(size), codes + up] - mean[:size]) / spread, -1e3, 1e3) for up in (0, 1)]
    responses, slopes = np.where(seen, (rows - mean[:size]) / spread, 0), slopes / spread[:, None]
    products, scores = np.einsum("ij,ik->ijk", slopes, slopes).reshape(size, -1), np.zeros((len(rows), len(precision)))
    for _ in range(100):
        expected = scores @ slopes.T
        low, high = (bound - expected for bound in bounds)
        # The tail that is nearer keeps its digits.
        near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
        mass = near + np.log1p(-np.exp(far - near)) + np.log(2 * np.pi) / 2
        below, above = np.exp(-(low**2) / 2 - mass), np.exp(-(high**2) / 2 - mass)
        pull = np.where(ordinal, below - above, responses - expected) * seen
        bend = np.where(ordinal, pull**2 + high * above - low * below, 1) * seen
        curvature = (bend @ products).reshape(-1, *precision.shape) + precision
        step = np.linalg.solve(curvature, (pull @ slopes - scores @ precision)[:, :, None])[:, :, 0]
        scores += step
        if np.abs(step).max(initial=0) < 1e-8:
            break
    return scores
