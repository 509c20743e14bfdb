"""Start a wheel function."""

from __future__ import annotations

from natron.fleet.automation.thorium.runner import started
from natron.host import Host
from natron.plan import Plan
from natron.util.data import Data

__all__ = ["cmd"]


def cmd(host: Host, name: str, func: str | None = None, arg: Data = (), **keywords: Data) -> Plan:
    return started(host, "wheel", func or name, arg, keywords)
