"""Item parameters that are held fixed, and the categories that they belong to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.arrays import real
from ..core.errors import DataError, OptionError
from ..core.types import Array, Labels
from ..data.categories import Categorical


def _parameters(item: Any, given: Mapping[Any, Any], unit_slopes: bool) -> dict[str, float]:
    """One item's values under the names that estimation uses."""
    found = {}
    for name, value in given.items():
        if not re.fullmatch(r"a1|d\d*|ak\d+|g|logit_g|difficulty|lowest|highest", known := str(name).lower()):
            raise OptionError(f"anchors gives {name!r} for {item!r}. Use the columns of items: a1, d or d1…, g, ak1….")
        if not np.isnan(number := real("anchors", value)):
            found["d1" if known == "d" else known] = float(number)
    if (guessing := found.pop("g", None)) is not None:
        if not 0 < guessing < 1:
            raise OptionError(f"anchors gives g={guessing:g} for {item!r}. Give a chance between 0 and 1.")
        found.setdefault("logit_g", np.log(guessing / (1 - guessing)))
    if (difficulty := found.pop("difficulty", None)) is not None and "d1" not in found:
        if "a1" not in found and not unit_slopes:
            raise OptionError(f"A difficulty fixes {item!r} only with its slope. Give a1 too, or give d.")
        found["d1"] = -difficulty * found.get("a1", 1)
    return found


def anchors_of(given: Any, items: Labels, unit_slopes: bool) -> dict[str, Array]:
    """From a table like `items`, or a dict of each item's parameters. Items that the data lack are passed over."""
    if given is None:
        return {}
    table = given.to_dict("index") if hasattr(given, "loc") else given
    if not isinstance(table, Mapping) or not all(isinstance(own, Mapping) for own in table.values()):
        raise OptionError(
            "anchors must be rows of an earlier fit's items, or a dict such as {'q1': {'a1': 1.2, 'd': 0.4}}."
        )
    places = {str(item): at for at, item in enumerate(items)}
    found: dict[str, Array] = defaultdict(lambda: np.full(len(items), np.nan))
    for item, own in table.items():
        for name, value in _parameters(item, own, unit_slopes).items() if str(item) in places else ():
            found[name][places[str(item)]] = value
    if not np.isfinite(found.get("d1", np.nan)).any() or any(np.isinf(own).any() for own in found.values()):
        raise OptionError(
            "anchors must give finite values, with an intercept (d or d1) for at least one item in the data."
        )
    return dict(found)


def anchored_categories(anchors: dict[str, Array], table: Categorical, items: Labels) -> dict[int, Array]:
    """The values that each anchored item's intercepts stand for, even those that these respondents never chose."""
    none, found = np.full(len(items), np.nan), {}
    sizes = 1 + np.sum([np.isfinite(own) for name, own in anchors.items() if name[0] == "d"], axis=0)
    for at in np.flatnonzero(np.isfinite(anchors.get("d1", none))).tolist():
        seen, low, high = (
            table.levels[table.used[at]],
            anchors.get("lowest", none)[at],
            anchors.get("highest", none)[at],
        )
        if np.isnan(low + high):
            fitting = [
                own for own in (seen, table.levels) if len(own) == sizes[at] or (own is seen and len(own) > sizes[at])
            ]
        else:
            even = np.linspace(low, high, sizes[at])
            fitting = [
                own
                for own in (seen, even)
                if (len(own), own[0], own[-1]) == (sizes[at], low, high) and np.isin(seen, own).all()
            ]
        if not fitting:
            span = "" if np.isnan(low + high) else f" from {low:g} to {high:g}"
            raise DataError(
                f"{items[at]!r} is anchored with {sizes[at]} categories{span}, which does not match its responses "
                f"{', '.join(map('{:g}'.format, seen))}. Recode it, or leave it out of the anchors."
            )
        found[at] = fitting[0]
    return found
