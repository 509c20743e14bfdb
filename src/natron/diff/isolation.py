"""Shut this process in, with Linux's namespaces: it sees only the folders it is given, and can change none of them.

It has no network, sees no other process and can start none. It cannot leave, as it has no capability to mount or to
change its root, and the kernel gives no new user namespace to a process whose root has been changed.
"""

from __future__ import annotations

import os
import resource
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress

from natron.diff.site import Mount
from natron.errors import Error
from natron.util import kernel
from natron.util.kernel import BIND, NO_DEVICES, NO_EXEC, NO_SUID, PRIVATE, READ_ONLY, RECURSIVE, REMOUNT

SCRATCH = "/scratch"  # the one place that it can write, in memory
_SCRATCH_BYTES, _MEMORY_BYTES, _FILE_BYTES = 1 << 30, 8 << 30, 2 << 30
_NOBODY = 65534
_NAMESPACES = ("mnt", "uts", "ipc", "pid", "net")
# From statvfs(3) to mount(2).
_KEPT_FLAGS = {os.ST_NOEXEC: NO_EXEC, os.ST_NOATIME: 1024, os.ST_NODIRATIME: 2048, os.ST_RELATIME: 1 << 21}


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
    if user == 0:
        with suppress(OSError):  # a container's root may still get a user namespace
            kernel.unshare(*_NAMESPACES)
            return
    kernel.unshare("user", *_NAMESPACES)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{_NOBODY} {user} 1"), ("gid_map", f"{_NOBODY} {group} 1")):
        with open(f"/proc/self/{name}", "w", encoding="ascii") as stream:
            stream.write(text)


def _furnish(root: str, mounts: Sequence[Mount], hidden: Iterable[str]) -> None:
    kernel.mount(None, "/", flags=RECURSIVE | PRIVATE)
    kernel.mount("tmpfs", root, "tmpfs", NO_SUID, "mode=755")
    os.mkdir(root + SCRATCH)
    kernel.mount("tmpfs", root + SCRATCH, "tmpfs", NO_SUID | NO_DEVICES, f"mode=1777,size={_SCRATCH_BYTES}")
    for device in ("/dev/null", "/dev/urandom"):
        kernel.mount(device, _mount_point(root, Mount(device, device)), flags=BIND)
    for mount in mounts:
        kernel.mount(mount.source, place := _mount_point(root, mount), flags=BIND | RECURSIVE)
        _protect(place)
    for place in (root + os.path.realpath(folder) for folder in hidden):
        if os.path.isdir(place) and os.path.realpath(place) == place:
            kernel.mount("tmpfs", place, "tmpfs", READ_ONLY)
    kernel.mount(None, root, flags=REMOUNT | BIND | READ_ONLY | NO_SUID)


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
    for point in kernel.mounts():
        if f"{point}/".startswith(f"{place}/") and os.path.exists(point):
            kept = sum(flag for bit, flag in _KEPT_FLAGS.items() if os.statvfs(point).f_flag & bit)
            kernel.mount(None, point, flags=REMOUNT | BIND | READ_ONLY | NO_SUID | NO_DEVICES | kept)


def _drop_privileges() -> None:
    """Root becomes nobody, who may still read all that is mounted."""
    kernel.keep_capabilities()
    with suppress(OSError):  # a user namespace has no other user to become
        os.setgroups([])
        os.setresgid(_NOBODY, _NOBODY, _NOBODY)
        os.setresuid(_NOBODY, _NOBODY, _NOBODY)
    kernel.limit_capabilities(kernel.IGNORE_FILE_MODES)
    kernel.signal_when_parent_ends(signal.SIGKILL)
    kernel.leave_keyring()
    limits = {resource.RLIMIT_NPROC: 0, resource.RLIMIT_CORE: 0}
    for limit, most in {**limits, resource.RLIMIT_DATA: _MEMORY_BYTES, resource.RLIMIT_FSIZE: _FILE_BYTES}.items():
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (most, most))
