"""`natron status`: the hosts that need attention, grouped by cause. Its exit statuses are a monitoring plugin's."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator

from natron.arguments.command_line import parse_duration
from natron.cli import connection, targets
from natron.cli.common import Parser, wants_colour
from natron.errors import Error, as_error
from natron.report import Style, printable
from natron.report.words import counted, some
from natron.util.data import Data

WARNING, CRITICAL, UNKNOWN = 1, 2, 3
_COLOURS = {"down": "red", "failing": "red", "drifted": "yellow", "stale": "yellow", "behind": "yellow"}
_CAUSES = 3  # of one condition, so that it fits a screen


def main(words: list[str]) -> int:
    parser = Parser("status", "[OPTION...] [TARGET]", one_host=False)
    parser.error_status = UNKNOWN
    targets.add_target_options(parser)
    add = parser.add_argument
    add("target", nargs="?", default="*", help=argparse.SUPPRESS)
    add("--all", action="store_true", help="show every cause and every host")
    add("--stale-after", metavar="DURATION", help="in place of the master's stale_after_seconds, as in 2h")
    add("--json", action="store_true", help="print all of it for programs")
    connection.add_options(parser)
    args = parser.parse_args(words)
    try:
        if (stale_s := args.stale_after and parse_duration(args.stale_after)) == 0:
            raise Error("--stale-after must be more than nothing")
        options, master = connection.connect(args)
        report = master.ask("status", target=args.target, kind=args.kind, stale_s=stale_s or 0)
    except (Error, OSError) as error:
        print(as_error(error).describe(), file=sys.stderr)
        return UNKNOWN
    style = Style(colour=wants_colour(args, options))
    print(json.dumps(report, indent=2) if args.json else "\n".join(_lines(report, style, whole=args.all)))
    return CRITICAL if report["counts"]["down"] or report["counts"]["failing"] else WARNING * bool(report["groups"])


def _lines(report: dict[str, Data], style: Style, *, whole: bool) -> Iterator[str]:
    counts = {condition: count for condition, count in report["counts"].items() if count}
    totals = ", ".join(f"{count} {word}" for word, count in {"healthy": report["healthy"], **counts}.items())
    yield style.paint("bold", f"{counted(report['hosts'], 'host')}: {totals}")
    for condition in counts:
        groups = [group for group in report["groups"] if group["condition"] == condition]
        yield style.paint(_COLOURS[condition], condition)
        for group in groups if whole else groups[:_CAUSES]:
            names = group["hosts"]
            cause = ", ".join(
                filter(None, [": ".join(filter(None, [group["state"], group["reason"]])), group["where"]])
            )
            yield printable(f"  {counted(len(names), 'host')}: {cause}")
            yield printable(f"    {', '.join(names) if whole else some(names)}")
        if not whole and (rest := groups[_CAUSES:]):
            affected = counted(len({name for group in rest for name in group["hosts"]}), "host")
            yield f"  and {len(rest)} more on {affected}; --all shows them"
