"""Filters on network addresses. Those that select take one address, or a list, whose IPv4 ones come first."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from natron.errors import Error
from natron.util.data import Data

MAX_HOSTS = 2**20

_PROPERTIES = ("global", "link_local", "loopback", "multicast", "private", "reserved", "site_local", "unspecified")


def _parse(value: Data, options: Data, version: int | None) -> Data:
    """Return the interface that `value` names, if it is of that version and has all of the options."""
    try:
        interface = ipaddress.ip_interface(str(value))
    except ValueError:
        return None
    wanted = options.split(",") if isinstance(options, str) else options or []
    names = ["global" if name.strip() == "public" else name.strip() for name in wanted]
    if unknown := set(names) - set(_PROPERTIES):
        raise Error(f"{min(unknown)} is not a kind of address", hint=f"use public, {', '.join(_PROPERTIES)}")
    suits = version in (None, interface.version) and all(getattr(interface.ip, f"is_{name}", False) for name in names)
    return interface if suits else None


def is_ip(ip_addr: Data, options: Data = None, version: int | None = None) -> bool:
    return _parse(ip_addr, options, version) is not None


def _selector(show: Callable[[Data, Data], Data]) -> Callable[..., Any]:
    def select(value: Data, options: Data = None, version: int | None = None) -> Data:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        parsed = [(_parse(each, options, version), each) for each in (value if several else [value])]
        shown = [show(found, each) for first in (4, 6) for found, each in parsed if found and found.version == first]
        return shown if several else next(iter(shown), None)

    return select


_addresses = _selector(lambda interface, written: str(interface if "/" in str(written) else interface.ip))


def _hosts(interface: Data, written: Data) -> list[str]:
    if interface.network.num_addresses > MAX_HOSTS:
        raise Error(f"{written} has more than {MAX_HOSTS:,} addresses to list")
    return [str(address) for address in interface.network.hosts()]


def filter_by_networks(values: Data, networks: Iterable[str] | None) -> Data:
    if networks is None:
        return values
    if isinstance(values, Mapping):
        return {interface: filter_by_networks(each, networks) for interface, each in values.items()}
    ranges = [ipaddress.ip_network(network, strict=False) for network in networks]
    return [value for value in values if any(ipaddress.ip_address(value) in each for each in ranges)]


def ipwrap(data: Data) -> Data:
    """Put IPv6 addresses in brackets, as URLs have them."""
    if isinstance(data, (list, tuple)):
        return [ipwrap(item) for item in data]
    address, slash, prefix = str(data).partition("/")
    return f"[{address}]{slash}{prefix}" if is_ip(data, version=6) else data


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (is_ip, filter_by_networks, ipwrap)},
    **{f"is_ipv{version}": partial(is_ip, version=version) for version in (4, 6)},
    **{f"ipv{version}": partial(_addresses, version=version) for version in (4, 6)},
    "ipaddr": _addresses,
    "ip_host": _selector(lambda interface, written: str(interface)),
    "network_hosts": _selector(_hosts),
    "network_size": _selector(lambda interface, written: interface.network.num_addresses),
    "mac_str_to_bytes": lambda mac_str: bytes.fromhex(mac_str.replace(":", "").replace("-", "")),
}
