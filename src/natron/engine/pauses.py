"""Pause or end a job's state run between two states."""

from __future__ import annotations

import time

from natron.engine.stored import Stored
from natron.host import Host
from natron.host.files import Files
from natron.util.data import Data

NEXT = "__all__"  # stands for the ID of whichever state comes next
_POLL_S = 0.2
_FRESH_S = 0.01  # to read the orders takes longer than most states that change nothing


def orders(host: Host) -> Stored:
    """By job and state ID: `{}` to pause, with a `duration` for so long, or with `kill` to end."""
    return Stored(host, "pauses")


class Pauses:
    """The orders for one job."""

    def __init__(self, host: Host, jid: str) -> None:
        self._host = host
        self._jid = jid
        self._stored = orders(host)

    def wait_before(self, state_id: str) -> bool:
        """Wait for as long as is ordered, and tell whether the run may go on."""
        began = time.monotonic()
        while (given := self._current()) and (due := {key: given[key] for key in (state_id, NEXT) if key in given}):
            if any(order.get("kill") for order in due.values()):
                return False
            for key, order in due.items():
                if "duration" in order and time.monotonic() - began >= order["duration"]:
                    self._forget(key)
            time.sleep(_POLL_S)
        return True

    def close(self) -> None:
        if self._jid in self._stored.read():
            self._forget()

    def _current(self) -> dict[str, Data]:
        known = self._host.recent(Pauses, _FRESH_S)
        if self._jid not in known:
            known[self._jid] = self._stored.read().get(self._jid, {})
        return dict(known[self._jid])

    def _forget(self, key: str | None = None) -> None:
        with self._host.using(files=Files()), self._stored.editing() as by_job:  # this is not for the journal
            if key is None:
                by_job.pop(self._jid, None)
            else:
                by_job.get(self._jid, {}).pop(key, None)
