"""Apache's modules, on Debian."""

from __future__ import annotations

from natron.drivers.apache import MODULE
from natron.host import Host
from natron.plan import Plan

__all__ = ["disabled", "enabled"]


def enabled(host: Host, name: str) -> Plan:
    """Keep a module enabled.

    Example: {name: rewrite}
    """
    return MODULE.plan(host, name, True)


def disabled(host: Host, name: str) -> Plan:
    """Keep a module disabled.

    Example: {name: status}
    """
    return MODULE.plan(host, name, False)
