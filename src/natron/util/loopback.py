"""Stand in for a Unix socket on Windows: a loopback port, with two passwords in the socket's private folder.

The caller gives one and the daemon the other, since anyone may listen at the port of a daemon that has ended.
"""

from __future__ import annotations

import hmac
import os
import socket
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable

_SIZE = 32
_PATIENCE_S = 30


def connect(line: socket.socket, path: str) -> None:
    with open(path, "rb") as stream:
        ours, theirs, port = stream.read(_SIZE), stream.read(_SIZE), int.from_bytes(stream.read(), "big")
    line.settimeout(_PATIENCE_S)
    line.connect(("127.0.0.1", port))
    line.sendall(ours)
    answer = b""
    while len(answer) < _SIZE and (more := line.recv(_SIZE - len(answer))):
        answer += more
    if not hmac.compare_digest(answer, theirs):
        raise ConnectionRefusedError
    line.settimeout(None)


async def start_server(
    serve: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]], path: str, *, backlog: int
) -> asyncio.Server:
    import asyncio

    async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if hmac.compare_digest(await asyncio.wait_for(reader.readexactly(_SIZE), _PATIENCE_S), theirs):
                writer.write(ours)
                await serve(reader, writer)
        except (OSError, EOFError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    ours, theirs, listener = os.urandom(_SIZE), os.urandom(_SIZE), socket.socket()
    if exclusive := getattr(socket, "SO_EXCLUSIVEADDRUSE", None):
        listener.setsockopt(socket.SOL_SOCKET, exclusive, 1)
    listener.bind(("127.0.0.1", 0))
    server = await asyncio.start_server(admit, sock=listener, backlog=backlog)
    with open(path, "wb") as stream:
        stream.write(theirs + ours + listener.getsockname()[1].to_bytes(2, "big"))
    return server
