"""LVM's physical volumes, volume groups and logical volumes."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import NamedTuple

from natron.drivers.storage.devices import checked, refuse_occupied
from natron.drivers.words import listed, long_options, operand
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

Display = dict[str, dict[str, str]]
_UNITS: dict[str, int] = {"b": 1, "s": 512, **{letter: 1024**power for power, letter in enumerate("kmgtpe", 1)}}
_PHYSICAL = """Physical Volume Device, Volume Group Name, Physical Volume Size (kB), Internal Physical Volume Number,
    Physical Volume Status, Physical Volume (not) Allocatable, Current Logical Volumes Here, Physical Extent Size (kB),
    Total Physical Extents, Free Physical Extents, Allocated Physical Extents"""
_GROUP = """Volume Group Name, Volume Group Access, Volume Group Status, Internal Volume Group Number,
    Maximum Logical Volumes, Current Logical Volumes, Open Logical Volumes, Maximum Logical Volume Size,
    Maximum Physical Volumes, Current Physical Volumes, Actual Physical Volumes, Volume Group Size (kB),
    Physical Extent Size (kB), Total Physical Extents, Allocated Physical Extents, Free Physical Extents, UUID"""
_LOGICAL = """Logical Volume Name, Volume Group Name, Logical Volume Access, Logical Volume Status,
    Internal Logical Volume Number, Open Logical Volumes, Logical Volume Size, Current Logical Extents Associated,
    Allocated Logical Extents, Allocation Policy, Read Ahead Sectors, Major Device Number, Minor Device Number"""


class Volume(NamedTuple):
    group: str
    name: str
    size: int  # in bytes, as is the next
    extent: int
    stripes: int
    origin: str  # of a snapshot
    pool: str  # of a thin volume

    @property
    def path(self) -> str:
        return f"/dev/{self.group}/{self.name}"

    def rounded(self, size: int) -> int:
        """Return the size that LVM would give it for this wish."""
        step = self.extent * max(self.stripes, 1)
        return -(-size // step) * step


def in_bytes(size: str) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgtpe])i?b?|([bs]))?", size.lower())):
        raise Error(f"{size!r} is not a size", hint="write one such as 512M or 10G; a share is for `extents`")
    return math.ceil(Fraction(found[1]) * _UNITS[found[2] or found[3] or "m"])


def _run(host: Host, *words: str) -> str:
    return host.run(["lvm", *words]).stdout.strip()


def _report(host: Host, command: str, fields: str) -> list[list[str]]:
    words = ["lvm", command, "--noheadings", "--separator=|", "--units=b", "--nosuffix", f"--options={fields}"]
    return [line.strip().split("|") for line in host.run(words, harmless=True).stdout.splitlines() if line.strip()]


def physical(host: Host) -> dict[str, str]:
    """Return the group of each physical volume, by its real path; "" if it is in none."""
    return {host.files.resolve(device): group for device, group in _report(host, "pvs", "pv_name,vg_name")}


def groups(host: Host) -> list[str]:
    return [name for (name,) in _report(host, "vgs", "vg_name")]


def volumes(host: Host, group: str) -> dict[str, Volume]:
    rows = _report(host, "lvs", "vg_name,lv_name,lv_size,vg_extent_size,data_stripes,origin,pool_lv")
    return {
        name: Volume(group, name, int(size), int(extent), int(stripes or 1), origin, pool)
        for within, name, size, extent, stripes, origin, pool in rows
        if within == group
    }


def dependents(host: Host, group: str, name: str) -> list[str]:
    """Return the volumes that would go with this one. A thin snapshot outlives its origin."""
    return [each.name for each in volumes(host, group).values() if (each.pool or each.origin) == name]


def _display(host: Host, command: str, name: str, titles: str) -> Display:
    done = host.run(["lvm", command, "--colon", *([operand(name)] if name else [])], check=not name, harmless=True)
    keys = [title.strip() for title in titles.split(",")]
    rows = (line.strip().split(":") for line in done.stdout.splitlines())
    return {row[0]: dict(zip(keys, row)) for row in rows if len(row) >= len(keys)}


def _devices(devices: list[str]) -> list[str]:
    if not (paths := [checked(device) for device in listed(devices)]):
        raise Error("no device is given")
    return paths


def _amount(size: str | None, extents: str | None, option: str = "size") -> list[str]:
    if size and extents:
        raise Error("only one of size and extents may be given")
    return [f"--{option}={size}"] if size else [f"--extents={extents}"] if extents else []


def version(host: Host) -> str:
    """Return LVM's version."""
    return fullversion(host)["LVM version"]


def fullversion(host: Host) -> dict[str, str]:
    """Return the versions of LVM, its library and the kernel's driver."""
    return dict(re.findall(r"(?m)^\s*([^:\n]+):\s*(.*)", host.run(["lvm", "version"], harmless=True).stdout))


def pvdisplay(host: Host, pvname: str = "", real: bool = False, quiet: bool = False) -> Display:
    """Describe a physical volume, or each.

    real: Name each by its real path too.
    quiet: Makes no difference, as an absent volume is never logged.
    """
    found = _display(host, "pvdisplay", pvname, _PHYSICAL)
    for device, facts in found.items() if real else ():
        facts["Real Physical Volume Device"] = host.files.resolve(device)
    return found


def vgdisplay(host: Host, vgname: str = "", quiet: bool = False) -> Display:
    """Describe a volume group, or each."""
    return _display(host, "vgdisplay", vgname, _GROUP)


def lvdisplay(host: Host, lvname: str = "", quiet: bool = False) -> Display:
    """Describe a logical volume, or each.

    Example: /dev/data/logs
    """
    return _display(host, "lvdisplay", lvname, _LOGICAL)


