"""Model text as tokens that know their place."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..core.errors import ModelError, SizeError
from ..core.text import printable

MOST_CHARACTERS = 2_000_000
_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""[^\S\n]*(?:[#!][^\n]*)?(?:
        (?P<name>{_NAME})
      | (?P<sign>=[ ]?~|~\*~|~~|<~|:=|==|<=|>=|[-+*/^~˜|(),<>?:=])
      | (?P<end>[\n;]|\Z)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
      | `(?P<quoted>(?:[^`]|``)++)`
      | (?P<text>"[^"\n]*"|'[^'\n]*')
      | (?P<other>[\w.]+|.))""",
    re.VERBOSE,
)


class Token(NamedTuple):
    #: "name", "number", "text", "end", or the sign itself.
    kind: str
    text: str
    start: int


def error_at(source: str, token: Token, message: str) -> ModelError:
    """An error that shows the line, with a mark under the token."""
    left = source.rfind("\n", 0, token.start) + 1
    line, column = source.count("\n", 0, left) + 1, token.start - left
    skipped = max(column - 60, 0)
    shown = source[left + skipped : token.start + 40].partition("\n")[0]
    shown = "".join(letter if letter.isprintable() else " " for letter in shown)
    return ModelError(f"Line {line}, column {column + 1}: {message}\n  {shown}\n  {' ' * (column - skipped)}^")


def tokens(source: str) -> list[Token]:
    if len(source) > MOST_CHARACTERS:
        raise SizeError(f"The model has {len(source):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    found = []
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup or "end"
        text, start = match[kind], match.start(kind)
        if kind == "sign":
            kind = text = text.replace(" ", "").replace("˜", "~")
        elif kind == "quoted":
            kind, text, start = "name", text.replace("``", "`"), start - 1
        elif kind == "text":
            text = text[1:-1]
        elif kind == "other":
            remedy = "Put a name that has such characters, or starts with a digit, in `backticks`."
            raise error_at(source, Token(kind, text, start), f"{printable(text) or text!r} is not expected. {remedy}")
        found.append(Token(kind, text, start))
    return found


def written(name: object) -> str:
    """A label as model text."""
    text = str(name)
    return text if re.fullmatch(_NAME, text) else "`{}`".format(text.replace("`", "``"))


class Cursor:
    """Walks through one statement, which closes with an end token."""

    def __init__(self, source: str, statement: list[Token]) -> None:
        self.source, self.statement, self.at = source, statement, 0

    @property
    def next(self) -> Token:
        return self.statement[self.at]

    def take(self, *kinds: str) -> Token | None:
        token = self.statement[self.at]
        if token.kind not in kinds:
            return None
        self.at += 1
        return token

    def need(self, what: str, *kinds: str) -> Token:
        if token := self.take(*kinds):
            return token
        found = "the line ends" if self.next.kind == "end" else f"found {printable(self.next.text)!r}"
        raise self.error(self.next, f"Expected {what}, but {found}.")

    def error(self, token: Token, message: str) -> ModelError:
        return error_at(self.source, token, message)
