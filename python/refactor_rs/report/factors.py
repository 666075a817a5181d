"""A factor solution as text and as a page."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..core import text
from ..core.errors import counted
from ..core.tables import Table
from ..factor.rotation import factor_names
from . import plots
from .document import Block, Heading, Lead, Next, Notes, Picture

if TYPE_CHECKING:
    from ..factor.solution import FactorSolution

TITLE = "Factor analysis"


def heading(solution: FactorSolution) -> str:
    size = f"{counted(solution.n, 'respondent')} × {counted(len(solution.items), 'item')}"
    found = counted(solution.factors, "component" if solution.method == "pca" else "factor")
    how = f"{solution.method}, rotation {solution.rotation}, {solution.association} correlations"
    return f"{found} ({how}) from {size}, explaining {solution.communalities.mean():.0%} of the variance."


def loadings(solution: FactorSolution) -> Table:
    rows: list[list[object]] = []
    for at, item in enumerate(solution.items):
        cells: list[object] = [*solution.loadings[at].tolist()]
        if solution.intervals is not None:
            bounds = zip(solution.loadings[at], *solution.intervals[:, at], strict=True)
            cells = ["{} [{}, {}]".format(*(text.number(value, 2) for value in three)) for three in bounds]
        rows.append([item, *cells, float(solution.communalities[at])])
    return Table(["item", *factor_names(solution.factors), "communality"], rows)


def factors(solution: FactorSolution) -> Table:
    names = factor_names(solution.factors)
    shown = names * (not np.array_equal(solution.phi, np.eye(solution.factors)))
    rows = zip(names, solution.variances.tolist(), solution.phi[:, : len(shown)].tolist(), strict=True)
    return Table(
        ["factor", "variance", *(f"r with {name}" for name in shown)], [[name, size, *row] for name, size, row in rows]
    )


def fit(solution: FactorSolution) -> str:
    found = solution.fit
    parts = [f"RMSR {found['rmsr']:.3f}"]
    if not math.isnan(found["chisq"]):
        parts.append(f"χ² {found['chisq']:,.1f} on {found['df']:,} df, p = {found['pvalue']:.2g}")
        parts += [f"{name.upper()} {found[name]:.3f}" for name in ("rmsea", "cfi", "tli")]
    return f"Fit: {'; '.join(parts)}.{f' {solution.adequacy.summary()}.' if solution.adequacy else ''}"


def describe(solution: FactorSolution) -> Iterator[Block]:
    yield from (Lead(heading(solution)), Notes(solution.notes))
    if rules := solution._retention:
        yield Heading("How many factors")
        yield (
            f"Factors by {rules.rules()}. The first rule is used, but they often differ; prefer a number whose factors"
            " you can name."
        )
        yield Picture(plots.scree, rules, (6, 3.4), "Eigenvalues beside those of shuffled data")
    yield Heading("Loadings")
    yield Picture(plots.loadings, solution, plots.loadings_size(solution), "Each item's loading on each factor")
    yield from (loadings(solution), Heading("Factors and fit"), factors(solution), fit(solution))
    yield Next(
        "with the number of factors that you settle on, select keeps the items that replicate, and scores (sum_scores)"
        " shows whether plain sums will do."
    )
