"""Releases, which are snapshots that outlast their rollouts, and the one that each host is on.

A host that a rollout has met has a pin. Any other follows its peers: the latest rollout whose target matches it.
"""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypedDict

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.master.jobs.targets import Targets
from natron.fleet.master.minions.minion_keys import MinionKeys
from natron.fleet.master.rollouts.record import OPEN, Rollout, Rollouts
from natron.fleet.master.storage.records import Records, Table
from natron.fleet.master.tree.pool import Pillars
from natron.fleet.master.tree.snapshots import RELEASE, Snapshots
from natron.host.link import Briefing, PillarReply
from natron.plan.result import new_jid
from natron.util.data import Data

RELEASES, PINS, PROMOTIONS = "releases1", "pins1", "promotions1"  # with the versions of their formats
_FIRST = "0"  # in the place of a rollout's ID, where none has given the release
_MOVES = 10  # that a pin remembers, for undoing them
_WRITES = 64  # at a time
_TIDY_S = 600
_CLAIMED_S = 3600  # for a rollout that is about to be stored


class Release(TypedDict):
    snapshot: str
    contents: str  # a digest of the tree, the pillar's files and the commits
    commits: dict[str, str]  # by repository
    custom: list[str]  # the kinds of module that its tree has
    taken: float
    user: str
    claimed: str  # by the latest rollout that was to use it
    unused_since: float | None


class Move(TypedDict):
    rollout: str
    release: str
    wanted: str  # that of its peers, which it lacks if it has failed


class Promotion(TypedDict):
    """What a rollout that has succeeded means for the hosts that are yet to come."""

    target: str
    kind: str
    release: str
    replaced_by: str  # a later rollout


class Standing(NamedTuple):
    release: str
    peers: str  # the release that the last successful rollout for this host has promoted

    @property
    def is_behind(self) -> bool:
        return self.release != self.peers


