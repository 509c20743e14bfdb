"""Windows' scheduled tasks. The arguments are those of `task.present`."""

from __future__ import annotations

from natron.drivers.windows import tasks
from natron.drivers.windows.powershell import change, query
from natron.drivers.windows.task_definition import Action, Settings, Trigger
from natron.drivers.windows.tasks import Task
from natron.errors import Error
from natron.host import Host

__all__ = ["create_task", "delete_task", "list_tasks", "run", "status", "stop"]


def list_tasks(host: Host, location: str = "\\") -> list[str]:
    """Return the names of a folder's tasks."""
    return tasks.names(host, location)


def create_task(
    host: Host,
    name: str,
    location: str = "\\",
    user_name: str = "System",
    password: str | None = None,
    force: bool = False,
    *,
    action: Action,
    trigger: Trigger,
    settings: Settings,
) -> bool:
    """Create a task, or with `force` replace it.

    Example: tidy cmd=tidy.exe trigger_type=OnBoot
    """
    host.secrets.add(password)
    if tasks.read(host, task := Task(name, location)) is not None and not force:
        raise Error(f"the task {name} exists already", hint="pass force=True to replace it")
    if not (user := tasks.account(user_name)):
        raise Error(f"the user {user_name} does not exist")
    tasks.register(host, task, tasks.define([], user, bool(password), action, trigger, settings), user_name, password)
    return True


def delete_task(host: Host, name: str, location: str = "\\") -> bool:
    """Remove a task.

    Example: tidy
    """
    tasks.unregister(host, Task(name, location))
    return True


def run(host: Host, name: str, location: str = "\\") -> bool:
    """Start a task now.

    Example: tidy
    """
    change(host, Task(name, location).get(), ("Start-ScheduledTask", {}))
    return True


def stop(host: Host, name: str, location: str = "\\") -> bool:
    """Stop a task that is running.

    Example: tidy
    """
    change(host, Task(name, location).get(), ("Stop-ScheduledTask", {}))
    return True


def status(host: Host, name: str, location: str = "\\") -> str:
    """Return Ready, Running, Queued, Disabled or Unknown.

    Example: tidy
    """
    if not (rows := query(host, "State", Task(name, location).get())):
        raise Error(f"there is no task {name}")
    return rows[0]["State"]
