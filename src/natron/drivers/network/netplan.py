"""netplan's YAML. Each interface has a file of its own, which holds its routes too."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Sequence
from ipaddress import ip_address

import yaml

from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import Family, Interface, Route
from natron.errors import Error, Where
from natron.util.data import Data

FOLDERS = ("/lib/netplan", "/etc/netplan", "/run/netplan")
_SECTIONS = {"eth": "ethernets", "slave": "ethernets", "bond": "bonds", "vlan": "vlans", "bridge": "bridges"}
_PARAMETERS = {
    "miimon": "mii-monitor-interval",
    "arp_ip_target": "arp-ip-targets",
    "downdelay": "down-delay",
    "updelay": "up-delay",
    "xmit_hash_policy": "transmit-hash-policy",
    "primary_reselect": "primary-reselect-policy",
    "fail_over_mac": "fail-over-mac-policy",
    "num_grat_arp": "gratuitous-arp",
    "fd": "forward-delay",
    "hello": "hello-time",
    "maxage": "max-age",
    "ageing": "ageing-time",
    "bridgeprio": "priority",
}


class Netplan(Backend):
    title, program, mode = "netplan", "netplan", 0o600

    def interface_texts(self, interface: Interface) -> Texts:
        name = interface.name
        entry, sections = _entry(interface), {}  # type: dict[str, Data], dict[str, Data]
        old = self._network(_path(name))
        if routes := [*entry.get("routes", ()), *_routes(old, name, default=False)]:
            entry["routes"] = routes
        for other in (*interface.members, *(interface.vlan or ())[:1]):  # netplan wants each defined before it is used
            sections.setdefault(self._section_of(str(other)), {})[other] = {}
        sections.setdefault(_SECTIONS[interface.kind], {})[name] = entry
        if "renderer" in old:
            sections["renderer"] = old["renderer"]
        return self._texts(name, old, {"version": 2, **sections})

    def route_texts(self, name: str, routes: Sequence[Route]) -> Texts:
        old, new = self._network(_path(name)), self._network(_path(name))
        wanted = [*_routes(old, name, default=True), *map(_route, routes)]
        if not (old or wanted):
            return {}
        entry = new.setdefault(self._section_of(name), {}).setdefault(name, {})
        entry.pop("routes", None)
        entry.update({"routes": wanted} if wanted else {})
        return self._texts(name, old, {"version": 2, **new})

    def _texts(self, name: str, old: dict[str, Data], new: dict[str, Data]) -> Texts:
        return {} if old == new else {_path(name): yaml.safe_dump({"network": new}, sort_keys=False)}

    def _network(self, path: str) -> dict[str, Data]:
        try:
            return dict((yaml.safe_load(self.text(path) or "") or {}).get("network") or {})
        except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
            line = getattr(getattr(error, "problem_mark", None), "line", -1) + 1
            raise Error("this is not a configuration of netplan", where=Where(path, line)) from None

    def _paths(self) -> list[str]:
        return [
            f"{folder}/{name}" for folder in FOLDERS for name in self.host.files.names(folder) if name.endswith(".yaml")
        ]

    def _section_of(self, name: str) -> str:
        for network in map(self._network, self._paths()):
            for section, entries in network.items():
                if isinstance(entries, dict) and name in entries:
                    return section
        return "vlans" if re.search(r"\.\d+$", name) else "bonds" if name.startswith("bond") else "ethernets"

    def interface_text(self, name: str) -> str:
        return self.text(_path(name)) or ""

    def route_text(self, name: str) -> str:
        routes = _routes(self._network(_path(name)), name, default=False)
        return yaml.safe_dump({"routes": routes}) if routes else ""

    def check(self, name: str, texts: Texts) -> None:
        with tempfile.TemporaryDirectory() as root:
            for path, text in {**{path: self.text(path) for path in self._paths()}, **texts}.items():
                os.makedirs(os.path.dirname(root + path), exist_ok=True)
                with open(os.open(root + path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as copy:
                    copy.write((text or "").encode(errors="surrogateescape"))
            done = self.host.run(["netplan", "generate", "--root-dir", root], check=False, harmless=True)
        if done.retcode:
            raise Error(f"netplan does not take the new configuration: {done.stderr.replace(root, '').strip()}")

    def up(self, name: str) -> None:
        self.reload()
        if self.host.files.exists(f"/sys/class/net/{name}") and not self.is_up(name):
            self.host.run(["ip", "link", "set", "dev", name, "up"])

    def down(self, name: str, was: str = "") -> None:
        self.reload()
        if self.is_up(name):
            self.host.run(["ip", "link", "set", "dev", name, "down"])

    def reload(self) -> None:
        self.host.run(["netplan", "apply"])


def _path(name: str) -> str:
    return f"/etc/netplan/90-salt-{name}.yaml"  # as Salt has it, so that its file is replaced and not merged


def _routes(network: dict[str, Data], name: str, *, default: bool) -> list[Data]:
    """A gateway's route goes `to: default`, and one of `network.routes` never does."""
    entries = (section.get(name) or {} for section in network.values() if isinstance(section, dict))
    return [each for entry in entries for each in entry.get("routes", ()) if (each.get("to") == "default") == default]


