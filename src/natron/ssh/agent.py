"""The host's side of a session: take a job, run it as a local call would, and return."""

from __future__ import annotations

import fcntl
import gc
import io
import os
import select
import signal
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from natron import config, saltyaml
from natron.errors import Error, as_error
from natron.remote import portable
from natron.remote.progress import Reporter
from natron.runtime.job import call
from natron.ssh import frames
from natron.ssh.extensions import SshSession
from natron.util.cache import Cache
from natron.util.data import Data
from natron.util.folders import Folders, own_folders
from natron.util.startup import postpone_imports

T = TypeVar("T")


def main(home: str) -> None:
    gc.set_threshold(100_000)
    postpone_imports()
    signal.signal(signal.SIGHUP, lambda number, frame: None)  # the state in hand is finished, even if SSH drops
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    link = ControllerLink(home)
    sys.stdout = sys.stderr = _Log(link)
    try:
        returns = _perform(link.ask("job"), link, home)
    except (Exception, KeyboardInterrupt) as exception:
        link.tell("failed", reason=as_error(exception).message)
        return
    sys.stderr.flush()
    try:
        link.tell("return", returns=portable(returns))
    except (Error, RecursionError) as error:
        link.tell("return", returns=[[f"The job ran, and its return cannot be sent: {error}", 1]] * len(returns))


def _perform(job: Mapping[str, Data], link: ControllerLink, home: str) -> list[Data]:
    folders = Folders(os.path.join(home, "cache"), own_folders(job["options"].get("natron_home")).state)
    options = {**config.places(config.folders()), **job["options"]}
    host = SshSession.open(options, folders, link, job["briefing"])
    host.options.update({key: options[key] for key in job["briefing"]["options"].keys() & options.keys()})
    host.cache = CodeCache(folders.cache)
    host.progress = _Progress(link, host.secrets.hide, report=job["progress"])
    returns = []
    for function, positionals, keywords in job["calls"]:
        value, retcode, _ = call(host, function, positionals, keywords)
        returns.append([value, retcode])
    return returns


class ControllerLink:
    """The session's standard input and output, moved to where no module or program can disturb them."""

    def __init__(self, home: str) -> None:
        self._in, self._out = os.dup(0), os.dup(1)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(nowhere, standard)
        self._threads = allocate_lock()
        self._processes = os.open(path := os.path.join(home, f"lock-{os.getpid()}"), os.O_RDWR | os.O_CREAT, 0o600)
        os.unlink(path)

    def ask(self, kind: str, /, **fields: object) -> Any:
        with self._turn():
            self._write(frames.pack([kind, fields]))
            reply = frames.unpack(self._read)
        if "error" in reply:
            raise Error(reply["error"], hint=reply["hint"])
        return reply["done"]

    def tell(self, kind: str, /, **fields: object) -> None:
        with self._turn(), suppress(OSError):
            self._write(frames.pack([kind, fields]))

    def has_dropped(self) -> bool:
        """The controller speaks only when it is asked, so all that can be waiting is the end."""
        with self._turn():
            return bool(select.select([self._in], [], [], 0)[0])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._threads:
            fcntl.lockf(self._processes, fcntl.LOCK_EX)  # parallel states are processes of their own
            try:
                yield
            finally:
                fcntl.lockf(self._processes, fcntl.LOCK_UN)

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._out, rest) :]

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := os.read(self._in, min(size - len(data), 1 << 16))):
                raise Error("the controller has gone")
            data += more
        return bytes(data)


class CodeCache(Cache):
    """Keeps only what was compiled from a file of the tree as it is written. Any other text may hold pillar values."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._tree = os.path.join(folder, "tree", "files", "")

    def remember(self, kind: str, source: str, compute: Callable[[], T]) -> T:
        _, tree, path = kind.rpartition(self._tree)  # the kind of compiled code ends with its file
        if tree and os.path.isfile(tree + path) and source in saltyaml.read_text(tree + path):
            return super().remember(kind, source, compute)
        return compute()


class _Progress(Reporter):
    """Starts no further state once the operator has gone."""

    def __init__(self, link: ControllerLink, hide: Callable[[str], str], *, report: bool) -> None:
        super().__init__(lambda finished: link.tell("state", **portable(finished)) if report else None, hide)
        self._link = link

    def start(self, low: Mapping[str, Data]) -> None:
        if self._link.has_dropped():
            raise KeyboardInterrupt


class _Log(io.TextIOBase):
    """Warnings, and what modules print, go to the operator line by line."""

    def __init__(self, link: ControllerLink) -> None:
        self._link = link
        self._pending: list[str] = []

    def write(self, text: str) -> int:
        self._pending.append(text)
        if text.endswith("\n"):
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self._pending = "".join(self._pending), []
        if text:
            self._link.tell("log", text=portable(text))
