"""Compile one revision for host after host, and describe each state once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.compile.nodes import Node
from natron.diff import contents, deferred, records, settings
from natron.diff.host import AbsentHost, Asked
from natron.diff.reach import Reach, pillar_trees
from natron.errors import Error, as_error
from natron.host import CurrentState
from natron.host.secrets import HIDDEN
from natron.host.secrets.recognise import is_innocent, names_a_secret
from natron.lint.top_files import top_files
from natron.plan.result import Low
from natron.sharing.watched import frozen
from natron.states.file.accumulators import accumulated, gathered
from natron.tree import sls_names
from natron.util.data import Data

_TRIGGERS = ("watch", "watch_any", "listen", "onchanges", "onchanges_any", "prereq")
_IDENTITY = ("state", "fun", "name")
_RUN = ("cmd", "module")


class Declared(NamedTuple):
    """A state as the SLS files give it."""

    number: int
    node: Node
    record: records.State
    takes_more: bool


class Compiled(NamedTuple):
    by_file: list[list[Declared]]  # in the order of a run
    accumulates: bool
    errors: list[Error]
    names: frozenset[str]  # of its SLS files


class Describer:
    """`shorten` turns the paths of this process into those that the user knows."""

    def __init__(self, names: Sequence[str], shorten: Callable[[str], str]) -> None:
        self._names, self._shorten = names, shorten
        self._declared: dict[Hashable, Declared] = {}
        self._numbers: dict[Hashable, int] = {}
        self._in_tree: dict[str | None, Reach] = {}
        self._in_pillar: Reach | None = None
        self.states: list[records.State] = []

    def describe(self, host: AbsentHost) -> records.HostStates:
        try:
            host.is_compiling_pillar = True
            _ = host.pillar
            host.is_compiling_pillar = False
            wanted = self._wanted(host)
            key = "states", tuple(each[:2] for each in wanted)
            compiled = host.sharing.recall(key, lambda: self._compile(host, wanted))
        except Error as error:
            return records.failed([self._shown(host, each, host.excuses()) for each in error.each()])
        excuses, given = host.excuses(), dict(settings.of(host))
        deferred.note_scheduled(host, given.get("schedule"), compiled.names)
        described = [self._setting(host, *each) for each in given.items()]  # before a state chooses an environment
        asked: list[tuple[Asked, Declared | None]] = [(each, None) for each in host.asked]
        errors = [self._shown(host, each) for each in compiled.errors if not _may_be_due_to(each, excuses)]
        dangling = (each for each in compiled.errors if _is_dangling(each) and not _is_near(each, excuses))
        doubtful, numbers = [self._shown(host, each, excuses) for each in dangling if excuses], []
        for states in compiled.by_file if not errors else ():
            found, more = self._numbers_of(host, states, together=not compiled.accumulates)
            numbers += found
            asked += more
        numbers += described
        unknown = list(self._unknown(host, asked, compiled.names))
        return {"states": numbers, "errors": errors, "doubtful": doubtful, "unknown": unknown}

    def _wanted(self, host: AbsentHost) -> list[tuple[str, str, Data]]:
        saltenv, names = host.current.saltenv, self._names
        if not names and not top_files(host) and not host.master_tops():  # a formula
            names = [name for name in sls_names(host.tree, saltenv) if "." not in name]
        if names:
            return [(name, saltenv, None) for name in names]
        return [(each.sls, each.saltenv, each.place) for each in assignments(host)]

    def _compile(self, host: AbsentHost, wanted: list[tuple[str, str, Data]]) -> Compiled:
        high = Highstate(host)
        for sls, saltenv, place in wanted:
            high.add_sls(sls, saltenv, place)
        nodes = graph.arrange(high, host.options.disabled_requisites)
        names = frozenset(sls for _, sls in high.includes)
        by_file = groupby(nodes, lambda node: node.low["__sls__"])
        states = [[self._declare(host, node) for node in each] for _, each in by_file]
        return Compiled(states, any(node.function == "file.accumulated" for node in nodes), high.errors, names)

    def _declare(self, host: AbsentHost, node: Node) -> Declared:
        arguments = {key: value for key, value in node.low.items() if key != "order" and key != "__sls_included_from__"}
        triggers = {kind: [other.tag for other in node.needs[kind]] for kind in _TRIGGERS if kind in node.needs}
        given = [item["order"] for _, items in node.declaration.blocks for item in items if _has_order(item)]
        if (key := frozen((arguments, triggers, given))) not in self._declared:
            record = self._record(host, node, {**arguments, **({"order": given[-1]} if given else {})})
            more = (
                not contents.is_native(host, node.low)
                or contents.may_take(host, node.low)
                or deferred.may_read(node.low)
            )
            self._declared[key] = Declared(len(self._declared), node, record, more)
        return self._declared[key]

    def _record(self, host: AbsentHost, node: Node, low: Low) -> records.State:
        host.secrets.learn({key: value for key, value in low.items() if not str(key).endswith(("_pillar", "_grains"))})
        hide, where = host.secrets.hide, node.declaration.where()
        return {
            "key": _key(node),
            "subject": _digest((node.function, low["name"])),
            "id": hide(low["__id__"]),
            "function": node.function,
            "name": HIDDEN if low.get("no_log") and low["name"] != low["__id__"] else hide(str(low["name"])),
            "where": self._shorten(str(where)),
            "file": self._shorten(node.declaration.blocks[0][0].document.locate([]).file),
            "arguments": {
                str(key): _argument(host, key, value, is_hidden=bool(low.get("no_log")))
                for key, value in low.items()
                if key not in _IDENTITY and not str(key).startswith("__")
            },
            "triggers": {kind: list(map(_key, node.needs[kind])) for kind in _TRIGGERS if kind in node.needs},
            "reaction": _reaction(host, node),
            "files": {},
            "inputs": {},
            "error": None,
        }

    def _setting(self, host: AbsentHost, key: str, value: Data) -> int:
        """It is reported as a state is, with each of its entries as an argument."""
        name, entries = host.secrets.hide(key), value if isinstance(value, dict) else {key: value}

        def record() -> records.State:
            return {
                "key": _digest(key),
                "subject": _digest(key),
                "id": name,
                "function": "setting",
                "name": name,
                "where": "the pillar",
                "file": "the pillar",
                "arguments": {host.secrets.hide(str(each)): _argument(host, each, entries[each]) for each in entries},
                "triggers": {},
                "reaction": None,
                "files": {},
                "inputs": self._as_records(host, dict(settings.inputs(host, key, value))),
                "error": None,
            }

        return self._kept(("setting", key, _digest(value), host.options.saltenv), record)

    def _numbers_of(
        self, host: AbsentHost, states: list[Declared], *, together: bool
    ) -> tuple[list[int], list[tuple[Asked, Declared]]]:
        """Neighbours mostly read the same values, so to ask for these once saves most of the questions."""

        def compute() -> tuple[list[int], list[tuple[Asked, Declared]]]:
            numbers, asked = [], []
            for state in states:
                before = len(host.asked)
                numbers.append(self._number(host, state))
                asked += [(each, state) for each in host.asked[before:]]
            return numbers, asked

        return host.sharing.recall(("numbers", *(each.number for each in states)), compute) if together else compute()

    def _number(self, host: AbsentHost, state: Declared) -> int:
        """Return the place in `states` of a state with all that it takes on this host."""
        node, low = state.node, state.node.low
        if not state.takes_more and node.function != "file.accumulated":
            return self._kept(state.number, lambda: state.record)
        host.current = CurrentState(str(low.get("saltenv") or low["__env__"]), low)
        host.node = node
        if node.function == "file.accumulated":
            with suppress(Error):  # a run says what is wrong with it
                list(accumulated(host, low["name"], filename=str(low.get("filename")), text=low.get("text")))
        key = "contents", state.number, repr(gathered(host, low["name"]))
        return host.sharing.recall(key, lambda: self._take(host, state))

    def _take(self, host: AbsentHost, state: Declared) -> int:
        node, failure, taken, before = state.node, None, contents.Taken({}, {}), len(host.asked)
        try:
            taken = contents.taken(host, node.low)
            taken.inputs.update(deferred.read(host, node.low, taken.inputs))
        except (Error, OSError) as exception:
            if not host.excuses(before):
                failure = self._shown(host, node.declaration.locate(error := as_error(exception)))
                # It may lack only what a master would give it, and then a change of it must not go unseen.
                what = f"{node.function} ({host.secrets.hide(error.message)})"
                host.note_asked(what, node.declaration.where(), kind="failure")

        def record() -> records.State:
            arguments = {key: value for key, value in state.record["arguments"].items() if key not in taken.spent}
            files, inputs = (self._as_records(host, each) for each in taken[:2])
            return {**state.record, "arguments": arguments, "files": files, "inputs": inputs, "error": failure}

        return self._kept((state.number, *(tuple(each.items()) for each in taken[:2]), failure), record)

    def _as_records(self, host: AbsentHost, found: Mapping[str, contents.Content]) -> dict[str, Data]:
        return {host.secrets.hide(path): each._asdict() for path, each in found.items()}

    def _kept(self, key: Hashable, record: Callable[[], records.State]) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.states)
            self.states.append(record())
        return self._numbers[key]

    def _unknown(
        self, host: AbsentHost, asked: list[tuple[Asked, Declared | None]], names: frozenset[str]
    ) -> Iterator[records.Unknown]:
        reach = self._reach(host, None)
        if grains := reach.of_grains:
            yield {
                "what": "the answer of the custom grains",
                "where": "_grains",
                "file": "",
                "state": None,
                "depends_on": grains,
            }
        for (each, key), state in {(each, state and state.record["key"]): state for each, state in asked}.items():
            files = each.file, each.where.file
            if each.in_pillar:  # any state of the host may read what it gives
                self._in_pillar = self._in_pillar or Reach(pillar_trees(host))
                inputs: Data = (
                    self._in_pillar.of_files(files, frozenset()).digest,
                    reach.of_sls(names).digest,
                    dict(host.pillar),
                )
            elif each.kind == "failure" and state:
                inputs = reach.of_arguments(state.node.low).with_pillar(host)
            else:
                own = self._reach(host, host.options.saltenv).of_files(files, names)
                inputs = (own if own.is_whole else reach.of_files(files, names)).with_pillar(host)
            yield {
                "what": self._shorten(each.what),
                "where": self._shorten(str(each.where)),
                "file": self._shorten(each.file),
                "state": key or None,
                "depends_on": _digest((inputs, state and state.record["arguments"])),
            }

    def _reach(self, host: AbsentHost, saltenv: str | None) -> Reach:
        if saltenv not in self._in_tree:
            self._in_tree[saltenv] = Reach([host.tree], saltenv)
        return self._in_tree[saltenv]

    def _shown(self, host: AbsentHost, error: Error, asked: Sequence[Asked] = ()) -> str:
        doubt = f"\nperhaps only because {records.unanswered(asked[0].what)}" if _may_be_due_to(error, asked) else ""
        return self._shorten(host.secrets.hide(error.describe() + doubt))


def _may_be_due_to(error: Error, asked: Sequence[Asked]) -> bool:
    """A stand-in for the machine's answer may fail where the real one would not."""
    return _is_near(error, asked) or (_is_dangling(error) and bool(asked))


