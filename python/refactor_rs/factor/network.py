"""Exploratory graph analysis (Golino and Epskamp, 2017): dimensions as communities of partial correlations."""

from __future__ import annotations

import numpy as np

from .. import _kernels
from ..core import text
from ..core.errors import ConvergenceError, SizeError, counted
from ..core.results import Result, result
from ..core.threads import runner
from ..core.types import Array, Data, Labels
from ..data.packed import pack
from .communities import louvain, modularity, walktrap
from .correlations import Correlations, correlations

MOST_NODES = 500
_PENALTIES = 100


@result
class Network(Result):
    """A sparse network of partial correlations, and its communities.

    Attributes:
        factors: The number of communities of two or more items.
        membership: Each item's community from 1; 0 if it has none.
        partial_correlations: The edges, p × p.
        penalties: The lasso penalties tried, rising, with their `ebic`; `chosen` is the position of the best.
        gamma: The EBIC weight used: 0.5, or less if that left an item without edges.
    """

    factors: int
    membership: Array
    partial_correlations: Array
    edges: int
    modularity: float
    penalties: Array
    ebic: Array
    chosen: int
    gamma: float
    items: Labels
    notes: tuple[str, ...]

    def summary(self) -> str:
        members = (
            [text.printable(item) for item, own in zip(self.items, self.membership, strict=True) if own == at]
            for at in range(1, self.factors + 1)
        )
        lines = [text.paragraph(", ".join(names), f"  {at}: ") for at, names in enumerate(members, 1)]
        title = f"Exploratory graph analysis: {counted(self.factors, 'dimension')}, {counted(self.edges, 'edge')}"
        return text.with_notes("\n".join([title, *lines]), self.notes)


def ega(data: Data, association: str | None = None, *, n: int | None = None, threads: int | None = None) -> Network:
    """Count dimensions by exploratory graph analysis, from responses or from a matrix and `n`.

    The association is polychoric by default for an array or `Responses` with up to 7 values, and otherwise Pearson's.
    """
    run = runner(threads, "Graphical lasso")
    source = correlations(data, association or "pearson", n, run)
    if association is None and source is not data and source.data is not None and len(source.data.table.levels) <= 7:
        source = correlations(pack(source.data, run), "polychoric", None, run)
    return network(source, run)


def network(source: Correlations, run: _kernels.Runner, tolerance: float = 1e-9) -> Network:
    source = source.repaired() if source.eigenvalues[-1] < 1e-6 else source
    matrix, p = source.matrix, len(source.matrix)
    if p > MOST_NODES:
        raise SizeError(f"Exploratory graph analysis takes up to {MOST_NODES} items, not {p:,}. Use parallel analysis.")
    penalties = np.geomspace(0.1, 1, _PENALTIES) * max(np.abs(matrix - np.eye(p)).max(), 1e-12)
    path = _kernels.lasso_path(matrix, penalties[::-1].copy(), tolerance, run)
    if path is None:
        raise ConvergenceError(
            "The graphical lasso did not converge. Drop near-duplicate items, or use parallel analysis."
        )
    precisions = path.reshape(-1, p, p)[::-1]
    links = np.abs(precisions) > 1e-9
    links &= links.transpose(0, 2, 1) & ~np.eye(p, dtype=bool)
    edges = links.sum(axis=(1, 2)) // 2
    deviance = -source.n * (np.linalg.slogdet(precisions)[1] - np.einsum("kij,ij->k", precisions, matrix))
    for gamma in (0.5, 0.25, 0.0):
        ebic = deviance + edges * (np.log(source.n) + 4 * gamma * np.log(p))
        if links[chosen := int(ebic.argmin())].any(axis=0).all():
            break
    best, scale = precisions[chosen], np.sqrt(precisions[chosen].diagonal())
    partial = np.where(links[chosen], -(best + best.T) / 2 / scale / scale[:, None], 0)
    communities = walktrap(np.abs(partial))
    # Walktrap splits almost any network, so a single dimension needs its own check.
    if edges[chosen] and louvain(np.abs(matrix)).max() == 0:
        communities = np.where(links[chosen].any(axis=0), 0, np.arange(1, p + 1))
    membership = _numbered(communities)
    fit = modularity(np.abs(partial), communities)
    return Network(
        int(membership.max()),
        membership,
        partial,
        int(edges[chosen]),
        fit,
        penalties,
        ebic,
        chosen,
        gamma,
        source.items,
        source.notes,
    )


def _numbered(communities: Array) -> Array:
    """From 1 in order of first appearance, with 0 for a community of one."""
    sizes = np.bincount(communities)
    numbers = {
        own: at for at, own in enumerate(dict.fromkeys(own for own in communities.tolist() if sizes[own] > 1), 1)
    }
    return np.array([numbers.get(own, 0) for own in communities.tolist()])
