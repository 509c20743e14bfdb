"""Linux's tables of routes, neighbours and sockets."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

from natron.errors import Error
from natron.facts import read_text
from natron.functions.network.arithmetic import as_address
from natron.host import Host
from natron.util.data import Data

_ROUTE_FLAGS = {"U": 0x1, "G": 0x2, "H": 0x4, "D": 0x10, "M": 0x20, "!": 0x200, "n": 0x200000}
_STATES = "ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING"
_TCP_STATES = {f"{number:02X}": state for number, state in enumerate(_STATES.split(), 1)}


def _rows(table: str) -> list[list[str]]:
    if not os.path.isdir("/proc/net"):
        raise Error("this function reads /proc/net, which only Linux has")
    return [line.split() for line in read_text(f"/proc/net/{table}").splitlines()]


def _address(digits: str) -> str:
    """Read an address that the kernel printed as words of 32 bits."""
    words = (int(digits[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(digits), 8))
    return str(ip_address(b"".join(words)))


def routes(host: Host, family: str | None = None) -> list[dict[str, str]]:
    """Return the routes.

    family: inet or inet6.
    Example: inet
    """
    if family not in (None, "inet", "inet6"):
        raise Error(f"the family must be inet or inet6, not {family}")

    def route(kind: str, destination: str, gateway: str, netmask: str, bits: str, interface: str) -> dict[str, str]:
        flags = "".join(letter for letter, bit in _ROUTE_FLAGS.items() if int(bits, 16) & bit)
        place = {"destination": destination, "gateway": gateway, "netmask": netmask}
        return {"addr_family": kind, **place, "flags": flags, "interface": interface}

    found = [route("inet", _address(r[1]), _address(r[2]), _address(r[7]), r[3], r[0]) for r in _rows("route")[1:]]
    for row in _rows("ipv6_route"):
        destination, gateway = (IPv6Address(int(row[at], 16)) for at in (0, 4))
        found.append(route("inet6", f"{destination}/{int(row[1], 16)}", str(gateway), "", row[8], row[-1]))
    return [each for each in found if family in (None, each["addr_family"])]


def default_route(host: Host, family: str | None = None) -> list[dict[str, str]]:
    """Return the default routes.

    Example: inet
    """
    usable = (route for route in routes(host, family) if "!" not in route["flags"])
    return [route for route in usable if route["netmask"] == "0.0.0.0" or route["destination"] == "::/0"]


def get_route(host: Host, ip: str) -> dict[str, str | None]:
    """Return the gateway, interface and source address for a destination.

    Example: 10.10.10.10
    """
    words = host.run(["ip", "route", "get", str(as_address(ip))]).stdout.split()
    after = dict(zip(words, words[1:]))
    return {"destination": ip, "gateway": after.get("via"), "interface": after.get("dev"), "source": after.get("src")}


def arp(host: Host) -> dict[str, str]:
    """Return the IPv4 neighbours by hardware address."""
    return {row[3]: row[0] for row in _rows("arp")[1:] if int(row[2], 16)}


def ip_neighs6(host: Host) -> dict[str, str]:
    """Return the IPv6 neighbours by hardware address."""
    printed = host.run(["ip", "-6", "neigh", "show"]).stdout
    return {mac: address for address, mac in re.findall(r"^(\S+) .*lladdr (\S+)", printed, re.MULTILINE)}


def _sockets(*protocols: str) -> Iterator[tuple[str, tuple[str, int], tuple[str, int], list[str]]]:
    for protocol in protocols:
        for row in _rows(protocol)[1:]:
            local, remote = ((_address(end[:-5]), int(end[-4:], 16)) for end in row[1:3])
            yield protocol, local, remote, row


def _programs() -> dict[str, str]:
    """Return who holds each open file, of the processes that we may look at."""
    holders = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        program = f"{pid}/{read_text(f'/proc/{pid}/comm')}"
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    holders[os.readlink(f"/proc/{pid}/fd/{descriptor}")] = program
    return holders


def netstat(host: Host) -> list[dict[str, str]]:
    """Return the TCP and UDP sockets, with their programs."""
    programs = _programs()
    return [
        {
            "proto": protocol,
            "recv-q": str(int(row[4].partition(":")[2], 16)),
            "send-q": str(int(row[4].partition(":")[0], 16)),
            "local-address": f"{local[0]}:{local[1]}",
            "remote-address": f"{remote[0]}:{remote[1] or '*'}",
            **({"state": _TCP_STATES.get(row[3], "UNKNOWN")} if protocol.startswith("tcp") else {}),
            "user": row[7],
            "inode": row[9],
            "program": programs.get(f"socket:[{row[9]}]", "-"),
        }
        for protocol, local, remote, row in _sockets("tcp", "tcp6", "udp", "udp6")
    ]


def active_tcp(host: Host) -> dict[int, dict[str, Data]]:
    """Return the established TCP connections, numbered."""
    established = (
        {"local_addr": local[0], "local_port": local[1], "remote_addr": remote[0], "remote_port": remote[1]}
        for _, local, remote, row in _sockets("tcp", "tcp6")
        if _TCP_STATES.get(row[3]) == "ESTABLISHED"
    )
    return dict(enumerate(established))


ip_neighs = ipneighs = arp
ipneighs6 = ip_neighs6
