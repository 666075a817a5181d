"""The one family of exceptions."""

from collections.abc import Iterable
from itertools import islice


class RefactorError(ValueError):
    """Any input that refactor_rs cannot use."""


class DataError(RefactorError):
    """The data cannot be read or analysed as given."""


class OptionError(RefactorError):
    """An argument has a value that is not accepted."""


class ModelError(RefactorError):
    """A model's text cannot be read, or the model is not identified."""


class ConvergenceError(RefactorError):
    """An estimate did not settle."""


class SizeError(RefactorError):
    """The job is past a stated limit, or would not fit in memory."""


def listed(names: Iterable[object], count: int, most: int = 8) -> str:
    """The first few of `count` names, for a message."""
    shown = ", ".join(repr(name) if isinstance(name, str) else str(name) for name in islice(names, most))
    return shown if count <= most else f"{shown} and {count - most:,} more"


def counted(count: int, noun: str) -> str:
    """Such as "1 item" or "1,200 items"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
