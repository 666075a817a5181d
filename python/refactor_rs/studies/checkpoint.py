"""A study's finished work, one JSON line at a time, so that a killed run resumes."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import OptionError

FORMAT, VERSION = "refactor-rs study", 1

#: (data set, its fingerprint, resample)
Key = tuple[str, str, int]
Rows = list[dict[str, Any]]


class Checkpoint:
    """The first line holds the format and the settings, and each other line one task's rows."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path = path
        self.done: dict[Key, Rows] = {}
        header = {"format": FORMAT, "version": VERSION, "settings": settings}
        try:
            content = path.read_bytes() if path.exists() else b""
            if content:
                self._load(content, header)
            else:
                self._append(header)
        except OSError as error:
            raise OptionError(f"Cannot use the checkpoint {path}: {error.strerror}. Choose another path.") from None

    def _load(self, content: bytes, header: dict[str, Any]) -> None:
        first, *entries = map(_parsed, content.split(b"\n"))
        if first.get("format") != FORMAT or first.get("version") != VERSION:
            raise OptionError(f"{self.path} is not a study checkpoint that this version reads. Choose another path.")
        if changed := [name for name, value in header["settings"].items() if first["settings"].get(name) != value]:
            raise OptionError(
                f"The checkpoint {self.path} was made with {changed[0]}={first['settings'].get(changed[0])!r}, "
                f"not {header['settings'][changed[0]]!r}. Use those settings, or delete it or choose another path."
            )
        self.done = {tuple(entry["task"]): entry["rows"] for entry in entries if "rows" in entry}

    def add(self, key: Key, rows: Rows) -> None:
        self._append({"task": key, "rows": rows}, "\n")

    def _append(self, entry: dict[str, Any], start: str = "") -> None:
        # The line break comes first, so that a line which a kill cut short spoils no later one.
        with self.path.open("a", encoding="utf-8") as file:
            file.write(start + json.dumps(entry))


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except ValueError:
        return {}
    return entry if isinstance(entry, dict) else {}
