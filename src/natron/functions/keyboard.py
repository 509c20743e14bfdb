"""The keyboard's layout."""

from __future__ import annotations

from natron.drivers.keyboard import get_sys, get_x, set_sys, set_x

__all__ = ["get_sys", "get_x", "set_sys", "set_x"]
