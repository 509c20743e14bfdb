"""DNS records, looked up with dig. A name with none gives an empty answer, and a silent server an error."""

from __future__ import annotations

import re
from ipaddress import ip_interface

from natron.drivers.dig import records
from natron.host import Host

__all__ = ["AAAA", "CNAME", "MX", "NS", "PTR", "SPF", "TXT", "A", "check_ip"]
__all__ += ["a", "aaaa", "cname", "mx", "ns", "ptr", "spf"]

_MOST_SPF_LOOKUPS = 10  # RFC 7208, section 4.6.4


def check_ip(host: Host, addr: str) -> bool:
    """Tell whether text is an IP address, with or without a prefix.

    Example: 10.0.0.0/8
    """
    try:
        ip_interface(addr)
    except ValueError:
        return False
    return True


def a(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the IPv4 addresses of a name.

    Example: www.example.com
    """
    return records(host_, host, "A", nameserver)


def aaaa(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the IPv6 addresses of a name.

    Example: www.example.com
    """
    return records(host_, host, "AAAA", nameserver)


def cname(host_: Host, host: str, nameserver: str | None = None) -> str:
    """Return what a name is an alias for, or "".

    Example: www.example.com
    """
    return "\n".join(records(host_, host, "CNAME", nameserver))


def ptr(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the names of an address.

    Example: 192.0.2.1
    """
    return records(host_, host, "PTR", nameserver)


def txt(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the TXT records of a name, in their quotes.

    Example: example.com
    """
    return records(host_, host, "TXT", nameserver)


def ns(host: Host, domain: str, resolve: bool = True, nameserver: str | None = None) -> list[str]:
    """Return the name servers of a domain.

    resolve: Return their addresses and not their names.
    Example: example.com
    """
    names = records(host, domain, "NS", nameserver)
    return [address for name in names for address in a(host, name, nameserver)] if resolve else names


def mx(host: Host, domain: str, resolve: bool = False, nameserver: str | None = None) -> list[list[str]]:
    """Return the preference and name of each mail server of a domain.

    resolve: Return each one's first address in place of its name.
    Example: example.com
    """
    servers = [record.split() for record in records(host, domain, "MX", nameserver)]
    if not resolve:
        return servers
    return [[preference, address] for preference, name in servers for address in a(host, name, nameserver)[:1]]


def spf(host: Host, domain: str, record: str = "SPF", nameserver: str | None = None) -> list[str]:
    """Return the networks that a domain's SPF policy allows, with those that it includes.

    record: The type to try before TXT.
    Example: example.com
    """
    allowed, domains = [], [domain]
    for current in domains:
        found = records(host, current, record.upper(), nameserver) or txt(host, current, nameserver)
        texts = ("".join(re.findall(r'"([^"]*)"', each)) for each in found)
        policy = next((text for text in texts if text.lower().startswith("v=spf1")), "")
        for mechanism, value in re.findall(r"(?i) \+?(ip[46]:|include:|redirect=)([^\s%]+)(?!\S)", policy):
            if mechanism.lower().startswith("ip"):
                allowed.append(value)
            elif value not in domains and len(domains) <= _MOST_SPF_LOOKUPS:
                domains.append(value)
    return allowed


A, AAAA, CNAME, MX, NS, PTR, SPF, TXT = a, aaaa, cname, mx, ns, ptr, spf, txt
