"""Mounts, swap and fstab, on Linux."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from natron.drivers import mounts
from natron.drivers.files.documents import Document
from natron.drivers.files.paths import AbsPath
from natron.drivers.mounts import fstab
from natron.drivers.mounts import operations as functions
from natron.drivers.mounts.fstab import Entry
from natron.drivers.mounts.operations import DEFAULTS, FSTAB, Options
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change, plan_rewrite
from natron.util.data import Data

__all__ = ["fstab_absent", "fstab_present", "mounted", "swap", "unmounted"]

_CANNOT_REMOUNT = ("nfs", "cifs", "smb", "fuse", "cvfs")


class Tolerance(NamedTuple):
    """
    device_name_regex: Patterns for devices that will do as well, if they are mounted there already.
    hidden_opts, extra_mount_invisible_options: Options that never call for a remount.
    extra_mount_invisible_keys: The same, by the part before the `=`.
    extra_mount_ignore_fs_keys: Such keys for each type of file system.
    extra_mount_translate_options: What the kernel shows for an option.
    """

    device_name_regex: list[str] | None = None
    hidden_opts: Options | None = None
    extra_mount_invisible_options: Options | None = None
    extra_mount_invisible_keys: Options | None = None
    extra_mount_ignore_fs_keys: Data = None
    extra_mount_translate_options: Data = None

    def accepts(self, device: str) -> bool:
        return any(re.match(pattern, device) for pattern in self.device_name_regex or ())

    def checked(self, options: Options, fstype: str) -> list[str]:
        hidden = {*(self.hidden_opts or ()), *(self.extra_mount_invisible_options or ())}
        keys = {*(self.extra_mount_invisible_keys or ()), *(self.extra_mount_ignore_fs_keys or {}).get(fstype, ())}
        kept = [option for option in options if option not in hidden and option.partition("=")[0] not in keys]
        return [(self.extra_mount_translate_options or {}).get(option, option) for option in kept]


def mounted(
    host: Host,
    name: AbsPath,
    *,
    device: str,
    fstype: str,
    mkmnt: bool = False,
    opts: Options = DEFAULTS,
    dump: int = 0,
    pass_num: int = 0,
    config: str = FSTAB,
    persist: bool = True,
    mount: bool = True,
    user: str | None = None,
    match_on: list[str] | None = None,
    tolerance: Tolerance,
    triggered: bool = False,
) -> Plan:
    """Keep a device mounted at the place `name`, and in fstab. A watched change remounts it.

    mkmnt: Make the mount point.
    persist: Keep the entry in fstab.
    mount: False keeps only the entry.
    match_on: The fields by which an old entry is known: device, name, fstype, opts, dump, pass_num; or auto.
    Example: {name: /srv, device: LABEL=data, fstype: ext4, opts: [noatime], mkmnt: true}
    """
    entry, match_on = Entry(device, name, fstype, str(opts), str(dump), str(pass_num)), match_on or ["auto"]
    if mount:
        old = fstab.matches(Document.load(host, config).text, entry, match_on) if persist else [entry]
        recorded = tolerance.checked(Options.parse([each.opts for each in old]), fstype)
        yield from _plan_mount(host, entry, mkmnt, user, tolerance, recorded, triggered)
    elif mkmnt and not host.files.exists(name):
        yield change(f"create {name}", partial(host.files.make_folders, name), {"mkmnt": name}, name, predicted={})
    if persist:
        yield from _plan_entry(host, config, entry, match_on, changed="update")


def _plan_mount(
    host: Host, entry: Entry, mkmnt: bool, user: str | None, tolerance: Tolerance, recorded: list[str], triggered: bool
) -> Plan:
    name, device, options = entry.name, entry.device, Options.parse(entry.opts)
    place = host.files.resolve(name)
    present = mounts.active(host).get(place)
    arguments = (host, AbsPath(name), device, mkmnt, entry.fstype, options, user)
    mount = partial(functions.mount, *arguments)
    unmount = partial(functions.umount, host, name, user=user)
    if present and (tolerance.accepts(present.device) or mounts.is_from(host, place, present, device, options)):
        lacking = mounts.lacking(present, tolerance.checked(options, entry.fstype), recorded)
        report = {"umount": f"Forced remount because options ({','.join(lacking)}) changed" if lacking else "remount"}
        if lacking and present.fstype.startswith(_CANNOT_REMOUNT):
            yield change(f"unmount {name} for the sake of {','.join(lacking)}", unmount, report, predicted={})
            yield change(f"mount {device} at {name}", mount, {"mount": True}, predicted={})
        elif lacking or triggered:
            yield change(f"remount {name}", partial(functions.remount, *arguments), report, predicted={})
        return
    if mounts.is_local(device) and not entry.fstype.startswith("fuse") and not mounts.device_path(host, device):
        yield Missing(f"the device {device}", hint="require the state that makes it")
    if present:
        report = {"umount": f"Forced unmount because devices don't match. Wanted: {device}, current: {present.device}"}
        yield change(f"unmount {present.device} from {name}", unmount, report, predicted={})
    elif not mkmnt and not host.files.exists(name):
        yield Missing(f"the mount point {name}", hint="set `mkmnt: True`")
    yield change(f"mount {device} at {name}", mount, {"mount": True}, predicted={})


def _plan_entry(
    host: Host, config: str, entry: Entry, match_on: list[str], *, changed: str, keep: bool = False
) -> Plan:
    document = Document.load(host, config)
    text, outcome = fstab.with_entry(document.text, entry, match_on, keep=keep)
    yield from plan_rewrite(host, document, text, {"persist": "new" if outcome == "new" else changed}, predicted={})


def _plan_no_entry(host: Host, config: str, name: str, device: str | None, word: str) -> Plan:
    document = Document.load(host, config)
    yield from plan_rewrite(host, document, fstab.without(document.text, name, device), {"persist": word}, predicted={})


def unmounted(
    host: Host,
    name: AbsPath,
    *,
    device: str | None = None,
    config: str = FSTAB,
    persist: bool = False,
    user: str | None = None,
) -> Plan:
    """Keep a place unmounted.

    device: Only if this is what is mounted there.
    persist: Take it out of fstab too.
    Example: {name: /mnt/old, persist: true}
    """
    place = host.files.resolve(name)
    present = mounts.active(host).get(place)
    how = ["bind"] if device and device.startswith("/") and device != name and host.files.is_dir(device) else []
    if present and (not device or mounts.is_from(host, place, present, device, how)):
        unmount = partial(functions.umount, host, name, user=user)
        yield change(f"unmount {name}", unmount, {"umount": True}, predicted={})
    if persist:
        yield from _plan_no_entry(host, config, name, device, "purged")


def swap(host: Host, name: str, *, persist: bool = True, config: str = FSTAB) -> Plan:
    """Keep swapping to a device or file, which mkswap has prepared.

    persist: Keep an entry in fstab.
    Example: {name: /swapfile}
    """
    path = mounts.device_path(host, name)
    if path is None:
        yield Missing(f"the swap space {name}", hint="require the state that makes it")
    if path not in functions.swaps(host):
        yield change(f"swap to {name}", partial(functions.swapon, host, name), {"swap": name}, predicted={})
    if persist:
        listed = [entry.device for entry in fstab.entries(Document.load(host, config).text) if entry.fstype == "swap"]
        if name not in listed and not (path and any(mounts.device_path(host, each) == path for each in listed)):
            yield from _plan_entry(host, config, Entry(name, "none", "swap"), ["device"], changed="update")


def fstab_present(
    host: Host,
    name: str,
    *,
    fs_file: str,
    fs_vfstype: str,
    fs_mntops: Options = DEFAULTS,
    fs_freq: int = 0,
    fs_passno: int = 0,
    mount_by: str | None = None,
    config: str = FSTAB,
    mount: bool = True,
    match_on: list[str] | None = None,
    not_change: bool = False,
) -> Plan:
    """Keep an entry for the device `name` in fstab.

    fs_file: The mount point.
    mount_by: Write the device as its uuid, label, partuuid or partlabel.
    mount: Mount it when the entry is written, unless something is mounted there.
    not_change: Leave an old entry as it is.
    Example: {name: /dev/sdb1, fs_file: /srv, fs_vfstype: ext4, mount_by: uuid}
    """
    device = _spelt(host, name, mount_by)
    if device is None:
        yield Missing(f"the {mount_by} of {name}", hint="require the state that makes the file system")
    entry = Entry(device or name, fs_file, fs_vfstype, str(fs_mntops), str(fs_freq), str(fs_passno))
    steps = list(_plan_entry(host, config, entry, match_on or ["auto"], changed="change", keep=not_change))
    if steps and mount and fs_file.startswith("/") and not functions.is_mounted(host, fs_file):
        yield from _plan_mount(host, entry, True, None, Tolerance(), [], False)
    yield from steps


def fstab_absent(host: Host, name: str, *, fs_file: str, mount_by: str | None = None, config: str = FSTAB) -> Plan:
    """Keep the entry for the device `name` at the place `fs_file` out of fstab.

    mount_by: The device is written as its uuid, label, partuuid or partlabel.
    Example: {name: /dev/sdb1, fs_file: /srv}
    """
    device = _spelt(host, name, mount_by) or name
    if not device:
        raise Error("the device cannot be empty")
    yield from _plan_no_entry(host, config, fs_file, device, "removed")


def _spelt(host: Host, device: str, mount_by: str | None) -> str | None:
    if mount_by is None:
        return device
    if mount_by not in ("device", "uuid", "label", "partuuid", "partlabel"):
        raise Error(f"mount_by takes device, uuid, label, partuuid or partlabel, not {mount_by}")
    path = mounts.device_path(host, device)
    if path is None or mount_by == "device":
        return path
    value = mounts.tag(host, path, mount_by.upper())
    return value and f"{mount_by.upper()}={value}"
