"""Report states to a distant operator as they finish."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from natron.host import Progress
from natron.host.link import JobEvent
from natron.util.data import Data

_QUIET_S = 0.2  # between reports of states that changed nothing


class Reporter(Progress):
    def __init__(self, send: Callable[[JobEvent], object], hide: Callable[[str], str]) -> None:
        self._send = send
        self._hide = hide
        self._done = self._total = 0
        self._reported = time.monotonic()

    def begin(self, total: int) -> None:
        self._done, self._total = 0, total

    def finish(self, tag: str, outcome: Mapping[str, Data]) -> None:
        self._done += 1
        changed = bool(outcome["changes"]) or outcome["result"] is None
        if changed or not outcome["result"] or time.monotonic() - self._reported > _QUIET_S:
            self._reported = time.monotonic()
            state = self._hide(outcome["__id__"]).partition("\n")[0][:200]
            counts: JobEvent = {"done": self._done, "total": self._total}
            self._send({"state": state, **counts, "result": outcome["result"], "changed": changed})
