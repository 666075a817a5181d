"""The `refactor-rs` command."""

import argparse
import json
import sys
from collections.abc import Sequence

from ..core.errors import RefactorError
from ..data.embedded import EXAMPLES, example
from ..data.read import read
from ..report.analysis import analyze


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="refactor-rs")
    command = parser.add_subparsers(required=True).add_parser("analyze", help="Refactor and Verifactor for one table")
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", help="a CSV file with a row for each respondent")
    source.add_argument("--example", choices=EXAMPLES, help="an embedded data set")
    command.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)
    try:
        report = analyze(example(options.example) if options.example else read(options.file))
    except RefactorError as error:
        print(f"refactor-rs: {error}", file=sys.stderr)
        return 2
    print(json.dumps(report.to_dict()) if options.json else report)
    return 0
