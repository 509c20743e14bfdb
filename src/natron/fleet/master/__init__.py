"""The master. It owns only secrets; all else is in the broker's store, so any number of masters can share a fleet."""

from __future__ import annotations

import asyncio
import os
import shutil
from functools import partial
from typing import Any

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import bus, daemon
from natron.fleet.daemon import Emit, log
from natron.fleet.master import backup, control, presence, rollouts, runners, schedule
from natron.fleet.master.accounts import NAMES, Accounts
from natron.fleet.master.broker import Broker
from natron.fleet.master.connection import AccountConnection
from natron.fleet.master.dashboard import Dashboard
from natron.fleet.master.delivery import Dispatcher
from natron.fleet.master.enrolment import Enrolment
from natron.fleet.master.events import Events
from natron.fleet.master.history import History, chain
from natron.fleet.master.identity import Identity
from natron.fleet.master.minion_keys import EVERYONE, MinionKeys
from natron.fleet.master.pool import Pillars
from natron.fleet.master.reactor import Reactor
from natron.fleet.master.records import Records
from natron.fleet.master.router import Router
from natron.fleet.master.snapshots import Snapshots
from natron.fleet.master.store import HISTORY, Retention, Store
from natron.remote.site import Site
from natron.remote.snapshot import Sources
from natron.util.cache import Cache
from natron.util.folders import Folders, private

RECONNECT_GRACE_S = 10
KEEP_BYTES = 10 << 30  # of history, or a quarter of a smaller disk
_LOGIN_S = 0.01  # of a broker's time; minions spread their reconnections by this much each


class Master:
    def __init__(self, options: MasterOptions, folders: Folders) -> None:
        self.options = options
        self.folder = private(folders.state, "master")
        self.name = f"{os.uname().nodename}:{self.folder}"  # among masters; the same after a restart
        daemon.claim_folder(self.folder, "master")
        self.identity = Identity(self.folder)
        self.accounts = Accounts(self.identity)
        keep_s = options.keep_jobs * 3600 if options.keep_jobs_seconds is None else options.keep_jobs_seconds
        self.keep_s = keep_s or 1e9
        self._broker = None if options.get("broker") else Broker(private(self.folder, "broker"), self.identity, options)
        servers = (
            [self._broker.address] if self._broker else bus.addresses(options["broker"], options.get("publish_port"))
        )
        tls, key = bus.trust(self.identity.authority), self.accounts.master.key
        self.lines = {name: AccountConnection(name, servers, tls, partial(self._token, name), key) for name in NAMES}
        usual = min(KEEP_BYTES, shutil.disk_usage(self.folder).total // 4) if self._broker else KEEP_BYTES
        retention = Retention(self.keep_s, options.keep_jobs_bytes or usual, bool(options.keep_jobs_bytes))
        self.store = Store(self.lines["store"], self.identity.store_seal, min(len(servers), 3), retention, self._broker)
        self.records = Records(self.store)
        self.history = History(self.store)
        self.events = Events(self.history)
        self.minion_keys = MinionKeys(self.records, self.history, self.identity, options)
        own_cache = folders._replace(cache=private(folders.cache, "master"))
        self.site = Site(options, own_cache)
        self.pillars = Pillars(options, own_cache)
        self.sources = Sources(self.site, options, own_cache)
        self.snapshots = Snapshots(self.store, self.sources, self.pillars, own_cache.cache)
        self.fetches: dict[str, asyncio.Future[object]] = {}  # from git, by the run for which each was made
        self.enrolment = Enrolment(self)
        self.router = Router(self)
        self.dispatcher = Dispatcher(self)
        self.reactor = Reactor(self, Cache(own_cache.cache))
        self.dashboard = Dashboard(self)
        self.errands = asyncio.Semaphore(options.max_runner_processes or 1 << 20)
        self.uploaded: dict[str, tuple[float, int]] = {}  # by minion: since when, and how many bytes
        self.ready = asyncio.Event()

    async def serve(self) -> None:
        if self.options.get("open_mode"):
            log.critical("open_mode is on: ANYONE who can reach this master can become any minion, and read its pillar")
        tasks = [daemon.spawn(line.keep()) for line in self.lines.values()]
        vital = [asyncio.create_task(self._work())] + (
            [asyncio.create_task(self._broker.supervise())] if self._broker else []
        )
        try:
            async with daemon.listening(self.folder, self._answer):
                try:
                    for ended in (await asyncio.wait(vital, return_when=asyncio.FIRST_COMPLETED))[0]:
                        ended.result()
                finally:
                    await self.reactor.stop()
        finally:
            self.pillars.close()
            for task in (*tasks, *vital):
                task.cancel()
            await asyncio.gather(*vital, return_exceptions=True)

    async def briefing(self, snapshot: str = "") -> dict[str, Any]:
        if snapshot:
            return {**(await self.snapshots.open(snapshot)).briefing, "snapshot": snapshot}
        return await asyncio.to_thread(self.site.briefing)

    def stagger(self) -> float:
        """Return over how many seconds the minions should spread their return after an outage."""
        return max(1.0, _LOGIN_S * len(self.minion_keys.members))

    def is_settled(self) -> bool:
        """Tell whether the minions have had time to reconnect, so that an absent one is really offline."""
        grace = self.options.get("reconnect_grace", RECONNECT_GRACE_S + self.stagger())
        return bool(min(self.lines[name].age() for name in ("fleet", "store")) > grace)

    async def _work(self) -> None:
        await self._load()
        self.ready.set()
        if (version := (await self.lines["store"].connection()).version) < (2, 10):
            log.warning("nats-server %d.%d no longer gets security fixes; use a later one where you can", *version)
        log.info("ready; the master's fingerprint is %s", self.identity.keys.public.fingerprint())
        await asyncio.gather(
            self.records.follower.keep(),
            self.history.follower.keep(),
            self.events.keep(),
            self.enrolment.enforce(),
            self.reactor.keep(),
            presence.keep(self),
            rollouts.keep(self),
            self.dashboard.keep(),
            schedule.keep(self),
        )

    async def _load(self) -> None:
        while True:
            try:
                await self.store.prepare()
                await backup.finish_restore(self.store, self.folder)
                self.history.follower.start(await self.store.end_of(HISTORY))
                await self.records.follower.catch_up()
                self.records.follower.start(self.records.follower.position)
                await self.enrolment.push_revocations()
                await self.lines["fleet"].connection()
                await self.dispatcher.resume_unattended()
                await runners.resume_errands(self)
                return
            except bus.Down as error:
                log.warning("waiting for the broker: %s", error.message)
                await asyncio.sleep(1)

    def _token(self, account: str) -> str:
        """Revoking everyone covers the masters too, unless they are issued later."""
        return self.accounts.master_token(account, self.minion_keys.issue_time(EVERYONE))

    async def _answer(self, kind: str, fields: dict[str, Any], emit: Emit) -> Any:
        if kind not in control.HANDLERS:
            raise Error(f"the master does not know the request {kind}", hint="restart it, if natron was upgraded")
        if not await daemon.wait(self.ready, 60):
            raise Error("the master has not yet reached its broker", hint="its log says why")
        chain.set(tuple(fields.pop("chain", ())))
        return await control.HANDLERS[kind](self, emit, **fields)
