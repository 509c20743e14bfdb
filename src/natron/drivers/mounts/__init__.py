"""What Linux has mounted, and how that differs from what is wanted."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Sequence
from typing import NamedTuple

from natron.drivers.mounts.fstab import is_bind, unescape
from natron.errors import Error
from natron.host import Host

# The kernel shows each of these flags when it is set, and shows nothing for its opposite.
_OPPOSITES = {"rw": "ro", "suid": "nosuid", "dev": "nodev", "exec": "noexec", "async": "sync", "atime": "noatime"}
_OPPOSITES |= {"diratime": "nodiratime"}
_IMPLY_FLAGS = {"user", "users", "owner", "group"}
# For mount(8), its helpers and systemd; they never reach the kernel.
_UNSEEN = r"(?i)x-.*|defaults|(no)?auto|nofail|_netdev|comment|(no)?users?|owner|group|r?bind|loop|offset|bg|fg|retry"
_UNSEEN += r"|credentials|pass(word)?|secret(file)?|nobootwait|r?(private|shared|slave|unbindable)"


class Mounted(NamedTuple):
    mountid: str
    parentid: str
    major: str
    minor: str
    root: str
    opts: list[str]
    fstype: str
    device: str
    superopts: list[str]


def active(host: Host) -> dict[str, Mounted]:
    """Return the topmost mount at each place."""
    text = host.files.text("/proc/self/mountinfo")
    if text is None:
        raise Error("mounts can be managed only on Linux, with /proc mounted")
    found = {}
    for line in filter(None, text.split("\n")):
        ours, _, theirs = line.partition(" - ")
        own, parent, number, root, place, opts = map(unescape, ours.split(" ")[:6])
        fstype, device, superopts = map(unescape, theirs.split(" ", 2))
        major, minor = number.split(":")
        found[place] = Mounted(own, parent, major, minor, root, opts.split(","), fstype, device, superopts.split(","))
    return found


def tag(host: Host, device: str, name: str) -> str | None:
    """Return a block device's UUID, LABEL, PARTUUID or PARTLABEL."""
    if not device.startswith("/") or not host.which("blkid"):
        return None
    return host.run(["blkid", "-o", "value", "-s", name, device], check=False).stdout.strip("\n") or None


def split_tag(device: str) -> tuple[str, str] | None:
    found = re.fullmatch(r'((?:PART)?(?:UUID|LABEL))="?(.*?)"?', device)
    return (found[1], found[2]) if found else None


def device_path(host: Host, device: str) -> str | None:
    """Return the file that a path or a tag stands for, or None if there is none."""
    if tagged := split_tag(device):
        device = host.run(["blkid", "-l", "-o", "device", "-t", "=".join(tagged)], check=False).stdout.strip()
    return host.files.resolve(device) if device and host.files.exists(device) else None


def is_local(device: str) -> bool:
    return split_tag(device) is not None or (device.startswith("/") and not device.startswith("//"))


def _is_a_label(host: Host, device: str) -> bool:
    """Tell whether a source is a mere word, as for tmpfs, where `none`, `shm` and `/dev/shm` all do."""
    return host.files.is_dir(device) if device.startswith("/") else not re.search("[/:=]", device)


def is_from(host: Host, place: str, mounted: Mounted, device: str, options: Sequence[str]) -> bool:
    """Tell whether what is mounted at a place comes from `device`."""
    if is_bind(options):
        here, there = host.files.stat(place), host.files.stat(device)
        return bool(here and there and os.path.samestat(here, there))
    if mounted.fstype.startswith("fuse") and mounted.fstype != "fuseblk":
        return True  # These call their source what they like.
    if _is_a_label(host, device):
        return _is_a_label(host, mounted.device)
    if not is_local(device):
        return mounted.device.rstrip("/") == device.rstrip("/")
    if (tagged := split_tag(device)) and tag(host, mounted.device, tagged[0]) == tagged[1]:
        return True
    path = device_path(host, device)
    if path is None or (info := host.files.stat(path)) is None:
        return mounted.device == device
    number = f"{mounted.major}:{mounted.minor}"
    if stat.S_ISBLK(info.st_mode) and number == f"{os.major(info.st_rdev)}:{os.minor(info.st_rdev)}":
        return True
    backing = host.files.text(f"/sys/class/block/{os.path.basename(mounted.device)}/loop/backing_file") or ""
    if path in (host.files.resolve(mounted.device), backing.strip("\n")):
        return True
    return mounted.fstype == "btrfs" and tag(host, path, "UUID") == tag(host, mounted.device, "UUID")


def lacking(mounted: Mounted, options: Sequence[str], recorded: Collection[str]) -> list[str]:
    """Return the options that call for a remount.

    The kernel hides some options and rewrites others. So one that cannot be checked counts only while it is not
    `recorded` in fstab, and no option can cause a remount on every run.
    """
    shown = {*mounted.opts, *mounted.superopts}
    values = dict(option.split("=", 1) for option in shown if "=" in option)
    last = {_OPPOSITES.get(option, option): option for option in options}  # of a flag and its opposite

    def lacks(option: str) -> bool:
        key, _, value = option.partition("=")
        if option in _OPPOSITES:
            return _OPPOSITES[option] in shown and not _IMPLY_FLAGS.intersection(options)
        if option in _OPPOSITES.values():
            return option not in shown
        if option in shown or re.fullmatch(_UNSEEN, key):
            return False
        if mounted.fstype == "tmpfs" and key == "size" and (size := _pages(value)):
            return size != _pages(values.get(key, ""))
        return option not in recorded

    return [option for option in last.values() if lacks(option)]


def _pages(size: str) -> int | None:
    found = re.fullmatch(r"(\d+)([kmgt]?)", size.lower())
    if not found:
        return None
    count = int(found[1]) << 10 * " kmgt".index(found[2] or " ")
    return -(-count // os.sysconf("SC_PAGE_SIZE"))
