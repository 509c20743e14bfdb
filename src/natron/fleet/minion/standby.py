"""Know whether the host is still Salt's. While it is, the minion runs only the jobs that a person sends."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from natron.config.minion import MinionOptions
from natron.fleet.daemon import log
from natron.host import salt_minion

_LOOK_AGAIN_S = 2
_RESTART_S = 20  # Salt's minion may be away for this long and still be only restarting


class Standby:
    def __init__(self, options: MinionOptions, state: str) -> None:
        self._options, self._state = options, state
        self.reason: str | None = None
        self.began, self.ended = asyncio.Event(), asyncio.Event()
        self._seen_at = 0.0
        self._set(self._cause())

    def holds(self) -> bool:
        """Look afresh, since Salt's minion may have started a moment ago."""
        return bool(self.reason or self._cause())

    def look(self, *, patient: bool) -> bool:
        """Tell whether standby has begun or ended."""
        before, cause = self.reason, self._cause()
        if cause or not patient or time.monotonic() - self._seen_at > _RESTART_S:
            self._set(cause)
        return bool(before) != bool(self.reason)

    async def keep(self, changed: Callable[[], Awaitable[object]]) -> None:
        while not self._options.get("__proxy__"):
            await asyncio.sleep(_LOOK_AGAIN_S)
            if self.look(patient=True):
                await changed()

    def _cause(self) -> str | None:
        return None if self._options.get("__proxy__") else salt_minion.in_charge(self._options, self._state)

    def _set(self, reason: str | None) -> None:
        if reason and not self.reason:
            log.warning("on standby, as %s: no schedule, beacon, engine or reaction runs here", reason)
        elif self.reason and not reason:
            log.info("taking over from Salt's minion")
        self.reason = reason
        if reason:
            self._seen_at = time.monotonic()
        (self.began if reason else self.ended).set()
        (self.ended if reason else self.began).clear()
