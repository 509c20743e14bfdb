"""Windows' firewall, through the NetSecurity cmdlets: netsh prints in the system's language."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import NamedTuple

from natron.drivers.windows.powershell import change, literal, query
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data, as_list

_DIRECTIONS = {"in": "Inbound", "out": "Outbound"}
_PROTOCOLS = {"6": "tcp", "17": "udp", "1": "icmpv4", "58": "icmpv6"}
_PROFILES = ("Domain", "Private", "Public")


class Rule(NamedTuple):
    """In lower case, and with each list sorted, so that two can be compared."""

    dir: str
    action: str
    protocol: str
    localport: str
    remoteip: str
    icmp_type: str = "any"
    enabled: bool = True

    @classmethod
    def of(cls, localport: Data, protocol: str, action: str, direction: str, remoteip: Data) -> Rule:
        if direction.lower() not in _DIRECTIONS or action.lower() not in ("allow", "block"):
            raise Error("dir must be in or out, and action must be allow or block")
        kind, _, icmp = protocol.lower().partition(":")  # as in icmpv4:8,any
        kind = _PROTOCOLS.get(kind, kind)
        ports = _joined(_items(localport))
        if kind in ("tcp", "udp") and not ports:
            raise Error(f"a rule for {kind} needs a localport", hint="write `any` for all ports")
        if kind not in ("tcp", "udp") and not kind.startswith("icmp") and ports not in ("", "any"):
            raise Error(f"the protocol {kind} has no ports", hint="use tcp or udp")
        if not (addresses := _joined(map(_address, _items(remoteip)))):
            raise Error("remoteip is empty", hint="write `any` for all addresses")
        icmp = icmp.removesuffix(",any").replace(",", ":") or "any"
        return cls(direction.lower(), action.lower(), kind, ports if kind in ("tcp", "udp") else "any", addresses, icmp)


def rules(host: Host, name: str) -> dict[str, Rule]:
    """Return the rules that are shown under a name, by their IDs."""
    found = {}
    for row in query(host, "Name Direction Action Enabled", ("Get-NetFirewallRule", {"DisplayName": literal(name)})):
        rule = "Get-NetFirewallRule", {"Name": literal(row["Name"])}
        (ports,) = query(host, "Protocol LocalPort IcmpType", rule, ("Get-NetFirewallPortFilter", {}))
        (addresses,) = query(host, "RemoteAddress", rule, ("Get-NetFirewallAddressFilter", {}))
        protocol = ports["Protocol"].lower()
        found[row["Name"]] = Rule(
            "in" if row["Direction"] == _DIRECTIONS["in"] else "out",
            row["Action"].lower(),
            protocol,
            _joined(_items(ports["LocalPort"])) if protocol in ("tcp", "udp") else "any",
            _joined(map(_address, _items(addresses["RemoteAddress"]))),
            ports["IcmpType"].lower() or "any",
            row["Enabled"] == "True",
        )
    return found


def add(host: Host, name: str, rule: Rule) -> None:
    change(host, ("New-NetFirewallRule", {"DisplayName": name, **_parameters(rule)}))


def replace(host: Host, key: str, rule: Rule) -> None:
    change(host, ("Set-NetFirewallRule", {"Name": literal(key), **_parameters(rule)}))


def remove(host: Host, key: str) -> None:
    change(host, ("Remove-NetFirewallRule", {"Name": literal(key)}))


def profiles(host: Host, name: str = "allprofiles") -> dict[str, bool]:
    """Return whether the firewall is on, for the profiles that one of netsh's names stands for."""
    chosen = [each for each in _PROFILES if name.lower() in ("allprofiles", each.lower(), f"{each.lower()}profile")]
    if not chosen:
        raise Error(f"{name} is no profile", hint="use allprofiles, domainprofile, privateprofile or publicprofile")
    rows = query(host, "Name Enabled", ("Get-NetFirewallProfile", {"Name": chosen}))
    return {row["Name"]: row["Enabled"] != "False" for row in rows}  # one that is not configured is on


def switch(host: Host, names: list[str], on: bool) -> None:
    change(host, ("Set-NetFirewallProfile", {"Name": names, "Enabled": str(on)}))


def _parameters(rule: Rule) -> dict[str, Data]:
    return {
        "Direction": _DIRECTIONS[rule.dir],
        "Action": rule.action.title(),
        "Enabled": str(rule.enabled),
        "Protocol": rule.protocol,
        "LocalPort": rule.localport.split(",") if rule.protocol in ("tcp", "udp") else None,
        "IcmpType": rule.icmp_type if rule.protocol.startswith("icmp") else None,
        "RemoteAddress": rule.remoteip.split(","),
    }


def _items(value: Data) -> list[str]:
    parts = (part for each in as_list(value) if each is not None for part in str(each).split(","))
    return [part.strip().lower() for part in parts if part.strip()]


def _joined(items: Iterable[str]) -> str:
    return ",".join(sorted(set(items)))


def _address(text: str) -> str:
    """Windows gives a prefix back as a mask."""
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return text  # a range, or a word such as localsubnet
    return str(network.network_address if network.num_addresses == 1 else network)
