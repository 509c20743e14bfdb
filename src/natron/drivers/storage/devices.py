"""What a block device holds, and its settings."""

from __future__ import annotations

import re

from natron.drivers.prerequisites import Ready
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing

_KNOWN_AS = {"fat": "vfat", "msdos": "vfat"}  # mkfs has more names for some than blkid has
_COMMON = ("ext4", "xfs", "vfat", "swap")
TUNABLES = {"read-ahead": "ra", "filesystem-read-ahead": "fra", "read-only": "ro"}


def checked(device: str) -> str:
    if not device.startswith("/"):
        raise Error(f"{device!r} is not the path of a device")
    return device


def existing(host: Host, *devices: str) -> Ready:
    absent = [device for device in devices if not host.files.exists(checked(device))]
    for device in absent:
        yield Missing(f"the device {device}", hint="check its name, or require the state that makes it")
    return not absent


def signatures(host: Host, device: str) -> list[str]:
    """Return the file systems, partition tables and the like on a device. One that cannot be read is an error."""
    listing = host.run(["wipefs", "--no-act", "--noheadings", "--output=TYPE", "--", device], harmless=True)
    return sorted(set(listing.stdout.split()))


def refuse_occupied(host: Host, *devices: str) -> None:
    for device in devices:
        if found := signatures(host, device):
            raise Error(f"{device} holds data: {', '.join(found)}", hint="`force: true` destroys it")


def has_file_system(host: Host, device: str, fs_type: str) -> bool:
    """A type that cannot be recognised is an error, since each run would then format the device again."""
    kind = _KNOWN_AS.get(fs_type, fs_type)
    if kind not in _COMMON and kind not in host.run(["blkid", "-k"], harmless=True).stdout.split():
        raise Error(f"{fs_type} is not a type of file system that blkid knows", hint="`blkid -k` lists them")
    return kind in signatures(host, device)


def maker(fs_type: str) -> str:
    if not re.fullmatch(r"\w+", fs_type):
        raise Error(f"{fs_type!r} is not a type of file system")
    return "mkswap" if fs_type == "swap" else f"mkfs.{fs_type}"


def format_(
    host: Host,
    device: str,
    fs_type: str = "ext4",
    inode_size: int | None = None,
    lazy_itable_init: int | None = None,
    fat: int | None = None,
    force: bool = False,
) -> bool:
    """Make a file system.

    lazy_itable_init: For ext4, 1 leaves the tables of inodes for the kernel to fill, and 0 fills them now.
    fat: For vfat, the size of its table: 12, 16 or 32.
    force: Even if the device has a file system, a partition table or the like.
    Example: /dev/sdb1 fs_type=xfs
    """
    if not force:
        refuse_occupied(host, device)
    is_ext = fs_type.startswith("ext")
    options = ["-F" if is_ext else "-f"] * (force and (is_ext or fs_type in ("xfs", "btrfs")))
    if inode_size:
        options += ["-I", str(inode_size)] if is_ext else ["-i", f"size={inode_size}"]
    if lazy_itable_init is not None:
        if not is_ext:
            raise Error("lazy_itable_init is for ext file systems")
        options += ["-E", f"lazy_itable_init={lazy_itable_init}"]
    if fat:
        if _KNOWN_AS.get(fs_type, fs_type) != "vfat":
            raise Error("fat is for FAT file systems")
        options += ["-F", str(fat)]
    host.run([maker(fs_type), *options, "--", device])
    return True


def setting(host: Host, device: str, key: str) -> int:
    return int(host.run(["blockdev", f"--get{TUNABLES[key]}", checked(device)], harmless=True).stdout)


def set_setting(host: Host, device: str, key: str, value: int) -> None:
    words = ["--setro" if value else "--setrw"] if key == "read-only" else [f"--set{TUNABLES[key]}", str(value)]
    host.run(["blockdev", *words, checked(device)])


def wanted_settings(written: dict[str, object]) -> dict[str, int]:
    from natron.arguments.values import flag, whole

    wanted: dict[str, int] = {}
    for key, value in written.items():
        key = key.replace("_", "-")
        if key in ("read-only", "read-write"):
            locked = flag(value) == (key == "read-only")
            if wanted.setdefault("read-only", locked) != locked:
                raise Error("read-only and read-write contradict each other")
        elif key in TUNABLES:
            wanted[key] = whole(value) // 8 * 8  # the kernel keeps whole pages
        else:
            raise Error(f"{key} is not a setting of a device", hint=f"use {', '.join(TUNABLES)} or read-write")
    return wanted
