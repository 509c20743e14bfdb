"""One state as the author declared it, in any of the forms that Salt takes, with the place where it stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from natron.arguments import BadArgument
from natron.errors import Error, Where
from natron.render.source import Document
from natron.util.data import Data, as_list

ORDERING = frozenset(
    {"require", "require_any", "watch", "watch_any", "prereq"}
    | {"onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all"}
)
PUSHED = ("require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in", "listen_in", "use_in")
REQUISITES = frozenset({*ORDERING, *PUSHED, "listen", "use"})

Reference = tuple[str, str]  # a module, or "id" or "sls"; and an ID, name or glob


class Place(NamedTuple):
    """A value in a document. Its line is worked out only if there is something to report."""

    document: Document
    path: tuple[Data, ...] = ()

    def at(self, *steps: Data) -> Place:
        return Place(self.document, self.path + steps)

    def where(self) -> Where:
        return self.document.locate(self.path)

    def error(self, message: str, hint: str | None = None, rule: str = "bad-declaration") -> Error:
        return Error(message, hint=hint, where=self.where(), rule=rule)


class Declaration:
    """One module's block under one ID."""

    __slots__ = ("arguments", "blocks", "function", "id", "module", "pushed", "repeated", "saltenv", "sls", "stray")

    def __init__(self, state_id: str, module: str, sls: str, saltenv: str, place: Place, items: list[Data]) -> None:
        self.id = state_id
        self.module = module
        self.sls = sls
        self.saltenv = saltenv
        self.function = ""
        self.arguments: dict[str, Data] = {}
        self.pushed: list[tuple[str, Data]] = []  # each target of an `_in` requisite, with its kind
        self.repeated: list[str] = []
        self.stray: list[tuple[Place, Data]] = []  # items such as a lone `False`, which Salt passes over
        self.blocks: list[tuple[Place, list[Data]]] = [(place, items)]  # the original, then those that extend it

    def where(self, key: str | None = None, entry: Data = None) -> Where:
        """Return the line of the declaration, of one argument, or of one entry in an argument's list."""
        return next(self._places(key, entry), self.blocks[0][0]).where()

    def _places(self, key: str | None, entry: Data) -> Iterator[Place]:
        """Yield where the argument is given, the one that counts first."""
        for place, items in reversed(self.blocks):
            for index in reversed(range(len(items))):
                if isinstance(item := items[index], dict) and key in item:
                    if entry is None or not isinstance(item[key], list):
                        yield place.at(index, key)
                    elif entry in item[key]:
                        yield place.at(index, key, item[key].index(entry))

    def error(
        self,
        message: str,
        key: str | None = None,
        entry: Data = None,
        hint: str | None = None,
        rule: str = "bad-declaration",
    ) -> Error:
        return Error(f"{self.id}: {message}", hint=hint, where=self.where(key, entry), rule=rule)

    def locate(self, error: Error) -> Error:
        """Give an error of this state its line, unless it has one, as in a template."""
        error.where = error.where or self.where(error.key if isinstance(error, BadArgument) else None)
        return error


def reference(entry: Data) -> Reference:
    if isinstance(entry, dict):
        ((module, target),) = entry.items()
        return module, str(target)
    return "id", str(entry)


def entries(value: Data) -> list[Data]:
    """Return the targets of a requisite. The `_in` forms may be written as a mapping."""
    return [{module: target} for module, target in value.items()] if isinstance(value, dict) else value or []


# Given twice, `names` add up in Salt, except in `extend`. To drop an `onlyif` is not safe.
_ADDED_UP = {"names": entries, "onlyif": as_list}


def declare(state_id: Data, body: Data, place: Place, sls: str, saltenv: str, errors: list[Error]) -> list[Declaration]:
    """Read what stands under one ID. What is wrong with it goes to `errors`."""
    if not isinstance(state_id, str):
        errors.append(place.error(f"the ID {state_id} is not text", "put it in quotes"))
        return []
    short = isinstance(body, str) and "." in body
    if not short and not isinstance(body, dict):
        hint = "write a state below the ID, such as `file.managed:`, with its arguments below that"
        errors.append(place.error(f"{state_id} does not declare a state", hint))
        return []
    found: dict[str, Declaration] = {}
    for key, items in [(body, [])] if short else body.items():
        if str(key).startswith("_"):
            continue
        module, _, function = str(key).partition(".")
        block = place if short else place.at(key)
        if key in ("require", "watch") and found and isinstance(items, list):  # indented as if it were a module
            next(iter(found.values())).stray.append((block, key))
        elif module in found:
            errors.append(block.error(f"{state_id} has two states of the module {module}", "give one its own ID"))
        elif isinstance(items, list):
            found[module] = declaration = Declaration(state_id, module, sls, saltenv, block, items)
            declaration.function = function
            errors.extend(_read_items(declaration, block, items))
        elif items is None:
            errors.append(block.error(f"{state_id}: {key} has a colon but no arguments", "remove the colon, or add []"))
        else:
            errors.append(block.error(f"{state_id}: the arguments of {key} are not a list", "begin each with `- `"))
    return list(found.values())


def _read_items(declaration: Declaration, place: Place, items: list[Data]) -> Iterator[Error]:
    state_id, arguments = declaration.id, declaration.arguments
    added_up = ["onlyif"] if place.path[0] == "extend" else _ADDED_UP
    for index, item in enumerate(items):
        if isinstance(item, dict):
            for key, value in item.items():
                if key in REQUISITES:
                    if faults := list(requisite_faults(key, value, alone=len(item) == 1)):
                        for at, text, hint in faults:
                            yield place.at(index, key, *at).error(f"{state_id}: {text}", hint)
                        continue
                    if key in PUSHED:
                        declaration.pushed += [(key, entry) for entry in entries(value)]
                elif key == "names" and not isinstance(value, (list, dict)):
                    yield place.at(index, key).error(f"{state_id}: names is not a list", "use `name` for a single one")
                    continue
                if key in added_up and arguments.get(key, value) != value:
                    value = [*_ADDED_UP[key](arguments[key]), *_ADDED_UP[key](value)]
                elif key in arguments and key not in PUSHED and arguments[key] != value:
                    declaration.repeated.append(key)
                arguments[key] = value
        elif not isinstance(item, str):
            if item is not None:
                declaration.stray.append((place.at(index), item))
        elif " " in item.strip() or ":" in item:
            yield place.at(index).error(f"{state_id}: `{item}` is not an argument", "write `- key: value`")
            declaration.function = declaration.function or item
        elif declaration.function:
            yield place.at(index).error(f"{state_id} names two functions, {declaration.function} and {item}")
        else:
            declaration.function = item


def requisite_faults(kind: str, value: Data, *, alone: bool) -> Iterator[tuple[tuple[int, ...], str, str | None]]:
    if not alone and kind in ORDERING:
        yield (), f"{kind} shares its list item with other keys", "indent its targets, or begin each key with `- `"
    if not (isinstance(value, list) or (kind in PUSHED and (value is None or isinstance(value, dict)))):
        yield (), f"{kind} is not a list", "begin each target with `- `"
        return
    for index, entry in enumerate(entries(value)):
        if isinstance(entry, dict) and len(entry) == 1:
            ((module, target),) = entry.items()
            if "." in str(module):
                yield (index,), f"{kind} names the function {module}", f"write `{module.split('.')[0]}: {target}`"
            elif target is None or isinstance(target, (list, dict)):
                yield (index,), f"{kind} has {target} where one ID or name belongs", "give each target its own line"
        elif entry is None or isinstance(entry, (list, dict)):
            yield (index,), f"{kind} has {entry} where one target belongs", "write `- module: ID`"
