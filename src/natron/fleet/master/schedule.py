"""Run the master's own `schedule` of runners.

Every master keeps the time, and a job's record in the store decides which of them gets a tick. The record has the last
tick and, for `maxrunning`, when each run's lease ends, so that the runs of a master that has died stop counting.
"""

from __future__ import annotations

import asyncio
import time
from typing import TypedDict

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.master.runners.calls import Runners
from natron.fleet.master.standby import Standby, inherited_jobs
from natron.fleet.master.storage.history import chain
from natron.fleet.master.storage.records import Records, Table
from natron.fleet.scheduler import Scheduler
from natron.schedule.definitions import Job
from natron.schedule.stored import section

TABLE = "schedule1"  # with the version of its format
_LEASE_S = 30
_EARLY = 0.99  # of an interval: the ticks of two masters do not quite agree


class Ticks(TypedDict):
    tick: float
    leases: dict[str, float]


class Schedule:
    def __init__(self, options: MasterOptions, records: Records, runners: Runners, standby: Standby) -> None:
        self._records, self._runners, self._standby = records, runners, standby
        self._inherited = inherited_jobs(options)
        self._table: Table[Ticks] = records[TABLE]
        self._scheduler = Scheduler(self._tick)
        self._scheduler.read(section(options, "schedule"), section(options, "whens"), {})
        for name, job in self._scheduler.jobs.items():
            if job.returners(options.get("schedule_returner")):
                log.warning("the scheduled job %s has a returner, which is not supported on a master", name)
            if not job.return_job:
                log.warning("the scheduled job %s has `return_job: false`, which is not supported on a master", name)

    async def _tick(self, name: str, job: Job, functions: list[str], tick: float) -> None:
        run, is_salts = wire.new_token(), name in self._inherited and await self._standby.holds()

        def claim(record: Ticks | None) -> Ticks | None:
            leases = {other: end for other, end in record["leases"].items() if end > time.time()} if record else {}
            # A clock may have been wrong.
            last = record["tick"] if record and record["tick"] < time.time() + 3600 else 0
            if tick - last <= job.interval * _EARLY:
                self._scheduler.previous[name] = last
                return record
            if is_salts:  # it counts as run, or a start of this master after Salt's last would repeat it
                return {"tick": tick, "leases": leases}
            if len(leases) >= job.maxrunning:
                return record
            return {"tick": tick, "leases": {**leases, run: time.time() + _LEASE_S}}

        await self._records.catch_up()
        if (record := await self._table.change(name, claim)) and run in record["leases"]:
            ended = asyncio.Event()
            spawn(self._hold(name, run, ended))
            spawn(self._run(name, job, functions)).add_done_callback(lambda _: ended.set())

    async def _run(self, name: str, job: Job, functions: list[str]) -> None:
        extras = {key: value for key, value in job.extras(name).items() if key in ("schedule", "metadata")}
        chain.set(("schedule",))
        for function in functions:
            try:
                ending = await self._runners.call("run", lambda item: None, *job.call(function), **extras)
            except Error as error:
                log.error("the scheduled job %s: %s", name, error.describe())
            else:
                if ending["retcode"]:
                    log.warning("the scheduled job %s has failed; its events are below %s", name, ending["tag"])

    async def _hold(self, name: str, run: str, ended: asyncio.Event) -> None:
        async def lease(until: float) -> None:
            await self._table.change(name, lambda old: old and {**old, "leases": {**old["leases"], run: until}})

        while not await wait(ended, _LEASE_S / 3):
            await lease(time.time() + _LEASE_S)
        await lease(0)
