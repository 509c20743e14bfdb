"""Interfaces, addresses and gateways."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from natron.facts import Facts, collector, output, read_text
from natron.facts.system import kernel

if TYPE_CHECKING:
    from natron.host import Host

# From rtnetlink(7).
_NETLINK, _ROUTING = 16, 0
_GET_ADDRESSES, _DUMP_REQUEST, _NEW_ADDRESS = 22, 0x301, 20
_ADDRESS, _LOCAL, _LABEL, _BROADCAST = 1, 2, 3, 4
_SECONDARY = 1


class Address(NamedTuple):
    address: str
    prefix: int
    broadcast: str | None = None
    label: str = ""
    secondary: bool = False


class Interface(NamedTuple):
    hwaddr: str
    up: bool
    addresses: list[Address]


@collector(kernel)
def interfaces(host: Host, system: Facts) -> dict[str, Interface]:
    """netlink on Linux, ifconfig on macOS, the resolver on Windows"""
    import socket

    if system["kernel"] == "Windows":
        own = {str(found[4][0]) for found in socket.getaddrinfo(socket.gethostname(), None)} | {"127.0.0.1"}
        return {"": Interface("", True, [Address(address, 128 if ":" in address else 32) for address in sorted(own)])}
    if system["kernel"] != "Linux":
        return parse_ifconfig(output(host, "ifconfig", "-a"))
    assigned = list(_netlink_addresses())
    return {
        name: Interface(
            read_text(f"/sys/class/net/{name}/address"),
            bool(int(read_text(f"/sys/class/net/{name}/flags") or "1", 16) & 1),
            [address for owner, address in assigned if owner == index],
        )
        for index, name in socket.if_nameindex()
    }


def _netlink_addresses() -> Iterator[tuple[int, Address]]:
    import socket
    import struct

    with socket.socket(_NETLINK, socket.SOCK_RAW, _ROUTING) as link:
        link.send(struct.pack("IHHII8x", 24, _GET_ADDRESSES, _DUMP_REQUEST, 1, 0))
        while data := link.recv(1 << 16):
            while data:
                length, kind = struct.unpack_from("IH", data)
                if kind != _NEW_ADDRESS:
                    return
                family, prefix, flags, index = struct.unpack_from("BBBxI", data, 16)
                rest, data, attributes = data[24:length], data[(length + 3) & ~3 :], {}
                while rest:
                    size, key = struct.unpack_from("HH", rest)
                    attributes[key], rest = rest[4:size], rest[(size + 3) & ~3 :]
                address = socket.inet_ntop(family, attributes.get(_LOCAL) or attributes[_ADDRESS])
                broadcast = socket.inet_ntop(family, attributes[_BROADCAST]) if _BROADCAST in attributes else None
                label = attributes.get(_LABEL, b"").rstrip(b"\0").decode(errors="replace")
                yield index, Address(address, prefix, broadcast, label, bool(flags & _SECONDARY))


def parse_ifconfig(text: str) -> dict[str, Interface]:
    found = {}
    for name, body in re.findall(r"^(\S+): (.*(?:\n\s.*)*)", text, re.MULTILINE):
        four = re.findall(r"inet (\S+).*? netmask 0x(\w+)", body)
        six = re.findall(r"inet6 ([^\s%]+).*? prefixlen (\d+)", body)
        assigned = [Address(address, bin(int(mask, 16)).count("1")) for address, mask in four]
        assigned += [Address(address, int(prefix)) for address, prefix in six]
        ether = re.search(r"ether (\S+)", body)
        found[name] = Interface(ether[1] if ether else "", "<UP" in body, assigned)
    return found


@collector(interfaces)
def addresses(host: Host, found: dict[str, Interface]) -> Facts:
    """the interfaces"""
    from ipaddress import ip_address

    both = {name: [each.address for each in interface.addresses] for name, interface in found.items()}
    facts: Facts = {}
    for version in (4, 6):
        own = {name: [each for each in listed if ip_address(each).version == version] for name, listed in both.items()}
        facts[f"ipv{version}"] = sorted(
            {each for listed in own.values() for each in listed}, key=lambda text: int(ip_address(text))
        )
        facts[f"ip{version}_interfaces"] = {name: listed for name, listed in own.items() if name}
    facts["ip_interfaces"] = {name: listed for name, listed in both.items() if name}
    facts["hwaddr_interfaces"] = {name: interface.hwaddr for name, interface in found.items() if interface.hwaddr}
    return facts


@collector(addresses)
def reverse_names(host: Host, own: Facts) -> Facts:
    """the resolver's names for the machine's addresses, where `enable_fqdns_grains` is set"""
    import socket

    found = set()
    for address in own["ipv4"] + own["ipv6"] if host.options.enable_fqdns_grains else ():
        if not address.startswith(("127.", "::1", "fe80:")):
            with suppress(OSError):
                name, aliases, _ = socket.gethostbyaddr(address)
                found.update([name, *(alias for alias in aliases if "." in alias)])
    return {"fqdns": sorted(found)}


@collector(kernel)
def gateways(host: Host, system: Facts) -> Facts:
    """/proc/net/route and /proc/net/ipv6_route"""
    from ipaddress import IPv4Address, IPv6Address

    if system["kernel"] != "Linux":
        return {}
    four, six = (
        [line.split() for line in read_text(f"/proc/net/{file}").splitlines()] for file in ("route", "ipv6_route")
    )
    hops4 = [
        IPv4Address(int(row[2], 16).to_bytes(4, sys.byteorder)) for row in four[1:] if row[1] == row[7] == "00000000"
    ]
    hops6 = [IPv6Address(int(row[4], 16)) for row in six if row[1] == "00" and row[-1] != "lo"]
    # A default route with no next hop, such as a tunnel's, is just true.
    first4, first6 = (bool(hops) and (hops[0].is_unspecified or str(hops[0])) for hops in (hops4, hops6))
    return {"ip4_gw": first4, "ip6_gw": first6, "ip_gw": bool(first4 or first6)}
