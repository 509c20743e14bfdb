"""Begin, list and steer rollouts."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from natron.arguments.command_line import parse_words, parted
from natron.errors import Error, did_you_mean
from natron.fleet import wire
from natron.fleet.access.policy import Blacklist
from natron.fleet.access.user import caller, visible
from natron.fleet.daemon import Emit, drained, seen_secrets, wait
from natron.fleet.master.context import Context
from natron.fleet.master.jobs.redaction import typed_secrets
from natron.fleet.master.jobs.targets import named
from natron.fleet.master.rollouts import approval, record
from natron.fleet.master.rollouts.approval import Actor
from natron.fleet.master.rollouts.record import OPEN, UNDER_WAY, Action, Proposal, Rollout, Settings, Status
from natron.fleet.master.runners.registry import runner
from natron.fleet.master.storage.leader import RENEW_S
from natron.fleet.master.tree.snapshots import RELEASE
from natron.fleet.rules import Call
from natron.host.secrets import Secrets
from natron.plan.result import new_jid
from natron.util.data import Data

_PAUSES = ("plan", "canary", "wave")
_MAX_ACTIONS = 100
_ORPHANED_S = 24 * 3600  # a snapshot so old that no rollout has was left by a master that died


@runner("rollout.start")
async def start(
    context: Context,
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
    pillar: Data = None,
    saltenv: str | None = None,
    pillarenv: str | None = None,
    exclude: Data = None,
    to: str | None = None,
    propose: bool = False,
    user: str,
    actor: Actor,
) -> str:
    """Begin a rollout, and return its ID. One that is proposed waits for approval after its plan."""
    propose = propose or actor.needs_approval
    if propose and not context.releases.are_pinned:
        hint = "set `releases: pinned` on the master, or any run would apply what is merged"
        raise Error("a rollout that needs approval needs pinned releases", hint=hint)
    if propose and pillar is not None:
        raise Error("a proposal takes no pillar=, since its plan would run with data that nobody has reviewed")
    if pause_after not in (None, *_PAUSES):
        hint = did_you_mean(pause_after, _PAUSES) or "use plan, canary or wave"
        raise Error(f"it cannot pause after {pause_after}", hint=hint)
    if to is not None and not context.releases.are_pinned:
        raise Error("this fleet's releases are not pinned", hint="set `releases: pinned` on the master")
    if check and check_function:
        raise Error("a rollout has one check: a command, or a function")
    if (check is not None and not check.strip()) or check_function == []:  # as from a variable that is not set
        raise Error("the check is empty")
    if not 0 <= settle <= context.history.keep_s:
        raise Error(f"settle must be from 0 to {context.history.keep_s:.0f} seconds, for which jobs are kept")
    reaches_all = caller.get().hosts is None  # others cannot be told whether a pillar target goes beyond their hosts
    hosts = (
        sorted(named(tgt)) if tgt_type == "list" else await context.targets.resolve(tgt, tgt_type, pillar=reaches_all)
    )
    if not hosts:
        raise Error(f"no minion matches {tgt}")
    if not caller.get().sees(hosts):
        raise Error(f"your rules do not reach all of {tgt}")
    call = ("cmd.run", [check], {"python_shell": True}) if check else None
    call = (check_function[0], *parse_words(check_function[1:])) if check_function else call
    if call:
        Blacklist(context.options.publisher_acl_blacklist).require([call[0]])
        if not propose:  # or else its approver answers for it
            await _require_own_right(context, Call(*call), hosts)
    given = {"pillar": pillar, "saltenv": saltenv, "pillarenv": pillarenv, "exclude": exclude}
    keywords = {key: value for key, value in given.items() if value is not None}
    sizes = parted(waves) or ["10%", "25%", "50%"]
    settings = Settings(keywords, canary, sizes, max_failures, call, settle, pause_after)
    states = dict.fromkeys(hosts, "waiting")
    rollout = Rollout(context.history.new_jid(), tgt, parted(sls), user, time.time(), settings, states, undo, "")
    rollout.budget(), rollout.in_waves(hosts)  # so that a bad size is refused now
    _require_alone(context, rollout)
    await _tidy(context)
    rollout.kind = tgt_type
    if context.releases.are_pinned:
        await context.releases.pin_newcomers()
        rollout.release = await context.releases.take(rollout.id, user) if to is None else to
        release = await context.releases.claim(rollout.release, rollout.id)
        rollout.snapshot = release["snapshot"]
        rollout.proposal = Proposal(actor.person, release["commits"], _orders(rollout)) if propose else None
    else:
        rollout.tree, rollout.snapshot = (await context.snapshots.take(rollout.id)).manifest.digest, rollout.id
    await context.rollouts.write(rollout)
    return rollout.id


@runner("rollout.list")
async def list_(context: Context) -> dict[str, Status]:
    """Return the rollouts that are kept."""
    return context.rollouts.statuses()


@runner("release.list")
async def releases(context: Context) -> dict[str, dict[str, Data]]:
    """Return the releases that are kept, the newest first, with the hosts that are on each."""
    listing = await context.releases.listing()
    return {
        name: {**it, "hosts": visible(it["hosts"]), "behind": visible(it["behind"])} for name, it in listing.items()
    }


@runner("rollout.status")
async def status(context: Context, id_: str) -> Status:
    """Return how far a rollout has come, with each host's part, the jobs and the hosts that it has left held."""
    return context.rollouts.status(id_)


