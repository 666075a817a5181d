"""Communities in a graph of non-negative, symmetric weights."""

import numpy as np

from ..core.types import Array

_WALK = 4


def modularity(weights: Array, communities: Array) -> float:
    if not (total := weights.sum()):
        return 0.0
    within = weights[communities == communities[:, None]].sum()
    return float(within / total - ((np.bincount(communities, weights.sum(axis=0)) / total) ** 2).sum())


def walktrap(weights: Array) -> Array:
    """Merges neighbours with alike random walks, and cuts at the best modularity (Pons and Latapy, 2006)."""
    size, adjacent = len(weights), weights > 0
    degrees = adjacent.sum(axis=0)
    looped = weights + np.diag(np.where(degrees > 0, weights.sum(axis=0) / np.maximum(degrees, 1), 1))
    strengths = looped.sum(axis=0)
    profiles = np.linalg.matrix_power(looped / strengths[:, None], _WALK) / np.sqrt(strengths)
    sizes, communities = np.ones(size), np.arange(size)

    def costs_of(own: int) -> Array:
        distances = ((profiles - profiles[own]) ** 2).sum(axis=1)
        return np.where(adjacent[own], sizes[own] * sizes / (sizes[own] + sizes) * distances, np.inf)

    costs = np.array([costs_of(own) for own in range(size)])
    best = modularity(weights, communities), communities
    while np.isfinite(costs.min()):
        kept, lost = divmod(int(costs.argmin()), size)
        profiles[kept] = (sizes[kept] * profiles[kept] + sizes[lost] * profiles[lost]) / (sizes[kept] + sizes[lost])
        sizes[kept] += sizes[lost]
        adjacent[kept] |= adjacent[lost]
        adjacent[:, lost] = adjacent[kept, kept] = False
        adjacent[:, kept] = adjacent[kept]
        costs[lost] = costs[:, lost] = np.inf
        costs[kept] = costs[:, kept] = costs_of(kept)
        communities = np.where(communities == lost, kept, communities)
        best = max(best, (modularity(weights, communities), communities), key=lambda scored: scored[0])
    return best[1]


def louvain(weights: Array) -> Array:
    """Moves nodes, then whole communities, while modularity rises (Blondel and others, 2008). Loops are ignored."""
    weights, found = weights - np.diag(weights.diagonal()), np.arange(len(weights))
    while weights.any():
        numbers = np.unique(_local_moves(weights), return_inverse=True)[1]
        if numbers.max() + 1 == len(weights):
            break
        members = np.eye(numbers.max() + 1)[numbers]
        weights, found = members.T @ weights @ members, numbers[found]
    return found


def _local_moves(weights: Array) -> Array:
    size, strengths = len(weights), weights.sum(axis=0)
    communities, gains_over_chance = np.arange(size), weights - np.outer(strengths, strengths) / strengths.sum()
    np.fill_diagonal(gains_over_chance, 0)
    moved = True
    while moved:
        moved = False
        for node in range(size):
            gains = np.bincount(communities, gains_over_chance[node], size)
            if gains.max() > gains[communities[node]] + 1e-12:
                communities[node], moved = gains.argmax(), True
    return communities
