"""Features of a table that a result should mention."""

import numpy as np

from ..core.errors import counted, listed
from ..core.types import Array
from .packed import Packed


def named(data: Packed, marked: Array) -> str:
    """The items marked true, for a message."""
    positions = np.flatnonzero(marked).tolist()
    return listed((data.items[at] for at in positions), len(positions), 5)


def constant_vectors(data: Packed) -> list[str]:
    rows, columns = (data.table.totals(axis)[2] == 0 for axis in (True, False))
    found = [f"{counted(int(rows.sum()), 'respondent')} gave one answer throughout"] * bool(rows.any())
    if columns.any():
        found.append(f"{counted(int(columns.sum()), 'item')} got one answer from everyone ({named(data, columns)})")
    return [f"{' and '.join(found)}. Refactor keeps them, with loading 0 where an association is undefined."] * bool(
        found
    )


def unlinked_groups(data: Packed) -> str | None:
    """A sentence on groups of items that no respondent joins, if there are such."""
    if data.table.complete or len(firsts := np.unique(groups := data.table.linked_columns())) == 1:
        return None
    shown = "; ".join(named(data, groups == first) for first in firsts[:3])
    return (
        f"The items fall into {len(firsts):,} groups that no respondent links ({shown}{'; …' * (len(firsts) > 3)}), "
        "so nothing puts them on one scale. Analyse each group on its own."
    )


def first_copies(data: Packed) -> Array:
    """For each item, the first that is identical to it."""
    _, firsts, index = np.unique(data.table.patterns(False), return_index=True, return_inverse=True)
    return firsts[index]


def duplicate_items(data: Packed) -> list[str]:
    """Identical items. With no more rows than items they arise by chance, and go unmentioned."""
    (n, p), firsts = data.table.shape, first_copies(data)
    copies = np.flatnonzero(firsts != np.arange(p)).tolist() if n > p else []
    pairs = listed(((data.items[firsts[at]], data.items[at]) for at in copies), len(copies), 3)
    return [f"Items that duplicate each other: {pairs}."] * bool(copies)
