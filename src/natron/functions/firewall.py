"""Windows' firewall. The arguments are those of the `win_firewall` states."""

from __future__ import annotations

from natron.drivers.windows import firewall
from natron.host import Host
from natron.util.data import Data

__all__ = ["add_rule", "delete_rule", "disable", "enable", "get_config", "rule_exists"]


def get_config(host: Host) -> dict[str, bool]:
    """Return whether the firewall is on, by profile."""
    return firewall.profiles(host)


def enable(host: Host, profile: str = "allprofiles") -> bool:
    """Turn the firewall on."""
    firewall.switch(host, list(firewall.profiles(host, profile)), True)
    return True


def disable(host: Host, profile: str = "allprofiles") -> bool:
    """Turn the firewall off."""
    firewall.switch(host, list(firewall.profiles(host, profile)), False)
    return True


def rule_exists(host: Host, name: str) -> bool:
    """Return whether a rule has this name.

    Example: Web
    """
    return bool(firewall.rules(host, name))


def add_rule(
    host: Host,
    name: str,
    localport: Data = None,
    protocol: str = "tcp",
    action: str = "allow",
    dir: str = "in",
    remoteip: Data = "any",
) -> bool:
    """Add a rule.

    Example: Web 443
    """
    firewall.add(host, name, firewall.Rule.of(localport, protocol, action, dir, remoteip))
    return True


def delete_rule(
    host: Host,
    name: str,
    localport: Data = None,
    protocol: str | None = None,
    dir: str | None = None,
    remoteip: Data = None,
) -> bool:
    """Remove the rules of a name that fit the other arguments, and return whether there were any.

    Example: Web
    """
    asked = firewall.Rule.of(localport or "any", protocol or "tcp", "allow", dir or "in", remoteip or "any")
    given = {"localport": localport, "protocol": protocol, "dir": dir, "remoteip": remoteip}
    fitting = [
        key
        for key, rule in firewall.rules(host, name).items()
        if all(getattr(rule, field) == getattr(asked, field) for field, value in given.items() if value)
    ]
    for key in fitting:
        firewall.remove(host, key)
    return bool(fitting)
