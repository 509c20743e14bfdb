"""The minion's schedule. A change is written at once, and a running minion acts on it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import NamedTuple

from natron import saltyaml
from natron.errors import Error
from natron.functions import config
from natron.host import Host
from natron.schedule import definitions
from natron.schedule.definitions import ISO
from natron.schedule.editing import build_schedule_item, complete, jobs
from natron.schedule.stored import ALL, Stored, answer, ask_daemon
from natron.util.data import Data

__all__ = """
    add delete disable disable_job enable enable_job is_enabled job_status list_ modify postpone_job purge reload
    run_job save show_next_fire_time skip_job
""".split()
PARTS = {"natron.schedule.editing": "build_schedule_item"}
Answer = dict[str, Data]


class Edit(NamedTuple):
    """
    persist: False lets the change end when the minion next starts.
    test: Change nothing.
    offline: Accepted and needless, since no change needs a running minion.
    """

    persist: bool = True
    test: bool = False
    offline: bool = False


def list_(
    host: Host,
    show_all: bool = False,
    show_disabled: bool = True,
    where: str | None = None,
    return_yaml: bool = True,
    offline: bool = False,
) -> Data:
    """Return the scheduled jobs.

    show_all: Add the job that refreshes the mine.
    where: Only those of the `pillar`, or only the others, which is `opts`.
    Example: return_yaml=False
    """
    if where not in (None, "opts", "pillar"):
        raise Error(f"where is {where}, and only opts and pillar are known")
    stored = Stored(host, "schedule")
    schedule = stored.given() if where == "pillar" else stored.own() if where else stored.all()
    jobs = definitions.entries(schedule)
    shown = {name: schedule[name] for name in definitions.SETTINGS if name in schedule}
    if show_all and config.merge(host, "mine_functions"):
        jobs.update(definitions.for_mine(host.options))
    for name, entry in jobs.items():
        shown[name] = complete(name, entry) if isinstance(entry, Mapping) else entry
        if return_yaml and isinstance(entry, Mapping):
            shown[name]["saved"] = stored.own("saved").get(name) == entry
        if not show_disabled and isinstance(entry, Mapping) and not entry.get("enabled", True):
            del shown[name]
    return saltyaml.dump({"schedule": shown}, default_flow_style=False) if return_yaml else shown


def add(host: Host, name: str, *, edit: Edit, **options: Data) -> Answer:
    """Add a job. It takes the options of a job in the configuration, and `job_args` and `job_kwargs`.

    Example: nightly function=state.apply cron='0 3 * * *'
    """
    if name in jobs(host):
        return answer(f"The schedule has the job {name} already", False, changes={})
    return _change(host, edit, {name: build_schedule_item(host, name, **options)}, {name: "added"})


def modify(host: Host, name: str, *, edit: Edit, **options: Data) -> Answer:
    """Replace a job. It keeps its function unless another is given, and no other option.

    Example: nightly cron='0 4 * * *'
    """
    if (old := jobs(host).get(name)) is None:
        return _absent(name)
    new = build_schedule_item(host, name, **{"function": old.get("function"), **options})
    if new == old:
        return answer(f"The job {name} is already as given", changes={})
    return _change(host, edit, {name: new}, {name: {"old": old, "new": new}})


def delete(host: Host, name: str, *, edit: Edit) -> Answer:
    """Delete a job.

    Example: nightly
    """
    return _change(host, edit, {name: None}, {name: "removed"}) if name in jobs(host) else _absent(name)


def purge(host: Host, *, edit: Edit) -> Answer:
    """Delete all jobs but those of the pillar."""
    names = definitions.entries(Stored(host, "schedule").own())
    return _change(host, edit, dict.fromkeys(names), dict.fromkeys(names, "removed"))


def enable_job(host: Host, name: str, *, edit: Edit) -> Answer:
    """Let a disabled job run again.

    Example: nightly
    """
    return _amend(host, name, edit, "enabled", enabled=True)


def disable_job(host: Host, name: str, *, edit: Edit) -> Answer:
    """Keep a job from running.

    Example: nightly
    """
    return _amend(host, name, edit, "disabled", enabled=False)


def enable(host: Host, *, edit: Edit) -> Answer:
    """Let the schedule run again."""
    return _change(host, edit, {ALL: True}, {"schedule": "enabled"})


def disable(host: Host, *, edit: Edit) -> Answer:
    """Keep all jobs from running, those of the pillar too."""
    return _change(host, edit, {ALL: False}, {"schedule": "disabled"})


def is_enabled(host: Host, name: str | None = None) -> Data:
    """Return a job, which says whether it is enabled; or without a name, whether the schedule is.

    Example: nightly
    """
    return jobs(host).get(name, {}) if name else bool(Stored(host, "schedule").all().get(ALL, True))


def skip_job(host: Host, name: str, current_time: str, *, time_fmt: str = ISO, edit: Edit) -> Answer:
    """Skip the run of a job that is due at a time.

    Example: nightly 2030-01-01T03:00:00
    """
    skipped = _with_time(host, name, "skip_explicit", current_time, time_fmt)
    return _amend(host, name, edit, "skipped", **skipped)


def postpone_job(host: Host, name: str, current_time: str, new_time: str, *, time_fmt: str = ISO, edit: Edit) -> Answer:
    """Move the run of a job that is due at one time to another.

    Example: nightly 2030-01-01T03:00:00 2030-01-01T05:00:00
    """
    skipped = _with_time(host, name, "skip_explicit", current_time, time_fmt)
    return _amend(
        host, name, edit, "postponed", **skipped, **_with_time(host, name, "run_explicit", new_time, time_fmt)
    )


def run_job(host: Host, name: str, force: bool = False) -> Answer:
    """Have the minion start a job now, if `maxrunning` allows.

    force: Start it even if it is disabled.
    Example: nightly
    """
    if (job := jobs(host).get(name)) is None:
        return _absent(name)
    if not job["enabled"] and not force:
        return answer(f"The job {name} is disabled")
    started = _ask(host, "run_scheduled", name)
    return answer(f"Started the job {name}" if started else f"The job {name} is at its maxrunning", started)


def show_next_fire_time(host: Host, name: str, time_fmt: str = ISO) -> Answer:
    """Return when a job is next due, with its splay.

    Example: nightly
    """
    if name not in jobs(host):
        return _absent(name)
    due = job_status(host, name, time_fmt)["_next_fire_time"]
    return {"result": True, "next_fire_time": due} if due else answer(f"The job {name} will not be due again")


def job_status(host: Host, name: str, time_fmt: str = ISO) -> dict[str, Data]:
    """Return a job, with when it last ran and is next due.

    Example: nightly
    """
    if (job := jobs(host).get(name)) is None:
        return {}
    times = _ask(host, "scheduled_times", name)
    return {**job, **{key: at and time.strftime(time_fmt, time.localtime(at)) for key, at in times.items()}}


def save(host: Host, test: bool = False) -> Answer:
    """Keep the changes that were made with `persist=False`."""
    if not test:
        Stored(host, "schedule").changes.save()
    return answer("Would save the schedule" if test else "Saved the schedule")


def reload(host: Host) -> Answer:
    """Drop the changes that were made with `persist=False`, and have the minion read the pillar anew."""
    Stored(host, "schedule").changes.revert()
    ask_daemon(host, "review")
    return answer(["Reloaded the schedule"])


def _with_time(host: Host, name: str, key: str, text: str, form: str) -> dict[str, Data]:
    definitions.exact_time(text, form)
    return {key: [*jobs(host).get(name, {}).get(key, ()), {"time": text, "time_fmt": form}]}


def _amend(host: Host, name: str, edit: Edit, outcome: str, **options: Data) -> Answer:
    job = jobs(host).get(name)
    return _change(host, edit, {name: {**job, **options}}, {name: outcome}) if job else _absent(name)


def _change(host: Host, edit: Edit, entries: Mapping[str, Data], changes: Mapping[str, Data]) -> Answer:
    stored = Stored(host, "schedule")
    for name in entries:
        stored.refuse_given(name)
    if edit.test:
        return answer("Would change the schedule", changes={})
    stored.change(entries, save=edit.persist)
    return answer("Changed the schedule", changes=changes)


def _absent(name: str) -> Answer:
    return answer(f"The schedule has no job {name}", False, changes={})


def _ask(host: Host, kind: str, name: str) -> Data:
    if (found := ask_daemon(host, kind, name=name)) is None:
        raise Error("no minion is running here", hint="start it with `natron minion`")
    return found
