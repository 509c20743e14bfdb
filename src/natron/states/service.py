"""Services, with whichever init system is running."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial

from natron.drivers import services
from natron.drivers.services import Manager, Timeouts
from natron.drivers.services.systemd import Systemd, systemd
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Note, Plan, Report, Undo

__all__ = ["dead", "disabled", "enabled", "masked", "mod_watch", "running", "unmasked"]


def running(
    host: Host,
    name: str,
    *,
    enable: bool | None = None,
    sig: str | None = None,
    init_delay: float = 0,
    reload: bool = False,
    force: bool = False,
    full_restart: bool = False,
    unmask: bool = False,
    unmask_runtime: bool = False,
    timeouts: Timeouts,
    triggered: bool = False,
) -> Plan:
    """Keep a service running, and restart it when a watched state changes.

    enable: Whether it starts at boot; by default that is left alone.
    sig: It counts as running if a command line holds this text.
    init_delay: Seconds to give it after a start, before it is checked.
    reload: Reload it instead of restarting it; with `force`, restart it if it cannot reload.
    full_restart: Stop it and start it instead of restarting it.
    unmask: Remove its mask first; `unmask_runtime` does so for a runtime mask.
    Example: {name: nginx, enable: true, watch: [{file: /etc/nginx/nginx.conf}]}
    """
    manager = _manager(host, name, timeouts)
    if not manager.exists(name):
        yield _missing(name)
        yield Change(f"start {name}", partial(manager.start, name), {})
        return
    for runtime, wanted in ((False, unmask), (True, unmask_runtime)):
        if wanted and isinstance(manager, Systemd):
            yield from _plan_mask(manager, name, False, runtime)

    def change(verb: str, *steps: Callable[[str], None]) -> Change:
        action = partial(_bring_about, manager, name, steps, sig, init_delay, True)
        stop, again = Undo(name, "running", "service.dead", before_files=True), _restart(name)
        return Change(f"{verb} {name}", action, {}, undo=stop if verb == "start" else again)

    if not manager.is_up:
        host.warn("systemd is not running, so its services are enabled or disabled but not started")
        yield Note(f"{name} is not started: systemd is not running")
    elif not _is_running(manager, name, sig):
        # One that is still starting has read the old files.
        is_starting = triggered and not _is_stopped(manager, name, sig)
        yield change("restart", manager.restart) if is_starting else change("start", manager.start)
    elif triggered and reload:
        yield change("reload", manager.force_reload if force else manager.reload)
    elif triggered:
        yield change("restart", manager.stop, manager.start) if full_restart else change("restart", manager.restart)
    yield from _plan_enabled(manager, name, enable)


def dead(
    host: Host,
    name: str,
    *,
    enable: bool | None = None,
    sig: str | None = None,
    init_delay: float = 0,
    timeouts: Timeouts,
    triggered: bool = False,
) -> Plan:
    """Keep a service stopped. One that is not installed counts as stopped.

    Example: {name: telnetd, enable: false}
    """
    manager = _manager(host, name, timeouts)
    if not manager.exists(name):
        yield Note(f"{name} is not installed")
        if host.current.unsettled and not triggered:  # As in Salt, a watch stops only what is running.
            yield Change(f"stop {name} if an earlier state installs it", partial(manager.stop, name), {})
        return
    if not _is_stopped(manager, name, sig):
        action = partial(_bring_about, manager, name, [manager.stop], sig, init_delay, False)
        yield Change(f"stop {name}", action, {}, undo=_restart(name))
    yield from _plan_enabled(manager, name, enable)


def mod_watch(
    host: Host,
    name: str,
    *,
    sfun: str,
    sig: str | None = None,
    init_delay: float = 0,
    reload: bool = False,
    force: bool = False,
    full_restart: bool = False,
    timeouts: Timeouts,
) -> Plan:
    """Do now what `service.running` or `service.dead` does when a watched state has changed.

    sfun: running or dead.
    Example: {name: nginx, sfun: running, reload: true, onchanges: [{file: /etc/nginx/nginx.conf}]}
    """
    if sfun not in ("running", "dead"):
        raise Error(f"sfun is {sfun}", hint="use running or dead")
    react = dead if sfun == "dead" else partial(running, reload=reload, force=force, full_restart=full_restart)
    yield from react(host, name, sig=sig, init_delay=init_delay, timeouts=timeouts, triggered=True)


def enabled(host: Host, name: str) -> Plan:
    """Have a service start at boot, without starting it now.

    Example: {name: nginx}
    """
    manager = _manager(host, name)
    if manager.exists(name):
        yield from _plan_enabled(manager, name, True)
    else:
        yield _missing(name)
        yield Change(f"enable {name}", partial(manager.set_enabled, name, True), {})


def disabled(host: Host, name: str) -> Plan:
    """Keep a service from starting at boot, without stopping it now.

    Example: {name: telnetd}
    """
    manager = _manager(host, name)
    yield from _plan_enabled(manager, name, False) if manager.exists(name) else [Note(f"{name} is not installed")]


def masked(host: Host, name: str, *, runtime: bool = False) -> Plan:
    """Keep systemd from starting a unit at all.

    runtime: Only until the next boot.
    Example: {name: rpcbind}
    """
    yield from _plan_mask(systemd(host), name, True, runtime)


def unmasked(host: Host, name: str, *, runtime: bool = False) -> Plan:
    """Remove a unit's mask.

    runtime: Remove the mask that lasts until the next boot.
    Example: {name: rpcbind}
    """
    yield from _plan_mask(Systemd(host, Timeouts()), name, False, runtime)


def _manager(host: Host, name: str, timeouts: Timeouts | None = None) -> Manager:
    manager = services.manager(host, name, timeouts)
    manager.expect(host.once(_names_in_run))
    return manager


def _names_in_run(host: Host) -> list[str]:
    return [str(low["name"]) for low in host.current.states if low["state"] == "service"]


def _restart(name: str) -> Undo:
    """It ran before, so it is to run again, on the files as they were."""
    return Undo(name, "running", "service.running", triggered=True)


def _missing(name: str) -> Missing:
    return Missing(f"service {name}", hint="require the state that installs it")


def _is_running(manager: Manager, name: str, sig: str | None) -> bool:
    return services.has_process(manager.host, sig) if sig else manager.is_running(name)


def _is_stopped(manager: Manager, name: str, sig: str | None) -> bool:
    return not services.has_process(manager.host, sig) if sig else manager.is_stopped(name)


def _bring_about(
    manager: Manager, name: str, steps: Sequence[Callable[[str], None]], sig: str | None, delay: float, running: bool
) -> Report:
    for step in steps:
        step(name)
    time.sleep(delay)
    if not manager.timeouts.no_block and not (_is_running if running else _is_stopped)(manager, name, sig):
        hint = "if it is slow, give it time with `init_delay`"
        raise Error(f"{name} was started, but is not running" if running else f"{name} is still running", hint=hint)
    return {name: True}


def _plan_enabled(manager: Manager, name: str, wanted: bool | None) -> Plan:
    is_as_wanted = manager.is_enabled if wanted else manager.is_disabled
    if wanted is None or (now := is_as_wanted(name)):
        return
    verb, real = "enable" if wanted else "disable", manager.real_name(name)  # disabling may take an alias away

    def switch() -> Report:
        manager.set_enabled(name, wanted)
        if not is_as_wanted(real):
            raise Error(f"{name} is still not {verb}d")
        return {name: True}

    if now is None:
        yield Note(f"{name} is static, so it cannot be {verb}d")
    else:
        back = Undo(real, "enabled", "service.disabled" if wanted else "service.enabled", before_files=wanted)
        yield Change(f"{verb} {name}", switch, {}, undo=back)


def _plan_mask(manager: Systemd, name: str, wanted: bool, runtime: bool) -> Plan:
    if manager.is_masked(name, runtime) != wanted:
        verb = "mask" if wanted else "unmask"
        report = {f"{verb}ed{' at runtime' if runtime else ''}": name}
        back = None if runtime else Undo(name, "masked", "service.unmasked" if wanted else "service.masked", wanted)
        yield Change(f"{verb} {name}", partial(manager.set_masked, name, wanted, runtime), report, undo=back)
