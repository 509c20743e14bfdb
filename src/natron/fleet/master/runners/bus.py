"""Watch and send events."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from natron.fleet.daemon import drained
from natron.fleet.master import events
from natron.fleet.master.runners.registry import runner
from natron.report import printable

if TYPE_CHECKING:
    from natron.fleet.master import Master


@runner("state.event")
async def watch(
    master: Master,
    tagmatch: str = "*",
    count: int = -1,
    quiet: bool = False,
    pretty: bool = False,
    *,
    since: Any = None,
    follow: bool = True,
    emit: Any,
) -> None:
    """Print events as they happen; with since=2h, the earlier ones first, and with follow=False only those."""
    matches, start, now = events.matcher(tagmatch), *[await events.position(master, emit, at) for at in (since, None)]
    if not count or (start >= now and not follow):
        return
    async for place, found in master.events.follow(start):
        for tag, data in (events.shown(event) for event in found if matches(event.tag)):
            if not quiet:
                tag = " ".join(printable(tag).split())
                emit(f"{tag}\t{json.dumps(data, indent=4 if pretty else None, default=str, skipkeys=True)}")
            if not (count := count - 1):
                return
        if place >= now and not follow:
            return
        await drained(emit)


@runner("event.send")
async def send(master: Master, tag: str, data: Any = None, *, emit: Any) -> bool:
    """Put an event on the bus."""
    return await events.fire(master, emit, tag, data or {})
