"""`natron why`: where a state or a pillar value comes from."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from natron.cli import friendly
from natron.cli.common import wants_colour
from natron.report import Style, plain, printable
from natron.util.data import Data

_LABELS = {"declared": "declared at", "matched": "matched by", "extended": "extended at", "needs": "needs"}
_LABELS.update(needed_by="needed by", last_changed="last changed")


def main(words: list[str]) -> int:
    parser = friendly.tree_parser("why", "PATH|ID|pillar:KEY ", runs=False)
    args = parser.parse_intermixed_args(words)
    if not args.words:
        parser.error("name a path, an ID or pillar:KEY")
    subject = args.words.pop(0)
    host, keywords = friendly.open_tree(args)
    value = host.functions["state.why"](subject, **keywords)
    if host.retcode:
        print(*map(printable, friendly.refusal(value)), sep="\n\n", file=sys.stderr)
        return 1
    style = Style(wants_colour(args, host.options))
    if "pillar" in value:
        lines = _pillar(value["pillar"], style)
    else:
        lines = (line for state in value["states"] for line in _state(state, style))
    print(plain.as_json(value, style) if args.json else "\n".join(lines))
    return 0


def _state(state: dict[str, Data], style: Style) -> Iterator[str]:
    yield f"{style.paint('bold', printable(state['id']))}  {state['function']}  {printable(state['name'])}"
    for key, label in _LABELS.items():
        values = state[key] if isinstance(state[key], list) else [state[key] or "never, as far as the journal knows"]
        yield from (printable(f"  {label:12}  {value}") for value in dict.fromkeys(values))
        if key == "matched":
            yield f"  {'reached by':12}  {' -> '.join(state['included'])}"


def _pillar(found: dict[str, Data], style: Style) -> Iterator[str]:
    yield f"{style.paint('bold', printable(found['key']))} = {printable(repr(found['value']))}"
    yield from (printable(f"  set at  {each['where']}  to {each['value']!r}") for each in found["set_in"])
    yield f"  won     {found['won']}"
