"""Where natron keeps its own files. They are never Salt's, so that both can run on one host."""

from __future__ import annotations

import os
import stat
import sys
from typing import NamedTuple

from natron.errors import Error

if sys.platform == "win32":
    from natron.util.windows import folders as windows


class Folders(NamedTuple):
    cache: str  # may be deleted at any time
    state: str  # what must last: locks, backups, disabled states


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def own_folders(home: str | None = None) -> Folders:
    """`home` is the option natron_home, which lets several masters or minions share a machine."""
    home = home or os.environ.get("NATRON_HOME")
    if not home and sys.platform == "win32":
        home = windows.home()
    if home:
        return Folders(os.path.join(home, "cache"), os.path.join(home, "state"))
    if is_root():
        return Folders("/var/cache/natron", "/var/lib/natron")
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Folders(os.path.join(cache, "natron"), os.path.join(state, "natron"))


def refuse_shared(path: str) -> None:
    """Root takes no orders from a file that another user could write or replace. Whoever ran sudo is no other user."""
    if sys.platform == "win32":
        windows.refuse_shared(path)
    if not is_root() or not os.path.exists(path):
        return
    places = [os.path.realpath(path), os.path.realpath(os.path.dirname(path))]  # which differ for a link
    for place in places:
        if _others_can_write(os.stat(place)):
            hint = f"run `chown root {place}` and `chmod go-w {place}`"
            raise Error(f"root does not read {path}, since another user can write {place}", hint=hint)
        places += {os.path.dirname(place)}.difference(places)


def _others_can_write(info: os.stat_result) -> bool:
    if str(info.st_uid) not in ("0", os.environ.get("SUDO_UID")):
        return True
    if stat.S_ISDIR(info.st_mode) and info.st_mode & stat.S_ISVTX:  # as /tmp, where each replaces only their own
        return False
    trusted_group = str(info.st_gid) in ("0", os.environ.get("SUDO_GID"))
    return bool(info.st_mode & stat.S_IWOTH or (info.st_mode & stat.S_IWGRP and not trusted_group))


def private(folder: str, *below: str) -> str:
    """Return `folder`, or a folder below it, made if need be and closed to other users."""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        hint = "set NATRON_HOME to a folder that you can write"
        raise Error(f"cannot make natron's own folder {folder}: {error.strerror}", hint=hint) from None
    if sys.platform == "win32":
        windows.close(folder)
    else:
        info = os.stat(folder)
        if info.st_uid != os.geteuid():
            raise Error(f"{folder} belongs to another user", hint="remove it, or set NATRON_HOME to your own folder")
        if info.st_mode & 0o077:
            os.chmod(folder, 0o700)
    path = os.path.join(folder, *below)
    os.makedirs(path, exist_ok=True)
    return path
