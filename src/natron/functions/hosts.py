"""The hosts file. The option `hosts.file` names another than the system's."""

from __future__ import annotations

from natron.drivers.hosts import Hosts
from natron.host import Host
from natron.util.data import Data

__all__ = ["add_host", "get_alias", "get_ip", "has_pair", "list_hosts", "rm_host", "set_comment", "set_host"]


def list_hosts(host: Host) -> dict[str, Data]:
    """Return each address with its names and comment, and the runs of comment lines."""
    found: dict[str, Data] = {}
    run = 0
    for entry in Hosts(host).entries:
        if entry.ip:
            run += f"comment-{run}" in found
            found.setdefault(entry.ip, {"aliases": []})["aliases"] += entry.names
            found[entry.ip].update({"comment": entry.comment} if entry.comment else {})
        elif entry.line.strip():
            found.setdefault(f"comment-{run}", []).append(entry.line.strip())
    return found


def get_ip(host_: Host, host: str) -> str:
    """Return the first address of a name, or "".

    Example: db
    """
    return next(iter(Hosts(host_).addresses(host)), "")


def get_alias(host: Host, ip: str) -> list[str]:
    """Return the names of an address.

    Example: 127.0.0.1
    """
    return Hosts(host).names(ip)


def has_pair(host: Host, ip: str, alias: list[str]) -> bool:
    """Tell whether an address has a name, or all of several.

    Example: 10.0.0.1 db
    """
    return set(alias) <= set(Hosts(host).names(ip))


def add_host(host: Host, ip: str, alias: list[str]) -> bool:
    """Add a name to an address.

    Example: 10.0.0.1 db
    """
    hosts = Hosts(host)
    hosts.add(ip, " ".join(alias).split())
    return hosts.save(host)


def set_host(host: Host, ip: str, alias: list[str], comment: str | None = None) -> bool:
    """Give an address these names and no others.

    Example: 10.0.0.1 'db db.example.com'
    """
    hosts = Hosts(host)
    hosts.set(ip, " ".join(alias).split())
    if comment:
        hosts.set_comment(ip, comment)
    return hosts.save(host)


def rm_host(host: Host, ip: str, alias: str) -> bool:
    """Take a name from an address.

    Example: 10.0.0.1 db
    """
    hosts = Hosts(host)
    hosts.remove(ip, alias)
    return hosts.save(host)


def set_comment(host: Host, ip: str, comment: str) -> bool:
    """Set the comment of an address, and return whether it is listed.

    Example: 10.0.0.1 'the database'
    """
    hosts = Hosts(host)
    hosts.set_comment(ip, comment)
    return bool(hosts.names(ip)) and hosts.save(host)
