"""The kernel's sets of addresses and ports."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from natron.drivers.words import operand
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.util.data import Data

FAMILIES = {"ipv4": "inet", "ip4": "inet", "ipv6": "inet6", "ip6": "inet6"}
_FLAGS = ("comment", "counters", "forceadd", "skbinfo", "nomatch")
_OF_SETS = "range netmask bitmask markmask hashsize bucketsize maxelem size timeout comment counters forceadd skbinfo"
_OF_ENTRIES = "timeout packets bytes skbmark skbprio skbqueue before after nomatch"


def family_of(family: str) -> str:
    if family not in FAMILIES:
        raise Error("family must be ipv4 or ipv6")
    return FAMILIES[family]


def _options(given: Mapping[str, Data], known: str) -> list[str]:
    from natron.arguments.values import flag

    words: list[str] = []
    for key, value in given.items():
        if key not in known.split():
            raise Error(f"{key} is not an option of ipset here", hint=did_you_mean(key, known.split()))
        if value is not None:
            words += [key] * flag(value) if key in _FLAGS else [key, operand(str(value))]
    return words


def creation(name: str, set_type: str, family: str, options: Mapping[str, Data]) -> list[str]:
    has_family = set_type.startswith("hash:") and set_type != "hash:mac"
    within = ["family", family_of(family)] * has_family
    return ["ipset", "create", operand(name), operand(set_type), *within, *_options(options, _OF_SETS)]


def addition(name: str, entry: str, options: Mapping[str, Data]) -> list[str]:
    """An entry may have options after it, as on ipset's command line."""
    options = dict(options)
    comment = options.pop("comment", None)
    words = [*map(operand, _words(entry)), *_options(options, _OF_ENTRIES)]
    if comment and "comment" not in words:
        words += ["comment", operand(str(comment))]
    return ["ipset", "-exist", "add", operand(name), *words]


def _words(entry: str) -> list[str]:
    try:
        return shlex.split(entry) or [""]
    except ValueError as error:
        raise Error(f"{entry!r} is not an entry: {error}") from None


def header(host: Host, name: str) -> dict[str, str]:
    return next((each for each in list_sets(host) if each["Name"] == name), {})


def entries(host: Host, name: str) -> list[str]:
    """Return the entries with their options, as `addition` takes them."""
    saved = host.run(["ipset", "save", operand(name)], harmless=True).stdout
    return [line.split(" ", 2)[2] for line in saved.splitlines() if line.startswith("add ")]


class Held(NamedTuple):
    """How much a set has of an entry, which may be a range."""

    lines: list[str]  # as `entries` gives them
    lacking: list[str]


def saved(host: Host, name: str, wanted: list[str]) -> dict[str, Held]:
    """Return what the set has of each entry.

    `ipset test` would not do: it finds an address in a network that holds it, and tries only the first of a range.
    """
    facts = header(host, name)
    kinds = facts["Type"].partition(":")[2].split(",")
    mask = re.search(r"netmask (\d+)", facts["Header"])
    lines = {_words(line)[0].lower(): line for line in entries(host, name)}
    found = {}
    for entry in wanted:
        members = _members(_words(entry)[0].lower(), kinds, mask[1] if mask else "", facts["Type"])
        found[entry] = Held(
            [lines[each] for each in members if each in lines], [each for each in members if each not in lines]
        )
    return found


def _members(entry: str, kinds: list[str], mask: str, set_type: str) -> list[str]:
    """Spell an entry as ipset does, which stores each address or port of a range by itself."""
    from itertools import product

    parts = zip(kinds, entry.split(","))
    spelled = [_ports(part, set_type) if kind == "port" else _addresses(part, kind, mask) for kind, part in parts]
    return [",".join(each) for each in product(*spelled)]


def _ports(part: str, set_type: str) -> list[str]:
    protocol, _, ports = part.rpartition(":")
    prefix = "" if set_type == "bitmap:port" else f"{protocol or 'tcp'}:"
    if found := re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", ports):
        return [f"{prefix}{port}" for port in range(int(found[1]), int(found[2] or found[1]) + 1)]
    import socket

    try:
        return [f"{prefix}{socket.getservbyname(ports.strip('[]'), protocol or 'tcp')}"]
    except OSError:
        return [part]


