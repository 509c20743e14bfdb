"""Windows' scheduled tasks, read and written as XML through the ScheduledTasks cmdlets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from xml.etree import ElementTree

from natron.drivers.windows.powershell import Call, change, literal, query
from natron.drivers.windows.task_definition import Action, Elements, Settings, Trigger
from natron.errors import Error
from natron.host import Host
from natron.plan import Diff, Report
from natron.util.windows import security

_NAMESPACE = "http://schemas.microsoft.com/windows/2004/02/mit/task"
_PRINCIPAL = "Principals/Principal"
_SERVICE_ACCOUNTS = {"system": security.SYSTEM, "local service": "S-1-5-19", "network service": "S-1-5-20"}
# The schema's defaults, which an export may leave out.
_DEFAULTS = {
    **dict.fromkeys("Enabled DisallowStartIfOnBatteries StopIfGoingOnBatteries".split(), "true"),
    **dict.fromkeys("AllowStartOnDemand AllowHardTerminate".split(), "true"),
    **dict.fromkeys("Hidden WakeToRun RunOnlyIfIdle RunOnlyIfNetworkAvailable".split(), "false"),
    **dict.fromkeys("StartWhenAvailable StopAtDurationEnd".split(), "false"),
    "ExecutionTimeLimit": "PT72H",
    "MultipleInstancesPolicy": "IgnoreNew",
}


class Task(NamedTuple):
    """Which task.

    location: Its folder in Task Scheduler.
    """

    name: str
    location: str = "\\"

    def folder(self) -> str:
        return "\\".join(["", *filter(None, self.location.split("\\")), ""])

    def get(self) -> Call:
        if not self.name or re.search(r'[\\/:*?"<>|]', self.name):
            raise Error(f"{self.name!r} is not the name of a task", hint="give its folder as `location`")
        return "Get-ScheduledTask", {"TaskName": literal(self.name), "TaskPath": literal(self.folder())}


def names(host: Host, location: str) -> list[str]:
    rows = query(host, "TaskName", ("Get-ScheduledTask", {"TaskPath": literal(Task("", location).folder())}))
    return sorted(row["TaskName"] for row in rows)


def read(host: Host, task: Task) -> Elements | None:
    rows = query(host, ".", task.get(), ("Export-ScheduledTask", {}))
    return list(_leaves(ElementTree.fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", rows[0]["."])), "")) if rows else None


def account(user_name: str) -> str | None:
    return _SERVICE_ACCOUNTS.get(user_name.lower()) or security.sid_of(user_name)


def define(
    old: Elements, user: str, has_password: bool, action: Action, trigger: Trigger, settings: Settings
) -> Elements:
    """The action, the trigger and the account replace the old ones. Settings that are not given stay."""
    begun = next((text[:19] for path, text in old if path.endswith("/StartBoundary")), None)
    principal = [(f"{_PRINCIPAL}/UserId", user), (f"{_PRINCIPAL}/RunLevel", "HighestAvailable")]
    if user not in _SERVICE_ACCOUNTS.values():
        principal.insert(1, (f"{_PRINCIPAL}/LogonType", "Password" if has_password else "InteractiveToken"))
    kept = {path: text for path, text in old if path.startswith(("RegistrationInfo/", "Settings/"))}
    timing = trigger.elements(datetime.fromisoformat(begun) if begun else datetime.now())
    return [*{**kept, **dict(settings.elements())}.items(), *timing, *principal, *action.elements()]


def differences(old: Elements, new: Elements) -> Report:
    before, after = _essence(old), _essence(new)
    changed = (path for path in {**before, **after} if before.get(path) != after.get(path))
    return {path: Diff(*(", ".join(side.get(path, ())) for side in (before, after))) for path in changed}


def register(host: Host, task: Task, elements: Elements, user_name: str, password: str | None) -> None:
    given = {"TaskName": task.name, "TaskPath": task.folder(), "Xml": _document(elements), "Force": True}
    login = {"User": user_name, "Password": password} if (f"{_PRINCIPAL}/LogonType", "Password") in elements else {}
    change(host, ("Register-ScheduledTask", {**given, **login}))


def unregister(host: Host, task: Task) -> None:
    change(host, task.get(), ("Unregister-ScheduledTask", {"Confirm": False}))


def _leaves(element: ElementTree.Element, top: str) -> Iterator[tuple[str, str]]:
    for child in element:
        path = top + child.tag.rpartition("}")[2]
        if len(child):
            yield from _leaves(child, f"{path}/")
        elif top:
            yield path, (child.text or "").strip()


def _essence(elements: Elements) -> dict[str, list[str]]:
    """Leave out how Windows has chosen to write the same thing."""
    found: dict[str, list[str]] = {}
    for path, text in elements:
        parts = path.split("/")
        if parts[0] == "Triggers":
            found["Triggers"] = sorted({*found.get("Triggers", ()), parts[1]})
        text = (account(text) or text) if path == f"{_PRINCIPAL}/UserId" else _in_seconds(text.strip())
        if text != _in_seconds(_DEFAULTS.get(parts[-1], "")) or (not text and len(parts) > 3):
            found[path] = sorted([*found.get(path, ()), text or "yes"])
    return found


def _in_seconds(text: str) -> str:
    if not (found := re.fullmatch(r"P(?=.)(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?", text)):
        return text
    return f"{sum(int(count or 0) * unit for count, unit in zip(found.groups(), (86400, 3600, 60, 1)))} seconds"


def _document(elements: Elements) -> str:
    root = ElementTree.Element("Task", version="1.4", xmlns=_NAMESPACE)
    for path, text in elements:
        *above, last = path.split("/")
        parent = root
        for name in above:
            parent = ElementTree.SubElement(parent, name) if (found := parent.find(name)) is None else found
        ElementTree.SubElement(parent, last).text = text
    for path, attribute in ((_PRINCIPAL, "id"), ("Actions", "Context")):
        for element in root.findall(path):
            element.set(attribute, "Author")
    return ElementTree.tostring(root, "unicode")
