"""Render templates in worker processes, so that a slow one holds up nothing else."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import automation
from natron.host.link import PillarReply
from natron.remote import workers
from natron.remote.site import render_pillar
from natron.util.data import Data
from natron.util.folders import Folders

T = TypeVar("T")
_IDLE_S = 300  # then the workers end, and give their memory back


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._pool: ProcessPoolExecutor | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        loop = asyncio.get_running_loop()
        if self._idle:
            self._idle.cancel()
        self._idle = loop.call_later(_IDLE_S, self.close)
        self._pool = pool = self._pool or workers.start(self._size)
        try:
            return await loop.run_in_executor(pool, workers.limited, function, *arguments)
        except BrokenExecutor:
            if self._pool is pool:
                self.close()
            raise Error("the process that rendered it died", hint="the master's log may say why") from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False)
        self._pool = None


class Pillars(Pool):
    def __init__(self, options: MasterOptions, folders: Folders) -> None:
        super().__init__(options.worker_threads)
        self._options, self._folders = options, folders

    async def render(
        self, minion_id: str, grains: Mapping[Data, Data], waited: float = 0, **chosen: object
    ) -> PillarReply:
        """Return what `site.render_pillar` does, for a request that came so many seconds ago."""
        options = {"__fetched_since__": time.time() - waited}  # so those that wait share one fetch from git
        return await self.render_with(render_pillar, options, minion_id, {"grains": grains, **chosen})

    async def render_with(
        self, render: Callable[..., T], options: Mapping[str, object], minion_id: str, request: Mapping[str, object]
    ) -> T:
        link = automation.connect(self._options, "pillar")
        return await self.call(render, {**self._options, **options}, self._folders, minion_id, request, link)
