"""Telling one response scale from several.

An item that happens not to use a category thins out towards it. A shorter scale ends abruptly: many answers in its
last category, and none beyond.
"""

from dataclasses import dataclass

import numpy as np

from ..core.types import Array, Labels
from .codes import ends, whole_columns
from .grid import stem

#: An end is abrupt if it holds this share of the answers, and this many for each category that lies unused beyond it.
_SHARE, _COUNT = 0.08, 25
_RARE = 0.003
#: More columns than this are a bank of tasks, whose names say nothing about scales.
_MOST_NAMED = 300


@dataclass
class Scale:
    """Items with their pooled range, and how many of their answers lie at each end of it."""

    columns: Array
    low: float
    high: float
    at_low: int = 0
    at_high: int = 0
    answers: int = 0

    @property
    def core(self) -> tuple[float, float]:
        """The range without an end that next to nobody chose."""
        return self.low + (self.at_low < _RARE * self.answers), self.high - (self.at_high < _RARE * self.answers)

    def admits(self, low: float, high: float) -> bool:
        """Whether these items could be on a scale that reaches `low` and `high`."""
        gaps = ((self.low - low, self.at_low), (high - self.high, self.at_high))
        least = 1 if len(self.columns) > 1 else 2
        abrupt = any(gap >= least and n >= _SHARE * self.answers and n * gap >= _COUNT for gap, n in gaps)
        return self.low == self.high or not abrupt


def _pooled(values: Array, columns: Array, low: Array, high: Array) -> Scale:
    cells, first, last = values[:, columns], low[columns].min(), high[columns].max()
    return Scale(columns, first, last, *(int(np.count_nonzero(cells == end)) for end in (first, last, cells)))


def _runs(columns: Array, low: Array, high: Array) -> list[Array]:
    return np.split(columns, np.flatnonzero((np.diff(low[columns]) != 0) | (np.diff(high[columns]) != 0)) + 1)


def _split(values: Array, family: Array, low: Array, high: Array) -> list[Array]:
    """Items under one naming scheme, apart only where a whole block of them has a shorter scale."""
    first, last = low[family].min(), high[family].max()
    longer = family[high[family] >= 3]
    # With partial credit, every item starts at 0 and each has its own maximum.
    credit = first == 0 and (not len(longer) or (low[longer] == 0).mean() >= 0.25)
    if credit or len(values) < 30:
        return [family]
    blocks = [run for run in _runs(family, low, high) if len(run) >= max(3, len(family) / 10)]
    parts = []
    for block in sorted((_pooled(values, run, low, high) for run in blocks), key=lambda scale: scale.high - scale.low):
        inside = (low[family] >= block.low) & (high[family] <= block.high)
        if max(block.at_low, block.at_high) >= 2 * _COUNT and not block.admits(first, last) and inside.any():
            parts.append(family[inside])
            family = family[~inside]
    return parts + [family] * bool(len(family))


def find_scales(values: Array, names: Labels) -> list[Scale]:
    """The scales that the columns fall into, largest first, or nothing if they are plainly one."""
    low, high = ends(values)
    used = ~np.isnan(low)
    if not used.any() or (low[used].min() >= 0 and high[used].max() <= 1) or np.ptp(low) == np.ptp(high) == 0:
        return []
    rated = whole_columns(values) & (low >= -5) & (high <= 10)
    if not _has_ratings(low[rated], high[rated], int(used.sum()), len(values)):
        return []  # measurements and subtest scores each have a range of their own
    values = values[:: len(values) // 20_000 + 1]
    families: dict[str, list[int]] = {}
    if isinstance(names, range) or len(names) > _MOST_NAMED:
        families[""] = np.flatnonzero(rated).tolist()
    else:
        for at in np.flatnonzero(rated).tolist():
            families.setdefault(found[0] if (found := stem(names[at])) else f"\0{at}", []).append(at)
    units = [part for kin in families.values() if len(kin) > 1 for part in _split(values, np.array(kin), low, high)]
    if alone := [kin[0] for kin in families.values() if len(kin) == 1]:
        units += _runs(np.array(alone), low, high)
    scales: list[Scale] = []
    for unit in sorted((_pooled(values, columns, low, high) for columns in units), key=lambda unit: -len(unit.columns)):
        for scale in sorted(scales, key=lambda scale: abs(scale.low - unit.low) + abs(scale.high - unit.high)):
            if unit.admits(*scale.core) and scale.admits(*unit.core):
                merged = _pooled(values, np.union1d(scale.columns, unit.columns), low, high)
                scales = [merged if other is scale else other for other in scales]
                break
        else:
            scales.append(unit)
    rest = used & ~rated
    for scale in scales:  # half marks and imputed values lie within the range of their scale
        slack = (scale.high - scale.low) * (len(values) < 30)  # a few rows may not reach a scale's ends
        inside = rest & (low >= scale.low - slack) & (high <= scale.high + slack)
        scale.columns, rest = np.union1d(scale.columns, np.flatnonzero(inside)), rest & ~inside
    if rest.any():
        scales.append(Scale(np.flatnonzero(rest), low[rest].min(), high[rest].max()))
    return sorted(scales, key=lambda scale: -len(scale.columns)) if len(scales) > 1 else []


def own_ranges(values: Array, names: Labels) -> tuple[Array, Array]:
    """The ends of the scale that each column is on; NaN where only 0 and 1 occur and a longer scale starts at 0."""
    low, high = ends(values)
    first, last = np.full(len(low), np.nan), np.full(len(low), np.nan)
    for columns in [scale.columns for scale in find_scales(values, names)] or [np.arange(len(low))]:
        binary = columns[(low[columns] == 0) & (high[columns] <= 1)]
        binary = binary[whole_columns(values[:, binary])]
        others = np.setdiff1d(columns, binary)
        if (high[others] > 1).any():
            if np.nanmin(low[others]) >= 1:
                first[binary], last[binary] = 0, 1
            columns = others if np.nanmin(low[others]) >= 0 else columns
        first[columns], last[columns] = np.fmin.reduce(low[columns]), np.fmax.reduce(high[columns])
    return first, last


def _has_ratings(low: Array, high: Array, items: int, rows: int) -> bool:
    """Whether enough items share one short range."""
    spans = high - low
    short = (spans > 0) & (spans <= 6)
    ranges = low * 100 + high
    shared, shared_long = (np.unique(ranges[kept], return_counts=True)[1].max(initial=0) for kept in (short, spans > 6))
    return bool(shared >= 3 or shared_long >= 5 or (short.sum() > items / 2 and (shared >= 2 or rows < 30)))
