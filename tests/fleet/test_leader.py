"""What masters know of work that one of them does for all."""

import asyncio

from natron.errors import Error
from natron.fleet.master.storage import leader


class Leases(dict):
    async def change(self, role, edit):
        self[role] = edit(self.get(role))
        return self[role]


def test_every_master_knows_why_work_is_held_up_until_it_goes_on(monkeypatch):
    monkeypatch.setattr(leader, "RENEW_S", 0.01)
    records, faults = {"leases": Leases()}, ["no room"]
    holder, other = leader.Leader(records, "one"), leader.Leader(records, "two")

    async def work():
        for fault in faults:
            raise Error(fault)
        await asyncio.Event().wait()

    async def both_say(reason):
        async with asyncio.timeout(60):
            while {holder.held_up("work"), other.held_up("work")} != {reason}:
                await asyncio.sleep(0.01)

    async def main():
        leading = asyncio.create_task(holder.lead("work", work))
        await both_say("no room")
        faults.clear()
        await both_say("")
        assert not leading.done()

    asyncio.run(main())
