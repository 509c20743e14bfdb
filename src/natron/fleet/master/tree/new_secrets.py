"""Learn a password just put into the pillar: the job that sets it comes before any run that renders it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from natron.errors import Error
from natron.fleet.daemon import seen_secrets, spawn
from natron.fleet.master.tree.pool import Pillars
from natron.host.files import Blob
from natron.host.secrets.recognise import assigned, by_form
from natron.remote.snapshot import Sources
from natron.util.data import Data

_RENDERED = 4  # targets, for what is encrypted or computed
_WAIT_S = 3  # a slow pillar must not hold up a command
_LARGEST = 1 << 20


class NewSecrets:
    def __init__(self, sources: Sources, pillars: Pillars, grains: Mapping[str, Mapping[Data, Data]]) -> None:
        self._sources, self._pillars, self._grains = sources, pillars, grains
        self._times: dict[str, int] = {}  # of the pillar's files
        self._rendered: set[str] = set()  # minions, since a file last changed

    async def learn(self, minions: Sequence[str] = ()) -> None:
        if found := await asyncio.to_thread(self._read_changed):
            self._rendered.clear()
            seen_secrets.add(found)
        stale = [name for name in minions[:_RENDERED] if name in self._grains and name not in self._rendered]
        if stale and self._times:
            self._rendered.update(stale)
            await asyncio.wait([spawn(self._render(name)) for name in stale], timeout=_WAIT_S)

    def _read_changed(self) -> list[list[str]]:
        found = []
        for path in self._sources.pillar_files():
            with suppress(OSError):
                info = os.stat(path)
                if self._times.get(path) != info.st_ctime_ns and info.st_size <= _LARGEST:
                    self._times[path] = info.st_ctime_ns
                    lines = [
                        line for line in Blob(path=path).text().splitlines() if "{{" not in line and "{%" not in line
                    ]
                    found.append([*assigned(text := "\n".join(lines)), *by_form(text)])
        return found

    async def _render(self, minion_id: str) -> None:
        with suppress(Error):
            seen_secrets.add((await self._pillars.render(minion_id, self._grains[minion_id])).get("secrets"))
