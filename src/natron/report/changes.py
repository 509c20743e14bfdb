"""The report of `natron apply`, `plan` and `undo`: only what changed or failed, and a summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from natron.plan.result import Outcome
from natron.report import Style, printable
from natron.report.highstate import colour_of, split_tag
from natron.util.data import Data

_MARKS = {
    "failed": "x",
    "skipped": "-",
    "changed": "~",
    "to change": "?",
    "unknown": "?",
    "not undone": "!",
    "unchanged": " ",
}
_NAMING = ("new", "newfile", "removed", "restored", "cmd")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


def verdict(outcome: Outcome) -> str:
    if outcome.get("irreversible"):
        return "not undone"
    if outcome["result"] is False:
        return "skipped" if outcome.get("__state_ran__") is False else "failed"
    if outcome["result"] and outcome.get("unknown"):
        return "unknown"
    return "to change" if outcome["result"] is None else "changed" if outcome["changes"] else "unchanged"


def _entry(tag: str, outcome: Outcome, style: Style) -> str:
    """Describe one state; one that is unchanged only if the style is verbose, or it is there to be read."""
    module, state_id, name, function = split_tag(tag)
    kind = verdict(outcome)
    if kind == "unchanged" and not style.state_verbose and function != "show_notification":
        return ""
    subject = state_id if name == state_id or "\n" in name or name in outcome["comment"] else f"{state_id} ({name})"
    head = style.paint(colour_of(outcome), f"{_MARKS[kind]} {printable(subject)}")
    body = [*printable(str(outcome["comment"])).splitlines(), *_changes(_news(outcome), style)]
    body += [style.paint("dim", printable(f"because of {reason}")) for reason in outcome.get("because", ())]
    body += [style.paint("yellow", printable(f"unknown: {outcome['unknown']}"))] if outcome.get("unknown") else []
    return "\n    ".join([f"{head}  {style.paint('dim', f'{module}.{function}')}", *body])


def report(outcomes: Mapping[str, Outcome], style: Style, seconds: float | None = None) -> str:
    counts = Counter(map(verdict, outcomes.values()))
    parts = ", ".join(f"{counts[kind]} {kind}" for kind in _MARKS if counts[kind]) or "nothing to do"
    colour = "red" if counts["failed"] or counts["skipped"] else "yellow" if counts["to change"] else "green"
    entries = filter(None, (_entry(tag, outcome, style) for tag, outcome in outcomes.items()))
    return "\n".join([*entries, style.paint(colour, parts) + ("" if seconds is None else f" in {seconds:.2f} s")])


def _news(outcome: Outcome) -> dict[str, Data]:
    """Return the changes without those that only repeat the comment."""

    def is_said(key: str, value: Data) -> bool:
        named = key in _NAMING and str(value) in outcome["comment"]
        return named or (key, value) == ("diff", "New file") or value == {"directory": "new"}

    return {key: value for key, value in outcome["changes"].items() if not is_said(key, value)}


def _changes(changes: Mapping[str, Data], style: Style) -> Iterator[str]:
    for key, value in changes.items():
        label = style.paint("dim", f"{printable(str(key))}:")
        if key == "pid" or value in ("", None) or (key, value) == ("retcode", 0):
            continue
        if key == "diff" and str(value).startswith("---"):
            for line in printable(value).splitlines()[2:]:
                yield style.paint(_DIFF_COLOURS[line[0]], line) if line[:1] in _DIFF_COLOURS else line
        elif isinstance(value, Mapping) and value.keys() == {"old", "new"}:
            sides = (value["old"], value["new"])
            old, new = (printable(str("none" if side in ("", None) else side)) for side in sides)
            yield f"{label} {style.paint('red', old)} -> {style.paint('green', new)}"
        elif isinstance(value, Mapping):
            yield from (label, *(f"  {line}" for line in _changes(value, style)))
        else:
            lines = printable(str(value)).splitlines()
            yield from [f"{label} {lines[0]}"] if len(lines) == 1 else [label, *(f"  {line}" for line in lines)]
