"""Read one job of a `schedule`: what it runs, and when. Nothing here reads the clock or runs anything."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from natron.arguments import signature
from natron.arguments.values import flag
from natron.config import Options
from natron.config.minion import MinionOptions
from natron.errors import Error, did_you_mean
from natron.schedule.time_formats import Local, Moment, Span
from natron.util.data import Data, as_list

ISO = "%Y-%m-%dT%H:%M:%S"
FOR_ALL_JOBS = ("skip_during_range", "skip_function", "splay")  # these may also stand beside the jobs
SETTINGS = ("enabled", *FOR_ALL_JOBS)
SYNONYMS = {"job_args": "args", "job_kwargs": "kwargs"}
_NEEDLESS = ("name", "persist", "saved")
_CRON_NAMES = {
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@hourly": "0 * * * *",
}


class Table(dict[str, Data]):
    @classmethod
    def parse(cls, value: Data) -> Table:
        if not isinstance(value, Mapping):
            raise Error("expected a mapping")
        return cls({str(key): item for key, item in value.items()})


class Splay(NamedTuple):
    start: float = 0
    end: float = 0

    @classmethod
    def parse(cls, value: Data) -> Splay:
        ends: Data = (value.get("start"), value.get("end")) if isinstance(value, Mapping) else (0, value)
        if not all(isinstance(end, (int, float)) for end in ends) or not 0 <= ends[0] <= ends[1] < 1e9:
            raise Error("expected seconds, or a mapping with a start and a later end")
        return cls(*ends)

    def draw(self) -> float:
        return random.uniform(self.start, self.end)


class Moments(list[Moment]):
    @classmethod
    def parse(cls, value: Data) -> Moments:
        return cls(map(Moment.parse, value if isinstance(value, list) else [value]))


class Times(list[float]):
    """Exact times, as `schedule.skip_job` and `schedule.postpone_job` write them."""

    @classmethod
    def parse(cls, value: Data) -> Times:
        if not isinstance(value, list) or not all(isinstance(each, Mapping) and "time" in each for each in value):
            raise Error("expected a list of mappings with time and perhaps time_fmt")
        return cls(exact_time(each["time"], each.get("time_fmt", ISO)) for each in value)


class Job(NamedTuple):
    function: list[str]
    args: Data = ()
    kwargs: Table = Table()
    seconds: float = 0
    minutes: float = 0
    hours: float = 0
    days: float = 0
    when: Moments = Moments()
    cron: str | None = None
    once: str | None = None
    once_fmt: str = ISO
    run_explicit: Times = Times()
    run_on_start: bool | None = None
    splay: Splay = Splay()
    range: Span | None = None
    after: Moment | None = None
    until: Moment | None = None
    skip_during_range: Span | None = None
    skip_explicit: Times = Times()
    run_after_skip_range: bool = False
    skip_function: str | None = None
    enabled: bool = True
    dry_run: bool = False
    maxrunning: int = 1
    return_job: bool = True
    returner: list[str] | None = None
    return_config: str | None = None
    return_kwargs: Table | None = None
    metadata: Table | None = None

    @property
    def interval(self) -> float:
        return self.seconds + 60 * self.minutes + 3600 * self.hours + 86400 * self.days

    @property
    def starts_at_once(self) -> bool:
        return bool(self.interval) if self.run_on_start is None else self.run_on_start

    def next(self, now: float, previous: float) -> float | None:
        """Return the next tick, if there is one. An interval counts from the `previous` tick."""
        ticks = [moment.next(now) for moment in self.when]
        exact = [*self.run_explicit, *([exact_time(self.once, self.once_fmt)] if self.once else [])]
        ticks += [each for each in exact if each > now]
        if self.interval:
            ticks.append(max(now, min(now, previous) + self.interval))
        if self.cron:
            ticks.append(_next_in_cron(self.cron, now))
        if self.run_after_skip_range and self.skip_during_range and self.skip_during_range.holds(previous):
            ticks.append(self.skip_during_range.closes(now) if self.skip_during_range.holds(now) else now)
        return min(filter(None, ticks), default=None)

    def functions_at(self, tick: float, due: float) -> list[str]:
        """Return what a tick runs, which is nothing if it is skipped. Its splay has put it off until `due`."""
        if not self.enabled or self.dry_run:
            return []
        if (self.after and due < self.after.seen_from(due)) or (self.until and due > self.until.seen_from(due)):
            return []
        if (
            (self.range and not self.range.holds(due))
            or (self.skip_during_range and self.skip_during_range.holds(due))
            or any(tick - 1 < skipped <= tick + self.splay.end for skipped in self.skip_explicit)
        ):
            return [self.skip_function] if self.skip_function else []
        return self.function

    def call(self, function: str) -> tuple[str, list[Data], dict[str, Data]]:
        if function not in self.function:  # the arguments are not meant for a skip_function
            return function, [], {}
        positionals = self.args if isinstance(self.args, (list, tuple)) else [] if self.args is None else [self.args]
        return function, list(positionals), dict(self.kwargs)

    def returners(self, for_all: Data) -> list[str]:
        names = [*(self.returner or ()), *as_list(for_all or [])]
        return list(dict.fromkeys(name for each in names for name in str(each).split(",")))

    def extras(self, name: str) -> dict[str, Data]:
        """Return what the record of a run has beside its function and its return."""
        tables = {"metadata": self.metadata, "ret_kwargs": self.return_kwargs}
        extras = {"schedule": name, **{key: dict(table) for key, table in tables.items() if table}}
        if self.return_config:
            extras["ret_config"] = self.return_config
        return extras if self.return_job else {**extras, "return_job": False}


def _job(_: None, *, job: Job) -> Job:
    return job


def parse(entry: Data, whens: Mapping[str, Data]) -> Job:
    """`whens` gives names to times."""
    if not isinstance(entry, Mapping):
        raise Error("a job must be a mapping")
    given = {SYNONYMS.get(str(key), str(key)): value for key, value in entry.items()}
    if when := given.get("when"):
        given["when"] = [whens.get(str(each), each) for each in (when if isinstance(when, list) else [when])]
    job: Job = signature(_job).bind(None, (), given)()
    if sum(map(bool, (job.interval, job.when, job.cron, job.once))) > 1:
        raise Error("an interval, when, cron and once exclude each other")
    if job.interval and not 0.1 <= job.interval < 1e10:
        raise Error("an interval must be at least a tenth of a second, and at most 300 years")
    if not all(0 < len(function) < 256 for function in job.function or [""]):
        raise Error("function must name a function")
    if job.maxrunning < 1:
        raise Error("maxrunning must be at least 1", hint="`enabled: false` keeps a job from running")
    if job.once:
        exact_time(job.once, job.once_fmt)
    if job.cron and not 5 <= len(_CRON_NAMES.get(job.cron, job.cron).split()) <= 6:
        raise Error(f"{job.cron!r} is not a cron expression: it has five fields, or six with the seconds")
    with suppress(ImportError):  # a host without the library can still write a schedule
        job.next(86400, 86400)
    return job


def ignored_options(entry: Mapping[Data, Data]) -> Iterator[Error]:
    known = (*Job._fields, *SYNONYMS, *_NEEDLESS)
    for key, value in entry.items():
        if key == "jid_include":
            if not value:
                hint = "`return_job: false` keeps a job out of the history"
                yield Error("`jid_include: false` is ignored", hint=hint)
        elif key not in known and not str(key).startswith("_"):
            yield Error(f"a job has no option {key}, so it is ignored", hint=did_you_mean(key, known))


def entries(schedule: Mapping[str, Data]) -> dict[str, Data]:
    """Return the jobs of a schedule. Those that begin with two underscores are Salt's own, in the files it saved."""
    return {name: entry for name, entry in schedule.items() if name not in SETTINGS and not name.startswith("__")}