def _route(route: Route) -> dict[str, Data]:
    way = {"via": route.via} if route.via else {"scope": "link"}
    return {"to": route.to, **way, **({} if route.metric is None else {"metric": route.metric})}


def _gateway(family: Family, metric: int | None) -> dict[str, Data]:
    is_far = family.addresses and not any(ip_address(str(family.gateway)) in each.network for each in family.addresses)
    extras = {"on-link": bool(is_far) and not str(family.gateway).startswith("fe80:"), "metric": metric}
    return {"to": "default", "via": family.gateway, **{key: value for key, value in extras.items() if value}}


def _entry(interface: Interface) -> dict[str, Data]:
    ipv4, ipv6, rest = interface.ipv4, interface.ipv6, interface.rest
    if unknown := {ipv4.method, ipv6.method} - {"static", "dhcp", "manual", "loopback", "auto", "off", None}:
        raise Error(f"netplan has no method {unknown.pop()}")
    metric = rest.number("metric")
    optional = {
        "dhcp6": ipv6.method == "dhcp",
        "accept-ra": ipv6.method == "auto",
        "dhcp4-overrides": {"route-metric": metric} if metric and ipv4.method == "dhcp" else None,
        "addresses": [str(each) for each in (*ipv4.addresses, *ipv6.addresses)],
        "routes": [_gateway(family, metric) for family in (ipv4, ipv6) if family.gateway],
        "nameservers": {
            key: each for key, each in (("addresses", interface.dns), ("search", interface.search)) if each
        },
        "mtu": interface.mtu,
        "macaddress": rest.text("macaddr"),
        "optional": rest.flag("hotplug"),
        "activation-mode": None if interface.on_boot else "manual",
        "interfaces": interface.members,
        "parameters": dict(_parameter(*each) for each in interface.options.items() if each[0] != "use_carrier"),
    }
    if interface.hwaddr:  # it picks out a card, and is the address of anything else
        is_card = _SECTIONS[interface.kind] == "ethernets"
        address = {"macaddress": interface.hwaddr}
        optional |= {"match": address, "set-name": interface.name} if is_card else address
    if interface.options.get("use_carrier") == "0":
        rest["use_carrier"] = False
    entry: dict[str, Data] = {
        "dhcp4": ipv4.method == "dhcp",
        **{key: value for key, value in optional.items() if value},
    }
    if ipv6.method == "off":
        entry |= {"dhcp6": False, "accept-ra": False, "link-local": []}
    if interface.vlan:
        entry["link"], entry["id"] = interface.vlan
    return entry


def _parameter(key: str, value: str) -> tuple[str, Data]:
    typed: Data = int(value) if value.isdecimal() else value
    if key in ("stp", "all_slaves_active"):
        typed = value in ("on", "yes", "1")
    return _PARAMETERS.get(key, key.replace("_", "-")), value.split(",") if key == "arp_ip_target" else typed
