"""Salt's grains: the core facts, below the tree's `_grains`, the grains file and the configuration."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING

from natron.errors import Error, Where
from natron.facts import core
from natron.host import read_only
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host import Host

Custom = Callable[[Mapping[str, Data]], Mapping[str, Data]]


class Grains(MutableMapping[str, Data]):
    """Nothing is collected until it is read, and a value that was read stays as it is."""

    def __init__(self, host: Host, custom: Custom | None = None) -> None:
        self._host = host
        self._custom = custom
        self._core: Mapping[str, Data] = core.Core(host)
        self._layers: dict[str, Mapping[str, Data]] | None = None
        self._values: dict[str, Data] = {}
        self._removed: set[str] = set()

    def __getitem__(self, name: str) -> Data:
        if name not in self._values:
            if name in self._removed or self._is_blocked(name):
                raise KeyError(name)
            with read_only.trusted():
                self._values[name] = self._look_up(name)
        return self._values[name]

    def __setitem__(self, name: str, value: Data) -> None:
        self._values[name] = value

    def __delitem__(self, name: str) -> None:
        self[name]
        del self._values[name]
        self._removed.add(name)

    def __iter__(self) -> Iterator[str]:
        declared = (name for layer in reversed(self._declared().values()) for name in layer)
        return (name for name in dict.fromkeys([*core.COLLECTOR_OF, *declared, *self._values]) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True  # counting would collect them all

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> tuple[Data, ...]:
        return dict, (self.copy(),)  # a deep copy must not take the host along

    def copy(self) -> dict[str, Data]:
        return dict(self)

    def explain(self, name: str) -> list[str]:
        """Say where a grain comes from."""
        origin = next((origin for origin, layer in self._declared().items() if name in layer), None)
        return [origin] if origin else core.explain(core.load(core.COLLECTOR_OF[name]))

    def _look_up(self, name: str) -> Data:
        layers = [*self._declared().values(), self._core]
        if not self._host.options.grains_deep_merge:
            return next((layer for layer in layers[:-1] if name in layer), self._core)[name]
        found = [layer[name] for layer in layers if name in layer]
        if not found:
            raise KeyError(name)
        value = found.pop()
        while found:
            value = _merged(value, found.pop())
        return value

    def _is_blocked(self, name: str) -> bool:
        if patterns := self._host.options.grains_blacklist:
            from fnmatch import fnmatchcase

            return any(fnmatchcase(str(name), pattern) for pattern in patterns)
        return False

    def _declared(self) -> dict[str, Mapping[str, Data]]:
        """Return the layers above the core by their origin, the strongest first."""
        if self._layers is None:
            self._layers = {
                "`grains` in the configuration": self._host.options.grains,
                **{file: _read_file(self._host, file) for file in self._host.options.config_paths("grains")},
            }
            if self._custom:  # It may read these grains, so the other layers are in place first.
                self._layers["the tree's _grains"] = custom = self._custom(self._core)
                self._values = {name: value for name, value in self._values.items() if name not in custom}
        return self._layers


def _read_file(host: Host, path: str) -> Mapping[str, Data]:
    if not os.path.isfile(path):
        return {}
    from natron.saltyaml import load_file

    data = load_file(path, host.cache) or {}
    if not isinstance(data, Mapping):
        raise Error("the grains file is not a mapping", where=Where(path), hint="write lines such as `role: web`")
    return data


def _merged(lower: Data, upper: Data) -> Data:
    if isinstance(lower, Mapping) and isinstance(upper, Mapping):
        return {**lower, **{key: _merged(lower.get(key), value) for key, value in upper.items()}}
    return upper
