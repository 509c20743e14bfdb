"""The event bus. It is the history, read in order: a stored job or return stands for Salt's events about it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase

from natron.arguments.command_line import parse_duration
from natron.errors import Error
from natron.fleet import wire
from natron.fleet.access.user import caller
from natron.fleet.daemon import Emit, drained, log
from natron.fleet.master.jobs.redaction import arguments_of, extras_of, typed_secrets, without_secrets
from natron.fleet.master.runners.registry import FAMILIES
from natron.fleet.master.storage.history import Event, History, JobRecord, Returned, stamp
from natron.fleet.master.storage.store import HISTORY, Entry, Store
from natron.host.secrets import HIDDEN, Secrets
from natron.report import is_state_run
from natron.report.highstate import split_tag
from natron.util.data import Data

MAX_TAG = 1000
_COPIED = ("user", "metadata", "schedule", "orchestration_jid", "rollout")  # from a job's extras into its events
_REMEMBERED_JOBS = 64


class Events:
    def __init__(self, store: Store, history: History) -> None:
        self.store, self._history = store, history

    async def follow(self, after: int) -> AsyncIterator[tuple[int, list[Event]]]:
        """Yield the events of each entry after that position, with its own, for ever."""
        returned: dict[str, set[str]] = {}  # by job; a return that was sent again is no new event
        async for entry in self._history.follow(after):
            try:
                events = await self._of(entry, returned)
            except Error as error:
                log.warning("an entry of the history makes no event: %s", error.message)
                events = []
            yield entry.sequence, events

    async def position(self, since: object = None) -> int:
        """Return the place in the history of now, of a time, or of a duration ago."""
        if since is None:
            return await self.store.end_of(HISTORY)
        try:
            when = datetime.fromisoformat(str(since)).timestamp()
        except ValueError:
            when = datetime.now().timestamp() - parse_duration(str(since))
        return await self.store.end_at(HISTORY, when)

    async def stream(
        self,
        emit: Emit,
        tagmatch: str = "*",
        since: object = None,
        after: int | None = None,
        seconds: float | None = None,
    ) -> None:
        """Emit the tag and data of each matching event. One who gives a position, `after`, is told each one's too."""
        matches, start = matcher(tagmatch), await self.position(since) if after is None else after
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                async for place, events in self.follow(start):
                    for event in (event for event in events if is_for_caller(event, matches)):
                        emit(shown(event) if after is None else (*shown(event), place))
                    await drained(emit)

    async def fire(self, tag: str, data: dict[str, Data], once: str = "") -> bool:
        if not isinstance(data, dict) or not 0 < len(tag) <= MAX_TAG:
            raise Error(f"an event needs a tag of at most {MAX_TAG} characters, and a mapping as its data")
        await self._history.add_event(tag, data, once)
        return True

    async def _of(self, entry: Entry, returned: dict[str, set[str]]) -> list[Event]:
        history = self._history
        kind, _, jid = entry.subject.removeprefix(f"{HISTORY}.").partition(".")
        if kind == "event":
            event = await history.read(entry, Event)
            if event.data.get("cmd") == "_minion_event" and (cause := await history.job(str(event.data.get("jid")))):
                event.chain = cause.chain
            return [event]
        if not (record := await history.job(jid)):
            return []
        if kind == "job":
            return [Event(tag, data, record.chain) for tag, data in begun(record)]
        if jid not in returned:
            if len(returned) == _REMEMBERED_JOBS:
                del returned[next(iter(returned))]
            returned[jid] = set(await history.returns(jid, before=entry.sequence))
        fresh = {each.id: each for each in await history.read(entry, list[Returned]) if each.id not in returned[jid]}
        returned[jid].update(fresh)
        typed = typed_secrets(record.job)
        return [
            Event(tag, data, record.chain, [*typed, *each.secrets])
            for each in fresh.values()
            for tag, data in ended(record.job, each)
        ]


