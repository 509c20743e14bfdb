"""What the difference between two revisions does to a host, and which hosts it does the same to."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from natron.compile.declarations import REQUISITES
from natron.diff import records, stand_ins
from natron.host.secrets import Secrets
from natron.host.secrets.recognise import assigned, by_form

# To change these changes when a state runs, and not what it makes of the host.
_WIRING = REQUISITES | {"prerequired", "order", "failhard", "parallel", "retry", "fire_event", "show_changes"}
_GUARDS = ("onlyif", "unless", "creates")
_CONDITIONS = ("onchanges", "onchanges_any", "prereq")
_MANAGE_NOTHING = ("cmd", "module", "test")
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


class Reaction(NamedTuple):
    id: str
    function: str
    name: str
    does: str
    after: tuple[str, ...]
    is_certain: bool  # no guard and no unknown state stands between


class Unknown(NamedTuple):
    what: str
    where: str
    states: tuple[str, ...]


class Effect(NamedTuple):
    states: tuple[StateChange, ...] = ()
    reactions: tuple[Reaction, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    errors: tuple[str, ...] = ()  # that the new revision has brought
    old_errors: tuple[str, ...] = ()  # that keep the old revision from compiling
    is_compared: bool = True

    def is_change(self) -> bool:
        return bool(self.states or self.unknown or self.errors or (self.old_errors and self.is_compared))


class Group(NamedTuple):
    """Hosts whose effects differ in nothing but the values."""

    hosts: list[str]
    variants: list[tuple[Effect, list[str]]]


class Comparison:
    def __init__(self, old: Sequence[records.Side], new: Sequence[records.Side]) -> None:
        self._numbers: dict[str, int] = {}
        self._states: list[records.State] = []
        self._sides = [self._joined(parts) for parts in (old, new)]
        self._change = lru_cache(maxsize=None)(self._state_change)

    def _joined(self, parts: Sequence[records.Side]) -> dict[str, records.HostStates]:
        """Number the states of all processes so that equal ones have the same number, wherever they are written."""
        hosts: dict[str, records.HostStates] = {}
        for part in parts:
            numbers = [self._number(state) for state in part["states"]]
            for name, host in part["hosts"].items():
                hosts[name] = {**host, "states": [numbers[each] for each in host["states"]]}
        return hosts

    def _number(self, state: records.State) -> int:
        key = json.dumps({**state, "where": None, "file": None})
        if key not in self._numbers:
            self._numbers[key] = len(self._states)
            self._states.append(state)
        self._states[self._numbers[key]] = state  # the new revision's line
        return self._numbers[key]

    def effect(self, name: str) -> Effect:
        old, new = (side[name] for side in self._sides)
        if new["errors"]:
            brought = _brought(old["errors"], new["errors"])
            return Effect(errors=brought, old_errors=() if brought else tuple(new["errors"]), is_compared=False)
        if old["errors"]:
            return Effect(old_errors=tuple(old["errors"]))
        doubts = _doubts(old["unknown"], new["unknown"])
        dangling = _brought(old["doubtful"], new["doubtful"])
        if not doubts and not dangling and old["states"] == new["states"]:
            return Effect()
        before, after = ([self._states[each] for each in side["states"]] for side in (old, new))
        broken, mended = _failing_only(after, before), _failing_only(before, after)
        doubts = [each for each in doubts if each["state"] not in broken and each["state"] not in mended]
        unsure = {id(each): _states_of(each, after) for each in [*new["unknown"], *doubts]}
        files = {each["file"] for each in [*old["unknown"], *new["unknown"]] if not each["state"]}
        all_unsure = {state["key"] for states in unsure.values() for state in states}
        all_unsure.update(state["key"] for state in before if state["file"] in files)
        changes = {key: self._change(*pair, key in all_unsure) for key, pair in self._pairs(old, new)}
        for state, other in _overtaken(before, after):
            changes[state["key"]] = _moved(state, other, changes.get(state["key"]))
        changed = {key for key, change in changes.items() if change and change.acts}
        added = {key for key, change in changes.items() if change and change.kind == "added"}
        doubted = {state["key"] for each in doubts for state in unsure[id(each)]}
        unknown = (Unknown(each["what"], each["where"], _ids(unsure[id(each)])) for each in doubts)
        return Effect(
            tuple(filter(None, changes.values())),
            tuple(_reactions(after, changed - all_unsure, doubted | (changed & all_unsure), added)),
            tuple(dict.fromkeys(unknown)),
            dangling + _brought((), broken.values()),
        )

    def _pairs(
        self, old: records.HostStates, new: records.HostStates
    ) -> Iterator[tuple[str, tuple[int | None, int | None]]]:
        """Match the states that differ by their ID, and then by what they manage. A command's name is its text."""
        before, after = set(old["states"]), set(new["states"])
        gone = {self._states[each]["key"]: each for each in old["states"] if each not in after}
        come = {self._states[each]["key"]: each for each in new["states"] if each not in before}
        subjects = {self._states[each]["subject"]: key for key, each in gone.items() if key not in come}
        pairs = {
            key: gone.pop(key if key in gone else subjects.pop(self._states[each]["subject"], ""), None)
            for key, each in come.items()
        }
        commands = {_command(self._states[each]): key for key, each in gone.items()}
        for key, each in come.items():
            if pairs[key] is None and (command := _command(self._states[each])) and command in commands:
                pairs[key] = gone.pop(commands.pop(command))
            yield key, (pairs[key], each)
        yield from ((key, (each, None)) for key, each in gone.items())

    def _state_change(self, before: int | None, after: int | None, is_unknown: bool) -> StateChange | None:
        old, new = (None if each is None else self._states[each] for each in (before, after))
        state = new or old
        assert state
        if new and new["error"]:
            return None  # it is among the errors
        arguments = tuple(_arguments(old, new)) if new else ()
        cleans = bool(new and new["arguments"].get("clean", ("", ""))[1] == "True")
        files = tuple(_files(old["files"] if old else {}, new["files"] if new else {}, cleans=cleans))
        inputs = tuple(_files(old["inputs"], new["inputs"], cleans=True)) if old and new else ()
        kind = "removed" if not new else "added" if not old else "renamed" if _is_renamed(old, new) else "changed"
        if kind == "changed" and not (arguments or files or inputs):
            return None
        if old and new and new["arguments"].get("replace", ("", ""))[1] == "False":
            files = tuple(each._replace(note="only where it is absent, as `replace` is False") for each in files)
            writes = False
        else:
            writes = any(each.kind != "left" for each in files)
        acts = bool(new and (not old or writes or inputs or any(key not in _WIRING for key, _, _ in arguments)))
        if old and not new:
            files = ()
        return StateChange(kind, *_labels(state), arguments, files, inputs, acts, is_unknown)


