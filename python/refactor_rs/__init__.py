"""Is one score justified? Refactor and Verifactor analysis on Rust kernels."""

from importlib import import_module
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


def __getattr__(name: str) -> Any:
    # Everything loads on first use, so that the import itself costs next to nothing.
    if name in _SUBMODULES:
        return import_module(_SUBMODULES[name], __name__)
    if name == "__all__" or not name.startswith("_"):
        api = import_module(".api", __name__)
        if name == "__all__" or name in api.__all__:
            return globals().setdefault(name, getattr(api, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__getattr__("__all__"), *_SUBMODULES, "__version__"])
