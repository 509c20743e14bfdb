"""The globals that Salt gives to modules."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any

from natron.compat.calls import Guarded
from natron.compat.helpers.exceptions import call_as_salt
from natron.compat.states import call_state
from natron.compat.trust import as_query
from natron.host import Host, read_only
from natron.util.data import Data
from natron.util.folders import private


class Live(MutableMapping[str, Data]):
    """A mapping that is looked up at each use, since the pillar and grains are made late and can be reloaded."""

    def __init__(self, value: Callable[[], Data]) -> None:
        self.value = value

    def __getitem__(self, key: str) -> Data:
        return self.value()[key]

    def __setitem__(self, key: str, item: Data) -> None:
        self.value()[key] = item

    def __delitem__(self, key: str) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[str]:
        yield from self.value()

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> tuple[Data, ...]:
        return dict, (self.copy(),)

    def __deepcopy__(self, memo: dict[int, Data]) -> dict[str, Data]:
        """A copy of `__opts__` must not compile the pillar, which may be what is asking."""
        from copy import deepcopy

        return {key: item if isinstance(item, Live) else deepcopy(item, memo) for key, item in self.items()}

    def copy(self) -> dict[str, Data]:
        return dict(self.value())


class Callables(Mapping[str, Callable[..., Any]]):
    """`__salt__`, `__states__` or `__utils__`. Each also takes the form `__salt__.cmd.run`."""

    def __init__(self, find: Callable[[str], Callable[..., Any] | None], names: Callable[[], Iterable[str]]) -> None:
        self._find, self._names = find, names

    def __getitem__(self, dotted: str) -> Callable[..., Any]:
        with read_only.trusted():  # a module that is stopped while it loads would be lost to the whole run
            function = self._find(dotted)
        if function is None:
            raise KeyError(dotted)
        # Between the tree's own modules, an exception keeps its type.
        return function.unguarded if isinstance(function, Guarded) else function

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> Any:
        from natron.render.variables import Module

        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)


class _Context(dict[str, Data]):
    """A function says that it has failed by setting `retcode` here."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def __setitem__(self, key: str, value: Data) -> None:
        super().__setitem__(key, value)
        if key == "retcode" and isinstance(value, int):
            self._host.retcode = value


class Dunders:
    def __init__(
        self, host: Host, find_util: Callable[[str], Callable[..., Any] | None], util_names: Callable[[], Iterable[str]]
    ) -> None:
        self._host = host
        pillar, grains = Live(read_only.trusted()(lambda: host.pillar)), Live(lambda: host.grains)
        self.values = {
            "__salt__": Callables(self._function, lambda: host.functions),
            "__states__": Callables(self._state, lambda: host.states),
            "__utils__": Callables(lambda dotted: find_util(dotted) or self._helper(dotted), util_names),
            "__grains__": grains,
            "__pillar__": pillar,
            "__opts__": Live(lambda: _Options(host, grains)),
            "__low__": Live(lambda: host.current.low),
            "__context__": _Context(host),
            "__proxy__": {},
            "__env__": host.current.saltenv,
        }

    def _function(self, dotted: str) -> Callable[..., Any] | None:
        function = self._host.functions.get(dotted)
        if function is None or isinstance(function, Guarded):
            return function
        return partial(call_as_salt, as_query(dotted, function))

    def _state(self, dotted: str) -> Callable[..., Any] | None:
        return partial(call_state, self._host, dotted) if dotted in self._host.states else None

    def _helper(self, dotted: str) -> Data:
        from natron.compat.helpers import Salt

        return Salt(self._host, self.values).member(f"salt.utils.{dotted}")


class _Options(ChainMap[str, Data]):
    """The configuration, with what Salt adds to it. Only in a runner are `grains` not those of a minion."""

    def __init__(self, host: Host, grains: Live) -> None:
        super().__init__(host.options, host.once(_more_options))
        self._fixed = {"pki_dir": pki_dir(host), **({} if host.options["__cli"] == "salt-run" else {"grains": grains})}
        self.maps.append(self._fixed)

    def __getitem__(self, key: str) -> Data:
        return self._fixed[key] if key in self._fixed else super().__getitem__(key)


def pki_dir(host: Host) -> str:
    """It does not exist. Salt's own would list minions that natron does not know."""
    return os.path.join(host.folders.cache, "pki")


def _more_options(host: Host) -> dict[str, Data]:
    cache = private(host.folders.cache, "modules")
    more = {"cachedir": cache, "sock_dir": cache, "cache": "localfs", "pillar": Live(lambda: host.pillar)}
    if host.options["__role"] != "master":
        return more
    is_pillar = host.options["__cli"] != "salt-run"
    return {**more, "minion_data_cache": True, **({"minion_id": host.options.id} if is_pillar else {})}
