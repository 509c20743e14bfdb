"""What a program prints: read as it comes, and kept within bounds."""

from __future__ import annotations

import os
import selectors
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import IO

KEPT_BYTES = 32 << 20  # of a stream's start, and again of its end
MOST_BYTES = 1 << 30  # a program that prints more than this is taken to be endless
_LOOK_AGAIN_S = 0.05


class Output:
    """Reads a pipe as it fills, and keeps its start and its end."""

    def __init__(self, pipe: IO[bytes] | None, on_flood: Callable[[], None]) -> None:
        self.size = self.dropped = 0
        self.pipe = pipe
        self._on_flood = on_flood
        self._head: list[bytes] = []
        self._tail: deque[bytes] = deque()
        self._wanted = True
        self._reader: threading.Thread | None = None

    def fileno(self) -> int:
        return self.pipe.fileno() if self.pipe else -1

    def read(self) -> bool:
        """Take one piece, and tell whether more may come."""
        if not (self._wanted and (chunk := os.read(self.fileno(), 1 << 16))):
            return False
        (self._head if self.size < KEPT_BYTES else self._tail).append(chunk)
        self.size += len(chunk)
        while self.size - self.dropped > 2 * KEPT_BYTES:
            self.dropped += len(self._tail.popleft())
        if self.size > MOST_BYTES:
            self._on_flood()
        return self.size <= MOST_BYTES

    def read_in_background(self) -> None:
        def read_all() -> None:
            while self.read():
                pass

        self._reader = threading.Thread(target=read_all, daemon=True)
        self._reader.start()

    def finish(self, deadline: float) -> bytes:
        """Return what has come by then. The pipe stays open if something still holds its other end."""
        if self._reader:
            self._reader.join(max(deadline - time.monotonic(), 0.05))
        self._wanted = False
        if self.pipe and not (self._reader and self._reader.is_alive()):
            self.pipe.close()
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return b"".join([*self._head, gap, *self._tail.copy()])


def read(outputs: Sequence[Output], is_running: Callable[[], bool]) -> None:
    """Read while the program runs. A pipe that outlasts it gets a thread, as each must where none can be selected."""
    unfinished = [output for output in outputs if output.pipe]
    for output in unfinished if sys.platform == "win32" else _read_while(unfinished, is_running):
        output.read_in_background()


def _read_while(outputs: Sequence[Output], is_running: Callable[[], bool]) -> list[Output]:
    """Return those that have not ended."""
    with selectors.DefaultSelector() as pipes:
        for output in outputs:
            pipes.register(output, selectors.EVENT_READ, output)
        running = True
        while running and pipes.get_map():
            running = is_running()  # first, so that the end of what it wrote is still seen here
            for key, _ in pipes.select(_LOOK_AGAIN_S if running else 0):
                if not key.data.read():
                    pipes.unregister(key.fd)
        return [key.data for key in pipes.get_map().values()]
