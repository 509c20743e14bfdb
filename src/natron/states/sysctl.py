"""The kernel's settings."""

from __future__ import annotations

from functools import partial

from natron.drivers import sysctl
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change

__all__ = ["present"]


def present(host: Host, name: str, *, value: str, config: str | None = None) -> Plan:
    """Keep a kernel setting, in force and in a file for the next boot.

    value: As the kernel prints it back, such as 1-3 for 1,2,3.
    config: The file; by default /etc/sysctl.d/99-salt.conf under systemd, and else /etc/sysctl.conf.
    Example: {name: vm.swappiness, value: 10}
    """
    document, text = sysctl.edited(host, name, value, config)
    if sysctl.in_force(host, name) is None:
        yield Missing(f"the kernel setting {name}", hint="check its name, or require the module that provides it")
    if text != document.text or not sysctl.is_set(host, name, value):
        act = partial(sysctl.persist, host, name, value, config)
        report = {name: host.current.low.get("value", value)}  # a number stays a number
        yield change(f"set {name} to {value}", act, report, document.path, predicted={})