def groups(effects: Iterable[tuple[str, Effect]]) -> list[Group]:
    """Return the largest first, after those that do not compile."""
    found: dict[Effect, dict[Effect, tuple[Effect, list[str]]]] = {}
    for name, effect in effects:
        if effect != Effect():
            variants = found.setdefault(_reduced(effect, values=False), {})
            variants.setdefault(_reduced(effect, values=True), (effect, []))[1].append(name)
    made = [
        Group(sorted(name for _, names in each.values() for name in names), sorted(each.values(), key=_largest))
        for each in found.values()
    ]
    return sorted(made, key=lambda group: (not group.variants[0][0].errors, -len(group.hosts), group.hosts))


def _largest(variant: tuple[Effect, list[str]]) -> int:
    return -len(variant[1])


def _reduced(effect: Effect, *, values: bool) -> Effect:
    """Leave out the lines around a change, which may name the host; and without `values`, those too."""

    def file(change: FileChange) -> FileChange:
        lines = (line for line in (change.diff or "").splitlines(keepends=True) if line.startswith(("+", "-")))
        return change._replace(diff="".join(lines)) if values else change._replace(diff=None, lines=None)

    def state(change: StateChange) -> StateChange:
        arguments = change.arguments if values else tuple((key, None, None) for key, _, _ in change.arguments)
        files, inputs = tuple(map(file, change.files)), tuple(map(file, change.inputs))
        return change._replace(arguments=arguments, files=files, inputs=inputs, where="")

    return effect._replace(states=tuple(map(state, effect.states)))


