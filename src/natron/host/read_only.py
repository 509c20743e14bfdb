"""Keep Python that is not ours from changing the machine, in lint and in dry runs.

This keeps honest code from side effects. It is no sandbox for a hostile tree.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

# The audit events that change a path: for each such argument, its position and that of its `dir_fd`.
_WRITES: dict[str, list[tuple[int, int | None]]] = {
    **{event: [(0, -1)] for event in ("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.utime")},
    **{event: [(0, None)] for event in ("open", "os.truncate", "os.chflags", "os.setxattr", "os.removexattr")},
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    **{event: [(0, None)] for event in ("natron.mkfifo", "natron.mknod")},
}
_CHANGES = {
    **dict.fromkeys(("os.kill", "os.killpg"), "signal a process"),
    **dict.fromkeys(("winreg.SetValue", "winreg.CreateKey", "winreg.DeleteValue", "winreg.DeleteKey"), "edit a key"),
    "socket.sethostname": "rename the host",
    "os.exec": "start a program",
}
# These may only ask, or may change anything; nothing tells which.
_OPAQUE = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.startfile"), "start a program"),
    **dict.fromkeys(("os.fork", "os.forkpty", "_winapi.CreateProcess"), "start a process"),
    "natron.start": "start a thread",
    **dict.fromkeys(("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"), "use the network"),
    "sqlite3.connect": "open a database",
    "ctypes.dlsym": "call a C library",
}
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class ReadOnly:
    """What is refused, and what has been: so a caller can tell even if the code has swallowed the exception."""

    def __init__(
        self,
        exception: Callable[[str], BaseException],
        *,
        writable: Sequence[str] = (),
        may_ask: bool = False,
        may_resolve: bool = False,
        in_memory: bool = False,
    ) -> None:
        """`may_ask` allows programs and connections, `may_resolve` name look-ups, and `in_memory` a plan's files."""
        self.refused: list[str] = []
        self._exception = exception
        self._writable = [os.path.join(os.path.realpath(path), "") for path in writable]
        self._may_ask, self._may_resolve, self._in_memory = may_ask, may_resolve, in_memory

    @contextmanager
    def enforced(self) -> Iterator[None]:
        _install()
        writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        token = _enforced.set((*_enforced.get(), self))
        try:
            yield
        finally:
            _enforced.reset(token)
            sys.dont_write_bytecode = writes_bytecode

    def _objection(self, event: str, arguments: tuple[Any, ...]) -> str | None:
        if event in _WRITES:
            return next((f"write {path}" for path in _written(event, arguments) if not self._may_write(path)), None)
        if event in _OPAQUE:
            return None if self._may_ask else _OPAQUE[event]
        if event == "natron.overlay":
            return None if self._in_memory else f"write {arguments[0]}"
        if event in _LOOKUPS:
            return None if self._may_resolve else "use the network"
        return None if event == "os.kill" and arguments[1] == 0 and sys.platform != "win32" else _CHANGES.get(event)

    def _may_write(self, path: str) -> bool:
        return os.path.isabs(path) and os.path.join(os.path.realpath(path), "").startswith(tuple(self._writable))


_enforced: ContextVar[tuple[ReadOnly, ...]] = ContextVar("read_only", default=())


@contextmanager
def trusted() -> Iterator[None]:
    """Lift the rules for our own code, which fills caches at most. Rules that allow no cache, as lint's, stay."""
    token = _enforced.set(tuple(rules for rules in _enforced.get() if not rules._writable))
    try:
        yield
    finally:
        _enforced.reset(token)


def _written(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    if event == "open" and (isinstance(arguments[0], int) or not arguments[2] & _WRITING):
        return
    for position, folder in _WRITES[event]:
        target = arguments[position]
        path = _open_path(target) if isinstance(target, int) else os.fsdecode(target)
        if folder is not None and arguments[folder] not in (None, -1):
            path = os.path.join(_open_path(arguments[folder]), path)
        is_moot = path == os.devnull if event == "open" else event == "os.mkdir" and os.path.isdir(path)
        if not is_moot:
            yield path


def _open_path(descriptor: int) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/self/fd/{descriptor}")
    return "an open file"


@cache
def _install() -> None:
    import threading

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        for rules in (active := _enforced.get()):
            if what := rules._objection(event, arguments):
                for each in active:
                    each.refused.append(what)
                raise rules._exception(what)

    sys.addaudithook(audit)
    for owner, name in ((os, "mkfifo"), (os, "mknod"), (threading.Thread, "start")):  # Python does not audit these
        if hasattr(owner, name):
            setattr(owner, name, _audited(f"natron.{name}", getattr(owner, name)))


def _audited(event: str, function: Callable[..., None]) -> Callable[..., None]:
    def call(*values: Any, **keywords: Any) -> None:
        sys.audit(event, *values, *keywords.values())
        function(*values, **keywords)

    return call
