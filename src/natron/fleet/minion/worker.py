"""Run a job in a process of its own. It outlives the daemon, so a state can restart its own minion and still return."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from natron.config import Options
from natron.config.minion import MinionOptions
from natron.errors import Error, as_error
from natron.fleet import wire
from natron.fleet.daemon import spawn, try_lock
from natron.fleet.minion.preload import preload
from natron.host.link import Briefing, JobEvent, Link
from natron.remote import portable
from natron.remote.progress import Reporter
from natron.remote.session import RemoteSession
from natron.report import is_state_function
from natron.runtime import Session
from natron.runtime import job as calling
from natron.util import ipc
from natron.util.data import Data
from natron.util.folders import Folders, private

_DAEMON_AWAY_S = 120


class DaemonLink:
    """Asks through the daemon, and waits for one that is restarting."""

    def __init__(self, daemon: ipc.Client) -> None:
        self._daemon = daemon

    def ask(self, kind: str, /, **fields: object) -> Any:
        deadline, request = time.monotonic() + _DAEMON_AWAY_S, wire.new_token()
        while True:
            try:
                return self._daemon.ask(kind, request=request, **portable(fields))
            except ipc.Gone:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)


class Started(NamedTuple):
    pid: int
    ended: Awaitable[object]


class Workers:
    """Where a minion's work is done, each piece in a process of its own."""

    def __init__(self, options: MinionOptions, folders: Folders) -> None:
        self.options, self.folders = options, folders
        self.folder = private(folders.state, "minion")
        self.daemon = ipc.Client(self.folder, "minion")
        self.link: Link = DaemonLink(self.daemon)
        self.is_alone = options.master_type == "disable"
        self.restrictions: Mapping[str, Data] = {}  # as last read from the pillar; until then, each job looks

    def open_host(self, briefing: Briefing | None = None, **more: object) -> Session:
        options = {**self.options, "__cli": "salt-minion", "__automatic__": True, **more}
        if self.is_alone:
            return Session(Options(options), self.folders)
        host = RemoteSession.open(options, self.folders, self.link, briefing or self.link.ask("briefing"))
        host.master = self.link
        return host

    def prepare(self) -> None:
        """Get ready, in a worker, for the pillar and the grains to be read."""

    def expect(self, job: wire.Job) -> None:
        """Get ready, in the daemon, for a job that is about to start."""
        if sys.platform != "win32":  # where a process inherits nothing
            preload(job)

    def start(self, work: Callable[[], object], keep: int | None = None) -> Started:
        """The descriptor `keep` stays open for as long as the work lasts. For Windows, `work` must pickle."""
        if sys.platform == "win32":
            from natron.fleet.minion.windows import processes

            return Started(*processes.start(work, keep))
        pid, ended = _fork(work, keep)
        return Started(pid, spawn(_reaped(pid, ended)))


def _fork(work: Callable[[], object], keep: int | None) -> tuple[int, int]:
    """Start `work` in a session of its own. Return its process ID, and a descriptor that is readable once it ends."""
    ended, alive = os.pipe()
    sys.stderr.flush()
    if pid := os.fork():
        os.close(alive)
        return pid, ended
    try:
        os.setsid()
        gc.freeze()  # the daemon's objects must never close descriptors whose numbers are in use again
        gc.set_threshold(100_000)  # a run makes many objects and few cycles
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.default_int_handler)
        kept = sorted({2, alive, keep or 2})
        for low, high in zip(kept, [*kept[1:], 1 << 17]):
            os.closerange(low + 1, high)  # above all the broker's socket, or a dead daemon would seem connected
        work()
    except Exception as exception:
        print(as_error(exception).describe(), file=sys.stderr)
    finally:
        os._exit(0)


async def _reaped(pid: int, ended: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(ended, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(ended)
        os.close(ended)
    os.waitpid(pid, 0)


@contextmanager
def slot(folder: str, count: int) -> Iterator[None]:
    """Wait until fewer than `count` jobs run, if that is a limit. Locks count those of an earlier daemon too."""
    held = None
    while count > 0 and held is None:
        locks = (try_lock(os.path.join(folder, f"slot-{number}")) for number in range(count))
        if (held := next((lock for lock in locks if lock is not None), None)) is None:
            time.sleep(0.1)
    try:
        yield
    finally:
        if held is not None:
            os.close(held)


def announce(host: Session) -> None:
    host.reload(grains=True)
    if host.master:
        host.master.ask("grains", grains=portable(host.grains))


def perform(job: wire.Job, host: Session, workers: Workers) -> wire.Return:
    def report(finished: JobEvent) -> None:
        with suppress(Error):
            workers.daemon.ask("note", jid=job.jid, finished=finished)

    if job.progress:
        host.progress = Reporter(report, host.secrets.hide)
    environment, grains_file = dict(os.environ), _grains_file(host)
    try:
        returns = [calling.call(host, *call) for call in job.calls]
    except KeyboardInterrupt:
        return wire.Return(job.jid, "The job was interrupted", 130)
    values = {name: returned.value for (name, _, _), returned in zip(job.calls, returns)}
    value = portable(values if len(returns) > 1 else values[job.calls[0][0]])
    retcode = next((returned.retcode for returned in returns if returned.retcode), 0)
    try:
        if changed := {name for name, _ in os.environ.items() ^ environment.items()}:
            workers.link.ask("environment", values={name: os.environ.get(name) for name in changed})
        if _grains_file(host) != grains_file or any(name.startswith(_REFRESHING) for name in values):
            announce(host)
            workers.link.ask("review")  # a grain may begin or end a blackout
        function, positionals, keywords = job.calls[0]
        record = {"jid": job.jid, "id": host.options["id"], "fun": function, **job.extras}
        record.update({"fun_args": [*positionals, *[keywords] * bool(keywords)], "return": value, "retcode": retcode})
        calling.send_to_returners(host, job.returners, record)
    except Exception as exception:
        host.warn(as_error(exception))
    if len(wire.encode(value)) > wire.CHUNK * (wire.MAX_CHUNKS - 1):
        return wire.Return(job.jid, f"The job ran, and its return is past the limit of {wire.MAX_CHUNKS // 4} MiB", 1)
    log = [portable(host.secrets.hide(text))[: wire.LONGEST_LOG_ENTRY] for text in host.logged]
    uncleaned = [each for name, each in values.items() if not is_state_function(name)]
    return wire.Return(job.jid, value, retcode, log, secrets=portable(host.secrets.within(uncleaned)))


_REFRESHING = ("saltutil.refresh_grains", "saltutil.sync_all", "saltutil.sync_grains")


def _grains_file(host: Session) -> str | None:
    return host.files.text(host.options.config_path("grains"))
