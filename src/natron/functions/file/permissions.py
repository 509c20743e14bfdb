"""Functions for owners and modes."""

from __future__ import annotations

import os
import stat

from natron.drivers.files.attributes import attributes, ordered, set_attributes
from natron.drivers.files.paths import Path, existing
from natron.host import Host, owners
from natron.host.owners import Mode
from natron.util.data import Data


def get_uid(host: Host, path: Path, follow_symlinks: bool = True) -> int:
    """Return the number of a file's owner.

    Example: /etc/passwd
    """
    return _status(host, path, follow_symlinks).st_uid


def get_gid(host: Host, path: Path, follow_symlinks: bool = True) -> int:
    """Return the number of a file's group.

    Example: /etc/passwd
    """
    return _status(host, path, follow_symlinks).st_gid


def get_user(host: Host, path: Path, follow_symlinks: bool = True) -> str | int:
    """Return a file's owner.

    Example: /etc/passwd
    """
    return owners.user_name(get_uid(host, path, follow_symlinks))


def get_group(host: Host, path: Path, follow_symlinks: bool = True) -> str | int:
    """Return a file's group.

    Example: /etc/passwd
    """
    return owners.group_name(get_gid(host, path, follow_symlinks))


def get_mode(host: Host, path: Path, follow_symlinks: bool = True) -> str:
    """Return a file's mode in octal.

    Example: /etc/passwd
    """
    return owners.octal(_status(host, path, follow_symlinks).st_mode)


def user_to_uid(host: Host, user: str | None) -> int | str:
    """Return a user's number, or "" if there is no such user.

    Example: root
    """
    uid = owners.user_id(host, owners.current_user() if user is None else user)
    return "" if uid is None else uid


def group_to_gid(host: Host, group: str | None) -> int | str:
    """Return a group's number, or "" if there is no such group.

    Example: adm
    """
    gid = owners.group_id(host, group or "")
    return "" if gid is None else gid


def uid_to_user(host: Host, uid: int) -> str | int:
    """Return the name of a user's number.

    Example: 0
    """
    return owners.user_name(uid)


def gid_to_group(host: Host, gid: str) -> str | int:
    """Return the name of a group's number.

    Example: 4
    """
    number = owners.group_id(host, gid)
    return "" if number is None else owners.group_name(number)


def set_mode(host: Host, path: Path, mode: Mode) -> str:
    """Set a file's mode, and return it.

    Example: /etc/motd 0644
    """
    host.files.chmod(path, mode)
    return get_mode(host, path)


def chown(host: Host, path: Path, user: str | None, group: str | None) -> None:
    """Set a file's owner and group.

    Example: /srv/www www-data www-data
    """
    host.files.chown(host.files.follow(path) if host.files.exists(path) else path, *owners.ids(host, user, group))


def lchown(host: Host, path: Path, user: str | None, group: str | None) -> None:
    """Set the owner and group of a link itself.

    Example: /srv/current deploy deploy
    """
    host.files.chown(path, *owners.ids(host, user, group))


def chgrp(host: Host, path: Path, group: str) -> None:
    """Set a file's group.

    Example: /var/log/app.log adm
    """
    chown(host, path, None, group)


def check_perms(
    host: Host,
    name: Path,
    ret: Data,
    user: str | None,
    group: str | None,
    mode: Mode | None,
    attrs: str | None = None,
    follow_symlinks: bool = False,
) -> list[Data]:
    """Set a file's owner, mode and attributes. Return `ret` with the changes added, and the former values.

    Example: /etc/sudoers '{}' root root 440
    """
    path = host.files.follow(name) if follow_symlinks else name
    info = existing(host, path, follow=False)
    uid, gid = owners.ids(host, user, group)
    changes: dict[str, Data] = {"user": user} if uid not in (-1, info.st_uid) else {}
    changes.update({"group": group} if gid not in (-1, info.st_gid) else {})
    if mode is not None and mode != stat.S_IMODE(info.st_mode) and not stat.S_ISLNK(info.st_mode):
        changes["mode"] = owners.octal(mode)
    if attrs is not None and (old := attributes(host, path)) != ordered(attrs):
        changes["attrs"] = {"old": old, "new": ordered(attrs)}
    if not host.options.test:
        if "user" in changes or "group" in changes:
            host.files.chown(path, uid, gid)
        if changes and mode is not None and not stat.S_ISLNK(info.st_mode):
            host.files.chmod(path, mode)
        if attrs is not None:
            set_attributes(host, path, attrs)
    ret = ret or {"name": name, "changes": {}, "comment": "", "result": True}
    ret.setdefault("changes", {}).update(changes)
    if changes and host.options.test:
        ret["result"] = None
    new = {f"c{key}": value for key, value in changes.items() if key != "attrs"}
    former = {**new, "luser": owners.user_name(info.st_uid), "lgroup": owners.group_name(info.st_gid)}
    return [ret, {**former, "lmode": owners.octal(info.st_mode)}]


def _status(host: Host, path: str, follow: bool) -> os.stat_result:
    """A link that leads nowhere speaks for itself."""
    return existing(host, path, follow=follow and host.files.exists(path))
