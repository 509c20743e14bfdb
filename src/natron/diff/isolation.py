"""Shut this process in, with Linux's namespaces: it sees only the folders it is given, and can change none of them.

It has no network, sees no other process and can start none. It cannot leave, as it has no capability to mount or to
change its root, and the kernel gives no new user namespace to a process whose root has been changed.
"""

from __future__ import annotations

import ctypes
import os
import re
import resource
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress

from natron.diff.site import Mount
from natron.errors import Error

SCRATCH = "/scratch"  # the one place that it can write, in memory
_SCRATCH_BYTES, _MEMORY_BYTES, _FILE_BYTES = 1 << 30, 8 << 30, 2 << 30
_NOBODY = 65534

# From clone(2), mount(2), prctl(2), capabilities(7) and keyctl(2).
_NEW_USER, _NEW_OTHERS = 0x10000000, 0x00020000 | 0x04000000 | 0x08000000 | 0x20000000 | 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 2, 4, 32, 4096, 16384, 1 << 18
_KEPT_FLAGS = {os.ST_NOEXEC: 8, os.ST_NOATIME: 1024, os.ST_NODIRATIME: 2048, os.ST_RELATIME: 1 << 21}
_DIE_WITH_PARENT, _KEEP_CAPABILITIES, _NO_NEW_PRIVILEGES = 1, 8, 38
_CAPABILITIES_VERSION, _IGNORE_FILE_MODES = 0x20080522, 1 << 1
_KEYCTL, _JOIN_NEW_KEYRING = {"x86_64": 250, "aarch64": 219, "riscv64": 219, "ppc64le": 271, "s390x": 280}, 1

_libc = ctypes.CDLL(None, use_errno=True)


def enter(root: str, mounts: Sequence[Mount], hidden: Iterable[str]) -> None:
    """Return in a child that is shut in; this process ends when it does. `root` is an empty folder.

    A later mount lies over an earlier one, and then the folders `hidden` are emptied.
    """
    try:
        _unshare()
    except OSError as error:
        hint = "run it as root, allow user namespaces, or give its container CAP_SYS_ADMIN; see docs/diff.md"
        raise Error(f"the kernel will not isolate the tree, so it is not run: {error.strerror}", hint=hint) from None
    if child := os.fork():
        os._exit(min(abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])), 255))
    os.setsid()
    _furnish(os.path.realpath(root), mounts, hidden)
    os.chroot(root)
    os.chdir("/")
    _drop_privileges()


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0 and _libc.unshare(_NEW_OTHERS) == 0:
        return
    _check(_libc.unshare(_NEW_USER | _NEW_OTHERS))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{_NOBODY} {user} 1"), ("gid_map", f"{_NOBODY} {group} 1")):
        with open(f"/proc/self/{name}", "w", encoding="ascii") as stream:
            stream.write(text)


def _furnish(root: str, mounts: Sequence[Mount], hidden: Iterable[str]) -> None:
    _mount(None, "/", _RECURSIVE | _PRIVATE)
    _mount("tmpfs", root, _NO_SUID, "tmpfs", "mode=755")
    os.mkdir(root + SCRATCH)
    _mount("tmpfs", root + SCRATCH, _NO_SUID | _NO_DEVICES, "tmpfs", f"mode=1777,size={_SCRATCH_BYTES}")
    for device in ("/dev/null", "/dev/urandom"):
        _mount(device, _mount_point(root, Mount(device, device)), _BIND)
    for mount in mounts:
        _mount(mount.source, place := _mount_point(root, mount), _BIND | _RECURSIVE)
        _protect(place)
    for place in (root + os.path.realpath(folder) for folder in hidden):
        if os.path.isdir(place) and os.path.realpath(place) == place:
            _mount("tmpfs", place, _READ_ONLY, "tmpfs")
    _mount(None, root, _REMOUNT | _BIND | _READ_ONLY | _NO_SUID)


def _mount_point(root: str, mount: Mount) -> str:
    place = root + mount.target
    if os.path.realpath(place) != place:  # a link of the tree's could lead anywhere on the machine
        raise Error(f"{mount.target} lies behind a link of the tree")
    if os.path.isdir(mount.source):
        os.makedirs(place, exist_ok=True)
    elif not os.path.exists(place):
        os.makedirs(os.path.dirname(place), exist_ok=True)
        os.close(os.open(place, os.O_CREAT))
    return place


def _protect(place: str) -> None:
    """Make a mount read-only, with all below it. A user namespace may not change the other flags."""
    with open("/proc/self/mountinfo", "rb") as stream:
        escaped = [line.split()[4] for line in stream]
    for point in {os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), each)) for each in escaped}:
        if f"{point}/".startswith(f"{place}/") and os.path.exists(point):
            kept = sum(flag for bit, flag in _KEPT_FLAGS.items() if os.statvfs(point).f_flag & bit)
            _mount(None, point, _REMOUNT | _BIND | _READ_ONLY | _NO_SUID | _NO_DEVICES | kept)


def _drop_privileges() -> None:
    """Root becomes nobody, who may still read all that is mounted."""
    _check(_libc.prctl(_KEEP_CAPABILITIES, 1, 0, 0, 0))
    with suppress(OSError):  # a user namespace has no other user to become
        os.setgroups([])
        os.setresgid(_NOBODY, _NOBODY, _NOBODY)
        os.setresuid(_NOBODY, _NOBODY, _NOBODY)
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)(_IGNORE_FILE_MODES, _IGNORE_FILE_MODES)))
    _check(_libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    _check(_libc.prctl(_DIE_WITH_PARENT, int(signal.SIGKILL), 0, 0, 0))
    if keyctl := _KEYCTL.get(os.uname().machine):  # the session's keyring may hold Kerberos tickets
        _libc.syscall(keyctl, _JOIN_NEW_KEYRING, None)
    limits = {resource.RLIMIT_NPROC: 0, resource.RLIMIT_CORE: 0}
    for limit, most in {**limits, resource.RLIMIT_DATA: _MEMORY_BYTES, resource.RLIMIT_FSIZE: _FILE_BYTES}.items():
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (most, most))


def _mount(source: str | None, target: str, flags: int, kind: str | None = None, settings: str | None = None) -> None:
    words = [None if each is None else os.fsencode(each) for each in (source, target, kind, settings)]
    _check(_libc.mount(*words[:3], ctypes.c_ulong(flags), words[3]), target)


def _check(status: int, path: str | None = None) -> None:
    if status:
        raise OSError(number := ctypes.get_errno(), os.strerror(number), path)
