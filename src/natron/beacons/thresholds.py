"""Beacons that read a figure. They measure with the execution functions, which a tree may have replaced."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from datetime import datetime, timezone

from natron.beacons import Polls, mapping
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_PERIODS = ("1m", "5m", "15m")
_USUAL_STATUS = ("loadavg", "cpustats", "meminfo", "vmstats", "time")


class Percent(float):
    @classmethod
    def parse(cls, value: Data) -> Percent:
        if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)? ?%?", str(value)):
            raise Error(f"{value!r} is not a percentage", hint="write it like 90%")
        return cls(str(value).rstrip("%"))


class Averages(dict[str, tuple[float, float]]):
    @classmethod
    def parse(cls, value: Data) -> Averages:
        ranges = mapping(value, "averages", _PERIODS)
        for period, ends in ranges.items():
            if not isinstance(ends, list) or [isinstance(end, (int, float)) for end in ends] != [True, True]:
                raise Error(f"{period} must be a list of two numbers, the least and the most")
        return cls({period: (ends[0], ends[1]) for period, ends in ranges.items()})


def load(host: Host, *, averages: Averages, onchangeonly: bool = False, emitatstartup: bool = True) -> Polls:
    before = None
    while True:
        now = dict(zip(_PERIODS, os.getloadavg()))
        sides = [(now[period] > most) - (now[period] < least) for period, (least, most) in averages.items()]
        changed = emitatstartup if before is None else sides != before
        before = sides
        yield [now] if (changed if onchangeonly else any(sides)) else []


def memusage(host: Host, *, percent: Percent) -> Polls:
    return _above(host, "memusage", "ps.virtual_memory", percent)


def swapusage(host: Host, *, percent: Percent) -> Polls:
    return _above(host, "swapusage", "ps.swap_memory", percent)


def diskusage(host: Host, /, **mounts: Data) -> Polls:
    """A key is a mount point, or a regular expression for those of devices."""
    try:
        return _disks(host, {re.compile(key): Percent.parse(percent) for key, percent in mounts.items()})
    except re.error as error:
        raise Error(f"{error.pattern!r} is not a regular expression: {error.msg}") from None


def status(host: Host, /, **functions: Data) -> Polls:
    """A key is a function of `status`, with the fields that are wanted of it."""
    for name, fields in functions.items():
        if f"status.{name}" not in host.functions or not isinstance(fields or [], list):
            raise Error(f"{name} must be a function of status, with a list of fields or [all]")
    return _status(host, functions or dict.fromkeys(_USUAL_STATUS))


def _above(host: Host, key: str, function: str, limit: float) -> Polls:
    while True:
        used = host.functions[function]()["percent"]
        yield [{key: used}] if used >= limit else []


def _disks(host: Host, limits: Mapping[re.Pattern[str], float]) -> Polls:
    while True:
        events = {}
        for mount in host.functions["ps.disk_partitions"](all=True):
            point, is_device = mount["mountpoint"], mount["device"].startswith("/")
            fitting = [it for key, it in limits.items() if key.pattern == point or (is_device and key.fullmatch(point))]
            if fitting and (used := host.functions["ps.disk_usage"](point)["percent"]) >= min(fitting):
                events[point] = {"diskusage": used, "mount": point}
        yield list(events.values())


def _status(host: Host, functions: Mapping[str, Data]) -> Polls:
    while True:
        data = {name: _fields(host.functions[f"status.{name}"](), fields) for name, fields in functions.items()}
        yield [{"tag": datetime.now(timezone.utc).replace(tzinfo=None).isoformat(), "data": data}]


def _fields(found: Data, fields: list[Data] | None) -> Data:
    try:
        return found if not fields or "all" in fields else {field: found[field] for field in fields}
    except (LookupError, TypeError):
        raise Error(f"not all of the fields {fields} exist") from None
