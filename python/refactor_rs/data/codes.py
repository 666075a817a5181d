"""Values that stand for "no answer", and values off the scale."""

from collections.abc import Callable

import numpy as np

from ..core.errors import DataError, counted, listed
from ..core.types import Array
from .grid import plain

_LARGE = [66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999, 999999]
_CODES = np.array([*_LARGE, *(-code for code in _LARGE), -9, -8, -7, -1], dtype=float)
#: From a mask of cells to the names of the items that hold them.
Holders = Callable[[Array], str]


def ends(values: Array) -> tuple[Array, Array]:
    """Each column's lowest and highest value, NaN if it is empty."""
    return np.fmin.reduce(values, axis=0).astype(float), np.fmax.reduce(values, axis=0).astype(float)


def span(values: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def whole_columns(values: Array) -> Array:
    """Whether each column holds whole numbers, judged from up to 2,000 rows."""
    if values.dtype.kind != "f":
        return np.ones(values.shape[1], dtype=bool)
    sample = values[:: len(values) // 2000 + 1]
    return np.count_nonzero(sample > np.floor(sample), axis=0) == 0


def check_values(values: Array, scale: tuple[float, float] | None, declared: list[object], holders: Holders) -> None:
    """Refuses a value off the declared scale or, without one, a value that looks like a missing code."""
    low, high = ends(values)
    if scale is None:
        marked = _large_codes(values, low, high) if ((low < 0) | (high > 10)).any() else None
        if ((high >= 7) & (high <= 9)).any() or marked is not None:
            small = _small_codes(values if marked is None else np.where(marked, np.nan, values))
            marked = small if marked is None else marked if small is None else marked | small
    else:
        outside = ((low < scale[0]) | (high > scale[1])).any()
        marked = (values < scale[0]) | (values > scale[1]) if outside else None
    if marked is None:
        return
    codes, counts = np.unique(values[marked], return_counts=True)
    found = [
        f"{plain(float(code))} in {counted(count, 'cell')} of {holders(marked & (values == code))}"
        for code, count in zip(codes[:4].tolist(), counts.tolist(), strict=False)
    ]
    more = f"; and {len(codes) - 4:,} more values" * (len(codes) > 4)
    remedy = missing_option([*declared, *(plain(float(code)) for code in codes[:8].tolist())])
    if scale is not None:
        raise DataError(
            f"Out of range for the scale {scale[0]:g} to {scale[1]:g}: {'; '.join(found)}{more}. "
            f"If that means no answer, pass {remedy}. Otherwise correct the data, the scale or the items."
        )
    first, last = (plain(end) for end in span(values))
    rest = "{:g} to {:g}".format(*span(np.where(marked, np.nan, values)))
    raise DataError(
        f"Found {'; '.join(found)}{more}, while the other responses run from {rest}. If that means no answer, pass "
        f"{remedy}. If it is a real response, pass scale=({first}, {last}) (--scale={first}:{last})."
    )


def missing_option(codes: list[object]) -> str:
    text = ",".join(map(str, codes))
    safe = all(letter.isalnum() or letter in ",.-" for letter in text)
    return f"missing=[{listed(codes, len(codes), len(codes))}] (--missing={text if safe else repr(text)})"


def _large_codes(values: Array, low: Array, high: Array) -> Array | None:
    """Customary codes far from an item's other values, and any lone large value among ratings."""
    suspects = np.flatnonzero(np.isin(low, _CODES) | np.isin(high, _CODES))
    cells = values[:, suspects].astype(float)
    coded = np.isin(cells, _CODES)
    low, high, highest = low.copy(), high.copy(), high
    low[suspects], high[suspects] = ends(np.where(coded, np.nan, cells))
    if np.isnan(low).all():
        return None
    least, most, usual = np.nanmin(low), np.nanmax(high), np.nanmedian(high)
    # A few answers say little about an item's range, so the other items' ranges count too.
    many = (~coded & ~np.isnan(cells)).sum(axis=0) >= 20
    bottom = np.fmin(low[suspects], np.where(many, np.nanmedian(low), least))
    top = np.fmax(high[suspects], np.where(many | (usual <= 10), usual, most))
    reach = np.maximum(top - bottom, 2)
    far = (cells > top + reach) | (cells < bottom - reach)
    if least >= 0:
        # -1 beside 0 and 1 may be a response, unless it is rare.
        scored = most <= 1 and (least == 1 or (cells == -1).sum() > 0.05 * np.count_nonzero(values == values))
        far |= cells < (-1 if scored else 0)
    marked = np.zeros(values.shape, dtype=bool)
    marked[:, suspects] = coded & far
    if usual <= 7 and len(wide := np.flatnonzero(highest > 10)):
        cells = values[:, wide]
        within, beyond = (cells <= np.max(high[high <= 7], initial=usual)).sum(axis=0), cells > 10
        lone = (within + beyond.sum(axis=0) == (cells == cells).sum(axis=0)) & (within > 2 * beyond.sum(axis=0))
        marked[:, wide] |= beyond & lone & whole_columns(cells)
    return marked if marked.any() else None


def _small_codes(values: Array) -> Array | None:
    """7, 8 or 9, across a gap that no item's responses enter."""
    low, high = ends(values)
    rated = whole_columns(values) & (low >= -5) & (high <= 10)
    if rated.sum() < (~np.isnan(low)).sum() / 2 or high[rated].max(initial=0) not in (7, 8, 9):
        return None
    cells = values if rated.all() else values[:, rated]
    counts = {level: np.count_nonzero(cells == level) for level in range(int(low[rated].min()), 10)}
    used = [level for level, count in counts.items() if count]
    for at in range(2, len(used)):
        gap = used[at] - used[at - 1]
        thin_tail = gap == 2 and counts[used[at - 1]] < 0.02 * sum(counts.values())
        if used[at] >= 7 and gap > np.diff(used[:at]).max() and not thin_tail:
            return (values >= used[at]) & rated
    return None
