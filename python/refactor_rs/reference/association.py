"""Association images, by matrix products and one solve for each distinct table."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, stats
from scipy.special import ndtr, ndtri, owens_t, xlogy

from ..core.types import Array


def bivariate_cdf(h: Array, k: Array, rho: Array) -> Array:
    """Φ₂ by Owen's (1956) T function."""
    h, k, root = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k), np.sqrt((1 - rho) * (1 + rho))
    wedges = owens_t(h, (k - rho * h) / (h * root)) + owens_t(k, (h - rho * k) / (k * root))
    return (ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - wedges


def _root(step_at: Callable[[Array, Array], Array], start: Array, low: Array, high: Array, tolerance: float) -> Array:
    """Newton's method inside a shrinking bracket. `step_at(x, which)` gives the step of the open problems."""
    x, low, high, active = start.copy(), low.copy(), high.copy(), np.arange(len(start))
    for _ in range(100):
        if not len(active):
            break
        now = x[active]
        step = step_at(now, active)
        low[active], high[active] = np.where(step > 0, now, low[active]), np.where(step < 0, now, high[active])
        done = np.abs(step) < tolerance
        # Steps are tiny beside a pole too, so one that lands next to the bracket's end bisects instead.
        inside = done | (np.abs(2 * (now + step) - low[active] - high[active]) < (1 - 1e-9) * (high - low)[active])
        x[active] = np.where(inside, now + step, (low[active] + high[active]) / 2)
        active = active[~done]
    return x


def _likeliest_joint(cells: Array, p: Array, q: Array) -> Array:
    def step(t: Array, at: Array) -> Array:
        shares = np.array([t, p[at] - t, q[at] - t, 1 - p[at] - q[at] + t])
        return np.array([1, -1, -1, 1]) @ (cells[:, at] / shares) / (cells[:, at] / shares**2).sum(axis=0)

    return _root(step, p * q, np.maximum(p + q - 1, 0), np.minimum(p, q), 1e-14)


@np.errstate(all="ignore")
def tetrachoric_of_tables(
    a: Array, b: Array, c: Array, d: Array, zero_cell: str = "guarded", margins: tuple[Array, Array] | None = None
) -> Array:
    n, delta, rho = a + b + c + d, a * d - b * c, np.full(np.shape(a), np.nan)
    defined = (a + b) * (c + d) * (a + c) * (b + d) > 0
    cells = np.array([a, b, c, d], dtype=float)[:, defined]
    p, q = (share[defined] for share in margins or ((a + b) / n, (a + c) / n))
    joint, searched = cells[0] / n[defined], (cells.min(axis=0) == 0) | (margins is not None)
    joint[searched] = _likeliest_joint(np.maximum(cells[:, searched], 0.5), p[searched], q[searched])
    h, k = ndtri(p), ndtri(q)

    def step(angle: Array, at: Array) -> Array:
        r = np.sin(angle)
        slope = np.exp(-(h[at] ** 2 - 2 * r * h[at] * k[at] + k[at] ** 2) / (2 * np.cos(angle) ** 2)) / (2 * np.pi)
        return (joint[at] - bivariate_cdf(h[at], k[at], r)) / slope

    odds = joint * (1 - p - q + joint) / ((p - joint) * (q - joint))
    edge = np.full(len(p), np.pi / 2)
    rho[defined] = np.sin(_root(step, np.pi / 2 - np.pi / (1 + np.sqrt(odds)), -edge, edge, 1e-7))
    rho[np.abs(rho) < 1e-12] = 0
    empty = defined & (a * b * c * d == 0)
    if zero_cell == "none":
        return np.where(empty, np.sign(delta), rho)
    return np.where(empty & (rho * delta <= 0) & (zero_cell == "guarded"), 0, rho)


def _uncertainty(a: Array, b: Array, c: Array, d: Array) -> Array:
    def entropy(*counts: Array) -> Array:
        shares = np.array(counts) / (a + b + c + d)
        return -xlogy(shares, shares).sum(axis=0)

    margins = entropy(a + b, c + d) + entropy(a + c, b + d)
    return 2 * np.where(a * d == b * c, 0, margins - entropy(a, b, c, d)) / margins


@np.errstate(all="ignore")
def of_tables(association: Any, a: Array, b: Array, c: Array, d: Array, zero_cell: str = "guarded") -> Array:
    n, r1, r0, c1, c0, delta = a + b + c + d, a + b, c + d, a + c, b + d, a * d - b * c
    chance = (r1 + c1) * (r0 + c0) / (2 * n**2)
    formulas: dict[str, Callable[[], Array]] = {
        "quadrant": lambda: (a + d - b - c) / n,
        "phi": lambda: delta / np.sqrt(r1 * r0 * c1 * c0),
        "tetrachoric": lambda: tetrachoric_of_tables(a, b, c, d, zero_cell),
        "agreement": lambda: (a + d) / n,
        "dot": lambda: a / n,
        "covariance": lambda: delta / n**2,
        "yule_q": lambda: delta / (a * d + b * c),
        "yule_y": lambda: (np.sqrt(a * d) - np.sqrt(b * c)) / (np.sqrt(a * d) + np.sqrt(b * c)),
        "loevinger": lambda: delta / np.minimum(r1 * c0, c1 * r0),
        "kappa": lambda: 2 * delta / (r1 * c0 + c1 * r0),
        "krippendorff": lambda: 1 - (2 * n - 1) * (b + c) / ((r1 + c1) * (r0 + c0)),
        "gwet": lambda: ((a + d) / n - chance) / (1 - chance),
        "cramer_v": lambda: np.abs(formulas["phi"]()),
        "goodman_kruskal_tau": lambda: formulas["phi"]() ** 2,
        "uncertainty": lambda: _uncertainty(a, b, c, d),
        "jaccard": lambda: a / (a + b + c),
        "ochiai": lambda: a / np.sqrt(r1 * c1),
    }
    values = association(a, b, c, d) if callable(association) else formulas[association]()
    return np.where(np.isfinite(values), values, np.nan)


def _counts(x: Array, y: Array) -> tuple[Any, Array, Array, Array]:
    """Shared cells, the 1s of each vector among them, and joint 1s; they broadcast to the image's shape."""
    if not (np.isnan(x).any() or np.isnan(y).any()):
        return x.shape[1], x.sum(axis=1)[:, None], y.sum(axis=1)[None, :], x @ y.T
    seen_x, seen_y, x, y = 1.0 - np.isnan(x), 1.0 - np.isnan(y), np.nan_to_num(x), np.nan_to_num(y)
    return seen_x @ seen_y.T, x @ seen_y.T, seen_x @ y.T, x @ y.T


def _binary(x: Array, y: Array, association: Any, zero_cell: str) -> Array:
    """Evaluates each distinct table once."""
    n, r1, c1, keys = _counts(x, y)
    base = x.shape[1] + 1
    if base**4 > 2**53:
        return of_tables(association, keys, r1 - keys, c1 - keys, n - r1 - c1 + keys, zero_cell)
    # Complete vectors all share one total, so the missing cells make the leading digit.
    keys += c1 * base
    keys += r1 * base**2 + (base - 1 - n) * base**3
    keys = keys.astype(np.intp)
    if (size := keys.max() + 1) < 16 * keys.size:
        present = np.zeros(size, dtype=bool)
        present[keys] = True
        distinct = slots = np.flatnonzero(present)
    else:
        distinct, keys = np.unique(keys, return_inverse=True)
        size, slots = len(distinct), np.arange(len(distinct))
    lost, r1, c1, a = (distinct // base**digit % base * 1.0 for digit in (3, 2, 1, 0))
    values = np.zeros(size)
    values[slots] = of_tables(association, a, r1 - a, c1 - a, base - 1 - lost - r1 - c1 + a, zero_cell)
    return values[keys]


def polychoric_pair(x: Array, y: Array) -> float:
    """Olsson's two-step estimate, with thresholds from each vector's own observed cells."""
    codes, edges = [], []
    for vector in (x, y):
        levels, counts = np.unique(vector[~np.isnan(vector)], return_counts=True)
        codes.append(np.searchsorted(levels, vector[~np.isnan(x + y)]))
        edges.append(np.clip(ndtri(np.r_[0, counts.cumsum() / counts.sum()]), -10, 10))

    def misfit(rho: float) -> float:
        cells = np.diff(np.diff(bivariate_cdf(edges[0][:, None], edges[1], np.array(rho)), axis=0), axis=1)
        return -np.log(np.maximum(cells[codes[0], codes[1]], 1e-300)).sum()

    return optimize.minimize_scalar(misfit, bounds=(-0.9999, 0.9999), options={"xatol": 1e-10}).x


def _graded_pair(x: Array, y: Array, association: str) -> float:
    shared = ~np.isnan(x + y)
    x, y = x[shared], y[shared]
    if association in ("dot", "covariance") and len(x):
        return np.mean(x * y if association == "dot" else (x - x.mean()) * (y - y.mean()))
    if not len(x) or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    if association == "polychoric":
        return polychoric_pair(x, y)
    if association == "kendall":
        signs = [np.sign(np.subtract.outer(vector, vector)).ravel() for vector in (x, y)]
        return signs[0] @ signs[1] / np.sqrt((signs[0] @ signs[0]) * (signs[1] @ signs[1]))
    return np.corrcoef(stats.rankdata([x, y], axis=1) if association == "spearman" else [x, y])[0, 1]


@np.errstate(all="ignore")
def _gram_factor(x: Array, association: Any) -> Array | None:
    """The Z for which a complete image is Z Zᵀ, with NaN rows where it is undefined."""
    centred = x - x.mean(axis=1, keepdims=True)
    if association in ("phi", "pearson"):
        return centred / np.where(np.ptp(x, axis=1) > 0, np.linalg.norm(centred, axis=1), 0)[:, None] * 1.0
    if association in ("quadrant", "dot", "covariance"):
        return {"quadrant": 2 * x - 1, "dot": x, "covariance": centred}[association] / np.sqrt(x.shape[1])
    return None


def between(x: Array, y: Array, association: Any, zero_cell: str = "guarded") -> Array:
    """The association of each row of `x` with each row of `y`. `quadrant` takes 0/1 data."""
    if not (np.isnan(x).any() or np.isnan(y).any()) and (z := _gram_factor(x, association)) is not None:
        other = z if y is x else _gram_factor(y, association)
        assert other is not None
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(z), z, np.nan) @ np.where(np.isfinite(other), other, np.nan).T
    if is_binary(x) and is_binary(y):
        return _binary(x, y, "phi" if association in ("pearson", "spearman", "kendall") else association, zero_cell)
    return np.array([[_graded_pair(first, second, association) for second in y] for first in x])


def is_binary(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def split(values: Array, held_in: Array) -> Array:
    """`values` as 0/1 about the cut that divides the observed cells of `held_in` most evenly."""
    levels, counts = np.unique(held_in[~np.isnan(held_in)], return_counts=True)
    cut = levels[np.abs(2 * counts.cumsum() - counts.sum()).argmin()] if len(levels) else 0
    return np.where(np.isnan(values), np.nan, values > cut)


def square(vectors: Array, association: Any, zero_cell: str = "guarded") -> Array:
    matrix = between(vectors, vectors, association, zero_cell)
    if association in ("tetrachoric", "polychoric"):
        np.fill_diagonal(matrix, np.where(np.isnan(matrix.diagonal()), np.nan, 1))
    return matrix


def image(data: Any, association: Any = "quadrant", axis: str = "columns", zero_cell: str = "guarded") -> Array:
    values = np.asarray(data, dtype=float)
    if association == "quadrant" and not is_binary(values):
        values = split(values, values)
    return square(values if axis == "rows" else values.T, association, zero_cell)


def tetrachoric(data: Any, zero_cell: str = "guarded") -> Array:
    """The item correlations, with thresholds from each item's own cells."""
    items = np.asarray(data, dtype=float).T
    first, second = np.tril_indices(len(items), -1)
    n, r1, c1, a = (np.broadcast_to(count, (len(items),) * 2)[first, second] for count in _counts(items, items))
    shares = np.nansum(items, axis=1) / np.maximum((~np.isnan(items)).sum(axis=1), 1)
    margins = (shares[first], shares[second]) if np.isnan(items).any() else None
    matrix = np.diag(np.where((shares > 0) & (shares < 1), 1, np.nan))
    matrix[first, second] = tetrachoric_of_tables(a, r1 - a, c1 - a, n - r1 - c1 + a, zero_cell, margins)
    matrix[second, first] = matrix[first, second]
    return matrix
