"""States that are the same in both revisions, and change the host because another one differs."""

from __future__ import annotations

from collections.abc import Iterator

from natron.diff import records, stand_ins
from natron.diff.changes import FileChange, StateChange, acting, given

_MANAGE_NOTHING = ("cmd", "module", "test")


def add(changes: dict[str, StateChange], before: list[records.State], after: list[records.State]) -> None:
    """Add them to a host's changes, which are by their states' keys."""
    for state, other in _overtaken(before, after):
        change, name = acting(state, changes.get(state["key"])), stand_ins.shown(other["id"])
        order = "runs", f"before {name}", f"after {name}"
        changes[state["key"]] = change._replace(arguments=(*change.arguments, order))
    removed = [each.name for each in changes.values() if each.kind == "removed" and _leaves_a_file(each.function)]
    written = {file.path: file for each in changes.values() for file in each.files if file.kind == "changed"}
    for state in after if removed or written else ():
        if removed and (deleted := tuple(_cleaned_away(state, removed, after))):
            change = acting(state, changes.get(state["key"]))
            changes[state["key"]] = change._replace(files=(*change.files, *deleted))
        if (source := written.get(given(state, "source") or "")) and _copies(state):
            change = acting(state, changes.get(state["key"]))
            written[change.name] = copy = source._replace(path=change.name)
            changes[state["key"]] = change._replace(files=(copy,))


def _leaves_a_file(function: str) -> bool:
    return function.startswith("file.") and function not in ("file.absent", "file.missing", "file.accumulated")


def _cleaned_away(state: records.State, removed: list[str], states: list[records.State]) -> Iterator[FileChange]:
    """A folder with `clean` keeps a file only for as long as a state manages it."""
    if state["function"] in ("file.directory", "file.recurse") and given(state, "clean") == "True":
        kept = {*state["files"], *(each["name"] for each in states)}
        note = "unless `exclude_pat` keeps it" if given(state, "exclude_pat") else None
        for path in dict.fromkeys(removed):
            if path.startswith(state["name"].rstrip("/") + "/") and path not in kept:
                yield FileChange(path, "deleted", None, None, note)


def _copies(state: records.State) -> bool:
    if state["function"] == "file.copy":
        return given(state, "force") == "True"
    return state["function"] == "file.managed" and given(state, "replace") != "False"


def _overtaken(before: list[records.State], after: list[records.State]) -> Iterator[tuple[records.State, ...]]:
    """Yield each state with one that manages the same thing and now runs before it: the later one has its way."""
    places = {state["key"]: number for number, state in enumerate(before)}
    last: dict[tuple[str, str], records.State] = {}
    for state in after:
        if state["key"] in places and (module := state["function"].partition(".")[0]) not in _MANAGE_NOTHING:
            other = last.setdefault((module, state["name"]), state)
            if places[other["key"]] > places[state["key"]]:
                yield state, other
            else:
                last[module, state["name"]] = state
