"""The base of all results."""

import dataclasses
import math
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

#: The version of the layout that `to_dict` writes.
FORMAT_VERSION = 1

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, eq_default=False)
def result(cls: type[_T]) -> type[_T]:
    """Makes a frozen dataclass that keeps the base's way of printing."""
    return dataclasses.dataclass(frozen=True, repr=False, eq=False)(cls)


class Result:
    """Prints as its summary, and turns into plain data."""

    #: Properties that `to_dict` writes beside the public fields.
    _exported: ClassVar[tuple[str, ...]] = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def summary(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary()

    def to_dict(self) -> dict[str, Any]:
        """Lists, numbers and text that `json.dumps` accepts. An undefined number is `None`."""
        return {"version": FORMAT_VERSION, **plain(self)}


class Reported(Result):
    """A result that a module of `report` describes, for the terminal and for a page.

    That module is found by name when first needed, which keeps the layers below `report` free of it.
    """

    _topic: ClassVar[str]

    def _reporter(self, name: str) -> Any:
        return import_module(f"..report.{name}", __package__)

    def summary(self) -> str:
        return str(self._reporter("document").as_text(self._reporter(self._topic).describe(self)))

    def to_html(self, path: str | PathLike[str] | None = None, title: str | None = None) -> str:
        """One self-contained page, written to `path` if that is given. Needs the `report` extra."""
        topic = self._reporter(self._topic)
        return str(self._reporter("document").as_page(topic.describe(self), title or topic.TITLE, path))

    def _repr_html_(self) -> Any:
        return self._reporter("page").for_notebook(self.to_html)


def plain(value: Any) -> Any:
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, (np.ndarray, np.generic)):
        return plain(value.tolist())
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in (*names, *getattr(value, "_exported", ()))}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    return str(value)
