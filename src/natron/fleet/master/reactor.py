"""Give each event once to the reactor and to Thorium. `fleet.automation` does the reacting."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial

from natron import saltyaml
from natron.config.master import MasterOptions
from natron.errors import Error, as_error
from natron.fleet import automation, engines
from natron.fleet.automation import reactions, thorium
from natron.fleet.daemon import log
from natron.fleet.master.events import Events
from natron.fleet.master.storage.history import Event, History, chain
from natron.fleet.master.storage.leader import Leader
from natron.fleet.master.storage.records import Records, Table
from natron.fleet.master.storage.store import HISTORY, Store
from natron.fleet.master.tree.pool import Pool
from natron.util.cache import Cache
from natron.util.data import Data, as_list

MAX_REPEATS = 10  # of one file in a chain of reactions
MAX_AGE_S = 3600
MAX_BATCH = 10_000  # events for one turn of Thorium
_FINISH_S = 10
_THORIUM, _CUT = "thorium", "salt/reactor/cut"


@dataclass
class Reactor:
    options: MasterOptions
    cache: Cache
    store: Store
    records: Records
    history: History
    events: Events
    leader: Leader

    def __post_init__(self) -> None:
        listed = dict(_engines(self.options.engines))
        self._rules = [*_rules(self.options.reactor, self.cache), *_rules(listed.get("reactor"), self.cache)]
        self._has_thorium = _THORIUM in listed
        self._cursors: Table[int] = self.records["cursors"]
        self._pool = Pool(2)
        self._in_hand: set[asyncio.Task[None]] = set()
        self._stopping = False
        self._counts: Counter[tuple[str, str]] = Counter()
        self._counted_since = 0.0

    async def keep(self) -> None:
        start = self.history.follower.position
        roles = [("reactor", self._react)] * bool(self._rules) + [(_THORIUM, self._run_thorium)] * self._has_thorium
        await asyncio.gather(*(self.leader.lead(role, partial(work, start)) for role, work in roles))

    async def stop(self) -> None:
        """Finish with the events in hand, so that no master need render them again."""
        self._stopping = True
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_FINISH_S)
        self._pool.close()

    async def _start(self, cursor: str, first: int) -> int:
        end = await self.store.end_of(HISTORY)  # a power cut may have taken the last entries
        return await self._cursors.change(cursor, lambda old: min(first if old is None else old, end))

    async def _advance(self, cursor: str, old: int, new: int) -> None:
        """Take the history up to `new` for this master. Two that both believe they lead cannot both succeed."""

        def moved(current: int | None) -> int:
            if current not in (old, None):
                raise Error("another master has taken these events")
            return new

        await self._cursors.change(cursor, moved)

    async def _uninterrupted(self, work: Coroutine[object, None, None]) -> None:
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
                for turn, file in enumerate([] if self._is_about_standby(event) else files):
                    once = f"{new} {index} {event.data['_stamp']} {file} {files[:turn].count(file)}"
                    await self._react_with(file, event, once)
            await self._advance("reactor", old, new)

        position = await self._start("reactor", first)
        async for place, events in self.events.follow(position):
            await self._uninterrupted(take(position, place, events))
            position = place

    def _is_about_standby(self, event: Event) -> bool:
        """Salt's master reacts for the hosts that are still its own."""
        named = as_list(event.data.get("id") or event.data.get("minions") or [])
        return bool(named) and all(str(name) in self.records.standby for name in named)

    async def _react_with(self, file: str, event: Event, once: str) -> None:
        if time.monotonic() - self._counted_since > 60:
            self._counts, self._counted_since = Counter(), time.monotonic()
        # Reactions that a file has brought on itself count together, or a loop could grow with every minion.
        source = (file, "" if file in event.chain else str(event.data.get("id")))
        excess = self._counts[source] - int(self.options.reactor_rate_limit)
        if _is_stale(event):
            log.warning("%s does not react to %s, which is over an hour old", file, event.tag)
        elif excess < 0 and event.chain.count(file) < MAX_REPEATS:
            link = automation.connect(self.options, "reactor", (*event.chain, file))
            link.once = once
            try:
                started, problems = await self._pool.call(reactions.react, link, file, event.tag, event.data)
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
            await self.history.add_event(_CUT, {"file": file, "event": event.tag, "reason": reason}, once)

    async def _run_thorium(self, first: int) -> None:
        told: list[str] = []

        async def turn(old: int, new: int, events: list[Event]) -> None:
            """The cursor marks the turn in hand, and the registers the last that has ended."""
            await self._advance(_THORIUM, old, new)
            registers = self.records[_THORIUM]["turn"]["registers"]
            fresh = (each for each in events if _THORIUM not in each.chain and not _is_stale(each))
            if batch := [(each.tag, each.data) for each in fresh if not self._is_about_standby(each)]:
                link = automation.connect(self.options, _THORIUM, (_THORIUM,))
                link.once = f"{_THORIUM} {new} {batch[0][1]['_stamp']}"
                registers, problems = await self._pool.call(thorium.turn, link, batch, registers)
                for problem in (each for each in problems if each not in told):  # a broken rule fails in every turn
                    log.error("a rule of Thorium failed:\n%s", problem)
                told[:] = problems
            await self.records[_THORIUM].put("turn", {"end": new, "registers": registers})

        taken, events = await self._start(_THORIUM, first), []  # type: int, list[Event]
        beginning: dict[str, Data] = {"end": taken, "registers": self.records[_THORIUM].get("registers") or {}}
        last = await self.records[_THORIUM].change("turn", lambda old: old or beginning)
        async for place, found in self.events.follow(min(last["end"], taken)):
            events += found
            is_whole = place >= self.history.follower.position or len(events) >= MAX_BATCH
            if place == taken or (place > taken and is_whole):  # the first is a turn that was cut short
                await self._uninterrupted(turn(taken, place, events))
                taken, events = place, []
                await asyncio.sleep(self.options.thorium_interval)


def _is_stale(event: Event) -> bool:
    return time.time() - datetime.fromisoformat(event.data["_stamp"]).timestamp() > MAX_AGE_S


def _engines(listed: Data) -> Iterator[tuple[str, Data]]:
    """Yield the name of each engine, and the rules that it brings."""
    for name, settings in engines.configured(listed):
        for key in settings.keys() - {"reactor"} if name in ("reactor", _THORIUM) else ():
            log.warning("the option %s of the engine %s is not supported, so it is ignored", key, name)
        yield name, settings.get("reactor")


def _rules(given: Data, cache: Cache) -> list[tuple[str, list[str]]]:
    """Return each glob of tags with its files. The list may stand in a file of its own."""
    listed = saltyaml.load_file(given, cache) if isinstance(given, str) else given
    if not isinstance(listed or [], list) or not all(isinstance(item, dict) for item in listed or ()):
        raise Error("reactor must be a list of tags, each with its files", hint="- 'salt/minion/*/start': [/a.sls]")
    pairs = (pair for item in listed or () for pair in item.items())
    return [(str(glob), [*map(str, as_list(files or []))]) for glob, files in pairs]
