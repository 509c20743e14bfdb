"""`natron graph`: a tree's states and requisites, to look at."""

from __future__ import annotations

import json
import sys

from natron.cli import friendly
from natron.errors import Error, Where
from natron.report import Style, graphs, is_state_run, plain, printable
from natron.util.data import Data


def main(words: list[str]) -> int:
    parser = friendly.tree_parser("graph", runs=False)
    parser.add_argument("--format", choices=graphs.FORMATS, default="dot", help="default: dot")
    parser.add_argument("--results", metavar="FILE", help="colour by the JSON of a run; html takes a plan otherwise")
    args = parser.parse_intermixed_args(words)
    host, keywords = friendly.open_tree(args)
    graph = host.functions["state.show_graph"](**keywords)
    if host.retcode:
        print(*map(printable, friendly.refusal(graph)), sep="\n\n", file=sys.stderr)
        return 1
    outcomes = _saved(args.results) if args.results else {}
    if args.format == "html" and not args.results and _is_run(planned := host.functions["state.plan"](**keywords)):
        outcomes = planned
    by_tag = {host.secrets.hide(tag): outcome for tag, outcome in outcomes.items()}
    print(plain.as_json(graph, Style()) if args.json else graphs.FORMATS[args.format](graph, by_tag))
    return 0


def _saved(path: str) -> Data:
    with open(path, encoding="utf-8-sig") as stream:
        try:
            saved = json.load(stream)
            return next(filter(_is_run, (saved, *saved.values())))
        except (ValueError, AttributeError, StopIteration, RecursionError):
            hint = "make it with `natron apply --json`"
            raise Error("this is not the JSON of a run", hint=hint, where=Where(path)) from None


def _is_run(value: Data) -> bool:
    return is_state_run(value) and all(
        isinstance(each, dict)
        and {"result", "changes"} <= each.keys()
        and type(each.get("duration", 0)) in (int, float)
        for each in value.values()
    )
