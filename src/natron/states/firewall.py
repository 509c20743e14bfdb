"""Checks of what the network lets through."""

from __future__ import annotations

from natron.drivers.ports import connect
from natron.errors import Error
from natron.host import Host
from natron.plan import Note, Plan

__all__ = ["check"]


def check(
    host: Host,
    name: str,
    *,
    port: int,
    proto: str = "tcp",
    family: str | None = None,
    timeout: float = 5,
    dry_run: bool = False,
) -> Plan:
    """Fail unless a host's port can be reached from here. A dry run does not try.

    proto: tcp, or udp, which needs an answer to a datagram.
    family: ipv4 or ipv6.
    Example: {name: db.example.com, port: 5432}
    """
    if dry_run:
        yield Note(f"A real run tries {proto} port {port} of {name}")
        return
    found = connect(host, name, port, proto=proto, timeout=timeout, family=family)
    if not found["result"]:
        raise Error(found["comment"])
    yield Note(found["comment"])
