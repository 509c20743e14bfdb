"""Send to accepted minions and receive from them. A message is read only after it opens under its sender's key."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.bus import Connection, Down
from natron.fleet.daemon import Watchers, log, spawn, wait
from natron.fleet.master.minions.minion_keys import AcceptedMinion, MinionKeys
from natron.fleet.master.nats.connection import AccountConnection
from natron.fleet.master.storage.records import DaemonRecord, Table
from natron.fleet.master.storage.store import TRANSIT, Store

MAX_IN_FLIGHT = 64  # messages of one minion; it sends the others again
MAX_BYTES_IN_FLIGHT = 64 << 20
_PROBE_ROUNDS, _PROBE_S = 2, 30
RECONNECT_GRACE_S = 10
SILENT_S = 40


@dataclass
class Router:
    account: AccountConnection
    store: Store
    keys: MinionKeys
    daemons: Table[DaemonRecord]
    reconnect_grace: float | None
    ready: asyncio.Event

    def __post_init__(self) -> None:
        self._name = wire.new_token()  # of this master, for what the broker tells it alone
        self._in_flight: Counter[str] = Counter()
        self._bytes_in_flight = 0
        self._unanswered: dict[str, float] = {}  # probes, by nkey: since when
        self._large = asyncio.Semaphore(2)
        self._absence_watchers: dict[str, Callable[[str], None]] = {}  # by ticket
        self.note_watchers = Watchers[Callable[[str, wire.Note], None]]()
        self.handlers: dict[str, Callable[[AcceptedMinion, bytes], Awaitable[None]]] = {"note": self._note}
        self.account.on_connect.append(self._subscribe)
        self.store.account.on_connect.append(lambda connection: connection.listen("note.*", self._noted))

    def is_settled(self) -> bool:
        """Tell whether the minions have had time to reconnect, so that an absent one is really offline."""
        grace = RECONNECT_GRACE_S + self.keys.stagger() if self.reconnect_grace is None else self.reconnect_grace
        return min(self.account.age(), self.store.account.age()) > grace

    @contextmanager
    def watching_absence(self, watcher: Callable[[str], None]) -> Iterator[str]:
        """Yield a ticket for `send`. The watcher gets the nkey of each minion that turns out not to be connected."""
        self._absence_watchers[ticket := wire.new_token()] = watcher
        try:
            yield ticket
        finally:
            del self._absence_watchers[ticket]

    async def pack(self, value: object) -> bytes:
        return await wire.pack(value, lambda name, index, data: self.store.put(f"{TRANSIT}.out.{name}.{index}", data))

    async def send(self, minion: AcceptedMinion, kind: str, packed: bytes, ticket: str = "") -> None:
        subject = f"to.{minion.nkey}.{kind}"
        if_nobody = f"gone.{self._name}.{ticket}.{minion.nkey}" if ticket else ""
        data = minion.channel.down.close(subject, packed) if packed else b""
        await (await self.account.connection()).publish(subject, data, if_nobody=if_nobody)
        # The broker does not ping a client while it has messages for it, so our own probes would keep a minion that is
        # frozen or cut off connected for ever. Minions therefore answer probes, each at most every 15 seconds.
        if kind == "probe" and minion.id in self.daemons:  # older minions do not
            silence = time.monotonic() - self._unanswered.setdefault(minion.nkey, time.monotonic())
            if silence > SILENT_S and (watcher := self._absence_watchers.get(ticket)):
                watcher(minion.nkey)

    async def present(self, minion_ids: Iterable[str]) -> list[str]:
        """Return those that are connected. The broker answers this by itself, so no minion is waited for."""
        minions = self.keys.accepted
        asked = {minion.nkey: minion for minion_id in minion_ids if (minion := minions.get(minion_id))}
        for _ in range(_PROBE_ROUNDS):
            if (absent := await self._probe(asked.values())) is not None:
                return sorted(minion.id for nkey, minion in asked.items() if nkey not in absent)
        raise Down("the broker does not answer")

    async def _probe(self, minions: Iterable[AcceptedMinion]) -> set[str] | None:
        """Return the nkeys of the absent, or None if the connection has failed and some answers may be lost."""
        answered, connection = asyncio.Event(), await self.account.connection()
        absent: set[str] = set()
        with (
            suppress(Down),
            self.watching_absence(lambda it: answered.set() if it == "end" else absent.add(it)) as ticket,
        ):
            for minion in minions:
                await self.send(minion, "probe", b"", ticket)
            await connection.publish(f"gone.{self._name}.{ticket}.end")
            deadline = time.monotonic() + _PROBE_S
            while not connection.lost.is_set() and time.monotonic() < deadline:
                if await wait(answered, 0.5):
                    return absent
        return None

    async def _subscribe(self, connection: Connection) -> None:
        await connection.listen("up.*.* masters", self._take)
        self._unanswered.clear()  # answers may have been lost on our side
        await connection.listen("up.*.alive", self._take)  # which every master hears
        await connection.listen(f"gone.{self._name}.*.*", self._gone)

    async def _gone(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        _, _, ticket, nkey = subject.split(".")
        self._unanswered.pop(nkey, None)
        if watcher := self._absence_watchers.get(ticket):
            watcher(nkey)

    async def _take(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        _, nkey, kind = subject.split(".")
        minion = self.keys.by_nkey.get(nkey)
        if minion is None or not self.ready.is_set():
            raise Error("the key is not accepted")
        packed = minion.channel.up.open(subject, data)
        self._unanswered.pop(nkey, None)
        if kind == "alive":
            return
        handler = self.handlers.get(kind)
        if not handler or self._in_flight[nkey] >= MAX_IN_FLIGHT or self._bytes_in_flight > MAX_BYTES_IN_FLIGHT:
            raise Error("it is of an unknown kind, or one too many")

        async def handle() -> None:
            try:
                await handler(minion, packed)
            except Error as error:
                log.warning("a message from %s was dropped: %s", minion.id, error.message)
            finally:
                self._bytes_in_flight -= len(packed)
                self._in_flight[nkey] -= 1

        self._bytes_in_flight += len(packed)
        self._in_flight[nkey] += 1
        spawn(handle())

    async def unpack(self, minion: AcceptedMinion, packed: bytes, kind: type[wire.T]) -> wire.T:
        async def chunk(name: str, index: int) -> bytes:
            return await self.store.chunk(f"{TRANSIT}.{minion.nkey}.{name}.{index}")

        if not wire.is_large(packed):
            return await wire.unpack(packed, kind, chunk)
        async with self._large:
            return await wire.unpack(packed, kind, chunk)

    async def _note(self, minion: AcceptedMinion, packed: bytes) -> None:
        """Pass it on to whichever master follows the job."""
        note = await self.unpack(minion, packed, wire.Note)
        sealed = self.store.seal.close(subject := f"note.{note.jid}", wire.encode((minion.id, note)))
        await (await self.store.account.connection()).publish(subject, sealed)

    async def _noted(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        if watchers := self.note_watchers.get(subject.removeprefix("note.")):
            minion_id, note = wire.decode(self.store.seal.open(subject, data), tuple[str, wire.Note])
            for watcher in list(watchers):
                watcher(minion_id, note)
