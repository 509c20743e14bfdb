"""Read the arguments of `network.managed` and `network.routes`, whichever program is to get them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface, ip_network
from typing import NamedTuple, Union

from natron.arguments import BadArgument, values
from natron.drivers.words import listed
from natron.errors import Error
from natron.util.data import Data, as_list

Address = Union[IPv4Interface, IPv6Interface]
HOOKS = ("pre_up_cmds", "up_cmds", "post_up_cmds", "pre_down_cmds", "down_cmds", "post_down_cmds")
OFFLOADS = ("rx", "tx", "sg", "tso", "ufo", "gso", "gro", "lro")
BOND_OPTIONS = """mode miimon arp_interval arp_ip_target arp_validate arp_all_targets downdelay updelay lacp_rate
    ad_select use_carrier xmit_hash_policy primary primary_reselect fail_over_mac min_links num_grat_arp resend_igmp
    all_slaves_active""".split()
BRIDGE_OPTIONS = ("stp", "fd", "hello", "maxage", "ageing", "bridgeprio")
# The kernel takes a number for each of these, and netplan only the name.
BOND_NAMES = {
    "mode": ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"),
    "lacp_rate": ("slow", "fast"),
    "ad_select": ("stable", "bandwidth", "count"),
}
_ALIASES = {
    "ipv6ipaddr": "ipv6addr",
    "ipv6ipaddrs": "ipv6addrs",
    "hashing-algorithm": "xmit_hash_policy",
    "dns_search": "search",
    "delay": "fd",
    "addr": "hwaddr",
    "prefix": "netmask",
    "physdev": "parent",
    "vlan-raw-device": "parent",
    "vlan_raw_device": "parent",
}
_METHODS = {4: "static dhcp manual loopback bootp ppp tunnel", 6: "static dhcp manual loopback auto v4tunnel 6to4"}


class Settings(dict[str, Data]):
    """Arguments that have not been used yet."""

    def text(self, key: str) -> str | None:
        value = self.pop(key, None)
        if value is None or value == "":
            return None
        return line("on" if value is True else "off" if value is False else " ".join(map(str, as_list(value))), key)

    def texts(self, keys: Iterable[str]) -> dict[str, str]:
        return {key: value for key in keys if (value := self.text(key)) is not None}

    def flag(self, key: str) -> bool | None:
        return None if (value := self.pop(key, None)) is None else values.flag(value)

    def number(self, key: str) -> int | None:
        return None if (value := self.pop(key, None)) is None else values.whole(value)

    def words(self, key: str) -> list[str]:
        return listed(self.pop(key, None))


class Family(NamedTuple):
    """An interface's settings for IPv4, or for IPv6."""

    method: str | None = None  # for IPv6, None leaves it to the system, and "off" turns it off
    addresses: tuple[Address, ...] = ()
    gateway: str | None = None


class Interface(NamedTuple):
    name: str
    kind: str
    enabled: bool
    on_boot: bool
    ipv4: Family
    ipv6: Family
    dns: list[str]
    search: list[str]
    mtu: int | None
    hwaddr: str | None
    bond: str | None  # that it is a member of, as is the next
    bridge: str | None
    members: list[str]
    options: dict[str, str]  # of a bond or a bridge
    vlan: tuple[str, int] | None  # its parent and its ID
    rest: Settings


class Route(NamedTuple):
    to: str
    via: str | None
    metric: int | None
    name: str | None

    @property
    def version(self) -> int:
        return 6 if ":" in self.to else 4

    def words(self, device: str) -> str:
        return f"{self.to}{f' via {self.via}' if self.via else ''} dev {device}" + (
            "" if self.metric is None else f" metric {self.metric}"
        )


def line(text: str, key: str) -> str:
    if re.search(r"[\n\r\0]|\\$", text):
        raise BadArgument(key, f"{key} cannot hold a line break, or end in a backslash")
    return text


def device_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.:@-]*", name, re.ASCII) or len(re.sub(r"-range\d*$", "", name)) > 15:
        raise Error(f"{name!r} is not the name of an interface", hint="one has at most 15 letters, digits and marks")
    return name


def read_interface(name: str, enabled: bool, arguments: Mapping[str, Data]) -> Interface:
    given = Settings({_ALIASES.get(key, key): value for key, value in arguments.items()})
    kind = (given.text("type") or "eth").lower()
    kind = "vlan" if given.flag("vlan") and kind == "eth" and "-range" not in name else kind
    bond = given.text("master") if kind != "teamport" else None
    bridge = None if (named := given.text("bridge")) == name else named
    if kind == "slave" and not bond:
        raise Error(f"the slave {name} needs a master")
    if bond or bridge:
        given.pop("proto", None)  # its master has the addresses
        ipv4, ipv6 = Family("manual"), Family()
    else:
        ipv4, ipv6 = _ipv4(name, given), _ipv6(given)
    hwaddr = given.text("hwaddr")
    if hwaddr and hwaddr not in ("auto", "none") and not re.fullmatch(r"(?i)([0-9a-f]{2}:){5}[0-9a-f]{2}", hwaddr):
        raise BadArgument("hwaddr", f"{hwaddr} is not a MAC address", hint="put it in quotes")
    members = given.words("slaves" if kind == "bond" else "ports") if kind in ("bond", "bridge") else []
    return Interface(
        device_name(name),
        kind,
        enabled,
        enabled if (on_boot := given.flag("onboot")) is None else on_boot,
        ipv4,
        ipv6,
        [_plain_address("dns", each) for each in given.words("dns")],
        given.words("search"),
        given.number("mtu"),
        None if hwaddr in ("auto", "none") else hwaddr,
        bond and device_name(bond),
        bridge and device_name(bridge),
        [device_name(member) for member in members if member != "none"],
        _bond_options(given) if kind == "bond" else given.texts(BRIDGE_OPTIONS) if kind == "bridge" else {},
        _vlan(name, given) if kind == "vlan" else None,
        given,
    )


