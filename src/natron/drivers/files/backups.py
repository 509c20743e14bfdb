"""Earlier versions of files, in a private folder by path and time."""

from __future__ import annotations

import os
import stat
import time

from natron.drivers.files.operations import copy_file
from natron.host import Host
from natron.host.files import Blob
from natron.util.folders import private

SUFFIX = ".versions"


def keep(host: Host, path: str) -> None:
    blob, info = host.files.blob(path), host.files.stat(path)
    if blob and info:
        copy = _next_copy(host, path)
        copy_file(host, host.files.follow(path), copy, blob, stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid)


def keep_private(host: Host, path: str, contents: Blob, uid: int) -> None:
    """Keep a version of a file that only a program can read for us."""
    host.files.replace(_next_copy(host, path), contents, mode=0o600, uid=uid)


def _next_copy(host: Host, path: str) -> str:
    host.files.make_folders(folder := folder_of(host, path))
    return os.path.join(folder, str(time.time_ns()))


def folder_of(host: Host, path: str) -> str:
    below = host.files.resolve(path).replace(":", "").lstrip("/\\")
    return os.path.join(private(host.folders.state, "backups-1"), below + SUFFIX)
