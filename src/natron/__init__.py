"""Configuration management that runs Salt trees unchanged.

What this module exports is the whole Python interface: enough to write a state or a function.
Every other module is internal and may change.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from natron.errors import Error
    from natron.host import Host
    from natron.host.files import Blob
    from natron.plan import Change, Diff, Missing, Note, Plan

__version__ = "0.1.0"
__all__ = ["Blob", "Change", "Diff", "Error", "Host", "Missing", "Note", "Plan", "__version__"]
_HOMES = {"Error": "errors", "Host": "host", "Blob": "host.files"}

if not TYPE_CHECKING:  # or mypy would take any name

    def __getattr__(name):
        """A command that only talks to the master needs none of these."""
        if name not in __all__:
            raise AttributeError(f"module 'natron' has no attribute {name!r}")
        return getattr(import_module(f"natron.{_HOMES.get(name, 'plan')}"), name)
