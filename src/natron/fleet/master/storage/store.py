"""Store all that a fleet remembers in JetStream. Every value is sealed, so the broker can read none."""

from __future__ import annotations

import asyncio
import base64
import json
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.bus import Connection, Down, StoreDown
from natron.fleet.daemon import log, wait
from natron.fleet.keys import Seal
from natron.fleet.master.nats.connection import AccountConnection

# A subject begins with its stream's name, which carries the version of its format.
RECORDS = "records1"  # the latest value of each subject, for good
HISTORY = "history1"  # jobs, returns and events, for as long as jobs are kept
BLOBS = "blobs1"  # the chunks of large entries of the history
TRANSIT = "transit1"  # the chunks of large messages on their way
SNAPSHOTS = "snapshots1"  # of the tree and the pillar, until they are dropped
TRANSIT_S = 3600
MAX_ENTRY = 1_000_000  # the broker takes 1 MiB
_RETRY_FOR_S = 45  # a cluster needs up to 20 to choose a new leader
_REPEAT_S = 300  # within which the broker knows a write that is sent again
_LEAST_BLOB_BYTES = 2 * wire.CHUNK * wire.MAX_CHUNKS  # so that the largest return always fits
_NOT_FOUND, _NO_ROOM, _NO_STREAM, _WRONG_SEQUENCE = 10037, 10047, 10059, 10071  # JetStream's error codes


class Conflict(Error):
    """Another master has written the subject meanwhile."""


class Expired(Error):
    """A chunk of a large value has been dropped, for its age or to make room."""


class Retention(NamedTuple):
    """How much of the history is kept."""

    seconds: float
    size: int  # in bytes
    is_chosen: bool  # the size, by the operator


class Disk(Protocol):
    """Where the broker keeps the store, if the master runs that broker itself."""

    def require_room(self) -> None: ...

    async def sync(self, stream: str = "") -> None:
        """Return once what the broker has written to the stream, or to all, would survive a power cut."""

    def store_has_failed(self, error: Down, seconds: float) -> None:
        """The broker has taken connections, and has failed one request for so long."""


class Entry(NamedTuple):
    sequence: int
    subject: str
    data: bytes


