"""Factor scores as weighted sums of standardised items."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.errors import DataError, listed
from ..core.options import one_of
from ..core.threads import INLINE
from ..core.types import Array, Data, Labels
from ..data.packed import Packed, pack
from ..data.read import audited
from ..data.responses import Responses

SCORE_METHODS = ("regression", "bartlett", "ten_berge")


def weights(method: str, matrix: Array, loadings: Array, phi: Array, uniquenesses: Array) -> Array:
    """Items by factors. `matrix` must be positive definite."""
    if one_of("method", method, SCORE_METHODS) == "regression":
        return np.linalg.solve(matrix, loadings @ phi)
    if method == "bartlett":
        scaled = loadings / uniquenesses[:, None]
        return scaled @ np.linalg.inv(loadings.T @ scaled)
    # ten Berge and others (1999): the best linear scores that correlate exactly as phi.
    root = _power(phi, 0.5)
    pulled = np.linalg.solve(matrix, loadings @ root)
    return pulled @ _power(root @ loadings.T @ pulled, -0.5) @ root


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values**exponent @ vectors.T


@dataclass(frozen=True)
class Standardizer:
    """The fitted items' means and standard deviations, and where they stand in the data."""

    source: Responses
    columns: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, data: Packed) -> Standardizer:
        cells, means, squares = data.table.totals(False)
        # The kernels hold two values as 0 and 1.
        low, high = data.table.ends if data.table.binary else (0, 1)
        return cls(data.source, data.columns, low + (high - low) * means, (high - low) * np.sqrt(squares / (cells - 1)))

    def __call__(self, data: Data | None, items: Labels) -> Array:
        """Standard scores of new respondents, matched by label if both have labels; by default of the fitted ones."""
        if data is None:
            values = self.source.values[:, self.columns]
        elif self.source.recoded and not isinstance(data, Responses):
            raise DataError(
                "The model's responses were recoded when they were read, so raw data are not on its scale. "
                "Pass rf.read(new_data, ...) with the same options."
            )
        else:
            if hasattr(data, "columns") and not isinstance(self.source.items, range):
                _require(items, list(data.columns))
                data = data[list(items)]
            # Packing checks for infinite values and missing codes.
            values = self._matched(pack(data if hasattr(data, "shape") else audited(data), INLINE).source, items)
        return (values - self.means) / self.deviations

    def _matched(self, new: Responses, items: Labels) -> Array:
        if not isinstance(new.items, range) and not isinstance(self.source.items, range):
            _require(items, new.items)
            return new.values[:, [new.items.index(item) for item in items]]
        if new.shape[1] not in (len(items), self.source.shape[1]):
            raise DataError(
                f"The new data have {new.shape[1]} columns, and the model {len(items)} items. Give the same ones."
            )
        return new.values if new.shape[1] == len(items) else new.values[:, self.columns]


def _require(items: Labels, present: Labels) -> None:
    if absent := [item for item in items if item not in present]:
        raise DataError(f"The new data lack {listed(absent, len(absent))}. Add them, with NaN if they were not asked.")


def with_gaps_filled(standard: Array, loadings: Array, phi: Array, uniquenesses: Array) -> Array:
    """Each gap takes what the model expects from the row's other answers. An empty row stays NaN."""
    seen, scaled = ~np.isnan(standard), loadings / uniquenesses[:, None]
    rows = np.flatnonzero(seen.any(axis=1) & ~seen.all(axis=1))
    pairs = (loadings[:, :, None] * scaled[:, None, :]).reshape(len(loadings), -1)
    for part in np.array_split(rows, len(rows) // 10_000 + 1):
        precisions = (seen[part] @ pairs).reshape(-1, *phi.shape) + np.linalg.inv(phi)
        expected = np.linalg.solve(precisions, (np.nan_to_num(standard[part]) @ scaled)[:, :, None])[:, :, 0]
        standard[part] = np.where(seen[part], standard[part], expected @ loadings.T)
    return standard
