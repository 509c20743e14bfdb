"""Watch and send events."""

from __future__ import annotations

import json

from natron.fleet.daemon import Emit, drained
from natron.fleet.master import events
from natron.fleet.master.context import Context
from natron.fleet.master.runners.registry import runner
from natron.report import printable
from natron.util.data import Data


@runner("state.event")
async def watch(
    context: Context,
    tagmatch: str = "*",
    count: int = -1,
    quiet: bool = False,
    pretty: bool = False,
    *,
    since: Data = None,
    follow: bool = True,
    emit: Emit,
) -> None:
    """Print events as they happen; with since=2h, the earlier ones first, and with follow=False only those."""
    matches, start, now = events.matcher(tagmatch), *[await context.events.position(at) for at in (since, None)]
    if not count or (start >= now and not follow):
        return
    async for place, found in context.events.follow(start):
        for tag, data in (events.shown(event) for event in found if events.is_for_caller(event, matches)):
            if not quiet:
                tag = " ".join(printable(tag).split())
                emit(f"{tag}\t{json.dumps(data, indent=4 if pretty else None, default=str, skipkeys=True)}")
            if not (count := count - 1):
                return
        if place >= now and not follow:
            return
        await drained(emit)


@runner("event.send")
async def send(context: Context, tag: str, data: Data = None) -> bool:
    """Put an event on the bus."""
    return await context.events.fire(tag, data or {})
