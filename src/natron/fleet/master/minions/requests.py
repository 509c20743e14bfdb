"""Answer what an accepted minion asks. No request says who asks: that is the key that it opened under."""

from __future__ import annotations

import asyncio
import time
from contextlib import nullcontext
from functools import partial
from typing import Annotated

from msgspec import Meta, Raw, Struct, field

from natron.errors import Error, as_error
from natron.fleet import wire
from natron.fleet.daemon import log, seen_secrets, spawn
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.returns import Returns
from natron.fleet.master.minions import minion_events
from natron.fleet.master.minions.clones import Clones
from natron.fleet.master.minions.minion_keys import AcceptedMinion
from natron.fleet.master.minions.peers import PeerCall, PeerJob, Peers
from natron.fleet.master.minions.pushed_files import Offer, Push
from natron.fleet.master.nats.accounts import Accounts
from natron.fleet.master.storage.records import MineRecord
from natron.fleet.master.storage.store import TRANSIT, TRANSIT_S
from natron.fleet.master.tree.pool import Pillars
from natron.host import link
from natron.remote.site import Manifest
from natron.tree.roots import ANY_ENVIRONMENT
from natron.util.data import Data

UPLOAD_QUOTA = 1 << 30  # bytes that one minion may send in chunks and events within an hour
MAX_EVENT = 1 << 20
_REMEMBERED_FETCHES = 256
_AT_ONCE = 100  # of each kind of request that a whole fleet sends together, with its grains or for its files
_FRESH_S = 300
_PID = {"pid": 0}


class _Packed(wire.Request):
    fields: Raw  # type: ignore[assignment]  # until its turn comes


class Hello(Struct):
    protocol: int = 1
    takes_jobs: bool = field(default=False, name="resident")  # the daemon, and not a `natron call`
    daemon: Annotated[str, Meta(pattern=r"^([0-9a-f]{32})?\Z")] = ""  # new at each of its starts
    machine: Annotated[str, Meta(max_length=255)] = ""
    again: bool = False  # on the same connection
    standby: bool = False  # its host is still Salt's


class Grains(Struct):
    grains: dict[Data, Data]


class PillarRequest(Grains):
    saltenv: wire.Environment | None = None
    pillarenv: wire.Environment | None = None
    override: dict[Data, Data] = {}
    named: bool = False  # the run itself has named its pillarenv


class FromTree(Struct, kw_only=True):
    snapshot: str | None = None  # empty for the tree as it is now; None from a minion that knows of no snapshots


class Sync(FromTree):
    run: Annotated[str, Meta(max_length=32)] = ""  # names one that someone has started by hand
    tree: wire.Digest | None = None
    pillar: PillarRequest | None = None
    arrived: float = 0  # which the master fills in


class Files(FromTree):
    digests: Annotated[list[wire.Digest], Meta(max_length=1000)]
    offset: wire.Index = 0


class Applying(Struct):
    sls: list[tuple[str, str]]  # each with its environment
    release: str = ""


class Chunk(Struct):
    name: wire.Token
    index: wire.Index
    data: Annotated[bytes, Meta(max_length=wire.CHUNK)] = b""


class Nothing(Struct):
    pass


class Readers(Struct):
    target: str
    kind: str = "glob"


class MineEntry(Struct):
    value: Data
    readers: Readers | None = None


class Mine(Struct):
    entries: dict[str, MineEntry]


class MineQuery(Struct):
    target: Annotated[str, Meta(max_length=100_000)]
    kind: str
    functions: list[str]


# Each kind of request is answered by the method of that name.
SCHEMAS: dict[str, type[Struct]] = {
    "hello": Hello,
    "grains": Grains,
    "sync": Sync,
    "files": Files,
    "may_apply": Applying,
    "ran": wire.Return,
    "download": Chunk,
    "upload": Chunk,
    "may_push": Offer,
    "push": Push,
    "revoke": Nothing,
    "event": minion_events.Event,
    "mine": Mine,
    "own_mine": Nothing,
    "mine_get": MineQuery,
    "publish": PeerJob,
    "peer_run": PeerCall,
}


