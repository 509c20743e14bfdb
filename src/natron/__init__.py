"""Configuration management that runs Salt trees unchanged.

What this module exports is the whole Python interface: enough to write a state or a function.
Every other module is internal and may change.
"""

from __future__ import annotations

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Diff, Missing, Note, Plan

__version__ = "0.1.0"
__all__ = ["Blob", "Change", "Diff", "Error", "Host", "Missing", "Note", "Plan", "__version__"]
