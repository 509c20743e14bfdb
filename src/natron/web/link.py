"""The master's socket, as `frames.Client` uses it, for one who must not block."""

from __future__ import annotations

import asyncio
import marshal
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from natron.errors import Error
from natron.util import ipc


class Link:
    def __init__(self, folder: str) -> None:
        self._path = ipc.socket_path(folder)

    async def ask(self, kind: str, /, **fields: Any) -> Any:
        async for reply in self._replies(kind, fields):
            done = reply.get("done")
        return done

    async def stream(self, kind: str, /, **fields: Any) -> AsyncGenerator[Any]:
        async with aclosing(self._replies(kind, fields)) as replies:
            async for reply in replies:
                if "item" in reply:
                    yield reply["item"]

    async def _replies(self, kind: str, fields: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        try:
            reader, writer = await asyncio.open_unix_connection(self._path)
        except OSError:
            raise ipc.Gone("the master is not running, or runs as another user") from None
        try:
            writer.write(ipc.frame({"kind": kind, "fields": fields}))
            reply: dict[str, Any] = {}
            while "done" not in reply:
                size = int.from_bytes(await reader.readexactly(ipc.HEAD), "big")
                if "error" in (reply := marshal.loads(await reader.readexactly(size))):
                    raise (ipc.Unavailable if reply["passing"] else Error)(reply["error"], hint=reply["hint"])
                yield reply
        except (OSError, EOFError):
            raise ipc.Gone("the master went away") from None
        finally:
            writer.close()
