"""A labelled table of responses."""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import DataError, counted, listed
from ..core.limits import check_cells
from ..core.results import Result, result
from ..core.text import with_notes
from ..core.types import Array, Data, Labels

if TYPE_CHECKING:
    import pandas as pd

    from .grid import Grid


@result
class Responses(Result):
    """Respondents by items, with NaN for a missing response.

    Attributes:
        values: The n × p array.
        items: A label for each column; positions from 0 if none are given.
        respondents: A label for each row, likewise.
        notes: What reading set aside or recoded.
        scale: The lowest and highest possible response, if they were declared.
        set_aside: Each column that is not an item, with the reason. Models can still use it as a group or covariate.
        recoded: Whether reading changed any value, so that raw data are no longer on the same scale.
    """

    values: Array
    items: Labels = ()
    respondents: Labels = ()
    notes: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    recoded: bool = False
    _others: Grid | None = None

    def __post_init__(self) -> None:
        values = _numeric(self.values, self.items, self.respondents)
        object.__setattr__(self, "values", values)
        for name, count in zip(("respondents", "items"), values.shape, strict=True):
            labels = getattr(self, name)
            if len(labels) not in (0, count):
                raise DataError(f"There are {len(labels):,} labels for {count:,} {name}. Give one for each.")
            if not (isinstance(labels, range) and labels):
                object.__setattr__(self, name, tuple(labels) or range(count))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.values, index=list(self.respondents), columns=list(self.items))

    def summary(self) -> str:
        size = f"{counted(len(self.respondents), 'respondent')} × {counted(len(self.items), 'item')}"
        return with_notes(f"Responses: {size} ({listed(self.items, len(self.items), 4)})", self.notes)


def as_responses(data: Data) -> Responses:
    """Any accepted table as `Responses`, without copying an array."""
    if isinstance(data, Responses):
        return data
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise DataError(f"data is the path {str(data)!r}, not a table. Pass rf.read({str(data)!r}).")
    if not hasattr(data, "columns"):
        return Responses(data)
    if not hasattr(data, "to_numpy"):
        raise DataError(
            f"A {type(data).__name__} is not a table in memory. Pass an array, or a pandas or Polars frame."
        )
    check_cells(*data.shape)
    index: Any = getattr(data, "index", range(0))
    respondents = range(index.start, index.stop, index.step) if hasattr(index, "step") else index.tolist()
    return Responses(data.to_numpy(), list(data.columns), respondents)


def take(labels: Labels, positions: Array) -> Labels:
    return labels if len(positions) == len(labels) else tuple(labels[at] for at in positions.tolist())


def _numeric(values: Any, items: Labels, respondents: Labels) -> Array:
    if hasattr(values, "toarray"):
        raise DataError("A sparse matrix does not say whether a gap is 0 or missing. Pass data.toarray().")
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError("The rows differ in length. Fill each row to the same length, with NaN for gaps.") from None
    if array.ndim != 2 or array.size == 0:
        raise DataError(
            f"The data have shape {array.shape}. Give a table with a row per respondent and a column per item."
        )
    check_cells(*array.shape)
    if array.dtype.kind not in "biuf":
        array = _from_objects(array, items, respondents)
    return np.where(values.mask, np.nan, array) if hasattr(type(values), "filled") else array


def _from_objects(array: Array, items: Labels, respondents: Labels) -> Array:
    if array.dtype.kind not in "OUST":
        raise DataError(f"The data have type {array.dtype}. Responses must be real numbers.")
    import pandas as pd

    array = np.where(pd.isna(array), np.array(np.nan), array.astype(object))
    try:
        return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        row, column = next(at for at, cell in np.ndenumerate(array) if not _is_number(cell))
    raise DataError(
        f"Item {items[column] if len(items) else column!r} holds {array[row, column]!r} for respondent "
        f"{respondents[row] if len(respondents) else row!r}, which is not a number. "
        "Leave that column out or recode it; rf.read() does both."
    )


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
