"""The reactor and Thorium on the master: which events they get, once each. `fleet.automation` does the reacting."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine, Iterator, Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, Any

from natron import saltyaml
from natron.errors import Error, as_error
from natron.fleet.automation import reactions, thorium
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.daemon import log
from natron.fleet.master.history import Event, chain
from natron.fleet.master.leader import advance, lead
from natron.fleet.master.pool import Pool
from natron.fleet.master.store import HISTORY
from natron.util.cache import Cache

if TYPE_CHECKING:
    from natron.fleet.master import Master

MAX_REPEATS = 10  # of one file in a chain of reactions
MAX_AGE_S = 3600
MAX_BATCH = 10_000  # events for one turn of Thorium
_FINISH_S = 10
_THORIUM, _CUT = "thorium", "salt/reactor/cut"


class Reactor:
    def __init__(self, master: Master, cache: Cache) -> None:
        self._master = master
        engines = dict(_engines(master.options))
        self._rules = [*_rules(master.options.get("reactor"), cache), *_rules(engines.get("reactor"), cache)]
        self._has_thorium = _THORIUM in engines
        self._rate_limit = master.options.reactor_rate_limit
        self._thorium_interval = master.options.thorium_interval
        self._pool = Pool({"worker_threads": 2})
        self._in_hand: set[asyncio.Task[Any]] = set()
        self._stopping = False
        self._counts: Counter[tuple[str, str]] = Counter()
        self._counted_since = 0.0

    async def keep(self) -> None:
        start = self._master.history.follower.position
        duties = [("reactor", self._react)] * bool(self._rules) + [(_THORIUM, self._rule)] * self._has_thorium
        await asyncio.gather(*(lead(self._master, duty, partial(work, start)) for duty, work in duties))

    async def stop(self) -> None:
        """Finish with the events in hand, so that no master need render them again."""
        self._stopping = True
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_FINISH_S)
        self._pool.close()

    async def _start(self, cursor: str, first: int) -> int:
        end = await self._master.store.end_of(HISTORY)  # a power cut may have taken the last entries
        return int(
            await self._master.records.update("cursors", cursor, lambda old: min(first if old is None else old, end))
        )

    async def _whole(self, work: Coroutine[Any, Any, None]) -> None:
        if self._stopping:
            work.close()
            await asyncio.Future()
        self._in_hand.add(task := asyncio.create_task(work))
        task.add_done_callback(self._in_hand.discard)
        await asyncio.shield(task)

    async def _react(self, first: int) -> None:
        async def take(old: int, new: int, events: list[Event]) -> None:
            """The cursor moves last. A master that takes the events again starts only what has not been started."""
            for index, event in enumerate(events):
                files = [file for glob, files in self._rules if fnmatchcase(event.tag, glob) for file in files]
                for turn, file in enumerate(files):
                    once = f"{new} {index} {event.data['_stamp']} {file} {files[:turn].count(file)}"
                    await self._react_with(file, event, once)
            await advance(self._master, "reactor", old, new)

        position = await self._start("reactor", first)
        async for place, events in self._master.events.follow(position):
            await self._whole(take(position, place, events))
            position = place

    async def _react_with(self, file: str, event: Event, once: str) -> None:
        if time.monotonic() - self._counted_since > 60:
            self._counts, self._counted_since = Counter(), time.monotonic()
        # Reactions that a file has brought on itself count together, or a loop could grow with every minion.
        source = (file, "" if file in event.chain else str(event.data.get("id")))
        excess = self._counts[source] - int(self._rate_limit)
        if _is_stale(event):
            log.warning("%s does not react to %s, which is over an hour old", file, event.tag)
        elif excess < 0 and event.chain.count(file) < MAX_REPEATS:
            controls = MasterLink(self._master.options, "reactor", (*event.chain, file))
            controls.once = once
            try:
                started, problems = await self._pool.call(reactions.react, controls, file, event.tag, event.data)
            except Exception as exception:
                started, problems = 1, [as_error(exception).describe()]
            self._counts[source] += bool(started)
            for problem in problems:
                log.error("the reaction %s to %s failed:\n%s", file, event.tag, problem)
        elif excess <= 0 and event.tag != _CUT:
            self._counts[source] += 1  # so that a flood is told of once
            reason = "it reacts too often" if excess == 0 else "it keeps causing its own events"
            log.error("%s is cut off at %s: %s", file, event.tag, reason)
            chain.set(event.chain)
            await self._master.history.add_event(_CUT, {"file": file, "event": event.tag, "reason": reason}, once)

    async def _rule(self, first: int) -> None:
        master, told = self._master, list[str]()

        async def turn(old: int, new: int, events: list[Event]) -> None:
            """The cursor marks the turn in hand, and the registers the last that has ended."""
            await advance(master, _THORIUM, old, new)
            registers = master.records[_THORIUM]["turn"]["registers"]
            if batch := [
                (each.tag, each.data) for each in events if _THORIUM not in each.chain and not _is_stale(each)
            ]:
                controls = MasterLink(master.options, _THORIUM, (_THORIUM,))
                controls.once = f"{_THORIUM} {new} {batch[0][1]['_stamp']}"
                registers, problems = await self._pool.call(thorium.turn, controls, batch, registers)
                for problem in (each for each in problems if each not in told):  # a broken rule fails in every turn
                    log.error("a rule of Thorium failed:\n%s", problem)
                told[:] = problems
            await master.records.set(_THORIUM, "turn", {"end": new, "registers": registers})

        taken, events = await self._start(_THORIUM, first), []  # type: int, list[Event]
        beginning = {"end": taken, "registers": master.records[_THORIUM].get("registers") or {}}
        last = await master.records.update(_THORIUM, "turn", lambda old: old or beginning)
        async for place, found in master.events.follow(min(last["end"], taken)):
            events += found
            is_whole = place >= master.history.follower.position or len(events) >= MAX_BATCH
            if place == taken or (place > taken and is_whole):  # the first is a turn that was cut short
                await self._whole(turn(taken, place, events))
                taken, events = place, []
                await asyncio.sleep(self._thorium_interval)


def _is_stale(event: Event) -> bool:
    return time.time() - datetime.fromisoformat(event.data["_stamp"]).timestamp() > MAX_AGE_S


def _engines(options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the name of each engine, and the rules that it brings."""
    listed = options.get("engines") or []
    for engine in listed if isinstance(listed, list) else [listed]:
        for name, settings in engine.items() if isinstance(engine, dict) else [(engine, None)]:
            if name not in ("reactor", _THORIUM):
                log.warning("the engine %s is not supported, so it is ignored", name)
            elif isinstance(settings, dict):
                for key in settings.keys() - {"reactor"}:
                    log.warning("the option %s of the engine %s is not supported, so it is ignored", key, name)
            yield name, settings.get("reactor") if isinstance(settings, dict) else None


def _rules(given: Any, cache: Cache) -> list[tuple[str, list[str]]]:
    """Return each glob of tags with its files. The list may stand in a file of its own."""
    listed = saltyaml.load_file(given, cache) if isinstance(given, str) else given
    if not isinstance(listed or [], list) or not all(isinstance(item, dict) for item in listed or ()):
        raise Error("reactor must be a list of tags, each with its files", hint="- 'salt/minion/*/start': [/a.sls]")
    return [
        (str(glob), [*map(str, files if isinstance(files, list) else filter(None, [files]))])
        for item in listed or ()
        for glob, files in item.items()
    ]
