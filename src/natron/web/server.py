"""The process that serves the API."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import client, master_user
from natron.fleet.daemon import log
from natron.util.folders import is_root, own_folders, private
from natron.web import app, events, settings, tls
from natron.web.auth import Auth
from natron.web.link import Link

HEADERS_S = 10
_GRACE_S = events.RECHECK_S + 1  # for requests at a stop


async def serve(options: MasterOptions) -> None:
    """Serve until cancelled."""
    chosen = settings.read(options)
    http, folder = chosen.http, private(own_folders(options.natron_home).state, "api")
    for warning in settings.warnings(options, chosen):
        log.warning("%s", warning)
    if not is_root():
        log.warning("without root, PAM can check only this user's own password")
    context, authority = (None, b"") if http.disable_ssl else tls.context(http, folder, client.master_folder(options))
    listener = _listen(http.host, http.port)
    master_user.join(options)  # only now, since the key and the port may be root's
    auth = Auth(options, chosen, Link(client.master_folder(options)), authority)
    config = uvicorn.Config(
        app.build(auth),
        http=_WithHeaderTimeout,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=http.socket_queue_size,
        forwarded_allow_ips=http.trusted_proxies,
        ssl_context_factory=(lambda *_: context) if context else None,
        timeout_graceful_shutdown=_GRACE_S + 2,
    )
    server = _Server(config)
    host = f"[{http.host}]" if ":" in http.host else http.host
    log.info("serving at %s://%s:%d%s/", "https" if context else "http", host, http.port, http.root_prefix)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        auth.is_closing = server.should_exit = True
        await asyncio.wait([serving], timeout=_GRACE_S)
        auth.master.hang_up()  # or uvicorn would cancel them, with a traceback and no answer
        await serving


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise Error(f"cannot listen at {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer waits 40 ms for an ACK
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are `daemon.run`'s


class _WithHeaderTimeout(H11Protocol):
    """Hangs up on a client that is slow with its headers, which uvicorn would wait for without end."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._expect_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def _expect_request(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(HEADERS_S, self._hang_up_unless_past, self.cycle)

    def _hang_up_unless_past(self, request: object) -> None:
        if self.cycle is request:
            self.transport.close()
