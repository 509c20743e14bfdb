"""Jobs in the minion's schedule."""

from __future__ import annotations

from natron.host import Host
from natron.plan import Diff, Missing, Plan
from natron.schedule import editing as schedule
from natron.schedule.stored import Stored
from natron.util.data import Data

__all__ = ["absent", "disabled", "enabled", "present"]


def present(host: Host, name: str, *, persist: bool = True, offline: bool = False, **options: Data) -> Plan:
    """Keep a job in the schedule. It takes the options of a job in the configuration, and `job_args` and `job_kwargs`.

    persist: False lets the change end when the minion next starts.
    offline: Accepted and needless, since no change needs a running minion.
    Example: {name: nightly, function: state.apply, cron: "0 3 * * *", splay: 600}
    """
    old, new = schedule.jobs(host).get(name), schedule.build_schedule_item(host, name, **options)
    exceptions = {key: times for key, times in (old or {}).items() if key.endswith("_explicit")}  # of postpone_job
    yield from _plan(host, "schedule", name, {**exceptions, **new}, Diff(old, new) if old else "added", persist)


def absent(host: Host, name: str, *, persist: bool = True, offline: bool = False) -> Plan:
    """Keep a job out of the schedule.

    Example: {name: nightly}
    """
    yield from Stored(host, "schedule").plan(f"remove the job {name}", name, None, {name: "removed"}, save=persist)


def enabled(host: Host, name: str, *, persist: bool = True, offline: bool = False) -> Plan:
    """Keep a job enabled.

    Example: {name: nightly}
    """
    yield from _switch(host, "enable", name, persist)


def disabled(host: Host, name: str, *, persist: bool = True, offline: bool = False) -> Plan:
    """Keep a job disabled.

    Example: {name: nightly}
    """
    yield from _switch(host, "disable", name, persist)


def _switch(host: Host, verb: str, name: str, persist: bool) -> Plan:
    if job := schedule.jobs(host).get(name):
        yield from _plan(host, verb, name, {**job, "enabled": verb == "enable"}, f"{verb}d", persist)
    elif verb == "enable":
        yield Missing(f"the job {name}", hint="add it with schedule.present")


def _plan(host: Host, verb: str, name: str, job: dict[str, Data], report: Data, persist: bool) -> Plan:
    stored = Stored(host, "schedule")
    entry = stored.all()[name] if schedule.jobs(host).get(name) == job else job  # the same, however it is spelt
    yield from stored.plan(f"{verb} the job {name}", name, entry, {name: report}, save=persist)
