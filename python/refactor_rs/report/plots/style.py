"""What the plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#1f5f9e", "#d2691e", "#8a8f98"
ITEMS_NAMED = 60


def axes(ax: Axes | None, size: tuple[float, float] = (6, 3.6)) -> Axes:
    if ax is None:
        ax = require("matplotlib.pyplot", "report", "Plotting").subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
