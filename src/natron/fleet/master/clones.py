"""Let one daemon at a time be a minion. Clones of a machine have its ID and its key, and each would run every job."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, wait
from natron.fleet.master.minion_keys import AcceptedMinion

if TYPE_CHECKING:
    from natron.fleet.master import Master

TABLE = "daemons1"  # with the version of its format; by minion: its daemon, and the last one that was turned away
_ANSWER_S = 3
_TELL_S = 120  # a daemon that is turned away asks again within 30
_HINT = "on the copy, stop the minion, delete its minion.key and master.json, and give it an ID of its own"


async def admit(master: Master, member: AcceptedMinion, daemon: str, machine: str, *, again: bool) -> None:
    """Refuse a daemon while another answers for its minion. `again`: it may be giving such an answer."""
    await master.records.follower.catch_up()
    known = master.records[TABLE].get(member.id)
    if known and known["daemon"] == daemon:
        if again and known.get("asked"):
            await master.records.update(TABLE, member.id, lambda now: now and {**now, "asked": None})
        return
    if known and await _answers(master, member, known["daemon"]):
        raise await _refusal(master, member, machine)

    def taken(now: dict[str, Any] | None) -> dict[str, Any] | None:
        is_free = not now or (known and now["daemon"] == known["daemon"])
        return {"daemon": daemon, "machine": machine} if is_free else now

    if (await master.records.update(TABLE, member.id, taken))["daemon"] != daemon:
        raise await _refusal(master, member, machine)


def warnings(master: Master, minion_id: str) -> list[str]:
    known = master.records[TABLE].get(minion_id) or {}
    is_recent = "refused" in known and abs(time.time() - known["refused"]["at"]) < _TELL_S
    return [_two_machines(minion_id, known).describe("warning")] if is_recent else []


async def _answers(master: Master, member: AcceptedMinion, daemon: str) -> bool:
    """One that is frozen or cut off gets the question before any later job, and then has to be admitted anew."""
    board, ticket, absent = master.router, wire.new_token(), asyncio.Event()
    board.absence_watchers[ticket] = lambda _: absent.set()
    try:
        # After a restart, which is the usual case, the broker says at once that it has gone.
        await board.send(member, daemon, b"", ticket)
        if await wait(absent, 0.25):
            return False
        await master.records.update(TABLE, member.id, lambda now: now and {**now, "asked": ticket})
        deadline = time.monotonic() + _ANSWER_S
        while time.monotonic() < deadline:
            await board.send(member, daemon, b"", ticket)
            if await wait(absent, 0.25):
                return False
            if not (master.records[TABLE].get(member.id) or {}).get("asked"):
                return True
        return False
    finally:
        del board.absence_watchers[ticket]


async def _refusal(master: Master, member: AcceptedMinion, machine: str) -> Error:
    is_news = not warnings(master, member.id)
    refused = {"machine": machine, "at": time.time()}
    known = await master.records.update(TABLE, member.id, lambda now: now and {**now, "refused": refused})
    if is_news and known:
        log.error("%s", _two_machines(member.id, known).message)
        told = {"id": member.id, "connected": known["machine"], "refused": machine}
        await master.history.add_event("salt/key/duplicate", told)
    return Error(f"another machine is connected to the master as {member.id}, with the same key; {_HINT}")


def _two_machines(minion_id: str, known: dict[str, Any]) -> Error:
    first, second = known["machine"], known["refused"]["machine"]
    message = f"two machines have the ID and key of {minion_id}: the one named {first} runs its jobs, and {second} none"
    return Error(message, hint=_HINT)
