"""Debian's /etc/network/interfaces. An interface's stanzas are replaced where they are, and all else is kept."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from ipaddress import ip_address

from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import BOND_NAMES, HOOKS, OFFLOADS, Family, Interface, Route, line
from natron.errors import Error
from natron.util.data import as_list

MAIN = "/etc/network/interfaces"
_KEYWORD = r"(iface|mapping|auto|allow-\S+|source|source-directory|rename|no-auto-down|no-scripts)\s"
_OF_METHODS = """broadcast metric pointopoint scope hostname leasehours leasetime vendor client bootfile server provider
    unit options mode endpoint dstaddr local ttl media accept_ra autoconf privext dhcp preferred-lifetime dad-attempts
    dad-interval""".split()
_OF_LINKS = {"speed": "link-speed", "duplex": "link-duplex", "autoneg": "ethernet-autoneg", "wol": "ethernet-wol"}
_OF_LINKS |= {key: f"offload-{key}" for key in OFFLOADS}
_OF_BRIDGES = ("waitport", "maxwait", "gcint", "hw", "pathcost", "portprio")
_HELPERS = {"bond": ("ifenslave", "ifenslave"), "bridge": ("bridge", "bridge-utils")}  # a script, and its package


class Ifupdown(Backend):
    title, program, restarts = "ifupdown", "ifup", True
    kinds = (*Backend.kinds, "alias", "pppoe")

    def interface_texts(self, interface: Interface) -> Texts:
        new, name = _render(interface), interface.name
        if _essence(new) == _essence(self.interface_text(name)):
            return {}
        self._need_helper(interface.kind)
        files = self._files(MAIN)
        home = next(
            (path for path, text in files.items() if re.search(rf"(?m)^\s*iface\s+{re.escape(name)}\s", text)), MAIN
        )
        return self.differing(
            {path: _replaced(text, name, new if path == home else "") for path, text in files.items()}
        )

    def _need_helper(self, kind: str) -> None:
        """Without it, ifup would pass over the options and say nothing."""
        script, package = _HELPERS.get(kind, ("", ""))
        is_built_in = self.host.files.is_dir("/etc/network/ifupdown2") or self.host.current.unsettled
        if script and not is_built_in and not self.host.files.exists(f"/etc/network/if-pre-up.d/{script}"):
            raise Error(f"ifupdown cannot make a {kind} without the package {package}", hint="require that package")

    def interface_text(self, name: str) -> str:
        parts = [part for text in self._files(MAIN).values() for part in _parts(text)]
        classes = [f"{part.split()[0]} {name}\n" for part in parts if _lists(part, name)]
        return "".join([*classes, *(part for part in parts if _defines(part, name))])

    def _files(self, path: str, found: dict[str, str] | None = None) -> dict[str, str]:
        found = {} if found is None else found
        if self.host.files.resolve(path) not in map(self.host.files.resolve, found):
            found[path] = self.text(path) or ""
            for word, patterns in re.findall(r"(?m)^[ \t]*source(-directory)?[ \t]+(.*)", found[path]):
                for pattern in patterns.split():
                    for each in self._matches(os.path.join(os.path.dirname(path), pattern), is_folder=bool(word)):
                        self._files(each, found)
        return found

    def _matches(self, pattern: str, *, is_folder: bool) -> list[str]:
        folder, wanted = (pattern, "*") if is_folder else os.path.split(pattern)
        names = (name for name in self.host.files.names(folder) if fnmatchcase(name, wanted) and name[0] != ".")
        paths = (os.path.join(folder, name) for name in names if not is_folder or re.fullmatch(r"[\w-]+", name))
        return list(filter(self.host.files.is_file, paths))

    def route_texts(self, name: str, routes: Sequence[Route]) -> Texts:
        lines = ["#!/bin/sh", f'test "$IFACE" = "{name}" || exit 0']
        for route in routes:
            lines += [*[f"# {route.name}"] * bool(route.name), f"ip route replace {route.words(name)}"]
        # It runs after each stanza, and a gateway may be in reach only after the last.
        script = "\n".join([*lines, "exit 0", ""]) if routes else None
        return self.differing({_script(name, "up"): script, _script(name, "down"): None})

    def route_text(self, name: str) -> str:
        return self.text(_script(name, "up")) or ""

    def apply_routes(self, name: str, was: str) -> None:
        old, new = (re.findall(r"(?m)^ip route (?:add|replace) (.*)", text) for text in (was, self.route_text(name)))
        self.replace_routes(old, new)

    def check(self, name: str, texts: Texts) -> None:
        for path, text in texts.items():
            if text and not text.startswith("#!"):
                # The files that it includes are checked by themselves.
                alone = "".join(part for part in _parts(text) if not re.match(r"\s*source(-directory)?\s", part))
                self._run_with(alone, ["ifquery", "--list"], label=f"ifquery, on the new {path},", harmless=True)

    def _run_with(self, text: str, words: list[str], *, label: str, harmless: bool = False) -> None:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
            file.flush()
            self.host.run([words[0], "-i", file.name, *words[1:]], label=label, harmless=harmless)

    def up(self, name: str) -> None:
        if self.interface_text(name):
            if not self.is_up(name):  # ifup trusts its own record, which `ip link set down` does not change
                self.host.run(["ifdown", name], check=False)
            self.host.run(["ifup", name])
        if not self.is_up(name):
            self.host.run(["ip", "link", "set", "dev", name, "up"])

    def down(self, name: str, was: str = "") -> None:
        if text := was or self.interface_text(name):
            self._run_with(text, ["ifdown", "--force", name], label=f"ifdown {name}")
        if self.is_up(name) and ":" not in name:
            self.host.run(["ip", "link", "set", "dev", name, "down"])

    def reload(self) -> None:
        self.host.run(["ifup", "--all"])


def _script(name: str, when: str) -> str:
    return f"/etc/network/if-{when}.d/route-{re.sub('[.:@]', '_', name)}"  # run-parts passes over a name with a dot


def _parts(text: str) -> Iterator[str]:
    """Split a file into its stanzas, and the comments and empty lines between them."""
    stanza = between = ""
    for each in re.findall(r"[ \t]*#.*\n|(?:.*\\\n)*.*\n", text if text.endswith("\n") or not text else f"{text}\n"):
        if not each.strip() or each.lstrip().startswith("#"):
            between += each
        elif re.match(_KEYWORD, each.lstrip()):
            yield from filter(None, (stanza, between))
            stanza, between = each, ""
        else:
            stanza, between = stanza + between + each, ""
    yield from filter(None, (stanza, between))


def _words(part: str) -> list[str]:
    return part.replace("\\\n", " ").split()


def _defines(part: str, name: str) -> bool:
    return _words(part)[:2] == ["iface", name]


def _lists(part: str, name: str) -> bool:
    return bool(re.match(r"\s*(auto|allow-(auto|hotplug))\s", part)) and name in _words(part)[1:]


def _replaced(text: str, name: str, new: str) -> str:
    """Put `new` in the place of the interface's first stanza, or else last."""
    parts = list(_parts(text))
    if not new and not any(_defines(part, name) or _lists(part, name) for part in parts):
        return text
    kept = ""
    for part in parts:
        if _defines(part, name):
            kept, new = kept + new, ""
        elif not _lists(part, name):
            kept += part
        elif others := [word for word in _words(part)[1:] if word != name]:
            kept += f"{_words(part)[0]} {' '.join(others)}\n"
    return f"{kept}\n{new}" if new and kept.strip() else kept + new


