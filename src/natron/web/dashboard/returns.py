"""A host's return, made ready to show. A host may send anything, so nothing here counts on its shape."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from natron.report import changes, is_state_run, printable
from natron.report.highstate import split_tag
from natron.util.data import Data
from natron.web import bodies

MAX_TEXT = 100_000
MAX_LINES = 400  # of one state's changes
MAX_STATES = 300  # of those that changed or failed, and as many of the others
_DAY_MS = 86_400_000
_MARKS = {"+": "added", "-": "removed", "@": "hunk"}


class Line(NamedTuple):
    kind: str
    text: str


class State(NamedTuple):
    id: str
    function: str
    verdict: str
    comment: str
    start: float  # in milliseconds, from the first state's
    duration: float
    changes: list[Line]


class Run(NamedTuple):
    states: list[State]
    left_out: int
    duration: float


def text(value: Data) -> str:
    plain = value if isinstance(value, str) else bodies.to_yaml(value).removesuffix("...\n").rstrip("\n")
    cut = f"\n... and {len(plain) - MAX_TEXT:,} more characters" * (len(plain) > MAX_TEXT)
    return printable(plain[:MAX_TEXT]) + cut


def fact(value: Data) -> str:
    """A list of words runs on, or `cpu_flags` alone would fill the page."""
    is_words = isinstance(value, list) and value and all(isinstance(each, (str, int)) for each in value)
    return text(", ".join(map(str, value)) if is_words else value)


def state_run(value: Data) -> Run | None:
    """Return the states in the order that they ran, if the value is a state run or an orchestration's."""
    with suppress(TypeError, ValueError, LookupError, AttributeError, RecursionError):
        if value.get("outputter") == "highstate":
            (value,) = value["data"].values()
        if is_state_run(value):
            return _run(sorted(value.items(), key=lambda item: int(item[1].get("__run_num__", 0))))
    return None


def _run(outcomes: list[tuple[str, dict[str, Data]]]) -> Run:
    first = next(filter(None, (outcome.get("start_time") for _, outcome in outcomes)), None)
    ids = Counter(split_tag(tag)[1] for tag, _ in outcomes)
    states, room, end = [], {True: MAX_STATES, False: MAX_STATES}, 0.0
    for tag, outcome in outcomes:
        start = (_clock(outcome["start_time"]) - _clock(first)) % _DAY_MS if outcome.get("start_time") else end
        duration, verdict = float(outcome.get("duration") or 0), changes.verdict(outcome)
        if not math.isfinite(start + duration):
            raise ValueError
        end = max(end, start + duration)
        room[verdict == "unchanged"] -= 1
        if room[verdict == "unchanged"] >= 0:
            module, state_id, name, function = split_tag(tag)
            label = text(f"{state_id}: {name}" if ids[state_id] > 1 and name != state_id else state_id)
            comment, lines = text(outcome.get("comment", "")), _cut(list(_lines(outcome["changes"])))
            states.append(State(label, f"{module}.{function}", verdict, comment, start, duration, lines))
    return Run(states, len(outcomes) - len(states), end)


def _cut(lines: list[Line]) -> list[Line]:
    more = len(lines) - MAX_LINES
    return [*lines[:MAX_LINES], Line("hunk", f"... and {more:,} more lines")] if more > 0 else lines


def _clock(written: Data) -> float:
    hours, minutes, seconds = map(float, written.split(":"))
    return float((hours * 60 + minutes) * 60 + seconds) * 1000


def _lines(changed: Mapping[Data, Data], indent: str = "") -> Iterator[Line]:
    for key, value in changed.items():
        if value in ("", None):
            continue
        if key == "diff" and isinstance(value, str) and value.startswith("---"):
            yield from (Line(_MARKS.get(line[:1], ""), line) for line in text(value).splitlines()[2:])
        elif isinstance(value, Mapping) and value.keys() == {"old", "new"}:
            sides = (("-", value["old"]), ("+", value["new"]))
            yield from (
                Line(_MARKS[mark], f"{mark}{indent}{key}: {text(it)}") for mark, it in sides if it not in ("", None)
            )
        elif isinstance(value, Mapping):
            yield Line("", f"{indent}{key}:")
            yield from _lines(value, f"{indent}  ")
        else:
            yield Line("", f"{indent}{key}: " + text(value).replace("\n", f"\n{indent}  "))
