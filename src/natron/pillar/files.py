"""Render the pillar files that a top file names, with what they include."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from natron import render
from natron.errors import Error, did_you_mean
from natron.host import Host, Tree
from natron.pillar.merging import Merger
from natron.pillar.top import Top, Wanted
from natron.tree import expand_sls, find_sls, nearest_included_sls, sls_names
from natron.util import data
from natron.util.data import Data

MAX_INCLUDE_DEPTH = 100


class Layer(NamedTuple):
    keys: list[str]  # that it is included under
    source: render.Source
    document: render.Document
    own: Mapping[str, Data]


def layers(host: Host) -> list[Layer]:
    """Return what each file gave to the pillar last compiled, in the order of merging."""
    return host.once(_no_layers)


def _no_layers(host: Host) -> list[Layer]:
    return []


class PillarFiles:
    """`visible` is the pillar that templates and matchers see. Faults are added to `errors`."""

    def __init__(self, host: Host, tree: Tree, visible: dict[str, Data], errors: list[Error]) -> None:
        self._host, self._tree, self._visible, self._errors = host, host.sharing.watch(tree), visible, errors
        self._merge = Merger(host)
        self._rendered: dict[tuple[str, str, str], dict[str, Data]] = {}
        self._open: list[tuple[str, str]] = []
        self._keys: list[str] = []  # that the file being read is included under

    def compile(self, pillarenv: str | None) -> dict[str, Data]:
        pillar: dict[str, Data] = {}
        merged = set()
        for wanted in Top(self._host, self._tree, self._visible, self._errors).matches(pillarenv):
            for each in self._expanded(wanted):
                if each[:2] not in merged:
                    merged.add(each[:2])
                    self._merge(pillar, self._contents(each, {}))
        return pillar

    def read(self, wanted: Wanted) -> dict[str, Data]:
        """Return one file's data with what it includes, whatever the top file says."""
        return self._contents(wanted, {})

    def _expanded(self, wanted: Wanted) -> list[Wanted]:
        return [wanted._replace(sls=sls) for sls in expand_sls(self._tree, wanted.sls, wanted.saltenv)] or [wanted]

    def _contents(self, wanted: Wanted, defaults: Mapping[str, Data]) -> dict[str, Data]:
        """Return a file's data, not to be changed. A file that is being read already adds nothing."""
        key = wanted.sls, wanted.saltenv, repr(defaults)
        if key[:2] in self._open:
            return {}
        if key not in self._rendered:
            self._open.append(key[:2])
            try:
                self._rendered[key] = self._render(wanted, defaults)
            except Error as error:
                self._errors.append(error)
                self._rendered[key] = {}
            self._open.pop()
        return self._rendered[key]

    def _render(self, wanted: Wanted, defaults: Mapping[str, Data]) -> dict[str, Data]:
        sls, saltenv = wanted.sls, wanted.saltenv
        found = find_sls(self._tree, sls, saltenv)
        if not found:
            if wanted.optional:
                return {}
            hint = did_you_mean(sls, sls_names(self._tree, saltenv))
            raise Error(f"the pillar file {sls} is not in the environment {saltenv}", hint=hint, where=wanted.where())
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise Error(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", where=wanted.where())
        source = render.Source(found[1], self._tree, saltenv, found[0], sls, is_pillar=True)
        document = render.shared_document(self._host, source, {"pillar": self._visible, **data.plain(defaults)})
        own = {} if document.data is None else document.data
        if not isinstance(own, Mapping):
            message = f"a pillar file holds a mapping, and {sls} holds {data.kind_of(own)}"
            raise Error(message, where=document.locate([0]))
        if "include" not in own:
            self._note_layer(source, document, own)
            return dict(own)
        own = {key: value for key, value in own.items() if key != "include"}
        own_first = self._host.options.pillar_includes_override_sls
        if own_first:
            self._note_layer(source, document, own)
        included = list(self._included(source, document))
        if not own_first:
            self._note_layer(source, document, own)
        pillar: dict[str, Data] = {}
        for layer in [own, *included] if own_first else [*included, own]:
            self._merge(pillar, layer)
        return pillar

    def _note_layer(self, source: render.Source, document: render.Document, own: Mapping[str, Data]) -> None:
        layers(self._host).append(Layer(list(self._keys), source, document, own))

    def _included(self, source: render.Source, document: render.Document) -> Iterator[dict[str, Data]]:
        entries = document.data["include"] or []
        if not isinstance(entries, list):
            raise Error(f"include is a list, not {data.kind_of(entries)}", where=document.locate(["include"]))
        for index, entry in enumerate(entries):
            where = partial(document.locate, ["include", index])
            for name, settings in (entry if isinstance(entry, Mapping) else {entry: None}).items():
                settings = settings or {}
                defaults = (settings.get("defaults") or {}) if isinstance(settings, Mapping) else None
                if not isinstance(defaults, Mapping) or settings.keys() - {"key", "defaults"}:
                    raise Error("an include takes a key and a mapping of defaults, and no more", where=where())
                keys = str(settings["key"]).split(":") if settings.get("key") else []
                sls = nearest_included_sls(str(name), source.path)
                for each in self._expanded(Wanted(sls, source.saltenv, where)):
                    self._keys += keys
                    contents = self._contents(each, defaults)
                    del self._keys[len(self._keys) - len(keys) :]
                    if contents:
                        yield data.nest(keys, contents)
