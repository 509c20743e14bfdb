"""The machine's interfaces and their addresses."""

from __future__ import annotations

from fnmatch import fnmatchcase
from ipaddress import IPv4Interface, IPv6Interface, ip_interface

from natron.errors import Error, false_on_failure
from natron.facts import network
from natron.functions.network.arithmetic import as_network
from natron.host import Host
from natron.util.data import Data


def interfaces(host: Host) -> dict[str, dict[str, Data]]:
    """Return each interface with its state, hardware address and addresses."""
    return {name: _describe(name, link) for name, link in network.interfaces(host).items()}


def _describe(name: str, link: network.Interface) -> dict[str, Data]:
    described: dict[str, Data] = {"up": link.up, **({"hwaddr": link.hwaddr} if link.hwaddr else {})}
    for each in link.addresses:
        own = ip_interface((each.address, each.prefix))
        if own.version == 6:
            scope = "host" if own.ip.is_loopback else "link" if own.ip.is_link_local else "global"
            entry: dict[str, Data] = {"address": each.address, "prefixlen": str(each.prefix), "scope": scope}
            described.setdefault("inet6", []).append(entry)
            continue
        entry = {"address": each.address, "netmask": str(own.netmask), "broadcast": each.broadcast}
        entry["label"] = each.label or name
        if each.secondary:
            described.setdefault("secondary", []).append({"type": "inet", **entry})
        else:
            described.setdefault("inet", []).append(entry)
    return described


def _named(host: Host, iface: str) -> dict[str, Data]:
    known = interfaces(host)
    if iface not in known:
        raise Error(f"there is no interface {iface}", hint=f"there are {', '.join(known)}")
    return known[iface]


def interface(host: Host, iface: str) -> list[dict[str, Data]] | str:
    """Return the IPv4 addresses of an interface with their masks, or "".

    Example: eth0
    """
    return _named(host, iface).get("inet") or ""


def interface_ip(host: Host, iface: str) -> str:
    """Return the first IPv4 address of an interface, or "".

    Example: eth0
    """
    return next((str(entry["address"]) for entry in _named(host, iface).get("inet", ())), "")


def hw_addr(host: Host, iface: str) -> str:
    """Return the hardware address of an interface.

    Example: eth0
    """
    return str(_named(host, iface).get("hwaddr", ""))


def _assigned(
    host: Host, version: int, patterns: list[str] | None, loopback: bool
) -> list[IPv4Interface | IPv6Interface]:
    """Return addresses in numerical order."""
    globs = [glob.strip() for pattern in patterns or () for glob in pattern.split(",") if glob.strip()]
    found = {
        ip_interface((each.address, each.prefix))
        for name, link in network.interfaces(host).items()
        if patterns is None or any(fnmatchcase(name, glob) for glob in globs)
        for each in link.addresses
    }
    return sorted((own for own in found if own.version == version and (loopback or not own.ip.is_loopback)), key=int)


def _within(assigned: list[IPv4Interface | IPv6Interface], cidr: list[str] | None) -> list[str]:
    networks = [as_network(each) for each in cidr or () if each]
    chosen = (own.ip for own in assigned if not networks or any(own.ip in each for each in networks))
    return list(dict.fromkeys(map(str, chosen)))


def ip_addrs(
    host: Host,
    interface: list[str] | None = None,
    include_loopback: bool = False,
    cidr: list[str] | None = None,
    type_: str | None = None,
) -> list[str]:
    """Return the machine's IPv4 addresses.

    interface: Only those of these interfaces, which may be globs.
    include_loopback: Addresses such as 127.0.0.1 too. They are left out even if the interface is `lo`.
    cidr: Only those in this network.
    type: Only `public` or `private` ones.
    Example: cidr=10.0.0.0/8
    """
    if type_ not in (None, "", "public", "private"):
        raise Error(f"the type must be public or private, not {type_}")
    assigned = _assigned(host, 4, interface, include_loopback)
    return _within([own for own in assigned if not type_ or own.ip.is_private == (type_ == "private")], cidr)


def ip_addrs6(
    host: Host, interface: list[str] | None = None, include_loopback: bool = False, cidr: list[str] | None = None
) -> list[str]:
    """Return the machine's IPv6 addresses.

    Example: eth0
    """
    return _within(_assigned(host, 6, interface, include_loopback), cidr)


def _networks(assigned: list[IPv4Interface | IPv6Interface], verbose: bool = False) -> Data:
    networks = {str(own.network): own.network for own in assigned}
    if not verbose:
        return list(networks)
    return {
        name: {
            "address": str(each.network_address),
            "netmask": str(each.netmask),
            "num_addresses": each.num_addresses,
            "prefixlen": each.prefixlen,
        }
        for name, each in networks.items()
    }


def ip_networks(
    host: Host, interface: list[str] | None = None, include_loopback: bool = False, verbose: bool = False
) -> Data:
    """Return the IPv4 networks that the machine is in.

    verbose: Return each with its mask and size.
    Example: interface='eth*'
    """
    return _networks(_assigned(host, 4, interface, include_loopback), verbose)


def ip_networks6(
    host: Host, interface: list[str] | None = None, include_loopback: bool = False, verbose: bool = False
) -> Data:
    """Return the IPv6 networks that the machine is in.

    Example: interface='eth*'
    """
    return _networks(_assigned(host, 6, interface, include_loopback), verbose)


def subnets(host: Host, interfaces: list[str] | None = None) -> Data:
    """Return the IPv4 networks that the machine is in.

    Example: interfaces=eth1
    """
    return ip_networks(host, interfaces)


def subnets6(host: Host) -> Data:
    """Return the IPv6 networks that the machine is in."""
    return ip_networks6(host)


@false_on_failure
def in_subnet(host: Host, cidr: str) -> bool:
    """Tell whether the machine has an address in a network.

    Example: 10.0.0.0/16
    """
    return bool(_within(_assigned(host, as_network(cidr).version, None, False), [cidr]))


def ifacestartswith(host: Host, cidr: str) -> list[str]:
    """Return the interfaces with an IPv4 address that begins with some text.

    Example: 10.0
    """
    entries = (entry for link in interfaces(host).values() for entry in link.get("inet", ()))
    return [entry["label"] for entry in entries if entry["address"].startswith(cidr)]


hwaddr, ipaddrs, ipaddrs6 = hw_addr, ip_addrs, ip_addrs6
