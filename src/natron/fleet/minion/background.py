"""Run what a minion does without being asked: its start, its mine, its schedule and its beacons.

The daemon never renders or runs any of it. A worker reads the pillar and the grains and tells what they set, and
the code for schedules and beacons is loaded only when there is one.
"""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from natron.errors import Error, as_error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn
from natron.fleet.minion import worker
from natron.fleet.minion.jobs import Jobs
from natron.fleet.minion.standby import Standby
from natron.fleet.minion.uplink import AnyUplink
from natron.host import Host, restrictions
from natron.host.link import Briefing
from natron.host.secrets import Secrets
from natron.remote import portable
from natron.schedule.stored import ALL, Changes, Stored
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.fleet.scheduler import Scheduler
    from natron.schedule.definitions import Job

READ_AGAIN_S = 300  # after one that failed, as it does on a broken pillar
_RESTART_WORKER_S = 10


class PillarSettings(Struct):
    """What the pillar and the grains set."""

    schedule: dict[str, Data] = {}
    beacons: dict[str, Data] = {}
    whens: dict[Data, Data] = {}
    has_mine: bool = False
    restrictions: dict[str, Data] = {}
    secrets: list[str] = []  # those within the schedule


class Background:
    def __init__(self, workers: worker.Workers, uplink: AnyUplink, jobs: Jobs, standby: Standby) -> None:
        self._workers, self._uplink, self._jobs, self._standby = workers, uplink, jobs, standby
        self._stood_by = os.path.join(workers.folder, "stood-by")  # a file, until the mine has been taken over
        self._salts_rhythm: tuple[Mapping[str, float], float] | None = (
            None  # when its jobs were due, and when it stopped
        )
        self._options = workers.options
        self._changes = {kind: Changes(workers.folders.state, kind) for kind in ("schedule", "beacons")}
        self._settings = PillarSettings()
        self._secrets = Secrets()
        self._started = self._has_ended = self._has_stood_by = False
        self._again: asyncio.TimerHandle | None = None
        self._scheduler: Scheduler | None = None
        self._last_runs: dict[str, float] = {}
        self._beacons: dict[str, Data] = {}
        self._beacon_worker: str | None = None  # the name of the one worker that may watch the beacons
        self._revision = 0  # of the pillar and the tree's Python, as that worker should see them
        self.answers: dict[str, Callable[..., Awaitable[object]]] = {
            "surveyed": self._take_settings,
            "reread": self._reread,
            "review": self._refresh,
            "run_scheduled": self._run_scheduled,
            "scheduled_times": self._scheduled_times,
            "beacons": self._beacons_for,
            "standby": self._look_at_standby,
        }

    async def begin(self) -> None:
        for changes in self._changes.values():
            try:
                changes.revert()
            except (Error, OSError) as exception:
                log.error("%s", as_error(exception).describe())
        self._note_standby()
        await self._reread()

    def end(self) -> None:
        self._has_ended, self._beacon_worker = True, None
        if self._again:
            self._again.cancel()
        if self._scheduler:
            self._scheduler.set({})

    async def follow_standby(self) -> None:
        await self._standby.keep(lambda: self._change_hands({}, time.time()))

    async def _look_at_standby(self, due_times: Mapping[str, float] | None = None, stopped: float = 0) -> str:
        """Return why the minion is on standby now; empty if it is not."""
        if self._standby.look(patient=False):
            await self._change_hands(due_times or {}, stopped or time.time())
        return self._standby.reason or ""

    async def _change_hands(self, due_times: Mapping[str, float], stopped: float) -> None:
        """The host has not started, so there is no start event, and no job runs for being due at a start."""
        self._note_standby()
        self._salts_rhythm = None if self._standby.reason else (due_times, stopped)
        if self._standby.reason:
            await self._reread()
        await self._uplink.tell_standby()
        if self._uplink.up.is_set() and not self._standby.reason:
            await self.review(connecting=True)
        await self._reread()

    def _note_standby(self) -> None:
        if self._standby.reason:
            self._has_stood_by = True
            with suppress(OSError):
                os.close(os.open(self._stood_by, os.O_CREAT, 0o600))

    async def review(self, *, connecting: bool) -> None:
        if self._again:
            self._again.cancel()
        again = partial(self.review, connecting=True)
        self._again = asyncio.get_running_loop().call_later(READ_AGAIN_S, lambda: spawn(again()))
        briefing = self._uplink.briefing if connecting else None
        read = partial(_survey, self._workers, briefing, connecting, bool(self._standby.reason), self._stood_by)
        await self._workers.start(read).ended

    async def _refresh(self) -> bool:
        if self._uplink.up.is_set():  # or it is done on connecting
            self._revision += 1
            await self.review(connecting=False)
        return True

    async def _take_settings(self, found: dict[str, Data] | None, grains: dict[str, Data]) -> None:
        if found and self._again:
            self._again.cancel()
            self._settings = wire.convert(found, PillarSettings)
            self._secrets.add(self._settings.secrets)
            self._workers.restrictions = self._settings.restrictions
        if not self._started:
            self._started = True
            if not (self._has_stood_by or self._standby.holds()):
                spawn(self._say_started(grains))
                self._run_startup_states()
        await self._reread()

    async def _say_started(self, grains: dict[str, Data]) -> None:
        name, legacy = self._options.id, self._options.enable_legacy_startup_events
        event = {"data": f"Minion {name} started at {time.asctime()}", "beside": {"grains": grains} if grains else {}}
        for tag in [*["minion_start"] * legacy, f"salt/minion/{name}/start"]:
            await self._uplink.ask("event", {"tag": tag, **event}, math.inf)

    def _run_startup_states(self) -> None:
        kind = self._options.startup_states
        arguments: Data = {"highstate": [], "sls": [self._options.sls_list], "top": [self._options.top_file]}
        if kind and all(arguments[kind]):
            self._jobs.start_own(wire.Job("", [(f"state.{kind}", arguments[kind], {"queue": True})]), self._secrets)
        elif kind:
            log.error("startup_states is not run: it must be highstate, sls with an sls_list, or top with a top_file")

    async def _reread(self) -> bool:
        for kind, early, take in (("schedule", "scheduler", self._set_schedule), ("beacons", "beacons", self._watch)):
            try:
                if self._standby.reason:
                    take({})
                elif not self._has_ended and (self._started or self._options.get(f"{early}_before_connect")):
                    take(self._changes[kind].over(self._options, getattr(self._settings, kind)))
            except Error as error:
                log.error("%s", error.describe())
        return True

    def _set_schedule(self, schedule: dict[str, Data]) -> None:
        if schedule or self._settings.has_mine or self._scheduler:
            from natron.fleet.scheduler import Scheduler
            from natron.schedule import definitions

            self._scheduler = self._scheduler or Scheduler(self._tick, self._secrets.hide)
            has_mine = self._settings.has_mine and not self._standby.reason
            mine = definitions.for_mine(self._options) if has_mine else {}
            self._scheduler.read(schedule, self._settings.whens, mine)
            if self._salts_rhythm:
                self._scheduler.carry_on(*self._salts_rhythm)
        self._salts_rhythm = None

    async def _tick(self, name: str, job: Job, functions: list[str], tick: float) -> None:
        if not self._standby.holds():
            await self._start_scheduled(name, job, functions, tick)

    async def _start_scheduled(self, name: str, job: Job, functions: list[str], tick: float) -> bool:
        if sum(other.get("schedule") == name for other in self._jobs.running()) >= job.maxrunning:
            log.info("the scheduled job %s is at its maxrunning, so it is not started", name)
            return False
        returners = job.returners(self._options.schedule_returner)
        for call in map(job.call, functions):
            self._jobs.start_own(wire.Job("", [call], returners=returners, extras=job.extras(name)), self._secrets)
        self._last_runs[name] = tick
        return True

    async def _run_scheduled(self, name: str) -> bool:
        job = self._scheduler_with(name).jobs[name]
        return await self._start_scheduled(name, job, job.function, time.time())

    async def _scheduled_times(self, name: str) -> dict[str, float | None]:
        return {"_next_fire_time": self._scheduler_with(name).due.get(name), "_last_run": self._last_runs.get(name)}

    def _scheduler_with(self, name: str) -> Scheduler:
        if self._scheduler and name in self._scheduler.jobs:
            return self._scheduler
        hint = "`saltutil.refresh_pillar` has it read the pillar anew, and its log names faulty jobs"
        raise Error(f"the running minion does not have the job {name}", hint=hint)

    def _watch(self, beacons: dict[str, Data]) -> None:
        self._beacons = portable(beacons) if beacons.pop(ALL, True) else {}
        if self._beacons and not self._beacon_worker:
            self._beacon_worker = wire.new_token()
            spawn(self._keep_beacon_worker(self._beacon_worker))
        elif not self._beacons:
            self._beacon_worker = None

    async def _keep_beacon_worker(self, name: str) -> None:
        while self._beacon_worker == name:
            await self._workers.start(partial(_watch_beacons, self._workers, name)).ended
            await asyncio.sleep(_RESTART_WORKER_S)

    async def _beacons_for(self, name: str) -> tuple[dict[str, Data], int] | None:
        return (self._beacons, self._revision) if name == self._beacon_worker else None


