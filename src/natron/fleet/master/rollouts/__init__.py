"""Rollouts: plan everywhere, apply to a canary, check it, widen in waves, and stop or undo at a failure."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from natron.arguments.command_line import parse_words, parted
from natron.errors import Error, did_you_mean
from natron.fleet.daemon import Emit, drained, spawn, wait
from natron.fleet.master import targets
from natron.fleet.master.leader import lead
from natron.fleet.master.rollouts import holds, record
from natron.fleet.master.rollouts.driver import Driver
from natron.fleet.master.rollouts.record import OPEN, TABLE, UNDER_WAY, Action, Orders, Rollout
from natron.fleet.master.runners.registry import runner
from natron.plan.result import new_jid

if TYPE_CHECKING:
    from natron.fleet.master import Master

_PAUSES = ("plan", "canary", "wave")
_MAX_ACTIONS = 100
_ORPHANED_S = 24 * 3600  # a snapshot so old that no rollout has was left by a master that died


async def keep(master: Master) -> None:
    """Drive the rollouts that are under way, whichever master began them."""
    changed, drivers = asyncio.Event(), {}  # type: asyncio.Event, dict[str, asyncio.Task[Any]]

    def on_change(name: str, old: Any, new: Any) -> None:
        changed.set()
        if (snapshot := (old or {}).get("snapshot")) and snapshot != (new or {}).get("snapshot"):
            spawn(master.snapshots.forget(snapshot))

    master.records.watchers[TABLE].append(on_change)
    try:
        while True:
            drivers = {name: task for name, task in drivers.items() if not task.done()}
            for name, stored in master.records[TABLE].items():
                if stored["phase"] in UNDER_WAY and name not in drivers:
                    drivers[name] = spawn(lead(master, f"rollout {name}", Driver(master, name).drive))
                    drivers[name].add_done_callback(lambda _: changed.set())
            await changed.wait()
            changed.clear()
    finally:
        for task in drivers.values():
            task.cancel()


@runner("rollout.start")
async def start(
    master: Master,
    tgt: str,
    sls: list[str] | None = None,
    *,
    tgt_type: str = "glob",
    canary: str = "1",
    waves: list[str] | None = None,
    max_failures: str = "0",
    check: str | None = None,
    check_function: list[str] | None = None,
    settle: float = 0,
    pause_after: str | None = None,
    undo: bool = False,
    pillar: Any = None,
    saltenv: str | None = None,
    pillarenv: str | None = None,
    exclude: Any = None,
    user: str,
) -> str:
    """Begin a rollout, and return its ID."""
    if pause_after not in (None, *_PAUSES):
        raise Error(
            f"it cannot pause after {pause_after}",
            hint=did_you_mean(pause_after, _PAUSES) or "use plan, canary or wave",
        )
    if check and check_function:
        raise Error("a rollout has one check: a command, or a function")
    if (check is not None and not check.strip()) or check_function == []:  # as from a variable that is not set
        raise Error("the check is empty")
    if not 0 <= settle <= master.keep_s:
        raise Error(f"settle must be from 0 to {master.keep_s:.0f} seconds, for which jobs are kept")
    hosts = sorted(targets.named(tgt)) if tgt_type == "list" else await targets.resolve(master, tgt, tgt_type)
    if not hosts:
        raise Error(f"no minion matches {tgt}")
    call = ("cmd.run", [check], {"python_shell": True}) if check else None
    call = (check_function[0], *parse_words(check_function[1:])) if check_function else call
    given = {"pillar": pillar, "saltenv": saltenv, "pillarenv": pillarenv, "exclude": exclude}
    keywords = {key: value for key, value in given.items() if value is not None}
    orders = Orders(keywords, canary, parted(waves) or ["10%", "25%", "50%"], max_failures, call, settle, pause_after)
    states = dict.fromkeys(hosts, "waiting")
    rollout = Rollout(master.history.new_jid(), tgt, parted(sls), user, time.time(), orders, states, undo, "")
    rollout.budget(), record.in_waves(hosts, canary, orders.waves)  # so that a bad size is refused now
    _require_alone(master, rollout)
    await _tidy(master)
    rollout.tree, rollout.snapshot = (await master.snapshots.take(rollout.id)).manifest.digest, rollout.id
    await record.write(master, rollout)
    return rollout.id


@runner("rollout.list")
async def list_(master: Master) -> dict[str, Any]:
    """Return the rollouts that are kept."""
    return {name: record.read(master, name).status() for name in sorted(master.records[TABLE])}


@runner("rollout.status")
async def status(master: Master, id_: str) -> dict[str, Any]:
    """Return how far a rollout has come, with each host's part and the jobs."""
    return record.read(master, id_).status()


