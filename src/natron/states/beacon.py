"""The minion's beacons."""

from __future__ import annotations

from natron.beacons import editing as beacons
from natron.host import Host
from natron.plan import Diff, Missing, Plan
from natron.schedule.stored import Stored
from natron.util.data import Data

__all__ = ["absent", "disabled", "enabled", "present"]


def present(host: Host, name: str, *, save: bool = False, enable: bool = True, **options: Data) -> Plan:
    """Keep a beacon configured. It takes the beacon's own options.

    save: Keep the beacon when the minion next starts.
    Example: {name: memusage, percent: 90%, interval: 60, save: true}
    """
    new = beacons.checked(host, name, dict(sorted(options.items())))
    if not enable:
        new = beacons.switched(new, False)
    old = beacons.configured(host).get(name)
    report = {name: "added" if old is None else Diff(old, new)}
    yield from Stored(host, "beacons").plan(f"configure the beacon {name}", name, new, report, save=save)


def absent(host: Host, name: str, *, save: bool = False) -> Plan:
    """Keep a beacon away.

    save: Keep it away when the minion next starts.
    Example: {name: memusage, save: true}
    """
    yield from Stored(host, "beacons").plan(f"remove the beacon {name}", name, None, {name: "removed"}, save=save)


def enabled(host: Host, name: str, *, save: bool = False) -> Plan:
    """Keep a beacon enabled.

    Example: {name: memusage}
    """
    yield from _switch(host, "enable", name, save)


def disabled(host: Host, name: str, *, save: bool = False) -> Plan:
    """Keep a beacon disabled.

    Example: {name: memusage}
    """
    yield from _switch(host, "disable", name, save)


def _switch(host: Host, verb: str, name: str, save: bool) -> Plan:
    if (entry := beacons.configured(host).get(name)) is not None:
        new = beacons.switched(entry, verb == "enable")
        yield from Stored(host, "beacons").plan(f"{verb} the beacon {name}", name, new, {name: f"{verb}d"}, save=save)
    elif verb == "enable":
        yield Missing(f"the beacon {name}", hint="add it with beacon.present")
