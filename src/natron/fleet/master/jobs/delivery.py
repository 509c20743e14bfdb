"""Deliver a stored job to its targets, and account for every one of them."""

from __future__ import annotations

import asyncio
import hashlib
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple, cast

import msgspec

from natron.fleet import wire
from natron.fleet.bus import Down
from natron.fleet.daemon import spawn, wait
from natron.fleet.master.identity import Identity
from natron.fleet.master.minions.clones import Clones
from natron.fleet.master.minions.minion_keys import AcceptedMinion, MinionKeys
from natron.fleet.master.minions.router import Router
from natron.fleet.master.storage.history import History, JobRecord, Returned
from natron.fleet.master.storage.records import Table
from natron.fleet.master.storage.store import TRANSIT, Store
from natron.host.link import Briefing, JobEvent

RESEND_S, PROBE_S = 2, 5
RESTART_S = 60  # how long a minion may stay away in mid-job, as when a state restarts it
NOT_CONNECTED, NO_KEY = "Not connected", "No accepted key"  # and so it certainly has not had the job
_TICK_S = 0.25
_ANSWER_S = 0.001  # is allowed for each of the answers behind which a target's own may wait
_SHOWN = "%Y-%m-%d %H:%M:%S %Z"
Report = Callable[[JobEvent], object]  # is told what becomes of each target


class Pace(NamedTuple):
    timeout: float = 10  # for a minion that is connected and says nothing
    batch: int | None = None
    batch_wait: float = 0
    failhard: bool = False


class _Target:
    def __init__(self, minion: AcceptedMinion, start_by: float) -> None:
        self.minion = minion
        self.start_by = start_by  # this and all other times are by a clock that cannot be set
        self.released = time.monotonic()
        self.due = 0.0  # when it is next sent something
        self.sent = self.absences = 0
        self.running = self.told_slow = False
        self.away_since: float | None = None


@dataclass
class Dispatcher:
    """Signs and delivers jobs, and keeps those that nobody waits for, or that wait for an offline minion."""

    name: str  # of this master
    identity: Identity
    store: Store
    history: History
    queued: Table[float]
    keys: MinionKeys
    router: Router
    clones: Clones
    briefing: Callable[[str], Awaitable[Briefing]]  # given the job's snapshot

    def __post_init__(self) -> None:
        self._due = f"{TRANSIT}.due.{hashlib.sha256(self.name.encode()).hexdigest()}"

    def delivery(self, record: JobRecord, targets: Sequence[str], pace: Pace, emit: Report) -> Delivery:
        chosen = [name for name in targets if name in record.targets]
        return Delivery(record.job, chosen, pace, emit, self.history, self.router, self.keys, self.clones, self._order)

    async def send_unattended(self, record: JobRecord, pace: Pace, *, resumed: bool) -> None:
        """No caller will ask again after a restart, so a note stays in the store until every target has the job."""
        await self.store.put(f"{self._due}.{record.job.jid}", wire.encode(pace))
        spawn(self._complete(record, pace, resumed=resumed))

    async def resume_unattended(self) -> None:
        async for entry in self.store.scan(f"{self._due}.*"):
            if record := await self.history.job(entry.subject.rpartition(".")[2]):
                spawn(self._complete(record, wire.decode(entry.data, Pace), resumed=True))

    async def _complete(self, record: JobRecord, pace: Pace, *, resumed: bool) -> None:
        delivery = self.delivery(record, sorted(record.targets), pace, lambda event: None)
        await delivery.complete(resumed=resumed, attended=False)
        await self.store.purge(f"{self._due}.{record.job.jid}")

    async def _order(self, job: wire.Job, start_by: float) -> bytes:
        briefing = await self.briefing(job.extras.get("snapshot", ""))
        body = wire.encode(msgspec.structs.replace(job, start_by=start_by, briefing=dict(briefing), sent=time.time()))
        return await self.router.pack(wire.Order(body, self.identity.keys.sign("job", body)))

    async def hand_over_queued(self, minion: AcceptedMinion) -> None:
        """Send a minion that has come back the jobs that are queued for it. It knows those that it has run."""
        for jid, start_by in sorted(self.queued.items()):
            if start_by < time.time():
                await self.queued.expire(jid)
            elif (record := await self.history.job(jid)) and minion.id in record.targets:
                await self.router.send(minion, "job", await self._order(record.job, start_by))


