"""Keep runs that nobody has started by hand from carrying a rollout's change where it has not gone, or was undone.

An open rollout holds by its own record. One that ends leaves a hold, which no edit lifts: only a later rollout or an
operator can tell that the change has been mended. A pinned host needs neither, as its runs keep to its release.
"""

from __future__ import annotations

from collections.abc import Collection
from fnmatch import fnmatchcase

from msgspec import Struct, to_builtins

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.rollouts.record import Rollout, Rollouts, Stored
from natron.fleet.master.rollouts.releases import Releases
from natron.fleet.master.storage.records import Records

Used = Collection[tuple[str, str]]  # the SLS of a run, each after its environment


class Hold(Struct):
    hosts: dict[str, bool]  # whether all is held there, since no plan has said which SLS would change
    named: list[str]  # the SLS that the rollout was given
    changing: list[str]
    saltenv: str | None

    def covers(self, host: str, used: Used) -> bool:
        globs = ["*"] if self.hosts[host] else self.changing
        if self.saltenv and all(saltenv != self.saltenv for saltenv, _ in used):
            return False
        return any(fnmatchcase(sls, glob) for _, sls in used for glob in globs)

    def lifted_by(self, later: Rollout) -> set[str]:
        """Return the hosts on which a rollout that has succeeded has tried all that is held."""
        keywords, tried = later.settings.keywords, set(later.sls)
        if keywords.get("saltenv") != self.saltenv or keywords.get("exclude"):
            return set()
        held = set(self.named or self.changing)
        passed = self.hosts.keys() & later.those("done", "unchanged")
        return {host for host in passed if not tried or (held <= tried and (self.named or not self.hosts[host]))}


class Holds:
    def __init__(self, records: Records, rollouts: Rollouts, releases: Releases) -> None:
        self.releases = releases
        self.records, self.rollouts, self.table = records, rollouts, rollouts.holds

    async def check(self, host: str, used: Used, release: str = "") -> None:
        """`release` is the one from which the run was made."""
        await self.records.catch_up()
        if release and self.releases.are_pinned and release != (await self.releases.standing(host)).release:
            raise Error(f"nothing was applied, since this host has left the release {release} meanwhile")
        for rollout in (wire.convert(stored, Rollout) for stored in self.rollouts.open_with(host)):
            has_its_turn = rollout.hosts[host] in ("applying", "checking")
            is_being_undone = rollout.phase == "undoing" and rollout.hosts[host] in ("done", "failed")
            if has_its_turn or is_being_undone if self._is_pinned(rollout) else _hold(rollout).covers(host, used):
                hint = f"`natron rollout --watch {rollout.id}` shows how far it has come"
                raise Error(f"nothing was applied, since the rollout {rollout.id} holds this host back", hint=hint)
        for name, stored in self.table.items():
            if host in stored["hosts"] and wire.convert(stored, Hold).covers(host, used):
                hint = f"no edit ends the hold: roll out the mended change, or run `natron rollout --unhold {name}`"
                raise Error(f"nothing was applied, since the rollout {name} has stopped this change", hint=hint)

    async def leave(self, rollout: Rollout, phase: str) -> None:
        """Store what a rollout holds back once it has ended in this phase, and lift the holds that it has overtaken."""
        hold = _hold(rollout, free=("unchanged", "done"))
        if phase == "done":
            hold.hosts = dict.fromkeys(rollout.those("undone", "partly undone"), False)
        await self.table.put(rollout.id, to_builtins(hold) if hold.hosts and not self._is_pinned(rollout) else None)

        def lifted(stored: Stored | None) -> Stored | None:
            freed = wire.convert(stored, Hold).lifted_by(rollout) if stored else ()
            hosts = {host: whole for host, whole in (stored or {"hosts": {}})["hosts"].items() if host not in freed}
            return {**stored, "hosts": hosts} if stored and hosts else None

        for name in list(self.table) if phase == "done" and not rollout.ended_as else ():
            await self.table.change(name, lifted)

    def _is_pinned(self, rollout: Rollout) -> bool:
        return bool(rollout.release) and self.releases.are_pinned


def _hold(rollout: Rollout, free: Collection[str] = ()) -> Hold:
    planned = {*rollout.those("unchanged"), *(host for wave in rollout.waves for host in wave)}
    hosts = {
        host: rollout.changing is None or not (rollout.sls or host in planned)
        for host, state in rollout.hosts.items()
        if state not in free
    }
    return Hold(hosts, rollout.sls, rollout.changing or [], rollout.settings.keywords.get("saltenv"))
