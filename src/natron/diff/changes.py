"""How one state differs between two revisions."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from natron.compile.declarations import REQUISITES
from natron.diff import records, stand_ins
from natron.host.secrets import Secrets
from natron.host.secrets.recognise import assigned, by_form

# To change these changes when or how a state runs, and not what it makes of the host.
_WIRING = REQUISITES | {"prerequired", "order", "failhard", "parallel", "retry", "fire_event", "show_changes"}
_WIRING |= {"backup", "check_cmd", "makedirs", "no_log", "reload_grains", "reload_modules", "reload_pillar"}
_MOST_COMPARED = 20_000  # lines; the comparison can take their square


class FileChange(NamedTuple):
    path: str
    kind: str  # added, changed, deleted, or left when nothing manages it any more
    lines: int | None  # how many differ, if it is text
    diff: str | None
    note: str | None = None  # why there is no diff, or what else there is to say


class StateChange(NamedTuple):
    kind: str  # added, removed, renamed or changed
    id: str
    function: str
    name: str
    where: str
    arguments: tuple[tuple[str, str | None, str | None], ...]  # each with its old and its new value
    files: tuple[FileChange, ...]
    inputs: tuple[FileChange, ...]
    acts: bool  # whether it would change a host that the old revision has left in order
    unknown: bool


def state_change(old: records.State | None, new: records.State | None, is_unknown: bool) -> StateChange | None:
    state = new or old
    assert state
    if new and new["error"]:
        return None  # it is among the errors
    arguments = tuple(_arguments(old, new)) if new else ()
    cleans = bool(new and given(new, "clean") == "True")
    files = tuple(_files(old["files"] if old else {}, new["files"] if new else {}, cleans=cleans))
    inputs = tuple(_files(old["inputs"], new["inputs"], cleans=True)) if old and new else ()
    kind = "removed" if not new else "added" if not old else "renamed" if _is_renamed(old, new) else "changed"
    if kind == "changed" and not (arguments or files or inputs):
        return None
    if old and new and given(new, "replace") == "False":
        files = tuple(each._replace(note="only where it is absent, as `replace` is False") for each in files)
        writes = False
    else:
        writes = any(each.kind != "left" for each in files)
    acts = bool(new and (not old or writes or inputs or any(key not in _WIRING for key, _, _ in arguments)))
    if old and not new:
        files = ()
    return StateChange(kind, *_labels(state), arguments, files, inputs, acts, is_unknown)


def acting(state: records.State, change: StateChange | None) -> StateChange:
    """Return the change of a state that is known to act, whether or not it differs itself."""
    unchanged = StateChange("changed", *_labels(state), (), (), (), acts=True, unknown=False)
    return change._replace(acts=True) if change else unchanged


def given(state: records.State, argument: str) -> str | None:
    """Return an argument as it may be shown."""
    return state["arguments"][argument][1] if argument in state["arguments"] else None


def _labels(state: records.State) -> tuple[str, str, str, str]:
    return stand_ins.shown(state["id"]), state["function"], cleaned(state["name"]), state["where"]


def _is_renamed(old: records.State, new: records.State) -> bool:
    return old["key"] != new["key"] and old["subject"] == new["subject"]


def _arguments(old: records.State | None, new: records.State) -> Iterator[tuple[str, str | None, str | None]]:
    before, after = old["arguments"] if old else {}, new["arguments"]
    if old and old["function"] != new["function"]:
        yield "function", old["function"], new["function"]
    if old and old["key"] != new["key"] and old["subject"] != new["subject"]:
        yield "name", cleaned(old["name"]), cleaned(new["name"])
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if (was and was[0]) != (now and now[0]):
            yield key, was and cleaned(was[1]), now and cleaned(now[1])  # type: ignore[misc]


def _files(old: dict[str, records.Content], new: dict[str, records.Content], *, cleans: bool) -> Iterator[FileChange]:
    for path in sorted({*old, *new}):
        was, now, shown = old.get(path), new.get(path), stand_ins.shown(path)
        if not now:
            yield FileChange(shown, "deleted" if cleans else "left", None, None)
        elif not was or was["digest"] != now["digest"]:
            lines, diff = _diff(was["text"] if was else "", now["text"])
            note = None if diff is not None else "it is binary, or too long to compare"
            if now["is_secret"] or (was and was["is_secret"]):
                diff, note = None, "it may hold a secret, so it is not shown"
            yield FileChange(shown, "changed" if was else "added", lines, diff, note)
        elif was["mode"] and now["mode"] and was["mode"] != now["mode"]:
            yield FileChange(shown, "changed", None, None, f"its mode goes from {was['mode']:o} to {now['mode']:o}")


@lru_cache(maxsize=256)
def _diff(old: str | None, new: str | None) -> tuple[int | None, str | None]:
    if old is None or new is None or max(old.count("\n"), new.count("\n")) > _MOST_COMPARED:
        return None, None
    lines = list(difflib.unified_diff(_lines(old), _lines(new), n=2))[2:]
    count = max(sum(line.startswith(mark) for line in lines) for mark in "+-")
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return count, cleaned("".join(ended))


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + [last] * bool(last)


def cleaned(text: str) -> str:
    """A tree may have a password written into it, and a review has more readers than the tree."""
    return stand_ins.shown(Secrets([*assigned(text), *by_form(text)]).hide(text))
