"""Which jobs this minion has begun, and the returns that no master has stored yet.

A job's entry is on disk before the job starts, so it runs at most once. Its process holds a lock on the entry, which
tells a later daemon whether it still runs.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from natron.fleet import stored, wire
from natron.util import locks
from natron.util.data import Data

FOLDER = "journal1"  # with the version of its format


class Journal:
    def __init__(self, folder: str) -> None:
        parts = [os.path.join(folder, FOLDER, part) for part in ("begun", "outbox", "done")]
        self._begun, self._outbox, self._done = parts
        for part in parts:
            os.makedirs(part, mode=0o700, exist_ok=True)

    def is_open(self, jid: str) -> bool:
        return os.path.exists(f"{self._begun}/{jid}")

    def knows(self, jid: str) -> bool:
        return os.path.exists(f"{self._done}/{jid}") or self.is_open(jid)

    def open_jobs(self) -> list[str]:
        return sorted(os.listdir(self._begun))

    def begin(self, job: wire.Job, remember_s: float) -> int:
        """Return the locked entry, for the job's process to keep."""
        entry = locks.try_lock(f"{self._begun}/{job.jid}")
        assert entry is not None
        try:
            locks.set_time(entry, time.time() + remember_s)
            stored.sync(self._begun)
        except OSError:
            os.close(entry)
            raise
        return entry

    def describe(self, entry: int, facts: Mapping[str, Data]) -> None:
        """Say in the entry what runs, for `facts`."""
        keep_until = os.fstat(entry).st_mtime
        os.write(entry, json.dumps(facts, default=str).encode())
        locks.set_time(entry, keep_until)

    def is_running(self, jid: str) -> bool:
        try:
            return locks.is_locked(f"{self._begun}/{jid}")
        except FileNotFoundError:
            return False

    def facts(self, jid: str) -> dict[str, Data]:
        with suppress(OSError, ValueError), open(f"{self._begun}/{jid}", encoding="utf-8") as entry:
            return dict(json.load(entry))
        return {}

    def running(self) -> list[dict[str, Data]]:
        return list(filter(None, map(self.facts, filter(self.is_running, self.open_jobs()))))

    def keep_return(self, returned: wire.Return) -> None:
        stored.write_bytes(f"{self._outbox}/{returned.jid}", wire.encode(returned))

    def unsent(self, jid: str) -> wire.Return | None:
        try:
            with open(f"{self._outbox}/{jid}", "rb") as stream:
                return wire.decode(stream.read(), wire.Return)
        except FileNotFoundError:
            return None

    def close(self, jid: str) -> None:
        """A master has stored the return."""
        if sys.platform == "win32" and self.is_running(jid):  # its process is just ending; the return is sent again
            return
        with suppress(FileNotFoundError):
            os.rename(f"{self._begun}/{jid}", f"{self._done}/{jid}")
            keep_until = os.stat(f"{self._done}/{jid}").st_mtime
            os.truncate(f"{self._done}/{jid}", 0)  # its arguments may be secret
            os.utime(f"{self._done}/{jid}", (keep_until, keep_until))
        with suppress(FileNotFoundError):
            os.unlink(f"{self._outbox}/{jid}")

    def prune(self) -> None:
        for entry in os.scandir(self._done):
            if entry.stat().st_mtime < time.time():
                os.unlink(entry)
        for entry in os.scandir(self._outbox):
            if not self.is_open(entry.name.partition(".")[0]):
                os.unlink(entry)
