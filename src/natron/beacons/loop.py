"""Poll each of a minion's beacons when it is due. One that fails does so alone."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from natron.beacons import Beacon, Event, Polls, parse
from natron.engine import lock
from natron.errors import Error, as_error
from natron.host import Host
from natron.util.data import Data

MOST_EVENTS = 1000  # of one beacon in one poll


class BeaconLoop:
    def __init__(self) -> None:
        self._running: dict[str, _Running] = {}

    def set(self, host: Host, entries: Mapping[str, Data], *, reload: bool = False) -> None:
        """A beacon that has not changed goes on undisturbed, unless it is the tree's own and that is to be reloaded."""
        for name, each in list(self._running.items()):
            if entries.get(name) != each.entry or (reload and (not each.beacon or each.beacon.is_custom)):
                self._running.pop(name).close()
        self._running = {name: self._running.get(name) or _Running(host, name, it) for name, it in entries.items()}

    def make(self) -> Iterator[tuple[str, Event]]:
        """Yield the events of the beacons that are due, each with the end of its tag."""
        for name, each in self._running.items():
            for event in each.poll():
                yield f"{name}/{event.get('tag', '')}", {key: value for key, value in event.items() if key != "tag"}

    def close(self) -> None:
        for each in self._running.values():
            each.close()


class _Running:
    def __init__(self, host: Host, name: str, entry: Data) -> None:
        self._host, self._name, self.entry = host, name, entry
        self._polls: Polls | None = None
        self._due = 0.0
        self._last_run = _last_run(host)
        self.beacon: Beacon | None = None
        with self._failing_alone():
            self.beacon = parse(host, name, entry)

    def poll(self) -> list[Event]:
        beacon = self.beacon
        if not beacon or not beacon.settings.enabled or self._pauses(beacon) or time.monotonic() < self._due:
            return []
        self._due = float("inf") if beacon.settings.run_once else time.monotonic() + beacon.settings.interval
        self._host.changed()
        polls, self._polls, events = self._polls or beacon.open(), None, []
        with self._failing_alone():
            events, self._polls = next(polls), polls
        if len(events) > MOST_EVENTS:
            self._host.log("warning", f"the beacon {self._name} has {len(events)} events; {MOST_EVENTS} are sent")
        return [] if beacon.gathers and self._pauses(beacon) else events[:MOST_EVENTS]

    def close(self) -> None:
        polls, self._polls = self._polls, None
        with self._failing_alone():
            if polls:
                polls.close()

    def _pauses(self, beacon: Beacon) -> bool:
        """A run may well begin and end between two rounds, so it is not enough that none is in progress."""
        if not beacon.settings.disable_during_state_run:
            return False
        before, self._last_run = self._last_run, _last_run(self._host)
        if before == self._last_run and not (before[1] and lock.running(self._host)):
            return False
        if beacon.gathers and self._polls:
            self.close()
            self._due = 0
        return True

    @contextmanager
    def _failing_alone(self) -> Iterator[None]:
        try:
            yield
        except Exception as exception:
            error = as_error(exception)
            self._host.warn(Error(f"the beacon {self._name}: {error.message}", hint=error.hint, where=error.where))


def _last_run(host: Host) -> tuple[int, int]:
    """The lock's file is written when a run begins, and emptied when it ends."""
    info = host.files.stat(os.path.join(host.folders.state, lock.FILE))
    return (info.st_mtime_ns, info.st_size) if info else (0, 0)
