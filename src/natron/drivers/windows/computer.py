"""A Windows machine's name and description, and turning it off."""

from __future__ import annotations

import re

from natron.drivers.windows import restart
from natron.drivers.windows.powershell import change
from natron.errors import Error
from natron.host import Host
from natron.host.registry import Key, Value

_SERVER = Key("HKLM", r"SYSTEM\CurrentControlSet\Services\LanmanServer\Parameters")
_ALREADY_SCHEDULED, _LONGEST_COMMENT = 1190, 511
_PLANNED_MAINTENANCE = "p:4:1"  # without a reason it is logged as unplanned, and takes no comment


def coming_name() -> str:
    """Return the name that it has after the next restart."""
    return (
        restart.pending_name()
        or restart.text(restart.TCPIP, "Hostname")
        or restart.text(restart.ACTIVE_NAME, "ComputerName")
    )


def checked_name(name: str) -> str:
    if name.isdecimal() or not re.fullmatch(r"[-\w]{1,63}", name):
        raise Error(f"{name} cannot be a computer's name", hint="use letters, digits and hyphens, with no domain")
    return name


def rename(host: Host, name: str) -> None:
    """Unlike the system's own call, the cmdlet also renames a domain member's account, or else fails."""
    change(host, ("Rename-Computer", {"NewName": checked_name(name), "Force": True}))


def description() -> str:
    return restart.text(_SERVER, "srvcomment")


def describe(text: str) -> None:
    _SERVER.write("srvcomment", Value(text, "REG_SZ"))


def shut_down(host: Host, seconds: int, message: str | None, *, reboot: bool) -> None:
    argv = ["shutdown", "/r" if reboot else "/s", "/f", "/t", str(seconds), "/d", _PLANNED_MAINTENANCE]
    argv += ["/c", message[:_LONGEST_COMMENT]] if message else []
    if (done := host.run(argv, check=False)).retcode not in (0, _ALREADY_SCHEDULED):
        raise Error(f"shutdown exited with {done.retcode}: {(done.stderr or done.stdout).strip()}")
