"""All traffic with accepted minions. A message is looked at only after it has opened under its sender's key."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from natron.errors import Error, as_error
from natron.fleet import wire
from natron.fleet.bus import Connection, Down
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.master import clones, minion_events, requests
from natron.fleet.master.history import Returned
from natron.fleet.master.liveness import Liveness
from natron.fleet.master.minion_keys import AcceptedMinion
from natron.fleet.master.store import TRANSIT

if TYPE_CHECKING:
    from natron.fleet.master import Master

MAX_IN_FLIGHT = 64  # messages of one minion; it sends the others again
MAX_BYTES_IN_FLIGHT = 256 << 20
_FRESH_S = 300
_PROBE_ROUNDS, _PROBE_S = 2, 30
_RECEIPT_QUIET_S, _RECEIPT_LATEST_S = 0.2, 3
NoteWatcher = Callable[[str, wire.Note], None]


class Router:
    def __init__(self, master: Master) -> None:
        self._master = master
        self.line = master.lines["fleet"]
        self._name = wire.new_token()  # of this master, for what the broker tells it alone
        self._in_flight: Counter[str] = Counter()
        self._bytes_in_flight = 0
        self._receipts: list[tuple[AcceptedMinion, str]] = []
        self._answering: set[tuple[str, str]] = set()  # nkeys, with the IDs of requests and of large returns
        self._storing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by nkey
        self._liveness = Liveness()
        self._large = asyncio.Semaphore(2)
        self.absence_watchers: dict[str, Callable[[str], None]] = {}  # by ticket; each gets an nkey
        self.note_watchers: dict[str, list[NoteWatcher]] = {}  # by job ID
        self.line.on_connect.append(self._subscribe)
        master.lines["store"].on_connect.append(lambda connection: connection.listen("note.*", self._noted))

    async def pack(self, value: Any) -> bytes:
        store = self._master.store
        return await wire.pack(value, lambda name, index, data: store.put(f"{TRANSIT}.out.{name}.{index}", data))

    async def send(self, member: AcceptedMinion, kind: str, packed: bytes, ticket: str = "") -> None:
        """With a `ticket`, its absence watcher learns at once if the minion is not connected."""
        subject = f"to.{member.nkey}.{kind}"
        if_nobody = f"gone.{self._name}.{ticket}.{member.nkey}" if ticket else ""
        data = member.channel.down.close(subject, packed) if packed else b""
        await (await self.line.connection()).publish(subject, data, if_nobody=if_nobody)
        answers_probes = kind == "probe" and member.id in self._master.records[clones.TABLE]  # older minions do not
        if answers_probes and self._liveness.probed(member.nkey) and (watcher := self.absence_watchers.get(ticket)):
            watcher(member.nkey)

    async def present(self, minion_ids: Iterable[str]) -> list[str]:
        """Return those that are connected. The broker answers this by itself, so no minion is waited for."""
        members = self._master.minion_keys.members
        asked = {member.nkey: member for minion_id in minion_ids if (member := members.get(minion_id))}
        for _ in range(_PROBE_ROUNDS):
            if (absent := await self._probe(asked.values())) is not None:
                return sorted(member.id for nkey, member in asked.items() if nkey not in absent)
        raise Down("the broker does not answer")

    async def _probe(self, members: Iterable[AcceptedMinion]) -> set[str] | None:
        """Return the nkeys of the absent, or None if the line has failed and some answers may be lost."""
        ticket, answered, connection = wire.new_token(), asyncio.Event(), await self.line.connection()
        absent: set[str] = set()
        self.absence_watchers[ticket] = lambda nkey: answered.set() if nkey == "end" else absent.add(nkey)
        try:
            with suppress(Down):
                for member in members:
                    await self.send(member, "probe", b"", ticket)
                await connection.publish(f"gone.{self._name}.{ticket}.end")
                deadline = time.monotonic() + _PROBE_S
                while not connection.lost.is_set() and time.monotonic() < deadline:
                    if await wait(answered, 0.5):
                        return absent
        finally:
            del self.absence_watchers[ticket]
        return None

    async def _subscribe(self, connection: Connection) -> None:
        await connection.listen("up.*.* masters", self._take)
        self._liveness.forget_all()
        await connection.listen("up.*.alive", self._take)  # which every master hears
        await connection.listen(f"gone.{self._name}.*.*", self._gone)

    async def _gone(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        _, _, ticket, nkey = subject.split(".")
        self._liveness.forget(nkey)
        if watcher := self.absence_watchers.get(ticket):
            watcher(nkey)

    async def _take(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        _, nkey, kind = subject.split(".")
        member = self._master.minion_keys.by_nkey.get(nkey)
        if member is None or not self._master.ready.is_set():
            raise Error("the key is not accepted")
        packed = member.channel.up.open(subject, data)
        self._liveness.forget(nkey)
        if kind == "alive":
            return
        handler = {"return": self._returned, "note": self._note, "request": self._request}.get(kind)
        if not handler or self._in_flight[nkey] >= MAX_IN_FLIGHT or self._bytes_in_flight > MAX_BYTES_IN_FLIGHT:
            raise Error("it is of an unknown kind, or one too many")

        async def handle() -> None:
            try:
                await handler(member, packed)
            except Error as error:
                log.warning("a message from %s was dropped: %s", member.id, error.message)
            finally:
                self._bytes_in_flight -= len(packed)
                self._in_flight[nkey] -= 1

        self._bytes_in_flight += len(packed)
        self._in_flight[nkey] += 1
        spawn(handle())

    async def _unpack(self, member: AcceptedMinion, packed: bytes, kind: type[wire.T]) -> wire.T:
        async def chunk(name: str, index: int) -> bytes:
            return await self._master.store.chunk(f"{TRANSIT}.{member.nkey}.{name}.{index}")

        if not wire.is_large(packed):
            return await wire.unpack(packed, kind, chunk)
        async with self._large:
            return await wire.unpack(packed, kind, chunk)

    async def _returned(self, member: AcceptedMinion, packed: bytes) -> None:
        if jid := await (self._store_large if wire.is_large(packed) else self._store_return)(member, packed):
            self._receipts.append((member, jid))
            if len(self._receipts) == 1:
                spawn(self._send_receipts())

    async def _store_large(self, member: AcceptedMinion, packed: bytes) -> str | None:
        """It is sent again while it is being stored, so it is known by its digest. Its chunks are not kept twice."""
        store, large = self._master.store, wire.decode(packed[1:], wire.Large)
        if (sent := (member.nkey, large.name)) in self._answering:
            return None
        self._answering.add(sent)
        try:
            async with self._storing.setdefault(member.nkey, asyncio.Lock()):
                if not (jid := await store.settled(name := f"{member.nkey}.{large.digest}")):
                    jid = await store.first(name, await self._store_return(member, packed))
            await store.purge(f"{TRANSIT}.{member.nkey}.{large.name}.*")
            return jid
        finally:
            self._answering.remove(sent)

    async def _store_return(self, member: AcceptedMinion, packed: bytes) -> str:
        """Return the job's ID, as the minion knows it."""
        returned = await self._unpack(member, packed, wire.Return)
        wire.check_plain(returned.value)
        history, jid = self._master.history, returned.jid
        if returned.own:
            jid = await minion_events.adopt(self._master, member, jid, returned.own)
        record = await history.job(jid)
        if record and member.id in record.targets:
            size = wire.CHUNK * wire.MAX_CHUNKS if wire.is_large(packed) else len(packed)
            if not (returned.own and await history.returns(jid)):
                await history.add_return(
                    jid, Returned(member.id, returned.value, returned.retcode, 0, returned.log, returned.secrets), size
                )
        else:
            log.warning("%s returned for the job %s, which has expired or was not for it", member.id, returned.jid)
        return returned.jid

    async def _send_receipts(self) -> None:
        """Nobody waits for a receipt, so they go out once the returns of a large job have stopped coming."""
        latest, count = time.monotonic() + _RECEIPT_LATEST_S, 0
        while count < len(self._receipts) and time.monotonic() < latest:
            count = len(self._receipts)
            await asyncio.sleep(_RECEIPT_QUIET_S)
        receipts, self._receipts = self._receipts, []
        for member, jid in receipts:
            await self.send(member, "stored", await self.pack(jid))

    async def _note(self, member: AcceptedMinion, packed: bytes) -> None:
        """Pass it on to whichever master follows the job."""
        note = await self._unpack(member, packed, wire.Note)
        store, subject = self._master.store, f"note.{note.jid}"
        await (await store.line.connection()).publish(
            subject, store.seal.close(subject, wire.encode((member.id, note)))
        )

    async def _noted(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        if watchers := self.note_watchers.get(subject.removeprefix("note.")):
            minion_id, note = wire.decode(self._master.store.seal.open(subject, data), tuple[str, wire.Note])
            for watcher in list(watchers):
                watcher(minion_id, note)

    async def _request(self, member: AcceptedMinion, packed: bytes) -> None:
        request = await self._unpack(member, packed, wire.Request)
        if (asked := (member.nkey, request.id)) in self._answering:
            return  # a busy master must not render a pillar again for each reminder
        self._answering.add(asked)
        try:
            wire.check_plain(request.fields)
            if request.kind != "hello" and not abs(request.sent - time.time()) < _FRESH_S:
                raise Error(wire.OUT_OF_TIME)
            value = await requests.answer(self._master, member, request.kind, {**request.fields, "request": request.id})
            reply = await self.pack(wire.Reply(request.id, value))
        except (Error, OSError) as exception:
            error = as_error(exception)
            reply = await self.pack(wire.Reply(request.id, error=error.message, hint=error.hint))
        except Exception:
            log.exception("failed on a request of %s", member.id)
            reply = await self.pack(wire.Reply(request.id, error="the master failed", hint="its log says why"))
        finally:
            self._answering.remove(asked)
        await self.send(member, "reply", reply)
