"""Supervisor's programs. A name may be a process, or a group as in `web:`."""

from __future__ import annotations

from functools import partial

from natron.drivers.prerequisites import installed
from natron.drivers.supervisor import AT_REST, UP, Control, Unreachable, group_of
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import assumed, change

__all__ = ["dead", "running"]


def running(
    host: Host,
    name: str,
    *,
    restart: bool | None = None,
    update: bool = False,
    control: Control,
    triggered: bool = False,
) -> Plan:
    """Keep a program running. One that is new in the configuration is added.

    restart: On every run if true, and never if false. By default, when a watched state has changed.
    update: Act on a change to its configuration, which restarts it. Other groups are left alone.
    Example: {name: web, update: true, watch: [file: /etc/supervisor/conf.d/web.conf]}
    """
    if not (yield from installed(host, control.program(host))):
        yield assumed(f"start {name}")
        return
    try:
        states = {process: each["state"] for process, each in control.status(host, name).items()}
    except Unreachable as error:
        yield Missing("a running supervisord", hint=f"require its service; {error.message}")
        yield assumed(f"start {name}")
        return
    pending = control.pending(host, name) if update or not states else None
    if not states and pending not in ("available", "changed"):
        yield Missing(f"the program {name} of supervisord", hint="require the state that writes its configuration")
    if not states or pending == "changed":
        verb, words = "update" if states else "add", ["update", group_of(name)]
    elif restart or (triggered and restart is None):
        verb, words = "restart", ["restart", *states]
    elif not set(states.values()) <= set(UP):
        verb, words = "start", []
    else:
        return

    def act() -> None:
        if words:
            control.run(host, *words)
        control.bring_up(host, name)

    if set(states.values()) & set(UP):
        back = Undo(name, "supervised", "supervisord.running", False, True, {**control._asdict(), "update": update})
    else:
        back = Undo(name, "supervised", "supervisord.dead", before_files=True, arguments=control._asdict())
    yield change(f"{verb} {name}", act, {name: f"{verb.title()}: {name}"}, predicted={}, undo=back)


def dead(host: Host, name: str, *, control: Control) -> Plan:
    """Keep a program stopped.

    Example: {name: web}
    """
    found = control.status(host, name) if host.which(control.program(host)) else {}
    if alive := [process for process, each in found.items() if each["state"] not in AT_REST]:
        back = Undo(name, "supervised", "supervisord.running", arguments=control._asdict())
        stop = partial(control.run, host, "stop", *alive)
        yield change(f"stop {name}", stop, {name: f"Stopping service: {name}"}, predicted={}, undo=back)
