"""Init systems. The one that is really running is used, whatever else is installed."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.facts import read_text, system
from natron.host import Host

MANAGERS = {
    "systemd": "systemd.Systemd",
    "sysvinit": "sysv.SysV",
    "openrc": "openrc.OpenRC",
    "upstart": "upstart.Upstart",
    "runit": "runit.Runit",
    "launchd": "launchd.Launchd",
    "Windows": "windows.Windows",
}
SALT_NAMES = {
    "systemd_service": "systemd",
    "service": "sysvinit",
    "linux_service": "sysvinit",
    "debian_service": "sysvinit",
    "rh_service": "sysvinit",
    "gentoo_service": "openrc",
    "upstart_service": "upstart",
    "mac_service": "launchd",
    "launchctl": "launchd",
    "win_service": "Windows",
}


class Timeouts(NamedTuple):
    """How long to wait for a service.

    no_block: With systemd, do not wait for it to start or stop.
    wait: With systemd, the seconds to wait for a unit that is still starting.
    timeout: With launchd, runit and Windows, the seconds to wait for it to start or stop.
    """

    no_block: bool = False
    wait: float = 3
    timeout: float = 90


class Manager(ABC):
    is_up = True  # False where services can be enabled but not run, as in an image that is being built

    def __init__(self, host: Host, timeouts: Timeouts) -> None:
        self.host = host
        self.timeouts = timeouts

    @abstractmethod
    def names(self) -> list[str]: ...

    def expect(self, names: Sequence[str]) -> None:  # noqa: B027
        """These will be asked about in turn, so until this manager acts it may read about them all at once."""

    def exists(self, name: str) -> bool:
        return name in self.names()

    @abstractmethod
    def is_running(self, name: str) -> bool: ...

    def is_stopped(self, name: str) -> bool:
        """A service that is starting, or waits to be started again, is neither running nor stopped."""
        return not self.is_running(name)

    def real_name(self, name: str) -> str:
        """Return the service that an alias stands for."""
        return name

    @abstractmethod
    def is_enabled(self, name: str) -> bool | None:
        """Return None for a service that can be neither enabled nor disabled."""

    def is_disabled(self, name: str) -> bool | None:
        """A service that stands for several may be neither enabled nor disabled."""
        enabled = self.is_enabled(name)
        return None if enabled is None else not enabled

    @abstractmethod
    def start(self, name: str) -> None: ...

    @abstractmethod
    def stop(self, name: str) -> None: ...

    @abstractmethod
    def set_enabled(self, name: str, enabled: bool) -> None: ...

    def restart(self, name: str) -> None:
        if not self.is_stopped(name):
            self.stop(name)
        self.start(name)

    def reload(self, name: str) -> None:
        self.restart(name)

    def force_reload(self, name: str) -> None:
        self.reload(name)

    def _succeeds(self, *argv: str) -> bool:
        return self.host.run(argv, check=False).retcode == 0

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        if not wait_until(condition, self.timeouts.timeout):
            raise Error(f"{what} within {self.timeouts.timeout:g} seconds")


def manager(host: Host, name: str = "", timeouts: Timeouts | None = None) -> Manager:
    """Return the manager that is in charge of the service `name`."""
    if name.startswith("-") or "/" in name:
        raise Error(f"{name} is not the name of a service")
    choice = host.providers.get("service")
    kind = SALT_NAMES.get(choice, choice) if choice else _detect(host, name)
    if kind not in MANAGERS:
        raise Error(f"{kind} is not a service provider", hint=did_you_mean(kind, [*MANAGERS, *SALT_NAMES]))
    module, _, named = MANAGERS[kind].partition(".")
    found: Manager = getattr(import_module(f"natron.drivers.services.{module}"), named)(host, timeouts or Timeouts())
    return found


def provider_name(host: Host) -> str:
    """Return the name of Salt's module for this init system."""
    kind = _detect(host, "")
    if kind == "sysvinit":
        return "debian_service" if host.which("update-rc.d") else "rh_service"
    return next((name for name, other in SALT_NAMES.items() if other == kind), kind)


def _detect(host: Host, name: str) -> str:
    running: str = host.once(system.init)["init"]
    has_script = host.files.is_file(f"/etc/init.d/{name}")
    if running == "upstart" and has_script and not host.files.is_file(f"/etc/init/{name}.conf"):
        return "sysvinit"
    if running in MANAGERS:
        return running
    # No init runs, as in a container. A script works without one, and a unit can still be enabled.
    if host.files.is_file("/etc/alpine-release"):
        return "openrc"
    return "systemd" if name and not has_script and host.which("systemctl") else "sysvinit"


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.1)
    return True


def has_process(host: Host, signature: str) -> bool:
    """Return whether a command line holds `signature`. Our own and our callers' may hold it as an argument."""
    if os.path.isdir("/proc/self"):
        pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
        lines = {pid: read_text(f"/proc/{pid}/cmdline").replace("\0", " ") for pid in pids}
    else:
        rows = (row.split(None, 1) for row in host.run(["ps", "-axww", "-o", "pid=,command="]).stdout.splitlines())
        lines = {int(row[0]): row[-1] for row in rows}
    return any(signature in line for pid, line in lines.items() if pid not in (os.getpid(), os.getppid()))
