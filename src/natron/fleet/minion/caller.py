"""Give `natron call` a master: through the running daemon, or else over a connection of its own."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from natron.config import Options
from natron.fleet import require_libraries
from natron.host import Host
from natron.host.link import Hello
from natron.remote import portable
from natron.remote.session import RemoteSession
from natron.util import ipc
from natron.util.folders import private


def with_master(host: Host, seconds: float) -> Host:
    folder = private(host.folders.state, "minion")
    link: _ThroughDaemon | _OwnLink = _ThroughDaemon(folder, "minion")
    hello: Hello | None = None
    with suppress(ipc.Gone):
        hello = link.ask("hello_as", id=host.options.id, master=host.options.master, seconds=seconds)
    if hello is None:
        link = _OwnLink(host.options, folder, seconds)
        hello = link.ask("hello")
    remote = RemoteSession.open(host.options, host.folders, link, hello["briefing"])
    remote.master = link
    return remote


class _ThroughDaemon(ipc.Client):
    def ask(self, kind: str, /, **fields: object) -> Any:
        return super().ask(kind, **portable(fields))


class _OwnLink:
    def __init__(self, options: Options, folder: str, seconds: float) -> None:
        require_libraries()
        import asyncio

        from natron.fleet.minion.uplink import Uplink

        self._uplink = Uplink(options, folder)
        self._seconds = seconds
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._uplink.keep(), self._loop)

    def ask(self, kind: str, /, **fields: object) -> Any:
        import asyncio

        work = self._uplink.hello(self._seconds) if kind == "hello" else self._uplink.ask(kind, portable(fields))
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
