"""The six-model design of Sass and Sanchez's study of RFAS. Their loadings are unpublished, so these stand in."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import ConvergenceError
from ..core.parallel import Failure, as_finished
from ..core.threads import progress_bar
from ..core.types import Array
from ..selection.api import select
from . import simulate

if TYPE_CHECKING:
    import pandas as pd

#: model → (items of each factor, the largest secondary loading)
MODELS = {
    1: ((10, 10, 10, 10), 0.05),
    2: ((10, 10, 10, 10), 0.2),
    3: ((17, 5, 2, 2), 0.2),
    4: ((5, 5, 5, 5), 0.2),
    5: ((10, 10, 10, 10), 0.35),
    6: ((14, 4, 4, 4), 0.35),
}
CORRELATIONS, SIZES = (0.0, 0.3, 0.6), (300, 500, 1000)
_RUNS: dict[str, dict[str, Any]] = {
    "rfas_parallel": {"method": "rfas", "rmsea": 0.1},
    "rfas_ega": {"method": "rfas", "factors": "ega", "rmsea": 0.1},
    "ant_colony": {"method": "ant_colony", "search_estimator": "ML"},
    "lasso": {"method": "lasso", "factors": 4},
    "stepwise": {"method": "stepwise", "factors": 4},
    "stepwise_delta": {"method": "stepwise_delta", "factors": 4},
}


def loadings(model: int, correlation: float, generator: np.random.Generator) -> Array:
    sizes, most = MODELS[model]
    own, phi = np.eye(4, dtype=bool).repeat(sizes, axis=0), np.where(np.eye(4), 1, correlation)
    found, again = np.zeros(own.shape), np.ones(len(own), bool)
    while again.any():
        drawn = np.where(own, generator.uniform(0.55, 0.75, own.shape), generator.uniform(-most, most, own.shape))
        found[again] = drawn[again]
        again = ((found @ phi) * found).sum(axis=1) > 0.9
    return found


def _cell(task: tuple[int, float, int, int, int], threads: int | None) -> list[dict[str, Any]]:
    model, correlation, n, splits, seed = task
    generator = np.random.default_rng([seed, model, round(10 * correlation), n])
    data = simulate.factor(loadings(model, correlation, generator), n, phi=correlation, seed=generator)
    groups = np.split(np.arange(data.shape[1]), np.cumsum(MODELS[model][0])[:-1])
    pool = {f"F{at}": own.tolist() for at, own in enumerate(groups, 1) if len(own) >= 3}
    rows = []
    for name, options in _RUNS.items():
        own: dict[str, Any] = options | ({"pool": pool} if name == "ant_colony" else {})
        found = select(data, splits=splits, seed=seed, workers=1, threads=threads, **own)
        rows.append(
            {"model": model, "rho": correlation, "n": n, "method": name, "factors": found.factors}
            | {"kept": float((found.chosen.mean(axis=0) >= found.cut).mean())}
            | {"replicability": found.replicability, "jaccard": found.jaccard, "failed": found.failed}
        )
    return rows


def table(splits: int, seed: int, workers: int | None, sizes: tuple[int, ...] = SIZES) -> pd.DataFrame:
    """A row for each cell and method. `kept` is the share of items retained in 80% of splits."""
    import pandas as pd

    tasks, rows = [(*cell, splits, seed) for cell in product(MODELS, CORRELATIONS, sizes)], {}
    for at, found in progress_bar("Design", iterable=as_finished(_cell, tasks, workers, None), total=len(tasks)):
        if isinstance(found, Failure):
            raise ConvergenceError(f"Cell {tasks[at][:3]} failed. {found.message}")
        rows[at] = found
    return pd.DataFrame([row for at in sorted(rows) for row in rows[at]])


def findings(found: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    rfas = found[found["method"].str.startswith("rfas")]
    for name, title in (("factors", "RFAS: mean number of factors"), ("kept", "RFAS: share of items kept")):
        means = rfas.pivot_table(name, "model", ["rho", "method"])
        yield (
            title,
            means.set_axis(
                [f"{method[5:]} ρ={rho:g}" for rho, method in map(tuple, means.columns)], axis=1
            ).reset_index(),
        )
    yield (
        "All methods, over all cells",
        found.groupby("method", sort=False)[["kept", "replicability", "jaccard"]].mean().reset_index(),
    )
