"""A form that is sent twice, as by a double click, is acted on once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable

_REPEAT_S = 2


class Once:
    def __init__(self) -> None:
        self._latest: dict[str, tuple[Hashable, float, asyncio.Future[str]]] = {}  # by user

    async def __call__(self, user: str, form: Hashable, act: Callable[[], Awaitable[str]]) -> str:
        """Return what `act` returns, or has just returned for the same form."""
        earlier, at, acting = self._latest.get(user) or (None, 0.0, None)
        if not acting or earlier != form or (acting.done() and time.monotonic() - at > _REPEAT_S):
            acting = asyncio.ensure_future(act())
            self._latest[user] = form, time.monotonic(), acting
        return await asyncio.shield(acting)
