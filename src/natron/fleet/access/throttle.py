"""A limit on failed logins."""

from __future__ import annotations

import time
from collections import Counter, deque

WINDOW_S = 60


class Throttle:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._failures: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()

    def fail(self, key: str) -> None:
        self._failures.append((time.monotonic(), key))
        self._counts[key] += 1

    def is_spent(self, key: str) -> bool:
        while self._failures and self._failures[0][0] < time.monotonic() - WINDOW_S:
            self._counts -= Counter([self._failures.popleft()[1]])
        return self._counts[key] >= self._limit
