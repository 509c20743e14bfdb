"""A file's attributes and its SELinux label."""

from __future__ import annotations

from collections.abc import Mapping

from natron.drivers.files.paths import Path
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

ATTRIBUTES = "aAcCdDeijPsStTu"
LABEL_PARTS = ("seuser", "serole", "setype", "serange")


def lsattr(host: Host, path: Path) -> dict[str, list[str]] | None:
    """Return a file's attributes, or None where there is no lsattr.

    Example: /etc/resolv.conf
    """
    if not host.which("lsattr"):
        return None
    flags = host.run(["lsattr", "-d", "--", path]).stdout.split()[0]
    return {path: [letter for letter in flags if letter in ATTRIBUTES]}


def get_selinux_context(host: Host, path: Path) -> str:
    """Return a file's SELinux label.

    Example: /etc/hosts
    """
    done = host.run(["stat", "-c", "%C", "--", path], check=False)
    return f"No selinux context information is available for {path}" if done.retcode else done.stdout.strip()


def ordered(attrs: str) -> str:
    """Return attributes in one order, without `e`, which the file system sets and nobody can remove."""
    if unknown := set(attrs) - set(ATTRIBUTES):
        raise Error(f"{min(unknown)} is not a file attribute", hint=f"use any of {ATTRIBUTES}")
    return "".join(letter for letter in ATTRIBUTES if letter in attrs and letter != "e")


def attributes(host: Host, path: str) -> str:
    found = lsattr(host, Path(path))
    if found is None:
        raise Error("attrs needs the programs lsattr and chattr")
    return ordered("".join(found[path]))


def set_attributes(host: Host, path: str, attrs: str) -> None:
    old, new = attributes(host, path), ordered(attrs)
    if changes := [f"-{letter}" for letter in old if letter not in new] + [f"+{new}"] * (not set(new) <= set(old)):
        host.run(["chattr", *changes, "--", path])


def set_label(host: Host, path: str, label: Mapping[str, Data]) -> None:
    flags = zip(("-u", "-r", "-t", "-l"), map(label.get, LABEL_PARTS))
    host.run(["chcon", "-h", *(word for flag, value in flags if value for word in (flag, str(value))), "--", path])
