"""Linux's software RAID, through mdadm."""

from __future__ import annotations

import os
import re
import shlex

from natron.drivers.files.documents import Document
from natron.drivers.settings import with_line
from natron.drivers.storage.devices import checked, refuse_occupied
from natron.drivers.words import long_options
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_LEVELS = {"stripe": "raid0", "mirror": "raid1", "mp": "multipath"}


def level_name(level: str) -> str:
    return f"raid{level}" if level.isdecimal() else _LEVELS.get(level, level)


def _exported(host: Host, mode: str, device: str) -> dict[str, str]:
    done = host.run(["mdadm", mode, "--export", checked(device)], check=False, harmless=True)
    return {} if done.retcode else dict(re.findall(r"(?m)^(\w+)=(.*)", done.stdout))


def array(host: Host, name: str) -> dict[str, str]:
    """Return what mdadm exports of an array; nothing if it is not assembled."""
    return _exported(host, "--detail", name) if host.files.exists(checked(name)) else {}


def members(facts: dict[str, str]) -> list[str]:
    return [value for key, value in facts.items() if re.fullmatch(r"MD_DEVICE_\w+_DEV", key)]


def list_(host: Host) -> dict[str, dict[str, str]]:
    """Return the arrays that are assembled."""
    rows = map(str.split, _scan(host))
    return {
        device: {"device": device, **{key.lower(): value for key, _, value in (word.partition("=") for word in words)}}
        for _, device, *words in rows
    }


def _scan(host: Host) -> list[str]:
    if not host.files.exists("/proc/mdstat"):
        return []
    return re.findall(r"(?m)^ARRAY .*", host.run(["mdadm", "--detail", "--scan"], harmless=True).stdout)


def detail(host: Host, device: str = "/dev/md0") -> dict[str, Data]:
    """Describe an array and its members."""
    text = host.run(["mdadm", "--detail", checked(device)], harmless=True).stdout
    found = {key.lower().replace(" ", "_"): value for key, value in re.findall(r"(?m)^ *(\S.*?) : (.*\S)", text)}
    rows = re.findall(r"(?m)^ +(\d+) +(\d+) +(\d+) +(\d+|-) +(.*?) +(/\S+)$", text)
    keys = ("number", "major", "minor", "raiddevice", "state", "device")
    return {**found, "members": {row[0]: dict(zip(keys, row)) for row in rows}}


def examine(host: Host, device: str, quiet: bool = False) -> dict[str, str]:
    """Return a device's RAID superblock; nothing if it has none.

    quiet: Makes no difference, as an absent superblock is never logged.
    Example: /dev/sdb1
    """
    return _exported(host, "--examine", device)


def create(
    host: Host,
    /,
    name: str,
    level: str,
    devices: list[str],
    metadata: str = "default",
    test_mode: bool = False,
    **options: Data,
) -> str:
    """Make an array. Other arguments are options of mdadm, of which `force` also allows devices that hold data.

    devices: The word `missing` leaves a place empty.
    test_mode: Only return the command.
    Example: /dev/md0 1 '[/dev/sdb, /dev/sdc]'
    """
    from natron.arguments.values import flag, whole

    options = {key.replace("_", "-"): value for key, value in options.items()}
    options["force"] = flag(options.get("force"))
    options = {"raid-devices": len(devices) - whole(options.get("spare-devices", 0)), **options, "run": True}
    real = [checked(device) for device in devices if device != "missing"]
    if not (test_mode or options["force"]):
        refuse_occupied(host, *real)
    words = long_options({"level": level, "metadata": metadata, **options})
    return _run(host, ["--create", checked(name), *words, *devices], test_mode)


def assemble(host: Host, name: str, devices: list[str], test_mode: bool = False, **options: Data) -> str:
    """Start an array from its members. Other arguments are options of mdadm.

    test_mode: Only return the command.
    Example: /dev/md0 '[/dev/sdb, /dev/sdc]'
    """
    return _run(host, ["--assemble", checked(name), *long_options(options), *map(checked, devices)], test_mode)


def _run(host: Host, words: list[str], test_mode: bool = False) -> str:
    if test_mode:
        return shlex.join(["mdadm", *words])
    return host.run(["mdadm", *words], merge_stderr=True).stdout.strip()


def add(host: Host, name: str, device: str, force: bool = False) -> bool:
    """Add a device to an array.

    force: Even if it holds other data.
    Example: /dev/md0 /dev/sdd
    """
    if not force and examine(host, device).get("MD_UUID", "") != array(host, name).get("MD_UUID"):
        refuse_occupied(host, device)
    _run(host, ["--manage", checked(name), "--add", checked(device)])
    return True


def stop(host: Host) -> bool:
    """Stop every array that is not in use."""
    _run(host, ["--stop", "--scan"])
    return True


def destroy(host: Host, device: str) -> bool:
    """Stop an array, erase its members' superblocks and take it out of mdadm.conf. One in use is refused.

    Example: /dev/md0
    """
    if "MD_UUID" not in (facts := array(host, device)):
        raise Error(f"{device} is not an array")
    _run(host, ["--stop", device])
    _run(host, ["--zero-superblock", *members(facts)])
    _record(host, {facts["MD_UUID"]: None})
    return True


def save_config(host: Host) -> bool:
    """Put the assembled arrays into mdadm.conf, so that they keep their names at the next boot."""
    _record(host, {found[1]: line for line in _scan(host) if (found := re.search(r"UUID=(\S+)", line))})
    return True


def _record(host: Host, lines: dict[str, str | None]) -> None:
    """Add the arrays that mdadm.conf lacks, by UUID, and remove those that have no line."""
    path = "/etc/mdadm/mdadm.conf" if host.files.is_dir("/etc/mdadm") else "/etc/mdadm.conf"
    document = Document.load(host, path)
    text = document.text
    for uuid, line in lines.items():
        # An indented line continues the one before it.
        entry = rf"(?im)^ARRAY(?:.|\n[ \t])*UUID={uuid}(?:.|\n[ \t])*\n?"
        if line is None:
            text = re.sub(entry, "", text)
        elif not re.search(entry, text):
            device = line.split()[1]  # two lines for one name would keep both arrays from starting
            text = re.sub(rf"(?m)^ARRAY[ \t]+{re.escape(device)}\s(?:.|\n[ \t])*\n?", "", text)
            text = with_line(text, line.__eq__, line)
    if text != document.text:
        host.files.make_folders(os.path.dirname(path))
        document.save(host, text)
        if host.which("update-initramfs"):  # Debian's has a copy of the file
            host.run(["update-initramfs", "-u"])
