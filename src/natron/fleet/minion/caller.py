"""Give `natron call` a master: through the running daemon, or else over a connection of its own."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from natron.config import Options
from natron.errors import Error
from natron.fleet import require_libraries
from natron.host import Host
from natron.host.link import Call, Hello
from natron.remote import portable
from natron.remote.session import RemoteSession
from natron.util import ipc
from natron.util.data import Data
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


def report_run(host: Host, jid: str, call: Call, value: Data, retcode: int) -> None:
    """Tell the master of a state run, or it would take a host that has failed for healthy."""
    assert host.master
    host.secrets.learn_typed([call])
    own = dict(zip(("fun", "arg", "kwarg"), host.secrets.hide_within(call)))
    try:
        host.master.ask("ran", jid=jid, own=own, value=value, retcode=retcode)
    except Error as error:
        host.warn(f"the master has no record of this run: {error.message}")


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
