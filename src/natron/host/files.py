"""The file system. States read and write it only through here, so that it can be stood in for."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from natron.host import links

if TYPE_CHECKING:
    from natron.host.metadata import Metadata

Permit = Callable[[str], None]  # gives a draft, while it is still empty, its permissions on Windows
CHUNK = 1 << 20
SMALL = 1 << 16
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_LEADS_NOWHERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Blob(NamedTuple):
    """A file's contents, in memory or still on disk, so that size costs no memory."""

    data: bytes | None = None
    path: str = ""

    @classmethod
    def of(cls, text: str) -> Blob:
        return cls(text.encode(errors="surrogateescape"))

    def size(self) -> int:
        return os.path.getsize(self.path) if self.data is None else len(self.data)

    def chunks(self) -> Iterator[bytes]:
        """Yield the contents in pieces of which only the last is shorter than SMALL."""
        if self.data is not None:
            yield from (self.data[start : start + SMALL] for start in range(0, len(self.data), SMALL))
            return
        file = os.open(self.path, _READING)
        try:
            while len(chunk := _piece(file)) == SMALL:
                yield chunk
            if chunk:
                yield chunk
        finally:
            os.close(file)

    def read(self) -> bytes:
        return b"".join(self.chunks()) if self.data is None else self.data

    def text(self) -> str:
        """Decode so that `Blob.of` gives the same bytes back, whatever they are."""
        return self.read().decode(errors="surrogateescape")

    def same_as(self, other: Blob) -> bool:
        ours, theirs = self._start(), other._start()
        if ours != theirs or len(ours) < SMALL:  # Most files are settled by one read.
            return ours == theirs
        if self.size() != other.size():
            return False
        return all(one == another for one, another in zip(self.chunks(), other.chunks()))

    def _start(self) -> bytes:
        if self.data is not None:
            return self.data[:SMALL]
        file = os.open(self.path, _READING)
        try:
            return _piece(file)
        finally:
            os.close(file)

    def digest(self, algorithm: str = "sha256") -> str:
        import hashlib

        state = hashlib.new(algorithm, usedforsecurity=False)
        for chunk in self.chunks():
            state.update(chunk)
        return state.hexdigest()


def _piece(file: int) -> bytes:
    """Read with no file object, which would double the system calls that a small file takes."""
    piece = b""
    while len(piece) < SMALL and (more := os.read(file, SMALL - len(piece))):
        piece += more
    return piece


