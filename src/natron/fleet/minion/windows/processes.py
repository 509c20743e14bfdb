"""Start a worker without fork: a new interpreter, which reads its pickled work from its standard input."""

from __future__ import annotations

import asyncio
import os
import pickle
import subprocess  # noqa: TID251
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache

from natron.errors import as_error
from natron.host.environment.variables import Variables, merge
from natron.host.environment.windows import WindowsLogin, from_registry

assert sys.platform == "win32"
import _winapi  # noqa: E402
import msvcrt  # noqa: E402


def start(work: Callable[[], object], keep: int | None) -> tuple[int, Awaitable[object]]:
    log = name if os.path.isabs(name := str(sys.stderr.name)) else None  # a service has no stream to hand down
    orders = pickle.dumps(log) + pickle.dumps(work)
    child = subprocess.Popen(
        [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", __name__],
        env=merge(os.environ, _first_login(), _login()),  # a service keeps the variables that it started with
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if log else None,
        creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,  # so that Ctrl-C stops only the daemon
    )
    if keep is not None:  # it cannot be inherited from there, so no command of the job keeps it open
        ours, handle = _winapi.GetCurrentProcess(), msvcrt.get_osfhandle(keep)
        _winapi.DuplicateHandle(ours, handle, child._handle, 0, False, _winapi.DUPLICATE_SAME_ACCESS)
    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    def follow() -> None:
        child.communicate(orders)
        with suppress(RuntimeError):  # the daemon is stopping
            loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=follow, daemon=True).start()
    return child.pid, asyncio.ensure_future(ended.wait())


def wait_for(pid: int) -> None:
    with suppress(OSError):
        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid), _winapi.INFINITE)


def _login() -> Variables:
    return from_registry(WindowsLogin().snapshot(), os.environ)


_first_login = cache(_login)


def _work() -> None:
    try:
        if log := pickle.load(sys.stdin.buffer):
            sys.stderr = open(log, "a", 1, "utf-8", "backslashreplace")  # noqa: SIM115
        pickle.load(sys.stdin.buffer)()
    except Exception as exception:
        print(as_error(exception).describe(), file=sys.stderr)
    finally:
        os._exit(0)


if __name__ == "__main__":
    _work()
