"""Restarting the machine, and its clock and name."""

from __future__ import annotations

import re
import sys
from datetime import datetime, timedelta, timezone

from natron.drivers import power
from natron.drivers.windows import computer, restart
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = """
    get_computer_desc get_computer_name get_pending_computer_name get_pending_reboot get_pending_reboot_details
    get_reboot_required_witnessed get_system_date get_system_date_time get_system_time halt init poweroff reboot
    set_computer_desc set_computer_name set_reboot_required_witnessed set_system_date_time shutdown
""".split()


def reboot(
    host: Host,
    at_time: int | None = None,
    *,
    timeout: int | None = None,
    in_seconds: bool = False,
    only_on_pending_reboot: bool = False,
) -> str | bool:
    """Restart the machine, now or in some minutes.

    timeout: On Windows, the same as `at_time`; with `in_seconds`, seconds.
    only_on_pending_reboot: On Windows, return False unless it waits for a restart.
    """
    if only_on_pending_reboot and not get_pending_reboot(host):
        return False
    if timeout is not None or in_seconds:
        if sys.platform != "win32":
            raise Error("timeout and in_seconds are only for Windows", hint="use at_time")
        computer.shut_down(host, (timeout or at_time or 0) * (1 if in_seconds else 60), None, reboot=True)
        return True
    return power.shutdown(host, "-r", "/r", at_time)


def shutdown(host: Host, at_time: int | None = None) -> str:
    """Shut the machine down, now or in some minutes."""
    return power.shutdown(host, "-h", "/s", at_time)


def halt(host: Host) -> str:
    """Halt the machine."""
    return shutdown(host) if sys.platform == "win32" else host.run(["halt"]).stdout


def poweroff(host: Host) -> str:
    """Turn the machine off."""
    return host.run(["poweroff"]).stdout if sys.platform == "linux" else shutdown(host)


def init(host: Host, runlevel: str) -> str:
    """Change the runlevel.

    Example: 3
    """
    if not re.fullmatch("[0-6sS]", runlevel):
        raise Error(f"{runlevel} is not a runlevel")
    return host.run(["init", runlevel]).stdout


def get_system_date_time(host: Host, utc_offset: str | None = None) -> str:
    """Return the date and time, locally or at an offset.

    Example: "'+0530'"
    """
    return _now(utc_offset).strftime("%Y-%m-%d %H:%M:%S")


def get_system_date(host: Host, utc_offset: str | None = None) -> str:
    """Return the date."""
    return _now(utc_offset).strftime("%a %m/%d/%Y")


def get_system_time(host: Host, utc_offset: str | None = None) -> str:
    """Return the time."""
    return _now(utc_offset).strftime("%I:%M:%S %p")


def set_system_date_time(
    host: Host,
    years: int | None = None,
    months: int | None = None,
    days: int | None = None,
    hours: int | None = None,
    minutes: int | None = None,
    seconds: int | None = None,
    utc_offset: str | None = None,
) -> bool:
    """Set the clock. The parts that are not given stay as they are.

    Example: hours=3 minutes=30
    """
    parts = {"year": years, "month": months, "day": days, "hour": hours, "minute": minutes, "second": seconds}
    given: dict[str, Data] = {key: value for key, value in parts.items() if value is not None}
    try:
        moment = _now(utc_offset).replace(**given).astimezone(timezone.utc)
    except ValueError as error:
        raise Error(str(error)) from None
    form = "%m%d%H%M%Y.%S" if sys.platform in ("linux", "darwin") else "%Y%m%d%H%M.%S"
    host.run(["date", "-u", moment.strftime(form)])
    return True


def get_computer_name(host: Host) -> str:
    """Return the host name."""
    from socket import gethostname

    return gethostname()


def get_computer_desc(host: Host) -> str | bool:
    """Return the machine's description, or False if it has none."""
    if sys.platform == "win32":
        return computer.description() or False
    found = re.search(r'(?m)^PRETTY_HOSTNAME="?(.*?)"?$', host.files.text("/etc/machine-info") or "")
    return found[1].replace('\\"', '"') if found else False


def set_computer_desc(host: Host, desc: str) -> bool:
    """Set the machine's description.

    Example: 'The shop'
    """
    if sys.platform == "win32":
        computer.describe(desc)
    else:
        host.run(["hostnamectl", "set-hostname", "--pretty", "--", desc])
    return True


def set_computer_name(host: Host, name: str) -> dict[str, Data]:
    """Rename a Windows machine from its next restart on.

    Example: web1
    """
    if computer.coming_name().lower() != name.lower():
        computer.rename(host, name)
    return {"Computer Name": {"Current": get_computer_name(host), "Pending": name}}


def get_pending_computer_name(host: Host) -> str | None:
    """Return the name that Windows will have after a restart, if that is another."""
    return restart.pending_name()


def get_pending_reboot(host: Host) -> bool:
    """Return whether Windows waits for a restart."""
    return any(restart.reasons().values())


def get_pending_reboot_details(host: Host) -> dict[str, bool]:
    """Return each reason for which Windows may wait for a restart, and whether it does."""
    return restart.reasons()


def get_reboot_required_witnessed(host: Host) -> bool:
    """Return whether an install by natron has asked for a restart of Windows."""
    return restart.is_noted()


def set_reboot_required_witnessed(host: Host) -> bool:
    """Note that Windows needs a restart, until it has had one."""
    restart.note_required()
    return restart.is_noted()


def _now(offset: str | None) -> datetime:
    if offset is None:
        return datetime.now()
    if not re.fullmatch(r"[-+]?\d{1,4}", offset) or abs(int(offset)) >= 2400:
        raise Error(f"{offset} is not an offset such as -0500")
    hours, minutes = divmod(abs(int(offset)), 100)
    return datetime.now(timezone(timedelta(hours=hours, minutes=minutes) * (-1 if int(offset) < 0 else 1)))
