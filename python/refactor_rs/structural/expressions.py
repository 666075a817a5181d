"""Arithmetic on labelled parameters, for `:=` and `==`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.types import Array
from .tokens import Cursor, Token

_DEEPEST = 50
_BINARY: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "atanh": np.arctanh,
    "abs": lambda x: x * np.sign(np.real(x)),  # keeps the imaginary part, which carries the derivative
}
_STEP = 1e-30


class Expression(NamedTuple):
    #: In postfix order. Beside the tokens of the text, there are the kinds "call" and "negate".
    steps: tuple[Token, ...]
    text: str

    @property
    def labels(self) -> list[Token]:
        return [step for step in self.steps if step.kind == "name"]

    def value(self, known: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for kind, text, _ in self.steps:
                if kind in _BINARY:
                    stack[-2:] = [_BINARY[kind](*stack[-2:])]
                elif kind in ("call", "negate"):
                    stack[-1] = _FUNCTIONS[text](stack[-1]) if kind == "call" else -stack[-1]
                else:
                    stack.append(known[text] if kind == "name" else np.float64(text))
        return stack[0]

    def with_slopes(self, known: Mapping[str, float]) -> tuple[float, dict[str, float]]:
        """The value, and its derivative in each label by a complex step."""
        names = list(dict.fromkeys(label.text for label in self.labels))
        nudges: Array = 1j * _STEP * np.eye(len(names))
        moved = self.value({name: known[name] + nudge for name, nudge in zip(names, nudges, strict=True)})
        return float(self.value(known)), dict(zip(names, np.atleast_1d(np.imag(moved) / _STEP).tolist(), strict=False))

    def is_linear(self) -> bool:
        degrees: list[int] = []
        for kind, _, _ in self.steps:
            if kind in _BINARY:
                left, right = degrees[-2:]
                combined = {"*": left + right, "/": left + 2 * right, "^": 2 * (left + right)}
                degrees[-2:] = [min(combined.get(kind, max(left, right)), 2)]
            elif kind != "negate":
                degrees.append(min(2 * degrees.pop(), 2) if kind == "call" else int(kind == "name"))
        return degrees[0] <= 1


def expression(cursor: Cursor) -> Expression:
    steps: list[Token] = []
    first = cursor.at

    def chain(signs: tuple[str, ...], part: Callable[[], None]) -> None:
        part()
        while sign := cursor.take(*signs):
            part()
            steps.append(sign)

    def total(depth: int) -> None:
        chain(("+", "-"), lambda: chain(("*", "/"), lambda: power(depth)))

    def power(depth: int) -> None:
        if depth > _DEEPEST:
            raise cursor.error(cursor.next, f"The expression is nested over {_DEEPEST} deep. Split it with :=.")
        if sign := cursor.take("+", "-"):
            power(depth + 1)
            steps.extend([sign._replace(kind="negate")] * (sign.kind == "-"))
            return
        token = cursor.need("a label, a number or (", "name", "number", "(")
        if token.kind == "(" or (token.kind == "name" and cursor.take("(")):
            if token.kind == "name" and token.text not in _FUNCTIONS:
                raise cursor.error(token, f"{token.text}() is not supported. Use one of: {', '.join(_FUNCTIONS)}.")
            total(depth + 1)
            cursor.need(")", ")")
            steps.extend([token._replace(kind="call")] * (token.kind == "name"))
        else:
            steps.append(token)
        if sign := cursor.take("^"):
            power(depth + 1)
            steps.append(sign)

    total(0)
    return Expression(tuple(steps), "".join(token.text for token in cursor.statement[first : cursor.at]))