class Requests:
    def __init__(
        self, context: Context, accounts: Accounts, clones: Clones, pillars: Pillars, peers: Peers, returns: Returns
    ) -> None:
        self.context, self.accounts, self.clones, self.pillars = context, accounts, clones, pillars
        self.peers, self.returns = peers, returns
        self.router, self.store, self.records = context.router, context.store, context.records
        self._answering: set[tuple[str, str]] = set()  # nkeys, with the IDs of requests
        self._turns = {kind: asyncio.Semaphore(_AT_ONCE) for kind in ("grains", "sync", "files")}
        self._fetches: dict[str, asyncio.Future[None]] = {}  # from git, by the run for which each was made
        self._uploaded: dict[str, tuple[float, int]] = {}  # by minion: since when, and how many bytes

    async def take(self, minion: AcceptedMinion, packed: bytes) -> None:
        request = await self.router.unpack(minion, packed, _Packed)
        if (asked := (minion.nkey, request.id)) in self._answering:
            return  # a busy master must not render a pillar again for each reminder
        self._answering.add(asked)
        try:
            if request.kind != "hello" and not abs(request.sent - time.time()) < _FRESH_S:
                raise Error(wire.OUT_OF_TIME)
            if not (schema := SCHEMAS.get(request.kind)):
                raise Error(f"{wire.UNKNOWN_REQUEST} {request.kind!r:.40}", hint="upgrade it")
            ours = {"request": request.id, "arrived": time.monotonic()}
            async with self._turns.get(request.kind, nullcontext()):
                wire.check_plain(fields := wire.decode(request.fields, dict[str, object]))
                value = await getattr(self, request.kind)(minion, wire.convert(fields | ours, schema))
                reply = await self.router.pack(wire.Reply(request.id, value))
        except (Error, OSError) as exception:
            error = as_error(exception)
            reply = await self.router.pack(wire.Reply(request.id, error=error.message, hint=error.hint))
        except Exception:
            log.exception("failed on a request of %s", minion.id)
            reply = await self.router.pack(wire.Reply(request.id, error="the master failed", hint="its log says why"))
        finally:
            self._answering.remove(asked)
        await self.router.send(minion, "reply", reply)

    async def hello(self, minion: AcceptedMinion, request: Hello) -> link.Hello:
        if request.daemon:
            await self.clones.admit(minion, request.daemon, request.machine, again=request.again)
        elif request.takes_jobs:  # an older minion, which answers no probe
            await self.records.daemons.put(minion.id, None)
        if request.daemon or request.takes_jobs:
            await self.context.mine.set_standby(minion.id, request.standby)
        if request.takes_jobs:
            spawn(self.context.dispatcher.hand_over_queued(minion))
        return {
            "protocol": wire.PROTOCOL,
            "time": time.time(),
            "stagger": self.context.keys.stagger(),
            "token": self.accounts.minion_token(minion.nkey, self.context.keys.issue_time(minion.nkey)),
            "briefing": await self.context.releases.briefing(),
        }

    async def grains(self, minion: AcceptedMinion, request: Grains) -> None:
        """A change of only `pid` is not worth a write."""
        new = {**request.grains, "id": minion.id}
        await self.records.grains.change(minion.id, lambda old: old if old and old | _PID == new | _PID else new)

    async def sync(self, minion: AcceptedMinion, request: Sync) -> link.SyncReply:
        if request.pillar:  # first, since they say who a new host's peers are
            await self.grains(minion, request.pillar)
        snapshot, release = await self._snapshot(minion, request)
        manifest = (await self.context.snapshots.open(snapshot)).manifest if snapshot else await self._current(request)
        reply: link.SyncReply = {"tree": manifest.changes_since(request.tree)}
        if release:
            reply["release"] = release
        if pillar := request.pillar:
            chosen = {key: getattr(pillar, key) for key in ("saltenv", "pillarenv", "named", "override")}
            tops = {"tops": True} if self.context.options.master_tops else {}
            live = partial(self.pillars.render, waited=time.monotonic() - request.arrived)
            render = partial(self.context.snapshots.pillar, snapshot) if snapshot else live
            reply["pillar"] = await render(minion.id, pillar.grains, **chosen, **tops)
            seen_secrets.add(reply["pillar"].get("secrets"))
            for message in reply["pillar"].pop("full", ()):
                log.error("the pillar of %s: %s", minion.id, message)
        return reply

    async def files(self, minion: AcceptedMinion, request: Files) -> list[bytes]:
        snapshot, _ = await self._snapshot(minion, request)
        source = await self.context.snapshots.having(snapshot, request.digests) if snapshot else self.context.site
        return await asyncio.to_thread(source.contents, request.digests, request.offset)

    async def may_apply(self, minion: AcceptedMinion, request: Applying) -> None:
        """A run that nobody has started by hand asks before it changes anything."""
        await self.context.holds.check(minion.id, request.sls, request.release)

    async def ran(self, minion: AcceptedMinion, request: wire.Return) -> None:
        """Store a state run of `natron call`, which has no daemon's journal to send it from."""
        await self.returns.add(minion, request)

    async def _snapshot(self, minion: AcceptedMinion, request: FromTree) -> tuple[str, str]:
        """Return the snapshot from which to answer, if any, and the host's own release if it is that one's."""
        releases = self.context.releases
        if releases.are_pinned and isinstance(request, Sync):
            await self.records.catch_up()  # another master may just have moved it
        if (snapshot := await self._of_rollout(minion, request)) or not releases.are_pinned:
            return snapshot, ""
        release = (await releases.standing(minion.id)).release
        return releases.read(release)["snapshot"], release

    async def _of_rollout(self, minion: AcceptedMinion, request: FromTree) -> str:
        if request.snapshot is None:
            return self.context.rollouts.snapshot_in_use(minion.id)
        if request.snapshot and request.snapshot not in self.context.rollouts.snapshots_of(minion.id):
            await self.records.catch_up()
            if request.snapshot not in self.context.rollouts.snapshots_of(minion.id):
                raise Error("the rollout that began this run is over")
        return request.snapshot

    async def _current(self, request: Sync) -> Manifest:
        """A run by hand sees what was pushed before it, and its hosts share one fetch. Any run finds a new branch."""
        in_git = bool(self.context.options.gitfs_remotes)
        if in_git and request.run:
            if request.run not in self._fetches:
                if len(self._fetches) >= _REMEMBERED_FETCHES:
                    del self._fetches[next(iter(self._fetches))]
                self._fetches[request.run] = spawn(asyncio.to_thread(self._fetch))
            await asyncio.wait([self._fetches[request.run]])
        manifest = await asyncio.to_thread(self.context.site.manifest, asked=request.arrived)
        saltenv = request.pillar and request.pillar.saltenv
        if in_git and saltenv and not manifest.every().keys() & {saltenv, ANY_ENVIRONMENT}:
            return await asyncio.to_thread(self.context.site.manifest, fetch=True)
        return manifest

    def _fetch(self) -> None:
        self.context.site.manifest(fetch=True)  # and the manifest is not kept

    async def download(self, minion: AcceptedMinion, request: Chunk) -> bytes:
        """The name is random and travels sealed, so only a message's recipients can ask for its chunks."""
        return await self.store.chunk(f"{TRANSIT}.out.{request.name}.{request.index}")

    async def upload(self, minion: AcceptedMinion, request: Chunk) -> None:
        self._charge(minion, len(request.data))
        await self.store.put(f"{TRANSIT}.{minion.nkey}.{request.name}.{request.index}", request.data)

    async def may_push(self, minion: AcceptedMinion, request: Offer) -> None:
        self.context.pushed_files.admit(request)

    async def push(self, minion: AcceptedMinion, request: Push) -> None:
        self._charge(minion, request.size)  # its parts were charged too, but could be used for many files
        await self.context.pushed_files.take(minion, request)

    async def event(self, minion: AcceptedMinion, request: minion_events.Event) -> bool:
        if (size := len(wire.encode(request))) > MAX_EVENT:
            raise Error(f"an event of {size:,} bytes is past the limit of {MAX_EVENT:,}")
        self._charge(minion, size)
        await minion_events.fire(self.store, self.context.history, minion, request)
        return True

    async def publish(self, minion: AcceptedMinion, request: PeerJob) -> link.JobReply:
        self._charge(minion, len(wire.encode(request)))
        return await self.peers.publish(minion.id, request)

    async def peer_run(self, minion: AcceptedMinion, request: PeerCall) -> link.RunnerReply:
        self._charge(minion, len(wire.encode(request)))
        return await self.peers.run(minion.id, request)

    def _charge(self, minion: AcceptedMinion, size: int) -> None:
        since, used = self._uploaded.get(minion.id, (0.0, 0))
        if time.monotonic() - since > TRANSIT_S or not used:
            since, used = time.monotonic(), 0
        if used > UPLOAD_QUOTA:
            raise Error(f"this minion has sent more than {UPLOAD_QUOTA:,} bytes within an hour")
        self._uploaded[minion.id] = since, used + max(size, 4096)

    async def revoke(self, minion: AcceptedMinion, request: Nothing) -> bool:
        if not self.context.options.allow_minion_key_revoke:
            raise Error("this master does not let minions revoke their own keys")

        async def after_the_reply() -> None:
            await asyncio.sleep(1)  # the job that asked would like to return first
            await self.context.keys.move([minion.id], ["accepted"], None, preserve=False)

        spawn(after_the_reply())
        return True

    async def mine(self, minion: AcceptedMinion, request: Mine) -> None:
        await self.records.mine.put(minion.id, wire.decode(wire.encode(request.entries), dict[str, Data]) or None)

    async def own_mine(self, minion: AcceptedMinion, request: Nothing) -> dict[str, MineRecord]:
        return self.context.mine.of(minion.id)

    async def mine_get(self, minion: AcceptedMinion, request: MineQuery) -> dict[str, dict[str, Data]]:
        found: dict[str, dict[str, Data]] = {name: {} for name in request.functions}
        # Matching on pillar would let a minion guess at the secrets of others.
        for minion_id in await self.context.mine.hosts(request.target, request.kind, pillar=False):
            held = self.context.mine.of(minion_id)
            for name in held.keys() & found.keys():
                if await self._may_read(minion, held[name]["readers"]):
                    found[name][minion_id] = held[name]["value"]
        return found

    async def _may_read(self, minion: AcceptedMinion, readers: dict[str, str] | None) -> bool:
        try:
            return not readers or bool(
                await self.context.targets.resolve(readers["target"], readers["kind"], among=[minion.id], pillar=False)
            )
        except Error:  # the owner's mistake must not cost the reader the entries of others
            return False
