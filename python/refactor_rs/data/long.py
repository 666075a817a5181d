"""Tables with a row for each response, and tables with a row for each item."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import DataError, OptionError, counted, listed
from ..core.limits import check_cells, empty_matrix
from ..core.types import Array, Labels
from .grid import Grid, as_number, plain, short, stem
from .roles import squeezed
from .selection import one_column

REPEATS = ("first", "last", "mean", "min", "max")
#: The customary names of the respondent, item and response columns, best first.
_CUSTOMARY = (
    "id subjectid respondentid participantid personid studentid userid modelid subject respondent participant person "
    "student user model modelname agent",
    "item itemid itemname questionid taskid instanceid exampleid problemid docid question task problem variable",
    "resp correct iscorrect response score resolved passed pass pass1 success result outcome answer rating value",
)


def long_columns(names: Labels, given: list[Any]) -> list[int] | None:
    """The positions of the respondent, item and response columns. `given` has none, the first or all three."""
    if len(given) == 3:
        chosen = [one_column("long", name, names) for name in given]
        if len(set(chosen)) < 3:
            raise OptionError("long= (--long) names one column twice. Give the respondent, item and response columns.")
        return chosen
    if isinstance(names, range) or len(names) > 200:
        return None
    known = {squeezed(name): at for at, name in enumerate(names)}
    found = [next((known[name] for name in usual.split() if name in known), -1) for usual in _CUSTOMARY]
    if given:
        found[0] = one_column("id", given[0], names)
    return found if -1 not in found and len(set(found)) == 3 else None


def label_columns(names: Labels, given: list[Any]) -> list[int]:
    """The columns to read as text, since items 1.1 and 1.10 differ."""
    return (long_columns(names, given) or [])[:2]


def one_wave(grid: Grid, wave: Any) -> Grid:
    if (at := _wave_column(grid)) is None:
        raise OptionError("wave= (--wave) needs a column named wave, occasion, timepoint or session.")
    codes, waves = _coded(grid, at)
    wanted = [code for code, label in enumerate(waves) if str(wave) == str(label) or as_number(str(wave)) == label]
    if not wanted:
        raise OptionError(f"There is no wave {wave!r}. Pass wave= (--wave) one of {listed(waves, len(waves))}.")
    kept = codes == wanted[0]
    grid.notes.append(f"Kept wave {wave}, and set aside {counted(int((~kept).sum()), 'row')} of other waves.")
    return grid.only_rows(kept)


def _wave_column(grid: Grid) -> int | None:
    names = [squeezed(name) for name in grid.names]
    return next((names.index(name) for name in ("wave", "occasion", "timepoint", "session") if name in names), None)


def _coded(grid: Grid, at: int) -> tuple[Array, list[Any]]:
    """Each row's position among a column's distinct labels, in order of appearance; -1 for a blank."""
    import pandas as pd

    column, words = grid.values[:, at], grid.text.get(at)
    if words is None:
        codes, numbers = pd.factorize(column)
        return codes, [plain(number) for number in numbers.tolist()]
    if ((words < 0) & ~np.isnan(column)).any():
        codes, mixed = pd.factorize(np.array([str(label) or None for label in grid.labels(at)], dtype=object))
        return codes, mixed.tolist()
    codes, found = pd.factorize(np.where(words < 0, np.nan, words))
    labels = [grid.words[int(code)] for code in found.tolist()]
    whole = all(label.isascii() and label.isdigit() and (label[0] != "0" or label == "0") for label in labels)
    return codes, [int(label) for label in labels] if whole else labels


def _item_order(names: list[str]) -> Array:
    """Order of appearance, but q2 before q10 whichever comes first, so that ranges work on shuffled rows."""
    parts = [found if (found := stem(name)) and name[-1].isdigit() else (name, 0) for name in names]
    firsts: dict[str, int] = {}
    keys = [(firsts.setdefault(start, at), number) for at, (start, number) in enumerate(parts)]
    return np.array(sorted(range(len(names)), key=keys.__getitem__))


def pivoted(
    grid: Grid, columns: list[int], repeats: str | None, prepare: Callable[[Grid, Array, list[str]], Grid]
) -> Grid:
    """`prepare` gets the response column, each row's item and the item names, before any repeats are combined."""
    (person, people), (item, labels) = _coded(grid, columns[0]), _coded(grid, columns[1])
    for at, codes in zip(columns, (person, item), strict=False):
        if blank := int((codes < 0).sum()):
            raise DataError(
                f"{grid.names[at]!r} is blank in {counted(blank, 'row')}, first in row {np.argmax(codes < 0) + 1:,} "
                "of the data. Fill in or remove those rows."
            )
    check_cells(len(people), len(labels))
    order = _item_order(names := [str(label) for label in labels])
    item, names = np.argsort(order)[item], [names[at] for at in order.tolist()]
    who, what, answer = (short(grid.names[at]) for at in columns)
    grid.notes.append(f"Read a long table, with respondents in {who!r}, items in {what!r} and responses in {answer!r}.")
    unused = [at for at, name in enumerate(grid.names) if at not in columns and name != ""]
    grid.put_aside(dict.fromkeys(unused, "not the respondent, item or response"))
    answers = prepare(grid.columns(np.array(columns[2:])), item, names)
    rows = np.flatnonzero(answers.filled(0))
    cells = person[rows] * len(names) + item[rows]
    values = empty_matrix(len(people), len(names), "The wide table", "Use a sample of the respondents or items.")
    flat = values.reshape(-1)
    flat.fill(np.nan)
    flat[cells] = 0
    if surplus := len(cells) - np.count_nonzero(flat == 0):
        ordered = np.argsort(cells, kind="stable")
        cells, rows = cells[ordered], rows[ordered]
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        sizes = np.diff(starts, append=len(cells))
        pairs = counted(int((sizes > 1).sum()), "respondent-item pair")
        if repeats is None:
            row, column = divmod(int(cells[starts[np.argmax(sizes > 1)]]), len(names))
            raise DataError(
                f"There is more than one response for {pairs} ({counted(int(surplus), 'extra row')}), such as "
                f"{people[row]!r} on {short(names[column])!r}. {_remedies(grid, unused)}"
            )
        grid.notes.append(f"Took the {repeats} of the repeated responses for {pairs}.")
        cells = cells[starts]
        if repeats not in ("first", "last"):
            combined = {"mean": np.add, "min": np.minimum, "max": np.maximum}[repeats].reduceat
            flat[cells] = combined(answers.values[rows, 0].astype(float), starts) / (sizes if repeats == "mean" else 1)
            return replace(grid, values=values, names=names, rows=people, text={})
        rows = rows[starts if repeats == "first" else starts + sizes - 1]
    flat[cells] = answers.values[rows, 0]
    text = {}
    if answers.text:
        words = np.full(values.shape, -1, dtype=np.int32)
        words.reshape(-1)[cells] = answers.text[0][rows]
        text = _by_column(words)
    return replace(grid, values=values, names=names, rows=people, text=text)


def _remedies(grid: Grid, unused: list[int]) -> str:
    ways = [
        f"combine them with repeats='mean' (--repeats mean), or {', '.join(rule for rule in REPEATS if rule != 'mean')}"
    ]
    if (at := _wave_column(grid)) is not None and len(waves := _coded(grid, at)[1]) > 1:
        ways.insert(
            0, f"choose one of the waves {listed(waves, len(waves))} with wave={waves[0]!r} (--wave {waves[0]})"
        )
    if any(grid.names[at] == "rater" for at in unused):
        ways.append("take the raters as respondents with id='rater' (--id rater)")
    return f"You can {'; or '.join(ways)}."


def _by_column(words: Array) -> dict[int, Array]:
    return {at: words[:, at] for at in np.flatnonzero((words >= 0).any(axis=0)).tolist()}


def transposed(grid: Grid) -> Grid:
    text = {}
    if grid.text:
        words = np.full(grid.values.shape, -1, dtype=np.int32)
        for at, codes in grid.text.items():
            words[:, at] = codes
        text = _by_column(words.T)
    grid.notes.append("Transposed the table: its rows are the items.")
    return replace(grid, values=grid.values.T, names=grid.rows, rows=grid.names, text=text)