def _is_near(error: Error, asked: Sequence[Asked]) -> bool:
    file = error.where.file if error.where else ""
    return any(file in (each.file, each.where.file) or each.file in (error.hint or "") for each in asked if each.file)


def _is_dangling(error: Error) -> bool:
    return error.rule == "dangling-requisite"


def _reaction(host: AbsentHost, node: Node) -> str | None:
    low = node.low
    if node.function == "service.running":
        return "reloads" if low.get("reload") else "restarts"
    if low["state"] in _RUN:
        return "runs"
    declared = getattr(host.states.get(node.function), "signature", None)
    return "reacts" if not declared or "triggered" in declared.parameters else None


def _has_order(item: Data) -> bool:
    return isinstance(item, dict) and "order" in item


def _argument(host: AbsentHost, key: Data, value: Data, *, is_hidden: bool = False) -> list[str]:
    return [
        _digest(value),
        HIDDEN if is_hidden or _is_secret(str(key), value) else str(host.secrets.hide_within(value)),
    ]


def _is_secret(key: str, value: Data) -> bool:
    return names_a_secret(key) and not key.endswith(("_pillar", "_grains")) and not is_innocent(value)


def _key(node: Node) -> str:
    return _digest((node.low["state"], node.low["__id__"], node.low["name"]))


def _digest(value: Data) -> str:
    return hashlib.blake2b(os.fsencode(ascii(value)), digest_size=12).hexdigest()