def _ipv4(name: str, given: Settings) -> Family:
    addresses = _addresses(4, given, "ipaddr", "netmask")
    method = given.text("proto") or "none"
    if method in ("none", "off"):
        method = "loopback" if name == "lo" else "static" if addresses else "manual"
    return _family(4, "proto", method, addresses, given.text("gateway"))


def _ipv6(given: Settings) -> Family:
    wanted, automatic = given.flag("enable_ipv6"), given.flag("ipv6_autoconf")
    if wanted is False:
        return Family("off")
    addresses, gateway = _addresses(6, given, "ipv6addr", "ipv6netmask"), given.text("ipv6gateway")
    usual = "static" if addresses else "auto" if automatic or (wanted and automatic is None) else None
    method = given.text("ipv6proto") or ("dhcp" if given.flag("dhcpv6c") else usual)
    return _family(6, "ipv6proto", method, addresses, gateway) if method else Family(gateway=_gateway(6, gateway))


def _family(version: int, key: str, method: str, addresses: tuple[Address, ...], gateway: str | None) -> Family:
    if method not in _METHODS[version].split():
        raise BadArgument(key, f"{key} cannot be {method}", hint=f"use {_METHODS[version].replace(' ', ', ')}")
    if method == "static" and not addresses:
        raise BadArgument(key, f"{key} is static, and no address is given")
    return Family(method, addresses, _gateway(version, gateway))


def _gateway(version: int, written: str | None) -> str | None:
    return written and _plain_address("gateway" if version == 4 else "ipv6gateway", written, version)


def _plain_address(key: str, written: str, version: int | None = None) -> str:
    with suppress(ValueError):
        if (found := ip_address(written)).version == (version or found.version) and "%" not in written:
            return str(found)
    raise BadArgument(key, f"{key}: {written} is not an IP{f'v{version}' if version else ''} address")


def _addresses(version: int, given: Settings, key: str, mask_key: str) -> tuple[Address, ...]:
    mask = given.text(mask_key) or ("64" if version == 6 else None)
    found = []
    for written in (*given.words(key), *given.words(f"{key}s")):
        address, _, own = written.partition("/")
        if not (own or mask):
            raise BadArgument(key, f"the address {written} needs a netmask")
        try:
            found.append(ip_interface(f"{_plain_address(key, address, version)}/{own or mask}"))
        except ValueError:
            raise BadArgument(mask_key, f"{own or mask} is not a netmask") from None
    return tuple(dict.fromkeys(found))


def _bond_options(given: Settings) -> dict[str, str]:
    options = {key: {"on": "1", "off": "0"}.get(value, value) for key, value in given.texts(BOND_OPTIONS).items()}
    for key, names in BOND_NAMES.items():
        if key in options:
            options[key] = dict(zip(map(str, range(len(names))), names)).get(options[key], options[key])
            if options[key] not in names:
                raise BadArgument(key, f"{key} cannot be {options[key]}", hint=f"use {', '.join(names)}")
    for key in options.keys() & ("miimon", "arp_interval", "downdelay", "updelay", "min_links"):
        if not options[key].isdecimal():
            raise BadArgument(key, f"{key}: {options[key]} is not a whole number")
    if "arp_ip_target" in options:
        options["arp_ip_target"] = ",".join(listed(options["arp_ip_target"]))
    return options


def _vlan(name: str, given: Settings) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(.+)\.|vlan)(\d+)", name)
    parent = given.text("parent") or (found and found[1])
    number = given.number("vlan_id") or (found and int(found[2]))
    if not parent or not number or not 0 < number < 4095:
        raise Error(f"{name} names no VLAN", hint="name it as eth0.10, or give `parent` and a `vlan_id` below 4095")
    return device_name(parent), number


def read_routes(written: Data) -> list[Route]:
    if not isinstance(written, list) or not all(isinstance(each, dict) for each in written):
        raise BadArgument("routes", "routes must be a list of mappings")
    return [_route(Settings(each)) for each in written]


def _route(given: Settings) -> Route:
    to, mask, via = given.text("ipaddr") or "", given.text("netmask"), given.text("gateway")
    if to == "default":
        to, mask = "::/0" if ":" in (via or "") else "0.0.0.0/0", None
    try:
        network = ip_network(f"{to}/{mask}" if mask and "/" not in to else to)
    except ValueError as error:
        raise BadArgument("routes", f"a route's ipaddr and netmask are not a network: {error}") from None
    via = None if via in (None, "0.0.0.0", "::") else _plain_address("routes", via or "", network.version)
    route = Route(str(network), via, given.number("metric"), given.text("name"))
    if given:
        raise BadArgument(
            "routes", f"a route has no {min(map(str, given))}", hint="use ipaddr, netmask, gateway, metric, name"
        )
    return route
