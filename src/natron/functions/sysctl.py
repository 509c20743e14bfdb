"""The kernel's settings."""

from __future__ import annotations

import re

from natron.drivers.sysctl import SETTING, assign, default_config, in_force, load, persist
from natron.host import Host

__all__ = ["assign", "default_config", "get", "persist", "show"]


def show(host: Host, config_file: str | None = None) -> dict[str, str]:
    """Return all settings in force.

    config_file: Return those of this file instead.
    Example: config_file=/etc/sysctl.conf
    """
    if config_file and config_file != "False":
        return {key: value.strip() for key, value in re.findall(f"(?m)^{SETTING}", load(host, config_file).text)}
    return dict(re.findall(r"(?m)^([^\s=:]+) ?[=:] ?(.*)", host.run(["sysctl", "-a"], check=False).stdout))


def get(host: Host, name: str) -> str:
    """Return a setting in force, or "" if the kernel has no such setting.

    Example: net.ipv4.ip_forward
    """
    return in_force(host, name) or ""
