"""Disks and how full they are."""

from __future__ import annotations

import re
import sys

from natron.drivers import mounts
from natron.drivers.storage import devices
from natron.drivers.storage.devices import format_
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["blkid", "dump", "format_", "fstype", "get_fstype_from_path", "inodeusage", "percent", "resize2fs"]
__all__ += ["tune", "usage", "wipe"]

_QUERIES = "ro sz ss pbsz iomin ioopt alignoff maxsect size size64 ra fra"


def usage(host: Host, args: str = "") -> dict[str, dict[str, str]]:
    """Return the use of each file system, in kilobytes.

    args: The letter a for all file systems, or l for local ones.
    """
    return _df(host, args, "-k", ("1K-blocks", "used", "available", "capacity"))


def inodeusage(host: Host, args: str = "") -> dict[str, dict[str, str]]:
    """Return the use of each file system's inodes."""
    if sys.platform != "linux":
        raise Error("this needs Linux's df")
    return _df(host, args, "-i", ("inodes", "used", "free", "use"))


def percent(host: Host, args: str | None = None) -> Data:
    """Return how full a mounted file system is, or each.

    Example: /
    """
    shares = {point: each["capacity"] for point, each in usage(host).items()}
    if args and args not in shares:
        raise Error(f"nothing is mounted at {args}")
    return shares[args] if args else shares


def blkid(host: Host, device: str | None = None, token: str | None = None) -> dict[str, dict[str, str]]:
    """Return the labels, IDs and types of block devices.

    Example: token=TYPE=ext4
    """
    words = ["--", device] if device else ["-t", token] if token else []
    printed = host.run(["blkid", *words], check=False).stdout  # Finding none is a failure to it.
    lines = [line.partition(": ") for line in printed.splitlines()]
    return {name: dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', rest)) for name, _, rest in lines}


def fstype(host: Host, device: str) -> str:
    """Return the type of a device's file system, or "" if it has none.

    Example: /dev/sda1
    """
    return blkid(host, device).get(device, {}).get("TYPE", "")


def get_fstype_from_path(host: Host, path: str) -> str:
    """Return the type of the file system that a path is on.

    Example: /var/log
    """
    mounted, real = mounts.active(host), f"{host.files.resolve(path)}/"
    return mounted[max((place for place in mounted if real.startswith(f"{place.rstrip('/')}/")), key=len)].fstype


def dump(host: Host, device: str, args: list[str] | None = None) -> dict[str, str]:
    """Return a block device's sizes and settings.

    args: Only these, such as getra.
    Example: /dev/sdb
    """
    keys = [f"get{query}" for query in _QUERIES.split() if not args or f"get{query}" in args]
    if unknown := set(args or ()).difference(keys):
        raise Error(f"{min(unknown)} is not something that blockdev tells")
    words = ["blockdev", *(f"--{key}" for key in keys), devices.checked(device)]
    return dict(zip(keys, host.run(words, harmless=True).stdout.split()))


def tune(host: Host, device: str, **settings: Data) -> dict[str, str]:
    """Change the settings that `blockdev.tuned` keeps, and return them.

    Example: /dev/sdb read-ahead=1024
    """
    wanted = devices.wanted_settings(settings)
    for key, value in wanted.items():
        devices.set_setting(host, device, key, value)
    return dump(host, device, [f"get{devices.TUNABLES[key]}" for key in wanted])


def resize2fs(host: Host, device: str) -> bool:
    """Grow an ext file system to fill its device.

    Example: /dev/sdb1
    """
    host.run(["resize2fs", "--", device])
    return True


def wipe(host: Host, device: str) -> bool:
    """Erase a device's file system and partition table signatures.

    Example: /dev/sdb1
    """
    host.run(["wipefs", "--all", "--", device])
    return True


def _df(host: Host, letters: str, unit: str, keys: tuple[str, ...]) -> dict[str, dict[str, str]]:
    if set(letters) - {"a", "l"}:
        raise Error(f"args: {letters} has letters other than a and l")
    flags = [f"-{letter}" for letter in letters]
    text = host.run(["df", "-P", unit, *flags], check=False).stdout  # One bad mount fails it.
    rows = re.findall(r"(?m)^(.+?) +([\d-]+) +([\d-]+) +([\d-]+) +(\d+%|-) +(/.*)$", text)
    return {row[5]: {"filesystem": row[0], **dict(zip(keys, row[1:]))} for row in rows}
