"""A master's connection to one account of the broker, made again whenever it is lost."""

from __future__ import annotations

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from natron.fleet.bus import Connection, Down
from natron.fleet.daemon import log, wait

_RETRY_S = 0.1
_HEARTBEAT_S = 5


class AccountConnection:
    def __init__(
        self, name: str, servers: Sequence[str], tls: ssl.SSLContext, token: Callable[[], str], key: Ed25519PrivateKey
    ) -> None:
        self._name = name
        self._open: Callable[[], Awaitable[Connection]] = lambda: Connection.open(servers, tls, token(), key)
        self._connection: Connection | None = None
        self._ready = asyncio.Event()
        self.on_connect: list[Callable[[Connection], Awaitable[None]]] = []  # where subscriptions are made
        self._since = 0.0

    def age(self) -> float:
        """Return for how many seconds the connection has been up."""
        return time.monotonic() - self._since if self._connection and not self._connection.lost.is_set() else 0

    async def connection(self, seconds: float = 5) -> Connection:
        if not (self._ready.is_set() or await wait(self._ready, seconds)) or not self._connection:
            raise Down("the broker cannot be reached")
        return self._connection

    async def keep(self) -> None:
        failures = 0
        while True:
            try:
                connection = await self._open()
                try:
                    for prepare in self.on_connect:
                        await prepare(connection)
                    await connection.flush()
                    self._connection, self._since, failures = connection, time.monotonic(), 0
                    self._ready.set()
                    await connection.hold(_HEARTBEAT_S)
                finally:
                    self._ready.clear()
                    connection.close()
                log.warning("lost the broker's %s account", self._name)
            except Down as error:
                failures += 1
                if failures % 60 == 30:
                    log.warning("%s", error.message)
            await asyncio.sleep(_RETRY_S if failures < 30 else 1)