def _essence(text: str) -> list[list[list[str]]]:
    """Return what a text means, so that another layout does not restart an interface."""

    def lines(part: str) -> list[list[str]]:
        rows = (each.split() for each in part.replace("\\\n", " ").splitlines())
        keyed = [[row[0].replace("_", "-"), *row[1:]] for row in rows if row and not row[0].startswith("#")]
        return sorted(keyed, key=lambda row: row[0])

    return [found for part in _parts(text) if (found := lines(part))]


def _render(interface: Interface) -> str:
    name, rest = interface.name, interface.rest
    shared = {"hwaddress": interface.hwaddr, "mtu": interface.mtu, "dns-nameservers": " ".join(interface.dns)}
    shared["dns-search"] = " ".join(interface.search)
    common = [f"{key} {value}" for key, value in shared.items() if value]
    ipv4 = interface.ipv4._replace(method="ppp") if interface.kind == "pppoe" else interface.ipv4
    own = [f"{key} {value}" for key, value in rest.texts(_OF_METHODS).items()]
    text = "" if not interface.on_boot else f"{'allow-hotplug' if rest.flag('hotplug') else 'auto'} {name}\n"
    text += _stanzas(name, "inet", ipv4, [*own, *common, *_link_options(interface)])
    if interface.ipv6.method == "off":
        return text
    own = [f"{key[4:]} {value}" for key, value in rest.texts(f"ipv6{key}" for key in _OF_METHODS).items()]
    return text + _stanzas(name, "inet6", interface.ipv6, [*own, *common])


