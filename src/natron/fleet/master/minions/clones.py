"""Let one daemon at a time be a minion. Clones of a machine have its ID and its key, and each would run every job."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

from natron.errors import Error
from natron.fleet.daemon import log, wait
from natron.fleet.master.minions.minion_keys import AcceptedMinion
from natron.fleet.master.minions.router import Router
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.records import DaemonRecord, Records, Refused

_ANSWER_S = 3
_TELL_S = 120  # a daemon that is turned away asks again within 30
_HINT = "on the copy, stop the minion, delete its minion.key and master.json, and give it an ID of its own"


@dataclass
class Clones:
    records: Records
    history: History
    router: Router

    async def admit(self, minion: AcceptedMinion, daemon: str, machine: str, *, again: bool) -> None:
        """Refuse a daemon while another answers for its minion. `again`: it may be giving such an answer."""
        await self.records.catch_up()
        known = self.records.daemons.get(minion.id)
        if known and known["daemon"] == daemon:
            if again and known.get("asked"):
                await self.records.daemons.change(minion.id, lambda now: now and {**now, "asked": None})
            return
        if known and await self._answers(minion, known["daemon"]):
            raise await self._refusal(minion, machine)

        def taken(now: DaemonRecord | None) -> DaemonRecord | None:
            is_free = not now or (known and now["daemon"] == known["daemon"])
            took_over = bool(now and "refused" in now and now["refused"]["machine"] == machine)
            return {"daemon": daemon, "machine": machine, "took_over": took_over} if is_free else now

        if not (now := await self.records.daemons.change(minion.id, taken)) or now["daemon"] != daemon:
            raise await self._refusal(minion, machine)

    def warnings(self, minion_id: str) -> list[str]:
        known = self.records.daemons.get(minion_id) or DaemonRecord()
        is_recent = "refused" in known and abs(time.time() - known["refused"]["at"]) < _TELL_S
        return [_two_machines(minion_id, known).describe("warning")] if is_recent else []

    async def _answers(self, minion: AcceptedMinion, daemon: str) -> bool:
        """One that is frozen or cut off gets the question before any later job, and then has to be admitted anew."""
        router, absent = self.router, asyncio.Event()
        with router.watching_absence(lambda _: absent.set()) as ticket:
            # After a restart, which is the usual case, the broker says at once that it has gone.
            await router.send(minion, daemon, b"", ticket)
            if await wait(absent, 0.25):
                return False
            await self.records.daemons.change(minion.id, lambda now: now and {**now, "asked": ticket})
            deadline = time.monotonic() + _ANSWER_S
            while time.monotonic() < deadline:
                await router.send(minion, daemon, b"", ticket)
                if await wait(absent, 0.25):
                    return False
                if not (self.records.daemons.get(minion.id) or {}).get("asked"):
                    return True
            return False

    async def _refusal(self, minion: AcceptedMinion, machine: str) -> Error:
        is_news = not self.warnings(minion.id)
        refused: Refused = {"machine": machine, "at": time.time()}
        known = await self.records.daemons.change(minion.id, lambda now: now and now | DaemonRecord(refused=refused))
        if is_news and known:
            log.error("%s", _two_machines(minion.id, known).message)
            told = {"id": minion.id, "connected": known["machine"], "refused": machine}
            await self.history.add_event("salt/key/duplicate", told)
        return Error(f"another machine is connected to the master as {minion.id}, with the same key; {_HINT}")


def _two_machines(minion_id: str, known: DaemonRecord) -> Error:
    first, second = known["machine"], known["refused"]["machine"]
    message = f"two machines have the ID and key of {minion_id}: {first} runs its jobs, and {second} none"
    if known.get("took_over"):
        message += "; the first took over while another was away, so it may be the copy"
    return Error(message, hint=_HINT)