def pvcreate(host: Host, /, devices: list[str], override: bool = True, force: bool = False, **options: Data) -> bool:
    """Make physical volumes. Other arguments are options of pvcreate.

    override: Pass over a device that is one already.
    force: Even on a device that holds data.
    Example: /dev/sdb1,/dev/sdb2
    """
    have = physical(host)
    new = [device for device in _devices(devices) if host.files.resolve(device) not in have]
    if not override and new != _devices(devices):
        raise Error("a device is a physical volume already")
    if not force:
        refuse_occupied(host, *new)
    if new:
        _run(host, "pvcreate", *["--yes"] * force, *long_options(options), *new)
    return True


def pvremove(host: Host, devices: list[str], override: bool = True, force: bool = True) -> bool:
    """Remove physical volumes. One that is in a group is refused, whatever `force` says.

    override: Pass over a device that is none.
    Example: /dev/sdb1
    """
    return _on_physical(host, "pvremove", devices, override, force)


def pvresize(host: Host, devices: list[str], override: bool = True, force: bool = True) -> bool:
    """Fit physical volumes to their devices.

    override: Pass over a device that is none.
    Example: /dev/sdb1
    """
    return _on_physical(host, "pvresize", devices, override, force)


def vgcreate(host: Host, /, vgname: str, devices: list[str], force: bool = False, **options: Data) -> dict[str, Data]:
    """Make a volume group. Other arguments are options of vgcreate.

    force: Even on a device that holds data.
    Example: data /dev/sdb1,/dev/sdb2
    """
    said = _run(host, "vgcreate", *["--yes"] * force, *long_options(options), operand(vgname), *_devices(devices))
    return {**vgdisplay(host, vgname), "Output from vgcreate": said}


def vgextend(host: Host, vgname: str, devices: list[str], force: bool = False) -> dict[str, str]:
    """Add devices to a volume group.

    force: Even those that hold data.
    Example: data /dev/sdc1
    """
    return {"Output from vgextend": _run(host, "vgextend", *["--yes"] * force, operand(vgname), *_devices(devices))}


def vgremove(host: Host, vgname: str, force: bool = False) -> str:
    """Remove a volume group.

    force: With its logical volumes.
    Example: data
    """
    if not force and (held := volumes(host, vgname)):
        raise Error(f"{vgname} holds the volumes {', '.join(held)}", hint="`force: true` destroys them")
    return _run(host, "vgremove", *["--force"] * force, operand(vgname))


def lvcreate(
    host: Host,
    /,
    lvname: str,
    vgname: str,
    size: str | None = None,
    extents: str | None = None,
    snapshot: str | None = None,
    pv: list[str] | None = None,
    thinvolume: bool = False,
    thinpool: bool = False,
    force: bool = False,
    **options: Data,
) -> dict[str, Data]:
    """Make a logical volume. Other arguments are options of lvcreate.

    vgname: The group; for a thin volume, GROUP/POOL.
    snapshot: The volume that it is a snapshot of.
    pv: The physical volumes to put it on.
    force: Answer yes, as to wiping what an earlier volume left there.
    Example: logs data size=10G
    """
    if thinvolume and thinpool:
        raise Error("only one of thinvolume and thinpool may be given")
    words = [f"--name={lvname}", *["--yes"] * force, *long_options(options)]
    words += _amount(size, extents, "virtualsize" if thinvolume else "size")
    words += ["--snapshot"] if snapshot else ["--thin"] if thinvolume else ["--type=thin-pool"] * thinpool
    place = f"{vgname}/{snapshot}" if snapshot else vgname
    said = _run(host, "lvcreate", *words, operand(place), *map(checked, listed(pv)))
    return {**lvdisplay(host, f"{vgname.partition('/')[0]}/{lvname}"), "Output from lvcreate": said}


def lvremove(host: Host, lvname: str, vgname: str, force: bool = True) -> str:
    """Remove a logical volume, and what it holds.

    force: Even if it is active. One that is in use is always refused.
    Example: logs data
    """
    return _run(host, "lvremove", *["--force"] * force, f"{operand(vgname)}/{operand(lvname)}")


def lvresize(
    host: Host,
    size: str | None = None,
    lvpath: str = "",
    extents: str | None = None,
    force: bool = False,
    resizefs: bool = False,
) -> dict[str, str]:
    """Give a logical volume another size.

    force: Even a smaller one.
    resizefs: Resize its file system too.
    Example: +12M /dev/data/logs
    """
    words = [*_amount(size, extents), *["--force", "--yes"] * force, *["--resizefs"] * resizefs]
    # lvresize asks before it shrinks, but not about an inactive volume.
    return {"Output from lvresize": _run(host, "lvresize" if force else "lvextend", *words, operand(lvpath))}


def lvextend(
    host: Host,
    size: str | None = None,
    lvpath: str = "",
    extents: str | None = None,
    force: bool = False,
    resizefs: bool = False,
) -> dict[str, str]:
    """Make a logical volume larger.

    resizefs: Grow its file system too.
    Example: +12M /dev/data/logs
    """
    words = [*_amount(size, extents), *["--yes"] * force, *["--resizefs"] * resizefs]
    return {"Output from lvextend": _run(host, "lvextend", *words, operand(lvpath))}


def _on_physical(host: Host, program: str, devices: list[str], override: bool, force: bool) -> bool:
    have = physical(host)
    if chosen := [device for device in _devices(devices) if not override or host.files.resolve(device) in have]:
        _run(host, program, *["--yes"] * force, *chosen)
    return True
