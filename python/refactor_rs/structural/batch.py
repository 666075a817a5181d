"""One model fitted to many samples at once, keeping only what simulations and searches need."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from . import indices
from .estimate import Estimate
from .model import Model
from .robust import Robust
from .sample import Sample

#: Leaves the statistic right to six digits and the estimates to four.
_TOLERANCE = 1e-10


class Quick(NamedTuple):
    """The indices are scaled if the estimator scales them, and NaN if the search did not converge."""

    estimate: Estimate
    cfi: float
    tli: float
    rmsea: float
    srmr: float


def _null_chisq(sample: Sample) -> float:
    def own(covariance: Array) -> float:
        return float(np.log(covariance.diagonal()).sum() - np.linalg.slogdet(covariance)[1])

    return sum(group.weight * own(group.covariance) for group in sample.groups)


def quick(estimate: Estimate) -> Quick:
    """For a model with no observed predictors."""
    sample, robust = estimate.sample, Robust(estimate)
    if not estimate.converged:
        return Quick(estimate, *(math.nan,) * 4)
    if robust.kind or sample.has_gaps:
        found = indices.scaled_indices(robust, Robust(indices.baseline(estimate, []), robust))
        return Quick(estimate, found["cfi"], found["tli"], found["rmsea"], indices.srmr(estimate))
    size = len(estimate.model.observed)
    statistics = robust.chisq, estimate.df, _null_chisq(sample), len(sample.groups) * size * (size - 1) // 2
    rmsea = indices.rmsea(robust.chisq, estimate.df, indices.per_group(sample))
    return Quick(estimate, indices.cfi(*statistics), indices.tli(*statistics), rmsea, indices.srmr(estimate))


def fit_each(model: Model, samples: Sequence[Sample], start: Array | None = None) -> list[Quick]:
    found = model.kernel.fit([own.kernel for own in samples], start, _TOLERANCE, samples[0].run) if samples else []
    return [quick(Estimate(model, sample, *own)) for sample, own in zip(samples, found, strict=True)]
