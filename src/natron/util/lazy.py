"""Imports that wait for the first use."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any


def exports(package: str, parts: Mapping[str, str]) -> tuple[list[str], Callable[[str], Any]]:
    """Return `__all__` and `__getattr__` for a package. `parts` maps each module to its names, space-separated."""
    homes = {name: part for part, names in parts.items() for name in names.split()}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return sorted(homes), load


@contextmanager
def postponed(modules: Mapping[str, str]) -> Iterator[None]:
    """Give what is imported meanwhile stand-ins for modules that it seldom uses. Any use of one imports the real one.

    `modules` maps each to the functions, space-separated, that are taken from it with `from ... import`.
    """
    import threading

    alone = threading.active_count() == 1  # or another thread's import might meet one
    stand_ins = {name: _StandIn(name, modules[name].split()) for name in modules if alone and name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for stand_in in stand_ins.values():
            stand_in._withdraw()


class _StandIn(ModuleType):
    def __init__(self, name: str, functions: list[str]) -> None:
        super().__init__(name)
        vars(self).update({function: partial(self._call, function) for function in functions})

    def __getattr__(self, name: str) -> Any:
        if name == "__path__":  # `from ... import` asks whether this is a package
            raise AttributeError(name)
        self._withdraw()
        return getattr(import_module(self.__name__), name)

    def _call(self, function: str, /, *values: Any, **arguments: Any) -> Any:
        return self.__getattr__(function)(*values, **arguments)

    def _withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