class Files:
    """A stand-in overrides the primitives. No write follows a link that another user could have planted."""

    # Primitives that read

    def stat(self, path: str, *, follow: bool = True) -> os.stat_result | None:
        try:
            return os.stat(path, follow_symlinks=follow)
        except OSError as error:
            if error.errno not in _LEADS_NOWHERE:
                raise
            return None

    def link_target(self, path: str) -> str | None:
        info = self.stat(path, follow=False)
        return links.read(path) if info and stat.S_ISLNK(info.st_mode) else None

    def resolve(self, path: str) -> str:
        """Return the one name of a place, to compare it with others. To write there, use `follow`."""
        return os.path.realpath(path)

    def names(self, folder: str) -> list[str]:
        """Return a folder's entries in sorted order; none if it is absent."""
        try:
            return sorted(os.listdir(folder))
        except OSError as error:
            if error.errno not in _LEADS_NOWHERE:
                raise
            return []

    def blob(self, path: str, info: os.stat_result | None = None) -> Blob | None:
        """Return a regular file's contents. `info` is what `stat` has just said of it."""
        return Blob(None, path) if (info and stat.S_ISREG(info.st_mode)) or self.is_file(path) else None

    def metadata(self, path: str) -> Metadata | None:
        from natron.host import metadata

        return metadata.read(path)

    # Primitives that write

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
        """Put a whole new file in place or leave the old one. The mode and owner not given are the old file's.

        A link at `path` is itself replaced.
        """
        from natron.host import atomic_write

        atomic_write.replace(path, contents.chunks, mode=mode, uid=uid, gid=gid, permit=permit)

    @contextmanager
    def in_place(self, path: str) -> Iterator[BinaryIO]:
        """Open a file to be changed where it is, for the sake of a program that has it open."""
        with links.entered(self.follow(path)) as (folder, name):
            opened = os.open(name, os.O_RDWR | links.NO_FOLLOW | _READING, dir_fd=folder)
        with open(opened, "r+b") as stream:
            yield stream

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        with links.entered(path) as (folder, name):
            os.mkdir(name, mode, dir_fd=folder)

    def make_folder_with(self, path: str, mode: int | None, uid: int, gid: int) -> None:
        """Make a folder that has exactly this mode and owner from its first moment."""
        from natron.host import atomic_write

        atomic_write.make_folder(path, mode, uid, gid)

    def make_node(self, path: str, mode: int, device: int = 0) -> None:
        """Make a pipe or a device; `mode` includes the type."""
        with links.entered(path) as (folder, name):
            os.mknod(name, mode, device, dir_fd=folder)

    def symlink(self, path: str, target: str) -> None:
        """Make a link, in one step, over any file or link that is there."""
        from natron.host import atomic_write

        to_folder = os.path.isdir(os.path.join(os.path.dirname(path), target))
        with links.entered(path) as (folder, name), atomic_write.beside(folder, name) as draft:
            os.symlink(target, draft, to_folder, dir_fd=folder)
            if sys.platform == "win32" and os.path.islink(name):
                os.unlink(name)  # Windows cannot rename over a link to a folder
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)

    def hardlink(self, path: str, target: str) -> None:
        """Give `target` a second name, in one step, over any file or link that is there."""
        from natron.host import atomic_write

        target = self.follow(target)
        with links.entered(target) as (origin, old), links.entered(path) as (folder, name):  # noqa: SIM117
            with atomic_write.beside(folder, name) as draft:
                os.link(old, draft, src_dir_fd=origin, dst_dir_fd=folder, follow_symlinks=sys.platform == "win32")
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)

    def rename(self, source: str, path: str) -> None:
        """Rename within one file system."""
        with links.entered(source) as (origin, original), links.entered(path) as (folder, name):
            os.replace(original, name, src_dir_fd=origin, dst_dir_fd=folder)

    def remove(self, path: str) -> None:
        """Remove a file, a link, or a folder with all that it holds."""
        below = [inner for inner, _ in self.walk(path)] if self.link_target(path) is None and self.is_dir(path) else []
        if below and (mounted := _mounted_within(os.path.realpath(path))):
            raise OSError(errno.EBUSY, "a file system is mounted here, so nothing is removed", mounted)
        for each in (*reversed(below), path):
            with links.entered(each) as (folder, name):
                info = os.stat(name, dir_fd=folder, follow_symlinks=False)
                if sys.platform == "win32" and not stat.S_ISLNK(info.st_mode):
                    os.chmod(name, stat.S_IWRITE)  # Windows keeps what is read-only
                (os.rmdir if stat.S_ISDIR(info.st_mode) else os.unlink)(name, dir_fd=folder)

    def chmod(self, path: str, mode: int) -> None:
        with links.entered(self.follow(path)) as (folder, name):
            links.chmod(folder, name, mode)

    def chown(self, path: str, uid: int, gid: int) -> None:
        """Change the owner of `path` itself, even if it is a link."""
        with links.entered(path) as (folder, name):
            os.chown(name, uid, gid, dir_fd=folder, follow_symlinks=False)

    def set_times(self, path: str, accessed: float, modified: float) -> None:
        with links.entered(self.follow(path)) as (folder, name):
            os.utime(name, (accessed, modified), dir_fd=folder, follow_symlinks=sys.platform == "win32")

    def set_own_times(self, path: str, accessed_ns: int, modified_ns: int) -> None:
        """Set the times of `path` itself, even if it is a link."""
        with links.entered(path) as (folder, name):
            if sys.platform != "win32" or not os.path.islink(name):
                os.utime(name, ns=(accessed_ns, modified_ns), dir_fd=folder, follow_symlinks=sys.platform == "win32")

    def set_metadata(self, path: str, wanted: Metadata) -> None:
        from natron.host import metadata

        metadata.write(path, wanted)

    # Built on the primitives

    def exists(self, path: str, *, follow: bool = True) -> bool:
        return self.stat(path, follow=follow) is not None

    def is_file(self, path: str) -> bool:
        info = self.stat(path)
        return info is not None and stat.S_ISREG(info.st_mode)

    def is_dir(self, path: str) -> bool:
        info = self.stat(path)
        return info is not None and stat.S_ISDIR(info.st_mode)

    def text(self, path: str) -> str | None:
        blob = self.blob(path)
        return None if blob is None else blob.text()

    def follow(self, path: str) -> str:
        """Return where a write to `path` should go: the end of its chain of links, or else `path`."""
        for _ in range(links.LONGEST_CHAIN):
            link = self.stat(path, follow=False)
            if link is None or not stat.S_ISLNK(link.st_mode):
                return path
            folder = os.path.dirname(path)
            target = os.path.join(folder, self.link_target(path) or "")
            again = self.stat(path, follow=False)
            if again and (again.st_ino, again.st_uid) == (link.st_ino, link.st_uid):  # not swapped while it was read
                links.refuse_planted(path, link, self._nearest(folder), self._nearest(target))
                path = target.rstrip("/") or "/"
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)

    def walk(
        self, folder: str, descend: Callable[[str], bool] = lambda path: True
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Yield all that is below a folder, each folder before its contents. Links are not followed."""
        pending = [os.path.join(folder, name) for name in reversed(self.names(folder))]
        while pending:
            path = pending.pop()
            if info := self.stat(path, follow=False):
                yield path, info
                if stat.S_ISDIR(info.st_mode) and not links.is_junction(info) and descend(path):
                    pending += [os.path.join(path, name) for name in reversed(self.names(path))]

    def absent_folders(self, path: str) -> list[str]:
        """Return the folders to make, from the top, for the folder `path` to exist."""
        absent: list[str] = []
        while path and not self.exists(path, follow=False) and path not in absent:
            absent.append(path)
            path = os.path.dirname(path)
        return absent[::-1]

    def make_folders(self, path: str) -> None:
        for folder in self.absent_folders(os.path.abspath(path)):
            try:
                self.make_folder(folder)
            except FileExistsError:  # a parallel state was quicker
                continue

    def _nearest(self, path: str) -> os.stat_result:
        return self.stat(path or ".") or self._nearest(os.path.dirname(path))


def _mounted_within(folder: str) -> str | None:
    """Return a mount point at or below a folder. The kernel's list has bind mounts too, which `stat` does not show."""
    try:
        with open("/proc/self/mountinfo", "rb") as stream:
            escaped = [line.split(b" ")[4] for line in stream]
        points = [os.fsdecode(point.decode("unicode_escape").encode("latin-1")) for point in escaped]
    except OSError:
        points = [each for each, _, _ in os.walk(folder) if os.path.ismount(each)]
    return next((point for point in points if os.path.join(point, "").startswith(os.path.join(folder, ""))), None)
