"""Python that is written for Salt: the tree's `_modules`, `_states` and the rest, `#!py` files, and extensions."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

from natron.compat.calls import Guarded, parameters
from natron.compat.catalogue import Catalogue
from natron.compat.dunders import Dunders
from natron.compat.importer import Importer
from natron.compat.states import CustomState
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob, Files
from natron.plan.result import State
from natron.util import data
from natron.util.data import Data
from natron.util.folders import private

if TYPE_CHECKING:
    from natron.host.extensions import Extension

_CHOSEN_BY_NAME = ("pillar", "renderers", "returners", "beacons", "sdb", "engines", "tops")  # so never merely absent


class Extensions:
    """A file is run when a name first calls for it, straight from the tree."""

    def __init__(self, host: Host, dunders: Mapping[str, Any] = {}, installed: Extension | None = None) -> None:
        """`dunders` replace or add to the usual ones. With `installed`, that extension stands in the tree's place."""
        self._host, self._installed = host, installed
        self._dunders = Dunders(host, lambda dotted: self.function("utils", dotted), lambda: self.names("utils"))
        self._dunders.values.update(dunders)
        self._initialised: set[ModuleType] = set()
        self.grain_faults: list[Error] = []
        self.reload()

    def reload(self) -> None:
        from importlib import invalidate_caches

        invalidate_caches()  # A state may have installed a library.
        self._importer = Importer(self._host, self._dunders.values, self._installed)
        self._catalogues: dict[str, Catalogue] = {}

    def function(self, kind: str, dotted: str) -> Callable[..., Any] | None:
        found = self._catalogue(kind).find(dotted)
        if (
            not found
            and kind in _CHOSEN_BY_NAME
            and (reason := self.why_absent(kind, module := dotted.partition(".")[0]))
        ):
            if fault := self._catalogue(kind).faults.get(module):
                origin = f"{self._installed.name}'s " if self._installed else "_"
                raise Error(
                    f"{origin}{kind}/{module} cannot be loaded: {fault.message}", hint=fault.hint, where=fault.where
                )
            if kind != "beacons":  # where a built-in one of that name may take over
                raise Error(reason)
        if found and dotted.startswith("vault"):
            from natron.compat import vault

            return Guarded(dotted, vault.adapted(kind, dotted, found.function, self._host.secrets))
        return Guarded(dotted, found.function) if found else None

    def state(self, dotted: str) -> State | None:
        found = self._catalogue("states").find(dotted)
        return CustomState(self._host, dotted, found.module, found.function, self._initialised) if found else None

    @property
    def options(self) -> Data:
        """The modules' `__opts__`."""
        return self._dunders.values["__opts__"]

    def files(self, kind: str) -> dict[str, str]:
        return self._importer.files(kind)

    def has_module(self, kind: str, module: str) -> bool:
        return bool(self._catalogue(kind).functions(module))

    def names(self, kind: str) -> list[str]:
        return self._catalogue(kind).names()

    def why_absent(self, kind: str, module: str) -> str | None:
        return self._catalogue(kind).why_absent(module)

    def grains(self, core: Mapping[str, Data]) -> dict[str, Data]:
        """Return what the functions of `_grains` give. One that fails is left out.

        It is noted in `grain_faults` if it has given grains here before. Many sites have one that fails on some kinds
        of host, where nothing depends on it.
        """
        from collections import ChainMap

        catalogue = self._catalogue("grains")
        grains: dict[str, Data] = {}
        faults, givers = {}, set[str]()
        for dotted in catalogue.names():
            function: Any = self.function("grains", dotted)
            offered = {"grains": ChainMap({}, grains, core), "proxy": self._dunders.values["__proxy__"] or None}  # type: ignore[arg-type]
            try:
                found = function(**{name: offered[name] for name in offered.keys() & parameters(function).named})
            except Error as error:
                faults[dotted] = error
                continue
            if isinstance(found, Mapping):
                (data.update if self._host.options.grains_deep_merge else dict.update)(grains, found)
                givers.update([dotted, dotted.partition(".")[0]] if found else ())
        faults.update(catalogue.faults)
        for fault in dict.fromkeys(faults.values()):
            self._host.warn(fault)
        known = self._remember_givers(givers)
        self.grain_faults = [fault for name, fault in faults.items() if name in known]
        return grains

    def _remember_givers(self, givers: set[str]) -> set[str]:
        """Return the functions and modules that have ever given grains on this host."""
        record = os.path.join(self._host.folders.state, "grain-functions-1")
        known = set((Files().text(record) or "").split())
        if not known >= givers:
            with suppress(OSError, Error):  # as on a full disk, or in lint
                private(self._host.folders.state)
                Files().replace(record, Blob.of("\n".join(sorted(known | givers))))
        return known

    def run_python(self, file: str, text: str, variables: Mapping[str, Data]) -> Data:
        self._host.changed()  # it may do anything
        module = self._importer.execute("sls", "script", file, text, variables)
        if not callable(getattr(module, "run", None)):
            raise Error("a Python file must define run()", where=Where(file))
        return Guarded("run", module.run)()

    def _catalogue(self, kind: str) -> Catalogue:
        if kind not in self._catalogues:
            self._catalogues[kind] = Catalogue(self._host, self._importer, kind)
        return self._catalogues[kind]
