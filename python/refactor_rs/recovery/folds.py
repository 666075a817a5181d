"""Partitions of rows and columns into folds."""

from typing import Any, TypeAlias

import numpy as np

from ..core.errors import OptionError
from ..core.options import whole
from ..core.types import Array
from ..data.packed import Packed

#: The number of folds for both axes, or for each axis a number or an array of labels.
Folds: TypeAlias = int | tuple[Any, Any]
Partition: TypeAlias = tuple[Array, Array]

DEFAULT_REPEATS = 5
MOST_BLOCKS = 100_000
_AXES = ("row", "column")


def partitions(data: Packed, folds: Folds, repeats: int | None, seed: int) -> list[Partition]:
    """The fold of each row and column, numbered from 0, for each repeat."""
    pair: Any = folds if isinstance(folds, (tuple, list)) or np.ndim(folds) else (folds, folds)
    if len(pair) != 2:
        raise OptionError(f"folds has {len(pair)} entries. Give (rows, columns), each a count or an array of labels.")
    given = [
        None if not hasattr(part, "__len__") or isinstance(part, str) else _numbered(data, axis, part)
        for axis, part in enumerate(pair)
    ]
    counts = [
        _count(data, axis, pair[axis]) if labels is None else int(labels.max()) + 1 for axis, labels in enumerate(given)
    ]
    fixed = all(labels is not None for labels in given)
    repeats = (1 if fixed else DEFAULT_REPEATS) if repeats is None else whole("repeats", repeats, 1)
    if fixed and repeats > 1:
        raise OptionError(f"repeats={repeats} would score the same labelled folds again. Leave it out.")
    if (blocks := repeats * counts[0] * counts[1]) > MOST_BLOCKS:
        raise OptionError(
            f"These folds and repeats make {blocks:,} blocks, and the limit is {MOST_BLOCKS:,}. Use fewer."
        )
    generator = np.random.default_rng(seed)

    def draw(axis: int) -> Array:
        labels = given[axis]
        return random_folds(generator, data.table.shape[axis], counts[axis]) if labels is None else labels

    return [(draw(0), draw(1)) for _ in range(repeats)]


def random_folds(generator: "np.random.Generator", size: int, count: int) -> Array:
    return (generator.permutation(size) % count).astype(np.uint32)


def _count(data: Packed, axis: int, folds: Any) -> int:
    count, size = whole("folds", folds, 2), data.table.shape[axis]
    if size < 2 * count:
        raise OptionError(
            f"{count} {_AXES[axis]} folds need {2 * count} {_AXES[axis]}s, two for each, but there are {size}. "
            f"Use at most {size // 2} folds."
        )
    return count


def _numbered(data: Packed, axis: int, labels: Any) -> Array:
    labels, kept, noun = np.asarray(labels), (data.rows, data.columns)[axis], _AXES[axis]
    if labels.shape == (data.source.shape[axis],):
        labels = labels[kept]
    if labels.shape != kept.shape:
        raise OptionError(
            f"There are {labels.size:,} {noun} fold labels for {data.source.shape[axis]:,} {noun}s. Give one for each."
        )
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise OptionError(
            f"The fold label of {noun} {kept[np.isnan(labels).argmax()]} is NaN. Give every {noun} a fold."
        )
    names, numbers, sizes = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True, return_counts=True
    )
    if len(names) < 2 or sizes.min() < 2:
        raise OptionError(
            f"The {noun} fold {names[sizes.argmin()].item()!r} holds {sizes.min()} of {len(labels)} {noun}s. "
            f"Give at least two folds, each with at least two {noun}s that have responses."
        )
    return numbers.astype(np.uint32)
