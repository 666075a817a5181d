"""The `refactor-rs` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .._kernels import __version__
from ..core.errors import RefactorError
from ..core.threads import set_threads

COMMANDS = ("analyze", "efa", "select", "cfa", "scores", "irt", "classes", "study", "replicate")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="refactor-rs", description="Is one score justified?")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the command that was asked for is loaded.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = import_module(f".{name}", __name__)
        own = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.add_arguments(own)
        own.add_argument("--seed", type=int, default=0, help="seeds all randomness (default 0)")
        own.add_argument("--threads", type=int, help="default: RAYON_NUM_THREADS, OMP_NUM_THREADS, or all cores")
        own.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console that lacks a letter must not lose the report
    try:
        set_threads(options.threads)
        options.run(options)
        sys.stdout.flush()
    except RefactorError as error:
        print(f"refactor-rs: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0
