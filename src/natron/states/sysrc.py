"""FreeBSD's rc.conf settings."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites, sysrc
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["absent", "managed"]


def managed(host: Host, name: str, *, value: Data, file: str | None = None, jail: str | None = None) -> Plan:
    """Keep a setting.

    Example: {name: sshd_enable, value: "YES"}
    """
    if (yield from prerequisites.installed(host, "sysrc")) and (old := _current(host, name, file, jail)) != (
        new := sysrc.as_text(value)
    ):
        yield change(f"set {name}", partial(sysrc.set_, host, name, new, file, jail), {"old": old, "new": new})


def absent(host: Host, name: str, *, file: str | None = None, jail: str | None = None) -> Plan:
    """Remove a setting.

    Example: {name: sshd_enable}
    """
    if (yield from prerequisites.installed(host, "sysrc")) and (old := _current(host, name, file, jail)) is not None:
        yield change(f"remove {name}", partial(sysrc.remove, host, name, file, jail), {"old": old, "new": None})


def _current(host: Host, name: str, file: str | None, jail: str | None) -> str | None:
    files = sysrc.get(host, None, file, jail) or {}  # Asked by name, sysrc would answer with the default.
    return next((settings[name] for settings in files.values() if name in settings), None)
