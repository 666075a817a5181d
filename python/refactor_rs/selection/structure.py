"""The recommended model: which factor each kept item belongs to, decided once from all the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.types import Array
from ..structural.tokens import written
from .subsamples import Subsample

_AT_HOME = 0.4


class Structure(NamedTuple):
    #: Each factor's items, strongest first. The leader sets the factor's direction, so it has the commoner sign.
    groups: list[Array]
    #: The rotated pattern of `items`.
    loadings: Array

    @property
    def items(self) -> Array:
        return np.sort(np.concatenate([np.empty(0, int), *self.groups]))


def structure_of(whole: Subsample, items: Array, least: int, commonest: int = 1) -> Structure:
    """Starts from the design's number of factors, or the splits' `commonest` if that is more.

    A factor with fewer than `least` items goes. Its items go too, unless they must stay or load well on another.
    """
    count, homeless = None, np.zeros(len(items), bool)
    while len(items) >= 3:
        count = count or max(whole.count(items, whole.source_of(items)), commonest)
        loadings = whole.solution(items, count).rotated.loadings
        homes, strengths, count = np.abs(loadings).argmax(axis=1), np.abs(loadings).max(axis=1), loadings.shape[1]
        sizes, lost = (
            np.bincount(homes, minlength=count),
            homeless & (strengths < _AT_HOME) & ~whole.design.forced[items],
        )
        if lost.any():
            items, homeless = items[~lost], homeless[~lost]
        elif sizes.min() < least and count > 1:
            homeless, count = homeless | (homes == sizes.argmin()), count - 1
        else:
            return Structure([_ordered(items[homes == at], loadings[homes == at, at]) for at in range(count)], loadings)
    return Structure([], np.empty((0, 0)))


def _ordered(items: Array, loadings: Array) -> Array:
    order = np.argsort(-np.abs(loadings), kind="stable")
    leader = int((np.sign(loadings[order]) == np.sign(np.sign(loadings).sum())).argmax())
    return items[np.r_[order[leader], np.delete(order, leader)]]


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
