"""What `import salt.…` gives to the tree's modules: the helpers that such modules use, on top of our own code."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from natron.host import Host
from natron.util import exports
from natron.util.data import Data

Members = dict[str, Any]
_PROXIED = ("salt.modules", "salt.states")
_OUR_NAMES = {"cmdmod": "cmd", "mod_random": "random", "sysmod": "sys", "aptpkg": "pkg", "yumpkg": "pkg"}
_OUR_NAMES |= {"useradd": "user", "groupadd": "group", "logmod": "log"}
_QUIET = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}


class Salt:
    def __init__(self, host: Host, dunders: Mapping[str, Any]) -> None:
        from natron.compat.helpers import (
            clients,
            decorators,
            exceptions,
            formats,
            master,
            sql_pillar,
            storage,
            structures,
            system,
        )

        self._host, self._dunders = host, dunders
        self._modules: dict[str, ModuleType] = {}
        self._members: dict[str, Members] = {
            **{name: {} for name in ("salt", "salt.ext", "salt.loader", "salt.serializers", *_PROXIED)},
            "salt.exceptions": exceptions.MEMBERS,
            "salt.pillar.sql_base": {"SqlBaseExtPillar": sql_pillar.SqlBaseExtPillar},
            **formats.MODULES,
            **structures.MODULES,
            **system.modules(host, dunders),
            **decorators.modules(host),
            **clients.modules(host),
            **master.modules(host),
            **storage.modules(host),
        }

    def module(self, name: str) -> ModuleType:
        if name not in self._modules:
            if name.startswith("salt.ext.six"):
                return import_module(name.removeprefix("salt.ext."))
            if name == "salt.utils.x509":  # which alone needs a library that a host may lack
                self._members[name] = import_module(f"{__name__}.x509").members(self._host)
            if name not in self._members and name.rpartition(".")[0] not in _PROXIED:
                raise ModuleNotFoundError(f"natron does not provide {name}", name=name)
            module = self._modules[name] = ModuleType(name)
            vars(module).update(self._members.get(name, {}), __getattr__=partial(self._attribute, name))
        return self._modules[name]

    def member(self, dotted: str) -> Data:
        module, _, name = dotted.rpartition(".")
        return self._members.get(module, {}).get(name)

    def _attribute(self, module: str, name: str) -> Data:
        package, _, last = module.rpartition(".")
        found = None
        if package == "salt.modules":
            found = self._built_in(_OUR_NAMES.get(last, last), _QUIET.get(name, name))
        elif package == "salt.states":
            found = self._dunders["__states__"].get(f"{last}.{name}")
        elif f"{module}.{name}" in (*self._members, "salt.ext.six", "salt.utils.x509") or (
            module in _PROXIED and name[:1] != "_"
        ):
            found = self.module(f"{module}.{name}")
        if found is None:
            raise AttributeError(f"natron does not provide {module}.{name}")
        return found

    def _built_in(self, module: str, name: str) -> Data:
        """Return our function even if the tree replaces it, since the replacement may be what is asking."""
        from natron.arguments import signature
        from natron.compat.helpers.exceptions import call_as_salt
        from natron.compat.trust import as_query

        try:
            ours = import_module(f"natron.functions.{module}")
        except ModuleNotFoundError:
            return None
        if not (found := exports.find(ours, name)):
            return None
        bind = signature(found).bind
        function = as_query(f"{module}.{name}", lambda *args, **keywords: bind(self._host, args, keywords)())
        return partial(call_as_salt, function)
