"""Symbolic and hard links."""

from __future__ import annotations

import os
import stat
from functools import partial

from natron.drivers.files.paths import AbsPath, Path, refuse_needed
from natron.errors import Error
from natron.host import Host
from natron.host.owners import Mode, group_name, user_name
from natron.plan import Plan
from natron.states.file.access import Access, Owner, correction, plan_parent
from natron.states.file.steps import change


def symlink(
    host: Host,
    name: AbsPath,
    *,
    target: Path,
    owner: Owner,
    mode: Mode | None = None,
    force: bool = False,
    backupname: str | None = None,
    makedirs: bool = False,
    inherit_user_and_group: bool = False,
    disallow_copy_and_unlink: bool = False,
    atomic: bool = False,
    follow_symlinks: bool = False,
) -> Plan:
    """Keep a symbolic link.

    user: The link's owner; by default, the user that natron runs as.
    mode: The mode of folders that `makedirs` creates.
    force: Remove a file or folder that is in the way.
    backupname: Rename what is in the way to this.
    inherit_user_and_group: Leave an existing link's owner and group, where none is given.
    disallow_copy_and_unlink: Fail if `backupname` is on another file system.
    atomic: Replace a file too, as `force` does. A link is always replaced in one step.
    follow_symlinks: Has no bearing: a link that leads nowhere always counts as present.
    Example: {name: /opt/current, target: /opt/app-2.1}
    """
    info = host.files.stat(name, follow=False)
    if inherit_user_and_group and info and stat.S_ISLNK(info.st_mode) and os.name != "nt":
        owner = Owner(
            owner.user or owner.owner or str(user_name(info.st_uid)), owner.group or str(group_name(info.st_gid))
        )
    access = yield from owner.completed(host).resolve(host, mode)
    if info is None:
        yield from plan_parent(host, name, access, create=makedirs)
    elif not stat.S_ISLNK(info.st_mode):
        from natron.states.file.conflicts import plan_clearing

        if backupname or not (force or atomic) or stat.S_ISDIR(info.st_mode):  # a mere file is replaced in one step
            may_copy = not disallow_copy_and_unlink
            if backupname:
                refuse_needed(host, [os.path.join(os.path.dirname(name), backupname)], [_end(name, target)])
            yield from plan_clearing(
                host, name, "a link", force=force, backupname=backupname, makedirs=makedirs, may_copy=may_copy
            )
        info = None
    yield from plan_symlink(host, name, info, target, access)


def plan_symlink(host: Host, path: str, info: os.stat_result | None, target: str, access: Access) -> Plan:
    """Plan a link where `info` describes another link, or nothing is."""

    def make() -> None:
        host.files.symlink(path, target)
        if made := host.files.stat(path, follow=False):
            access.apply(host, path, made)

    present = host.files.link_target(path) if info else None
    if info is None or present is None or (present != target and os.path.normpath(present) != os.path.normpath(target)):
        refuse_needed(host, [path], [_end(path, target)])
        yield change(
            f"link {path} to {target}", make, {"new": path}, path, predicted={"change" if info else "new": path}
        )
    elif access.differences(info):
        user, group = user_name(info.st_uid), group_name(info.st_gid)
        report = {"ownership": f"{access.user or user}:{access.group or group}"}
        yield correction(host, path, info, access, report, {"ownership": f"{user}:{group}"})


def _end(link: str, target: str) -> str:
    return os.path.join(os.path.dirname(link), target)


def hardlink(
    host: Host,
    name: AbsPath,
    *,
    target: AbsPath,
    force: bool = False,
    makedirs: bool = False,
    owner: Owner,
    dir_mode: Mode | None = None,
) -> Plan:
    """Keep a second name for a file.

    force: Replace a file that is not itself a hard link.
    user: The owner of folders that `makedirs` creates.
    Example: {name: /srv/jail/etc/hosts, target: /etc/hosts}
    """
    original, info = host.files.stat(target), host.files.stat(name, follow=False)
    if original is None or stat.S_ISDIR(original.st_mode):
        raise Error(f"the target {target} {'is a folder' if original else 'does not exist'}")
    if info is None:
        yield from plan_parent(host, name, (yield from owner.resolve(host, dir_mode)), create=makedirs)
    elif os.path.samestat(info, original):
        return
    elif stat.S_ISDIR(info.st_mode):
        raise Error(f"{name} is a folder")
    elif info.st_nlink == 1 and not force:
        raise Error(f"{name} exists and is not a hard link", hint="`force: True` replaces it")
    forced = {"forced": "File for hard link was forcibly replaced"} if info and info.st_nlink == 1 else {}
    yield change(f"link {name} to {target}", partial(host.files.hardlink, name, target), {"new": name, **forced}, name)
