"""What minions begin by themselves: events and jobs. Each is stamped with its sender, and stored once."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.minion_keys import AcceptedMinion

if TYPE_CHECKING:
    from natron.fleet.master import Master

_RESERVED = re.compile(
    r"""natron/ | salt/(api|auth|beacon|cloud|engines|event|fileserver|job|key|master|minion|netapi|presence|queue
    |reactors?|rollout|run|runner|state_result|stats|syndic|thorium|wheel)(/|\Z)""",
    re.VERBOSE,
)
_OWN = r"salt/((minion|beacon|state_result/[0-9]{{20}})/{id}/.*|job/[0-9]{{20}}/prog/{id}/[0-9]+)"


class Event(Struct):
    request: wire.Token
    tag: Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,1000}\Z")]
    data: Any = {}
    beside: dict[Any, Any] = {}  # more keys of the payload, such as `jid`
    secrets: list[str] = []


async def fire(master: Master, member: AcceptedMinion, event: Event) -> None:
    if _RESERVED.match(event.tag) and not re.fullmatch(_OWN.format(id=re.escape(member.id)), event.tag):
        hint = f"use a tag of your own, or one below salt/minion/{member.id}/"
        raise Error(f"tags such as {event.tag} are the master's, or another minion's", hint=hint)
    if event.tag.startswith("salt/beacon/"):
        payload = event.beside
    else:
        payload = {"pretag": None, **event.beside, "cmd": "_minion_event", "tag": event.tag, "data": event.data}
    # The broker knows a repeat for some minutes, which covers a master that dies between these two writes.
    if not await master.store.settled(name := f"{member.nkey}.{event.request}"):
        stamped = {**payload, "id": member.id, "ts": int(time.time())}
        await master.history.add_event(event.tag, stamped, once=name, secrets=event.secrets)
        await master.store.claim(name)


async def adopt(master: Master, member: AcceptedMinion, minions_jid: str, own: wire.OwnJob) -> str:
    """Enter a minion's own job into the history, and return its ID there. The IDs of two minions may collide."""
    if jid := await master.store.settled(name := f"{member.nkey}.{minions_jid}"):
        return jid
    wire.check_plain((own.arg, own.kwarg, own.metadata))
    extras: dict[str, Any] = {key: value for key in ("schedule", "metadata") if (value := getattr(own, key))}
    extras.update(own=True, tgt=member.id, tgt_type="glob", user=f"minion:{member.id}", minion_jid=minions_jid)
    job = wire.Job("", [(own.fun, own.arg, own.kwarg)], extras=extras)
    await master.history.add_job(job, {member.id})
    return await master.store.first(name, job.jid)
