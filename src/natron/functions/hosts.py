"""The hosts file. The option `hosts.file` names another than the system's."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.drivers.files.documents import Document
from natron.drivers.files.edits import ended, lines_of
from natron.errors import Error
from natron.host import Host

__all__ = ["add_host", "get_alias", "get_ip", "has_pair", "list_hosts", "rm_host", "set_comment", "set_host"]


class Entry(NamedTuple):
    ip: str  # empty for a comment or a blank line
    names: list[str]
    comment: str
    line: str

    @classmethod
    def parse(cls, line: str) -> Entry:
        data, _, comment = line.partition("#")
        ip, *names = data.split() or [""]
        return cls(ip, names, comment.strip(), line)

    @classmethod
    def of(cls, ip: str, names: list[str], comment: str = "") -> Entry:
        if bad := [word for word in (ip, *names) if word.split() != [word] or "#" in word]:
            raise Error(f"{bad[0]!r} is not an address or a host name")
        remark = f"\t\t# {' '.join(comment.split())}" if comment else ""
        return cls.parse(f"{ip}\t\t{' '.join(names)}{remark}\n")


class Hosts:
    """The file's lines, in their order and with their comments."""

    def __init__(self, host: Host) -> None:
        windows = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "drivers", "etc", "hosts")
        path = host.options.get("hosts.file") or (windows if os.name == "nt" else "/etc/hosts")
        self.document = Document.load(host, path)
        self.entries = [Entry.parse(line) for line in lines_of(ended(self.document.text))]

    def names(self, ip: str) -> list[str]:
        return [name for entry in self.entries if entry.ip == ip for name in entry.names]

    def addresses(self, name: str) -> list[str]:
        return list(dict.fromkeys(entry.ip for entry in self.entries if name in entry.names))

    def comment(self, ip: str) -> str:
        return next((entry.comment for entry in self.entries if entry.ip == ip and entry.comment), "")

    def add(self, ip: str, names: list[str]) -> None:
        if new := [name for name in names if name not in self.names(ip)]:
            first = next((entry for entry in self.entries if entry.ip == ip), None)
            if first is None:
                self.entries.append(Entry.of(ip, new))
            else:
                self._edit(lambda entry: entry is first, lambda entry: entry.names + new)
            self._edit(lambda entry: bool(entry.names), lambda entry: entry.names)  # all in one layout, as Salt does

    def remove(self, ip: str, name: str) -> None:
        self._edit(
            lambda entry: entry.ip == ip and name in entry.names,
            lambda entry: [other for other in entry.names if other != name],
        )

    def set(self, ip: str, names: list[str]) -> None:
        first = next((entry for entry in self.entries if entry.ip == ip), None)
        self._edit(lambda entry: entry.ip == ip, lambda entry: names if entry is first else [])
        self.add(ip, names)

    def set_comment(self, ip: str, comment: str) -> None:
        self.entries = [Entry.of(ip, entry.names, comment) if entry.ip == ip else entry for entry in self.entries]

    def text(self) -> str:
        return "".join(entry.line for entry in self.entries)

    def save(self, host: Host) -> bool:
        if self.text() != ended(self.document.text):
            self.document.save(host, self.text())
        return True

    def _edit(self, applies: Callable[[Entry], bool], names: Callable[[Entry], list[str]]) -> None:
        self.entries = [
            Entry.of(entry.ip, names(entry), entry.comment) if applies(entry) else entry
            for entry in self.entries
            if not applies(entry) or names(entry)
        ]


def list_hosts(host: Host) -> dict[str, Any]:
    """Return each address with its names and comment, and the runs of comment lines."""
    found: dict[str, Any] = {}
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
