"""`natron history`: the runs that changed this machine."""

from __future__ import annotations

from natron.cli.common import Parser, open_session
from natron.report import Style, groups, plain


def main(words: list[str]) -> int:
    parser = Parser("history", "[OPTION...] [RUN]")
    parser.add_argument("run", nargs="?", metavar="RUN", help="show this run in full; the end of its ID will do")
    parser.add_argument("-n", "--count", type=int, default=20, help="how many runs to list")
    parser.add_argument("--json", action="store_true", help="print JSON")
    args = parser.parse_args(words)
    call = open_session(args).functions
    value = call["history.show"](args.run) if args.run else call["history.list"](args.count)
    if args.json:
        print(plain.as_json(value, Style()))
    else:
        print(plain.nested(value, Style()) if args.run else groups.history(value))
    return 0
