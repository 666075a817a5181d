"""The plot of groups of respondents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core import text
from .style import ITEMS_NAMED, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...mixture.api import Classes


def class_profiles(classes: Classes, ax: Axes | None = None) -> Axes:
    """Each class's mean response to each item. A long test's items are sorted by their overall mean."""
    ax, named = axes(ax, (9.5, 4)), len(classes.items) <= ITEMS_NAMED
    order = slice(None) if named else (classes.proportions @ classes.means).argsort()
    for number, (means, share) in enumerate(zip(classes.means, classes.proportions, strict=True), 1):
        ax.plot(
            means[order],
            "o-" if named else ".",
            markersize=4 if named else 2,
            label=f"class {number} ({share:.0%})",
            rasterized=not named,
        )
    if named:
        ax.set_xticks(
            range(len(classes.items)),
            [text.printable(item, 16) for item in classes.items],
            rotation=90,
            size=8,
            parse_math=False,
        )
    ax.set(ylabel="Mean response", xlabel="" if named else "Items, by their overall mean")
    ax.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
