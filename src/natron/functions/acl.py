"""POSIX access control lists, through getfacl and setfacl."""

from __future__ import annotations

from natron.drivers.acl import BITS, delfacl, listings, modfacl, wipefacls
from natron.errors import on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = ["delfacl", "getfacl", "modfacl", "version", "wipefacls"]


def version(host: Host) -> str:
    """Return the version of getfacl."""
    return host.run(["getfacl", "--version"]).stdout.split()[1]


@on_failure(lambda error: {})
def getfacl(host: Host, *paths: str, recursive: bool = False) -> dict[str, Data]:
    """Return the ACLs of files.

    Example: /srv/share
    """
    found: dict[str, Data] = {}
    for path, heading, entries in listings(host, paths, recursive):
        described: dict[str, Data] = {"comment": {"file": path, **heading}}
        for (kind, name), bits in entries.items():
            part = described.setdefault("defaults", {}) if kind.startswith("default:") else described
            kind = kind.removeprefix("default:")
            who = name or {"user": heading.get("owner"), "group": heading.get("group")}.get(kind) or ""
            rights = dict(zip(("read", "write", "execute"), (bool(bits & bit) for bit in BITS.values())))
            part.setdefault(kind, []).append({who: {"permissions": rights, "octal": bits}})
        found[path] = described
    return found
