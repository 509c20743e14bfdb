"""Modes and owners of files, as people write them and as the system numbers them."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host import Host


class Mode(int):
    """Permission bits. The number 644 means 0o644, as it does to chmod."""

    @classmethod
    def parse(cls, value: Data) -> Mode:
        return _mode(str(value))

    def for_folders(self) -> Mode:
        """Let those enter who may do anything at all."""
        return Mode(self & 0o777 | sum(0o1 << shift for shift in (0, 3, 6) if self >> shift & 0o7))


@cache  # a tree has few modes, and names them often
def _mode(text: str) -> Mode:
    digits = text.strip("'\" ").removeprefix("0o")
    if not digits or digits.strip("01234567") or int(digits, 8) > 0o7777:
        raise Error(f"{text} is not a file mode", hint='use three or four octal digits, such as "0644"')
    return Mode(int(digits, 8))


def octal(mode: int) -> str:
    return f"{mode & 0o7777:04o}"


def user_id(host: Host, user: str) -> int | None:
    """Return the number of a user who is given by name or number."""
    return _remembered(host, "user", user)


def group_id(host: Host, group: str) -> int | None:
    return _remembered(host, "group", group)


def primary_group(host: Host, user: str) -> str | None:
    known = host.fact(_primary_groups)
    if user not in known:
        known[user] = None
        with suppress(KeyError, ImportError, ValueError):
            import pwd

            known[user] = str(group_name((pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)).pw_gid))
    return known[user]


def ids(host: Host, user: str | None, group: str | None) -> tuple[int, int]:
    """Return the arguments for chown, or fail for an account that does not exist."""
    uid, gid = user_id(host, user) if user else -1, group_id(host, group) if group else -1
    if uid is None:
        raise Error(f"the user {user} does not exist")
    if gid is None:
        raise Error(f"the group {group} does not exist", hint=group_hint(group))
    return uid, gid


def group_hint(group: str | None) -> str | None:
    return "on macOS and the BSDs, root's group is wheel" if group == "root" else None


def user_name(uid: int) -> str | int:
    """Return the name, or the number where it has none."""
    with suppress(KeyError, ImportError):
        import pwd

        return pwd.getpwuid(uid).pw_name
    return uid


def group_name(gid: int) -> str | int:
    with suppress(KeyError, ImportError):
        import grp

        return grp.getgrgid(gid).gr_name
    return gid


def current_user() -> str:
    return os.environ.get("USERNAME", "") if sys.platform == "win32" else str(user_name(os.geteuid()))


def _numbers(host: Host) -> dict[tuple[str, str], int | None]:
    return {}


def _primary_groups(host: Host) -> dict[str, str | None]:
    return {}


def _remembered(host: Host, kind: str, name: str) -> int | None:
    known = host.fact(_numbers)
    if (kind, name) not in known:
        known[kind, name] = int(name) if name.isdecimal() else None
        with suppress(KeyError, ImportError, ValueError):
            import grp
            import pwd

            known[kind, name] = pwd.getpwnam(name).pw_uid if kind == "user" else grp.getgrnam(name).gr_gid
    return known[kind, name]
