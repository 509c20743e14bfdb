"""Jobs and variables in users' cron tables."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial

from natron.arguments import TextOrFalse
from natron.drivers import crontab
from natron.drivers.crontab import Job, Table
from natron.drivers.files.edits import ended
from natron.drivers.words import filled
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import user_id
from natron.plan import Diff, Missing, Plan, Step
from natron.states.file.contents import Download, Template
from natron.states.file.steps import change, missing_user
from natron.util.data import Data

__all__ = ["absent", "env_absent", "env_present", "file", "present"]


def present(
    host: Host,
    name: str,
    *,
    user: str = "root",
    minute: str | None = "*",
    hour: str | None = "*",
    daymonth: str | None = "*",
    month: str | None = "*",
    dayweek: str | None = "*",
    special: TextOrFalse | None = None,
    identifier: TextOrFalse | None = None,
    comment: TextOrFalse | None = None,
    commented: bool = False,
) -> Plan:
    """Keep a job that runs the command `name`.

    minute, hour, daymonth, month, dayweek: As in a cron table. `random` picks a number once.
    special: A time such as @reboot, in their place.
    identifier: What the job is known by, so that its command can change; by default, the command.
    commented: Keep the job, disabled.
    Example: {name: /usr/local/bin/backup, minute: 30, hour: 3}
    """
    times = zip(crontab.FIELDS, (minute, hour, daymonth, month, dayweek))
    when = (special,) if special else tuple(filled(field, time or "") for field, time in times)  # a null is not *
    job = Job(when, name.strip(), (identifier or name).strip(), comment, commented)
    claimed = host.once(_claimed).setdefault(user, set())
    yield from _plan(host, user, name, lambda table: table.set_job(job, claimed))
    claimed.add(job.identifier)


def absent(
    host: Host,
    name: str,
    *,
    user: str = "root",
    identifier: TextOrFalse | None = None,
    special: TextOrFalse | None = None,
) -> Plan:
    """Remove a job.

    special: Only if it runs at this time, such as @reboot.
    Example: {name: /usr/local/bin/backup}
    """

    def remove(table: Table) -> str:
        jobs = [job for job in table.jobs() if job.is_(name.strip(), (identifier or name).strip())]
        if special:
            return table.remove([job for job in jobs if job.when == (special,)])
        kept = host.once(_claimed).get(user, ())  # a tree that has moved a job to @daily may remove the timed one
        return table.remove([job for job in jobs if len(job.when) > 1 or job.identifier not in kept])

    if _has_table(host, user):
        yield from _plan(host, user, name, remove)


def env_present(host: Host, name: str, *, value: str = "", user: str = "root") -> Plan:
    """Keep a variable for a user's jobs.

    Example: {name: MAILTO, value: ops@example.com}
    """
    yield from _plan(host, user, name, lambda table: table.set_variable(name, value))


def env_absent(host: Host, name: str, *, user: str = "root") -> Plan:
    """Remove a variable.

    Example: {name: MAILTO}
    """
    if _has_table(host, user):
        yield from _plan(host, user, name, lambda table: table.remove([v for v in table.variables() if v.name == name]))


def file(
    host: Host,
    name: str,
    *,
    user: str = "root",
    download: Download,
    template: Template,
    replace: bool = True,
    backup: Data = None,
) -> Plan:
    """Make the source `name` a user's whole table.

    replace: False leaves a table that exists.
    backup: `minion` keeps each earlier table, as a backup of its file in cron's spool.
    Example: {name: "salt://backup/crontab", user: backup}
    """
    old = yield from _read(host, user)
    if replace or not old:
        source = template.blob(host, download.first(host, name), partial(dict, source=name, user=user))
        new = ended(source.text().removeprefix("\ufeff").replace("\r\n", "\n"))
        if new != old:
            report = {"diff": Diff(Blob.of(old), Blob.of(new))}
            yield change(f"replace the cron table of {user}", partial(_replace, host, user, old, new, backup), report)


def _replace(host: Host, user: str, old: str, new: str, backup: Data) -> None:
    if old and (backup or host.options.backup_mode) in ("minion", "both", "master"):
        from natron.drivers.files import backups

        backups.keep_private(host, crontab.spool_file(host, user), Blob.of(old), user_id(host, user) or 0)
    crontab.write(host, user, new)


def _claimed(host: Host) -> dict[str, set[str | None]]:
    """For each user, the identifiers of the jobs that this run has kept."""
    return {}


def _has_table(host: Host, user: str) -> bool:
    return bool(host.which("crontab")) and user_id(host, user) is not None


def _read(host: Host, user: str) -> Generator[Step, None, str]:
    if _has_table(host, user):
        text = host.recent(crontab.read)[user] = crontab.read(host, user)
        return text
    if host.which("crontab"):
        yield missing_user(user)
    else:
        yield Missing("the program crontab", hint="require the package that installs cron")
    return ""


def _plan(host: Host, user: str, name: str, edit: Callable[[Table], str]) -> Plan:
    verbs = {"new": "add", "updated": "update", "removed": "remove"}
    known = host.recent(crontab.read).get(user)
    if known is not None and edit(Table(known)) not in verbs:
        return
    table = Table((yield from _read(host, user)))  # afresh, or the write could undo what someone has just edited
    if verb := verbs.get(edit(table)):
        write = partial(crontab.write, host, user, table.text())
        yield change(f"{verb} {name} in the cron table of {user}", write, {user: name}, predicted={})
