"""Size limits, checked before any work."""

import os

import numpy as np

from .errors import SizeError
from .types import Array

#: The largest public response tables have about 10⁸ cells.
MOST_CELLS = 500_000_000
_GIB = 2**30


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise SizeError(
            f"A {rows:,} × {columns:,} table has {rows * columns:,} cells and would need about "
            f"{24 * rows * columns / _GIB:,.0f} GiB; the limit is {MOST_CELLS:,} cells. "
            "Analyse a sample of its rows or columns."
        )


def _memory() -> float:
    """Bytes that this process may use: the machine's, or less under a container or ulimit."""
    if not hasattr(os, "sysconf"):
        return float("inf")  # Windows commits memory when asked, so the allocation itself fails
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    if os.path.exists(container := "/sys/fs/cgroup/memory.max"):
        with open(container) as file:
            limits += [int(limit) for limit in file.read().split() if limit.isdigit()]
    return min(limit for limit in limits if limit > 0)


def check_memory(needed: float, what: str, remedy: str) -> None:
    """Refuses a job of `needed` bytes that cannot fit."""
    if needed > _GIB / 4 and needed > 0.8 * (available := _memory()):
        raise SizeError(
            f"{what} would need {needed / _GIB:,.1f} GiB, and {available / _GIB:,.1f} GiB is all there is. {remedy}"
        )


def empty_matrix(rows: int, columns: int, what: str, remedy: str) -> Array:
    check_memory(8 * rows * columns, f"{what}, {rows:,} × {columns:,},", remedy)
    return np.empty((rows, columns))
