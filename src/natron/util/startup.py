"""Import Jinja without the modules that it seldom uses, which take most of its time.

Only the entry of a short-lived command asks for this. `bench/startup` shows what it saves.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Our modules that import Jinja, with the modules that can wait, and what is taken from each by name.
_POSTPONED = {
    "natron.render.jinja.environment": {
        **dict.fromkeys(("ipaddress", "json", "tempfile"), ""),
        "hashlib": "sha1",
        "inspect": "getattr_static",
        "jinja2.compiler": "CodeGenerator generate",  # a template that is in the cache needs none of these three
        "jinja2.lexer": "Lexer TokenStream get_lexer",
        "jinja2.parser": "Parser",
        "random": "choice randrange",
        "urllib.parse": "quote_from_bytes",
    },
    "natron.render.jinja.compiler": {"pprint": ""},
}


def postpone_imports() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _POSTPONED else None
        if spec and spec.loader and "zipimport" not in type(spec.loader).__module__:  # whose loader is shared
            vars(spec.loader)["exec_module"] = partial(_execute, spec.loader.exec_module)
        return spec


def _execute(execute: Any, module: ModuleType) -> None:
    import threading

    wanted = _POSTPONED[module.__name__] if threading.active_count() == 1 else {}  # or another thread might meet one
    stand_ins = {name: _StandIn(name, names.split()) for name, names in wanted.items() if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        execute(module)
    finally:
        for stand_in in stand_ins.values():
            stand_in._withdraw()


class _StandIn(ModuleType):
    """Any use of it imports the real module."""

    def __init__(self, name: str, functions: list[str]) -> None:
        super().__init__(name)
        vars(self).update({function: _Member(self, function) for function in functions})

    def __getattr__(self, name: str) -> Any:
        if name == "__path__":  # `from ... import` asks whether this is a package
            raise AttributeError(name)
        self._withdraw()
        return getattr(import_module(self.__name__), name)

    def _withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


class _Member:
    """A function or a class of a module that has been postponed."""

    def __init__(self, module: _StandIn, name: str) -> None:
        self._real = partial(module.__getattr__, name)

    def __call__(self, /, *values: Any, **arguments: Any) -> Any:
        return self._real()(*values, **arguments)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._real())