def _addresses(part: str, kind: str, mask: str) -> list[str]:
    from ipaddress import ip_address, ip_network, summarize_address_range

    if kind == "mark":
        return [f"{int(part, 0):#010x}" if re.fullmatch(r"[1-9]\d*|0x[0-9a-f]+", part) else part]
    if kind not in ("ip", "net"):
        return [part]
    first, dash, last = part.partition("-")
    try:
        networks = (
            [*summarize_address_range(ip_address(first), ip_address(last))] if dash else [ip_network(part, False)]
        )
    except (TypeError, ValueError):
        raise Error(f"{part} is not an address, a network or a range", hint="ipset keeps no host names") from None
    if kind == "net":
        return [str(each.network_address if each.num_addresses == 1 else each) for each in networks]
    if sum(each.num_addresses for each in networks) > 1 << 20:
        raise Error(f"{part} has too many addresses for this set", hint="use a set of the type hash:net")
    addresses = (address for each in networks for address in each)
    return [str(ip_network(f"{each}/{mask}", False).network_address if mask else each) for each in addresses]


def version(host: Host) -> str:
    """Return ipset's version."""
    return host.run(["ipset", "version"], harmless=True).stdout.split()[1].rstrip(",")


def list_sets(host: Host, family: str = "ipv4") -> list[dict[str, str]]:
    """Describe the sets of both families."""
    text = host.run(["ipset", "list", "-terse"], harmless=True).stdout
    return [dict(re.findall(r"(?m)^([^:\n]+): ?(.*)", block)) for block in re.split(r"(?m)^(?=Name: )", text)[1:]]


def check_set(host: Host, name: str, family: str = "ipv4") -> bool:
    """Tell whether a set exists.

    Example: blocked
    """
    return bool(header(host, name))


def new_set(host: Host, name: str, set_type: str, family: str = "ipv4", comment: bool = False, **options: Data) -> bool:
    """Make a set. Other arguments are options of `ipset create`.

    comment: Let its entries have comments.
    Example: blocked hash:net maxelem=1000
    """
    host.run(creation(name, set_type, family, {"comment": comment, **options}))
    return True


def delete_set(host: Host, name: str, family: str = "ipv4") -> bool:
    """Destroy a set.

    Example: blocked
    """
    host.run(["ipset", "destroy", operand(name)])
    return True


def rename_set(host: Host, name: str, new_set: str, family: str = "ipv4") -> bool:
    """Rename a set.

    Example: blocked banned
    """
    host.run(["ipset", "rename", operand(name), operand(new_set)])
    return True


def add(host: Host, name: str, entry: str, family: str = "ipv4", **options: Data) -> str:
    """Add an entry. Other arguments are options of `ipset add`.

    Example: blocked 192.0.2.0/24 comment=scanner
    """
    host.run(addition(name, entry, options))
    return "Success"


def delete(host: Host, name: str, entry: str, family: str = "ipv4") -> str:
    """Remove an entry.

    Example: blocked 192.0.2.0/24
    """
    host.run(["ipset", "-exist", "del", operand(name), operand(_words(entry)[0])])
    return "Success"


def check(host: Host, name: str, entry: str, family: str = "ipv4") -> bool:
    """Tell whether a set has this very entry.

    Example: blocked 192.0.2.0/24
    """
    if not check_set(host, name):
        raise Error(f"there is no set {name}")
    return not saved(host, name, [entry])[entry].lacking


def test(host: Host, name: str, entry: str, family: str = "ipv4") -> bool:
    """Tell whether a set matches an address, as it would a packet.

    Example: blocked 192.0.2.7
    """
    done = host.run(["ipset", "test", operand(name), operand(entry)], check=False, harmless=True)
    if done.retcode and "is NOT in set" not in done.stderr:
        raise Error(done.stderr.strip())
    return not done.retcode


def flush(host: Host, name: str | None = None, family: str = "ipv4") -> bool:
    """Empty a set; without a name, every set."""
    host.run(["ipset", "flush", *([] if name is None else [operand(name)])])
    return True