def for_mine(configured: Options) -> dict[str, Data]:
    """Return the job that refreshes the mine, by its name."""
    if not (options := MinionOptions(configured)).mine_enabled:
        return {}
    timing = {"minutes": options.mine_interval, "run_on_start": False, "maxrunning": 2}
    return {"__mine_interval": {"function": "mine.update", "return_job": options.mine_return_job, **timing}}


def jobs(
    schedule: Mapping[str, Data], whens: Mapping[str, Data], own: Mapping[str, Data]
) -> tuple[dict[str, Job], list[tuple[str, Error]]]:
    """Return the sound jobs of a schedule and of our `own`, and what is wrong, by name."""
    shared = {key: schedule[key] for key in FOR_ALL_JOBS if key in schedule}
    paused = {} if flag(schedule.get("enabled", True)) else {"enabled": False}
    given = {
        name: {**shared, **entry, **paused} if isinstance(entry, Mapping) else entry
        for name, entry in entries(schedule).items()
    }
    sound, problems = {}, []
    for name, entry in {**given, **own}.items():
        try:
            sound[name] = parse(entry, whens)
        except Error as error:
            problems.append((name, error))
        else:
            problems += [(name, error) for error in ignored_options(entry)]
    return sound, problems


def exact_time(text: Data, form: str) -> float:
    try:
        return datetime.strptime(str(text), form).timestamp()
    except (ValueError, TypeError, OverflowError):
        raise Error(f"{text!r} is not a time of the form {form}") from None


def _next_in_cron(expression: str, now: float) -> float | None:
    from cronsim import CronSim, CronSimError

    fields = _CRON_NAMES.get(expression, expression).split()
    try:
        # Salt has the seconds in a sixth field, and the library in the first.
        ticks = CronSim(" ".join(fields[5:] + fields[:5]), datetime.fromtimestamp(now, Local()))
    except CronSimError as error:
        raise Error(f"{expression!r} is not a cron expression: {error}") from None
    return next((tick.timestamp() for tick in ticks if tick.timestamp() > now), None)
