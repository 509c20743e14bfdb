"""What the two daemons share: their log, their lock, their local socket, and a clean end."""

from __future__ import annotations

import asyncio
import logging
import marshal
import os
import signal
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from natron.config import Options
from natron.errors import Error, as_error
from natron.host.log_file import level_number, open_handler
from natron.host.secrets import Secrets
from natron.report import printable
from natron.util import ipc
from natron.util.locks import try_lock as try_lock

if sys.platform == "win32":
    from natron.util.loopback import start_server
else:
    from asyncio import start_unix_server as start_server

log = logging.getLogger("natron")
T = TypeVar("T")
Emit = Callable[[object], None]
Answer = Callable[[str, dict[str, Any], Emit], Awaitable[object]]
seen_secrets = Secrets()  # of every pillar that has passed through this daemon, earlier values too
_tasks: set[asyncio.Task[object]] = set()


def start_log(options: Options, level: str | None) -> None:
    """`level` is that of the command line."""
    seen_secrets.add(options.get("__secrets__"))
    level = level or options.log_level or "info"
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    handlers[0].setLevel(level_number(level))
    if options.log_file:
        handlers.append(open_handler(options.log_file))
        handlers[1].setLevel(level_number(options.log_level_logfile or level))
    for handler in handlers:
        handler.setFormatter(_Printable("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    log.setLevel(min(handler.level for handler in handlers))


def run(main: Coroutine[object, None, None], warnings: Iterable[Error] = ()) -> None:
    """Run until SIGTERM or Ctrl-C."""
    for warning in warnings:
        log.warning("%s", warning.describe("warning").replace("\nhint:", ";"))
    with suppress(ImportError, ValueError, OSError):
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 17), most))

    async def until_stopped() -> None:
        task, loop = asyncio.ensure_future(main), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            if sys.platform == "win32":
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
            else:
                loop.add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task
        log.info("stopped")

    asyncio.run(until_stopped())


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(seen_secrets.hide(super().format(record)))  # it may quote what a peer sent


def spawn(work: Coroutine[object, None, T]) -> asyncio.Task[T]:
    """Run in the background. A failure is logged, and ends nothing else."""

    def ended(task: asyncio.Task[T]) -> None:
        _tasks.discard(task)
        if not task.cancelled() and (exception := task.exception()):
            log.warning("%s", as_error(exception).message, exc_info=None if isinstance(exception, Error) else exception)

    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(ended)
    return task


async def wait(event: asyncio.Event, seconds: float) -> bool:
    """Wait for the event for at most so long, and tell whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def claim_folder(folder: str, daemon: str) -> int:
    if (lock := try_lock(os.path.join(folder, "lock"))) is None:
        raise Error(f"a {daemon} is already running in {folder}", hint="give each its own `natron_home`")
    return lock


class _Caller:
    def __init__(self, writer: asyncio.StreamWriter, encode: Callable[[Any], bytes]) -> None:
        self.writer, self._encode = writer, encode

    def __call__(self, item: object) -> None:
        self.send({"item": item})

    def send(self, reply: dict[str, object]) -> None:
        if not self.writer.is_closing():
            self.writer.write(self._encode(reply))


async def drained(emit: Emit) -> None:
    """Wait for a caller that reads slowly, so that a stream without end cannot fill the memory."""
    if isinstance(emit, _Caller):
        await emit.writer.drain()


async def respond(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    encode: Callable[[Any], bytes],
    answer: Callable[[Emit], Awaitable[object]],
) -> None:
    """Send the items and the end of an answer. One whose caller hangs up is cancelled."""

    async def send() -> None:
        caller = _Caller(writer, encode)
        try:
            caller.send({"done": await answer(caller)})
        except Exception as exception:
            if not isinstance(exception, (Error, ConnectionError)):
                log.exception("a request failed")
            caller.send(ipc.failure(as_error(exception)))

    sending = spawn(send())
    try:
        await reader.read(1)
    finally:
        sending.cancel()


@asynccontextmanager
async def listening(folder: str, answer: Answer) -> AsyncIterator[None]:
    """Answer the requests of `ipc.Client`. Its `operator`, if it has one, is among the fields."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def checked(emit: Emit) -> object:
            # The folder is private already; where the kernel names the caller, that is checked as well.
            if sys.platform == "linux" and peer_uid(writer.get_extra_info("socket")) not in (0, os.geteuid()):
                raise Error("only root and the daemon's own user may talk to it")
            operator = {"operator": request["operator"]} if request.get("operator") else {}
            return await answer(request["kind"], {**request["fields"], **operator}, emit)

        with suppress(OSError, EOFError, ValueError, asyncio.CancelledError):
            size = int.from_bytes(await reader.readexactly(ipc.HEAD), "big")
            request = marshal.loads(await reader.readexactly(size))
            await respond(reader, writer, ipc.frame, checked)
        writer.close()

    path = ipc.socket_path(folder)
    try:
        server = await start_server(serve, path, backlog=1024)
    except OSError as error:
        raise Error(f"cannot listen at {path}: {error}", hint="choose a shorter `natron_home`") from None
    try:
        yield
    finally:
        server.close()
        with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that a caller is reading
            os.unlink(path)


def peer_uid(connection: socket.socket) -> int:
    """Return the user at the other end of a Unix socket, as Linux tells it."""
    return int(struct.unpack("3I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


class Watchers(dict[str, list[T]]):
    """Callbacks by job ID. A job that nobody watches has no entry."""

    def add(self, jid: str, watcher: T) -> None:
        self.setdefault(jid, []).append(watcher)

    def remove(self, jid: str, watcher: T) -> None:
        self[jid].remove(watcher)
        if not self[jid]:
            del self[jid]
