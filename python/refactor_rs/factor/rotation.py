"""Rotations of loadings."""

import numpy as np

from ..core.types import Array


def varimax(loadings: Array) -> Array:
    """Kaiser's (1958) varimax, on rows scaled to unit length."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    unit, turn = loadings / np.where(lengths > 0, lengths, 1), np.eye(loadings.shape[1])
    for _ in range(1000):
        turned = unit @ turn
        left, _, right = np.linalg.svd(unit.T @ (turned**3 - turned * (turned**2).mean(axis=0)))
        previous, turn = turn, left @ right
        if np.abs(turn - previous).max() < 1e-8:
            break
    return loadings @ turn
