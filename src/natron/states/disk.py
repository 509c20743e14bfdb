"""Checks of how full a disk is."""

from __future__ import annotations

import re

from natron.drivers import mounts
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Note, Plan

__all__ = ["status"]


def status(
    host: Host,
    name: str,
    *,
    maximum: str | None = None,
    minimum: str | None = None,
    absolute: bool = False,
    free: bool = False,
) -> Plan:
    """Fail unless the space that is used lies within limits.

    name: A mount point, a mounted device, or any path on the file system.
    maximum, minimum: In per cent.
    absolute: The limits are in kilobytes.
    free: They are on the space that is available.
    Example: {name: /var, maximum: 90%}
    """
    import shutil

    unit = "KB" if absolute else "%"
    low, high = _limit(minimum, unit), _limit(maximum, unit)
    if low is not None and high is not None and low > high:
        raise Error("minimum is above maximum")
    if not host.files.exists(name):
        yield Missing(name, hint="require the state that mounts it")
        return
    usage = shutil.disk_usage(_mount_point(host, name))
    share = -(-100 * usage.used // (usage.used + usage.free or 1))  # rounded up, as by df
    value = (usage.free if free else usage.used) >> 10 if absolute else 100 - share if free else share
    found = f"{name} has {value} {unit} {'free' if free else 'used'}"
    if high is not None and value > high:
        raise Error(f"{found}, above the maximum of {maximum}")
    if low is not None and value < low:
        raise Error(f"{found}, below the minimum of {minimum}")
    yield Note(found)


def _limit(written: str | None, unit: str) -> float | None:
    if written is None:
        return None
    found = re.fullmatch(rf"(?i)(\d+(?:\.\d+)?) ?(?:{unit})?", written)
    if not found or (unit == "%" and float(found[1]) > 100):
        raise Error(f"{written!r} is not a limit in {unit}", hint="write one such as 90%, or 1024 KB with `absolute`")
    return float(found[1])


def _mount_point(host: Host, name: str) -> str:
    import stat

    info = host.files.stat(name)
    if not info or not stat.S_ISBLK(info.st_mode):
        return name
    for place, mounted in mounts.active(host).items():
        if host.files.resolve(mounted.device) == host.files.resolve(name):
            return place
    raise Error(f"{name} is not mounted")
