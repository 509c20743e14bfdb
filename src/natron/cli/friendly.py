"""What `natron apply`, `plan` and `undo` share: live progress, and a report of only what matters."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from natron.arguments.command_line import parse_value, parse_words
from natron.cli import INTERRUPTED, folder
from natron.cli.common import Parser, open_session, profiling, read_config, wants_colour
from natron.config import Options
from natron.host import Host
from natron.report import Style, changes, plain, printable
from natron.util.data import Data


def tree_parser(command: str, operand: str = "", *, runs: bool = True) -> Parser:
    parser = Parser(command, f"[OPTION...] {operand}[FOLDER] [SLS...] [KEY=VALUE...]")
    parser.epilog = f"{folder.HELP} KEY=VALUE is any argument of state.apply."
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--pillar", type=parse_value, metavar="DATA", help="a mapping that overrides the pillar")
    if runs:
        add_report_options(parser)
    else:
        parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def add_report_options(parser: Parser) -> None:
    parser.add_argument("--queue", action="store_true", help="wait for a run in progress")
    parser.add_argument("--json", action="store_true", help="print the outcomes as JSON")
    parser.add_argument("--profile", action="store_true", help="show where the time goes")
    parser.add_argument("-v", "--verbose", action="store_true", help="show unchanged states too")


def open_tree(args: argparse.Namespace) -> tuple[Host, dict[str, Data]]:
    """Return the host with the tree that the command line means, and the arguments for a state function."""
    options, keywords = read_tree(args, read_config)
    return open_session(args, options), keywords


def read_tree(
    args: argparse.Namespace, configuration: Callable[[argparse.Namespace], Options]
) -> tuple[dict[str, Data], dict[str, Data]]:
    keywords = parse_words(args.words)[1]
    options, names = folder.tree_options(args, [word for word in args.words if parse_words([word])[0]], configuration)
    return options, {"mods": names, **keywords, **({"pillar": args.pillar} if args.pillar else {})}


def run(args: argparse.Namespace, host: Host, function: str, keywords: Mapping[str, Data]) -> dict[str, Data] | None:
    """Call a function that gives outcomes, report them and return them; None if it refused."""
    started = time.monotonic()
    with ExitStack() as stack:
        if args.profile:
            stack.enter_context(profiling(host))
        elif sys.stderr.isatty():
            from natron.report.progress import Bar

            host.progress = stack.enter_context(Bar(host.secrets.hide))
        value = host.functions[function](**keywords, **({"queue": True} if args.queue else {}))
    if messages := refusal(value):
        print(*map(printable, messages), "Nothing was changed.", sep="\n\n", file=sys.stderr)
        return None
    style = Style(wants_colour(args, host.options), state_verbose=args.verbose)
    outcomes: dict[str, Data] = value
    print(plain.as_json(outcomes, style) if args.json else changes.report(outcomes, style, time.monotonic() - started))
    return outcomes


def status(host: Host) -> int:
    return INTERRUPTED if host.retcode == INTERRUPTED else int(bool(host.retcode))


def refusal(value: Data) -> Sequence[str]:
    return value if isinstance(value, list) else [each["comment"] for each in value.values() if "duration" not in each]
