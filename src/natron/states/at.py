"""Jobs that run once."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from natron.drivers import at
from natron.drivers.prerequisites import installed
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Change, Plan, Undo
from natron.states.file.steps import missing_user
from natron.util.data import Data

__all__ = ["absent", "present", "watch"]


class Job(NamedTuple):
    """A command, and when it runs.

    timespec: As at(1) takes it.
    job: The command.
    tag: A name for the job, by which it can be found and undone.
    unique_tag: Queue nothing while a job has this tag.
    """

    timespec: Data
    job: str
    tag: str | None = None
    user: str | None = None
    unique_tag: bool = False


def present(host: Host, name: str, *, wanted: Job) -> Plan:
    """Queue a job. Without `unique_tag`, each run queues another.

    Example: {name: report, job: /usr/local/bin/report, timespec: now + 1 hour, tag: report, unique_tag: true}
    """
    if not isinstance(wanted.timespec, str):
        raise Error("timespec is not text", hint="put it in quotes, since YAML reads 22:30 as a number")
    if wanted.unique_tag and not wanted.tag:
        raise Error("unique_tag needs a tag")
    if wanted.user and user_id(host, wanted.user) is None:
        yield missing_user(wanted.user)
    tagged = (yield from installed(host, "at")) and wanted.tag and at.matching(host, {"tag": wanted.tag})
    if not (tagged and wanted.unique_tag):
        back = (
            Undo(wanted.tag, "job", "at.absent", arguments={"tag": wanted.tag}) if wanted.tag and not tagged else None
        )
        submit = partial(at.submit, host, wanted.timespec, wanted.job, wanted.tag, wanted.user)
        yield Change(f"queue {name} for {wanted.timespec}", submit, {}, undo=back)


def watch(host: Host, name: str, *, wanted: Job, triggered: bool = False) -> Plan:
    """Queue a job, but only when a watched state has changed.

    Example: {name: restart, job: systemctl restart app, timespec: now + 1 min, watch: [file: /etc/app.conf]}
    """
    if triggered:
        yield from present(host, name, wanted=wanted)


def absent(host: Host, name: str, *, jobid: int | None = None, runas: str | None = None, **filters: Data) -> Plan:
    """Remove the jobs with a given `tag`, `year`, `month`, `day`, `hour` and `minute`. With no filter, remove all.

    jobid: Remove this job alone, whatever the filters say.
    runas: The jobs' owner.
    Example: {name: report, tag: report}
    """
    filters = {"jobid": jobid} if jobid is not None else {**filters, "runas": runas} if runas else filters
    if host.which("at") and (going := at.matching(host, filters)):
        numbers = ", ".join(str(job["job"]) for job in going)
        yield Change(f"remove the jobs {numbers}", lambda: {"removed": at.remove(host, going)}, {})
