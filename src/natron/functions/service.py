"""Services, with whichever init system is running."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import filter as matching

from natron.drivers.services import Manager, Timeouts, has_process, manager
from natron.drivers.services.systemd import Systemd, systemd
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = """
    available create delete disable disabled enable enabled force_reload get_all get_disabled get_enabled get_running
    get_static mask masked missing offline reload restart show start status stop systemctl_reload unmask
""".split()


def available(host: Host, name: str) -> bool:
    """Return whether a service is installed.

    Example: ssh
    """
    return manager(host, name).exists(name)


def missing(host: Host, name: str) -> bool:
    """Return whether a service is not installed.

    Example: ssh
    """
    return not available(host, name)


def status(host: Host, name: str, sig: str | None = None, wait: float = 3) -> bool | dict[str, bool]:
    """Return whether a service is running, or for a glob a mapping.

    sig: It counts as running if a command line holds this text.
    Example: ssh
    """
    if sig:
        return has_process(host, sig)
    found = manager(host, name, Timeouts(wait=wait))
    if any(mark in name for mark in "*?["):
        return {each: found.is_running(each) for each in matching(get_all(host), name)}
    return found.exists(name) and found.is_running(name)


def start(host: Host, name: str, timeouts: Timeouts, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Start a service.

    unmask: Remove its mask first; `unmask_runtime` does so for a runtime mask.
    Example: ssh
    """
    found = _unmasked(host, name, timeouts, unmask, unmask_runtime)
    return _attempt(host, found, found.start, name)


@false_on_failure
def stop(host: Host, name: str, timeouts: Timeouts) -> bool:
    """Stop a service.

    Example: ssh
    """
    manager(host, name, timeouts).stop(name)
    return True


def restart(host: Host, name: str, timeouts: Timeouts, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Restart a service.

    Example: ssh
    """
    found = _unmasked(host, name, timeouts, unmask, unmask_runtime)
    return _attempt(host, found, found.restart, name)


def reload(host: Host, name: str, timeouts: Timeouts, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Have a service read its configuration again.

    Example: ssh
    """
    found = _unmasked(host, name, timeouts, unmask, unmask_runtime)
    return _attempt(host, found, found.reload, name)


def force_reload(host: Host, name: str, timeouts: Timeouts, unmask: bool = False, unmask_runtime: bool = False) -> bool:
    """Reload a service, or restart it if it cannot reload.

    Example: ssh
    """
    found = _unmasked(host, name, timeouts, unmask, unmask_runtime)
    return _attempt(host, found, found.force_reload, name)


@false_on_failure
def enable(host: Host, name: str, unmask: bool = False, unmask_runtime: bool = False, **ignored: Data) -> bool:
    """Have a service start at boot.

    Example: ssh
    """
    _unmasked(host, name, Timeouts(), unmask, unmask_runtime).set_enabled(name, True)
    return True


@false_on_failure
def disable(host: Host, name: str, **ignored: Data) -> bool:
    """Keep a service from starting at boot.

    Example: ssh
    """
    manager(host, name).set_enabled(name, False)
    return True


def enabled(host: Host, name: str, **ignored: Data) -> bool:
    """Return whether a service starts at boot.

    Example: ssh
    """
    found = manager(host, name)
    return found.exists(name) and found.is_enabled(name) is not False


def disabled(host: Host, name: str) -> bool:
    """Return whether a service does not start at boot.

    Example: ssh
    """
    return not enabled(host, name)


def get_all(host: Host) -> list[str]:
    """Return all services."""
    return manager(host).names()


def get_enabled(host: Host) -> list[str]:
    """Return the services that start at boot."""
    return _whose_enablement_is(host, True)


def get_disabled(host: Host) -> list[str]:
    """Return the services that do not start at boot."""
    return _whose_enablement_is(host, False)


def get_static(host: Host) -> list[str]:
    """Return the systemd units that can be neither enabled nor disabled."""
    return sorted(name for name, state in systemd(host).unit_files().items() if state == "static")


def get_running(host: Host) -> list[str]:
    """Return the services that are running."""
    found = manager(host)
    return found.running() if isinstance(found, Systemd) else list(filter(found.is_running, found.names()))


def mask(host: Host, name: str, runtime: bool = False) -> bool:
    """Keep systemd from starting a unit at all.

    runtime: Only until the next boot.
    Example: rpcbind
    """
    systemd(host).set_masked(name, True, runtime)
    return True


def unmask(host: Host, name: str, runtime: bool = False) -> bool:
    """Remove a unit's mask.

    Example: rpcbind
    """
    systemd(host).set_masked(name, False, runtime)
    return True


def masked(host: Host, name: str, runtime: bool = False) -> bool:
    """Return whether a unit is masked.

    Example: rpcbind
    """
    return Systemd(host, Timeouts()).is_masked(name, runtime)


def show(host: Host, name: str) -> dict[str, Data]:
    """Return a systemd unit's properties.

    Example: ssh
    """
    lists = ("Before", "After", "Wants")
    return {key: value.split() if key in lists else value for key, value in systemd(host).show(name).items()}


def systemctl_reload(host: Host) -> bool:
    """Have systemd read its unit files again."""
    systemd(host).reload_units()
    return True


def offline(host: Host) -> bool:
    """Return whether systemd is installed but not running."""
    return bool(host.which("systemctl")) and not systemd(host).is_up


def create(
    host: Host,
    name: str,
    bin_path: str,
    exe_args: str | None = None,
    display_name: str | None = None,
    *,
    start_type: str = "manual",
) -> bool:
    """Make a Windows service that runs as SYSTEM.

    start_type: auto, manual or disabled.
    Example: shop 'C:\\shop\\shop.exe' start_type=auto
    """
    from natron.drivers.services import windows

    types = {"auto": windows.AUTO_START, "manual": windows.DEMAND_START, "disabled": windows.DISABLED}
    if start_type.lower() not in types:
        raise Error(f"{start_type} is not a start type", hint=f"use one of {', '.join(types)}")
    program = bin_path if bin_path.startswith('"') else f'"{bin_path}"'
    windows.create(name, f"{program} {exe_args or ''}".rstrip(), display_name or name, types[start_type.lower()])
    return True


def delete(host: Host, name: str) -> bool:
    """Stop a Windows service, and remove it.

    Example: shop
    """
    from natron.drivers.services import Timeouts, windows

    windows.Windows(host, Timeouts()).stop(name)
    windows.unregister(name)
    return True


def _attempt(host: Host, found: Manager, action: Callable[[str], object], name: str) -> bool:
    """Trees expect an error from systemd, and False from any other manager."""
    try:
        action(name)
    except Error as error:
        if isinstance(found, Systemd) and found.is_up:
            raise
        host.warn(error)
        host.retcode = 1
        return False
    return True


def _unmasked(host: Host, name: str, timeouts: Timeouts, lasting: bool, at_runtime: bool) -> Manager:
    found = manager(host, name, timeouts)
    for runtime, wanted in ((False, lasting), (True, at_runtime)):
        if wanted and isinstance(found, Systemd) and found.is_masked(name, runtime):
            found.set_masked(name, False, runtime)
    return found


def _whose_enablement_is(host: Host, wanted: bool) -> list[str]:
    found = manager(host)
    if isinstance(found, Systemd):
        word = "enabled" if wanted else "disabled"
        return sorted(name for name, state in found.unit_files().items() if state == word)
    return [name for name in found.names() if found.is_enabled(name) == wanted]
