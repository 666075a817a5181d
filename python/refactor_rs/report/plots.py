"""The plots. Each takes a result, draws on the matplotlib axes given or on new ones, and returns them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import text
from ..core.extras import require
from ..factor.rotation import factor_names
from ..recovery.results import Comparison, RefactorResult
from ..recovery.share import OneScore

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..factor.retention import Retention
    from ..factor.solution import FactorSolution
    from .analysis import Report

__all__ = ["associations", "calibration", "gain", "leaderboard", "loadings", "reconstruction", "scree"]

BLUE, ORANGE, GREY = "#1f5f9e", "#d2691e", "#8a8f98"
_ITEMS_NAMED = 60


def _axes(ax: Axes | None, size: tuple[float, float] = (6, 3.6)) -> Axes:
    if ax is None:
        ax = require("matplotlib.pyplot", "report", "Plotting").subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def reconstruction(report: Report, ax: Axes | None = None) -> Axes:
    """The sorted responses beside their calibrated reconstruction, from the best association."""
    ax, shown = _axes(ax, (8, 4)), report.picture
    colours = require("matplotlib", "report", "Plotting").colormaps["Blues"].with_extremes(bad="#e9c9a8")
    limits = {"vmin": np.nanmin(shown.responses), "vmax": np.nanmax(shown.responses)}
    for left, cells in ((0, shown.responses), (1.05, shown.fitted)):
        image = ax.imshow(
            cells, colours, aspect="auto", interpolation="nearest", extent=(left, left + 1, 0, 1), **limits
        )
    gaps = " (tan: missing)" * bool(np.isnan(shown.responses).any())
    ax.set(xlim=(0, 2.05), yticks=[], xlabel="Items, easy to hard", ylabel="Respondents, low to high score")
    ax.set_xticks([0.5, 1.55], [f"Responses{gaps}", f"Rebuilt from one factor ({shown.association})"])
    ax.tick_params(top=False, bottom=False, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02, label="Response")
    return ax


def calibration(report: Report | Comparison | RefactorResult, ax: Axes | None = None) -> Axes:
    """The mean response at each percentile of the reconstruction. Steeper is better."""
    ax, source = _axes(ax), getattr(report, "comparison", report)
    fits: Any = getattr(source, "refactor", None) or {source.association: source}  # type: ignore[union-attr]
    for name, fit in fits.items():
        _, fitted, cells = fit.calibration.T
        ax.stairs(fitted, 100 * np.r_[0, cells.cumsum()] / cells.sum(), baseline=None, label=name, linewidth=1.8)
    ax.set(xlim=(0, 100), xlabel="Percentile of the reconstruction", ylabel="Mean response (isotonic fit)")
    ax.legend(frameon=False)
    return ax


def associations(report: Report | Comparison, ax: Axes | None = None, metric: str = "isotonic_r2") -> Axes:
    """Each association and baseline, held out (±2 SD over repeats) and in sample."""
    ax = _axes(ax)
    comparison = report if isinstance(report, Comparison) else report.comparison
    held_out, in_sample = list(comparison.verifactor.values()), list(comparison.refactor.values())
    names = [*comparison.verifactor, *(name.replace("_", " ") for name in held_out[0].baselines)]
    means = [one[metric] for one in (*(one.metrics for one in held_out), *held_out[0].baselines.values())]
    spreads = [one[metric] for one in (*(one.spread for one in held_out), *held_out[0].baseline_spread.values())]
    own = [one[metric] for one in (*(one.metrics for one in in_sample), *in_sample[0].baselines.values())]
    places = np.arange(len(names))
    ax.barh(
        places, means, 0.6, xerr=2 * np.nan_to_num(spreads), color=[BLUE] * len(held_out) + [GREY] * 2, label="held out"
    )
    ax.plot(own, places, "D", color=ORANGE, markersize=5, label="in sample")
    ax.set_yticks(places, names, parse_math=False)
    ax.invert_yaxis()
    ax.set_xlabel(f"{'Isotonic R²' if metric == 'isotonic_r2' else metric} (grey: baselines)")
    ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def gain(report: Report | OneScore, ax: Axes | None = None) -> Axes:
    """Held-out R² over the item means, by the number of scores."""
    ax, check = _axes(ax), report if isinstance(report, OneScore) else report.one_score
    counts = np.arange(1, len(check.gains) + 1)
    ax.errorbar(counts, check.gains, 2 * check.gain_errors, color=BLUE, marker="o", capsize=3)
    if check.dimensions:
        ax.axhline(check.cut * check.predictable, color=ORANGE, linestyle="--", label=f"{check.cut:.0%} of the best")
        ax.legend(frameon=False, loc="lower right")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xticks=counts, xlabel="Number of scores", ylabel="Held-out R² beyond item means")
    return ax


def leaderboard(report: Report, ax: Axes | None = None, top: int = 30) -> Axes:
    """The highest scores by tier. Two whose bars do not overlap differ at about the 5% level."""
    board = report.leaderboard(top)
    places = np.arange(len(board["score"]))
    ax = _axes(ax, (8, 1 + 0.22 * len(places)))
    for tier in np.unique(board["tier"]):
        own, colour = board["tier"] == tier, (ORANGE, BLUE)[tier % 2]
        ax.errorbar(
            board["score"][own], places[own], xerr=1.96 / 2**0.5 * board["se"][own], fmt="o", markersize=4, color=colour
        )
        ax.text(1.01, places[own].mean(), f"tier {tier}", color=colour, va="center", transform=ax.get_yaxis_transform())
    ax.set_yticks(places, [text.printable(label) for label in board["respondent"]], parse_math=False, fontsize=8)
    ax.set(ylim=(len(places) - 0.3, -0.7), xlabel="Score (where bars overlap, the gap may be noise)")
    return ax


def loadings_size(solution: FactorSolution) -> tuple[float, float]:
    return 9.5, 0.9 + 0.2 * min(len(solution.items), _ITEMS_NAMED)


def loadings(solution: FactorSolution, ax: Axes | None = None) -> Axes:
    """The pattern as a heat map, with items grouped by the factor that they load on most."""
    ax, sizes = _axes(ax, loadings_size(solution)), np.abs(solution.loadings)
    order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)])
    image = ax.imshow(solution.loadings[order], "RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ax.set_xticks(range(solution.factors), factor_names(solution.factors))
    ax.tick_params(top=False, bottom=False, left=False, labeltop=True, labelbottom=False)
    ax.set_yticks([])
    if len(order) <= _ITEMS_NAMED:
        names = [text.printable(solution.items[at]) for at in order.tolist()]
        ax.set_yticks(range(len(order)), names, parse_math=False, fontsize=8)
        for row, column in np.argwhere(sizes[order] >= 0.3).tolist():
            value = solution.loadings[order[row], column]
            ax.text(
                column, row, f"{value:.2f}", ha="center", va="center", size=8, color="w" if abs(value) > 0.6 else "k"
            )
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02, label="Loading")
    return ax


def scree(retention: Retention, ax: Axes | None = None) -> Axes:
    """Eigenvalues beside those of shuffled data, with each rule named above its number of factors."""
    ax, columns = _axes(ax), retention.columns
    ax.plot(columns["factors"], columns["eigenvalue"], "o-", color=BLUE, label="eigenvalue")
    ax.plot(columns["factors"], columns["threshold"], "--", color=ORANGE, label="95% of shuffles lie below")
    for count in (count for count in columns["factors"].tolist() if count in retention.counts.values()):
        rules = "\n".join(rule.replace("_", " ") for rule, own in retention.counts.items() if own == count)
        place = (count, columns["eigenvalue"][count - 1])
        ax.annotate(rules, place, (0, 8), textcoords="offset points", rotation=90, size=7, ha="center", va="bottom")
    ax.set(xticks=columns["factors"], xlabel="Factor", ylabel="Eigenvalue", ylim=(0, 1.5 * columns["eigenvalue"][0]))
    ax.legend(frameon=False, fontsize=8)
    return ax
