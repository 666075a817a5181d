"""Seeded inputs."""

import numpy as np


def responses(n: int, p: int, missing: float = 0.0, booklets: int = 0, seed: int = 1) -> np.ndarray:
    """0/1 answers from a two-parameter logistic model; each booklet holds half of the item blocks."""
    rng = np.random.default_rng(seed)
    slopes, easiness = rng.lognormal(0.1, 0.3, p), rng.normal(size=p)
    values = np.empty((n, p), float if missing or booklets else np.uint8)
    for rows in np.array_split(np.arange(n), n * p // 1_000_000 + 1):
        block = rng.normal(size=(len(rows), 1)) * slopes + easiness > rng.logistic(size=(len(rows), p))
        gaps = rng.random(block.shape) < missing
        if booklets:
            gaps |= (np.arange(p) - rows[:, None]) % booklets >= booklets / 2
        values[rows] = np.where(gaps, np.nan, block) if gaps.any() else block
    return values


def halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One random 2 × 2 partition, for both sides of a comparison."""
    rng = np.random.default_rng(0)
    return rng.permutation(values.shape[0]) % 2, rng.permutation(values.shape[1]) % 2
