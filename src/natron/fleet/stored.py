"""Read and write small private files that must survive a power cut, each with the version of its format."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from natron.errors import Error, Where
from natron.host.links import NO_FOLLOW

FORMAT = 1


def read(path: str) -> dict[str, Any] | None:
    try:
        with open(path, encoding="utf-8") as stream:
            stored: dict[str, Any] = json.load(stream)
            if sys.platform != "win32" and os.fstat(stream.fileno()).st_mode & 0o077:
                raise Error("other users can read or write this file", hint="chmod 600 it", where=Where(path))
        if stored.pop("format") == FORMAT:
            return stored
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Error("this file is damaged, or from a later release", where=Where(path))


def write(path: str, fields: Mapping[str, object]) -> None:
    write_bytes(path, text(fields).encode())


def text(fields: Mapping[str, object]) -> str:
    return json.dumps({"format": FORMAT, **fields}, indent=1)


def write_bytes(path: str, data: bytes) -> None:
    draft = f"{path}.{os.getpid()}.part"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | NO_FOLLOW, 0o600), "wb") as out:
        out.write(data)
        out.flush()
        os.fsync(out.fileno())
    os.replace(draft, path)
    sync(os.path.dirname(path) or ".")


def sync(path: str) -> None:
    """Put a file or a folder on the disk."""
    if sys.platform == "win32":  # which cannot open a folder, and whose file system journals its entries
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
