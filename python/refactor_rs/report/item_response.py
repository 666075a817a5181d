"""A fitted item response model."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core import tables
from ..core.errors import counted
from ..item_response.results import ItemResponseFit
from . import plots
from .document import Block, Heading, Lead, Next, Notes, Picture

TITLE = "Item response model"
#: Longer tests show their extreme items only, and data with more respondents no leaderboard.
_ALL_ITEMS, _EXTREMES, _RANKED, _LEADERS = 60, 5, 1000, 20
_AGREES = 0.95


def _items(fit: ItemResponseFit) -> Iterator[Block]:
    columns, errors = dict(fit.item_columns), fit.error_columns
    shown = {"item": columns.pop("item")}
    for name, own in columns.items():
        if (
            name in errors
            and name not in ("logit_g", "c")
            and name[0] != "b"
            and (name[0] == "d" or np.ptp(own) or errors[name].any())
        ):
            shown |= {name: own} | ({f"se_{name}": errors[name]} if name[0] == "a" or name == "d" else {})
    yield Heading("Items")
    if len(fit.labels) <= _ALL_ITEMS:
        yield tables.shown(shown)
        return
    name = "a1" if "a1" in shown else next(own for own in columns if own[0] == "d")
    order = np.argsort(columns[name], kind="stable")
    yield f"The {_EXTREMES} lowest and highest in {name}, of {len(order):,}. The item table has them all."
    yield tables.shown(shown, np.r_[order[:_EXTREMES], order[-_EXTREMES:]])


def _agreement(fit: ItemResponseFit) -> float:
    backward, table = fit._sample.rough.backward[:, None], fit._sample.table
    totals = np.where(backward, table.sizes[:, None] - 1 - table.codes, table.codes).sum(axis=0)
    theta = fit._fitted.scores("eap")["theta"][fit._fitted.patterns]
    if not np.ptp(totals) * np.ptp(theta):
        return 1.0
    first, second = (np.searchsorted(np.sort(own), own) for own in (totals, theta))
    return float(np.corrcoef(first, second)[0, 1])


def describe(fit: ItemResponseFit) -> Iterator[Block]:
    general = fit._calibration.bank.dimensions
    reliability = ", ".join(f"{own:.3f}" for own in fit.reliability)
    size = f"{counted(fit.n, 'respondent')} and {counted(len(fit.labels), 'item')}"
    yield Lead(
        f"{fit.model.upper()} by {fit.method.upper()} on {size}. The scores' reliability is {reliability}.",
        "bad" * (not fit.converged),
    )
    yield (
        f"Log-likelihood {fit.loglik:,.2f} with {counted(fit.n_parameters, 'parameter')}."
        + f" AIC {fit.aic:,.1f}, BIC {fit.bic:,.1f}." * (not fit.shrunk)
    )
    yield Notes([*fit.notes, *["The items' errors are approximate at this size."] * (not fit._estimate.is_exact)])
    if general == 1 and fit.shrunk and fit._sample.data.table.complete and (agreement := _agreement(fit)) < _AGREES:
        yield (
            f"The abilities' order correlates only {agreement:.2f} with that of the totals, because the slopes weigh"
            " some items far more. Check for several dimensions with analyze; the Rasch model keeps the totals' order."
        )
    if general == 1 and fit.n <= _RANKED and not isinstance(fit._sample.data.source.respondents, range):
        yield Heading("Leaderboard")
        yield (
            f"{f'The top {_LEADERS} of {fit.n:,}. ' * (fit.n > _LEADERS)}Respondents in one tier cannot be told from"
            " its leader, if the model holds and one ability is enough. analyze checks that, and its ranks assume"
            " less: prefer them when everyone took every item."
        )
        yield tables.shown(fit.leaderboard_columns, slice(_LEADERS))
        yield Picture(
            plots.leaderboard, fit, (9.5, 0.8 + 0.2 * min(fit.n, 30)), "The highest abilities, with their uncertainty"
        )
    if len((population := fit.population_columns)["est"]):
        yield from (Heading("Population"), tables.shown(population))
    yield from _items(fit)
    if len(fit.factors) == 1:
        yield Picture(plots.item_curves, fit, (9.5, 4), "Items' expected responses over the data")
        yield Picture(plots.information, fit, (7, 3.2), "The test's information and standard error")
        yield Picture(plots.person_item_map, fit, (7, 4), "Abilities beside the items' locations")
    yield Next("save the scores or the leaderboard, check the item fit, or compare groups with dif.")
