"""`natron facts`: this machine's grains, and where each comes from."""

from __future__ import annotations

import json

from natron.cli.common import Parser, open_session, wants_colour
from natron.errors import Error, Errors, did_you_mean
from natron.facts.grains import Grains
from natron.report import Style
from natron.util.data import ABSENT, traverse


def main(words: list[str]) -> int:
    parser = Parser("facts", "[OPTION...] [NAME...]")
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as os or dns:nameservers; by default all")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--explain", action="store_true", help="say where each comes from")
    form.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_intermixed_args(words)
    host = open_session(args)
    grains, style = host.grains, Style(wants_colour(args, host.options))
    names = args.names or sorted(grains, key=str)
    facts = {name: grains[name] if name in grains else traverse(grains, name, ABSENT) for name in names}
    if unknown := [name for name, value in facts.items() if value is ABSENT]:
        raise Errors(Error(f"there is no fact {name}", hint=did_you_mean(name, grains)) for name in unknown)
    if args.json:
        print(json.dumps(facts, indent=2, default=str))
        return 0
    for name, value in facts.items():
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        print(f"{style.paint('bold', str(name))}: {text}")
        if args.explain and isinstance(grains, Grains):
            lines = grains.explain(name if name in grains else name.partition(":")[0])
            print(*(f"  {line}" for line in lines), sep="\n")
    return 0
