"""Elect one master to do work for all. It holds a lease, which another takes once it has stood still for a while."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from natron.errors import Error, as_error
from natron.fleet.daemon import log, seen_secrets
from natron.fleet.master.storage.records import Records, Table

RENEW_S, LEASE_S = 3, 12
_LONGEST_PROBLEM = 1000
Lease = list[Any]  # its holder, a count and, while the work is held up, why


class Leader:
    def __init__(self, records: Records, name: str) -> None:
        self.name = name  # of this master
        self._leases: Table[Lease] = records["leases"]
        self._problems: dict[str, str] = {}  # by role; kept here too, as the store itself may be the cause

    def held_up(self, role: str) -> str:
        """Say why the work has just failed, whichever master does it, if it has."""
        return self._problems.get(role) or "".join(self._leases.get(role, [])[2:])

    async def lead(self, role: str, work: Callable[[], Coroutine[object, None, None]]) -> None:
        """Do the work whenever this master has the lease, and again after it fails, until it ends."""
        me, seen, since = self.name, None, time.monotonic()
        working: asyncio.Task[None] | None = None

        def claimed(lease: Lease | None) -> Lease:
            # A count and not a time, as the masters' clocks may differ.
            is_free = not lease or lease[0] == me or (lease == seen and time.monotonic() - since > LEASE_S)
            why = filter(None, [self._problems.get(role)])
            return [me, (lease or [me, 0])[1] + 1, *why] if is_free or not lease else lease

        try:
            while True:
                try:
                    if (lease := await self._leases.change(role, claimed)) != seen:
                        seen, since = lease, time.monotonic()
                    if lease[0] == me:
                        working = working or asyncio.create_task(work())
                        if (await asyncio.wait([working], timeout=RENEW_S))[0]:
                            ended, working = working, None
                            ended.result()
                            return await self._leases.put(role, None)
                        self._problems.pop(role, None)
                        continue
                    self._problems.pop(role, None)
                    if working:
                        working.cancel()
                        working = None
                except Exception as exception:
                    self._problems[role] = seen_secrets.hide(as_error(exception).message)[:_LONGEST_PROBLEM]
                    log.error("%s is held up: %s", role, exception, exc_info=not isinstance(exception, Error))
                await asyncio.sleep(RENEW_S)
        finally:
            self._problems.pop(role, None)
            if working:
                working.cancel()
