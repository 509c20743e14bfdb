"""Apache's sites, on Debian."""

from __future__ import annotations

from natron.drivers.apache import SITE
from natron.host import Host
from natron.plan import Plan

__all__ = ["disabled", "enabled"]


def enabled(host: Host, name: str) -> Plan:
    """Keep a site enabled.

    Example: {name: example.com}
    """
    return SITE.plan(host, name, True)


def disabled(host: Host, name: str) -> Plan:
    """Keep a site disabled.

    Example: {name: 000-default}
    """
    return SITE.plan(host, name, False)
