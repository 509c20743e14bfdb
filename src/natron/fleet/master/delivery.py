"""Take a stored job to its targets, and account for every one of them."""

from __future__ import annotations

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from natron.fleet import wire
from natron.fleet.bus import Down
from natron.fleet.daemon import Emit, spawn, wait
from natron.fleet.master import clones
from natron.fleet.master.history import JobRecord, Returned
from natron.fleet.master.minion_keys import AcceptedMinion
from natron.fleet.master.store import TRANSIT

if TYPE_CHECKING:
    from natron.fleet.master import Master

RESEND_S, PROBE_S = 2, 5
RESTART_S = 60  # how long a minion may stay away in mid-job, as when a state restarts it
NOT_CONNECTED = "Not connected"  # and so it certainly has not had the job
_TICK_S = 0.25


class Pace(NamedTuple):
    timeout: float = 10  # for a minion that is connected and says nothing
    batch: int | None = None
    batch_wait: float = 0
    failhard: bool = False


class _Target:
    def __init__(self, member: AcceptedMinion, start_by: float) -> None:
        self.member = member
        self.start_by = start_by  # this and all other times are by a clock that cannot be set
        self.released = time.monotonic()
        self.due = 0.0  # when it is next sent something
        self.sent = self.absences = 0
        self.running = False
        self.told_slow = False
        self.away_since: float | None = None


class Dispatcher:
    """Signs jobs, and keeps those that nobody waits for, or that wait for an offline minion."""

    def __init__(self, master: Master) -> None:
        self._master = master
        self._due = f"{TRANSIT}.due.{hashlib.sha256(master.name.encode()).hexdigest()}"

    async def send_unattended(self, record: JobRecord, pace: Pace, *, resumed: bool) -> None:
        """No caller will ask again after a restart, so a note stays in the store until every target has the job."""
        await self._master.store.put(f"{self._due}.{record.job.jid}", wire.encode(pace))
        spawn(self._complete(record, pace, resumed=resumed))

    async def resume_unattended(self) -> None:
        async for entry in self._master.store.scan(f"{self._due}.*"):
            if record := await self._master.history.job(entry.subject.rpartition(".")[2]):
                spawn(self._complete(record, wire.decode(entry.data, Pace), resumed=True))

    async def _complete(self, record: JobRecord, pace: Pace, *, resumed: bool) -> None:
        delivery = Delivery(self._master, record, sorted(record.targets), pace, lambda event: None)
        await delivery.complete(resumed=resumed, attended=False)
        await self._master.store.purge(f"{self._due}.{record.job.jid}")

    async def order(self, job: wire.Job, start_by: float) -> bytes:
        briefing = await self._master.briefing(job.extras.get("snapshot", ""))
        body = wire.encode(msgspec.structs.replace(job, start_by=start_by, briefing=briefing, sent=time.time()))
        return await self._master.router.pack(wire.Order(body, self._master.identity.keys.sign("job", body)))

    async def hand_over_queued(self, member: AcceptedMinion) -> None:
        """Send a minion that has come back the jobs that are queued for it. It knows those that it has run."""
        master = self._master
        for jid, start_by in sorted(master.records["queued"].items()):
            if start_by < time.time():
                await master.records.expire("queued", jid)
            elif (record := await master.history.job(jid)) and member.id in record.targets:
                await master.router.send(member, "job", await self.order(record.job, start_by))


