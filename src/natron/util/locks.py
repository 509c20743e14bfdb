"""Locks on files, which last for as long as any process has their descriptor."""

from __future__ import annotations

import os
import sys

__all__ = ["is_locked", "set_time", "try_lock"]

if sys.platform == "win32":
    from natron.util.windows.locks import is_locked, set_time, try_lock
else:
    import fcntl

    def try_lock(path: str) -> int | None:
        """Return a descriptor that holds the file's lock, unless another process has it."""
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def is_locked(path: str) -> bool:
        with open(path, "rb") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def set_time(descriptor: int, seconds: float) -> None:
        os.utime(descriptor, (seconds, seconds))
