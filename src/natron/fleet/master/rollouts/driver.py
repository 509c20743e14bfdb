"""Take a rollout from step to step. Each job's ID is stored before it is sent, so none runs twice after a restart."""

from __future__ import annotations

import asyncio
import hashlib
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass

from natron.fleet import wire
from natron.fleet.daemon import seen_secrets, spawn
from natron.fleet.master.api.conditions import UNAPPLIED
from natron.fleet.master.jobs.delivery import NO_KEY, NOT_CONNECTED, Dispatcher, Pace
from natron.fleet.master.jobs.redaction import typed_secrets, without_secrets
from natron.fleet.master.rollouts import record
from natron.fleet.master.rollouts.holds import Holds
from natron.fleet.master.rollouts.record import UNDER_WAY, Rollout, Rollouts, Step, Stored
from natron.fleet.master.rollouts.releases import Releases
from natron.fleet.master.storage.history import History, no_such_job
from natron.fleet.master.storage.leader import Leader
from natron.fleet.master.tree.snapshots import RELEASE, Snapshots
from natron.host.link import Call, JobEvent
from natron.report import is_state_run
from natron.util.data import Data

_ENDINGS = ("failed", "aborted")
_LISTED, _LONGEST_LINE = 100, 300  # of the changes that a proposal shows
_OF_OWN_RELEASE = ("old highstate", "undo")  # the steps that use the release which a host is on


async def drive_all(rollouts: Rollouts, snapshots: Snapshots, leader: Leader, driver: Callable[[str], Driver]) -> None:
    """Drive the rollouts that are under way, whichever master began them."""
    changed, drivers = asyncio.Event(), {}  # type: asyncio.Event, dict[str, asyncio.Task[None]]

    def on_change(name: str, old: Stored | None, new: Stored | None) -> None:
        changed.set()
        snapshot = (old or {}).get("snapshot")
        if snapshot and snapshot != (new or {}).get("snapshot") and not snapshot.startswith(RELEASE):
            spawn(snapshots.forget(snapshot))

    rollouts.table.watchers.append(on_change)
    try:
        while True:
            drivers = {name: task for name, task in drivers.items() if not task.done()}
            for name, stored in rollouts.table.items():
                if stored["phase"] in UNDER_WAY and name not in drivers:
                    drivers[name] = spawn(leader.lead(record.role_of(name), driver(name).drive))
                    drivers[name].add_done_callback(lambda _: changed.set())
            await changed.wait()
            changed.clear()
    finally:
        for task in drivers.values():
            task.cancel()