@runner(approval.APPROVE)
async def approve(context: Context, id_: str, *, user: str, actor: Actor) -> Status:
    """Let a rollout that someone else has proposed go on, with exactly the release that was planned."""

    def approved(rollout: Rollout) -> None:
        _require(rollout, "proposed")
        approval.require_approver(actor, rollout)
        rollout.phase = "applying"
        if rollout.proposal:
            rollout.proposal.approver = user

    context.rollouts.status(id_)  # which refuses one that is beyond the caller's hosts
    rollout, address = context.rollouts.read(id_), caller.get().address
    names = {"proposer": rollout.proposal and rollout.proposal.person, "approver": actor.person}
    about = {"rollout": id_, "release": rollout.release, "tgt": rollout.target}
    try:
        approved(rollout)  # on a copy, so that an approval is logged before it counts
    except Error as error:
        await context.audit.note("refused", user, address, reason=error.message, **about)
        raise
    await context.audit.note("approve", user, address, **names, **about)
    return await _steer(context, id_, "approve", user, approved)


@runner("rollout.pause")
async def pause(context: Context, id_: str, *, user: str) -> Status:
    """Begin no further wave until the rollout is resumed."""

    def paused(rollout: Rollout) -> None:
        _require(rollout, "planning", "applying", "paused")
        if not rollout.next_phase:
            rollout.next_phase, rollout.reason = "paused", f"it was asked to pause by {user}"

    return await _steer(context, id_, "pause", user, paused)


@runner("rollout.resume")
async def resume(context: Context, id_: str, *, user: str, actor: Actor) -> Status:
    """Go on with a paused rollout, with the tree and the pillar that it began with."""

    def resumed(rollout: Rollout) -> None:
        _require(rollout, "planning", "applying", "paused")
        if not rollout.proposal:
            actor.refuse_if_supervised("resume one that nobody has approved")
        if rollout.phase == "paused":
            rollout.phase = "applying"
        if rollout.next_phase in ("", "paused"):
            rollout.next_phase = rollout.reason = ""

    return await _steer(context, id_, "resume", user, resumed)


@runner("rollout.abort")
async def abort(context: Context, id_: str, undo: bool = False, *, user: str, actor: Actor) -> Status:
    """Stop after the wave in hand. With undo=True, take back what it has done, even if it has ended."""

    def aborted(rollout: Rollout) -> None:
        _require(rollout, *OPEN, *("done", "failed", "aborted") * undo)
        if undo and (rollout.phase == "done" or not rollout.proposal or rollout.proposal.person != actor.person):
            actor.refuse_if_supervised("undo one that is done, or is another's")
        if rollout.phase not in OPEN:
            _require_alone(context, rollout)
            context.releases.require_way_back(rollout)
            rollout.ended_as, rollout.reason = rollout.phase, rollout.reason.partition(f"{record.AND}the undo")[0]
        rollout.undo |= undo
        if rollout.phase not in UNDER_WAY:
            rollout.phase = "applying"
            rollout.hosts.update(dict.fromkeys(rollout.those("not undone"), "failed"))
            rollout.jobs = [step for step in rollout.jobs if step.step != "undo"]
        if rollout.ended_as == "done":
            rollout.next_phase, rollout.reason = "aborted", f"it was taken back by {user}"
        elif rollout.next_phase not in ("failed", "aborted"):
            rollout.next_phase, rollout.reason = "aborted", f"it was aborted by {user}"

    return await _steer(context, id_, "undo" if undo else "abort", user, aborted)


