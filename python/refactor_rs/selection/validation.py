"""RFAS's second stage: the recommended model, explored on each training set and confirmed on its validation set."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._kernels import Runner
from ..core import tables
from ..core.errors import RefactorError
from ..core.types import Array
from ..data.responses import Responses
from ..factor.congruence import align
from ..recovery.api import verifactor
from ..structural import sample as samples
from ..structural.batch import fit_simple
from .structure import Structure
from .subsamples import FIT, Design, Subsample

#: The paper's bounds of good fit.
_GOOD = {"cfi": 0.95, "tli": 0.95, "rmsea": 0.08, "srmr": 0.08}
STAGES = ("training", "validation")


class Stage(NamedTuple):
    """One split's model. Each item has its loading on its own factor, in the order of the structure's groups."""

    fit: list[float]
    loadings: Array
    phi: Array


def _explored(subsample: Subsample, structure: Structure) -> Stage | None:
    items, count = structure.items, len(structure.groups)
    if (found := subsample.solution(items, count)).unrotated.shape[1] < count:
        return None
    order, _ = align(np.abs(found.rotated.loadings), np.abs(structure.loadings))
    pattern = found.rotated.loadings[:, order]
    own = [pattern[np.searchsorted(items, group), at] for at, group in enumerate(structure.groups)]
    signs = np.array([np.copysign(1, loadings[0]) for loadings in own])
    loadings = np.concatenate([loadings * sign for loadings, sign in zip(own, signs, strict=True)])
    return Stage(
        [found.fit[name] for name in FIT], loadings, found.rotated.phi[np.ix_(order, order)] * np.outer(signs, signs)
    )


def _confirmed(subsample: Subsample, structure: Structure) -> Stage | None:
    places = np.searchsorted(subsample.items, np.concatenate(structure.groups))
    found = fit_simple(tuple(map(len, structure.groups)), [samples.subset(subsample.sample("ML"), places)])[0]
    return Stage([found.indices[name] for name in FIT], found.loadings, found.phi) if found.is_proper else None


def stages(design: Design, structure: Structure, number: int, run: Runner) -> list[Stage | None]:
    """`None` for a model that could not be fitted, or was improper."""
    found: list[Stage | None] = [None, None]
    for at, (rows, fit) in enumerate(zip(design.split(number), (_explored, _confirmed), strict=True)):
        subsample = Subsample(design, rows, run, structure.items)
        with contextlib.suppress(RefactorError):
            found[at] = fit(subsample, structure) if len(subsample.items) == len(structure.items) else None
    return found


def _spread(draws: Sequence[Array], width: int, prefix: str = "") -> dict[str, Array]:
    values = np.array(draws) if len(draws) > 1 else np.full((2, width), np.nan)
    low, high = np.quantile(values, (0.025, 0.975), axis=0)
    found = {"mean": values.mean(axis=0), "sd": values.std(axis=0, ddof=1), "low": low, "high": high}
    return {prefix + name: column for name, column in found.items()}


def spreads(
    found: Sequence[Sequence[Stage | None]], structure: Structure, labels: Sequence[str], items: Sequence[object]
) -> dict[str, dict[str, Array]]:
    """The tables `fits`, `loadings` and `correlations`."""
    order, (second, first) = np.concatenate(structure.groups), np.tril_indices(len(labels), -1)
    names, fits = tables.labels(labels), []
    loadings = {"item": tables.labels(items)[order], "factor": names.repeat(list(map(len, structure.groups)))}
    correlations = {"first": names[first], "second": names[second]}
    for at, stage in enumerate(STAGES):
        own = [one for split in found if (one := split[at]) is not None]
        loadings |= _spread([one.loadings for one in own], len(order), f"{stage}_")
        correlations |= _spread([one.phi[first, second] for one in own], len(first), f"{stage}_")
        # Three items fit one factor whatever the data.
        values = np.array([one.fit for one in own]).reshape(-1, len(FIT)) * (1 if len(order) > 3 else np.nan)
        good = [
            (column > _GOOD[name] if name in ("cfi", "tli") else column < _GOOD[name]).sum()
            for name, column in zip(FIT, values.T, strict=True)
        ]
        about = {"stage": tables.labels([stage] * len(FIT)), "index": tables.labels(FIT)}
        fits.append(
            about
            | _spread(list(values), len(FIT))
            | {
                "good": np.array(good) / len(found),
                "splits": np.full(len(FIT), len(own)),
            }
        )
    joined = {name: np.concatenate([own[name] for own in fits]) for name in fits[0]}
    return {"fits": joined, "loadings": loadings, "correlations": correlations}


def fits_poorly(spread: dict[str, dict[str, Array]]) -> bool:
    fits = _validation_fit(spread)
    is_tested = len(spread["loadings"]["item"]) > 3
    return is_tested and bool(min(fits["cfi"], fits["tli"]) < 0.9 or max(fits["rmsea"], fits["srmr"]) > 0.1)


def _validation_fit(spread: dict[str, dict[str, Array]]) -> dict[str, float]:
    return dict(zip(FIT, spread["fits"]["mean"][-len(FIT) :], strict=True))


def cautions(spread: dict[str, dict[str, Array]], splits: int, size: int) -> list[str]:
    """`size` is that of a validation set."""
    notes = []
    if lost := splits - spread["fits"]["splits"][-1]:
        notes.append(
            f"The CFA was improper or could not be fitted in {lost} of {splits} validation sets, of {size:,}"
            " respondents each."
        )
    if len(spread["loadings"]["item"]) == 3:
        return [*notes, "Three items fit one factor whatever the data, so this model cannot be tested."]
    if fits_poorly(spread):
        shown = ", ".join(f"{name.upper()} {value:.3f}" for name, value in _validation_fit(spread).items())
        notes.append(f"The recommended model fits the validation sets poorly ({shown}), so do not adopt it as it is.")
    if np.isnan(spread["held_out"]["isotonic_r2"][-1]):
        notes.append("The whole model has no held-out score, which needs respondents who answered all its items.")
    return notes


def _verified(design: Design, groups: Sequence[Array], threads: int | None) -> list[float]:
    values = design.values[:, np.concatenate(groups)]
    values = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    values = values[~np.isnan(values).any(axis=1)]
    # Alternate items go to the two folds, so that each fold measures every factor.
    folds = 2, np.arange(values.shape[1]) % 2
    try:
        found = verifactor(
            Responses(values),
            folds=folds,
            predictor="pseudoinverse",
            rank=len(groups),
            metrics="isotonic_r2",
            seed=design.seed,
            threads=threads,
        )
    except RefactorError:  # too few items or complete rows to hold any out
        return [np.nan] * 2
    return [found.metrics["isotonic_r2"], found.baselines["item_means"]["isotonic_r2"]]


def held_out(design: Design, structure: Structure, labels: Sequence[str], threads: int | None) -> dict[str, Array]:
    """Verifactor on the standardised items of each factor, and of the whole model."""
    parts = [[group] for group in structure.groups] + [structure.groups] * (len(labels) > 1)
    scores = np.array([_verified(design, groups, threads) for groups in parts])
    return {
        "factor": tables.labels([*labels, "all"][: len(parts)]),
        "items": np.array([sum(map(len, groups)) for groups in parts]),
        "isotonic_r2": scores[:, 0],
        "item_means": scores[:, 1],
    }
