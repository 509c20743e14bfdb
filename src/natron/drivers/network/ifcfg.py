"""Red Hat's network-scripts."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import OFFLOADS, Interface, Route
from natron.errors import Error
from natron.facts.distro import parse_assignments
from natron.util.data import Data

FOLDER = "/etc/sysconfig/network-scripts"
_TYPES = {"eth": "Ethernet", "bond": "Bond", "bridge": "Bridge"}
_FLAGS = "peerdns peerroutes peerntp defroute hotplug ipv4_failure_fatal ipv6_defroute ipv6_peerdns arpcheck onparent"
_TEXTS = "macaddr zone uuid metric srcaddr broadcast dhcp_hostname ipaddr_start ipaddr_end clonenum_start"


class Ifcfg(Backend):
    title, program, restarts = "network-scripts", "ifup", True
    kinds = (*Backend.kinds, "alias", "team", "teamport")

    def interface_texts(self, interface: Interface) -> Texts:
        text = assignments(_variables(interface))
        is_same = parse_assignments(text) == parse_assignments(self.interface_text(interface.name))
        return {} if is_same else {f"{FOLDER}/ifcfg-{interface.name}": text}

    def route_texts(self, name: str, routes: Sequence[Route]) -> Texts:
        texts = dict.fromkeys((4, 6), "")
        for route in routes:
            texts[route.version] += f"# {route.name}\n" * bool(route.name) + f"{route.words(name)}\n"
        return self.differing({f"{FOLDER}/route-{name}": texts[4] or None, f"{FOLDER}/route6-{name}": texts[6] or None})

    def interface_text(self, name: str) -> str:
        return self.text(f"{FOLDER}/ifcfg-{name}") or ""

    def route_text(self, name: str) -> str:
        return "".join(self.text(f"{FOLDER}/{kind}-{name}") or "" for kind in ("route", "route6"))

    def apply_routes(self, name: str, was: str) -> None:
        self.replace_routes(*(re.findall(r"(?m)^[^#=\s][^=\n]*$", text) for text in (was, self.route_text(name))))

    def check(self, name: str, texts: Texts) -> None:
        """Every value is quoted, so the shell that reads these files cannot fail to."""

    def is_up(self, name: str) -> bool:
        return super().is_up(_parent(name))

    def up(self, name: str) -> None:
        self.host.run(["ifup", _parent(name)])

    def down(self, name: str, was: str = "") -> None:
        if name == _parent(name):
            self.host.run(["ifdown", name])

    def reload(self) -> None:
        self.host.run(["service", "network", "restart"])


def _parent(name: str) -> str:
    """A range of addresses comes up with its interface."""
    return re.sub(r"-range\d*$", "", name)


def assignments(variables: Mapping[str, Data]) -> str:
    def quoted(value: Data) -> str:
        return re.sub(r'(["$`\\])', r"\\\1", "yes" if value is True else "no" if value is False else str(value))

    return "".join(f'{key}="{quoted(value)}"\n' for key, value in variables.items() if value not in (None, ""))


def _variables(interface: Interface) -> dict[str, Data]:
    rest, ipv4, ipv6, kind = interface.rest, interface.ipv4, interface.ipv6, interface.kind
    if unknown := {ipv4.method, ipv6.method} - {"static", "dhcp", "bootp", "manual", "loopback", "auto", "off", None}:
        raise Error(f"network-scripts has no method {unknown.pop()}")
    found: dict[str, Data] = {
        "DEVICE": interface.name if interface.name == _parent(interface.name) else None,
        "TYPE": _TYPES.get(kind),
        "HWADDR" if kind in ("eth", "slave") else "MACADDR": interface.hwaddr,
        "USERCTL": bool(rest.flag("userctl")),
        "NM_CONTROLLED": bool(rest.flag("nm_controlled")),
        "ONBOOT": interface.on_boot,
        "BOOTPROTO": ipv4.method if ipv4.method in ("dhcp", "bootp") else "none",
        "GATEWAY": ipv4.gateway,
        "MTU": interface.mtu,
        "DOMAIN": " ".join(interface.search),
        "MASTER": interface.bond,
        "SLAVE": bool(interface.bond) or None,
        "BRIDGE": interface.bridge,
        "ETHTOOL_OPTS": _ethtool(interface),
        **{f"DNS{number}": server for number, server in enumerate(interface.dns, 1)},
        **{key.upper(): rest.flag(key) for key in _FLAGS.split()},
        **{key.upper(): value for key, value in rest.texts(_TEXTS.split()).items()},
    }
    for number, address in enumerate(ipv4.addresses):
        found |= {f"IPADDR{number or ''}": address.ip, f"NETMASK{number or ''}": address.netmask}
    if ipv6.method:
        first, *others = [*map(str, ipv6.addresses)] or [""]
        found |= {"IPV6INIT": ipv6.method != "off", "IPV6_AUTOCONF": ipv6.method in ("auto", "dhcp")}
        found |= {"DHCPV6C": ipv6.method == "dhcp" or None, "IPV6ADDR": first, "IPV6ADDR_SECONDARIES": " ".join(others)}
    found["IPV6_DEFAULTGW"] = ipv6.gateway
    if interface.vlan:
        found |= {"VLAN": True, "PHYSDEV": interface.vlan[0], "VLAN_ID": interface.vlan[1]}
    options = dict(interface.options)
    if kind == "bond":
        found["BONDING_OPTS"] = " ".join(map("=".join, options.items()))
    if kind == "bridge":
        found |= {"STP": options.pop("stp", None), "DELAY": options.pop("fd", None)}
        rest.update(options)
    if kind in ("team", "teamport"):
        config = rest.pop(key := "team_config" if kind == "team" else "team_port_config", None)
        found |= {"DEVICETYPE": "Team" if kind == "team" else "TeamPort", key.upper(): config and json.dumps(config)}
        master = rest.text("master")
        found["TEAM_MASTER"] = rest.text("team_master") or master
    return found


def _ethtool(interface: Interface) -> str:
    rest, name = interface.rest, interface.name
    groups: dict[str, dict[str, Data]] = {
        "-s": rest.texts(("autoneg", "speed", "duplex", "advertise", "wol")),
        "-K": rest.texts(OFFLOADS),
        "-L": {key: int(count) for key, count in dict(rest.pop("channels", None) or {}).items() if key.isalpha()},
    }
    return "; ".join(
        " ".join([flag, name, *(f"{key} {each}" for key, each in group.items())])
        for flag, group in groups.items()
        if group
    )
