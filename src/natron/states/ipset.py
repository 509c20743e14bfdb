"""The kernel's sets of addresses and ports. They last until the next boot."""

from __future__ import annotations

from functools import partial

from natron.drivers.firewall import ipset
from natron.drivers.prerequisites import installed
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import assumed, change
from natron.util.data import Data

__all__ = ["absent", "flush", "present", "set_absent", "set_present"]


def set_present(host: Host, name: str, *, set_type: str, family: str = "ipv4", **options: Data) -> Plan:
    """Keep a set. Other arguments are options of `ipset create`, which count only when it is made.

    set_type, family: A set of another type or family is an error, and is not replaced.
    Example: {name: blocked, set_type: "hash:net", comment: true}
    """
    command = ipset.creation(name, set_type, family, options)
    if not ((yield from installed(host, "ipset")) and (have := ipset.header(host, name))):
        back = Undo(name, "set", "ipset.set_absent")
        yield change(f"make the set {name}", partial(host.run, command), {"locale": name}, predicted={}, undo=back)
    elif have["Type"] != set_type or ("family" in command and ipset.family_of(family) not in have["Header"].split()):
        raise Error(f"the set {name} is {have['Type']} {have['Header']}", hint="destroy it with ipset.set_absent first")


def set_absent(host: Host, name: str, *, family: str = "ipv4", **ignored: Data) -> Plan:
    """Destroy a set. One that a rule uses is refused, and keeps its entries.

    Example: {name: blocked}
    """
    if host.which("ipset") and ipset.check_set(host, name):
        yield change(f"destroy the set {name}", partial(ipset.delete_set, host, name), {"locale": name}, predicted={})


def present(host: Host, name: str, *, set_name: str, entry: list[str], family: str = "ipv4", **options: Data) -> Plan:
    """Keep entries in a set. Other arguments are options of `ipset add`, such as `comment` and `timeout`.

    entry: One or several, each an address, network, range or whatever else the set's type takes.
    Example: {name: scanners, set_name: blocked, entry: [192.0.2.0/24]}
    """
    commands = {each: ipset.addition(set_name, each, options) for each in entry}
    if not ((yield from installed(host, "ipset")) and ipset.check_set(host, set_name)):
        yield Missing(f"the set {set_name}", hint="require the state that makes it")
        yield assumed(f"add {', '.join(entry)} to {set_name}")
        return
    for each, held in ipset.saved(host, set_name, entry).items():
        if held.lacking:
            back = _undo("absent", set_name, each, held.lacking if held.lines else [each])
            yield change(
                f"add {each} to {set_name}",
                partial(host.run, commands[each]),
                {"locale": name},
                predicted={},
                undo=back,
            )


def absent(
    host: Host,
    name: str,
    *,
    set_name: str,
    entry: list[str] | None = None,
    entries: list[str] | None = None,
    family: str = "ipv4",
    **ignored: Data,
) -> Plan:
    """Keep entries out of a set.

    entry, entries: One or several.
    Example: {name: office, set_name: blocked, entry: 198.51.100.7}
    """
    if not (going := [*(entry or ()), *(entries or ())]):
        raise Error("the argument entry is missing")
    if host.which("ipset") and ipset.check_set(host, set_name):
        for each, held in ipset.saved(host, set_name, going).items():
            if held.lines:
                act, back = partial(ipset.delete, host, set_name, each), _undo("present", set_name, each, held.lines)
                yield change(f"take {each} out of {set_name}", act, {"locale": name}, predicted={}, undo=back)


def flush(host: Host, name: str, *, family: str = "ipv4") -> Plan:
    """Empty a set.

    Example: {name: blocked}
    """
    if not ((yield from installed(host, "ipset")) and ipset.check_set(host, name)):
        yield Missing(f"the set {name}", hint="require the state that makes it")
    elif held := ipset.entries(host, name):
        back = _undo("present", name, "all", held)
        yield change(
            f"empty the set {name}", partial(ipset.flush, host, name), {"locale": name}, predicted={}, undo=back
        )


def _undo(state: str, set_name: str, what: str, entries: list[str]) -> Undo:
    return Undo(f"{what} in {set_name}", "entry", f"ipset.{state}", arguments={"set_name": set_name, "entry": entries})
