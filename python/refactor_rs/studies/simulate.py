"""Simulated responses: the paper's two designs, and general factor and item-response models."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.arrays import finite, real
from ..core.errors import OptionError
from ..core.limits import check_cells
from ..core.options import resolve_seed, whole
from ..core.results import result
from ..core.types import Array, Seed
from ..data.responses import Responses

__all__ = ["Simulated", "dominant_share", "factor", "irt", "simulation_one", "simulation_two"]

_NINE_LOADINGS = np.kron(np.eye(3), np.ones((3, 1))) * np.array([0.8, 0.7, 0.6, 0.7, 0.6, 0.5, 0.6, 0.5, 0.4])[:, None]


@result
class Simulated(Responses):
    """`Responses` that also hold the true `abilities`, respondents by factors."""

    abilities: Array | None = None


def simulation_one(n: int = 200, p: int = 36, *, seed: Seed = 0) -> Simulated:
    """The paper's Simulation I: x = 1 where θλ exceeds both an item's and a respondent's threshold."""
    generator = _generator(n, p, seed)
    abilities = generator.normal(size=(n, 1))
    signal = abilities * generator.normal(size=p)
    passed = (signal > generator.normal(0, 0.5, p)) & (signal > generator.normal(size=(n, 1)))
    return Simulated(passed.astype(float), abilities=abilities)


def simulation_two(n: int = 200, p: int = 36, g: float = 0.5, *, seed: Seed = 0) -> Simulated:
    """The paper's Simulation II: three factors that each load `g` on a general one, minor factors, and a cut at 0."""
    generator, major = _generator(n, p, seed), _hierarchical(p, g)
    minor = generator.choice(np.r_[-0.2, 0.2, np.zeros(p // 4)], (p, p // 4))
    # Past 36 items, minor factors could ask for more variance than an item has left.
    room = np.sqrt((1 - (major**2).sum(axis=1)) / np.maximum((minor**2).sum(axis=1), 1e-12))
    drawn = factor(np.hstack([major, minor * np.minimum(room, 1)[:, None]]), n, thresholds=[0], seed=generator)
    assert drawn.abilities is not None
    return Simulated(drawn.values, abilities=drawn.abilities[:, :4])


def dominant_share(g: float) -> float:
    """Simulation II's x-axis: the largest share of variance that one Schmid-Leiman factor explains."""
    return float((_hierarchical(9, g) ** 2).mean(axis=0).max())


def _hierarchical(p: int, g: float) -> Array:
    """Loadings on the general factor and on what is left of the three others."""
    if p % 9 or not 0 <= g <= 1:
        raise OptionError(f"p={p} and g={g} are not accepted. Give a multiple of 9 items, and g from 0 to 1.")
    loadings = np.tile(_NINE_LOADINGS, (p // 9, 1))
    return np.column_stack([g * loadings.sum(axis=1), np.sqrt(1 - g * g) * loadings])


def factor(
    loadings: Any, n: int, *, phi: Any = None, thresholds: Any = None, missing: float = 0, seed: Seed = 0
) -> Simulated:
    """Standard normal items from a common-factor model.

    Args:
        loadings: Items by factors, or a vector for one factor.
        n: Respondents.
        phi: The factors' correlation matrix, or one correlation for every pair.
        thresholds: Cuts the items into categories 0, 1, …: one list for all, or a row for each item.
        missing: The share of cells lost at random.
        seed: Seeds the draw.
    """
    loadings = _by_item("loadings", loadings)
    generator, root = _generator(n, len(loadings), seed), _root(phi, loadings.shape[1])
    shared = ((loadings @ root) ** 2).sum(axis=1)
    if shared.max() > 1 + 1e-9:
        raise OptionError(
            f"Item {shared.argmax()} has communality {shared.max():.3g}. Lower its loadings to at most 1."
        )
    abilities = generator.normal(size=(n, len(root))) @ root.T
    values = abilities @ loadings.T + generator.normal(size=(n, len(loadings))) * np.sqrt(np.maximum(1 - shared, 0))
    if thresholds is not None:
        cuts = np.atleast_2d(real("thresholds", thresholds))
        _check_rows("thresholds", cuts, (1, len(loadings)))
        values = sum((values > cut for cut in cuts.T), np.zeros_like(values))
    return _finished(values, abilities, missing, generator)


def irt(
    slopes: Any, intercepts: Any, n: int, *, guessing: Any = 0, phi: Any = None, missing: float = 0, seed: Seed = 0
) -> Simulated:
    """Logistic items: P(x ≥ k) = guessing + (1 − guessing)·logistic(slopes·θ + intercept k).

    Args:
        slopes: Items by abilities, or a vector for one ability.
        intercepts: One for each 0/1 item, or a falling row for each graded item.
        n: Respondents.
        guessing: The chance of the top category whatever the ability, for all items or for each.
        phi: The abilities' correlation matrix, or one correlation for every pair.
        missing: The share of cells lost at random.
        seed: Seeds the draw.
    """
    slopes, intercepts = _by_item("slopes", slopes), _by_item("intercepts", intercepts)
    chances = np.atleast_1d(real("guessing", guessing))
    _check_rows("intercepts", intercepts, (len(slopes),))
    _check_rows("guessing", chances, (1, len(slopes)))
    if (np.diff(intercepts) > 0).any() or not ((chances >= 0) & (chances <= 1)).all():
        raise OptionError(
            "Each item's intercepts must fall from one category to the next, and guessing lie from 0 to 1."
        )
    generator, root = _generator(n, len(slopes), seed), _root(phi, slopes.shape[1])
    abilities = generator.normal(size=(n, len(root))) @ root.T
    latent = abilities @ slopes.T + generator.logistic(size=(n, len(slopes)))
    latent[generator.random(latent.shape) < chances] = np.inf
    return _finished(sum((latent > -own for own in intercepts.T), np.zeros_like(latent)), abilities, missing, generator)


def _generator(n: int, p: int, seed: Seed) -> np.random.Generator:
    check_cells(whole("n", n, 1), whole("p", p, 1))
    return np.random.default_rng(resolve_seed(seed))


def _by_item(name: str, values: Any) -> Array:
    array = finite(name, real(name, values))
    if array.ndim not in (1, 2) or not array.size:
        raise OptionError(f"{name} has shape {array.shape}. Give a value, or a row, for each item.")
    return array.reshape(len(array), -1)


def _check_rows(name: str, array: Array, counts: tuple[int, ...]) -> None:
    if len(array) not in counts:
        raise OptionError(f"{name} has {len(array)} rows for {counts[-1]} items. Give one for each.")


def _root(phi: Any, size: int) -> Array:
    given = finite("phi", real("phi", 0 if phi is None else phi))
    matrix = np.where(np.eye(size), 1, given) if given.ndim == 0 else given
    if matrix.shape == (size, size) and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1):
        values, vectors = np.linalg.eigh(matrix)
        if values[0] > -1e-9:
            return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    raise OptionError(f"phi is not a {size} × {size} correlation matrix. It must be symmetric and not indefinite.")


def _finished(values: Array, abilities: Array, missing: float, generator: np.random.Generator) -> Simulated:
    if not 0 <= missing < 1:
        raise OptionError(f"missing={missing!r} is not accepted. Give a share from 0 to below 1.")
    values[generator.random(values.shape) < missing] = np.nan
    return Simulated(values, abilities=abilities)
