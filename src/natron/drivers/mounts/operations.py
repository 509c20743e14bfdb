"""mount, umount and swapon."""

from __future__ import annotations

from natron.arguments.command_line import parted
from natron.arguments.values import items
from natron.drivers import mounts
from natron.drivers.files.paths import AbsPath
from natron.drivers.mounts import fstab as table
from natron.host import Host
from natron.util.data import Data

FSTAB = "/etc/fstab"


class Options(tuple[str, ...]):
    """Mount options: a list, or text with commas."""

    @classmethod
    def parse(cls, value: Data) -> Options:
        return cls(parted(items(value or [])) or ["defaults"])

    def __str__(self) -> str:
        return ",".join(self)


DEFAULTS = Options(["defaults"])


def is_mounted(host: Host, name: str) -> bool:
    """Tell whether something is mounted at a place.

    Example: /srv
    """
    return host.files.resolve(name) in mounts.active(host)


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


def swapon(host: Host, name: str, priority: int | None = None) -> dict[str, Data]:
    """Begin to swap to a device or file.

    Example: /swapfile
    """
    path = mounts.device_path(host, name) or name
    if new := path not in swaps(host):
        host.run(["swapon", *([] if priority is None else ["-p", str(priority)]), "--", path])
    return {"stats": swaps(host).get(path, {}), "new": new}
