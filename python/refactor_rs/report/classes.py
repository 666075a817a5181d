"""Groups of respondents."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..core import tables
from ..core.errors import counted
from ..mixture.api import Classes
from . import plots
from .document import Block, Heading, Lead, Next, Notes, Picture

TITLE = "Groups of respondents"


def describe(found: Classes) -> Iterator[Block]:
    shares = ", ".join(f"{own:.0%}" for own in found.proportions)
    certainty = f" Entropy {found.entropy:.2f}." * (not math.isnan(found.loglik + found.entropy))
    groups = "one class" if found.classes == 1 else f"{found.classes} classes ({shares})"
    yield Lead(
        f"{found.model} finds {groups} among {counted(found.n, 'respondent')}.{certainty}",
        "bad" * (not found.converged),
    )
    yield Notes(found.notes)
    yield Heading("Number of classes")
    yield (
        "The lowest BIC is kept."
        if "bic" in found.columns
        else "The highest separation (Calinski and Harabasz) is kept. It cannot choose one cluster."
    )
    yield tables.shown(found.columns)
    yield Heading("Mean response by class")
    yield Picture(plots.class_profiles, found, (9.5, 4), "Each class's mean response to each item")
    yield tables.shown(
        {"item": tables.labels(found.items)} | {f"class {at}": own for at, own in enumerate(found.means, 1)}
    )
    yield Next(
        "save each respondent's class (--scores, or membership). If the classes only run from low to high, use irt."
    )
