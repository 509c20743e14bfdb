"""NetworkManager's keyfiles. Each interface has a profile of its own, which holds its routes too."""

from __future__ import annotations

import re
import uuid
from collections.abc import Sequence

from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import OFFLOADS, Family, Interface, Route, read_interface
from natron.errors import Error
from natron.util.data import Data

Profile = dict[str, dict[str, str]]
FOLDER = "/etc/NetworkManager/system-connections"
_OF_BRIDGES = {"fd": "forward-delay", "hello": "hello-time", "maxage": "max-age", "ageing": "ageing-time"}
_OF_BRIDGES |= {"bridgeprio": "priority", "stp": "stp"}
_METHODS: dict[str, dict[str | None, str]] = {
    "ipv4": {"static": "manual", "dhcp": "auto", "manual": "disabled"},
    "ipv6": {
        "static": "manual",
        "dhcp": "auto",
        "auto": "auto",
        None: "auto",
        "manual": "link-local",
        "off": "disabled",
    },
}
_WAKE_ON = {"p": 2, "u": 4, "m": 8, "b": 16, "a": 32, "g": 64, "d": 0}  # ethtool's letters


class Keyfiles(Backend):
    title, program, mode = "NetworkManager", "nmcli", 0o600

    def interface_texts(self, interface: Interface) -> Texts:
        texts = self._texts(interface.name, self._profile(interface))
        for member in interface.members:  # unless a state of its own has made it a port
            known = self._read(member).get("connection", {})
            if known.get("master", known.get("controller")) != interface.name:
                if known.get("type", "ethernet") not in ("ethernet", "802-3-ethernet"):
                    raise Error(f"{member} is a {known['type']}", hint=f"name {interface.name} in its own state")
                role = {"master" if interface.kind == "bond" else "bridge": interface.name}
                texts |= self._texts(member, self._profile(read_interface(member, interface.on_boot, role)))
        return texts

    def _profile(self, interface: Interface) -> Profile:
        name, rest, old = interface.name, interface.rest, self._read(interface.name)
        kind = "ethernet" if interface.kind in ("eth", "slave") else interface.kind
        master = interface.bond or interface.bridge
        connection = {
            "id": name,
            "uuid": old.get("connection", {}).get("uuid") or uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.natron"),
            "type": kind,
            "interface-name": name,
            "autoconnect": interface.on_boot,
            "autoconnect-priority": 999 if self._has_rival(name) else None,
            "autoconnect-slaves": 1 if kind in ("bond", "bridge") else None,
            "master": master,
            "slave-type": master and ("bond" if interface.bond else "bridge"),
            "zone": rest.text("zone"),
        }
        sections: dict[str, dict[str, Data]] = {"connection": connection, "ethernet": _link(interface, kind)}
        sections["ethtool"] = {f"feature-{key}": rest.flag(key) for key in OFFLOADS if key != "ufo"}
        sections["ethtool"] |= {
            f"channels-{key}": count for key, count in dict(rest.pop("channels", None) or {}).items()
        }
        if kind == "bond":
            sections["bond"] = {"mode": "balance-rr", **interface.options}
        if kind == "bridge":
            sections["bridge"] = {_OF_BRIDGES[key]: value for key, value in interface.options.items()}
            sections["bridge"]["stp"] = interface.options.get("stp") in ("on", "yes", "1")
        if interface.vlan:
            sections["vlan"] = dict(zip(("parent", "id"), interface.vlan))
        if not master:
            shared = {"route-metric": rest.number("metric"), "ignore-auto-dns": rest.flag("peerdns") is False or None}
            shared["never-default"] = rest.flag("defroute") is False or None
            for key, family in (("ipv4", interface.ipv4), ("ipv6", interface.ipv6)):
                sections[key] = {**_addressing(key, family, interface), **shared, **_routes(old.get(key, {}))}
        found = {
            title: {key: _value(each) for key, each in values.items() if each is not None}
            for title, values in sections.items()
        }
        return {title: values for title, values in found.items() if values}

    def _has_rival(self, name: str) -> bool:
        """Tell whether another profile is for this interface, and so might be chosen at the next boot."""
        paths = (f"{FOLDER}/{each}" for each in self.host.files.names(FOLDER))
        texts = (self.host.files.text(path) or "" for path in paths if path != _path(name))
        claims = any(re.search(rf"(?m)^interface-name={re.escape(name)}\s*$", text) for text in texts)
        return claims or self.host.files.exists(f"/etc/sysconfig/network-scripts/ifcfg-{name}")

    def route_texts(self, name: str, routes: Sequence[Route]) -> Texts:
        if not (profile := self._read(name)):
            if self.host.current.unsettled:
                return {_path(name): ""}
            raise Error(f"there is no profile {_path(name)} to hold the routes", hint="require its network.managed")
        for version in (4, 6):
            section = profile.setdefault(f"ipv{version}", {})
            for key in _routes(section):
                del section[key]
            for number, route in enumerate((each for each in routes if each.version == version), 1):
                metric = [] if route.metric is None else [str(route.metric)]
                via = [route.via or ("0.0.0.0" if version == 4 else "::")] * bool(route.via or metric)
                section[f"route{number}"] = ",".join([route.to, *via, *metric])
        return self._texts(name, {title: values for title, values in profile.items() if values})

    def _read(self, name: str) -> Profile:
        sections = re.findall(r"(?ms)^\[([^\]\n]+)\]\s*$(.*?)(?=^\[|\Z)", self.interface_text(name))
        return {title: dict(re.findall(r"(?m)^([\w.-]+) *= *(.*)", body)) for title, body in sections}

    def _texts(self, name: str, profile: Profile) -> Texts:
        if profile == self._read(name):
            return {}
        blocks = (
            f"[{title}]\n" + "".join(f"{key}={each}\n" for key, each in values.items())
            for title, values in profile.items()
        )
        return {_path(name): "\n".join(blocks)}

    def interface_text(self, name: str) -> str:
        return self.text(_path(name)) or ""

    def route_text(self, name: str) -> str:
        return "".join(re.findall(r"(?m)^route\d.*\n", self.interface_text(name)))

    def check(self, name: str, texts: Texts) -> None:
        for path, text in texts.items():
            words = ["nmcli", "--offline", "connection", "modify", "connection.id", name]
            done = self.host.run(words, stdin=text, check=False, harmless=True, env={"LC_ALL": "C"})
            if done.retcode and "offline" not in done.stderr:  # before 1.40, only to load it will tell
                raise Error(f"NetworkManager does not take the new {path}: {done.stderr.strip()}")

    def up(self, name: str) -> None:
        self.reload()
        ours = self._read(name).get("connection", {}).get("uuid")
        self.host.run(["nmcli", *(["connection", "up", "uuid", ours] if ours else ["device", "connect", name])])

    def down(self, name: str, was: str = "") -> None:
        self.reload()
        if self.is_up(name):
            self.host.run(["nmcli", "device", "disconnect", name])

    def is_up(self, name: str) -> bool:
        """NetworkManager keeps a link up even with no profile on it, to see whether it has a carrier."""
        if not self.host.which("nmcli"):
            return False
        words = ["nmcli", "--terse", "--fields", "DEVICE", "connection", "show", "--active"]
        return name in self.host.run(words, check=False, harmless=True).stdout.split()

    def reload(self) -> None:
        self.host.run(["nmcli", "connection", "reload"])


