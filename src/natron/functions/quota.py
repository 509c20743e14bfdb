"""Disk quotas."""

from __future__ import annotations

from natron.drivers.storage.quota import get_mode, off, on, report, set_

__all__ = ["get_mode", "off", "on", "report", "set_"]
