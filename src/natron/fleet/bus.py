"""Connect to the broker. The owner makes a new connection when one is lost, so that the delay is ours to choose."""

from __future__ import annotations

import asyncio
import base64
import logging
import random
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

import nats.errors
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from nats.aio.client import Client
from nats.aio.msg import Msg

from natron.errors import Error
from natron.fleet import DEFAULT_PORT
from natron.fleet.daemon import log, spawn, wait
from natron.util.ipc import Unavailable

BROKER_NAME = "broker.natron"  # in every broker's certificate, so that no address needs to be
T = TypeVar("T")
HEARTBEAT_S = 20.0
_CONNECT_S = 10
_GRACE_S = 1  # an answer may lie unread, if this process was the slow one
_BACKLOG = 50_000  # messages of one subscription; more are dropped, and their senders try again

logging.getLogger("asyncio").setLevel(logging.ERROR)  # it warns of the way that nats-py closes TLS


class Down(Unavailable):
    """The broker cannot be reached, or does not answer."""


class Refused(Down):
    """The broker does not take these credentials."""


class StoreDown(Down):
    """The broker is there, and its store refuses, or does not run."""


class Untrusted(Down):
    """The broker's certificate is not from the fleet's CA."""


@cache
def trust(authority: str | None) -> ssl.SSLContext:
    """Return TLS 1.3 that accepts only this CA or, for a first contact, anyone."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    if authority:
        context.load_verify_locations(cadata=authority)
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def addresses(hosts: object, port: object = None) -> list[str]:
    """Return `host:port` for each of one or several hosts."""
    found = []
    for host in map(str, hosts if isinstance(hosts, list) else [hosts]):
        named = f"[{host}]" if host.count(":") > 1 and "[" not in host else host
        found.append(named if ":" in named.rpartition("]")[2] else f"{named}:{port or DEFAULT_PORT}")
    return found


class Connection:
    def __init__(self) -> None:
        self._client = Client()
        self.lost = asyncio.Event()

    @classmethod
    async def open(cls, servers: Sequence[str], tls: ssl.SSLContext, token: str, key: Ed25519PrivateKey) -> Connection:
        failure = Down("no broker is configured")
        for server in random.sample(list(servers), len(servers)):
            connection = cls()
            try:
                await _cancellable(connection._connect(server, tls, token, key))
            except (OSError, nats.errors.Error, ValueError) as error:
                connection.close()
                refused = "authorization violation" in str(error).lower()
                kind = Untrusted if isinstance(error, ssl.SSLCertVerificationError) else Refused if refused else Down
                failure = kind(f"the broker at {server}: {str(error) or 'no answer'}")
            else:
                return connection
        raise failure

    async def _connect(self, server: str, tls: ssl.SSLContext, token: str, key: Ed25519PrivateKey) -> None:
        async def closed() -> None:
            self.lost.set()

        async def failed(error: Exception) -> None:
            if connecting:  # or nats-py would try this one server for two minutes, and with no jitter
                raise error
            log.debug("the broker at %s: %r", server, error)

        connecting = True
        await self._client.connect(
            f"tls://{server}",  # this scheme makes the client insist on TLS
            tls=tls,
            tls_hostname=BROKER_NAME,
            user_jwt_cb=token.encode,
            signature_cb=lambda nonce: base64.b64encode(key.sign(nonce.encode())),
            allow_reconnect=False,
            connect_timeout=_CONNECT_S,
            ping_interval=1 << 30,  # `hold` does that
            closed_cb=closed,
            error_cb=failed,
        )
        connecting = False

    @property
    def version(self) -> tuple[int, int]:
        found = self._client.connected_server_version
        return found.major, found.minor

    async def hold(self, heartbeat: float = HEARTBEAT_S) -> None:
        """Return when the connection is lost, or has gone silent."""
        try:
            while not await wait(self.lost, heartbeat) and await self._is_alive(heartbeat):
                pass
        finally:
            self.close()

    async def _is_alive(self, seconds: float) -> bool:
        """To drop a link that is only busy would lose what is queued on it, and add to the load."""
        heard = self._client.stats["in_msgs"]
        for limit in (seconds, _GRACE_S):
            with suppress(Down):
                await self.flush(limit)
                return True
        return self._client.stats["in_msgs"] > heard  # the answer waits behind these

    def close(self) -> None:
        async def quietly() -> None:
            with suppress(Exception):
                await self._client.close()

        self.lost.set()
        spawn(quietly())  # on a silent link, saying goodbye takes long

    async def listen(self, subject: str, take: Callable[[str, bytes, dict[str, str]], Awaitable[None]]) -> None:
        """Pass on each message's subject, data and headers, and never the reply subject that its sender chose."""

        async def deliver(message: Msg) -> None:
            try:
                await take(message.subject, message.data, message.headers or {})
            except Error as error:
                log.debug("dropped a message on %s: %s", message.subject, error.message)
            except Exception:
                log.exception("failed on a message on %s", message.subject)

        pattern, _, queue = subject.partition(" ")
        await _or_down(self._client.subscribe(pattern, queue, cb=deliver, pending_msgs_limit=_BACKLOG))

    async def publish(self, subject: str, data: bytes = b"", *, if_nobody: str = "") -> None:
        """`if_nobody`: a subject of ours, where the broker says at once if no one listens."""
        await _or_down(self._client.publish(subject, data, reply=if_nobody))

    async def request(
        self, subject: str, data: bytes, headers: dict[str, str] | None = None, seconds: float = 3
    ) -> bytes:
        """Ask the broker itself."""
        reply: Msg = await _or_down(self._client.request(subject, data, timeout=seconds, headers=headers))
        return reply.data

    async def flush(self, seconds: float = _CONNECT_S) -> None:
        await _or_down(self._client.flush(seconds))  # type: ignore[arg-type]


async def _or_down(work: Awaitable[T]) -> T:
    try:
        return await _cancellable(work)
    except nats.errors.NoRespondersError:
        raise StoreDown("the broker's store does not run") from None
    except (OSError, nats.errors.Error) as error:
        raise Down(f"the broker does not answer ({str(error) or 'timeout'})") from None


async def _cancellable(work: Awaitable[T]) -> T:
    """nats-py swallows a cancellation that comes together with its answer, and so a daemon would miss its stop."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        return await work
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError
