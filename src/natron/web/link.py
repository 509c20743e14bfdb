"""Ask the master over its socket, as `fleet.client` does, without blocking."""

from __future__ import annotations

import asyncio
import marshal
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal, Unpack, overload

from natron.errors import Error
from natron.fleet.client import DeliverFields, SubmitFields
from natron.host.link import RunnerReply
from natron.util import ipc
from natron.util.data import Data

Page = Literal[
    "tally", "fleet_page", "host_page", "jobs_page", "job_page", "keys_page", "rollouts_page", "rollout_page"
]


class Link:
    def __init__(self, folder: str) -> None:
        self._path = ipc.socket_path(folder)

    @overload
    async def ask(
        self, what: Literal["resolve"], /, *, target: str, kind: str, delimiter: str, subset: int
    ) -> list[str]: ...
    @overload
    async def ask(self, what: Literal["submit"], /, *, minions: list[str], **job: Unpack[SubmitFields]) -> str: ...
    @overload
    async def ask(
        self, what: Literal["deliver"], /, *, jid: str, minions: list[str], **how: Unpack[DeliverFields]
    ) -> None: ...
    @overload
    async def ask(
        self, what: Literal["run", "wheel"], /, *, user: str, detached: bool, through_api: bool, **call: Data
    ) -> RunnerReply: ...
    @overload
    async def ask(
        self, what: Literal["move_keys"], /, *, shown: dict[str, dict[str, str]], state: str, preserve: bool
    ) -> None: ...
    @overload
    async def ask(self, what: Literal["secrets_in"], /, *, data: Data, minions: list[str]) -> list[str]: ...
    @overload
    async def ask(self, what: Literal["fire"], /, *, tag: str, data: Data) -> bool: ...
    @overload
    async def ask(self, what: Literal["position"], /) -> int: ...
    @overload
    async def ask(self, what: Literal["add_token"], /, *, digest: str, user: str, expires: float) -> None: ...
    @overload
    async def ask(self, what: Literal["token_holder", "drop_token"], /, *, digest: str) -> str | None: ...
    @overload
    async def ask(self, what: Page, /, **query: str | int) -> dict[str, Data]: ...
    async def ask(self, kind: str, /, **fields: object) -> object:
        async for reply in self._replies(kind, fields):
            done = reply.get("done")
        return done

    async def stream(self, kind: str, /, **fields: object) -> AsyncGenerator[Any]:
        async with aclosing(self._replies(kind, fields)) as replies:
            async for reply in replies:
                if "item" in reply:
                    yield reply["item"]

    async def _replies(self, kind: str, fields: dict[str, object]) -> AsyncGenerator[dict[str, Any]]:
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
