"""Mounts, swap and fstab, on Linux."""

from __future__ import annotations

import os

from natron.drivers import mounts
from natron.drivers.files.documents import Document
from natron.drivers.mounts import fstab as table
from natron.drivers.mounts.operations import DEFAULTS, FSTAB, Options, is_mounted, mount, remount, swapon, swaps, umount
from natron.host import Host
from natron.util.data import Data

__all__ = ["active", "fstab", "get_device_from_path", "get_mount_from_path", "is_mounted", "mount", "remount"]
__all__ += ["rm_fstab", "set_fstab", "swapoff", "swapon", "swaps", "umount"]


def active(host: Host, extended: bool = False) -> dict[str, dict[str, Data]]:
    """Return what is mounted, by place.

    extended: Add all that the kernel tells, and each device's UUID and label.
    Example: extended=True
    """
    found: dict[str, dict[str, Data]] = {}
    for place, mounted in mounts.active(host).items():
        found[place] = {"device": mounted.device, "alt_device": mounted.device, "fstype": mounted.fstype}
        found[place]["opts"] = list(dict.fromkeys([*mounted.opts, *mounted.superopts[1:]]))
        if extended:
            found[place] |= mounted._asdict()
            for key in ("uuid", "label"):
                found[place][f"device_{key}"] = mounts.tag(host, mounted.device, key.upper())
    return found


def get_mount_from_path(host: Host, path: str) -> str:
    """Return the mount point that a path is below.

    Example: /var/log
    """
    places, place = mounts.active(host), host.files.resolve(path)
    while place not in places and place != "/":
        place = os.path.dirname(place)
    return place


def get_device_from_path(host: Host, path: str) -> str | None:
    """Return the device that holds a path.

    Example: /var/log
    """
    mounted = mounts.active(host).get(get_mount_from_path(host, path))
    return mounted.device if mounted else None


def fstab(host: Host, config: str = FSTAB) -> dict[str, dict[str, Data]]:
    """Return the entries of fstab by place. A place that comes again gets an underscore.

    Example: /etc/fstab
    """
    found: dict[str, dict[str, Data]] = {}
    for device, name, fstype, opts, dump, pass_num in table.entries(Document.load(host, config).text):
        while name in found:
            name += "_"
        found[name] = {"device": device, "fstype": fstype, "opts": opts.split(","), "dump": dump, "pass": pass_num}
    return found


def set_fstab(
    host: Host,
    name: str,
    device: str,
    fstype: str,
    opts: Options = DEFAULTS,
    dump: int = 0,
    pass_num: int = 0,
    config: str = FSTAB,
    test: bool = False,
    match_on: list[str] | None = None,
    not_change: bool = False,
) -> str:
    """Put an entry in fstab, and return "new", "change" or "present".

    match_on: The fields by which an old entry is known: device, name, fstype, opts, dump, pass_num; or auto.
    not_change: Leave an old entry as it is.
    Example: /srv /dev/sdb1 ext4
    """
    document = Document.load(host, config)
    entry = table.Entry(device, name, fstype, str(opts), str(dump), str(pass_num))
    text, outcome = table.with_entry(document.text, entry, match_on or ["auto"], keep=not_change)
    if text != document.text and not test:
        document.save(host, text)
    return outcome


def rm_fstab(host: Host, name: str, device: str, config: str = FSTAB) -> bool:
    """Take an entry out of fstab.

    Example: /srv /dev/sdb1
    """
    document = Document.load(host, config)
    if (text := table.without(document.text, name, device)) != document.text:
        document.save(host, text)
    return True


def swapoff(host: Host, name: str) -> bool | None:
    """Stop swapping to a device or file. Return None if it was not in use.

    Example: /swapfile
    """
    path = mounts.device_path(host, name) or name
    if path not in swaps(host):
        return None
    host.run(["swapoff", "--", path])
    return True
