"""Configure nats-server, and supervise the one that a lone master runs."""

from __future__ import annotations

import asyncio
import ipaddress
import json
import math
import os
import re
import shutil
import signal
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from natron.config.master import MasterOptions
from natron.errors import Error, as_error
from natron.fleet import stored
from natron.fleet.bus import HEARTBEAT_S, Down, StoreDown, addresses
from natron.fleet.daemon import log, spawn, try_lock
from natron.fleet.master.identity import Identity
from natron.fleet.master.nats.accounts import NAMES, Accounts
from natron.fleet.master.storage.store import RECORDS

CONFIGURATION = "nats-server.conf"
ROUTE_PORT_OFFSET = 2  # 4506 is Salt's
_UNLIMITED = 1 << 50  # by default the store may fill 3/4 of what is free at a start, so a restart could find it too big
_RESERVE = 4 << 20  # bytes of the disk that are left free, since a write that fails disables the store
_BROKEN_S, _HUNG_S = 2, 30  # for which its store may refuse, or be silent
_RESTART_S = 15
_INSTALL = "install it, with `apt install nats-server` or `brew install nats-server`, or name it in `nats_server`"


def write_configuration(
    folder: str, identity: Identity, listen: str, *, node: str = "", peers: Sequence[str] = (), syncs: bool = False
) -> None:
    """Write a broker's files, to be run in `folder`. `peers` are all nodes of its cluster, and `node` is this one."""
    accounts = Accounts(identity)
    certificate, key = identity.certify([_host(node)] if peers else [])
    tls = {"cert_file": "broker.crt", "key_file": "broker.key", "timeout": 10}
    settings: dict[str, object] = {
        "listen": listen,
        "server_name": re.sub(r"\W", "_", node) if peers else "natron",
        "max_connections": 1 << 20,
        "ping_interval": f"{HEARTBEAT_S:.0f}s",
        "authorization": {"timeout": 10},
        "tls": tls,
        "jetstream": {
            "store_dir": "store",
            "max_file_store": _UNLIMITED,
            **({"sync_interval": "always"} if syncs else {}),
        },
        "operator": accounts.operator_token(),
        "system_account": accounts.ids["system"],
        "resolver": {"type": "full", "dir": "accounts", "interval": "2s"},
        "resolver_preload": {accounts.ids[name]: accounts.account_token(name) for name in NAMES},
    }
    if peers:
        routes = [f"nats-route://{_route(peer)}" for peer in peers]
        cluster = {"name": "natron", "listen": _route(listen), "routes": routes, "no_advertise": True}
        settings["cluster"] = {**cluster, "tls": {**tls, "ca_file": "authority.crt"}}
    files = {"broker.crt": certificate, "broker.key": key, "authority.crt": identity.authority.encode()}
    for name, data in {**files, CONFIGURATION: json.dumps(settings, indent=2)[1:-1].encode()}.items():
        stored.write_bytes(os.path.join(folder, name), data)


def find_program(options: MasterOptions) -> str | None:
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/sbin", "/usr/sbin"])
    program = shutil.which(options.nats_server or "nats-server", path=path)
    return program and os.path.abspath(program)


async def can_sync(program: str) -> bool:
    """Tell whether this nats-server can sync each write to the disk."""
    process = await asyncio.create_subprocess_exec(program, "--version", stdout=asyncio.subprocess.PIPE)
    return tuple(map(int, re.findall(rb"\d+", (await process.communicate())[0])[:2])) >= (2, 10)


def listen_address(address: str) -> str:
    """Return where a node listens. A machine's own name often stands for a loopback address there, as on Debian."""
    try:
        ipaddress.ip_address(_host(address))
    except ValueError:
        return address if _host(address) == "localhost" else f"0.0.0.0:{address.rpartition(':')[2]}"
    return address