@dataclass
class Driver:
    rollouts: Rollouts
    holds: Holds
    releases: Releases
    snapshots: Snapshots
    history: History
    dispatcher: Dispatcher
    pace: Pace
    id: str

    async def drive(self) -> None:
        while (rollout := self.rollouts.read(self.id)).phase in UNDER_WAY:
            if not rollout.snapshot and rollout.phase != "undoing" and rollout.next_phase not in _ENDINGS:
                await self._pin()
            elif rollout.phase == "planning":
                await self._plan(rollout)
            elif rollout.phase == "undoing":
                await self._undo(rollout)
            elif rollout.those("applying"):
                await self._apply(rollout)
            elif rollout.those("checking"):
                await self._check(rollout)
            else:
                await self._go_on(rollout)

    async def _pin(self) -> None:
        """Give a snapshot to a rollout that was stored without one. If the tree has changed, it needs a new canary."""
        manifest = (await self.snapshots.take(name := self.history.new_jid())).manifest
        parts = ("files", "folders", "links")  # of which such a rollout's digest was made
        tree = {saltenv: {key: each.get(key) for key in parts} for saltenv, each in manifest.environments.items()}
        digests = (manifest.digest, hashlib.sha256(repr(tree).encode()).hexdigest())

        def pinned(rollout: Rollout) -> None:
            if rollout.tree not in digests and rollout.phase != "planning" and (waiting := rollout.those("waiting")):
                rollout.waves[rollout.wave :] = rollout.in_waves(waiting)
                rollout.canary_wave = rollout.wave + 1
                if not rollout.actions and not rollout.next_phase:
                    rollout.next_phase, rollout.reason = "paused", "the tree has changed since the plan"
            rollout.snapshot, rollout.tree = name, manifest.digest

        await self._change(pinned)

    async def _plan(self, rollout: Rollout) -> None:
        answers = await self._job(rollout, "plan", 0, list(rollout.hosts), _state_call("state.plan", rollout))
        left_out = await self._left_out(rollout, answers) if rollout.release and not rollout.is_whole() else {}

        def planned(rollout: Rollout) -> None:
            changing = set(rollout.sls)
            for name, answer in answers.items():
                pending = [each for each in _outcomes(answer) if _is_pending(each)]
                changing.update(str(each.get("__sls__")) for each in pending)
                if rollout.release and "missing" in answer:
                    rollout.unreached.append(name)
                elif rollout.release and name not in self.holds.records.daemons:  # it has planned its own release
                    if not rollout.is_whole():
                        rollout.mark(name, "failed", "its natron cannot plan a release; roll out the highstate")
                    continue
                if problem := _problem(answer):
                    rollout.mark(name, "failed", f"its plan failed: {problem}")
                elif name in left_out:
                    rollout.mark(name, "failed", left_out[name])
                elif acted := ", ".join(str(each["name"]) for each in pending if _has_acted(each)):
                    rollout.mark(name, "failed", f"its plan has changed it, as these ignore test mode: {acted}")
                elif not pending:
                    rollout.mark(name, "unchanged")
            rollout.changing = sorted(changing)
            if rollout.proposal:
                changes = _changes(answers[name] for name in sorted(answers))
                rollout.proposal.plan, rollout.proposal.unlisted = changes[:_LISTED], len(changes[_LISTED:])
            rollout.waves = rollout.in_waves(rollout.those("waiting"))
            rollout.phase = "applying"
            _judge(rollout)
            for other, clash in self.rollouts.clashes(rollout).items():
                if other < rollout.id:  # both were begun in the same instant
                    rollout.next_phase, rollout.reason = "failed", clash

        await self._change(planned)

    async def _left_out(self, rollout: Rollout, plans: Mapping[str, JobEvent]) -> dict[str, str]:
        """A host gets a release whole, so say what its next highstate would change that this rollout does not try."""
        hosts = [name for name, plan in plans.items() if not _problem(plan)]
        call: Call = ("state.plan", [], {"queue": True})
        old = await self._job(rollout, "old highstate", 0, hosts, call) if hosts else {}
        new = await self._job(rollout, "new highstate", 0, hosts, call) if hosts else {}
        found = {}
        for name in hosts:
            known = [*map(_gist, _outcomes(plans[name])), *map(_gist, _outcomes(old[name]))]
            more = [str(it["name"]) for it in _outcomes(new[name]) if _is_pending(it) and _gist(it) not in known]
            if more:
                found[name] = f"the release also changes {', '.join(more)}; roll out the highstate"
            elif "missing" in new[name] or (_problem(new[name]) and not _problem(old[name])):
                found[name] = f"the plan of the release's highstate failed: {_problem(new[name])}"
        return found

    async def _apply(self, rollout: Rollout) -> None:
        call = _state_call("state.apply", rollout)
        answers = await self._job(rollout, "apply", rollout.wave, rollout.those("applying"), call)
        # A single state may have `test: true` too, and that is no fault.
        if dry := [name for name, it in answers.items() if any(each["result"] is None for each in _outcomes(it))]:
            modes = await self._job(rollout, "mode", rollout.wave, dry, ("config.option", ["test"], {}))
            for name in (name for name, mode in modes.items() if mode.get("return") is True):
                answers[name] = {"retcode": 1, "return": "it made only a dry run, since its options have `test: true`"}
        if unreached := [name for name, it in answers.items() if it.get("missing") in (NOT_CONNECTED, NO_KEY)]:
            await self._change(lambda it: it.unreached.extend(unreached))
        await self._settle(answers, "checking", "it failed")

    async def _check(self, rollout: Rollout) -> None:
        await asyncio.sleep(rollout.settings.settle)
        hosts, check = rollout.those("checking"), rollout.settings.check
        answers = await self._job(rollout, "check", rollout.wave, hosts, check) if check else {}
        await self._settle({name: answers.get(name, {"retcode": 0}) for name in hosts}, "done", "its check failed")

    async def _settle(self, answers: Mapping[str, JobEvent], if_well: str, if_not: str) -> None:
        def settled(rollout: Rollout) -> None:
            for name, answer in answers.items():
                problem = _problem(answer)
                rollout.mark(name, "failed" if problem else if_well, problem and f"{if_not}: {problem}")
            if not rollout.those("checking"):
                _judge(rollout)

        if if_well == "done" and (before := self.rollouts.read(self.id)).release:  # first, or a run could take it back
            await self.releases.promote(before, (name for name, answer in answers.items() if not _problem(answer)))
        await self._change(settled)

    async def _go_on(self, before: Rollout) -> None:
        def moved(rollout: Rollout) -> None:
            if rollout.next_phase in _ENDINGS:
                rollout.phase = "undoing" if rollout.must_undo() else rollout.phase
            elif rollout.awaits_approval():
                rollout.phase = "proposed"
            elif rollout.next_phase:
                rollout.phase = "paused"
            elif rollout.wave < len(rollout.waves):
                rollout.hosts.update(dict.fromkeys(rollout.waves[rollout.wave], "applying"))
                rollout.wave += 1

        await (self._end(before) if _ending(before) else self._change(moved))

    async def _end(self, before: Rollout) -> None:
        """Its hold is stored first, so that no run slips in between."""
        await self.holds.leave(before, phase := _ending(before))
        if before.release and phase == "done" and not before.ended_as:
            await self._move(before, self.releases.complete)
        if before.release and self.releases.are_pinned:
            begun = {name for wave in before.waves[: before.wave] for name in wave} - set(before.unreached)
            await self._unapplied(before, begun.intersection(before.those("failed", "not undone")))
        if before.release and (before.wave or phase in ("done", "undone")):
            await self._refresh(before)

        def ended(rollout: Rollout) -> None:
            if _ending(rollout) != phase:  # an operator has been quicker
                return
            if failures := len(rollout.those("not undone")):
                failure = f"the undo failed on {failures} of {len(rollout.hosts)} hosts"
                rollout.reason = failure if phase == "done" else f"{rollout.reason}{record.AND}{failure}"
            elif phase == "done":  # which it also stays if there was nothing to undo
                rollout.next_phase = rollout.reason = ""
            rollout.phase, rollout.snapshot = phase, ""

        if not (await self._change(ended)).snapshot and before.snapshot and not before.release:
            await self.snapshots.drop(before.snapshot)

    async def _move(self, rollout: Rollout, move: Callable[[Rollout], Awaitable[None]]) -> None:
        """Hosts that were absent, or have come since the plan, get another release with no run."""
        old = await self.releases.standings()
        await move(rollout)
        new = await self.releases.standings()
        present = set(rollout.hosts) - set(rollout.unreached)
        moved = {name for name in old.keys() & new.keys() if old[name].release != new[name].release}
        await self._unapplied(rollout, moved - present)

    async def _unapplied(self, rollout: Rollout, hosts: set[str]) -> None:
        for name in sorted(hosts):
            release = (await self.releases.standing(name)).release
            await self.history.add_event(UNAPPLIED, {"id": name, "release": release, "plan": rollout.jobs[0].jid})

    async def _refresh(self, rollout: Rollout) -> None:
        """Have hosts that may have moved read the schedule and the beacons of their release's pillar."""
        if hosts := set(rollout.those("done", "unchanged", "undone", "partly undone", "not undone")):
            job = wire.Job("", [("saltutil.refresh_pillar", [], {})], extras=_extras(rollout, "refresh", 0))
            await self.history.add_job(job, hosts)
            await self.dispatcher.send_unattended(await self.history.require_job(job.jid), self.pace, resumed=False)

    async def _undo(self, rollout: Rollout) -> None:
        """Take back the latest wave that has not been taken back."""
        if rollout.release:
            await self._move(rollout, self.releases.take_back)
        for applied in (step for step in reversed(rollout.jobs) if step.step == "apply"):
            if hosts := [name for name in rollout.waves[applied.wave - 1] if rollout.hosts[name] in ("done", "failed")]:
                break
        else:
            await self._end(rollout)
            return
        returns = await self.history.returns(applied.jid)
        touched = [name for name in hosts if name not in returns or _may_have_changed(returns[name].value)]
        touched = [name for name in touched if name in returns or name not in rollout.unreached]
        idle = (returns.keys() & hosts) - set(touched)
        plans = await self.history.returns(rollout.jobs[0].jid) if idle else {}
        early = {name for name in idle & plans.keys() if _already_had(plans[name].value, returns[name].value)}
        call = ("history.undo", [applied.jid], {"confirm": True, "queue": True})
        answers = await self._job(rollout, "undo", applied.wave, touched, call) if touched else {}

        def undone(rollout: Rollout) -> None:
            for name in hosts:
                answer = answers.get(name, {"retcode": 0})
                left = ", ".join(str(each["name"]) for each in _outcomes(answer) if each.get("irreversible"))
                all_else_done = all(each["result"] or each.get("irreversible") for each in _outcomes(answer))
                if name in early:
                    rollout.mark(name, "not undone", "it already had the change before its wave, and keeps it")
                elif (problem := _problem(answer)) and not (left and all_else_done):
                    forced = f"`natron exec {shlex.quote(name)} history.undo {applied.jid} confirm=True force=True`"
                    problem = problem.replace("force the undo", f"undo any later rollout first, or run {forced}")
                    rollout.mark(name, "not undone", f"its undo failed: {problem}")
                elif name in returns and _changed_a_file(returns[name].value) and not _outcomes(answer):
                    rollout.mark(name, "not undone", "its undo failed: its journal lacks the changes that it made")
                else:
                    rollout.mark(name, "partly undone" if left else "undone", left and f"this cannot be undone: {left}")

        await self._change(undone)

    async def _job(self, rollout: Rollout, step: str, wave: int, hosts: list[str], call: Call) -> dict[str, JobEvent]:
        def known(rollout: Rollout) -> str | None:
            return next((each.jid for each in rollout.jobs if (each.step, each.wave) == (step, wave)), None)

        history, resumed = self.history, bool(known(rollout))
        if not resumed:
            extras = _extras(rollout, step, wave)
            if rollout.snapshot and not (rollout.release and step in _OF_OWN_RELEASE):
                extras["snapshot"] = rollout.snapshot
            await history.add_job(job := wire.Job("", [call], extras=extras), set(hosts))
            rollout = await self._change(lambda it: None if known(it) else it.jobs.append(Step(job.jid, step, wave)))
        answers: dict[str, JobEvent] = {}
        if not (stored := await history.job(jid := known(rollout) or "")):
            return {name: {"missing": no_such_job(jid).message} for name in hosts}

        def take(event: JobEvent) -> None:
            if "return" in event or "missing" in event:
                secrets = [*typed_secrets(stored.job), *event.get("secrets", ())]
                cleaned: JobEvent = {"return": without_secrets(event["return"], secrets)} if "return" in event else {}
                answers[event["id"]] = {**event, **cleaned}  # what is quoted from it is shown to all

        await self.dispatcher.delivery(stored, hosts, self.pace, take).complete(resumed=resumed)
        return answers

    async def _change(self, edit: Callable[[Rollout], None]) -> Rollout:
        return await self.rollouts.change(self.id, edit)


