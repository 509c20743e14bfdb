"""Disks and how full they are."""

from __future__ import annotations

import re
import sys

from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["blkid", "format_", "fstype", "inodeusage", "percent", "resize2fs", "usage", "wipe"]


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


def format_(host: Host, device: str, fs_type: str = "ext4", inode_size: int | None = None, force: bool = False) -> bool:
    """Make a file system.

    force: Even if the device has one.
    Example: /dev/sdb1 fs_type=xfs
    """
    if not force and (found := fstype(host, device)):
        raise Error(f"{device} has a file system, {found}", hint="force=True destroys it")
    is_ext = fs_type.startswith("ext")
    options = ["-F" if is_ext else "-f"] * (force and (is_ext or fs_type in ("xfs", "btrfs")))
    if inode_size:
        options += ["-I", str(inode_size)] if is_ext else ["-i", f"size={inode_size}"]
    host.run([f"mkfs.{fs_type}", *options, "--", device])
    return True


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
