"""Checks of how the machine is doing."""

from __future__ import annotations

import os
import re

from natron.drivers.process_table import others
from natron.errors import Error
from natron.host import Host
from natron.plan import Note, Plan

__all__ = ["loadavg", "process"]


def loadavg(host: Host, name: str, *, maximum: float | None = None, minimum: float | None = None) -> Plan:
    """Fail unless the load average lies within limits.

    name: 1-min, 5-min or 15-min.
    Example: {name: 5-min, maximum: 8}
    """
    load = dict(zip(("1-min", "5-min", "15-min"), os.getloadavg())).get(name)
    if load is None:
        raise Error(f"{name} is not a load average", hint="use 1-min, 5-min or 15-min")
    if maximum is not None and load > maximum:
        raise Error(f"the load is {load:.2f}, above the maximum of {maximum:g}")
    if minimum is not None and load < minimum:
        raise Error(f"the load is {load:.2f}, below the minimum of {minimum:g}")
    yield Note(f"The load is {load:.2f}")


def process(host: Host, name: str) -> Plan:
    """Fail unless the command line of a process matches this regular expression.

    Example: {name: sshd}
    """
    try:
        search = re.compile(name).search
    except re.error as error:
        raise Error(f"{name} is not a regular expression: {error}") from None
    if any(search(each.command()) for each in others(host)):
        yield Note(f"{name} is running")
    elif host.current.unsettled:
        yield Note(f"This fails unless an earlier state starts {name}")
    else:
        raise Error(f"no process matches {name}")
