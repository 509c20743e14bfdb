"""Send `presence_events`: who is connected, and who has come or gone."""

from __future__ import annotations

import asyncio

from natron.fleet.master.minions.router import Router
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.records import Table


async def report(router: Router, history: History, table: Table[list[str]], seconds: float) -> None:
    while True:
        if not router.is_settled():  # or a restart would report all as lost
            await asyncio.sleep(1)
            continue
        before = set(table.get("present", ()))
        present = await router.present(router.keys.accepted)
        if before != set(present):
            change = {"new": sorted(set(present) - before), "lost": sorted(before - set(present))}
            await history.add_event("salt/presence/change", change)
            await table.put("present", present)
        await history.add_event("salt/presence/present", {"present": present})
        await asyncio.sleep(seconds)
