"""The system's Path on Windows."""

from __future__ import annotations

from natron.drivers.win_path import add, exists, get_path, remove
from natron.functions.reg import broadcast_change as rehash

__all__ = ["add", "exists", "get_path", "rehash", "remove"]
