"""A Windows machine's name, and restarting it."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from natron.drivers.windows import computer, restart
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Note, Plan

__all__ = ["computer_desc", "computer_name", "hostname", "reboot", "shutdown"]


class Notice(NamedTuple):
    """What users are told, and when.

    timeout: The minutes until it happens, or with `in_seconds` the seconds. Programs are then closed by force.
    """

    message: str | None = None
    timeout: int = 5
    in_seconds: bool = False
    force_close: bool = True


def computer_name(host: Host, name: str) -> Plan:
    """Keep the machine's name. A new one takes effect at the next restart.

    Example: {name: web1}
    """
    if (old := computer.coming_name()).lower() != computer.checked_name(name).lower():
        yield Change(f"rename the computer to {name}", partial(computer.rename, host, name), {"name": Diff(old, name)})
    elif restart.pending_name():
        yield Note(f"The name will be {name} after a restart")


def hostname(host: Host, name: str) -> Plan:
    """The same as `system.computer_name`, as Windows takes the one name from the other.

    Example: {name: web1}
    """
    yield from computer_name(host, name)


def computer_desc(host: Host, name: str) -> Plan:
    """Keep the machine's description.

    Example: {name: The shop}
    """
    if (old := computer.description()) != name:
        yield Change("change the computer's description", partial(computer.describe, name), {"old": old, "new": name})


def reboot(host: Host, name: str, *, notice: Notice, only_on_pending_reboot: bool = True) -> Plan:
    """Restart the machine, by default only if it waits for that. The run goes on meanwhile.

    Example: {name: finish the installs, timeout: 1, order: last}
    """
    yield from shutdown(host, name, notice=notice, reboot=True, only_on_pending_reboot=only_on_pending_reboot)


def shutdown(
    host: Host, name: str, *, notice: Notice, reboot: bool = False, only_on_pending_reboot: bool = False
) -> Plan:
    """Turn the machine off, or with `reboot` restart it.

    Example: {name: good night, timeout: 1}
    """
    if not notice.force_close:
        raise Error("force_close cannot be false, as Windows closes programs by force after a timeout")
    verb, seconds = "restart" if reboot else "shut down", notice.timeout * (1 if notice.in_seconds else 60)
    if any(restart.reasons().values()) or not only_on_pending_reboot:
        action = partial(computer.shut_down, host, seconds, notice.message, reboot=reboot)
        yield Change(f"{verb} in {seconds} seconds", action, {"new": f"will {verb} in {seconds} seconds"})
    else:
        yield Note("No restart is pending")
