"""Find what a module of states or functions offers.

That is its `__all__`, and its `PARTS`, which maps other modules to their names. A part is imported at its first use.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any


@cache
def homes(module: ModuleType) -> dict[str, str]:
    """Map each name to the module that defines it."""
    found = dict.fromkeys(getattr(module, "__all__", ()), module.__name__)
    for part, names in getattr(module, "PARTS", {}).items():
        found.update(dict.fromkeys(names.split(), part if "." in part else f"{module.__name__}.{part}"))
    return found


def find(module: ModuleType, name: str) -> Callable[..., Any] | None:
    """`list` is found as `list_`."""
    attribute = next(filter(homes(module).__contains__, (name, f"{name}_")), None)
    return getattr(import_module(homes(module)[attribute]), attribute) if attribute else None
