"""The master daemon: build its parts, start them, and answer its socket."""

from __future__ import annotations

import asyncio
import gc
import os
import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import bus, daemon
from natron.fleet.daemon import Emit, log
from natron.fleet.master import control, engines, forwarding
from natron.fleet.master.access.audit import Audit
from natron.fleet.master.access.entrances import Entrances
from natron.fleet.master.api import pages
from natron.fleet.master.api.pages import Dashboard
from natron.fleet.master.context import Context
from natron.fleet.master.events import Events
from natron.fleet.master.identity import Identity
from natron.fleet.master.jobs.delivery import Dispatcher, Pace
from natron.fleet.master.jobs.returns import Returns
from natron.fleet.master.jobs.targets import Targets
from natron.fleet.master.minions import presence
from natron.fleet.master.minions.clones import Clones
from natron.fleet.master.minions.enrolment import Enrolment
from natron.fleet.master.minions.mine import Mine
from natron.fleet.master.minions.minion_keys import EVERYONE, MinionKeys
from natron.fleet.master.minions.peers import Peers
from natron.fleet.master.minions.pushed_files import PushedFiles
from natron.fleet.master.minions.requests import Requests
from natron.fleet.master.minions.router import Router
from natron.fleet.master.nats.accounts import NAMES, Accounts
from natron.fleet.master.nats.connection import AccountConnection
from natron.fleet.master.nats.server import Broker
from natron.fleet.master.reactor import Reactor
from natron.fleet.master.rollouts import driver
from natron.fleet.master.rollouts.holds import Holds
from natron.fleet.master.rollouts.record import Rollouts
from natron.fleet.master.rollouts.releases import Releases
from natron.fleet.master.runners import rollout
from natron.fleet.master.runners.calls import Runners
from natron.fleet.master.schedule import Schedule
from natron.fleet.master.standby import Standby
from natron.fleet.master.storage import backup
from natron.fleet.master.storage.history import History, chain
from natron.fleet.master.storage.leader import Leader
from natron.fleet.master.storage.records import Records
from natron.fleet.master.storage.store import HISTORY, Retention, Store
from natron.fleet.master.tree.new_secrets import NewSecrets
from natron.fleet.master.tree.pool import Pillars
from natron.fleet.master.tree.snapshots import Snapshots
from natron.remote.site import Site
from natron.remote.snapshot import Sources
from natron.util.cache import Cache
from natron.util.folders import Folders, private

KEEP_BYTES = 10 << 30  # of history, or a quarter of a smaller disk
_STREAMING = ("deliver", "run", "wheel", "events", "watch_rollout", "backup", "as_user")  # their handlers take `emit`


