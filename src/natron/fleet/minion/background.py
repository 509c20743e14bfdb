"""What a minion does without being asked: its start, its mine, its schedule and its beacons.

The daemon never renders or runs any of it. A worker surveys the pillar and the grains and tells what they order, and
the code for schedules and beacons is loaded only when there is one.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from natron.errors import Error, as_error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn
from natron.fleet.minion import worker
from natron.fleet.minion.jobs import Jobs
from natron.fleet.minion.uplink import Line
from natron.host import Host, restrictions
from natron.host.secrets import Secrets
from natron.remote import portable
from natron.schedule.stored import ALL, Changes, Orders

if TYPE_CHECKING:
    from natron.fleet.scheduler import Scheduler
    from natron.schedule.definitions import Job

SURVEY_AGAIN_S = 300  # after one that failed, as it does on a broken pillar
_SENTRY_AGAIN_S = 10


class Survey(Struct):
    """What the pillar and the grains order."""

    schedule: dict[str, Any] = {}
    beacons: dict[str, Any] = {}
    whens: dict[Any, Any] = {}
    has_mine: bool = False
    restrictions: dict[str, Any] = {}
    secrets: list[str] = []  # those within the schedule


class Background:
    def __init__(self, workers: worker.Workers, line: Line, jobs: Jobs) -> None:
        self._workers, self._line, self._jobs = workers, line, jobs
        self._options = workers.options
        self._changes = {kind: Changes(workers.folders.state, kind) for kind in ("schedule", "beacons")}
        self._survey = Survey()
        self._secrets = Secrets()
        self._started = self._has_ended = False
        self._again: asyncio.TimerHandle | None = None
        self._scheduler: Scheduler | None = None
        self._last_runs: dict[str, float] = {}
        self._beacons: dict[str, Any] = {}
        self._sentry: str | None = None  # the name of the one worker that may watch the beacons
        self._revision = 0  # of the pillar and the tree's Python, as the sentry should see them
        self.answers: dict[str, Callable[..., Any]] = {
            "surveyed": self._surveyed,
            "reread": self._reread,
            "review": self._refresh,
            "run_scheduled": self._run_scheduled,
            "scheduled_times": self._scheduled_times,
            "beacons": self._orders_for_sentry,
        }

    async def begin(self) -> None:
        for changes in self._changes.values():
            try:
                changes.revert()
            except (Error, OSError) as exception:
                log.error("%s", as_error(exception).describe())
        await self._reread()

    def end(self) -> None:
        self._has_ended, self._sentry = True, None
        if self._again:
            self._again.cancel()
        if self._scheduler:
            self._scheduler.set({})

    async def review(self, *, connecting: bool) -> None:
        def survey() -> None:
            self._workers.prepare()
            host = self._workers.open_host(self._line.briefing if connecting else None, __surveying__=True)
            if connecting:
                worker.announce(host)
            wanted = self._options.get("start_event_grains") or ()
            grains = {name: host.grains[name] for name in wanted if name in host.grains}
            self._workers.link.ask("surveyed", found=(found := _survey(host)), grains=grains)
            if connecting and found and self._options.get("mine_enabled", True):
                host.functions["mine.update"]()

        if self._again:
            self._again.cancel()
        again = partial(self.review, connecting=True)
        self._again = asyncio.get_running_loop().call_later(SURVEY_AGAIN_S, lambda: spawn(again()))
        await self._workers.start(survey).ended

    async def _refresh(self) -> bool:
        if self._line.up.is_set():  # or it is done on connecting
            self._revision += 1
            await self.review(connecting=False)
        return True

    async def _surveyed(self, found: dict[str, Any] | None, grains: dict[str, Any]) -> None:
        if found and self._again:
            self._again.cancel()
            self._survey = wire.convert(found, Survey)
            self._secrets.add(self._survey.secrets)
            self._workers.restrictions = self._survey.restrictions
        if not self._started:
            self._started = True
            spawn(self._say_started(grains))
            self._run_startup_states()
        await self._reread()

    async def _say_started(self, grains: dict[str, Any]) -> None:
        name, legacy = self._options["id"], self._options.get("enable_legacy_startup_events", True)
        event = {"data": f"Minion {name} started at {time.asctime()}", "beside": {"grains": grains} if grains else {}}
        for tag in [*["minion_start"] * bool(legacy), f"salt/minion/{name}/start"]:
            await self._line.ask("event", {"tag": tag, **event}, math.inf)

    def _run_startup_states(self) -> None:
        kind = str(self._options.get("startup_states") or "")
        arguments = {"highstate": [], "sls": [self._options.get("sls_list")], "top": [self._options.get("top_file")]}
        if kind in arguments and all(arguments[kind]):
            self._jobs.start_own(wire.Job("", [(f"state.{kind}", arguments[kind], {"queue": True})]), self._secrets)
        elif kind:
            log.error("startup_states is not run: it must be highstate, sls with an sls_list, or top with a top_file")

    async def _reread(self) -> bool:
        for kind, early, take in (("schedule", "scheduler", self._set_schedule), ("beacons", "beacons", self._watch)):
            try:
                if not self._has_ended and (self._started or self._options.get(f"{early}_before_connect")):
                    take(self._changes[kind].over(self._options, getattr(self._survey, kind)))
            except Error as error:
                log.error("%s", error.describe())
        return True

    def _set_schedule(self, schedule: dict[str, Any]) -> None:
        if schedule or self._survey.has_mine or self._scheduler:
            from natron.fleet.scheduler import Scheduler
            from natron.schedule import definitions

            self._scheduler = self._scheduler or Scheduler(self._strike, self._secrets.hide)
            mine = definitions.for_mine(self._options) if self._survey.has_mine else {}
            self._scheduler.read(schedule, self._survey.whens, mine)

    async def _strike(self, name: str, job: Job, functions: list[str], tick: float) -> bool:
        if sum(other.get("schedule") == name for other in self._jobs.running()) >= job.maxrunning:
            log.info("the scheduled job %s is at its maxrunning, so it is not started", name)
            return False
        returners = job.returners(self._options)
        for call in map(job.call, functions):
            self._jobs.start_own(wire.Job("", [call], returners=returners, extras=job.extras(name)), self._secrets)
        self._last_runs[name] = tick
        return True

    async def _run_scheduled(self, name: str) -> bool:
        job = self._clockwork_with(name).jobs[name]
        return await self._strike(name, job, job.function, time.time())

    async def _scheduled_times(self, name: str) -> dict[str, float | None]:
        return {"_next_fire_time": self._clockwork_with(name).due.get(name), "_last_run": self._last_runs.get(name)}

    def _clockwork_with(self, name: str) -> Scheduler:
        if self._scheduler and name in self._scheduler.jobs:
            return self._scheduler
        hint = "`saltutil.refresh_pillar` has it read the pillar anew, and its log names faulty jobs"
        raise Error(f"the running minion does not have the job {name}", hint=hint)

    def _watch(self, beacons: dict[str, Any]) -> None:
        self._beacons = portable(beacons) if beacons.pop(ALL, True) else {}
        if self._beacons and not self._sentry:
            self._sentry = wire.new_token()
            spawn(self._keep_sentry(self._sentry))
        elif not self._beacons:
            self._sentry = None

    async def _keep_sentry(self, name: str) -> None:
        def watch() -> None:
            from natron.fleet.minion import beacon_worker

            beacon_worker.stand(self._workers, name)

        while self._sentry == name:
            await self._workers.start(watch).ended
            await asyncio.sleep(_SENTRY_AGAIN_S)

    async def _orders_for_sentry(self, name: str) -> tuple[dict[str, Any], int] | None:
        return (self._beacons, self._revision) if name == self._sentry else None


def _survey(host: Host) -> Mapping[str, Any] | None:
    from natron.functions import config
    from natron.schedule.editing import whens as whens_of

    try:
        given = {kind: Orders(host, kind).given() for kind in ("schedule", "beacons")}
        mine, whens = config.merge(host, "mine_functions"), whens_of(host)
        restricted = restrictions.of(host)
    except Error as error:
        host.warn(f"the pillar's schedule and beacons stay as they were:\n{error.describe()}")
        return None
    text = repr(given["schedule"])
    secrets = [value for value in host.secrets.values() if value in text]
    return {**given, "whens": whens, "has_mine": bool(mine), "secrets": secrets, "restrictions": restricted}
