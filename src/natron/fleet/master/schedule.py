"""The master's own `schedule` of runners.

Every master keeps the time, and a job's record in the store decides which of them gets a tick. The record has the last
tick and, for `maxrunning`, when each run's lease ends, so that the runs of a master that has died stop counting.
"""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.master import runners
from natron.fleet.master.history import chain
from natron.schedule.stored import section

if TYPE_CHECKING:
    from natron.fleet.master import Master
    from natron.schedule.definitions import Job

TABLE = "schedule1"  # with the version of its format
_LEASE_S = 30
_EARLY = 0.99  # of an interval: the ticks of two masters do not quite agree


async def keep(master: Master) -> None:
    if master.options.get("schedule"):
        try:
            Schedule(master)
        except Error as error:
            log.error("%s", error.describe())


class Schedule:
    def __init__(self, master: Master) -> None:
        from natron.fleet.scheduler import Scheduler

        self._master = master
        self._scheduler = Scheduler(self._strike)
        self._scheduler.read(section(master.options, "schedule"), section(master.options, "whens"), {})
        for name, job in self._scheduler.jobs.items():
            if job.returners(master.options):
                log.warning("the scheduled job %s has a returner, which is not supported on a master", name)
            if not job.return_job:
                log.warning("the scheduled job %s has `return_job: false`, which is not supported on a master", name)

    async def _strike(self, name: str, job: Job, functions: list[str], tick: float) -> None:
        run = wire.new_token()

        def claim(record: dict[str, Any] | None) -> dict[str, Any] | None:
            leases = {other: end for other, end in record["leases"].items() if end > time.time()} if record else {}
            last = (
                record["tick"] if record and record["tick"] < time.time() + 3600 else 0
            )  # a clock may have been wrong
            if tick - last <= job.interval * _EARLY:
                self._scheduler.previous[name] = last
                return record
            if len(leases) >= job.maxrunning:
                return record
            return {"tick": tick, "leases": {**leases, run: time.time() + _LEASE_S}}

        await self._master.records.follower.catch_up()
        if run in (await self._master.records.update(TABLE, name, claim))["leases"]:
            ended = asyncio.Event()
            spawn(self._hold(name, run, ended))
            spawn(self._run(name, job, functions)).add_done_callback(lambda _: ended.set())

    async def _run(self, name: str, job: Job, functions: list[str]) -> None:
        extras = {key: value for key, value in job.extras(name).items() if key in ("schedule", "metadata")}
        chain.set(("schedule",))
        for function in functions:
            try:
                ending = await runners.run(self._master, lambda item: None, *job.call(function), **extras)
            except Error as error:
                log.error("the scheduled job %s: %s", name, error.describe())
            else:
                if ending["retcode"]:
                    log.warning("the scheduled job %s has failed; its events are below %s", name, ending["tag"])

    async def _hold(self, name: str, run: str, ended: asyncio.Event) -> None:
        async def lease(until: float) -> None:
            await self._master.records.update(TABLE, name, lambda old: {**old, "leases": {**old["leases"], run: until}})

        while not await wait(ended, _LEASE_S / 3):
            await lease(time.time() + _LEASE_S)
        await lease(0)
