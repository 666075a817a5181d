"""The cells of a table, before any is taken for a response."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from ..core.errors import listed
from ..core.limits import check_cells
from ..core.text import printable
from ..core.types import Array, Labels

#: What statistics programs and spreadsheets write for an empty cell. "None" is absent, since it can be an answer.
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#NULL!", "<NA>", ".")
_BLANKS = frozenset(map(str.casefold, BLANKS))
_PAIRS = "yes/no true/false pass/fail passed/failed correct/incorrect right/wrong y/n t/f"
ANSWERS = {word: float(1 - at) for pair in _PAIRS.split() for at, word in enumerate(pair.split("/"))}
_NUMBER = re.compile(r"'?([-+−]?(?:\d+[.,．]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s?(%?)")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NO_ANSWER = re.compile(
    r"(i )?((do ?n.?t|do not) (know|remember|wish to \w+|want to \w+)|can.?(no)?t (say|choose)|prefer not to \w+"
    r"|(would )?rather not say|refus(ed|al)( to answer)?|declined?( to \w+)?|(not |in)applicable|does(n.?t| not) apply"
    r"|no (answer|response|opinion)|not (answered|asked|stated|reached|administered|ascertained)|missing|skipped|dk|na"
    r"|wei(ß|ss) nicht|keine angabe|no sabe|no contesta|ne sais? pas)"
)
_STEM = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


@dataclass
class Grid:
    """Numbers in one array, and text as positions in one list, so that each distinct word is handled once.

    Attributes:
        values: NaN where a cell is blank or not a number. It may be the caller's array, so nothing writes to it.
        text: For each column that has text, each cell's position in `words`, or -1.
        orders: By column name, the words of an ordered category from lowest to highest.
        others: The columns that are not items, row for row.
    """

    values: Array
    names: Labels
    rows: Labels
    text: dict[int, Array] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    set_aside: dict[str, str] = field(default_factory=dict)
    orders: dict[Any, tuple[str, ...]] = field(default_factory=dict)
    others: Grid | None = None

    def columns(self, kept: Array) -> Grid:
        if np.array_equal(kept, np.arange(len(self.names))):
            return self
        adjacent = len(kept) and (np.diff(kept) == 1).all()
        values = self.values[:, kept[0] : kept[-1] + 1] if adjacent else self.values[:, kept]
        text = {new: self.text[old] for new, old in enumerate(kept.tolist()) if old in self.text}
        return replace(self, values=values, names=[self.names[at] for at in kept.tolist()], text=text)

    def only_rows(self, kept: Array) -> Grid:
        positions = np.flatnonzero(kept).tolist()
        leading = not positions or positions[-1] == len(positions) - 1
        rows = self.rows[: len(positions)] if leading else [self.rows[at] for at in positions]
        text = {at: codes[kept] for at, codes in self.text.items()}
        return replace(
            self, values=self.values[kept], rows=rows, text=text, others=self.others and self.others.only_rows(kept)
        )

    def joined(self, other: Grid) -> Grid:
        shift = len(self.words)
        text = {len(self.names) + at: np.where(codes < 0, codes, codes + shift) for at, codes in other.text.items()}
        names, words = [*self.names, *other.names], self.words + other.words
        return Grid(np.hstack([self.values, other.values]), names, self.rows, self.text | text, words)

    def filled(self, at: int) -> Array:
        numbers = ~np.isnan(self.values[:, at])
        return numbers | (self.text[at] >= 0) if at in self.text else numbers

    def labels(self, at: int) -> list[Any]:
        """A column as written, with "" for a blank. Whole numbers stay numbers unless that would lose a digit."""
        column = self.values[:, at]
        if at not in self.text and (np.abs(column) < 2**53).all() and (column == np.floor(column)).all():
            return column.astype(np.int64).tolist()
        cells = np.array([*self.words, ""], dtype=object)[self.text.get(at, np.full(len(column), -1))]
        numbers = np.flatnonzero((cells == "") & ~np.isnan(column))
        cells[numbers] = [plain(value) for value in column[numbers].tolist()]
        return cells.tolist()

    def named(self, columns: Iterable[int]) -> str:
        positions = list(columns)
        return listed((short(self.names[at]) for at in positions), len(positions))

    def put_aside(self, reasons: dict[int, str]) -> None:
        for why in dict.fromkeys(reasons.values()):
            columns = sorted(at for at in reasons if reasons[at] == why)
            self.set_aside.update({str(self.names[at]): why for at in columns})
            self.notes.append(f"Set aside {self.named(columns)}: {why}.")


def short(label: Any) -> Any:
    return printable(label) if isinstance(label, str) else label


def plain(value: Any) -> Any:
    """3.0 as 3."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def stem(name: object) -> tuple[str, int] | None:
    """What comes before a name's last number, and that number: ("Q2_", 7) for "Q2_7r"."""
    found = _STEM.fullmatch(str(name))
    return (found[1], int(found[2][:18])) if found else None


