"""The system calls that make a container, which Python 3.9 lacks. The numbers are from their manual pages."""

from __future__ import annotations

import ctypes
import os
import re

NAMESPACES = {
    "mnt": 0x00020000,
    "cgroup": 0x02000000,
    "uts": 0x04000000,
    "ipc": 0x08000000,
    "user": 0x10000000,
    "pid": 0x20000000,
    "net": 0x40000000,
}
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC, REMOUNT, BIND, RECURSIVE, PRIVATE = 1, 2, 4, 8, 32, 4096, 16384, 1 << 18
_DETACH, _JOIN_NEW_KEYRING, _CAPABILITIES_VERSION = 2, 1, 0x20080522
_DIE_WITH_PARENT, _KEEP_CAPABILITIES, _NO_NEW_PRIVILEGES = 1, 8, 38
IGNORE_FILE_MODES = 1 << 1  # a capability
_KEYCTL = {"x86_64": 250, "aarch64": 219, "riscv64": 219, "ppc64le": 271, "s390x": 280}

_libc = ctypes.CDLL(None, use_errno=True)


def unshare(*kinds: str) -> None:
    _check(_libc.unshare(sum(NAMESPACES[kind] for kind in kinds)), f"a new {kinds[0]} namespace")


def join(namespace: int) -> None:
    _check(_libc.setns(namespace, 0), "joining a namespace")


def mount(
    source: str | None, target: str, kind: str | None = None, flags: int = 0, settings: str | None = None
) -> None:
    words = [None if each is None else os.fsencode(each) for each in (source, target, kind, settings)]
    _check(_libc.mount(*words[:3], ctypes.c_ulong(flags), words[3]), f"mounting {kind or target}")


def mounts() -> dict[str, str]:
    """Return the type of the topmost file system on each mount point."""
    with open("/proc/self/mounts", "rb") as stream:
        rows = [line.split(b" ") for line in stream]
    points = (re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), row[1]) for row in rows)
    return {os.fsdecode(point): row[2].decode() for point, row in zip(points, rows)}


def change_root(root: str) -> None:
    """Unlike chroot, this leaves no way back: the earlier root is unmounted."""
    os.chdir(root)
    _check(_libc.pivot_root(b".", b"."), "changing the root")
    _check(_libc.umount2(b".", _DETACH), "unmounting the earlier root")
    os.chdir("/")


def signal_when_parent_ends(number: int) -> None:
    _set(_DIE_WITH_PARENT, int(number))


def keep_capabilities() -> None:
    """Otherwise they go with the next change of user."""
    _set(_KEEP_CAPABILITIES, 1)


def limit_capabilities(kept: int) -> None:
    """No program that this process runs can get others."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)), "capset")
    _set(_NO_NEW_PRIVILEGES, 1)


def leave_keyring() -> None:
    """The session's keyring may hold Kerberos tickets."""
    if keyctl := _KEYCTL.get(os.uname().machine):
        _libc.syscall(keyctl, _JOIN_NEW_KEYRING, None)


def _set(setting: int, value: int) -> None:
    _check(_libc.prctl(setting, value, 0, 0, 0), "prctl")


def _check(status: int, what: str) -> None:
    if status:
        raise OSError(number := ctypes.get_errno(), os.strerror(number), what)