@runner("rollout.unhold")
async def unhold(context: Context, id_: str, *, user: str, actor: Actor) -> bool:
    """Let schedules and reactions apply the change that an ended rollout has stopped."""
    actor.refuse_if_supervised("lift a hold")
    is_kept = id_ in context.rollouts.table or id_ not in context.holds.table  # a hold may outlast its rollout
    if is_kept:
        await _steer(context, id_, "unhold", user, lambda it: _require(it, "done", "failed", "aborted", "undone"))
    await context.holds.table.put(id_, None)
    return True


async def _steer(context: Context, id_: str, action: str, user: str, edit: Callable[[Rollout], None]) -> Status:
    def steered(rollout: Rollout) -> None:
        edit(rollout)
        rollout.actions = [*rollout.actions[1 - _MAX_ACTIONS :], Action(action, user, time.time())]

    context.rollouts.status(id_)  # which refuses one that is beyond the caller's hosts
    await context.rollouts.change(id_, steered)
    return context.rollouts.status(id_)


async def watch(context: Context, emit: Emit, rollout_id: str) -> None:
    """Emit the status whenever it changes, until the rollout rests."""
    changed = asyncio.Event()
    context.rollouts.table.watchers.append(watcher := lambda name, *_: changed.set() if name == rollout_id else None)
    try:
        await context.records.catch_up()
        while True:
            changed.clear()
            emit(now := context.rollouts.status(rollout_id))
            if now["phase"] not in UNDER_WAY:
                return
            await drained(emit)
            await wait(changed, RENEW_S)  # what holds it up is not in its record
    finally:
        context.rollouts.table.watchers.remove(watcher)


async def _tidy(context: Context) -> None:
    for name, other in list(context.rollouts.table.items()):
        is_over = other["phase"] not in OPEN and name not in context.holds.table
        if is_over and other["started"] < time.time() - context.history.keep_s:
            await context.rollouts.table.expire(name)
    used = {other.get("snapshot") for other in context.rollouts.table.values() if other["phase"] in OPEN}
    used.update(release["snapshot"] for release in context.releases.table.values())
    for name in await context.snapshots.names():
        if name not in used and name.removeprefix(RELEASE) < new_jid(time.time() - _ORPHANED_S):
            await context.snapshots.drop(name)


def _orders(rollout: Rollout) -> str:
    """Say all that was asked for beside the release, since the approver answers for that too."""
    it = rollout.settings
    calls = [("state.apply", [], it.keywords), *filter(None, [it.check])]
    given = {"check": it.check and " ".join([it.check[0], *map(repr, it.check[1]), *_pairs(it.check[2])])}
    pace = {"canary": it.canary, "waves": ",".join(it.waves), "max_failures": it.max_failures, "settle": it.settle}
    more = {
        "pause_after": it.pause_after,
        "undo": rollout.undo,
        "tgt_type": rollout.kind != "glob" and rollout.kind,
        **it.keywords,
    }
    text = "; ".join(f"{key} {value}" for key, value in {**given, **pace, **more}.items() if value)
    return seen_secrets.hide(Secrets(typed_secrets(wire.Job("", calls))).hide(text))


def _pairs(keywords: dict[str, Data]) -> list[str]:
    return [f"{key}={value!r}" for key, value in keywords.items()]


async def _require_own_right(context: Context, check: Call, hosts: list[str]) -> None:
    """A check must be no way to run what the caller could not run by other means."""
    user = caller.get()
    is_covered = await context.targets.covers(user.targets("local", check), hosts)
    if not (is_covered or user.may("runner", Call("salt.execute"))):
        hint = "with --propose, someone else can approve it"
        raise Error(f"{user.name} may not run {check.function} on all of these minions, even as a check", hint=hint)


def _require_alone(context: Context, rollout: Rollout) -> None:
    for clash in context.rollouts.clashes(rollout).values():
        raise Error(clash, hint="wait for it, or abort it")


def _require(rollout: Rollout, *phases: str) -> None:
    if rollout.phase not in phases:
        hint = f"someone else runs `natron rollout --approve {rollout.id}`" if rollout.phase == "proposed" else None
        raise Error(f"the rollout {rollout.id} is {rollout.phase}", hint=hint)