def as_number(word: str, decimal: str | None = None) -> float:
    """NaN for other text, and for "1,234" while the decimal mark is unknown."""
    found = _NUMBER.fullmatch(word)
    if not found:
        return math.nan
    digits = found[1].replace("−", "-").replace("．", ".")
    if _THOUSANDS.fullmatch(digits) and decimal != ",":
        return float(digits.replace(",", "")) if decimal else math.nan
    return float(digits.replace(",", ".")) / (100 if found[2] else 1)


def is_blank(word: str) -> bool:
    return word.casefold() in _BLANKS


def is_no_answer(label: str) -> bool:
    """Whether a label says "Don't know", "Refused" or the like, alone or as in "8. DK/Refused"."""
    words = re.sub(r"^[\W\d]+|[\W\d]+$", "", label.casefold().replace("n/a", "na"))
    return all(_NO_ANSWER.fullmatch(part.strip()) for part in re.split(r"[/,;(]| or ", words))


def from_cells(cells: Array, decimal: str | None = None) -> tuple[Array, Array, list[str]]:
    """The numbers in an array of objects, the position of each text among the distinct words, and those words."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(cells.ravel("F"))
    except TypeError:  # lists and dicts in cells cannot be hashed
        codes, distinct = pd.factorize(np.array([str(cell) for cell in cells.ravel("F")], dtype=object))
    found = distinct.tolist()
    words = ["" if type(cell) is not str and isinstance(cell, Real | np.bool_) else str(cell).strip() for cell in found]
    numbers = [
        as_number(word, decimal) if word or isinstance(cell, str) else float(cell)
        for cell, word in zip(found, words, strict=True)
    ]
    # Words that differ only in their padding are one word.
    merged, kept = pd.factorize(np.array([None if is_blank(word) else word for word in words] + [None], dtype=object))
    codes = codes.reshape(cells.shape, order="F")
    return np.array([*numbers, np.nan])[codes], merged[codes], kept.tolist()


def from_frame(frame: Any, names: Labels, rows: Labels, decimal: str | None = None) -> Grid:
    """A pandas frame's cells."""
    check_cells(*frame.shape)
    dtypes = list(frame.dtypes)
    numeric = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    values = np.empty(frame.shape, order="F")
    if frame.shape[1] > 1000:
        numbers = frame if numeric.all() else frame.iloc[:, numeric]
        values[:, numeric] = numbers.to_numpy(dtype=float, na_value=np.nan)
    else:
        for at in np.flatnonzero(numeric).tolist():
            values[:, at] = frame.iloc[:, at].to_numpy(dtype=float, na_value=np.nan)
    grid = Grid(values, names, rows)
    for at in np.flatnonzero(~numeric).tolist():
        if getattr(dtypes[at], "ordered", False):
            grid.orders[names[at]] = tuple(str(word).strip().casefold() for word in dtypes[at].categories)
    # A float would merge neighbouring 64-bit identifiers.
    huge = np.flatnonzero(numeric & (np.abs(values[:1]) > 2**53).any(axis=0)).tolist()
    if others := np.flatnonzero(~numeric).tolist() + huge:
        cells = frame.iloc[:, others].astype(object).to_numpy(copy=True)
        for place in range(len(others) - len(huge), len(others)):
            cells[:, place] = [str(cell) for cell in cells[:, place]]
        values[:, others], codes, grid.words = from_cells(cells, decimal)
        grid.text = {at: codes[:, place] for place, at in enumerate(others) if (codes[:, place] >= 0).any()}
    return grid
