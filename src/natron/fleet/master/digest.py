"""The history in brief: the latest jobs, each host's latest returns, and what its last state run says about it."""

from __future__ import annotations

import asyncio
from collections import Counter, OrderedDict, defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn
from natron.fleet.master.events import arguments_of
from natron.fleet.master.history import JobRecord, Returned
from natron.fleet.master.store import HISTORY, Entry
from natron.report import changes, is_state_run
from natron.runtime.job import is_state_function

if TYPE_CHECKING:
    from natron.fleet.master import Master

TABLE = "verdicts1"  # with the version of its format
JOBS, RETURNS_A_HOST = 500, 20


class Brief(Struct, gc=False):
    jid: str
    function: str
    at: float
    outcome: str  # failed, to change, changed or ok
    states: dict[str, int] | None = None  # how many had each verdict
    sequence: int = 0  # of the return's entry in the history


class Digest:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._position = 0
        self._state_runs: dict[str, Brief] = {}
        self.jobs: OrderedDict[str, dict[str, Any]] = OrderedDict()
        self.returns: defaultdict[str, dict[str, Brief]] = defaultdict(dict)  # by host and job ID

    def lag(self) -> int:
        """Return how many entries of the history are yet to be read."""
        return max(0, self._master.history.follower.position - self._position) if self._position else 0

    def state_run(self, host: str) -> Brief | None:
        """The store has the run at which a host's condition last changed, so that this outlasts the history."""
        known, stored = self._state_runs.get(host), self._master.records[TABLE].get(host)
        return Brief(**stored) if stored and (not known or stored["at"] > known.at) else known

    def so_far(self, jid: str) -> dict[str, Brief]:
        """Return the briefs of a job's returns by host, unless later jobs have pushed some of them out."""
        briefs = {host: latest[jid] for host, latest in self.returns.items() if jid in latest}
        return briefs if jid in self.jobs and len(briefs) == sum(self.jobs[jid]["outcomes"].values()) else {}

    async def keep(self) -> None:
        self._master.records.watchers["keys"].append(self._key_changed)
        while True:
            try:
                async for entry in self._master.history.follow(self._position):
                    self._position = entry.sequence
                    await self._take(entry)
            except Error as error:
                log.warning("cannot read the history for the dashboard: %s", error.message)
                await asyncio.sleep(1)

    async def _take(self, entry: Entry) -> None:
        history = self._master.history
        kind, _, jid = entry.subject.removeprefix(f"{HISTORY}.").partition(".")
        if kind == "job":
            if not (record := await history.read(entry, JobRecord)).job.extras.get("own"):  # a schedule's are too many
                self.jobs[jid] = {**described(record), "outcomes": {}}
            if len(self.jobs) > JOBS:
                self.jobs.popitem(last=False)
        elif kind == "return" and (found := await history.job(jid)):
            for returned in await history.read(entry, list[Returned]):
                if jid not in self.returns[returned.id]:  # one that was sent again is stored twice
                    await self._returned(returned.id, brief(found.job, returned, entry.sequence))

    async def _returned(self, host: str, told: Brief) -> None:
        (latest := self.returns[host])[told.jid] = told
        if len(latest) > RETURNS_A_HOST:
            del latest[next(iter(latest))]
        if job := self.jobs.get(told.jid):
            job["outcomes"][told.outcome] = job["outcomes"].get(told.outcome, 0) + 1
        if (
            told.function.startswith("state.")
            and is_state_function(told.function)
            and host in self._master.roll.members
        ):
            self._state_runs[host] = told
            stored = self._master.records[TABLE].get(host)
            if not stored or (stored["at"] < told.at and condition(Brief(**stored)) != condition(told)):
                await self._master.records.set(TABLE, host, to_builtins(told))

    def _key_changed(self, host: str, old: Any, new: Any) -> None:
        if new is None:
            self.returns.pop(host, None)
            self._state_runs.pop(host, None)
            spawn(self._master.records.set(TABLE, host, None))


def condition(state_run: Brief | None) -> str:
    return {"failed": "failing", "to change": "drifted"}.get(state_run.outcome, "converged") if state_run else "unknown"


def brief(job: wire.Job, returned: Returned, sequence: int) -> Brief:
    function, states = function_of(job), None
    if is_state_function(function) and is_state_run(returned.value):
        with suppress(TypeError, LookupError, AttributeError):  # a host may send what only looks like states
            states = dict(Counter(map(changes.verdict, returned.value.values())))
    outcome = next((each for each in ("failed", "to change", "changed") if each in (states or ())), "ok")
    return Brief(job.jid, function, returned.at, "failed" if returned.retcode else outcome, states, sequence)


def described(record: JobRecord) -> dict[str, Any]:
    job = record.job
    words = [
        word
        for each in arguments_of(job)
        for word in ([f"{key}={value}" for key, value in each.items()] if isinstance(each, dict) else [str(each)])
    ]
    told = {"jid": job.jid, "function": function_of(job), "arguments": " ".join(words)[:300]}
    by = {"user": job.extras.get("user"), "target": str(job.extras.get("tgt"))[:300]}
    by.update({key: job.extras[key] for key in ("rollout", "step", "wave") if key in job.extras})
    return {**told, **by, "targets": len(record.targets) or 1}  # a runner has only the master


def function_of(job: wire.Job) -> str:
    return ",".join(call[0] for call in job.calls)[:200]
