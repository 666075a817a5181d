"""The seven default metrics of a block."""

import numpy as np
from scipy import optimize, stats
from scipy.special import xlogy

from ..core.types import Array
from .association import is_binary
from .distance import Centred, distances, partial

NAMES = ("isotonic_r2", "auc", "kendall_tau", "cosine", "likelihood", "dcor", "partial_dcor")


class Block:
    """Observed responses, with the distances of X and E that every prediction shares."""

    def __init__(self, values: Array) -> None:
        seen = ~np.isnan(values)
        self.kept = np.ix_(seen.any(axis=1), seen.any(axis=0))
        self.values, self.seen = values[self.kept], seen[self.kept]
        self.sides = []
        for turned, points in enumerate((self.values, self.values.T)):
            if len(points) >= 4:
                # E's rows are multiples of the column means, so they lie on a line.
                line = np.nanmean(points, axis=1, keepdims=True) * np.linalg.norm(np.nanmean(points, axis=0))
                x, e = Centred.of(distances(points)), Centred.of(distances(line))
                self.sides.append((turned, x, e, x.correlation(e)))

    @np.errstate(all="ignore")
    def score(self, prediction: Array) -> dict[str, float]:
        if not self.values.size:
            return dict.fromkeys(NAMES, np.nan)
        scores = prediction[self.kept]
        slack = 1e-10 * np.ptp(scores) + 64 * np.finfo(float).eps * np.abs(scores).max()
        order = np.argsort(scores[self.seen])
        ordered, x = scores[self.seen][order], self.values[self.seen][order]
        starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > slack)
        sizes, sums = np.diff(starts, append=len(x)), np.add.reduceat(x, starts)
        solved = optimize.isotonic_regression(sums / sizes, weights=sizes)
        fit = np.repeat(solved.x, sizes)
        constant = np.ptp(x) == 0
        auc, tau = (np.nan, np.nan) if constant else _concordance(x, sums, sizes)
        values = [
            np.nan if constant else 1 - ((x - fit) ** 2).sum() / ((x - x.mean()) ** 2).sum(),
            auc,
            tau,
            x @ fit / np.sqrt((x @ x) * (fit @ fit)),
            np.exp(np.mean(xlogy(x, fit) + xlogy(1 - x, 1 - fit))) if is_binary(x) else np.nan,
        ]
        steps = solved.blocks[:-1]
        fitted = solved.x[steps][np.searchsorted(ordered[starts[steps[1:]]] - slack, scores, side="right")]
        return dict(zip(NAMES, map(float, [*values, *self._dependence(fitted)]), strict=True))

    def _dependence(self, fitted: Array) -> Array:
        both = []
        for turned, x, e, xe in self.sides:
            points = fitted.T if turned else fitted
            if (points == points[0]).all():
                both.append((0.0, 0.0))
                continue
            y = Centred.of(distances(points))
            xy = x.correlation(y)
            both.append((xy, partial(xy, xe, y.correlation(e))))
        return np.mean(both, axis=0) if both else np.full(2, np.nan)


def _concordance(x: Array, sums: Array, sizes: Array) -> tuple[float, float]:
    """The concordance index and τ-b of responses in order of score, tied in runs of `sizes`."""
    if len(sizes) == 1:
        return 0.5, 0.0
    n, binary = float(len(x)), is_binary(x)
    levels = np.array([x.sum(), n - x.sum()]) if binary else np.unique(x, return_counts=True)[1] * 1.0
    comparable, ordered = (n * n - levels @ levels) / 2, (n * n - sizes @ sizes) / 2
    if binary:
        balance = sums @ (sizes.cumsum() - sizes) - sizes @ (sums.cumsum() - sums)
    else:
        balance = stats.kendalltau(x, np.repeat(np.arange(len(sizes)), sizes)).statistic * np.sqrt(comparable * ordered)
    return 0.5 + balance / (2 * comparable), balance / np.sqrt(comparable * ordered)
