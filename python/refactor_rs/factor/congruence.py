"""Comparing two sets of loadings."""

from typing import Any

import numpy as np

from ..core.arrays import finite, real
from ..core.errors import DataError
from ..core.types import Array


def congruence(first: Any, second: Any) -> Array:
    """Tucker's coefficient for each factor of `first` with each of `second`: loadings, or results that hold them."""
    units = []
    for name, given in (("first", first), ("second", second)):
        loadings = finite(name, real(name, getattr(given, "loadings", given)))
        if loadings.ndim not in (1, 2) or not loadings.size or not loadings.any(axis=0).all():
            raise DataError(f"{name} has shape {loadings.shape} or a factor of zeros. Give items by factors.")
        units.append((loadings / np.linalg.norm(loadings, axis=0)).reshape(len(loadings), -1))
    if len(units[0]) != len(units[1]):
        raise DataError(f"The loadings have {len(units[0])} and {len(units[1])} items. Give the same items in both.")
    return units[0].T @ units[1]


def align(loadings: Array, reference: Array) -> tuple[Array, Array]:
    """The order and signs for which `loadings[:, order] * signs` is most congruent with `reference`."""
    from scipy.optimize import linear_sum_assignment

    similarity = congruence(reference, loadings)
    places, order = linear_sum_assignment(np.abs(similarity), maximize=True)
    return order, np.where(similarity[places, order] < 0, -1.0, 1.0)
