"""Check and change a minion's list of beacons."""

from __future__ import annotations

from typing import Any

from natron import beacons
from natron.host import Host
from natron.schedule.stored import ALL, Stored


def configured(host: Host) -> dict[str, Any]:
    return {name: entry for name, entry in Stored(host, "beacons").all().items() if name != ALL}


def checked(host: Host, name: str, entry: Any) -> list[dict[Any, Any]]:
    beacons.parse(host, name, entry)
    return beacons.as_list(entry)


def switched(entry: Any, enabled: bool) -> Any:
    items = beacons.as_list(entry)
    if all(item.get("enabled", True) for item in items) == enabled:
        return entry
    rest = filter(None, ({key: value for key, value in item.items() if key != "enabled"} for item in items))
    return [*rest, *[{"enabled": False}] * (not enabled)]
