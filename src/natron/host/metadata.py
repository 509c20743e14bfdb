"""What a file carries on Linux beside its contents, owner, mode and times.

The extended attributes hold its ACLs, capabilities and security label. The flags are those of `chattr`.
"""

from __future__ import annotations

import errno
import os
import stat
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

from natron.host import links

LOCKS = 0x30  # the flags i and a, under which a file takes no change
_COMPUTED = ("security.ima", "security.evm")  # by the kernel, from the contents
_LABELS = ("security.selinux", "security.SMACK64")  # can be changed, and never removed
_FLAGS = 0x000380FB  # s, u, S, i, a, d, A, t, D and T: the others say how the file system has stored it
_GET_FLAGS, _SET_FLAGS = (code | struct.calcsize("l") << 16 for code in (0x80006601, 0x40006602))


class Metadata(NamedTuple):
    attributes: dict[str, str]  # the values in hex
    flags: int = 0


def read(path: str) -> Metadata | None:
    """Return that of `path` itself, even if it is a link; None on a system where it cannot be read."""
    if sys.platform != "linux":
        return None
    return Metadata(_attributes(path), _flags(path) & _FLAGS)


def write(path: str, wanted: Metadata) -> None:
    if sys.platform != "linux":
        return
    with links.entered(path) as (folder, name):
        held = f"/proc/self/fd/{folder}"  # these calls take no `dir_fd`
        place = os.path.join(held, name) if os.path.isdir(held) else path
        have = _attributes(place)
        for key in have.keys() - wanted.attributes.keys() - set(_LABELS):
            os.removexattr(place, key, follow_symlinks=False)
        for key, value in wanted.attributes.items():
            if have.get(key) != value:
                os.setxattr(place, key, bytes.fromhex(value), follow_symlinks=False)
        if (flags := _flags(place)) & _FLAGS != wanted.flags:
            _control(place, _SET_FLAGS, flags & ~_FLAGS | wanted.flags)


def copy_flags(old: int, new: int) -> None:
    """Give one open file the flags of another, as far as the file system and our rights allow."""
    with suppress(OSError):
        if flags := _ioctl(old, _GET_FLAGS, 0) & _FLAGS & ~LOCKS:
            _ioctl(new, _SET_FLAGS, _ioctl(new, _GET_FLAGS, 0) | flags)


def _attributes(path: str) -> dict[str, str]:
    if sys.platform != "linux":
        return {}
    try:
        keys = os.listxattr(path, follow_symlinks=False)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {key: os.getxattr(path, key, follow_symlinks=False).hex() for key in keys if key not in _COMPUTED}


def _flags(path: str) -> int:
    try:
        has_flags = stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFREG, stat.S_IFDIR)
        return _control(path, _GET_FLAGS, 0) if has_flags else 0
    except OSError:  # this file system has none
        return 0


def _control(path: str, request: int, flags: int) -> int:
    file = os.open(path, os.O_RDONLY | links.NO_FOLLOW)
    try:
        return _ioctl(file, request, flags)
    finally:
        os.close(file)


def _ioctl(file: int, request: int, flags: int) -> int:
    import fcntl

    return int(struct.unpack_from("I", fcntl.ioctl(file, request, struct.pack("II", flags, 0)))[0])
