"""The system's Path on Windows. The next state sees a change at once."""

from __future__ import annotations

from natron.drivers import win_path
from natron.host import Host
from natron.plan import Change, Diff, Plan

__all__ = ["absent", "exists"]


def exists(host: Host, name: str, *, index: int | None = None) -> Plan:
    """Keep a folder on the system's Path.

    index: Its place, from 0; -1 is the end.
    Example: {name: 'C:\\tools'}
    """
    old = win_path.get_path(host)
    new = win_path.with_folder(host, old, name, index)

    def add() -> None:
        win_path.add(host, name, index)

    if new != old:
        before, after = (next(iter(win_path.places(host, folders, name)), None) for folders in (old, new))
        yield Change(f"put {name} on the Path", add, {"index": Diff(before, after)})


def absent(host: Host, name: str) -> Plan:
    """Keep a folder off the system's Path.

    Example: {name: 'C:\\old-tools'}
    """

    def remove() -> None:
        win_path.remove(host, name)

    if win_path.exists(host, name):
        yield Change(f"take {name} off the Path", remove, {"removed": name})
