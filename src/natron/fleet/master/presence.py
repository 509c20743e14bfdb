"""`presence_events`: say now and then who is connected, and who has come or gone."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from natron.fleet.master.leader import lead

if TYPE_CHECKING:
    from natron.fleet.master import Master


async def keep(master: Master) -> None:
    if master.options.get("presence_events"):
        await lead(master, "presence", partial(_tell, master))


async def _tell(master: Master) -> None:
    while True:
        if not master.is_settled():  # or a restart would report all as lost
            await asyncio.sleep(1)
            continue
        before = set(master.records["presence"].get("present", ()))
        present = await master.router.present(master.minion_keys.members)
        if before != set(present):
            change = {"new": sorted(set(present) - before), "lost": sorted(before - set(present))}
            await master.history.add_event("salt/presence/change", change)
            await master.records.set("presence", "present", present)
        await master.history.add_event("salt/presence/present", {"present": present})
        await asyncio.sleep(float(master.options.get("loop_interval", 60)))
