"""The attributes of the kernel's objects, in /sys."""

from __future__ import annotations

from natron.drivers.sysfs import attr, interfaces, read, target, write

__all__ = ["attr", "interfaces", "read", "target", "write"]
