"""How a job has ended on each of its hosts, in eight bytes a host, so that its page need not read the returns."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from typing import NamedTuple


class Outcome(NamedTuple):
    word: str  # failed, to change, changed or ok
    states: tuple[tuple[str, int], ...] = ()  # how many had each verdict


class Outcomes:
    def __init__(self, hosts: tuple[str, ...], begun: int) -> None:
        """`hosts` is sorted, and `begun` is the sequence of the job's entry in the history."""
        self.hosts, self._begun = hosts, begun
        self._distinct: dict[Outcome, int] = {}
        self._kinds = array("I", [0]) * len(hosts)
        self._offsets = array("I", [0]) * len(hosts)  # of each return's entry; 0 until there is one

    def add(self, host: str, outcome: Outcome, sequence: int) -> None:
        place = bisect_left(self.hosts, host)
        if self.hosts[place : place + 1] == (host,) and not self._offsets[place]:
            self._kinds[place] = self._distinct.setdefault(outcome, len(self._distinct))
            self._offsets[place] = sequence - self._begun

    def so_far(self) -> dict[str, tuple[Outcome, int]]:
        """Return the outcome of each host that has returned, with the sequence of its return."""
        distinct, every = list(self._distinct), zip(self.hosts, self._kinds, self._offsets)
        return {host: (distinct[kind], self._begun + offset) for host, kind, offset in every if offset}
