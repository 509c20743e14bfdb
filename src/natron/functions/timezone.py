"""The time zone and the hardware clock."""

from __future__ import annotations

from natron.drivers import timezone
from natron.drivers.timezone import DEBIAN_NAME, LOCALTIME, ZONES, get_hwclock, set_hwclock, set_zone, zone_compare
from natron.errors import Error
from natron.host import Host

__all__ = ["get_hwclock", "get_offset", "get_zone", "get_zonecode", "set_hwclock", "set_zone", "zone_compare"]


def get_zone(host: Host) -> str:
    """Return the name of the time zone."""
    timezone.need_unix()
    if linked := (host.files.link_target(LOCALTIME) or "").partition("zoneinfo/")[2]:
        return linked.removeprefix("posix/")
    if not host.files.exists(LOCALTIME):
        return "UTC"
    claimed = (host.files.text(DEBIAN_NAME) or "").strip()
    if found := next((zone for zone in [claimed, *timezone.zones(host)] if zone_compare(host, zone)), None):
        return found
    raise Error(f"{LOCALTIME} is not one of the zones in {ZONES}")


def get_zonecode(host: Host) -> str:
    """Return the zone's abbreviation at present, such as CET."""
    return host.run(["date", "+%Z"]).stdout.strip()


def get_offset(host: Host) -> str:
    """Return the offset from UTC at present, such as +0100."""
    return host.run(["date", "+%z"]).stdout.strip()
