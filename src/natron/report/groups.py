"""Many hosts' plans, histories or undos, with the hosts that have the same one shown once."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from natron.report import Style, is_state_run, printable
from natron.util.data import Data

FUNCTIONS = ("state.plan", "history.list", "history.undo")


def grouped(returns: Mapping[str, Data], style: Style) -> str:
    hosts: dict[str, list[str]] = {}
    for host in sorted(returns):
        hosts.setdefault(_text(returns[host], style._replace(state_verbose=False)), []).append(host)
    parts = []
    for text, names in sorted(hosts.items(), key=lambda item: -len(item[1])):
        heading = f"{len(names)} hosts: {', '.join(names)}" if len(names) > 1 else names[0]
        parts.append(style.paint("bold", heading) + "\n  " + text.replace("\n", "\n  "))
    return "\n\n".join(parts)


def history(runs: list[Mapping[str, Data]], *, with_times: bool = True) -> str:
    columns = "{run}  " + "{started}  " * with_times + "{outcome:9}  {changed:4} changed  {what}"
    rows = (columns.format(**run) for run in runs)
    return printable("\n".join(rows)) or "No run has changed this host yet."


def _text(value: Data, style: Style) -> str:
    from natron.report import changes

    with suppress(TypeError, ValueError, LookupError, AttributeError):  # a host may send what only looks right
        if value == {} or is_state_run(value):
            return changes.report(value, style)
        if isinstance(value, list) and all(isinstance(run, dict) for run in value):
            return history(value, with_times=False)  # a job's ID is its time, and is the same on every host
    return printable("\n".join(map(str, value)) if isinstance(value, list) else str(value))
