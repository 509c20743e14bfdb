"""Disk quotas."""

from __future__ import annotations

import re

from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

KINDS = ("user", "group")
_LIMITS = ("block-soft-limit", "block-hard-limit", "file-soft-limit", "file-hard-limit")
_COLUMNS = ("block-used", *_LIMITS[:2], "block-grace", "file-used", *_LIMITS[2:], "file-grace")


def get_mode(host: Host, device: str) -> dict[str, dict[str, str]]:
    """Return whether each kind of quota is on or off for a mount point.

    Example: /home
    """
    done = host.run(["quotaon", "-p", operand(device)], check=False, harmless=True, env={"LC_ALL": "C"})
    found: dict[str, dict[str, str]] = {}  # its status counts those that are on
    for kind, place, source, mode in re.findall(r"(?m)^(\w+) quota on (.*) \((.*)\) is (on|off)", done.stdout):
        found.setdefault(place, {"device": source})[kind] = mode
    if not found:
        raise Error(f"{device} has no quotas: {done.stderr.strip()}", hint="mount it with usrquota or grpquota")
    return found


def switch(host: Host, device: str, wanted: bool, *kinds: str) -> bool:
    host.run(["quotaon" if wanted else "quotaoff", *(f"--{kind}" for kind in kinds), operand(device)])
    return True


def on(host: Host, device: str) -> bool:
    """Turn a file system's quotas on.

    Example: /home
    """
    return switch(host, device, True)


def off(host: Host, device: str) -> bool:
    """Turn a file system's quotas off.

    Example: /home
    """
    return switch(host, device, False)


def _usage(host: Host, mount: str, kind: str) -> dict[str, dict[str, str]]:
    text = host.run(["repquota", "-vp", f"--{kind}", operand(mount)], harmless=True).stdout
    rows = re.findall(r"(?m)^(\S+) +[+-]{2}((?: +\d+){8})", text)
    return {name: dict(zip(_COLUMNS, numbers.split())) for name, numbers in rows}


def report(host: Host, mount: str) -> dict[str, Data]:
    """Return each user's and group's use and limits, for the kinds of quota that are on.

    Example: /home
    """
    (modes,) = get_mode(host, mount).values()
    kinds = [kind for kind in KINDS if modes.get(kind) == "on"]
    return {mount: {f"{kind.title()} Quotas": _usage(host, mount, kind) for kind in kinds}}


def set_(host: Host, device: str, *, user: str | None = None, group: str | None = None, **limits: Data) -> Data:
    """Set `block-soft-limit`, `block-hard-limit`, `file-soft-limit` or `file-hard-limit`, and keep the others.

    Example: /home user=ada block-soft-limit=1048576
    """
    if bool(user) == bool(group):
        raise Error("give one of user and group")
    if unknown := limits.keys() - _LIMITS:
        raise Error(f"{min(unknown)} is not a limit", hint=f"use {', '.join(_LIMITS)}")
    kind, name = "user" if user else "group", user or group or ""
    values = {**dict.fromkeys(_LIMITS, 0), **_usage(host, device, kind).get(name, {}), **limits}
    host.run(["setquota", f"--{kind}", "--", name, *(str(values[key]) for key in _LIMITS), device])
    return {f"{kind.title()}: {name}": {key: values[key] for key in _LIMITS}}
