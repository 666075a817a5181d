"""lavaan's model syntax, read into the parameters that it names."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..core.errors import ModelError, SizeError
from .expressions import Expression, expression
from .tokens import Cursor, Token, error_at, tokens

MOST_TERMS = 100_000
OPERATORS = ("=~", "~", "~~", "|", "~*~")
_INEQUALITY = "Inequality constraints are not supported. To weigh an order of parameters, use gorica()."
_REFUSED = {
    "<~": "Composites (<~) are not supported. Regress a factor on the indicators with ~.",
    ":": (
        "Interactions (a:b) and blocks (group:, level:) are not supported. Add the product as a column, or use group=."
    ),
    "?": "Starting values (?) are not supported, since they are found from the data. Remove this one.",
    "=": "= is not an operator. Use =~ for a factor, == for a constraint or := for a definition.",
    **dict.fromkeys(("<", ">", "<=", ">="), _INEQUALITY),
}
_STATEMENT_SIGNS = frozenset((*OPERATORS, ":=", "==", *_REFUSED))
_OPEN_ENDS = frozenset((*OPERATORS, ":=", "==", "+", "-", "*", "/", "^", "(", ","))
#: A fixed value, NaN for NA, or a label.
Modifier = float | str


class Term(NamedTuple):
    lhs: Token
    #: One of `OPERATORS`, or "~1".
    op: str
    rhs: Token
    #: Each holds one entry for all groups, or one for each.
    modifiers: tuple[tuple[Modifier, ...], ...]


@dataclass(frozen=True)
class Syntax:
    source: str
    terms: tuple[Term, ...]
    definitions: tuple[tuple[Token, Expression], ...]
    #: Each is 0 when its constraint holds.
    constraints: tuple[tuple[Token, Expression], ...]
    #: The exploratory block of each factor that is in one.
    blocks: dict[str, str]

    def error(self, token: Token, message: str) -> ModelError:
        return error_at(self.source, token, message)

    def names(self, op: str, side: int) -> dict[str, Token]:
        """The variables on the left (0) or right (1) of an operator, each with its first mention."""
        return self._names.get((op, side), {})

    @cached_property
    def _names(self) -> dict[tuple[str, int], dict[str, Token]]:
        found: dict[tuple[str, int], dict[str, Token]] = {}
        for lhs, op, rhs, _ in self.terms:
            found.setdefault((op, 0), {}).setdefault(lhs.text, lhs)
            found.setdefault((op, 1), {}).setdefault(rhs.text, rhs)
        return found

    @property
    def latent(self) -> dict[str, Token]:
        return self.names("=~", 0)

    @cached_property
    def observed(self) -> dict[str, Token]:
        """In lavaan's order: indicators, outcomes, predictors, and the rest."""
        found: dict[str, Token] = {}
        for place in (("=~", 1), ("~", 0), ("~", 1), ("~~", 0), ("~~", 1), ("~1", 0), ("|", 0), ("~*~", 0)):
            found |= {name: token for name, token in self.names(*place).items() if name not in found}
        return {name: token for name, token in found.items() if name not in self.latent}

    @cached_property
    def exogenous(self) -> list[str]:
        """Observed predictors of which the model says nothing else."""
        others = (self.latent, self.names("=~", 1), *(self.names(op, 0) for op in ("~", "~~", "~1", "|")))
        return [name for name in self.names("~", 1) if not any(name in own for own in (*others, self.names("~~", 1)))]


def _statements(source: str) -> list[list[Token]]:
    """A line carries on the one before if that ended on a sign, or if it has no operator of its own."""
    found: list[list[Token]] = []
    line: list[Token] = []
    for token in tokens(source):
        if token.kind != "end":
            line.append(token)
        elif line:
            has_operator = any(own.kind in _STATEMENT_SIGNS for own in line)
            if found and not has_operator and (found[-1][-2].kind in _OPEN_ENDS or line[0].kind != "name"):
                found[-1][-1:] = [*line, token]
            else:
                found.append([*line, token])
            line = []
    return found


def _value(cursor: Cursor) -> Modifier:
    if token := cursor.take("name", "text"):
        return math.nan if token[:2] == ("name", "NA") else token.text
    sign = -1 if cursor.take("-") else 1
    token = cursor.need("a number, a label or NA", "number")
    if not abs(number := float(token.text)) < 1e100:
        raise cursor.error(token, f"{token.text} is too large. Rescale the variables.")
    return sign * number


