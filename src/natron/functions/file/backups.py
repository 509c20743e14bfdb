"""Earlier versions of files, which `backup: minion` keeps. They lie in a private folder, by path and time."""

from __future__ import annotations

import os
import stat
import time

from natron.drivers.files.backups import SUFFIX, folder_of, keep
from natron.drivers.files.operations import copy_file
from natron.drivers.files.paths import Path, existing
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob, Files
from natron.util.data import Data


def list_backups(host: Host, path: Path, limit: int | None = None) -> dict[int, dict[str, Data]]:
    """Return a file's backups by ID, the newest first.

    Example: /etc/motd
    """
    found: dict[int, dict[str, Data]] = {}
    for number, copy in enumerate(_versions(host, path)[:limit]):
        taken = time.strftime("%a %b %d %Y %H:%M:%S", time.localtime(int(os.path.basename(copy)) / 1e9))
        found[number] = {"Backup Time": taken, "Location": copy, "Size": os.path.getsize(copy)}
    return found


def list_backups_dir(host: Host, path: Path, limit: int | None = None) -> dict[str, Data]:
    """Return the backups of each file in a folder.

    Example: /etc
    """
    names = Files().names(folder_of(host, path).removesuffix(SUFFIX))
    files = [name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX)]
    return {name: list_backups(host, Path(os.path.join(path, name)), limit) for name in files}


def restore_backup(host: Host, path: Path, backup_id: int) -> dict[str, Data]:
    """Put a backup in the file's place. The present contents become a backup.

    Example: /etc/motd 0
    """
    copy = _version(host, path, backup_id)
    info = existing(host, copy)
    keep(host, path)
    mode = stat.S_IMODE(info.st_mode)
    copy_file(host, copy, host.files.follow(path), Blob(path=copy), mode, info.st_uid, info.st_gid)
    return {"result": True, "comment": f"Successfully restored {copy} to {path}"}


def delete_backup(host: Host, path: Path, backup_id: int) -> dict[str, Data]:
    """Delete a backup.

    Example: /etc/motd 0
    """
    copy = _version(host, path, backup_id)
    os.unlink(copy)
    return {"result": True, "comment": f"Successfully removed {copy}"}


list_backup, remove_backup = list_backups, delete_backup


def _versions(host: Host, path: str) -> list[str]:
    folder = folder_of(host, path)
    return [os.path.join(folder, name) for name in reversed(Files().names(folder)) if name.isdecimal()]


def _version(host: Host, path: str, number: int) -> str:
    versions = _versions(host, path)
    if not 0 <= number < len(versions):
        raise Error(f"{path} has no backup {number}", hint="file.list_backups shows those that it has")
    return versions[number]
