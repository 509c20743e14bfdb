"""Replace a file in one step: write a draft beside it, give the draft all that the file had, and rename."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, BinaryIO

from natron.host import links, metadata

if TYPE_CHECKING:
    from ctypes import CDLL

if sys.platform == "win32":
    from natron.util.windows import drafts

PREFIX = ".natron-draft-"
_ACL = "system.posix_acl_access"
_VOUCH_FOR_CONTENTS = ("security.capability", "security.ima", "security.evm")  # a plain write voids these too
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_swept: set[tuple[int, int]] = set()

Chunks = Callable[[], Iterable[bytes]]


def replace(
    path: str,
    chunks: Chunks,
    *,
    mode: int | None = None,
    uid: int = -1,
    gid: int = -1,
    permit: Callable[[str], None] | None = None,
) -> None:
    with links.entered(path) as (folder, name):
        old = _regular_file(folder, name)
        if old:
            mode = stat.S_IMODE(old.st_mode) if mode is None else mode
            uid, gid = old.st_uid if uid == -1 else uid, old.st_gid if gid == -1 else gid
        try:
            with beside(folder, name) as draft:
                # Nobody may open the draft before it has its owner and mode, and read it afterwards.
                with _create(folder, draft, 0o666 if mode is None else 0o600) as out:
                    if sys.platform == "win32" and old:
                        drafts.copy_entries(name, draft)
                    if permit:
                        permit(draft)
                    out.writelines(chunks())
                    out.flush()
                    if old:
                        _copy_attributes(folder, name, out.fileno())
                    _set_access(out.fileno(), mode, uid, gid)
                    if old:  # a power cut must not trade the old contents for none
                        os.fsync(out.fileno())
                _rename(folder, draft, name, over_file=bool(old))
        except OSError as error:
            # A file that is a mount point, as /etc/hosts is in a container, cannot be renamed over.
            if not old or error.errno not in (errno.EBUSY, errno.EROFS):
                raise
            _overwrite(folder, name, chunks, mode, uid, gid)


def make_folder(path: str, mode: int | None, uid: int, gid: int) -> None:
    with links.entered(path) as (folder, name), beside(folder, name) as draft:
        os.mkdir(draft, 0o777 if mode is None else 0o700, dir_fd=folder)
        held = os.open(draft, os.O_RDONLY | os.O_DIRECTORY | links.NO_FOLLOW, dir_fd=folder)
        try:
            _set_access(held, mode, uid, gid)
        finally:
            os.close(held)
        _rename_to_free_name(folder, draft, name)


@contextmanager
def beside(folder: int | None, name: str) -> Iterator[str]:
    """Yield a name for a draft of `name`. Whatever still has that name afterwards is removed."""
    above = os.path.dirname(name)
    with suppress(OSError):
        _sweep(folder, above or ".")
    draft = os.path.join(above, f"{PREFIX}{os.getpid()}-{os.urandom(6).hex()}")
    try:
        yield draft
    finally:
        with suppress(OSError):
            _discard(folder, draft)


def _sweep(folder: int | None, path: str) -> None:
    """Remove the drafts that killed runs have left in a folder, the first time that we write there."""
    info = os.stat(path, dir_fd=folder)
    if (info.st_dev, info.st_ino) in _swept:
        return
    _swept.add((info.st_dev, info.st_ino))
    if folder is None:
        names = os.listdir(path)
    else:
        listable = os.open(path, os.O_RDONLY, dir_fd=folder)
        try:
            names = os.listdir(listable)
        finally:
            os.close(listable)
    for name in names:
        if name.startswith(PREFIX) and not _is_running(name[len(PREFIX) :].partition("-")[0]):
            _discard(folder, os.path.join(path, name))


def _discard(folder: int | None, draft: str) -> None:
    is_folder = stat.S_ISDIR(os.stat(draft, dir_fd=folder, follow_symlinks=False).st_mode)
    (os.rmdir if is_folder else os.unlink)(draft, dir_fd=folder)


def _is_running(pid: str) -> bool:
    if sys.platform == "win32":
        return False  # Windows itself refuses to remove a draft that is open.
    try:
        os.kill(int(pid), 0)
    except (ProcessLookupError, ValueError, OverflowError):
        return False
    return True


def _regular_file(folder: int | None, name: str) -> os.stat_result | None:
    try:
        info = os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None
    return info if stat.S_ISREG(info.st_mode) else None


def _open(folder: int | None, name: str, how: str, mode: int = 0o600) -> BinaryIO:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | links.NO_FOLLOW, mode, dir_fd=folder)

    return open(name, how, opener=opener)  # type: ignore[return-value]


def _create(folder: int | None, draft: str, mode: int) -> BinaryIO:
    if sys.platform == "win32":
        return drafts.create(draft)
    return _open(folder, draft, "xb", mode)


def _set_access(file: int, mode: int | None, uid: int, gid: int) -> None:
    if sys.platform == "win32":
        return
    info = os.fstat(file)
    if uid not in (-1, info.st_uid) or gid not in (-1, info.st_gid):
        os.fchown(file, uid, gid)
    if mode is not None and mode != stat.S_IMODE(os.fstat(file).st_mode):  # last, since chown clears setuid
        os.fchmod(file, mode)


def _copy_attributes(folder: int | None, name: str, draft: int) -> None:
    """Carry over flags and extended attributes, among them the ACL and the SELinux label."""
    if sys.platform == "linux":
        try:
            with _open(folder, name, "rb") as old:
                attributes = {key: os.getxattr(old.fileno(), key) for key in os.listxattr(old.fileno())}
                metadata.copy_flags(old.fileno(), draft)
            inherited = {key: os.getxattr(draft, key) for key in os.listxattr(draft)}
        except OSError as error:
            if error.errno in (errno.ENOTSUP, errno.EACCES):
                return
            raise
        if _ACL in inherited and _ACL not in attributes:
            os.removexattr(draft, _ACL)
        for key, value in attributes.items():
            if key not in _VOUCH_FOR_CONTENTS and inherited.get(key) != value:
                os.setxattr(draft, key, value)
    elif sys.platform == "darwin":
        import posix

        with _open(folder, name, "rb") as old:
            posix._fcopyfile(old.fileno(), draft, posix._COPYFILE_ACL | posix._COPYFILE_XATTR)


def _rename(folder: int | None, draft: str, name: str, *, over_file: bool) -> None:
    if sys.platform == "win32" and over_file:
        drafts.put_over(name, draft)
    else:
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


def _rename_to_free_name(folder: int | None, draft: str, name: str) -> None:
    """A plain rename would replace the empty folder that a parallel state has just made, and is about to fill."""
    with suppress(ImportError, AttributeError):  # only Linux has the call
        at = _AT_FDCWD if folder is None else folder
        if _c_library().renameat2(at, os.fsencode(draft), at, os.fsencode(name), _RENAME_NOREPLACE) == 0:
            return
    with suppress(FileNotFoundError):
        os.stat(name, dir_fd=folder, follow_symlinks=False)
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


@cache
def _c_library() -> CDLL:
    import ctypes

    return ctypes.CDLL(None)


def _overwrite(folder: int | None, name: str, chunks: Chunks, mode: int | None, uid: int, gid: int) -> None:
    """Write in place. The file is first made long enough, so that a full disk leaves the old contents."""
    size = sum(map(len, chunks()))
    with _open(folder, name, "r+b") as out:
        old_size = os.fstat(out.fileno()).st_size
        if size > old_size and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(out.fileno(), old_size, size - old_size)
            except OSError:
                out.truncate(old_size)
                raise
        _set_access(out.fileno(), mode, uid, gid)
        out.writelines(chunks())
        out.truncate()
        os.fsync(out.fileno())
