"""Locks on files. The one handle that may write is the lock, as a locked range cannot pass to a child."""

from __future__ import annotations

import ctypes
import os
import sys

from natron.util.windows import library

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_READ, _WRITE = 0x80000000, 0x40000000
_OTHERS_READ_AND_RENAME, _OPEN_EXISTING, _OPEN_ALWAYS, _SHARING_VIOLATION = 0x5, 3, 4, 32
_FROM_1601_S = 11644473600


def try_lock(path: str) -> int | None:
    return _open(path, _READ | _WRITE, _OPEN_ALWAYS)


def is_locked(path: str) -> bool:
    if (descriptor := _open(path, _READ, _OPEN_EXISTING)) is not None:
        os.close(descriptor)
    return descriptor is None


def set_time(descriptor: int, seconds: float) -> None:
    """Set through the handle, the time also survives its closing."""
    moment = ctypes.byref(ctypes.c_uint64(int((seconds + _FROM_1601_S) * 1e7)))
    if not library("kernel32").SetFileTime(ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), None, moment, moment):
        raise ctypes.WinError(ctypes.get_last_error())


def _open(path: str, access: int, creation: int) -> int | None:
    create = library("kernel32").CreateFileW
    handle = create(path, ctypes.c_uint32(access), _OTHERS_READ_AND_RENAME, None, creation, 0, None)
    if handle != ctypes.c_void_p(-1).value:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    if ctypes.get_last_error() != _SHARING_VIOLATION:
        raise ctypes.WinError(ctypes.get_last_error())
    return None
