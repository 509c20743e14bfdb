"""One device behind a proxy. Its work runs in threads, so that all of it shares the connection that `init` has made."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import copy_context
from functools import partial

from natron.compat.calls import Guarded
from natron.compat.dunders import Callables
from natron.config.minion import ProxyOptions
from natron.errors import Error, as_error
from natron.fleet.daemon import log, spawn
from natron.fleet.minion.proxy.session import CONTROL, DeviceSession, Shared
from natron.fleet.minion.worker import Started, Workers
from natron.host.files import Blob
from natron.host.link import Briefing
from natron.host.secrets import Secrets
from natron.schedule.stored import section
from natron.util.data import Data
from natron.util.folders import Folders

BUSY_S = 120  # how long a call waits for the one before it
SHUTDOWN_S = 10


class Device(Workers):
    options: ProxyOptions

    def __init__(self, options: ProxyOptions, folders: Folders, on_ids: Callable[[list[str]], object]) -> None:
        super().__init__(options, folders)
        self._on_ids = on_ids
        self._shared = Shared(Callables(self._find, self._names), self._ping)
        self._secrets = Secrets()
        self._home: DeviceSession | None = None  # the host that has loaded the proxy module
        self._version: object = None  # of its settings and its code
        self._fault = Error("the device's pillar has not been read")
        self._turn = threading.RLock()  # few drivers can take two calls at once
        self._is_open = self._has_facts = self._has_ended = False
        self._stays_open = options.proxy_always_alive

    def open_host(self, briefing: Briefing | None = None, **more: object) -> DeviceSession:
        if not self._home:
            with suppress(Error):  # it is told when the device is called
                self._load()
        return self._session(briefing, more)

    def start(self, work: Callable[[], object], keep: int | None = None) -> Started:
        def run() -> None:
            try:
                with self._logging_errors():
                    work()
                if not self._stays_open:
                    with self._logging_errors():
                        self._disconnect()
            finally:
                if kept:
                    os.close(kept)
                with suppress(RuntimeError):  # the loop has ended
                    loop.call_soon_threadsafe(ended.set)

        loop, ended, kept = asyncio.get_running_loop(), asyncio.Event(), keep and os.dup(keep)
        try:
            threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
        except RuntimeError as error:
            if kept:
                os.close(kept)
            raise OSError(str(error)) from None
        return Started(os.getpid(), spawn(ended.wait()))

    def prepare(self) -> None:
        with self._logging_errors():
            self._load()
            self._collect_facts()

    @asynccontextmanager
    async def kept_alive(self) -> AsyncIterator[None]:
        async def keep() -> None:
            while self._stays_open and self.options.proxy_keep_alive:
                await asyncio.sleep(60 * self.options.proxy_keep_alive_interval)
                await self.start(self._keep_alive).ended

        keeping = spawn(keep())
        try:
            yield
        finally:
            keeping.cancel()
            self._has_ended = True
            with suppress(TimeoutError):
                async with asyncio.timeout(SHUTDOWN_S):
                    await self.start(self._disconnect).ended

    def _session(self, briefing: Briefing | None, more: Mapping[str, object]) -> DeviceSession:
        settings = self._home.options["proxy"] if self._home else {}
        options = {**self.options, "__cli": "salt-proxy", "__automatic__": True, "proxy": settings, **more}
        host = DeviceSession.open(options, self.folders, self.link, briefing or self.link.ask("briefing"))
        host.master, host.shared = self.link, self._shared
        host.secrets.add(self._secrets.values())
        return host

    def _load(self) -> None:
        """Read the pillar. The connection is given up only if the device's settings or the tree's `_proxy` changed."""
        try:
            host = self._session(None, {})
            host.options["proxy"] = settings = {**section(self.options, "proxy"), **section(host.pillar, "proxy")}
            host.secrets.learn(settings)
            self._secrets = host.secrets
            if not isinstance(settings.get("proxytype"), str) or not isinstance(settings.get("ids", []), list):
                raise Error("the pillar needs `proxy`, with a `proxytype` and perhaps a list of `ids`")
        except Error as error:
            self._fault = error
            raise
        self._on_ids([str(name) for name in settings.get("ids", [])] if settings["proxytype"] == CONTROL else [])
        files = host.extensions.files("proxy")
        version = repr(settings), {name: Blob(path=file).digest() for name, file in files.items()}
        if version != self._version:
            host.extensions.names("proxy")  # which loads them, before any other thread can look
            with self._in_turn():
                if version != self._version:
                    self._disconnect()
                    self._home, self._version = host, version
        elif self._home:
            self._home.take_pillar(host)

    def _collect_facts(self) -> None:
        self._has_facts = False
        with self._connected() as home:
            facts: Data = {}
            initialized = self._own("initialized")
            if self.options.proxy_merge_grains_in_module and (not initialized or initialized()):
                if self._shared.facts and (refresh := self._own("grains_refresh")):
                    refresh()  # since grains() may answer from a cache
                facts = (grains() if (grains := self._own("grains")) else None) or {}
            if not isinstance(facts, Mapping):
                raise Error("grains() must return a mapping")
            self._shared.facts = {**facts, **home.extensions.grains({**home.grains, **facts})}
            home.reload(grains=True)
            self._has_facts = True

    def _keep_alive(self) -> None:
        if not self._home:
            return
        with self._in_turn():
            if self._is_open and not self._is_alive(self._home):
                log.warning("the connection to the device is lost, and is made anew")
                self._disconnect()
            self._connect(self._home)
        if not self._has_facts:
            self.link.ask("review")

    def _is_alive(self, home: DeviceSession) -> bool:
        with self._logging_errors():
            return not (alive := self._own("alive")) or bool(alive(home.extensions.options))
        return False

    def _connect(self, home: DeviceSession) -> None:
        proxytype = home.options["proxy"]["proxytype"]
        if self._is_open or proxytype == CONTROL:
            return
        if self._has_ended:
            raise Error("the proxy has let go of this device")
        if not (init := self._own("init")):
            why = home.extensions.why_absent("proxy", proxytype) or "natron has only those in the tree's _proxy"
            raise Error(f"there is no proxy module {proxytype} with init()", hint=why)
        self._is_open = True  # already, since init may call the module's other functions through `__proxy__`
        try:
            init(home.extensions.options)
        except Error as error:
            self._is_open = False
            raise Error(f"cannot connect to the device: {error.message}", where=error.where) from None

    def _disconnect(self) -> None:
        with self._in_turn(), self._logging_errors():
            try:
                if self._is_open and self._home and (shutdown := self._own("shutdown")):
                    shutdown(self._home.extensions.options)
            finally:
                self._is_open = False

    def _ping(self) -> Data:
        with self._connected():
            return ping() if (ping := self._own("ping")) else True

    def _find(self, dotted: str) -> Callable[..., Data] | None:
        """A module that has not loaded seems to have every function, so that a call can say what is wrong."""
        is_absent = self._own("init") and self._home and not self._home.extension("proxy", dotted)
        return None if is_absent else partial(self._call, dotted)

    def _names(self) -> list[str]:
        return self._home.extensions.names("proxy") if self._home else []

    def _call(self, dotted: str, /, *args: Data, **keywords: Data) -> Data:
        with self._connected() as home:
            function = home.extension("proxy", dotted)
            if not isinstance(function, Guarded):
                raise Error(f"the proxy module has no function {dotted}")
            return function.unguarded(*args, **keywords)  # between the tree's modules, an exception keeps its type

    def _own(self, name: str) -> Callable[..., Data] | None:
        home = self._home
        return home.extension("proxy", f"{home.options['proxy']['proxytype']}.{name}") if home else None

    @contextmanager
    def _connected(self) -> Iterator[DeviceSession]:
        with self._in_turn():
            if not self._home:
                raise Error(self._fault.message, hint=self._fault.hint)
            self._connect(self._home)
            yield self._home

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=BUSY_S):
            raise Error(f"the device has been busy with another call for {BUSY_S} seconds")
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as exception:
            log.error("%s", self._secrets.hide(as_error(exception).describe()))
