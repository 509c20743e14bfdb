"""Store jobs, their returns, and events. A return is acknowledged only once it is here."""

from __future__ import annotations

import asyncio
import itertools
import math
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime, timezone
from typing import TypeVar

from msgspec import Struct, structs

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import Watchers, seen_secrets
from natron.fleet.master.storage.store import BLOBS, HISTORY, Conflict, Entry, Expired, Follower, Store
from natron.plan.result import new_jid
from natron.util.data import Data

T = TypeVar("T")
_REMEMBERED_JOBS = 256
_BATCH_BYTES = 1 << 20  # each reader decodes a whole batch

# The reactions, or the schedule, that have led to what the current task does.
# Its jobs and events carry them on, so a loop shows.
chain: ContextVar[tuple[str, ...]] = ContextVar("chain", default=())


class JobRecord(Struct):
    job: wire.Job
    targets: set[str]
    nonce: str = ""  # tells our own repeated write from another master's job of the same microsecond
    chain: tuple[str, ...] = ()


class Returned(Struct):
    id: str
    value: Data
    retcode: int
    at: float
    log: list[str] = []
    secrets: list[str] = []


class Event(Struct, array_like=True):
    tag: str
    data: dict[Data, Data]
    chain: tuple[str, ...] = ()
    secrets: list[str] = []  # in the data, which only reactions get as it is


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.keep_s = store.keep_s
        self._recent: dict[str, JobRecord] = {}
        self._unstored: list[tuple[str, Returned, int]] = []
        self._writing = asyncio.Lock()
        self._last_time = 0.0
        self.return_watchers = Watchers[Callable[[Returned], None]]()
        self._grown = asyncio.Event()
        self.follower = Follower(store, HISTORY, self._take)

    async def add_job(self, job: wire.Job, targets: set[str], once: str = "") -> JobRecord:
        """Give the job its ID, and store it. If one has been stored under the same `once`, that stands for it."""
        job.secrets = sorted({*job.secrets, *seen_secrets.within([job.calls, job.extras])})  # for after a restart
        job.automatic = bool(chain.get())
        record = JobRecord(job, targets, once or wire.new_token(), chain.get())
        for attempt in itertools.count():
            job.jid = self.new_jid()
            job.jid = await self._store.first(f"job.{once}.{attempt}", job.jid) if once else job.jid
            with suppress(Conflict):
                await self._put(f"job.{job.jid}", record, after=0)
                break
            if (found := await self.job(job.jid)) and found.nonce == record.nonce:
                record = found
                break
        return self._remember(record)

    def new_jid(self) -> str:
        self._last_time = max(time.time(), self._last_time + 2e-6)
        return new_jid(self._last_time)

    async def job(self, jid: str) -> JobRecord | None:
        if jid in self._recent:
            return self._recent[jid]
        entry = await self._store.last(f"{HISTORY}.job.{jid}") if re.fullmatch("[0-9]{20}", jid) else None
        with suppress(Expired):
            return self._remember(await self.read(entry, JobRecord)) if entry else None
        return None

    async def require_job(self, jid: str) -> JobRecord:
        if record := await self.job(jid):
            return record
        raise no_such_job(jid)

    async def jobs(self) -> AsyncIterator[JobRecord]:
        async for entry in self._store.scan(f"{HISTORY}.job.*"):
            with suppress(Expired):
                yield await self.read(entry, JobRecord)

    async def add_return(self, jid: str, returned: Returned, size: int) -> None:
        """Store a return. Those that arrive during one write share the next."""
        self._unstored.append(mine := (jid, returned, size))
        async with self._writing:
            if not returned.at:
                await self._write_batch(mine)

    async def returns(self, jid: str, before: float = math.inf) -> dict[str, Returned]:
        """Return each minion's first return; a resent one may be stored twice."""
        found: dict[str, Returned] = {}
        async for entry in self._store.scan(f"{HISTORY}.return.{jid}"):
            if entry.sequence >= before:
                break
            with suppress(Expired):
                for returned in await self.read(entry, list[Returned]):
                    found.setdefault(returned.id, returned)
        return found

    async def add_event(self, tag: str, data: dict[str, Data], once: str = "", secrets: Iterable[str] = ()) -> None:
        known = sorted({*secrets, *seen_secrets.within([tag, data])})
        await self._put("event", Event(tag, {**data, "_stamp": stamp(time.time())}, chain.get(), known), once=once)

    async def follow(self, after: int) -> AsyncIterator[Entry]:
        """Yield the entries after that sequence, and then each new one."""
        while True:
            grown = self._grown
            async for entry in self._store.scan(f"{HISTORY}.>", after):
                yield entry
                after = entry.sequence
                if after == self.follower.position:
                    break
            await grown.wait()

    async def _write_batch(self, mine: tuple[str, Returned, int]) -> None:
        jid, first, room = mine[0], mine[1], _BATCH_BYTES - mine[2]
        batch, rest = [first], []
        for other in self._unstored:
            if other is mine:
                continue
            if other[0] == jid and other[2] <= room:
                batch.append(other[1])
                room -= other[2]
            else:
                rest.append(other)
        self._unstored = rest
        now = time.time()
        await self._put(f"return.{jid}", [structs.replace(each, at=now) for each in batch])
        for returned in batch:
            returned.at = now

    async def _put(self, name: str, value: object, after: int | None = None, once: str = "") -> None:
        packed = await wire.pack(value, lambda blob, index, data: self._store.put(f"{BLOBS}.{blob}.{index}", data))
        await self.follower.offer(await self._store.put(f"{HISTORY}.{name}", packed, after=after, once=once))

    async def read(self, entry: Entry, kind: type[T]) -> T:
        return await wire.unpack(entry.data, kind, lambda blob, index: self._store.chunk(f"{BLOBS}.{blob}.{index}"))

    def _remember(self, record: JobRecord) -> JobRecord:
        self._recent[record.job.jid] = record
        if len(self._recent) > _REMEMBERED_JOBS:
            del self._recent[next(iter(self._recent))]
        return record

    async def _take(self, entry: Entry) -> None:
        kind, _, jid = entry.subject.removeprefix(f"{HISTORY}.").partition(".")
        if kind == "return" and jid in self.return_watchers:
            for returned in await self.read(entry, list[Returned]):
                for watcher in list(self.return_watchers.get(jid, ())):
                    watcher(returned)
        self._grown.set()
        self._grown = asyncio.Event()


def stamp(when: float) -> str:
    return datetime.fromtimestamp(when, timezone.utc).isoformat(timespec="microseconds")


def no_such_job(jid: str) -> Error:
    return Error(f"there is no job {jid}", hint="`natron run jobs.list_jobs` lists those that are still kept")
