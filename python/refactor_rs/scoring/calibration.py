"""The factor model of one sample, and the scores and weights that it gives."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _kernels
from ..association.images import image
from ..core.errors import DataError
from ..core.types import Array
from ..data.packed import Packed
from ..factor.correlations import dependent_items
from ..factor.efa import efa
from . import orion
from .fidelity import item_slopes
from .weights import relative_weights


@dataclass(frozen=True)
class Calibration:
    """`categories` holds each item's values under the graded model, and is `None` under the linear one."""

    data: Packed
    categories: list[Array] | None
    loadings: Array
    phi: Array
    uniquenesses: Array
    pearson: Array
    notes: tuple[str, ...]

    @cached_property
    def means(self) -> Array:
        return np.asarray(np.nanmean(self.data.values, axis=0))

    @cached_property
    def spreads(self) -> Array:
        return np.asarray(np.nanstd(self.data.values, axis=0))

    @cached_property
    def thresholds(self) -> list[Array]:
        cuts = []
        for column, values in zip(self.data.values.T, self.categories or (), strict=True):
            # Half a sample may lack a category that the other half needs scored.
            counts = np.maximum((column == values[:, None]).sum(axis=1), 0.5)
            cuts.append(_kernels.normal_quantiles(counts.cumsum()[:-1] / counts.sum()))
        return cuts

    @property
    def structure(self) -> Array:
        return np.asarray(self.loadings @ self.phi)

    @property
    def implied(self) -> Array:
        return np.asarray(self.structure @ self.loadings.T + np.diag(self.uniquenesses))

    @cached_property
    def item_factor(self) -> Array:
        """Covariances of the responses with the factors."""
        slopes = self.spreads if self.categories is None else item_slopes(self.thresholds, self.categories)
        return np.asarray(self.structure * slopes[:, None])

    @cached_property
    def covariance(self) -> Array:
        return np.asarray(self.pearson * np.outer(self.spreads, self.spreads))

    def orion(self, values: Array, *, rough: bool = False) -> tuple[Array, Array]:
        model = self.loadings, self.phi, self.uniquenesses
        if self.categories is None:
            return orion.linear((values - self.means) / self.spreads, *model)
        codes = np.column_stack([own.searchsorted(x) for own, x in zip(self.categories, values.T, strict=True)])
        return orion.graded(np.where(np.isnan(values), -1, codes), self.thresholds, *model, rough=rough)

    def shares(self, scores: Array, values: Array) -> Array:
        """Each item's relative weight, in percent, for the factor scores of the sample's rows in `values`."""
        # Filled gaps keep the correlations of items and scores consistent, as pairwise ones need not be.
        expected = scores @ np.linalg.solve(self.phi, self.item_factor.T)
        filled = np.where(np.isnan(values), expected, values - self.means)
        p, joint = len(self.loadings), np.corrcoef(filled, scores, rowvar=False)
        _refuse_singular(joint[:p, :p], self.data)
        weights = relative_weights(joint[:p, :p], joint[:p, p:])
        return np.asarray(100 * weights / weights.sum(axis=0))


def calibrate(
    data: Packed, categories: list[Array] | None, factors: int | None, rotation: str, seed: int, threads: int | None
) -> Calibration:
    n, p = data.table.shape
    if n <= p:
        raise DataError(
            f"With {n:,} respondents, the correlation matrix of {p:,} items is singular. Choose fewer items than "
            "respondents; or use analyze, which takes any shape."
        )
    pearson = image(data, "pearson", threads=threads)
    if data.table.complete:
        _refuse_singular(pearson, data)
    association = "pearson" if categories is None else "polychoric"
    fit = efa(data, factors, "minres", rotation, association, seed=seed, threads=threads)
    common = ((fit.loadings @ fit.phi) * fit.loadings).sum(axis=1)
    if np.linalg.eigvalsh(fit.phi)[0] < 1e-8 or np.abs(fit.loadings).max(axis=0).min() < 1e-6:
        raise DataError(f"The data do not hold {len(fit.phi)} distinct factors. Ask for fewer.")
    # In a Heywood case the two parts add up to more than 1.
    totals = common + fit.uniquenesses
    loadings = fit.loadings / np.sqrt(totals)[:, None]
    notes = tuple(note for note in fit.notes if not note.startswith("χ²"))  # no fit index is shown here
    return Calibration(data, categories, loadings, fit.phi, fit.uniquenesses / totals, pearson, notes)


def _refuse_singular(correlation: Array, data: Packed) -> None:
    if np.linalg.eigvalsh(correlation)[0] < 1e-10:
        names = dependent_items(correlation, data.items)
        raise DataError(
            f"The correlation matrix is singular: one of the items {names} is a copy or a sum of the others. "
            "Leave it out."
        )
