"""Answer Windows' service manager, which starts `natron minion --service`."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from natron.errors import Error, as_error
from natron.fleet.minion.windows import NAME
from natron.util.folders import own_folders, private
from natron.util.windows import failure, library

assert sys.platform == "win32"

# From winsvc.h and winerror.h.
OWN_PROCESS = 0x10
_STOPPED, _STARTING, _STOPPING, _RUNNING = 1, 2, 3, 4
_STOP, _SHUTDOWN, _TAKES_BOTH, _OWN_ERROR = 1, 5, 0x5, 1066
_PATIENCE_MS = 60_000
_LARGEST_LOG = 10 << 20


@contextmanager
def reporting() -> Iterator[Callable[[], None]]:
    """Yield what to call once the daemon is ready. A stop arrives as Ctrl-C, and the output goes to a file."""
    advapi = library("advapi32")
    handles: SimpleQueue[ctypes.c_void_p | Error] = SimpleQueue()

    def report(state: int, failed: bool = False) -> None:
        taken = _TAKES_BOTH if state == _RUNNING else 0
        status = OWN_PROCESS, state, taken, _OWN_ERROR * failed, failed, 0, _PATIENCE_MS
        advapi.SetServiceStatus(handle, (ctypes.c_uint32 * 7)(*status))

    @ctypes.WINFUNCTYPE(None, ctypes.c_uint32)
    def control(code: int) -> None:
        if code in (_STOP, _SHUTDOWN):
            report(_STOPPING)
            signal.raise_signal(signal.SIGINT)

    @ctypes.WINFUNCTYPE(None, ctypes.c_uint32, ctypes.c_void_p)
    def begin(count: int, arguments: int) -> None:
        handles.put(ctypes.c_void_p(advapi.RegisterServiceCtrlHandlerW(NAME, control)))
        threading.Event().wait()

    def dispatch() -> None:
        table = [ctypes.cast(each, ctypes.c_void_p) for each in (ctypes.c_wchar_p(NAME), begin)]
        if not advapi.StartServiceCtrlDispatcherW((ctypes.c_void_p * 4)(*table)):
            handles.put(failure("--service is for Windows' service manager"))

    threading.Thread(target=dispatch, daemon=True).start()
    if isinstance(handle := handles.get(), Error):
        raise handle
    report(_STARTING)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _open_log()
        with suppress(KeyboardInterrupt):
            yield lambda: report(_RUNNING)
    except Exception as exception:
        print(as_error(exception).describe(), file=sys.stderr)
        report(_STOPPED, failed=True)
        raise SystemExit(1) from None
    report(_STOPPED)


def _open_log() -> None:
    path = os.path.join(private(own_folders().state), "minion.log")
    with suppress(OSError):
        if os.path.getsize(path) > _LARGEST_LOG:
            os.replace(path, f"{path}.1")
    sys.stdout = sys.stderr = open(path, "a", 1, "utf-8", "backslashreplace")  # noqa: SIM115
