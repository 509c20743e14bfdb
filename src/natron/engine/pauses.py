"""Pause or end a job's state run between two states."""

from __future__ import annotations

import time
from collections.abc import Callable

from natron.compile.nodes import Node
from natron.engine.run import Run
from natron.engine.stored import Stored
from natron.errors import Error
from natron.host import Host
from natron.host.files import Files
from natron.plan.result import Outcome, Result

NEXT = "__all__"  # stands for the ID of whichever state comes next
_POLL_S = 0.2


def orders(host: Host) -> Stored:
    """By job and state ID: `{}` to pause, with a `duration` for so long, or with `kill` to end."""
    return Stored(host, "pauses")


class PausableRun(Run):
    _is_killed = False

    def complete(self) -> dict[str, Outcome]:
        try:
            return super().complete()
        finally:
            if self._jid in orders(self._host).read():
                self._forget()

    def _step(self, node: Node, decide: Callable[[Node, bool], Result]) -> None:
        if self._stopped or self._is_killed or self._may_go_on(str(node.low["__id__"])):
            super()._step(node, decide)
            return
        ended = Result.failure(Error("state.soft_kill ended the run before this state"))
        super()._step(node, lambda node, dry_run: ended)
        self._stopped = self._is_killed = True  # as after a `failhard`, what has changed still gets its reactions

    def _may_go_on(self, state_id: str) -> bool:
        began = time.monotonic()
        while True:
            given = orders(self._host).read().get(self._jid, {})
            if not (due := {key: given[key] for key in (state_id, NEXT) if key in given}):
                return True
            if any(order.get("kill") for order in due.values()):
                return False
            for key, order in due.items():
                if "duration" in order and time.monotonic() - began >= order["duration"]:
                    self._forget(key)
            time.sleep(_POLL_S)

    def _forget(self, key: str | None = None) -> None:
        with self._host.using(files=Files()), orders(self._host).editing() as by_job:  # this is not for the journal
            if key is None:
                by_job.pop(self._jid, None)
            else:
                by_job.get(self._jid, {}).pop(key, None)