def _stanzas(name: str, family: str, settings: Family, options: list[str]) -> str:
    """A stanza takes one address, so each further one has its own."""
    addresses, first = list(settings.addresses), []
    if addresses and settings.method not in ("dhcp", "auto", "manual", "loopback", "bootp"):
        address = addresses.pop(0)
        first = [
            f"address {address.ip}",
            f"netmask {address.netmask if family == 'inet' else address.network.prefixlen}",
        ]
    stanzas = [[f"iface {name} {family} {settings.method}", *first]] if settings.method else []
    stanzas += [[f"iface {name} {family} static", f"address {address}"] for address in addresses]
    if settings.gateway:
        if not settings.addresses:
            raise Error("ifupdown takes a gateway only with a static address", hint="use network.routes")
        near = [
            each for each in settings.addresses if ip_address(settings.gateway) in each.network
        ] or settings.addresses
        stanzas[settings.addresses.index(near[0]) + (not first)].append(f"gateway {settings.gateway}")
    if stanzas:
        stanzas[0] += options
    return "".join("\n    ".join(stanza) + "\n" for stanza in stanzas)


def _link_options(interface: Interface) -> Iterator[str]:
    rest = interface.rest
    if interface.mtu and interface.ipv4.method == "dhcp":  # that method has no option mtu
        yield f"up ip link set dev {interface.name} mtu {interface.mtu}"
    if interface.bond:
        yield f"bond-master {interface.bond}"
    if interface.vlan:
        parent, number = interface.vlan
        if interface.name not in (f"{parent}.{number}", f"vlan{number}"):
            raise Error(f"for ifupdown this VLAN must be named {parent}.{number} or vlan{number}")
        yield f"vlan-raw-device {parent}"
    if interface.kind == "bond":
        yield f"bond-slaves {' '.join(interface.members) or 'none'}"
        for key, value in interface.options.items():
            yield f"bond-{key} {BOND_NAMES[key].index(value) if key in BOND_NAMES else value.replace(',', ' ')}"
    if interface.kind == "bridge":
        yield f"bridge_ports {' '.join(interface.members) or 'none'}"
        yield from (f"bridge_{key} {value}" for key, value in {**interface.options, **rest.texts(_OF_BRIDGES)}.items())
    yield from (f"{_OF_LINKS[key]} {value}" for key, value in rest.texts(_OF_LINKS).items())
    wireless = [key for key in rest if re.fullmatch(r"(wpa|wireless)[-_][\w-]+", key)]
    yield from (f"{key.replace('_', '-')} {value}" for key, value in rest.texts(wireless).items())
    for key in HOOKS:
        for command in as_list(rest.pop(key, None) or []):
            yield f"{key.removesuffix('_cmds').replace('_', '-')} {line(str(command).strip(), key)}"
