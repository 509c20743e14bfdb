"""Answer the requests of the dashboard and of `natron status`. A page is small however large the fleet is."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import structs, to_builtins

from natron.arguments.command_line import parse_duration
from natron.config import with_defaults
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.access.user import caller, visible
from natron.fleet.daemon import seen_secrets
from natron.fleet.keys import PublicKey
from natron.fleet.master.api import job_index
from natron.fleet.master.api.job_view import JobView
from natron.fleet.master.api.triage import TROUBLES, Triage
from natron.fleet.master.identity import Identity
from natron.fleet.master.jobs import redaction
from natron.fleet.master.jobs.targets import Targets, named
from natron.fleet.master.minions.clones import Clones
from natron.fleet.master.minions.minion_keys import MinionKeys
from natron.fleet.master.minions.router import Router
from natron.fleet.master.rollouts.record import Rollouts
from natron.fleet.master.rollouts.releases import Releases
from natron.fleet.master.storage.history import History, no_such_job
from natron.fleet.master.storage.records import Records
from natron.fleet.master.storage.store import HISTORY, Store
from natron.plan.result import new_jid
from natron.util.data import Data

T = TypeVar("T")
View = dict[str, Data]  # what a template shows
PAGE = 50
REQUESTS = "status tally fleet_page host_page jobs_page job_page keys_page rollouts_page rollout_page".split()
_CAUSES, _NAMED, _READING_S = 12, 4, 30
_PRESENCE_S = 3
_VIEWS = 16
# Worst first, which is the order of every list.
_CONDITIONS = ("failing", "drifted", "unknown", "stale", "behind", "converged")
_PROGRESS = ("failed", "running", "to change", "changed", "waiting", "not connected", "ok")
_PARTS: tuple[str, ...] = ("failed", "not undone", "applying", "checking", "partly undone", "undone", "done", "waiting")
_PARTS += ("not reached", "unchanged")


@dataclass
class Dashboard:
    identity: Identity
    store: Store
    records: Records
    history: History
    keys: MinionKeys
    router: Router
    rollouts: Rollouts
    clones: Clones
    targets: Targets
    releases: Releases
    options: MasterOptions

    def __post_init__(self) -> None:
        self._roots = [root for roots in with_defaults(self.options)["file_roots"].values() for root in roots]
        self._asking = asyncio.Lock()
        self._present: set[str] = set()
        self._present_until = 0.0
        self._views: dict[str, JobView] = {}
        self.index = job_index.JobIndex(self.records, self.history, self.keys)

    async def present(self) -> set[str]:
        """All who watch share one round of probes."""
        async with self._asking:
            if time.monotonic() > self._present_until:
                self._present = set(await self.router.present(self.keys.accepted))
                self._present_until = time.monotonic() + _PRESENCE_S
        return self._present

    async def view(self, jid: str) -> JobView:
        record = await self.history.require_job(jid)
        view = self._views.pop(jid, None) or JobView(record, self.index, self.store, self.history, self.router)
        self._views[jid] = view  # at the end, as the latest that was looked at
        if len(self._views) > _VIEWS:
            self._views.pop(next(iter(self._views))).close()
        await view.catch_up()
        return view

    async def status(self, target: str, kind: str, stale_s: float = 0) -> View:
        last = await self.store.last(f"{HISTORY}.>")
        if not await self.index.reach(last.sequence if last else 0, _READING_S):
            raise Error("the master is still reading its history", hint="try again in a minute")
        await self.records.catch_up()
        hosts = await self.targets.resolve(target, kind, among=visible(self.keys.accepted))
        if absent := sorted(named(target).difference(hosts)) if kind == "list" else ():
            raise Error(f"there is no host {absent[0]}")
        if not hosts:
            raise Error(f"no host matches {target}")
        self._present_until = 0
        return (await self._triage(stale_s)).report(hosts)

    async def tally(self) -> View:
        triage = await self._triage()
        found = self._conditions(triage)

        def figures(name: str) -> View:
            troubles, standing = triage.troubles(name), triage.standings.get(name)
            return {"troubles": troubles, "age": triage.age(name), "release": standing and standing.release}

        return {**self._tally(triage.up, found), "troubles": TROUBLES, "hosts": {name: figures(name) for name in found}}

    async def fleet_page(self, show: str, search: str, page: int) -> View:
        triage = await self._triage()
        up, found = triage.up, self._conditions(triage)

        def rank(name: str) -> tuple[bool, bool, int, str]:
            return found[name][0] != "failing", name in up, _CONDITIONS.index(found[name][0]), name

        names = [name for name, verdicts in found.items() if show in ("", *verdicts, "up" if name in up else "down")]
        hosts = _page(sorted(_found(names, search), key=rank), page, lambda name: self._host(name, triage))
        worst = _counts({name: verdicts[0] for name, verdicts in found.items()}, _CONDITIONS)
        groups = [it for it in triage.groups(_found(found, search)) if show not in TROUBLES or it["condition"] == show]
        causes = [{**it, "hosts": it["hosts"][:_NAMED], "count": len(it["hosts"])} for it in groups[:_CAUSES]]
        shown = {"hosts": hosts, "causes": causes, "more_causes": len(groups[_CAUSES:]), "lag": self.index.lag()}
        return {**self._tally(up, found), **shown, "worst": worst, "releases": await self._releases()}

    async def host_page(self, name: str) -> View:
        if not (minion := self.keys.accepted.get(name)) or not visible([name]):
            raise Error(f"no minion {name} has an accepted key", hint="its key may have been deleted")
        about = self._host(name, await self._triage())
        history = to_builtins(list(self.index.returns.get(name, {}).values())[::-1])
        grains = self.records.grains.get(name) or {}
        findings = [structs.asdict(each) for each in (self.index.findings(name) or {}).values()]
        about["findings"] = [{**each, "why": seen_secrets.hide(each["why"])} for each in findings]
        grains = redaction.without_secrets(grains, seen_secrets.within(grains))
        return {**about, "finger": minion.key.fingerprint(), "grains": grains, "history": history}

    async def jobs_page(self, search: str, page: int, show: str = "", host: str = "", within: str = "") -> View:
        """`within` is a duration such as 1h, and `show` is `failed` or `incomplete`."""
        known, words = self.index, search.split()
        earliest = new_jid(time.time() - parse_duration(within)) if within else ""
        hosts = set(visible([host.strip()] if host.strip() in self.keys.accepted else _found(self.keys.accepted, host)))

        def row(jid: str) -> View:
            return {**known.jobs[jid], "arguments": seen_secrets.hide(known.jobs[jid]["arguments"])}

        def fits(jid: str) -> bool:
            job, targets = known.jobs[jid], known.outcomes[jid].hosts
            if not caller.get().sees_job(job["user"], targets):
                return False
            among = known.failed.get(jid, ()) if show == "failed" else targets
            if jid < earliest or (show == "failed" and not among) or (host.strip() and hosts.isdisjoint(among)):
                return False
            if show == "incomplete" and sum(job["outcomes"].values()) >= job["targets"]:
                return False
            texts = [str(row(jid)[key]) for key in ("jid", "function", "arguments", "target", "user")] if words else []
            return all(any(_has(text, word) for text in texts) for word in words)

        return _page(list(filter(fits, reversed(known.jobs))), page, row)

    async def job_page(self, jid: str, host: str, show: str, page: int) -> View:
        view = await self.view(jid)
        if not caller.get().sees_job(view.record.job.extras.get("user"), view.record.targets):
            raise no_such_job(jid)
        up = await self.present() if view.record.targets - view.outcomes.keys() else set()
        progress = {name: "running" if name in view.steps else "waiting" for name in view.record.targets & up}
        progress = {**dict.fromkeys(view.record.targets, "not connected"), **progress}
        progress.update((name, outcome.word) for name, (outcome, _) in view.outcomes.items())
        if view.record.targets:
            progress = {name: progress[name] for name in visible(progress)}

        def row(name: str) -> View:
            states = dict(view.outcomes[name][0].states) if name in view.outcomes else None
            return {"id": name, "state": progress[name], "states": states, "steps": view.steps.get(name, [])}

        hosts, chosen = _by_state(progress, _PROGRESS, show, page, row), None
        if name := host if host in progress else next((each["id"] for each in hosts["rows"]), None):
            chosen = {**row(name), "has_page": name in self.keys.accepted}
            if returned := await view.returned(name):
                value = redaction.return_of(view.record.job, returned)
                chosen.update(value=value, retcode=returned.retcode, log=returned.log)
        return {**job_index.described(view.record), "hosts": hosts, "chosen": chosen}

    async def keys_page(self, search: str, page: int) -> View:
        listing = self.keys.listing()
        keys = [(state, name) for state in ("pending", "denied", "rejected") for name in _found(listing[state], search)]

        def row(key: tuple[str, str]) -> dict[str, str]:
            public = listing[key[0]][key[1]]
            return {"state": key[0], "id": key[1], "key": public, "finger": PublicKey.read(public).fingerprint()}

        own = self.identity.keys.public.fingerprint()
        return {**_page(keys, page, row), "accepted": len(listing["accepted"]), "master_finger": own}

    async def rollouts_page(self, page: int) -> View:
        every = self.rollouts.statuses()
        return _page(sorted(every, reverse=True), page, lambda name: _rollout(every[name]))

    async def rollout_page(self, name: str, show: str, page: int) -> View:
        status = self.rollouts.status(name)
        steps = [(step["step"], await self.history.job(step["jid"])) for step in reversed(status["jobs"])]

        def row(host: str) -> View:
            state = status["hosts"][host]
            passed = ("mode",) if state in ("not undone", "partly undone") else ("mode", "undo")
            jobs = (it.job.jid for step, it in steps if step not in passed and it and host in it.targets)
            return {"id": host, "state": state, "problem": status["problems"].get(host), "jid": next(jobs, None)}

        timeline = sorted([*status["jobs"], *status["actions"]], key=lambda it: it.get("jid") or new_jid(it["at"]))
        hosts = _by_state(status["hosts"], _PARTS, show, page, row)
        return {**status, "hosts": hosts, "held": len(status["held"]), "steps": timeline}

    async def _triage(self, stale_s: float = 0) -> Triage:
        return Triage(
            self.index,
            await self.present(),
            await self.releases.standings(),
            stale_s or self.options.stale_after_seconds,
            self._roots,
        )

    async def _releases(self) -> list[View]:
        listing = await self.releases.listing() if self.releases.are_pinned else {}
        return [
            {**it, "name": name, "hosts": len(visible(it["hosts"])), "behind": len(visible(it["behind"]))}
            for name, it in listing.items()
            if it["hosts"] or it["latest"]
        ]

    def _conditions(self, triage: Triage) -> dict[str, list[str]]:
        return {name: triage.conditions(name) for name in visible(self.keys.accepted)}

    def _tally(self, up: set[str], found: Mapping[str, list[str]]) -> View:
        connected, counts = len(up & found.keys()), Counter(each for verdicts in found.values() for each in verdicts)
        minions = {"up": connected, "down": len(found) - connected, **{each: counts[each] for each in _CONDITIONS}}
        keys = Counter(state for record in self.records.keys.values() for state in record)
        return {"minions": minions, "keys": {it: keys[it] for it in ("accepted", "pending", "denied", "rejected")}}

    def _host(self, name: str, triage: Triage) -> View:
        grains, run = self.records.grains.get(name) or {}, self.index.state_run(name)
        system = " ".join(str(grains[key]) for key in ("os", "osrelease") if key in grains)[:80]
        up, verdicts, standing = triage.up, triage.conditions(name), triage.standings.get(name)
        about = {"id": name, "up": name in up, "conditions": verdicts, "system": system, "run": to_builtins(run)}
        return {**about, "release": standing and standing.release, "clones": self.clones.warnings(name)}


def _rollout(status: View) -> View:
    return {**status, "hosts": _counts(status["hosts"], _PARTS), "problems": {}, "held": len(status["held"])}


def _by_state(
    states: Mapping[str, str], order: Sequence[str], show: str, page: int, row: Callable[[str], object]
) -> View:
    names = [name for name in states if show in ("", states[name])]
    names.sort(key=lambda name: (order.index(states[name]), name))
    return {**_page(names, page, row), "counts": _counts(states, order)}


def _counts(states: Mapping[str, str], order: Sequence[str]) -> dict[str, int]:
    counts = Counter(states.values())
    return {state: counts[state] for state in order}


def _found(names: Iterable[str], search: str) -> list[str]:
    """Return those that have any of the words, so that a pasted list of hosts finds them all."""
    words = search.replace(",", " ").split()
    return [name for name in names if not words or any(_has(name, word) for word in words)]


def _has(text: str, word: str) -> bool:
    """A glob must match the whole, as a target does."""
    text, word = text.lower(), word.lower()
    return word in text or (not set("*?[").isdisjoint(word) and fnmatchcase(text, word))


def _page(items: Sequence[T], page: int, row: Callable[[T], object]) -> View:
    pages = max(1, -(-len(items) // PAGE))
    page = min(max(page, 1), pages)
    rows = [row(item) for item in items[(page - 1) * PAGE : page * PAGE]]
    return {"rows": rows, "total": len(items), "page": page, "pages": pages}
