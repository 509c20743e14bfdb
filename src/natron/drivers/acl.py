"""POSIX access lists, through getfacl and setfacl."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_KINDS = {"u": "user", "g": "group", "m": "mask", "o": "other"}
BITS = {"r": 4, "w": 2, "x": 1}


class Listing(NamedTuple):
    path: str
    heading: dict[str, str]  # owner, group and flags
    entries: dict[tuple[str, str], int]  # by kind, such as default:user, and name


def modfacl(
    host: Host,
    acl_type: str,
    acl_name: str = "",
    perms: str = "",
    *paths: str,
    recursive: bool = False,
    raise_err: bool = True,
) -> bool:
    """Add or change an entry.

    raise_err: Has no bearing: a failure is always an error.
    Example: user kim rwx /srv/share
    """
    entry = f"{kind_of(acl_type)}:{_checked(acl_name)}:{_checked(perms) or '-'}"
    return _setfacl(host, ["-m", entry], paths, recursive)


def delfacl(host: Host, acl_type: str, acl_name: str = "", *paths: str, recursive: bool = False) -> bool:
    """Remove an entry.

    Example: user kim /srv/share
    """
    return _setfacl(host, ["-x", f"{kind_of(acl_type)}:{_checked(acl_name)}"], paths, recursive)


def wipefacls(host: Host, *paths: str, recursive: bool = False) -> bool:
    """Remove all entries beyond the mode.

    Example: /srv/share
    """
    return _setfacl(host, ["-b"], paths, recursive)


def kind_of(acl_type: str) -> str:
    """Spell out a type such as d:u."""
    found = re.fullmatch(r"(d:|default:)?(u|user|g|group|m|mask|o|other)", acl_type)
    if not found:
        raise Error(f"{acl_type} is not a type of ACL entry", hint="use user, group, mask or other, or default:user...")
    return "default:" * bool(found[1]) + _KINDS[found[2][0]]


def bits_of(perms: str) -> int:
    if not re.fullmatch(r"[0-7]|[rwxX-]*", perms):
        raise Error(f"{perms} are not permissions", hint="use the letters r, w, x and X, or one digit")
    return int(perms) if perms.isdecimal() else sum(bit for letter, bit in BITS.items() if letter in perms)


def listings(host: Host, paths: Data, recursive: bool, *, numeric: bool = False) -> list[Listing]:
    flags = ["--absolute-names", "--no-effective", *["--recursive"] * recursive, *["--numeric"] * numeric]
    found = []
    for block in filter(str.strip, host.run(["getfacl", *flags, "--", *_operands(paths)]).stdout.split("\n\n")):
        heading = {key: _unescaped(value) for key, value in re.findall(r"(?m)^# (\w+): (.*)", block)}
        rows = re.findall(r"(?m)^((?:default:)?\w+):([^:\n]*):([rwx-]{3})", block)
        entries = {(kind, _unescaped(name)): bits_of(perms) for kind, name, perms in rows}
        found.append(Listing(heading.pop("file"), heading, entries))
    return found


def _setfacl(host: Host, action: list[str], paths: Data, recursive: bool) -> bool:
    host.run(["setfacl", *["--recursive"] * recursive, *action, "--", *_operands(paths)])
    return True


def _operands(paths: Data) -> list[str]:
    if not paths:
        raise Error("name at least one file")
    return [str(path) for path in paths]


def _checked(word: str) -> str:
    if set(word) & set(",:\n"):
        raise Error(f"{word!r} cannot be part of an ACL entry")
    return word


def _unescaped(text: str) -> str:
    return re.sub(r"\\([0-7]{3}|\\)", lambda code: "\\" if code[1] == "\\" else chr(int(code[1], 8)), text)
