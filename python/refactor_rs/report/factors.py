"""A factor solution as text and as a page."""

from __future__ import annotations

import math
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ..core import text
from ..core.errors import counted
from ..core.tables import Table
from ..factor.rotation import factor_names
from . import export, page, plots

if TYPE_CHECKING:
    from ..factor.retention import Retention
    from ..factor.solution import FactorSolution

_LONGEST_TABLE = 100


def heading(solution: FactorSolution) -> str:
    size = f"{counted(solution.n, 'respondent')} × {counted(len(solution.items), 'item')}"
    found = counted(solution.factors, "component" if solution.method == "pca" else "factor")
    how = f"{solution.method}, rotation {solution.rotation}, {solution.association} correlations"
    return f"{found} ({how}) from {size}, explaining {solution.communalities.mean():.0%} of the variance."


def loadings(solution: FactorSolution, most: int | None = None) -> Table:
    rows: list[list[object]] = []
    for at, item in enumerate(solution.items[:most]):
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


def summary(solution: FactorSolution) -> str:
    pattern, sizes = loadings(solution, _LONGEST_TABLE), factors(solution)
    table = text.table(pattern.header, ([text.printable(row[0]), *row[1:]] for row in pattern.rows))
    if (rest := len(solution.items) - _LONGEST_TABLE) > 0:
        table += f"\n{rest:,} more items are in to_frame() and --loadings."
    sections = [
        text.paragraph(heading(solution)),
        table,
        text.table(sizes.header, sizes.rows),
        text.paragraph(fit(solution)),
    ]
    return text.with_notes("\n\n".join(sections), (text.printable(note, 2000) for note in solution.notes))


def html(solution: FactorSolution, retention: Retention | None, title: str, path: str | PathLike[str] | None) -> str:
    images = {"loadings": page.drawn(plots.loadings, solution, plots.loadings_size(solution))}
    if retention is not None:
        images["scree"] = page.drawn(plots.scree, retention, (6, 3.4))
    parts = {
        "heading": heading(solution),
        "loadings": loadings(solution),
        "factors": factors(solution),
        "fit": fit(solution),
    }
    content = page.filled("factors.html", title, solution=solution, retention=retention, images=images, **parts)
    if path is not None:
        export.write(path, content)
    return content
