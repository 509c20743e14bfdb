"""Follow one job for the dashboard. Each return is read once, however often the page asks."""

from __future__ import annotations

import asyncio

from msgspec import to_builtins

from natron.fleet import wire
from natron.fleet.master.api.job_index import JobIndex, summarise
from natron.fleet.master.minions.router import Router
from natron.fleet.master.storage.history import History, JobRecord, Returned
from natron.fleet.master.storage.store import HISTORY, Store

_STEPS = 30  # the latest finished states of a host that is still running


class JobView:
    def __init__(self, record: JobRecord, index: JobIndex, store: Store, history: History, router: Router) -> None:
        self.record = record
        self.outcomes = known.so_far() if (known := index.outcomes.get(record.job.jid)) else {}
        self.steps: dict[str, list[dict[str, object]]] = {}  # of the hosts that are running
        self._store, self._history, self._router = store, history, router
        self._returns = f"{HISTORY}.return.{record.job.jid}"
        # The last of those entries is read again, as the index may be in the middle of it.
        self._position = max((sequence for _, sequence in self.outcomes.values()), default=1) - 1
        self._shown: Returned | None = None
        self._reading = asyncio.Lock()
        router.note_watchers.add(record.job.jid, self._noted)

    def close(self) -> None:
        self._router.note_watchers.remove(self.record.job.jid, self._noted)

    async def catch_up(self) -> None:
        async with self._reading:
            async for entry in self._store.scan(self._returns, self._position):
                for returned in await self._history.read(entry, list[Returned]):
                    if returned.id not in self.outcomes:
                        outcome = summarise(self.record.job, returned, entry.sequence).in_brief()
                        self.outcomes[returned.id] = outcome, entry.sequence
                        self.steps.pop(returned.id, None)
                self._position = entry.sequence

    async def returned(self, host: str) -> Returned | None:
        if self._shown and self._shown.id == host:
            return self._shown
        if host in self.outcomes:
            async for entry in self._store.scan(self._returns, self.outcomes[host][1] - 1):
                batch = await self._history.read(entry, list[Returned])
                self._shown = next((each for each in batch if each.id == host), None)
                return self._shown
        return None

    def _noted(self, host: str, note: wire.Note) -> None:
        if host in self.record.targets and host not in self.outcomes:
            steps = self.steps.get(host, [])
            self.steps[host] = [*steps[1 - _STEPS :], to_builtins(note.finished)] if note.finished else steps
