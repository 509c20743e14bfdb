"""Gather the declarations of some SLS files and of all that they include."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from natron import render
from natron.compile.declarations import Declaration, Place, declare
from natron.errors import Error, Where, did_you_mean
from natron.host import Host
from natron.render.source import Document, Source
from natron.tree import expand_sls, find_sls, included_sls, sls_names
from natron.util.data import Data

FIRST_AUTOMATIC_ORDER = 10_000
MAX_INCLUDE_DEPTH = 100
MAX_GUESSES = 20
_SECTIONS = ("include", "extend", "exclude")

Chain = tuple[str, ...]  # the files through which one was included, the nearest first


class Highstate:
    """Errors are collected, not raised, so that all of a tree's can be reported together."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.declarations: dict[str, list[Declaration]] = {}  # by ID
        self.extensions: list[Declaration] = []
        self.exclusions: list[Data] = []
        self.excluded: set[Declaration] = set()  # known once the nodes are made
        self.includes: dict[tuple[str, str], list[tuple[str, str]]] = {}  # for each (saltenv, sls) that was read
        self.origins: dict[tuple[str, str], dict[str, Data]] = {}  # what Salt's data says of each file's includers
        self.errors: list[Error] = []
        self.incomplete = False  # some file could not be read, so an ID may seem missing and not be
        self._next_order = FIRST_AUTOMATIC_ORDER

    def add_sls(self, pattern: str, saltenv: str, place: Place | None = None, via: Chain = ()) -> list[str]:
        """Read the files that a name or glob stands for, each once, and return their names."""
        names = expand_sls(self._host.tree, pattern, saltenv)
        for sls in names or [pattern]:
            if (saltenv, sls) not in self.includes:
                self._read(sls, saltenv, place, via)
        return names

    def add_data(self, data: Data, saltenv: str) -> None:
        """Add states that were given as data, and so stand in no file."""
        self.add_document(Document(data, lambda path: Where("<argument>")), "", saltenv)

    def add_document(self, document: Document, sls: str, saltenv: str, path: str = "", via: Chain = ()) -> None:
        data, place = document.data, Place(document)
        if not data:
            return
        if not isinstance(data, dict):
            self._give_up(place.error(f"{sls or 'the data'} is not a mapping of IDs to states"))
            return
        # Before the includes: as in Salt, where two files extend one argument, the included one has the last word.
        for state_id, body in self._section(data, "extend", dict, place).items():
            self.extensions += declare(state_id, body, place.at("extend", state_id), sls, saltenv, self.errors)
        for other_env, pattern, at in self._included(self._section(data, "include", list, place), place, path, saltenv):
            names = self.add_sls(pattern, other_env, at, (sls, *via))
            self.includes.setdefault((saltenv, sls), []).extend((other_env, name) for name in names)
        self.exclusions += self._section(data, "exclude", list, place)
        for state_id, body in data.items():
            if state_id not in _SECTIONS and not str(state_id).startswith("__"):
                self._add_id(state_id, body, place.at(state_id), sls, saltenv)

    def as_data(self) -> dict[str, Data]:
        """Return Salt's high data: the declarations as written, before `extend` and requisites are applied."""
        data = {state_id: self._high_data(declarations) for state_id, declarations in self.declarations.items()}
        extend = [{extension.id: self._high_data([extension])} for extension in self.extensions]
        sections = {"__extend__": extend, "__exclude__": self.exclusions}
        return {**data, **{key: section for key, section in sections.items() if section}}

    def guess(self, word: str, known: Iterable[str]) -> str | None:
        """Return a hint for a misspelt word. It is compared with every known one, so only the first few get one."""
        return did_you_mean(word, known) if len(self.errors) < MAX_GUESSES else None

    def _read(self, sls: str, saltenv: str, place: Place | None, via: Chain) -> None:
        tree = self._host.tree
        found = find_sls(tree, sls, saltenv)
        if not found or len(via) > MAX_INCLUDE_DEPTH:
            if found:
                error = Error(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep at {sls}")
            elif saltenv not in tree.environments():
                error = Error(f"there is no environment {saltenv} to take {sls} from")
                error.hint = did_you_mean(saltenv, tree.environments())
            else:
                error = Error(f"there is no SLS {sls} in the environment {saltenv}")
                error.hint = did_you_mean(sls, sls_names(tree, saltenv))
            error.where, error.rule = place.where() if place else None, "missing-sls"
            self._give_up(error)
            return
        path, file = found
        self.includes[saltenv, sls] = []
        self.origins[saltenv, sls] = {"__sls_included_from__": list(via)} if via else {}
        try:
            document = render.shared_document(self._host, Source(file, tree, saltenv, path, sls))
        except Error as error:
            self._give_up(error)
        else:
            self.add_document(document, sls, saltenv, path, via)

    def _included(self, items: list[Data], place: Place, path: str, saltenv: str) -> Iterator[tuple[str, str, Place]]:
        for index, item in enumerate(items):
            at = place.at("include", index)
            other_env, name = next(iter(item.items())) if isinstance(item, dict) and item else (saltenv, item)
            if not isinstance(name, (str, int)):
                self._give_up(at.error(f"{item} is not the name of an SLS"))
            elif (sls := included_sls(str(name), path)) is None:
                self._give_up(at.error(f"{name} leads out of the tree", "each dot after the first goes up one folder"))
            else:
                yield str(other_env), sls, at

    def _section(self, data: dict[Data, Data], key: str, kind: type, place: Place) -> Data:
        if key in data and not isinstance(data[key], kind):
            hint = f"leave it out, or write `{key}: {kind()}`" if data[key] is None else None
            self._give_up(place.at(key).error(f"{key} is not a {'list' if kind is list else 'mapping'}", hint))
            return kind()
        return data.get(key) or kind()

    def _add_id(self, state_id: Data, body: Data, place: Place, sls: str, saltenv: str) -> None:
        if earlier := self.declarations.get(state_id):
            first = Place(earlier[0].blocks[0][0].document, (state_id,)).where()
            self.errors.append(
                place.error(
                    f"the ID {state_id} is already taken at {first}", "rename it, or use `extend`", "duplicate-id"
                )
            )
            return
        if isinstance(body, dict):  # high data carries these along
            sls, saltenv = body.get("__sls__", sls), body.get("__env__", saltenv)
        self.declarations[state_id] = declare(state_id, body, place, sls, saltenv, self.errors)
        for declaration in self.declarations[state_id]:
            if not declaration.function:
                hint = f"write `{declaration.module}.FUNCTION:`"
                self.errors.append(declaration.error(f"{declaration.module} has no function", hint=hint))
            if "order" not in declaration.arguments and self._host.options.state_auto_order:
                declaration.arguments["order"] = self._next_order
                self._next_order += 1

    def _give_up(self, error: Error) -> None:
        self.errors.append(error)
        self.incomplete = True

    def _high_data(self, declarations: list[Declaration]) -> dict[str, Data]:
        body: dict[str, Data] = {}
        for declaration in declarations:
            items = list(declaration.blocks[0][1])
            if declaration.function and declaration.function not in items:
                items.append(declaration.function)
            if "order" in declaration.arguments and not any(
                isinstance(item, dict) and "order" in item for item in items
            ):
                items.append({"order": declaration.arguments["order"]})
            body.update({declaration.module: items, "__sls__": declaration.sls, "__env__": declaration.saltenv})
            body.update(self.origins.get((declaration.saltenv, declaration.sls), {}))
        return body
