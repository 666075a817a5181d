"""The data sets of a study: their names, groups and fingerprints."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import OptionError

SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet", ".sav", ".dta")


def in_folder(folder: Path) -> dict[str, Path]:
    """The tables at any depth, named by their path within `folder`."""
    if not folder.is_dir():
        raise OptionError(f"{folder} is not a folder. Give one that holds the data files.")
    found = {
        path.relative_to(folder).as_posix(): path.resolve() for path in sorted(folder.rglob("*")) if path.is_file()
    }
    hidden = (".", "~$")
    return {
        name: path
        for name, path in found.items()
        if name.lower().removesuffix(".gz").endswith(SUFFIXES)
        and not any(part.startswith(hidden) for part in name.split("/"))
    }


def named(datasets: Any) -> dict[str, Any]:
    if isinstance(datasets, (str, PathLike)):
        pairs: list[tuple[Any, Any]] = list(in_folder(Path(datasets)).items())
    elif isinstance(datasets, Mapping):
        pairs = list(datasets.items())
    elif hasattr(datasets, "__iter__") and getattr(datasets, "ndim", len(getattr(datasets, "shape", ""))) != 2:
        pairs = [(one if isinstance(one, (str, PathLike)) else at, one) for at, one in enumerate(datasets)]
    else:
        raise OptionError("datasets is one table or value. Give a folder, a list of tables, or a dict of them by name.")
    if not pairs:
        raise OptionError(f"There are no data sets. A folder is searched for {', '.join(SUFFIXES)}.")
    name, count = Counter(str(name) for name, _ in pairs).most_common(1)[0]
    if count > 1:
        raise OptionError(f"{count} data sets are named {name!r}. Give each its own name.")
    # Workers may have another working folder.
    return {str(name): Path(one).resolve() if isinstance(one, (str, PathLike)) else one for name, one in pairs}


def fingerprint(source: Any) -> str:
    """Changes when the data do, so that a checkpoint never answers for other data."""
    if not isinstance(source, Path):
        import joblib

        try:
            # A function pickles as its name alone.
            code = getattr(getattr(source, "func", source), "__code__", None)
            body = code and (code.co_code, code.co_names, [c for c in code.co_consts if type(c) is not type(code)])
            return joblib.hash((source, body))
        except Exception as error:
            raise OptionError(
                f"A checkpoint cannot identify {source!r}. Use functools.partial, not a lambda."
            ) from error
    try:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # reading it fails too, and that is recorded
