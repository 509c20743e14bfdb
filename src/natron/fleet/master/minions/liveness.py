"""Find minions that are frozen or cut off. The broker does not ping a client while it has messages for it, so our own
probes would keep such a minion connected for ever. Minions therefore answer probes, each at most every 15 seconds."""

from __future__ import annotations

import time

SILENT_S = 40


class Liveness:
    def __init__(self) -> None:
        self._unanswered: dict[str, float] = {}  # by nkey: since when

    def probed(self, nkey: str) -> bool:
        """Note a probe, and tell whether the minion has left an earlier one unanswered for too long."""
        now = time.monotonic()
        return now - self._unanswered.setdefault(nkey, now) > SILENT_S

    def forget(self, nkey: str) -> None:
        """It has been heard from, or the broker knows that it is gone."""
        self._unanswered.pop(nkey, None)

    def forget_all(self) -> None:
        """Answers may have been lost on our side."""
        self._unanswered.clear()
