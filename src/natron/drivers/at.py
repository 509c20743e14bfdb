"""The queue of jobs that run once."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from natron.drivers.words import operand
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

Job = dict[str, Data]
_TAG = "### SALT: "  # so that the jobs which Salt queued keep their tags
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_TIMES = ("year", "month", "day", "hour", "minute")


def queue(host: Host) -> list[Job]:
    listing = host.run(["atq"], harmless=True, env={"LC_ALL": "C"}).stdout
    return sorted((_job(host, line) for line in listing.splitlines()), key=lambda job: job["job"])


def _job(host: Host, line: str) -> Job:
    if found := re.fullmatch(r"(\d+)\s+\w{3} (\w{3}) +(\d+) ([\d:]+) (\d{4}) (\S) (\S+)", line):
        number, month, day, time, year, letter, user = found.groups()
        date = f"{year}-{_MONTHS.index(month) + 1:02}-{int(day):02}"
    elif found := re.fullmatch(r"(\d+)\s+([\d-]{10}) (\d\d:\d\d) (\S) (\S+)", line):
        number, date, time, letter, user = found.groups()
        time += ":00"
    else:
        raise Error(f"atq printed a line in a form that is not known: {line}")
    script = host.run(["at", "-c", number], check=False, harmless=True).stdout  # it may have run meanwhile
    tag = re.search(f"(?m)^{_TAG}(.*)", script)
    return {"job": int(number), "date": date, "time": time, "queue": letter, "user": user, "tag": tag[1] if tag else ""}


def matching(host: Host, filters: Mapping[str, Data]) -> list[Job]:
    from natron.arguments.values import whole

    if unknown := filters.keys() - {*_TIMES, "tag", "runas", "jobid"}:
        raise Error(f"jobs cannot be chosen by {min(unknown)}", hint=f"use tag, runas, jobid, {', '.join(_TIMES)}")
    wanted = {key: str(value) if key in ("tag", "runas") else whole(value) for key, value in filters.items()}

    def fits(job: Job) -> bool:
        facts: Job = dict(zip(_TIMES, map(int, re.findall(r"\d+", f"{job['date']} {job['time']}"))))
        facts.update(tag=job["tag"], runas=job["user"], jobid=job["job"])
        return all(
            value == facts[key] or (key == "year" and value == facts[key] % 100) for key, value in wanted.items()
        )

    return list(filter(fits, queue(host)))


def submit(host: Host, timespec: str, command: str, tag: str | None, user: str | None) -> Job:
    if "\n" in (tag or ""):
        raise Error("a tag cannot hold a line break")
    script = f"{_TAG}{tag}\n{command}\n" if tag else f"{command}\n"
    words = ["at", *map(operand, " ".join(shlex.split(timespec)).split() or [""])]
    said = host.run(words, stdin=script, user=user, cwd=_home(user), merge_stderr=True, env={"LC_ALL": "C"}).stdout
    if not (number := re.search(r"(?m)^job (\d+) at", said)):
        raise Error(f"at queued no job: {said.strip()}")
    return next(iter(matching(host, {"jobid": number[1]})), {"job": int(number[1])})


def _home(user: str | None) -> str:
    """A job runs in the folder that it was queued from, and fails if it cannot enter that."""
    import os

    from natron.host.shell import home_folder

    return home if os.path.isdir(home := home_folder(user)) else "/"


def remove(host: Host, jobs: list[Job]) -> list[str]:
    if numbers := [str(job["job"]) for job in jobs]:
        host.run(["atrm", *numbers])
    return numbers
