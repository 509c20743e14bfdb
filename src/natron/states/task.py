"""Windows' scheduled tasks."""

from __future__ import annotations

from functools import partial

from natron.drivers.windows import tasks
from natron.drivers.windows.task_definition import Action, Settings, Trigger
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Plan

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    location: str = "\\",
    user_name: str = "System",
    password: str | None = None,
    force: bool = False,
    action: Action,
    trigger: Trigger,
    settings: Settings,
) -> Plan:
    """Keep a task, with one action and at most one trigger.

    location: Its folder in Task Scheduler.
    user_name: The account that it runs as. Without a `password`, a user's task runs only while they are logged on.
    force: Replace a task of this name that differs.
    Example: {name: tidy, cmd: 'C:\\tools\\tidy.exe', trigger_type: Daily, start_time: '03:00', force: true}
    """
    host.secrets.add(password)
    old = tasks.read(host, task := tasks.Task(name, location))
    if not (user := tasks.account(user_name)):
        yield Missing(f"user {user_name}", hint="require the state that creates it")
    new = tasks.define(old or [], user or user_name, bool(password), action, trigger, settings)
    register = partial(tasks.register, host, task, new, user_name, password)
    if old is None:
        yield Change(f"create the task {name}", register, {name: "created"})
    elif differing := tasks.differences(old, new):
        if not force:
            raise Error(f"the task {name} differs in {', '.join(differing)}", hint="set `force: true` to replace it")
        yield Change(f"replace the task {name}", register, differing)


def absent(host: Host, name: str, *, location: str = "\\") -> Plan:
    """Remove a task.

    Example: {name: tidy}
    """
    if tasks.read(host, task := tasks.Task(name, location)) is not None:
        yield Change(f"remove the task {name}", partial(tasks.unregister, host, task), {name: "removed"})
