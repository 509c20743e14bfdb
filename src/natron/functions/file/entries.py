"""Functions that make, copy, move and remove files and folders."""

from __future__ import annotations

import os
import stat

from natron.drivers.files import operations
from natron.drivers.files.paths import AbsPath, Path, existing, refuse_root
from natron.errors import Error
from natron.host import Host, owners
from natron.host.owners import Mode
from natron.util.data import Data


def mkdir(
    host: Host, dir_path: Path, user: str | None = None, group: str | None = None, mode: Mode | None = None
) -> bool:
    """Make a folder and those above it.

    Example: /opt/app/logs user=app mode=750
    """
    uid, gid = owners.ids(host, user, group)
    for folder in host.files.absent_folders(os.path.abspath(dir_path)):
        operations.make_folder(host, folder, mode, uid, gid)
    if not host.files.is_dir(dir_path):
        raise Error(f"{dir_path} exists and is not a folder")
    return True


def makedirs(
    host: Host, path: Path, user: str | None = None, group: str | None = None, mode: Mode | None = None
) -> Data:
    """Make the folders above a path. End it with a slash to make the path too.

    Example: /opt/app/
    """
    folder = os.path.dirname(path)
    if host.files.is_dir(folder):
        return f"Directory '{os.path.normpath(folder)}' already exists"
    mkdir(host, Path(folder), user, group, mode)
    return None


def makedirs_perms(
    host: Host, name: Path, user: str | None = None, group: str | None = None, mode: Data = "0755"
) -> None:
    """Make a folder and those above it, each with an owner and a mode.

    Example: /opt/app/logs app app 750
    """
    mkdir(host, name, user, group, None if mode is None else Mode.parse(mode))


def symlink(host: Host, src: Path, path: AbsPath, force: bool = False, atomic: bool = False) -> bool:
    """Make a symbolic link to `src`.

    force: Replace another link. So does `atomic`; either way it takes one step.
    Example: /opt/app-2 /opt/current force=True
    """
    target = host.files.link_target(path)
    if target != src:
        if host.files.exists(path, follow=False) and (target is None or not (force or atomic)):
            raise Error(f"{path} exists already")
        host.files.symlink(path, src)
    return True


def link(host: Host, src: AbsPath, path: Path) -> bool:
    """Make a hard link to `src`.

    Example: /srv/data /srv/data.link
    """
    if host.files.exists(path, follow=False):
        raise Error(f"{path} exists already")
    host.files.hardlink(path, src)
    return True


def copy(host: Host, src: AbsPath, dst: Path, recurse: bool = False, remove_existing: bool = False) -> bool:
    """Copy a file or folder, with its owner and mode.

    recurse: Needed for a folder, which is laid over what `dst` holds.
    remove_existing: Remove the folder `dst` first.
    Example: /etc/skel /home/kim recurse=True
    """
    if stat.S_ISDIR(existing(host, src).st_mode):
        if not recurse:
            raise Error(f"{src} is a folder", hint="add recurse=True")
        operations.refuse_overlap(host, src, dst)
        if remove_existing:
            remove(host, AbsPath(os.path.abspath(dst)))
    elif host.files.is_dir(dst):
        raise Error(f"{dst} is a folder")
    operations.copy_entry(host, host.files.follow(src), host.files.follow(dst), keep_owner=True)
    return True


def rename(host: Host, src: AbsPath, dst: Path) -> bool:
    """Rename a file or folder within its file system.

    Example: /srv/old /srv/new
    """
    existing(host, src, follow=False)
    operations.move_entry(host, src, dst, may_copy=False)
    return True


def move(host: Host, src: AbsPath, dst: AbsPath, disallow_copy_and_unlink: bool = False) -> dict[str, Data]:
    """Move a file or folder, to another file system too.

    Example: /tmp/upload /srv/data
    """
    existing(host, src, follow=False)
    path = os.path.join(dst, os.path.basename(src)) if host.files.is_dir(dst) else dst
    operations.move_entry(host, src, path, may_copy=not disallow_copy_and_unlink)
    return {"result": True, "comment": f"'{src}' moved to '{dst}'"}


def remove(host: Host, path: AbsPath) -> bool:
    """Remove a file, a link, or a folder with all that it holds. Return whether it was there.

    Example: /tmp/build
    """
    if not host.files.exists(path, follow=False):
        return False
    refuse_root(host, path)
    host.files.remove(path)
    return True


def rmdir(
    host: Host, path: AbsPath, recurse: bool = False, verbose: bool = False, older_than: int | None = None
) -> Data:
    """Remove an empty folder.

    recurse: Remove the empty folders below it first.
    older_than: Only folders that have not changed for this many days.
    Example: /tmp/build recurse=True
    """
    if not host.files.is_dir(path):
        raise Error(f"{path} is not a folder")
    deleted, full = operations.empty_folders(host, path, recurse, older_than)
    for folder in deleted:
        host.files.remove(folder)
    errors = [[folder, "Directory not empty"] for folder in full]
    return {"deleted": deleted, "errors": errors, "result": not errors} if verbose else not errors


def mknod(
    host: Host,
    name: Path,
    ntype: str,
    major: int = 0,
    minor: int = 0,
    user: str | None = None,
    group: str | None = None,
    mode: Data = "0600",
) -> dict[str, Data]:
    """Make a device or a named pipe.

    ntype: c, b or p.
    Example: /srv/jail/dev/null c 1 3
    """
    changes = {}
    if not host.files.exists(name, follow=False):
        operations.make_node(host, name, ntype, (major, minor), Mode.parse(mode), owners.ids(host, user, group))
        changes = {"new": operations.node_created(name, ntype)}
    return {"name": name, "changes": changes, "comment": "", "result": True}


def mknod_chrdev(
    host: Host, name: Path, major: int, minor: int, user: Data = None, group: Data = None, mode: Data = "0660"
) -> dict[str, Data]:
    """Make a character device.

    Example: /srv/jail/dev/null 1 3
    """
    return mknod(host, name, "c", major, minor, user and str(user), group and str(group), mode)


def mknod_blkdev(
    host: Host, name: Path, major: int, minor: int, user: Data = None, group: Data = None, mode: Data = "0660"
) -> dict[str, Data]:
    """Make a block device.

    Example: /dev/loop9 7 9
    """
    return mknod(host, name, "b", major, minor, user and str(user), group and str(group), mode)


def mknod_fifo(
    host: Host, name: Path, user: str | None = None, group: str | None = None, mode: Data = "0660"
) -> dict[str, Data]:
    """Make a named pipe.

    Example: /run/app.fifo
    """
    return mknod(host, name, "p", 0, 0, user, group, mode)
