"""From a state's arguments to the files that must change."""

from __future__ import annotations

import re
from collections.abc import Mapping

from natron.arguments import BadArgument
from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.ifcfg import assignments
from natron.drivers.network.interface import HOOKS, Interface, Settings, read_interface
from natron.drivers.settings import with_line
from natron.errors import Error
from natron.facts.distro import parse_assignments
from natron.util.data import Data

HOSTNAME, RESOLVER, SYSCONFIG = "/etc/hostname", "/etc/resolv.conf", "/etc/sysconfig/network"
_VITAL = """type proto ipaddr ipaddrs netmask gateway dns master slaves ports bridge hostname
    ipv6proto ipv6addr ipv6addrs ipv6netmask ipv6gateway"""


def interface_texts(
    backend: Backend, name: str, enabled: bool, arguments: Mapping[str, Data]
) -> tuple[Interface, Texts]:
    backend.host.secrets.learn(dict(arguments))
    interface = read_interface(name, enabled, arguments)
    if interface.kind not in backend.kinds:
        raise BadArgument(
            "type", f"{backend.title} has no type {interface.kind}", hint=f"use {', '.join(backend.kinds)}"
        )
    texts = backend.interface_texts(interface)
    _report_unused(backend, name, interface.rest)
    return interface, texts


def _report_unused(backend: Backend, name: str, rest: Settings) -> None:
    """A slip in an address, or a firewall's hook that is left out, may cut the machine off or lay it open."""
    from difflib import get_close_matches

    vital = _VITAL.split()
    for key in (key for key, value in rest.items() if value is not None):
        if key in HOOKS:
            raise BadArgument(key, f"{backend.title} cannot run {key}", hint="put the commands into a hook of its own")
        if key not in vital and (close := get_close_matches(key, vital, n=1, cutoff=0.85)):
            raise BadArgument(key, f"{key} is not a setting of the network", hint=f"did you mean {close[0]}?")
        backend.host.warn(f"{name}: {backend.title} has no use for `{key}` here, so it is ignored")


def host_name(backend: Backend, written: Data) -> str:
    """Return the name for /etc/hostname, which on Debian has no domain."""
    if not re.fullmatch(r"\w[\w.-]{0,252}", name := str(written), re.ASCII):
        raise Error(f"{name!r} is not a host name")
    return name.partition(".")[0] if backend.host.grains["os_family"] == "Debian" else name


def system_texts(backend: Backend, arguments: Mapping[str, Data]) -> Texts:
    given, texts = Settings(arguments), {}  # type: Settings, Texts
    hostname, keep = given.text("hostname"), given.flag("retain_settings")
    domain = given.text("domainname")
    if hostname:
        short = host_name(backend, hostname)
        domain = domain or hostname[len(short) + 1 :]
        if (backend.text(HOSTNAME) or "").strip() != short:
            texts[HOSTNAME] = f"{short}\n"
    texts |= _resolver(backend, domain, " ".join(given.words("search")))
    enabled = given.flag("enabled")
    if backend.title == "network-scripts":
        old = parse_assignments(backend.text(SYSCONFIG) or "")
        wanted = {"NETWORKING": enabled, "HOSTNAME": hostname, "NOZEROCONF": given.flag("nozeroconf")}
        wanted["NETWORKING_IPV6"] = given.flag("enable_ipv6")
        wanted |= {
            key.upper(): each
            for key, each in given.texts(("gateway", "gatewaydev", "nisdomain", "networkdelay")).items()
        }
        stated = {key: each for key, each in wanted.items() if each is not None}
        text = assignments({"NETWORKING": True, **(old if keep else {}), **stated})
        texts |= {} if parse_assignments(text) == old else {SYSCONFIG: text}
    elif backend.title == "ifupdown" and enabled is not None:
        text, word = backend.text(path := "/etc/default/networking") or "", "yes" if enabled else "no"
        if parse_assignments(text).get("CONFIGURE_INTERFACES", "yes") != word:
            texts[path] = with_line(text, re.compile("CONFIGURE_INTERFACES=").match, f"CONFIGURE_INTERFACES={word}")
    elif enabled is False:
        given["enabled"] = False
    _report_unused(backend, "network.system", given)
    return texts


def _resolver(backend: Backend, domain: str | None, search: str) -> Texts:
    """`domain` and `search` replace each other, so a domain is written only where nothing is searched."""
    text = backend.text(RESOLVER) or ""
    if backend.host.files.link_target(RESOLVER):
        if search:
            backend.host.warn(f"another program writes {RESOLVER}, so `search` is ignored; give it to network.managed")
        return {}
    if search:
        return backend.differing(
            {RESOLVER: with_line(text, re.compile(r"(search|domain)\s").match, f"search {search}")}
        )
    if domain and not re.search(r"(?m)^search\s", text):
        return backend.differing({RESOLVER: with_line(text, re.compile(r"domain\s").match, f"domain {domain}")})
    return {}


def changes_gateway(backend: Backend, texts: Texts) -> bool:
    if SYSCONFIG not in texts:
        return False
    old, new = (parse_assignments(text or "") for text in (backend.text(SYSCONFIG), texts[SYSCONFIG]))
    return any(old.get(key) != new.get(key) for key in ("GATEWAY", "GATEWAYDEV"))
