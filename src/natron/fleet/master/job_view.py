"""One job as it unfolds. Each return is read once, however often the page asks."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from natron.fleet import wire
from natron.fleet.master.history import JobRecord, Returned
from natron.fleet.master.job_index import brief
from natron.fleet.master.store import HISTORY

if TYPE_CHECKING:
    from natron.fleet.master import Master

_STEPS = 30  # the latest finished states of a host that is still running


class JobView:
    def __init__(self, master: Master, record: JobRecord) -> None:
        self.record = record
        self.briefs = master.dashboard.index.so_far(record.job.jid)
        self.steps: dict[str, list[dict[str, Any]]] = {}  # of the hosts that are running
        self._master = master
        self._returns = f"{HISTORY}.return.{record.job.jid}"
        # The last of those entries is read again, as the digest may be in the middle of it.
        self._position = max((each.sequence for each in self.briefs.values()), default=1) - 1
        self._shown: Returned | None = None
        self._reading = asyncio.Lock()
        master.router.note_watchers.setdefault(record.job.jid, []).append(self._noted)

    def close(self) -> None:
        watchers = self._master.router.note_watchers
        watchers[self.record.job.jid].remove(self._noted)
        if not watchers[self.record.job.jid]:
            del watchers[self.record.job.jid]

    async def catch_up(self) -> None:
        async with self._reading:
            async for entry in self._master.store.scan(self._returns, self._position):
                for returned in await self._master.history.read(entry, list[Returned]):
                    if returned.id not in self.briefs:
                        self.briefs[returned.id] = brief(self.record.job, returned, entry.sequence)
                        self.steps.pop(returned.id, None)
                self._position = entry.sequence

    async def returned(self, host: str) -> Returned | None:
        if self._shown and self._shown.id == host:
            return self._shown
        if host in self.briefs:
            async for entry in self._master.store.scan(self._returns, self.briefs[host].sequence - 1):
                batch = await self._master.history.read(entry, list[Returned])
                self._shown = next((each for each in batch if each.id == host), None)
                return self._shown
        return None

    def _noted(self, host: str, note: wire.Note) -> None:
        if host in self.record.targets and host not in self.briefs:
            steps = self.steps.get(host, [])
            self.steps[host] = [*steps[1 - _STEPS :], to_builtins(note.finished)] if note.finished else steps
