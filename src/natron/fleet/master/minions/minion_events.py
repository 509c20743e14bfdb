"""Store the events that minions send. Each is stamped with its sender, and stored once."""

from __future__ import annotations

import re
import time
from typing import Annotated

from msgspec import Meta, Struct

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.minions.minion_keys import AcceptedMinion
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.store import Store
from natron.util.data import Data

_RESERVED = re.compile(
    r"""natron/ | salt/(api|auth|beacon|cloud|engines|event|fileserver|job|key|master|minion|netapi|presence|queue
    |reactors?|rollout|run|runner|state_result|stats|syndic|thorium|wheel)(/|\Z)""",
    re.VERBOSE,
)
_OWN = r"salt/((minion|beacon|state_result/[0-9]{{20}})/{id}/.*|job/[0-9]{{20}}/prog/{id}/[0-9]+)"


class Event(Struct):
    request: wire.Token
    tag: Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,1000}\Z")]
    data: Data = {}
    beside: dict[Data, Data] = {}  # more keys of the payload, such as `jid`
    secrets: list[str] = []


async def fire(store: Store, history: History, minion: AcceptedMinion, event: Event) -> None:
    if _RESERVED.match(event.tag) and not re.fullmatch(_OWN.format(id=re.escape(minion.id)), event.tag):
        hint = f"use a tag of your own, or one below salt/minion/{minion.id}/"
        raise Error(f"tags such as {event.tag} are the master's, or another minion's", hint=hint)
    if event.tag.startswith("salt/beacon/"):
        payload = event.beside
    else:
        payload = {"pretag": None, **event.beside, "cmd": "_minion_event", "tag": event.tag, "data": event.data}
    # The broker knows a repeat for some minutes, which covers a master that dies between these two writes.
    if not await store.settled(name := f"{minion.nkey}.{event.request}"):
        stamped = {**payload, "id": minion.id, "ts": int(time.time())}
        await history.add_event(event.tag, stamped, once=name, secrets=event.secrets)
        await store.claim(name)
