"""Users' cron tables."""

from __future__ import annotations

from natron.drivers import crontab
from natron.drivers.crontab import FIELDS, Job, Table
from natron.drivers.files.paths import Path
from natron.errors import false_on_failure
from natron.functions.file.queries import read
from natron.host import Host
from natron.host.owners import user_id
from natron.util.data import Data

__all__ = """
    get_entry list_tab ls raw_cron rm rm_env rm_job rm_special set_env set_job set_special write_cron_file
    write_cron_file_verbose
""".split()


def raw_cron(host: Host, user: str) -> str:
    """Return a user's table as text. An account that does not exist has an empty one.

    Example: root
    """
    return "" if user_id(host, user) is None else crontab.read(host, user)


def list_tab(host: Host, user: str) -> dict[str, list[Data]]:
    """Return a user's unmanaged lines, jobs, special jobs and variables.

    Example: root
    """
    table = _table(host, user)
    return {
        "pre": table.unmanaged,
        "crons": [_described(job) for job in table.jobs() if len(job.when) > 1],
        "special": [_described(job) for job in table.jobs() if len(job.when) == 1],
        "env": [variable._asdict() for variable in table.variables()],
    }


def get_entry(host: Host, user: str, identifier: str | None = None, cmd: str | None = None) -> dict[str, Data] | bool:
    """Return the job with an identifier or a command, or False.

    Example: root identifier=backup
    """
    jobs = _table(host, user).jobs()
    found = (_described(job) for job in jobs if (identifier and job.identifier == identifier) or job.cmd == cmd)
    return next(found, False)


def set_job(
    host: Host,
    user: str,
    minute: str,
    hour: str,
    daymonth: str,
    month: str,
    dayweek: str,
    cmd: str,
    commented: bool = False,
    comment: str | None = None,
    identifier: str | None = None,
) -> str:
    """Add or update a job. Return "new", "updated" or "present".

    Example: root 0 3 '*' '*' '*' /usr/local/bin/backup
    """
    table = _table(host, user)
    job = Job((minute, hour, daymonth, month, dayweek), cmd, identifier, comment, commented)
    return _saved(host, user, table, table.set_job(job))


def set_special(
    host: Host,
    user: str,
    special: str,
    cmd: str,
    commented: bool = False,
    comment: str | None = None,
    identifier: str | None = None,
) -> str:
    """Add or update a job that runs at a time such as @reboot.

    Example: root @daily /usr/local/bin/backup
    """
    table = _table(host, user)
    return _saved(host, user, table, table.set_job(Job((special,), cmd, identifier, comment, commented)))


def rm_job(
    host: Host,
    user: str,
    cmd: str,
    minute: str | None = None,
    hour: str | None = None,
    daymonth: str | None = None,
    month: str | None = None,
    dayweek: str | None = None,
    identifier: str | None = None,
) -> str:
    """Remove a job, if it has the times that are given. Return "removed" or "absent".

    Example: root /usr/local/bin/backup
    """
    return _remove(host, user, cmd, identifier, (minute, hour, daymonth, month, dayweek))


def rm_special(host: Host, user: str, cmd: str, special: str | None = None, identifier: str | None = None) -> str:
    """Remove a job that runs at a time such as @reboot.

    Example: root /usr/local/bin/backup
    """
    return _remove(host, user, cmd, identifier, (special,))


def set_env(host: Host, user: str, name: str, value: str = "") -> str:
    """Set a variable for a user's jobs.

    Example: root MAILTO ops@example.com
    """
    table = _table(host, user)
    return _saved(host, user, table, table.set_variable(name, value))


def rm_env(host: Host, user: str, name: str) -> str:
    """Remove a variable.

    Example: root MAILTO
    """
    table = _table(host, user)
    return _saved(host, user, table, table.remove([each for each in table.variables() if each.name == name]))


@false_on_failure
def write_cron_file(host: Host, user: str, path: Path) -> bool:
    """Make a file a user's whole table.

    Example: root /tmp/table
    """
    crontab.write(host, user, str(read(host, path)))
    return True


def write_cron_file_verbose(host: Host, user: str, path: Path) -> dict[str, Data]:
    """Make a file a user's whole table, and return what crontab said.

    Example: root /tmp/table
    """
    return host.run(["crontab", "-u", user, "-"], stdin=read(host, path), check=False)._asdict()


ls, rm = list_tab, rm_job


def _table(host: Host, user: str) -> Table:
    return Table(raw_cron(host, user))


def _saved(host: Host, user: str, table: Table, outcome: str) -> str:
    if outcome not in ("present", "absent"):
        crontab.write(host, user, table.text())
    return outcome


def _remove(host: Host, user: str, cmd: str, identifier: str | None, when: tuple[str | None, ...]) -> str:
    table = _table(host, user)
    jobs = [job for job in table.jobs() if job.is_(cmd, identifier) and len(job.when) == len(when)]
    unwanted = [job for job in jobs if all(given in (None, field) for given, field in zip(when, job.when))]
    return _saved(host, user, table, table.remove(unwanted))


def _described(job: Job) -> dict[str, Data]:
    when = dict(zip(FIELDS if len(job.when) > 1 else ["spec"], job.when))
    comment = job.comment or ("" if job.identifier else None)
    return {**when, "identifier": job.identifier, "cmd": job.cmd, "comment": comment, "commented": job.commented}
