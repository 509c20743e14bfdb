"""What the difference between two revisions does to a host."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from natron.diff import indirect, records, stand_ins
from natron.diff.changes import StateChange, cleaned, state_change

_GUARDS = ("onlyif", "unless", "creates")
_CONDITIONS = ("onchanges", "onchanges_any", "prereq")
_READ_THE_MINE = ("mine.get", "mine.get_docker", "saltutil.runner")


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


class Comparison:
    def __init__(self, old: Sequence[records.Side], new: Sequence[records.Side]) -> None:
        self._numbers: dict[str, int] = {}
        self._states: list[records.State] = []
        self._sides = [self._joined(parts) for parts in (old, new)]
        self._mine_changes = self._changes_the_mine()
        self._change = lru_cache(maxsize=None)(self._state_change)

    def _joined(self, parts: Sequence[records.Side]) -> dict[str, records.HostStates]:
        """Number the states of all processes so that equal ones have the same number, wherever in a file they are."""
        hosts: dict[str, records.HostStates] = {}
        for part in parts:
            numbers = [self._number(state) for state in part["states"]]
            for name, host in part["hosts"].items():
                hosts[name] = {**host, "states": [numbers[each] for each in host["states"]]}
        return hosts

    def _number(self, state: records.State) -> int:
        key = json.dumps({**state, "where": None})
        if key not in self._numbers:
            self._numbers[key] = len(self._states)
            self._states.append(state)
        self._states[self._numbers[key]] = state  # the new revision's line
        return self._numbers[key]

    def _changes_the_mine(self) -> bool:
        """What one host sends to the mine is read by the templates of others."""
        senders = {number for number, state in enumerate(self._states) if _feeds_the_mine(state)}
        old, new = self._sides
        return bool(senders) and any(senders & ({*old[name]["states"]} ^ {*new[name]["states"]}) for name in new)

    def is_empty(self) -> bool:
        """Return whether all hosts compile to nothing, as under an environment that the top file does not name."""
        hosts = (host for side in self._sides for host in side.values())
        return not any(host["states"] or host["errors"] for host in hosts)

    def effect(self, name: str) -> Effect:
        old, new = (side[name] for side in self._sides)
        if new["errors"]:
            brought = _brought(old["errors"], new["errors"])
            return Effect(errors=brought, old_errors=() if brought else tuple(new["errors"]), is_compared=False)
        if old["errors"]:
            return Effect(old_errors=tuple(old["errors"]))
        doubts = _doubts(old["unknown"], new["unknown"])
        if self._mine_changes:
            doubts += [each for each in new["unknown"] if each["what"] in _READ_THE_MINE and each not in doubts]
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
        compared = ((key, self._change(*pair, key in all_unsure)) for key, pair in self._pairs(old, new))
        changes = {key: change for key, change in compared if change}
        indirect.add(changes, before, after)
        changed = {key for key, change in changes.items() if change.acts}
        added = {key for key, change in changes.items() if change.kind == "added"}
        doubted = {state["key"] for each in doubts for state in unsure[id(each)]}
        unknown = (Unknown(each["what"], each["where"], _ids(unsure[id(each)])) for each in doubts)
        return Effect(
            tuple(changes.values()),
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
        return state_change(old, new, is_unknown)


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


def _feeds_the_mine(state: records.State) -> bool:
    if state["function"].startswith("module."):
        return any(each.startswith("mine.") for each in (state["name"], *state["arguments"]))
    return (state["function"], state["name"]) == ("setting", "mine_functions")


def _command(state: records.State) -> str | None:
    return state["id"] if state["function"].startswith("cmd.") else None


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
    guarded = {state["key"] for state in states if not state["arguments"].keys().isdisjoint(_GUARDS)}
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
            is_certain = key not in guarded and any(each in changed and each not in guarded for each in after)
            (changed if is_certain and does != "is applied" else doubted).add(key)
            done.add(key)
            does = "starts or " + does if key in added and does in ("restarts", "reloads") else does
            labels = names[key], state["function"], cleaned(state["name"])
            yield Reaction(*labels, does, tuple(dict.fromkeys(names[each] for each in after)), is_certain)
