"""Block devices."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.storage import devices
from natron.host import Host
from natron.plan import Plan, Undo
from natron.states.file.steps import assumed, change
from natron.util.data import Data

__all__ = ["formatted", "tuned"]


def formatted(
    host: Host,
    name: str,
    *,
    fs_type: str = "ext4",
    force: bool = False,
    inode_size: int | None = None,
    lazy_itable_init: int | None = None,
    fat: int | None = None,
) -> Plan:
    """Keep a file system of this type on a device or an image.

    force: Even if it holds another file system, a partition table or the like, which is lost.
    inode_size, lazy_itable_init, fat: As for `disk.format`.
    Example: {name: /dev/data/logs, fs_type: xfs}
    """
    summary = f"format {name} as {fs_type}"
    if not (yield from devices.existing(host, name)):
        yield assumed(summary)
    elif not devices.has_file_system(host, name, fs_type):
        if not force:
            devices.refuse_occupied(host, name)
        yield from installed(host, devices.maker(fs_type))
        old = ", ".join(devices.signatures(host, name))
        act = partial(devices.format_, host, name, fs_type, inode_size, lazy_itable_init, fat, force)
        yield change(f"{summary}, over its {old}" if old else summary, act, {"old": old, "new": fs_type}, predicted={})


def tuned(host: Host, name: str, **settings: Data) -> Plan:
    """Keep a device's `read-ahead` and `filesystem-read-ahead`, in sectors, and `read-only` or `read-write`.

    Example: {name: /dev/sdb, read-ahead: 1024}
    """
    wanted = devices.wanted_settings(settings)
    if not (yield from devices.existing(host, name)):
        yield assumed(f"tune {name}")
        return
    for key, new in wanted.items():
        if (old := type(new)(devices.setting(host, name, key))) != new:
            act = partial(devices.set_setting, host, name, key, new)
            back = Undo(name, key, "blockdev.tuned", arguments={key: old})
            yield change(
                f"set {key} of {name} to {new}", act, {key: f"Changed from {old} to {new}"}, predicted={}, undo=back
            )
