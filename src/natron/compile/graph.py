"""Requisites: tie each node to its targets, and find the order to run in."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase, translate
from operator import attrgetter

from natron.compile.declarations import ORDERING, entries, reference
from natron.compile.highstate import Highstate
from natron.compile.nodes import Node, expand
from natron.errors import Error, Errors
from natron.util.data import Data

PREREQUIRED = "prerequired"  # the other end of `prereq`
MAX_PREREQ_CHAIN = 100  # each link predicts all those after it
_LINKED = ORDERING | {"listen"}


def build(high: Highstate, disabled: Collection[str] = ()) -> list[Node]:
    """Return the nodes in the order to run them, or raise every error of the tree."""
    nodes = arrange(high, disabled)
    if high.errors:
        raise Errors(high.errors)
    return nodes


def arrange(high: Highstate, disabled: Collection[str] = ()) -> list[Node]:
    """Do as much of that as the tree allows, and leave its errors in `high.errors`."""
    nodes = expand(high)
    _Linker(high, nodes, [disabled] if isinstance(disabled, str) else disabled).link()
    return _sort(nodes, high.errors)


def predecessors(node: Node) -> Iterator[Node]:
    for kind, targets in node.needs.items():
        if kind not in ("prereq", "listen"):
            yield from targets


def with_requisites(nodes: list[Node], chosen: Iterable[Node]) -> list[Node]:
    """Return those of `nodes` that are chosen, or needed by one that is."""
    kept, pending = set(), list(chosen)
    while pending:
        if (node := pending.pop()) not in kept:
            kept.add(node)
            pending += [*predecessors(node), *node.needs.get("prereq", ())]
    return [node for node in nodes if node in kept]


class _Linker:
    def __init__(self, high: Highstate, nodes: list[Node], disabled: Collection[str]) -> None:
        self._high = high
        self._nodes = nodes
        self._disabled = disabled
        self._by_word: dict[str, list[Node]] = {}  # by ID and by name
        self._by_sls: dict[str, list[Node]] = {sls: [] for _, sls in high.includes}
        self._includes: dict[str, list[str]] = {}
        self._globbed: dict[str, list[Node]] = {}
        self._excluded = {word for each in high.excluded for word in (each.id, str(each.arguments.get("name")))}
        for node in nodes:
            for word in {node.low["__id__"], str(node.low["name"])}:
                self._by_word.setdefault(word, []).append(node)
            self._by_sls.setdefault(node.low["__sls__"], []).append(node)
        for (_, sls), included in high.includes.items():
            self._includes.setdefault(sls, []).extend(name for _, name in included)

    def link(self) -> None:
        linked = _LINKED.difference(self._disabled)
        for node in self._nodes:
            for kind in list(filter(linked.__contains__, node.low)):
                for entry in entries(node.low[kind]):
                    self._pull(node, kind, entry)
        for node in self._nodes:
            for kind, entry in node.declaration.pushed:
                if kind not in self._disabled and kind != "use_in":
                    self._push(node, kind, entry)
        preparers = [node for node in self._nodes if "prereq" in node.needs]
        for node in preparers:
            for target in node.needs["prereq"]:
                _add(target, PREREQUIRED, node)
        for node in preparers:
            # A prediction is sound only once the target's own requisites have run.
            try:
                earlier = {other for other in _needed_by_prereq_targets(node) if other is not node}
            except Error as error:
                self._high.errors.append(error)
                break
            node.preferred |= earlier.difference(predecessors(node))
            node.needs["prediction"] = list(earlier)

    def _pull(self, node: Node, kind: str, entry: Data) -> None:
        module, target = reference(entry)
        found = self._find(module, target)
        if found is None and kind == "listen":
            node.needs["listen"] = node.needs.get("listen", [])
            node.low.setdefault("__unheard__", []).append(entry)
        elif found is None:
            self._report_missing(node, kind, entry)
        else:
            node.needs.setdefault(kind, []).extend(found)
            if module == "sls":
                included = self._included_by(target)
                node.preferred |= set(included).difference(predecessors(node))
                node.needs[kind] += included

    def _push(self, node: Node, kind: str, entry: Data) -> None:
        module, target = reference(entry)
        found = self._find(module, target)
        if found is None and target not in self._excluded:
            self._report_missing(node, kind, entry)
        # Unlike its plain form, an `_in` requisite that names an ID does not also mean states of that name.
        by_id = [other for other in found or () if other.low["__id__"] == target]
        for other in by_id or found or ():
            _add(other, kind.removesuffix("_in"), node)
            if kind == "listen_in":
                other.listens.setdefault(node, (node.position, node.declaration.pushed.index((kind, entry))))

    def _find(self, module: str, target: str) -> list[Node] | None:
        """Return None for a target that does not exist. An SLS may exist and have no states."""
        if module == "sls":
            names = self._sls_names(target)
            return [node for name in names for node in self._by_sls[name]] if names else None
        candidates = self._by_word.get(target, [])
        if _is_glob(target):
            if target not in self._globbed:
                matched = (self._by_word[word] for word in filter(re.compile(translate(target)).match, self._by_word))
                self._globbed[target] = list(dict.fromkeys([*candidates, *(n for nodes in matched for n in nodes)]))
            candidates = self._globbed[target]
        return [node for node in candidates if module == "id" or node.low["state"] == module] or None

    def _sls_names(self, target: str) -> list[str]:
        if _is_glob(target):
            return [name for name in self._by_sls if fnmatchcase(name, target)]
        return [target] if target in self._by_sls else []

    def _included_by(self, target: str) -> list[Node]:
        named = self._sls_names(target)
        reached, seen = list(named), set(named)
        for sls in reached:
            fresh = [name for name in dict.fromkeys(self._includes.get(sls, ())) if name not in seen]
            reached += fresh
            seen.update(fresh)
        return [node for sls in reached[len(named) :] for node in self._by_sls.get(sls, ())]

    def _report_missing(self, node: Node, kind: str, entry: Data) -> None:
        module, target = reference(entry)
        if self._high.incomplete or (module != "sls" and self._high.declarations.get(target) == []):
            return  # its declaration may well be the one that could not be read
        if module == "sls":
            hint = self._high.guess(target, self._by_sls) or "add it to `include`"
        elif others := self._by_word.get(target):
            hint = f"did you mean `{others[0].low['state']}: {target}`?"
        elif target in self._high.declarations:
            hint = "it is excluded"
        else:
            hint = self._high.guess(target, self._by_word) or "include the SLS that declares it"
        named = target if module == "id" else f"`{module}: {target}`"
        self._high.errors.append(
            node.declaration.error(f"{kind} names {named}, which is not there", kind, entry, hint, "dangling-requisite")
        )


def _is_glob(target: str) -> bool:
    return "*" in target or "?" in target or "[" in target


def _add(node: Node, kind: str, target: Node) -> None:
    """Add a requisite that the node's author did not write, and show it in the low data as Salt does."""
    node.needs.setdefault(kind, []).append(target)
    node.preferred.discard(target)
    if kind != "listen":
        if node.low.get(kind) is node.declaration.arguments.get(kind):  # still shared with its other names
            node.low[kind] = list(entries(node.low.get(kind)))
        if node.low[kind][-1:] != [entry := {target.low["state"]: target.low["__id__"]}]:
            node.low[kind].append(entry)


