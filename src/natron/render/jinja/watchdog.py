"""End a render that computes or hoards without bound, wherever it is: in a filter, a pattern or a loop's condition."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from natron.config import Options
from natron.errors import Error

T = TypeVar("T")

_TICK_S = 0.1


class _Watch:
    """Most renders are over before the first tick, so that is when the measuring begins."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._start: tuple[float, int] | None = None

    def tick(self) -> None:
        seconds, memory = time.process_time(), _peak_memory()
        self._start = self._start or (seconds, memory)
        if seconds - self._start[0] > (most := self._options.template_max_seconds):
            hint = "look for a loop that never ends, or raise the option template_max_seconds"
            raise Error(f"the template computed for more than {most:g} seconds", hint=hint)
        if memory - self._start[1] > (most := self._options.template_max_memory):
            hint = "look for a value that keeps growing, or raise the option template_max_memory"
            raise Error(f"the template took more than {most / 2**20:g} MiB of memory", hint=hint)


_watches: list[_Watch] = []  # a process has one timer, so this holds at most one


def watched(options: Options, work: Callable[[], T]) -> T:
    """Return `work()`. Only the main thread of a Unix process can be interrupted, so others go unwatched."""
    if sys.platform == "win32" or _watches or threading.current_thread() is not threading.main_thread():
        return work()
    _listen()
    _watches.append(_Watch(options))
    try:
        signal.setitimer(signal.ITIMER_PROF, _TICK_S, _TICK_S)
        return work()
    finally:
        _watches.clear()
        signal.setitimer(signal.ITIMER_PROF, 0)


@cache
def _listen() -> None:
    def tick(*_: object) -> None:
        for watch in _watches:
            watch.tick()

    signal.signal(signal.SIGPROF, tick)


def _peak_memory() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
