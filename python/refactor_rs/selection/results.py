"""What every method of choosing items returns, and their comparison."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import tables
from ..core.errors import OptionError
from ..core.results import Reported, result
from ..core.types import Array, Labels
from .subsamples import KEPT, REASONS

if TYPE_CHECKING:
    import pandas as pd


@result
class Selection(Reported):
    """The items and factors that survived in most subsamples.

    Attributes:
        items: The items of the recommended model, in the data's order.
        factors: Its number of factors; 0 if too few items survived.
        model: Its text, which `cfa` accepts.
        candidates: All the items that took part.
        chosen: Splits by `candidates`: whether the item was retained.
        counts: Each split's final number of factors; 0 if it failed.
        fitted: How many models the search fitted.
        spread: The columns of `fits`, `loadings`, `correlations` and `held_out`.
    """

    _topic = "selection"
    _exported = ("item_columns", "factor_shares", "replicability", "jaccard", "failed")

    method: str
    items: Labels
    factors: int
    model: str
    candidates: Labels
    chosen: Array
    counts: Array
    cut: float
    estimator: str
    gaps: bool
    n: int
    training: int
    settings: dict[str, Any]
    fitted: int
    spread: dict[str, dict[str, Array]]
    seed: int
    notes: tuple[str, ...]
    _fates: Array

    @property
    def failed(self) -> int:
        """Failed splits stay in every denominator."""
        return int((self.counts == 0).sum())

    @cached_property
    def item_columns(self) -> dict[str, Array]:
        shares = {reason: (self._fates == at).mean(axis=0) for at, reason in enumerate(REASONS)}
        kept = set(self.items)
        about = {"item": tables.labels(self.candidates), "kept": np.array([item in kept for item in self.candidates])}
        return about | {"retention": (self._fates == KEPT).mean(axis=0)} | shares

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each item: whether it is `kept`, its `retention`, and its `reasons`."""
        return tables.frame(self.item_columns).set_index("item")

    @property
    def retention(self) -> pd.Series[float]:
        """The share of splits that retained each item."""
        return self.table["retention"]

    @property
    def reasons(self) -> pd.DataFrame:
        """The share of splits that removed each item for each reason. With `retention`, a row sums to 1."""
        return self.table[list(REASONS)]

    @property
    def factor_shares(self) -> dict[int, float]:
        """The distribution of the final number of factors, with 0 for a failed split."""
        return {count: splits / len(self.counts) for count, splits in sorted(Counter(self.counts.tolist()).items())}

    @property
    def replicability(self) -> float:
        """The share of splits that ended with the commonest number of factors."""
        return max((share for count, share in self.factor_shares.items() if count), default=0.0)

    @cached_property
    def jaccard(self) -> float:
        """The mean overlap of two splits' items: those in both over those in either. A failed split shares none."""
        sets, copies = np.unique(self.chosen, axis=0, return_counts=True)
        both, sizes = sets.astype(float) @ sets.T, sets.sum(axis=1)
        overlap = both / np.maximum(sizes + sizes[:, None] - both, 1)
        return float(
            (copies @ overlap @ copies - copies @ overlap.diagonal()) / (len(self.chosen) * (len(self.chosen) - 1))
        )

    @cached_property
    def sets(self) -> pd.DataFrame:
        """Each distinct set of retained items with its `share` of splits, commonest first."""
        found = Counter(tuple(self.candidates[at] for at in np.flatnonzero(row).tolist()) for row in self.chosen)
        members, splits = zip(*found.most_common(), strict=True)
        return tables.frame(
            {
                "items": tables.labels(members),
                "size": np.array(list(map(len, members))),
                "share": np.array(splits) / len(self.chosen),
            }
        )

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The share of splits that retained both of two items."""
        import pandas as pd

        return pd.DataFrame(
            self.chosen.T.astype(float) @ self.chosen / len(self.chosen), list(self.candidates), list(self.candidates)
        )

    def _spread(self, name: str) -> pd.DataFrame:
        return tables.frame(self.spread.get(name, {}))

    @property
    def fits(self) -> pd.DataFrame:
        """The recommended model's fit over splits: an EFA on each training set, and a CFA on each validation set."""
        return self._spread("fits")

    @property
    def loadings(self) -> pd.DataFrame:
        """Each item's standardised loading on its factor over splits: mean, SD, and the middle 95%."""
        return self._spread("loadings")

    @property
    def correlations(self) -> pd.DataFrame:
        """The same for the factors' correlations."""
        return self._spread("correlations")

    @property
    def held_out(self) -> pd.DataFrame:
        """Verifactor's isotonic R² for each factor of four or more items and for the whole model, and its baseline."""
        return self._spread("held_out")


@result
class SelectionComparison(Reported):
    """Methods side by side.

    Attributes:
        columns: The columns of `table`, with a row for each method.
        item_columns: The columns of `retention`.
    """

    _topic = "selection"

    columns: dict[str, Array]
    item_columns: dict[str, Array]
    models: dict[str, str]
    notes: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each method's items, factors, stability, failed splits, and mean fit on the validation sets."""
        return tables.frame(self.columns)

    @cached_property
    def retention(self) -> pd.DataFrame:
        """Items by methods."""
        return tables.frame(self.item_columns).set_index("item")


def compare_selections(*selections: Selection, **named: Selection) -> SelectionComparison:
    """Set results of `select` on the same items side by side. With one seed, they share their subsamples."""
    given = [*selections, *named.values()]
    if not given or not all(
        isinstance(own, Selection) and tuple(own.candidates) == tuple(given[0].candidates) for own in given
    ):
        raise OptionError("Give one or more results of rf.select or rf.rfas on the same items.")
    methods = [own.method for own in selections]
    labels = [*(name if methods.count(name) == 1 else f"{name} {at}" for at, name in enumerate(methods, 1)), *named]
    columns = {"method": tables.labels(labels), "items": np.array([len(own.items) for own in given])}
    columns |= {
        name: np.array([getattr(own, name) for own in given])
        for name in ("factors", "replicability", "jaccard", "failed")
    }
    means = np.array([own.spread["fits"]["mean"][4:] if own.factors else np.full(4, np.nan) for own in given])
    columns |= dict(zip(("cfi", "tli", "rmsea", "srmr"), means.T, strict=True))
    retention = {label: own.item_columns["retention"] for label, own in zip(labels, given, strict=True)}
    shared = set(given[0].notes).intersection(*(own.notes for own in given))
    notes = [note for note in given[0].notes if note in shared]
    notes += [
        f"{label}: {note}" for label, own in zip(labels, given, strict=True) for note in own.notes if note not in shared
    ]
    if len({(own.n, own.training, own.seed, len(own.counts)) for own in given}) > 1:
        notes.append(
            "The methods did not share their splits: their data, training share, seed or number of splits differ."
        )
    models = {label: own.model for label, own in zip(labels, given, strict=True)}
    return SelectionComparison(columns, {"item": given[0].item_columns["item"], **retention}, models, tuple(notes))
