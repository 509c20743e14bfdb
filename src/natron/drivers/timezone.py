"""The time zone and the hardware clock."""

from __future__ import annotations

import os
import re

from natron.drivers.files.documents import Document
from natron.drivers.settings import with_line
from natron.errors import Error, did_you_mean
from natron.host import Host

ZONES = "/usr/share/zoneinfo"
LOCALTIME, DEBIAN_NAME, SYSCONFIG, ADJTIME = "/etc/localtime", "/etc/timezone", "/etc/sysconfig/clock", "/etc/adjtime"


def zone_compare(host: Host, timezone: str) -> bool:
    """Tell whether the machine keeps the time of a zone, under whatever name.

    Example: Europe/Lisbon
    """
    need_unix()
    present, wanted = host.files.blob(LOCALTIME), host.files.blob(f"{ZONES}/{timezone}")
    if present is None:
        return timezone in ("UTC", "Etc/UTC")
    return wanted is not None and present.same_as(wanted)


def set_zone(host: Host, timezone: str) -> bool:
    """Set the time zone.

    Example: Europe/Lisbon
    """
    host.files.symlink(LOCALTIME, zone_file(host, timezone))
    for path in name_files(host):
        document = Document.load(host, path)
        key = "TIMEZONE" if "TIMEZONE=" in document.text else "ZONE"
        setting = with_line(document.text, re.compile(f"{key}=").match, f'{key}="{timezone}"')
        document.save(host, f"{timezone}\n" if path == DEBIAN_NAME else setting)
    return True


def get_hwclock(host: Host) -> str:
    """Return what the hardware clock is taken to keep: UTC or localtime."""
    return "localtime" if "LOCAL" in (host.files.text(ADJTIME) or "").split() else "UTC"


def set_hwclock(host: Host, clock: str) -> bool:
    """Say what the hardware clock keeps: UTC or localtime.

    Example: UTC
    """
    if clock not in ("UTC", "localtime"):
        raise Error(f"the hardware clock keeps UTC or localtime, not {clock}")
    document = Document.load(host, ADJTIME)
    lines = document.text.splitlines()[:2]
    lines += ["0.0 0 0.0", "0"][len(lines) :]
    document.save(host, "\n".join([*lines, "UTC" if clock == "UTC" else "LOCAL", ""]))
    return True


def name_files(host: Host) -> list[str]:
    """Return the files in which this distribution repeats the zone's name."""
    return [path for path in (DEBIAN_NAME, SYSCONFIG) if host.files.is_file(path)]


def zone_file(host: Host, timezone: str) -> str:
    need_unix()
    blob = None if ".." in timezone else host.files.blob(f"{ZONES}/{timezone}")
    if blob is None or not blob.read().startswith(b"TZif"):
        hint = did_you_mean(timezone, zones(host)) or f"the package tzdata puts them in {ZONES}"
        raise Error(f"there is no time zone {timezone}", hint=hint)
    return f"{ZONES}/{timezone}"


def zones(host: Host) -> list[str]:
    names = (os.path.relpath(path, ZONES) for path, _ in host.files.walk(ZONES))
    return [name for name in names if name[0].isupper()]


def need_unix() -> None:
    if os.name == "nt":
        raise Error("time zones cannot be managed on Windows", hint="run tzutil with cmd.run")
