"""What the dashboard asks of a master. An answer holds one page, so it is small however large the fleet is."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from msgspec import structs, to_builtins

from natron.arguments.command_line import parse_duration
from natron.errors import Error
from natron.fleet.daemon import Emit, seen_secrets
from natron.fleet.keys import PublicKey
from natron.fleet.master import api_tokens, conditions, job_index, redaction, rollouts
from natron.fleet.master.history import no_such_job
from natron.fleet.master.job_view import JobView
from natron.plan.result import new_jid

if TYPE_CHECKING:
    from natron.fleet.master import Master

PAGE = 50
_PRESENCE_S = 3
_VIEWS = 16
# Worst first, which is the order of every list.
_CONDITIONS = ("failing", "drifted", "unknown", "converged")
_PROGRESS = ("failed", "running", "to change", "changed", "waiting", "not connected", "ok")
_PARTS: tuple[str, ...] = ("failed", "not undone", "applying", "checking", "partly undone", "undone", "done", "waiting")
_PARTS += ("not reached", "unchanged")


class Dashboard:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._wanted = asyncio.Event()
        self._asking = asyncio.Lock()
        self._present: set[str] = set()
        self._present_until = 0.0
        self._views: dict[str, JobView] = {}
        self.index = job_index.JobIndex(master)

    async def keep(self) -> None:
        """A master with no API is spared the reading."""
        if "rest_cherrypy" not in self._master.options:
            await self._wanted.wait()
        await self.index.keep()

    async def present(self) -> set[str]:
        """All who watch share one round of probes."""
        self._wanted.set()
        async with self._asking:
            if time.monotonic() > self._present_until:
                self._present = set(await self._master.router.present(self._master.minion_keys.members))
                self._present_until = time.monotonic() + _PRESENCE_S
        return self._present

    async def view(self, jid: str) -> JobView:
        if not (record := await self._master.history.job(jid)):
            raise no_such_job(jid)
        view = self._views.pop(jid) if jid in self._views else JobView(self._master, record)
        self._views[jid] = view  # at the end, as the latest that was looked at
        if len(self._views) > _VIEWS:
            self._views.pop(next(iter(self._views))).close()
        await view.catch_up()
        return view


async def tally(master: Master, emit: Emit) -> dict[str, Any]:
    return _tally(master, await master.dashboard.present(), _conditions(master))


async def fleet_page(master: Master, emit: Emit, show: str, search: str, page: int) -> dict[str, Any]:
    up, found = await master.dashboard.present(), _conditions(master)

    def rank(name: str) -> tuple[bool, bool, int, str]:
        return found[name][0] != "failing", name in up, _CONDITIONS.index(found[name][0]), name

    names = [name for name, verdicts in found.items() if show in ("", *verdicts, "up" if name in up else "down")]
    hosts = _page(sorted(_found(names, search), key=rank), page, lambda name: _host(master, name, up))
    worst = _counts({name: verdicts[0] for name, verdicts in found.items()}, _CONDITIONS)
    return {**_tally(master, up, found), "worst": worst, "hosts": hosts, "lag": master.dashboard.index.lag()}


async def host_page(master: Master, emit: Emit, name: str) -> dict[str, Any]:
    if not (member := master.minion_keys.members.get(name)):
        raise Error(f"no minion {name} has an accepted key", hint="its key may have been deleted")
    about = _host(master, name, await master.dashboard.present())
    history = to_builtins(list(master.dashboard.index.returns.get(name, {}).values())[::-1])
    grains = master.records["grains"].get(name) or {}
    about["findings"] = [structs.asdict(each) for each in (master.dashboard.index.findings(name) or {}).values()]
    grains = redaction.without_secrets(grains, seen_secrets.within(grains))
    return {**about, "finger": member.key.fingerprint(), "grains": grains, "history": history}


async def jobs_page(
    master: Master, emit: Emit, search: str, page: int, show: str = "", host: str = "", within: str = ""
) -> dict[str, Any]:
    """`within` is a duration such as 1h, and `show` is `failed` or `incomplete`."""
    await master.dashboard.present()
    known, words = master.dashboard.index, search.split()
    earliest = new_jid(time.time() - parse_duration(within)) if within else ""
    hosts = (
        set(_found(master.minion_keys.members, host))
        if host.strip() not in master.minion_keys.members
        else {host.strip()}
    )

    def row(jid: str) -> dict[str, Any]:
        return {**known.jobs[jid], "arguments": seen_secrets.hide(known.jobs[jid]["arguments"])}

    def fits(jid: str) -> bool:
        job = known.jobs[jid]
        among = known.failed.get(jid, ()) if show == "failed" else known.hosts[jid]
        if jid < earliest or (show == "failed" and not among) or (host.strip() and hosts.isdisjoint(among)):
            return False
        if show == "incomplete" and sum(job["outcomes"].values()) >= job["targets"]:
            return False
        texts = [str(row(jid)[key]) for key in ("jid", "function", "arguments", "target", "user")] if words else []
        return all(any(_has(text, word) for text in texts) for word in words)

    return _page(list(filter(fits, reversed(known.jobs))), page, row)


async def job_page(master: Master, emit: Emit, jid: str, host: str, show: str, page: int) -> dict[str, Any]:
    view = await master.dashboard.view(jid)
    up = await master.dashboard.present() if view.record.targets - view.briefs.keys() else set()
    progress = {name: "running" if name in view.steps else "waiting" for name in view.record.targets & up}
    progress = {**dict.fromkeys(view.record.targets, "not connected"), **progress}
    progress.update((name, brief.outcome) for name, brief in view.briefs.items())

    def row(name: str) -> dict[str, Any]:
        states = view.briefs[name].states if name in view.briefs else None
        return {"id": name, "state": progress[name], "states": states, "steps": view.steps.get(name, [])}

    hosts, chosen = _by_state(progress, _PROGRESS, show, page, row), None
    if name := host if host in progress else next((each["id"] for each in hosts["rows"]), None):
        chosen = row(name)
        if returned := await view.returned(name):
            value = redaction.return_of(view.record.job, returned)
            chosen.update(value=value, retcode=returned.retcode, log=returned.log)
    return {**job_index.described(view.record), "hosts": hosts, "chosen": chosen}


async def keys_page(master: Master, emit: Emit, search: str, page: int) -> dict[str, Any]:
    listing = master.minion_keys.listing()
    keys = [(state, name) for state in ("pending", "denied", "rejected") for name in _found(listing[state], search)]

    def row(key: tuple[str, str]) -> dict[str, str]:
        public = listing[key[0]][key[1]]
        return {"state": key[0], "id": key[1], "key": public, "finger": PublicKey.read(public).fingerprint()}

    own = master.identity.keys.public.fingerprint()
    return {**_page(keys, page, row), "accepted": len(listing["accepted"]), "master_finger": own}


async def rollouts_page(master: Master, emit: Emit, page: int) -> dict[str, Any]:
    every = await rollouts.list_(master)
    return _page(sorted(every, reverse=True), page, lambda name: _rollout(every[name]))


async def rollout_page(master: Master, emit: Emit, name: str, show: str, page: int) -> dict[str, Any]:
    status = await rollouts.status(master, name)

    steps = [(step["step"], await master.history.job(step["jid"])) for step in reversed(status["jobs"])]

    def row(host: str) -> dict[str, Any]:
        state = status["hosts"][host]
        passed = ("mode",) if state in ("not undone", "partly undone") else ("mode", "undo")
        jobs = (record.job.jid for step, record in steps if step not in passed and record and host in record.targets)
        return {"id": host, "state": state, "problem": status["problems"].get(host), "jid": next(jobs, None)}

    return {**status, "hosts": _by_state(status["hosts"], _PARTS, show, page, row)}


def _rollout(status: Mapping[str, Any]) -> dict[str, Any]:
    return {**status, "hosts": _counts(status["hosts"], _PARTS), "problems": {}}


def _conditions(master: Master) -> dict[str, list[str]]:
    return {name: conditions.verdicts(master.dashboard.index.findings(name)) for name in master.minion_keys.members}


def _tally(master: Master, up: set[str], found: Mapping[str, list[str]]) -> dict[str, Any]:
    connected, counts = len(up & found.keys()), Counter(verdict for verdicts in found.values() for verdict in verdicts)
    minions = {"up": connected, "down": len(found) - connected, **{each: counts[each] for each in _CONDITIONS}}
    keys = Counter(state for record in master.records["keys"].values() for state in record)
    return {"minions": minions, "keys": {state: keys[state] for state in ("accepted", "pending", "denied", "rejected")}}


def _host(master: Master, name: str, up: set[str]) -> dict[str, Any]:
    grains, run = master.records["grains"].get(name) or {}, master.dashboard.index.state_run(name)
    system = " ".join(str(grains[key]) for key in ("os", "osrelease") if key in grains)[:80]
    verdicts = conditions.verdicts(master.dashboard.index.findings(name))
    return {"id": name, "up": name in up, "conditions": verdicts, "system": system, "run": to_builtins(run)}


def _by_state(
    states: Mapping[str, str], order: Sequence[str], show: str, page: int, row: Callable[[str], Any]
) -> dict[str, Any]:
    names = sorted(
        (name for name in states if show in ("", states[name])), key=lambda it: (order.index(states[it]), it)
    )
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


def _page(items: Sequence[Any], page: int, row: Callable[[Any], Any]) -> dict[str, Any]:
    pages = max(1, -(-len(items) // PAGE))
    page = min(max(page, 1), pages)
    rows = [row(item) for item in items[(page - 1) * PAGE : page * PAGE]]
    return {"rows": rows, "total": len(items), "page": page, "pages": pages}


HANDLERS: dict[str, Callable[..., Awaitable[Any]]] = {
    "tally": tally,
    "fleet_page": fleet_page,
    "host_page": host_page,
    "jobs_page": jobs_page,
    "job_page": job_page,
    "keys_page": keys_page,
    "rollouts_page": rollouts_page,
    "rollout_page": rollout_page,
    **api_tokens.HANDLERS,
}
