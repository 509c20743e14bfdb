"""What an accepted minion may ask. No request says who asks: that is the key that it opened under."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, seen_secrets, spawn
from natron.fleet.master import clones, minion_events, targets
from natron.fleet.master.minion_keys import AcceptedMinion
from natron.fleet.master.rollouts import holds, record
from natron.fleet.master.store import TRANSIT, TRANSIT_S
from natron.remote.site import Manifest
from natron.tree.roots import ANY_ENVIRONMENT

if TYPE_CHECKING:
    from natron.fleet.master import Master

UPLOAD_QUOTA = 1 << 30  # bytes that one minion may send in chunks and events within an hour
MAX_EVENT = 1 << 20
_REMEMBERED_FETCHES = 256


class Hello(Struct):
    protocol: int = 1
    resident: bool = False  # the daemon, which takes jobs, and not a `natron call`
    daemon: Annotated[str, Meta(pattern=r"^([0-9a-f]{32})?\Z")] = ""  # new at each of its starts
    machine: Annotated[str, Meta(max_length=255)] = ""
    again: bool = False  # on the same connection


class Grains(Struct):
    grains: dict[Any, Any]


class PillarWish(Grains):
    saltenv: wire.Environment | None = None
    pillarenv: wire.Environment | None = None
    override: dict[Any, Any] = {}
    named: bool = False  # the run itself has named its pillarenv


class FromTree(Struct, kw_only=True):
    snapshot: str | None = None  # empty for the tree as it is now; None from a minion that knows of no snapshots


class Sync(FromTree):
    run: Annotated[str, Meta(max_length=32)] = ""  # names one that someone has started by hand
    tree: wire.Digest | None = None
    pillar: PillarWish | None = None


class Files(FromTree):
    digests: Annotated[list[wire.Digest], Meta(max_length=1000)]
    offset: wire.Index = 0


class Applying(Struct):
    sls: list[tuple[str, str]]  # each with its environment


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
    value: Any
    readers: Readers | None = None


class Mine(Struct):
    entries: dict[str, MineEntry]


class MineQuery(Struct):
    target: Annotated[str, Meta(max_length=100_000)]
    kind: str
    functions: list[str]


async def hello(master: Master, member: AcceptedMinion, request: Hello) -> Any:
    if request.daemon:
        await clones.admit(master, member, request.daemon, request.machine, again=request.again)
    elif request.resident:  # an older minion, which answers no probe
        await master.records.set(clones.TABLE, member.id, None)
    if request.resident:
        spawn(master.dispatcher.hand_over_queued(member))
    return {
        "protocol": wire.PROTOCOL,
        "time": time.time(),
        "stagger": master.stagger(),
        "token": master.accounts.minion_token(member.nkey, master.minion_keys.issue_time(member.nkey)),
        "briefing": await master.briefing(),
    }


async def grains(master: Master, member: AcceptedMinion, request: Grains) -> Any:
    await master.records.update("grains", member.id, lambda old: _unless_only_volatile(old, request.grains, member))


async def sync(master: Master, member: AcceptedMinion, request: Sync) -> Any:
    snapshot = await _snapshot(master, member, request)
    manifest = (await master.snapshots.open(snapshot)).manifest if snapshot else await _current(master, request)
    reply: dict[str, Any] = {"tree": manifest.changes_since(request.tree)}
    if wish := request.pillar:
        await grains(master, member, wish)
        chosen = {key: getattr(wish, key) for key in ("saltenv", "pillarenv", "named", "override")}
        render = partial(master.snapshots.pillar, snapshot) if snapshot else master.pillars.render
        reply["pillar"] = await render(member.id, wish.grains, **chosen)
        seen_secrets.add(reply["pillar"].get("secrets"))
        for message in reply["pillar"].pop("full", ()):
            log.error("the pillar of %s: %s", member.id, message)
    return reply


async def files(master: Master, member: AcceptedMinion, request: Files) -> Any:
    snapshot = await _snapshot(master, member, request)
    source = (await master.snapshots.open(snapshot)).manifest if snapshot else master.site
    return await asyncio.to_thread(source.contents, request.digests, request.offset)


async def may_apply(master: Master, member: AcceptedMinion, request: Applying) -> Any:
    """A run that nobody has started by hand asks before it changes anything."""
    await holds.check(master, member.id, request.sls)


async def _snapshot(master: Master, member: AcceptedMinion, request: FromTree) -> str:
    """Return the name of the snapshot from which to answer, if not from the tree as it is now."""
    if request.snapshot is None:
        return record.snapshot_in_use(master, member.id)
    if request.snapshot and request.snapshot not in record.snapshots_of(master, member.id):
        await master.records.follower.catch_up()
        if request.snapshot not in record.snapshots_of(master, member.id):
            raise Error("the rollout that began this run is over")
    return request.snapshot


async def _current(master: Master, request: Sync) -> Manifest:
    """A run by hand sees what was pushed before it, and all its hosts share one fetch. Any run finds a new branch."""
    in_git = bool(master.options.get("gitfs_remotes"))
    if in_git and request.run:
        if request.run not in master.fetches:
            if len(master.fetches) >= _REMEMBERED_FETCHES:
                del master.fetches[next(iter(master.fetches))]
            master.fetches[request.run] = spawn(asyncio.to_thread(_fetch, master))
        await asyncio.wait([master.fetches[request.run]])
    manifest = await asyncio.to_thread(master.site.manifest)
    saltenv = request.pillar and request.pillar.saltenv
    if in_git and saltenv and not manifest.every().keys() & {saltenv, ANY_ENVIRONMENT}:
        return await asyncio.to_thread(master.site.manifest, fetch=True)
    return manifest


def _fetch(master: Master) -> None:
    master.site.manifest(fetch=True)


async def download(master: Master, member: AcceptedMinion, request: Chunk) -> Any:
    """The name is random and travels sealed, so only those for whom a message is meant can ask for its chunks."""
    return await master.store.chunk(f"{TRANSIT}.out.{request.name}.{request.index}")


async def upload(master: Master, member: AcceptedMinion, request: Chunk) -> Any:
    _charge(master, member, len(request.data))
    await master.store.put(f"{TRANSIT}.{member.nkey}.{request.name}.{request.index}", request.data)


async def event(master: Master, member: AcceptedMinion, request: minion_events.Event) -> Any:
    if (size := len(wire.encode(request))) > MAX_EVENT:
        raise Error(f"an event of {size:,} bytes is past the limit of {MAX_EVENT:,}")
    _charge(master, member, size)
    await minion_events.fire(master, member, request)
    return True


def _charge(master: Master, member: AcceptedMinion, size: int) -> None:
    since, used = master.uploaded.get(member.id, (0.0, 0))
    if time.monotonic() - since > TRANSIT_S or not used:
        since, used = time.monotonic(), 0
    if used > UPLOAD_QUOTA:
        raise Error(f"this minion has sent more than {UPLOAD_QUOTA:,} bytes within an hour")
    master.uploaded[member.id] = since, used + max(size, 4096)


async def revoke(master: Master, member: AcceptedMinion, request: Nothing) -> Any:
    if not master.options.get("allow_minion_key_revoke", True):
        raise Error("this master does not let minions revoke their own keys")

    async def after_the_reply() -> None:
        await asyncio.sleep(1)  # the job that asked would like to return first
        await master.minion_keys.move([member.id], ["accepted"], None, preserve=False)

    spawn(after_the_reply())
    return True


async def mine(master: Master, member: AcceptedMinion, request: Mine) -> Any:
    await master.records.set("mine", member.id, wire.decode(wire.encode(request.entries), dict[str, Any]) or None)


async def mine_get(master: Master, member: AcceptedMinion, request: MineQuery) -> Any:
    found: dict[str, dict[str, Any]] = {name: {} for name in request.functions}
    # Matching on pillar would let a minion guess at the secrets of others.
    for minion_id in await targets.resolve(master, request.target, request.kind, pillar=False):
        held = master.records["mine"].get(minion_id) or {}
        for name in held.keys() & found.keys():
            if await _may_read(master, member, held[name]["readers"]):
                found[name][minion_id] = held[name]["value"]
    return found


async def _may_read(master: Master, member: AcceptedMinion, readers: dict[str, str] | None) -> bool:
    try:
        return not readers or bool(
            await targets.resolve(master, readers["target"], readers["kind"], among=[member.id], pillar=False)
        )
    except Error:  # the owner's mistake must not cost the reader the entries of others
        return False


HANDLERS: dict[str, tuple[type[Struct], Callable[[Master, AcceptedMinion, Any], Awaitable[Any]]]] = {
    "hello": (Hello, hello),
    "grains": (Grains, grains),
    "sync": (Sync, sync),
    "files": (Files, files),
    "may_apply": (Applying, may_apply),
    "download": (Chunk, download),
    "upload": (Chunk, upload),
    "revoke": (Nothing, revoke),
    "event": (minion_events.Event, event),
    "mine": (Mine, mine),
    "mine_get": (MineQuery, mine_get),
}


async def answer(master: Master, member: AcceptedMinion, kind: str, fields: dict[str, Any]) -> Any:
    if kind not in HANDLERS:
        raise Error(f"{wire.UNKNOWN_REQUEST} {kind!r:.40}", hint="upgrade it")
    schema, handler = HANDLERS[kind]
    return await handler(master, member, wire.convert(fields, schema))


def _unless_only_volatile(old: dict[Any, Any] | None, given: dict[Any, Any], member: AcceptedMinion) -> dict[Any, Any]:
    new = {**given, "id": member.id}
    return old if old and {**old, "pid": 0} == {**new, "pid": 0} else new
