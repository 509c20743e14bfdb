"""See and stop this minion's jobs."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from fnmatch import fnmatchcase

from natron.errors import Error
from natron.host import Host
from natron.schedule.stored import ask_daemon
from natron.util.data import Data

_KILL, _TERMINATE = 9, 15


def running(host: Host) -> list[dict[str, Data]]:
    """Return the other jobs that this minion is running."""
    return [job for job in ask_daemon(host, "jobs") or () if job["jid"] != host.options.get("__jid__")]


def is_running(host: Host, fun: str) -> list[dict[str, Data]]:
    """Return the running jobs of a function or glob.

    Example: 'state.*'
    """
    return [job for job in running(host) if fnmatchcase(job["fun"], fun)]


def find_job(host: Host, jid: str) -> dict[str, Data]:
    """Return a job, if it is running.

    Example: 20260101120000000000
    """
    return next((job for job in running(host) if job["jid"] == jid), {})


def signal_job(host: Host, jid: str, sig: int) -> str:
    """Send a signal to a job's process, and tell of it. A job that is not running gives empty text.

    Example: 20260101120000000000 15
    """
    if not (job := find_job(host, jid)):
        return ""
    if host.options.get("__proxy__"):
        raise Error("the jobs of a proxy share its process, so none can be signalled alone")
    if sys.platform == "win32":  # which has no signals; the tree is ended first, while it still hangs together
        host.run(["taskkill", "/f", "/t", "/pid", str(job["pid"])], check=False)
        with suppress(OSError):
            os.kill(job["pid"], _KILL)
        return f"Signal {_KILL} sent to job {jid} at pid {job['pid']}"
    # A job ends its own commands when it is asked to stop, and cannot when it is killed.
    for pid in [job["pid"], *(_descendants(host, job["pid"]) if sig == _KILL else ())]:
        with suppress(ProcessLookupError):
            os.kill(pid, sig)
    return f"Signal {sig} sent to job {jid} at pid {job['pid']}"


def term_job(host: Host, jid: str) -> str:
    """Ask a job to stop. A state run then returns what it has done.

    Example: 20260101120000000000
    """
    return signal_job(host, jid, _TERMINATE)


def kill_job(host: Host, jid: str) -> str:
    """Kill a job, and the commands that it is running.

    Example: 20260101120000000000
    """
    return signal_job(host, jid, _KILL)


def term_all_jobs(host: Host) -> list[str]:
    """Ask all other jobs to stop."""
    return [term_job(host, job["jid"]) for job in running(host)]


def kill_all_jobs(host: Host) -> list[str]:
    """Kill all other jobs."""
    return [kill_job(host, job["jid"]) for job in running(host)]


def _descendants(host: Host, pid: int) -> list[int]:
    pairs = [line.split() for line in host.run(["ps", "-A", "-o", "pid=", "-o", "ppid="]).stdout.splitlines()]
    family = [pid]
    for parent in family:
        family += [int(child) for child, of in pairs if int(of) == parent]
    return family[1:]