@dataclass
class Delivery:
    job: wire.Job
    targets: Sequence[str]
    pace: Pace
    emit: Report
    history: History
    router: Router
    keys: MinionKeys
    clones: Clones
    order: Callable[[wire.Job, float], Awaitable[bytes]]  # signs the job, with the time by which it must start

    def __post_init__(self) -> None:
        self._waiting = OrderedDict.fromkeys(self.targets)  # a dict would search past all that have left it
        self._queue_s = min(self.pace.batch or len(self.targets), len(self.targets)) * _ANSWER_S
        self._open: dict[str, _Target] = {}
        self._resting: deque[float] = deque()  # when the places of finished targets become free
        self._orders: dict[tuple[float, int], bytes] = {}  # by start_by, and by how the clock is set
        self._wake = asyncio.Event()

    async def complete(self, *, resumed: bool = False, attended: bool = True) -> None:
        """`resumed`: another master has begun it. Unattended, it ends once every target has the job."""
        with self._watching():
            if resumed:
                await self._resume()
            while self._waiting or any(attended or not target.running for target in self._open.values()):
                self._wake.clear()
                self._release()
                with suppress(Down):
                    await self._attend()
                if self._open or self._waiting:
                    await wait(self._wake, _TICK_S)

    async def _resume(self) -> None:
        """Those whose turn had come may have the job already, so their absence does not prove that it never ran."""
        self._release()
        for target in self._open.values() if not self.job.start_by else ():
            target.sent = 1
        for returned in (await self.history.returns(self.job.jid)).values():
            self._returned(returned)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        self.history.return_watchers.add(self.job.jid, self._returned)
        self.router.note_watchers.add(self.job.jid, self._noted)
        try:
            with self.router.watching_absence(self._absent) as self._ticket:
                yield
        finally:
            self.history.return_watchers.remove(self.job.jid, self._returned)
            self.router.note_watchers.remove(self.job.jid, self._noted)

    def _release(self) -> None:
        now = time.monotonic()
        while self._resting and self._resting[0] <= now:
            self._resting.popleft()
        while self._waiting and not (self.pace.batch and len(self._open) + len(self._resting) >= self.pace.batch):
            if minion := self.keys.accepted.get(minion_id := self._waiting.popitem(last=False)[0]):
                self._open[minion_id] = _Target(minion, now + self.pace.timeout + self._queue_s)
            else:
                self.emit({"id": minion_id, "missing": NO_KEY})

    async def _attend(self) -> None:
        now, settled = time.monotonic(), self.router.is_settled()
        for minion_id, target in list(self._open.items()):
            # Silence proves nothing while everyone reconnects, or while this one does.
            if not target.running and (target.away_since or not settled):
                target.start_by = max(target.start_by, int(now) + self.pace.timeout)
            if target.away_since and settled and now - target.away_since > max(RESTART_S, self.pace.timeout):
                self._settle(minion_id, {"missing": f"Lost during job {self.job.jid}"})
            elif not (target.running or target.away_since) and now > target.start_by:
                self._settle(minion_id, self._not_now("No response"))
            elif now >= target.due and minion_id in self._open:
                await self._send(target, now)
            if target.running and not target.told_slow and now - target.released > self.pace.timeout:
                target.told_slow = True
                self.emit({"id": minion_id, "running": True})

    async def _send(self, target: _Target, now: float) -> None:
        if target.running and not target.away_since:
            target.due = now + PROBE_S
            await self.router.send(target.minion, "probe", b"", self._ticket)  # which only the broker answers
            return
        offset = time.time() - time.monotonic()
        if (key := (self.job.start_by or target.start_by, round(offset))) not in self._orders:
            start_by = self.job.start_by or target.start_by + offset
            self._orders = {key: await self.order(self.job, start_by)}
        target.due, target.sent = now + RESEND_S + self._queue_s, target.sent + 1
        await self.router.send(target.minion, "job", self._orders[key], self._ticket)

    def _absent(self, nkey: str) -> None:
        minion = self.keys.by_nkey.get(nkey)
        if minion is None:  # its key has been deleted meanwhile
            minion = next((each.minion for each in self._open.values() if each.minion.nkey == nkey), None)
        if not minion or not (target := self._open.get(minion.id)):
            return
        target.absences += 1
        if target.running or target.absences < target.sent:  # an earlier copy of the job may well have arrived
            target.away_since = target.away_since or time.monotonic()
            target.due = time.monotonic() + 0.5
        elif self.router.is_settled():
            self._settle(minion.id, self._not_now(NOT_CONNECTED))
        else:
            target.due = time.monotonic() + 0.25

    def _not_now(self, reason: str) -> JobEvent:
        until = self.job.start_by
        return {"queued": time.strftime(_SHOWN, time.localtime(until))} if until else {"missing": reason}

    def _noted(self, minion_id: str, note: wire.Note) -> None:
        if target := self._open.get(minion_id):
            target.running, target.away_since, target.due = True, None, time.monotonic() + PROBE_S
            if note.finished:
                self.emit(cast("JobEvent", {"id": minion_id, **msgspec.structs.asdict(note.finished)}))

    def _returned(self, returned: Returned) -> None:
        if returned.id in self._open or returned.id in self._waiting:
            told = [*self.clones.warnings(returned.id), *returned.log]
            verdict: JobEvent = {"return": returned.value, "retcode": returned.retcode, "log": told}
            self._settle(returned.id, {**verdict, "secrets": returned.secrets} if returned.secrets else verdict)

    def _settle(self, minion_id: str, verdict: JobEvent) -> None:
        if minion_id not in self._open and minion_id not in self._waiting:
            return
        self._waiting.pop(minion_id, None)
        if self._open.pop(minion_id, None) and self.pace.batch_wait and "return" in verdict:
            self._resting.append(time.monotonic() + self.pace.batch_wait)
        self.emit({"id": minion_id, **verdict})
        if self.pace.failhard and verdict.get("retcode"):
            for skipped in self._waiting:
                self.emit({"id": skipped, "missing": f"Not started, since {minion_id} failed"})
            self._waiting.clear()
        if self._waiting or not self._open:
            self._wake.set()
