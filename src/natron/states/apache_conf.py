"""Apache's fragments of configuration, on Debian."""

from __future__ import annotations

from natron.drivers.apache import CONF
from natron.host import Host
from natron.plan import Plan

__all__ = ["disabled", "enabled"]


def enabled(host: Host, name: str) -> Plan:
    """Keep a fragment of configuration enabled.

    Example: {name: security}
    """
    return CONF.plan(host, name, True)


def disabled(host: Host, name: str) -> Plan:
    """Keep a fragment of configuration disabled.

    Example: {name: serve-cgi-bin}
    """
    return CONF.plan(host, name, False)
