"""The time zone."""

from __future__ import annotations

from functools import partial

from natron.drivers import timezone
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change

__all__ = ["system"]


def system(host: Host, name: str, *, utc: bool = True) -> Plan:
    """Keep the machine in a time zone.

    utc: The hardware clock keeps UTC, and not local time.
    Example: {name: Europe/Lisbon}
    """
    if not timezone.zone_compare(host, name):
        if host.files.is_dir(timezone.ZONES):
            timezone.zone_file(host, name)  # so that a dry run refuses a misspelt zone
        else:
            yield Missing(timezone.ZONES, hint="require the package tzdata")
        act, paths = partial(timezone.set_zone, host, name), (timezone.LOCALTIME, *timezone.name_files(host))
        yield change(f"set the time zone to {name}", act, {"timezone": name}, *paths, predicted={})
    clock = "UTC" if utc else "localtime"
    if timezone.get_hwclock(host) != clock:
        act = partial(timezone.set_hwclock, host, clock)
        yield change(f"take the hardware clock to keep {clock}", act, {"utc": utc}, timezone.ADJTIME, predicted={})
