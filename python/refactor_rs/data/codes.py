"""Values that stand for "no answer", and values off the scale."""

from collections.abc import Callable

import numpy as np

from ..core.errors import DataError, counted, listed
from ..core.types import Array
from .grid import Grid, plain, short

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


def spread(values: Array, count: int) -> Array:
    """At most `count` rows, from all over the table."""
    return values[:: -(-len(values) // count)]


def check_values(
    values: Array,
    scale: tuple[float, float] | None,
    declared: list[object],
    holders: Holders,
    limits: tuple[Array, Array] | None = None,
) -> None:
    """Refuses a value off the declared scale or, without one, a value that looks like a missing code."""
    low, high = limits or ends(values)
    if np.isinf(low).any() or np.isinf(high).any():
        endless = np.isinf(values)
        row = endless.any(axis=1).argmax() + 1
        raise DataError(
            f"Found {values[endless][0]} in {holders(endless)}, first in data row {row:,}. "
            "Responses must be finite; leave a missing one empty."
        )
    if scale is None:
        marked = _large_codes(values, low, high) if ((low < 0) | (high > 10)).any() else None
        if ((high >= 7) & (high <= 9)).any() or marked is not None:
            small = _small_codes(values if marked is None else np.where(marked, np.nan, values))
            marked = small if marked is None else marked if small is None else marked | small
        if (negative := _negative_codes(values, low, high)) is not None:
            marked = negative if marked is None else marked | negative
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
        # -1 beside 0 and 1 may be a response, if it is about as common as one.
        scored = most <= 1 and (least == 1 or _is_category(int(np.count_nonzero(cells == -1)), values))
        far |= cells < (-1 if scored else 0)
    marked = np.zeros(values.shape, dtype=bool)
    marked[:, suspects] = coded & far
    if usual <= 7 and len(wide := np.flatnonzero(highest > 10)):
        cells = values[:, wide]
        within = (cells <= np.max(high[high <= 7], initial=usual)).sum(axis=0)
        beyond = cells > 10
        lone = (within + beyond.sum(axis=0) == (cells == cells).sum(axis=0)) & (within > 2 * beyond.sum(axis=0))
        marked[:, wide] |= beyond & lone & whole_columns(cells)
    return marked if marked.any() else None


def _is_category(count: int, values: Array) -> bool:
    answers = np.count_nonzero(values == values)
    share, usual = count / answers, max(0.05, 0.15 - 0.7 / np.sqrt(answers))  # 15%, less two standard errors
    return bool(share > usual or (share >= 0.12 and count >= 0.8 * min((values == 0).sum(), (values == 1).sum())))


def _negative_codes(values: Array, low: Array, high: Array) -> Array | None:
    """Negative whole numbers that a gap parts from the rest of the scale."""
    if not ((low < 0) & (low == np.floor(low))).any():
        return None
    sample = spread(values, max(8, 20_000 // values.shape[1]))
    rated = whole_columns(sample) & (low == np.floor(low)) & (high == np.floor(high))
    if rated.sum() <= (~np.isnan(low)).sum() / 2:
        return None
    # A sample settles most tables, but can show a gap that the whole table fills.
    if _last_code(np.unique(np.concatenate([sample[:, rated].ravel(), low[rated], high[rated]]))) is None:
        return None
    levels, counts = np.unique(values[:, rated], return_counts=True)
    if (at := _last_code(levels)) is None:
        return None
    rest = levels[at + 1 :][np.isfinite(levels[at + 1 :])]
    # A scale ends abruptly, where the tail of a distribution thins out and skips values.
    abrupt = counts[at + 1] >= max(15, counts[at + 2] / 8 if rest[0] < 0 else 0)
    plain_scale = rest[0] in (0, 1) and (rest[-1] == 1 or (rest[-1] <= 7 and rest[0] - levels[at] > 2))
    return (values <= levels[at]) & rated if abrupt or plain_scale else None


def _last_code(levels: Array) -> int | None:
    """The position of the highest of a few negative levels that lie below a gap."""
    levels, found = levels[: np.count_nonzero(~np.isnan(levels))].astype(float), None
    for at in range(min(5, len(levels) - 2)):
        if levels[at] >= 0 or np.array_equal(levels[at:], -levels[at:][::-1]):
            break
        if levels[at + 1] - levels[at] > np.median(np.diff(levels[at + 1 :])):
            found = at
    return found


def note_outliers(grid: Grid, low: Array, high: Array) -> None:
    """Names the cells that lie several times an item's range away from its other values."""
    if len(grid.values) < 20 or not ((low < 0) | (high > 1)).any():
        return
    sample = spread(grid.values, max(24, 6000 // len(low)))
    # The middle one of three ranges is not stretched by the cell that is sought.
    thirds = zip(*(ends(sample[start::3]) for start in range(3)), strict=True)
    bottom, top = (np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c)) for a, b, c in thirds)
    reach = 3 * (top - bottom)
    suspects = np.flatnonzero(~((high <= top + reach) & (low >= bottom - reach)) & ((high - low > 10) | (high % 1 > 0)))
    cells = grid.values[:, suspects].astype(float)
    ordered, counts, each = np.sort(cells, axis=0), (cells == cells).sum(axis=0), np.arange(len(suspects))
    trim = np.clip(counts // 50, 1, 5)
    bottom, middle, top = (ordered[at, each] for at in (trim, counts // 2, counts - 1 - trim))
    skewed = (top - middle > 3 * (middle - bottom)) | (middle - bottom > 3 * (top - middle))
    reach = np.where((counts >= 20) & (top > bottom), (top - bottom) * np.where(skewed, 30, 4), np.inf)
    rows, places = np.nonzero((cells > top + reach) | (cells < bottom - reach))
    found = [
        f"{plain(float(cells[row, at]))} for respondent {short(grid.rows[row])!r} on "
        f"{short(grid.names[suspects[at]])!r}, which mostly runs from {bottom[at]:g} to {top[at]:g}"
        for row, at in zip(rows[:3].tolist(), places.tolist(), strict=False)
    ]
    if found:
        more = f"; and {len(rows) - 3:,} more" * (len(rows) > 3)
        grid.notes.append(f"Check for a typing error: {'; '.join(found)}{more}. Such values are analysed as they are.")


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
