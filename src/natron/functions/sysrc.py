"""FreeBSD's rc.conf settings."""

from __future__ import annotations

from natron.drivers.sysrc import get, remove, set_

__all__ = ["get", "remove", "set_"]
