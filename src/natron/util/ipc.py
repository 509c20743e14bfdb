"""How a command talks to a daemon on its own machine: marshalled frames on a Unix socket in a private folder.

A request is answered by any number of `item` frames, and then by `done` or `error`.
"""

from __future__ import annotations

import marshal
import os
import socket
import sys
from collections.abc import Generator
from typing import Any

from natron.errors import Error

if sys.platform == "win32":
    from natron.util.loopback import connect

    _FAMILY = socket.AF_INET
else:
    _FAMILY, connect = socket.AF_UNIX, socket.socket.connect

HEAD = 4  # bytes of length


class Unavailable(Error):
    """The request is not at fault, and may succeed later."""


class Gone(Unavailable):
    """The daemon is not there, or went away before it had answered."""


class Denied(Error):
    """The caller is not known, or may not do this."""


FAILURES = {"gone": Gone, "passing": Unavailable, "denied": Denied}


def failure(error: Error) -> dict[str, object]:
    return {"error": error.message, "hint": error.hint, **{key: isinstance(error, it) for key, it in FAILURES.items()}}


def raised(reply: dict[str, Any]) -> Error:
    return next((it for key, it in FAILURES.items() if reply.get(key)), Error)(reply["error"], hint=reply["hint"])


def socket_path(folder: str) -> str:
    return os.path.join(folder, "socket")


def frame(value: Any) -> bytes:
    data = marshal.dumps(value)
    return len(data).to_bytes(HEAD, "big") + data


class Client:
    def __init__(self, folder: str, daemon: str, operator: str = "") -> None:
        """`operator` is the person who runs the command."""
        self._path = socket_path(folder)
        self._daemon, self._operator = daemon, operator

    def stream(self, kind: str, /, **fields: object) -> Generator[Any, None, Any]:
        """Yield the items of the answer, and return its final value."""
        with socket.socket(_FAMILY) as line, line.makefile("rb") as frames:
            try:
                connect(line, self._path)
            except PermissionError:
                raise Error(f"only root and the {self._daemon}'s own user may talk to it") from None
            except OSError:
                hint = f"start it with `natron {self._daemon}`, as this user"
                raise Gone(f"no {self._daemon} is running at {self._path}", hint=hint) from None
            try:
                line.sendall(frame({"kind": kind, "fields": fields, "operator": self._operator}))
                while "item" in (reply := marshal.loads(frames.read(int.from_bytes(frames.read(HEAD), "big")))):
                    yield reply["item"]
            except (ConnectionError, EOFError, ValueError):
                raise Gone(f"the {self._daemon} went away") from None
        if "error" in reply:
            raise Error(reply["error"], hint=reply["hint"])
        return reply["done"]

    def ask(self, kind: str, /, **fields: object) -> Any:
        return final(self.stream(kind, **fields))


def final(answer: Generator[Any, None, Any]) -> Any:
    try:
        while True:
            next(answer)
    except StopIteration as end:
        return end.value
