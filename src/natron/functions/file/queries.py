"""Functions that tell of a path and change nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress

from natron.drivers.files.operations import get_hash
from natron.drivers.files.paths import AbsPath, Path, existing
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import group_name, octal, user_name
from natron.util.data import Data

KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "link",
    stat.S_IFCHR: "char",
    stat.S_IFBLK: "block",
    stat.S_IFIFO: "pipe",
    stat.S_IFSOCK: "socket",
}


def file_exists(host: Host, path: Path) -> bool:
    """Tell whether a path leads to a regular file.

    Example: /etc/passwd
    """
    return _is(host, path, stat.S_ISREG)


def directory_exists(host: Host, path: Path) -> bool:
    """Tell whether a path leads to a folder.

    Example: /etc
    """
    return _is(host, path, stat.S_ISDIR)


def is_link(host: Host, path: Path) -> bool:
    """Tell whether a path is a symbolic link.

    Example: /etc/localtime
    """
    return _is(host, path, stat.S_ISLNK, follow=False)


def is_hardlink(host: Host, path: Path) -> bool:
    """Tell whether a file has more than one name.

    Example: /usr/bin/gunzip
    """
    info = host.files.stat(path, follow=False)
    return info is not None and info.st_nlink > 1


def is_blkdev(host: Host, name: Path) -> bool:
    """Tell whether a path leads to a block device.

    Example: /dev/sda
    """
    return _is(host, name, stat.S_ISBLK)


def is_chrdev(host: Host, name: Path) -> bool:
    """Tell whether a path leads to a character device.

    Example: /dev/null
    """
    return _is(host, name, stat.S_ISCHR)


def is_fifo(host: Host, name: Path) -> bool:
    """Tell whether a path leads to a named pipe.

    Example: /run/initctl
    """
    return _is(host, name, stat.S_ISFIFO)


def get_devmm(host: Host, name: Path) -> list[int]:
    """Return a device's major and minor numbers, or two zeros.

    Example: /dev/null
    """
    device = existing(host, name).st_rdev if is_chrdev(host, name) or is_blkdev(host, name) else 0
    return [os.major(device), os.minor(device)]


def path_exists_glob(host: Host, path: Path) -> bool:
    """Tell whether a glob matches anything.

    Example: '/etc/pam*/pass*'
    """
    import glob

    return any(glob.iglob(path))


def access(host: Host, path: AbsPath, mode: str) -> bool:
    """Tell whether this process may use a file.

    mode: f (it exists), r, w or x.
    Example: /etc/shadow r
    """
    modes = {"f": os.F_OK, "r": os.R_OK, "w": os.W_OK, "x": os.X_OK}
    if mode not in modes:
        raise Error(f"{mode} is not one of f, r, w and x")
    return os.access(path, modes[mode])


def read(host: Host, path: Path, binary: bool = False) -> str | bytes:
    """Return a file's contents.

    Example: /etc/hostname
    """
    blob = host.files.blob(path) or Blob(path=path)
    return blob.read() if binary else blob.text()


def seek_read(host: Host, path: Path, size: int, offset: int) -> bytes:
    """Return some bytes of a file.

    Example: /srv/disk.img 512 0
    """
    with open(path, "rb") as stream:
        stream.seek(offset)
        return stream.read(size)


def readdir(host: Host, path: AbsPath) -> list[str]:
    """Return a folder's entries, with . and .. among them.

    Example: /etc/cron.d
    """
    if not host.files.is_dir(path):
        raise Error(f"{path} is not a folder")
    return [".", "..", *host.files.names(path)]


def readlink(host: Host, path: AbsPath, canonicalize: bool = False) -> str:
    """Return a link's target.

    canonicalize: Follow every link to the end.
    Example: /etc/localtime
    """
    target = host.files.link_target(path)
    if target is None:
        raise Error(f"{path} is not a link")
    return host.files.resolve(path) if canonicalize else target


def get_sum(host: Host, path: Path, form: str = "sha256") -> str:
    """Return a file's checksum, or "File not found".

    Example: /etc/hosts md5
    """
    return get_hash(host, path, form) if host.files.is_file(path) else "File not found"


def check_hash(host: Host, path: Path, file_hash: str) -> bool:
    """Tell whether a file has a checksum.

    Example: /etc/hosts file_hash=md5=e138491e9d5b97023cea823fe17bac22
    """
    from natron.tree.checksums import Checksum

    checksum = Checksum.parse(file_hash)
    return get_hash(host, path, checksum.algorithm) == checksum.digest


def stats(host: Host, path: Path, hash_type: str | None = None, follow_symlinks: bool = True) -> dict[str, Data]:
    """Return a path's type, owner, mode, size and times.

    hash_type: Add a checksum of this kind.
    Example: /etc/passwd
    """
    info = host.files.stat(path, follow=follow_symlinks) or existing(host, path, follow=False)
    return {
        "inode": info.st_ino,
        "uid": info.st_uid,
        "gid": info.st_gid,
        "group": group_name(info.st_gid),
        "user": user_name(info.st_uid),
        "atime": info.st_atime,
        "mtime": info.st_mtime,
        "ctime": info.st_ctime,
        "size": info.st_size,
        "mode": octal(info.st_mode),
        **({"sum": get_sum(host, path, hash_type)} if hash_type else {}),
        "type": KINDS.get(stat.S_IFMT(info.st_mode), "file"),
        "target": host.files.resolve(path) if follow_symlinks else os.path.abspath(path),
    }


def lstat(host: Host, path: AbsPath) -> dict[str, Data]:
    """Return what lstat(2) says of a path; nothing if it is absent.

    Example: /etc/localtime
    """
    info = host.files.stat(path, follow=False)
    fields = ("atime", "ctime", "gid", "mode", "mtime", "nlink", "size", "uid")
    return {f"st_{field}": getattr(info, f"st_{field}") for field in fields if info}


def statvfs(host: Host, path: AbsPath) -> dict[str, int]:
    """Return what statvfs(2) says of the file system that holds a path.

    Example: /var
    """
    info = os.statvfs(path)
    fields = ("bavail", "bfree", "blocks", "bsize", "favail", "ffree", "files", "flag", "frsize", "namemax")
    return {f"f_{field}": getattr(info, f"f_{field}") for field in fields}


def diskusage(host: Host, path: Path) -> int:
    """Return the bytes in a file, or in all files below a folder.

    Example: /var/log
    """
    if host.files.is_file(path):
        return existing(host, path).st_size
    sizes = {(info.st_dev, info.st_ino): info for _, info in host.files.walk(path)}
    return sum(info.st_size for info in sizes.values() if stat.S_ISREG(info.st_mode))


def open_files(host: Host, by_pid: bool = False) -> dict[Data, list[Data]]:
    """Return each open file with the processes that hold it, on Linux.

    by_pid: Return each process with its files instead.
    Example: by_pid=True
    """
    found: dict[Data, list[Data]] = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):  # The process has ended, or is another user's.
            held = {os.path.realpath(entry.path) for entry in os.scandir(f"/proc/{pid}/fd")}
            for path in sorted(filter(os.path.exists, held)):
                found.setdefault(int(pid) if by_pid else path, []).append(path if by_pid else int(pid))
    return found


def basename(host: Host, path: str) -> str:
    """Return the last part of a path.

    Example: /etc/hosts
    """
    return os.path.basename(path)


def dirname(host: Host, path: str) -> str:
    """Return all of a path but its last part.

    Example: /etc/hosts
    """
    return os.path.dirname(path)


def join(host: Host, *args: Data) -> str:
    """Join the parts of a path.

    Example: /usr local bin
    """
    return os.path.join("", *map(str, args))


def normpath(host: Host, path: str) -> str:
    """Return a path without doubled slashes, . and ..

    Example: /usr/lib/../bin
    """
    return os.path.normpath(path)


def pardir(host: Host) -> str:
    """Return the name that stands for the folder above."""
    return os.pardir


def _is(host: Host, path: str, test: Callable[[int], bool], *, follow: bool = True) -> bool:
    try:
        info = host.files.stat(path, follow=follow)
    except OSError:  # out of reach, or a loop of links
        return False
    return info is not None and test(info.st_mode)
