"""The functions that the files of one kind offer, by the names that `__virtual__` gives them."""

from __future__ import annotations

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from natron.compat.calls import located
from natron.compat.importer import Importer
from natron.errors import Error
from natron.host import Host
from natron.saltyaml import read_text
from natron.util.data import Data

_BUILT_IN = {"modules": "natron.functions", "states": "natron.states"}


class Entry(NamedTuple):
    module: ModuleType
    function: Callable[..., Any]


class Catalogue:
    def __init__(self, host: Host, importer: Importer, kind: str) -> None:
        self._host, self._importer, self._kind = host, importer, kind
        self._waiting = {name: file for name, file in importer.files(kind).items() if re.fullmatch(r"[^_.][^.]*", name)}
        self._offered: dict[str, dict[str, Entry]] = {}
        self._searched: set[str] = set()
        self._declined: dict[str, str] = {}
        self.faults: dict[str, Error] = {}

    def find(self, dotted: str) -> Entry | None:
        module, _, name = dotted.partition(".")
        return self.functions(module).get(name)

    def functions(self, module: str) -> dict[str, Entry]:
        if module not in self._searched:
            self._searched.add(module)
            self._load(module)
            built_in = self._is_built_in(module)
            if built_in and module in self.faults:
                self._host.warn(self.faults[module])  # or the built-in one would take over unnoticed
            for name, file in list(self._waiting.items()):
                # To replace a built-in module a file must name it, so that using those runs none of the others.
                text = read_text(file)
                if "__virtual" in text and (not built_in or re.search(f"['\"]{re.escape(module)}['\"]", text)):
                    self._load(name)
                if module in self._offered and not built_in:
                    break
        return self._offered.get(module, {})

    def names(self) -> list[str]:
        for name in list(self._waiting):
            self._load(name)
        return [f"{module}.{name}" for module, functions in self._offered.items() for name in functions]

    def why_absent(self, module: str) -> str | None:
        if self.functions(module):
            return None
        if fault := self.faults.get(module):
            return f"its module is broken\n{fault.describe()}"
        return self._declined.get(module)

    def _is_built_in(self, module: str) -> bool:
        from importlib.util import find_spec

        package = _BUILT_IN.get(self._kind)
        return bool(package and module.isidentifier() and find_spec(f"{package}.{module}"))

    def _load(self, name: str) -> None:
        file = self._waiting.pop(name, None)
        if not file:
            return
        try:
            module = self._importer.load(self._kind, name)
            with located():
                names = self._names_of(name, module, file)
                if names and "__init__" in vars(module):
                    vars(module)["__init__"](vars(module)["__opts__"])
        except Error as error:
            claimed = re.findall(r"""(?m)^__virtualname__\s*=\s*['"](\w+)""", read_text(file))
            self.faults.update(dict.fromkeys([name, *claimed], error))
            return
        for each in names:
            self._offered[each] = {**_exports(module), **self._offered.get(each, {})}

    def _names_of(self, name: str, module: ModuleType, file: str) -> list[str]:
        claimed = getattr(module, "__virtualname__", name)
        if self._suits_the_proxy(module):
            verdict = module.__virtual__() if hasattr(module, "__virtual__") else name
        else:
            verdict = False, "its __proxyenabled__ does not name this proxytype"
        verdict, reason = (*verdict, None)[:2] if isinstance(verdict, tuple) else (verdict, None)
        if not verdict:
            self._declined[name] = self._declined[claimed] = f"{file} declined to load: {reason or 'no reason given'}"
            return []
        return [verdict if isinstance(verdict, str) else claimed, *getattr(module, "__virtual_aliases__", ())]

    def _suits_the_proxy(self, module: ModuleType) -> bool:
        options = self._host.options
        if self._kind not in ("grains", "proxy") or not options.get("__proxy__"):
            return True
        return any(each in getattr(module, "__proxyenabled__", ()) for each in ("*", options["proxy"]["proxytype"]))


def _exports(module: ModuleType) -> dict[str, Entry]:
    scope, aliases = vars(module), getattr(module, "__func_alias__", {})
    return {
        aliases.get(name, name): Entry(module, scope[name])
        for name in list(scope.get("__load__", scope))
        if not name.startswith("_") and callable(scope.get(name)) and _is_own(scope[name], module)
    }


def _is_own(member: Data, module: ModuleType) -> bool:
    return not isinstance(member, type) and getattr(member, "__module__", None) in (module.__name__, "functools")
