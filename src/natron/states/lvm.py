"""LVM's physical volumes, volume groups and logical volumes."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.storage import devices as disks
from natron.drivers.storage import lvm
from natron.drivers.words import listed
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Note, Plan
from natron.states.file.steps import assumed, change
from natron.util.data import Data

__all__ = ["lv_absent", "lv_present", "pv_absent", "pv_present", "vg_absent", "vg_present"]


def pv_present(host: Host, name: str, *, force: bool = False, **options: Data) -> Plan:
    """Keep a device a physical volume. Other arguments are options of pvcreate.

    force: Even if it holds a file system, a partition table or the like, which is lost.
    Example: {name: /dev/sdb}
    """
    summary = f"make {name} a physical volume"
    if not ((yield from installed(host, "lvm")) and (yield from disks.existing(host, name))):
        yield assumed(summary)
    elif host.files.resolve(name) not in lvm.physical(host):
        if not force:
            disks.refuse_occupied(host, name)
        yield change(
            summary, partial(lvm.pvcreate, host, [name], force=force, **options), {"created": True}, predicted={}
        )


def pv_absent(host: Host, name: str) -> Plan:
    """Keep a device from being a physical volume. One that is in a group is refused.

    Example: {name: /dev/sdb}
    """
    group = lvm.physical(host).get(host.files.resolve(disks.checked(name))) if host.which("lvm") else None
    if group:
        yield _obstacle(host, f"{name} is in the volume group {group}", "remove the group first")
    if group is not None:
        yield change(
            f"remove the physical volume {name}", partial(lvm.pvremove, host, [name]), {"removed": True}, predicted={}
        )


def vg_present(
    host: Host, name: str, *, devices: list[str] | None = None, force: bool = False, **options: Data
) -> Plan:
    """Keep a volume group. Other arguments are options of vgcreate.

    devices: Those that it has at least; none is ever taken out.
    force: Take a device even if it holds a file system, a partition table or the like, which is lost.
    Example: {name: data, devices: [/dev/sdb, /dev/sdc]}
    """
    wanted = listed(devices)
    if not ((yield from installed(host, "lvm")) and (yield from disks.existing(host, *wanted))):
        yield assumed(f"make the volume group {name}")
        return
    have = lvm.physical(host)
    new = [device for device in wanted if have.get(host.files.resolve(device)) != name]
    for device in new:
        if other := have.get(host.files.resolve(device)):
            raise Error(f"{device} is in the volume group {other}")
        if other is None and not force:
            disks.refuse_occupied(host, device)
    if name not in lvm.groups(host):
        if not new:
            raise Error(f"the volume group {name} cannot be made without devices")
        create = partial(lvm.vgcreate, host, name, new, force, **options)
        yield Change(f"make the volume group {name}", lambda: {"created": create()}, {})
    elif new:
        report = dict.fromkeys(new, f"added to {name}")
        yield change(
            f"add {', '.join(new)} to {name}", partial(lvm.vgextend, host, name, new, force), report, predicted={}
        )


def vg_absent(host: Host, name: str, *, force: bool = False) -> Plan:
    """Remove a volume group.

    force: Even if it has logical volumes, which are lost.
    Example: {name: data}
    """
    if host.which("lvm") and name in lvm.groups(host):
        if not force and (held := lvm.volumes(host, name)):
            yield _obstacle(host, f"{name} holds the volumes {', '.join(held)}", "`force: true` destroys them")
        yield Change(f"remove the volume group {name}", lambda: {"removed": lvm.vgremove(host, name, force)}, {})


def lv_present(
    host: Host,
    name: str,
    *,
    vgname: str,
    size: str | None = None,
    extents: str | None = None,
    snapshot: str | None = None,
    pv: list[str] | None = None,
    thinvolume: bool = False,
    thinpool: bool = False,
    force: bool = False,
    resizefs: bool = False,
    **options: Data,
) -> Plan:
    """Keep a logical volume, and its size. Other arguments are options of lvcreate.

    vgname: Its group; for a thin volume, GROUP/POOL.
    size: In megabytes, or with a unit, as in 10G.
    extents: In place of `size`. A share, such as 100%FREE, counts only when the volume is made.
    snapshot: The name of a snapshot to keep of the volume `name`. It is not resized.
    pv: The physical volumes to make it on.
    force: Let it shrink, and wipe what an earlier volume left in the place of a new one.
    resizefs: Resize its file system with it. A volume that holds data shrinks only with this.
    Example: {name: logs, vgname: data, size: 10G}
    """
    if size and extents:
        raise Error("only one of size and extents may be given")
    wanted = lvm.in_bytes(size) if size else None
    name, origin = (snapshot, name) if snapshot else (name, None)
    group, have = vgname.partition("/")[0], None
    if (yield from installed(host, "lvm")):
        have = lvm.volumes(host, group).get(name)
        if not have and group not in lvm.groups(host):
            yield Missing(f"the volume group {group}", hint="require the state that makes it")
    if not have:
        if not (size or extents or origin):
            raise Error(f"the logical volume {name} needs a size or extents")
        amount = f"{wanted + -wanted % 512}b" if wanted else None
        create = partial(lvm.lvcreate, host, name, vgname, amount, extents, origin, pv, thinvolume, thinpool, force)
        yield Change(f"make the logical volume {group}/{name}", lambda: {"created": create(**options)}, {})
    elif not origin and (wanted := int(extents) * have.extent if extents and extents.isdecimal() else wanted):
        yield from _plan_size(host, have, wanted, force=force, resizefs=resizefs)


def _plan_size(host: Host, volume: lvm.Volume, wanted: int, *, force: bool, resizefs: bool) -> Plan:
    if wanted <= volume.size <= (wanted := volume.rounded(wanted)):
        return
    sizes = f"from {volume.size >> 20} to {wanted >> 20} MiB"
    if shrinks := wanted < volume.size:
        if not force:
            raise Error(f"{volume.path} would shrink {sizes}", hint="correct the size, or set `force` and `resizefs`")
        if not resizefs and (found := disks.signatures(host, volume.path)):
            raise Error(f"to shrink {volume.path} would damage its {', '.join(found)}", hint="set `resizefs: true`")
    resize = partial(lvm.lvresize, host, f"{wanted}b", volume.path, force=shrinks, resizefs=resizefs)
    yield Change(f"{'shrink' if shrinks else 'grow'} {volume.path} {sizes}", lambda: {"resized": resize()}, {})


def lv_absent(host: Host, name: str, *, vgname: str, force: bool = False) -> Plan:
    """Remove a logical volume, and what it holds.

    force: Even if it has snapshots or thin volumes, which are lost.
    Example: {name: logs, vgname: data}
    """
    group = vgname.partition("/")[0]
    if host.which("lvm") and name in lvm.volumes(host, group):
        if not force and (others := lvm.dependents(host, group, name)):
            yield _obstacle(host, f"{', '.join(others)} would go with {name}", "`force: true` destroys them")
        remove = partial(lvm.lvremove, host, name, group)
        yield Change(f"remove the logical volume {group}/{name}", lambda: {"removed": remove()}, {})


def _obstacle(host: Host, reason: str, hint: str) -> Note:
    """Fail, unless this is a dry run in which an earlier state may clear the way."""
    if not host.current.unsettled:
        raise Error(reason, hint=hint)
    return Note(f"This fails if it is still so that {reason}")
