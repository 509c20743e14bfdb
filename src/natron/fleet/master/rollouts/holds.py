"""Keep runs that nobody has started by hand from carrying a rollout's change where it has not gone, or was undone.

An open rollout holds by its own record. One that ends leaves a hold, which lasts until the tree or the pillar changes.
"""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct, to_builtins

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.rollouts.record import Rollout, Rollouts, Stored
from natron.fleet.master.storage.records import Records, Table
from natron.remote.snapshot import PILLAR, Sources
from natron.tree.roots import ANY_ENVIRONMENT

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


class Holds:
    def __init__(self, records: Records, rollouts: Rollouts, sources: Sources) -> None:
        self.records, self.rollouts, self.sources = records, rollouts, sources
        self.table: Table[Stored] = records[TABLE]

    async def check(self, host: str, used: Used) -> None:
        await self.records.catch_up()
        for rollout in (wire.convert(stored, Rollout) for stored in self.rollouts.open_with(host)):
            hold = _hold(rollout)
            if host in hold.hosts and hold.covers(host, used):
                hint = f"`natron rollout --watch {rollout.id}` shows how far it has come"
                raise Error(f"nothing was applied, since the rollout {rollout.id} holds this host back", hint=hint)
        for name, stored in list(self.table.items()):
            if host in stored["hosts"] and (hold := wire.convert(stored, Hold)).covers(host, used):
                versions = await asyncio.to_thread(self.sources.versions)
                if hold.lasts(versions, {saltenv for saltenv, _ in used}):
                    hint = f"mend the tree, or let the change go ahead with `natron rollout --unhold {name}`"
                    raise Error(f"nothing was applied, since the rollout {name} has stopped this change", hint=hint)

    async def leave(self, rollout: Rollout, phase: str) -> None:
        """Store what a rollout holds back once it has ended in this phase, and lift the holds that it has overtaken."""
        hold = _hold(rollout)
        if phase == "done":
            hold.hosts = dict.fromkeys(rollout.those("undone", "partly undone"), False)
        if hold.hosts:
            hold.versions = await asyncio.to_thread(self.sources.versions, fetch=True)
        await self.table.put(rollout.id, to_builtins(hold) if hold.hosts else None)
        reached = set(rollout.those("done", "unchanged")) if phase == "done" else set()

        def lifted(stored: Stored | None) -> Stored | None:
            hosts = {host: whole for host, whole in (stored or {"hosts": {}})["hosts"].items() if host not in reached}
            return {**stored, "hosts": hosts} if stored and hosts else None

        for name, other in list(self.table.items()):
            includes = not rollout.sls or (other["named"] and set(other["named"]) <= set(rollout.sls))
            if includes and other["saltenv"] == hold.saltenv:
                await self.table.change(name, lifted)

    async def drop_outdated(self) -> None:
        for name, stored in list(self.table.items()):
            versions = await asyncio.to_thread(self.sources.versions)
            if not wire.convert(stored, Hold).lasts(versions, [stored["saltenv"] or "base"]):
                await self.table.put(name, None)


def _hold(rollout: Rollout) -> Hold:
    is_planned = rollout.changing is not None
    free = ("unchanged",) if rollout.phase == "undoing" else ("unchanged", "done")
    in_waves = {host for wave in rollout.waves for host in wave}
    hosts = {
        host: not is_planned or not (rollout.sls or host in in_waves)
        for host, state in rollout.hosts.items()
        if state not in free
    }
    return Hold(hosts, rollout.sls, rollout.changing or [], rollout.settings.keywords.get("saltenv"))
