"""Store the returns that minions send, and acknowledge each one."""

from __future__ import annotations

import asyncio
import time
from weakref import WeakValueDictionary

from msgspec import Raw

from natron.fleet import wire
from natron.fleet.daemon import log, seen_secrets, spawn
from natron.fleet.master.minions.minion_keys import AcceptedMinion
from natron.fleet.master.minions.router import Router
from natron.fleet.master.storage.history import History, Returned
from natron.fleet.master.storage.store import TRANSIT, Store
from natron.util.data import Data

_RECEIPT_QUIET_S, _RECEIPT_LATEST_S = 0.2, 3
_LARGEST_SEARCHED = 4096  # for all the secrets of a fleet, in each return of a job on thousands


class _Packed(wire.Return):
    value: Raw  # thousands may wait for the store, and so take a tenth of the memory


class Returns:
    def __init__(self, router: Router, store: Store, history: History) -> None:
        self.router, self.store, self.history = router, store, history
        self._receipts: list[tuple[AcceptedMinion, str]] = []
        self._in_hand: set[tuple[str, str]] = set()  # nkeys, with the names of large returns
        self._storing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by nkey

    async def take(self, minion: AcceptedMinion, packed: bytes) -> None:
        if jid := await (self._store_large if wire.is_large(packed) else self._store_return)(minion, packed):
            self._receipts.append((minion, jid))
            if len(self._receipts) == 1:
                spawn(self._send_receipts())

    async def _store_large(self, minion: AcceptedMinion, packed: bytes) -> str | None:
        """It is sent again while it is being stored, so it is known by its digest. Its chunks are not kept twice."""
        store, large = self.store, wire.decode(packed[1:], wire.Large)
        if (sent := (minion.nkey, large.name)) in self._in_hand:
            return None
        self._in_hand.add(sent)
        try:
            async with self._storing.setdefault(minion.nkey, asyncio.Lock()):
                if not (jid := await store.settled(name := f"{minion.nkey}.{large.digest}")):
                    jid = await store.first(name, await self._store_return(minion, packed))
            await store.purge(f"{TRANSIT}.{minion.nkey}.{large.name}.*")
            return jid
        finally:
            self._in_hand.remove(sent)

    async def _store_return(self, minion: AcceptedMinion, packed: bytes) -> str:
        """Return the job's ID, as the minion knows it."""
        returned = await self.router.unpack(minion, packed, _Packed)
        size = wire.CHUNK * wire.MAX_CHUNKS if wire.is_large(packed) else len(packed)
        returned.secrets += _secrets_in(_checked(returned.value), size)
        await self._add_encoded(minion, returned, size)
        return returned.jid

    async def add(self, minion: AcceptedMinion, returned: wire.Return) -> None:
        """Store a return that has been decoded and checked."""
        encoded = Raw(wire.encode(returned.value))
        returned.secrets += _secrets_in(returned.value, len(encoded))
        returned.value = encoded
        await self._add_encoded(minion, returned, len(encoded))

    async def _add_encoded(self, minion: AcceptedMinion, returned: wire.Return, size: int) -> None:
        history, jid = self.history, returned.jid
        if returned.own:
            jid = await self._adopt(minion, jid, returned.own)
        record = await history.job(jid)
        if record and minion.id in record.targets:
            if not (returned.own and await history.returns(jid)):
                entry = Returned(minion.id, returned.value, returned.retcode, 0, returned.log, returned.secrets)
                await history.add_return(jid, entry, size)
        else:
            log.warning("%s returned for the job %s, which has expired or was not for it", minion.id, returned.jid)

    async def _send_receipts(self) -> None:
        """Nobody waits for a receipt, so they go out once the returns of a large job have stopped coming."""
        latest, count = time.monotonic() + _RECEIPT_LATEST_S, 0
        while count < len(self._receipts) and time.monotonic() < latest:
            count = len(self._receipts)
            await asyncio.sleep(_RECEIPT_QUIET_S)
        receipts, self._receipts = self._receipts, []
        for minion, jid in receipts:
            await self.router.send(minion, "stored", await self.router.pack(jid))

    async def _adopt(self, minion: AcceptedMinion, minions_jid: str, own: wire.OwnJob) -> str:
        """Enter a minion's own job into the history, and return its ID there. The IDs of two minions may collide."""
        if jid := await self.store.settled(name := f"{minion.nkey}.{minions_jid}"):
            return jid
        wire.check_plain((own.arg, own.kwarg, own.metadata))
        extras: dict[str, Data] = {key: value for key in ("schedule", "metadata") if (value := getattr(own, key))}
        extras.update(own=True, tgt=minion.id, tgt_type="glob", user=f"minion:{minion.id}", minion_jid=minions_jid)
        job = wire.Job("", [(own.fun, own.arg, own.kwarg)], extras=extras)
        await self.history.add_job(job, {minion.id})
        return await self.store.first(name, job.jid)


def _checked(packed: Raw) -> Data:
    wire.check_plain(value := wire.decode(packed, object))
    return value


def _secrets_in(value: Data, size: int) -> list[str]:
    """Return the known ones: a minion forgets earlier passwords when it restarts."""
    return seen_secrets.within(value) if size < _LARGEST_SEARCHED else []
