"""Checks of arguments, each with a message that gives the remedy."""

import operator
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .errors import OptionError
from .types import Seed


def suggestion(value: object, known: Collection[str]) -> str:
    """A "Did you mean" for the nearest known name, if any is near."""
    from difflib import get_close_matches

    by_case = {name.casefold(): name for name in known}
    near = get_close_matches(str(value).casefold(), by_case, n=1)
    return f" Did you mean {by_case[near[0]]!r}?" if near else ""


def one_of(argument: str, value: object, known: Collection[str]) -> str:
    if isinstance(value, str) and value in known:
        return value
    raise OptionError(f"{argument}={value!r} is not known.{suggestion(value, known)} Use one of: {', '.join(known)}.")


def method_and_data(method: Any, data: Any, known: Sequence[str]) -> tuple[str, Any]:
    """Of a call to `scores`, where new data may stand first. The first `known` method is the default."""
    if not isinstance(method, str):
        method, data = known[0] if data is None else data, method
    return one_of("method", method.lower() if isinstance(method, str) else method, known), data


def whole(argument: str, value: Any, least: int, most: int | None = None) -> int:
    number = operator.index(value) if hasattr(value, "__index__") and np.ndim(value) == 0 else None
    if number is None or isinstance(value, bool) or number < least or (most is not None and number > most):
        span = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise OptionError(f"{argument}={value!r} is not accepted. Give a whole number, {span}.")
    return number


def resolve_seed(seed: Seed) -> int:
    """The number that reproduces a run: `seed` itself, or one drawn from a generator or the system."""
    if seed is None or hasattr(seed, "bit_generator"):
        return int(np.random.default_rng(seed).integers(2**32))
    return whole("seed", seed, 0, 2**64 - 1)