def _needed_by_prereq_targets(node: Node) -> Iterator[Node]:
    seen: set[Node] = set()
    targets = node.needs["prereq"]
    for _ in range(MAX_PREREQ_CHAIN):
        seen.update(targets)
        yield from (other for each in targets for kind in ORDERING - {"prereq"} for other in each.needs.get(kind, ()))
        if not (targets := list({further for each in targets for further in each.needs.get("prereq", ())} - seen)):
            return
    raise node.declaration.error(f"this begins a chain of more than {MAX_PREREQ_CHAIN} prereqs", "prereq")


def _sort(nodes: list[Node], errors: list[Error]) -> list[Node]:
    """Go from top to bottom, and put before each node those that it needs."""
    done: dict[Node, None] = {}
    for root in nodes:
        path: dict[Node, Iterator[Node]] = {}  # from `root` to the node being visited, each with what is left to visit
        stack: list[Node] = []
        candidate: Node | None = root
        while candidate or stack:
            if candidate is None:
                done[stack[-1]] = None
                del path[stack.pop()]
            elif candidate in path:
                for undone in _break_cycle([*stack[stack.index(candidate) :], candidate], errors):
                    del path[undone]
                    stack.pop()
            elif candidate not in done:
                path[candidate] = iter(sorted(set(predecessors(candidate)), key=attrgetter("position")))
                stack.append(candidate)
            candidate = next(path[stack[-1]], None) if stack else None
    return list(done)


def _break_cycle(cycle: list[Node], errors: list[Error]) -> list[Node]:
    """Cut a merely preferred link, and return the nodes beyond it, which must be visited anew. Or report."""
    for index in reversed(range(len(cycle) - 1)):
        node, target = cycle[index : index + 2]
        if target in node.preferred:
            node.needs = {
                kind: [other for other in others if other is not target] for kind, others in node.needs.items()
            }
            return cycle[index + 1 : -1]
    steps = (
        f"  {node} ({node.declaration.where()}) {_relation(node, target)}" for node, target in zip(cycle, cycle[1:])
    )
    message = "\n".join(["these states wait for each other:", *steps, f"  {cycle[0]}"])
    errors.append(
        Error(message, where=cycle[0].declaration.where(), hint="remove one of these requisites", rule="cycle")
    )
    return []


def _relation(node: Node, target: Node) -> str:
    kind = next(kind for kind, others in node.needs.items() if target in others and kind not in ("prereq", "listen"))
    return "is the prereq of" if kind == PREREQUIRED else f"has {kind} on"
