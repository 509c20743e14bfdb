"""Reach a path for writing without being led astray by a link that another user has planted.

Root follows a link if only root could have put it there, or if it leads to what the link's owner owns anyway.
Each folder on the way is held open, so that nothing can be swapped between the check and the write.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from natron.errors import Error
from natron.util.folders import is_root

LONGEST_CHAIN = 40
NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe in a file's place must not block
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0)


def read(path: str) -> str:
    target = os.readlink(path)
    return target.removeprefix("\\\\?\\") if sys.platform == "win32" else target


def is_junction(info: os.stat_result) -> bool:
    """Tell Windows' other kind of link, which passes for a folder."""
    return sys.platform == "win32" and info.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT


def refuse_planted(path: str, link: os.stat_result, folder: os.stat_result, destination: os.stat_result) -> None:
    others_may_write = folder.st_uid != 0 or folder.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if is_root() and others_may_write and link.st_uid not in (0, destination.st_uid):
        raise Error(
            f"{path} is a link that user {link.st_uid} could have planted, and it leads to what is not theirs",
            hint="name the real path, or give the link to root with `chown -h`",
        )


@contextmanager
def entered(path: str) -> Iterator[tuple[int | None, str]]:
    """Yield a `dir_fd` and a name that together stand for `path`. An OSError inside names `path`."""
    folder = None
    try:
        if is_root():
            above, name = os.path.split(path.rstrip("/") or "/")
            folder = _descend(None, above, "", 0)
            yield folder, name or "."
        else:
            yield None, path
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if folder is not None:
            os.close(folder)


def chmod(folder: int | None, name: str, mode: int) -> None:
    if folder is None:
        os.chmod(name, mode)
    elif stat.S_IFMT(os.stat(name, dir_fd=folder).st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFIFO):
        held = os.open(name, os.O_RDONLY | NO_FOLLOW, dir_fd=folder)
        try:
            os.fchmod(held, mode)
        finally:
            os.close(held)
    else:  # A socket cannot be opened, and opening a device may set it going.
        try:
            os.chmod(name, mode, dir_fd=folder, follow_symlinks=False)
        except (NotImplementedError, ValueError):
            raise OSError(errno.ENOTSUP, "cannot safely change the mode of a special file") from None


def _descend(start: int | None, path: str, shown: str, depth: int) -> int:
    if depth > LONGEST_CHAIN:
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    shown = "/" if path.startswith("/") else shown
    held = [os.open("/" if path.startswith("/") else ".", _FOLDER, dir_fd=start)]
    try:
        for part in filter(None, path.split("/")):
            here = held[-1]
            try:
                held.append(os.open(part, _FOLDER | NO_FOLLOW, dir_fd=here))
            except OSError:
                if not stat.S_ISLNK((info := os.stat(part, dir_fd=here, follow_symlinks=False)).st_mode):
                    raise
                held.append(_descend(here, os.readlink(part, dir_fd=here), shown, depth + 1))
                for link in (info, os.stat(part, dir_fd=here, follow_symlinks=False)):  # it may have been swapped
                    refuse_planted(shown + part, link, os.fstat(here), os.fstat(held[-1]))
            shown += f"{part}/"
        return held.pop()
    finally:
        for folder in held:
            os.close(folder)
