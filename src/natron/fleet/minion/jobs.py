"""Start each job at most once, and send its return until a master has stored it."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import cast

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.bus import Down
from natron.fleet.daemon import log, seen_secrets, spawn, wait
from natron.fleet.minion import worker
from natron.fleet.minion.journal import Journal
from natron.fleet.minion.standby import Standby
from natron.fleet.minion.uplink import AnyUplink
from natron.host.link import Briefing
from natron.host.secrets import Secrets
from natron.plan.result import new_jid
from natron.remote import portable
from natron.util.data import Data

SAY_RUNNING_S = 0.25
RESEND_S = 5, 30  # at first, and at most
MAX_WAITING = 500  # returns for an absent master; past this, those of the minion's own jobs are dropped
CUT_SHORT = "The job was cut short: its process ended without a return. It may have done part of its work."
_MARGIN_S = 24 * 3600  # a job is remembered for this long past its start_by, in case a clock is set back


class Jobs:
    def __init__(self, workers: worker.Workers, uplink: AnyUplink, standby: Standby) -> None:
        self._workers, self._uplink, self._standby = workers, uplink, standby
        self._journal = Journal(workers.folder)
        self._resend: dict[str, asyncio.Event] = {}  # of each job that is being followed
        self._following: set[asyncio.Task[None]] = set()

    def resume(self) -> None:
        for jid in self._journal.open_jobs():
            self._start_following(jid, None)

    def end(self) -> None:
        for task in self._following:
            task.cancel()

    async def tidy(self) -> None:
        while True:
            self._journal.prune()
            await asyncio.sleep(3600)

    def running(self) -> list[dict[str, Data]]:
        return self._journal.running()

    def resend(self) -> None:
        for resend in self._resend.values():
            resend.set()

    async def take(self, job: wire.Job) -> None:
        if job.jid in self._resend:
            self._resend[job.jid].set()
            await self.say_running(job.jid)
        elif self._journal.knows(job.jid):
            log.debug("job %s has run already", job.jid)
        elif (seconds_left := job.start_by - self._uplink.now()) < 0:
            log.warning("job %s came %.0f seconds too late, and is not run", job.jid, -seconds_left)
        elif job.automatic and self._standby.holds():
            refusal = wire.Return(job.jid, "The job was not run, since this host is still Salt's.", 1)
            await self._uplink.send("return", refusal)
        else:
            log.info("job %s: %s", job.jid, ",".join(call[0] for call in job.calls))
            try:
                self._start(job, seconds_left + _MARGIN_S, Secrets())
            except OSError as error:
                refusal = wire.Return(job.jid, f"The job was not run, since it could not be journalled: {error}", 1)
                await self._uplink.send("return", refusal)

    def start_own(self, job: wire.Job, secrets: Secrets) -> None:
        """Start a job that no master has sent, whose arguments may hold `secrets`."""
        while not job.jid or self._journal.knows(job.jid):
            job.jid = new_jid(time.time())
        job.extras["own"] = job.automatic = True
        log.debug("job %s, the minion's own: %s", job.jid, job.calls[0][0])
        try:
            self._start(job, 0, secrets)
        except OSError as error:
            log.error("%s was not run, since it could not be journalled: %s", job.calls[0][0], error)

    def stored(self, jid: str) -> None:
        self._journal.close(jid)
        if resend := self._resend.get(jid):
            resend.set()

    async def say_running(self, jid: str, finished: wire.Finished | None = None) -> None:
        with suppress(Down):
            await self._uplink.send("note", wire.Note(jid, finished))

    def _start(self, job: wire.Job, remember_s: float, secrets: Secrets) -> None:
        secrets.add([job.secrets, seen_secrets.within(job.calls)])
        secrets.learn_typed([job.calls, job.extras.get("ret_kwargs")])
        entry, ended = self._journal.begin(job, remember_s), None
        try:
            work = partial(_work, self._workers, self._journal, job, [secrets.values(), seen_secrets.values()])
            self._workers.expect(job)
            pid, ended = self._workers.start(work, keep=entry)
            function, positionals, keywords = secrets.hide_within(job.calls[0])
            facts = {"jid": job.jid, "pid": pid, "fun": function, "arg": [*positionals, *[keywords] * bool(keywords)]}
            facts.update(secrets.hide_within({key: job.extras[key] for key in job.extras.keys() & {"ret_kwargs"}}))
            if job.extras.get("own"):
                facts["own"] = {"fun": function, "arg": positionals, "kwarg": keywords}
            self._journal.describe(entry, portable({**job.extras, **facts}))
        except OSError as error:  # it is in the journal, so it gets a return either way
            log.error("job %s: %s", job.jid, error)
        finally:
            os.close(entry)
            self._start_following(job.jid, ended)

    def _start_following(self, jid: str, ended: Awaitable[object] | None) -> None:
        self._resend[jid] = asyncio.Event()
        self._following.add(task := spawn(self._follow(jid, ended)))
        task.add_done_callback(self._following.remove)
        task.add_done_callback(lambda _: self._resend.pop(jid))

    async def _follow(self, jid: str, ended: Awaitable[object] | None) -> None:
        if ended:
            slow = asyncio.get_running_loop().call_later(SAY_RUNNING_S, lambda: spawn(self.say_running(jid)))
            await ended
            slow.cancel()
        while self._journal.is_running(jid) and not self._journal.unsent(jid):  # an earlier daemon began it
            await asyncio.sleep(0.2)
        returned, facts = self._journal.unsent(jid) or wire.Return(jid, CUT_SHORT, 1), self._journal.facts(jid)
        if "own" in facts:
            returned.own = wire.OwnJob(**facts["own"], schedule=facts.get("schedule"), metadata=facts.get("metadata"))
            if returned.retcode:
                log.warning("job %s, the minion's own, has failed: %s", jid, facts.get("schedule") or facts["fun"])
            if not facts.get("return_job", True):
                self._journal.close(jid)
            elif ended and len(self._resend) > MAX_WAITING:
                log.warning("the return of job %s is dropped, as %d wait for the master", jid, MAX_WAITING)
                self._journal.close(jid)
        await self._deliver(returned)

    async def _deliver(self, returned: wire.Return) -> None:
        resend, pause = self._resend[returned.jid], float(RESEND_S[0])
        while self._journal.is_open(returned.jid):
            resend.clear()
            try:
                await self._uplink.send("return", returned)
            except Error as error:
                log.debug("the return of job %s waits: %s", returned.jid, error.message)
            await wait(resend, pause)
            pause = min(2 * pause, RESEND_S[1])


def _work(workers: worker.Workers, journal: Journal, job: wire.Job, secrets: Data) -> None:
    more = {"__jid__": job.jid, "__automatic__": job.automatic, **workers.restrictions}
    more["__peer__"] = job.extras.get("peer")
    host = workers.open_host(cast(Briefing, job.briefing), **more)
    host.secrets.add(secrets)
    with worker.slot(workers.folder, workers.options.process_count_max):
        journal.keep_return(worker.perform(job, host, workers))
