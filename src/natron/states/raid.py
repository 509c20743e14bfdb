"""Linux's software RAID."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.storage import devices as disks
from natron.drivers.storage import raid
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import assumed, change
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, level: str, devices: list[str], force: bool = False, **options: Data) -> Plan:
    """Keep an array, and its line in mdadm.conf. Devices that are an array's members are assembled, not overwritten.

    Other arguments are options of mdadm for a new array.

    level: An array of another level is an error, and is not reshaped.
    devices: Its members; a blank one is added to an array that exists. The word `missing` leaves a place empty.
    force: Take a device even if it holds a file system, a partition table or the like, which is lost.
    Example: {name: /dev/md0, level: 1, devices: [/dev/sdb, /dev/sdc]}
    """
    real = [device for device in devices if device != "missing"]
    if not ((yield from installed(host, "mdadm")) and (yield from disks.existing(host, *real))):
        yield assumed(f"make the array {name}")
        return
    running = raid.array(host, name)
    inside = set(map(host.files.resolve, raid.members(running)))
    outside = {device: raid.examine(host, device) for device in real if host.files.resolve(device) not in inside}
    known = [facts for facts in (running, *outside.values()) if "MD_UUID" in facts]
    if len({facts["MD_UUID"] for facts in known}) > 1:
        raise Error(f"the devices of {name} belong to different arrays")
    if known and (found := known[0].get("MD_LEVEL", "inactive")) != raid.level_name(level):
        raise Error(f"{name} is {found}, and not {raid.level_name(level)}")
    blank = [device for device, facts in outside.items() if "MD_UUID" not in facts]
    if not force:
        disks.refuse_occupied(host, *blank)
    if not known:
        create = partial(raid.create, host, name, level, devices, force=force, **options)
        yield change(f"make the array {name}", create, {name: "Created"}, predicted={})
    elif not running:
        assemble = partial(raid.assemble, host, name, [device for device in outside if device not in blank], run=True)
        yield change(f"assemble the array {name}", assemble, {name: "Assembled"}, predicted={})
    for device in outside if running else blank if known else ():
        yield change(
            f"add {device} to {name}", partial(raid.add, host, name, device, force), {device: "Added"}, predicted={}
        )
    if not running:
        yield change(f"list {name} in mdadm.conf", partial(raid.save_config, host), {})


def absent(host: Host, name: str) -> Plan:
    """Destroy an array: stop it, and erase its members' superblocks. One that is in use is refused.

    Example: {name: /dev/md0}
    """
    if host.which("mdadm") and raid.array(host, name):
        yield change(f"destroy the array {name}", partial(raid.destroy, host, name), {name: "Destroyed"}, predicted={})
