"""Columns that describe a respondent instead of holding a response."""

import re
from collections.abc import Container

import numpy as np

from ..core.types import Array
from .grid import Grid

ID, ROW_NUMBER = "an identifier", "row numbers"
_DEMOGRAPHIC, _TIME, _TOTAL = "demographic", "a time or duration", "a total"
_WHO = "(respondent|participant|subject|subj|person|student|user|case|examinee|candidate|patient|child|worker|model)"
#: Whole names, in lower case with only their letters and digits.
_NAMES = {
    ID: rf"{_WHO}(id|no|nr|num|number|code|name)?|(response|record|session|prolificp|[psu]|uu)?id"
    r"|id(no|num|number|code)|(first|last|full|sur)?name|email(address)?|agent|system|llm|caseno|serial",
    ROW_NUMBER: r"unnamed0|index|idx|row(names?|id|no|num|number)?",
    "an age": rf"{_WHO}?age(in)?(y|yrs?|years?|mo|months?|group|band|cat|category|range)?|edad|alter|idade"
    r"|(what(is|s))?yourage|howoldareyou|birth(year|date)|(year|date)ofbirth|dob|yob",
    _DEMOGRAPHIC: rf"({_WHO}|(what(is|s))?your)?(gender|sex|race|ethnicity|nationality)|female|male|g[eé]nero|sexo"
    r"|geschlecht|[mf]?edu|educ|education(level)?|country|region|language|marital(status)?|income|occupation|religion"
    r"|school|grade|class|group|condition|cohort|site|wave|treat(ment)?|zip(code)?|postcode",
    _TIME: r"(start|end|submit|recorded|completion|response|total|elapsed|reaction)?(date|time|timestamp|duration)"
    r"(in)?(s|secs?|seconds|ms|mins?|minutes|taken|spent|elapsed)?|rt|year|(created|updated|submitted)(at|on)"
    r"|.*(firstclick|lastclick|pagesubmit|clickcount)",
    "a survey tool's record": r"status|progress|finished|consent|ipaddress|recipient(lastname|firstname|email)"
    r"|external(data)?reference|(location)?(latitude|longitude)|distributionchannel|userlanguage|collectorid"
    r"|lastpage|startlanguage|qrecaptchascore|(sampling|survey)weights?",
    _TOTAL: r"(total|sum|mean|average|raw)(score)?|avg|score|rank",
}
_BY_NAME = re.compile("|".join(f"(?P<r{at}>{pattern})" for at, pattern in enumerate(_NAMES.values())))
#: Words within a name. They count only if the column's values are unlike the items' too.
_HINTS = {
    **dict.fromkeys(["age", "years", "birth"], "an age"),
    **dict.fromkeys(["time", "duration", "rt", "seconds", "ms", "latency", "date", "timestamp"], _TIME),
    **dict.fromkeys(["total", "sum", "mean", "average", "avg", "score", "accuracy"], _TOTAL),
}
_HAS_HINT = re.compile("|".join(["id", *_HINTS]), re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def squeezed(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


def role(name: object) -> str | None:
    """Why a column of this name is not an item, if it is not."""
    found = _BY_NAME.fullmatch(squeezed(name))
    return list(_NAMES)[int(str(found.lastgroup)[1:])] if found else None


def _rating_top(values: Array) -> float | None:
    """About the highest response, if a sample of the table is mostly small whole numbers."""
    sample = values[:: len(values) // 300 + 1, :: values.shape[1] // 300 + 1].astype(float)
    filled = ~np.isnan(sample)
    small = (np.abs(sample) <= 10) & (sample == np.floor(sample))
    rated = small.sum(axis=0) > filled.sum(axis=0) * 0.6
    if rated.sum() < max(2, filled.any(axis=0).sum() / 3):
        return None
    tops = np.where(small, sample, 0)[:, rated].max(axis=0)
    # Subtest scores can be small too, but each has a maximum of its own.
    return None if len(sample) >= 30 and len(np.unique(tops)) == len(tops) else float(np.median(tops))


def non_items(grid: Grid) -> dict[int, str]:
    """The columns that their names or values show not to be items, each with the reason."""
    values, found = grid.values, {}
    top = _rating_top(values)
    for at, name in enumerate(() if isinstance(grid.names, range) else grid.names):
        why = role(name)
        if not why and name != "" and not _HAS_HINT.search(str(name)):
            continue
        column = values[:, at][~np.isnan(values[:, at])].astype(float)
        fractional = bool(len(column)) and (column != np.floor(column)).mean() > 0.5
        words = [word.lower() for word in _WORD.findall(str(name))]
        if why:
            # RACE is also a benchmark, and income a measurement.
            if not (why == _DEMOGRAPHIC and fractional and top is None):
                found[at] = why
        elif name == "":
            if at == 0 and len(set(grid.labels(at))) == len(values):
                found[at] = ID if at in grid.text else ROW_NUMBER
        elif words[-1:] == ["id"] and len(words) <= 3 and (at in grid.text or column.max(initial=0) > 1):
            found[at] = ID
        elif top is not None and len(column) and (fractional or np.median(column) > top + 1):
            found.update((at, _HINTS[word]) for word in reversed(words) if word in _HINTS)
    return _serial_numbers(values, top) | found


def _serial_numbers(values: Array, top: float | None) -> dict[int, str]:
    """Whole numbers that never repeat, and either count the rows or dwarf the responses."""
    n, p = values.shape
    if n < 4 or p < 3 or values.dtype == bool:
        return {}
    head = np.sort(values[:40], axis=0)
    candidates = np.flatnonzero((head[1:] > head[:-1]).all(axis=0) & (head == np.floor(head)).all(axis=0))
    columns = values[:, candidates].astype(float)
    counts = (np.diff(columns, axis=0) == 1).all(axis=0) & (n >= 10 or (top is not None and n > top + 1))
    apart = (np.diff(np.sort(columns, axis=0), axis=0) >= 1).all(axis=0)
    large = np.median(columns, axis=0) > max(10, top) if top is not None and len(candidates) else False
    rising = (candidates == 0) & (n >= 20) & (np.diff(columns, axis=0) > 0).all(axis=0)
    marked = counts | (apart & large) | rising
    return dict.fromkeys(candidates[marked].tolist(), ID) if marked.sum() <= min(3, p / 2) else {}


def label_column(grid: Grid, reasons: dict[int, str], answers: Container[str]) -> int | None:
    """The column that best names the rows: a distinct identifier, else leading text, else any identifier."""
    identifiers = sorted(at for at, why in reasons.items() if why == ID and grid.filled(at).any())
    first = next((at for at in range(len(grid.names)) if reasons.get(at) != ROW_NUMBER and grid.filled(at).any()), -1)
    worded = first in grid.text and first not in reasons and np.isnan(grid.values[:, first]).mean() > 0.5
    worded = worded and grid.words[grid.text[first].max()].casefold() not in answers
    # Names do not turn up in other columns, as answers do.
    beside = [codes[:200] for at, codes in grid.text.items() if at != first][:20]
    worded = worded and not (beside and np.isin(grid.text[first][:200], beside).mean() > 0.5)
    for at in identifiers + [first] * bool(worded):
        cells = np.where(grid.text[at] >= 0, grid.text[at], -2 - grid.values[:, at]) if at in grid.text else None
        if len(np.unique(grid.values[:, at] if cells is None else cells)) == len(grid.values):
            return at
    return next(iter(identifiers + [at for at, why in reasons.items() if why == ROW_NUMBER]), None)
