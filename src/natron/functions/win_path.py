"""The system's Path on Windows."""

from __future__ import annotations

from natron.drivers.win_path import add, exists, get_path, remove
from natron.host import Host, registry

__all__ = ["add", "exists", "get_path", "rehash", "remove"]


def rehash(host: Host) -> bool:
    """Tell running programs to read the environment again."""
    return registry.broadcast_change()
