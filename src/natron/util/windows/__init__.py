"""Calls into Windows' own libraries."""

from __future__ import annotations

import ctypes
import sys
from functools import cache
from typing import Any

from natron.errors import Error

_RETURN_HANDLES = {
    "advapi32": ("CreateServiceW", "OpenSCManagerW", "OpenServiceW", "RegisterServiceCtrlHandlerW"),
    "kernel32": ("CreateFileW", "GetCurrentProcess", "OpenProcess"),
}


@cache
def library(name: str) -> Any:
    if sys.platform != "win32":
        raise Error("this works only on Windows")
    found = ctypes.WinDLL(name, use_last_error=True)
    for function in _RETURN_HANDLES.get(name, ()):
        getattr(found, function).restype = ctypes.c_void_p
    return found


def last_error() -> int:
    if sys.platform == "win32":
        return ctypes.get_last_error()
    return 0


def failure(what: str, code: int | None = None) -> Error:
    """Describe an error code, by default that of the last call."""
    code = last_error() if code is None else code
    if sys.platform == "win32":
        what = f"{what}: {ctypes.FormatError(code).strip().rstrip('.')}"
    return Error(f"{what} (error {code})")
