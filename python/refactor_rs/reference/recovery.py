"""Refactor and Verifactor at rank 1, on arrays with no empty row or column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from ..core.types import Array
from .association import between, is_binary, split, square
from .extraction import TIE, loadings
from .metrics import NAMES, Block

Metrics = dict[str, float]


@dataclass
class Scores:
    metrics: Metrics
    baselines: dict[str, Metrics]
    converged: bool
    row_loadings: Array | None = None
    column_loadings: Array | None = None
    blocks: list[Metrics] = field(default_factory=list)


class _Fits:
    """The loadings of one association on blocks of a table, each found once."""

    def __init__(self, values: Array, association: Any, estimator: str, zero_cell: str) -> None:
        self.values, self.estimator, self.zero_cell = values, estimator, zero_cell
        self.measures = association if isinstance(association, tuple) else (association, association)
        self.known: dict[Any, tuple[Array, bool, bool]] = {}
        self.converged = True

    def vectors(self, axis: int, rows: Array, columns: Array, held_in: Array) -> Array:
        block = self.values[np.ix_(rows, columns)]
        if self.measures[axis] == "quadrant" and not is_binary(self.values):
            block = split(block, self.values[held_in])
        return block.T if axis else block

    def loadings(self, axis: int, vectors: Array) -> Array:
        """The first loadings, or zeros if a tie leaves them open."""
        if (key := (axis, vectors.shape, vectors.tobytes())) not in self.known:
            self.known[key] = loadings(square(vectors, self.measures[axis], self.zero_cell), self.estimator)
        found, tied, converged = self.known[key]
        self.converged &= converged
        return found[:, 0] * (not tied)

    def signed(self, rows: Array, columns: Array, held_in: Array) -> tuple[Array, Array]:
        """Refactor's u and v for a block."""
        u, v = (self.loadings(axis, self.vectors(axis, rows, columns, held_in)) for axis in (0, 1))
        block = self.values[np.ix_(rows, columns)]
        centred = np.nan_to_num(block - _mean(block))
        return u * _sign(u @ centred @ v, np.linalg.norm(centred) * np.linalg.norm(u) * np.linalg.norm(v)), v

    def predict(self, rows: Array, columns: Array) -> Array:
        held_in = ~np.outer(rows, columns)
        sides = []
        for axis, anchor in enumerate(self.signed(~rows, ~columns, held_in)):
            ours = self.vectors(axis, *((rows, ~columns), (~rows, columns))[axis], held_in)
            own = self.loadings(axis, ours)
            link = between(ours, self.vectors(axis, ~rows, ~columns, held_in), self.measures[axis], self.zero_cell)
            np.copyto(link, 0, where=np.isnan(link))
            sides.append(own * _sign(own @ link @ anchor, (own @ own) * (anchor @ anchor)))
        return np.outer(*sides)


def _sign(statistic: float, size: Any) -> float:
    return 0.0 if abs(statistic) <= TIE * size else np.sign(statistic)


def _mean(block: Array, axis: int | None = None) -> Any:
    """The mean of observed cells; an empty row or column takes the block's."""
    counts = (~np.isnan(block)).sum(axis=axis)
    means = np.nansum(block, axis=axis) / np.maximum(counts, 1)
    return means if axis is None else np.where(counts > 0, means, _mean(block))


def _baselines(block: Block, b: Array, c: Array) -> dict[str, Metrics]:
    rows, columns = _mean(b, 1)[:, None], _mean(c, 0)
    return {"item_means": block.score(0 * rows + columns), "row_and_item_means": block.score(rows + columns)}


def _average(blocks: list[Metrics]) -> Metrics:
    defined = {name: [block[name] for block in blocks if not np.isnan(block[name])] for name in NAMES}
    return {name: float(np.mean(values)) if values else np.nan for name, values in defined.items()}


def _in_sample(values: Array, all_fits: list[_Fits]) -> list[Scores]:
    block, results, everything = Block(values), [], np.ones(values.shape, bool)
    baselines = _baselines(block, values, values)
    for fits in all_fits:
        u, v = fits.signed(everything[:, 0], everything[0], everything)
        results.append(Scores(block.score(np.outer(u, v)), baselines, fits.converged, u, v))
    return results


def _held_out(values: Array, all_fits: list[_Fits], folds: tuple[Array, Array]) -> list[Scores]:
    scores, baselines = [], []
    for row_fold, column_fold in product(*map(np.unique, folds)):
        rows, columns = folds[0] == row_fold, folds[1] == column_fold
        block = Block(values[np.ix_(rows, columns)])
        scores.append([block.score(fits.predict(rows, columns)) for fits in all_fits])
        baselines.append(_baselines(block, values[np.ix_(rows, ~columns)], values[np.ix_(~rows, columns)]))
    means = {name: _average([block[name] for block in baselines]) for name in baselines[0]}
    own_blocks = (list(blocks) for blocks in zip(*scores, strict=True))
    return [
        Scores(_average(own), means, fits.converged, blocks=own) for fits, own in zip(all_fits, own_blocks, strict=True)
    ]


def refactor(data: Any, association: Any = "quadrant", estimator: str = "minres", zero_cell: str = "guarded") -> Scores:
    values = np.asarray(data, dtype=float)
    return _in_sample(values, [_Fits(values, association, estimator, zero_cell)])[0]


def verifactor(
    data: Any, association: Any, folds: tuple[Array, Array], estimator: str = "minres", zero_cell: str = "guarded"
) -> Scores:
    """`folds` holds the label of each row and of each column."""
    values = np.asarray(data, dtype=float)
    return _held_out(values, [_Fits(values, association, estimator, zero_cell)], folds)[0]


def compare(data: Any, associations: Sequence[Any], folds: tuple[Array, Array]) -> dict[Any, tuple[Scores, Scores]]:
    """Association → (Refactor, Verifactor), sharing the distances of X."""
    values = np.asarray(data, dtype=float)
    all_fits = [_Fits(values, association, "minres", "guarded") for association in associations]
    return dict(
        zip(
            associations,
            zip(_in_sample(values, all_fits), _held_out(values, all_fits, folds), strict=True),
            strict=True,
        )
    )
