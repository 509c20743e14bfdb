"""Mounts, swap and fstab, on Linux."""

from __future__ import annotations

import os
from typing import Any

from natron.drivers import fstab as table
from natron.drivers import mounts
from natron.drivers.files.documents import Document
from natron.drivers.files.paths import AbsPath
from natron.host import Host

__all__ = ["active", "fstab", "get_device_from_path", "get_mount_from_path", "is_mounted", "mount", "remount"]
__all__ += ["rm_fstab", "set_fstab", "swapoff", "swapon", "swaps", "umount"]

FSTAB = "/etc/fstab"


class Options(tuple[str, ...]):
    """Mount options: a list, or text with commas."""

    @classmethod
    def parse(cls, value: Any) -> Options:
        text = ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)
        return cls([option.strip() for option in text.split(",") if option.strip()] or ["defaults"])

    def __str__(self) -> str:
        return ",".join(self)


DEFAULTS = Options(["defaults"])


def active(host: Host, extended: bool = False) -> dict[str, dict[str, Any]]:
    """Return what is mounted, by place.

    extended: Add all that the kernel tells, and each device's UUID and label.
    Example: extended=True
    """
    found: dict[str, dict[str, Any]] = {}
    for place, mounted in mounts.active(host).items():
        found[place] = {"device": mounted.device, "alt_device": mounted.device, "fstype": mounted.fstype}
        found[place]["opts"] = list(dict.fromkeys([*mounted.opts, *mounted.superopts[1:]]))
        if extended:
            found[place] |= mounted._asdict()
            found[place] |= {
                f"device_{key}": mounts.tag(host, mounted.device, key.upper()) for key in ("uuid", "label")
            }
    return found


def is_mounted(host: Host, name: str) -> bool:
    """Tell whether something is mounted at a place.

    Example: /srv
    """
    return host.files.resolve(name) in mounts.active(host)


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


def fstab(host: Host, config: str = FSTAB) -> dict[str, dict[str, Any]]:
    """Return the entries of fstab by place. A place that comes again gets an underscore.

    Example: /etc/fstab
    """
    found: dict[str, dict[str, Any]] = {}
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
    document, entry = (
        Document.load(host, config),
        table.Entry(device, name, fstype, str(opts), str(dump), str(pass_num)),
    )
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


def mount(
    host: Host,
    name: AbsPath,
    device: str | None = None,
    mkmnt: bool = False,
    fstype: str = "",
    opts: Options = DEFAULTS,
    user: str | None = None,
) -> bool:
    """Mount a device, or what fstab has for the place.

    mkmnt: Make the mount point.
    Example: /srv /dev/sdb1 mkmnt=True
    """
    if mkmnt:
        host.files.make_folders(name)
    secret = {}
    for option in opts:
        if option.startswith(("password=", "pass=")) and fstype in ("cifs", "smb3"):
            secret["PASSWD"] = option.partition("=")[2]  # mount.cifs reads it there, and other users cannot
            opts = Options(each for each in opts if each != option)
    host.secrets.add(secret)
    flags = [*(["-o", str(opts)] if opts and opts != DEFAULTS else []), *(["-t", fstype] if fstype else [])]
    host.run(["mount", *flags, "--", *([device] if device else []), name], user=user, env=secret)
    return True


def remount(
    host: Host,
    name: AbsPath,
    device: str,
    mkmnt: bool = False,
    fstype: str = "",
    opts: Options = DEFAULTS,
    user: str | None = None,
) -> bool:
    """Give a mount new options, or mount it if it is not mounted.

    Example: /srv /dev/sdb1 opts=ro
    """
    if is_mounted(host, name):
        opts = Options(["remount", *(option for option in opts if option != "remount")])
    return mount(host, name, device, mkmnt, fstype, opts, user)


def umount(
    host: Host, name: str, device: str | None = None, user: str | None = None, *, lazy: bool = False
) -> bool | str:
    """Unmount a place.

    device: Unmount this device instead.
    lazy: Detach it now, even if it is busy.
    Example: /srv
    """
    if not is_mounted(host, name):
        return f"{name} does not have anything mounted"
    host.run(["umount", *(["-l"] if lazy else []), "--", device or name], user=user)
    return True


def swaps(host: Host) -> dict[str, dict[str, str]]:
    """Return the swap space in use, with sizes in KiB."""
    rows = (line.split() for line in (host.files.text("/proc/swaps") or "").splitlines()[1:])
    return {table.unescape(row[0]): dict(zip(("type", "size", "used", "priority"), row[1:])) for row in rows}


def swapon(host: Host, name: str, priority: int | None = None) -> dict[str, Any]:
    """Begin to swap to a device or file.

    Example: /swapfile
    """
    path = mounts.device_path(host, name) or name
    if new := path not in swaps(host):
        host.run(["swapon", *([] if priority is None else ["-p", str(priority)]), "--", path])
    return {"stats": swaps(host).get(path, {}), "new": new}


def swapoff(host: Host, name: str) -> bool | None:
    """Stop swapping to a device or file. Return None if it was not in use.

    Example: /swapfile
    """
    path = mounts.device_path(host, name) or name
    if path not in swaps(host):
        return None
    host.run(["swapoff", "--", path])
    return True
