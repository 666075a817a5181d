"""`refactor-rs scores`."""

import argparse

from ..core.errors import OptionError
from ..scoring.sums import MODELS, sum_scores
from . import outputs, reading

HELP = "Say which items to add for each factor, and whether those sums are good enough."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    scoring = parser.add_argument_group("scoring")
    scoring.add_argument("--factors", type=int, help="how many (default: chosen from the data)")
    scoring.add_argument(
        "--sum", action="append", metavar="NAME=ITEMS", help="a sum of your own to judge; a minus reverses: A=A2:A5,-A1"
    )
    scoring.add_argument("--model", choices=MODELS, help="default: graded for up to 11 response values")
    scoring.add_argument("--rotation", default="promin", help="default: promin")
    written = outputs.add_arguments(parser)
    written.add_argument("--scores", metavar="PATH", help="write the sums and ORION scores as CSV")


def _key(sums: list[str]) -> dict[str, str]:
    key: dict[str, str] = {}
    for number, given in enumerate(sums, 1):
        name, items = given.split("=", 1) if "=" in given else (f"sum {number}", given)
        if name in key:
            raise OptionError(f"--sum names {name!r} twice. Give each sum its own name.")
        key[name] = items
    return key


def run(options: argparse.Namespace) -> None:
    outputs.check({"--html": options.html, "--scores": options.scores}, [options.file])
    key, data = options.sum and _key(options.sum), reading.load(options)
    found = sum_scores(
        data, options.factors, key=key, model=options.model, rotation=options.rotation, seed=options.seed
    )
    if options.scores:
        found.scores_to_csv(options.scores)
    outputs.show(found, "Are sum scores good enough?", options)
