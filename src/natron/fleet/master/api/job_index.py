"""Index the history for triage and the dashboard: the latest jobs, each host's latest returns, and its condition."""

from __future__ import annotations

import asyncio
import sys
import time
from collections import Counter, OrderedDict, defaultdict
from contextlib import suppress
from itertools import islice

from msgspec import Struct, to_builtins

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.daemon import log, spawn
from natron.fleet.master.api import conditions
from natron.fleet.master.api.conditions import Finding, Findings
from natron.fleet.master.api.outcomes import Outcome, Outcomes
from natron.fleet.master.jobs.redaction import arguments_of, extras_of
from natron.fleet.master.minions.minion_keys import MinionKeys
from natron.fleet.master.storage.history import Event, History, JobRecord, Returned
from natron.fleet.master.storage.records import Records
from natron.fleet.master.storage.store import HISTORY, Entry
from natron.report import changes, is_state_function, is_state_run
from natron.util.data import Data

TABLE, HIGHSTATES = "verdicts1", "highstates1"  # with the versions of their formats
JOBS, RETURNS_A_HOST = 500, 20
_EARLIER = "earlier"
_WRITES = 64  # at a time
_REWRITTEN_S = 3600  # the history has the exact time of a highstate, so its record need not follow each one


class ReturnSummary(Struct, gc=False):
    jid: str
    function: str
    at: float
    outcome: str  # failed, to change, changed or ok
    states: dict[str, int] | None = None  # how many had each verdict
    sequence: int = 0  # of the return's entry in the history

    def in_brief(self) -> Outcome:
        return Outcome(self.outcome, tuple((self.states or {}).items()))


