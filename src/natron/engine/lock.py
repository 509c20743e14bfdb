"""One state run at a time. The lock is the kernel's, so a killed run leaves none behind."""

from __future__ import annotations

import errno
import os
import sys
import time
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from natron.errors import Error
from natron.host import Host, salt_minion
from natron.util.folders import private

FILE = "run.lock"
_POLL_S = 0.1
_held: set[tuple[str, int]] = set()  # by a thread of this process, whose states may start runs of their own


@contextmanager
def exclusive(host: Host, *, queue: bool) -> Iterator[None]:
    holder = (folder := host.folders.state), get_ident()
    if holder in _held:
        yield
        return
    with _opened(os.path.join(private(folder), FILE)) as lock:
        while not _acquire(lock):
            if not queue:
                raise Error(f"another state run is in progress{_holder(lock)}", hint="pass queue=True to wait for it")
            time.sleep(_POLL_S)
        with suppress(OSError):  # a full disk must not keep a run from freeing it
            lock.truncate(0)
            lock.write(b"%d\n" % os.getpid())
        _held.add(holder)
        try:
            with _apart_from_salt(host, queue=queue):
                yield
        finally:
            _held.remove(holder)
            with suppress(OSError):
                lock.truncate(0)  # from which beacons tell that the run has ended


@contextmanager
def _apart_from_salt(host: Host, *, queue: bool) -> Iterator[None]:
    """Each tool shows its run before it looks for the other's, so at least one of two sees the other."""
    while True:
        with salt_minion.told_of_run(host.options):
            if not (jids := salt_minion.jobs(host.options, only_states=True)):
                yield
                return
        if not queue:
            raise Error(f"Salt has a state run in progress, as job {jids[0]}", hint="pass queue=True to wait for it")
        while salt_minion.jobs(host.options, only_states=True):
            time.sleep(_POLL_S)


@contextmanager
def waiting_for(path: str) -> Iterator[None]:
    with _opened(path) as lock:
        while not _acquire(lock):
            time.sleep(_POLL_S)
        yield


def running(host: Host) -> list[str]:
    """Describe the state run that another process has in progress, if there is one."""
    try:
        with exclusive(host, queue=False):
            return []
    except Error as error:
        return [error.message]


def _opened(path: str) -> IO[bytes]:
    try:
        return open(path, "a+b", buffering=0)
    except OSError as error:
        if error.errno != errno.EROFS or not os.path.exists(path):
            raise
        return open(path, "rb", buffering=0)  # which is enough to lock it, so that a run can remount the disk


def _holder(lock: IO[bytes]) -> str:
    if sys.platform == "win32":  # there a locked file cannot be read
        return ""
    lock.seek(0)
    return f", as process {lock.read().decode(errors='replace').strip()}"


def _acquire(lock: IO[bytes]) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            lock.seek(0)
            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