def _host(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")


def _route(address: str) -> str:
    host, _, port = address.rpartition(":")
    return f"{host}:{int(port) + ROUTE_PORT_OFFSET}"


class Broker:
    """It holds a lock while it runs, so a master that was killed finds it again and does not disturb the minions."""

    def __init__(self, folder: str, identity: Identity, options: MasterOptions) -> None:
        self._folder = folder
        self._identity = identity
        (self._listen,) = addresses(options.interface or "0.0.0.0", options.publish_port)
        self.address = self._listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")
        if not (program := find_program(options)):
            raise Error("the master needs the program nats-server", hint=_INSTALL)
        self._program = program
        self._syncs = False
        self._syncer = ThreadPoolExecutor(1)  # its own, as the usual threads may all be waiting for git
        self._next_syncs: dict[str, Future[None]] = {}  # by stream
        self._streams = os.path.join(folder, "store", "jetstream", Accounts(identity).ids["store"], "streams")
        self._is_full = self._has_been_full = False
        self._restarted = -math.inf

    async def supervise(self) -> None:
        self._syncs = await can_sync(self._program)
        write_configuration(self._folder, self._identity, self._listen, syncs=self._syncs)
        has_run = False
        try:
            while True:
                if (lock := try_lock(self._path("lock"))) is None:
                    has_run = True
                    await asyncio.sleep(0.5)
                    continue
                if has_run and not self._has_room():
                    os.close(lock)
                    await asyncio.sleep(0.5)
                    continue
                process = await self._start(lock)
                with suppress(TimeoutError):
                    async with asyncio.timeout(2):
                        await process.wait()
                    if not has_run and process.returncode == 1:
                        raise Error(f"nats-server did not start: {self._last_logged()}")
                has_run = True
                status = await process.wait()
                log.error("nats-server ended with the status %s, and is started again: %s", status, self._last_logged())
                await asyncio.sleep(0.5)
        finally:
            await self._stop()

    def require_room(self) -> None:
        if not self._has_room():
            raise Down(f"the master's disk is full, so nothing can be stored in {self._folder}", hint="free some space")

    def store_has_failed(self, error: Down, seconds: float) -> None:
        """After a write has failed, as on a full disk, nats-server refuses or hangs until it is started again."""
        limit = _BROKEN_S if self._has_been_full or isinstance(error, StoreDown) else _HUNG_S
        if min(seconds, time.monotonic() - self._restarted - _RESTART_S) > limit and self._has_room():
            self._restarted, self._has_been_full = time.monotonic(), False
            log.error("nats-server is restarted, as %s; its log is %s", error.message, self._path("log"))
            spawn(self._stop(grace=_BROKEN_S))

    async def sync(self, stream: str = "") -> None:
        """Do for an older nats-server what it cannot. It has written a message to its file before it answers."""
        if self._syncs:
            return
        shared = self._next_syncs.get(stream)  # by all who come before it begins
        if not shared or shared.running() or shared.done():
            work = partial(self._sync_stream, stream) if stream else self._sync_all
            shared = self._next_syncs[stream] = self._syncer.submit(work)
        try:
            await asyncio.shield(asyncio.wrap_future(shared))
        except OSError as error:
            raise Down(f"the store cannot be put on the disk: {as_error(error).message}") from None

    def _sync_stream(self, stream: str) -> None:
        folder = os.path.join(self._streams, stream, "msgs")
        blocks = sorted(int(name[:-4]) for name in os.listdir(folder) if re.fullmatch(r"\d+\.blk", name))
        # A new record replaces an old one, whose block is then written anew. Elsewhere only the last blocks grow.
        _sync([*(f"{folder}/{number}.blk" for number in (blocks if stream == RECORDS else blocks[-2:])), folder])

    def _sync_all(self) -> None:
        for folder, _, names in os.walk(self._folder):
            _sync([*(os.path.join(folder, name) for name in names if name.startswith("meta.")), folder])

    def _has_room(self) -> bool:
        was_full, self._is_full = self._is_full, shutil.disk_usage(self._folder).free < _RESERVE
        if self._is_full and not was_full:
            self._has_been_full = True
            log.error("the disk of %s is full; nothing is stored, and no job runs, until there is space", self._folder)
        elif was_full and not self._is_full:
            log.info("the disk of %s has space again", self._folder)
        return not self._is_full

    async def _start(self, lock: int) -> asyncio.subprocess.Process:
        try:
            argv = [self._program, "-c", CONFIGURATION, "--log", "log", "--log_size_limit", str(10 << 20)]
            with open(self._path("start.log"), "wb") as early:
                process = await asyncio.create_subprocess_exec(
                    *argv, cwd=self._folder, pass_fds=[lock], start_new_session=True, stdout=early, stderr=early
                )
            os.ftruncate(lock, 0)
            os.write(lock, str(process.pid).encode())
            return process
        finally:
            os.close(lock)

    async def _stop(self, grace: int = 15) -> None:
        """End the broker that runs now, and not one that is started in its place."""
        holder = self._holder()
        for attempt in range(400):
            if not holder or self._holder() != holder:
                return
            if attempt in (0, grace * 20):
                with suppress(ProcessLookupError):
                    os.kill(holder, signal.SIGKILL if attempt else signal.SIGINT)
            await asyncio.sleep(0.05)

    def _holder(self) -> int | None:
        if (lock := try_lock(self._path("lock"))) is not None:
            os.close(lock)
            return None
        with open(self._path("lock")) as holder:
            return int(holder.read() or 0)

    def _last_logged(self) -> str:
        for name in ("start.log", "log"):
            with suppress(OSError), open(self._path(name), errors="replace") as stream:
                if lines := stream.read().splitlines():
                    return next((line for line in reversed(lines[-20:]) if "[FTL]" in line), lines[-1])
        return "it said nothing"

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)


def _sync(paths: Sequence[str]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # a block goes once all its messages have
            stored.sync(path)
