"""Is one score justified? Refactor and Verifactor analysis on Rust kernels."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._kernels import __version__ as __version__

if TYPE_CHECKING:
    from .api import *  # noqa: F403
    from .report import plots as plots
    from .studies import simulate as simulate
    from .studies import summaries as summaries

_SUBMODULES = {
    "plots": ".report.plots",
    "reference": ".reference",
    "simulate": ".studies.simulate",
    "summaries": ".studies.summaries",
}


@cache
def _homes() -> dict[str, tuple[str, str]]:
    """Each public name's module and name there, read from api.py without running it."""
    lines = ast.parse(Path(__file__).with_name("api.py").read_text("utf-8")).body
    imports = (line for line in lines if isinstance(line, ast.ImportFrom))
    return {own.asname or own.name: (f".{line.module}", own.name) for line in imports for own in line.names}


def __getattr__(name: str) -> Any:
    # A name loads only its own module, so that one call does not pay for the whole library.
    if name in _SUBMODULES:
        return import_module(_SUBMODULES[name], __name__)
    if name == "__all__":
        return sorted(_homes())
    if not name.startswith("_") and name in _homes():
        module, own = _homes()[name]
        return globals().setdefault(name, getattr(import_module(module, __name__), own))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_homes(), *_SUBMODULES, "__version__"])