def begun(record: JobRecord) -> Iterator[tuple[str, dict[str, Data]]]:
    job, extras = record.job, extras_of(record.job)
    data = {**_common(job), "_stamp": stamp(datetime.strptime(f"{job.jid}Z", "%Y%m%d%H%M%S%f%z").timestamp())}
    if "family" in extras:
        yield f"{tag_of(job)}/new", {**data, "fun_args": arguments_of(job)}
    elif not extras.get("own"):
        data.update(tgt=extras.get("tgt"), tgt_type=extras.get("tgt_type"), arg=arguments_of(job))
        yield f"{tag_of(job)}/new", {**data, "minions": sorted(record.targets), "missing": []}
        yield f"{tag_of(job)}/publish", {**data, "ret": ",".join(job.returners)}


def ended(job: wire.Job, returned: Returned) -> Iterator[tuple[str, dict[str, Data]]]:
    if "family" in job.extras:
        value = HIDDEN if job.extras["private"] else _without_private_steps(returned.value["return"])
        value = without_secrets(value, typed_secrets(job))
        yield f"{tag_of(job)}/ret", {**returned.value, "return": value}
        return
    verdict = {"id": returned.id, "retcode": returned.retcode, "success": not returned.retcode}
    data = {**_common(job), **verdict, "_stamp": stamp(returned.at)}
    value = returned.value
    told, is_run = {"cmd": "_return", "fun_args": arguments_of(job), "return": value}, is_state_run(value)
    yield f"{tag_of(job)}/ret/{returned.id}", {**data, **told, **({"out": "highstate"} if is_run else {})}
    for tag, outcome in value.items() if is_run and returned.retcode else ():
        if isinstance(outcome, dict) and outcome.get("result") is False:
            module, _, _, function = split_tag(str(tag))
            failure = {**outcome, **data, "return": f"Error: {module}.{function}"}
            yield f"{tag_of(job)}/sub/{returned.id}/error/{job.calls[0][0]}", failure


def is_for_caller(event: Event, matches: Callable[[str], bool]) -> bool:
    return matches(event.tag) and caller.get().sees_event(event.data)


def shown(event: Event) -> tuple[str, dict[str, Data]]:
    """Return the tag and the data as all but the reactor get them."""
    data = without_secrets(event.data, event.secrets)  # a password that is also one of its keys leaves that key be
    return Secrets(event.secrets).hide(event.tag), dict(zip(event.data, data.values()))


def tag_of(job: wire.Job) -> str:
    return f"salt/{job.extras.get('family', 'job')}/{job.jid}"


def _without_private_steps(value: Data) -> Data:
    """An orchestration repeats what its runners have returned, which their own events may not show."""

    def is_private(tag: str) -> bool:
        module, _, name, function = split_tag(tag)
        called = FAMILIES.get({"runner": "run"}.get(function, function), {}).get(name)
        return module == "salt" and (function == "parallel_runners" or bool(called and called.private))

    if not isinstance(value, dict):
        return value
    return {
        key: {**item, "changes": {"return": HIDDEN}}
        if isinstance(item, dict) and item.get("changes") and str(key).count("_|-") >= 3 and is_private(key)
        else _without_private_steps(item)
        for key, item in value.items()
    }


def _common(job: wire.Job) -> dict[str, Data]:
    functions = [call[0] for call in job.calls]
    copied = {key: value for key, value in extras_of(job).items() if key in _COPIED}
    return {"jid": job.jid, "fun": functions if functions[1:] else functions[0], **copied}


def matcher(pattern: str) -> Callable[[str], bool]:
    """As in Salt, a pattern is a glob and, failing that, a regular expression."""
    with suppress(re.error):
        expression = re.compile(pattern)
        return lambda tag: fnmatchcase(tag, pattern) or bool(expression.fullmatch(tag))
    return lambda tag: fnmatchcase(tag, pattern)
