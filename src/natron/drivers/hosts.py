"""The hosts file."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from natron.drivers.files.documents import Document
from natron.drivers.files.edits import ended, lines_of
from natron.drivers.words import filled
from natron.errors import Error
from natron.host import Host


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
        if new := [filled("a host name", name) for name in names if name not in self.names(ip)]:
            first = next((entry for entry in self.entries if entry.ip == ip), None)
            if first is None:
                self.entries.append(Entry.of(_address(ip), new))
            else:
                self._edit(lambda entry: entry is first, lambda entry: entry.names + new)
            self._edit(lambda entry: bool(entry.names), lambda entry: entry.names)  # all in one layout, as Salt does

    def remove(self, ip: str, name: str) -> None:
        self._edit(
            lambda entry: entry.ip == ip and name in entry.names,
            lambda entry: [other for other in entry.names if other != name],
        )

    def set(self, ip: str, names: list[str]) -> None:
        names = [filled("a host name", name) for name in names]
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


def _address(ip: str) -> str:
    from ipaddress import ip_address

    try:
        ip_address(ip)
    except ValueError:
        raise Error(f"{ip!r} is not an address") from None
    return ip
