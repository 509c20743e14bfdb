"""Gives each of a minion's beacons its turn. One that fails does so alone."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from natron.beacons import Beacon, Event, Looks, parse
from natron.engine import lock
from natron.errors import Error, as_error
from natron.host import Host

MOST_EVENTS = 1000  # of one beacon in one look


class BeaconLoop:
    def __init__(self) -> None:
        self._posts: dict[str, _Post] = {}

    def set(self, host: Host, entries: Mapping[str, Any], *, reload: bool = False) -> None:
        """A beacon that has not changed goes on undisturbed, unless it is the tree's own and that is to be reloaded."""
        for name, post in list(self._posts.items()):
            if entries.get(name) != post.entry or (reload and (not post.beacon or post.beacon.is_custom)):
                self._posts.pop(name).close()
        self._posts = {name: self._posts.get(name) or _Post(host, name, entry) for name, entry in entries.items()}

    def make(self) -> Iterator[tuple[str, Event]]:
        """Yield the events of the beacons that are due, each with the end of its tag."""
        for name, post in self._posts.items():
            for event in post.look():
                yield f"{name}/{event.get('tag', '')}", {key: value for key, value in event.items() if key != "tag"}

    def close(self) -> None:
        for post in self._posts.values():
            post.close()


class _Post:
    def __init__(self, host: Host, name: str, entry: Any) -> None:
        self._host, self._name, self.entry = host, name, entry
        self._looks: Looks | None = None
        self._due = 0.0
        self._last_run = _last_run(host)
        self.beacon: Beacon | None = None
        with self._failing_alone():
            self.beacon = parse(host, name, entry)

    def look(self) -> list[Event]:
        beacon = self.beacon
        if not beacon or not beacon.settings.enabled or self._pauses(beacon) or time.monotonic() < self._due:
            return []
        self._due = float("inf") if beacon.settings.run_once else time.monotonic() + beacon.settings.interval
        self._host.changed()
        looks, self._looks, events = self._looks or beacon.open(), None, []
        with self._failing_alone():
            events, self._looks = next(looks), looks
        if len(events) > MOST_EVENTS:
            self._host.log("warning", f"the beacon {self._name} has {len(events)} events; {MOST_EVENTS} are sent")
        return [] if beacon.gathers and self._pauses(beacon) else events[:MOST_EVENTS]

    def close(self) -> None:
        looks, self._looks = self._looks, None
        with self._failing_alone():
            if looks:
                looks.close()

    def _pauses(self, beacon: Beacon) -> bool:
        """A run may well begin and end between two rounds, so it is not enough that none is in progress."""
        if not beacon.settings.disable_during_state_run:
            return False
        before, self._last_run = self._last_run, _last_run(self._host)
        if before == self._last_run and not (before[1] and lock.running(self._host)):
            return False
        if beacon.gathers and self._looks:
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