def _survey(
    workers: worker.Workers, briefing: Briefing | None, connecting: bool, on_standby: bool, stood_by: str
) -> None:
    workers.prepare()
    host = workers.open_host(briefing, __surveying__=True)
    if connecting:
        worker.announce(host)
    wanted = workers.options.start_event_grains
    grains = {name: host.grains[name] for name in wanted if name in host.grains}
    workers.link.ask("surveyed", found=(found := _read_settings(host)), grains=grains)
    if connecting and not on_standby:
        if os.path.exists(stood_by):
            from natron.functions.mine import inherit

            inherit(host)
            os.unlink(stood_by)
        if found and workers.options.mine_enabled:
            host.functions["mine.update"]()


def _watch_beacons(workers: worker.Workers, name: str) -> None:
    from natron.fleet.minion import beacon_worker

    beacon_worker.watch(workers, name)


def _read_settings(host: Host) -> Mapping[str, Data] | None:
    from natron.functions import config
    from natron.schedule.editing import whens as whens_of

    try:
        given = {kind: Stored(host, kind).given() for kind in ("schedule", "beacons")}
        mine, whens = config.merge(host, "mine_functions"), whens_of(host)
        restricted = restrictions.of(host)
    except Error as error:
        host.warn(f"the pillar's schedule and beacons stay as they were:\n{error.describe()}")
        return None
    text = repr(given["schedule"])
    secrets = [value for value in host.secrets.values() if value in text]
    return {**given, "whens": whens, "has_mine": bool(mine), "secrets": secrets, "restrictions": restricted}
