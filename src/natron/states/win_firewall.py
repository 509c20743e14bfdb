"""Windows' firewall."""

from __future__ import annotations

from functools import partial

from natron.drivers.windows import firewall
from natron.drivers.windows.firewall import Rule
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Plan
from natron.util.data import Data

__all__ = ["add_rule", "disabled", "enabled"]


def add_rule(
    host: Host,
    name: str,
    *,
    localport: Data = None,
    protocol: str = "tcp",
    action: str = "allow",
    dir: str = "in",
    remoteip: Data = "any",
) -> Plan:
    """Keep a rule. One of the same name, direction and protocol that differs is corrected.

    localport: Ports and ranges, or `any`.
    protocol: tcp, udp, icmpv4, icmpv6, a number or any; `icmpv4:8,any` names a type and a code.
    action: allow or block.
    dir: in or out.
    remoteip: Addresses, networks and ranges, or a word such as localsubnet.
    Example: {name: Web, localport: 443, remoteip: 10.0.0.0/8}
    """
    new = Rule.of(localport, protocol, action, dir, remoteip)
    alike = {
        key: old
        for key, old in firewall.rules(host, name).items()
        if (old.dir, old.protocol) == (new.dir, new.protocol)
    }
    if not alike:
        yield Change(f"add the rule {name}", partial(firewall.add, host, name, new), {"new rule": name})
    elif new not in alike.values():
        (key, old), *others = alike.items()
        if others:
            raise Error(f"{len(alike)} rules are named {name}, and none is as declared", hint="choose another name")
        differing = {field: Diff(*pair) for field, *pair in zip(Rule._fields, old, new) if pair[0] != pair[1]}
        yield Change(f"correct the rule {name}", partial(firewall.replace, host, key, new), differing)


def enabled(host: Host, name: str) -> Plan:
    """Keep the firewall on for allprofiles, domainprofile, privateprofile or publicprofile.

    Example: {name: allprofiles}
    """
    yield from _plan_switch(host, name, True)


def disabled(host: Host, name: str) -> Plan:
    """Keep the firewall off for a profile, or for all.

    Example: {name: domainprofile}
    """
    yield from _plan_switch(host, name, False)


def _plan_switch(host: Host, name: str, on: bool) -> Plan:
    if todo := [profile for profile, is_on in firewall.profiles(host, name).items() if is_on != on]:
        verb = "enable" if on else "disable"
        action = partial(firewall.switch, host, todo, on)
        yield Change(f"{verb} the firewall for {', '.join(todo)}", action, dict.fromkeys(todo, f"{verb}d"))
