"""Work that one master does for all. It holds a lease, which another takes once it has stood still for a while."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.fleet.daemon import log

if TYPE_CHECKING:
    from natron.fleet.master import Master

RENEW_S, LEASE_S = 3, 12


async def lead(master: Master, duty: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Do the work whenever this master has the lease, and again after it fails, until it ends."""
    me, seen, since = master.name, None, time.monotonic()
    working: asyncio.Task[None] | None = None

    def claimed(lease: list[Any] | None) -> list[Any]:
        # A count and not a time, as the masters' clocks may differ.
        is_free = not lease or lease[0] == me or (lease == seen and time.monotonic() - since > LEASE_S)
        return [me, (lease or [me, 0])[1] + 1] if is_free or not lease else lease

    try:
        while True:
            try:
                if (lease := await master.records.update("leases", duty, claimed)) != seen:
                    seen, since = lease, time.monotonic()
                if lease[0] == me:
                    working = working or asyncio.create_task(work())
                    if (await asyncio.wait([working], timeout=RENEW_S))[0]:
                        ended, working = working, None
                        ended.result()
                        return await master.records.set("leases", duty, None)
                    continue
                if working:
                    working.cancel()
                    working = None
            except Exception as exception:
                log.error("%s is held up: %s", duty, exception, exc_info=not isinstance(exception, Error))
            await asyncio.sleep(RENEW_S)
    finally:
        if working:
            working.cancel()


async def advance(master: Master, cursor: str, old: int | None, new: int) -> None:
    """Take the history up to `new` for this master. Two that both believe they lead cannot both succeed."""

    def moved(current: int | None) -> int:
        if current not in (old, None):
            raise Error("another master has taken these events")
        return new

    await master.records.update("cursors", cursor, moved)
