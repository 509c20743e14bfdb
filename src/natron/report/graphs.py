"""States and their requisites as DOT, as Mermaid, and as a page that needs nothing from outside."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from html import escape

from natron.report.changes import verdict
from natron.util.data import Data

Graph = Mapping[str, Data]  # `states`, each with its tag, id and function; `links`, each with from, to and kind
Outcomes = Mapping[str, Data]

_FILLS = {"unchanged": "#d9f0dd", "changed": "#cfe6fb", "to change": "#fdf0c2", "unknown": "#ece3f8"}
_FILLS.update({"failed": "#f9c9c4", "skipped": "#e4e4e4", "not run": "#ffffff"})
_WIDTH, _HEIGHT, _GAP_X, _GAP_Y = 250, 46, 70, 14
_STYLE = """
body { font: 14px system-ui, sans-serif; margin: 24px; color: #1c2128; background: #fff }
.key span { padding: 3px 10px; margin-right: 6px; border: 1px solid #8c959f; border-radius: 6px }
.box { stroke: #8c959f } .time { fill: #bc4c00 } .small { font-size: 11px; fill: #57606a }
path { fill: none; stroke: #8c959f } path.trigger { stroke-dasharray: 5 3 }
g:hover .box { stroke: #1c2128; stroke-width: 2 }
"""


def dot(graph: Graph, outcomes: Outcomes) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = ["digraph G {"]
    for state in graph["states"]:
        fill = f', style=filled, fillcolor="{_FILLS[_verdict(state, outcomes)]}"' if outcomes else ""
        lines.append(f"  {quoted(state['tag'])} [label={quoted(state['function'] + chr(10) + state['id'])}{fill}];")
    for link in graph["links"]:
        lines.append(f"  {quoted(link['from'])} -> {quoted(link['to'])} [label={quoted(link['kind'])}];")
    return "\n".join([*lines, "}"])


def mermaid(graph: Graph, outcomes: Outcomes) -> str:
    def label(text: str) -> str:
        return "".join(char if char.isalnum() or char in " ./_-" else f"#{ord(char)};" for char in text)

    numbers = {state["tag"]: number for number, state in enumerate(graph["states"])}
    lines = ["flowchart LR"]
    for number, state in enumerate(graph["states"]):
        lines.append(f'  s{number}["{label(state["id"])}<br>{label(state["function"])}"]')
        lines += [f"  style s{number} fill:{_FILLS[_verdict(state, outcomes)]}"] * bool(outcomes)
    lines += [f"  s{numbers[link['from']]} -->|{link['kind']}| s{numbers[link['to']]}" for link in graph["links"]]
    return "\n".join(lines)


def page(graph: Graph, outcomes: Outcomes) -> str:
    places = _places(graph)
    width, height = (max((place[axis] for place in places.values()), default=0) for axis in (0, 1))
    key = "".join(f'<span style="background:{fill}">{name}</span>' for name, fill in _FILLS.items())
    shapes = [*(_curve(places[link["from"]], places[link["to"]], link["kind"]) for link in graph["links"])]
    shapes += _boxes(graph, outcomes, places)
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>natron graph</title><style>{_STYLE}</style>\n'
        f'<p class="key">{key}</p><p>A state stands to the right of those that it needs. A dashed line is a trigger, '
        f'and a bar is the time taken.</p>\n<svg width="{width + _WIDTH + 2}" height="{height + _HEIGHT + 2}">\n'
        + "\n".join(shapes)
        + "\n</svg></html>"
    )


FORMATS = {"dot": dot, "mermaid": mermaid, "html": page}


def _verdict(state: Mapping[str, Data], outcomes: Outcomes) -> str:
    return verdict(outcomes[state["tag"]]) if state["tag"] in outcomes else "not run"


def _places(graph: Graph) -> dict[str, tuple[int, int]]:
    """Each state goes one column to the right of what it needs, and as near to its row as there is room."""
    needs: dict[str, list[str]] = {}
    for link in graph["links"]:
        needs.setdefault(link["to"], []).append(link["from"])
    cells: dict[str, tuple[int, int]] = {}
    free: dict[int, int] = {}
    for state in graph["states"]:
        earlier = [cells[tag] for tag in needs.get(state["tag"], ()) if tag in cells]
        column = max((each[0] + 1 for each in earlier), default=0)
        row = max(free.get(column, 0), min((each[1] for each in earlier), default=0))
        cells[state["tag"]], free[column] = (column, row), row + 1
    return {tag: (1 + column * (_WIDTH + _GAP_X), 1 + row * (_HEIGHT + _GAP_Y)) for tag, (column, row) in cells.items()}


def _curve(start: tuple[int, int], end: tuple[int, int], kind: str) -> str:
    (x1, y1), (x2, y2) = (start[0] + _WIDTH, start[1] + _HEIGHT // 2), (end[0], end[1] + _HEIGHT // 2)
    look = "" if kind.startswith("require") else ' class="trigger"'
    return f'<path{look} d="M{x1} {y1}C{x1 + 40} {y1} {x2 - 40} {y2} {x2} {y2}"><title>{kind}</title></path>'


def _boxes(graph: Graph, outcomes: Outcomes, places: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    longest = max((outcome.get("duration", 0) for outcome in outcomes.values()), default=0) or 1
    for state in graph["states"]:
        outcome, (x, y) = outcomes.get(state["tag"], {}), places[state["tag"]]
        took = float(outcome.get("duration", 0))
        name = state["id"] if len(state["id"]) <= 30 else f"…{state['id'][-29:]}"
        detail = state["function"] + (f" · {_verdict(state, outcomes)} · {took:.0f} ms" if outcome else "")
        tip = f"{state['id']}\n{outcome.get('comment', '')}"
        yield (
            f'<g transform="translate({x} {y})"><title>{escape(tip)}</title>'
            f'<rect class="box" width="{_WIDTH}" height="{_HEIGHT}" rx="6" fill="{_FILLS[_verdict(state, outcomes)]}"/>'
            f'<rect class="time" x="6" y="{_HEIGHT - 5}" width="{(_WIDTH - 12) * took / longest:.0f}" height="3"/>'
            f'<text x="8" y="18">{escape(name)}</text><text class="small" x="8" y="34">{escape(detail)}</text></g>'
        )