class Releases:
    def __init__(
        self,
        options: MasterOptions,
        records: Records,
        keys: MinionKeys,
        rollouts: Rollouts,
        snapshots: Snapshots,
        pillars: Pillars,
    ) -> None:
        self._options, self._records, self._keys = options, records, keys
        self._rollouts, self._snapshots, self._pillars = rollouts, snapshots, pillars
        self.table: Table[Release] = records[RELEASES]
        self._pins: Table[list[Move]] = records[PINS]  # by host, the latest last
        self._promotions: Table[Promotion] = records[PROMOTIONS]  # by rollout
        self._followed: dict[str, str] = {}  # by hosts that have no pin
        self._changed = asyncio.Event()
        records.grains.watchers.append(lambda host, *_: self._followed.pop(host, None))
        records.keys.watchers.append(lambda _, old, new: None if new else self._changed.set())
        self._promotions.watchers.append(self._promoted)
        self.table.watchers.append(lambda _, old, new: old and not new and spawn(snapshots.forget(old["snapshot"])))
        rollouts.table.watchers.append(
            lambda _, old, new: None if new and new["phase"] in OPEN else self._changed.set()
        )

    @property
    def are_pinned(self) -> bool:
        """The store says so and not the option, so that no master serves a merge for lack of a line."""
        return bool(self._records.fleet.get("pinned"))

    def latest(self) -> str:
        """Return the release that was promoted last, which is also the masters' own."""
        return self._promotions[max(self._promotions)]["release"] if self._promotions else max(self.table, key=_number)

    async def standing(self, host: str) -> Standing:
        if moves := self._pins.get(host):
            return Standing(moves[-1]["release"], moves[-1]["wanted"])
        followed = self._followed  # which a promotion meanwhile replaces
        if not (release := followed.get(host)):
            release = followed[host] = await self._of_peers(host)
        return Standing(release, release)

    async def standings(self) -> dict[str, Standing]:
        """Return that of each accepted host; none unless releases are pinned. No host is asked."""
        return {host: await self.standing(host) for host in sorted(self._keys.accepted) if self.are_pinned}

    async def listing(self) -> dict[str, dict[str, Data]]:
        """Return the releases as users get them, the newest first."""
        standings = await self.standings()

        def shown(name: str, release: Release) -> dict[str, Data]:
            hosts, since = [host for host, it in standings.items() if it.release == name], release["unused_since"]
            return {
                "taken": release["taken"],
                "user": release["user"],
                "commits": release["commits"],
                "latest": self.are_pinned and name == self.latest(),
                "hosts": hosts,
                "behind": [host for host in hosts if standings[host].is_behind],
                "expires": since + self._options.keep_releases_seconds if since and not hosts else None,
            }

        return {name: shown(name, self.table[name]) for name in sorted(self.table, key=_number, reverse=True)}

    def read(self, name: str) -> Release:
        if name not in self.table:
            raise Error(f"there is no release {name}", hint="`natron release` lists those that are kept")
        return self.table[name]

    async def briefing(self, snapshot: str = "") -> Briefing:
        """Return what a minion is told with a job. One job goes to hosts on many releases, so it fits them all."""
        if not self.are_pinned:
            return await self._snapshots.briefing(snapshot)
        custom = sorted({kind for release in self.table.values() for kind in release["custom"]})
        briefing: Briefing = await self._snapshots.briefing(snapshot) if snapshot else {"custom": custom}
        return {**briefing, "options": self._snapshots.handed_on()}  # which are in no release

    async def pillar(self, host: str, grains: Mapping[Data, Data], **chosen: Data) -> PillarReply:
        """Render the pillar that a host has."""
        if not self.are_pinned:
            return await self._pillars.render(host, grains, **chosen)
        snapshot = self.read((await self.standing(host)).release)["snapshot"]
        return await self._snapshots.pillar(snapshot, host, grains, **chosen)

    async def own_options(self) -> dict[str, Data]:
        """Return the options under which orchestrations and reactions read the masters' own release."""
        return (await self._snapshots.open(self.read(self.latest())["snapshot"])).options() if self.are_pinned else {}

    async def take(self, rollout_id: str, user: str) -> str:
        """Return the release that the tree and the pillar are now. It is a new one only if they have changed."""
        snapshot = await self._snapshots.take(kept_as := RELEASE + rollout_id)
        for name in [name for name, release in self.table.items() if release["contents"] == snapshot.contents]:
            await self._snapshots.drop(kept_as)
            return name
        name = f"r{await self._records.fleet.change('releases', lambda count: (count or 0) + 1)}"
        release = Release(
            snapshot=kept_as,
            contents=snapshot.contents,
            commits=snapshot.commits,
            custom=snapshot.briefing["custom"],
            taken=time.time(),
            user=user,
            claimed=rollout_id,
            unused_since=None,
        )
        await self.table.put(name, release)
        return name

    async def claim(self, name: str, rollout_id: str) -> Release:
        """Keep a release from expiring before the rollout that is to use it has been stored."""
        await self.table.change(name, lambda it: it and {**it, "claimed": rollout_id, "unused_since": None})
        return self.read(name)

    async def pin_newcomers(self) -> None:
        """Keep them where they are, unless a rollout is open whose end they may have to follow."""
        if not any(stored["phase"] in OPEN for stored in self._rollouts.table.values()):
            known = [host for host in self._keys.accepted if host not in self._pins and host in self._records.grains]
            await self._change_pins(known, lambda moves: moves)

    async def promote(self, rollout: Rollout, hosts: Iterable[str]) -> None:
        move = Move(rollout=rollout.id, release=rollout.release, wanted=rollout.release)
        await self._change_pins(hosts, lambda moves: [*_without(moves, rollout)[1 - _MOVES :], move])

    async def complete(self, rollout: Rollout) -> None:
        """Give the release of a rollout that has succeeded to the hosts that were absent, and to those yet to come."""
        if not self.are_pinned or not rollout.those("done", "unchanged"):  # so no host has tried it
            return

        def left_behind(moves: list[Move]) -> list[Move]:
            moves = _without(moves, rollout)[1 - _MOVES :]
            return [*moves, Move(rollout=rollout.id, release=moves[-1]["release"], wanted=rollout.release)]

        await self.promote(rollout, [*rollout.those("unchanged"), *rollout.unreached])
        await self._change_pins(set(rollout.those("failed")) - set(rollout.unreached), left_behind)
        target = "" if rollout.kind == "list" else rollout.target  # all that a list names have their pins
        promotion = Promotion(target=target, kind=rollout.kind, release=rollout.release, replaced_by="")
        await self._promotions.put(rollout.id, promotion)
        used = {it.release for it in (await self.standings()).values()}
        left = {
            moves[-2]["release"] for moves in self._pins.values() if moves[1:] and moves[-1]["rollout"] == rollout.id
        }
        for name, other in self._current_promotions():
            is_covered = (target, rollout.kind) in (("*", "glob"), (other["target"], other["kind"]))
            if name < rollout.id and (is_covered or other["release"] in left - used):
                await self._promotions.put(name, {**other, "replaced_by": rollout.id})

    def require_way_back(self, rollout: Rollout) -> None:
        for host in (host for host in rollout.hosts if host in self._pins):
            before = _without(self._pins[host], rollout)
            if not before or before[-1]["release"] not in self.table:
                hint = "`natron rollout TARGET --to RELEASE` goes to one that is kept"
                raise Error(f"the release that {host} had before has expired", hint=hint)

    async def take_back(self, rollout: Rollout) -> None:
        """Put its hosts on the releases that they had, but for those that a later rollout has moved on."""
        moved = [host for host in rollout.hosts if host in self._pins]
        await self._change_pins(moved, lambda moves: _without(moves, rollout) or moves)
        for name, other in list(self._promotions.items()):
            if other["replaced_by"] == rollout.id:
                await self._promotions.put(name, {**other, "replaced_by": ""})
        await self._promotions.put(rollout.id, None)

    async def begin(self) -> None:
        """Follow the option, at a master's start."""
        if self._options.releases == "live" and self.are_pinned:
            await self._records.fleet.put("pinned", None)
            log.warning("releases are no longer pinned: every host now gets the tree and the pillar as they are")
        elif self._options.releases == "pinned" and not self.are_pinned:
            first = await self.take(new_jid(time.time()), "master")
            await self.table.change(first, lambda it: it and {**it, "claimed": _FIRST, "unused_since": None})
            await _in_batches(list(self._pins), lambda host: self._pins.put(host, None))
            await _in_batches(list(self._promotions), lambda name: self._promotions.put(name, None))
            await self._promotions.put(_FIRST, Promotion(target="*", kind="glob", release=first, replaced_by=""))
            await self._records.fleet.put("pinned", True)
            log.info("every host is now pinned to the release %s", first)
        elif not self._options.releases and self.are_pinned:
            log.warning("the fleet's releases stay pinned until a master starts with `releases: live`")

    async def keep(self) -> None:
        while True:
            self._changed.clear()
            try:
                await self._tidy()
            except Error as error:
                log.warning("cannot expire releases: %s", error.message)
            await wait(self._changed, min(_TIDY_S, max(1, self._options.keep_releases_seconds)))

    async def _tidy(self) -> None:
        await self._records.catch_up()
        for host in self._pins.keys() - self._records.keys.keys():  # one that is built anew is a new host
            await self._pins.put(host, None)
        for name in list(self.table):
            before = self.table.get(name)
            if not await self.table.change(name, partial(self._aged, name)) and before:
                await self._snapshots.drop(before["snapshot"])
        for name, it in list(self._promotions.items()):
            if it["release"] not in self.table or (it["replaced_by"] and it["replaced_by"] not in self._rollouts.table):
                await self._promotions.put(name, None)

    def _aged(self, name: str, release: Release | None) -> Release | None:
        if not release or self._is_used(name, release):
            return release and {**release, "unused_since": None}
        since = release["unused_since"] or time.time()
        return (
            None if time.time() - since >= self._options.keep_releases_seconds else {**release, "unused_since": since}
        )

    def _is_used(self, name: str, release: Release) -> bool:
        rollouts = self._rollouts.table
        if release["claimed"] not in rollouts and release["claimed"] > new_jid(time.time() - _CLAIMED_S):
            return True
        going = {key for key, stored in rollouts.items() if stored["phase"] in OPEN}
        used = {rollouts[key].get("release") for key in going}
        if self.are_pinned:
            used.update(it["release"] for _, it in self._current_promotions())
            for moves in self._pins.values():  # an open rollout may yet be undone
                used.update(move["release"] for move in moves[-2 if moves[-1]["rollout"] in going else -1 :])
        return name in used

    def _current_promotions(self) -> list[tuple[str, Promotion]]:
        return [(name, it) for name, it in sorted(self._promotions.items(), reverse=True) if not it["replaced_by"]]

    def _promoted(self, *_: object) -> None:
        self._followed = {}

    async def _of_peers(self, host: str) -> str:
        """A target that looks at the pillar sees the one that the host would have on that rollout's release."""
        for name, it in self._current_promotions():
            render = partial(self._snapshots.pillar, self.read(it["release"])["snapshot"])
            targets = Targets(self._keys, self._records.grains, render, self._options.nodegroups)
            try:
                if await targets.resolve(it["target"], it["kind"], among=[host]):
                    return it["release"]
            except Error as error:
                log.warning("the target of the rollout %s is not matched against %s: %s", name, host, error.message)
        usual = Counter(moves[-1]["release"] for moves in self._pins.values()).most_common(1)
        return usual[0][0] if usual else self.latest()

    async def _change_pins(self, hosts: Iterable[str], edit: Callable[[list[Move]], list[Move]]) -> None:
        async def change(host: str) -> None:
            now = (await self.standing(host)).release
            await self._pins.change(host, lambda old: edit(old or [Move(rollout=_FIRST, release=now, wanted=now)]))

        await _in_batches([host for host in hosts if self.are_pinned and host in self._keys.accepted], change)


async def _in_batches(names: list[str], write: Callable[[str], Awaitable[None]]) -> None:
    for start in range(0, len(names), _WRITES):
        await asyncio.gather(*map(write, names[start : start + _WRITES]))


def _without(moves: list[Move], rollout: Rollout) -> list[Move]:
    return [move for move in moves if move["rollout"] != rollout.id]


def _number(release: str) -> int:
    return int(release[1:])
