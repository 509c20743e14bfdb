"""From declarations to one node for each thing to run: `extend`, `exclude`, `use`, `names` and `order`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from natron.arguments import BadArgument
from natron.arguments.values import flag, flag_or
from natron.compile.declarations import PUSHED, REQUISITES, Declaration, entries, reference, requisite_faults
from natron.compile.highstate import Highstate
from natron.errors import Error
from natron.plan.result import Low
from natron.util.data import Data

_LAST = 1_000_000
_NOT_SHARED = REQUISITES | {"name", "names", "order"}

# Those that the engine acts on. A state's own are read by its signature.
_FLAGS: dict[str, Callable[[Data], Data]] = {
    **dict.fromkeys(("failhard", "no_log", "parallel", "test"), flag),
    **dict.fromkeys(("force_reload_modules", "reload_grains", "reload_modules", "reload_pillar"), flag),
    **dict.fromkeys(("aggregate", "fire_event", "retry"), flag_or),
}


class Node:
    __slots__ = ("declaration", "listens", "low", "needs", "position", "preferred", "tag")

    def __init__(self, declaration: Declaration, low: Low) -> None:
        self.declaration = declaration
        self.low = low
        self.tag = f"{low['state']}_|-{low['__id__']}_|-{low['name']}_|-{low['fun']}"
        self.position = 0  # by `order`, before requisites are taken into account
        self.needs: dict[str, list[Node]] = {}  # by the kind of requisite
        self.listens: dict[Node, tuple[int, int]] = {}  # by the state with the `listen_in`: its place, and the entry's
        self.preferred: set[Node] = set()  # those that it follows only where that closes no cycle

    @property
    def function(self) -> str:
        return f"{self.low['state']}.{self.low['fun']}"

    def __str__(self) -> str:
        return f"{self.low['state']}: {self.low['__id__']}"


def expand(high: Highstate) -> list[Node]:
    """Return the nodes in their `order`. What is wrong goes to `high.errors`."""
    named = _Named(high)
    for extension in high.extensions:
        if not _excluded(high, extension, by_id=False):
            _extend(high, named, extension)
    declarations = [each for declared in high.declarations.values() for each in declared]
    _share_arguments(declarations, named)
    high.excluded = {each for each in declarations if _excluded(high, each)} if high.exclusions else set()
    kept = (each for each in declarations if each not in high.excluded)
    numbered = [(number, Node(each, low)) for each in kept for number, low in _lows(high, each)]
    for _, node in numbered:
        _read_flags(high, node)
    return _in_order(numbered)


def _read_flags(high: Highstate, node: Node) -> None:
    for key in _FLAGS.keys() & node.low.keys():
        try:
            if node.low[key] is not None:
                node.low[key] = _FLAGS[key](node.low[key])
        except Error as error:
            high.errors.append(node.declaration.locate(BadArgument(key, f"{key}: {error.message}", hint=error.hint)))


class _Named:
    """Finds declarations by ID, or else by name."""

    def __init__(self, high: Highstate) -> None:
        self._by_id = high.declarations
        self._by_name: dict[str, list[Declaration]] = {}
        for declarations in high.declarations.values():
            for declaration in declarations:
                if isinstance(name := declaration.arguments.get("name"), str):
                    self._by_name.setdefault(name, []).append(declaration)

    def find(self, module: str, target: str) -> list[Declaration]:
        for index in (self._by_id, self._by_name):
            if found := [each for each in index.get(target, ()) if module in ("id", each.module)]:
                return found
        return []


def _extend(high: Highstate, named: _Named, extension: Declaration) -> None:
    found = named.find(extension.module, extension.id)
    if extension.id in high.declarations and not (found and found[0].id == extension.id):
        if extension.function:
            high.declarations[extension.id].append(extension)
        else:
            high.errors.append(extension.error(f"there is no {extension.module} state under this ID to extend"))
    elif found:
        original = found[0]
        original.function = extension.function or original.function
        original.blocks += extension.blocks
        # As in Salt, an `_in` requisite is replaced, and only the plain forms are added to.
        original.pushed = [each for each in original.pushed if each[0] not in extension.arguments] + extension.pushed
        if "name" in extension.arguments:
            original.arguments.pop("names", None)
        for key, value in extension.arguments.items():
            appended = key in REQUISITES and key not in PUSHED and key in original.arguments
            original.arguments[key] = entries(original.arguments[key]) + entries(value) if appended else value
    elif not high.incomplete:
        hint = high.guess(extension.id, high.declarations) or "include the SLS that declares it"
        high.errors.append(extension.error("there is no such ID to extend", hint=hint))


def _excluded(high: Highstate, declaration: Declaration, *, by_id: bool = True) -> bool:
    for entry in high.exclusions:
        for kind, pattern in entry.items() if isinstance(entry, dict) else [("sls", entry)]:
            if (by_id and declaration.id == pattern) if kind == "id" else fnmatchcase(declaration.sls, str(pattern)):
                return True
    return False


def _share_arguments(declarations: list[Declaration], named: _Named) -> None:
    pairs = []
    for declaration in declarations:
        for entry in declaration.arguments.get("use", ()):
            pairs += [(declaration, model) for model in named.find(*reference(entry))]
        for kind, entry in declaration.pushed:
            if kind == "use_in":
                pairs += [(user, declaration) for user in named.find(*reference(entry))]
    # Copied first, so that what a model got through `use` does not travel on. Of several models, the last counts.
    for user, arguments, blocks in [(user, dict(model.arguments), list(model.blocks)) for user, model in pairs[::-1]]:
        user.blocks[1:1] = blocks
        for key in arguments.keys() - _NOT_SHARED:
            user.arguments.setdefault(key, arguments[key])


def _lows(high: Highstate, declaration: Declaration) -> Iterator[tuple[int, Low]]:
    """Yield the low data for each name, with its number in `names`."""
    identity = {"state": declaration.module, "fun": declaration.function, "__id__": declaration.id}
    low = {"name": declaration.id, "__sls__": declaration.sls, "__env__": declaration.saltenv}
    low = {**low, **high.origins.get((declaration.saltenv, declaration.sls), {}), **declaration.arguments, **identity}
    if not isinstance(low["name"], str):
        low["name"] = declaration.id
    names: dict[str, Low] = {}
    for entry in entries(low.pop("names", None)):
        name, items = next(iter(entry.items())) if isinstance(entry, dict) and entry else (entry, None)
        own = [items] if isinstance(items, dict) else items or []
        if isinstance(name, (list, dict)) or not isinstance(own, list) or not all(isinstance(i, dict) for i in own):
            hint = "write a name, or a name with a list of arguments below it"
            high.errors.append(declaration.error(f"{entry} does not belong in names", "names", entry, hint))
        else:
            arguments = {key: value for item in own for key, value in item.items()}
            for key in arguments.keys() & REQUISITES:
                for _, text, advice in list(requisite_faults(key, arguments[key], alone=True))[:1]:
                    high.errors.append(declaration.error(text, "names", entry, advice))
                    del arguments[key]
            names.setdefault(repr(entry), {**low, "name": name, **arguments, **identity})
    yield from enumerate(names.values(), 1) if names else [(0, low)]


def _in_order(numbered: list[tuple[int, Node]]) -> list[Node]:
    given = [node.low.get("order") for _, node in numbered]
    unordered = 100 + max((order for order in given if isinstance(order, (int, float))), default=0)

    def rank(item: tuple[int, Node]) -> tuple[float, int, str]:
        number, node = item
        order: Data = node.low.get("order")
        if not isinstance(order, (int, float)):
            order = 0 if order == "first" else unordered + _LAST if order == "last" else unordered
        elif order < 0:
            order += unordered + _LAST
        node.low["order"] = order + number / 10_000 if number else order
        return order, number, f"{node.low['state']}{node.low['name']}{node.low['fun']}"

    nodes = list({node.tag: node for _, node in sorted(numbered, key=rank)}.values())
    for position, node in enumerate(nodes):
        node.position = position
    return nodes