@runner("rollout.pause")
async def pause(master: Master, id_: str, *, user: str) -> dict[str, Any]:
    """Begin no further wave until the rollout is resumed."""

    def paused(rollout: Rollout) -> None:
        _require(rollout, "planning", "applying", "paused")
        if not rollout.wish:
            rollout.wish, rollout.reason = "paused", f"it was asked to pause by {user}"

    return await _steer(master, id_, "pause", user, paused)


@runner("rollout.resume")
async def resume(master: Master, id_: str, *, user: str) -> dict[str, Any]:
    """Go on with a paused rollout, with the tree and the pillar that it began with."""

    def resumed(rollout: Rollout) -> None:
        _require(rollout, "planning", "applying", "paused")
        if rollout.phase == "paused":
            rollout.phase = "applying"
        if rollout.wish in ("", "paused"):
            rollout.wish = rollout.reason = ""

    return await _steer(master, id_, "resume", user, resumed)


@runner("rollout.abort")
async def abort(master: Master, id_: str, undo: bool = False, *, user: str) -> dict[str, Any]:
    """Stop after the wave in hand. With undo=True, take back what it has done, even if it has ended."""

    def aborted(rollout: Rollout) -> None:
        _require(rollout, *OPEN, *("done", "failed", "aborted") * undo)
        if rollout.phase not in OPEN:
            _require_alone(master, rollout)
            rollout.ended_as, rollout.reason = rollout.phase, rollout.reason.partition(f"{record.AND}the undo")[0]
        rollout.undo |= undo
        if rollout.phase not in UNDER_WAY:
            rollout.phase = "applying"
            rollout.hosts.update(dict.fromkeys(rollout.those("not undone"), "failed"))
            rollout.jobs = [step for step in rollout.jobs if step.step != "undo"]
        if rollout.ended_as == "done":
            rollout.wish, rollout.reason = "aborted", f"it was taken back by {user}"
        elif rollout.wish not in ("failed", "aborted"):
            rollout.wish, rollout.reason = "aborted", f"it was aborted by {user}"

    return await _steer(master, id_, "undo" if undo else "abort", user, aborted)


@runner("rollout.unhold")
async def unhold(master: Master, id_: str, *, user: str) -> bool:
    """Let schedules and reactions apply the change that an ended rollout has stopped."""
    is_kept = id_ in master.records[TABLE] or id_ not in master.records[holds.TABLE]  # a hold may outlast its rollout
    if is_kept:
        await _steer(master, id_, "unhold", user, lambda it: _require(it, "done", "failed", "aborted", "undone"))
    await master.records.set(holds.TABLE, id_, None)
    return True


async def _steer(master: Master, id_: str, action: str, user: str, edit: Callable[[Rollout], None]) -> dict[str, Any]:
    def steered(rollout: Rollout) -> None:
        edit(rollout)
        rollout.actions = [*rollout.actions[1 - _MAX_ACTIONS :], Action(action, user, time.time())]

    return (await record.change(master, id_, steered)).status()


async def watch(master: Master, emit: Emit, rollout_id: str) -> None:
    """Emit the status whenever it changes, until the rollout rests."""
    changed = asyncio.Event()
    master.records.watchers[TABLE].append(watcher := lambda name, *_: changed.set() if name == rollout_id else None)
    try:
        await master.records.follower.catch_up()
        while True:
            changed.clear()
            emit((rollout := record.read(master, rollout_id)).status())
            if rollout.phase not in UNDER_WAY:
                return
            await drained(emit)
            await wait(changed, 60)
    finally:
        master.records.watchers[TABLE].remove(watcher)


async def _tidy(master: Master) -> None:
    for name, other in list(master.records[TABLE].items()):
        if other["phase"] not in OPEN and other["started"] < time.time() - master.keep_s:
            await master.records.expire(TABLE, name)
    await holds.drop_outdated(master)
    used = {other.get("snapshot") for other in master.records[TABLE].values() if other["phase"] in OPEN}
    for name in await master.snapshots.names():
        if name not in used and name < new_jid(time.time() - _ORPHANED_S):
            await master.snapshots.drop(name)


def _require_alone(master: Master, rollout: Rollout) -> None:
    for clash in record.clashes(master, rollout).values():
        raise Error(clash, hint="wait for it, or abort it")


def _require(rollout: Rollout, *phases: str) -> None:
    if rollout.phase not in phases:
        raise Error(f"the rollout {rollout.id} is {rollout.phase}")
