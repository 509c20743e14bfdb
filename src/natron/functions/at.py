"""Jobs that run once."""

from __future__ import annotations

from natron.drivers import at as jobs
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["at", "atc", "atq", "atrm", "jobcheck"]


def at(host: Host, timespec: str, *command: Data, tag: str | None = None, runas: str | None = None) -> Data:
    """Queue a command.

    Example: '3:05am +3 days' /usr/local/bin/report tag=report
    """
    if not command:
        raise Error("no command is given")
    return {"jobs": [jobs.submit(host, timespec, " ".join(map(str, command)), tag, runas)]}


def atq(host: Host, tag: str | None = None) -> dict[str, list[jobs.Job]]:
    """Return the jobs, or those with this tag or number."""
    return {"jobs": [job for job in jobs.queue(host) if tag in (None, job["tag"], str(job["job"]))]}


def atc(host: Host, jobid: int) -> str:
    """Return a job's script.

    Example: 4
    """
    return host.run(["at", "-c", str(jobid)], harmless=True).stdout


def atrm(host: Host, *args: Data) -> dict[str, Data]:
    """Remove jobs by their numbers. `all` removes every job, or those with the tag that follows it.

    Example: all report
    """
    words = list(map(str, args))
    everything = words[:1] == ["all"]
    tag = words[1] if everything and len(words) > 1 else None
    going = [job for job in jobs.queue(host) if (tag in (None, job["tag"]) if everything else str(job["job"]) in words)]
    return {"jobs": {"removed": jobs.remove(host, going), "tag": tag}}


def jobcheck(host: Host, **filters: Data) -> dict[str, list[jobs.Job]]:
    """Return the jobs with a given `tag`, `runas`, `year`, `month`, `day`, `hour` and `minute`.

    Example: runas=ada day=13
    """
    return {"jobs": jobs.matching(host, filters)}
