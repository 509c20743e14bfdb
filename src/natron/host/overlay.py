"""Files as they would be: writes stay in memory, and reads see them over the real file system."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, BinaryIO

from natron.host import links
from natron.host.files import Blob, Files, Permit

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

    from natron.host.metadata import Metadata


class _Inode:
    def __init__(self, info: os.stat_result, real: str | None = None) -> None:
        self.mode, self.number, self.device, self.links, self.uid, self.gid = info[:6]
        self.accessed, self.modified, self.rdev = info.st_atime, info.st_mtime, getattr(info, "st_rdev", 0)
        self.real = real  # where a folder's other entries are
        self.contents = Blob(path=real) if real else Blob(b"")
        self.target = links.read(real) if real and stat.S_ISLNK(self.mode) else ""

    def info(self) -> os.stat_result:
        size = self.contents.size() if stat.S_ISREG(self.mode) else len(self.target)
        times = {"st_atime": self.accessed, "st_mtime": self.modified, "st_ctime": self.modified}
        fields = (self.mode, self.number, self.device, self.links, self.uid, self.gid, size, *map(int, times.values()))
        more = {f"{name}_ns": int(seconds * 1e9) for name, seconds in times.items()}
        return os.stat_result(fields, {**times, **more, **({} if sys.platform == "win32" else {"st_rdev": self.rdev})})


class Overlay(Files):
    def __init__(self, cache: str) -> None:
        self._cache = cache
        self._held: TemporaryDirectory[str] | None = None
        self._entries: dict[int, dict[str, _Inode | None]] = {}  # the changed entries of each folder, by its id
        self._adopted: dict[tuple[int, int], _Inode] = {}  # so that hard links share what happens to them
        self._numbers = count(1 << 62)
        self.written: list[str] = []  # for its user to take away

    def stat(self, path: str, *, follow: bool = True) -> os.stat_result | None:
        inode = self._walk(path, follow)[2]
        return inode.info() if inode else None

    def link_target(self, path: str) -> str | None:
        inode = self._walk(path, False)[2]
        return inode.target if inode and stat.S_ISLNK(inode.mode) else None

    def resolve(self, path: str) -> str:
        return self._walk(path, True)[0]

    def names(self, folder: str) -> list[str]:
        inode = self._walk(folder, True)[2]
        if not inode or not stat.S_ISDIR(inode.mode):
            return []
        changed = self._entries.get(id(inode), {})
        real = super().names(inode.real) if inode.real else []
        return sorted(name for name in {*real, *changed} if changed.get(name, True))

    def blob(self, path: str, info: os.stat_result | None = None) -> Blob | None:
        inode = self._walk(path, True)[2]
        return inode.contents if inode and stat.S_ISREG(inode.mode) else None

    def metadata(self, path: str) -> Metadata | None:
        return None

    def replace(
        self,
        path: str,
        contents: Blob,
        *,
        mode: int | None = None,
        uid: int = -1,
        gid: int = -1,
        permit: Permit | None = None,
    ) -> None:
        old = self.stat(path, follow=False)
        if old and stat.S_ISREG(old.st_mode):
            mode = stat.S_IMODE(old.st_mode) if mode is None else mode
            uid, gid = old.st_uid if uid == -1 else uid, old.st_gid if gid == -1 else gid
        inode = self._create(path, stat.S_IFREG | (0o666 & ~_umask() if mode is None else mode), over_file=True)
        inode.contents = self._lasting(contents)
        inode.uid, inode.gid = inode.uid if uid == -1 else uid, inode.gid if gid == -1 else gid

    @contextmanager
    def in_place(self, path: str) -> Iterator[BinaryIO]:
        inode = self._existing(self.follow(path), True)
        yield (stream := io.BytesIO(inode.contents.read()))
        inode.contents = Blob(stream.getvalue())

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        self._create(path, stat.S_IFDIR | mode & 0o1777 & ~_umask())

    def make_folder_with(self, path: str, mode: int | None, uid: int, gid: int) -> None:
        self.make_folder(path)
        self.chown(path, uid, gid)
        if mode is not None:
            self.chmod(path, mode)

    def make_node(self, path: str, mode: int, device: int = 0) -> None:
        self._create(path, mode & ~_umask()).rdev = device

    def symlink(self, path: str, target: str) -> None:
        self._create(path, stat.S_IFLNK | 0o777, over_file=True).target = target

    def hardlink(self, path: str, target: str) -> None:
        inode = self._existing(target, True)
        self._put(path, inode, over_file=True)
        inode.links += 1

    def rename(self, source: str, path: str) -> None:
        inode = self._existing(source, False)
        if self._walk(path, False)[0].startswith(self._walk(source, False)[0] + os.sep):
            raise _failure(errno.EINVAL, path)
        if stat.S_ISDIR(inode.mode) and self.link_target(path) is None and self.is_dir(path) and not self.names(path):
            self.remove(path)
        self._put(path, inode, over_file=not stat.S_ISDIR(inode.mode))
        self._put(source, None)

    def remove(self, path: str) -> None:
        self._existing(path, False).links -= 1
        self._put(path, None)

    def chmod(self, path: str, mode: int) -> None:
        inode = self._existing(self.follow(path), True)
        inode.mode = stat.S_IFMT(inode.mode) | mode

    def chown(self, path: str, uid: int, gid: int) -> None:
        inode = self._existing(path, False)
        inode.uid, inode.gid = inode.uid if uid == -1 else uid, inode.gid if gid == -1 else gid
        if stat.S_ISREG(inode.mode):  # as the kernel does
            inode.mode &= ~(stat.S_ISUID | (stat.S_ISGID if inode.mode & stat.S_IXGRP else 0))

    def set_times(self, path: str, accessed: float, modified: float) -> None:
        inode = self._existing(path, True)
        inode.accessed, inode.modified = accessed, modified

    def set_own_times(self, path: str, accessed_ns: int, modified_ns: int) -> None:
        inode = self._existing(path, False)
        inode.accessed, inode.modified = accessed_ns / 1e9, modified_ns / 1e9

    def set_metadata(self, path: str, wanted: Metadata) -> None:
        self._existing(path, False)

    def close(self) -> None:
        if self._held:
            self._held.cleanup()

    def _lasting(self, contents: Blob) -> Blob:
        """What lies in the cache may be gone before a later state reads it, as an archive's members are."""
        if not contents.path.startswith(self._cache + os.sep):
            return contents
        from tempfile import TemporaryDirectory

        self._held = self._held or TemporaryDirectory(prefix="plan-", dir=self._cache)
        os.link(contents.path, held := os.path.join(self._held.name, str(next(self._numbers))))
        return Blob(path=held)

    def _existing(self, path: str, follow: bool) -> _Inode:
        place, _, inode = self._walk(path, follow)
        if not inode:
            raise _failure(errno.ENOENT, path)
        self._will_write(place)
        return inode

    def _create(self, path: str, mode: int, *, over_file: bool = False) -> _Inode:
        folder, now = self._walk(path, False)[1], int(time.time())
        uid, gid = (0, 0) if sys.platform == "win32" else (os.geteuid(), os.getegid())
        if folder and (folder.mode & stat.S_ISGID or sys.platform == "darwin"):
            gid, mode = folder.gid, mode | (folder.mode & stat.S_ISGID if stat.S_ISDIR(mode) else 0)
        device = folder.device if folder else 0
        inode = _Inode(os.stat_result((mode, next(self._numbers), device, 1, uid, gid, 0, now, now, now)))
        self._adopted[device, inode.number] = inode  # which also keeps its id its own
        self._put(path, inode, over_file=over_file)
        return inode

    def _put(self, path: str, inode: _Inode | None, *, over_file: bool = False) -> None:
        place, folder, old = self._walk(path, False)
        if not folder:
            raise _failure(errno.ENOENT, path)
        if inode and old and (stat.S_ISDIR(old.mode) or not over_file):
            raise _failure(errno.EISDIR if over_file else errno.EEXIST, path)
        self._will_write(place)
        self._entries.setdefault(id(folder), {})[os.path.basename(place)] = inode

    def _will_write(self, place: str) -> None:
        sys.audit("natron.overlay", place)  # a state that would write to the disk is stopped here too
        self.written.append(place)

    def _walk(self, path: str, follow: bool) -> tuple[str, _Inode | None, _Inode | None]:
        """Return the path without links, the folder that holds it, and what is there."""
        drive, rest = os.path.splitdrive(os.path.join(os.getcwd(), path))
        pending, hops = _parts(rest), 0
        trail: list[tuple[str, _Inode | None]] = [(drive + os.sep, self._adopt(drive + os.sep))]
        while pending:
            name, (above, folder) = pending.pop(), trail[-1]
            if name == "..":
                trail = trail[:-1] or trail
                continue
            inode = self._entry(folder, name)
            if inode and stat.S_ISLNK(inode.mode) and (pending or follow):
                if (hops := hops + 1) > links.LONGEST_CHAIN:
                    return os.path.join(above, name), None, None
                trail = trail[:1] if os.path.isabs(inode.target) else trail
                pending += _parts(os.path.splitdrive(inode.target)[1])
            else:
                trail.append((os.path.join(above, name), inode))
        folder = trail[-2][1] if len(trail) > 1 else None
        return trail[-1][0], folder if folder and stat.S_ISDIR(folder.mode) else None, trail[-1][1]

    def _entry(self, folder: _Inode | None, name: str) -> _Inode | None:
        if not folder or not stat.S_ISDIR(folder.mode):
            return None
        entries = self._entries.setdefault(id(folder), {})
        if name not in entries and folder.real and (inode := self._adopt(os.path.join(folder.real, name))):
            entries[name] = inode
        return entries.get(name)

    def _adopt(self, real: str) -> _Inode | None:
        if (info := super().stat(real, follow=False)) is None:
            return None
        if (key := (info.st_dev, info.st_ino)) not in self._adopted:
            self._adopted[key] = _Inode(info, real)
        return self._adopted[key]


def _parts(path: str) -> list[str]:
    """Return the names in a path, last first."""
    return [name for name in reversed(path.replace(os.sep, "/").split("/")) if name not in ("", ".")]


def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def _failure(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)
