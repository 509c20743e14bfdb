"""Write a file's draft so that only those can read it who may read the file, and put it in the file's place."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from typing import BinaryIO

from natron.errors import Error
from natron.util.windows import last_error, library, security

_GENERIC_WRITE, _NOT_SHARED, _CREATE_NEW, _NORMAL = 0x40000000, 0, 1, 0x80
_OLD_FILE_IS_GONE = (1176, 1177)  # ERROR_UNABLE_TO_MOVE_REPLACEMENT and its second kind


def create(draft: str) -> BinaryIO:
    """It is born with its folder's permissions, so nobody else may open it until it is closed."""
    sys.audit("open", draft, "xb", os.O_WRONLY | os.O_CREAT)  # as Python's own call would
    handle = library("kernel32").CreateFileW(draft, _GENERIC_WRITE, _NOT_SHARED, None, _CREATE_NEW, _NORMAL, None)
    if sys.platform == "win32" and handle != ctypes.c_void_p(-1).value:
        import msvcrt

        return open(msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT), "wb")
    raise _os_error(draft)


def copy_entries(path: str, draft: str) -> None:
    old, new = security.read(path), security.read(draft)
    if (old.entries, old.inherits) != (new.entries, new.inherits):
        security.set_entries(draft, old.own_entries(), inherits=old.inherits)


def put_over(path: str, draft: str) -> None:
    """Unlike a rename, ReplaceFile keeps the old file's ACL, attributes and streams. It does not keep its owner."""
    owner = security.read(path).owner
    if not library("kernel32").ReplaceFileW(path, draft, None, 0, None, None):
        if last_error() not in _OLD_FILE_IS_GONE:
            raise _os_error(path)
        os.replace(draft, path)
    with suppress(Error):  # only an administrator can give a file away
        if owner and owner != security.read(path).owner:
            security.set_owner(path, owner)


def _os_error(path: str) -> OSError:
    code = last_error()
    if sys.platform == "win32":
        return OSError(None, ctypes.FormatError(code).strip(), path, code)
    return OSError(code, "", path)