class Master:
    def __init__(self, options: MasterOptions, folders: Folders, user_socket: str | None = None) -> None:
        self._user_socket = user_socket
        self._folder = folder = private(folders.state, "master")
        name = f"{os.uname().nodename}:{folder}"  # among masters; the same after a restart
        daemon.claim_folder(folder, "master")
        self._ready = ready = asyncio.Event()
        identity = Identity(folder)
        self._accounts = accounts = Accounts(identity)
        self._broker = broker = None if options.broker else Broker(private(folder, "broker"), identity, options)
        servers = [broker.address] if broker else bus.addresses(options.broker, options.publish_port)
        tls, key = bus.trust(identity.authority), accounts.master.key
        to = {each: AccountConnection(each, servers, tls, partial(self._token, each), key) for each in NAMES}
        self._connections = to

        keep_s = options.keep_jobs * 3600 if options.keep_jobs_seconds is None else options.keep_jobs_seconds
        usual = min(KEEP_BYTES, shutil.disk_usage(folder).total // 4) if broker else KEEP_BYTES
        retention = Retention(keep_s or 1e9, options.keep_jobs_bytes or usual, bool(options.keep_jobs_bytes))
        store = Store(to["store"], identity.store_seal, min(len(servers), 3), retention, broker)
        records, history = Records(store), History(store)
        events = Events(store, history)
        self._leader = Leader(records, name)

        own_cache = folders._replace(cache=private(folders.cache, "master"))
        site = Site(options, own_cache)
        sources = Sources(site, options, own_cache)
        self._pillars = pillars = Pillars(options, own_cache)
        snapshots = Snapshots(store, sources, pillars, own_cache.cache)
        rollouts = Rollouts(records, history, self._leader)
        keys = MinionKeys(records, history, identity, options)
        releases = Releases(options, records, keys, rollouts, snapshots, pillars)
        holds = Holds(records, rollouts, releases)

        enrolment = Enrolment(to["lobby"], to["system"], identity, accounts, records, keys, ready)
        router = Router(to["fleet"], store, keys, records.daemons, options.reconnect_grace, ready)
        clones = Clones(records, history, router)
        targets = Targets(keys, records.grains, releases.pillar, options.nodegroups)
        dispatcher = Dispatcher(name, identity, store, history, records.queued, keys, router, clones, releases.briefing)
        self._context = context = Context(
            options,
            identity,
            store,
            records,
            history,
            events,
            keys,
            enrolment,
            router,
            targets,
            Mine(options, records, targets),
            dispatcher,
            site,
            snapshots,
            rollouts,
            holds,
            releases,
            NewSecrets(sources, pillars, records.grains),
            PushedFiles(options, store, own_cache.cache),
            Audit(
                options.rest_cherrypy.get("audit_file") or os.path.join(private(folders.state, "api"), "audit.jsonl")
            ),
        )
        self._runners = runners = Runners(context, name, folder)
        returns = Returns(router, store, history)
        router.handlers["request"] = Requests(context, accounts, clones, pillars, Peers(context, runners), returns).take
        router.handlers["return"] = returns.take

        self._reactor = Reactor(options, Cache(own_cache.cache), store, records, history, events, self._leader)
        self._dashboard = Dashboard(
            identity, store, records, history, keys, router, rollouts, clones, targets, releases, options
        )
        self._driver = partial(
            driver.Driver, rollouts, holds, releases, snapshots, history, dispatcher, Pace(options.timeout)
        )
        self._entrances = Entrances(context, self._handle, self._require_ready)
        self._handlers: dict[str, Callable[..., Awaitable[object]]] = {
            **{handler.__name__: partial(handler, context) for handler in control.HANDLERS},
            **{kind: getattr(self._dashboard, kind) for kind in pages.REQUESTS},
            **self._entrances.handlers,
            "run": partial(runners.call, "run"),
            "wheel": partial(runners.call, "wheel"),
            "errand": runners.describe,
            "errand_done": runners.done,
            "interrupt": runners.interrupt,
            "events": events.stream,
            "fire": events.fire,
            "position": events.position,
            "watch_rollout": partial(rollout.watch, context),
            "own_release": releases.own_options,
            "backup": partial(backup.dump, store, identity),
        }

    async def serve(self) -> None:
        gc.set_threshold(20_000)  # or each large job would have all hosts' records searched for cycles, many times
        if self._context.options.open_mode:
            log.critical("open_mode is on: ANYONE who can reach this master can become any minion, and read its pillar")
        tasks = [daemon.spawn(each.keep()) for each in self._connections.values()]
        vital = [asyncio.create_task(self._work())]
        vital += [asyncio.create_task(self._broker.supervise())] if self._broker else []
        try:
            async with daemon.listening(self._folder, self._answer), self._entrances.listening(self._user_socket):
                try:
                    for ended in (await asyncio.wait(vital, return_when=asyncio.FIRST_COMPLETED))[0]:
                        ended.result()
                finally:
                    await self._reactor.stop()
        finally:
            self._pillars.close()
            self._context.snapshots.close()
            for task in (*tasks, *vital):
                task.cancel()
            await asyncio.gather(*vital, return_exceptions=True)

    async def _work(self) -> None:
        context, standby = self._context, Standby(self._context.options)
        await self._load(context)
        first = context.history.follower.position
        self._ready.set()
        if (version := (await self._connections["store"].connection()).version) < (2, 10):
            log.warning("nats-server %d.%d no longer gets security fixes; use a later one where you can", *version)
        log.info("ready; the master's fingerprint is %s", context.identity.keys.public.fingerprint())
        await asyncio.gather(
            context.records.follower.keep(),
            context.history.follower.keep(),
            context.enrolment.enforce(),
            context.mine.keep(),
            context.releases.keep(),
            self._reactor.keep(),
            forwarding.keep(context.options, context.events, context.records["cursors"], self._leader, first),
            standby.keep(),
            engines.keep(context.options, standby),
            self._report_presence(context),
            driver.drive_all(context.rollouts, context.snapshots, self._leader, self._driver),
            self._dashboard.index.keep(),
            self._start_schedule(context, standby),
        )

    async def _report_presence(self, context: Context) -> None:
        if context.options.presence_events:
            report = partial(presence.report, context.router, context.history, context.records["presence"])
            await self._leader.lead("presence", partial(report, context.options.loop_interval))

    async def _start_schedule(self, context: Context, standby: Standby) -> None:
        try:
            if context.options.schedule:
                Schedule(context.options, context.records, self._runners, standby)
        except Error as error:
            log.error("%s", error.describe())

    async def _load(self, context: Context) -> None:
        while True:
            try:
                await context.store.prepare()
                await backup.finish_restore(context.store, self._folder)
                context.history.follower.start(await context.store.end_of(HISTORY))
                await context.records.catch_up()
                context.records.follower.start(context.records.follower.position)
                await context.releases.begin()
                await context.enrolment.push_revocations()
                await self._connections["fleet"].connection()
                await context.dispatcher.resume_unattended()
                await self._runners.resume()
                return
            except bus.Down as error:
                log.warning("waiting for the broker: %s", error.message)
                await asyncio.sleep(1)

    def _token(self, account: str) -> str:
        """Revoking everyone covers the masters too, unless they are issued later."""
        return self._accounts.master_token(account, self._context.keys.issue_time(EVERYONE))

    async def _answer(self, kind: str, fields: dict[str, Any], emit: Emit) -> object:
        chain.set(tuple(fields.pop("chain", ())))
        if operator := fields.pop("operator", None):
            return await self._entrances.as_operator(operator, kind, fields, emit)
        return await self._handle(kind, fields, emit)

    async def _require_ready(self) -> None:
        if not await daemon.wait(self._ready, 60):
            raise Error("the master has not yet reached its broker", hint="its log says why")

    async def _handle(self, kind: str, fields: dict[str, Any], emit: Emit) -> object:
        if kind not in self._handlers:
            raise Error(f"the master does not know the request {kind}", hint="restart it, if natron was upgraded")
        await self._require_ready()
        return await self._handlers[kind](*[emit] * (kind in _STREAMING), **fields)
