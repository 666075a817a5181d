"""Optional dependencies."""

from importlib import import_module
from typing import Any

from .errors import OptionError


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise OptionError(f"{purpose} needs {package}. Install it, or refactor-rs with its [{extra}] extra.") from error
