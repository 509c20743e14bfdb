"""Look-ups, hosts files and zone serials."""

from __future__ import annotations

import re
import time

from natron.drivers.files.documents import Document
from natron.drivers.files.edits import ended
from natron.drivers.files.paths import Path
from natron.errors import Error
from natron.functions import dig
from natron.functions.dig import MX, NS, SPF
from natron.host import Host
from natron.util.data import Data

__all__ = ["AAAA", "MX", "NS", "SPF", "A", "check_ip", "hosts_append", "hosts_remove", "parse_hosts", "serial"]

HOSTS = Path("/etc/hosts")


def _addresses(host: Host, name: str, nameserver: str | None, *, six: bool) -> list[str]:
    if nameserver or host.which("dig"):
        return (dig.aaaa if six else dig.a)(host, name, nameserver)
    import socket

    try:
        found = socket.getaddrinfo(name, None, socket.AF_INET6 if six else socket.AF_INET)
    except (socket.gaierror, UnicodeError):
        return []
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def _a(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the IPv4 addresses of a name, from dig if it is installed and else from the resolver.

    Example: www.example.com
    """
    return _addresses(host_, host, nameserver, six=False)


def _aaaa(host_: Host, host: str, nameserver: str | None = None) -> list[str]:
    """Return the IPv6 addresses of a name, from dig if it is installed and else from the resolver.

    Example: www.example.com
    """
    return _addresses(host_, host, nameserver, six=True)


A, AAAA = _a, _aaaa


def check_ip(host: Host, ip_addr: str) -> bool:
    """Tell whether text is an IP address.

    Example: 127.0.0.1
    """
    return dig.check_ip(host, ip_addr)


def parse_hosts(host: Host, hostsfile: Path = HOSTS, hosts: str | None = None) -> dict[str, list[str]]:
    """Return the names of each address in a hosts file.

    hosts: The text to read in place of the file.
    Example: /etc/hosts
    """
    found: dict[str, list[str]] = {}
    for line in (hosts or Document.load(host, hostsfile).text).splitlines():
        if words := line.partition("#")[0].split():
            found.setdefault(words[0], []).extend(words[1:])
    return found


def hosts_append(host: Host, hostsfile: Path = HOSTS, ip_addr: str = "", entries: str = "") -> str:
    """Add a line to a hosts file, with those names that the address lacks.

    Example: /etc/hosts 127.0.0.1 ad1.example.com,ad2.example.com
    """
    if not check_ip(host, ip_addr):
        raise Error(f"{ip_addr!r} is not an IP address")
    listed = parse_hosts(host, hostsfile).get(ip_addr, [])
    names = [name for name in entries.replace(",", " ").split() if name not in listed]
    if not names:
        return f"No additional hosts were added to {hostsfile}"
    document, line = Document.load(host, hostsfile), f"{ip_addr} {' '.join(names)}"
    document.save(host, f"{ended(document.text)}{line}\n")
    return f"The following line was added to {hostsfile}:\n{line}"


def hosts_remove(host: Host, hostsfile: Path = HOSTS, entries: str = "") -> None:
    """Take names out of a hosts file, and the lines that are left with none.

    Example: /etc/hosts ad1.example.com,ad2.example.com
    """
    unwanted = set(entries.replace(",", " ").split())

    def without(line: re.Match[str]) -> str:
        address, *names = line[1].split()
        kept = [name for name in names if name not in unwanted]
        return line[0] if kept == names else f"{address} {' '.join(kept)}{line[2]}" if kept else ""

    document = Document.load(host, hostsfile)
    text = re.sub(r"(?m)^[ \t]*([^#\s][^#\n]*?)([ \t]*(?:#.*)?$\n?)", without, document.text)
    if text != document.text:
        document.save(host, text)


def serial(host: Host, zone: str = "", update: bool = False) -> Data:
    """Return a zone's serial, which is kept in the grain `dnsserial_ZONE`; by default, today's first.

    update: Raise it, and store it.
    Example: example.com update=True
    """
    from natron.functions.grains import setval

    grain, today = f"dnsserial_{zone}" if zone else "dnsserial", int(time.strftime("%Y%m%d01"))
    stored = host.grains.get(grain)
    if not update:
        return stored or str(today)
    raised = max(int(stored or 0) + 1, today)
    setval(host, grain, raised)
    return str(raised)
