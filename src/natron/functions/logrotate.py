"""logrotate's configuration."""

from __future__ import annotations

from natron.drivers.logrotate import get, set_, show_conf

__all__ = ["get", "set_", "show_conf"]
