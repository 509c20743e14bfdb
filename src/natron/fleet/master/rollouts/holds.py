"""Keep runs that nobody has started by hand from carrying a rollout's change where it has not gone, or was undone.

An open rollout holds by its own record. One that ends leaves a hold, which lasts until the tree or the pillar changes.
"""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.rollouts import record
from natron.fleet.master.rollouts.record import Rollout
from natron.remote.snapshot import PILLAR
from natron.tree.roots import ANY_ENVIRONMENT

if TYPE_CHECKING:
    from natron.fleet.master import Master

TABLE = "holds1"  # with the version of its format; by the rollout's ID
Used = Collection[tuple[str, str]]  # the SLS of a run, each after its environment


class Hold(Struct):
    hosts: dict[str, bool]  # whether all is held there, since no plan has said which SLS would change
    named: list[str]  # the SLS that the rollout was given
    changing: list[str]
    saltenv: str | None
    versions: dict[str, str] = {}  # of the tree and the pillar when the rollout ended

    def covers(self, host: str, used: Used) -> bool:
        globs = ["*"] if self.hosts[host] else self.changing
        if self.saltenv and all(saltenv != self.saltenv for saltenv, _ in used):
            return False
        return any(fnmatchcase(sls, glob) for _, sls in used for glob in globs)

    def lasts(self, versions: Mapping[str, str], environments: Collection[str]) -> bool:
        """A push to a branch that the run does not use changes nothing for it."""
        names = (name if name in versions or name in self.versions else ANY_ENVIRONMENT for name in environments)
        return all(versions.get(name) == self.versions.get(name) for name in (PILLAR, *names))


async def check(master: Master, host: str, used: Used) -> None:
    await master.records.follower.catch_up()
    for rollout in (wire.convert(stored, Rollout) for stored in record.open_with(master, host)):
        hold = _hold(rollout)
        if host in hold.hosts and hold.covers(host, used):
            hint = f"`natron rollout --watch {rollout.id}` shows how far it has come"
            raise Error(f"nothing was applied, since the rollout {rollout.id} holds this host back", hint=hint)
    for name, stored in list(master.records[TABLE].items()):
        if host in stored["hosts"] and (hold := wire.convert(stored, Hold)).covers(host, used):
            versions = await asyncio.to_thread(master.sources.versions)
            if hold.lasts(versions, {saltenv for saltenv, _ in used}):
                hint = f"mend the tree, or let the change go ahead with `natron rollout --unhold {name}`"
                raise Error(f"nothing was applied, since the rollout {name} has stopped this change", hint=hint)


async def leave(master: Master, rollout: Rollout, phase: str) -> None:
    """Store what a rollout holds back once it has ended in this phase, and lift the holds that it has overtaken."""
    hold = _hold(rollout)
    if phase == "done":
        hold.hosts = dict.fromkeys(rollout.those("undone", "partly undone"), False)
    if hold.hosts:
        hold.versions = await asyncio.to_thread(master.sources.versions, fetch=True)
    await master.records.set(TABLE, rollout.id, to_builtins(hold) if hold.hosts else None)
    reached = set(rollout.those("done", "unchanged")) if phase == "done" else set()

    def lifted(stored: dict[str, Any] | None) -> dict[str, Any] | None:
        hosts = {host: whole for host, whole in (stored or {"hosts": {}})["hosts"].items() if host not in reached}
        return {**stored, "hosts": hosts} if stored and hosts else None

    for name, other in list(master.records[TABLE].items()):
        includes = not rollout.sls or (other["named"] and set(other["named"]) <= set(rollout.sls))
        if includes and other["saltenv"] == hold.saltenv:
            await master.records.update(TABLE, name, lifted)


async def drop_outdated(master: Master) -> None:
    for name, stored in list(master.records[TABLE].items()):
        versions = await asyncio.to_thread(master.sources.versions)
        if not wire.convert(stored, Hold).lasts(versions, [stored["saltenv"] or "base"]):
            await master.records.set(TABLE, name, None)


def _hold(rollout: Rollout) -> Hold:
    is_planned = rollout.changing is not None
    free = ("unchanged",) if rollout.phase == "undoing" else ("unchanged", "done")
    in_waves = {host for wave in rollout.members for host in wave}
    hosts = {
        host: not is_planned or not (rollout.sls or host in in_waves)
        for host, state in rollout.hosts.items()
        if state not in free
    }
    return Hold(hosts, rollout.sls, rollout.changing or [], rollout.orders.keywords.get("saltenv"))