def _extras(rollout: Rollout, step: str, wave: int) -> dict[str, Data]:
    sent = {"user": rollout.acting_user(), "tgt": rollout.target, "tgt_type": "rollout"}
    return {**sent, "rollout": rollout.id, "step": step, "wave": wave}


def _state_call(function: str, rollout: Rollout) -> Call:
    return function, [",".join(rollout.sls)] if rollout.sls else [], {"queue": True, **rollout.settings.keywords}


def _ending(rollout: Rollout) -> str:
    """Return the phase in which it ends now that no step is in hand, unless it goes on."""
    if rollout.phase == "undoing":
        return (rollout.ended_as or rollout.next_phase) if rollout.those("not undone") else "undone"
    if rollout.next_phase in _ENDINGS:
        return "" if rollout.must_undo() else rollout.ended_as or rollout.next_phase
    return "done" if rollout.wave == len(rollout.waves) and not rollout.awaits_approval() else ""


def _judge(rollout: Rollout) -> None:
    """Decide, after the plan or a wave, whether the next wave may begin."""
    failed, budget = rollout.those("failed"), rollout.budget()
    is_canary = rollout.wave == rollout.canary_wave
    if rollout.next_phase == "aborted":
        return
    if is_canary and set(failed) & set(rollout.waves[rollout.wave - 1]):
        rollout.next_phase, rollout.reason = "failed", "the canary failed"
    elif len(failed) > budget:
        rollout.next_phase = "failed"
        rollout.reason = f"{len(failed)} of {len(rollout.hosts)} hosts failed, and {budget} may"
    elif rollout.settings.pause_after in (["canary", "wave"] if is_canary else ["wave"] if rollout.wave else ["plan"]):
        rollout.next_phase, rollout.reason = "paused", f"it was to pause after the {rollout.settings.pause_after}"


