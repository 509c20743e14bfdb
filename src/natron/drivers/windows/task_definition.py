"""From a scheduled task's arguments to the elements of Task Scheduler's XML, each as its path and its text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from natron.errors import Error
from natron.util.data import Data

Elements = list[tuple[str, str]]
_DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split()
_MONTHS = "January February March April May June July August September October November December".split()
_WEEKS = {"First": "1", "Second": "2", "Third": "3", "Fourth": "4"}
_INSTANCES = {"Parallel": "Parallel", "Queue": "Queue", "No New Instance": "IgnoreNew", "Stop Existing": "StopExisting"}
_TRIGGERS = {
    "Once": "TimeTrigger",
    **dict.fromkeys(("Daily", "Weekly", "Monthly", "MonthlyDay"), "CalendarTrigger"),
    "OnBoot": "BootTrigger",
    "OnLogon": "LogonTrigger",
    "OnIdle": "IdleTrigger",
    "OnTaskCreation": "RegistrationTrigger",
    "Event": "EventTrigger",
}
_ONLY_FOR = {
    "delay": ("BootTrigger", "LogonTrigger", "RegistrationTrigger", "EventTrigger"),
    "random_delay": ("TimeTrigger", "CalendarTrigger"),
    "subscription": ("EventTrigger",),
}
_UNITS = {"second": "PT{}S", "minute": "PT{}M", "hour": "PT{}H", "day": "P{}D"}


class Action(NamedTuple):
    """What a task does.

    action_type: Execute, as Windows has dropped the others.
    cmd: The program, which gets `arguments` and starts in the folder `start_in`.
    """

    action_type: str = "Execute"
    cmd: str | None = None
    arguments: str | None = None
    start_in: str | None = None

    def elements(self) -> Elements:
        if self.action_type != "Execute" or not self.cmd:
            raise Error("a task needs a cmd, and its action_type must be Execute")
        return _below(
            "Actions/Exec", {"Command": self.cmd, "Arguments": self.arguments, "WorkingDirectory": self.start_in}
        )


class Trigger(NamedTuple):
    """When a task runs. A span of time is written as `30 minutes`.

    trigger_type: Once, Daily, Weekly, Monthly, MonthlyDay, OnBoot, OnLogon, OnIdle, OnTaskCreation or Event.
    start_date, start_time: Such as '2030-01-31' and '13:00'; by default when the task was made.
    weeks_of_month: For MonthlyDay, any of First, Second, Third and Fourth.
    subscription: For Event, the query.
    """

    trigger_type: str | None = None
    trigger_enabled: bool = True
    start_date: str | None = None
    start_time: str | None = None
    end_date: str | None = None
    end_time: str | None = None
    delay: str | None = None
    random_delay: str | None = None
    repeat_interval: str | None = None
    repeat_duration: str | None = None
    repeat_stop_at_duration_end: bool = False
    days_interval: int = 1
    weeks_interval: int = 1
    days_of_week: list[str] | None = None
    days_of_month: list[str] | None = None
    last_day_of_month: bool = False
    weeks_of_month: list[str] | None = None
    last_week_of_month: bool = False
    months_of_year: list[str] | None = None
    subscription: str | None = None

    def elements(self, begun: datetime) -> Elements:
        """`begun` stands in for what is left out of the start."""
        if not self.trigger_type:
            if self != Trigger():
                raise Error("the arguments of a trigger need a trigger_type")
            return []
        name = _one_of(self.trigger_type, list(_TRIGGERS))
        kind = _TRIGGERS[name]
        is_timed = kind in ("TimeTrigger", "CalendarTrigger") or self.start_date or self.start_time
        duration = None if self.repeat_duration == "Indefinitely" else self.repeat_duration
        for argument, kinds in _ONLY_FOR.items():
            if getattr(self, argument) and kind not in kinds:
                raise Error(f"a {name} trigger takes no {argument}")
        if kind == "EventTrigger" and not self.subscription:
            raise Error("an Event trigger needs a subscription")
        if (duration or self.repeat_stop_at_duration_end) and not self.repeat_interval:
            raise Error("a repetition needs a repeat_interval")
        fields = {  # in the schema's order
            "Enabled": self.trigger_enabled,
            "StartBoundary": _moment(self.start_date, self.start_time, begun) if is_timed else None,
            "EndBoundary": self.end_date and _moment(self.end_date, self.end_time or "00:00", begun),
            "Repetition/Interval": _span(self.repeat_interval),
            "Repetition/Duration": _span(duration),
            "Repetition/StopAtDurationEnd": self.repeat_stop_at_duration_end or None,
            "Subscription": self.subscription,
            "Delay": _span(self.delay),
            "RandomDelay": _span(self.random_delay),
        }
        return _below(f"Triggers/{kind}", fields) + [
            (f"Triggers/{kind}/{path}", text) for path, text in self._calendar(name)
        ]

    def _calendar(self, name: str) -> Iterator[tuple[str, str]]:
        def needed(argument: str, values: list[str]) -> list[str]:
            if not values:
                raise Error(f"a {name} trigger needs {argument}")
            return values

        top = {"Daily": "Day", "Weekly": "Week", "Monthly": "Month", "MonthlyDay": "MonthDayOfWeek"}.get(name)
        top = f"ScheduleBy{top}"
        if name == "Daily":
            yield f"{top}/DaysInterval", str(self.days_interval)
        if name == "Weekly":
            yield f"{top}/WeeksInterval", str(self.weeks_interval)
        if name == "Monthly":
            days = [*(self.days_of_month or ()), *["Last"] * self.last_day_of_month]
            yield from ((f"{top}/DaysOfMonth/Day", day) for day in needed("days_of_month", days))
        if name == "MonthlyDay":
            weeks = [_WEEKS[_one_of(week, list(_WEEKS))] for week in self.weeks_of_month or ()]
            weeks += ["Last"] * self.last_week_of_month
            yield from ((f"{top}/Weeks/Week", week) for week in needed("weeks_of_month", weeks))
        if name in ("Weekly", "MonthlyDay"):
            for day in needed("days_of_week", self.days_of_week or []):
                yield f"{top}/DaysOfWeek/{_one_of(day, _DAYS)}", ""
        if name in ("Monthly", "MonthlyDay"):
            yield from ((f"{top}/Months/{_one_of(month, _MONTHS)}", "") for month in self.months_of_year or _MONTHS)


class Settings(NamedTuple):
    """How a task runs. What is left out stays as it is, or as Windows sets it.

    ac_only: Do not start on batteries.
    execution_time_limit: A span of time, or false for none.
    restart_every: After a failure, start it again after this span, `restart_count` times.
    multiple_instances: Parallel, Queue, No New Instance or Stop Existing.
    """

    description: str | None = None
    enabled: bool | None = None
    hidden: bool | None = None
    ac_only: bool | None = None
    stop_if_on_batteries: bool | None = None
    wake_to_run: bool | None = None
    run_if_idle: bool | None = None
    run_if_network: bool | None = None
    allow_demand_start: bool | None = None
    start_when_available: bool | None = None
    force_stop: bool | None = None
    execution_time_limit: Data = None
    restart_every: str | None = None
    restart_count: int = 3
    multiple_instances: str | None = None

    def elements(self) -> Elements:
        instances = self.multiple_instances and _INSTANCES[_one_of(self.multiple_instances, list(_INSTANCES))]
        fields = {
            "Enabled": self.enabled,
            "Hidden": self.hidden,
            "DisallowStartIfOnBatteries": self.ac_only,
            "StopIfGoingOnBatteries": self.stop_if_on_batteries,
            "WakeToRun": self.wake_to_run,
            "RunOnlyIfIdle": self.run_if_idle,
            "RunOnlyIfNetworkAvailable": self.run_if_network,
            "AllowStartOnDemand": self.allow_demand_start,
            "StartWhenAvailable": self.start_when_available,
            "AllowHardTerminate": self.force_stop,
            "ExecutionTimeLimit": "PT0S" if self.execution_time_limit is False else _span(self.execution_time_limit),
            "RestartOnFailure/Count": self.restart_count if self.restart_every else None,
            "RestartOnFailure/Interval": _span(self.restart_every),
            "MultipleInstancesPolicy": instances,
        }
        return _below("RegistrationInfo", {"Description": self.description}) + _below("Settings", fields)


def _below(top: str, fields: Mapping[str, Data]) -> Elements:
    given = ((path, value) for path, value in fields.items() if value not in (None, ""))
    return [(f"{top}/{path}", str(value).lower() if isinstance(value, bool) else str(value)) for path, value in given]


def _one_of(word: str, choices: Sequence[str]) -> str:
    if found := next((choice for choice in choices if choice.lower() == word.lower()), None):
        return found
    raise Error(f"{word} is not known", hint=f"use one of {', '.join(choices)}")


def _span(text: Data) -> str | None:
    if not text:
        return None
    if not (found := re.fullmatch(rf"(\d+) ({'|'.join(_UNITS)})s?", str(text).lower())):
        raise Error(f"{text} is not a span of time", hint="write one such as `30 minutes` or `1 day`")
    return _UNITS[found[2]].format(found[1])


def _moment(date: str | None, time: str | None, otherwise: datetime) -> str:
    day = _parsed(date, "%Y-%m-%d|%m-%d-%y|%m-%d-%Y|%m/%d/%y|%m/%d/%Y|%Y/%m/%d") if date else otherwise
    hour = _parsed(time, "%I:%M:%S %p|%I:%M %p|%H:%M:%S|%H:%M") if time else otherwise
    return f"{day:%Y-%m-%d}T{hour:%H:%M:%S}"


def _parsed(text: str, forms: str) -> datetime:
    for form in forms.split("|"):
        with suppress(ValueError):
            return datetime.strptime(text, form)
    raise Error(f"{text} is not a date or a time", hint="write '2030-01-31' or '13:00', in quotes")
