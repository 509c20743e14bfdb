"""Ask the master over its socket, as `fleet.client` does, without blocking."""

from __future__ import annotations

import asyncio
import marshal
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal, overload

from natron.util import ipc
from natron.util.data import Data


class Link:
    def __init__(self, folder: str) -> None:
        self._path = ipc.socket_path(folder)
        self._open: set[asyncio.StreamWriter] = set()

    def hang_up(self) -> None:
        """End the requests that still wait, as if the master had gone."""
        for writer in self._open:
            writer.transport.abort()

    @overload
    async def ask(self, what: Literal["resolve"], /, *, target: str, kind: str) -> list[str]: ...
    @overload
    async def ask(self, what: Literal["fire"], /, *, tag: str, data: Data) -> bool: ...
    @overload
    async def ask(self, what: Literal["position"], /) -> int: ...
    @overload
    async def ask(self, what: Literal["note"], /, *, action: str, user: str | None, address: str, tag: str) -> None: ...
    @overload
    async def ask(self, what: Literal["tally", "as_user", "show_to"], /, **fields: Data) -> Any: ...
    async def ask(self, kind: str, /, **fields: object) -> object:
        async for reply in self.replies(kind, fields):
            done = reply.get("done")
        return done

    async def stream(self, kind: str, /, **fields: object) -> AsyncGenerator[Any]:
        async with aclosing(self.replies(kind, fields)) as replies:
            async for reply in replies:
                if "item" in reply:
                    yield reply["item"]

    async def replies(self, kind: str, fields: dict[str, object]) -> AsyncGenerator[dict[str, Any]]:
        try:
            reader, writer = await asyncio.open_unix_connection(self._path)
        except OSError:
            raise ipc.Gone("the master behind this API is not running", hint="start `natron master` there") from None
        self._open.add(writer)
        try:
            writer.write(ipc.frame({"kind": kind, "fields": fields}))
            reply: dict[str, Any] = {}
            while "done" not in reply:
                size = int.from_bytes(await reader.readexactly(ipc.HEAD), "big")
                if "error" in (reply := marshal.loads(await reader.readexactly(size))):
                    raise ipc.raised(reply)
                yield reply
        except (OSError, EOFError):
            raise ipc.Gone("the master went away") from None
        finally:
            self._open.remove(writer)
            writer.close()