def _path(name: str) -> str:
    return f"{FOLDER}/{name}.nmconnection"


def _value(value: Data) -> str:
    if isinstance(value, list):
        return "".join(f"{each};" for each in value)
    return str(value).lower() if isinstance(value, bool) else str(value).replace("\\", "\\\\")


def _routes(section: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in section.items() if re.match(r"route\d", key)}


def _link(interface: Interface, kind: str) -> dict[str, Data]:
    rest, is_card = interface.rest, kind == "ethernet"
    wake = rest.text("wol")
    if wake and not set(wake) <= _WAKE_ON.keys():
        raise Error(f"wol cannot be {wake}", hint=f"use the letters {''.join(_WAKE_ON)}")
    return {
        "mtu": interface.mtu,
        "mac-address": interface.hwaddr if is_card else None,
        "cloned-mac-address": rest.text("macaddr") or (None if is_card else interface.hwaddr),
        "auto-negotiate": rest.flag("autoneg"),
        "speed": rest.number("speed"),
        "duplex": rest.text("duplex"),
        "wake-on-lan": sum(_WAKE_ON[letter] for letter in set(wake)) if wake else None,
    }


def _addressing(key: str, family: Family, interface: Interface) -> dict[str, Data]:
    if family.method not in _METHODS[key]:
        raise Error(f"NetworkManager has no method {family.method}")
    method = "manual" if family.method == "manual" and family.addresses else _METHODS[key][family.method]
    if family.gateway and not family.addresses:
        raise Error("NetworkManager takes a gateway only with a static address", hint="use network.routes")
    section: dict[str, Data] = {"method": method}
    section |= {f"address{number}": str(address) for number, address in enumerate(family.addresses, 1)}
    if family.gateway:
        section["address1"] += f",{family.gateway}"
    section["dns"] = [each for each in interface.dns if (":" in each) == (key == "ipv6")] or None
    searches = key == ("ipv6" if interface.ipv4 == Family("manual") else "ipv4")
    return {**section, "dns-search": interface.search if searches and interface.search else None}
