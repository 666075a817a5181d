"""Whether two halves of a sample lead to the same scores."""

import numpy as np

from ..core.errors import DataError, listed
from ..core.threads import runner
from ..core.types import Array
from ..data.packed import pack
from ..data.responses import Responses
from ..factor.congruence import align
from .calibration import Calibration, calibrate
from .weights import add_up, diana, unit_loading


def split_half(whole: Calibration, rotation: str, seed: int, threads: int | None) -> Array:
    """Rows for DIANA, unit-loading and ORION scores: how the halves' versions correlate, averaged over halves."""
    values, items = whole.data.values, whole.data.items
    halves = np.array_split(np.random.default_rng(seed).permutation(len(values)), 2)
    ends = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    versions = []
    for rows in halves:
        half = pack(Responses(values[rows], items), runner(threads))
        if lost := np.flatnonzero(~(half.table.totals(False)[2] > 0)).tolist():
            raise DataError(f"No one differs on {listed((items[at] for at in lost), len(lost))}.")
        own = calibrate(half, whole.categories, len(whole.phi), rotation, seed, threads)
        scores = own.orion(values, rough=True)[0]
        rules = diana(own.loadings, own.shares(scores[rows])), unit_loading(own.loadings)
        order, signs = align(own.loadings, whole.loadings)
        sums = [add_up(values, weights[:, order] * signs, *ends) for weights in rules]
        versions.append(np.hstack([*sums, scores[:, order] * signs]))
    first, second = versions
    found = [[_correlation(x, y) for x, y in zip(first[rows].T, second[rows].T, strict=True)] for rows in halves]
    return np.asarray(np.mean(found, axis=0)).reshape(3, -1)


def _correlation(x: Array, y: Array) -> float:
    both = ~np.isnan(x + y)
    return float(np.corrcoef(x[both], y[both])[0, 1]) if both.any() and np.ptp(x[both]) * np.ptp(y[both]) else np.nan