def _brought(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    """An error that has only moved to another line is not new."""
    known = set(map(_gist, old))
    return tuple(stand_ins.shown(error) for error in dict.fromkeys(new) if _gist(error) not in known)


def _gist(error: str) -> str:
    return error.partition("\n")[0].partition("error: ")[2]


def _failing_only(states: list[records.State], others: list[records.State]) -> dict[str, str]:
    """Return the errors, by their states' keys, that the same states do not have among the others."""
    known = {(state["subject"], _gist(error)) for state in others if (error := state["error"])}
    failing = ((state, error) for state in states if (error := state["error"]))
    return {state["key"]: error for state, error in failing if (state["subject"], _gist(error)) not in known}


def _command(state: records.State) -> str | None:
    return state["id"] if state["function"].startswith("cmd.") else None


def _is_renamed(old: records.State, new: records.State) -> bool:
    return old["key"] != new["key"] and old["subject"] == new["subject"]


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


def _moved(state: records.State, other: records.State, change: StateChange | None) -> StateChange:
    change = change or StateChange("changed", *_labels(state), (), (), (), acts=True, unknown=False)
    name = stand_ins.shown(other["id"])
    return change._replace(arguments=(*change.arguments, ("runs", f"before {name}", f"after {name}")), acts=True)


def _labels(state: records.State) -> tuple[str, str, str, str]:
    return stand_ins.shown(state["id"]), state["function"], _cleaned(state["name"]), state["where"]


def _doubts(old: list[records.Unknown], new: list[records.Unknown]) -> list[records.Unknown]:
    """Return what asks the machine and could read something that has changed."""
    known, files = {(each["file"], each["depends_on"]) for each in old}, {each["file"] for each in new}
    changed = [each for each in new if (each["file"], each["depends_on"]) not in known]
    return changed + [each for each in old if each["file"] not in files]


def _states_of(unknown: records.Unknown, states: list[records.State]) -> list[records.State]:
    if unknown["state"]:
        return [state for state in states if state["key"] == unknown["state"]]
    return [state for state in states if state["file"] == unknown["file"]]


def _ids(states: list[records.State]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(stand_ins.shown(state["id"]) for state in states))


def _reactions(
    states: list[records.State], changed: set[str], doubted: set[str], added: set[str]
) -> Iterator[Reaction]:
    """Follow the requisites in the order of a run, and then those that look ahead or come last."""
    names = {state["key"]: stand_ins.shown(state["id"]) for state in states}
    waiting = [state for state in states if state["triggers"]]
    later = [state for state in waiting if state["triggers"].keys() & {"prereq", "listen"}]
    done: set[str] = set()
    for state in [*waiting, *later]:
        key, triggers = state["key"], state["triggers"]
        causes = {
            kind: [each for each in keys if each in changed or each in doubted] for kind, keys in triggers.items()
        }
        conditions = causes.keys() & _CONDITIONS
        if conditions and not any(causes[kind] for kind in conditions):
            changed.discard(key)
            continue
        is_watching = any(causes[kind] for kind in causes.keys() - conditions)
        does = state["reaction"] if is_watching or (conditions and state["reaction"] == "runs") else None
        if (does := does or ("is applied" if conditions else None)) and key not in done:
            after = [each for keys in causes.values() for each in keys]
            is_certain = not changed.isdisjoint(after) and state["arguments"].keys().isdisjoint(_GUARDS)
            (changed if is_certain and does != "is applied" else doubted).add(key)
            done.add(key)
            does = "starts or " + does if key in added and does in ("restarts", "reloads") else does
            labels = names[key], state["function"], _cleaned(state["name"])
            yield Reaction(*labels, does, tuple(dict.fromkeys(names[each] for each in after)), is_certain)


def _arguments(old: records.State | None, new: records.State) -> Iterator[tuple[str, str | None, str | None]]:
    before, after = old["arguments"] if old else {}, new["arguments"]
    if old and old["function"] != new["function"]:
        yield "function", old["function"], new["function"]
    if old and old["key"] != new["key"] and old["subject"] != new["subject"]:
        yield "name", _cleaned(old["name"]), _cleaned(new["name"])
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if (was and was[0]) != (now and now[0]):
            yield key, was and _cleaned(was[1]), now and _cleaned(now[1])  # type: ignore[misc]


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
    return count, _cleaned("".join(ended))


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + [last] * bool(last)


def _cleaned(text: str) -> str:
    """A tree may have a password written into it, and a review has more readers than the tree."""
    return stand_ins.shown(Secrets([*assigned(text), *by_form(text)]).hide(text))