def _outcomes(answer: JobEvent) -> list[Mapping[str, Data]]:
    value = answer.get("return")
    return [each for each in answer["return"].values() if _is_outcome(each)] if is_state_run(value) else []


def _is_outcome(value: Data) -> bool:
    return isinstance(value, dict) and {"result", "name", "comment"} <= value.keys()


def _problem(answer: JobEvent) -> str:
    if "missing" in answer:
        return str(answer["missing"])
    if not answer["retcode"] and answer.get("return") is not False:
        return ""
    value = answer["return"]
    said = [f"{each['name']}: {each['comment']}" for each in _outcomes(answer) if each["result"] is False]
    said = said or [*map(str, value if isinstance(value, list) else [value])]
    return "\n".join(said) or f"its status was {answer['retcode']}"


def _is_pending(outcome: Mapping[str, Data]) -> bool:
    return outcome["result"] is not True or bool(outcome.get("unknown") or outcome.get("changes"))


def _changes(plans: Iterable[JobEvent]) -> list[tuple[str, int]]:
    """Return a line for each state that would change, with its number of hosts."""
    counts = Counter[str]()
    for plan in plans:
        states = plan["return"].items() if _outcomes(plan) else ()
        tags = [(tag.split("_|-"), each) for tag, each in states if _is_outcome(each) and _is_pending(each)]
        counts.update(dict.fromkeys((f"{tag[0]}.{tag[-1]} {each['name']}" for tag, each in tags), 1))
    return [(seen_secrets.hide(line)[:_LONGEST_LINE], count) for line, count in counts.most_common()]


