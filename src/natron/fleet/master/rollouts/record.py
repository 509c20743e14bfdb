"""Store all that is known of a rollout after every step, so that any master can take it up."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct, field

from natron.arguments.command_line import parse_share
from natron.errors import Error
from natron.fleet import wire
from natron.fleet.access.user import caller
from natron.fleet.daemon import seen_secrets
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.leader import Leader
from natron.fleet.master.storage.records import Records, Table
from natron.host.link import Call
from natron.util.data import Data

TABLE, HOLDS = "rollouts1", "holds1"  # with the versions of their formats; both by the rollout's ID
UNDER_WAY = ("planning", "applying", "undoing")
OPEN = (*UNDER_WAY, "paused", "proposed")
AND = ", and "  # in a reason, before what has become of the undo
Stored = dict[str, Any]  # a Rollout in its table, where a few fields can be read without decoding it
Status = dict[str, Data]  # as users get it
_MAX_PROBLEMS, _LONGEST_PROBLEM = 100, 1000


class Settings(Struct):
    keywords: dict[str, Data]  # for the state runs
    canary: str
    waves: list[str]
    max_failures: str
    check: Call | None
    settle: float
    pause_after: str | None


class Step(Struct):
    jid: str
    step: str  # plan, old highstate, new highstate, apply, mode, check or undo
    wave: int


class Action(Struct):
    action: str  # approve, pause, resume, abort, undo or unhold
    user: str
    at: float


class Proposal(Struct):
    """What makes a rollout wait after its plan."""

    person: str  # who has proposed it, by whatever login or token
    commits: dict[str, str]  # of its release
    orders: str  # its check and its other settings
    plan: list[tuple[str, int]] = []  # the commonest changes, each with its number of hosts
    unlisted: int = 0  # changes beyond those
    approver: str = ""


class Rollout(Struct):
    id: str
    target: str
    sls: list[str]
    user: str
    started: float
    settings: Settings = field(name="orders")
    hosts: dict[str, str]
    undo: bool
    tree: str  # the digest of the tree that was planned
    phase: str = "planning"
    reason: str = ""
    next_phase: str = field(default="", name="wish")  # once the wave in hand is over: paused, failed or aborted
    waves: list[list[str]] = field(default=[], name="members")
    wave: int = 0  # the latest that has begun, from 1
    canary_wave: int = 1
    jobs: list[Step] = []
    problems: dict[str, str] = {}
    unreached: list[str] = []  # hosts that were offline at their plan or their turn, and so have nothing to undo
    snapshot: str = ""  # of the tree and the pillar, which all its runs use; it is kept while the rollout is open
    changing: list[str] | None = None  # the SLS in which the plan has found changes, once that is known
    actions: list[Action] = []
    ended_as: str = ""  # the phase from which it was taken up again to be undone
    kind: str = "glob"  # of its target
    release: str = ""  # which it promotes; its snapshot is that release's
    proposal: Proposal | None = None

    def acting_user(self) -> str:
        """Return who has last set it going."""
        going = (each.user for each in reversed(self.actions) if each.action in ("approve", "resume", "undo"))
        return next(going, self.user)

    def awaits_approval(self) -> bool:
        return bool(self.proposal and not self.proposal.approver)

    def is_whole(self) -> bool:
        """Tell whether it applies what a scheduled highstate would."""
        return not self.sls and not self.settings.keywords

    def must_undo(self) -> bool:
        """Even where no host has changed, a release that was promoted is there to be taken back."""
        return self.undo and bool(self.wave or (self.release and self.ended_as))

    def those(self, *states: str) -> list[str]:
        return [name for name, state in self.hosts.items() if state in states]

    def mark(self, name: str, state: str, problem: str = "") -> None:
        self.hosts[name] = state
        if problem and (name in self.problems or len(self.problems) < _MAX_PROBLEMS):
            text = seen_secrets.hide(problem[: 2 * _LONGEST_PROBLEM])[:_LONGEST_PROBLEM]
            self.problems[name] = "\n".join(filter(None, [self.problems.get(name), text]))

    def in_waves(self, hosts: list[str]) -> list[list[str]]:
        return in_waves(hosts, self.settings.canary, self.settings.waves)

    def budget(self) -> int:
        return math.floor(parse_share(self.settings.max_failures, len(self.hosts)))

    def status(self) -> Status:
        shown = ("id", "target", "sls", "user", "started", "phase", "reason", "wave", "hosts", "jobs", "problems")
        status = {key: msgspec.to_builtins(getattr(self, key)) for key in (*shown, "actions", "release")}
        if self.phase not in ("planning", "applying", "paused", "proposed"):
            status["hosts"].update(dict.fromkeys(self.those("waiting"), "not reached"))
        if self.proposal:
            status["proposal"] = msgspec.to_builtins(self.proposal)
        return {**status, "waves": len(self.waves)}


def in_waves(hosts: list[str], canary: str, sizes: list[str]) -> list[list[str]]:
    """The last size repeats until all have had their turn."""
    counts = [max(1, math.ceil(parse_share(size, len(hosts)))) for size in (canary, *sizes)]
    waves: list[list[str]] = []
    start = 0
    while start < len(hosts):
        end = start + counts[min(len(waves), len(counts) - 1)]
        waves.append(hosts[start:end])
        start = end
    return waves


class Rollouts:
    def __init__(self, records: Records, history: History, leader: Leader) -> None:
        self.table: Table[Stored] = records[TABLE]
        self.holds: Table[Stored] = records[HOLDS]
        self.history, self._leader = history, leader

    def clashes(self, rollout: Rollout) -> dict[str, str]:
        """Say, by their IDs, which other open rollouts have a host of this one."""
        return {
            name: f"{min(shared)} is part of the rollout {name}"
            for name, other in self.table.items()
            if name != rollout.id
            and other["phase"] in OPEN
            and (shared := rollout.hosts.keys() & other["hosts"].keys())
        }

    def open_with(self, host: str) -> list[Stored]:
        """Return the open rollouts that have this host, as they are stored."""
        return [stored for stored in self.table.values() if stored["phase"] in OPEN and host in stored["hosts"]]

    def snapshots_of(self, host: str) -> list[str]:
        """Return those that a job may name. A release is a host's only while the rollout is at work there."""
        at_work = (it for it in self.open_with(host) if not it.get("release") or _is_at_work(it, host))
        return [stored.get("snapshot", "") for stored in at_work]

    def snapshot_in_use(self, host: str) -> str:
        """Return the one for a minion whose jobs name none. Its plan looks like any run, so gets no new release."""
        for stored in self.open_with(host):
            if _is_at_work(stored, host) and not (stored.get("release") and stored["phase"] == "planning"):
                return str(stored.get("snapshot", ""))
        return ""

    def status(self, rollout_id: str) -> Status:
        if not caller.get().sees(self.table.get(rollout_id, {}).get("hosts", ())):
            raise Error(f"your rules do not reach all hosts of the rollout {rollout_id}")
        held = self.holds.get(rollout_id, {}).get("hosts", ())
        status = self.read(rollout_id).status()
        held_up = self._leader.held_up(role_of(rollout_id)) if status["phase"] in UNDER_WAY else ""
        return {**status, "held": sorted(held), "held_up": held_up}

    def statuses(self) -> dict[str, Status]:
        return {name: self.status(name) for name, it in sorted(self.table.items()) if caller.get().sees(it["hosts"])}

    def read(self, rollout_id: str) -> Rollout:
        if not (stored := self.table.get(rollout_id)):
            raise Error(f"there is no rollout {rollout_id}", hint="`natron rollout` lists them")
        return wire.convert(stored, Rollout)

    async def write(self, rollout: Rollout) -> None:
        await self.table.put(rollout.id, _plain(rollout))
        await self.history.add_event(f"salt/rollout/{rollout.id}/{rollout.phase}", _told(rollout))

    async def change(self, rollout_id: str, edit: Callable[[Rollout], None]) -> Rollout:
        """The operator and the rollout itself both change it, so each edit is made to the latest version."""

        def edited(stored: Stored | None) -> Stored:
            edit(rollout := wire.decode(wire.encode(stored), Rollout))
            return _plain(rollout)

        before = self.read(rollout_id)
        await self.table.change(rollout_id, edited)
        after = self.read(rollout_id)
        if (before.phase, before.wave) != (after.phase, after.wave):
            await self.history.add_event(f"salt/rollout/{rollout_id}/{after.phase}", _told(after))
        return after


def role_of(rollout_id: str) -> str:
    """Name the lease of the master that drives it."""
    return f"rollout {rollout_id}"


def _is_at_work(stored: Stored, host: str) -> bool:
    return bool(stored["phase"] == "planning" or stored["hosts"][host] in ("applying", "checking"))


def _plain(rollout: Rollout) -> Stored:
    return wire.decode(wire.encode(rollout), Stored)


def _told(rollout: Rollout) -> Status:
    long = ("hosts", "jobs", "problems", "proposal")
    return {key: value for key, value in rollout.status().items() if key not in long}
