"""Disk quotas."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.storage import quota
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import change

__all__ = ["mode"]


def mode(host: Host, name: str, *, mode: bool, quotatype: str) -> Plan:
    """Keep a file system's quotas on or off.

    quotatype: user or group.
    Example: {name: /home, mode: "on", quotatype: user}
    """
    if quotatype not in quota.KINDS:
        raise Error("quotatype must be user or group")
    word = "on" if mode else "off"
    if (yield from installed(host, "quotaon")):
        try:
            (modes,) = quota.get_mode(host, name).values()
        except Error as error:
            if not mode:
                return
            yield Missing(f"a file system with quotas at {name}", hint=error.hint)
        else:
            if modes.get(quotatype, "off") == word:
                return
    back = Undo(name, f"{quotatype} quota", "quota.mode", arguments={"mode": not mode, "quotatype": quotatype})
    act = partial(quota.switch, host, name, mode, quotatype)
    yield change(f"turn {quotatype} quotas {word} for {name}", act, {"quota": name}, predicted={}, undo=back)
