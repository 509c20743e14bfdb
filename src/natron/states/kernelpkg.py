"""The kernel's packages, for apt and dnf."""

from __future__ import annotations

from functools import partial

from natron.drivers import power
from natron.drivers.packages.kernels import Kernels
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Diff, Plan, Report
from natron.states.file.steps import change

__all__ = ["latest_active", "latest_installed", "latest_wait"]


def latest_installed(host: Host, name: str) -> Plan:
    """Keep the latest kernel of the running one's flavour installed. It runs from the next boot."""
    kernels = Kernels(host)
    latest, before = kernels.latest_available(), kernels.installed()

    def install() -> Report:
        moved = kernels.upgrade()
        if latest not in kernels.installed():
            raise Error(f"the kernel {latest} was not installed", report=moved)
        return moved

    if latest not in before:
        yield Change(f"install the kernel {latest}", install, {})


def latest_active(host: Host, name: str, *, at_time: int | None = None) -> Plan:
    """Restart the machine if a later kernel than the running one is installed. Which one boots is up to the loader.

    at_time: In so many minutes, which lets the run end first.
    Example: {name: boot-latest, at_time: 1}
    """
    if (kernels := Kernels(host)).needs_reboot():
        report = {"kernel": Diff(kernels.active, latest := kernels.latest_installed())}
        yield change(f"restart the machine for {latest}", partial(power.shutdown, host, "-r", "/r", at_time), report)


def latest_wait(host: Host, name: str, *, at_time: int | None = None, triggered: bool = False) -> Plan:
    """Do as `kernelpkg.latest_active` does, but only when a watched state has changed.

    Example: {name: boot-latest, at_time: 1, listen: [pkg: up-to-date]}
    """
    if triggered:
        yield from latest_active(host, name, at_time=at_time)
