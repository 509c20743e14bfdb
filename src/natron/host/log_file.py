"""Where the option log_file sends the log."""

from __future__ import annotations

import logging
import os
import socket
from functools import cache
from logging.handlers import SysLogHandler, WatchedFileHandler
from typing import Any
from urllib.parse import urlsplit

from natron.errors import Error


def level_number(level: str) -> int:
    finest = dict.fromkeys(("all", "garbage", "trace", "profile"), logging.DEBUG)
    number: int = {"quiet": 100, **finest}.get(level) or getattr(logging, level.upper())
    return number


def open_handler(target: str) -> logging.Handler:
    try:
        handler = _syslog(target) if "://" in target else _PrivateFile(target)
    except (OSError, ValueError) as error:
        raise Error(f"cannot write the log to {target}: {getattr(error, 'strerror', None) or error}") from None
    handler.setFormatter(logging.Formatter("natron: %(message)s" if "://" in target else "%(asctime)s %(message)s"))
    return handler


def write(target: str, level: str, text: str) -> None:
    _shared_handler(target).handle(logging.LogRecord("natron", level_number(level), "", 0, text, None, None))


_shared_handler = cache(open_handler)


class _PrivateFile(WatchedFileHandler):
    """It is born closed to other users, also after logrotate has moved it."""

    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
        super().__init__(path)

    def _open(self) -> Any:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="backslashreplace")


def _syslog(target: str) -> SysLogHandler:
    """As in Salt, the last part may name a facility: `file:///dev/log/LOG_DAEMON`."""
    url = urlsplit(target)
    path, named, facility = url.path.partition("/LOG_")
    if url.scheme not in ("file", "udp", "tcp") or (named and facility.lower() not in SysLogHandler.facility_names):
        raise ValueError("it is neither a path nor a syslog address")
    number = SysLogHandler.facility_names[facility.lower() or "user"]
    if url.scheme == "file":
        return SysLogHandler(path, number)
    kind = socket.SOCK_STREAM if url.scheme == "tcp" else socket.SOCK_DGRAM
    return SysLogHandler((url.hostname or "localhost", url.port or 514), number, kind)
