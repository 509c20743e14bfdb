"""Copy the history to returners: events to those of `event_return`, and jobs to that of `master_job_cache`.

Each has a cursor, which moves once its returner has taken the entries. So an outage loses nothing and holds up no job.
"""

from __future__ import annotations

import asyncio
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from natron.config.master import MasterOptions
from natron.drivers import returners
from natron.drivers.returners import Request
from natron.errors import as_error
from natron.fleet import automation
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.automation.session import Pillarless, open_host
from natron.fleet.client import master_id
from natron.fleet.daemon import log
from natron.fleet.master.events import Events, shown
from natron.fleet.master.storage.leader import Leader
from natron.fleet.master.storage.records import Table
from natron.fleet.master.storage.store import HISTORY
from natron.fleet.master.tree.pool import Pool
from natron.host import Host
from natron.util.data import Data

_BATCH = 200  # entries of the history
_RETRY_S = 5
_CLEAN_S = 3600
_HOSTS: list[Host] = []  # at most one, in a worker
Translate = Callable[[MasterOptions, str, dict[str, Data]], Iterator[Request]]


async def keep(options: MasterOptions, events: Events, cursors: Table[int], leader: Leader, first: int) -> None:
    """A returner that is new to the master gets what comes after the place `first`."""
    wanted: dict[str, tuple[str, Translate]] = {f"event_return {it}": (it, _as_event) for it in options.event_return}
    if options.master_job_cache != "local_cache":
        wanted[f"master_job_cache {options.master_job_cache}"] = options.master_job_cache, _as_job
    forwarders = [Forwarder(role, *rest, options, events, cursors) for role, rest in wanted.items()]
    await asyncio.gather(*(leader.lead(each.role, partial(each.follow, first)) for each in forwarders))


@dataclass
class Forwarder:
    role: str
    returner: str
    translate: Translate
    options: MasterOptions
    events: Events
    cursors: Table[int]
    _pool: Pool = field(default_factory=lambda: Pool(1))
    _problem: str | None = None  # the last that was logged

    async def follow(self, first: int) -> None:
        end = await self.events.store.end_of(HISTORY)  # a power cut may have taken the last entries
        start = await self.cursors.change(self.role, lambda old: min(first if old is None else old, end))
        entries = asyncio.Queue[tuple[int, list[Request]]](_BATCH)
        tasks = [asyncio.create_task(each) for each in (self._read(start, entries), self._write(entries))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            self._pool.close()

    async def _read(self, start: int, entries: asyncio.Queue[tuple[int, list[Request]]]) -> None:
        async for place, events in self.events.follow(start):
            await entries.put((place, [it for event in events for it in self.translate(self.options, *shown(event))]))

    async def _write(self, entries: asyncio.Queue[tuple[int, list[Request]]]) -> None:
        pending: list[Request] = []
        clean_at = 0.0
        while True:
            if not pending:
                place, pending = await entries.get()
            while not entries.empty() and len(pending) < _BATCH:
                place, more = entries.get_nowait()
                pending += more
            if pending := await self._deliver(pending):
                await asyncio.sleep(_RETRY_S)
                continue
            await self.cursors.put(self.role, place)
            if self.translate is _as_job and time.monotonic() >= clean_at:
                clean_at = time.monotonic() + _CLEAN_S
                await self._send([("clean_old_jobs", [])])

    async def _deliver(self, pending: list[Request]) -> list[Request]:
        """Return what is left. A request that fails before and after a like one succeeds must not block the rest."""
        left = await self._send(pending)
        while left and not await self._send(left[:1]):  # a batch may fail as a whole
            left = left[1:]
        alike = [index for index, (verb, _) in enumerate(left) if index and verb == left[0][0]]
        if not alike or await self._send([left[other := random.choice(alike)]]):
            return left
        del left[other]
        if await self._send(left[:1]):
            log.error("%s: an entry that the returner keeps refusing is left out: %.200s", self.role, left[0])
        return left[1:]

    async def _send(self, requests: list[Request]) -> list[Request]:
        """Return those that were not carried out."""
        if not requests:
            return []
        try:
            link = automation.connect(self.options, self.role)
            done, problem = await self._pool.call(_in_worker, link, self.returner, requests)
        except Exception as exception:
            done, problem = 0, as_error(exception).describe()
        if problem and problem != self._problem:
            log.error("%s is held up, and will be tried again:\n%s", self.role, problem)
        self._problem = problem
        return requests[done:]


def _in_worker(link: MasterLink, name: str, requests: Sequence[Request]) -> tuple[int, str | None]:
    """The host is kept, since a returner may hold a connection. After a failure its Python is loaded anew."""
    done: list[None] = []
    host = _HOSTS.pop() if _HOSTS else open_host(link, Pillarless)
    try:
        returners.send(host, name, requests, partial(done.append, None))
    except Exception as exception:
        return len(done), host.secrets.hide(as_error(exception).describe())
    _HOSTS.append(host)
    return len(done), None


def _as_event(options: MasterOptions, tag: str, data: dict[str, Data]) -> Iterator[Request]:
    is_wanted = any(fnmatchcase(tag, glob) for glob in options.event_return_whitelist or ["*"])
    if is_wanted and not any(fnmatchcase(tag, glob) for glob in options.event_return_blacklist):
        yield "event_return", [[{"tag": tag, "data": data}]]


def _as_job(options: MasterOptions, tag: str, data: dict[str, Data]) -> Iterator[Request]:
    if not (found := re.fullmatch(r"salt/(job|run|wheel)/(\d{20})/(new|ret)(/[^/]+)?", tag)) or "fun" not in data:
        return
    family, jid, step, _ = found.groups()
    if step == "new":
        yield "save_load", [jid, {"cmd": "publish", "ret": "", "arg": data.get("fun_args", []), **data}]
    elif family != "job":
        yield "returner", [{**data, "id": master_id(options), "return": data}]
    else:
        if "schedule" in data:  # a minion's own job, which no event has announced
            load = {"jid": jid, "fun": data["fun"], "arg": data.get("fun_args", []), "user": data.get("user")}
            yield "save_load", [jid, {**load, "tgt": data["id"], "tgt_type": "glob"}]
        yield "returner", [data]
