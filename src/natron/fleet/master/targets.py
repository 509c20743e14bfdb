"""From a target to a list of accepted minions. It is resolved once, on the master, and a job goes to these alone."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from natron.errors import Error
from natron.fleet.daemon import log
from natron.match import Subject, matches

if TYPE_CHECKING:
    from natron.fleet.master import Master

MATCH_S = 1  # of CPU time, and a millisecond more for each minion


class _PillarNeeded(Exception):
    pass


class _Unrendered(Mapping[str, Any]):
    """Stands in for a pillar, so that none is rendered for a target that does not look at it."""

    def __getitem__(self, key: str) -> Any:
        raise _PillarNeeded

    def __iter__(self) -> Iterator[str]:
        raise _PillarNeeded

    def __len__(self) -> int:
        raise _PillarNeeded


async def resolve(
    master: Master,
    target: str,
    kind: str,
    delimiter: str = ":",
    *,
    among: Collection[str] | None = None,
    pillar: bool = True,
) -> list[str]:
    grains, nodegroups = master.records["grains"], master.options.get("nodegroups") or {}
    candidates = sorted(master.minion_keys.members if among is None else among)
    if kind == "list":
        return sorted(named(target).intersection(candidates))

    def is_meant(name: str, its_pillar: Mapping[str, Any]) -> bool:
        try:
            return matches(target, kind, Subject(name, grains.get(name) or {}, its_pillar, nodegroups), delimiter)
        except (ValueError, TypeError, RecursionError) as error:
            log.warning("%s is left out, as its grains cannot be matched: %.200s", name, error)
            return False

    def matching(pillars: Mapping[str, Mapping[str, Any]]) -> list[str]:
        with _at_most(MATCH_S + len(candidates) / 1000):
            return [name for name in candidates if is_meant(name, pillars[name])]

    try:
        return matching(dict.fromkeys(candidates, _Unrendered()))
    except _PillarNeeded:
        if not pillar:
            raise Error("a minion may not match others by their pillar") from None
    return matching(dict(zip(candidates, await asyncio.gather(*(pillar_of(master, name) for name in candidates)))))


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


async def pillar_of(master: Master, minion_id: str, **chosen: Any) -> dict[str, Any]:
    """A pillar that does not compile is an error: `not I@role:db` must not reach a database by that accident."""
    rendered = await master.pillars.render(minion_id, master.records["grains"].get(minion_id) or {}, **chosen)
    if "errors" in rendered:
        raise Error("\n".join([f"the pillar of {minion_id} does not compile:", *rendered["full"]]))
    pillar: dict[str, Any] = rendered["pillar"]
    return pillar
