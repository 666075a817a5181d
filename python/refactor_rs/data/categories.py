"""Responses as category numbers, for models that take each item's categories as they come."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import DataError, listed
from ..core.types import Array, Labels
from .packed import Packed

GAP = 255
MOST_CATEGORIES = 20


@dataclass(frozen=True)
class Categorical:
    #: Items by respondents: the response's rank among the item's categories, or `GAP`.
    codes: Array
    #: The values of all responses, rising, and items by those: which are an item's categories, and their counts.
    levels: Array
    used: Array
    counts: Array

    @classmethod
    def of(cls, data: Packed, purpose: str, remedy: str) -> Categorical:
        levels = np.array(data.table.ends) if data.table.binary else data.table.levels
        if len(levels) > MOST_CATEGORIES:
            raise DataError(
                f"{purpose} takes up to {MOST_CATEGORIES} categories, but the data have {len(levels):,} distinct"
                f" values. {remedy}"
            )
        codes, counts = data.table.codes()
        return cls(codes, levels, counts > 0, counts)

    @property
    def sizes(self) -> Array:
        return self.used.sum(axis=1)

    def with_all_levels(self, marked: Array) -> Categorical:
        """The marked items count the categories that nobody chose."""
        codes = self.codes.copy()
        for at in np.flatnonzero(marked & ~self.used.all(axis=1)).tolist():
            own = np.flatnonzero(self.used[at])
            codes[at] = np.r_[own, np.full(GAP + 1 - len(own), GAP)][codes[at]]
        return replace(self, codes=codes, used=self.used | marked[:, None])

    def coded(self, values: Array, items: Labels) -> Array:
        """The `codes` of other respondents, given as respondents by items."""
        places = np.minimum(np.searchsorted(self.levels, values.T), len(self.levels) - 1)
        known, gaps = (self.levels[places] == values.T) & np.take_along_axis(self.used, places, 1), np.isnan(values.T)
        if (odd := ~known & ~gaps).any():
            at, row = np.argwhere(odd)[0].tolist()
            raise DataError(
                f"Item {items[at]!r} holds {values[row, at]:g}, but was fitted with the categories"
                f" {listed(map('{:g}'.format, self.levels[self.used[at]]), self.sizes[at], 20)}. Recode it, or make it"
                " missing."
            )
        return np.where(gaps, GAP, np.take_along_axis(self.used.cumsum(axis=1) - 1, places, 1)).astype(np.uint8)


def distinct(numbers: Array) -> tuple[Array, Array, Array]:
    """For patterns numbered from 0 without gaps: a respondent with each, how many have it, and the numbers."""
    weights = np.bincount(numbers).astype(float)
    firsts = np.empty(len(weights), int)
    firsts[numbers] = np.arange(len(numbers))
    return firsts, weights, numbers
