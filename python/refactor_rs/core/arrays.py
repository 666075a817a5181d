"""Checks of plain numeric arguments."""

from typing import Any

import numpy as np

from .errors import DataError
from .types import Array


def real(name: str, values: Any) -> Array:
    """`values` as contiguous floats, copied only if need be."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        array = np.asarray(array, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{name} must hold real numbers, but {error}.") from None
    if hasattr(type(values), "filled"):
        return np.where(values.mask, np.nan, array)
    return array if array.flags.aligned else array.copy()


def finite(name: str, array: Array) -> Array:
    if not (good := np.isfinite(array)).all():
        at = tuple(np.argwhere(~good)[0].tolist())
        raise DataError(f"{name}{list(at)} is {array[at]}. Leave that observation out, or fill it in.")
    return array
