"""Plots of a structural model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import text
from .style import BLUE, GREY, ITEMS_NAMED, ORANGE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...structural.solution import ModelFit


def residuals(fit: ModelFit, ax: Axes | None = None, group: Any = None) -> Axes:
    """Residual correlations as a heat map. Blue pairs go together more than the model allows."""
    left, names = fit.residuals(group=group).to_numpy(), [text.printable(name, 20) for name in fit.observed]
    ax, limit = axes(ax, (7, 6)), max(np.nanmax(np.abs(left)), 0.2)
    left = np.where(np.tri(len(left), k=-1), left, np.nan)
    image = ax.imshow(left, "RdBu", vmin=-limit, vmax=limit, interpolation="nearest")
    if len(names) <= ITEMS_NAMED:
        ax.set_xticks(range(len(names) - 1), names[:-1], parse_math=False, fontsize=8, rotation=90)
        ax.set_yticks(range(1, len(names)), names[1:], parse_math=False, fontsize=8)
    for row, column in np.argwhere((np.abs(left) >= 0.1) & (len(names) <= 30)).tolist():
        colour = "w" if abs(left[row, column]) > 0.6 * limit else "k"
        ax.text(
            column, row, f"{left[row, column]:.2f}".replace("0.", "."), ha="center", va="center", size=6.5, color=colour
        )
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    which = f", group {text.printable(fit.groups[fit._group(group)])}" if fit.groups else ""
    ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02).set_label(
        f"Residual correlation{which}", parse_math=False
    )
    return ax


def _arrows(fit: ModelFit, group: int = 0) -> list[tuple[str, str, str, float]]:
    """(from, to, operator, standardised value) of what the model does not fix at 0."""
    rows = zip(*(fit.columns[name].tolist() for name in ("lhs", "op", "rhs", "group", "free", "std_all")), strict=True)
    given = fit._job.sample.layout.given
    return [
        (rhs, lhs, op, value) if op == "~" else (lhs, rhs, op, value)
        for lhs, op, rhs, own, free, value in rows
        if own == group + 1 and op in ("=~", "~", "~~") and lhs != rhs and (free or value) and lhs not in given
    ]


def _places(fit: ModelFit) -> dict[str, tuple[float, float]]:
    """Indicators in one column, and everything else to the left of what it points at, level with it."""
    paths = [(start, end, op) for start, end, op, _ in _arrows(fit) if op != "~~"]
    targets = {name: [end for start, end, _ in paths if start == name] for name in (*fit.latent, *fit.observed)}
    ends = [name for name in fit.observed if not targets[name]] or list(fit.observed[:1])
    places = {name: (0.0, float(at)) for at, name in enumerate(ends)}
    while waiting := [name for name in targets if name not in places]:
        name = next((own for own in waiting if set(targets[own]) <= set(places)), waiting[0])
        known = [places[end] for end in targets[name] if end in places] or [(0.0, 0.0)]
        leaves = [y for x, y in known if x == 0] or [y for _, y in known]
        x, y = min(x for x, _ in known if x <= 0) - 1 if any(x <= 0 for x, _ in known) else 2.0, float(np.mean(leaves))
        # A general factor, or a covariate of single items, goes on the items' other side.
        others = {end for start, end, _ in paths if start != name and start in fit.latent}
        general = sum(len(targets[own]) < len(targets[name]) for own in fit.latent) > 1
        if targets[name] and set(targets[name]) <= others & set(ends) and (general or name in fit.observed):
            x = 1.0
        while any(
            x == taken[0] and abs(y - taken[1]) < (1.4 if name in fit.latent else 0.9) for taken in places.values()
        ):
            y += 0.5
        places[name] = x, y
    return places


def diagram_size(fit: ModelFit) -> tuple[float, float]:
    width, height = np.ptp(list(_places(fit).values()), axis=0).tolist()
    return min(3.4 + 2.2 * width, 9.5), max(1 + 0.36 * height, 2.8)


def path_diagram(fit: ModelFit, ax: Axes | None = None, group: Any = None) -> Axes:
    """Factors in ellipses and observed variables in boxes, with standardised paths and dashed correlations."""
    ax, places = axes(ax, diagram_size(fit)), _places(fit)
    nodes = {}
    for name, (x, y) in places.items():
        latent = name in fit.latent
        box = {
            "boxstyle": "ellipse,pad=0.45" if latent else "square,pad=0.3",
            "fc": "#e6eef7" if latent else "w",
            "ec": "#444",
        }
        nodes[name] = ax.text(
            x, y, text.printable(name, 18), ha="center", va="center", size=9, bbox=box, parse_math=False, zorder=3
        )
    (left, top), (right, bottom) = np.min(list(places.values()), axis=0), np.max(list(places.values()), axis=0)
    ax.set(xlim=(left - 0.85, right + 0.6), ylim=(bottom + 0.8, top - 0.8))
    ax.set_axis_off()
    arrows = _arrows(fit, fit._group(group))
    for start, end, op, value in arrows:
        first, second = np.array(places[start]), np.array(places[end])
        colour, step = GREY if op == "~~" else BLUE if not value < 0 else ORANGE, second - first
        rank = [own[0] for own in arrows if own[1:3] == (end, op)].index(start)
        along = 0.5 if op == "~~" else 0.35 if op == "~" else 0.72 - 0.16 * rank % 0.6
        skips = abs(step[0]) > 1 and any(
            min(first[0], second[0]) < x < max(first[0], second[0])
            and abs(first[1] + (x - first[0]) / step[0] * step[1] - y) < 0.6
            for x, y in places.values()
        )
        # A curve bulges away from the straight line, far enough to clear the variables on it.
        if step[0]:
            bulge = skips * np.array([-0.7, 0] if abs(step[1]) > 3 else [0, -0.6])
            along = 0.5 if skips else along
        else:
            span = abs(step[1]) / (bottom - top + 1)
            bulge = np.array([0.1 + min(span, 0.45) if first[0] >= 0 else -0.2 - 0.5 * span, 0])
        _curve(ax, (first, second, bulge), (nodes[start], nodes[end]), colour, op == "~~")
        middle, paper = first + along * step + bulge, {"fc": "w", "ec": "none", "pad": 0.6}
        ax.text(
            middle[0],
            middle[1],
            text.number(value, 2),
            ha="center",
            va="center",
            size=7.5,
            color=colour,
            bbox=paper,
            zorder=2,
        )
    return ax


def _curve(ax: Axes, course: tuple[Any, Any, Any], nodes: tuple[Any, Any], colour: str, both_ways: bool) -> None:
    from matplotlib.patches import ConnectionStyle, FancyArrowPatch
    from matplotlib.path import Path

    first, second, bulge = course

    class Bowed(ConnectionStyle.Arc3):
        """A parabola whose bulge is in data units, so that its label stays on it at any size."""

        def connect(self, start: Any, end: Any) -> Path:
            control = ax.transData.transform((first + second) / 2 + 2 * bulge)
            for node in nodes:
                node.update_bbox_position_size(ax.figure._get_renderer())  # type: ignore[union-attr]
            return Path([start, control, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])

    ends = {"patchA": nodes[0].get_bbox_patch(), "patchB": nodes[1].get_bbox_patch(), "shrinkA": 1, "shrinkB": 1}
    style: dict[str, Any] = {
        "arrowstyle": "<|-|>" if both_ways else "-|>",
        "linestyle": "--" if both_ways else "-",
        "mutation_scale": 9,
    }
    ax.add_patch(
        FancyArrowPatch(first, second, connectionstyle=Bowed(), color=colour, linewidth=0.9, zorder=1, **ends, **style)
    )
