"""A user's cron table. The managed entries stand below Salt's marker, so that either tool finds the other's."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple, Union

from natron.errors import Error
from natron.host import Host
from natron.host.owners import current_user

MARKER = "# Lines below here are managed by Salt, do not edit"
FIELDS = {"minute": (0, 59), "hour": (0, 23), "daymonth": (1, 28), "month": (1, 12), "dayweek": (0, 6)}  # for `random`
_IDENTIFIER, _DISABLED = "SALT_CRON_IDENTIFIER:", "#DISABLED#"
_COMMENTED_JOB = r"#[#\s]*(@\w+|[\d*]\S*\s+[\d*]\S*(\s+\S+){3})\s+\S"


class Job(NamedTuple):
    when: tuple[str, ...]  # five fields, or one word such as @reboot
    cmd: str
    identifier: str | None = None
    comment: str | None = None
    commented: bool = False

    def is_(self, cmd: str | None, identifier: str | None) -> bool:
        """A job is known by its identifier or, where either side has none, by its command."""
        return self.identifier == identifier if self.identifier and identifier else self.cmd == cmd

    def text(self) -> str:
        remark = " ".join(filter(None, [self.comment, self.identifier and _IDENTIFIER + self.identifier]))
        heading = "".join(f"# {line}\n" for line in remark.split("\n")) if remark else ""
        return f"{heading}{_DISABLED * self.commented}{' '.join(self.when)} {self.cmd}\n"


class Variable(NamedTuple):
    name: str
    value: str

    def text(self) -> str:
        return f"{self.name}={self.value}\n"


Entry = Union[Job, Variable, str]  # any other line is kept as it is


class Table:
    def __init__(self, text: str) -> None:
        lines = text.removesuffix("\n").split("\n") if text else []
        start = lines.index(MARKER) if MARKER in lines else len(lines)
        self.unmanaged = lines[:start]
        self.entries: list[Entry] = []
        self._as_written: dict[Entry, str] = {}
        remarks: list[str] = []
        for line in lines[start + 1 :]:
            if line.startswith("#") and not line.startswith(_DISABLED):
                remarks.append(line)
                continue
            own = _own_remarks(remarks)
            entry = _parse(line, own)
            others = remarks[: len(remarks) - len(own)] if isinstance(entry, Job) else remarks
            self.entries += [*others, entry]
            self._as_written[entry] = "".join(f"{each}\n" for each in [*own * isinstance(entry, Job), line])
            remarks = []
        self.entries += remarks

    def jobs(self) -> list[Job]:
        return [entry for entry in self.entries if isinstance(entry, Job)]

    def variables(self) -> list[Variable]:
        return [entry for entry in self.entries if isinstance(entry, Variable)]

    def set_job(self, job: Job, claimed: Collection[str | None] = ()) -> str:
        """Return "present", "updated" or "new". `claimed` has the identifiers that other states have just kept."""
        old = self._earlier(job, claimed)
        job = job._replace(
            when=_chosen(job.when, old.when if old else ()),
            cmd=job.cmd.strip(),
            identifier=(job.identifier or "").strip() or (old.identifier if old else None),
            comment=(old.comment if old else None) if job.comment is None else job.comment.strip() or None,
        )
        if "\n" in job.cmd + (job.identifier or "") or not job.cmd:
            raise Error("the command and the identifier of a cron job must each be one line")
        if any(field.split() != [field] for field in job.when) or (len(job.when) == 1) != job.when[0].startswith("@"):
            raise Error(f"{' '.join(job.when)} is not a time that cron knows")
        outcome, text = self._put(old, job), self.text()
        # The same job, left by an earlier tool or by hand, would run twice.
        bare = Job(job.when, job.cmd, commented=job.commented)
        self.unmanaged = [line for line in self.unmanaged if _parse(line, []) != bare]
        twins = [each for each in self.jobs() if job.identifier and each.identifier == job.identifier]
        self.entries = [entry for entry in self.entries if not any(entry is twin for twin in twins[1:])]
        return "updated" if outcome == "present" and self.text() != text else outcome

    def set_variable(self, name: str, value: str) -> str:
        if "\n" in value.strip() or not re.fullmatch(r"[^\s=#]+", name):
            raise Error(f"{name}={value} is not a variable that cron takes")
        new = Variable(name, value.strip() or '""')  # Debian's cron refuses a bare `NAME=`
        olds: list[Variable | None] = [each for each in self.variables() if each.name == name]
        return max(self._put(old, new) for old in olds or [None])  # "updated" outranks "present"

    def remove(self, unwanted: list[Job] | list[Variable]) -> str:
        """Return "removed" or "absent"."""
        self.entries = [entry for entry in self.entries if entry not in unwanted]
        return "removed" if unwanted else "absent"

    def text(self) -> str:
        lines = [*self.unmanaged, MARKER, *self.entries]
        return "".join(
            f"{line}\n" if isinstance(line, str) else self._as_written.get(line) or line.text() for line in lines
        )

    def _earlier(self, job: Job, claimed: Collection[str | None]) -> Job | None:
        """Return the entry that stands for a job: by its identifier, by its command and time, or by its command."""
        jobs = self.jobs()
        named = [each for each in jobs if job.identifier and each.identifier == job.identifier.strip()]
        alike = [each for each in jobs if each.cmd == job.cmd.strip() and each.when == _chosen(job.when, each.when)]
        free = [each for each in alike if each.identifier not in claimed]
        return next(iter(named + free + [each for each in jobs if each.is_(job.cmd, job.identifier)]), None)

    def _put(self, old: Entry | None, new: Entry) -> str:
        if old == new:
            return "present"
        if old is not None:
            self.entries[self.entries.index(old)] = new
            return "updated"
        later = (index for index, entry in enumerate(self.entries) if _rank(entry) > _rank(new))
        self.entries.insert(next(later, len(self.entries)), new)
        return "new"


def read(host: Host, user: str) -> str:
    done = host.run([*_command(user), "-l"], check=False, env={"LC_ALL": "C"})
    # Any other failure must not pass for an empty table, which would then be written over the real one.
    if done.retcode and not re.search(r"no crontab|can't open|No such file", done.stderr):
        raise Error(f"cannot read the cron table of {user}: {done.stderr.strip()}")
    return "" if done.retcode else done.stdout


def write(host: Host, user: str, text: str) -> None:
    host.run([*_command(user), "-"], stdin=text.encode(errors="surrogateescape"))


def spool_file(host: Host, user: str) -> str:
    folders = ("/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/cron/tabs", "/var/at/tabs")
    return f"{next(filter(host.files.is_dir, folders), '/var/spool/cron')}/{user}"


def _command(user: str) -> list[str]:
    return ["crontab"] if user == current_user() else ["crontab", "-u", user]


def _own_remarks(remarks: list[str]) -> list[str]:
    """Leave out those of an earlier job, which someone has commented out or deleted."""
    marks = [index for index, remark in enumerate(remarks) if _IDENTIFIER in remark]
    later = range(marks[0] + 1, len(remarks)) if marks else ()
    jobs = [index for index in later if re.match(_COMMENTED_JOB, remarks[index])]
    return remarks[max([-1, *marks[:-1], *jobs]) + 1 :]


def _parse(line: str, remarks: list[str]) -> Entry:
    bare = line.removeprefix(_DISABLED).strip()
    if found := re.fullmatch(r"([^\s=#@*]+)\s*=\s*(.*)", line):
        return Variable(found[1], found[2].strip())
    *when, cmd = bare.split(None, 1 if bare.startswith("@") else 5) or [""]
    if len(when) != (1 if bare.startswith("@") else 5):
        return line
    comment, _, rest = "\n".join(remark[1:].removeprefix(" ") for remark in remarks).partition(_IDENTIFIER)
    identifier, _, below = rest.partition("\n")
    comment += below
    return Job(tuple(when), cmd, identifier.strip() or None, comment.strip() or None, line.startswith(_DISABLED))


def _rank(entry: Entry) -> int:
    """Variables come first, so that they apply to every job; then timed jobs, then special ones."""
    return (1 if len(entry.when) > 1 else 2) if isinstance(entry, Job) else 0


def _chosen(when: tuple[str, ...], old: tuple[str, ...]) -> tuple[str, ...]:
    """Replace `random`, or `random:LOW:HIGH`, by the number that the job has already, or else by a new one."""
    fields = list(when)
    for index, (field, bounds) in enumerate(zip(when, FIELDS.values())):
        if found := re.fullmatch(r"random(?::(\d+):(\d+))?", field.lower()):
            import random

            low, high = sorted(map(int, found.groups())) if found[1] else bounds
            kept = len(old) == len(when) and old[index] != "*"
            fields[index] = old[index] if kept else str(random.randint(low, high))
    return tuple(fields)
