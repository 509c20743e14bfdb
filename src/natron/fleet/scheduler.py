"""Start the jobs of a schedule at their times, on a minion or a master."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping

from natron.fleet.daemon import log, spawn
from natron.schedule import definitions
from natron.schedule.definitions import Job
from natron.util.data import Data

_LOOK_AGAIN_S = 30  # since the clock may be set, or the machine suspended
Start = Callable[
    [str, Job, list[str], float], Coroutine[object, None, object]
]  # gets the name, job, functions and tick


class Scheduler:
    def __init__(self, start: Start, hide: Callable[[str], str] = str) -> None:
        self._start, self._hide = start, hide
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._reported: set[str] = set()
        self.jobs: dict[str, Job] = {}
        self.previous: dict[str, float] = {}  # the tick that each interval counts from
        self.due: dict[str, float] = {}

    def read(self, schedule: Mapping[str, Data], whens: Mapping[str, Data], own: Mapping[str, Data]) -> None:
        """Run the sound jobs from now on, and say once what is wrong with any. No setting affects our `own`."""
        jobs, problems = definitions.jobs(schedule, whens, own)
        for text in {f"the scheduled job {name}: {error.describe('warning')}" for name, error in problems}:
            if text not in self._reported:
                self._reported.add(text)
                log.warning("%s", self._hide(text))
        self.set(jobs)

    def set(self, jobs: dict[str, Job]) -> None:
        """A job that has not changed is left alone, and one that has keeps its rhythm."""
        for name, job in self.jobs.items():
            if jobs.get(name) != job:
                self._tasks.pop(name).cancel()
                self.due.pop(name, None)
            if name not in jobs:
                self.previous.pop(name, None)
        for name in jobs.keys() - self._tasks.keys():
            self._tasks[name] = spawn(self._keep(name, jobs[name]))
        self.jobs = jobs

    def carry_on(self, due_times: Mapping[str, float], stopped: float) -> None:
        """Keep the rhythm of another scheduler, which has run whatever was due until it `stopped`."""
        for name, job in self.jobs.items():
            since = (stopped - due_times.get(name, stopped)) % job.interval if job.interval else 0
            self.previous[name] = stopped - since

    async def _keep(self, name: str, job: Job) -> None:
        now = time.time()
        at_once = job.starts_at_once and name not in self.previous
        tick = now if at_once else job.next(now, self.previous.setdefault(name, now))
        while tick is not None:
            self.due[name] = due = tick + job.splay.draw()
            if await _reached(due):
                self.previous[name] = tick
                if functions := job.functions_at(tick, due):
                    await asyncio.wait([spawn(self._start(name, job, functions, tick))])  # its failure ends nothing
            tick = job.next(time.time(), self.previous.setdefault(name, now))
        self.due.pop(name, None)


async def _reached(moment: float) -> bool:
    """Wait for a moment, unless the clock is set back meanwhile."""
    while (left := moment - time.time()) > 0:
        await asyncio.sleep(min(left, _LOOK_AGAIN_S))
        if moment - time.time() > left + _LOOK_AGAIN_S:
            return False
    return True