class JobIndex:
    def __init__(self, records: Records, history: History, keys: MinionKeys) -> None:
        self.records, self.history, self.keys = records, history, keys
        self._position = 0
        self._state_runs: dict[str, ReturnSummary] = {}
        self._findings: dict[str, Findings] = {}  # as of our position, which lies in the past while we catch up
        self._highstates: dict[str, float] = {}
        self._unstored: set[str] = set()
        self.jobs: OrderedDict[str, dict[str, Data]] = OrderedDict()
        self.outcomes: dict[str, Outcomes] = {}  # of those jobs
        self.failed: defaultdict[str, set[str]] = defaultdict(set)  # and the hosts on which they failed
        self.returns: defaultdict[str, dict[str, ReturnSummary]] = defaultdict(dict)  # by host and job ID

    def lag(self) -> int:
        """Return how many entries of the history are yet to be read."""
        return max(0, self.history.follower.position - self._position) if self._position else 0

    async def reach(self, sequence: int, seconds: float) -> bool:
        """Wait until the history is read up to there."""
        deadline = time.monotonic() + seconds
        while self._position < sequence and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        return self._position >= sequence

    def highstate_at(self, host: str) -> float | None:
        return max(self._highstates.get(host, 0), self.records[HIGHSTATES].get(host, 0)) or None

    def state_run(self, host: str) -> ReturnSummary | None:
        """The store has the run at which a host's outcome last changed, so that this outlasts the history."""
        known, stored = self._state_runs.get(host), self.records[TABLE].get(host)
        return ReturnSummary(**stored) if stored and (not known or stored["at"] > known.at) else known

    def findings(self, host: str) -> Findings | None:
        """Return None if no state run of the host is known."""
        if host in self._findings:
            return self._findings[host]
        if (stored := self.records[conditions.TABLE].get(host)) is not None:
            return wire.convert(stored, Findings)
        run = self.state_run(host)  # all that an earlier release has kept
        if run and run.outcome in ("failed", "to change"):
            verdict: conditions.Verdict = "failing" if run.outcome == "failed" else "drifted"
            return {_EARLIER: Finding(verdict, "its last run", conditions.HIGHSTATE, run.jid, run.at)}
        return {} if run else None

    async def keep(self) -> None:
        self.records.keys.watchers.append(self._key_changed)
        while True:
            try:
                async for entry in self.history.follow(self._position):
                    try:
                        await self._take(entry)
                    finally:
                        self._position = entry.sequence
                    if not self.lag():
                        await self._store_findings()
            except Error as error:
                log.warning("cannot read the history for the hosts' conditions: %s", error.message)
                await asyncio.sleep(1)

    async def _take(self, entry: Entry) -> None:
        history = self.history
        kind, _, jid = entry.subject.removeprefix(f"{HISTORY}.").partition(".")
        if kind == "job":
            if not (record := await history.read(entry, JobRecord)).job.extras.get("own"):  # a schedule's are too many
                self.jobs[jid] = {**described(record), "outcomes": {}}
                names = tuple(map(sys.intern, sorted(record.targets)))
                shared = next((other.hosts for other in self.outcomes.values() if other.hosts == names), names)
                self.outcomes[jid] = Outcomes(shared, entry.sequence)
            if len(self.jobs) > JOBS:
                del self.outcomes[oldest := self.jobs.popitem(last=False)[0]]
                self.failed.pop(oldest, None)
        elif kind == "return" and (found := await history.job(jid)):
            for returned in await history.read(entry, list[Returned]):
                if jid not in self.returns[returned.id]:  # one that was sent again is stored twice
                    tells = any([await self._judge(*each) for each in conditions.each_call(found.job, returned)])
                    self._returned(returned.id, summarise(found.job, returned, entry.sequence), is_run=tells)
        elif kind == "event" and not wire.is_large(entry.data):
            self._hear(await history.read(entry, Event))

    def _hear(self, event: Event) -> None:
        host = str((data := event.data).get("id"))
        if event.tag == "salt/key" and data.get("act") == "delete":
            self._forget(host)  # or a restart would give a rebuilt host the old one's runs
        elif event.tag == conditions.DISMISSED and self.findings(host):
            self._findings[host] = {}
            self._unstored.add(host)
        elif event.tag == conditions.UNAPPLIED and host in self.keys.accepted:
            self._findings[host] = conditions.after_move(self.findings(host) or {}, data)
            self._unstored.add(host)

    async def _judge(self, job: wire.Job, returned: Returned) -> bool:
        """Bring a host's findings up to date, and tell whether the job was a state run with a bearing on them."""
        function, positionals, _ = job.calls[0]
        is_run = is_state_function(function)
        if returned.id not in self.keys.accepted or not (is_run or job.extras.get("step") == "check"):
            return False
        old = {key: each for key, each in (self.findings(returned.id) or {}).items() if key != _EARLIER}
        if not is_run:
            new = conditions.after_check(old, job, returned)
        elif function == "history.undo":
            undone = await self.history.job(str(positionals[0])) if positionals else None
            new = conditions.after_undo(old, job, returned, undone.job if undone else None)
        else:
            new = conditions.after_run(old, job, returned, self.history.keep_s)
        if new is not None:
            self._findings[returned.id] = new
            self._unstored.add(returned.id)
            if conditions.is_applied_highstate(job, returned):
                self._highstates[returned.id] = returned.at
        return is_run and new is not None

    async def _store_findings(self) -> None:
        """Only a change is written, and not each run that confirms them."""

        async def store(host: str) -> None:
            stored, found = self.records[conditions.TABLE].get(host), self._findings.get(host)
            if found is not None and (stored is None or _gist(wire.convert(stored, Findings)) != _gist(found)):
                await self.records[conditions.TABLE].put(host, wire.decode(wire.encode(found), object))
            if (at := self._highstates.get(host, 0)) > self.records[HIGHSTATES].get(host, 0) + _REWRITTEN_S:
                await self.records[HIGHSTATES].put(host, at)
            last, run = self.records[TABLE].get(host), self._state_runs.get(host)
            if run and (not last or (last["at"] < run.at and last["outcome"] != run.outcome)):
                await self.records[TABLE].put(host, to_builtins(run))
            self._unstored.discard(host)

        while self._unstored:
            await asyncio.gather(*map(store, list(islice(self._unstored, _WRITES))))

    def _returned(self, host: str, told: ReturnSummary, *, is_run: bool) -> None:
        (latest := self.returns[host])[told.jid] = told
        if len(latest) > RETURNS_A_HOST:
            del latest[next(iter(latest))]
        if job := self.jobs.get(told.jid):
            job["outcomes"][told.outcome] = job["outcomes"].get(told.outcome, 0) + 1
            self.outcomes[told.jid].add(host, told.in_brief(), told.sequence)
            if told.outcome == "failed":
                self.failed[told.jid].add(host)
        if is_run:
            self._state_runs[host] = told

    def _key_changed(self, host: str, old: object, new: object) -> None:
        if new is None:
            self._forget(host)
            for table in (TABLE, HIGHSTATES, conditions.TABLE):
                spawn(self.records[table].put(host, None))

    def _forget(self, host: str) -> None:
        for known in (self.returns, self._state_runs, self._findings, self._highstates):
            known.pop(host, None)


def _gist(findings: Findings) -> dict[str, tuple[object, ...]]:
    return {key: (each.where, each.why, each.is_dry) for key, each in findings.items()}


def summarise(job: wire.Job, returned: Returned, sequence: int) -> ReturnSummary:
    function, states = function_of(job), None
    if is_state_function(function) and is_state_run(returned.value):
        with suppress(TypeError, LookupError, AttributeError):  # a host may send what only looks like states
            states = dict(Counter(map(changes.verdict, returned.value.values())))
    outcome = next((each for each in ("failed", "to change", "changed") if each in (states or ())), "ok")
    return ReturnSummary(job.jid, function, returned.at, "failed" if returned.retcode else outcome, states, sequence)


def described(record: JobRecord) -> dict[str, Data]:
    job = record.job
    words = [
        word
        for each in arguments_of(job)
        for word in ([f"{key}={value}" for key, value in each.items()] if isinstance(each, dict) else [str(each)])
    ]
    told = {"jid": job.jid, "function": function_of(job), "arguments": " ".join(words)[:300]}
    by = {"user": job.extras.get("user"), "target": str(extras_of(job).get("tgt"))[:300]}
    by.update({key: job.extras[key] for key in ("rollout", "step", "wave") if key in job.extras})
    return {**told, **by, "targets": len(record.targets) or 1}  # a runner has only the master


def function_of(job: wire.Job) -> str:
    return ",".join(call[0] for call in job.calls)[:200]
