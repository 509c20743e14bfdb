"""Whether a port of another machine answers."""

from __future__ import annotations

import socket

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_FAMILIES = {None: socket.AF_UNSPEC, "ipv4": socket.AF_INET, "ipv6": socket.AF_INET6}
_PROTOCOLS = {"tcp": socket.SOCK_STREAM, "udp": socket.SOCK_DGRAM}


def connect(
    host_: Host, host: str, port: int, *, proto: str = "tcp", timeout: float = 5, family: str | None = None
) -> dict[str, Data]:
    """Try to reach a port, and return a result and a comment.

    proto: tcp, or udp, which needs an answer to a datagram.
    family: ipv4 or ipv6.
    Example: db.example.com 5432 timeout=3
    """
    if proto not in _PROTOCOLS or family not in _FAMILIES:
        raise Error("proto must be tcp or udp, and family ipv4 or ipv6")
    try:
        places = socket.getaddrinfo(host, port, _FAMILIES[family], _PROTOCOLS[proto])
    except (OSError, UnicodeError):
        return {"result": False, "comment": f"Unable to resolve host {host} on {proto} port {port}"}
    for domain, kind, _, _, place in places:
        target = f"{host} ({place[0]}) on {proto} port {port}"
        try:
            with socket.socket(domain, kind) as link:
                link.settimeout(timeout)
                link.connect(place)
                if proto == "udp":
                    link.send(b"\n")
                    link.recv(1)
        except OSError:
            continue
        return {"result": True, "comment": f"Successfully connected to {target}"}
    return {"result": False, "comment": f"Unable to connect to {target}"}