def _modifier(cursor: Cursor) -> tuple[str, tuple[Modifier, ...]]:
    """The function's name, if there is one, and the values."""
    name = ""
    if cursor.next.kind == "name" and cursor.statement[cursor.at + 1].kind == "(":
        token = cursor.need("a name", "name")
        if (name := token.text) not in ("c", "label", "efa"):
            remedy = "Give both parameters one label" if name == "equal" else "Remove it"
            raise cursor.error(token, f"{name}() is not supported. {remedy}.")
    if not cursor.take("("):
        return name, (_value(cursor),)
    values = [_value(cursor)]
    while name == "c" and cursor.take(","):
        values.append(_value(cursor))
    cursor.need(")", ")")
    return name, tuple(values)


def _side(cursor: Cursor) -> list[tuple[Token, list[tuple[str, tuple[Modifier, ...]]]]]:
    """Terms joined by +, each with the modifiers before it."""
    found = []
    while True:
        modifiers = []
        while cursor.next.kind in ("-", "(", "text") or (
            cursor.next.kind in ("name", "number") and cursor.statement[cursor.at + 1].kind in ("*", "(")
        ):
            modifiers.append(_modifier(cursor))
            cursor.need("* and a variable", "*")
        found.append((cursor.need("a variable", "name", "number"), modifiers))
        if not cursor.take("+"):
            return found


def _term(cursor: Cursor, lhs: Token, op: str, rhs: Token, modifiers: tuple[tuple[Modifier, ...], ...]) -> Term:
    if op == "~" and rhs[:2] in (("number", "1"), ("number", "0")):
        return Term(lhs, "~1", rhs._replace(text=""), modifiers + ((0.0,),) * (rhs.text == "0"))
    for token in (lhs, rhs):
        if token.kind == "number":
            raise cursor.error(token, f"Expected a variable. If {token.text} is one, write `{token.text}`.")
    if op == "|" and not re.fullmatch(r"t[1-9][0-9]{0,2}", rhs.text):
        raise cursor.error(rhs, "Thresholds are called t1, t2 and so on.")
    if op in ("=~", "~") and lhs.text == rhs.text:
        raise cursor.error(rhs, f"{lhs.text!r} is on both sides of {op}. Rename the factor, or remove the term.")
    if op == "~*~" and lhs.text != rhs.text:
        raise cursor.error(rhs, f"A scale has one variable on both sides: {lhs.text} ~*~ {lhs.text}.")
    return Term(lhs, op, rhs, modifiers)


@lru_cache(maxsize=64)
def parse(source: str) -> Syntax:
    terms: list[Term] = []
    definitions, constraints, blocks = [], [], dict[str, str]()
    for statement in _statements(source):
        cursor, kinds = Cursor(source, statement), {token.kind for token in statement}
        if not kinds.isdisjoint(_REFUSED):
            token = next(token for token in statement if token.kind in _REFUSED)
            raise cursor.error(token, _REFUSED[token.kind])
        if ":=" in kinds:
            name = cursor.need("a name", "name")
            cursor.need(":=", ":=")
            definitions.append((name, expression(cursor)))
        elif "==" in kinds:
            first, sign, second = expression(cursor), cursor.need("==", "=="), expression(cursor)
            steps = (*first.steps, *second.steps, sign._replace(kind="-"))
            constraints.append((sign, Expression(steps, f"{first.text} == {second.text}")))
        else:
            left, op, right = _side(cursor), cursor.need("an operator such as =~, ~ or ~~", *OPERATORS), _side(cursor)
            if len(terms) + len(left) * len(right) > MOST_TERMS:
                raise SizeError(f"The model names over {MOST_TERMS:,} parameters, which is the limit.")
            for lhs, own in left:
                if own and (op.kind != "=~" or [name for name, _ in own] != ["efa"]):
                    raise cursor.error(lhs, 'Only efa("block")* may stand before the left side, and only of =~.')
                if own:
                    blocks[lhs.text] = str(own[0][1][0])
                for rhs, own in right:
                    if any(name == "efa" for name, _ in own):
                        raise cursor.error(rhs, "efa() belongs before the factor, on the left of =~.")
                    terms.append(_term(cursor, lhs, op.kind, rhs, tuple(values for _, values in own)))
        cursor.need("+ or the end of the line", "end")
    if not terms:
        raise ModelError("The model is empty. Write a line such as: ability =~ x1 + x2 + x3")
    return Syntax(source, tuple(terms), tuple(definitions), tuple(constraints), blocks)


def item_lists(option: str, source: str) -> dict[str, list[str]]:
    """Each factor's items, from text that says nothing else."""
    syntax = parse(source)
    if odd := [term for term in syntax.terms if term.op != "=~" or term.modifiers]:
        raise syntax.error(odd[0].rhs, f"{option}= only lists each factor's items, as in f =~ x1 + x2 + x3.")
    return {factor: [term.rhs.text for term in syntax.terms if term.lhs.text == factor] for factor in syntax.latent}
