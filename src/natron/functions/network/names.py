"""What the machine is called."""

from __future__ import annotations

import re
import socket
from contextlib import suppress

from natron.drivers.files.documents import Document
from natron.errors import Error
from natron.facts.names import full_name
from natron.functions.network.links import ip_addrs, ip_addrs6
from natron.host import Host


def get_hostname(host: Host) -> str:
    """Return the host name."""
    return socket.gethostname()


def get_fqdn(host: Host) -> str:
    """Return the full host name."""
    return full_name(socket.gethostname())


def fqdns(host: Host) -> dict[str, list[str]]:
    """Return the resolver's names for the machine's addresses."""
    found = set()
    for address in ip_addrs(host) + ip_addrs6(host):
        with suppress(OSError):
            name, aliases, _ = socket.gethostbyaddr(address)
            found.update([name, *(alias for alias in aliases if "." in alias)])
    return {"fqdns": sorted(found)}


def mod_hostname(host: Host, hostname: str) -> bool:
    """Rename the machine, now and in /etc/hostname and /etc/hosts.

    Example: web2.example.com
    """
    if not re.fullmatch(r"\w[\w.-]{0,63}", hostname, re.ASCII):
        raise Error(f"{hostname!r} is not a host name")
    if host.grains["kernel"] != "Linux":
        raise Error("network.mod_hostname works only on Linux")
    full, short = get_fqdn(host), hostname.partition(".")[0]
    domain = "" if "." in hostname else "".join(full.partition(".")[1:])
    renamed = {full.partition(".")[0]: short, full: hostname + domain}
    socket.sethostname(hostname)
    Document.load(host, "/etc/hostname").save(host, f"{hostname}\n")
    hosts = Document.load(host, "/etc/hosts")

    def rename(word: re.Match[str]) -> str:
        return word[0] if word[0].startswith("localhost") else renamed.get(word[0], word[0])

    hosts.save(host, re.sub(r"#.*|[^\s#]+", rename, hosts.text))
    host.changed()
    return True
