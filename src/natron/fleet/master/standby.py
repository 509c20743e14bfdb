"""Leave the schedule and the engines of Salt's configuration to Salt's master, for as long as it runs here."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Coroutine

from natron import config
from natron.config.master import MasterOptions
from natron.fleet import engines
from natron.fleet.daemon import log
from natron.host import salt_minion
from natron.schedule.stored import ALL, section

BUILT_IN = ("reactor", "thorium")  # engines that act on the events of this master's own hosts
_LOOK_AGAIN_S = 1.0
_RESTART_S = 20.0  # Salt's master may be away for this long and still be only restarting


def inherited_jobs(options: MasterOptions) -> list[str]:
    own = section(config.own_work(options), "schedule")
    return [name for name in section(options, "schedule") if name not in (*own, ALL)]


def inherited_engines(options: MasterOptions) -> list[str]:
    own = [each.name for each in engines.configured(config.own_work(options).get("engines"))]
    return [each.name for each in engines.configured(options.engines) if each.name not in (*own, *BUILT_IN)]


class Standby:
    def __init__(self, options: MasterOptions) -> None:
        self._options = options
        # At boot, natron's master may be the first to start.
        self._seen_at = time.monotonic() if salt_minion.starts_at_boot("salt-master") else -math.inf

    async def holds(self) -> bool:
        """Tell whether Salt's master is running. If it was a moment ago, wait and see whether it comes back."""
        while not self._look():
            if time.monotonic() - self._seen_at > _RESTART_S:
                return False
            await asyncio.sleep(_LOOK_AGAIN_S)
        return True

    async def keep(self) -> None:
        """Watch Salt's master between the jobs too, so that a restart is known as one."""
        held = False
        while config.salt_folder(self._options) and (self._options.schedule or self._options.engines):
            if held != (held := await self.holds()):
                if held:
                    log.warning("Salt's master is running, so the schedule and engines of its files are left to it")
                else:
                    log.info("taking over the schedule and engines of Salt's master")
            await asyncio.sleep(_LOOK_AGAIN_S)

    async def run_outside(self, work: Callable[[], Coroutine[object, None, None]]) -> None:
        """Have endless work run whenever Salt's master does not."""
        while True:
            while await self.holds():
                await asyncio.sleep(_LOOK_AGAIN_S)
            task = asyncio.create_task(work())
            try:
                while not self._look():
                    for ended in (await asyncio.wait([task], timeout=_LOOK_AGAIN_S))[0]:
                        return ended.result()
            finally:
                task.cancel()
                await asyncio.wait([task])

    def _look(self) -> bool:
        if is_running := bool(salt_minion.pid(self._options, "master")):
            self._seen_at = time.monotonic()
        return is_running
