"""`refactor-rs select`."""

import argparse
import json
from dataclasses import fields

from ..core.errors import OptionError
from ..core.options import one_of
from ..core.results import Reported
from ..report import export
from ..selection.api import METHODS, SELECTION_ROTATIONS, select
from ..selection.results import compare_selections
from . import outputs, reading
from .cfa import model_text

NAME = "select"
HELP = "Choose the items and factors that would survive in another sample."
_SHARED = ("factors", "splits", "training", "cut", "keep", "estimator", "rotation", "seed", "workers")
_SETTINGS = {
    "primary": (float, "the least loading on an item's own factor (0.4)"),
    "secondary": (float, "the most on any other (0.3)"),
    "d_score": (float, "what the squared primary loading over the other squares must exceed (3)"),
    "complex_if": (str, "either or both of those two tests fail (either)"),
    "least_items": (int, "the fewest items of a factor (3)"),
    "removal": (str, "sequential or simultaneous (sequential)"),
    "cfi": (float, "the least CFI (0.9)"),
    "tli": (float, "the least TLI (0.9; for stepwise 0.95)"),
    "srmr": (float, "the most SRMR (0.1 for rfas)"),
    "rmsea": (float, "the most RMSEA (0.08 for ant_colony)"),
    "pool": (str, "for ant_colony: a model file or text with each factor's items (default: from an EFA)"),
    "length": (int, "for ant_colony: the items to choose for each factor (default: half)"),
    "gain": (float, "for stepwise_delta: the least gain in TLI (0.01)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    design = parser.add_argument_group("design")
    design.add_argument(
        "--method", type=outputs.names, default="rfas", help=f"one or more of {', '.join(METHODS)}; or all"
    )
    design.add_argument(
        "--factors",
        type=lambda text: int(text) if text.isdecimal() else text.lower(),
        default="parallel",
        help="a number, parallel (default) or ega",
    )
    design.add_argument("--splits", type=int, default=100, help="default 100")
    design.add_argument("--training", type=float, default=0.66, help="the share of respondents that train (0.66)")
    design.add_argument("--cut", type=float, default=0.8, help="the retention rate that keeps an item (0.8)")
    design.add_argument("--keep", action="append", metavar="ITEMS", help="items that must stay")
    design.add_argument("--estimator", type=str.upper, choices=("ML", "WLSMV"), help="default: WLSMV for ordinal items")
    design.add_argument("--rotation", choices=SELECTION_ROTATIONS, default="geomin")
    design.add_argument("--workers", type=int, help="local processes (default: one for each thread)")
    design.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    rules = parser.add_argument_group("rules")
    for name, (kind, words) in _SETTINGS.items():
        rules.add_argument(f"--{name.replace('_', '-')}", type=kind, help=words)
    output = outputs.add_arguments(parser)
    output.add_argument("--save-model", metavar="PATH", help="write the recommended model, for refactor-rs cfa --model")
    output.add_argument("--item-table", metavar="PATH", help="write the retention rates and reasons as CSV")


def run(options: argparse.Namespace) -> None:
    paths = {"--html": options.html, "--save-model": options.save_model, "--item-table": options.item_table}
    outputs.check(paths, [options.file, options.pool if options.pool and "~" not in options.pool else None])
    methods = (
        list(METHODS) if options.method == ["all"] else [one_of("method", name, METHODS) for name in options.method]
    )
    given = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    given |= {"pool": model_text(options.pool)} if options.pool else {}
    own = {
        method: {field.name: given[field.name] for field in fields(METHODS[method]) if field.name in given}
        for method in methods
    }
    if unused := set(given).difference(*own.values()):
        raise OptionError(
            f"--{min(unused).replace('_', '-')} is not a setting of {' or '.join(methods)}. Leave it out."
        )
    data, shared = reading.load(options), {name: getattr(options, name) for name in _SHARED}
    first, *others = (
        select(data, method, client=options.scheduler, **shared, **settings) for method, settings in own.items()
    )
    shown = compare_selections(first, *others) if others else first
    if options.item_table:
        export.write_columns(options.item_table, shown.item_columns)
    if options.save_model and first.model:
        export.write(options.save_model, f"{first.model}\n")
    _show(shown, options)
    if first.model and not options.json:
        ordered = " --ordered" * (first.estimator == "WLSMV")
        saved = options.save_model or "model.txt"
        print(
            f"\nNext: {'' if options.save_model else f'--save-model {saved}, then '}refactor-rs cfa FILE --model"
            f" {saved}{ordered}, best on new data."
        )


def _show(result: Reported, options: argparse.Namespace) -> None:
    if options.html:
        result.to_html(options.html, outputs.title("Item selection", options))
    print(json.dumps(result.to_dict()) if options.json else result)
