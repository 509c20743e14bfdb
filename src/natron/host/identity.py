"""Whom a program runs as."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

from natron.errors import Error


class Identity(NamedTuple):
    name: str
    uid: int
    gid: int
    primary_gid: int
    home: str
    shell: str

    def groups(self) -> list[int]:
        return os.getgrouplist(self.name, self.primary_gid)


def identity(user: str | None, group: str | None = None) -> Identity | None:
    """Look up an account and a group, by name or number. None stands for our own."""
    if not user and not group:
        return None
    if sys.platform == "win32":
        if group or str(user).lower() != os.environ.get("USERNAME", "").lower():
            raise Error("running a program as another account is not supported on Windows")
        return None
    import grp
    import pwd

    try:
        account = pwd.getpwuid(int(user or os.geteuid())) if str(user or 0).isdigit() else pwd.getpwnam(str(user))
    except KeyError:
        raise Error(f"the user {user} does not exist", hint="require the state that creates it") from None
    try:
        gid = int(group or account.pw_gid) if str(group or 0).isdigit() else grp.getgrnam(str(group)).gr_gid
    except KeyError:
        raise Error(f"the group {group} does not exist", hint="require the state that creates it") from None
    return Identity(account.pw_name, account.pw_uid, gid, account.pw_gid, account.pw_dir, account.pw_shell)


def own_identity() -> Identity | None:
    """Return our own account, unless it has no entry, as in some containers."""
    try:
        return None if sys.platform == "win32" else identity(str(os.geteuid()))
    except Error:
        return None
