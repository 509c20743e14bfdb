"""Resolve a target to accepted minions. That is done once, on the master, and a job goes to these alone."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from natron.errors import Error
from natron.fleet.access.user import visible
from natron.fleet.daemon import log
from natron.fleet.master.minions.minion_keys import MinionKeys
from natron.fleet.master.storage.records import Table
from natron.fleet.rules import Target
from natron.host.link import PillarReply
from natron.match import Subject, matches
from natron.util.data import Data

MATCH_S = 1  # of CPU time, and a millisecond more for each minion


class _PillarNeeded(Exception):
    pass


class _Unrendered(Mapping[str, Data]):
    """Stands in for a pillar, so that none is rendered for a target that does not look at it."""

    def __getitem__(self, key: str) -> Data:
        raise _PillarNeeded

    def __iter__(self) -> Iterator[str]:
        raise _PillarNeeded

    def __len__(self) -> int:
        raise _PillarNeeded


@dataclass
class Targets:
    keys: MinionKeys
    grains: Table[dict[Data, Data]]
    render: Callable[..., Awaitable[PillarReply]]  # a host's pillar
    nodegroups: Mapping[str, Data]

    async def resolve(
        self,
        target: str,
        kind: str,
        delimiter: str = ":",
        *,
        among: Collection[str] | None = None,
        pillar: bool = True,
        grains: Mapping[str, dict[Data, Data]] | None = None,
    ) -> list[str]:
        known, nodegroups = self.grains if grains is None else grains, self.nodegroups
        candidates = sorted(self.keys.accepted if among is None else among)
        if kind == "list":
            return sorted(named(target).intersection(candidates))

        def is_meant(name: str, its_pillar: Mapping[str, Data]) -> bool:
            try:
                return matches(target, kind, Subject(name, known.get(name) or {}, its_pillar, nodegroups), delimiter)
            except (ValueError, TypeError, RecursionError) as error:
                log.warning("%s is left out, as its grains cannot be matched: %.200s", name, error)
                return False

        def matching(pillars: Mapping[str, Mapping[str, Data]]) -> list[str]:
            with _at_most(MATCH_S + len(candidates) / 1000):
                return [name for name in candidates if is_meant(name, pillars[name])]

        try:
            return matching(dict.fromkeys(candidates, _Unrendered()))
        except _PillarNeeded:
            if not pillar:
                raise Error("only one who reaches all hosts may match others by their pillar here") from None
        if among is None:  # or a user could guess at other hosts' secrets, letter by letter
            candidates = visible(candidates)
        pillars = await asyncio.gather(*(self.pillar_of(name, known.get(name)) for name in candidates))
        return matching(dict(zip(candidates, pillars)))

    async def reach(self, grants: Iterable[Collection[Target | None]]) -> frozenset[str] | None:
        """Return the hosts that each grant has a target for. None is all of them."""
        found = None
        for targets in (each for each in grants if None not in each):
            names: set[str] = set()
            for text, kind, _ in filter(None, targets):
                names.update(
                    named(text) if kind == "list" else await self.resolve(text, kind, among=self.keys.accepted)
                )
            found = frozenset(names) if found is None else found & names
        return found

    async def covers(self, grants: Iterable[Collection[Target | None]], hosts: Iterable[str]) -> bool:
        """Tell whether each grant has a target for all of these hosts."""
        allowed = await self.reach(grants)
        return allowed is None or allowed.issuperset(hosts)

    async def pillar_of(
        self, minion_id: str, grains: dict[Data, Data] | None = None, **chosen: object
    ) -> dict[str, Data]:
        """A pillar that does not compile is an error: `not I@role:db` must not reach a database by that accident."""
        rendered = await self.render(minion_id, grains or self.grains.get(minion_id) or {}, **chosen)
        if "errors" in rendered:
            raise Error("\n".join([f"the pillar of {minion_id} does not compile:", *rendered["full"]]))
        pillar: dict[str, Data] = rendered["pillar"]
        return pillar


@contextmanager
def _at_most(seconds: float) -> Iterator[None]:
    """Minions choose patterns and grains, and only a signal stops a regular expression that runs for ever."""

    def out_of_time(number: int, frame: object) -> None:
        raise Error("the target takes too long to match")

    signal.signal(signal.SIGVTALRM, out_of_time)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def named(target: str) -> set[str]:
    return set(target.replace(",", " ").split())
