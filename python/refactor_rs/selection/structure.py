"""The recommended model: which factor each kept item belongs to, decided once from all the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..structural.tokens import written
from .subsamples import Subsample


class Structure(NamedTuple):
    #: Each factor's items, strongest first.
    groups: list[Array]
    #: The rotated pattern of `items`.
    loadings: Array

    @property
    def items(self) -> Array:
        return np.sort(np.concatenate([np.empty(0, int), *self.groups]))


def structure_of(whole: Subsample, items: Array, least: int) -> Structure:
    """A factor with fewer than `least` items is dropped with them. Items that must stay move to another factor."""
    count = None
    while len(items) >= 3:
        loadings = whole.solution(items, count).rotated.loadings
        homes, count = np.abs(loadings).argmax(axis=1), loadings.shape[1]
        sizes = np.bincount(homes, minlength=count)
        if sizes.min() >= least or count == 1:
            order = np.argsort(-np.abs(loadings).max(axis=1), kind="stable")
            return Structure([items[order[homes[order] == at]] for at in range(count)], loadings)
        items, count = items[(homes != sizes.argmin()) | whole.design.forced[items]], count - 1
    return Structure([], np.empty((0, 0)))


def given_structure(groups: Sequence[Array]) -> Structure:
    items = np.sort(np.concatenate(groups))
    return Structure(list(groups), np.column_stack([np.isin(items, own) for own in groups]).astype(float))


def factor_labels(count: int, taken: Sequence[str]) -> list[str]:
    prefix = "F"
    while any(f"{prefix}{at}" in taken for at in range(1, count + 1)):
        prefix += "_"
    return [f"{prefix}{at}" for at in range(1, count + 1)]


def model_text(labels: Sequence[str], groups: Sequence[Array], names: Sequence[str]) -> str:
    lines = zip(labels, groups, strict=True)
    return "\n".join(
        f"{written(label)} =~ {' + '.join(written(names[at]) for at in own.tolist())}" for label, own in lines
    )