class Delivery:
    def __init__(self, master: Master, record: JobRecord, targets: Sequence[str], pace: Pace, emit: Emit) -> None:
        self._master = master
        self._job = record.job
        self._pace = pace
        self._emit = emit
        self._ticket = wire.new_token()
        self._waiting = dict.fromkeys(name for name in targets if name in record.targets)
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
        for target in self._open.values() if not self._job.start_by else ():
            target.sent = 1
        for returned in (await self._master.history.returns(self._job.jid)).values():
            self._returned(returned)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        board, jid = self._master.router, self._job.jid
        watches: list[tuple[dict[str, Any], Any]] = [
            (self._master.history.return_watchers, self._returned),
            (board.note_watchers, self._noted),
        ]
        board.absence_watchers[self._ticket] = self._absent
        for watchers, watcher in watches:
            watchers.setdefault(jid, []).append(watcher)
        try:
            yield
        finally:
            del board.absence_watchers[self._ticket]
            for watchers, watcher in watches:
                watchers[jid].remove(watcher)
                if not watchers[jid]:
                    del watchers[jid]

    def _release(self) -> None:
        now = time.monotonic()
        while self._resting and self._resting[0] <= now:
            self._resting.popleft()
        while self._waiting and not (self._pace.batch and len(self._open) + len(self._resting) >= self._pace.batch):
            del self._waiting[minion_id := next(iter(self._waiting))]
            if member := self._master.minion_keys.members.get(minion_id):
                self._open[minion_id] = _Target(member, now + self._pace.timeout)
            else:
                self._emit({"id": minion_id, "missing": "No accepted key"})

    async def _attend(self) -> None:
        now, settled = time.monotonic(), self._master.is_settled()
        for minion_id, target in list(self._open.items()):
            # Silence proves nothing while everyone reconnects, or while this one does.
            if not target.running and (target.away_since or not settled):
                target.start_by = max(target.start_by, int(now) + self._pace.timeout)
            if target.away_since and settled and now - target.away_since > max(RESTART_S, self._pace.timeout):
                self._settle(minion_id, {"missing": f"Lost during job {self._job.jid}"})
            elif not (target.running or target.away_since) and now > target.start_by:
                self._settle(minion_id, self._not_now("No response"))
            elif now >= target.due and minion_id in self._open:
                await self._nudge(target, now)
            if target.running and not target.told_slow and now - target.released > self._pace.timeout:
                target.told_slow = True
                self._emit({"id": minion_id, "running": True})

    async def _nudge(self, target: _Target, now: float) -> None:
        board = self._master.router
        if target.running and not target.away_since:
            target.due = now + PROBE_S
            await board.send(target.member, "probe", b"", self._ticket)  # which only the broker answers
            return
        offset = time.time() - time.monotonic()
        if (key := (self._job.start_by or target.start_by, round(offset))) not in self._orders:
            start_by = self._job.start_by or target.start_by + offset
            self._orders = {key: await self._master.dispatcher.order(self._job, start_by)}
        target.due, target.sent = now + RESEND_S, target.sent + 1
        await board.send(target.member, "job", self._orders[key], self._ticket)

    def _absent(self, nkey: str) -> None:
        member = self._master.minion_keys.by_nkey.get(nkey)
        if member is None:  # its key has been deleted meanwhile
            member = next((each.member for each in self._open.values() if each.member.nkey == nkey), None)
        if not member or not (target := self._open.get(member.id)):
            return
        target.absences += 1
        if target.running or target.absences < target.sent:  # an earlier copy of the job may well have arrived
            target.away_since = target.away_since or time.monotonic()
            target.due = time.monotonic() + 0.5
        elif self._master.is_settled():
            self._settle(member.id, self._not_now(NOT_CONNECTED))
        else:
            target.due = time.monotonic() + 0.25

    def _not_now(self, reason: str) -> dict[str, str]:
        until = self._job.start_by
        return (
            {"queued": time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(until))} if until else {"missing": reason}
        )

    def _noted(self, minion_id: str, note: wire.Note) -> None:
        if target := self._open.get(minion_id):
            target.running, target.away_since, target.due = True, None, time.monotonic() + PROBE_S
            if note.finished:
                self._emit({"id": minion_id, **msgspec.structs.asdict(note.finished)})

    def _returned(self, returned: Returned) -> None:
        if returned.id in self._open or returned.id in self._waiting:
            told = [*clones.warnings(self._master, returned.id), *returned.log]
            verdict = {"return": returned.value, "retcode": returned.retcode, "log": told}
            self._settle(returned.id, {**verdict, "secrets": returned.secrets} if returned.secrets else verdict)

    def _settle(self, minion_id: str, verdict: dict[str, Any]) -> None:
        if minion_id not in self._open and minion_id not in self._waiting:
            return
        self._waiting.pop(minion_id, None)
        if self._open.pop(minion_id, None) and self._pace.batch_wait and "return" in verdict:
            self._resting.append(time.monotonic() + self._pace.batch_wait)
        self._emit({"id": minion_id, **verdict})
        if self._pace.failhard and verdict.get("retcode"):
            for skipped in self._waiting:
                self._emit({"id": skipped, "missing": f"Not started, since {minion_id} failed"})
            self._waiting.clear()
        if self._waiting or not self._open:
            self._wake.set()
