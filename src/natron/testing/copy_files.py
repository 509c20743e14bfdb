"""The files of a disposable copy: an overlay on each of the machine's file systems, whose changes stay in memory."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

from natron.util import kernel
from natron.util.kernel import BIND, NO_DEVICES, NO_EXEC, NO_SUID, READ_ONLY, REMOUNT, mount

SCRATCH = "/dev/shm"  # a file system of our own lies over it
_ROOT = f"{SCRATCH}/root"
_MADE_ANEW = ("/proc", "/sys", "/dev", "/run")
_LOCAL = ("tmpfs", "overlay", "zfs")  # beside those that have a device
_DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
_LINKS = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
_INERT = NO_SUID | NO_DEVICES | NO_EXEC


def enter(needed: Sequence[str], hidden: Sequence[str], boots: bool) -> None:
    """Make the copy's files this process's root. A network file system is copied only if it holds what is `needed`."""
    single_files = _overlay_all(needed)
    _mount_kernel(boots)
    _mount_devices()
    mount("run", f"{_ROOT}/run", "tmpfs", NO_SUID | NO_DEVICES, "mode=755")
    kernel.change_root(_ROOT)  # before anything is written by its path, which a link could lead out of the copy
    os.mkdir("/run/lock", 0o1777)
    for folder in filter(os.path.isdir, hidden):
        mount("hidden", folder, "tmpfs", NO_DEVICES, "mode=700")
    for path, contents in single_files.items():
        replace(path, contents)
    if boots:
        _disable_services()


def replace(path: str, contents: bytes) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
    os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
    Path(path).write_bytes(contents)
    os.chmod(path, 0o644)


def _is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _overlay_all(needed: Sequence[str]) -> dict[str, bytes]:
    """Return the files that are mounts by themselves, as a container's /etc/hosts is."""
    local = {*_LOCAL, *re.findall(r"^\t(\S+)", Path("/proc/filesystems").read_text(), re.MULTILINE)}
    os.mkdir(_ROOT)
    _overlay("/", 0)
    single_files = {}
    for number, (point, kind) in enumerate(sorted(kernel.mounts().items()), 1):
        is_needed = any(_is_below(path, point) for path in needed)
        if point == "/" or any(_is_below(point, each) for each in _MADE_ANEW) or not (kind in local or is_needed):
            continue
        if os.path.isfile(point) and _is_below(point, "/etc") and os.stat(point).st_mode & stat.S_IROTH:
            single_files[point] = Path(point).read_bytes()
        elif os.path.isdir(point) and os.path.isdir(_ROOT + point):
            try:
                _overlay(point, number)
            except OSError:  # as for the FAT of /boot/efi, which then stays empty
                if is_needed or point in ("/usr", "/var", "/etc", "/opt"):
                    raise
    return single_files


def _overlay(point: str, number: int) -> None:
    lower, upper, work = layers = [f"{SCRATCH}/{name}{number}" for name in ("lower", "upper", "work")]
    for folder in layers:
        os.mkdir(folder)
    info = os.stat(point)
    os.chown(upper, info.st_uid, info.st_gid)
    os.chmod(upper, stat.S_IMODE(info.st_mode))
    mount(point, lower, flags=BIND)
    settings = f"lowerdir={lower},upperdir={upper},workdir={work},redirect_dir=on"
    mount("overlay", _ROOT + point, "overlay", NO_DEVICES, settings)


def _mount_kernel(boots: bool) -> None:
    """Of /proc, only the copy's own processes and network can be written."""
    mount("proc", proc := f"{_ROOT}/proc", "proc", _INERT)
    os.mkdir(network := f"{SCRATCH}/net")
    mount(f"{proc}/sys/net", network, flags=BIND)
    for entry in os.scandir(proc):
        if not entry.name.isdigit() and not entry.is_symlink():
            mount(entry.path, entry.path, flags=BIND)
            mount(None, entry.path, flags=REMOUNT | BIND | READ_ONLY | _INERT)
    mount(network, f"{proc}/sys/net", flags=BIND)
    mount("sysfs", f"{_ROOT}/sys", "sysfs", READ_ONLY | _INERT)
    if boots:
        mount("cgroup2", f"{_ROOT}/sys/fs/cgroup", "cgroup2", _INERT)


def _mount_devices() -> None:
    mount("dev", dev := f"{_ROOT}/dev", "tmpfs", NO_SUID, "mode=755")
    for name, numbers in _DEVICES.items():
        os.mknod(f"{dev}/{name}", stat.S_IFCHR | 0o666, os.makedev(*numbers))
    for name, target in _LINKS.items():
        os.symlink(target, f"{dev}/{name}")
    os.mkdir(f"{dev}/shm", 0o1777)
    os.mkdir(f"{dev}/pts", 0o755)
    mount("devpts", f"{dev}/pts", "devpts", NO_SUID | NO_EXEC, "newinstance,ptmxmode=666,mode=620,gid=5")


def _disable_services() -> None:
    """The machine's own services and timers must not start a second time, and its disks are not here to be mounted."""
    for folder in glob("/etc/systemd/system/*.target.wants") + glob("/etc/systemd/system/*.target.requires"):
        shutil.rmtree(folder)
    for table in filter(os.path.exists, ("/etc/fstab", "/etc/crypttab")):
        replace(table, b"")
    replace("/etc/machine-id", os.urandom(16).hex().encode() + b"\n")