def _gist(outcome: Mapping[str, Data]) -> Data:
    return [outcome.get(key) for key in ("__id__", "name", "result", "changes")]


def _has_acted(outcome: Mapping[str, Data]) -> bool:
    """In a plan, a state with changes says that they are yet to be made, or the plan says that it cannot tell."""
    return outcome["result"] is True and bool(outcome.get("changes")) and not outcome.get("unknown")


def _already_had(plan: Data, run: Data) -> bool:
    """Say whether a run found in order what its plan was sure to change."""
    if not (is_state_run(plan) and is_state_run(run)):
        return False
    sure = (tag for tag, each in plan.items() if _is_outcome(each) and each.get("changes") and not each.get("unknown"))
    return any(run.get(tag, {}).get("result") for tag in sure)


def _changed_a_file(value: Data) -> bool:
    outcomes = value.items() if is_state_run(value) else ()
    files = (each for tag, each in outcomes if str(tag).startswith("file_|-") and _is_outcome(each))
    return any(each["result"] and each.get("changes") for each in files)


def _may_have_changed(value: Data) -> bool:
    """A list is a refusal to run. Text tells of a job that was cut short."""
    real = [each for each in _outcomes({"return": value}) if each["result"] is not None]
    return any(each.get("changes") for each in real) or isinstance(value, str)
