"""Tables held as columns of arrays, so that pandas loads only when a frame is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import text
from .results import Result, result
from .types import Array

if TYPE_CHECKING:
    import pandas as pd

_LONGEST = 60


class Table(NamedTuple):
    """Cells ready to be shown."""

    header: Sequence[str]
    rows: list[list[object]]
    #: The columns that hold text.
    left: Sequence[int] = (0,)

    def as_text(self, most: int = _LONGEST) -> str:
        rows = (
            [text.printable(cell, 60) if at in self.left else cell for at, cell in enumerate(row)]
            for row in self.rows[:most]
        )
        more = f"\n… and {len(self.rows) - most:,} more rows." * (len(self.rows) > most)
        return text.table([text.printable(name) for name in self.header], rows, self.left) + more


def frame(columns: dict[str, Array]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns).infer_objects()


def by_respondent(respondents: Sequence[Any], names: Sequence[str], values: Array) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(values, pd.Index(respondents, name="respondent", tupleize_cols=False), list(names))


def labels(values: Sequence[Any]) -> Array:
    """A column of labels, which may be tuples."""
    return np.fromiter(values, object, len(values))


def shown(columns: dict[str, Array], rows: Array | slice = slice(None)) -> Table:
    """Counts that are floats only because some are undefined lose their decimals."""

    def cells(name: str, column: Array) -> list[Any]:
        if column.dtype.kind == "f" and name.startswith("df"):
            return [text.number(value, 0) for value in column.tolist()]
        return column.tolist()

    body = zip(*(cells(name, column[rows]) for name, column in columns.items()), strict=True)
    return Table(
        list(columns), list(map(list, body)), [at for at, own in enumerate(columns.values()) if own.dtype == object]
    )


@result
class Tabular(Result):
    """A result that is one table."""

    columns: dict[str, Array]
    notes: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        return frame(self.columns)

    def summary(self) -> str:
        return text.with_notes(shown(self.columns).as_text(), self.notes)