class Store:
    def __init__(
        self, account: AccountConnection, seal: Seal, replicas: int, retention: Retention, disk: Disk | None
    ) -> None:
        self.account = account
        self.seal = seal
        self._replicas = replicas
        self._retention = retention
        self._disk = disk
        self.keep_s = retention.seconds
        keep_ns, announced = int(retention.seconds * 1e9), {"republish": {"src": ">", "dest": "live.>"}}
        self._limits: dict[str, dict[str, Any]] = {
            RECORDS: {"max_msgs_per_subject": 1, **announced},
            HISTORY: {"max_age": keep_ns, "max_bytes": retention.size // 2, **announced},
            BLOBS: {"max_age": keep_ns, "max_bytes": max(retention.size // 2, _LEAST_BLOB_BYTES)},
            TRANSIT: {"max_age": TRANSIT_S * 10**9},
            SNAPSHOTS: {"max_msgs_per_subject": 1},
        }

    async def prepare(self) -> None:
        for name, limits in self._limits.items():
            settings = {"max_age": 0, "max_bytes": -1, "num_replicas": self._replicas, **limits}
            settings["duplicate_window"] = min(_REPEAT_S * 10**9, settings["max_age"] or math.inf)
            known = await self._call(f"STREAM.INFO.{name}", {}, tolerated=(_NO_STREAM,))
            if "error" in known:
                verb, settings = "CREATE", {"name": name, "subjects": [f"{name}.>"], "storage": "file", **settings}
            else:
                if "max_bytes" in limits and not self._retention.is_chosen:  # a default drops nothing that is there
                    settings["max_bytes"] = max(settings["max_bytes"], known["state"]["bytes"])
                if all(known["config"].get(key, 0) == settings[key] for key in settings.keys() - {"republish"}):
                    continue
                verb, settings = "UPDATE", {**known["config"], **settings}
            if "error" in await self._call(f"STREAM.{verb}.{name}", settings, tolerated=(_NO_ROOM,)):
                log.warning("%s is not bounded: the broker's max_file_store is too small for keep_jobs_bytes", name)
                await self._call(f"STREAM.{verb}.{name}", {**settings, "max_bytes": -1})
        if self._disk:
            await self._disk.sync()

    async def put(self, subject: str, data: bytes, *, after: int | None = None, once: str = "") -> Entry:
        """Store a value; with `after`, only if that is the sequence of the subject's last one, or 0 for none.

        Of the writes that have the same name for `once` within some minutes, only the first is stored and returned.
        """
        if len(data) > MAX_ENTRY:
            raise Error(f"{len(data):,} bytes are more than the store takes in one entry")
        headers = {} if after is None else {"Nats-Expected-Last-Subject-Sequence": str(after)}
        headers["Nats-Msg-Id"] = self.seal.disguise(once) if once else wire.new_token()
        reply = await self._request(subject, self.seal.close(subject, data), headers, (_WRONG_SEQUENCE,))
        if "error" in reply:
            raise Conflict(f"{subject} has changed")
        if self._disk:
            await self._disk.sync(subject.partition(".")[0])
        if reply.get("duplicate") and once and (first := await self._get(subject, {"seq": reply["seq"]})):
            return first
        return Entry(reply["seq"], subject, data)

    async def first(self, name: str, value: str) -> str:
        """Return the first value that any master has given this name within the hour."""
        try:
            await self.put(f"{TRANSIT}.once.{name}", value.encode(), after=0)
        except Conflict:
            return await self.settled(name) or value
        return value

    async def settled(self, name: str) -> str | None:
        """Return what `first` has stored, if anything."""
        entry = await self.last(f"{TRANSIT}.once.{name}")
        return entry.data.decode() if entry else None

    async def claim(self, name: str) -> bool:
        """Tell whether this is the first time that any master claims the name."""
        return await self.first(name, token := wire.new_token()) == token

    async def last(self, subject: str) -> Entry | None:
        return await self._get(subject, {"last_by_subj": subject})

    async def chunk(self, subject: str) -> bytes:
        if entry := await self.last(subject):
            return entry.data
        raise Expired("a part of a large message has expired")

    async def scan(self, pattern: str, after: int = 0) -> AsyncIterator[Entry]:
        """Yield the entries in order. Unlike a consumer, this keeps no state in the broker for a failover to lose."""
        while entry := await self._get(pattern, {"seq": after + 1, "next_by_subj": pattern}):
            yield entry
            after = entry.sequence

    async def end_of(self, stream: str) -> int:
        return int((await self._call(f"STREAM.INFO.{stream}", {}))["state"]["last_seq"])

    async def end_at(self, stream: str, when: float) -> int:
        """Return the sequence after which the stream's entries are those stored since `when`."""
        low, high = 0, await self.end_of(stream)
        while low < high:
            middle = (low + high) // 2
            query = {"seq": middle + 1, "next_by_subj": f"{stream}.>"}
            found = (await self._call(f"STREAM.MSG.GET.{stream}", query, tolerated=(_NOT_FOUND,))).get("message")
            is_older = found and datetime.fromisoformat(found["time"]).timestamp() < when
            low, high = (middle + 1, high) if is_older else (low, middle)
        return low

    async def purge(self, subject: str) -> None:
        await self._call(f"STREAM.PURGE.{subject.partition('.')[0]}", {"filter": subject})

    async def _get(self, subject: str, query: Mapping[str, object]) -> Entry | None:
        reply = await self._call(f"STREAM.MSG.GET.{subject.partition('.')[0]}", query, tolerated=(_NOT_FOUND,))
        if "error" in reply:
            return None
        found = reply["message"]
        return Entry(found["seq"], found["subject"], self.seal.open(found["subject"], base64.b64decode(found["data"])))

    async def _call(
        self, operation: str, query: Mapping[str, object], tolerated: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        return await self._request(f"$JS.API.{operation}", json.dumps(query).encode(), None, tolerated)

    async def _request(
        self, subject: str, data: bytes, headers: dict[str, str] | None, tolerated: tuple[int, ...]
    ) -> dict[str, Any]:
        deadline, failing_since = time.monotonic() + _RETRY_FOR_S, None
        while True:
            if self._disk and headers:  # a write
                self._disk.require_room()
            connection, asked = None, time.monotonic()
            try:
                connection = await self.account.connection()
                reply: dict[str, Any] = json.loads(await connection.request(subject, data, headers))
                if "error" not in reply or reply["error"].get("err_code") in tolerated:
                    return reply
                raise StoreDown(f"the store says: {reply['error'].get('description')}")
            except Down as error:
                failing_since = connection and (failing_since or asked)  # a broker that is starting takes no connection
                if self._disk and failing_since:
                    self._disk.store_has_failed(error, time.monotonic() - failing_since)
                if time.monotonic() > deadline:
                    error.hint = "see the broker's log, and whether its disk is full"
                    raise
                await asyncio.sleep(0.2)


class Follower:
    """Hands on a stream's entries once each and in order. The broker announces them, and gaps are filled by reading."""

    def __init__(self, store: Store, stream: str, take: Callable[[Entry], Awaitable[None]]) -> None:
        self._store = store
        self._stream = stream
        self._take = take
        self._lock = asyncio.Lock()
        self._reconnected = asyncio.Event()
        self._started = False
        self.position = 0
        store.account.on_connect.append(self._subscribe)

    async def offer(self, entry: Entry) -> None:
        async with self._lock:
            if entry.sequence == self.position + 1:
                await self._hand_on(entry)
        if entry.sequence > self.position:
            await self.catch_up(entry.sequence)

    async def catch_up(self, until: int | None = None) -> None:
        async with self._lock:
            if until is None or self.position < until:
                async for entry in self._store.scan(f"{self._stream}.>", self.position):
                    await self._hand_on(entry)
                    if entry.sequence == until:
                        return

    async def keep(self) -> None:
        """Read on now and then, since the last announcement may have been lost."""
        while True:
            try:
                if await wait(self._reconnected, 2):
                    self._reconnected.clear()
                    await self._store.prepare()
                    async with self._lock:  # a power cut may have taken the broker's last writes
                        self.position = min(self.position, await self._store.end_of(self._stream))
                await self.catch_up()
            except Error as error:
                log.warning("cannot read %s: %s", self._stream, error.message)

    def start(self, position: int) -> None:
        self.position, self._started = position, True

    async def _hand_on(self, entry: Entry) -> None:
        await self._take(entry)
        self.position = entry.sequence

    async def _subscribe(self, connection: Connection) -> None:
        async def announced(subject: str, data: bytes, headers: dict[str, str]) -> None:
            subject, sequence = subject.removeprefix("live."), int(headers["Nats-Sequence"])
            if self._started and sequence > self.position:
                await self.offer(Entry(sequence, subject, self._store.seal.open(subject, data)))

        await connection.listen(f"live.{self._stream}.>", announced)
        if self._started:
            self._reconnected.set()
