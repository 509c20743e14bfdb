"""Run one job on many hosts, so many at a time, and yield the events that a fleet job has."""

from __future__ import annotations

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Queue
from typing import NamedTuple

from natron.config.master import MasterOptions
from natron.errors import as_error
from natron.host.link import JobEvent
from natron.report import printable
from natron.runtime.job import Return
from natron.ssh.client import Client
from natron.ssh.host_run import HostRun, Job
from natron.ssh.serving import Server
from natron.ssh.target import Target
from natron.util.folders import Folders

Conclude = Callable[[Target, list[Return]], Return]  # makes one return of those of a host's calls


class Pace(NamedTuple):
    at_once: int
    wait: float = 0  # before a finished host's place is taken
    failhard: bool = False


class Dispatch:
    def __init__(
        self, options: MasterOptions, folders: Folders, targets: Sequence[Target], job: Job, conclude: Conclude
    ) -> None:
        self._client = Client(options, folders)
        self._server = Server(options, folders, many=len(targets) > 1)
        self._waiting = deque(targets)
        self._job = job
        self._conclude = conclude
        # None: a thread has ended. A host that talks faster than we print has to wait, or it would fill the memory.
        self._events: Queue[JobEvent | None] = Queue(maxsize=1)
        self._runs: dict[str, HostRun] = {}
        self._lock = threading.Lock()

    def events(self, pace: Pace) -> Iterator[JobEvent]:
        threads = min(pace.at_once, len(self._waiting))
        for _ in range(threads):
            threading.Thread(target=self._work, args=(pace,), daemon=True).start()
        while threads:
            if (event := self._events.get()) is None:
                threads -= 1
            elif "log" in event:
                for line in "".join(event["log"]).splitlines():
                    print(printable(f"{event['id']}: {line}"), file=sys.stderr)
            else:
                yield event

    def close(self) -> None:
        """End the sessions that are still open. Their hosts start no further state."""
        with self._lock:
            self._waiting.clear()
            for run in self._runs.values():
                run.stop()
        self._server.close()

    def _work(self, pace: Pace) -> None:
        try:
            while taken := self._take():
                target, run = taken
                try:
                    value, retcode, _ = self._conclude(target, run.run())
                    event: JobEvent = {"return": value, "retcode": retcode}
                except Exception as exception:
                    error = as_error(exception)
                    event = {"missing": ". ".join(filter(None, [error.message, error.hint]))}
                spared: Sequence[Target] = ()
                with self._lock:
                    del self._runs[target.id]
                    if pace.failhard and event.get("retcode", 1):
                        spared, self._waiting = self._waiting, deque()
                self._events.put({"id": target.id, **event})
                for other in spared:
                    self._events.put({"id": other.id, "missing": f"Not started, since {target.id} failed"})
                if self._waiting:
                    time.sleep(pace.wait)
        finally:
            self._events.put(None)

    def _take(self) -> tuple[Target, HostRun] | None:
        with self._lock:
            if not self._waiting:
                return None
            target = self._waiting.popleft()
            self._runs[target.id] = run = HostRun(
                target, self._job, self._client, self._server, lambda news: self._events.put({**news, "id": target.id})
            )
            return target, run
