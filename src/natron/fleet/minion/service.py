"""The minion daemon. It keeps the connection, and answers its workers and `natron call`."""

from __future__ import annotations

import asyncio
import os
import signal
from contextlib import suppress
from functools import partial
from typing import Any

from natron.errors import Error
from natron.fleet import daemon, engines, wire
from natron.fleet.daemon import Emit, spawn
from natron.fleet.minion.background import Background
from natron.fleet.minion.jobs import Jobs
from natron.fleet.minion.standby import Standby
from natron.fleet.minion.uplink import AnyUplink, NoMaster, Uplink, UplinkHandler
from natron.fleet.minion.worker import Workers


class Minion(UplinkHandler):
    def __init__(self, workers: Workers) -> None:
        self._options, self._folder = workers.options, workers.folder
        self._lock = daemon.claim_folder(self._folder, "minion")
        self._uplink: AnyUplink = NoMaster(self) if workers.is_alone else Uplink(self._options, self._folder, self)
        self._workers = workers
        self._engines = list(engines.configured(self._options.engines))
        if self._engines and self._options.get("__proxy__"):
            daemon.log.warning("a proxy runs no engines, so the option is ignored")
            self._engines = []
        self._standby = Standby(self._options, workers.folders.state)
        self._jobs = Jobs(workers, self._uplink, self._standby)
        self._background = Background(workers, self._uplink, self._jobs, self._standby)

    async def serve(self) -> None:
        try:
            async with daemon.listening(self._folder, self._answer):
                self._jobs.resume()
                await self._background.begin()
                kept = (engines.supervise(each.name, partial(self._run_engine, each)) for each in self._engines)
                await asyncio.gather(self._uplink.keep(), self._jobs.tidy(), self._background.follow_standby(), *kept)
        finally:  # a proxy goes on without this one
            self._background.end()
            self._jobs.end()
            os.close(self._lock)

    async def _run_engine(self, engine: engines.Engine) -> None:
        await self._uplink.up.wait()  # the tree's engines come from the master
        await self._standby.ended.wait()
        pid, ended = self._workers.start(partial(_engine_work, self._workers, engine, os.getpid()))

        async def stop_for_standby() -> None:
            await self._standby.began.wait()
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

        stopping = spawn(stop_for_standby())
        try:
            await ended
        finally:
            stopping.cancel()

    def is_on_standby(self) -> bool:
        return bool(self._standby.reason)

    async def connected(self) -> None:
        self._jobs.resend()
        spawn(self._background.review(connecting=True))

    async def take_job(self, job: wire.Job) -> None:
        await self._jobs.take(job)

    async def stored(self, jid: str) -> None:
        self._jobs.stored(jid)

    async def _answer(self, kind: str, fields: dict[str, Any], emit: Emit) -> object:
        """What is not about this machine goes on to the master."""
        if kind in self._background.answers:
            fields.pop("request", None)
            return await self._background.answers[kind](**fields)
        if kind == "note":
            await self._jobs.say_running(fields["jid"], wire.convert(fields["finished"], wire.Finished))
            return None
        if kind == "briefing":
            return await self._uplink.brief()
        if kind == "jobs":
            return self._jobs.running()
        if kind == "environment":
            for name, value in fields["values"].items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})
            return None
        if kind == "hello_as":
            ours = (fields["id"], fields["master"]) == (self._options.id, self._options.master)
            return await self._uplink.hello(fields["seconds"]) if ours else None
        if kind == "event":
            fields["secrets"] = [*fields.get("secrets", ()), *daemon.seen_secrets.within(fields)]
        try:
            reply = await self._uplink.ask(kind, fields)
        except Error as error:
            if kind == "may_apply" and error.message.startswith(wire.UNKNOWN_REQUEST):  # so it holds nothing back
                return None
            raise
        if kind == "sync" and reply and "pillar" in reply:
            daemon.seen_secrets.add(reply["pillar"].get("secrets"))
        return reply


def _engine_work(workers: Workers, engine: engines.Engine, parent: int) -> None:
    engines.end_with(parent)
    engine.run(workers.open_host())
